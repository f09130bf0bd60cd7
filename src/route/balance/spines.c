/* The tree plan's first spread.  Each LID gets a main path down from the top,
 * and every sender joins it as early as it can. */
#include <string.h>

#include "base/util.h"
#include "descents.h"
#include "route/graph/choices.h"
#include "route/trees/run.h"
#include "spines.h"

struct spreading {
    struct gl_run *run;
    struct gl_rotation rotation;
    gl_arc_id main_path[UINT8_MAX + 1];
    unsigned main_length;
    float *arc_price, per_load; /* The price is 0 on the main path. */
    struct gl_choices choices;

    /* By switch: the exit by which it plainly joins the main path, if any, and
     * whether jobs' traffic may pass it. */
    uint8_t *plain_exit;
    bool *matters, *carries_jobs;

    /* The view of the base that the root's trees start from. */
    gl_arc_id *base_arc;
    gl_switch_id *base_parent;
};

enum { UNLISTED = 0xff, SEVERAL_EXITS = GL_NO_EXIT - 1 };

static unsigned count_earlier_lids(const struct gl_graph *graph,
                                   const struct gl_tree *tree,
                                   const struct gl_arc *arc)
{
    unsigned count = 0;

    for (unsigned offset = 0; offset < tree->offset; offset++)
        count += gl_sibling(graph, tree, offset).exits[arc->from] == arc->exit;
    return count;
}

/* Hops off the main path cost 1, and a fraction for their load.  Sharing an
 * exit with another LID of the port is worse than missing the main path. */
#define SHARING_PRICE 4.0F
/* A plain way up this dear is compared with the others. */
#define BUSY_PRICE 1.5F

static inline float price_of(const struct spreading *work, gl_arc_id arc)
{
    const struct gl_run *run = work->run;
    float price =
        run->view.price[run->graph->heads[arc]] + work->arc_price[arc];

    if (run->view.tree->offset)
        price += SHARING_PRICE *
                 (float)count_earlier_lids(run->graph, run->view.tree,
                                           &run->graph->arcs[arc]);
    return price;
}

static void update_price(struct spreading *work, gl_arc_id arc)
{
    const struct gl_run *run = work->run;

    work->arc_price[arc] = 1 + (float)(run->load[arc] + 1) *
                                   run->graph->slowness[arc] * work->per_load;
}

static bool is_allowed(const struct gl_run *run, gl_arc_id arc)
{
    return !(run->view.needs[run->graph->arcs[arc].from] &
             ~gl_view_allowed(&run->view, run->layers, arc));
}

/* The cheapest of the choices that costs less than 'limit', or GL_NONE. */
static gl_arc_id cheapest_choice(const struct spreading *work, gl_switch_id sw,
                                 float limit, bool only_allowed)
{
    const struct gl_run *run = work->run;
    gl_arc_id first = run->graph->first_arc[sw], best = GL_NONE;

    const uint8_t *exits = work->choices.exits + first;
    unsigned count = work->choices.counts[sw];

    if (work->plain_exit[sw] < SEVERAL_EXITS) {
        exits = &work->plain_exit[sw];
        count = 1;
    }
    for (unsigned i = 0; i < count; i++) {
        gl_arc_id arc = first + exits[i];
        float price = price_of(work, arc);

        if (price < limit && (!only_allowed || is_allowed(run, arc))) {
            limit = price;
            best = arc;
        }
    }
    return best;
}

static bool try_exit(struct gl_run *run, gl_arc_id arc)
{
    bool easy = !run->view.has_children[run->graph->arcs[arc].from] &&
                is_allowed(run, arc);

    if (!easy && !gl_admit_move(&run->view, run->layers, arc))
        return false;
    gl_view_attach(&run->view, arc);
    return true;
}

static void join_main_path(struct spreading *work, gl_switch_id sw)
{
    struct gl_run *run = work->run;
    struct gl_view *view = &run->view;
    float limit = price_of(work, view->arc[sw]);

    for (int only_allowed = 0; only_allowed < 2; only_allowed++) {
        gl_arc_id best = cheapest_choice(work, sw, limit, only_allowed);

        if (best == GL_NONE || try_exit(run, best))
            break;
    }
    view->price[sw] = price_of(work, view->arc[sw]);
    view->fits[sw] = gl_view_allowed(view, run->layers, view->arc[sw]);
}

/* Notes the way up to 'top' for all switches below it. */
static void offer_way_up(struct spreading *work, gl_switch_id top)
{
    const struct gl_view *view = &work->run->view;
    const struct gl_graph *graph = view->graph;
    const uint8_t *level = graph->shape->level;
    gl_switch_id *queue = view->scratch;
    uint32_t tail = 0;

    queue[tail++] = top;
    for (uint32_t head = 0; head < tail; head++) {
        gl_switch_id sw = queue[head];

        GL_FOR_EACH_ARC (down, graph, sw) {
            gl_switch_id below = graph->heads[down];
            uint8_t *exit = &work->plain_exit[below];

            if (level[below] >= level[sw] ||
                view->length[below] != view->length[sw] + 1)
                continue;
            if (*exit == GL_NO_EXIT && level[below] > 0)
                queue[tail++] = below;
            *exit = *exit == GL_NO_EXIT ? graph->arcs[down].return_exit
                                        : SEVERAL_EXITS;
        }
    }
}

