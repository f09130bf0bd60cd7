#include "flood.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/invariant.h"
#include "base/parallel.h"
#include "base/util.h"
#include "route/cdg/order.h"
#include "route/trees/tally.h"

enum { WIDTH = 16 };
typedef uint8_t bytes __attribute__((vector_size(WIDTH)));

/* A way's merit.  The bits below these spread the roots over equal ways. */
enum {
    DOWN_UP = 0x40,
    UPWARD = 0x80,
    DOWNWARD = 0xc0,
    SPREAD = 0x3f,
    STRIDE = 39
};

struct arc {
    uint32_t onward; /* The number of its turn into the first arc of 'to'. */
    uint16_t to;
    uint8_t n_onward;
    uint8_t place;  /* Among the links into 'to', by rank. */
    uint8_t admits; /* How many links into its own switch rank below it. */
    uint8_t port;
    bool climbs;
};

/* A switch's paths to sixteen roots. */
struct paths {
    bytes admits; /* As for the first arc; 0 while unrouted. */
    bytes merit;  /* Of a way that comes down to it. */
    bytes arc;    /* The number of the first arc, plus 1; 0 at the root. */
    bytes is_open, hops;
    uint8_t length; /* Of those that were found last. */
};

struct flood {
    const struct gl_draft *draft;
    struct arc *arcs;      /* By link. */
    atomic_bool *is_taken; /* By turn. */
    gl_switch_id *roots;   /* All switches, in the order of the batches. */
    struct worker {
        struct paths *paths, *found;
        gl_switch_id *finders;
    } workers[GL_N_WORKERS];
};

struct batch {
    bytes spread;
    uint8_t *ports[WIDTH];
    size_t n_roots;
};

static bool is_zero(bytes vector)
{
    uint64_t halves[2];

    memcpy(halves, &vector, sizeof(halves));
    return !(halves[0] | halves[1]);
}

static void rank_arcs(const struct flood *flood, gl_switch_id sw)
{
    const struct gl_graph *graph = flood->draft->graph;
    const struct gl_route_cdg *cdg = flood->draft->cdg;
    int64_t ranks_in[GL_MAX_PORTS] = {0};

    GL_FOR_EACH_ARC (out, graph, sw)
        ranks_in[out->exit] =
            gl_vertex(cdg, gl_vertex_of(out->reverse, 0))->rank;
    GL_FOR_EACH_ARC (out, graph, sw) {
        int64_t rank = gl_vertex(cdg, gl_vertex_of(out, 0))->rank;
        struct arc *arc = &flood->arcs[out->id];
        unsigned place = 0, admits = 0;

        for (unsigned i = 0; i < graph->adjacency[sw].n_arcs; i++) {
            place += ranks_in[i] < ranks_in[out->exit];
            admits += ranks_in[i] < rank;
        }
        flood->arcs[out->reverse->id].place = (uint8_t)place;
        arc->admits = graph->adjacency[sw].is_drained ? 0 : (uint8_t)admits;
        arc->onward = gl_turn_number(out, graph->adjacency[out->to].links);
        arc->n_onward = graph->adjacency[out->to].n_arcs;
        arc->to = out->to;
        arc->port = out->port;
        arc->climbs = gl_climbs(graph, out);
    }
}

/* For each root, the number of the best arc that fits, plus 1; or 0. */
static bytes choose_arcs(const struct arc *arcs, unsigned n_arcs,
                         const struct paths *paths, uint8_t length,
                         bytes spread)
{
    bytes best = {0}, chosen = {0}, number = {0};

    for (const struct arc *arc = arcs; arc < arcs + n_arcs; arc++) {
        const struct paths *next = &paths[arc->to];

        spread += STRIDE;
        number += 1;
        if (next->length + 1 != length)
            continue;

        bytes merit = arc->climbs ? (bytes){0} + UPWARD : next->merit;

        merit =
            (merit | (spread & SPREAD)) & (bytes)(next->admits > arc->place);

        bytes is_better = (bytes)(merit > best);

        best = (merit & is_better) | (best & ~is_better);
        chosen = (number & is_better) | (chosen & ~is_better);
    }
    return chosen;
}

/* Routes the switches that are 'length' hops from the roots by now.  Returns
 * whether there were any. */
