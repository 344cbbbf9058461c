#include "compat/slurm/view/dump.h"

#include <stdio.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/view/json/document.h"
#include "compat/slurm/view/json/keys.h"
#include "compat/slurm/view/json/records.h"
#include "compat/slurm/view/step_view.h"
#include "model/site.h"
#include "proto/remote.h"
#include "proto/seek.h"

struct listing {
    const char *key;
    json_object *(*convert)(Viewer *viewer, const void *row);
    const char *times[3];
    const char *warning_if_empty;
};

bool dump_check_parser(const struct dump *dump, int *status)
{
    const char *parser = dump->parser;
    if (!parser || !*parser || !strcmp(parser, DUMP_PARSER) || !strcmp(parser, "latest"))
        return true;
    *status = strcmp(parser, "list") != 0;
    if (*status) {
        cli_error("load_plugins: unable to find plugin: data_parser/%s", parser);
        cli_error("data_parser_g_new: failure loading plugins: Plugin has invalid format or unable "
                  "to be loaded");
        cli_error("%s output not supported by data_parser/" DUMP_PARSER,
                  dump->format == DUMP_YAML ? "application/x-yaml" : "application/json");
    } else {
        cli_plain("Possible data_parser plugins:");
        puts("data_parser/" DUMP_PARSER);
    }
    return false;
}

static bool dump_listing(Viewer *viewer, const struct dump *dump, const struct listing *listing,
                         const GPtrArray *rows, GError **error)
{
    Document *document = document_open(viewer, dump, listing->key, error);
    if (!document)
        return false;
    for (guint i = 0; i < rows->len; i++)
        document_add(document, listing->convert(viewer, rows->pdata[i]));
    document_close(document, listing->times, rows->len ? NULL : listing->warning_if_empty);
    return true;
}

static json_object *convert_job(Viewer *viewer, const void *row)
{
    JobView job;
    job_view_init(&job, viewer, row);
    return job_to_json(&job);
}

static bool any_has_allocation(const GPtrArray *jobs)
{
    for (guint i = 0; i < jobs->len; i++) {
        if (((const JobRow *)jobs->pdata[i])->allocation)
            return true;
    }
    return false;
}

bool dump_jobs(Viewer *viewer, const struct dump *dump, const GPtrArray *jobs, GError **error)
{
    static const struct listing listing = {
        "jobs", convert_job, {"last_backfill", "last_update"}, "Zero jobs to dump"};
    return viewer_load_cluster(viewer, error) &&
           (!any_has_allocation(jobs) || viewer_load_nodes(viewer, error)) &&
           dump_listing(viewer, dump, &listing, jobs, error);
}

static json_object *convert_step(Viewer *viewer, const void *row)
{
    JobView job;
    step_view_init(&job, viewer, row);
    return step_to_json(&job);
}

bool dump_steps(Viewer *viewer, const struct dump *dump, const GPtrArray *steps, GError **error)
{
    static const struct listing listing = {
        "steps", convert_step, {"last_update"}, "Zero steps to dump"};
    return viewer_load_cluster(viewer, error) && dump_listing(viewer, dump, &listing, steps, error);
}

static json_object *convert_node(Viewer *viewer, const void *row)
{
    NodeView view;
    node_view_init(&view, viewer, row, NULL);
    return node_to_json(&view);
}

bool dump_nodes(Viewer *viewer, const struct dump *dump, const GPtrArray *nodes, GError **error)
{
    static const struct listing listing = {
        "nodes", convert_node, {"last_update"}, "No nodes to dump"};
    return viewer_load_cluster(viewer, error) && dump_listing(viewer, dump, &listing, nodes, error);
}

static json_object *convert_partition(Viewer *viewer, const void *row)
{
    NodeView view;
    node_view_init(&view, viewer, NULL, row);
    return partition_to_json(&view);
}

bool dump_partitions(Viewer *viewer, const struct dump *dump, const GPtrArray *partitions,
                     GError **error)
{
    static const struct listing listing = {
        "partitions", convert_partition, {"last_update"}, "No partitions to dump"};
    return viewer_load_cluster(viewer, error) &&
           dump_listing(viewer, dump, &listing, partitions, error);
}

struct licence_view {
    const LicenceRow *row;
    const SharedLicence *shared;
    int64_t free, total;
};

