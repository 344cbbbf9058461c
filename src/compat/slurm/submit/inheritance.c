#include "compat/slurm/submit/inheritance.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/number.h"
#include "util/input.h"
#include "util/rlimits.h"

/* The environment is a block of entries, of which a later one hides an earlier of the same name. */
static void add_entry(GString *block, const char *entry)
{
    g_string_append_len(block, entry, (gssize)strlen(entry) + 1);
}

static void add_all(GString *block, char **environment)
{
    for (char **entry = environment; *entry; entry++)
        add_entry(block, *entry);
}

static void add_slurms_own(GString *block, char **environment)
{
    for (char **entry = environment; *entry; entry++) {
        if (g_str_has_prefix(*entry, "SLURM") || g_str_has_prefix(*entry, "_SLURM_SPANK_OPTION_"))
            add_entry(block, *entry);
    }
}

/* Takes the next item of a list. Commas within quotes part nothing; quotes stay, unless they are
 * around the whole item. */
static char *take_item(char **rest)
{
    char *item = *rest, *end = item;
    for (char quote = 0; *end && (quote || *end != ','); end++) {
        if (*end == quote)
            quote = 0;
        else if (!quote && (*end == '"' || *end == '\'') && strchr(end + 1, *end))
            quote = *end;
    }
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    if (end - item < 2 || !strchr("\"'", *item) || end[-1] != *item)
        return item;
    end[-1] = '\0';
    return item + 1;
}

static void add_listed(const JobOptions *options, GString *block, char **environment)
{
    bool has_all = false;
    for (char *rest = arena_strdup(options->arena, options->export); rest;) {
        const char *item = take_item(&rest), *value;
        if (!g_ascii_strcasecmp(item, "ALL")) {
            if (!has_all)
                add_all(block, environment);
            has_all = true;
        } else if (strchr(item, '=')) {
            add_entry(block, item);
        } else if ((value = g_environ_getenv(environment, item))) {
            g_string_append_printf(block, "%s=%s%c", item, value, '\0');
        }
        if (block->len > EXPORT_MAX_BYTES)
            cli_die(options->failure_status, "The variables of --export are larger than %u MiB",
                    EXPORT_MAX_BYTES >> 20);
    }
}

static GString *read_export_file(const JobOptions *options)
{
    const char *digits = options->export_file;
    uint64_t fd;
    bool is_fd = slurm_number_scan(&digits, INT_MAX, &fd) && !*digits && fd > STDERR_FILENO;
    GString *block = is_fd ? input_read((int)fd, EXPORT_MAX_BYTES)
                           : input_read_path(options->export_file, EXPORT_MAX_BYTES);
    if (!block && errno == EFBIG)
        cli_die(EXIT_FAILURE, "User environment file %s is larger than %u MiB",
                options->export_file, EXPORT_MAX_BYTES >> 20);
    if (!block)
        cli_die(EXIT_FAILURE, "Could not open user environment file %s", options->export_file);
    return block->len && block->str[block->len - 1] ? g_string_append_c(block, '\0') : block;
}

static void choose_variables(JobOptions *options, GString *block, char **environment)
{
    const char *export = options->export;
    if (!export || !g_ascii_strcasecmp(export, "ALL")) {
        add_all(block, environment);
        return;
    }
    bool nil = !g_ascii_strcasecmp(export, "NIL"), none = !g_ascii_strcasecmp(export, "NONE");
    if (nil || none)
        g_string_truncate(block, 0);
    add_slurms_own(block, environment);
    if (!nil && !none)
        add_listed(options, block, environment);
    options->login_environment |= !nil && options->command == FOR_SBATCH;
    job_options_export(options, "SLURM_EXPORT_ENV", options->export_file ? NULL : export);
}

ProtobufCBinaryData job_inherit_environment(JobOptions *options)
{
    return job_inherit_environment_from(options, environ);
}

