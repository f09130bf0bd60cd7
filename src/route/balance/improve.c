#include "improve.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "route/trees/relayer.h"

#define LEAST_GAIN 0.01F

enum { TRIES = 3, MOST_RECOUNTED = 32 };

struct option {
    gl_arc_id arc;
    float price;
};

/* Whether no fewer switches have two disjoint paths after the move. */
static bool keeps_cover(struct gl_improver *improver, gl_arc_id arc)
{
    const struct gl_view *view = &improver->costs.view;
    const struct gl_arc *step = &view->graph->arcs[arc];
    uint8_t *exit = &view->tree->exits[step->from], old = *exit;
    gl_switch_id moved[MOST_RECOUNTED];

    if (view->tree->offset >= improver->cover.n_trees ||
        view->flow[step->from] <= 0)
        return true;

    uint32_t n_moved = gl_list_subtree(view->graph, view->tree, step->from,
                                       moved, MOST_RECOUNTED);
    uint32_t before = gl_count_covered(&improver->cover, moved, n_moved);

    *exit = step->exit;

    bool keeps = n_moved &&
                 (!before ||
                  gl_count_covered(&improver->cover, moved, n_moved) >= before);

    *exit = old;
    return keeps;
}

/* Counts, by exit, the other LIDs of the port that leave 'sw' by it.  On a grid
 * one is as bad as many: mixing dimension orders evenly costs bandwidth. */
static void count_sharing(const struct gl_view *view, gl_switch_id sw,
                          uint8_t *sharing)
{
    const struct gl_graph *graph = view->graph;
    const struct gl_tree *tree = view->tree;
    unsigned first =
        (unsigned)tree->offset / GL_SIBLING_GROUP * GL_SIBLING_GROUP;
    unsigned end = GL_MIN(tree->n_lids, first + GL_SIBLING_GROUP);
    unsigned most = graph->shape->kind == GL_SHAPE_GRID ? 1 : GL_SIBLING_GROUP;

    memset(sharing, 0, graph->first_arc[sw + 1] - graph->first_arc[sw]);
    for (unsigned offset = first; offset < end; offset++) {
        uint8_t exit = gl_sibling(graph, tree, offset).exits[sw];

        if (offset != tree->offset && exit != GL_NO_EXIT &&
            sharing[exit] < most)
            sharing[exit]++;
    }
}

/* Lists the few exits that look cheaper than 'limit', cheapest first.  Switches
 * still to come, which may lie behind 'sw', have an infinite price. */
static unsigned list_options(const struct gl_improver *improver,
                             gl_switch_id sw, float limit,
                             const uint8_t *sharing, struct option *options)
{
    const struct gl_costs *costs = &improver->costs;
    const struct gl_view *view = &costs->view;
    const struct gl_arc *arcs = view->graph->arcs;
    bool by_turn = gl_has_turn_loads(view->graph);
    unsigned most = view->length[sw], count = 0;

    if (improver->goal->after_fault && improver->overloaded[sw])
        most++;
    gl_arc_id first = view->graph->first_arc[sw];

    for (unsigned i = 0; i < improver->choices.counts[sw]; i++) {
        gl_arc_id arc = first + improver->choices.exits[first + i];
        float price =
            view->price[view->graph->heads[arc]] + costs->marginal[arc];

        if (by_turn && price < INFINITY)
            price -= gl_company_after(costs, arc);
        if (sharing)
            price += GL_SHARING_COST * (float)sharing[arcs[arc].exit];
        if (price >= limit || view->length[arcs[arc].to] >= most ||
            arc == view->arc[sw] ||
            (view->needs[sw] &
                 ~gl_view_unrefused(view, improver->run->layers, arc) &&
             !improver->goal->relayer))
            continue;

        unsigned place = count < TRIES ? count++ : TRIES - 1;

        for (; place > 0 && options[place - 1].price > price; place--)
            options[place] = options[place - 1];
        options[place] = (struct option){arc, price};
        if (count == TRIES)
            limit = options[TRIES - 1].price;
    }
    return count;
}

static bool admit(const struct gl_improver *improver, gl_arc_id arc)
{
    const struct gl_run *run = improver->run;
    const struct gl_view *view = &improver->costs.view;

    if (!improver->goal->relayer)
        return gl_admit_move(view, run->layers, arc);

    const struct gl_arc *step = &run->graph->arcs[arc];
    uint8_t *exit = &view->tree->exits[step->from], old = *exit;
    struct gl_move move;

    *exit = step->exit;

    bool fits = gl_move_list(&move, run->graph, view->tree, step->from) &&
                gl_move_settle(&move, run);

    *exit = old;
    return fits;
}

