#include "cli/rails.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/report.h"
#include "io/hostlist.h"

enum { LEAST_WITNESSES = 2 };

struct member {
    const struct server *server;
    json_t *name; /* As the list spells it. */
};

struct gathering {
    const struct servers *servers;
    struct member *members;
    uint32_t count;
    bool *is_taken; /* By server. */
    json_t *unknown;
};

static void add_host(void *context, const char *name)
{
    struct gathering *job = context;
    const struct server *server = server_named(job->servers, name);

    if (!server) {
        append(job->unknown, text("%s", name));
    } else if (!job->is_taken[server - job->servers->items]) {
        job->is_taken[server - job->servers->items] = true;
        job->members[job->count++] = (struct member){server, text("%s", name)};
    }
}

/* Ports go by their adapters' names where those are the fullest host's, so that
 * a dead adapter shifts no other to the wrong rail, and otherwise by their
 * order.  Returns NULL if the host has none on that rail. */
static const struct server_port *
port_on(const struct server *host, const struct server *fullest, uint32_t rail)
{
    const struct server_port *found = NULL;
    uint32_t next = 0;

    for (uint32_t i = 0; i < fullest->n_ports && next < host->n_ports; i++)
        if (compare_rails(&fullest->ports[i], &host->ports[next]) == 0) {
            found = i == rail ? &host->ports[next] : found;
            next++;
        }
    if (next == host->n_ports)
        return found;
    return rail < host->n_ports ? &host->ports[rail] : NULL;
}

static json_t *lay_rails(const struct gathering *job)
{
    json_t *rails = json_array();
    const struct server *fullest = &(struct server){0};

    for (uint32_t i = 0; i < job->count; i++)
        if (job->members[i].server->n_ports > fullest->n_ports)
            fullest = job->members[i].server;
    for (uint32_t number = 0; number < fullest->n_ports; number++) {
        json_t *rail = json_array();

        for (uint32_t i = 0; i < job->count; i++) {
            const struct server_port *port =
                port_on(job->members[i].server, fullest, number);

            if (port)
                append(rail, json_sprintf("0x%016" PRIx64, port->end->guid));
        }
        if (json_array_size(rail) > 1)
            (void)json_array_append(rails, rail);
        json_decref(rail);
    }
    return rails;
}

static int by_place(const void *left, const void *right, void *groups)
{
    return compare_places(groups, ((const struct member *)left)->server,
                          ((const struct member *)right)->server);
}

static json_t *job_json(const struct gathering *job,
                        const struct groups *groups)
{
    json_t *result =
        json_pack("{sisO}", "hosts", (int)job->count, "unknown", job->unknown);

    if (groups) {
        qsort_r(job->members, job->count, sizeof(struct member), by_place,
                (void *)groups);
        for (uint32_t i = 0; i < job->count; i++)
            (void)json_array_append(list_at(result, "order"),
                                    job->members[i].name);
        (void)json_array_extend(list_at(result, "order"), job->unknown);
    }
    put(result, "rails", lay_rails(job));
    return result;
}

json_t *rails_json(const struct servers *servers, const struct groups *groups,
                   const char *list, struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct gathering job = {.servers = servers,
                            .members =
                                GL_NEW(&scratch, servers->count, struct member),
                            .is_taken = GL_NEW(&scratch, servers->count, bool),
                            .unknown = json_array()};
    json_t *result = NULL;

    if (scratch.failed)
        gl_fail_memory(err, "the hosts");
    else if (gl_expand_hosts(list, add_host, &job, err))
        result = job_json(&job, groups);
    for (uint32_t i = 0; i < job.count; i++)
        json_decref(job.members[i].name);
    json_decref(job.unknown);
    gl_arena_release(&scratch);
    return result;
}

/* The leaf of the same port of another server, if that is in the same unit and
 * has about as many ports.  Otherwise GL_NONE. */
static gl_switch_id leaf_of_like(const struct groups *groups, uint32_t own,
                                 uint32_t other, const struct server_port *port)
{
    const struct server *a = &groups->servers.items[own],
                        *b = &groups->servers.items[other];

    if (groups->unit_of_server[own] != groups->unit_of_server[other] ||
        2 * a->n_ports <= b->n_ports || 2 * b->n_ports <= a->n_ports)
        return GL_NONE;
    for (uint32_t i = 0; i < b->n_ports; i++)
        if (compare_rails(&b->ports[i], port) == 0)
            return b->ports[i].end->sw;
    return GL_NONE;
}

/* Boyer and Moore's vote, and then a count: the leaf needs two thirds. */
static gl_switch_id usual_leaf(const struct groups *groups, uint32_t own,
                               const struct server_port *port)
{
    gl_switch_id usual = GL_NONE;
    uint32_t lead = 0, n_there = 0, n_all = 0;

    for (uint32_t i = 0; i < groups->servers.count; i++) {
        gl_switch_id leaf = leaf_of_like(groups, own, i, port);

        if (leaf == GL_NONE)
            continue;
        usual = lead ? usual : leaf;
        lead = leaf == usual ? lead + 1 : lead - 1;
        n_all++;
    }
    for (uint32_t i = 0; usual != port->end->sw && i < groups->servers.count;
         i++)
        n_there += leaf_of_like(groups, own, i, port) == usual;
    return n_there >= LEAST_WITNESSES && 3 * n_there >= 2 * n_all
               ? usual
               : port->end->sw;
}

void put_wrong_rails(json_t *report, const struct groups *groups)
{
    struct gl_ib_node **nodes = groups->subject->tables.topology->nodes;
    json_t *list = list_at(report, "wrong_rails");

    for (uint32_t i = 0; i < groups->servers.count; i++) {
        const struct server *server = &groups->servers.items[i];

        for (uint32_t k = 0; server->n_ports > 1 && k < server->n_ports; k++) {
            const struct gl_end *end = server->ports[k].end;
            gl_switch_id usual = usual_leaf(groups, i, &server->ports[k]);

            if (usual == end->sw)
                continue;

            json_t *cable = cable_json(nodes[end->sw], end->port);

            put(cable, "usual_switch", node_json(nodes[usual]));
            append(list, cable);
        }
    }
}
