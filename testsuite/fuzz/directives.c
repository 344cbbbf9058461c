/* Scripts' directives, and through them the value of every option of sbatch and bsub. */
#include <fcntl.h>
#include <unistd.h>

#include "compat/lsf/submit/submit.h"
#include "compat/lsf/syntax/script.h"
#include "compat/slurm/submit/foreign.h"
#include "compat/slurm/syntax/binding.h"
#include "compat/slurm/syntax/container.h"
#include "compat/slurm/syntax/gres.h"
#include "compat/slurm/syntax/licences.h"
#include "compat/slurm/syntax/tres_weights.h"
#include "craned/container/logins.h"
#include "fuzz.h"

#define VALUES "..1\f..2147483648\f..1-2:3\f..a,b=1\f..2G\f..none\f..USR1@5\f..n[1-2]"

static void apply_script(const struct input *in, const char *marker, enum job_command kind)
{
    struct directives found;
    if (!directives_scan(in->arena, in->text, &(struct directive_kind){marker, NULL, 1}, &found,
                         in->error))
        return;
    JobOptions *options = job_options_create(in->arena, kind);
    CliCommand command = {"fuzz", .summary = "", .tables = {job_option_table(in->arena, kind)},
                          .options_first = true, .intercept = job_options_apply};
    struct translator translator = {&command, options, .verbose = true};
    if (g_str_equal(marker, "#PBS"))
        pbs_translate(&translator, &found);
    else if (g_str_equal(marker, "#BSUB"))
        bsub_translate(&translator, &found);
    else
        cli_parse_words(&command, options, CLI_FROM_SCRIPT, (int)found.n_words, found.words);
}

#define SCRIPT_PARSER(name, marker, kind)           \
    static void name##_body(const struct input *in) \
    {                                               \
        apply_script(in, marker, kind);             \
    }                                               \
    static void name(const struct input *in)        \
    {                                               \
        fuzz_survive_exit(name##_body, in);         \
    }

SCRIPT_PARSER(sbatch, "#SBATCH", FOR_SBATCH)
SCRIPT_PARSER(srun, "#", FOR_SRUN)
SCRIPT_PARSER(sbatch_pbs, "#PBS", FOR_SBATCH)
SCRIPT_PARSER(sbatch_bsub, "#BSUB", FOR_SBATCH)

/* Mutations would seldom spell an option's name. */
static void apply_any_option(const struct input *in)
{
    enum job_command kind = FOR_SBATCH << in->size % 3;
    const CliOption *table = job_option_table(in->arena, kind);
    size_t count = 1, row;
    while (table[count].set)
        count++;
    const char *value = fuzz_choose(in, count, &row);
    CliCommand command = {"fuzz", .summary = "", .tables = {table}};
    job_options_apply(&(CliUse){&command, &table[row], job_options_create(in->arena, kind),
                                table[row].argument == CLI_FLAG ? NULL : value, CLI_FROM_SCRIPT});
}

static void any_option(const struct input *in)
{
    fuzz_survive_exit(apply_any_option, in);
}

static void any_option_of_bsub(const struct input *in)
{
    size_t count = 1, row;
    while (lsf_bsub.options[count].name)
        count++;
    const char *value = fuzz_choose(in, count, &row);
    const struct lsf_option *option = &lsf_bsub.options[row];
    struct lsf_conf conf = {.unit = 1024};
    struct lsf_submission job;
    lsf_submission_init(&job, in->arena, &conf);
    lsf_give_option(&job, (struct lsf_choice){option, option->value_name ? value : NULL},
                    in->error);
}

static bool give_options(char **words, G_GNUC_UNUSED unsigned line, void *job, GError **error)
{
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct lsf_choice));
    bool given = lsf_scan_options(&lsf_bsub, words, choices, error);
    for (guint i = 0; given && i < choices->len; i++) {
        struct lsf_choice choice = g_array_index(choices, struct lsf_choice, i);
        if (choice.value)
            choice.value = arena_strdup(((struct lsf_submission *)job)->arena, choice.value);
        given = lsf_give_option(job, choice, error);
    }
    return given;
}

static void bsub(const struct input *in)
{
    int fd = open(fuzz_write(in, "script", in->text, in->size), O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) script = lsf_read_script(fd, "script", in->error);
    close(fd);
    if (!script)
        return;
    struct lsf_conf conf = {.unit = 1024};
    struct lsf_submission job;
    lsf_submission_init(&job, in->arena, &conf);
    g_free(lsf_summarise_script(script->str, 16));
    if (lsf_visit_directives(script->str, "script", give_options, &job, in->error))
        lsf_choose_environment(&job, (char *[]){"A=1", "B=2", NULL}, in->error);
}

