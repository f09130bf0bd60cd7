/* The graph behind gl_layers and its incremental topological order.  A node is
 * lane * n_arcs + arc. */
#ifndef GL_ROUTE_ORDER_H
#define GL_ROUTE_ORDER_H

#include "layers.h"

#define GL_RANK_STEP (UINT64_C(1) << 38)
#define GL_RANK_FLOOR (UINT64_C(1) << 62)

enum gl_heading { GL_FORWARD, GL_BACKWARD };
enum { GL_MOST_NEIGHBOURS = GL_MAX_PORTS * GL_N_SLS };

/* The exits of one switch that the current search has looked at. */
struct gl_visited_exits {
    uint64_t exits[2]; /* By heading. */
    uint32_t search;
};

static inline uint32_t gl_count_nodes(const struct gl_layers *layers)
{
    return layers->graph->n_arcs * layers->n_lanes;
}

static inline uint32_t gl_node_of(const struct gl_layers *layers, gl_arc_id arc,
                                  unsigned state)
{
    return layers->lane_of[layers->axis[arc]][state] * layers->graph->n_arcs +
           arc;
}

/* Of a packet that crossed 'in' in 'state' and goes on by 'out'. */
static inline uint32_t gl_node_after(const struct gl_layers *layers,
                                     gl_arc_id in, gl_arc_id out,
                                     unsigned state)
{
    return gl_node_of(layers, out, layers->colour ? layers->colour[in] : state);
}

/* Lists the nodes that 'node' waits for, or that wait for it. */
unsigned gl_list_neighbours(const struct gl_layers *layers, uint32_t node,
                            enum gl_heading heading, uint32_t *neighbours);

/* Ranks 'from' below 'to', unless 'to' leads to 'from'.  Gives up when the
 * layers' effort falls to 'last_effort'. */
bool gl_put_in_order(struct gl_layers *layers, uint32_t from, uint32_t to,
                     int64_t last_effort);

#endif
