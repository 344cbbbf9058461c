/* What users write: the names of images, mounts, and files of logins. */
#include "compat/slurm/syntax/container.h"
#include "craned/container/logins.h"
#include "model/container.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define ROUNDS 3000

static void test_images(void)
{
    static const char *const cases[][3] = {
        {"debian", "docker.io/library/debian:latest", ""},
        {" docker://ubuntu:22.04\r", "docker.io/library/ubuntu:22.04", ""},
        {"nvidia/cuda:12", "docker.io/nvidia/cuda:12", ""},
        {"registry-1.docker.io#alpine", "docker.io/library/alpine:latest", ""},
        {"nvcr.io#nvidia/pytorch:24.01-py3", "nvcr.io/nvidia/pytorch:24.01-py3", ""},
        {"NVCR.io/nvidia/pytorch", "nvcr.io/nvidia/pytorch:latest", ""},
        {"docker://$oauthtoken@nvcr.io#a/b", "nvcr.io/a/b:latest", "$oauthtoken"},
        {"me@example.org@hub:5000#a:1", "hub:5000/a:1", "me@example.org"},
        {"hub#a", "hub:443/a:latest", ""},
        {"localhost/a", "localhost/a:latest", ""},
        {"me@a:1@sha256:" HEX, "docker.io/library/a@sha256:" HEX, "me"},
        {"r.example#a:sha256:" HEX, "r.example/a@sha256:" HEX, ""},
    };
    g_autoptr(Arena) arena = arena_create();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Container container = CONTAINER__INIT;
        g_assert_true(slurm_image_parse(arena, cases[i][0], &container, NULL));
        g_assert_cmpstr(container.image, ==, cases[i][1]);
        g_assert_cmpstr(container.registry_user, ==, cases[i][2]);
    }
    static const char *const bad[] = {"",   "./a", "a.sqsh", "dockerd://a", "Debian",
                                      "a:", "#a",  "a b",    "a@sha256:1"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(slurm_image_parse(arena, bad[i], &(Container)CONTAINER__INIT, NULL));
}

static void test_a_full_name_stays_as_it_is(void)
{
    static const char *const parts[] = {"a", "b.c", ":1", "/", "#", "@", "docker.io", "B", "-"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Arena) arena = arena_create();
    unsigned taken = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        const char *text = "";
        for (int left = g_rand_int_range(random, 1, 7); left; left--)
            text =
                arena_printf(arena, "%s%s", text, parts[g_rand_int(random) % G_N_ELEMENTS(parts)]);
        Container first = CONTAINER__INIT, second = CONTAINER__INIT;
        if (!slurm_image_parse(arena, text, &first, NULL))
            continue;
        taken++;
        g_assert_true(slurm_image_parse(arena, first.image, &second, NULL));
        g_assert_cmpstr(first.image, ==, second.image);
    }
    g_assert_cmpuint(taken, >, ROUNDS / 20);
}

static void test_mounts(void)
{
    g_autoptr(Arena) arena = arena_create();
    Container parsed = CONTAINER__INIT;
    g_assert_true(slurm_mounts_parse(arena, "/a, ./b,,/c\\,d\\:e:/f:ro+rslave+noexec,tmpfs:/t,",
                                     "/here", &parsed, NULL));
    g_assert_cmpuint(parsed.n_mounts, ==, 4);
    ContainerMount **mounts = parsed.mounts;
    g_assert_cmpstr(mounts[0]->target, ==, "/a");
    g_assert_false(mounts[0]->read_only);
    g_assert_cmpstr(mounts[1]->target, ==, "/here/b");
    g_assert_cmpstr(mounts[2]->source, ==, "/c,d:e");
    g_assert_true(mounts[2]->read_only && mounts[2]->follows && mounts[2]->no_exec);
    g_assert_cmpstr(mounts[3]->source, ==, CONTAINER_MEMORY_SOURCE);
    g_assert_false(slurm_mounts_parse(arena, "/a:/b:rshared", "/", &parsed, NULL));
    g_assert_false(slurm_mounts_parse(arena, ":/b", "/", &parsed, NULL));
}

static const char *find_password(Arena *arena, const char *image, const char *user,
                                 const char *text)
{
    struct login_search search = {.arena = arena, .image = image, .user = user};
    g_autoptr(GError) error = NULL;
    if (!logins_search(&search, "file", text, &error))
        return arena_strndup(arena, error->message, strlen("file:1"));
    return search.found ? search.found->password : "none";
}

static void test_logins(void)
{
    static const char json[] =
        "\xef\xbb\xbf{\"auths\": {\r\n"
        "\"https://index.docker.io/v1/\": {\"auth\": \"dTpodTpi\"},\r\n"
        "\"r.io/team\": {\"username\": \"t\", \"password\": \"team\"},\r\n"
        "\"R.io\": {\"username\": \"u\", \"password\": \"all\"}, \"e.io\": {}}}";
    static const char netrc[] =
        "# mine\r\nmachine auth.docker.io login u password hub\r\n\r\n"
        "MACHINE r.io\n login a\tpassword \"one two\"\nmachine r.io login b password b#";
    static const char *const cases[][4] = {
        {json, "docker.io/library/a:1", "", "hu:b"},
        {json, "r.io/team/a:1", "", "team"},
        {json, "r.io/teams/a:1", "", "all"},
        {json, "r.io/team/a:1", "u", "all"},
        {json, "r.io.example/a:1", "", "none"},
        {json, "r.io:5000/a:1", "", "none"},
        {json, "e.io/a:1", "", "none"},
        {netrc, "docker.io/library/a:1", "", "hub"},
        {netrc, "r.io:5000/a:1", "", "one two"},
        {netrc, "r.io/a:1", "b", "b#"},
        {netrc, "s.io/a:1", "", "none"},
        {"", "r.io/a:1", "", "none"},
        {"{\n\"auths\": ]", "r.io/a:1", "", "file:2"},
        {"\n\nmachine r.io user a", "r.io/a:1", "", "file:3"},
    };
    g_autoptr(Arena) arena = arena_create();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(find_password(arena, cases[i][1], cases[i][2], cases[i][0]), ==,
                        cases[i][3]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/containers/images", test_images);
    g_test_add_func("/containers/full-names", test_a_full_name_stays_as_it_is);
    g_test_add_func("/containers/mounts", test_mounts);
    g_test_add_func("/containers/logins", test_logins);
    return g_test_run();
}
