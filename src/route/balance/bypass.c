#include "bypass.h"

#include <string.h>

#include "base/util.h"
#include "route/trees/fit.h"
#include "route/trees/rescue.h"

struct bypassing {
    struct gl_draft *draft;
    struct gl_rescuer rescuer;
    bool *is_on_first_path; /* By link. */
    bool *pins;             /* [variant * n_switches + switch], for one root. */
};

static void mark_path(const struct bypassing *work, const struct gl_tree *tree,
                      gl_switch_id sw, bool is_on)
{
    GL_FOR_EACH_HOP (link, work->draft->graph, tree, sw)
        work->is_on_first_path[link->id] = is_on;
}

/* Returns whether the path keeps off the first, and then pins it. */
static bool keep_if_apart(const struct bypassing *work,
                          const struct gl_tree *tree, gl_switch_id sw)
{
    GL_FOR_EACH_HOP (link, work->draft->graph, tree, sw)
        if (work->is_on_first_path[link->id])
            return false;
    GL_FOR_EACH_HOP (link, work->draft->graph, tree, sw)
        work->rescuer.is_pinned[link->from] = true;
    return true;
}

static bool make_way(struct bypassing *work, const struct gl_tree *tree,
                     gl_switch_id sw)
{
    const struct gl_rescue apart = {GL_LONG_SEARCH, true,
                                    .is_barred = work->is_on_first_path};
    const struct gl_rescue anyhow = {GL_LONG_SEARCH, .is_deep = true};
    struct gl_rescuer *rescuer = &work->rescuer;
    struct gl_grower *grower = &rescuer->grower;
    unsigned hops = gl_hops_to(work->draft->graph->hops, tree->root)[sw];

    gl_grower_open(grower, &work->draft->view, tree);
    grower->most_hops = GL_MIN(hops + GL_LEAST_DETOUR, GL_MAX_PATH_HOPS);

    bool found = gl_rescue(rescuer, &apart, sw);

    /* Those that it has cut off leave the turns to further bypasses. */
    grower->most_hops = GL_MAX_PATH_HOPS;
    while (!gl_grow_tree(
        grower, &(struct gl_grow_options){.search_budget = GL_LONG_SEARCH}))
        if (!gl_rescue(rescuer, &anyhow, grower->waiting[0]))
            gl_follow(rescuer, gl_base(work->draft, 0, tree->root),
                      grower->waiting[0]);
    return found;
}

static void serve(struct bypassing *work, gl_switch_id root, gl_switch_id sw)
{
    const struct gl_draft *draft = work->draft;
    const struct gl_tree *first = gl_base(draft, 0, root);
    bool is_served = false;

    mark_path(work, first, sw, true);
    for (int may_move = 0; may_move < 2; may_move++) {
        for (size_t variant = 1; !is_served && variant < draft->n_variants;
             variant++) {
            const struct gl_tree *tree =
                gl_base(draft, (unsigned)variant, root);

            work->rescuer.is_pinned =
                work->pins + variant * draft->graph->n_switches;
            is_served = tree->ports != first->ports &&
                        (may_move ? make_way(work, tree, sw)
                                  : keep_if_apart(work, tree, sw));
        }
    }
    mark_path(work, first, sw, false);
}

static bool has_two_ways(const struct gl_graph *graph, const uint8_t *hops,
                         gl_switch_id sw)
{
    unsigned count = 0;

    GL_FOR_EACH_LINK (link, graph, sw)
        count += hops[link->to] < hops[sw];
    return count > 1;
}

static void serve_root(struct bypassing *work, gl_switch_id root)
{
    const struct gl_graph *graph = work->draft->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, root);

    memset(work->pins, 0, (size_t)GL_MAX_VARIANTS * graph->n_switches);
    for (unsigned distance = 1; distance <= graph->hops->diameter; distance++)
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
            if (hops[sw] == distance && work->rescuer.effort > 0 &&
                gl_has_traffic(work->draft->demand, sw) &&
                has_two_ways(graph, hops, sw))
                serve(work, root, sw);
}

bool gl_find_bypasses(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena scratch = {0};
    struct bypassing work = {
        .draft = draft,
        .is_on_first_path = GL_NEW(&scratch, graph->n_links, bool),
        .pins = GL_NEW(&scratch, (size_t)GL_MAX_VARIANTS * graph->n_switches,
                       bool)};

    gl_rescuer_init(&work.rescuer, draft, &scratch);
    work.rescuer.effort = gl_effort_of_stage(graph);

    bool ok = !scratch.failed;

    for (gl_switch_id root = 0; ok && root < graph->n_switches; root++)
        if (gl_has_traffic(draft->demand, root))
            serve_root(&work, root);
    gl_arena_release(&scratch);
    return ok && gl_fit_forest(draft, &draft->bases);
}
