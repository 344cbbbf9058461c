/* Listing jobs in order, a page at a time. Only the jobs up to the end of the page are kept. */
#include "contribs/scow/job_info.h"
#include "contribs/scow/job_search.h"
#include "contribs/scow/routes.h"

enum {
    MAX_KEPT_JOBS = 100000,
    SPARE_JOBS = 1024,
};

struct listing {
    struct job_describer describer;
    const ProtobufCFieldDescriptor *order;
    bool descends;
    size_t wanted; /* the first so many */
    GPtrArray *jobs;
    const ScowJobInfo *last; /* of those, once there were enough */
    size_t total;
};

/* Ties go by id. The sort is stable, and so leaves a job's attempts in their order. */
static int compare_jobs(const void *left, const void *right, void *arg)
{
    const struct listing *listing = arg;
    const ScowJobInfo *a = *(void *const *)left, *b = *(void *const *)right;
    int order = job_info_compare(a, b, listing->order);
    if (!order)
        order = (a->job_id > b->job_id) - (a->job_id < b->job_id);
    return listing->descends ? -order : order;
}

static void keep_first(struct listing *listing)
{
    g_ptr_array_sort_with_data(listing->jobs, compare_jobs, listing);
    g_ptr_array_set_size(listing->jobs, (int)MIN(listing->jobs->len, listing->wanted));
    if (listing->wanted && listing->jobs->len == listing->wanted)
        listing->last = listing->jobs->pdata[listing->wanted - 1];
}

/* The portal asks for a page of one job, in no order, just to have them counted. */
static bool is_past_page(const struct listing *listing, const JobRow *row)
{
    return listing->last && listing->order->offset == offsetof(ScowJobInfo, job_id) &&
           (listing->descends ? row->id < listing->last->job_id : row->id > listing->last->job_id);
}

static void take_job(const JobRow *row, const JobHistory *past, void *arg)
{
    struct listing *listing = arg;
    if ((++listing->total > MAX_KEPT_JOBS && listing->wanted > MAX_KEPT_JOBS) ||
        is_past_page(listing, row))
        return;
    g_ptr_array_add(listing->jobs, job_info_create(&listing->describer, row, past));
    if (listing->jobs->len >= 2 * listing->wanted + SPARE_JOBS)
        keep_first(listing);
}

static bool choose_order(Call *call, const ScowSortInfo *sort, struct listing *listing)
{
    const char *name = sort && *sort->field ? sort->field : "job_id";
    listing->order = protobuf_c_message_descriptor_get_field_by_name(SCOW_TYPE(job_info), name);
    listing->descends = sort && sort->order == SCOW_VALUE(SORT_INFO__SORT_ORDER__DESC);
    if (!listing->order)
        return call_refuse(call, INVALID_ARGUMENT, "INVALID_ARGUMENT",
                           "a job has no field \"%s\" to sort by", name);
    listing->describer.fields |= 1u << listing->order->id;
    return true;
}

/* It saturates. */
static uint64_t jobs_in_pages(const ScowPageInfo *page, uint32_t pages)
{
    return MIN(MIN(page->page_size, UINT32_MAX) * pages, UINT32_MAX);
}

static bool collect(Call *call, const ScowGetJobsRequest *request, struct listing *listing)
{
    const ScowPageInfo *page = request->page_info;
    if (page && !page->page)
        return call_refuse(call, INVALID_ARGUMENT, "INVALID_ARGUMENT", "pages count from 1");
    listing->wanted = page ? jobs_in_pages(page, page->page) : UINT32_MAX;
    const ScowFilter *filter =
        request->filter ? request->filter : arena_message(call->arena, SCOW_TYPE(filter));
    if (!choose_order(call, request->sort, listing) || !job_search(call, filter, take_job, listing))
        return false;
    if (MIN(listing->total, listing->wanted) > MAX_KEPT_JOBS)
        return call_refuse(call, RESOURCE_EXHAUSTED, "TOO_LARGE",
                           "%zu jobs match, and only the first %d can be listed: narrow the filter",
                           listing->total, MAX_KEPT_JOBS);
    keep_first(listing);
    return true;
}

static bool list_jobs(Call *call, const ScowGetJobsRequest *request, ScowGetJobsResponse *reply)
{
    g_autoptr(Arena) scratch = arena_create();
    g_autoptr(GHashTable) users = g_hash_table_new(NULL, NULL);
    uint32_t fields = job_info_fields(request->fields, request->n_fields);
    struct listing listing = {{call, fields, scratch, users}, .jobs = call->blocks};
    if (!collect(call, request, &listing))
        return false;
    const ScowPageInfo *page = request->page_info;
    for (size_t i = page ? jobs_in_pages(page, page->page - 1) : 0; i < listing.jobs->len; i++) {
        job_info_keep(listing.jobs->pdata[i], fields);
        arena_append(call->arena, reply, jobs, listing.jobs->pdata[i]);
    }
    if (page) {
        reply->paged_case = SCOW_VALUE(GET_JOBS_RESPONSE__PAGED_TOTAL_COUNT);
        reply->total_count = (uint32_t)listing.total;
    }
    return true;
}

bool scow_get_jobs(Call *call)
{
    return list_jobs(call, call->request, call->reply);
}

/* That there is no such job is no error. */
bool scow_get_job(Call *call)
{
    const ScowGetJobByIdRequest *request = call->request;
    ScowGetJobByIdResponse *reply = call->reply;
    ScowGetJobsRequest query = SCOW_VALUE(GET_JOBS_REQUEST__INIT);
    ScowGetJobsResponse found = SCOW_VALUE(GET_JOBS_RESPONSE__INIT);
    query.fields = request->fields;
    query.n_fields = request->n_fields;
    query.filter = arena_message(call->arena, SCOW_TYPE(filter));
    query.filter->by_id_case = SCOW_VALUE(FILTER__BY_ID_JOB_ID);
    query.filter->job_id = request->job_id;
    if (!list_jobs(call, &query, &found))
        return false;
    reply->job = found.n_jobs ? found.jobs[0] : NULL;
    return true;
}
