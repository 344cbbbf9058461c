/* The readers of users' files: directives and lists of hosts. */
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/submit/directives.h"
#include "compat/slurm/syntax/host_file.h"

enum {
    ROUNDS = 5000
};

static const struct directive_kind sbatch = {"#SBATCH", "#SLURM", 0, NULL};

/* The words parted by "|", or the error's message. */
static const char *words_of(Arena *arena, const char *script, const struct directive_kind *kind)
{
    struct directives found;
    g_autoptr(GError) error = NULL;
    if (!directives_scan(arena, script, kind, &found, &error))
        return arena_strdup(arena, error->message);
    g_assert_cmpuint(g_strv_length(found.words), ==, found.n_words);
    g_autofree char *words = g_strjoinv("|", found.words + 1);
    return arena_strdup(arena, words);
}

static void test_which_lines_count(void)
{
    static const char script[] = "#!/bin/sh\n#SBATCH a\n\n  # note\n #SBATCH no\n##SBATCH no\n"
                                 "#SLURM b\necho\n#SBATCH c\necho\n#SBATCH d";
    g_autoptr(Arena) arena = arena_create();
    g_assert_cmpstr(words_of(arena, script, &sbatch), ==, "a|b");
    g_assert_cmpstr(words_of(arena, script, &(struct directive_kind){"#SBATCH", .commands = 1}), ==,
                    "a|c");
    g_assert_cmpstr(words_of(arena, script, &(struct directive_kind){"#SBATCH", .commands = 2}), ==,
                    "a|c|d");
}

static void test_errors_name_the_line(void)
{
    g_autoptr(Arena) arena = arena_create();
    g_assert_cmpstr(words_of(arena, "#!\n\n#SBATCH -J 'x\n#SBATCH y'", &sbatch), ==,
                    "line 3: Unmatched `'` in [ 'x]");
    g_autoptr(GString) many = g_string_new("#!\n#SBATCH");
    for (int i = 0; i < DIRECTIVES_MAX_WORDS; i++)
        g_string_append(many, " x");
    g_assert_true(g_str_has_prefix(words_of(arena, many->str, &sbatch), "x|x|"));
    g_assert_cmpstr(words_of(arena, g_string_append(many, " x")->str, &sbatch), ==,
                    "line 2: The directives have more than 65536 words");
}

/* Writes a random word into the script, with each character guarded in a random way. */
static void append_word(GRand *random, GString *script, GString *words)
{
    static const char symbols[] = "ab \t#'\"\\$:\xc3";
    static const char *const quotes[] = {"", "'", "\""};
    g_string_append(script, "\"\"");
    for (int length = g_rand_int_range(random, 0, 6); length > 0; length--) {
        char c = symbols[g_rand_int_range(random, 0, sizeof symbols - 1)];
        const char *quote = quotes[g_rand_int_range(random, 0, G_N_ELEMENTS(quotes))];
        bool escaped = c == '\\' || (*quote ? c == *quote : strchr(" \t#'\"", c) != NULL);
        g_string_append_printf(script, "%s%s%c%s", quote, escaped ? "\\" : "", c, quote);
        g_string_append_c(words, c);
    }
}

static void test_quoted_words_come_back(void)
{
    static const char *const gaps[] = {" ", "\t ", "\n#SBATCH ", " # it's\n\n#SBATCH\t",
                                       "#x\n#SBATCH "};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_create();
        g_autoptr(GString) script = g_string_new("#!/bin/sh\n#SBATCH");
        g_autoptr(GString) words = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 6); count > 0; count--) {
            g_string_append(script, gaps[g_rand_int_range(random, 0, G_N_ELEMENTS(gaps))]);
            append_word(random, script, g_string_append_c(words, '|'));
        }
        g_assert_cmpstr(words_of(arena, script->str, &sbatch), ==, words->str + 1);
    }
}

/* However a line ends (in a quote, after a backslash), it takes nothing from the next. */
static void test_noise_stays_on_its_line(void)
{
    static const char symbols[] = "a \t\r#'\"\\:";
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_create();
        g_autoptr(GString) script = g_string_new("#SBATCH first\n#SBATCH");
        for (int length = g_rand_int_range(random, 0, 8); length > 0; length--)
            g_string_append_c(script, symbols[g_rand_int_range(random, 0, sizeof symbols - 1)]);
        const char *words =
            words_of(arena, g_string_append(script, "\n#SBATCH last")->str, &sbatch);
        g_assert_true(g_str_has_prefix(words, "line 2: ") || g_str_has_suffix(words, "|last"));
    }
}

/* The host list, or the error's message from after the path. */
static const char *hosts_of(Arena *arena, const char *text, size_t length)
{
    g_autofree char *path = NULL;
    g_autoptr(GError) error = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_assert_true(g_file_set_contents_full(path, text, (gssize)length, 0, 0600, NULL));
    const char *hosts = host_file_read(arena, path, &error);
    g_unlink(path);
    if (hosts)
        return hosts;
    g_assert_true(g_str_has_prefix(error->message, path));
    return arena_strdup(arena, error->message + strlen(path));
}
#define HOSTS_OF(text) hosts_of(arena, text, sizeof(text) - 1)

static void test_host_files(void)
{
    g_autoptr(Arena) arena = arena_create();
    g_assert_cmpstr(HOSTS_OF("n3*2 # twice\n\nn[1-2],login\n"), ==, "n[3,3,1-2],login");
    g_assert_cmpstr(HOSTS_OF("\xef\xbb\xbfn1 \r\n#x\r\n\tn2\rn3"), ==, "n[1-3]");
    g_assert_true(g_str_has_prefix(HOSTS_OF("n1\r\nn[2\r\n"), ": line 2: "));
    g_assert_true(g_str_has_prefix(HOSTS_OF("n1\n\nn2*x"), ": line 3: \"n2*x\" is not NAME*COUNT"));
    g_assert_true(g_str_has_prefix(HOSTS_OF("n1*1048577"), ": line 1: "));
    g_assert_true(g_str_has_prefix(HOSTS_OF("\xff\xfen\0001\0"), " holds a NUL byte"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/directives/which-lines-count", test_which_lines_count);
    g_test_add_func("/directives/errors-name-the-line", test_errors_name_the_line);
    g_test_add_func("/directives/quoted-words-come-back", test_quoted_words_come_back);
    g_test_add_func("/directives/noise-stays-on-its-line", test_noise_stays_on_its_line);
    g_test_add_func("/host-file/forms", test_host_files);
    return g_test_run();
}