static bool has_plain_exit(const struct spreading *work, gl_switch_id sw)
{
    const struct gl_graph *graph = work->run->graph;
    const struct gl_tree *tree = work->run->view.tree;
    gl_arc_id arc = graph->first_arc[sw] + work->plain_exit[sw];

    return work->plain_exit[sw] < SEVERAL_EXITS &&
           work->arc_price[arc] < BUSY_PRICE &&
           !(tree->offset &&
             count_earlier_lids(graph, tree, &graph->arcs[arc]));
}

/* Most senders have one plain way up to the main path.  Switches off those ways
 * carry no job's traffic, and keep the exits of the base. */
static void find_what_matters(struct spreading *work)
{
    const struct gl_view *view = &work->run->view;
    const struct gl_graph *graph = view->graph;
    bool *matters = work->matters;

    memset(work->plain_exit, GL_NO_EXIT, graph->n_switches);
    memcpy(matters, work->carries_jobs, graph->n_switches * sizeof(bool));
    for (unsigned i = 0; i < work->main_length; i++)
        offer_way_up(work, graph->arcs[work->main_path[i]].from);
    for (uint32_t i = view->n_routed; i-- > 1;) {
        gl_switch_id sw = view->order[i];
        gl_arc_id first = graph->first_arc[sw];

        if (!matters[sw])
            continue;
        matters[view->parent[sw]] = true;
        if (has_plain_exit(work, sw)) {
            matters[graph->heads[first + work->plain_exit[sw]]] = true;
            continue;
        }
        work->plain_exit[sw] = GL_NO_EXIT;
        if (work->choices.counts[sw] == UNLISTED)
            gl_list_choices(&work->choices, graph, view->length, sw);
        for (unsigned k = 0; k < work->choices.counts[sw]; k++)
            matters[graph->heads[first + work->choices.exits[first + k]]] =
                true;
    }
}

/* All trees to one root start as its base, and keep its lengths. */
static void open_tree(struct spreading *work, const struct gl_tree *tree,
                      bool same_root)
{
    struct gl_run *run = work->run;
    struct gl_view *view = &run->view;
    size_t n = run->graph->n_switches;

    if (same_root) {
        view->tree = tree;
        memcpy(view->arc, work->base_arc, n * sizeof(*view->arc));
        memcpy(view->parent, work->base_parent, n * sizeof(*view->parent));
        return;
    }
    gl_view_open(view, tree);
    gl_view_sum_needs(view, run->layers, gl_layers_with(run, tree->root));
    memcpy(work->base_arc, view->arc, n * sizeof(*view->arc));
    memcpy(work->base_parent, view->parent, n * sizeof(*view->parent));
    memset(work->choices.counts, UNLISTED, n);
}

static void spread_tree(struct spreading *work, const struct gl_tree *tree,
                        bool same_root)
{
    struct gl_run *run = work->run;
    struct gl_view *view = &run->view;

    open_tree(work, tree, same_root);
    work->main_length =
        gl_next_main_path(&work->rotation, tree, work->main_path);
    for (unsigned i = 0; i < work->main_length; i++)
        work->arc_price[work->main_path[i]] = 0;
    find_what_matters(work);
    view->price[tree->root] = 0;
    for (uint32_t i = 1; i < view->n_routed; i++)
        if (work->matters[view->order[i]])
            join_main_path(work, view->order[i]);
    gl_view_sum_flows(view);
    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++) {
        if (view->flow[sw] > 0 && view->arc[sw] != GL_NONE) {
            run->load[view->arc[sw]] += view->flow[sw];
            update_price(work, view->arc[sw]);
        }
    }
    while (work->main_length > 0)
        update_price(work, work->main_path[--work->main_length]);
}

bool gl_spread_over_spines(struct gl_run *run, const struct gl_forest *forest)
{
    const struct gl_graph *graph = run->graph;
    float hosts = (float)graph->fabric->n_hosts + 1;
    struct gl_arena scratch = {0};
    struct spreading work = {
        .run = run,
        .arc_price = GL_NEW(&scratch, graph->n_arcs, float),
        .per_load = (float)graph->n_arcs / 64 / (hosts * hosts),
        .plain_exit = GL_NEW(&scratch, graph->n_switches, uint8_t),
        .matters = GL_NEW(&scratch, graph->n_switches, bool),
        .carries_jobs = GL_NEW(&scratch, graph->n_switches, bool),
        .base_arc = GL_NEW(&scratch, graph->n_switches, gl_arc_id),
        .base_parent = GL_NEW(&scratch, graph->n_switches, gl_switch_id),
    };

    gl_rotation_init(&work.rotation, graph, &scratch);
    gl_choices_init(&work.choices, graph, &scratch);

    bool ok = !scratch.failed;

    for (gl_switch_id sw = 0; ok && sw < graph->n_switches; sw++)
        work.carries_jobs[sw] = gl_carries_jobs(graph, sw);
    for (gl_arc_id arc = 0; ok && arc < graph->n_arcs; arc++)
        update_price(&work, arc);
    for (uint32_t i = 0; ok && i < forest->n_trees; i++)
        spread_tree(&work, &forest->trees[i],
                    i > 0 &&
                        forest->trees[i].root == forest->trees[i - 1].root);
    gl_arena_release(&scratch);
    return ok;
}
