/* Recipients of mail. */
#pragma once

/* Those that a job names, parted by commas, or else its owner in the domain, which may be "". NULL
 * if a mail program could take any for an option, a file or a command. The caller frees it. */
char *mail_recipient(const char *named, const char *owner, const char *domain);
