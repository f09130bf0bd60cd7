#include "rows.h"

#include <stdlib.h>
#include <string.h>

#include "balance.h"
#include "base/util.h"
#include "route/trees/fit.h"
#include "route/trees/shards.h"
#include "route/trees/tally.h"
#include "spines.h"

static void copy_base(const struct gl_draft *draft, const struct gl_tree *row)
{
    const struct gl_tree *base =
        gl_base(draft, row->variant % draft->n_variants, row->root);

    if (row->ports != base->ports)
        memcpy(row->ports, base->ports, draft->graph->n_switches);
}

/* Equal flows take the cables in strict rotation, which shift traffic needs. */
static const struct gl_link *emptiest_cable(const struct gl_view *view,
                                            const struct gl_link *arc)
{
    const struct gl_link *best = arc;
    float lowest = 0;

    for (const struct gl_link *link = arc; link != arc || lowest == 0;
         link = link->next_cable) {
        float usage = gl_usage(view->loads, link) +
                      (view->flow[arc->from] + 1e-3F) * link->slowness;
        unsigned users = 1;

        for (unsigned back = 1;
             back < arc->n_cables && back <= view->tree->offset; back++)
            users +=
                gl_sibling(view->graph, view->tree, view->tree->offset - back)
                    .ports[arc->from] == link->port;
        if (link->arc == arc &&
            (lowest == 0 || usage * (float)users < lowest)) {
            lowest = usage * (float)users;
            best = link;
        }
    }
    return best;
}

/* Counts the loads of new rows, and spreads them over each trunk's cables. */
static void deal_cables(struct gl_draft *draft, const struct gl_forest *rows)
{
    struct gl_view *view = &draft->view;

    if (draft->graph->n_arcs == draft->graph->n_links) {
        gl_add_loads(draft, rows);
        return;
    }
    GL_FOR_EACH_TREE (row, rows) {
        gl_view_open(view, row);
        gl_view_sum_flows(view);
        for (uint32_t i = 1; i < view->n_listed; i++) {
            gl_switch_id sw = view->order[i];
            const struct gl_link *link = view->link[sw];

            if (link->n_cables > 1)
                link = emptiest_cable(view, link->arc);
            row->ports[sw] = link->port;
            draft->loads.flow[link->id] += view->flow[sw];
        }
    }
    gl_loads_rescale(&draft->loads, 0);
}

double gl_least_peak(const struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    double peak = gl_mean_load(&draft->loads);

    for (gl_switch_id sw = 0; gl_is_tree(graph) && sw < graph->n_switches;
         sw++) {
        double load = 0, rate = 0;

        GL_FOR_EACH_LINK (link, graph, sw) {
            load += draft->loads.flow[link->id];
            rate += 1 / link->slowness;
        }
        if (rate > 0 && graph->shape->level[sw] == 0)
            peak = GL_MAX(peak, load / rate);
    }
    return peak;
}

/* The more entries, the less each weighs, and the sooner they are even.  A pass
 * over a grid's bases is no match for a second: torus:20x20 sls=16 vls=2. */
static unsigned count_passes(const struct gl_graph *graph, uint32_t n_rows)
{
    enum { MOST_PASSES = 8 };
    uint64_t count =
        GL_BALANCED_ENTRIES / ((uint64_t)n_rows * graph->n_switches);

    return (unsigned)GL_MIN(GL_MAX(count, 1U + gl_is_grid(graph)), MOST_PASSES);
}

static struct gl_moving moves_of_a_pass(const struct gl_graph *graph)
{
    return (struct gl_moving){
        GL_SHORT_SEARCH, GL_ANY_GAIN,
        .shift_price = gl_is_grid(graph) ? 0 : GL_SHIFT_PRICE,
        .pull = graph->shape->kind == GL_SHAPE_IRREGULAR ? GL_PULL : 0};
}

bool gl_balance_bases(struct gl_draft *draft)
{
    const struct gl_moving moving = moves_of_a_pass(draft->graph);

    return count_passes(draft->graph, draft->graph->fabric->n_hosts + 1) > 1 ||
           gl_balance(draft, &draft->bases, &moving, 1);
}

