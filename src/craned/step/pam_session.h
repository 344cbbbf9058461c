/* The PAM session in which a run takes place. A supervisor opens it for itself, so that whatever it
 * forks has the session's limits, and it then takes no other run. libpam is loaded only for this.
 */
#pragma once

/* NULL, or a problem whose text lasts until the next. */
const char *pam_session_open(const char *service, const char *user);

/* Harmless if none is open. */
void pam_session_close(void);
