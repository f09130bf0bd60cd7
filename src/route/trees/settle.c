/* Completes trees in layers that are fixed.  In rising order of harm: grow
 * outwards through turns that fit; move a few switches; evict the light turns
 * that are in the way; put the spanning forest in every layer and escape along
 * it, which always works. */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "complete.h"
#include "evict.h"
#include "fit.h"
#include "settle.h"
#include "span.h"

enum { FEW_ROUNDS = 12, MOST_ROUNDS = 100, FORCED_AT_ONCE = 4 };

struct settling {
    struct gl_run *run;
    struct gl_completion completion;
    uint64_t *agenda; /* Sort keys that end in a tree's number. */
    struct gl_arena *memory;
    uint8_t *span_exits;
    bool may_escape;
};

static bool complete_base(struct settling *settling, const struct gl_tree *tree)
{
    struct gl_run *run = settling->run;
    struct gl_completion *completion = &settling->completion;

    if (gl_complete(completion, tree))
        return true;
    if (settling->may_escape) {
        struct gl_tree span = {.root = tree->root,
                               .exits = settling->span_exits};

        gl_span_exits(run, span.root, span.exits, run->view.scratch);
        gl_escape_along(completion, tree, &span);
        return true;
    }
    return false;
}

static void add_load(struct gl_run *run, const struct gl_tree *tree, float sign)
{
    gl_view_open(&run->view, tree);
    gl_view_sum_flows(&run->view);
    gl_view_add_load(&run->view, sign, run->load);
}

static bool is_base(const struct gl_run *run, const struct gl_tree *tree)
{
    return tree->exits == gl_base(run, 0, tree->root)->exits;
}

