/* Records that are yet to be applied to rows, kept packed and by job.
 *
 * A busy cluster starts and ends jobs in no order that the database has. Going through them by id
 * instead reads and writes each row, and each page, once. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

struct postponed *postponed_create(void);
void postponed_destroy(struct postponed *postponed);

void postponed_add(struct postponed *postponed, uint32_t job, ProtobufCBinaryData record);

typedef void postponed_handler(ProtobufCBinaryData record, void *arg);

/* Hands over a job's records, oldest first, and forgets them. */
void postponed_take(struct postponed *postponed, uint32_t job, postponed_handler *handle,
                    void *arg);

/* Likewise of all, by job. `rest` is called between two jobs, now and then, and at the end. */
void postponed_take_all(struct postponed *postponed, postponed_handler *handle,
                        void (*rest)(void *arg), void *arg);