static void improve_switch(struct gl_improver *improver, gl_switch_id sw)
{
    struct gl_costs *costs = &improver->costs;
    const struct gl_view *view = &costs->view;
    struct option options[TRIES];
    uint8_t counts[GL_MAX_PORTS], *sharing = NULL;
    float flow = view->flow[sw];

    float to_beat =
        improver->goal->after_fault && flow > 0 ? GL_CLEAR_GAIN : LEAST_GAIN;

    if (view->tree->offset > 0) {
        sharing = counts;
        count_sharing(view, sw, sharing);
        to_beat -= GL_SHARING_COST * (float)sharing[view->tree->exits[sw]];
    }

    unsigned count = list_options(improver, sw,
                                  view->price[view->parent[sw]] +
                                      gl_cost_of_exit(costs, sw) - to_beat,
                                  sharing, options);

    for (unsigned i = 0; i < count; i++) {
        const struct gl_arc *arc = &view->graph->arcs[options[i].arc];
        float gain =
            gl_gain_of_move(costs, options[i].arc) +
            GL_HOP_COST * (float)(view->length[sw] - view->length[arc->to] - 1);

        if (sharing)
            gain -= GL_SHARING_COST * (float)sharing[arc->exit];
        if (gain > to_beat && keeps_cover(improver, options[i].arc) &&
            admit(improver, options[i].arc)) {
            improver->n_moves++;
            gl_make_move(costs, options[i].arc);
            improver->gain += (gain - to_beat) * flow;
            return;
        }
    }
}

static void watch_siblings(struct gl_cover *cover, const struct gl_tree *tree)
{
    unsigned n_trees = GL_MIN(tree->n_lids, GL_MAX_VARIANTS);

    cover->n_trees = 0;
    if (n_trees < 2 || tree->offset >= n_trees)
        return;
    for (unsigned i = 0; i < n_trees; i++) {
        cover->trees[i] = gl_sibling(cover->graph, tree, i);
        if (!gl_tree_is_whole(cover->graph, &cover->trees[i]))
            return;
    }
    cover->n_trees = n_trees;
}

static bool is_over(const struct gl_improver *improver, gl_arc_id arc)
{
    return improver->costs.load[arc] * improver->run->graph->slowness[arc] >
           improver->goal->overload;
}

/* A quick look that spares most trees the full pass. */
static bool uses_overloaded_arc(const struct gl_improver *improver,
                                const struct gl_tree *tree)
{
    const struct gl_graph *graph = improver->run->graph;
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        if (tree->exits[sw] != GL_NO_EXIT &&
            is_over(improver, gl_tree_arc(graph, tree, sw)))
            return true;
    return false;
}

static bool may_move(const struct gl_improver *improver, gl_switch_id sw)
{
    const struct gl_view *view = &improver->costs.view;

    if (improver->goal->overload == 0 || improver->overloaded[sw])
        return true;
    return view->flow[sw] > 0 &&
           (improver->n_moves < improver->goal->free_moves ||
            view->length[sw] >
                gl_hops_to(view->graph->hops, view->tree->root)[sw]);
}

static void note_overload(struct gl_improver *improver, gl_switch_id sw)
{
    const struct gl_view *view = &improver->costs.view;

    if (improver->goal->overload > 0)
        improver->overloaded[sw] = improver->overloaded[view->parent[sw]] ||
                                   is_over(improver, view->arc[sw]);
}

static void list_choices(struct gl_improver *improver)
{
    const struct gl_view *view = &improver->costs.view;
    gl_switch_id root = view->is_shortest && !improver->goal->after_fault
                            ? view->tree->root
                            : GL_NONE;

    if (root == improver->listed_root)
        return;
    improver->listed_root = root;
    for (gl_switch_id sw = 0; sw < view->graph->n_switches; sw++) {
        if (root == GL_NONE)
            gl_list_all_exits(&improver->choices, view->graph, sw);
        else
            gl_list_choices(&improver->choices, view->graph, view->length, sw);
    }
}

void gl_improve_tree(struct gl_improver *improver, const struct gl_tree *tree)
{
    const struct gl_run *run = improver->run;
    struct gl_view *view = &improver->costs.view;

    if (tree->weight == 0 || (improver->goal->overload > 0 &&
                              improver->n_moves >= improver->goal->free_moves &&
                              !uses_overloaded_arc(improver, tree)))
        return;
    gl_view_open(view, tree);
    gl_view_sum_flows(view);
    gl_view_sum_needs(view, run->layers, gl_layers_with(run, tree->root));
    watch_siblings(&improver->cover, tree);
    list_choices(improver);
    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
        view->price[sw] = INFINITY;
    view->price[tree->root] = 0;
    improver->overloaded[tree->root] = false;
    for (uint32_t i = 1; i < view->n_routed; i++) {
        gl_switch_id sw = view->order[i];

        view->length[sw] = (uint16_t)(view->length[view->parent[sw]] + 1);
        note_overload(improver, sw);
        if (improver->choices.counts[sw] > 1 && may_move(improver, sw)) {
            improve_switch(improver, sw);
            note_overload(improver, sw);
        }
        view->price[sw] = view->price[view->parent[sw]] + GL_HOP_COST +
                          gl_cost_of_exit(&improver->costs, sw);
        view->fits[sw] = gl_view_unrefused(view, run->layers, view->arc[sw]);
    }
}
