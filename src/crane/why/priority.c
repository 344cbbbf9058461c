/* The jobs that are ahead of one in a partition, and the factors that put them there. */
#include <math.h>

#include "crane/why/inquiry.h"

enum {
    JOBS_COMPARED = 3
};

enum part {
    AGE,
    ASSOCIATION,
    FAIR_SHARE,
    SIZE,
    PARTITION,
    QOS,
    TRES,
    SITE,
    NICE,
    PARTS,
};

static const char *const part_names[PARTS] = {
    "age", "association", "fair share",  "job size", "partition",
    "QOS", "TRES",        "site factor", "nice",
};

/* A job, as it stands in the partition. */
struct rival {
    const JobRow *row;
    uint32_t priority;
    int64_t since; /* 0 unless age has a weight */
};

struct makeup {
    const PriorityRow *row; /* NULL if the job no longer waits */
    double parts[PARTS];
};

static const PriorityRules *rules_of(const struct inquiry *inquiry)
{
    static const PriorityRules none = PRIORITY_RULES__INIT;
    const PriorityRules *rules = inquiry->viewer->cluster->policy->priority;
    return rules ? rules : &none;
}

static struct rival rival_of(const struct inquiry *inquiry, const JobRow *row,
                             const char *partition)
{
    g_auto(GStrv) names = row->n_priorities ? g_strsplit(row->partition, ",", -1) : NULL;
    size_t place = 0;
    while (names && names[place] && !g_str_equal(names[place], partition))
        place++;
    int64_t since = row->accrue_time ? row->accrue_time : INT64_MAX;
    return (struct rival){row, job_priority_in(row, place),
                          rules_of(inquiry)->age_weight ? since : 0};
}

static int compare_rivals(const void *left, const void *right)
{
    const struct rival *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->since != b->since)
        return a->since < b->since ? -1 : 1;
    return (a->row->id > b->row->id) - (a->row->id < b->row->id);
}

/* A queue may hold millions, so only the first few are kept. */
struct ahead {
    struct inquiry *inquiry;
    const char *partition;
    const struct rival *own;
    uint64_t count;
    struct rival first[JOBS_COMPARED];
};

static void keep_if_among_first(struct ahead *ahead, struct rival rival)
{
    size_t at = MIN(ahead->count, JOBS_COMPARED);
    ahead->count++;
    for (; at && compare_rivals(&rival, &ahead->first[at - 1]) < 0; at--) {
        if (at < JOBS_COMPARED)
            ahead->first[at] = ahead->first[at - 1];
    }
    if (at == JOBS_COMPARED)
        return;
    Arena *arena = ahead->inquiry->arena;
    ProtobufCBinaryData packed = arena_pack(arena, &rival.row->base);
    rival.row = arena_unpack(arena, &job_row__descriptor, packed.data, packed.len);
    ahead->first[at] = rival;
}

static void count_ahead(const GPtrArray *rows, void *arg)
{
    struct ahead *ahead = arg;
    for (size_t i = 0; i < rows->len; i++) {
        struct rival rival = rival_of(ahead->inquiry, rows->pdata[i], ahead->partition);
        if (rival.row->reason <= REASON__PRIORITY && rival.row->id != ahead->own->row->id &&
            compare_rivals(&rival, ahead->own) < 0)
            keep_if_among_first(ahead, rival);
    }
}

static struct ahead find_jobs_ahead(struct inquiry *inquiry, char *partition,
                                    const struct rival *own)
{
    struct ahead ahead = {inquiry, partition, own, .count = 0};
    why_visit_queue(inquiry->viewer, partition, ROW_PARTITION | ROW_TIMES,
                    &(struct page_visitor){count_ahead, &ahead});
    return ahead;
}

static void weigh(const PriorityRules *rules, const PriorityRow *row, double parts[PARTS])
{
    const PriorityFactors *factors = row->factors;
    parts[AGE] = factors->age * rules->age_weight;
    parts[ASSOCIATION] = factors->association * rules->association_weight;
    parts[FAIR_SHARE] = factors->fair_share * rules->fair_share_weight;
    parts[SIZE] = factors->size * rules->size_weight;
    parts[PARTITION] = factors->partition * rules->partition_weight;
    parts[QOS] = factors->qos * rules->qos_weight;
    for (size_t i = 0; i < MIN(factors->n_tres, rules->n_tres_weights); i++)
        parts[TRES] += factors->tres[i] * rules->tres_weights[i]->weight;
    parts[SITE] = row->site_factor;
    parts[NICE] = -(double)row->nice;
}

