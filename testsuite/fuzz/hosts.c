/* Host lists, and the other lists of ranges. What is read must be written so that it reads the
 * same.
 */
#include "compat/slurm/run/multi_prog.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/host_file.h"
#include "compat/slurm/syntax/job_ref.h"
#include "compat/slurm/syntax/node_list.h"
#include "compat/slurm/syntax/step_id.h"
#include "fuzz.h"
#include "util/hostlist.h"

enum {
    FEW_NAMES = 2000 /* a million are allowed, but would leave time for few inputs */
};

static void check_folding(const struct input *in, const GPtrArray *names)
{
    hostlist_fold((const char *const *)names->pdata, names->len, in->out);
    g_autoptr(GPtrArray) again = hostlist_expand(in->out->str, in->error);
    g_assert(again && again->len == names->len);
    for (guint i = 0; i < names->len; i++)
        g_assert_cmpstr(again->pdata[i], ==, names->pdata[i]);
}

static void host_list(const struct input *in)
{
    gssize count = hostlist_count(in->text, in->error);
    if (count < 0 || count > FEW_NAMES)
        return;
    g_autoptr(GPtrArray) names = hostlist_expand(in->text, in->error);
    g_assert(names && names->len == count);
    g_assert(!count || hostlist_contains(in->text, names->pdata[count / 2]));
    check_folding(in, names);
    g_assert(slurm_node_list_tidy(in->arena, in->text, &(char *){NULL}) <= count);
}

static void host_file(const struct input *in)
{
    g_string_append_len(in->out, in->text, (gssize)in->size);
    host_file_parse(in->arena, "hosts", in->out, in->error);
}

static void array(const struct input *in)
{
    struct ranges tasks, again;
    uint32_t throttle;
    if (!slurm_array_parse(in->arena, in->text, &tasks, &throttle))
        return;
    g_assert(ranges_are_valid(tasks));
    slurm_array_format(tasks, throttle, in->out);
    g_assert(slurm_array_parse(in->arena, in->out->str, &again, &throttle));
    g_assert(ranges_equal(tasks, again));
}

static void job_or_step(const struct input *in)
{
    const char *at = in->text;
    const JobRef *job = slurm_job_ref_scan(in->arena, &at);
    uint32_t step;
    if (job)
        slurm_job_ref_format(job, in->out);
    if (*at++ == '.' && step_id_scan(&at, &step))
        step_id_name(step);
}

static void programs(const struct input *in)
{
    g_string_append_len(in->out, in->text, (gssize)in->size);
    const MultiProg *file = multi_prog_parse(in->arena, "programs", in->out, in->error);
    if (file)
        multi_prog_expand(file, 8, (char *[]){"x", NULL},
                          arena_message(in->arena, &task_launch__descriptor), in->error);
}

const struct parser host_parsers[] = {
    {host_list, .seeds = "n[1-3,07],login\fr[1-2]c[08-11] a9 a10\fn1,n2,n03,[4-5]x"},
    {host_file, .seeds = "\xef\xbb\xbfn3*2 # twice\r\n\nn[1-2],login\n"},
    {array, .seeds = "0-15:4,20%2\f[1,3-5]"},
    {job_or_step, .seeds = "12_[1-4,7].batch\f12+1.3+1\f12_*"},
    {programs, .seeds = "0,2-3 a %t 'b c' \\\n d\n# why\n* e %o\n"},
    {0},
};
