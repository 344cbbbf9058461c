/* What is read from a pod: its amounts, and the nodes that suit it. */
#include <string.h>

#include "../amounts.h"
#include "../rules.h"
#include "parts.h"

json_object *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_object *object = doc_parse(quoted, strlen(quoted));
    g_assert_nonnull(object);
    return object;
}

static void test_quantities(void)
{
    static const struct {
        const char *text;
        int scale;
        int64_t amount;
    } cases[] = {
        {"0.1", 3, 100},
        {"250m", 3, 250},
        {"1u", 3, 1},
        {"+2", 3, 2000},
        {"1.5Gi", 0, 3 << 29},
        {"129e6", 0, 129000000},
        {"12E-1", 0, 2},
        {"1k", 0, 1000},
        {".5Ki", 0, 512},
        {"0", 0, 0},
        {"8Ei", 0, MAX_AMOUNT},
        {"1E", 0, MAX_AMOUNT},
        {"1.0000000000000000000001", 0, 2},
        {"99999999999999999999999999999999999999999", 3, MAX_AMOUNT},
        {"", 0, -1},
        {"Mi", 0, -1},
        {"-1", 0, -1},
        {"1K", 0, -1},
        {"1 ", 0, -1},
        {"1.2.3", 0, -1},
        {"1e999", 0, -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(quantity_parse(cases[i].text, cases[i].scale), ==, cases[i].amount);
}

static void test_spellings_agree(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        int amount = g_rand_int_range(dice, 0, INT32_MAX);
        g_autofree char *milli = g_strdup_printf("%dm", amount);
        g_autofree char *decimal = g_strdup_printf("%d.%03d", amount / 1000, amount % 1000);
        g_autofree char *binary = g_strdup_printf("%dKi", amount);
        g_assert_cmpint(quantity_parse(milli, 3), ==, amount);
        g_assert_cmpint(quantity_parse(decimal, 3), ==, amount);
        g_assert_cmpint(quantity_parse(decimal, 0), ==, (amount + INT64_C(999)) / 1000);
        g_assert_cmpint(quantity_parse(binary, 0), ==, amount * INT64_C(1024));
    }
}

#define ASKS(cpu) "'resources': {'requests': {'cpu': '" cpu "'}}"
#define SIDECAR(cpu) "{'restartPolicy': 'Always', " ASKS(cpu) "}"
#define TWO_CONTAINERS "'containers': [{" ASKS("1") "}, {" ASKS("500m") "}, {}]"

static void test_requests(void)
{
    static const struct resource_names names = USUAL_RESOURCES;
    static const struct {
        const char *spec;
        int64_t millicpus;
    } cases[] = {
        {"{}", 0},
        {"{" TWO_CONTAINERS "}", 1500},
        {"{" TWO_CONTAINERS ", 'initContainers': [{" ASKS("2") "}, {" ASKS("1") "}]}", 2000},
        {"{" TWO_CONTAINERS ", 'initContainers': [{" ASKS("2") "}, " SIDECAR("1") "]}", 2500},
        {"{" TWO_CONTAINERS ", 'initContainers': [" SIDECAR("1") ", {" ASKS("2") "}]}", 3000},
        {"{" TWO_CONTAINERS ", " ASKS("4") ", 'overhead': {'cpu': '10m'}}", 4010},
        {"{'containers': 7, 'overhead': []}", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_object) spec = parse(cases[i].spec);
        g_assert_cmpint(amounts_of_pod(&names, spec).of[MILLICPUS], ==, cases[i].millicpus);
        g_assert_null(amounts_find_unknown(&names, spec));
    }
}

#define TERMS(terms)                                                                   \
    "'affinity': {'nodeAffinity': {'requiredDuringSchedulingIgnoredDuringExecution': " \
    "{'nodeSelectorTerms': [" terms "]}}}"
#define MATCH(key, how, values) \
    "{'matchExpressions': [{'key': '" key "', 'operator': '" how "', 'values': [" values "]}]}"
#define TOLERANT "'tolerations': [{'operator': 'Exists'}]"

static void test_suitable_nodes(void)
{
    static const struct {
        const char *spec;
        bool suits;
    } cases[] = {
        {"{}", false},
        {"{'tolerations': [{'key': 'gpu', 'value': 'yes'}]}", true},
        {"{'tolerations': [{'key': 'gpu', 'value': 'no'}]}", false},
        {"{'tolerations': [{'key': 'gpu', 'operator': 'Exists', 'effect': 'NoExecute'}]}", false},
        {"{" TOLERANT ", 'nodeSelector': {'a.b/rack': '7'}}", true},
        {"{" TOLERANT ", 'nodeSelector': {'a.b/rack': '7', 'row': ''}}", false},
        {"{" TOLERANT ", " TERMS("{}") "}", false},
        {"{" TOLERANT ", " TERMS(MATCH("a.b/rack", "Lt", "'7'")) "}", false},
        {"{" TOLERANT ", " TERMS(MATCH("a.b/rack", "Gt", "'-1'")) "}", true},
        {"{" TOLERANT ", " TERMS(MATCH("row", "NotIn", "'1'")) "}", true},
        {"{" TOLERANT ", " TERMS(MATCH("a.b/rack", "DoesNotExist", "")) "}", false},
        {"{" TOLERANT
         ", " TERMS(MATCH("row", "Exists", "") "," MATCH("a.b/rack", "In", "'6','7'")) "}",
         true},
    };
    g_autoptr(json_object) node = parse(
        "{'metadata': {'labels': {'a.b/rack': '7'}}, 'status': {'conditions': [{'type': 'Ready', "
        "'status': 'True'}]}, 'spec': {'taints': [{'key': 'gpu', 'value': 'yes', 'effect': "
        "'NoSchedule'}, {'key': '" SIDE_TAINT
        "', 'effect': 'NoSchedule'}, {'key': 'old', 'effect': "
        "'PreferNoSchedule'}]}}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_object) spec = parse(cases[i].spec);
        g_test_message("%s", cases[i].spec);
        g_assert_cmpint(!rules_find_obstacle(spec, node), ==, cases[i].suits);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kubernetes/quantities", test_quantities);
    g_test_add_func("/kubernetes/spellings-agree", test_spellings_agree);
    g_test_add_func("/kubernetes/requests", test_requests);
    g_test_add_func("/kubernetes/suitable-nodes", test_suitable_nodes);
    add_balance_tests();
    return g_test_run();
}
