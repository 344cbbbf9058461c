#include "amounts.h"

#include <string.h>

enum {
    MAX_DIGITS = 18,
    MAX_EXPONENT = 99,
};

struct quantity {
    unsigned __int128 digits;
    int tens;
};

static const char *read_number(const char *at, struct quantity *quantity)
{
    bool is_fraction = false, has_lost = false;
    int seen = 0, kept = 0;
    for (at += *at == '+'; g_ascii_isdigit(*at) || (*at == '.' && !is_fraction); at++) {
        if (*at == '.') {
            is_fraction = true;
        } else if (++seen && kept < MAX_DIGITS) {
            quantity->digits = quantity->digits * 10 + (unsigned)(*at - '0');
            kept += quantity->digits != 0;
            quantity->tens -= is_fraction;
        } else {
            quantity->tens += !is_fraction;
            has_lost = has_lost || *at != '0';
        }
    }
    quantity->digits += has_lost;
    return seen ? at : NULL;
}

static bool read_suffix(const char *suffix, struct quantity *quantity)
{
    static const char binary[] = "KMGTPE", decimal[] = "num kMGTPE";
    gint64 exponent = 0;
    if (*suffix && g_str_equal(suffix + 1, "i") && strchr(binary, *suffix))
        quantity->digits <<= 10 * (strchr(binary, *suffix) - binary + 1);
    else if (*suffix && *suffix != ' ' && !suffix[1] && strchr(decimal, *suffix))
        exponent = 3 * (strchr(decimal, *suffix) - strchr(decimal, ' '));
    else if (*suffix && (g_ascii_tolower(*suffix) != 'e' ||
                         !g_ascii_string_to_signed(suffix + 1, 10, -MAX_EXPONENT, MAX_EXPONENT,
                                                   &exponent, NULL)))
        return false;
    quantity->tens += (int)exponent;
    return true;
}

int64_t quantity_parse(const char *text, int scale)
{
    struct quantity quantity = {.tens = scale};
    const char *suffix = read_number(text, &quantity);
    if (!suffix || !read_suffix(suffix, &quantity))
        return -1;
    for (; quantity.tens > 0 && quantity.digits < MAX_AMOUNT; quantity.tens--)
        quantity.digits *= 10;
    for (; quantity.tens < 0; quantity.tens++)
        quantity.digits = (quantity.digits + 9) / 10;
    return (int64_t)MIN(quantity.digits, MAX_AMOUNT);
}

static void overwrite(const struct resource_names *names, json_object *map, struct amounts *amounts)
{
    for (size_t i = 0; map && i < names->count; i++) {
        const char *text = doc_entry(map, names->name[i]);
        int64_t amount = text ? quantity_parse(text, i == MILLICPUS ? 3 : 0) : -1;
        amounts->of[i] = amount < 0 ? amounts->of[i] : amount;
    }
}

struct amounts amounts_read(const struct resource_names *names, json_object *map)
{
    struct amounts amounts = {0};
    overwrite(names, map, &amounts);
    return amounts;
}

void amounts_add(struct amounts *sum, const struct amounts *more, int sign)
{
    for (size_t i = 0; i < MAX_RESOURCES; i++)
        sum->of[i] += sign * more->of[i];
}

void amounts_raise(struct amounts *most, const struct amounts *other)
{
    for (size_t i = 0; i < MAX_RESOURCES; i++)
        most->of[i] = MAX(most->of[i], other->of[i]);
}

static void add_map(const struct resource_names *names, json_object *map, struct amounts *sum)
{
    struct amounts more = amounts_read(names, map);
    for (size_t i = 0; i < MAX_RESOURCES; i++)
        sum->of[i] = MIN(sum->of[i] + more.of[i], MAX_AMOUNT);
}

/* An init container runs beside the sidecars before it, and the others beside them all. */
struct amounts amounts_of_pod(const struct resource_names *names, json_object *spec)
{
    struct amounts total = {0}, peak = {0};
    FOR_EACH_ITEM (container, doc_at(spec, "initContainers")) {
        struct amounts meanwhile = total;
        add_map(names, doc_at(container, "resources.requests"), &meanwhile);
        amounts_raise(&peak, &meanwhile);
        if (g_str_equal(doc_text(container, "restartPolicy"), "Always"))
            total = meanwhile;
    }
    FOR_EACH_ITEM (container, doc_at(spec, "containers"))
        add_map(names, doc_at(container, "resources.requests"), &total);
    amounts_raise(&total, &peak);
    overwrite(names, doc_at(spec, "resources.requests"), &total);
    add_map(names, doc_at(spec, "overhead"), &total);
    total.of[PODS] = 1;
    return total;
}

static const char *find_unknown_in(const struct resource_names *names, json_object *holder)
{
    json_object *map = doc_at(holder, "resources.requests");
    if (!json_object_is_type(map, json_type_object))
        return NULL;
    struct json_object_iter entry;
    json_object_object_foreachC (map, entry) {
        size_t i = 0;
        while (i < names->count && !g_str_equal(names->name[i], entry.key))
            i++;
        if (i == names->count && quantity_parse(doc_text(entry.val, ""), 0))
            return entry.key;
    }
    return NULL;
}

const char *amounts_find_unknown(const struct resource_names *names, json_object *spec)
{
    const char *unknown = find_unknown_in(names, spec);
    FOR_EACH_ITEM (container, doc_at(spec, "initContainers"))
        unknown = unknown ? unknown : find_unknown_in(names, container);
    FOR_EACH_ITEM (container, doc_at(spec, "containers"))
        unknown = unknown ? unknown : find_unknown_in(names, container);
    return unknown;
}
