/* What a peer may send to the SCOW adapter. */
#include "contribs/scow/grpc/session.h"
#include "contribs/scow/messages.h"
#include "contribs/scow/script.h"
#include "fuzz.h"

static void *decode(GrpcExchange *exchange, const struct input *in)
{
    ScowSubmitJobRequest *job =
        grpc_exchange_decode(exchange, SCOW_TYPE(submit_job_request), in->arena);
    g_autoptr(GString) script = job ? script_generate(job, job->working_directory, NULL) : NULL;
    return job ? job : grpc_exchange_decode(exchange, SCOW_TYPE(get_jobs_request), in->arena);
}

static void set_aside(GrpcExchange *exchange, void *waiting)
{
    g_ptr_array_add(waiting, exchange);
}

static void answer_all(GPtrArray *waiting, const struct input *in)
{
    for (guint i = 0; i < waiting->len; i++) {
        const ProtobufCMessage *request = decode(waiting->pdata[i], in);
        if (request)
            grpc_exchange_answer(waiting->pdata[i], request);
        grpc_session_finish(waiting->pdata[i]);
    }
    g_ptr_array_set_size(waiting, 0);
}

/* Calls of the first half are answered while the second arrives, and the rest after the end. */
static void connection(const struct input *in)
{
    static const char start[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0";
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    struct grpc_host host = {.begin = set_aside, .arg = waiting};
    GrpcSession *session = grpc_session_create(&host, NULL, NULL);
    size_t half = in->size / 2;
    bool lives = grpc_session_receive(session, start, sizeof start - 1) &&
                 grpc_session_receive(session, in->text, half);
    answer_all(waiting, in);
    if (lives && grpc_session_emit(session, in->out) &&
        grpc_session_receive(session, in->text + half, in->size - half))
        grpc_session_emit(session, in->out);
    grpc_session_destroy(session);
    answer_all(waiting, in);
    g_assert(!host.calls && !host.request_bytes);
}

static void make_calls(GString *seed)
{
    static const char headers[] = "\x83\x86\x84\x01\x01h\x0f\x10\x10"
                                  "application/grpc";
    static const char message[] = "\0\0\0\0\x0c\x0a\x01u\x12\x01n\x30\x02\x7a\x02-H";
    for (char stream = 1; stream < 9; stream += 2) {
        g_string_append_len(seed, (char[]){0, 0, sizeof headers - 1, 1, 4, 0, 0, 0, stream}, 9);
        g_string_append_len(seed, headers, sizeof headers - 1);
        g_string_append_len(seed, (char[]){0, 0, sizeof message - 1, 0, 1, 0, 0, 0, stream}, 9);
        g_string_append_len(seed, message, sizeof message - 1);
    }
}

const struct parser grpc_parsers[] = {
    {connection, .make_seed = make_calls},
    {0},
};
