/* Nearest first, a switch without two disjoint paths moves in one variant to a
 * link that gives it them. */
#include "multipath.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "cover.h"
#include "route/trees/fit.h"
#include "route/trees/relayer.h"

enum { PASSES = 2, HOPS_IN_ALL = 300000000 };

/* What second paths may make of the peak.  Without a limit, that of
 * torus:10x10x10 lmc=2 ends 30% higher, for no more of them. */
#define MOST_GROWTH 1.2F

/* A switch that others detour through cannot detour itself. */
enum role { CONTENT, WANTS_HUB, HAS_HUB, HUB };

struct diversifier {
    struct gl_draft *draft;
    struct gl_cover cover;
    struct gl_move move;
    float *usage, ceiling; /* By arc: all variants' load over its rate. */
    uint8_t *role; /* By switch, for one root; NULL unless paths may detour. */
};

static void aim_at(struct gl_cover *cover, const struct gl_draft *draft,
                   gl_switch_id root)
{
    cover->n_trees = 0;
    for (unsigned variant = 0; variant < draft->n_variants; variant++) {
        const struct gl_tree *tree = gl_base(draft, variant, root);

        if (!variant || tree->ports != cover->trees[0].ports)
            cover->trees[cover->n_trees++] = *tree;
    }
}

/* A detour is only for switches that have no second path and no detour yet. */
static bool may_lengthen(struct diversifier *work, uint8_t *port, uint8_t old)
{
    const struct gl_graph *graph = work->draft->graph;
    const struct gl_move *move = &work->move;
    const uint8_t *hops = gl_hops_to(graph->hops, move->tree->root);
    uint8_t tried = *port;

    for (uint32_t i = 0; i < move->n_switches; i++) {
        gl_switch_id sw = move->switches[i];

        if (gl_path_length(graph, move->tree, sw) != hops[sw] + 1U)
            return false;
    }

    bool may = true;

    *port = old;
    for (uint32_t i = 0; may && i < move->n_switches; i++)
        may = !gl_has_traffic(work->draft->demand, move->switches[i]) ||
              !gl_is_covered(&work->cover, move->switches[i]);
    *port = tried;
    return may;
}

/* Returns the new usage of the link's arc. */
static float use(const struct diversifier *work, const struct gl_link *link,
                 float flow)
{
    unsigned n_cables = work->draft->scheme.by_cable ? 1 : link->n_cables;

    return work->usage[link->arc->id] +=
           flow * link->slowness / (float)n_cables;
}

/* Returns the highest usage on the path that the moving switch has now. */
static float add_flow(const struct diversifier *work, float flow)
{
    const struct gl_move *move = &work->move;
    float highest = 0;

    GL_FOR_EACH_HOP (link, work->draft->graph, move->tree, move->switches[0]) {
        float usage = use(work, link, flow);

        highest = GL_MAX(highest, usage);
    }
    return highest;
}

/* Variants share a switch's traffic evenly.  Returns the peak. */
static float sum_usage(const struct diversifier *work)
{
    struct gl_draft *draft = work->draft;
    struct gl_view *view = &draft->view;
    float peak = 0;

    GL_FOR_EACH_TREE (base, &draft->bases) {
        struct gl_tree share = *base;

        share.weight =
            draft->demand->senders[base->root] / (float)draft->n_variants;
        gl_view_open(view, &share);
        gl_view_sum_flows(view);
        for (uint32_t i = 1; i < view->n_listed; i++) {
            gl_switch_id sw = view->order[i];
            float usage = use(work, view->link[sw], view->flow[sw]);

            peak = GL_MAX(peak, usage);
        }
    }
    return peak;
}

