/* Follows the tables from all switches to one LID at once. */
#ifndef GL_VERIFY_WALK_H
#define GL_VERIFY_WALK_H

#include "verify/trace.h"

/* Where a port leads.  Anything but another switch is switch n_switches. */
struct gl_next_hop {
    gl_switch_id to;
    gl_channel_id channel;
};

/* What the walks over one set of tables share. */
struct gl_atlas {
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    struct gl_next_hop *next_hop_of_port; /* Like channel_of_port. */
    gl_switch_id *island;  /* By switch: its island's first switch. */
    uint32_t *island_size; /* By that first switch. */
    uint8_t *hosts_at;     /* By switch: those that run jobs. */
    uint32_t n_islands, n_ports, n_hosts;
};

/* The routes to one LID.  Each thread needs its own. */
struct gl_walk {
    gl_switch_id root;   /* GL_NONE if even its own switch misses the LID. */
    uint32_t n_senders;  /* Switches that reach the LID, the root aside. */
    gl_switch_id *order; /* Those, each before its next switch. */
    struct gl_next_hop *steps;
    uint32_t *lengths; /* By switch, in hops; GL_NONE unless it arrives. */
    uint32_t longest;
    uint32_t n_lost; /* Switches of the root's island that do not reach it. */

    bool is_sorted;   /* By length, so 'order' suits other routes as long. */
    uint32_t *places; /* Scratch space. */
};

/* Failure shows in 'memory'. */
void gl_atlas_init(struct gl_atlas *atlas, const struct gl_fabric *fabric,
                   const struct gl_routing *routing, struct gl_arena *memory);
void gl_walk_init(struct gl_walk *walk, const struct gl_fabric *fabric,
                  struct gl_arena *memory);

/* 'row' is one of those of 'to'.  Quickest if the walk before it had routes of
 * the same lengths, as the LIDs of one switch mostly do. */
void gl_walk_to(struct gl_walk *walk, const struct gl_atlas *atlas,
                const struct gl_end *to, uint32_t row);

enum { GL_ROWS_REMEMBERED = 8 };

/* The rows lately walked for the LIDs of one switch. */
struct gl_recent_rows {
    const uint8_t *ports[GL_ROWS_REMEMBERED];
    unsigned count;
};

static inline void gl_remember_row(struct gl_recent_rows *recent,
                                   const uint8_t *ports)
{
    recent->ports[recent->count++ % GL_ROWS_REMEMBERED] = ports;
}

/* Whether 'ports' differs from one of them only in a correct last hop. */
bool gl_row_repeats(const struct gl_recent_rows *recent, const uint8_t *ports,
                    const struct gl_end *to, uint32_t n_switches);

/* 'threads', within range, and fewer if the tables are too small to pay. */
unsigned gl_threads_worth(const struct gl_fabric *fabric, unsigned threads);

static inline struct gl_next_hop
gl_next_hop_at(const struct gl_fabric *fabric,
               const struct gl_next_hop *next_hop_of_port, gl_switch_id sw,
               unsigned port)
{
    const struct gl_switch *at = &fabric->switches[sw];

    return next_hop_of_port[at->first_port + (port <= at->n_ports ? port : 0)];
}

#endif
