#include "jobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "negotiation.h"

struct job_paths {
    struct gl_draft *draft;
    const struct gl_demand *settled;
    const struct gl_tree *tree;
    struct gl_rescuer rescuer;
};

static int by_ends(const void *left, const void *right)
{
    const struct gl_flow *a = left, *b = right;

    return a->to != b->to ? GL_COMPARE(a->to, b->to)
                          : GL_COMPARE(a->from, b->from);
}

bool gl_has_flow(const struct gl_demand *demand, const struct gl_flow *flow)
{
    return bsearch(flow, demand->flows, demand->n_flows, sizeof(*flow),
                   by_ends);
}

static const struct gl_tree *tree_to(void *context, gl_end_id end)
{
    const struct gl_draft *draft = ((struct job_paths *)context)->draft;

    return &draft->rows.trees[draft->graph->fabric->ends[end].first_row];
}

static bool has_moved(const struct gl_draft *draft, const struct gl_tree *tree,
                      gl_switch_id from)
{
    GL_FOR_EACH_HOP (link, draft->graph, tree, from)
        if (!tree->former || draft->former_switch[link->from] == GL_NONE ||
            tree->former[draft->former_switch[link->from]] != link->port)
            return true;
    return false;
}

static bool is_settled(void *context, const struct gl_flow *flow)
{
    const struct job_paths *paths = context;

    return paths->settled && gl_has_flow(paths->settled, flow) &&
           !has_moved(paths->draft, tree_to(context, flow->to), flow->from);
}

static void open_tree(void *context, const struct gl_tree *tree)
{
    struct job_paths *paths = context;

    paths->tree = tree;
    memset(paths->rescuer.is_pinned, 0, paths->draft->graph->n_switches);
    gl_grower_open(&paths->rescuer.grower, &paths->draft->view, tree);
}

static void route_flow(void *context, const struct gl_flow *flow,
                       const struct gl_tolls *tolls)
{
    struct gl_rescuer *rescuer = &((struct job_paths *)context)->rescuer;
    const struct gl_rescue rescue = {GL_SHORT_SEARCH, true, .tolls = tolls};

    if (!rescuer->is_pinned[flow->from])
        gl_rescue(rescuer, &rescue, flow->from);
}

static void close_tree(void *context)
{
    struct job_paths *paths = context;
    struct gl_rescuer *rescuer = &paths->rescuer;
    const struct gl_grow_options growth = {GL_SHORT_SEARCH, GL_ANY_NUMBER,
                                           .guide = NULL};

    while (!gl_grow_tree(&rescuer->grower, &growth))
        gl_follow(rescuer, gl_base(paths->draft, 0, paths->tree->root),
                  rescuer->grower.waiting[0]);
}

bool gl_route_jobs(struct gl_draft *draft, const struct gl_demand *settled)
{
    struct job_paths paths = {.draft = draft, .settled = settled};
    struct gl_arena scratch = {0};
    const struct gl_job_router router = {.graph = draft->graph,
                                         .flows = draft->demand->flows,
                                         .n_flows = draft->demand->n_flows,
                                         .effort = &paths.rescuer.effort,
                                         .most_effort =
                                             gl_effort_of_stage(draft->graph),
                                         .context = &paths,
                                         .tree_to = tree_to,
                                         .is_settled = is_settled,
                                         .open = open_tree,
                                         .route = route_flow,
                                         .close = close_tree};

    if (!router.n_flows)
        return true;
    gl_rescuer_init(&paths.rescuer, draft, &scratch);
    paths.rescuer.grower.most_hops = GL_MAX_PATH_HOPS;

    bool ok = !scratch.failed && gl_negotiate(&router);

    gl_arena_release(&scratch);
    return ok;
}
