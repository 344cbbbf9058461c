/* One term of office: a thread renews it, so that a long turn of the loop does not lose it. */
#pragma once

#include "ctld/failover/office.h"

/* The office has just been claimed. */
struct tenure *tenure_begin(struct office *office);

/* Leaves a last offer, and frees the tenure. False if the office was no longer this controller's.
 */
bool tenure_end(struct tenure *tenure, enum offer offer);

struct office *tenure_office(const struct tenure *tenure);

/* The controller is getting on with its work. Without this for long, the office is not renewed. */
void tenure_pulse(struct tenure *tenure);

/* Whether the office was renewed within its lease. */
bool tenure_is_sure(struct tenure *tenure);

/* Whether it is lost, or has been unsure for several leases. */
bool tenure_is_over(struct tenure *tenure);

/* The offer stands for a few leases. The successor may be NULL. */
void tenure_offer(struct tenure *tenure, enum offer offer, const char *successor);
