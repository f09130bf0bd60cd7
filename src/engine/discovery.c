/* What the installed state learns from a discovery. */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "knowledge.h"

static int by_guid(const void *left, const void *right)
{
    const struct gl_node_facts *a = left, *b = right;

    return GL_COMPARE(a->guid, b->guid);
}

static struct gl_installed_node *create_node(const struct gl_node_facts *facts)
{
    struct gl_installed_node *node =
        calloc(1, sizeof(*node) + (facts->n_ports + 1U) * sizeof(*node->ports));

    if (node) {
        node->facts = *facts;
        node->ports = (void *)(node + 1);
        node->tree_port = GL_NO_PORT;
    }
    return node;
}

static bool is_same_node(const struct gl_installed_node *node,
                         const struct gl_node_facts *facts)
{
    return node && node->facts.n_ports == facts->n_ports &&
           node->facts.kind == facts->kind;
}

/* By the survey's nodes: a new one where there is none yet, else NULL. */
static struct gl_installed_node **
create_new_nodes(const struct gl_installed *installed,
                 const struct gl_survey *survey, struct gl_arena *scratch)
{
    struct gl_installed_node **created =
        GL_NEW(scratch, survey->n_nodes, struct gl_installed_node *);

    for (size_t i = 0; created && i < survey->n_nodes; i++) {
        const struct gl_node_facts *facts = &survey->nodes[i];

        if (is_same_node(gl_find_node(installed, facts->guid), facts))
            continue;
        created[i] = create_node(facts);
        if (created[i])
            continue;
        while (i--)
            free(created[i]);
        return NULL;
    }
    return created;
}

/* A reboot takes all links down, and only this engine brings those between
 * switches up again.  The manager may well have restored the LID and the top.
 */
static bool may_have_rebooted(const struct gl_installed_node *node,
                              const struct gl_node_facts *facts)
{
    bool had_trunk = false, kept_trunk = false, kept_any = false;

    GL_FOR_EACH_CABLE (number, node) {
        unsigned state = facts->ports[number].state;
        bool carried = node->ports[number].was_carrying;
        bool kept =
            carried && (state >= GL_STATE_ARMED || state == GL_STATE_UNKNOWN);

        had_trunk |= carried && gl_joins_switches(node, number);
        kept_trunk |= kept && gl_joins_switches(node, number);
        kept_any |= kept;
    }
    return (gl_is_switch(node) && !facts->lft_top) ||
           !(had_trunk ? kept_trunk : kept_any);
}

static void count_miss(uint8_t *n_missed, bool is_missed)
{
    *n_missed =
        is_missed ? GL_MIN(*n_missed + 1, GL_MISSES_TO_GIVE_UP) & 0xff : 0;
}

static bool same_facts(const struct gl_port_facts *a,
                       const struct gl_port_facts *b)
{
    return a->peer == b->peer && a->peer_port == b->peer_port &&
           a->state == b->state && a->vls == b->vls &&
           a->planned_vls == b->planned_vls && a->lid == b->lid &&
           a->n_lids == b->n_lids;
}

/* What a lost packet has hidden is taken to be as it was. */
static bool update_port(struct gl_installed_port *port,
                        struct gl_port_facts facts, bool is_external)
{
    const struct gl_port_facts old = port->facts;
    bool is_missed =
        is_external && (facts.state == GL_STATE_UNKNOWN ||
                        (facts.state >= GL_STATE_ARMED && !facts.peer));

    count_miss(&port->n_missed, is_missed);
    if (is_missed && port->was_carrying && !facts.peer) {
        facts.peer = old.peer;
        facts.peer_port = old.peer_port;
    }

    /* The manager may have activated an idle link without an answer. */
    if (is_external && facts.state == GL_STATE_UNKNOWN && old.state &&
        (facts.peer || old.state == GL_STATE_DOWN)) {
        port->facts.peer = facts.peer;
        port->facts.peer_port = facts.peer_port;
        port->facts.route = facts.route;
    } else {
        port->facts = facts;
        port->may_be_active = false;
    }
    port->refuses_vls &= port->facts.vls < port->facts.planned_vls;
    return is_missed || !same_facts(&old, &port->facts);
}

/* A host's port is found only through its cable, so no discovery can tell that
 * it is down.  The switch's end can. */
