/* The rows of jobs that come from another scheduler. They arrive in any order, so each gets a
 * position that follows from its id: those of one second are then listed as they were there. */
#pragma once

#include "dbd/books.h"

/* In place of job_life_enter, for a job that waits. */
void imports_enter(struct books *books, JobHistory *job);

/* Adds a packed PastJob, and its usage. Of one that is known, it only writes the steps. */
void imports_add_past(struct books *books, ProtobufCBinaryData packed);
