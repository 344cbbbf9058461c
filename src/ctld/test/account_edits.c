/* Seeded random edits by random callers: the rules that must hold after each, that a refusal or a
 * trial leaves no trace, and that the journal and a snapshot rebuild the same accounts. */
#include <string.h>

#include "ctld/policy/accounts/change.h"
#include "ctld/policy/rights.h"
#include "ctld/state/state.h"
#include "ctld/test/rig.h"

enum {
    NAMES = 6,
    FIRST_UID = 1000,
};

struct history {
    struct rig rig;
    GRand *random;
    unsigned committed, refused;
};

static uint32_t roll(const struct history *history, uint32_t sides)
{
    return (uint32_t)g_rand_int_range(history->random, 0, (gint32)sides);
}

static char *any_name(const struct history *history, char letter)
{
    if (letter == 'a' && !roll(history, NAMES))
        return ROOT_ACCOUNT;
    return arena_printf(history->rig.arena, "%c%u", letter, roll(history, NAMES));
}

static void name_field(const struct history *history, const ProtobufCMessage *message,
                       const char *name, uint32_t **fields, size_t *count)
{
    ids_add(history->rig.arena, fields, count,
            protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name)->id);
}

static void set_user_field(const struct history *history, AccountEdit *edit)
{
    static const char *const fields[] = {"default_account", "level", "name"};
    edit->user = arena_message(history->rig.arena, &user__descriptor);
    edit->user->default_account = any_name(history, 'a');
    edit->user->level = roll(history, 3);
    edit->user->name = any_name(history, 'u');
    name_field(history, &edit->user->base,
               fields[roll(history, edit->action == ACCOUNT_EDIT__ACTION__MODIFY ? 3 : 2)],
               &edit->user_fields, &edit->n_user_fields);
}

static void set_qos_list(const struct history *history, AccountEdit *edit)
{
    Arena *arena = history->rig.arena;
    uint32_t id = 1 + roll(history, history->rig.state->qos->len - 1);
    edit->qos_list = arena_message(arena, &qos_list_change__descriptor);
    edit->qos_list->replace = !roll(history, 3);
    if (roll(history, 3))
        arena_append(arena, edit->qos_list, add, id);
    else
        arena_append(arena, edit->qos_list, drop, id);
}

static AccountEdit *any_edit(const struct history *history)
{
    Arena *arena = history->rig.arena;
    AccountEdit *edit = arena_message(arena, &account_edit__descriptor);
    edit->filter = arena_message(arena, &account_filter__descriptor);
    edit->entity = roll(history, 4);
    edit->action = roll(history, 2) ? ACCOUNT_EDIT__ACTION__ADD : roll(history, 4);
    if (edit->entity == ACCOUNT_EDIT__ENTITY__COORDINATOR &&
        edit->action == ACCOUNT_EDIT__ACTION__MODIFY)
        edit->action = ACCOUNT_EDIT__ACTION__ADD;
    edit->only_associations = roll(history, 2);
    arena_append(arena, edit->filter, accounts, any_name(history, 'a'));
    arena_append(arena, edit->filter, qos_names, any_name(history, 'q'));
    if (edit->entity != ACCOUNT_EDIT__ENTITY__ACCOUNT)
        arena_append(arena, edit->filter, users, any_name(history, 'u'));
    else if (roll(history, 2))
        edit->parent = any_name(history, 'a');
    if (edit->entity == ACCOUNT_EDIT__ENTITY__USER && !roll(history, 4))
        set_user_field(history, edit);
    if (!roll(history, 3))
        set_qos_list(history, edit);
    return edit;
}

static void check_qos_ids(const struct state *state, const uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_assert_false(state_qos(state, ids[i])->config->removed);
}

static void check_association(const struct state *state, const struct association *association)
{
    const Association *config = association->config;
    unsigned depth = 0;
    for (const struct association *at = association; at->parent; at = at->parent) {
        g_assert_false(at->parent->config->removed);
        g_assert_true(association_is_account(at->parent->config));
        g_assert_cmpuint(++depth, <=, NAMES + 1);
    }
    check_qos_ids(state, config->qos, config->n_qos);
    check_qos_ids(state, config->added_qos, config->n_added_qos);
    if (association_is_account(config)) {
        g_assert_true(state_account(state, config->account) == association);
        return;
    }
    g_assert_cmpstr(config->account, ==, state_association(state, config->parent)->config->account);
    g_assert_true(state_user_named(state, config->user) == state_user(state, config->user_id));
}

static void check_user(const struct state *state, const struct user *user)
{
    bool any = false, in_default = false;
    for (size_t i = 0; i < user->associations->len; i++) {
        const Association *config = ((struct association *)user->associations->pdata[i])->config;
        any |= !config->removed;
        in_default |= !config->removed && !strcmp(config->account, user->config->default_account);
    }
    g_assert_true(any == in_default);
    g_assert_true(state_user_named(state, user->config->name) == user);
    for (size_t i = 0; i < user->config->n_coordinates; i++)
        g_assert_false(state_association(state, user->config->coordinates[i])->config->removed);
}

