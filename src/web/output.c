/* A part of a job's output. The gateway opens no file of a user's: the node that ran the script
 * does, in a process that is the signed-in user's. */
#include "client/step.h"
#include "compat/lsf/job.h"
#include "util/error.h"
#include "web/call.h"

static const char *lsf_path(const WebCall *call, const JobView *job, bool of_errors)
{
    const JobRow *row = job->row;
    struct lsf_names names = {row->array_id ? row->array_id : row->id, row->task,
                              job_user_name(job), row->array_id};
    bool is_held = !of_errors && row->state < JOB_STATE__COMPLETED;
    const char *held = is_held ? lsf_held_output_of(call->arena, job->spec, &names) : NULL;
    return held ? held
                : lsf_file_path(call->arena, job->spec,
                                of_errors ? job->spec->error : job->spec->output,
                                of_errors ? "err" : "out", &names);
}

static char *path_of(const WebCall *call, const JobView *job, bool of_errors)
{
    if (g_str_equal(job->spec->dialect, LSF_DIALECT))
        return (char *)lsf_path(call, job, of_errors);
    g_autoptr(GString) path = g_string_new(NULL);
    job_append_path(job, of_errors ? job->spec->error : job_output_pattern(job),
                    job->allocation->batch_node, path);
    return arena_strdup(call->arena, path->str);
}

/* The pass is asked for in the gateway's own name. */
static FilePart *read_as_user(const WebCall *call, const JobView *job, const FileRead *read,
                              GError **error)
{
    g_autoptr(CraneClient) client = crane_client_create(call->viewer->site);
    SignIn reader = SIGN_IN__INIT;
    reader.uid = call->session->user.uid;
    reader.gid = call->session->user.gid;
    GetPass get = GET_PASS__INIT;
    get.job = job->row->id;
    get.nodes = job->allocation->batch_node;
    get.reader = &reader;
    crane_client_never_retry(client);
    const StepPass *pass = crane_get_pass(client, &get, error);
    return pass ? crane_step_read(call->viewer->site, pass, read, error) : NULL;
}

/* What is wrong with the file is part of the answer, since it may well come right. */
static bool put_part(WebCall *call, const JobView *job, const FileRead *read, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree FilePart *part = read_as_user(call, job, read, &cause);
    if (!part && cause->domain != CRANE_ERROR)
        return refuse(error, cause->code, "%s", cause->message);
    if (!part) {
        put_text(call->answer, "problem", cause->message);
        return true;
    }
    g_autofree char *data = g_base64_encode(part->data.data, part->data.len);
    put_number(call->answer, "size", (int64_t)part->size);
    put_number(call->answer, "offset", (int64_t)part->offset);
    put_text(call->answer, "data", data);
    return true;
}

bool web_read_output(WebCall *call, GError **error)
{
    FileRead read = FILE_READ__INIT;
    bool is_live;
    const JobRow *row = call_number(call, "offset", INT64_MAX, &read.offset, error)
                            ? call_find_job(call, &is_live, error)
                            : NULL;
    if (!row)
        return false;
    if (row->uid != call->session->user.uid)
        return refuse(error, STATUS__NOT_OWNER, "only a job's owner sees its output");
    JobView job;
    job_view_init(&job, call->viewer, row);
    if (!row->allocation || job.spec->kind != JOB_SPEC__KIND__SCRIPT)
        return refuse(error, STATUS__JOB_PENDING, "the job has run no script");
    bool has_errors = *job.spec->error && !g_str_equal(job.spec->error, job.spec->output);
    read.path = path_of(call, &job, has_errors && g_str_equal(call_text(call, "stream"), "errors"));
    read.from_end = !*call_text(call, "offset");
    put_text(call->answer, "path", read.path);
    put_flag(call->answer, "has_errors", has_errors);
    return put_part(call, &job, &read, error);
}
