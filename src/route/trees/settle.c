#include "settle.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "escape.h"
#include "evict.h"
#include "fit.h"
#include "rescue.h"
#include "shards.h"

enum { FAILED_RESCUES = 40, EVICTION_ROUNDS = 100, FORCED_AT_ONCE = 2 };

/* Whichever trees come first decide which turns the layers gain. */
enum stage { SHORTEST_PATHS, BUSY_BASES, IDLE_BASES, OTHER_TREES };

struct settler {
    struct gl_draft *draft;
    const struct gl_forest *forest;
    const struct gl_settling *settling;
    struct gl_rescuer rescuers[GL_N_WORKERS];
    uint8_t *escape_ports[GL_N_WORKERS];
    struct gl_forest agenda;
    enum stage stage;
    bool is_deep, must_escape;
};

static bool may_escape(const struct gl_draft *draft)
{
    return !(gl_first_states(gl_count_layers(draft)) & ~draft->escape_layers);
}

/* Thrift lets all that can follow one new path before it opens the next. */
static bool grow(const struct settler *settler, struct gl_grower *grower)
{
    struct gl_grow_options growth = {
        .search_budget = settler->settling->search_budget,
        .new_paths = GL_ANY_NUMBER,
        .takes_first = settler->settling->takes_first};
    uint32_t n_left = UINT32_MAX;

    if (!settler->settling->is_thrifty)
        return gl_grow_tree(grower, &growth);
    for (growth.new_paths = 0; !gl_grow_tree(grower, &growth);
         growth.new_paths++) {
        if (grower->n_waiting == n_left)
            return false;
        n_left = grower->n_waiting;
    }
    return true;
}

static bool rescue_in_other_layer(const struct settler *settler,
                                  struct gl_rescuer *rescuer,
                                  const struct gl_rescue *rescue,
                                  gl_switch_id sw)
{
    const struct gl_draft *draft = settler->draft;
    struct gl_view *view = rescuer->grower.view;
    gl_switch_id root = view->tree->root;
    const struct gl_tree *back = gl_base(draft, 0, sw);
    const struct gl_link *first = gl_next_link(draft->graph, back, root);
    unsigned own = gl_layer_of(draft, root, sw);

    if (!settler->settling->may_relayer || draft->n_variants > 1)
        return false;
    for (unsigned layer = 0; layer < draft->scheme.n_layers; layer++) {
        if (layer == own ||
            (first &&
             !gl_route_cdg_conclude(
                 draft->cdg,
                 gl_admit_path(gl_cycle_check_of(draft, rescue->search_budget),
                               back, first, gl_state(layer)))))
            continue;
        gl_set_layer(draft, root, sw, layer);
        if (gl_rescue(rescuer, rescue, sw))
            return true;
    }
    gl_set_layer(draft, root, sw, own);
    return false;
}

/* A rescued switch often opens a way for others, so they grow in between. */
static bool complete_base(const struct settler *settler,
                          struct gl_rescuer *rescuer, bool is_deep)
{
    struct gl_grower *grower = &rescuer->grower;
    const struct gl_rescue rescue = {settler->settling->search_budget,
                                     .is_deep = is_deep};
    const uint8_t *hops =
        gl_hops_to(settler->draft->graph->hops, grower->view->tree->root);

    if (grow(settler, grower))
        return true;
    memset(rescuer->is_pinned, 0, settler->draft->graph->n_switches);
    for (unsigned n_failures = 0; n_failures < FAILED_RESCUES;) {
        gl_switch_id nearest = GL_NONE;

        for (uint32_t i = 0; i < grower->n_waiting; i++) {
            gl_switch_id sw =
                grower->waiting[(i + n_failures) % grower->n_waiting];

            if (nearest == GL_NONE || (!n_failures && hops[sw] < hops[nearest]))
                nearest = sw;
        }
        if (!gl_rescue(rescuer, &rescue, nearest) &&
            !rescue_in_other_layer(settler, rescuer, &rescue, nearest)) {
            if (++n_failures >= grower->n_waiting)
                break;
        } else if (grow(settler, grower)) {
            return true;
        }
    }
    return false;
}

static void follow(const struct settler *settler, struct gl_rescuer *rescuer,
                   const struct gl_tree *safe, bool is_guide)
{
    const struct gl_grow_options growth = {settler->settling->search_budget,
                                           GL_ANY_NUMBER,
                                           .guide = is_guide ? safe : NULL};

    while (!gl_grow_tree(&rescuer->grower, &growth))
        gl_follow(rescuer, safe, rescuer->grower.waiting[0]);
}

