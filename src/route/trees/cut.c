/* The cycles run from the turn's second arc back to its first.  A set of
 * vertices grows from the second, always by the vertex that it has most traffic
 * to, and the cut is the turns that leave it at its lightest moment. */
#include "cut.h"

#include "base/util.h"
#include "escape.h"

/* Even of a turn that no base takes. */
#define LEAST_WEIGHT 0.05F

struct gl_cut_vertex {
    uint32_t search; /* The last in which it was on a way back. */
    uint32_t place;  /* In the set, or GL_NONE. */
    double inflow;   /* From the set. */
    gl_vertex_id id;
};

void gl_cutter_init_bare(struct gl_cutter *cutter,
                         const struct gl_route_cdg *cdg,
                         struct gl_arena *memory)
{
    const struct gl_graph *graph = cdg->graph;
    size_t n_weights = (size_t)cdg->n_states * graph->n_turns;
    size_t n_vertices = (size_t)cdg->n_lanes * graph->n_links;

    *cutter = (struct gl_cutter){
        .cdg = cdg,
        .weights = GL_NEW(memory, n_weights, float),
        .pair_weight = 1,
        .kept = GL_NEW(memory, graph->n_links, const struct gl_link *),
        .set = GL_NEW(memory, n_vertices, gl_vertex_id),
        .vertices = GL_NEW(memory, n_vertices, struct gl_cut_vertex),
        .heap.keys = gl_arena_reserve(memory, n_weights + 1, sizeof(uint64_t)),
    };
}

void gl_cutter_init(struct gl_cutter *cutter, const struct gl_draft *draft,
                    struct gl_arena *memory)
{
    const struct gl_graph *graph = draft->graph;
    float senders = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        senders += draft->demand->senders[sw] / (float)graph->n_switches;
    gl_cutter_init_bare(cutter, draft->cdg, memory);
    cutter->draft = draft;
    cutter->pair_weight = senders * senders + GL_SWITCH_TRAFFIC;
}

static float *weight_at(const struct gl_cutter *cutter,
                        struct gl_turn_dependency turn)
{
    return &cutter->weights[(size_t)turn.state * cutter->cdg->graph->n_turns +
                            gl_turn_number(turn.in, turn.out)];
}

static float weight_of(const struct gl_cutter *cutter,
                       struct gl_turn_dependency turn)
{
    if ((cutter->draft &&
         gl_escape_states(cutter->draft, turn.in, turn.out) >> turn.state &
             1) ||
        cutter->kept[turn.in->id] == turn.out)
        return GL_IMMOVABLE;
    return GL_MAX(*weight_at(cutter, turn), 0) / cutter->pair_weight +
           LEAST_WEIGHT;
}

void gl_add_to_turn(struct gl_cutter *cutter, struct gl_turn_dependency turn,
                    float pairs)
{
    *weight_at(cutter, turn) += pairs * cutter->pair_weight;
}

static struct gl_cut_vertex *vertex_at(const struct gl_cutter *cutter,
                                       gl_vertex_id id)
{
    return &cutter->vertices[gl_vertex_number(cutter->cdg, id)];
}

/* Marks the vertices that lead to 'last' and rank no lower than 'first'. */
static void mark_ways_back(struct gl_cutter *cutter, gl_vertex_id first,
                           gl_vertex_id last)
{
    const struct gl_route_cdg *cdg = cutter->cdg;
    struct gl_turn_dependency list[GL_MOST_NEIGHBOURS];
    gl_vertex_id *queue = cutter->set;
    uint32_t search = ++cutter->search, tail = 0;

    queue[tail++] = last;
    *vertex_at(cutter, last) = (struct gl_cut_vertex){search, GL_NONE, 0, last};
    for (uint32_t head = 0; head < tail; head++) {
        for (unsigned i =
                 gl_list_dependencies(cdg, queue[head], GL_BACKWARD, list);
             i-- > 0;) {
            gl_vertex_id id = gl_vertex_before(cdg, list[i]);

            if (vertex_at(cutter, id)->search == search ||
                gl_vertex(cdg, id)->rank < gl_vertex(cdg, first)->rank)
                continue;
            queue[tail++] = id;
            *vertex_at(cutter, id) =
                (struct gl_cut_vertex){search, GL_NONE, 0, id};
        }
    }
    cutter->effort -= GL_EFFORT_OF_A_STEP * (int64_t)tail;
}

unsigned gl_list_cut(const struct gl_cutter *cutter, uint32_t place,
                     struct gl_turn_dependency *list)
{
    const struct gl_route_cdg *cdg = cutter->cdg;
    unsigned n =
        gl_list_dependencies(cdg, cutter->set[place], GL_FORWARD, list);
    unsigned count = 0;

    for (unsigned i = 0; i < n; i++) {
        const struct gl_cut_vertex *to =
            vertex_at(cutter, gl_vertex_after(cdg, list[i]));

        if (to->search == cutter->search && to->place >= cutter->size)
            list[count++] = list[i];
    }
    return count;
}

/* Returns how much heavier that makes the cut. */
static double add_to_set(struct gl_cutter *cutter, struct gl_cut_vertex *vertex)
{
    struct gl_turn_dependency list[GL_MOST_NEIGHBOURS];
    double change = -vertex->inflow;

    vertex->place = cutter->size++;
    cutter->set[vertex->place] = vertex->id;
    for (unsigned i = gl_list_cut(cutter, vertex->place, list); i-- > 0;) {
        struct gl_cut_vertex *to =
            vertex_at(cutter, gl_vertex_after(cutter->cdg, list[i]));
        float weight = weight_of(cutter, list[i]);

        change += weight;
        to->inflow += weight;
        gl_heap_push(&cutter->heap,
                     gl_heap_key((float)(1 / to->inflow),
                                 (uint32_t)(to - cutter->vertices)));
    }
    return change;
}

double gl_find_cut(struct gl_cutter *cutter, struct gl_turn_dependency turn)
{
    const struct gl_route_cdg *cdg = cutter->cdg;
    gl_vertex_id first = gl_vertex_after(cdg, turn);
    gl_vertex_id last = gl_vertex_before(cdg, turn);
    uint32_t best_size = 0;

    /* Rounding must not make an immovable turn look movable. */
    double weight = 0, lightest = GL_IMMOVABLE / 2;

    mark_ways_back(cutter, first, last);
    cutter->size = 0;
    gl_heap_push(&cutter->heap, gl_vertex_number(cdg, first));
    while (cutter->heap.size) {
        struct gl_cut_vertex *vertex =
            &cutter->vertices[(uint32_t)gl_heap_pop(&cutter->heap)];

        if (vertex == vertex_at(cutter, last) || vertex->place != GL_NONE)
            continue;
        weight += add_to_set(cutter, vertex);
        if (weight < lightest) {
            lightest = weight;
            best_size = cutter->size;
        }
    }
    cutter->size = best_size;
    return best_size ? lightest : GL_IMMOVABLE;
}
