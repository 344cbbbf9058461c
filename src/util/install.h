/* Installed files are found from the running program, so a build directory or a moved prefix works.
 */
#pragma once

/* The path of such a file as "sbin/craned" or "lib/crane/NAME", under the prefix that this program
 * is in. The caller frees it. It need not exist. */
char *install_path(const char *relative);

/* For a program that is not one of Crane's. The text is not copied. */
void install_set_prefix(const char *prefix);
