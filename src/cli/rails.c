#include "cli/rails.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cli/report.h"
#include "io/hostlist.h"

/* Adapters are called "node7 mlx5_0" or "node7.example.org HCA-1". */
struct host_port {
    const char *host;    /* Only as far as host_length(). */
    const char *adapter; /* The rest. */
    unsigned number;
    uint64_t guid;
};

/* The ports of one host. */
struct host {
    const struct host_port *ports;
    uint32_t count;
};

struct gathering {
    const struct host_index *index;
    struct host *hosts;
    uint32_t n_hosts;
    bool *is_taken; /* By a host's first port. */
    json_t *unknown;
};

static size_t host_length(const char *name)
{
    return strcspn(name, ". ");
}

static int compare_hosts(const char *a, const char *b)
{
    size_t a_length = host_length(a), b_length = host_length(b);
    int order = strncasecmp(a, b, GL_MIN(a_length, b_length));

    return order ? order : GL_COMPARE(a_length, b_length);
}

static int compare_places(const struct host_port *a, const struct host_port *b)
{
    int order = strverscmp(a->adapter, b->adapter);

    return order ? order : GL_COMPARE(a->number, b->number);
}

static int by_host(const void *left, const void *right)
{
    const struct host_port *a = left, *b = right;

    return compare_hosts(a->host, b->host);
}

static int by_host_and_place(const void *left, const void *right)
{
    const struct host_port *a = left, *b = right;
    int order = by_host(a, b);

    order = order ? order : compare_places(a, b);
    return order ? order : GL_COMPARE(a->guid, b->guid);
}

void host_index_init(struct host_index *index, const struct gl_tables *tables,
                     struct gl_arena *memory)
{
    const struct gl_fabric *fabric = tables->fabric;

    *index = (struct host_index){
        GL_NEW(memory, fabric->n_hosts, struct host_port), 0};
    if (!index->ports)
        return;
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];
        const char *name = gl_node_of_end(tables->topology, end)->name;

        if (gl_runs_jobs(end))
            index->ports[index->count++] = (struct host_port){
                name, strchrnul(name, ' '),
                gl_port_of_end(tables->topology, end), end->guid};
    }
    qsort(index->ports, index->count, sizeof(*index->ports), by_host_and_place);
}

static void add_host(void *context, const char *name)
{
    struct gathering *job = context;
    const struct host_port *all = job->index->ports, key = {.host = name};
    const struct host_port *first =
        bsearch(&key, all, job->index->count, sizeof(key), by_host);
    uint32_t count = 0;

    if (!first) {
        append(job->unknown, text("%s", name));
        return;
    }
    while (first > all && by_host(&key, first - 1) == 0)
        first--;
    while (first + count < all + job->index->count &&
           by_host(&key, first + count) == 0)
        count++;
    if (!job->is_taken[first - all])
        job->hosts[job->n_hosts++] = (struct host){first, count};
    job->is_taken[first - all] = true;
}

/* Ports go by their adapters' names where those are the fullest host's, so that
 * a dead adapter shifts no other to the wrong rail, and otherwise by their
 * order.  Returns NULL if the host has none on that rail. */
static const struct host_port *port_on(struct host host, struct host fullest,
                                       uint32_t rail)
{
    const struct host_port *found = NULL;
    uint32_t next = 0;

    for (uint32_t i = 0; i < fullest.count && next < host.count; i++)
        if (compare_places(&fullest.ports[i], &host.ports[next]) == 0) {
            found = i == rail ? &host.ports[next] : found;
            next++;
        }
    if (next == host.count)
        return found;
    return rail < host.count ? &host.ports[rail] : NULL;
}

static json_t *lay_rails(const struct gathering *job)
{
    json_t *rails = json_array();
    struct host fullest = {0};

    for (uint32_t i = 0; i < job->n_hosts; i++)
        if (job->hosts[i].count > fullest.count)
            fullest = job->hosts[i];
    for (uint32_t number = 0; number < fullest.count; number++) {
        json_t *rail = json_array();

        for (uint32_t i = 0; i < job->n_hosts; i++) {
            const struct host_port *port =
                port_on(job->hosts[i], fullest, number);

            if (port)
                append(rail, json_sprintf("0x%016" PRIx64, port->guid));
        }
        if (json_array_size(rail) > 1)
            (void)json_array_append(rails, rail);
        json_decref(rail);
    }
    return rails;
}

json_t *rails_json(const struct host_index *index, const char *list,
                   struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct gathering job = {.index = index,
                            .hosts =
                                GL_NEW(&scratch, index->count, struct host),
                            .is_taken = GL_NEW(&scratch, index->count, bool),
                            .unknown = json_array()};
    json_t *result = NULL;

    if (scratch.failed)
        gl_fail_memory(err, "the hosts");
    else if (gl_expand_hosts(list, add_host, &job, err))
        result = json_pack("{sisOso}", "hosts", (int)job.n_hosts, "unknown",
                           job.unknown, "rails", lay_rails(&job));
    json_decref(job.unknown);
    gl_arena_release(&scratch);
    return result;
}
