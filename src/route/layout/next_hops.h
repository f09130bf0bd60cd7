/* The next hops open to one direction of a pair, among the first bases, and
 * the layers that each fits.  Not for folding by turn. */
#ifndef GL_ROUTE_NEXT_HOPS_H
#define GL_ROUTE_NEXT_HOPS_H

#include "route/trees/draft.h"

enum { GL_NO_LENGTH = 0xff };

struct gl_hop_option {
    const struct gl_link *link;
    float price;
    gl_states allowed, refused;
    uint8_t length;
};

struct gl_direction {
    const struct gl_tree *tree;
    gl_switch_id from;
    uint8_t *length;              /* Of every switch's path in 'tree'. */
    gl_states allowed, unrefused; /* On some way. */
    unsigned n_next_hops;
    struct gl_hop_option
        next_hops[GL_MAX_PORTS]; /* Shortest first, then cheapest. */
};

/* The lengths of all the first bases' paths: [root * n_switches + switch]. */
struct gl_lengths {
    uint8_t *matrix;
    unsigned longest;
};

struct gl_pair {
    uint16_t a, b;
};

/* Steps from {0, 0} through all pairs with a below b.  It goes by squares,
 * whose trees fit the cache. */
static inline bool gl_next_pair(struct gl_pair *pair, uint32_t n_switches)
{
    enum { SIDE = 16 };
    uint32_t a = pair->a, b = pair->b;

    do {
        if (++b % SIDE == 0) {
            if (++a % SIDE) {
                b -= SIDE;
            } else if (b < n_switches) {
                a -= SIDE;
            } else {
                b = a;
            }
        }
    } while (a < n_switches + SIDE && (a >= b || b >= n_switches));
    *pair = (struct gl_pair){(uint16_t)a, (uint16_t)b};
    return a < n_switches;
}

/* Also sets the loads.  Returns false if 'memory' runs out. */
bool gl_measure_bases(struct gl_draft *draft, struct gl_lengths *lengths,
                      struct gl_arena *memory);

/* Lists the way that 'from' takes now, if any, and all others of at most
 * 'most_hops'. */
void gl_list_next_hops(const struct gl_draft *draft,
                       const struct gl_lengths *lengths,
                       struct gl_direction *direction, gl_switch_id from,
                       gl_switch_id root, unsigned most_hops);

#endif
