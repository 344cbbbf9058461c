#include "ctld/state/ledger.h"

#include <math.h>
#include <string.h>

#include "ctld/state/accounts.h"
#include "model/tres.h"
#include "util/message.h"

/* What is left of a sum after a subtraction is rounding, if it is less than this part of it. */
#define ROUNDING 1e-12

const PriorityRules *state_priority_rules(const struct state *state)
{
    static const PriorityRules none = PRIORITY_RULES__INIT;
    const PriorityRules *rules = state->cluster ? state->cluster->policy->priority : NULL;
    return rules ? rules : &none;
}

void ledger_init(struct state *state)
{
    state->ledger = g_new0(struct ledger, 1);
    state->ledger->associations = g_ptr_array_new_with_free_func(g_free);
    state->ledger->qos = g_ptr_array_new_with_free_func(g_free);
}

void ledger_clear(struct state *state)
{
    g_ptr_array_unref(state->ledger->associations);
    g_ptr_array_unref(state->ledger->qos);
    g_free(state->ledger);
}

static Meter *find(const GPtrArray *table, uint32_t id)
{
    return id < table->len ? table->pdata[id] : NULL;
}

const Meter *ledger_of_association(const struct state *state, uint32_t id)
{
    return find(state->ledger->associations, id);
}

const Meter *ledger_of_qos(const struct state *state, uint32_t id)
{
    return find(state->ledger->qos, id);
}

static Meter__Dial *find_dial(const Meter *meter, const char *name)
{
    for (size_t i = 0; meter && i < meter->n_dials; i++) {
        const char *own = meter->dials[i]->name;
        if ((*own | 0x20) == (*name | 0x20) &&
            (strcmp(own, name) == 0 || g_ascii_strcasecmp(own, name) == 0))
            return meter->dials[i];
    }
    return NULL;
}

/* What some seconds do to a meter: how much of its past is kept, and how many of them count. */
struct decay {
    double kept;
    double seconds;
};

static struct decay decay_over(const Meter *meter, int64_t seconds)
{
    if (seconds <= 0 || !meter->half_life)
        return (struct decay){1, (double)MAX(seconds, 0)};
    double per_second = G_LN2 / meter->half_life;
    double lost = -expm1(-per_second * (double)seconds);
    return (struct decay){1 - lost, lost / per_second};
}

static double reading(const Meter__Dial *dial, struct decay decay)
{
    return dial->used * decay.kept + dial->rate * decay.seconds;
}

double meter_used(const Meter *meter, const char *dial, int64_t now)
{
    const Meter__Dial *found = find_dial(meter, dial);
    return found ? reading(found, decay_over(meter, now - meter->time)) : 0;
}

double meter_rate(const Meter *meter, const char *dial)
{
    const Meter__Dial *found = find_dial(meter, dial);
    return found ? found->rate : 0;
}

double meter_committed(const Meter *meter, const char *dial, int64_t now)
{
    const Meter__Dial *found = find_dial(meter, dial);
    return found ? MAX(found->due - found->rate * (double)now, 0) : 0;
}

static void advance(Meter *meter, int64_t now)
{
    if (now <= meter->time)
        return;
    struct decay decay = decay_over(meter, now - meter->time);
    for (size_t i = 0; i < meter->n_dials; i++) {
        meter->dials[i]->used = reading(meter->dials[i], decay);
        meter->dials[i]->elsewhere *= decay.kept;
    }
    meter->time = MAX(meter->time, now);
}

static GPtrArray *table_of(const struct state *state, bool of_qos)
{
    return of_qos ? state->ledger->qos : state->ledger->associations;
}

/* Stores a copy, in place of any meter that has its id. */
static Meter *store(struct state *state, const Meter *meter)
{
    GPtrArray *table = table_of(state, meter->of_qos);
    Meter *copy = message_clone(meter);
    if (copy->id >= table->len)
        g_ptr_array_set_size(table, (int)copy->id + 1);
    g_free(table->pdata[copy->id]);
    return table->pdata[copy->id] = copy;
}

static uint32_t half_life_of(const struct state *state, const Meter *meter)
{
    bool keeps = meter->of_qos && state_qos(state, meter->id)->config->no_decay;
    return keeps ? 0 : state_priority_rules(state)->half_life;
}

/* The meter, made if need be, as of now. NULL for the id 0. */
static Meter *open_meter(struct state *state, bool of_qos, uint32_t id, int64_t now)
{
    Meter *meter = find(table_of(state, of_qos), id);
    if (!meter && id) {
        Meter fresh = METER__INIT;
        fresh.of_qos = of_qos;
        fresh.id = id;
        fresh.parent = of_qos ? 0 : state_association(state, id)->config->parent;
        fresh.half_life = half_life_of(state, &fresh);
        meter = store(state, &fresh);
    }
    if (meter)
        advance(meter, now);
    return meter;
}

