/* What a job asks of nodes (bsub -R and -gpu, sbatch -C), and of other jobs (bsub -w, sbatch -d).
 */
#include "compat/lsf/syntax/dependency.h"
#include "compat/lsf/syntax/gpu.h"
#include "compat/lsf/syntax/notation.h"
#include "compat/slurm/syntax/constraint.h"
#include "compat/slurm/syntax/dependency.h"
#include "fuzz.h"

static void requirement(const struct input *in)
{
    struct lsf_requirement parsed = {0};
    if (lsf_parse_requirement(in->arena, in->text, 1024, &parsed, in->error) &&
        lsf_parse_requirement(in->arena, in->text, 1, &parsed, in->error)) /* as a second -R */
        lsf_format_requirement(in->arena, &parsed);
}

static void gpus(const struct input *in)
{
    lsf_parse_gpu_request(in->arena, in->text, &(struct lsf_gpu_request){0}, in->error);
}

static void constraint(const struct input *in)
{
    slurm_constraint_parse(in->arena, in->text);
}

const struct parser requirement_parsers[] = {
    {requirement,
     .seeds =
         "select[mem>1.5G && (!big || -r1m*2<=3) && hname!='a' && defined(x)] order[-mem:ut]\f"
         "rusage[mem=2GB/host:vcs=1:duration=1h, tmp=3 || a=1] span[ptile=2] same[type:model]\f"
         "2*{type==any span[hosts=1]} + {affinity[core(2):membind=localonly]}\f"
         "{cu[type=rack:maxcus=1]} || {span[block=2]}\fspan[stripe]"},
    {gpus, .seeds = "num=2/task:mode=shared:gmodel=A100-40G:aff=yes:j_exclusive=no\f-"},
    {constraint, .seeds = "a&(b|c)\f[a*2&(b&c)*4]\f[r1|r2],x"},
    {0},
};

static bool find_two(const char *pattern, GArray *ids, G_GNUC_UNUSED void *arg,
                     G_GNUC_UNUSED GError **error)
{
    lsf_name_matches(pattern, "a-name-and-a-name");
    g_array_append_vals(ids, (uint32_t[]){1, 2}, 2);
    return true;
}

/* Either dialect's commands show any job. */
static void show(const struct input *in, const Dependency *dependency)
{
    if (!dependency)
        return;
    lsf_format_dependency(in->arena, dependency);
    slurm_dependency_format(dependency, (ProtobufCBinaryData){0}, in->out);
}

static void condition(const struct input *in)
{
    show(in, lsf_parse_dependency(in->arena, in->text, find_two, NULL, in->error));
}

static void dependency(const struct input *in)
{
    show(in, slurm_dependency_parse(in->arena, in->text));
}

static void job_names(const struct input *in)
{
    lsf_parse_job_id(in->arena, in->text, NULL);
    lsf_parse_job_name(in->arena, in->text, &(struct lsf_job_name){0}, NULL);
    lsf_parse_job_group(in->arena, in->text, NULL);
}

const struct parser dependency_parsers[] = {
    {condition, .seeds = "done(1) && (!ended(\"a*\") || exit(2[1-9:2], >3))\fstarted(a[*]) || 7\f"
                         "numdone(3, >= 2) && numexit(3, *) && post_done('b')"},
    {dependency, .seeds = "afterok:1:2_3,singleton\fafter:1+10?afterany:2_*?aftercorr:4\f5"},
    {job_names, .seeds = "12[1-5:2,9]\fa[1-3]%2\f/a/b/"},
    {0},
};
