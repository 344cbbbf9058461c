/* A library for LD_PRELOAD, which notes each process that loads it in the file WITNESSED. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#ifndef WITNESSED
#define WITNESSED "/dev/stdout"
#endif

__attribute__((constructor)) static void note(void)
{
    FILE *file = fopen(WITNESSED, "a");
    if (!file)
        return;
    (void)fprintf(file, "%u %s\n", geteuid(), program_invocation_short_name);
    (void)fclose(file);
}
