/* The table of steps. A job's script is not among them: its row says all that is known of that. */
#pragma once

#include "dbd/books.h"

void step_rows_write(struct books *books, const JobHistory *job, const StepHistory *step);
void step_rows_start(struct books *books, JobHistory *job, Step *step);
void step_rows_note_stop(struct books *books, JobHistory *job, const StepChange *change);
void step_rows_end(struct books *books, JobHistory *job, const StepChange *change, int64_t time);

/* Ends those that still run, whose real ends were not recorded. */
void step_rows_abandon(struct books *books, JobHistory *job, int64_t time);