/* The meter moves if it has to grow. */
static Meter__Dial *open_dial(struct state *state, Meter **meter, const char *name)
{
    Meter__Dial *found = find_dial(*meter, name);
    if (found)
        return found;
    Meter__Dial fresh = METER__DIAL__INIT;
    Meter grown = **meter;
    g_autofree Meter__Dial **dials = g_new(Meter__Dial *, grown.n_dials + 1);
    for (size_t i = 0; i < grown.n_dials; i++)
        dials[i] = grown.dials[i];
    fresh.name = (char *)name;
    dials[grown.n_dials++] = &fresh;
    grown.dials = dials;
    *meter = store(state, &grown);
    return (*meter)->dials[grown.n_dials - 1];
}

static void add_to(double *sum, double change)
{
    double result = *sum + change;
    *sum = result > *sum * ROUNDING ? result : 0;
}

/* Adds `times` the part to a meter, and to those above it. */
static void add_upward(struct state *state, bool of_qos, uint32_t id, const Meter *part, int times,
                       int64_t now)
{
    for (Meter *meter; (meter = open_meter(state, of_qos, id, now)); id = meter->parent) {
        for (size_t i = 0; i < part->n_dials; i++) {
            const char *name = part->dials[i]->name;
            bool is_in_step = i < meter->n_dials && strcmp(meter->dials[i]->name, name) == 0;
            Meter__Dial *dial = is_in_step ? meter->dials[i] : open_dial(state, &meter, name);
            add_to(&dial->used, times * part->dials[i]->used);
            add_to(&dial->rate, times * part->dials[i]->rate);
            add_to(&dial->due, times * part->dials[i]->due);
        }
        meter->jobs += times * part->jobs;
        for (size_t i = 0; !meter->jobs && i < meter->n_dials; i++)
            meter->dials[i]->rate = meter->dials[i]->due = 0;
    }
}

/* Adds or takes away a job's rates and, for the latter, its last `unused` seconds. */
static void charge_meter(struct state *state, bool of_qos, uint32_t id, const Placement *placement,
                         int sign, int64_t unused, int64_t now)
{
    const Meter *meter = open_meter(state, of_qos, id, now);
    if (!meter)
        return;
    const TresList *tres = placement->tres;
    size_t count = 2 + (tres ? tres->n_items : 0);
    const Tres own[] = {{.name = LEDGER_USAGE, .count = tres_count(tres, TRES_BILLING)},
                        {.name = LEDGER_WALL, .count = 1}};
    g_autofree Meter__Dial *dials = g_new(Meter__Dial, count);
    g_autofree Meter__Dial **list = g_new(Meter__Dial *, count);
    double seconds = decay_over(meter, unused).seconds;
    for (size_t i = 0; i < count; i++) {
        const Tres *item = i < 2 ? &own[i] : tres->items[i - 2];
        double rate = (double)item->count * placement->charge->factor;
        dials[i] = (Meter__Dial){.name = item->name,
                                 .used = rate * seconds,
                                 .rate = rate,
                                 .due = rate * (double)placement->charge->until};
        list[i] = &dials[i];
    }
    add_upward(state, of_qos, id, &(Meter){.jobs = 1, .dials = list, .n_dials = count}, sign, now);
}

static void charge(struct state *state, const Placement *placement, int sign, int64_t unused,
                   int64_t now)
{
    charge_meter(state, false, placement->charge->association, placement, sign, unused, now);
    charge_meter(state, true, placement->charge->qos, placement, sign, unused, now);
    charge_meter(state, true, placement->charge->partition_qos, placement, sign, unused, now);
}

void ledger_close(struct state *state, struct job *job, int64_t end, int64_t now)
{
    if (!job->placement || !job->placement->charge || !job->placement->charge->until)
        return;
    int64_t charged_from = MAX(job->progress.suspend_time, state->ledger->reset_time);
    charge(state, job->placement, -1, now - MAX(end, charged_from), now);
    job->placement->charge->until = 0;
}

void ledger_follow(struct state *state, struct job *job, int64_t now)
{
    if (!job->placement || !job->placement->charge)
        return;
    bool runs = job->progress.state == JOB_STATE__RUNNING && !job->progress.completing;
    int64_t until = runs ? job_planned_end(job) : 0;
    if (until == job->placement->charge->until)
        return;
    ledger_close(state, job, now, now);
    job->placement->charge->until = until;
    if (runs)
        charge(state, job->placement, 1, 0, now);
}