static struct gl_port_facts facts_of_port(const struct gl_installed_node *node,
                                          const struct gl_node_facts *facts,
                                          unsigned number)
{
    struct gl_port_facts port = facts->ports[number];

    if (!gl_is_switch(node) && !port.peer && node->ports[number].was_carrying)
        port.state = GL_STATE_UNKNOWN;
    return port;
}

static void update_node(struct gl_installed *installed,
                        struct gl_installed_node *node,
                        const struct gl_node_facts *facts)
{
    bool forgets = may_have_rebooted(node, facts);
    bool has_changed = !node->is_seen || node->facts.lft_top != facts->lft_top;

    node->has_sl2vl_news |= !node->is_seen;
    count_miss(&node->n_missed, node->blocks_proof);
    node->facts = *facts;
    node->facts.ports = NULL;
    node->is_seen = true;
    node->blocks_proof = node->needs_witness = false;
    for (unsigned number = 0; number <= facts->n_ports; number++)
        has_changed |=
            update_port(&node->ports[number],
                        facts_of_port(node, facts, number), number > 0);
    if (forgets)
        gl_forget_tables(installed, node);
    node->has_wanted_lanes &= !has_changed;
    installed->version += has_changed;
    installed->routes_version += has_changed;
}

static void miss_node(struct gl_installed *installed,
                      struct gl_installed_node *node)
{
    node->is_seen = false;
    count_miss(&node->n_missed, true);
    for (unsigned number = 0; number <= node->facts.n_ports; number++) {
        node->ports[number].facts.route = NULL;
        count_miss(&node->ports[number].n_missed, true);
    }
    installed->version++;
}

/* Merges two lists that are in the order of GUIDs into 'merged'. */
static size_t merge_nodes(struct gl_installed *installed,
                          const struct gl_survey *survey,
                          struct gl_installed_node *const *created,
                          struct gl_installed_node **merged)
{
    size_t count = 0, seen = 0;

    for (size_t old = 0; old < installed->n_nodes || seen < survey->n_nodes;) {
        struct gl_installed_node *node =
            old < installed->n_nodes ? installed->nodes[old] : NULL;
        bool is_missed = node && (seen == survey->n_nodes ||
                                  node->facts.guid < survey->nodes[seen].guid);

        if (is_missed) {
            miss_node(installed, node);
            old++;
        } else if (node && !created[seen]) {
            update_node(installed, node, &survey->nodes[seen++]);
            old++;
        } else if (node && node->facts.guid == survey->nodes[seen].guid) {
            gl_forget_tables(installed, node);
            node->facts.guid = 0; /* Another kind of node has its GUID now. */
            old++;
            continue;
        } else {
            node = created[seen];
            update_node(installed, node, &survey->nodes[seen++]);
        }
        merged[count++] = node;
    }
    return count;
}

static void find_peer(const struct gl_installed *installed,
                      struct gl_installed_node *node, unsigned number)
{
    struct gl_installed_port *port = &node->ports[number];
    struct gl_installed_node *peer =
        port->facts.peer ? gl_find_node(installed, port->facts.peer) : NULL;
    const struct gl_installed_port *far =
        peer && port->facts.peer_port &&
                port->facts.peer_port <= peer->facts.n_ports
            ? &peer->ports[port->facts.peer_port]
            : NULL;

    /* The end that has been heard from tells the state of the link. */
    if (far && port->n_missed && !far->n_missed)
        port->facts.state = far->facts.peer == node->facts.guid
                                ? far->facts.state
                                : GL_STATE_DOWN;
    port->peer = far && far->facts.peer == node->facts.guid &&
                         far->facts.peer_port == number &&
                         port->facts.state != GL_STATE_DOWN &&
                         far->facts.state != GL_STATE_DOWN
                     ? peer
                     : NULL;
}

/* A port that has been down may have lost the tables that lie with it. */
static void forget_port(struct gl_installed_node *node, unsigned number)
{
    unsigned n_ins = gl_is_switch(node) ? node->facts.n_ports + 1U : 1;

    for (unsigned in = 0; node->sl2vl && in < n_ins; in++)
        if (in != number) {
            node->sl2vl[gl_turn_at(node, in, number)] = 0;
            node->sl2vl_known[gl_turn_at(node, in, number)] = GL_UNKNOWN;
        }
    memset(node->ports[number].arbitration, 0,
           sizeof(node->ports[number].arbitration));
    node->has_wanted_lanes = false;
}

