/* Reservations. A change goes back to the words that scontrol made it from. */
#include <errno.h>

#include "compat/slurm/control/reservation_edit.h"
#include "compat/slurm/gateway/records.h"
#include "compat/slurm/gateway/routes.h"
#include "compat/slurm/view/reservation_view.h"

#define FLAG(word, name)                                 \
    {                                                    \
        word, WIRE_RESERVATION_FLAG_##name, .cleared = 0 \
    }
#define TOGGLE(word, name)                                                  \
    {                                                                       \
        word, WIRE_RESERVATION_FLAG_##name, WIRE_RESERVATION_FLAG_NO_##name \
    }

static const struct flag {
    const char *word; /* of reservation_words */
    uint64_t set, cleared;
} flags[] = {
    FLAG("ALL_NODES", ALL_NODES),
    TOGGLE("ANY_NODES", ANY_NODES),
    TOGGLE("DAILY", DAILY),
    TOGGLE("FLEX", FLEX),
    TOGGLE("HOURLY", HOURLY),
    {"IGNORE_JOBS", WIRE_RESERVATION_FLAG_IGN_JOBS, WIRE_RESERVATION_FLAG_NO_IGN_JOB},
    TOGGLE("MAGNETIC", MAGNETIC),
    TOGGLE("MAINT", MAINT),
    FLAG("NO_HOLD_JOBS_AFTER_END", NO_HOLD_JOBS),
    FLAG("OVERLAP", OVERLAP),
    TOGGLE("PART_NODES", PART_NODES),
    TOGGLE(RESERVATION_WORD_PURGE, PURGE_COMP),
    FLAG("REPLACE", REPLACE),
    FLAG("REPLACE_DOWN", REPLACE_DOWN),
    FLAG("SPEC_NODES", SPEC_NODES),
    TOGGLE("STATIC", STATIC),
    FLAG("TIME_FLOAT", TIME_FLOAT),
    TOGGLE("USER_DELETE", USER_DEL),
    TOGGLE("WEEKDAY", WEEKDAY),
    TOGGLE("WEEKEND", WEEKEND),
    TOGGLE("WEEKLY", WEEKLY),
};

uint64_t record_reservation_flags(const Reservation *row)
{
    uint64_t bits = 0;
    for (const struct reservation_word *word = reservation_words; word->name; word++)
        for (size_t i = 0; reservation_has_word(row, word) && i < G_N_ELEMENTS(flags); i++)
            bits |= g_str_equal(word->name, flags[i].word) ? flags[i].set : 0;
    return bits;
}

static struct wire_reservation describe(const Describer *describer, const Reservation *row)
{
    Viewer *viewer = describer->call->viewer;
    ReservationView view;
    reservation_view_init(&view, viewer, row);
    struct wire_reservation record = {
        .accounts = wire_text(view.accounts),
        .comment = wire_text(row->comment),
        .core_cnt = row->cores,
        .end_time = row->end_time,
        .features = wire_text(view.features),
        .flags = record_reservation_flags(row),
        .licenses = wire_text(view.licences),
        .max_start_delay = row->max_start_delay,
        .name = row->name,
        .node_cnt = row->node_count,
        .node_list = wire_text(row->nodes),
        .partition = wire_text(row->partition),
        .purge_comp_time = row->purge_after ? row->purge_after : RESERVATION_DEFAULT_PURGE_SECONDS,
        .unused = WIRE_NO_VAL,
        .resv_watts = WIRE_NO_VAL,
        .start_time = row->start_time,
        .tres_str = wire_text(view.tres),
        .users = wire_text(view.users),
        .groups = wire_text(view.groups),
        .node_inx = describer_bitmap(describer, row->nodes),
    };
    for (size_t i = 0; i < row->n_parts; i++) {
        struct wire_reservation_core_spec part = {row->parts[i]->nodes,
                                                  reservation_part_cores(viewer, row->parts[i])};
        arena_append(viewer->scratch, &record, core_spec, part);
    }
    return record;
}

static bool list_reservations(Call *call, GError **error)
{
    g_auto(Describer) describer = {0};
    const ReservationList *list = crane_list_reservations(call->client, error);
    if (!list || !describer_open(&describer, call, 0, error))
        return false;
    g_autoptr(GString) items = g_string_new(NULL);
    for (size_t i = 0; i < list->n_reservations; i++) {
        if (list->reservations[i]->n_parts)
            viewer_load_nodes(call->viewer, NULL);
        struct wire_reservation record = describe(&describer, list->reservations[i]);
        wire_encode_record(items, call->release, WIRE_RECORD_RESERVATION, &record);
    }
    struct wire_response_reservation_info reply = {.last_update = call->viewer->now,
                                                   .n_reservation = list->n_reservations,
                                                   .reservation = (void *)items};
    return call_reply_with(call, WIRE_RESPONSE_RESERVATION_INFO, &reply, items);
}

struct words {
    Arena *arena;
    size_t n_all;
    char **all;
};

#define ADD(words, ...) \
    arena_append((words)->arena, words, all, arena_printf((words)->arena, __VA_ARGS__))

static void add_text(struct words *words, const char *key, const char *value)
{
    if (value)
        ADD(words, "%s=%s", key, value);
}