static void follow_half_life(struct state *state, Meter *meter, int64_t now)
{
    if (!meter || meter->half_life == half_life_of(state, meter))
        return;
    advance(meter, now);
    meter->half_life = half_life_of(state, meter);
}

void ledger_follow_rules(struct state *state, int64_t now)
{
    struct ledger *ledger = state->ledger;
    for (uint32_t id = 0; id < ledger->associations->len; id++)
        follow_half_life(state, find(ledger->associations, id), now);
    for (uint32_t id = 0; id < ledger->qos->len; id++)
        follow_half_life(state, find(ledger->qos, id), now);
    if (ledger->reset != state_priority_rules(state)->reset)
        ledger->reset_time = now;
    ledger->reset = state_priority_rules(state)->reset;
}

/* An association takes its usage along when it moves. */
static void move_meter(struct state *state, uint32_t id, uint32_t parent, int64_t now)
{
    Meter *meter = open_meter(state, false, id, now);
    add_upward(state, false, meter->parent, meter, -1, now);
    meter->parent = parent;
    add_upward(state, false, parent, meter, 1, now);
}

void ledger_follow_accounts(struct state *state, const AccountsChange *change, int64_t now)
{
    for (size_t i = 0; i < change->n_qos; i++)
        follow_half_life(state, find(state->ledger->qos, change->qos[i]->id), now);
    /* All leave before any arrives, so that two that change places never form a circle. */
    for (int arriving = 0; arriving < 2; arriving++) {
        for (size_t i = 0; i < change->n_associations; i++) {
            const Association *config = change->associations[i];
            const Meter *meter = ledger_of_association(state, config->id);
            if (meter && meter->parent != config->parent)
                move_meter(state, config->id, arriving ? config->parent : 0, now);
        }
    }
}

static void forget(Meter *meter, int64_t now)
{
    if (!meter)
        return;
    advance(meter, now);
    for (size_t i = 0; i < meter->n_dials; i++)
        meter->dials[i]->used = 0;
}

static void forget_all(struct state *state, int64_t now)
{
    struct ledger *ledger = state->ledger;
    for (uint32_t id = 0; id < ledger->associations->len; id++)
        forget(find(ledger->associations, id), now);
    for (uint32_t id = 0; id < ledger->qos->len; id++) {
        if (find(ledger->qos, id) && !state_qos(state, id)->config->no_decay)
            forget(find(ledger->qos, id), now);
    }
    ledger->reset_time = now;
}

static void forget_tree(struct state *state, struct association *top, int64_t now)
{
    g_autoptr(GPtrArray) tree = g_ptr_array_new();
    g_ptr_array_add(tree, top);
    for (size_t i = 0; i < tree->len; i++) {
        const struct association *association = tree->pdata[i];
        forget(find(state->ledger->associations, association->config->id), now);
        if (association->children)
            g_ptr_array_extend(tree, association->children, NULL, NULL);
    }
}

void ledger_set(struct state *state, const UsageSet *set, int64_t now)
{
    bool of_qos = !set->association;
    Meter *meter = open_meter(state, of_qos, of_qos ? set->qos : set->association, now);
    if (!meter) {
        forget_all(state, now);
        return;
    }
    uint32_t parent = meter->parent;
    if (!of_qos) {
        move_meter(state, meter->id, 0, now);
        forget_tree(state, state_association(state, meter->id), now);
    }
    forget(meter, now);
    for (size_t i = 0; i < set->n_used; i++)
        open_dial(state, &meter, set->used[i]->name)->used = set->used[i]->value;
    if (!of_qos)
        move_meter(state, meter->id, parent, now);
}

void ledger_import(struct state *state, const UsageSet *set, int64_t now)
{
    Meter *meter =
        open_meter(state, !set->association, set->association ? set->association : set->qos, now);
    for (size_t i = 0; i < set->n_used; i++) {
        Meter__Dial *dial = open_dial(state, &meter, set->used[i]->name);
        dial->used += MAX(set->used[i]->value - dial->elsewhere, 0);
        dial->elsewhere = set->used[i]->value;
    }
}

void ledger_restore(struct state *state, const Meter *meter)
{
    store(state, meter);
}

void ledger_describe(const struct state *state, void (*emit)(Record *record, void *arg), void *arg)
{
    for (int of_qos = 0; of_qos < 2; of_qos++) {
        const GPtrArray *table = table_of(state, of_qos);
        for (uint32_t id = 0; id < table->len; id++) {
            if (table->pdata[id])
                emit(&RECORD(METER, meter, table->pdata[id]), arg);
        }
    }
}