/* Those behind the switch come later, and may then move again. */
static bool try_move(struct diversifier *work, const struct gl_tree *tree,
                     const struct gl_link *step, bool is_longer)
{
    struct gl_draft *draft = work->draft;
    uint8_t *port = &tree->ports[step->from], old = *port;

    const float *senders = draft->demand->senders;
    float flow = 0;

    if (!gl_move_list(&work->move, draft->graph, tree, step->from))
        return false;
    for (uint32_t i = 0; i < work->move.n_switches; i++)
        flow += senders[work->move.switches[i]];
    flow *= senders[tree->root] / (float)work->cover.n_trees;

    float ceiling = add_flow(work, -flow) + flow;

    *port = step->port;
    if (add_flow(work, flow) <= GL_MAX(ceiling, work->ceiling) &&
        (!is_longer || may_lengthen(work, port, old)) &&
        gl_move_settle(&work->move, draft, GL_LONG_SEARCH))
        return true;
    add_flow(work, -flow);
    *port = old;
    add_flow(work, flow);
    if (is_longer) /* That check has marked other paths. */
        gl_is_covered(&work->cover, step->from);
    return false;
}

/* Returns whether the switch lacked a second path, and has one now. */
static bool cover(struct diversifier *work, gl_switch_id sw)
{
    const struct gl_graph *graph = work->draft->graph;
    const struct gl_adjacency *adjacent = &graph->adjacency[sw];
    struct gl_cover *cover = &work->cover;
    const uint8_t *hops = gl_hops_to(graph->hops, cover->trees->root);

    if (gl_is_covered(cover, sw))
        return false;
    for (unsigned variant = 1; variant < cover->n_trees; variant++) {
        const struct gl_tree *tree = &cover->trees[variant];
        unsigned length = cover->lengths[variant];
        const struct gl_link *link =
            adjacent->links + tree->root % adjacent->n_links;

        for (unsigned left = adjacent->n_links; left-- > 0;
             link = link + 1 < adjacent->links + adjacent->n_links
                        ? link + 1
                        : adjacent->links) {
            unsigned most =
                length + (work->role && work->role[link->to] == HUB);

            if (hops[link->to] >= most || link->port == tree->ports[sw])
                continue;

            unsigned tried = gl_length_if_apart(cover, variant, link);

            if (tried <= most && try_move(work, tree, link, tried > length))
                return true;
        }
    }
    return false;
}

static bool is_host_pair(const struct gl_draft *draft, gl_switch_id a,
                         gl_switch_id b)
{
    return a != b && gl_has_traffic(draft->demand, a) &&
           gl_has_traffic(draft->demand, b) &&
           gl_hops_to(draft->graph->hops, a)[b] != GL_NO_HOPS;
}

static unsigned count_wanting(const struct diversifier *work,
                              const uint8_t *hops, gl_switch_id hub)
{
    const struct gl_graph *graph = work->draft->graph;
    unsigned count = work->role[hub] == WANTS_HUB;

    GL_FOR_EACH_ARC (arc, graph, hub)
        count += hops[arc->to] == hops[hub] && work->role[arc->to] == WANTS_HUB;
    return count;
}

/* A greedy dominating set of the uncovered switches, covered hubs first. */
static void choose_hubs(struct diversifier *work, gl_switch_id root)
{
    const struct gl_graph *graph = work->draft->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, root);
    uint8_t *role = work->role;
    unsigned most = GL_MAX_PORTS + 1;
    uint64_t seed = root;
    uint32_t start = gl_random_below(&seed, graph->n_switches);

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        role[sw] = is_host_pair(work->draft, root, sw) &&
                           !gl_is_covered(&work->cover, sw)
                       ? WANTS_HUB
                       : CONTENT;
    for (unsigned needed = most; needed > 1; needed = most) {
        most = 0;
        /* From a place of its own for each root, so that hubs are spread. */
        for (uint32_t i = 0; i < graph->n_switches; i++) {
            gl_switch_id sw = (start + i) % graph->n_switches;
            unsigned count = count_wanting(work, hops, sw);

            if (count > 0 && role[sw] == CONTENT)
                count = needed;
            if (count < needed) {
                most = GL_MAX(most, count);
                continue;
            }
            role[sw] = HUB;
            GL_FOR_EACH_ARC (arc, graph, sw)
                if (hops[arc->to] == hops[sw] && role[arc->to] == WANTS_HUB)
                    role[arc->to] = HAS_HUB;
        }
    }
}