static struct makeup makeup_of(struct inquiry *inquiry, const JobRow *job, char *partition)
{
    JobRef *ref = arena_message(inquiry->arena, &job_ref__descriptor);
    JobFilter filter = JOB_FILTER__INIT;
    ref->id = job->id;
    arena_append(inquiry->arena, &filter, jobs, ref);
    arena_append(inquiry->arena, &filter, partitions, partition);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    if (!crane_list_priorities(inquiry->viewer->client, &filter, rows, &error))
        why_say(inquiry, "The factors of job %u are not known: %s.", job->id, error->message);
    struct makeup makeup = {0};
    for (size_t i = 0; i < rows->len; i++) {
        if (((const PriorityRow *)rows->pdata[i])->job == job->id)
            makeup.row = rows->pdata[i];
    }
    if (makeup.row && makeup.row->factors)
        weigh(rules_of(inquiry), makeup.row, makeup.parts);
    return makeup;
}

/* "fair share +5000, nice -20", or "" if all round to zero. */
static const char *list_parts(struct inquiry *inquiry, const double parts[PARTS], bool with_signs)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (enum part part = 0; part < PARTS; part++) {
        if (fabs(parts[part]) > 0.5)
            g_string_append_printf(text, "%s%s %s%.0f", text->len ? ", " : "", part_names[part],
                                   with_signs && parts[part] > 0 ? "+" : "", parts[part]);
    }
    return arena_strdup(inquiry->arena, text->str);
}

/* Returns whether fair share puts the other ahead. */
static bool say_lead(struct inquiry *inquiry, const struct rival *rival, const struct makeup *own,
                     char *partition)
{
    struct makeup other = makeup_of(inquiry, rival->row, partition);
    if (!other.row)
        return false;
    const char *who = arena_printf(inquiry->arena, "Job %s of %s", why_job_id(inquiry, rival->row),
                                   viewer_user_name(inquiry->viewer, other.row->uid));
    if (!other.row->factors) {
        why_say(inquiry, "%s has priority %u, fixed by an administrator.", who, rival->priority);
        return false;
    }
    for (enum part part = 0; part < PARTS; part++)
        other.parts[part] -= own->parts[part];
    const char *lead = list_parts(inquiry, other.parts, true);
    if (*lead)
        why_say(inquiry, "%s has priority %u, and differs by: %s.", who, rival->priority, lead);
    return other.parts[FAIR_SHARE] > 0.5;
}

static void say_factors(struct inquiry *inquiry, const struct ahead *ahead, char *partition)
{
    struct makeup own = makeup_of(inquiry, inquiry->job.row, partition);
    if (!own.row)
        return;
    const char *parts = list_parts(inquiry, own.parts, false);
    if (!own.row->factors)
        why_say(inquiry, "An administrator has fixed its priority at %u.", own.row->priority);
    else if (*parts)
        why_say(inquiry, "Its priority of %u comes from: %s.", own.row->priority, parts);
    if (rules_of(inquiry)->age_weight && !inquiry->job.row->accrue_time)
        why_say(inquiry, "It gains no priority with age yet: its association or QOS limits how "
                         "many jobs may at once.");
    bool by_fair_share = false;
    for (size_t i = 0; i < MIN(ahead->count, JOBS_COMPARED); i++)
        by_fair_share |= say_lead(inquiry, &ahead->first[i], &own, partition);
    if (by_fair_share)
        why_advise(inquiry, "See the shares and past usage behind its fair share: sshare -l");
}

void why_explain_jobs_ahead(struct inquiry *inquiry, const PartitionRow *partition)
{
    char *name = partition->config->name;
    const PredictionPolicy *prediction = inquiry->viewer->cluster->policy->prediction;
    if (prediction && prediction->orders_queue) {
        why_explain_predictive_order(inquiry, name);
        return;
    }
    struct rival own = rival_of(inquiry, inquiry->job.row, name);
    struct ahead ahead = find_jobs_ahead(inquiry, name, &own);
    if (ahead.count) {
        const struct rival *first = ahead.first;
        const char *lead = first->priority == own.priority
                               ? "which has the same priority and came earlier"
                               : arena_printf(inquiry->arena, "with priority %u to its %u",
                                              first->priority, own.priority);
        why_say(inquiry, "It is behind %s in partition %s. The first is job %s, %s.",
                why_count(inquiry, ahead.count, "waiting job"), name,
                why_job_id(inquiry, first->row), lead);
    } else {
        why_say(inquiry, "Jobs of higher priority are waiting for the nodes of partition %s.",
                name);
    }
    say_factors(inquiry, &ahead, name);
}
