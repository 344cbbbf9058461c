/* Applying the records that move a job through its life. */
#pragma once

#include "ctld/state/types.h"

void progress_start(struct state *state, const JobStarted *started, int64_t now);
void progress_leave_duties(struct state *state, const DutiesLeft *left, int64_t now);
void progress_stop(struct state *state, const JobStopping *stopping, int64_t now);
void progress_end(struct state *state, const JobEnded *ended, int64_t now);
void progress_pause(struct state *state, const JobPaused *paused, int64_t now);
void progress_hold(struct state *state, const JobHeld *held, int64_t now);
void progress_settle_term(struct state *state, const TermSettled *settled, int64_t now);
