/* A deterministic simulation: the shipped engine, a fake fabric and a fake
 * subnet manager in one thread, with one seed behind every choice.
 *
 * fabric.c plays the switches, manager.c does what OpenSM does around the
 * engine, faults.c makes trouble before any packet, and oracle.c judges after
 * every packet.  The oracle shares no code with the engine or the verifier. */
#ifndef TEST_SOAK_WORLD_H
#define TEST_SOAK_WORLD_H

#include "base/util.h"
#include "engine/engine.h"

enum { MOST_SWITCHES = 20, MOST_NODES = 64, MOST_PORTS = 20, N_LIDS = 256 };
enum { N_MFT_BLOCKS = 2, N_POSITIONS = 2, N_GROUPS = 3, MOST_IN_FLIGHT = 8 };
enum { N_ARBITRATION_ENTRIES = 8, N_MANAGERS = 2, MOST_DRAINS = 8 };

typedef uint16_t mft_table[N_MFT_BLOCKS][N_POSITIONS][GL_MFT_BLOCK];

struct port {
    struct node *peer; /* Where its cable leads, even while it is unplugged. */
    uint8_t peer_port, state, vls;
    bool is_unplugged;
    bool is_mute; /* No discovery learns its state. */
    struct gl_vl_weight arbitration[GL_N_PRIORITIES][N_ARBITRATION_ENTRIES];
};

struct node {
    uint64_t guid;
    uint16_t lid, top;
    uint8_t n_ports;
    bool is_switch, is_off, is_silent;
    uint8_t refused; /* A bit for each attribute. */
    uint8_t groups;  /* A bit for each that it has joined. */
    struct port ports[MOST_PORTS + 1];
    uint8_t lft[N_LIDS];
    mft_table mft;
    gl_sl2vl sl2vl[MOST_PORTS + 1][MOST_PORTS + 1]; /* [in][out] */
};

struct drains {
    struct gl_part parts[MOST_DRAINS];
    uint32_t count;
};

/* What outlives a manager on its host. */
struct disk {
    struct gl_sl_state sls;
    struct drains listed, own;
    bool has_fresh_marker;
};

struct manager {
    struct gl_engine *engine; /* NULL while none runs. */
    struct node *host;
    struct disk *disk;
    bool has_swept, is_killed, is_sweep_due, is_reroute_due, is_in_sweep;
    uint16_t traps[MOST_SWITCHES];
    size_t n_traps;
    struct gl_smp *in_flight[MOST_IN_FLIGHT];
    unsigned n_in_flight;
    mft_table mft_copies[MOST_SWITCHES];
};

/* What a seed has chosen to go wrong. */
enum trouble {
    CABLES,
    HOSTS,
    POWER,
    REBOOTS,
    SILENCE,
    MUTE_PORTS,
    REFUSALS,
    LOSSES,
    TRAPS,
    JOINS,
    DRAINS,
    NEW_LAYOUTS,
    NEW_CLASSES,
    TAMPERING,
    SKIPPED_EVENTS,
    NO_MEMORY,
    FAILED_SAVES,
    KILLS,
    FAILOVERS,
    OTHER_MANAGER,
    N_TROUBLES
};

struct world {
    uint64_t seed, random;
    bool traces;
    double now;
    struct node nodes[MOST_NODES]; /* Switches first. */
    unsigned n_nodes, n_switches;
    struct manager manager;
    struct disk disks[N_MANAGERS];
    struct gl_host host;

    struct gl_options options;
    unsigned vls;
    bool has_qos, takes_bulk;
    uint16_t named_sls; /* By the partitions; with QoS each is a class. */
    uint32_t troubles;  /* A bit for each; 0 once they have stopped. */
    unsigned packets_a_fault, loss_percent;

    /* What the oracle goes by. */
    uint8_t sls[MOST_SWITCHES][MOST_SWITCHES]; /* That clients hold. */
    bool is_tampered;   /* Tables differ unbeknown, until an audit. */
    bool is_tainted;    /* So there may be loops, until the status is green. */
    bool has_changed;   /* The fabric, since the last discovery began. */
    bool was_whole;     /* Then, and no packet has failed since. */
    bool lacked_routes; /* Then: to a switch that was to join, or in a group. */
    bool arrives[MOST_SWITCHES][MOST_NODES];

    const char *failure;
    uint64_t n_events, n_packets;
};

static inline unsigned pick(struct world *world, unsigned limit)
{
    return gl_random_below(&world->random, limit);
}

static inline bool has_trouble(const struct world *world, enum trouble trouble)
{
    return world->troubles >> trouble & 1;
}

static inline struct port *far_end(const struct port *port)
{
    return &port->peer->ports[port->peer_port];
}

static inline bool carries(const struct port *port)
{
    return port->peer && port->state >= GL_STATE_ARMED &&
           far_end(port)->state >= GL_STATE_ARMED &&
           GL_MAX(port->state, far_end(port)->state) == GL_STATE_ACTIVE;
}

/* A host's switch, or the switch itself. */
static inline const struct node *switch_of(const struct node *node)
{
    return node->is_switch ? node : node->ports[1].peer;
}

static inline unsigned mlid_offset(unsigned group)
{
    return group * (GL_MFT_BLOCK / 2 + 1);
}

#define FOR_EACH_NODE(NODE, WORLD, COUNT)                                      \
    for (struct node * (NODE) = (WORLD)->nodes;                                \
         (NODE) < (WORLD)->nodes + (WORLD)->COUNT; (NODE)++)

/* Traces where the engine is wrong about the switches.  Returns how many
 * multicast and SL2VL tables it wrongly takes as confirmed. */
unsigned trace_misbeliefs(const struct world *world);

/* Whether a group crosses a link that the engine takes it to keep off. */
bool has_unproved_groups(const struct world *world);

void trace(const struct world *world, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* fabric.c */
void build_fabric(struct world *world, const char *spec);
void wipe(struct world *world, struct node *node);

/* Takes the link down, and lets it train if its cable and both ends allow. */
void retrain(struct world *world, struct node *node, unsigned number);

/* NULL unless a directed route leads to a node that answers. */
struct node *follow_route(const struct world *world,
                          const struct gl_directed_route *route);

/* Lets an SMP meet its fate, and has the oracle judge the result. */
void deliver(struct world *world, struct gl_smp *smp, union gl_payload *answer);

/* manager.c */
void start_manager(struct world *world, unsigned number);
void stop_manager(struct world *world);
void sweep(struct world *world);
void reroute(struct world *world);
void send_group(struct world *world, unsigned group);
void audit(struct world *world);

/* services.c */
void provide_host(struct world *world);

/* faults.c */
void make_fault(struct world *world);
void make_fault_by_chance(struct world *world);
void end_troubles(struct world *world);
bool is_lost(struct world *world);

/* oracle.c: each sets the world's 'failure', unless it has one. */
void judge_packet(struct world *world);
void judge_activation(struct world *world);
void judge_green(struct world *world);
void judge_rest(struct world *world);
void note_arrivals(struct world *world);
void fail(struct world *world, const char *failure);

#endif
