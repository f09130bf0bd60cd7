/* A copy of the tables that changes one entry at a time, and only safely.  It
 * knows how much traffic causes each dependency, and lists its moves. */
#ifndef GL_UPDATE_LEDGER_H
#define GL_UPDATE_LEDGER_H

#include "planner.h"

struct gl_dependency {
    gl_channel_id from, to;
    uint8_t vl, to_vl;
    bool stays;    /* The goal has it too. */
    bool is_fixed; /* By multicast, or a row that cannot move. */
    bool is_left;  /* By a move since the last release. */
    uint32_t next; /* Of those from the same lane by the same turn. */
    uint32_t next_left;
    float price;     /* The owner's to set. */
    uint64_t weight; /* Of the routes that cause it. */
};

struct gl_move_made {
    uint32_t row;
    gl_switch_id sw;
    uint8_t port, old_port;
    bool halts; /* The route arrived before, and does not after. */

    /* Between two releases all moves are safe beside each other's dependencies,
     * so those of different rows may be made in any order. */
    bool follows_release;
};

struct gl_ledger {
    struct gl_planner *planner;
    const struct gl_fabric *fabric;
    uint8_t *ports; /* Laid out like the snapshot's. */

    struct gl_dependency *dependencies; /* Number 0 stands for none. */
    struct gl_move_made *moves;
    uint32_t n_dependencies, n_moves;

    /* What gl_ledger_fix() is to make.  The owner takes them off. */
    uint32_t *reserved, n_reserved;

    /* What the latest call has listed. */
    uint32_t *route, n_route;
    gl_switch_id *branch;
    uint32_t n_branch;

    /* Why gl_ledger_move() has refused: a dependency of the route from this
     * switch would close a cycle, which gl_ledger_list_cycle() tells. */
    gl_switch_id refused_sender;

    int64_t effort; /* Counts down. */

    uint32_t *first_dependency; /* By gl_dependency_at(). */
    uint16_t *fixed;
    uint32_t room_for_dependencies, room_for_moves;
    uint32_t first_left;
    bool has_released;
    struct gl_arena memory; /* A failure shows here, and ends the effort. */
};

/* Takes over the dependencies of a started planner that moves everyone, has no
 * loop, and whose open rows hold no circle and nothing unsure.  Only those rows
 * may move.  Release 'memory' whatever the result. */
bool gl_ledger_init(struct gl_ledger *ledger, struct gl_planner *planner,
                    int64_t effort);

/* Reserves the dependencies that multicast on these channels would add. Returns
 * false if memory has run out. */
bool gl_ledger_reserve_tree(struct gl_ledger *ledger, const bool *in_tree);

static inline uint8_t *gl_ledger_row(const struct gl_ledger *ledger,
                                     uint32_t row)
{
    return ledger->ports + (size_t)row * ledger->fabric->n_switches;
}

/* Routes between hosts weigh far more than those of switches. */
uint32_t gl_weight_of_route(const struct gl_ledger *ledger, uint32_t row,
                            gl_switch_id from);

/* These three list the dependencies of a route or of the latest refusal's cycle
 * in 'route', and a switch and all behind it, nearest first, in 'branch'. */
void gl_ledger_list_route(struct gl_ledger *ledger, uint32_t row,
                          const uint8_t *ports, gl_switch_id from);
void gl_ledger_list_cycle(struct gl_ledger *ledger);
void gl_ledger_list_branch(struct gl_ledger *ledger, uint32_t row,
                           gl_switch_id top);

/* The hops from a switch to the row's port, or GL_NONE if the route fails or
 * passes 'shunned'. */
uint32_t gl_ledger_hops(struct gl_ledger *ledger, uint32_t row,
                        gl_switch_id from, gl_switch_id shunned);

/* Gives the top of 'branch' a port, unless that closes a credit loop.  The port
 * may not lead into the branch.  GL_NO_PORT always succeeds. */
bool gl_ledger_move(struct gl_ledger *ledger, uint32_t row, uint8_t port);

/* Takes back the moves since 'n_moves' was 'mark'.  No dependency may have been
 * fixed since. */
void gl_ledger_undo(struct gl_ledger *ledger, uint32_t mark);

/* Frees the dependencies that moves have left. */
void gl_ledger_release(struct gl_ledger *ledger);

/* Makes a dependency for good, unless it closes a cycle. */
bool gl_ledger_fix(struct gl_ledger *ledger, uint32_t dependency);

#endif
