/* A discovery in the small, after a trap, so that routes are mended before the
 * manager has swept the fabric.
 *
 * It asks the switch that sent the trap for the state of its links.  A switch
 * behind one that has fallen may be dead, and asking it would cost timeouts, so
 * its other neighbours are asked instead.  It only ever takes links away.  One
 * that it misses stays in the proof, which is then stricter than it need be. */
#include "phases.h"

/* The directed routes that are tried, best first. */
enum preference {
    AS_TRAPS_COME, /* Back along the routes to the manager's LID. */
    PAST_SUSPECTS,
    ANY_WAY,
};

struct search {
    struct gl_installed_node *first, *last;
    unsigned own_lid;
};

static void reach(struct search *search, struct gl_installed_node *node,
                  struct gl_directed_route route)
{
    *node->ports->facts.route = route;
    node->branch.in_tree = true;
    *(search->last ? &search->last->branch.next : &search->first) = node;
    search->last = node;
}

static void reach_through(struct search *search, struct gl_directed_route route,
                          const struct gl_installed_node *from, unsigned number)
{
    struct gl_installed_node *node = from->ports[number].peer;

    if (!node || !gl_is_switch(node) || node->branch.in_tree ||
        !node->ports->facts.route || route.n_hops == GL_MOST_DIRECTED_HOPS)
        return;
    route.ports[++route.n_hops] = (uint8_t)number;
    reach(search, node, route);
}

/* Other hosts wait for the sweep. */
static void start_at_manager(struct search *search,
                             struct gl_installed *installed)
{
    GL_FOR_EACH_NODE (node, installed)
        for (unsigned number = 0; number <= node->facts.n_ports; number++) {
            struct gl_port_facts *facts = &node->ports[number].facts;

            if (facts->route && !facts->route->n_hops) {
                search->own_lid = facts->lid;
                if (number)
                    reach_through(search, *facts->route, node, number);
                else
                    reach(search, node, *facts->route);
            } else if (number) {
                facts->route = NULL;
            }
        }
}

static bool suits(const struct search *search,
                  const struct gl_installed_node *from, unsigned number,
                  enum preference preference)
{
    const struct gl_installed_port *port = &from->ports[number];

    if (preference == ANY_WAY || from->may_be_dead)
        return preference == ANY_WAY;
    return preference == PAST_SUSPECTS ||
           (search->own_lid / GL_LFT_BLOCK < port->peer->n_lft_blocks &&
            port->peer->lft[search->own_lid] == port->facts.peer_port);
}

static void cut(struct gl_installed_port *port)
{
    struct gl_installed_port *ends[] = {port, gl_far_end(port)};

    for (unsigned i = 0; i < 2; i++) {
        ends[i]->facts.state = GL_STATE_DOWN;
        ends[i]->facts.peer = 0;
        ends[i]->peer = NULL;
        ends[i]->n_missed = 0;
        ends[i]->may_be_active = false;
    }
}

static void lose_switch(struct gl_installed_node *node)
{
    node->is_seen = false;
    node->ports->facts.route = NULL;
    GL_FOR_EACH_CABLE (number, node) {
        struct gl_installed_node *host = node->ports[number].peer;

        if (gl_is_switch(host))
            continue;
        cut(&node->ports[number]);

        /* Nobody has seen it go down. */
        node->ports[number].facts.state = GL_STATE_UNKNOWN;
        host->is_seen &= gl_is_in_service(host);
    }
}

/* Borrows the branches. */
static void find_routes(struct gl_installed *installed)
{
    struct search search = {0};

    start_at_manager(&search, installed);
    for (enum preference preference = 0; preference <= ANY_WAY; preference++)
        for (const struct gl_installed_node *node = search.first; node;
             node = node->branch.next)
            GL_FOR_EACH_CABLE (number, node)
                if (suits(&search, node, number, preference))
                    reach_through(&search, *node->ports->facts.route, node,
                                  number);
    GL_FOR_EACH_SWITCH (node, installed) {
        if (!node->branch.in_tree && node->is_seen && search.first)
            lose_switch(node);
        node->branch = (struct gl_branch){0};
    }
}

void gl_begin_probes(struct gl_installed *installed, const uint16_t *lids,
                     size_t count)
{
    GL_FOR_EACH_SWITCH (node, installed) {
        node->has_trapped = node->may_be_dead = false;
        node->n_fallen = 0;
        for (size_t i = 0; i < count; i++)
            node->has_trapped |= node->ports->facts.lid == lids[i];
        for (unsigned number = 1; number <= node->facts.n_ports; number++)
            node->ports[number].is_probed = false;
    }
    find_routes(installed);
}

static bool is_unprobed(const struct gl_installed_node *node, unsigned number)
{
    return gl_carries_between_switches(node, number) &&
           !node->ports[number].is_probed;
}

/* One live link clears it.  A second that has fallen puts all in doubt. */
static void ask_neighbours(struct gl_step *step,
                           const struct gl_installed_node *node)
{
    GL_FOR_EACH_CABLE (number, node) {
        const struct gl_installed_port *port = &node->ports[number];

        if (is_unprobed(node, number) && !port->peer->may_be_dead &&
            gl_want(step, port->peer, GL_ATTR_PORT, port->facts.peer_port, 0,
                    NULL) &&
            node->n_fallen < 2)
            return;
    }
}

/* One sender at a time, since what it tells may explain the others' traps. */
bool gl_probe(struct gl_step *step)
{
    if (!step->engine->attempt.is_before_sweep)
        return false;
    GL_FOR_EACH_SWITCH (node, step->installed)
        if (node->may_be_dead)
            ask_neighbours(step, node);
    GL_FOR_EACH_SWITCH (node, step->installed) {
        if (!node->has_trapped || node->may_be_dead || step->batch->count)
            continue;
        GL_FOR_EACH_CABLE (number, node)
            if (is_unprobed(node, number))
                gl_want(step, node, GL_ATTR_PORT, number, 0, NULL);
        node->has_trapped = step->batch->count;
    }
    return false;
}

/* A link that is back in Initialize is left to the sweep, like one that is
 * down.
 */
static bool learn_state(struct gl_installed *installed,
                        const struct gl_smp *smp)
{
    struct gl_installed_node *node = gl_find_node(installed, smp->guid);
    struct gl_installed_port *port = &node->ports[smp->port];
    struct gl_installed_node *peer = port->peer;

    if (!peer || smp->outcome == GL_NOT_SENT)
        return false;
    if (smp->outcome == GL_LOST) {
        node->may_be_dead = true;
        node->has_trapped = false;
        return false;
    }
    port->is_probed = gl_far_end(port)->is_probed = true;
    if (smp->outcome != GL_ANSWERED)
        return false;
    node->may_be_dead = false;
    if (smp->seen.state >= GL_STATE_ARMED || !smp->seen.state) {
        peer->may_be_dead = false;
        return false;
    }
    peer->may_be_dead |= !peer->n_fallen;
    peer->n_fallen++;
    node->n_fallen++;
    node->has_trapped = peer->has_trapped = false;
    cut(port);
    return true;
}

void gl_learn_from_probes(struct gl_installed *installed,
                          const struct gl_batch *batch)
{
    bool has_fallen = false;

    for (size_t i = 0; i < batch->count; i++)
        has_fallen |= learn_state(installed, &batch->smps[i]);
    installed->version += has_fallen;
    installed->routes_version += has_fallen;
    installed->fabric_version += has_fallen;
    find_routes(installed);
}
