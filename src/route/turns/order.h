/* The graph of waits behind gl_turns, and its topological order.  A node is a
 * lane of an arc, and its rank rises along every allowed turn. */
#ifndef GL_ROUTE_ORDER_H
#define GL_ROUTE_ORDER_H

#include "turns.h"

typedef struct {
    uint32_t link : 28, lane : 4;
} gl_node_id;

enum gl_heading { GL_FORWARD, GL_BACKWARD };
enum { GL_MOST_NEIGHBOURS = GL_MAX_PORTS * GL_N_SLS };

struct gl_node {
    int64_t rank;

    /* By heading: the arcs, by number modulo 64, that it may have turns with.
     */
    uint64_t hints[2];
    uint32_t mark;
};

struct gl_order {
    struct gl_node *nodes; /* By gl_node_number(). */
    gl_node_id *found[2];
    uint32_t *waiters;
    struct gl_visited *visited; /* By switch. */
    uint32_t search;
    unsigned n_used_lanes; /* Memory of the others is never touched. */
    bool is_ranked;        /* The ranks suit some earlier turns. */
};

/* Returns NULL if 'memory' runs out. */
struct gl_order *gl_order_create(const struct gl_graph *graph, unsigned n_lanes,
                                 struct gl_arena *memory);

static inline size_t gl_node_number(const struct gl_turns *turns, gl_node_id id)
{
    return (size_t)id.lane * turns->graph->n_links + id.link;
}

static inline struct gl_node *gl_node(const struct gl_turns *turns,
                                      gl_node_id id)
{
    return &turns->order->nodes[gl_node_number(turns, id)];
}

static inline gl_node_id gl_node_of(const struct gl_link *arc, unsigned lane)
{
    return (gl_node_id){arc->id & 0xfffffffU, lane & 0xfU};
}

static inline gl_node_id gl_node_before(const struct gl_turns *turns,
                                        struct gl_passage passage)
{
    return gl_node_of(passage.in, gl_lane(turns, passage.in, passage.state));
}

static inline gl_node_id gl_node_after(const struct gl_turns *turns,
                                       struct gl_passage passage)
{
    unsigned state = gl_state_after(
        turns, gl_turn(turns, passage.in, passage.out), passage.state);

    return gl_node_of(passage.out, gl_lane(turns, passage.out, state));
}

/* The order must hear of each turn that becomes allowed, and may hear when
 * none is. */
void gl_order_note(struct gl_turns *turns, struct gl_passage passage);
void gl_order_forget(struct gl_turns *turns);

/* Lists the allowed turns out of a node or into it. */
unsigned gl_list_passages(const struct gl_turns *turns, gl_node_id id,
                          enum gl_heading heading, struct gl_passage *list);

/* Ranks all nodes anew, and returns false if the turns hold a cycle. */
bool gl_order_rank(struct gl_turns *turns);

/* Moves nodes until a turn rises, unless it would close a cycle.  Gives up when
 * the turns' effort falls to 'last_effort'. */
bool gl_put_in_order(struct gl_turns *turns, struct gl_passage passage,
                     int64_t last_effort);

#endif