/* "Users-=bob" arrives as "-bob". */
static void add_list(struct words *words, const char *key, const char *value, bool updates)
{
    if (value)
        ADD(words, "%s%s=%s", key, updates && *value == '-' ? "-" : "", value);
}

/* 22.05 sends a list, whose sum counts. */
static void add_count(struct words *words, const char *key, uint32_t count, const uint32_t *list,
                      size_t length)
{
    uint64_t sum = WIRE_GIVEN(count) ? count : 0;
    for (size_t i = 0; i < length; i++)
        sum += list[i];
    if (WIRE_GIVEN(count) || length)
        ADD(words, "%s=%" G_GUINT64_FORMAT, key, sum);
}

static void add_times(struct words *words, const struct wire_reservation_change *request,
                      uint64_t bits)
{
    const char *sign = bits & WIRE_RESERVATION_FLAG_DUR_PLUS    ? "+"
                       : bits & WIRE_RESERVATION_FLAG_DUR_MINUS ? "-"
                                                                : "";
    if (request->start_time != WIRE_NO_VAL)
        ADD(words, "StartTime=uts%" G_GINT64_FORMAT, request->start_time);
    if (request->end_time != WIRE_NO_VAL)
        ADD(words, "EndTime=uts%" G_GINT64_FORMAT, request->end_time);
    if (request->duration != WIRE_NO_VAL)
        ADD(words, "Duration%s=%d", sign, (int32_t)request->duration);
    if (WIRE_GIVEN(request->max_start_delay))
        ADD(words, "MaxStartDelay=%u", wire_to_minutes(request->max_start_delay));
}

static void add_flags(struct words *words, uint64_t bits, uint32_t purge_after)
{
    for (const struct flag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++) {
        if (flag->set == WIRE_RESERVATION_FLAG_PURGE_COMP && (bits & flag->set) &&
            WIRE_GIVEN(purge_after))
            ADD(words, "Flags=%s=%u", flag->word, wire_to_minutes(purge_after));
        else if (bits & (flag->set | flag->cleared))
            ADD(words, "Flags=%s%s", bits & flag->set ? "" : "-", flag->word);
    }
    if (bits & WIRE_RESERVATION_FLAG_SKIP)
        ADD(words, "Skip");
}

static char **words_of(Call *call)
{
    const struct wire_reservation_change *request = call->request;
    bool updates = call->type == WIRE_REQUEST_UPDATE_RESERVATION;
    uint64_t bits = WIRE_GIVEN(request->flags) ? request->flags : 0;
    struct words words = {.arena = call->arena};
    add_text(&words, "ReservationName", request->name);
    add_times(&words, request, bits);
    add_flags(&words, bits, request->purge_comp_time);
    add_count(&words, "NodeCnt", request->node_cnt, request->node_counts, request->n_node_counts);
    add_count(&words, "CoreCnt", request->core_cnt, request->core_counts, request->n_core_counts);
    add_text(&words, "Nodes", request->node_list);
    add_text(&words, "Features", request->features);
    add_text(&words, "Licenses", request->licenses);
    add_text(&words, "PartitionName", request->partition);
    add_text(&words, "BurstBuffer", request->burst_buffer);
    add_text(&words, "Comment", request->comment);
    add_text(&words, bits & WIRE_RESERVATION_FLAG_TRES_PER_NODE ? "TRESPerNode" : "TRES",
             request->tres_str);
    add_list(&words, "Users", request->users, updates);
    add_list(&words, "Groups", request->groups, updates);
    add_list(&words, "Accounts", request->accounts, updates);
    arena_append(call->arena, &words, all, NULL);
    return words.all;
}

static bool report(struct reservation_failure failure, GError **error)
{
    if (!failure.error)
        return wire_recode(error, failure.code ? (uint32_t)failure.code : EINVAL, failure.cause);
    g_propagate_error(error, failure.error);
    return failure.cause ? wire_recode(error, wire_code_of(*error), failure.cause)
                         : call_deny_as_user(error);
}

static bool create(Call *call, GError **error)
{
    struct reservation_failure failure = {0};
    const char *name = reservation_create(call->arena, call->viewer, words_of(call), &failure);
    return name ? call_reply(call, WIRE_RESPONSE_CREATE_RESERVATION,
                             &(struct wire_response_create_reservation){name})
                : report(failure, error);
}

static bool update(Call *call, GError **error)
{
    struct reservation_failure failure = {0};
    return reservation_update(call->arena, call->viewer, words_of(call), &failure) ||
           report(failure, error);
}

static bool delete_one(Call *call, GError **error)
{
    const char *name = ((const struct wire_request_delete_reservation *)call->request)->name;
    return reservation_delete(call->client, name ? name : "", error) || call_deny_as_user(error);
}

const struct route reservation_routes[] = {
    {WIRE_REQUEST_RESERVATION_INFO, list_reservations},
    {WIRE_REQUEST_CREATE_RESERVATION, create},
    {WIRE_REQUEST_UPDATE_RESERVATION, update},
    {WIRE_REQUEST_DELETE_RESERVATION, delete_one},
    {0},
};
