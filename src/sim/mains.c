#include "sim/mains.h"

#include "ctld/state/query.h"
#include "sim/machine.h"

#define JOULES_PER_KWH 3.6e6

struct boot {
    int64_t due;
    uint32_t cpus;
    char *node;
};

static void boot_destroy(void *boot)
{
    g_free(((struct boot *)boot)->node);
    g_free(boot);
}

void mains_clear(struct mains *mains)
{
    g_queue_clear_full(&mains->boots, boot_destroy);
}

struct meter mains_read(struct mains *mains, int64_t now)
{
    double seconds = (double)(now - mains->read_at);
    mains->meter.off += seconds * (double)mains->off_cpus;
    mains->meter.booting += seconds * (double)mains->booting_cpus;
    mains->read_at = now;
    return mains->meter;
}

void mains_switch(struct mains *mains, const struct node *node, enum node_switch how, int64_t now)
{
    struct boot boot = {now + mains->model->boot_seconds, .cpus = machine_node_cpus(node->config)};
    mains_read(mains, now);
    if (how == SWITCH_DOWN) {
        mains->off_cpus += boot.cpus;
        mains->meter.stopped += boot.cpus;
    } else if (how == SWITCH_UP) {
        mains->off_cpus -= boot.cpus;
        mains->booting_cpus += boot.cpus;
        mains->meter.boots++;
        boot.node = g_strdup(node->config->name);
        g_queue_push_tail(&mains->boots, g_memdup2(&boot, sizeof boot));
    }
}

int64_t mains_next_boot(const struct mains *mains)
{
    return mains->boots.head ? ((struct boot *)mains->boots.head->data)->due : TIME_NEVER;
}

char *mains_take_booted(struct mains *mains, int64_t now)
{
    if (mains_next_boot(mains) > now)
        return NULL;
    g_autofree struct boot *boot = g_queue_pop_head(&mains->boots);
    mains_read(mains, now);
    mains->booting_cpus -= boot->cpus;
    return boot->node;
}

static double in_kwh(double cpu_joules, struct load_served served)
{
    return cpu_joules * (double)served.nodes / (double)MAX(served.cpus, 1) / JOULES_PER_KWH;
}

double meter_kwh(struct meter meter, const struct power_model *model, struct load_served served)
{
    double stopping = MIN((double)meter.stopped * model->shutdown_seconds, meter.off);
    double idle =
        (double)served.cpus * served.seconds - served.cpu_seconds - meter.off - meter.booting;
    return in_kwh(served.cpu_seconds * model->busy_watts + idle * model->idle_watts +
                      meter.booting * model->boot_watts + stopping * model->shutdown_watts +
                      (meter.off - stopping) * model->off_watts,
                  served);
}

double meter_floor_kwh(const struct power_model *model, struct load_served served)
{
    struct meter least = {.off = (double)served.cpus * served.seconds - served.cpu_seconds};
    return meter_kwh(least, model, served);
}