static void settle_link(struct gl_installed_node *node, unsigned number)
{
    struct gl_installed_port *port = &node->ports[number];
    const struct gl_installed_port *far = gl_far_end(port);

    if (far->peer != node ||
        (!gl_joins_switches(node, number) &&
         GL_MAX(port->n_missed, far->n_missed) >= GL_MISSES_TO_GIVE_UP))
        port->peer = NULL;
    else if (!gl_may_carry(port) || !port->was_carrying)
        forget_port(node, number);
}

static bool overlaps(const struct gl_port_facts *a,
                     const struct gl_port_facts *b)
{
    return a != b && a->lid < b->lid + b->n_lids && b->lid < a->lid + a->n_lids;
}

/* The manager may have given the LIDs of a port that it misses to another. */
static void yield_lids(const struct gl_installed *installed,
                       struct gl_port_facts *missed)
{
    GL_FOR_EACH_NODE (node, installed)
        for (unsigned number = 0; number <= node->facts.n_ports; number++)
            if (overlaps(missed, &node->ports[number].facts) &&
                (!number || node->ports[number].peer))
                missed->n_lids = 0;
}

static void join_nodes(struct gl_installed *installed)
{
    GL_FOR_EACH_NODE (node, installed)
        for (unsigned number = 1; number <= node->facts.n_ports; number++)
            find_peer(installed, node, number);
    GL_FOR_EACH_NODE (node, installed)
        GL_FOR_EACH_CABLE (number, node)
            settle_link(node, number);
    gl_drop_idle_parts(installed);
    GL_FOR_EACH_NODE (node, installed)
        for (unsigned number = 0; number <= node->facts.n_ports; number++)
            if (node->ports[number].n_missed &&
                node->ports[number].facts.n_lids)
                yield_lids(installed, &node->ports[number].facts);
}

/* Then an SMP may have gone to another switch than it was meant for. */
static bool is_recabled(const struct gl_installed *installed,
                        const struct gl_survey *survey)
{
    for (const struct gl_node_facts *facts = survey->nodes;
         facts < survey->nodes + survey->n_nodes; facts++) {
        const struct gl_installed_node *node =
            gl_find_node(installed, facts->guid);

        for (unsigned number = 1;
             is_same_node(node, facts) && number <= facts->n_ports; number++)
            if (gl_joins_switches(node, number) && facts->ports[number].peer &&
                facts->ports[number].peer != node->ports[number].facts.peer)
                return true;
    }
    return false;
}

bool gl_merge_discovery(struct gl_installed *installed,
                        struct gl_survey *survey, struct gl_error *err)
{
    struct gl_arena scratch = {0};

    qsort(survey->nodes, survey->n_nodes, sizeof(*survey->nodes), by_guid);

    struct gl_installed_node **old = installed->nodes;
    struct gl_installed_node **merged =
        calloc(installed->n_nodes + survey->n_nodes + 1, sizeof(void *));
    struct gl_installed_node **created =
        merged ? create_new_nodes(installed, survey, &scratch) : NULL;
    size_t n_old = installed->n_nodes;

    if (!created) {
        free(merged);
        gl_arena_release(&scratch);
        return gl_fail_memory(err, "the fabric");
    }
    GL_FOR_EACH_NODE (node, installed)
        for (unsigned number = 1; number <= node->facts.n_ports; number++)
            node->ports[number].was_carrying =
                gl_may_carry(&node->ports[number]);
    if (is_recabled(installed, survey)) {
        GL_FOR_EACH_SWITCH (node, installed)
            gl_forget_tables(installed, node);
    }
    installed->n_nodes = merge_nodes(installed, survey, created, merged);
    installed->nodes = merged;
    for (size_t i = 0; i < n_old; i++)
        if (!old[i]->facts.guid)
            gl_free_node(installed, old[i]);
    free(old);
    gl_arena_release(&scratch);
    join_nodes(installed);
    installed->lft_top = survey->lft_top;
    gl_review_absent_hosts(installed);
    gl_arena_release(&installed->survey_memory);
    installed->survey_memory = survey->node_memory;
    survey->node_memory = (struct gl_arena){0};
    return true;
}
