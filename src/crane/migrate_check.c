/* crane migrate --check: what becomes of each key of a Slurm site's files. */
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/conf/check.h"
#include "compat/slurm/conf/refusal.h"
#include "crane/verbs.h"

#define SUPPORTS 3

static const char *const support_names[SUPPORTS] = {
    [CONF_HONOURED] = "honoured",
    [CONF_NEEDLESS] = "not needed",
    [CONF_UNSUPPORTED] = "unsupported",
};

struct tally {
    size_t keys[SUPPORTS];
    size_t warnings, stops, faults;
};

static struct tally count(const struct conf_check *check, char **faults)
{
    struct tally tally = {.faults = g_strv_length(faults)};
    for (size_t i = 0; i < check->n_findings; i++) {
        const struct conf_finding *finding = &check->findings[i];
        ++*(finding->key ? &tally.keys[finding->support] : &tally.warnings);
        tally.stops += finding->stops;
    }
    return tally;
}

static void print_finding(const struct conf_finding *finding)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (finding->key)
        g_string_printf(text, "%s%s: %s%s%s%s%s%s", support_names[finding->support],
                        finding->stops ? ", and stops the start" : "", finding->key,
                        *finding->word ? "=" : "", finding->word, *finding->advice ? " (" : "",
                        finding->advice, *finding->advice ? ")" : "");
    else
        g_string_printf(text, "warning: %s", finding->advice);
    g_autofree char *line = conf_place_text(finding->place, text->str);
    (void)puts(line);
}

static void print_text(const struct conf_check *check, char **faults, struct tally tally)
{
    const Cluster *cluster = check->cluster;
    for (size_t i = 0; i < check->n_findings; i++)
        print_finding(&check->findings[i]);
    for (char **fault = faults; *fault; fault++)
        printf("error: %s\n", *fault);
    printf("\n%zu honoured, %zu not needed, %zu unsupported; %zu warnings, %zu errors.\n",
           tally.keys[CONF_HONOURED], tally.keys[CONF_NEEDLESS], tally.keys[CONF_UNSUPPORTED],
           tally.warnings, tally.faults);
    if (cluster)
        printf("The cluster has %zu nodes and %zu partitions.\n", cluster->n_nodes,
               cluster->n_partitions);
    (void)puts(tally.faults  ? "Crane would not start: mend the errors."
               : tally.stops ? "Crane would not start: see what \"stops the start\"."
                             : "Crane would start on these files.");
}

static void put_text(json_object *object, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_object_object_add(object, key, json_object_new_string(valid));
}

static void put_number(json_object *object, const char *key, size_t number)
{
    json_object_object_add(object, key, json_object_new_uint64(number));
}

static json_object *put_list(json_object *object, const char *key)
{
    json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

static json_object *add_placed(json_object *list, struct conf_place place)
{
    json_object *item = json_object_new_object();
    put_text(item, "file", place.file);
    put_number(item, "line", place.line);
    json_object_array_add(list, item);
    return item;
}

static void add_key(json_object *keys, const struct conf_finding *finding)
{
    json_object *item = add_placed(keys, finding->place);
    put_text(item, "key", finding->key);
    put_text(item, "word", finding->word);
    put_text(item, "status", support_names[finding->support]);
    json_object_object_add(item, "stops", json_object_new_boolean(finding->stops));
    put_text(item, "advice", finding->advice);
}

static void add_fault(json_object *errors, const char *fault)
{
    g_auto(GStrv) parts = g_regex_split_simple("^(.*?)(?::(\\d+))?: ", fault, G_REGEX_RAW, 0);
    guint count = g_strv_length(parts);
    struct conf_place place = {count > 2 ? parts[1] : "",
                               count > 3 ? (unsigned)strtoul(parts[2], NULL, 10) : 0};
    put_text(add_placed(errors, place), "message", count > 2 ? parts[count - 1] : fault);
}

static void print_json(const struct conf_check *check, char **faults, struct tally tally)
{
    json_object *root = json_object_new_object();
    put_text(root, "cluster", check->cluster ? check->cluster->name : "");
    put_number(root, "nodes", check->cluster ? check->cluster->n_nodes : 0);
    put_number(root, "partitions", check->cluster ? check->cluster->n_partitions : 0);
    json_object_object_add(root, "would_start",
                           json_object_new_boolean(!tally.faults && !tally.stops));
    json_object *errors = put_list(root, "errors"), *warnings = put_list(root, "warnings");
    json_object *keys = put_list(root, "keys");
    for (char **fault = faults; *fault; fault++)
        add_fault(errors, *fault);
    for (const struct conf_finding *one = check->findings;
         one < check->findings + check->n_findings; one++) {
        if (one->key)
            add_key(keys, one);
        else
            put_text(add_placed(warnings, one->place), "message", one->advice);
    }
    (void)puts(json_object_to_json_string_ext(
        root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}

static const char *find_file(Arena *arena, const struct options *options)
{
    const char *path = options->operands[0] ? options->operands[0] : options->conf;
    if (!path && !(path = slurm_conf_find_path(arena)))
        cli_die(EXIT_MISUSE, "usage: crane migrate --check FILE");
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? arena_printf(arena, "%s/slurm.conf", path)
                                                 : path;
}

int crane_migrate_check(const struct options *options)
{
    g_autoptr(Arena) arena = arena_create();
    struct conf_check *check = slurm_conf_check(arena, find_file(arena, options));
    g_autoptr(GError) error = check->faults;
    g_auto(GStrv) faults = conf_fault_lines(error);
    struct tally tally = count(check, faults);
    (options->as_json ? print_json : print_text)(check, faults, tally);
    return tally.faults || tally.stops ? EXIT_FAILURE : EXIT_SUCCESS;
}
