/* Turning bsub's options and script into a submission.
 *
 * Options mostly keep their text, in the annex. The model's parts are derived from that once all
 * are in, and again when bmod changes one. */
#pragma once

#include "compat/lsf/annex.pb-c.h"
#include "compat/lsf/cli/command.h"
#include "compat/lsf/conf/conf.h"

enum lsf_attendance {
    LSF_DETACHED,
    LSF_WAITS,       /* -K */
    LSF_INTERACTIVE, /* -I */
    LSF_ON_TERMINAL, /* -Ip and -Is */
};

struct lsf_submission {
    Arena *arena;
    const struct lsf_conf *conf;
    Submit submit;
    JobSpec spec;
    Resources resources;
    JobExtras extras;
    LsfAnnex annex;
    Warning warning;
    struct lsf_choice *given; /* the options that were applied, in order */
    size_t n_given;
    enum lsf_attendance attendance;
    const char *environment; /* the argument of -env */
    struct lsf_assignments added_variables;
    const char *applications; /* -a */
    const char *login_shell;
    const char *pack;
    bool kills_orphan, own_limits;
    bool has_warned; /* resources may be derived twice */
};

extern const struct lsf_command lsf_bsub;

/* A job with no options. Its messages point into itself and the arena. */
void lsf_submission_init(struct lsf_submission *job, Arena *arena, const struct lsf_conf *conf);

/* Applies one of lsf_bsub's options. The value must last as long as the arena. */
bool lsf_give_option(struct lsf_submission *job, struct lsf_choice choice, GError **error);

/* Takes bsub's arguments and, if they hold no command, the script on `script_fd`, which may be -1.
 * With -pack it does no more than note that. */
bool lsf_read_submission(struct lsf_submission *job, char **arguments, int script_fd,
                         GError **error);

/* Derives the model's parts, and submits the job. The error is in LSF's words; its code is the
 * controller's Status, if that refused. */
const Submitted *lsf_submit(struct lsf_submission *job, CraneClient *client, GError **error);

/* Prints the line or two that acknowledge it. */
void lsf_acknowledge(const struct lsf_submission *job, const Submitted *submitted);

/* Makes the spec point to the annex and the extras, as they now are. */
void lsf_seal_submission(struct lsf_submission *job);

/* caveats.c: names each given option that Crane does not wholly honour. */
void lsf_warn_of_options(const struct lsf_submission *job);

/* container.c: from the -container-* options, and from -app with LSB_CONTAINER_IMAGE. */
bool lsf_derive_container(struct lsf_submission *job, GError **error);

/* environment.c: the block of variables that the job takes from `environment`, which NULL ends. */
bool lsf_choose_environment(struct lsf_submission *job, char **environment, GError **error);

/* resources.c: from -R, -gpu, -m, -x, -nnodes and -M. With `groups`, -m may name host groups. */
bool lsf_derive_resources(struct lsf_submission *job, CraneClient *client, bool groups,
                          GError **error);
void lsf_derive_memory_limit(struct lsf_submission *job);

/* hosts.c: the part of that which is from -m. */
bool lsf_derive_hosts(struct lsf_submission *job, CraneClient *client, bool groups,
                      NodeWishes *wishes, GError **error);

/* reset.c: undoes an option. It is false for one that cannot be undone. With no job it only asks.
 */
bool lsf_reset_option(struct lsf_submission *job, const char *option);

/* esub.c: runs the site's scripts, which may change or refuse the job. */
bool lsf_run_esubs(struct lsf_submission *job, const char *command, GError **error);

/* These two return bsub's exit status. */
int lsf_attend(struct lsf_submission *job, const Site *site, CraneClient *client, uint32_t id);
int lsf_submit_pack(const struct lsf_submission *request, CraneClient *client);