ProtobufCBinaryData job_inherit_environment_from(JobOptions *options, char **environment)
{
    /* A file takes the place of this process's variables. */
    g_autoptr(GString) block =
        options->export_file ? read_export_file(options) : g_string_sized_new(4000);
    choose_variables(options, block, options->export_file ? (char *[]){NULL} : environment);
    job_options_export(options, "SLURM_GET_USER_ENV", options->login_environment ? "1" : NULL);
    return (ProtobufCBinaryData){block->len, arena_memdup(options->arena, block->str, block->len)};
}

/* Bits 1 << index of rlimit_names. Without --propagate, the node picks the site's from all. */
static unsigned choose_limits(const JobOptions *options)
{
    const char *list = options->propagate;
    if (!list || g_str_equal(list, "ALL"))
        return ~0u;
    unsigned chosen = 0;
    for (char *rest = arena_strdup(options->arena, list); rest && !g_str_equal(list, "NONE");) {
        const char *item = strsep(&rest, ","), *name = item;
        slurm_skip(&name, "RLIMIT_");
        size_t i = 0;
        while (i < RLIMIT_NAME_COUNT && !g_str_equal(name, rlimit_names[i].name))
            i++;
        if (i == RLIMIT_NAME_COUNT) {
            cli_error("Bad rlimit name: %s", item);
            cli_die(options->failure_status, "--propagate=%s is not valid.", list);
        }
        chosen |= 1u << i;
    }
    return chosen;
}

static void add_limits(JobOptions *options, Invocation *invocation)
{
    unsigned chosen = choose_limits(options);
    options->annex.own_limits = options->propagate != NULL;
    for (size_t i = 0; i < RLIMIT_NAME_COUNT; i++) {
        struct rlimit current;
        if (!(chosen & 1u << i) || getrlimit(rlimit_names[i].resource, &current) < 0)
            continue;
        Invocation__Limit *limit = arena_message(options->arena, &invocation__limit__descriptor);
        limit->name = (char *)rlimit_names[i].name;
        limit->soft = current.rlim_cur == RLIM_INFINITY ? UINT64_MAX : current.rlim_cur;
        arena_append(options->arena, invocation, limits, limit);
    }
}

static mode_t choose_umask(const JobOptions *options)
{
    const char *text = getenv("SLURM_UMASK");
    if (text || (text = options->umask))
        return strtoul(text, NULL, 8) & ACCESSPERMS;
    mode_t mask = umask(0);
    umask(mask);
    return mask;
}

ProtobufCBinaryData job_inherit_invocation(JobOptions *options, char **arguments)
{
    Invocation invocation = INVOCATION__INIT;
    invocation.arguments = arguments;
    invocation.n_arguments = g_strv_length(arguments);
    invocation.umask = choose_umask(options);
    invocation.login_environment = options->login_environment;
    invocation.process_nice = getpriority(PRIO_PROCESS, 0);
    add_limits(options, &invocation);
    return arena_pack(options->arena, &invocation.base);
}

ProtobufCBinaryData job_inherit_invocation_from(JobOptions *options, ProtobufCBinaryData packed)
{
    Invocation *invocation =
        arena_unpack(options->arena, &invocation__descriptor, packed.data, packed.len);
    if (!invocation)
        cli_die(options->failure_status, "The submitter's limits cannot be decoded");
    unsigned chosen = choose_limits(options);
    size_t kept = 0;
    for (size_t at = 0; at < invocation->n_limits; at++) {
        for (size_t i = 0; i < RLIMIT_NAME_COUNT; i++) {
            if (chosen & 1u << i && g_str_equal(invocation->limits[at]->name, rlimit_names[i].name))
                invocation->limits[kept++] = invocation->limits[at];
        }
    }
    invocation->n_limits = kept;
    invocation->umask = options->umask ? choose_umask(options) : invocation->umask;
    invocation->login_environment = options->login_environment;
    options->annex.own_limits = options->propagate != NULL;
    return arena_pack(options->arena, &invocation->base);
}
