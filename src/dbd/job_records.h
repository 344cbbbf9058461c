/* Applying the journal's records about jobs and steps. One about a job that has no row is ignored.
 */
#pragma once

#include "dbd/books.h"

void job_records_apply(struct books *books, const Record *record);

/* Keeps a packed record for later, if it can wait and its job's row is not at hand. */
bool job_records_postpone(struct books *books, ProtobufCBinaryData packed);

/* Writes every row, with all that was postponed. */
void job_records_catch_up(struct books *books);
