/* The tree plan's first spread.  Each LID gets one path down from the top, the
 * next in rotation, and every switch joins that path as early as it can.
 * Consecutive hosts then share no link, which is what shift traffic needs. */
#include <float.h>
#include <string.h>

#include "base/util.h"
#include "choices.h"
#include "run.h"

struct rotation {
    struct gl_run *run;
    uint32_t clock;
    uint32_t *descents; /* By arc: the LIDs whose path it is on. */
    uint32_t *last_used, *plane_last_used; /* By switch. */

    /* By switch: the first top switch above it.  Spines of different pods that
     * agree in this meet at the top, and rotate as one. */
    gl_switch_id *plane;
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

static bool leads_up(const struct gl_graph *graph, gl_arc_id arc)
{
    const uint8_t *level = graph->shape->level;

    return level[graph->arcs[arc].to] > level[graph->arcs[arc].from];
}

static void find_planes(struct rotation *rotation)
{
    const struct gl_graph *graph = rotation->run->graph;

    for (unsigned level = graph->shape->n_levels; level-- > 0;) {
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
            gl_switch_id plane = GL_NONE;

            if (graph->shape->level[sw] != level)
                continue;
            GL_FOR_EACH_ARC (arc, graph, sw)
                if (leads_up(graph, arc))
                    plane = GL_MIN(plane, rotation->plane[graph->arcs[arc].to]);
            rotation->plane[sw] = plane == GL_NONE ? sw : plane;
        }
    }
}

static unsigned count_earlier_lids(const struct gl_graph *graph,
                                   const struct gl_tree *tree,
                                   const struct gl_arc *arc)
{
    unsigned count = 0;

    for (unsigned offset = 0; offset < tree->offset; offset++)
        count += gl_sibling(graph, tree, offset).exits[arc->from] == arc->exit;
    return count;
}

/* How many of the port's earlier LIDs are reached through 'arc' from a switch
 * that stands for all senders. */
static unsigned count_last_hops(const struct rotation *rotation,
                                const struct gl_tree *tree, gl_arc_id arc)
{
    const struct gl_graph *graph = rotation->run->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    gl_switch_id sender = tree->root;
    unsigned count = 0;

    for (gl_switch_id sw = 0; tree->offset && sw < graph->n_switches; sw++)
        if (gl_carries_jobs(graph, sw) && hops[sw] != GL_NO_HOPS &&
            hops[sw] > hops[sender])
            sender = sw;
    for (unsigned offset = 0; offset < tree->offset; offset++) {
        struct gl_tree earlier = gl_sibling(graph, tree, offset);

        GL_FOR_EACH_HOP (step, graph, &earlier, sender)
            count += step == arc;
    }
    return count;
}

struct claim {
    float use;
    uint32_t plane_last_used, last_used;
};

static bool is_stronger(struct claim a, struct claim b)
{
    if (a.use != b.use)
        return a.use < b.use;
    if (a.plane_last_used != b.plane_last_used)
        return a.plane_last_used < b.plane_last_used;
    return a.last_used < b.last_used;
}

/* Returns the arc down to 'sw' whose turn it is, or GL_NONE at the top. */
static gl_arc_id next_descent(const struct rotation *rotation,
                              const struct gl_tree *tree, gl_switch_id sw)
{
    const struct gl_graph *graph = rotation->run->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    struct claim strongest = {FLT_MAX, 0, 0};
    gl_arc_id best = GL_NONE;

    GL_FOR_EACH_ARC (up, graph, sw) {
        gl_switch_id above = graph->arcs[up].to;
        gl_arc_id down = graph->arcs[up].reverse;
        struct claim claim = {(float)(rotation->descents[down] + 1) *
                                  graph->slowness[down],
                              rotation->plane_last_used[rotation->plane[above]],
                              rotation->last_used[above]};

        if (!leads_up(graph, up) || hops[above] <= hops[sw])
            continue;
        if (sw == tree->root)
            claim.use +=
                (float)(GL_MAX_LID * count_last_hops(rotation, tree, down));
        if (is_stronger(claim, strongest)) {
            strongest = claim;
            best = down;
        }
    }
    return best;
}

static void mark_main_path(struct rotation *rotation,
                           const struct gl_tree *tree)
{
    const struct gl_graph *graph = rotation->run->graph;
    gl_switch_id sw = tree->root;

    for (gl_arc_id arc; (arc = next_descent(rotation, tree, sw)) != GL_NONE;) {
        sw = graph->arcs[arc].from;
        rotation->main_path[rotation->main_length++] = arc;
        rotation->arc_price[arc] = 0;
        rotation->descents[arc]++;
        rotation->last_used[sw] = ++rotation->clock;
        if (rotation->plane[sw] != sw || graph->shape->level[sw] == 1)
            rotation->plane_last_used[rotation->plane[sw]] = rotation->clock;
    }
}

