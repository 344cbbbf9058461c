#include "compat/slurm/node/copies.h"

#include <errno.h>
#include <sys/stat.h>

#include "client/step.h"
#include "compat/slurm/node/summons.h"
#include "compat/slurm/requests/codes.h"

#define MAX_COPIES_OF_A_USER 16
#define LONGEST_PAUSE_US (2 * G_TIME_SPAN_MINUTE)
#define POLL_MS 1000

typedef struct wire_request_file_bcast Block;

struct copy {
    uid_t sender;
    CraneClient *client; /* holds the pass */
    CraneStep *step;
    uint64_t offset; /* of the next block */
    gint64 last_time;
    Summons *summons; /* the request that is being served */
};

struct copies {
    GMutex lock;
    GHashTable *waiting; /* for their next blocks; by sender, job, nodes and path */
};

static void copy_destroy(struct copy *copy)
{
    crane_step_destroy(copy->step);
    crane_client_destroy(copy->client);
    g_free(copy);
}

Copies *copies_create(void)
{
    Copies *copies = g_new(Copies, 1);
    g_mutex_init(&copies->lock);
    copies->waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)copy_destroy);
    return copies;
}

void copies_destroy(Copies *copies)
{
    g_hash_table_unref(copies->waiting);
    g_mutex_clear(&copies->lock);
    g_free(copies);
}

static struct copy *take(Copies *copies, const char *key)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&copies->lock);
    g_autofree void *own_key = NULL;
    void *copy = NULL;
    g_hash_table_steal_extended(copies->waiting, key, &own_key, &copy);
    return copy;
}

/* It also drops those that were given up. */
static bool keep(Copies *copies, const char *key, struct copy *copy)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&copies->lock);
    unsigned own = 0;
    GHashTableIter all;
    struct copy *other;
    copy->last_time = g_get_monotonic_time();
    g_hash_table_iter_init(&all, copies->waiting);
    while (g_hash_table_iter_next(&all, NULL, (void **)&other)) {
        if (copy->last_time - other->last_time > LONGEST_PAUSE_US)
            g_hash_table_iter_remove(&all);
        else
            own += other->sender == copy->sender;
    }
    if (own < MAX_COPIES_OF_A_USER)
        g_hash_table_replace(copies->waiting, g_strdup(key), copy);
    return own < MAX_COPIES_OF_A_USER;
}

/* The pass's nodes are in the order of the answers. */
static void on_lost(uint32_t node, const NodeLoss *loss, void *arg)
{
    Summons *summons = ((struct copy *)arg)->summons;
    if (node < summons->n_answers)
        summons->answers[node].code =
            loss->error_number ? loss->error_number : WIRE_ERROR_COMMUNICATIONS_CONNECTION_ERROR;
}

static bool begin(struct copy *copy, const Block *block, GError **error)
{
    Summons *summons = copy->summons;
    GetPass get = GET_PASS__INIT;
    get.job = block->credential.job_id;
    get.whole_job = true;
    get.nodes = (char *)summons->nodes;
    FileCopy file = FILE_COPY__INIT;
    file.path =
        copies_name_program(summons->arena, block->path, get.job, block->credential.step_id);
    file.mode = block->mode & ACCESSPERMS;
    file.overwrite = (block->flags & WIRE_COPY_FLAG_FORCE) != 0;
    file.keep_times = block->modify_time != 0;
    file.access_time = block->access_time;
    file.modify_time = block->modify_time;
    copy->sender = summons->sender.uid;
    copy->client = summons_connect(summons);
    const StepPass *pass = crane_get_pass(copy->client, &get, error);
    if (pass)
        copy->step =
            crane_step_begin_copy(summons->site, pass, &file,
                                  &(struct crane_step_handlers){.on_lost = on_lost}, copy, error);
    return copy->step;
}

/* False once every node has finished or failed. */
static bool send_piece(CraneStep *step, const uint8_t *bytes, size_t length)
{
    while (!crane_step_wants_input(step))
        if (!crane_step_poll(step, NULL, 0, POLL_MS))
            return false;
    Input input = INPUT__INIT;
    input.data = (ProtobufCBinaryData){length, (uint8_t *)bytes};
    crane_step_send_input(step, &input);
    return true;
}

/* Whether more is to come. The client gives up at the first failure of any node. */
static bool send_block(struct copy *copy, const Block *block)
{
    for (size_t done = 0, length; done < block->n_block; done += length) {
        length = MIN(block->n_block - done, CRANE_STEP_MAX_INPUT);
        if (!send_piece(copy->step, block->block + done, length))
            return false;
    }
    copy->offset += block->n_block;
    if (!(block->flags & WIRE_COPY_FLAG_LAST_BLOCK))
        return true;
    for (bool goes_on = send_piece(copy->step, NULL, 0); goes_on;)
        goes_on = crane_step_poll(copy->step, NULL, 0, POLL_MS);
    return false;
}

static bool check_block(const Block *block, GError **error)
{
    if (block->compression || block->flags & (WIRE_COPY_FLAG_LIBRARY | WIRE_COPY_FLAG_PROGRAM))
        return wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED,
                           "--compress and --send-libs need Crane's own command");
    return (block->path && *block->path == '/') ||
           wire_refuse(error, EINVAL, "its path is not absolute");
}

bool summons_copy(Summons *summons, GError **error)
{
    const Block *block = summons->request;
    if (!check_block(block, error))
        return false;
    const char *key = arena_printf(summons->arena, "%u %u %s %s", summons->sender.uid,
                                   block->credential.job_id, summons->nodes, block->path);
    struct copy *copy = take(summons->copies, key);
    if (copy && copy->offset != block->offset)
        g_clear_pointer(&copy, copy_destroy);
    if (!copy && block->offset)
        return wire_refuse(error, ECANCELED, "its block continues no copy");
    copy = copy ? copy : g_new0(struct copy, 1);
    copy->summons = summons;
    if ((copy->step || begin(copy, block, error)) && send_block(copy, block)) {
        if (keep(summons->copies, key, copy))
            return true;
        g_set_error(error, WIRE_ERROR, EAGAIN, "a user may have %d unfinished copies",
                    MAX_COPIES_OF_A_USER);
    }
    copy_destroy(copy);
    return !*error;
}
