/* Whatever a user types into the portal's form comes out of sbatch's reader as the same one word.
 */
#include "contribs/scow/script.h"

#include "compat/slurm/submit/directives.h"

static char *random_text(Arena *arena, GRand *random)
{
    static const char *const pieces[] = {" ", "\t",   "\"", "'", "\\", "#",
                                         ":", "$(x)", "-H", "é", "\n"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 1, 8); count > 0; count--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return arena_strdup(arena, text->str);
}

static void test_values_stay_words(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Arena) arena = arena_create();
        ScowSubmitJobRequest job = SCOW_VALUE(SUBMIT_JOB_REQUEST__INIT);
        job.job_name = random_text(arena, random);
        g_autoptr(GString) script = script_generate(&job, "/", NULL);
        g_assert_cmpint(!script, ==, strchr(job.job_name, '\n') != NULL);
        if (!script)
            continue;
        struct directives found;
        g_assert_true(directives_scan(arena, script->str,
                                      &(struct directive_kind){.marker = "#SBATCH"}, &found, NULL));
        g_assert_cmpuint(found.n_words, ==, 3);
        g_assert_cmpstr(found.words[1], ==, arena_printf(arena, "--job-name=%s", job.job_name));
        g_assert_cmpstr(found.words[2], ==, "--chdir=/");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scow/script/values-stay-words", test_values_stay_words);
    return g_test_run();
}
