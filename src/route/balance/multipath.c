/* A switch of one variant moves to another link when that gives more pairs two
 * disjoint paths. */
#include "multipath.h"

#include <string.h>

#include "base/util.h"
#include "cover.h"
#include "route/trees/fit.h"
#include "route/trees/relayer.h"

enum { PASSES = 3, HOPS_IN_ALL = 300000000 };

/* A switch that others detour through cannot detour itself. */
enum role { CONTENT, WANTS_HUB, HAS_HUB, HUB };

struct diversifier {
    struct gl_draft *draft;
    struct gl_cover cover;
    struct gl_move move;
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

/* GL_UNROUTED if the path passes 'avoided'. */
static unsigned length_from(const struct gl_graph *graph,
                            const struct gl_tree *tree, gl_switch_id sw,
                            gl_switch_id avoided)
{
    unsigned length = 0;

    GL_FOR_EACH_HOP (link, graph, tree, sw) {
        if (link->from == avoided)
            return GL_UNROUTED;
        length++;
    }
    return length;
}

/* A detour is only for switches that have no second path and no detour yet. */
static bool branch_may_lengthen(struct diversifier *work,
                                const struct gl_tree *tree, uint32_t n_covered)
{
    const struct gl_graph *graph = work->draft->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);

    for (uint32_t i = 0; i < work->move.n_switches; i++) {
        gl_switch_id sw = work->move.switches[i];

        if (gl_path_length(graph, tree, sw) != hops[sw] + 1U)
            return false;
    }
    return !n_covered;
}

static bool covers_more(struct diversifier *work, uint8_t *port, uint8_t old,
                        bool longer)
{
    const struct gl_move *move = &work->move;
    uint32_t after =
        gl_count_covered(&work->cover, move->switches, move->n_switches);
    uint8_t tried = *port;

    *port = old;

    uint32_t before =
        gl_count_covered(&work->cover, move->switches, move->n_switches);

    *port = tried;
    return after > before &&
           (!longer || branch_may_lengthen(work, move->tree, before));
}

/* Tries to cover 'source' by moving the switch that 'step' leaves. */
static bool try_move(struct diversifier *work, const struct gl_tree *tree,
                     gl_switch_id source, const struct gl_link *step,
                     bool longer)
{
    struct gl_draft *draft = work->draft;
    uint8_t *port = &tree->ports[step->from], old = *port;

    *port = step->port;
    if (gl_is_covered(&work->cover, source) &&
        gl_move_list(&work->move, draft->graph, tree, step->from) &&
        covers_more(work, port, old, longer) &&
        gl_move_settle(&work->move, draft, GL_LONG_SEARCH))
        return true;
    *port = old;
    return false;
}

static bool try_links(struct diversifier *work, const struct gl_tree *tree,
                      gl_switch_id source, gl_switch_id sw)
{
    const struct gl_graph *graph = work->draft->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    unsigned length = gl_path_length(graph, tree, sw);
    unsigned degree = graph->adjacency[sw].n_links;

    for (unsigned i = 0; i < degree; i++) {
        const struct gl_link *link =
            &graph->adjacency[sw].links[(i + tree->root) % degree];
        gl_switch_id next = link->to;
        unsigned most = length - 1 + (work->role && work->role[next] == HUB);

        if (link->port == tree->ports[sw] || hops[next] > most)
            continue;

        unsigned onward = length_from(graph, tree, next, sw);

        if (onward <= most &&
            try_move(work, tree, source, link, onward == length))
            return true;
    }
    return false;
}

static bool cover_source(struct diversifier *work, gl_switch_id source)
{
    const struct gl_graph *graph = work->draft->graph;
    const struct gl_cover *cover = &work->cover;

    for (unsigned depth = 0, tried = 1; tried; depth++) {
        tried = 0;
        for (unsigned variant = 1; variant < cover->n_trees; variant++) {
            const struct gl_tree *tree = &cover->trees[variant];
            gl_switch_id sw = source;

            for (unsigned i = 0; i < depth && sw != tree->root; i++)
                sw = gl_next_link(graph, tree, sw)->to;
            if (sw == tree->root)
                continue;
            if (try_links(work, tree, source, sw))
                return true;
            tried++;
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
                !gl_is_covered(&work->cover, sw) && work->role[sw] == HAS_HUB)
                cover_source(work, sw);
        /* The rest may use any neighbour. */
        memset(work->role, HUB, graph->n_switches);
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
            if (is_host_pair(work->draft, root, sw) &&
                !gl_is_covered(&work->cover, sw))
                cover_source(work, sw);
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
                          !gl_is_covered(&work->cover, sw) &&
                          cover_source(work, sw);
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
    ok = !scratch.failed;
    for (unsigned pass = 0;
         ok && pass < PASSES && cover_all(&work) && work.cover.effort > 0;
         pass++)
        ok = gl_fit_forest(draft, &draft->bases); /* Drops unused turns. */
    if (ok && draft->task->options.detours &&
        draft->graph->hops->diameter < GL_MAX_PATH_HOPS) {
        work.cover.effort = HOPS_IN_ALL;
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