static void check_rules(const struct state *state)
{
    for (uint32_t id = 1; id < state->associations->len; id++) {
        if (!state_association(state, id)->config->removed)
            check_association(state, state_association(state, id));
    }
    for (uint32_t id = 1; id < state->directory->users->len; id++) {
        if (!state_user(state, id)->config->removed)
            check_user(state, state_user(state, id));
    }
    for (uint32_t id = 1; id < state->qos->len; id++)
        check_qos_ids(state, state_qos(state, id)->config->preempts,
                      state_qos(state, id)->config->n_preempts);
}

/* A bit for each user, by id, who is an administrator. */
static uint64_t administrators(const struct state *state)
{
    uint64_t bits = 0;
    for (uint32_t id = 1; id < state->directory->users->len; id++) {
        const User *user = state_user(state, id)->config;
        bits ^= (uint64_t)(!user->removed && user->level == USER__LEVEL__ADMINISTRATOR) << id % 64;
    }
    return bits;
}

static void give_uids(struct history *history)
{
    struct user_identity identities[NAMES];
    for (uint32_t i = 0; i < NAMES; i++)
        identities[i] =
            (struct user_identity){arena_printf(history->rig.arena, "u%u", i), true, FIRST_UID + i};
    accounts_set_uids(history->rig.policy, identities, NAMES);
}

static void send_request(struct history *history)
{
    struct rig *rig = &history->rig;
    ChangeAccounts request = CHANGE_ACCOUNTS__INIT;
    struct caller caller = {.uid = roll(history, 2) ? 0 : FIRST_UID + roll(history, NAMES)};
    caller.is_admin = !caller.uid;
    caller_add_rights(&caller, rig->state);
    request.from_scratch = !roll(history, 200);
    for (uint32_t count = roll(history, 4) ? 1 : 3; count--;)
        arena_append(rig->arena, &request, edits, any_edit(history));
    guint records = rig->records->len;
    uint64_t before = administrators(rig->state);
    g_autoptr(AccountsPlan) plan = accounts_plan(rig->policy, &caller, &request, rig->arena, NULL);
    g_assert_cmpuint(rig->records->len, ==, records);
    if (accounts_plan_results(plan)->refusal) {
        history->refused++;
        return;
    }
    accounts_plan_commit(plan);
    history->committed += rig->records->len > records;
    g_assert_true(caller.is_admin || administrators(rig->state) == before);
    give_uids(history);
}

static void apply_to(Record *record, void *state)
{
    state_apply(state, record, (struct record_place){0});
}

static void check_snapshot(const struct state *state)
{
    struct state *copy = state_create();
    state_describe(state, apply_to, copy);
    g_autoptr(GByteArray) expected = rig_describe(state);
    g_autoptr(GByteArray) got = rig_describe(copy);
    g_assert_cmpmem(got->data, got->len, expected->data, expected->len);
    check_rules(copy);
    state_destroy(copy);
}

static void test_histories(void)
{
    for (guint32 seed = 1; seed <= (g_test_slow() ? 2000 : 40); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct history history = {.random = random};
        rig_init(&history.rig);
        rig_add_node(&history.rig, 1, 1000);
        rig_start(&history.rig);
        accounts_found(history.rig.policy);
        for (int step = 1; step <= 400; step++) {
            send_request(&history);
            check_rules(history.rig.state);
            if (step % 100 == 0) {
                check_snapshot(history.rig.state);
                rig_start(&history.rig);
            }
        }
        g_assert_cmpuint(MIN(history.committed, history.refused), >, 20);
        rig_clear(&history.rig);
    }
}

static void test_an_earlier_job_is_adopted_whole(void)
{
    struct rig rig;
    rig_init(&rig);
    rig_add_node(&rig, 1, 1000);
    rig_add_partition(&rig, "all", "n1");
    rig_start(&rig);
    Submit *submit = rig_submission(&rig);
    submit->spec->name = "earlier";
    submit->spec->annex = (ProtobufCBinaryData){5, (uint8_t *)"annex"};
    const struct job *job = state_job(rig.state, rig_submit(&rig, 0, submit, NULL));
    accounts_found(rig.policy);
    JobSpec spec = job_whole_spec(job);
    g_assert_cmpstr(spec.account, ==, ROOT_ACCOUNT);
    g_assert_cmpstr(spec.name, ==, "earlier");
    g_assert_cmpmem(spec.annex.data, spec.annex.len, "annex", 5);
    rig_clear(&rig);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/account-edits/histories", test_histories);
    g_test_add_func("/account-edits/earlier-job", test_an_earlier_job_is_adopted_whole);
    return g_test_run();
}
