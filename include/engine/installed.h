/* The installed state: what is known of each table in the fabric.
 *
 * It changes only by what discoveries and answers tell.  It outlives the
 * manager's view: a node that has stopped answering behind links that still
 * carry data stays here, with its last tables, and so stays in the proof. */
#ifndef GL_ENGINE_INSTALLED_H
#define GL_ENGINE_INSTALLED_H

#include "engine/survey.h"

enum gl_knowledge {
    GL_UNKNOWN,
    GL_CONFIRMED,

    /* A Set may or may not have arrived.  An LFT block's second value is in
     * 'unanswered', an MFT block holds the ports of both, and an SL2VL table
     * may hold anything. */
    GL_UNANSWERED,

    /* Harmless, but never confirmed: an LFT block above LinearFDBTop, an MFT
     * block after a reset, or an SL2VL table that only a bulk packet has set.
     */
    GL_ASSUMED,
};

struct gl_installed_arbitration {
    uint64_t digest;
    uint16_t served_vls;
    uint8_t known;
};

/* The host's port that was last cabled to a switch's. */
struct gl_last_host {
    uint64_t node, guid;
    uint16_t lid, n_lids; /* No LIDs for none. */
    uint8_t port;
    bool is_aggregator;
};

struct gl_installed_port {
    struct gl_last_host host;
    struct gl_port_facts facts;     /* As last seen. */
    struct gl_installed_node *peer; /* Its port leads back here; or NULL. */
    struct gl_installed_arbitration arbitration[GL_ARBITRATION_BLOCKS];
    uint8_t n_missed;    /* Discoveries in a row that told too little. */
    bool may_be_active;  /* It has not answered its activation. */
    bool refuses_vls;    /* It has kept fewer than planned. */
    bool tests_bulk;     /* Two of its turns are to be read back. */
    bool is_spread_read; /* One of the turns from it. */
    bool is_probed;      /* Since the last traps. */
    bool was_carrying;   /* Scratch, while a survey is merged. */

    /* These two last until the next sweep. */
    uint16_t failures;    /* By gl_failure_bit(); a switch's own at port 0. */
    const char *held_for; /* What it did not do, if its link must stay idle. */
};

struct gl_installed_node {
    struct gl_node_facts facts; /* Without 'ports'. */
    struct gl_installed_port *ports;

    /* A switch's by gl_turn_at(), a host's by port.  NULL until needed. */
    gl_sl2vl *sl2vl;
    uint8_t *sl2vl_known;

    uint8_t *lft, *lft_known; /* By LID, and by block. */
    uint16_t *mft;            /* [gl_mft_block_at() * GL_MFT_BLOCK + group] */
    uint8_t *mft_known;
    uint32_t n_lft_blocks, n_mft_blocks;
    uint16_t multicast_ports[GL_MFT_POSITIONS]; /* Of all groups together. */

    /* Groups may use the link to this parent, and it is in every proof.
     * GL_NO_PORT for a root. */
    uint8_t tree_port;

    uint16_t first_top;      /* Its LinearFDBTop when it became unknown. */
    uint8_t n_missed;        /* Sweeps in a row that left it unknown. */
    uint8_t in_port_strikes; /* Turns that differed have read the same. */
    uint8_t in_port_passes;  /* Such turns that have read as they were set. */
    bool is_seen;            /* By the last discovery. */
    bool may_route_adaptively, distrusts_bulk;
    bool has_unread_seal; /* If it has one. */
    bool may_be_spread;   /* By an earlier manager. */
    bool is_newcomer; /* No route has been moved since it got its first link. */
    bool needs_witness;    /* A reboot since its tables must be ruled out. */
    bool was_read;         /* Some table, since that was last done. */
    bool has_wanted_lanes; /* A cache: its SL2VL and arbitration are right. */
    bool has_compared_lft; /* Another: its LFT is as in the routing that the
                              engine compared last. */
    bool has_sl2vl_news;   /* For whoever keeps a copy; it clears this. */
    bool missed_audit;     /* A Get of the pass under way has failed. */
    double audited_at;     /* 0 for never. */

    /* What the probes after a trap go by. */
    bool has_trapped, may_be_dead;
    uint8_t n_fallen;

    /* Until the next sweep. */
    bool is_silent, blocks_proof;
    bool is_spread; /* As far as it will let itself be. */