static bool spread(struct gl_draft *draft, const struct gl_forest *rows,
                   bool are_last)
{
    const struct gl_graph *graph = draft->graph;
    bool is_grid = gl_is_grid(graph);
    const struct gl_moving relief = {GL_SHORT_SEARCH,
                                     .least_gain = GL_ANY_GAIN};
    const struct gl_moving moving = moves_of_a_pass(graph);

    if (!gl_is_tree(graph))
        deal_cables(draft, rows);
    else if (!gl_spread_over_spines(draft, rows))
        return false;

    double goal = (is_grid ? GL_OVERLOAD : GL_EVEN) * gl_least_peak(draft);

    if (draft->is_even)
        return true;

    /* Relief alone mostly evens a tree out, and keeps more of its rotation. */
    if (gl_is_tree(graph) && !gl_relieve(draft, rows, &relief, goal))
        return false;
    if (gl_is_tree(graph) &&
        gl_peak_load(&draft->loads) <= GL_OVERLOAD * gl_least_peak(draft))
        return true;

    /* On one lane, more relief does as much for a large tree as a full pass,
     * in a fifth of the time: fattree:18x3,hosts=18,cut=50. */
    if (gl_is_tree(graph) && draft->cdg->n_states == 1 &&
        gl_is_worth_threads(graph, rows)) {
        draft->effort_of_relief +=
            GL_EFFORT_FOR_A_PAIR * (int64_t)rows->n_trees * graph->n_switches;
        return gl_relieve(draft, rows, &relief, goal);
    }

    /* A grid's lanes fit dimension order, which a full pass would only blur.
     * Nor does one help its further LIDs, which have few ways to stay apart.
     * Fitting breaks the seal, so that relief may open new turns, but it
     * counts the loads of all rows. */
    return ((is_grid &&
             (draft->scheme.fold == GL_FOLD_BY_TURN || rows->trees->offset)) ||
            gl_balance(draft, rows, &moving,
                       count_passes(graph, rows->n_trees))) &&
           (!are_last || !draft->cdg->is_sealed ||
            gl_peak_load(&draft->loads) <= goal ||
            gl_fit_forest(draft, &draft->rows)) &&
           gl_relieve(draft, rows, &relief, goal);
}

/* Most clients use only base LIDs, so those are balanced on their own. */
static bool fill_role(struct gl_draft *draft, const bool *is_wanted,
                      uint32_t *n_wanted, enum gl_role role,
                      struct gl_tree *room)
{
    for (int is_base = 1; is_base >= 0; is_base--) {
        const struct gl_forest all = gl_list_rows(draft, role, is_base, room);
        struct gl_forest part = {room, 0};

        GL_FOR_EACH_TREE (row, &all)
            if (is_wanted[gl_row_of(draft, row)])
                room[part.n_trees++] = *row;
        *n_wanted -= part.n_trees;
        if (part.n_trees && !spread(draft, &part, !*n_wanted))
            return false;
    }
    return true;
}

bool gl_fill_rows(struct gl_draft *draft, const struct gl_forest *forest)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena scratch = {0};
    struct gl_tree *room =
        GL_NEW(&scratch, graph->fabric->n_rows, struct gl_tree);
    bool *is_wanted = GL_NEW(&scratch, graph->fabric->n_rows, bool);
    uint32_t n_wanted = 0;
    bool ok = !scratch.failed;

    GL_FOR_EACH_TREE (row, forest) {
        copy_base(draft, row);
        n_wanted += row->weight > 0;
        if (ok && row->weight > 0)
            is_wanted[gl_row_of(draft, row)] = true;
    }
    ok = ok && fill_role(draft, is_wanted, &n_wanted, GL_ROLE_STORAGE, room) &&
         fill_role(draft, is_wanted, &n_wanted, GL_ROLE_COMPUTE, room);
    gl_arena_release(&scratch);
    return ok;
}