static int ascending(const void *left, const void *right)
{
    return GL_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Whichever trees come first decide which turns the layers gain.  Those that
 * carry jobs get the most room, and neighbours tend to want the same turns. */
static uint32_t list_incomplete(struct settling *settling,
                                const struct gl_forest *forest)
{
    const struct gl_run *run = settling->run;
    const uint8_t *hops = gl_hops_to(run->graph->hops, run->pivot);
    uint32_t count = 0;

    for (uint32_t i = 0; i < forest->n_trees; i++) {
        const struct gl_tree *tree = &forest->trees[i];
        uint64_t stage =
            is_base(run, tree) ? !gl_carries_jobs(run->graph, tree->root) : 2;

        if (!gl_tree_is_whole(run->graph, tree))
            settling->agenda[count++] =
                (stage << 8 | hops[tree->root]) << 32 | i;
    }
    qsort(settling->agenda, count, sizeof(*settling->agenda), ascending);
    return count;
}

/* Shortest paths to hosts claim their turns before any other path does. */
static bool complete_all(struct settling *settling,
                         const struct gl_forest *forest)
{
    struct gl_run *run = settling->run;
    uint32_t count = list_incomplete(settling, forest);
    bool stuck = false;

    for (int detours = run->is_thrifty; detours < 2; detours++) {
        for (uint32_t i = 0; i < count; i++) {
            const struct gl_tree *tree =
                &forest->trees[(uint32_t)settling->agenda[i]];

            if (!is_base(run, tree) && (stuck || !detours))
                break;
            if ((!detours && run->graph->hosts[tree->root] == 0) ||
                gl_tree_is_whole(run->graph, tree))
                continue;
            add_load(run, tree, -1);

            if (!detours)
                gl_complete_shortest(&settling->completion, tree);
            else if (is_base(run, tree))
                stuck |= !complete_base(settling, tree);
            else
                gl_complete_like(&settling->completion, tree,
                                 gl_base(run, 0, tree->root));
            add_load(run, tree, 1);
        }
    }
    return !stuck;
}

struct eviction {
    struct gl_evictor *evictor;
    bool *is_due, *was_stuck; /* By root. */
};

/* Long paths have many ways round a knot, and one turn carries so many of them
 * that evictions feed on each other.  Among short paths, searching harder only
 * spends the effort that evictions need. */
static bool has_long_paths(const struct gl_graph *graph)
{
    enum { SHORT_PATHS = 6 };

    return graph->hops->diameter > SHORT_PATHS;
}

static bool complete_again(struct settling *settling, struct eviction *work,
                           const struct gl_tree *base)
{
    bool is_fighting = work->was_stuck[base->root];

    if (gl_complete(&settling->completion, base))
        return true;
    work->was_stuck[base->root] = true;
    if (!is_fighting || !has_long_paths(settling->run->graph))
        return false;
    gl_layers_reopen(settling->run->layers);
    return gl_complete(&settling->completion, base);
}

/* The nearest stuck switch that can be helped. */
static bool force_one(struct settling *settling, struct eviction *work)
{
    const struct gl_run *run = settling->run;
    const struct gl_growth *growth = &settling->completion.growth;
    const uint8_t *hops = gl_hops_to(run->graph->hops, run->view.tree->root);

    for (unsigned distance = 1; distance <= run->graph->hops->diameter;
         distance++)
        for (uint32_t i = 0; i < growth->n_unrouted; i++)
            if (hops[growth->unrouted[i]] == distance &&
                gl_force_switch(work->evictor, growth->unrouted[i],
                                work->is_due))
                return true;
    return false;
}

static void redo_base(struct settling *settling, struct eviction *work,
                      const struct gl_tree *base)
{
    struct gl_run *run = settling->run;

    add_load(run, base, -1);
    gl_evictor_weigh(work->evictor, -1);

    bool is_whole = complete_again(settling, work, base);

    for (unsigned i = 0;
         !is_whole && i < FORCED_AT_ONCE && force_one(settling, work); i++)
        is_whole = gl_grow_tree(run, &settling->completion.growth, base,
                                GL_ANY_NUMBER);
    work->is_due[base->root] = !is_whole;
    add_load(run, base, 1);
    gl_evictor_weigh(work->evictor, 1);
    run->rescue_effort -= 4 * (int64_t)run->graph->n_switches;
}

static bool evict(struct settling *settling, const struct gl_forest *bases,
                  unsigned rounds)
{
    struct gl_run *run = settling->run;
    const struct gl_graph *graph = run->graph;
    struct eviction work = {
        .evictor = gl_evictor_create(run, settling->memory),
        .is_due = GL_NEW(settling->memory, graph->n_switches, bool),
        .was_stuck = GL_NEW(settling->memory, graph->n_switches, bool)};
    uint32_t n_due = 1;

    if (settling->memory->failed)
        return false;
    if (has_long_paths(graph))
        gl_rescue_deepen(settling->completion.rescue);
    for (gl_switch_id root = 0; root < graph->n_switches; root++)
        work.is_due[root] = !gl_tree_is_whole(graph, &bases->trees[root]);
    if (run->span_is_wished)
        gl_force_span(work.evictor, work.is_due);
    run->span_is_wished = false;
    while (n_due && rounds-- > 0 && run->rescue_effort > 0) {
        n_due = 0;
        gl_run_renew_effort(run);
        for (gl_switch_id root = 0;
             root < graph->n_switches && run->rescue_effort > 0; root++) {
            if (work.is_due[root]) {
                redo_base(settling, &work, &bases->trees[root]);
                n_due++;
            }
        }
    }
    if (n_due)
        gl_trim_forest(run, bases);
    return true;
}

/* Makes room until the bases are whole or the run gives up. */
static bool make_room(struct settling *settling, const struct gl_forest *bases)
{
    struct gl_run *run = settling->run;
    bool may_give_up = run->when_stuck != GL_PERSIST;

    if (!evict(settling, bases,
               run->when_stuck == GL_GIVE_UP ? FEW_ROUNDS : MOST_ROUNDS))
        return false;
    if (may_give_up || gl_forest_is_whole(run->graph, bases))
        return true;
    settling->may_escape = run->has_escaped = true;
    run->span_layers |= gl_first_layers(gl_run_count_layers(run));
    return gl_fit_forest(run, bases, NULL) && complete_all(settling, bases);
}

/* Any path beats an escape, or evictions from a new layout.  In layers that
 * hold the spanning forest there always is one. */
static bool is_worth_a_long_path(const struct gl_run *run)
{
    return run->when_stuck == GL_ESCAPE ||
           run->span_layers > gl_first_layers(1) ||
           (run->when_stuck == GL_RELAYER && has_long_paths(run->graph));
}

/* Other trees can always follow their base, so their turns give way first. */
static bool settle(struct settling *settling, const struct gl_forest *forest)
{
    struct gl_run *run = settling->run;
    struct gl_forest bases = {run->bases.trees, run->graph->n_switches};

    settling->may_escape = run->when_stuck == GL_ESCAPE;

    if (is_worth_a_long_path(run))
        gl_rescue_deepen(settling->completion.rescue);
    if (complete_all(settling, forest) && !run->span_is_wished)
        return true;
    if (!make_room(settling, &bases))
        return false;
    if (forest->n_trees > bases.n_trees &&
        gl_forest_is_whole(run->graph, &bases)) {
        gl_trim_forest(run, forest);
        complete_all(settling, forest);
    }
    return true;
}

bool gl_settle(struct gl_run *run, const struct gl_forest *forest)
{
    size_t n = run->graph->n_switches;
    struct gl_arena scratch = {0};
    struct settling settling = {
        .run = run,
        .agenda = GL_NEW(&scratch, forest->n_trees + n, uint64_t),
        .memory = &scratch,
        .span_exits = GL_NEW(&scratch, n, uint8_t),
    };

    gl_completion_init(&settling.completion, run, &scratch);

    bool ok = !scratch.failed && settle(&settling, forest);

    gl_arena_release(&scratch);
    return ok;
}