    uint16_t *wanted_mft;                    /* Scratch, like 'mft'. */
    uint16_t joined_ports[GL_MFT_POSITIONS]; /* Scratch, for one group. */

    /* Its place in the multicast tree being pruned.  Zero between groups. */
    struct gl_branch {
        struct gl_installed_node *child, *next;
        uint16_t n_children;
        bool in_tree, has_member;
    } branch;
};

struct gl_unanswered_block {
    uint64_t guid;
    uint32_t number;
    uint8_t ports[GL_LFT_BLOCK];
};

struct gl_installed {
    struct gl_installed_node **nodes; /* By GUID. */
    size_t n_nodes;
    struct gl_unanswered_block *unanswered;
    size_t n_unanswered;
    uint16_t lft_top; /* Wanted. */

    /* The first rises with any change.  The second only if routes, links or
     * multicast could have got a credit loop by it, the third if the fabric to
     * route has changed. */
    uint64_t version, routes_version, fabric_version;
    struct gl_arena survey_memory;
};

/* NULL if there is none. */
struct gl_installed_node *gl_find_node(const struct gl_installed *installed,
                                       uint64_t guid);

#define GL_FOR_EACH_NODE(NODE, INSTALLED)                                      \
    for (struct gl_installed_node **NODE##_at = (INSTALLED)->nodes, *(NODE);   \
         (INSTALLED)->n_nodes &&                                               \
         NODE##_at < (INSTALLED)->nodes + (INSTALLED)->n_nodes &&              \
         ((NODE) = *NODE##_at);                                                \
         NODE##_at++)

/* Visits the numbers of the ports that have a known cable. */
#define GL_FOR_EACH_CABLE(NUMBER, NODE)                                        \
    for (unsigned(NUMBER) = 1; (NUMBER) <= (NODE)->facts.n_ports; (NUMBER)++)  \
        if (!(NODE)->ports[NUMBER].peer) {                                     \
        } else

static inline bool gl_is_switch(const struct gl_installed_node *node)
{
    return node->facts.kind == GL_SWITCH_PORT;
}

#define GL_FOR_EACH_SWITCH(NODE, INSTALLED)                                    \
    GL_FOR_EACH_NODE (NODE, INSTALLED)                                         \
        if (!gl_is_switch(NODE)) {                                             \
        } else

/* Takes a port with a peer. */
static inline struct gl_installed_port *
gl_far_end(const struct gl_installed_port *port)
{
    return &port->peer->ports[port->facts.peer_port];
}

static inline bool gl_joins_switches(const struct gl_installed_node *node,
                                     unsigned number)
{
    const struct gl_installed_node *peer = node->ports[number].peer;

    return peer && gl_is_switch(node) && gl_is_switch(peer);
}

static inline bool gl_is_active(const struct gl_installed_port *port)
{
    return port->peer && port->facts.state == GL_STATE_ACTIVE &&
           gl_far_end(port)->facts.state == GL_STATE_ACTIVE;
}

/* An armed port becomes active by itself when data reaches it. */
static inline bool gl_may_carry(const struct gl_installed_port *port)
{
    const struct gl_installed_port *far = port->peer ? gl_far_end(port) : NULL;

    return far && port->facts.state >= GL_STATE_ARMED &&
           far->facts.state >= GL_STATE_ARMED &&
           (port->facts.state == GL_STATE_ACTIVE || port->may_be_active ||
            far->facts.state == GL_STATE_ACTIVE || far->may_be_active);
}

/* Its host is away, and keeps its routes. */
static inline bool gl_awaits_host(const struct gl_installed_port *port)
{
    return !port->peer && port->host.n_lids;
}

/* Whether any packet can reach or leave it. */
bool gl_is_in_service(const struct gl_installed_node *node);

static inline size_t gl_turn_at(const struct gl_installed_node *node,
                                unsigned in, unsigned out)
{
    return (size_t)in * (node->facts.n_ports + 1U) + out;
}

static inline unsigned gl_mft_positions(const struct gl_installed_node *node)
{
    return node->facts.n_ports / GL_MFT_PORTS + 1U;
}

static inline size_t gl_mft_block_at(const struct gl_installed_node *node,
                                     unsigned block, unsigned position)
{
    return (size_t)block * gl_mft_positions(node) + position;
}

/* The ports, at that position, to which groups may be sent. */
uint16_t gl_ports_open_to_groups(const struct gl_installed_node *node,
                                 unsigned position);

#endif
