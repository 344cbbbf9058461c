/* The leader's office: where controllers agree on which of them leads.
 *
 * Whoever claims it begins a new term, and fences the last holder out of the journal, whether that
 * one is alive or not. So clocks and leases decide only when it is claimed, and never what is safe.
 * Every call may block. */
#pragma once

#include "ctld/journal/fence.h"
#include "ctld/journal/store.h"
#include "model/cluster.pb-c.h"

#define OFFICE_POLL_US (100 * G_TIME_SPAN_MILLISECOND)

enum {
    NOTICE_BYTES = 600,
    NOTICE_HOST_BYTES = 256,
};

/* What the holder asks of the others. */
enum offer {
    OFFER_NONE,
    OFFER_TO_ANY,
    OFFER_TO_SUCCESSOR,
    OFFER_IF_CUT_OFF, /* to one that cannot reach it either */
    OFFER_TO_STOP,    /* the cluster is being shut down */
};

struct notice {
    enum offer offer;
    char holder[NOTICE_HOST_BYTES];
    char successor[NOTICE_HOST_BYTES];
};

struct sighting {
    enum {
        OFFICE_NEW, /* it has never been held */
        OFFICE_VACANT,
        OFFICE_HELD,
    } state;
    uint64_t term;
    struct notice notice; /* if it is held */
};

enum renewal {
    RENEWAL_DONE,
    RENEWAL_UNSURE,
    RENEWAL_LOST,
};

/* Of bringing this controller's own files up to date. */
enum supply {
    SUPPLY_CURRENT,
    SUPPLY_BEHIND,
    SUPPLY_REPLACED, /* the store must be opened anew */
    SUPPLY_FAILED,   /* for now */
    SUPPLY_FOREIGN,  /* they are not of the cluster's journal: an administrator must choose */
};

struct office {
    const struct office_kind *kind;
    const Site *site;
    const char *host;           /* this controller's */
    struct fence fence;         /* of the term that it holds */
    _Atomic bool is_given_up;   /* that term: its fence refuses from now on */
    _Atomic uint64_t accounted; /* the last record that accounting needs no more */
};

struct office_kind {
    bool (*look)(struct office *office, struct sighting *sighting, GError **error);

    /* NULL if the files are shared. */
    enum supply (*supply)(struct office *office, const struct store *store, GError **error);

    /* It fails if the office has changed hands since the sighting. */
    bool (*claim)(struct office *office, const struct sighting *sighting, GError **error);

    /* After the claim, once the store has all that the last term wrote. It may be NULL. */
    bool (*take_up)(struct office *office, const struct store *store, GError **error);

    /* For one thread at a time, which need not be the others'. `error` is not NULL. */
    enum renewal (*renew)(struct office *office, const struct notice *notice, GError **error);

    void (*destroy)(struct office *office);
};

struct office *office_create_in_directory(const Site *site, GError **error);
struct office *office_create_in_etcd(const Site *site, GError **error);

void notice_format(const struct notice *notice, char text[NOTICE_BYTES]);

/* Text that cannot be understood is a notice of nobody's, which asks nothing. */
struct notice notice_parse(const char *text);