static void complete_tree(void *context, unsigned shard, struct gl_view *view,
                          const struct gl_tree *tree)
{
    struct settler *settler = context;
    struct gl_rescuer *rescuer = &settler->rescuers[shard];
    const struct gl_tree escape = {.root = tree->root,
                                   .ports = settler->escape_ports[shard]};
    const struct gl_grow_options shortest = {
        settler->settling->search_budget, GL_ANY_NUMBER,
        .takes_first = settler->settling->takes_first, .is_shortest = true};

    gl_grower_open(&rescuer->grower, view, tree);
    if (settler->stage == SHORTEST_PATHS) {
        gl_grow_tree(&rescuer->grower, &shortest);
    } else if (settler->stage == OTHER_TREES) {
        follow(settler, rescuer, gl_base(settler->draft, 0, tree->root), true);

        /* Traffic to a switch without hosts should not use up the layers. */
    } else if ((settler->stage == BUSY_BASES ||
                !gl_grow_tree(
                    &rescuer->grower,
                    &(struct gl_grow_options){.takes_first = true})) &&
               !complete_base(settler, rescuer,
                              settler->is_deep || settler->must_escape) &&
               settler->must_escape) {
        gl_escape_ports(settler->draft, escape.root, escape.ports,
                        view->scratch);
        follow(settler, rescuer, &escape, false);
    }
}

static enum stage stage_of(const struct gl_draft *draft,
                           const struct gl_tree *tree)
{
    if (tree->ports != gl_base(draft, 0, tree->root)->ports)
        return OTHER_TREES;
    return gl_has_traffic(draft->demand, tree->root) ? BUSY_BASES : IDLE_BASES;
}

static void run_stage(struct settler *settler, enum stage stage)
{
    struct gl_draft *draft = settler->draft;

    settler->stage = stage;
    settler->agenda.n_trees = 0;
    GL_FOR_EACH_TREE (tree, settler->forest)
        if (stage_of(draft, tree) == GL_MAX(stage, BUSY_BASES) &&
            !gl_tree_is_whole(draft->graph, tree))
            settler->agenda.trees[settler->agenda.n_trees++] = *tree;
    if (settler->agenda.n_trees)
        gl_work_in_shards(draft, &settler->agenda, GL_N_WORKERS, complete_tree,
                          settler);
}

/* Returns whether they are whole. */
static bool complete_bases(struct settler *settler, int64_t effort)
{
    struct gl_forest bases = gl_first_bases(settler->draft);

    for (unsigned i = 0; i < GL_N_WORKERS; i++)
        settler->rescuers[i].effort = effort;
    if (!settler->settling->is_thrifty)
        run_stage(settler, SHORTEST_PATHS);
    run_stage(settler, BUSY_BASES);
    run_stage(settler, IDLE_BASES);
    return gl_forest_is_whole(settler->draft->graph, &bases);
}

/* The nearest stuck switch that can be helped. */
static bool force_one(struct gl_evictor *evictor, struct gl_rescuer *rescuer)
{
    const struct gl_grower *grower = &rescuer->grower;
    const struct gl_hops *all_hops = grower->view->graph->hops;
    const uint8_t *hops = gl_hops_to(all_hops, grower->view->tree->root);
    const struct gl_rescue rescue = {GL_LONG_SEARCH, true, .evictor = evictor};

    memset(rescuer->is_pinned, 0, all_hops->n_switches);
    for (unsigned distance = 1; distance <= all_hops->diameter; distance++)
        for (uint32_t i = 0; i < grower->n_waiting; i++)
            if (hops[grower->waiting[i]] == distance &&
                gl_rescue(rescuer, &rescue, grower->waiting[i]))
                return true;
    return false;
}

static void redo_base(struct settler *settler, struct gl_evictor *evictor,
                      const struct gl_tree *tree)
{
    struct gl_draft *draft = settler->draft;
    struct gl_rescuer *rescuer = &settler->rescuers[0];

    gl_evictor_weigh(evictor, tree->root, -1);
    for (unsigned n_forced = 0;; n_forced++) {
        gl_trim(&draft->view, tree);
        gl_grower_open(&rescuer->grower, &draft->view, tree);
        evictor->is_harmed[tree->root] = !complete_base(settler, rescuer, true);
        if (!evictor->is_harmed[tree->root] || n_forced == FORCED_AT_ONCE ||
            !force_one(evictor, rescuer))
            break;
    }
    gl_evictor_weigh(evictor, tree->root, 1);
    rescuer->effort -= GL_EFFORT_OF_A_STEP * (int64_t)draft->graph->n_switches;
}

static bool evict(struct settler *settler, int64_t effort)
{
    struct gl_draft *draft = settler->draft;
    struct gl_rescuer *rescuer = &settler->rescuers[0];
    struct gl_arena scratch = {0};
    struct gl_evictor evictor;
    bool is_busy = true;

    gl_evictor_init(&evictor, draft, &scratch);
    if (scratch.failed) {
        gl_arena_release(&scratch);
        return false;
    }
    rescuer->effort = evictor.cutter.effort = effort;
    for (unsigned round = 0; is_busy && round < EVICTION_ROUNDS; round++) {
        is_busy = false;
        draft->cdg->effort = gl_effort_of_stage(draft->graph);
        GL_FOR_EACH_TREE (tree, settler->forest) {
            if (rescuer->effort + evictor.cutter.effort > effort &&
                stage_of(draft, tree) != OTHER_TREES &&
                (evictor.is_harmed[tree->root] ||
                 (!round && !gl_tree_is_whole(draft->graph, tree)))) {
                redo_base(settler, &evictor, tree);
                is_busy = true;
            }
        }
        gl_route_cdg_reopen(draft->cdg);
    }
    gl_trim_losers(draft, settler->forest, evictor.evicted);
    gl_arena_release(&scratch);
    return true;
}

