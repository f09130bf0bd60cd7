#include "shorten.h"

#include "base/util.h"
#include "next_hops.h"
#include "route/trees/fit.h"
#include "route/trees/relayer.h"
#include "route/trees/tally.h"

enum { PASSES = 4, MOST_WAYS = 3 };

struct shortener {
    struct gl_draft *draft;
    struct gl_lengths lengths;
    struct gl_direction directions[2];
    struct gl_move moves[2];
    unsigned search_budget;
    int64_t effort; /* Pairs that may still be looked at. */
};

static bool move_both(struct shortener *work,
                      const struct gl_hop_option *next_hops[2])
{
    struct gl_draft *draft = work->draft;
    uint8_t old[2];
    bool moves[2], fits = true;

    for (int i = 0; i < 2; i++) {
        const struct gl_direction *direction = &work->directions[i];
        uint8_t *port = &direction->tree->ports[direction->from];

        old[i] = *port;
        *port = next_hops[i]->link->port;
        moves[i] = *port != old[i];
    }
    for (int i = 0; fits && i < 2; i++)
        fits =
            !moves[i] ||
            (gl_move_list(&work->moves[i], draft->graph,
                          work->directions[i].tree, work->directions[i].from) &&
             gl_move_fit(&work->moves[i], draft, work->search_budget));
    gl_route_cdg_conclude(draft->cdg, fits);
    for (int i = 0; i < 2; i++) {
        const struct gl_direction *direction = &work->directions[i];
        int saved = direction->length[direction->from] - next_hops[i]->length;

        if (!fits) {
            direction->tree->ports[direction->from] = old[i];
        } else if (moves[i]) {
            gl_move_take_layers(&work->moves[i], draft);
            for (uint32_t k = 0; k < work->moves[i].n_switches; k++)
                direction->length[work->moves[i].switches[k]] -= (uint8_t)saved;
        }
    }
    return fits && (moves[0] || moves[1]);
}

/* Keeps the best few shorter next hops, and the present one last. */
static void list_shorter_next_hops(struct shortener *work, int side,
                                   gl_switch_id from, gl_switch_id root)
{
    struct gl_direction *direction = &work->directions[side];
    size_t n = work->draft->graph->n_switches;

    gl_list_next_hops(work->draft, &work->lengths, direction, from, root,
                      work->lengths.matrix[root * n + from] - 1U);
    if (direction->n_next_hops > MOST_WAYS + 1) {
        direction->next_hops[MOST_WAYS] =
            direction->next_hops[direction->n_next_hops - 1];
        direction->n_next_hops = MOST_WAYS + 1;
    }
}

static bool shorten_pair(struct shortener *work, gl_switch_id a, gl_switch_id b)
{
    const struct gl_direction *there = &work->directions[0];
    const struct gl_direction *back = &work->directions[1];
    unsigned open = gl_first_states(work->draft->scheme.n_layers);

    work->effort--;
    list_shorter_next_hops(work, 0, b, a);
    list_shorter_next_hops(work, 1, a, b);
    for (unsigned i = 0; i < there->n_next_hops; i++) {
        for (unsigned k = 0; k < back->n_next_hops; k++) {
            const struct gl_hop_option *next_hops[2] = {&there->next_hops[i],
                                                        &back->next_hops[k]};

            if (open & ~(unsigned)(next_hops[0]->refused |
                                   next_hops[1]->refused) &&
                move_both(work, next_hops))
                return true;
        }
    }
    return false;
}

/* Returns whether it saved enough to be worth another pass. */
static bool shorten_all(struct shortener *work)
{
    const struct gl_graph *graph = work->draft->graph;
    const struct gl_demand *demand = work->draft->demand;
    const uint8_t *length = work->lengths.matrix;
    size_t n = graph->n_switches, tried = 0, shortened = 0;

    for (unsigned hops = 1; hops <= graph->hops->diameter; hops++) {
        struct gl_pair pair = {0};

        while (work->effort > 0 && gl_next_pair(&pair, graph->n_switches)) {
            gl_switch_id a = pair.a, b = pair.b;

            if (gl_hops_to(graph->hops, a)[b] != hops ||
                !(gl_has_traffic(demand, a) || gl_has_traffic(demand, b)))
                continue;

            unsigned longer = GL_MAX(length[a * n + b], length[b * n + a]);

            if (longer > hops && longer < GL_NO_LENGTH - 1) {
                tried++;
                shortened += shorten_pair(work, a, b);
            }
        }
    }
    return shortened * 50 > tried && work->effort > 0;
}

bool gl_shorten(struct gl_draft *draft, unsigned search_budget)
{
    struct gl_arena scratch = {0};
    int64_t n = draft->graph->n_switches;
    struct shortener work = {.draft = draft,
                             .search_budget = search_budget,
                             .effort = 2000000 + n * n / 8};

    draft->cdg->effort = gl_effort_of_stage(draft->graph);

    bool ok = gl_measure_bases(draft, &work.lengths, &scratch);

    /* Fitting anew drops the turns that shortened paths have left. */
    for (unsigned pass = 0; ok && pass < PASSES && shorten_all(&work); pass++)
        ok = gl_fit_forest(draft, &draft->bases);
    gl_sum_loads(draft, &draft->bases);
    gl_arena_release(&scratch);
    return ok;
}