static json_object *convert_licence(G_GNUC_UNUSED Viewer *viewer, const void *row)
{
    static const struct json_key keys[] = {
        KEY("LicenseName", AS_IS, PART(struct licence_view, row, name)),
        KEY("Total", AS_IS, MEMBER(struct licence_view, total)),
        KEY("Used", AS_IS, PART(struct licence_view, row, used)),
        KEY("Free", AS_IS, MEMBER(struct licence_view, free)),
        KEY("Remote", AS_BOOLEAN, PART(struct licence_view, shared, granted)),
        KEY("Reserved", AS_IS, PART(struct licence_view, row, reserved)),
        KEY("LastConsumed", AS_IS, PART(struct licence_view, shared, last_consumed)),
        KEY("LastDeficit", AS_IS, PART(struct licence_view, shared, deficit)),
        KEY("LastUpdate", AS_IS, PART(struct licence_view, shared, time)),
        {0},
    };
    const LicenceRow *licence = row;
    static const SharedLicence local = SHARED_LICENCE__INIT;
    const SharedLicence *shared = licence->shared ? licence->shared : &local;
    struct licence_view view = {licence, shared, MAX((int64_t)licence->total - licence->used, 0),
                                (int64_t)licence->total + shared->deficit};
    return json_from_keys(keys, &view);
}

bool dump_reservations(Viewer *viewer, const struct dump *dump, const GPtrArray *reservations,
                       GError **error)
{
    static const struct listing listing = {
        "reservations", reservation_to_json, {"last_update"}, NULL};
    return viewer_load_cluster(viewer, error) &&
           dump_listing(viewer, dump, &listing, reservations, error);
}

bool dump_licences(Viewer *viewer, const struct dump *dump, const GPtrArray *licences,
                   GError **error)
{
    static const struct listing listing = {"licenses", convert_licence, {"last_update"}, NULL};
    return viewer_load_cluster(viewer, error) &&
           dump_listing(viewer, dump, &listing, licences, error);
}

GPtrArray *pings_create(const Site *site, Arena *arena, bool is_up, int64_t latency_us)
{
    GPtrArray *pings = g_ptr_array_new();
    g_autofree struct seek_answer *answers =
        site->failover ? seek_all(site, remote_deadline(site)) : NULL;
    for (unsigned rank = 0; rank < MAX(site->n_controllers, 1); rank++) {
        struct ping *ping = arena_new(arena, struct ping, 1);
        const char *host =
            site->n_controllers ? site->controllers[rank]->host : site_this_host(arena);
        *ping = (struct ping){host, rank, is_up && !rank, rank ? 0 : latency_us};
        if (answers)
            *ping = (struct ping){host, rank, answers[rank].posture != POSTURE_UNKNOWN,
                                  answers[rank].latency_us};
        g_ptr_array_add(pings, ping);
    }
    return pings;
}

static json_object *convert_ping(G_GNUC_UNUSED Viewer *viewer, const void *row)
{
    const struct ping *ping = row;
    g_autofree char *backup = g_strdup_printf(ping->rank > 1 ? "backup%u" : "backup", ping->rank);
    json_object *object = json_object_new_object();
    json_put(object, "hostname", json_text(ping->host));
    json_put(object, "pinged", json_text(ping->up ? "UP" : "DOWN"));
    json_put(object, "responding", json_object_new_boolean(ping->up));
    json_put(object, "latency", json_object_new_int64(ping->latency_us));
    json_put(object, "mode", json_text(ping->rank ? backup : "primary"));
    json_put(object, "primary", json_object_new_boolean(ping->rank == 0));
    return object;
}

bool dump_pings(Viewer *viewer, const struct dump *dump, const GPtrArray *pings, GError **error)
{
    static const struct listing listing = {"pings", convert_ping, {NULL}, NULL};
    return dump_listing(viewer, dump, &listing, pings, error);
}

void dump_set_json(const CliUse *use)
{
    CLI_FIELD(use, struct dump) = (struct dump){.format = DUMP_JSON, .parser = use->value};
}

void dump_set_yaml(const CliUse *use)
{
    CLI_FIELD(use, struct dump) = (struct dump){.format = DUMP_YAML, .parser = use->value};
}
