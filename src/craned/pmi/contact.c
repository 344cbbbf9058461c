#include "craned/pmi/contact.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "craned/container/pod.h"
#include "craned/pmi/note.h"
#include "craned/tasks/world.h"
#include "util/error.h"

static const char *const pmi_names[] = {"PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", NULL};

/* A client takes the newest that it knows. */
static const char *const uri_names[] = {"PMIX_SERVER_URI41", "PMIX_SERVER_URI4", "PMIX_SERVER_URI3",
                                        "PMIX_SERVER_URI21", "PMIX_SERVER_URI2", NULL};

/* With these, nodes that share a machine do not share segments, and a crash leaves none behind. */
static const char *const segment_dir_names[] = {
    "OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory",
    "OMPI_MCA_osc_sm_backing_directory", "OMPI_MCA_osc_rdma_backing_directory", NULL};

int contact_listen(struct contact *contact, const struct local_step *step, GError **error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int home = pod_visit_network(step->network);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    pod_leave_network(home);
    if (fd < 0 || bind(fd, &address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address, &(socklen_t){sizeof address}) < 0) {
        error_set_errno(error, "cannot listen on 127.0.0.1 for PMIx (--mpi=none does not)");
        if (fd >= 0)
            close(fd);
        return -1;
    }
    contact->server_uri = arena_printf(step->arena, NOTE_SERVER_NAMESPACE ".%u;tcp4://127.0.0.1:%u",
                                       world_node(step), ntohs(address.sin_port));
    return fd;
}

static bool names_a_step(const Variables *variables, const char *name)
{
    const char *value = variables_get(variables, name);
    return value && g_str_has_prefix(value, CONTACT_NAME_PREFIX);
}

static void unset_pmix(Variables *variables)
{
    const char *scratch_dir = variables_get(variables, "PMIX_SERVER_TMPDIR");
    for (const char *const *name = segment_dir_names; *name; name++)
        if (g_strcmp0(variables_get(variables, *name), scratch_dir) == 0)
            variables_unset(variables, *name);
    size_t count;
    char **entries = variables_list(variables, &count);
    for (size_t i = 0; i < count; i++) {
        if (!g_str_has_prefix(entries[i], "PMIX_") || g_str_has_prefix(entries[i], "PMIX_MCA_"))
            continue;
        g_autofree char *name = g_strndup(entries[i], strcspn(entries[i], "="));
        variables_unset(variables, name);
    }
}

void contact_unset_inherited(Variables *variables)
{
    if (names_a_step(variables, "PMIX_NAMESPACE"))
        unset_pmix(variables);
    if (names_a_step(variables, "PMI_JOBID"))
        for (const char *const *name = pmi_names; *name; name++)
            variables_unset(variables, *name);
}

void contact_set_pmi(const struct contact *contact, const struct local_step *step, uint32_t task,
                     Variables *variables)
{
    variables_set_number(variables, "PMI_FD", SERVICE_TASK_FD);
    variables_set_number(variables, "PMI_RANK", world_rank(step, task));
    variables_set_number(variables, "PMI_SIZE", (int64_t)world_size(step));
    variables_set(variables, "PMI_JOBID", contact->name);
}

/* What PMIx_server_setup_fork would give, were the server running. */
void contact_set_pmix(const struct contact *contact, const struct local_step *step, uint32_t task,
                      Variables *variables)
{
    variables_set(variables, "PMIX_NAMESPACE", contact->name);
    variables_set_number(variables, "PMIX_RANK", world_rank(step, task));
    for (const char *const *name = uri_names; *name; name++)
        variables_set(variables, *name, contact->server_uri);
    variables_set(variables, "PMIX_VERSION", G_STRINGIFY(LIBPMIX_VERSION));
    variables_set(variables, "PMIX_SECURITY_MODE", "native");
    variables_set(variables, "PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
    variables_set(variables, "PMIX_GDS_MODULE", "hash");
    variables_set(variables, "PMIX_HOSTNAME", step->config->name);
    variables_set(variables, "PMIX_SERVER_TMPDIR", contact->scratch_dir);
    variables_set(variables, "PMIX_SYSTEM_TMPDIR", contact->scratch_dir);
    for (const char *const *name = segment_dir_names; *name; name++)
        if (!variables_get(variables, *name))
            variables_set(variables, *name, contact->scratch_dir);
}
