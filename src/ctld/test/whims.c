#include "ctld/test/whims.h"

#include <math.h>

#include "ctld/test/workload.h"

static bool begin_turn(struct adviser *adviser, int64_t now G_GNUC_UNUSED)
{
    struct whims *whims = (struct whims *)adviser;
    whims->is_off ^= one_in(whims->random, whims->is_off ? 10 : 100);
    return !whims->is_off;
}

static void rank(struct adviser *adviser, const struct crane_job *jobs G_GNUC_UNUSED, size_t count,
                 double *scores)
{
    static const double odd[] = {NAN, INFINITY, -INFINITY, 0, -0.0, G_MAXDOUBLE, -G_MINDOUBLE};
    struct whims *whims = (struct whims *)adviser;
    g_assert_cmpuint(count, <=, ADVISER_MAX_JOBS);
    for (size_t i = 0; i < count; i++) {
        scores[i] = g_rand_double_range(whims->random, -1e6, 1e6);
        if (one_in(whims->random, 4) || whims->is_off)
            scores[i] = odd[whims->is_off ? 0 : between(whims->random, 0, G_N_ELEMENTS(odd) - 1)];
    }
}

static size_t choose(struct adviser *adviser, const struct crane_job *job G_GNUC_UNUSED,
                     const struct crane_node *nodes G_GNUC_UNUSED, size_t count, uint32_t *chosen)
{
    struct whims *whims = (struct whims *)adviser;
    GRand *random = whims->random;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = between(random, 0, (int32_t)i);
        chosen[i] = i;
        chosen[i] = chosen[other];
        chosen[other] = i;
    }
    if (one_in(random, 5))
        chosen[between(random, 0, (int32_t)count - 1)] =
            one_in(random, 2) ? g_rand_int(random) : between(random, 0, (int32_t)count);
    size_t given = one_in(random, 2) ? count : between(random, 0, (int32_t)count + 1);
    whims->choices += given != 0;
    return given;
}

static bool is_tired(const struct adviser *adviser)
{
    return one_in(((const struct whims *)adviser)->random, 20);
}

static void blame(struct adviser *adviser, const char *fault G_GNUC_UNUSED)
{
    ((struct whims *)adviser)->blamed++;
}

struct whims whims_of(GRand *random)
{
    return (struct whims){{true, true, begin_turn, rank, choose, is_tired, blame},
                          .random = random};
}
