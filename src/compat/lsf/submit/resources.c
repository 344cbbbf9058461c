/* From a job's requirement strings to the model's Resources. The controller is asked about the
 * cluster only for names that this alone cannot place. */
#include "compat/lsf/limits.h"
#include "compat/lsf/submit/queue.h"
#include "compat/lsf/syntax/gpu.h"
#include "compat/lsf/syntax/notation.h"
#include "model/devices.h"
#include "util/error.h"

struct deriving {
    struct lsf_submission *job;
    CraneClient *client;
    const ClusterView *cluster; /* NULL until it is needed */
    struct lsf_requirement requirement;
    NodeWishes *wishes;
    GError **error;
};

static bool load_cluster(struct deriving *self)
{
    if (!self->cluster)
        self->cluster = crane_get_cluster(self->client, false, self->error);
    return self->cluster;
}

static uint64_t round_up(double value)
{
    value = MIN(value, 0x1p50);
    return (uint64_t)value + ((double)(uint64_t)value < value);
}

static enum lsf_scope scope_of(const struct deriving *self, enum lsf_scope given,
                               enum lsf_scope usual)
{
    if (given)
        return given;
    return lsf_conf_is_on(self->job->conf, "RESOURCE_RESERVE_PER_TASK") ? LSF_PER_TASK : usual;
}

static void reserve_memory(struct deriving *self, const struct lsf_amount *amount)
{
    Resources *resources = &self->job->resources;
    enum lsf_scope scope = scope_of(self, amount->scope, LSF_PER_HOST);
    double parts = MAX(resources->cpus_per_task, 1);
    if (scope == LSF_PER_JOB)
        parts *= MAX(resources->tasks, 1);
    resources->memory->scope =
        scope == LSF_PER_HOST ? MEMORY__SCOPE__PER_NODE : MEMORY__SCOPE__PER_CPU;
    resources->memory->mib = round_up(amount->value / (scope == LSF_PER_HOST ? 1 : parts));
}

static void warn(const struct deriving *self, const char *text)
{
    if (!self->job->has_warned)
        lsf_complain("Warning: %s", text);
}

static GresRequest *add_gres(struct deriving *self, const char *name, uint64_t count,
                             enum lsf_scope given)
{
    static const GresRequest__Scope scopes[] = {
        [LSF_PER_TASK] = GRES_REQUEST__SCOPE__PER_TASK,
        [LSF_PER_HOST] = GRES_REQUEST__SCOPE__PER_NODE,
        [LSF_PER_JOB] = GRES_REQUEST__SCOPE__PER_JOB,
    };
    GresRequest *request = arena_message(self->job->arena, &gres_request__descriptor);
    request->name = (char *)name;
    request->count = count;
    request->scope = scopes[scope_of(self, given, LSF_PER_HOST)];
    if (count)
        arena_append(self->job->arena, &self->job->resources, gres, request);
    return request;
}

static void add_licence(struct deriving *self, const struct lsf_amount *amount)
{
    Resources *resources = &self->job->resources;
    enum lsf_scope scope = scope_of(self, amount->scope, LSF_PER_JOB);
    uint32_t tasks = MAX(resources->tasks, 1), tile = resources->tasks_per_node;
    uint32_t hosts = tile ? (tasks + tile - 1) / tile : MAX(resources->min_nodes, 1);
    double times = scope == LSF_PER_TASK ? tasks : scope == LSF_PER_HOST ? hosts : 1;
    Licence *licence = arena_message(self->job->arena, &licence__descriptor);
    licence->name = (char *)amount->name;
    licence->count = (uint32_t)MIN(round_up(amount->value * times), UINT32_MAX);
    if (licence->count)
        arena_append(self->job->arena, resources, licences, licence);
}

/* For what jobs cannot hold: a host must merely have so much. */
static void ask_for_at_least(struct deriving *self, const struct lsf_amount *amount)
{
    Arena *arena = self->job->arena;
    NodeFormula *enough = lsf_resource_formula(arena, amount->name);
    lsf_formula_add(arena, enough, FORMULA(NUMBER), amount->value, "");
    lsf_formula_add(arena, enough, FORMULA(AT_LEAST), 0, "");
    if (!self->wishes->condition)
        self->wishes->condition = arena_message(arena, &node_formula__descriptor);
    lsf_formula_join(arena, self->wishes->condition, enough, FORMULA(AND));
}