/* Hops off the main path cost 1, and a fraction for their load.  Sharing an
 * exit with another LID of the port is worse than missing the main path. */
#define SHARING_PRICE 4.0F
#define BUSY_PRICE 1.5F

static inline float price_of(const struct rotation *rotation, gl_arc_id arc)
{
    const struct gl_run *run = rotation->run;
    float price =
        run->view.price[run->graph->heads[arc]] + rotation->arc_price[arc];

    if (run->view.tree->offset)
        price += SHARING_PRICE *
                 (float)count_earlier_lids(run->graph, run->view.tree,
                                           &run->graph->arcs[arc]);
    return price;
}

static void update_price(struct rotation *rotation, gl_arc_id arc)
{
    const struct gl_run *run = rotation->run;

    rotation->arc_price[arc] = 1 + (float)(run->load[arc] + 1) *
                                       run->graph->slowness[arc] *
                                       rotation->per_load;
}

static bool is_allowed(const struct gl_run *run, gl_arc_id arc)
{
    return !(run->view.needs[run->graph->arcs[arc].from] &
             ~gl_view_allowed(&run->view, run->layers, arc));
}

/* The cheapest of the choices that costs less than 'limit', or GL_NONE. */
static gl_arc_id cheapest_choice(const struct rotation *rotation,
                                 gl_switch_id sw, float limit,
                                 bool only_allowed)
{
    const struct gl_run *run = rotation->run;
    gl_arc_id first = run->graph->first_arc[sw], best = GL_NONE;

    const uint8_t *exits = rotation->choices.exits + first;
    unsigned count = rotation->choices.counts[sw];

    if (rotation->plain_exit[sw] < SEVERAL_EXITS) {
        exits = &rotation->plain_exit[sw];
        count = 1;
    }
    for (unsigned i = 0; i < count; i++) {
        gl_arc_id arc = first + exits[i];
        float price = price_of(rotation, arc);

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

static void join_main_path(struct rotation *rotation, gl_switch_id sw)
{
    struct gl_run *run = rotation->run;
    struct gl_view *view = &run->view;
    float limit = price_of(rotation, view->arc[sw]);

    for (int only_allowed = 0; only_allowed < 2; only_allowed++) {
        gl_arc_id best = cheapest_choice(rotation, sw, limit, only_allowed);

        if (best == GL_NONE || try_exit(run, best))
            break;
    }
    view->price[sw] = price_of(rotation, view->arc[sw]);
    view->fits[sw] = gl_view_allowed(view, run->layers, view->arc[sw]);
}

/* Notes the way up to 'top' for all switches below it. */
static void offer_way_up(struct rotation *rotation, gl_switch_id top)
{
    const struct gl_view *view = &rotation->run->view;
    const struct gl_graph *graph = view->graph;
    const uint8_t *level = graph->shape->level;
    gl_switch_id *queue = view->scratch;
    uint32_t tail = 0;

    queue[tail++] = top;
    for (uint32_t head = 0; head < tail; head++) {
        gl_switch_id sw = queue[head];

        GL_FOR_EACH_ARC (down, graph, sw) {
            gl_switch_id below = graph->heads[down];
            uint8_t *exit = &rotation->plain_exit[below];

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

static bool has_plain_exit(const struct rotation *rotation, gl_switch_id sw)
{
    const struct gl_graph *graph = rotation->run->graph;
    const struct gl_tree *tree = rotation->run->view.tree;
    gl_arc_id arc = graph->first_arc[sw] + rotation->plain_exit[sw];

    return rotation->plain_exit[sw] < SEVERAL_EXITS &&
           rotation->arc_price[arc] < BUSY_PRICE &&
           !(tree->offset &&
             count_earlier_lids(graph, tree, &graph->arcs[arc]));
}

/* Most senders have one plain way up to the main path.  Switches off those ways
 * carry no job's traffic, and keep the exits of the base. */
static void find_what_matters(struct rotation *rotation)
{
    const struct gl_view *view = &rotation->run->view;
    const struct gl_graph *graph = view->graph;
    bool *matters = rotation->matters;

    memset(rotation->plain_exit, GL_NO_EXIT, graph->n_switches);
    memcpy(matters, rotation->carries_jobs, graph->n_switches * sizeof(bool));
    for (unsigned i = 0; i < rotation->main_length; i++)
        offer_way_up(rotation, graph->arcs[rotation->main_path[i]].from);
    for (uint32_t i = view->n_routed; i-- > 1;) {
        gl_switch_id sw = view->order[i];
        gl_arc_id first = graph->first_arc[sw];

        if (!matters[sw])
            continue;
        matters[view->parent[sw]] = true;
        if (has_plain_exit(rotation, sw)) {
            matters[graph->heads[first + rotation->plain_exit[sw]]] = true;
            continue;
        }
        rotation->plain_exit[sw] = GL_NO_EXIT;
        if (rotation->choices.counts[sw] == UNLISTED)
            gl_list_choices(&rotation->choices, graph, view->length, sw);
        for (unsigned k = 0; k < rotation->choices.counts[sw]; k++)
            matters[graph->heads[first + rotation->choices.exits[first + k]]] =
                true;
    }
}

/* All trees to one root start as its base, and keep its lengths. */
static void open_tree(struct rotation *rotation, const struct gl_tree *tree,
                      bool same_root)
{
    struct gl_run *run = rotation->run;
    struct gl_view *view = &run->view;
    size_t n = run->graph->n_switches;

    if (same_root) {
        view->tree = tree;
        memcpy(view->arc, rotation->base_arc, n * sizeof(*view->arc));
        memcpy(view->parent, rotation->base_parent, n * sizeof(*view->parent));
        return;
    }
    gl_view_open(view, tree);
    gl_view_sum_needs(view, run->layers, gl_layers_with(run, tree->root));
    memcpy(rotation->base_arc, view->arc, n * sizeof(*view->arc));
    memcpy(rotation->base_parent, view->parent, n * sizeof(*view->parent));
    memset(rotation->choices.counts, UNLISTED, n);
}

static void spread_tree(struct rotation *rotation, const struct gl_tree *tree,
                        bool same_root)
{
    struct gl_run *run = rotation->run;
    struct gl_view *view = &run->view;

    open_tree(rotation, tree, same_root);
    mark_main_path(rotation, tree);
    find_what_matters(rotation);
    view->price[tree->root] = 0;
    for (uint32_t i = 1; i < view->n_routed; i++)
        if (rotation->matters[view->order[i]])
            join_main_path(rotation, view->order[i]);
    gl_view_sum_flows(view);
    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++) {
        if (view->flow[sw] > 0 && view->arc[sw] != GL_NONE) {
            run->load[view->arc[sw]] += view->flow[sw];
            update_price(rotation, view->arc[sw]);
        }
    }
    while (rotation->main_length > 0)
        update_price(rotation, rotation->main_path[--rotation->main_length]);
}

bool gl_spread_over_spines(struct gl_run *run, const struct gl_forest *forest)
{
    const struct gl_graph *graph = run->graph;
    float hosts = (float)graph->fabric->n_hosts + 1;
    struct gl_arena scratch = {0};
    struct rotation rotation = {
        .run = run,
        .descents = GL_NEW(&scratch, graph->n_arcs, uint32_t),
        .last_used = GL_NEW(&scratch, graph->n_switches, uint32_t),
        .plane_last_used = GL_NEW(&scratch, graph->n_switches, uint32_t),
        .plane = GL_NEW(&scratch, graph->n_switches, gl_switch_id),
        .arc_price = GL_NEW(&scratch, graph->n_arcs, float),
        .per_load = (float)graph->n_arcs / 64 / (hosts * hosts),
        .plain_exit = GL_NEW(&scratch, graph->n_switches, uint8_t),
        .matters = GL_NEW(&scratch, graph->n_switches, bool),
        .carries_jobs = GL_NEW(&scratch, graph->n_switches, bool),
        .base_arc = GL_NEW(&scratch, graph->n_switches, gl_arc_id),
        .base_parent = GL_NEW(&scratch, graph->n_switches, gl_switch_id),
    };

    gl_choices_init(&rotation.choices, graph, &scratch);

    bool ok = !scratch.failed;

    if (ok)
        find_planes(&rotation);
    for (gl_switch_id sw = 0; ok && sw < graph->n_switches; sw++)
        rotation.carries_jobs[sw] = gl_carries_jobs(graph, sw);
    for (gl_arc_id arc = 0; ok && arc < graph->n_arcs; arc++)
        update_price(&rotation, arc);
    for (uint32_t i = 0; ok && i < forest->n_trees; i++)
        spread_tree(&rotation, &forest->trees[i],
                    i > 0 &&
                        forest->trees[i].root == forest->trees[i - 1].root);
    gl_arena_release(&scratch);
    return ok;
}
