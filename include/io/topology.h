/* A fabric as operators know it: named nodes, their ports and their cables. */
#ifndef GL_IO_TOPOLOGY_H
#define GL_IO_TOPOLOGY_H

#include "io/speed.h"
#include "model/fabric.h"

enum { GL_MAX_LMC = 7 };

enum gl_node_kind { GL_NODE_SWITCH, GL_NODE_ADAPTER, GL_NODE_ROUTER };

enum gl_port_trouble {
    GL_PORT_FINE,
    GL_PORT_UNREAD,   /* Its node did not answer for it. */
    GL_PORT_SILENT,   /* It is up, but whatever is behind did not answer. */
    GL_PORT_INACTIVE, /* Its link is up, but carries no data yet. */
};

/* Each 'line' is where the source says so, for messages; 0 if it has none. */
struct gl_port {
    uint64_t guid, peer_guid; /* The second is 0 if not known. */
    struct gl_ib_node *peer;  /* NULL without a cable. */
    uint8_t peer_port, lmc;
    uint16_t lid, peer_lid; /* 0 if not known. */
    struct gl_link_mode mode;
    bool negotiates; /* 'mode' is the port's best, not the link's own. */
    uint8_t trouble; /* An enum gl_port_trouble. */
    unsigned line;

    /* Where the source has these in place of numbers; otherwise NULL. */
    const char *label, *peer_label;
};

struct gl_ib_node {
    const char *id;          /* What the source calls it. */
    const char *description; /* Printable text; NULL until it is described. */
    const char *name;        /* To show: the description, unless mapped. */
    bool has_namesake;       /* Another node has the same name. */
    bool is_aggregator;
    enum gl_node_kind kind;
    uint64_t guid;
    unsigned n_ports, port_room;
    struct gl_port *ports; /* 0 to n_ports; a switch's LID is on port 0. */
    unsigned line;
};

struct gl_topology {
    const char *source; /* Such as a file name. */

    /* Once finished: switches by GUID, so that a gl_switch_id is an index,
     * then the other nodes by GUID. */
    struct gl_ib_node **nodes;
    uint32_t n_nodes, n_switches;
    uint32_t n_end_ports;     /* Cabled ports of adapters and routers. */
    uint32_t n_links;         /* Between switch ports, loopback included. */
    uint32_t n_guessed_modes; /* Links with no known speed or width. */
    uint32_t n_uneven_modes;  /* Links whose ends disagree on them. */
    unsigned uneven_line;     /* Of the first of those. */
    unsigned loose_line;      /* The first with words that ibsim ignores. */
    unsigned counted_line;    /* The first with a port numbered by its place. */
    uint32_t n_unanswered; /* Ports that the tool which wrote it gave up on. */

    void *index; /* Of nodes by id. */
    struct gl_arena memory;
};

/* Reads ibnetdiscover output, its port list, iblinkinfo output, an ibsim net
 * file, ibdiagnet2.net_dump or opensm-subnet.lst from 'path' ("-" is standard
 * input), gzipped or not. Returns a finished topology for gl_topology_free(),
 * or NULL. */
struct gl_topology *gl_topology_read(const char *path, struct gl_error *err);
void gl_topology_free(struct gl_topology *topology);

/* To build one: create it, describe every node and both ends of every cable in
 * any order, then finish it. */
struct gl_topology *gl_topology_create(const char *source,
                                       struct gl_error *err);

/* Returns the node called 'id', which is added if it is new. */
struct gl_ib_node *gl_topology_node(struct gl_topology *topology,
                                    const char *id, unsigned line,
                                    struct gl_error *err);

/* The same, with the id that ibnetdiscover would use. */
struct gl_ib_node *gl_topology_node_by_guid(struct gl_topology *topology,
                                            enum gl_node_kind kind,
                                            uint64_t guid, unsigned line,
                                            struct gl_error *err);

/* Gives 'node' at least 'n_ports' ports and, the first time, a description. */
bool gl_topology_describe(struct gl_topology *topology, struct gl_ib_node *node,
                          const char *description, uint64_t n_ports,
                          unsigned line, struct gl_error *err);

/* Records one end of a cable. */
bool gl_topology_plug(const struct gl_topology *topology,
                      struct gl_ib_node *node, uint64_t number,
                      const struct gl_port *port, struct gl_error *err);

/* Fails if a node or a cable's end is missing or two facts disagree. */
bool gl_topology_finish(struct gl_topology *topology, struct gl_error *err);

/* Gives each adapter and router port 2^lmc LIDs, or with GL_KEEP_LMC as many as
 * it has, and LIDs to ports that have none.  Base LIDs stay if the new ranges
 * fit; otherwise all are assigned afresh, in GUID order. */
enum { GL_KEEP_LMC = GL_MAX_LMC + 1 };
bool gl_topology_assign_lids(struct gl_topology *topology, unsigned lmc,
                             struct gl_error *err);

/* Returns a fabric for gl_fabric_free().  Every port needs its LIDs first. */
struct gl_fabric *gl_topology_fabric(const struct gl_topology *topology,
                                     struct gl_error *err);

/* Renames nodes from a file of lines such as: 0x0002c9 "name".  Then, and also
 * if 'path' is NULL, sets each node's 'has_namesake'. */
bool gl_topology_map_names(struct gl_topology *topology, const char *path,
                           struct gl_error *err);

/* NULL if no node has that node GUID. */
struct gl_ib_node *gl_topology_find(const struct gl_topology *topology,
                                    uint64_t guid);

static inline bool gl_port_has_lids(const struct gl_ib_node *node,
                                    unsigned number)
{
    return node->kind == GL_NODE_SWITCH ? number == 0
                                        : node->ports[number].peer != NULL;
}

/* The node that owns an end of the topology's fabric. */
static inline struct gl_ib_node *
gl_node_of_end(const struct gl_topology *topology, const struct gl_end *end)
{
    struct gl_ib_node *sw = topology->nodes[end->sw];

    return end->port ? sw->ports[end->port].peer : sw;
}

/* The number of that end's port on its own node. */
static inline unsigned gl_port_of_end(const struct gl_topology *topology,
                                      const struct gl_end *end)
{
    return topology->nodes[end->sw]->ports[end->port].peer_port;
}

#endif