static void reserve_site_resource(struct deriving *self, const struct lsf_amount *amount)
{
    const ClusterView *cluster = self->cluster;
    for (size_t i = 0; i < cluster->n_licences; i++) {
        if (g_str_equal(cluster->licences[i]->name, amount->name)) {
            add_licence(self, amount);
            return;
        }
    }
    for (size_t i = 0; cluster->policy && i < cluster->policy->n_gres_names; i++) {
        if (g_str_equal(cluster->policy->gres_names[i], amount->name)) {
            add_gres(self, amount->name, round_up(amount->value), amount->scope);
            return;
        }
    }
    ask_for_at_least(self, amount);
}

static bool reserve(struct deriving *self, const struct lsf_amount *amount)
{
    if (g_str_equal(amount->name, "mem"))
        reserve_memory(self, amount);
    else if (g_str_equal(amount->name, "ngpus_physical"))
        add_gres(self, GRES_GPU, round_up(amount->value), amount->scope);
    else if (g_strv_contains((const char *[]){"swp", "swap", "tmp", NULL}, amount->name))
        ask_for_at_least(self, amount);
    else if (lsf_is_built_in_resource(amount->name))
        warn(self, arena_printf(self->job->arena, "Crane cannot reserve %s, and ignores it",
                                amount->name));
    else if (load_cluster(self))
        reserve_site_resource(self, amount);
    else
        return false;
    return true;
}

static char *letters_and_digits(const char *text)
{
    GString *kept = g_string_new(NULL);
    for (; *text; text++) {
        if (g_ascii_isalnum(*text))
            g_string_append_c(kept, g_ascii_tolower(*text));
    }
    return g_string_free(kept, false);
}

/* LSF's names are the driver's, such as NVIDIAA100_SXM4_80GB, and a site's types are shorter. The
 * longest type that is part of the model wins, or else one that the model is part of. */
static const char *find_gpu_type(const ClusterView *cluster, const char *model)
{
    g_autofree char *wanted = letters_and_digits(model);
    const char *best = model;
    size_t best_score = 0;
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        for (size_t k = 0; k < cluster->partitions[i]->n_gres; k++) {
            const GresGrant *gres = cluster->partitions[i]->gres[k];
            g_autofree char *type = letters_and_digits(gres->type);
            size_t score = strstr(wanted, type) ? 2 * strlen(type) : strstr(type, wanted) != NULL;
            if (gres_is_gpu(gres->name) && score > best_score) {
                best = gres->type;
                best_score = score;
            }
        }
    }
    return best;
}

static bool add_gpus(struct deriving *self)
{
    struct lsf_gpu_request gpus;
    if (!*self->job->annex.gpu)
        return true;
    if (!lsf_parse_gpu_request(self->job->arena, self->job->annex.gpu, &gpus, self->error) ||
        (gpus.model && !load_cluster(self)))
        return false;
    GresRequest *request = add_gres(self, GRES_GPU, gpus.count, gpus.scope);
    if (gpus.model)
        request->type = (char *)find_gpu_type(self->cluster, gpus.model);
    if (gpus.near_cores)
        self->job->resources.nearness = RESOURCES__NEARNESS__REQUIRED;
    if (gpus.ignored)
        warn(self, arena_printf(self->job->arena, "Crane ignores %s in -gpu", gpus.ignored));
    return true;
}

static void set_geometry(struct deriving *self)
{
    const LsfAnnex *annex = &self->job->annex;
    const struct lsf_span *span = &self->requirement.span;
    Resources *resources = &self->job->resources;
    uint32_t slots = self->requirement.slots;
    if (slots && annex->max_slots && (slots < resources->tasks || slots > annex->max_slots))
        warn(self, "Crane ignores -n, since the parts of -R add up to another number");
    if (span->one_host && annex->whole_hosts > 1)
        warn(self, "Crane ignores the count in -nnodes, since span asks for one host");
    if (slots)
        resources->tasks = slots;
    else if (annex->whole_hosts && !annex->max_slots)
        resources->tasks = 0;
    resources->min_nodes = resources->max_nodes = span->one_host ? 1 : annex->whole_hosts;
    resources->tasks_per_node = span->tile;
    resources->spread = span->stripes;
    resources->cpus_per_task = self->requirement.cpus_per_slot;
    self->wishes->task_multiple = span->block;
    self->wishes->task_for_each_cpu = !resources->tasks && !span->tile;
    if (annex->exclusive || annex->whole_hosts || span->fills_hosts)
        resources->sharing = RESOURCES__SHARING__EXCLUSIVE;
}

