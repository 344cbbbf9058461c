/* sbatch and scancel, which try again until they have an answer. */
#include "ctld/test/faults/world.h"

enum {
    MAX_WISHES = 40
};

/* Some are the same, and so stored once; some span several sectors. */
char *command_script(size_t wish)
{
    g_autofree char *filler = g_strnfill(wish % 4 * 400, '#');
    return g_strdup_printf("job %zu %s", wish % 12, filler);
}

static uint64_t new_id(void)
{
    return (uint64_t)g_rand_int(world.random) << 32 | g_rand_int(world.random) | 1;
}

static Submit *submission(size_t index, Arena *arena)
{
    g_autofree char *script = command_script(index);
    Submit *submit = arena_message(arena, &submit__descriptor);
    submit->request_id = world.bug == RETRY_WITH_NEW_ID ? new_id() : wish_at(index)->request_id;
    submit->script = (ProtobufCBinaryData){strlen(script), (uint8_t *)arena_strdup(arena, script)};
    submit->spec = arena_message(arena, &job_spec__descriptor);
    submit->spec->name = arena_printf(arena, "%zu", index);
    submit->spec->resources = arena_message(arena, &resources__descriptor);
    submit->spec->resources->cpus_per_task = 1 + index % 5 / 4;
    return submit;
}

static ActOnJobs *cancellation(uint32_t job, Arena *arena)
{
    ActOnJobs *act = arena_message(arena, &act_on_jobs__descriptor);
    act->filter = arena_message(arena, &job_filter__descriptor);
    arena_append(arena, act->filter, jobs, arena_message(arena, &job_ref__descriptor));
    act->filter->jobs[0]->id = job;
    return act;
}

static void ask(struct model_command *command)
{
    g_autoptr(Arena) arena = arena_create();
    Request request = REQUEST__INIT;
    request.call_case = command->cancels ? REQUEST__CALL_ACT_ON_JOBS : REQUEST__CALL_SUBMIT;
    if (command->cancels)
        request.act_on_jobs = cancellation(wish_at(command->wish)->job, arena);
    else
        request.submit = submission(command->wish, arena);
    network_connect(&command->party);
    network_send(&command->party, FRAME_REQUEST, 1, &request);
}

static void receive(struct party *party, const struct frame *frame)
{
    struct model_command *command = (struct model_command *)party;
    struct wish *wish = wish_at(command->wish);
    g_autoptr(Arena) arena = arena_create();
    const Reply *reply = arena_unpack(arena, &reply__descriptor, frame->body, frame->length);
    network_hang_up(party);
    if (reply->status == STATUS__DISK_FULL)
        return;
    if (reply->status)
        violate("a request was refused: %s", reply->detail);
    else if (command->cancels)
        wish->is_cancelled |= !reply->results->n_results || !reply->results->results[0]->status;
    else
        wish->job = reply->submitted->job;
    tally.jobs += !command->cancels;
    command->wish = -1;
}

static void choose_work(struct model_command *command)
{
    size_t earlier = (size_t)pick((int)world.wishes->len + 1);
    command->cancels = earlier < world.wishes->len && wish_at(earlier)->job && pick(6) == 0;
    if (command->cancels) {
        command->wish = (gssize)earlier;
        wish_at(earlier)->may_be_cancelled = true;
    } else if (world.wishes->len < MAX_WISHES) {
        command->wish = world.wishes->len;
        g_array_append_vals(world.wishes, &(struct wish){.request_id = new_id()}, 1);
    }
}

void command_act(struct model_command *command)
{
    if (command->wish < 0 && !world.is_calm)
        choose_work(command);
    if (fault_in(10)) /* its time-out: the request may still be on its way */
        network_hang_up(&command->party);
    if (command->wish >= 0 && !command->party.link)
        ask(command);
}

void command_init(struct model_command *command)
{
    *command = (struct model_command){.party.receive = receive, .wish = -1};
}
