/* Deleting large files. Freeing a gigabyte at once holds up every sync for a fifth of a second. */
#pragma once

/* The name is gone when it returns. Whoever has the file open can still read all of it. */
void discard_file(const char *path);
