/* A topological order of the CDG: the rank of a vertex rises along every
 * dependency.  A new one that agrees with the order needs no search. */
#ifndef GL_ROUTE_ORDER_H
#define GL_ROUTE_ORDER_H

#include "cdg.h"

typedef struct {
    uint32_t link : 28, lane : 4;
} gl_vertex_id;

enum gl_heading { GL_FORWARD, GL_BACKWARD };
enum { GL_MOST_NEIGHBOURS = GL_MAX_PORTS * GL_N_SLS };

struct gl_vertex {
    int64_t rank;

    /* By heading: the arcs, by number modulo 64, that it may have turns with.
     */
    uint64_t hints[2];
    uint32_t mark;
};

struct gl_order {
    struct gl_vertex *vertices; /* By gl_vertex_number(). */
    gl_vertex_id *found[2];
    uint32_t *in_degree;
    struct gl_visited *visited; /* By switch. */
    uint32_t search;
    unsigned n_used_lanes; /* Memory of the others is never touched. */
    bool is_ranked;        /* The ranks suit some earlier turns. */
};

/* Returns NULL if 'memory' runs out. */
struct gl_order *gl_order_create(const struct gl_graph *graph, unsigned n_lanes,
                                 struct gl_arena *memory);

static inline size_t gl_vertex_number(const struct gl_route_cdg *cdg,
                                      gl_vertex_id id)
{
    return (size_t)id.lane * cdg->graph->n_links + id.link;
}

static inline struct gl_vertex *gl_vertex(const struct gl_route_cdg *cdg,
                                          gl_vertex_id id)
{
    return &cdg->order->vertices[gl_vertex_number(cdg, id)];
}

static inline gl_vertex_id gl_vertex_of(const struct gl_link *arc,
                                        unsigned lane)
{
    return (gl_vertex_id){arc->id & 0xfffffffU, lane & 0xfU};
}

static inline gl_vertex_id
gl_vertex_before(const struct gl_route_cdg *cdg,
                 struct gl_turn_dependency dependency)
{
    return gl_vertex_of(dependency.in,
                        gl_lane(cdg, dependency.in, dependency.state));
}

static inline gl_vertex_id gl_vertex_after(const struct gl_route_cdg *cdg,
                                           struct gl_turn_dependency dependency)
{
    unsigned state = gl_state_after(
        cdg, gl_turn(cdg, dependency.in, dependency.out), dependency.state);

    return gl_vertex_of(dependency.out, gl_lane(cdg, dependency.out, state));
}

/* The order must hear of each turn that becomes allowed, and may hear when
 * none is. */
void gl_order_note(struct gl_route_cdg *cdg,
                   struct gl_turn_dependency dependency);
void gl_order_forget(struct gl_route_cdg *cdg);

/* Lists the allowed turns out of a vertex or into it. */
unsigned gl_list_dependencies(const struct gl_route_cdg *cdg, gl_vertex_id id,
                              enum gl_heading heading,
                              struct gl_turn_dependency *list);

/* After gl_order_forget(): notes all allowed turns and ranks all vertices anew.
 * Returns false if the turns hold a cycle. */
bool gl_order_rank(struct gl_route_cdg *cdg);

/* Moves vertices until a turn rises, unless it would close a cycle.  Gives up
 * when the CDG's effort falls to 'last_effort'. */
bool gl_put_in_order(struct gl_route_cdg *cdg,
                     struct gl_turn_dependency dependency, int64_t last_effort);

#endif
