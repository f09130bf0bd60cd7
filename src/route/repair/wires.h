/* Finished tables, opened for changes to single entries.  Work on them follows
 * paths and never passes over a table.
 *
 * A wire is a channel of the earlier fabric, which may be lost by now.  A row
 * is one of the run's trees, with ports in the place of exits. */
#ifndef GL_ROUTE_WIRES_H
#define GL_ROUTE_WIRES_H

#include "route/trees/run.h"

struct gl_wire {
    double load;
    /* The last row to add flow, and how much.  Flows to one LID cannot collide.
     */
    const uint8_t *row;
    float grown;
    float slowness;
    gl_arc_id arc; /* Today's, or GL_NONE if the wire is lost. */
    gl_turn_id first_turn;
    gl_switch_id from, to;
    uint8_t exit, return_exit, port, return_port;
};

struct gl_wires {
    struct gl_run *run;
    const struct gl_fabric *before;
    struct gl_wire *all;
    gl_channel_id *at_port; /* [switch * n_ports + port] */
    size_t n_ports;
    gl_states state_of_sl[GL_N_SLS];

    float per_mean, per_peak; /* Reciprocals of load over rate. */

    /* The wires that come first take the room in the layers.  A retry takes
     * them in reverse, and is thriftier with new turns. */
    bool is_retry;

    int64_t effort; /* Counts down the hops walked. */

    /* The switches being worked on, and by switch what leaves them. */
    gl_switch_id *branch;
    float *flow;
    gl_states *needs;
};

/* What a switch asks of a new path. */
struct gl_request {
    gl_switch_id sw;
    float flow;
    gl_states needs;
    unsigned most_hops;
    float most_price;
    float new_turns_price;
    const struct gl_wire *shunned; /* May be NULL. */
    uint8_t favourite;             /* A port that is a little cheaper. */
};

/* Returns false if the run's memory runs out. */
bool gl_wires_init(struct gl_wires *wires, struct gl_run *run,
                   const struct gl_fabric *before, const double *load);

/* Allows so many hops for each entry of the tables, and some more. */
void gl_renew_wire_effort(struct gl_wires *wires, float per_entry);

/* Sets the run's 'load'. */
void gl_sum_arc_loads(const struct gl_wires *wires);

/* Appends 'top' and then the switches behind it to the first 'count' in
 * 'branch', and returns the new count. */
uint32_t gl_list_branch(struct gl_wires *wires, const struct gl_tree *row,
                        gl_switch_id top, uint32_t count);

/* Fills 'flow' and 'needs' for one such branch. */
void gl_sum_branch(struct gl_wires *wires, const struct gl_tree *row,
                   uint32_t count);

/* Adds 'flow' to every wire on the path from 'sw', and returns its hops. */
unsigned gl_add_flow(struct gl_wires *wires, const struct gl_tree *row,
                     gl_switch_id sw, float flow);

/* ports.c */

/* The price of sending 'flow', which is not counted, on the path from 'sw'. */
float gl_price_of_path(struct gl_wires *wires, const struct gl_tree *row,
                       gl_switch_id sw, float flow);

/* Gives the switch the cheapest port that meets the request and whose turns the
 * layers take, if there is one.  The 'needs' of its children must be filled.
 * Leaves the loads to the caller. */
bool gl_choose_port(struct gl_wires *wires, const struct gl_tree *row,
                    const struct gl_request *request);

static inline struct gl_wire *gl_wire_from(const struct gl_wires *wires,
                                           const struct gl_tree *row,
                                           gl_switch_id sw)
{
    return &wires->all[wires->at_port[sw * wires->n_ports + row->exits[sw]]];
}

static inline float gl_usage(const struct gl_wire *wire)
{
    return (float)wire->load * wire->slowness;
}

static inline float gl_own_flow(const struct gl_wires *wires,
                                const struct gl_tree *row, gl_switch_id sw)
{
    return wires->run->graph->hosts[sw] * row->weight;
}

static inline gl_states gl_own_needs(const struct gl_wires *wires,
                                     const struct gl_tree *row, gl_switch_id sw)
{
    return wires->state_of_sl[gl_pair_sl(wires->run->routing, row->root, sw)];
}

#define GL_FOR_EACH_WIRE(WIRE, WIRES, SW)                                      \
    for (struct gl_wire * (WIRE) =                                             \
             (WIRES)->all + (WIRES)->before->first_out[SW],                    \
                          *WIRE##_end = (WIRES)->all +                         \
                                        (WIRES)->before->first_out[(SW) + 1];  \
         (WIRE) < WIRE##_end; (WIRE)++)

/* regrow.c: reroutes all that crossed a lost wire.  False if some switch finds
 * no path in time, which leaves the tables unusable, or if the run's memory
 * fails. */
bool gl_regrow(struct gl_wires *wires, const struct gl_forest *rows);

/* unstick.c: the same for 'firsts', a row for each switch, where that has
 * failed.  It may evict turns that other rows take. */
bool gl_unstick(struct gl_wires *wires, const struct gl_forest *firsts);

/* relieve.c: moves paths off overloaded wires.  False if memory runs out. */
bool gl_relieve(struct gl_wires *wires, const struct gl_forest *rows);

#endif