static bool advance(const struct flood *flood, const struct worker *worker,
                    const struct batch *batch, uint8_t length)
{
    const struct gl_graph *graph = flood->draft->graph;
    uint32_t n_found = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        const struct gl_adjacency *adjacent = &graph->adjacency[sw];
        const struct arc *arcs = flood->arcs + (adjacent->links - graph->links);
        struct paths *found = &worker->found[n_found];
        bytes chosen = worker->paths[sw].is_open &
                       (bytes)(worker->paths[sw].hops <= length);

        if (!is_zero(chosen))
            chosen &= choose_arcs(arcs, adjacent->n_arcs, worker->paths, length,
                                  batch->spread + (uint8_t)sw);
        if (is_zero(chosen))
            continue;
        *found = worker->paths[sw];
        found->length = length;
        found->arc |= chosen;
        found->is_open &= (bytes)(chosen == 0);
        for (unsigned i = 0; i < batch->n_roots; i++) {
            if (!chosen[i])
                continue;

            const struct arc *arc = &arcs[chosen[i] - 1];
            unsigned next = worker->paths[arc->to].arc[i];

            if (next)
                atomic_store_explicit(
                    &flood->is_taken[arc->onward + (next - 1) * arc->n_onward],
                    true, memory_order_relaxed);
            batch->ports[i][sw] = arc->port;
            found->admits[i] = arc->admits;
            found->merit[i] = arc->climbs ? DOWN_UP : DOWNWARD;
        }
        worker->finders[n_found++] = sw;
    }
    for (uint32_t i = 0; i < n_found; i++)
        worker->paths[worker->finders[i]] = worker->found[i];
    return n_found > 0;
}

static void flood_batch(void *context, unsigned number, size_t item)
{
    struct flood *flood = context;
    struct worker *worker = &flood->workers[number];
    const struct gl_graph *graph = flood->draft->graph;
    struct paths *paths = worker->paths;
    size_t n = graph->n_switches, n_roots = GL_MIN(n - item * WIDTH, WIDTH);
    struct paths unrouted = {.length = UINT8_MAX};
    struct batch batch = {.n_roots = n_roots};

    for (unsigned i = 0; i < n_roots; i++)
        unrouted.is_open[i] = UINT8_MAX;
    for (gl_switch_id sw = 0; sw < n; sw++)
        paths[sw] = unrouted;
    for (unsigned i = 0; i < n_roots; i++) {
        gl_switch_id root = flood->roots[item * WIDTH + i];
        const uint8_t *hops = gl_hops_to(graph->hops, root);

        for (gl_switch_id sw = 0; sw < n; sw++)
            paths[sw].hops[i] = hops[sw];
        batch.spread[i] = (uint8_t)(root * STRIDE * STRIDE);
        batch.ports[i] = gl_base(flood->draft, 0, root)->ports;
        paths[root].admits[i] = UINT8_MAX;
        paths[root].merit[i] = DOWNWARD;
        paths[root].is_open[i] = paths[root].length = 0;
    }
    for (uint8_t length = 1;
         length <= GL_MAX_PATH_HOPS && advance(flood, worker, &batch, length);
         length++)
        continue;
}

/* Roots of one level and pod are equally far from most switches, which then
 * find all their paths at once. */
static int by_place(const void *left, const void *right, void *context)
{
    const struct gl_graph *graph = context;
    gl_switch_id a = *(const gl_switch_id *)left;
    gl_switch_id b = *(const gl_switch_id *)right;
    int order = GL_COMPARE(graph->shape->level[a], graph->shape->level[b]);

    return order ? order
                 : GL_COMPARE(graph->adjacency[a].links->to,
                              graph->adjacency[b].links->to);
}

static void admit_turns(const struct flood *flood)
{
    const struct gl_draft *draft = flood->draft;

    GL_FOR_EACH_TURN (in, out, draft->graph) {
        if (atomic_load_explicit(&flood->is_taken[gl_turn_number(in, out)],
                                 memory_order_relaxed)) {
            bool fits =
                gl_admit(gl_cycle_check_of(draft, GL_FULL_SEARCH), in, out, 1);

            GL_INVARIANT(fits);
        }
    }
    gl_route_cdg_conclude(draft->cdg, true);
}

bool gl_flood_bases(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    uint32_t n = graph->n_switches;
    unsigned threads = GL_MIN(draft->task->options.threads, GL_N_WORKERS);
    struct gl_arena scratch = {0};
    struct flood flood = {draft,
                          .arcs = GL_NEW(&scratch, graph->n_links, struct arc),
                          GL_NEW(&scratch, graph->n_turns, atomic_bool),
                          GL_NEW(&scratch, n, gl_switch_id)};

    GL_INVARIANT(!draft->cdg->is_sealed && draft->cdg->n_states == 1);
    for (unsigned i = 0; i < threads; i++)
        flood.workers[i] = (struct worker){GL_NEW(&scratch, n, struct paths),
                                           GL_NEW(&scratch, n, struct paths),
                                           GL_NEW(&scratch, n, gl_switch_id)};

    bool ok = !scratch.failed;

    for (gl_switch_id sw = 0; ok && sw < n; sw++)
        rank_arcs(&flood, flood.roots[sw] = sw);
    if (ok) {
        qsort_r(flood.roots, n, sizeof(*flood.roots), by_place, (void *)graph);
        gl_parallel_for(threads, (n + WIDTH - 1) / WIDTH, flood_batch, &flood);
        admit_turns(&flood);
        gl_sum_loads(draft, &draft->bases);
    }
    gl_arena_release(&scratch);
    return ok;
}
