#include "cli/servers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "verify/trace.h"

/* The digits of "worker.1" are no domain. */
static size_t short_length(const char *name)
{
    const char *dot = strchrnul(name, '.');

    while (*dot && !isalpha((unsigned char)dot[1]))
        dot = strchrnul(dot + 1, '.');
    return (size_t)(dot - name);
}

static int compare_short_names(const char *a, const char *b)
{
    size_t a_length = short_length(a), b_length = short_length(b);
    int order = strncasecmp(a, b, GL_MIN(a_length, b_length));

    return order ? order : GL_COMPARE(a_length, b_length);
}

int compare_rails(const struct server_port *a, const struct server_port *b)
{
    int order = strverscmp(a->adapter, b->adapter);

    return order ? order : GL_COMPARE(a->number, b->number);
}

static int by_rail(const void *left, const void *right)
{
    const struct server_port *a = left, *b = right;
    int order = compare_rails(a, b);

    return order ? order : GL_COMPARE(a->end->guid, b->end->guid);
}

static int by_host(const void *left, const void *right)
{
    const struct server_port *a = left, *b = right;
    int order = compare_short_names(a->host, b->host);

    return order ? order : strcasecmp(a->host, b->host);
}

static const char *copy_of(const char *text, size_t length,
                           struct gl_arena *memory)
{
    char *copy = GL_NEW(memory, length + 1, char);

    return copy ? memcpy(copy, text, length) : "";
}

static bool names_a_host(const char *name)
{
    return !strstr(name, "Mellanox Technologies") &&
           strncmp(name, "localhost", strlen("localhost")) != 0;
}

/* Adds the servers of some ports with one short name.  They are one server
 * unless they have different domains. */
static void add_namesakes(struct servers *servers, struct server_port *ports,
                          uint32_t count, struct gl_arena *memory)
{
    size_t length = short_length(ports->host);
    bool is_one = true;

    for (uint32_t i = 1; i < count; i++)
        is_one &=
            !ports[i - 1].host[length] || !by_host(&ports[i - 1], &ports[i]);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && (is_one || !by_host(&ports[first], &ports[end])))
            end++;
        servers->items[servers->count++] = (struct server){
            is_one ? copy_of(ports->host, length, memory) : ports[first].host,
            &ports[first], end - first};
        qsort(&ports[first], end - first, sizeof(*ports), by_rail);
    }
}

struct servers find_servers(const struct gl_tables *tables,
                            struct gl_arena *memory)
{
    const struct gl_fabric *fabric = tables->fabric;
    struct server_port *ports =
        GL_NEW(memory, fabric->n_hosts, struct server_port);
    struct servers servers = {
        .items = GL_NEW(memory, fabric->n_hosts, struct server)};
    uint32_t n = 0;

    if (memory->failed)
        return (struct servers){0};
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];
        const char *name = gl_node_of_end(tables->topology, end)->name;
        size_t length = strcspn(name, " ");

        if (gl_runs_jobs(end) && names_a_host(name))
            ports[n++] = (struct server_port){
                copy_of(name, length, memory), name + length,
                gl_port_of_end(tables->topology, end), end};
        else
            servers.n_unnamed += gl_runs_jobs(end);
    }
    qsort(ports, n, sizeof(*ports), by_host);
    for (uint32_t first = 0, end = 0; first < n; first = end) {
        while (end < n &&
               !compare_short_names(ports[first].host, ports[end].host))
            end++;
        add_namesakes(&servers, &ports[first], end - first, memory);
    }
    return servers;
}

static int against_server(const void *name, const void *server)
{
    return compare_short_names(name, ((const struct server *)server)->name);
}

const struct server *server_named(const struct servers *servers,
                                  const char *name)
{
    const struct server *end = servers->items + servers->count;
    const struct server *first = bsearch(name, servers->items, servers->count,
                                         sizeof(*first), against_server);
    const struct server *at;

    if (!first)
        return NULL;
    while (first > servers->items && !against_server(name, first - 1))
        first--;
    for (at = first; at < end && !against_server(name, at); at++)
        if (strcasecmp(name, at->name) == 0)
            return at;
    return at == first + 1 ? first : NULL;
}