/* Evicts whatever keeps the escape tree out of 'layers'. */
static bool force_escape_tree(struct gl_draft *draft,
                              const struct gl_forest *forest, gl_states layers)
{
    struct gl_arena scratch = {0};
    struct gl_evictor evictor;

    gl_evictor_init(&evictor, draft, &scratch);

    bool ok = !scratch.failed;

    if (ok) {
        gl_states held = draft->escape_layers;

        draft->escape_layers |= layers;
        gl_force_escape_tree(&evictor);
        gl_trim_losers(draft, forest, evictor.evicted);
        draft->escape_layers = held;
        gl_escape_admit(draft, layers & (gl_states)~held);
    }
    gl_arena_release(&scratch);
    return ok;
}

static bool settle(struct settler *settler)
{
    const struct gl_settling *settling = settler->settling;
    struct gl_draft *draft = settler->draft;
    int64_t effort =
        gl_effort_of_stage(draft->graph) / GL_MAX(settling->share, 1);

    settler->must_escape = !settling->may_evict && may_escape(draft);

    /* Evicting first would double the detours of a torus on few VLs. */
    settler->is_deep = settling->may_relayer && gl_is_grid(draft->graph);

    bool is_whole = complete_bases(settler, effort);

    if (!is_whole && settling->may_evict) {
        if (!evict(settler, effort))
            return false;
        is_whole = complete_bases(settler, 0);
    }

    if (settling->is_limited)
        return true;

    /* Pairs that may not change layers have one way left. */
    if (!is_whole && !settling->may_relayer && !may_escape(draft) &&
        !force_escape_tree(draft, settler->forest,
                           gl_first_states(gl_count_layers(draft))))
        return false;
    settler->must_escape = may_escape(draft);
    if (is_whole || (settler->must_escape && complete_bases(settler, effort)))
        run_stage(settler, OTHER_TREES);
    return true;
}

bool gl_settle(struct gl_draft *draft, const struct gl_forest *forest,
               const struct gl_settling *settling)
{
    struct gl_arena scratch = {0};
    struct settler settler = {draft, forest, settling,
                              .agenda.trees =
                                  gl_arena_reserve(&scratch, forest->n_trees,
                                                   sizeof(struct gl_tree))};

    for (unsigned i = 0; i < GL_N_WORKERS; i++) {
        gl_rescuer_init(&settler.rescuers[i], draft, &scratch);
        if (settling->is_limited)
            settler.rescuers[i].grower.most_hops = GL_MAX_PATH_HOPS;
        settler.escape_ports[i] =
            GL_NEW(&scratch, draft->graph->n_switches, uint8_t);
    }

    bool ok = !scratch.failed && settle(&settler);

    gl_arena_release(&scratch);
    return ok;
}

/* Returns whether there were any. */
static bool unroute_long_paths(struct gl_draft *draft,
                               const struct gl_forest *forest)
{
    struct gl_view *view = &draft->view;
    unsigned longest = view->longest;
    bool found = false;

    for (unsigned i = 0; i < GL_N_WORKERS; i++)
        longest = GL_MAX(longest, draft->workers[i].view.longest);
    if (longest <= GL_MAX_PATH_HOPS ||
        draft->graph->hops->diameter > GL_MAX_PATH_HOPS)
        return false;
    GL_FOR_EACH_TREE (tree, forest) {
        gl_view_open(view, tree);
        for (uint32_t i = view->n_listed - 1;
             view->length[view->order[i]] > GL_MAX_PATH_HOPS; i--) {
            tree->ports[view->order[i]] = GL_NO_PORT;
            found = true;
        }
    }
    return found;
}

bool gl_settle_long_paths(struct gl_draft *draft,
                          const struct gl_forest *forest)
{
    const struct gl_settling limited = {GL_LONG_SEARCH, .may_evict = true,
                                        .is_limited = true};

    return !unroute_long_paths(draft, forest) ||
           (gl_fit_forest(draft, forest) &&
            gl_settle(draft, forest, &limited) &&
            gl_settle(draft, forest,
                      &(struct gl_settling){.search_budget = GL_LONG_SEARCH}));
}

bool gl_fit_with_escape_tree(struct gl_draft *draft,
                             const struct gl_forest *forest)
{
    gl_escape_prune(draft);
    return gl_fit_forest(draft, forest) &&
           ((gl_escape_extend(draft, draft->view.scratch) &&
             gl_escape_complete(draft)) ||
            force_escape_tree(draft, forest, 0));
}
