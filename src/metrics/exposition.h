/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <stdio.h>

#include "proto/summary.pb-c.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct exposition {
    FILE *out;
    const char *prefix; /* of each name */
    const char *name, *type, *help;
    const char *common[2]; /* a label that each sample has, and its value; or NULL */
};

/* The samples that follow are of this family. It is not shown unless there is one. */
void expose_family(struct exposition *page, const char *name, const char *type, const char *help);

/* The labels' names and values come in turn. A value may be any text. */
#define expose(page, value, ...) \
    expose_sample(page, "", (double)(value), (const char *[]){__VA_ARGS__, NULL})
void expose_sample(struct exposition *page, const char *suffix, double value,
                   const char *const *labels);

/* Families of one sample, with no labels. */
void expose_gauge(struct exposition *page, const char *name, double value, const char *help);
void expose_counter(struct exposition *page, const char *name, uint64_t value, const char *help);
void expose_histogram(struct exposition *page, const char *name, const Histogram *times,
                      const char *help);
