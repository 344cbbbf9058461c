#include "client/history.h"

#define QUERY(which, field, message)                                     \
    ((HistoryQuery){PROTOBUF_C_MESSAGE_INIT(&history_query__descriptor), \
                    .call_case = HISTORY_QUERY__CALL_##which, .field = (message)})

enum {
    TRIES = 3
};

static bool check_understood(bool understood, GError **error)
{
    return understood || refuse(error, STATUS__MALFORMED, "cranedbd's reply cannot be understood");
}

static const ProtobufCBinaryData *persist(CraneClient *client, ProtobufCBinaryData query,
                                          Arena *arena, GError **error)
{
    for (int try = 1;; try++) {
        GError *cause = NULL;
        const ProtobufCBinaryData *answer = crane_ask_accounting(client, query, arena, &cause);
        if (answer)
            return answer;
        if (try == TRIES || cause->code != STATUS__ACCOUNTING_LATE) {
            g_propagate_error(error, cause);
            return NULL;
        }
        g_error_free(cause);
    }
}

static const HistoryReply *ask(CraneClient *client, const HistoryQuery *query, Arena *arena,
                               GError **error)
{
    const ProtobufCBinaryData *packed =
        persist(client, arena_pack(arena, &query->base), arena, error);
    const HistoryReply *reply =
        packed ? arena_unpack(arena, &history_reply__descriptor, packed->data, packed->len) : NULL;
    return packed && check_understood(reply, error) ? reply : NULL;
}

static bool visit_entry(const HistoryPage__Entry *entry, const struct history_visitor *visitor,
                        Arena *arena)
{
    JobHistory *job =
        arena_unpack(arena, &job_history__descriptor, entry->job.data, entry->job.len);
    if (!job || !job->row || !job->row->spec)
        return false;
    job->hides_steps |= entry->steps_purged;
    if (!entry->continues)
        visitor->job(job, visitor->arg);
    for (size_t i = 0; visitor->step && i < entry->n_steps; i++) {
        const StepHistory *step = arena_unpack(arena, &step_history__descriptor,
                                               entry->steps[i].data, entry->steps[i].len);
        if (!step || !step->step || !step->step->spec || !step->step->allocation)
            return false;
        visitor->step(job, step, visitor->arg);
    }
    return true;
}

bool crane_list_history(CraneClient *client, const ListHistory *list,
                        const struct history_visitor *visitor, GError **error)
{
    return crane_list_some_history(client, list, visitor, &(bool){true}, error);
}

bool crane_list_some_history(CraneClient *client, const ListHistory *list,
                             const struct history_visitor *visitor, const bool *wanted,
                             GError **error)
{
    g_autoptr(Arena) pages = arena_create();
    g_autoptr(Arena) entries = arena_create();
    ListHistory paged = *list;
    ListHistory__Cursor cursor = LIST_HISTORY__CURSOR__INIT;
    for (bool first = true; first || paged.cursor; first = false, arena_clear(pages)) {
        const HistoryReply *reply = ask(client, &QUERY(LIST, list, &paged), pages, error);
        if (!reply || !check_understood(reply->page, error))
            return false;
        if (first && visitor->begin)
            visitor->begin(visitor->arg);
        for (size_t i = 0; i < reply->page->n_entries; i++, arena_clear(entries)) {
            if (!check_understood(visit_entry(reply->page->entries[i], visitor, entries), error))
                return false;
        }
        paged.cursor = reply->page->next && *wanted ? &cursor : NULL;
        cursor.position = paged.cursor ? reply->page->next->position : 0;
        cursor.next_step = paged.cursor ? reply->page->next->next_step : 0;
    }
    return true;
}

const ProtobufCBinaryData *crane_get_kept(CraneClient *client, const JobHistory *job,
                                          bool environment, Arena *arena, GError **error)
{
    GetKept get = GET_KEPT__INIT;
    get.position = job->position;
    get.environment = environment;
    const HistoryReply *reply = ask(client, &QUERY(KEPT, kept, &get), arena, error);
    return reply ? &reply->kept : NULL;
}

const UsageSums *crane_sum_usage(CraneClient *client, const SumUsage *sum, Arena *arena,
                                 GError **error)
{
    const HistoryReply *reply = ask(client, &QUERY(USAGE, usage, (SumUsage *)sum), arena, error);
    return reply && check_understood(reply->usage, error) ? reply->usage : NULL;
}

const Utilization *crane_get_utilization(CraneClient *client, int64_t start, int64_t end,
                                         Arena *arena, GError **error)
{
    GetUtilization get = GET_UTILIZATION__INIT;
    get.start = start;
    get.end = end;
    const HistoryReply *reply = ask(client, &QUERY(UTILIZATION, utilization, &get), arena, error);
    return reply && check_understood(reply->utilization, error) ? reply->utilization : NULL;
}

bool crane_list_periods(CraneClient *client, const ListPeriods *list, Arena *arena,
                        GPtrArray *periods, GError **error)
{
    ListPeriods paged = *list;
    do {
        const HistoryReply *reply = ask(client, &QUERY(PERIODS, periods, &paged), arena, error);
        if (!reply || !check_understood(reply->periods, error))
            return false;
        for (size_t i = 0; i < reply->periods->n_periods; i++)
            g_ptr_array_add(periods, reply->periods->periods[i]);
        paged.cursor = reply->periods->next;
    } while (paged.cursor);
    return true;
}

bool crane_amend_jobs(CraneClient *client, const AmendJobs *amend, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    return ask(client, &QUERY(AMEND, amend, (AmendJobs *)amend), arena, error) != NULL;
}

bool crane_ping_accounting(CraneClient *client, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    return ask(client, &(HistoryQuery)HISTORY_QUERY__INIT, arena, error) != NULL;
}
