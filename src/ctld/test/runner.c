/* The runner of site scripts, with real programs. */
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "ctld/scripts/runner.h"

struct fixture {
    uv_loop_t loop;
    struct runner *runner;
    GString *story; /* what the call-backs were told */
    unsigned freed;
};

static void set_up(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    uv_loop_init(&fixture->loop);
    fixture->runner = runner_create(&fixture->loop, "Test", 1, 2);
    fixture->story = g_string_new(NULL);
}

static void tear_down(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    runner_destroy(fixture->runner);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    g_assert_cmpint(uv_loop_close(&fixture->loop), ==, 0);
    g_string_free(fixture->story, true);
}

static void note(const struct script_result *result, void *arg)
{
    struct fixture *fixture = arg;
    g_string_append_printf(fixture->story, "[%s|%s]", result->output,
                           result->problem ? result->problem : "");
}

static void count_freed(void *fixture)
{
    ((struct fixture *)fixture)->freed++;
}

static struct runner_job *start(struct fixture *fixture, char *command, unsigned seconds)
{
    struct script script = {(char *[]){"/bin/sh", "-c", command, NULL},
                            (char *[]){"WORD=a b", "PATH=/usr/bin:/bin", NULL}, "input", "/usr",
                            seconds};
    return runner_start(fixture->runner, &script, note, fixture, count_freed);
}

static void expect(struct fixture *fixture, const char *story)
{
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    g_assert_cmpstr(fixture->story->str, ==, story);
    g_assert_cmpuint(runner_load(fixture->runner), ==, 0);
}

static void test_what_it_gets(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    start(fixture, "cat; printf ,$PWD >&2; printf ,\"$WORD\"; exit 3", 0);
    start(fixture, "kill -PIPE $$", 0);
    expect(fixture, "[input,/usr,a b|exited with status 3][|was ended by signal 13]");
}

static void test_missing(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    struct script script = {.arguments = (char *[]){"/nonexistent", NULL}};
    pid_t child;
    if (posix_spawn(&child, script.arguments[0], NULL, NULL, script.arguments, NULL) == 0) {
        waitpid(child, NULL, 0);
        g_test_skip("posix_spawn cannot report a failed exec here, as under qemu-user");
        return;
    }
    runner_start(fixture->runner, &script, note, fixture, NULL);
    expect(fixture, "[|could not start: No such file or directory]");
}

static void test_deadline(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    start(fixture, "sleep 1000", 1);
    start(fixture, "printf next", 0);
    expect(fixture, "[|was killed after 1 seconds][next|]");
}

static void test_bounds(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    struct runner_job *running = start(fixture, "sleep 1000", 0);
    struct runner_job *waiting = start(fixture, "printf cancelled", 0);
    g_assert_nonnull(start(fixture, "printf kept", 0));
    g_assert_null(start(fixture, "printf refused", 0));
    runner_cancel(waiting);
    runner_cancel(running);
    expect(fixture, "[kept|]");
    g_assert_cmpuint(fixture->freed, ==, 4);
}

static void test_much_output(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    g_autofree char *kept = g_strnfill(SCRIPT_OUTPUT_BYTES, 'x');
    g_autofree char *story = g_strdup_printf("[%s|]", kept);
    start(fixture, "head -c 1000000 /dev/zero | tr '\\0' x", 0);
    expect(fixture, story);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    signal(SIGPIPE, SIG_IGN);
    g_test_add("/runner/what-it-gets", struct fixture, NULL, set_up, test_what_it_gets, tear_down);
    g_test_add("/runner/missing", struct fixture, NULL, set_up, test_missing, tear_down);
    g_test_add("/runner/deadline", struct fixture, NULL, set_up, test_deadline, tear_down);
    g_test_add("/runner/bounds", struct fixture, NULL, set_up, test_bounds, tear_down);
    g_test_add("/runner/much-output", struct fixture, NULL, set_up, test_much_output, tear_down);
    return g_test_run();
}
