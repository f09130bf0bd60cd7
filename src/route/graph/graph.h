/* The fabric as the router sees it.  A link is one direction of a cable.
 * Parallel links form an arc, and turns are about arcs: any link of an arc may
 * carry any of its traffic, so losing one cannot break a layer.  An arc goes by
 * its first link.  Immutable, and owned by the arena it came from. */
#ifndef GL_ROUTE_GRAPH_H
#define GL_ROUTE_GRAPH_H

#include "model/site.h"
#include "shape/shape.h"

/* In hops, where all cycles have even lengths. */
enum { GL_LEAST_DETOUR = 2 };

struct gl_link {
    const struct gl_link *reverse, *arc;
    const struct gl_link *next_cable; /* To the same neighbour, in a ring. */
    uint32_t id;                      /* For arrays "by link". */
    uint32_t first_turn;              /* Those into its arc lie together. */
    float slowness; /* The fastest rate over its own, unless unprofiled. */
    uint16_t from, to;
    uint8_t port, return_port;
    uint8_t exit, entry;     /* Its arc's number at either end. */
    uint8_t cable, n_cables; /* To this neighbour; alike at both ends. */
    uint8_t axis;            /* On a grid, else GL_NO_AXIS. */
};

struct gl_adjacency {
    const struct gl_link *links; /* One for each arc, then the other cables. */
    const struct gl_link **at_port;
    uint8_t n_arcs, n_links, n_ports;
    bool is_drained; /* Only the escape tree may pass through. */
};

struct gl_graph {
    const struct gl_fabric *fabric;
    const struct gl_hops *hops;
    const struct gl_shape *shape;
    uint32_t n_switches, n_links, n_arcs, n_turns;
    struct gl_link *links;
    struct gl_adjacency *adjacency; /* By switch. */
    bool has_equal_links, has_trunks, has_drained_switches;
};

/* With 'by_cable', every link is an arc of its own.  Returns false if 'memory'
 * runs out. */
bool gl_graph_init(struct gl_graph *graph, const struct gl_fabric *fabric,
                   const struct gl_hops *hops, const struct gl_shape *shape,
                   const struct gl_site *site, bool by_cable,
                   struct gl_arena *memory);

/* NULL unless the port leads to another switch. */
static inline const struct gl_link *gl_link_at(const struct gl_graph *graph,
                                               gl_switch_id sw, unsigned port)
{
    const struct gl_adjacency *adjacent = &graph->adjacency[sw];

    return port <= adjacent->n_ports ? adjacent->at_port[port] : NULL;
}

static inline bool gl_is_tree(const struct gl_graph *graph)
{
    return graph->shape->kind == GL_SHAPE_TREE;
}

static inline bool gl_is_grid(const struct gl_graph *graph)
{
    return graph->shape->kind == GL_SHAPE_GRID;
}

/* On a tree.  Switches of one level rank by GUID. */
static inline bool gl_climbs(const struct gl_graph *graph,
                             const struct gl_link *link)
{
    const uint8_t *level = graph->shape->level;

    return level[link->to] != level[link->from]
               ? level[link->to] > level[link->from]
               : link->to > link->from;
}

static inline bool gl_is_down_up(const struct gl_graph *graph,
                                 const struct gl_link *in,
                                 const struct gl_link *out)
{
    return !gl_climbs(graph, in) && gl_climbs(graph, out);
}

/* Whether a turn may be part of a path that has no down-up turn. */
static inline bool gl_goes_up_then_down(const struct gl_graph *graph,
                                        const struct gl_link *in,
                                        const struct gl_link *out)
{
    return in->from != out->to && !gl_is_down_up(graph, in, out) &&
           !graph->adjacency[out->from].is_drained;
}

#define GL_FOR_EACH_OF(LINK, FIRST, COUNT)                                     \
    for (const struct gl_link *LINK = (FIRST), *LINK##_end = (LINK) + (COUNT); \
         (LINK) < LINK##_end; (LINK)++)

/* These reevaluate their arguments. */
#define GL_FOR_EACH_LINK(LINK, GRAPH, SW)                                      \
    GL_FOR_EACH_OF (LINK, (GRAPH)->adjacency[SW].links,                        \
                    (GRAPH)->adjacency[SW].n_links)
#define GL_FOR_EACH_ARC(ARC, GRAPH, SW)                                        \
    GL_FOR_EACH_OF (ARC, (GRAPH)->adjacency[SW].links,                         \
                    (GRAPH)->adjacency[SW].n_arcs)
#define GL_FOR_ALL_LINKS(LINK, GRAPH)                                          \
    GL_FOR_EACH_OF (LINK, (GRAPH)->links, (GRAPH)->n_links)

/* Visits every turn, as two arcs, in the order of their numbers. */
#define GL_FOR_EACH_TURN(IN, OUT, GRAPH)                                       \
    GL_FOR_ALL_LINKS (OUT, GRAPH)                                              \
        for (const struct gl_link *                                            \
                 IN##_back = (GRAPH)->adjacency[(OUT)->from].links,            \
                *IN##_end =                                                    \
                    IN##_back + (GRAPH)->adjacency[(OUT)->from].n_arcs,        \
                *(IN) = NULL;                                                  \
             (OUT) == (OUT)->arc && IN##_back < IN##_end &&                    \
             ((IN) = IN##_back->reverse, 1);                                   \
             IN##_back++)

static inline uint32_t gl_turn_number(const struct gl_link *in,
                                      const struct gl_link *out)
{
    return out->first_turn + in->entry;
}

#endif