static void cover_with_detours(struct diversifier *work)
{
    const struct gl_graph *graph = work->draft->graph;

    for (gl_switch_id root = 0;
         root < graph->n_switches && work->cover.effort > 0; root++) {
        aim_at(&work->cover, work->draft, root);
        choose_hubs(work, root);
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
            if (is_host_pair(work->draft, root, sw) &&
                work->role[sw] == HAS_HUB)
                cover(work, sw);
        /* The rest may use any neighbour. */
        memset(work->role, HUB, graph->n_switches);
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
            if (is_host_pair(work->draft, root, sw))
                cover(work, sw);
    }
}

/* Nearest pairs first, over all roots, so that no root hogs the layers. */
static uint64_t cover_all(struct diversifier *work)
{
    const struct gl_graph *graph = work->draft->graph;
    uint64_t gained = 0;

    for (unsigned distance = 1; distance <= graph->hops->diameter; distance++) {
        for (gl_switch_id root = 0; root < graph->n_switches; root++) {
            const uint8_t *hops = gl_hops_to(graph->hops, root);

            aim_at(&work->cover, work->draft, root);
            for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
                gained += hops[sw] == distance && work->cover.effort > 0 &&
                          is_host_pair(work->draft, root, sw) &&
                          cover(work, sw);
        }
    }
    return gained;
}

bool gl_diversify(struct gl_draft *draft)
{
    struct gl_arena scratch = {0};
    struct diversifier work = {.draft = draft};
    bool ok;

    gl_cover_init(&work.cover, draft->graph, &scratch);
    work.cover.effort = HOPS_IN_ALL;
    work.usage = GL_NEW(&scratch, draft->graph->n_links, float);
    ok = !scratch.failed;

    float peak = ok ? sum_usage(&work) : 0;

    /* A trunk's cables fail together with its far switch, so paths part at a
     * switch first, and else at a cable.  Where cables are datelines, the first
     * would triple the base LIDs' peak: torus:7x7,trunk=3,hosts=6 lmc=2. */
    work.cover.by_trunk = true;
    work.ceiling = peak;
    if (ok && draft->graph->has_trunks && !draft->scheme.by_cable)
        cover_all(&work);
    work.cover.by_trunk = false;
    work.ceiling = MOST_GROWTH * peak;
    for (unsigned pass = 0;
         ok && pass < PASSES && cover_all(&work) && work.cover.effort > 0;
         pass++)
        ok = gl_fit_forest(draft, &draft->bases); /* Drops unused turns. */
    if (ok && draft->task->options.detours &&
        draft->graph->hops->diameter < GL_MAX_PATH_HOPS) {
        work.cover.effort = HOPS_IN_ALL;
        work.ceiling = INFINITY; /* The site has asked for them. */
        work.role = GL_NEW(&scratch, draft->graph->n_switches, uint8_t);
        ok = work.role != NULL;
        if (ok)
            cover_with_detours(&work);
    }
    gl_arena_release(&scratch);
    return ok;
}

double gl_diversity(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena scratch = {0};
    struct gl_cover cover;
    double pairs = 0, covered = 0;

    gl_cover_init(&cover, graph, &scratch);
    for (gl_switch_id root = 0; !scratch.failed && root < graph->n_switches;
         root++) {
        aim_at(&cover, draft, root);
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
            if (is_host_pair(draft, root, sw)) {
                pairs++;
                covered += gl_is_covered(&cover, sw);
            }
        }
    }

    double share = scratch.failed ? -1 : covered / GL_MAX(pairs, 1);

    gl_arena_release(&scratch);
    return share;
}