/* The values that sbatch keeps as text until all options are in. */
static void late_values(const struct input *in)
{
    Resources resources = RESOURCES__INIT;
    if (slurm_gres_parse(in->arena, in->text, GRES_REQUEST__SCOPE__PER_TASK, &resources))
        slurm_gres_format(&resources, GRES_REQUEST__SCOPE__PER_TASK, in->out);
    if (slurm_licences_parse(in->arena, in->text, &resources))
        slurm_licences_format(&resources, in->out);
    slurm_gres_binding_find(in->arena, in->text, "gpu", &(struct gres_binding){0});
    slurm_gpu_frequency_is_valid(in->text);
    slurm_tres_weights_parse(in->arena, in->text, &(TresWeight **){NULL}, &(size_t){0});
}

static void container_values(const struct input *in)
{
    static const char *const names[] = {"container-image", "container-mounts", "container-env",
                                        "container-network", "container-name"};
    Container container = CONTAINER__INIT;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        slurm_container_apply(in->arena, &container, names[i], in->text, "/", NULL);
}

static void registry_logins(const struct input *in)
{
    struct login_search search = {.arena = in->arena, .image = "r.io/a:1", .user = ""};
    logins_search(&search, "file", in->text, in->error);
}

const struct parser directive_parsers[] = {
    {sbatch, .seeds = "#!/bin/sh\n#SBATCH -J 'a b' -o \"x\\\"y\" # why\r\n#SBATCH hetjob\f"
                      "#SBATCH -t 1-2:3:4 --time-min=5 --mem=2G --tmp=1k\f"
                      "#SBATCH --begin=now+1hour --deadline=2031-01-20T12:34\f"
                      "#SBATCH -b 4pm\f#SBATCH -b 01/20/31-1:00\f#SBATCH -N 1-15:4 -n 2k -c 3\f"
                      "#SBATCH --signal=B:USR1@60 --mail-type=BEGIN,end --nice=-3\f"
                      "#SBATCH -m block:cyclic,Pack -B 1-2:*:3 --switches=2@1:00\f"
                      "#SBATCH --cpu-freq=low-2400:OnDemand --mem-bind=verbose,map_mem:0,1*2\f"
                      "#SBATCH --export=A=1,B --propagate=CPU --hint=nomultithread -m plane=4"},
    {srun, .seeds = "#--cpu-bind=v,mask_cpu:0x3,0xc*2 --x11=all -I5 -K1\f#--bcast=a -r 1 -W 3"},
    {sbatch_pbs, .seeds = "#PBS -l nodes=2:ppn=4,walltime=1:00:00,mem=1gb -m abe -j oe\f"
                          "#PBS -l select=2:ncpus=4:mpiprocs=2 -v A=1 -W depend=afterok:1 -t 1-3"},
    {sbatch_bsub, .seeds = "#BSUB -n 2,4 -W 1:30 -M 100 -m \"a b\" -J x -x"},
    {bsub, .seeds = "\xef\xbb\xbf#BSUB -J \"a[1-9:2]%3\" -n 2,4 # x\r\n#BSUB -W 1:30/h\r\nls\f"
                    "#BSUB -b 1:2:3:4 -t 5:00 -M 2GB -g /a/b -sp 5 -wa USR1 -wt 2\f"
                    "#BSUB -env \"all, ~A, C='x,y'\" -o 'o' -Q \"1 ~2\" -ul"},
    {late_values, .seeds =
                      "gres/gpu:a100:2,nic=1k\fa@db:2,b\fgres/gpu:verbose,map:0,1*2+gres/n:none"
                      "\fmedium,memory=high\fCPU=1.0,Mem=0.25G,GRES/gpu=2"},
    {container_values,
     .seeds = "docker://u@r.io:5#a/b:1\fa@sha256:1\f/a\\,b:/c:ro+rslave,tmpfs:/t"},
    {registry_logins,
     .seeds = "{\"auths\":{\"https://r.io/\":{\"auth\":\"dTpw\"}},\"credsStore\":\"x\"}\f"
              "# a\nmachine r.io login u password \"p\""},
    {any_option, .seeds = VALUES},
    {any_option_of_bsub, .seeds = VALUES},
    {0},
};
