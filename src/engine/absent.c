/* A host that leaves mostly returns to the same port with the same LID.  So its
 * routes stay, and its switch drops what is sent along them. */
#include "phases.h"

enum { LIDS_A_WORD = 64 };

static void note_hosts(const struct gl_installed *installed, uint64_t *owned)
{
    GL_FOR_EACH_SWITCH (node, installed)
        for (unsigned number = 0; number <= node->facts.n_ports; number++) {
            struct gl_installed_port *port = &node->ports[number];

            if (number && !port->peer)
                continue;

            const struct gl_port_facts *end =
                number ? &gl_far_end(port)->facts : &port->facts;

            for (unsigned lid = end->lid; lid < end->lid + end->n_lids; lid++)
                owned[lid / LIDS_A_WORD] |= UINT64_C(1) << lid % LIDS_A_WORD;
            if (number)
                port->host =
                    (struct gl_last_host){port->facts.peer,
                                          end->guid,
                                          end->lid,
                                          end->n_lids,
                                          port->facts.peer_port,
                                          port->peer->facts.is_aggregator};
        }
}

static bool keeps_its_place(const struct gl_installed *installed,
                            const struct gl_last_host *host,
                            const uint64_t *owned)
{
    const struct gl_installed_node *node = gl_find_node(installed, host->node);

    for (unsigned lid = host->lid; lid < host->lid + host->n_lids; lid++)
        if (lid > installed->lft_top ||
            owned[lid / LIDS_A_WORD] >> lid % LIDS_A_WORD & 1)
            return false;
    return !node || host->port > node->facts.n_ports ||
           !node->ports[host->port].peer;
}

void gl_review_absent_hosts(struct gl_installed *installed)
{
    uint64_t owned[GL_MAX_LID / LIDS_A_WORD + 1] = {0};

    note_hosts(installed, owned);
    GL_FOR_EACH_SWITCH (node, installed)
        for (unsigned number = 1; number <= node->facts.n_ports; number++)
            if (gl_awaits_host(&node->ports[number]) &&
                !keeps_its_place(installed, &node->ports[number].host, owned))
                node->ports[number].host.n_lids = 0;
}

bool gl_is_absent(const struct gl_engine *engine, const struct gl_end *end)
{
    const struct gl_installed_node *node = gl_find_node(
        &engine->installed, engine->desired->fabric->switches[end->sw].guid);

    return node && end->port && end->port <= node->facts.n_ports &&
           gl_awaits_host(&node->ports[end->port]);
}

unsigned gl_count_hosts(const struct gl_engine *engine)
{
    const struct gl_fabric *fabric = engine->desired->fabric;
    unsigned count = fabric->n_hosts;

    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        count -= gl_is_absent(engine, &fabric->ends[id]);
    return count;
}

void gl_forget_absent_hosts(struct gl_installed *installed)
{
    GL_FOR_EACH_SWITCH (node, installed)
        for (unsigned number = 1; number <= node->facts.n_ports; number++)
            if (gl_awaits_host(&node->ports[number]))
                node->ports[number].host.n_lids = 0;
}
