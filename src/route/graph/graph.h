/* The fabric as the router sees it.  Parallel cables are one arc: paths and
 * layers are about arcs, so any cable of an arc may carry any of its traffic
 * and losing one cannot break a layer. */
#ifndef GL_ROUTE_GRAPH_H
#define GL_ROUTE_GRAPH_H

#include "shape/shape.h"

typedef uint32_t gl_arc_id;
typedef uint32_t gl_turn_id; /* Two arcs, one after the other. */

/* An exit is an arc's number among those that leave its switch. */
enum { GL_NO_EXIT = 0xff };

struct gl_arc {
    gl_switch_id from, to;
    gl_arc_id reverse;
    gl_turn_id first_turn; /* Those into it lie together, since routes merge. */
    uint32_t first_cable;
    uint8_t n_cables, exit, return_exit;
};

struct gl_graph {
    const struct gl_fabric *fabric;
    const struct gl_hops *hops;
    const struct gl_shape *shape;
    uint32_t n_switches, n_arcs, n_turns, fastest_rate;
    struct gl_arc *arcs;  /* By switch, then by neighbour. */
    uint16_t *heads;      /* By arc: its 'to', packed for the hottest loops. */
    float *slowness;      /* By arc: the fastest cable's rate over its total. */
    gl_arc_id *first_arc; /* By switch, with one entry past the last. */
    gl_channel_id *cables;
    gl_arc_id *arc_of_channel;
    bool has_equal_arcs; /* In rate. */
    float *hosts;        /* By switch. */
    uint8_t *n_hosts;    /* The same, for loops that vectorise. */

    /* Loads are kept by arc and, on grids, after that by turn. */
    uint32_t n_loads;
};

/* Returns false if 'memory' runs out. */
bool gl_graph_init(struct gl_graph *graph, const struct gl_fabric *fabric,
                   const struct gl_hops *hops, const struct gl_shape *shape,
                   struct gl_arena *memory);

/* GL_NO_EXIT unless the port leads to another switch. */
uint8_t gl_exit_at_port(const struct gl_graph *graph, gl_switch_id sw,
                        unsigned port);

/* Whether jobs send from here.  A lone host above a tree's leaves is an
 * aggregation node, whose paths need only be safe. */
bool gl_carries_jobs(const struct gl_graph *graph, gl_switch_id sw);

static inline gl_turn_id gl_turn(const struct gl_graph *graph, gl_arc_id in,
                                 gl_arc_id out)
{
    return graph->arcs[out].first_turn + graph->arcs[in].return_exit;
}

/* On a grid. */
static inline unsigned gl_axis_of_arc(const struct gl_graph *graph,
                                      gl_arc_id arc)
{
    return graph->shape
        ->axis_of_channel[graph->cables[graph->arcs[arc].first_cable]];
}

static inline bool gl_has_turn_loads(const struct gl_graph *graph)
{
    return graph->n_loads > graph->n_arcs;
}

static inline uint32_t gl_turn_load(const struct gl_graph *graph, gl_arc_id in,
                                    gl_arc_id out)
{
    return graph->n_arcs + gl_turn(graph, in, out);
}

#define GL_FOR_EACH_ARC(ARC, GRAPH, SW)                                        \
    for (gl_arc_id ARC = (GRAPH)->first_arc[SW],                               \
                   ARC##_end = (GRAPH)->first_arc[(SW) + 1];                   \
         (ARC) < ARC##_end; (ARC)++)

#endif