/* Licences are counted for the least number of tasks, so a job with any gets no more. */
static bool set_range(struct deriving *self)
{
    const LsfAnnex *annex = &self->job->annex;
    Resources *resources = &self->job->resources;
    if (annex->max_slots <= resources->tasks || self->requirement.slots || resources->n_licences)
        return true;
    if (!load_cluster(self))
        return false;
    if (self->cluster->policy && self->cluster->policy->molding)
        resources->max_tasks = annex->max_slots;
    return true;
}

static bool read_requirements(struct deriving *self)
{
    struct lsf_submission *job = self->job;
    g_auto(GStrv) strings = g_strsplit(job->annex.requirement, "\n", -1);
    for (char **text = strings; *text; text++) {
        if (!lsf_parse_requirement(job->arena, *text, job->conf->unit, &self->requirement,
                                   self->error))
            return false;
    }
    if (!lsf_merge_queue_requirement(job, &self->requirement, self->error))
        return false;
    job->annex.combined = *strings || *job->annex.queue_requirement
                              ? (char *)lsf_format_requirement(job->arena, &self->requirement)
                              : "";
    return true;
}

/* A preference among hosts comes before order[]. */
static bool add_wishes(struct deriving *self, bool groups)
{
    const struct lsf_requirement *requirement = &self->requirement;
    NodeWishes *wishes = self->wishes;
    if (!lsf_derive_hosts(self->job, self->client, groups, wishes, self->error))
        return false;
    for (size_t i = 0; i < requirement->n_order; i++)
        arena_append(self->job->arena, wishes, order, requirement->order[i]);
    wishes->condition = requirement->condition;
    wishes->alike = requirement->alike;
    wishes->n_alike = requirement->n_alike;
    return true;
}

bool lsf_derive_resources(struct lsf_submission *job, CraneClient *client, bool groups,
                          GError **error)
{
    struct deriving self = {
        job, client, .wishes = arena_message(job->arena, &node_wishes__descriptor), .error = error};
    Resources *resources = &job->resources;
    uint32_t tasks = MAX(resources->tasks, 1);
    bool claims_nothing = resources->claims_nothing;
    resources__init(resources);
    resources->tasks = tasks;
    resources->claims_nothing = claims_nothing;
    resources->memory = arena_message(job->arena, &memory__descriptor);
    resources->memory->scope = MEMORY__SCOPE__PER_NODE; /* of nothing, and not the site's default */
    if (!read_requirements(&self) || !add_wishes(&self, groups))
        return false;
    set_geometry(&self);
    for (size_t i = 0; i < self.requirement.n_caveats; i++)
        warn(&self, self.requirement.caveats[i]);
    for (size_t i = 0; i < self.requirement.n_amounts; i++) {
        if (!reserve(&self, &self.requirement.amounts[i]))
            return false;
    }
    resources->wishes = node_wishes__get_packed_size(self.wishes) ? self.wishes : NULL;
    bool good = add_gpus(&self) && set_range(&self);
    job->has_warned = true;
    return good;
}

void lsf_derive_memory_limit(struct lsf_submission *job)
{
    const LsfLimit *limit = lsf_limit_of(&job->annex, "M");
    const Memory *memory = job->resources.memory;
    job->annex.enforce_memory =
        limit && (job->annex.enforce_memory || lsf_conf_is_on(job->conf, "LSB_JOB_MEMLIMIT") ||
                  lsf_conf_is_on(job->conf, "LSB_MEMLIMIT_ENFORCE"));
    job->extras.memory_limit_mib =
        limit && job->annex.enforce_memory ? round_up((double)limit->value / LSF_MIB) : 0;
    job->extras.memory_apart = (memory && memory->mib) || job->extras.memory_limit_mib;
}
