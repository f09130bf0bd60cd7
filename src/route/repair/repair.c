#include "repair.h"

#include "base/util.h"
#include "route/balance/balance.h"
#include "route/balance/rows.h"
#include "route/layout/finish.h"
#include "route/layout/lanes.h"
#include "route/layout/pairs.h"
#include "route/tables/export.h"
#include "route/tables/sls.h"
#include "route/trees/fit.h"
#include "route/trees/settle.h"
#include "route/trees/tally.h"

double gl_unevenness(const struct gl_draft *draft)
{
    double least = gl_least_peak(draft);

    return least > 0 ? gl_peak_load(&draft->loads) / least *
                           gl_stretch(draft, &draft->rows)
                     : 1;
}

static bool has_open_pairs(const struct gl_draft *draft)
{
    uint32_t n = draft->graph->n_switches;

    for (gl_switch_id a = 0; draft->pairs.stride && a < n; a++) {
        const uint8_t *hops = gl_hops_to(draft->graph->hops, a);
        const gl_layer *layers = gl_layers_with(draft, a);
        uint32_t n_open = 0;

        for (gl_switch_id b = 0; b < n; b++)
            n_open +=
                (layers[b].number == GL_NO_LAYER) & (hops[b] != GL_NO_HOPS);
        if (n_open > (layers[a].number == GL_NO_LAYER))
            return true;
    }
    return false;
}

/* Makes whole, safe trees of candidate paths, if the layers have room. */
static bool mend(struct gl_draft *draft, const struct gl_forest *forest)
{
    const struct gl_pairing pairing = {GL_LONG_SEARCH, draft->scheme.n_layers,
                                       .may_detour = true};
    const struct gl_settling settling = {GL_LONG_SEARCH, .may_evict = true};

    if (!gl_fit_with_escape_tree(draft, forest))
        return false;
    if (has_open_pairs(draft)) {
        if (!gl_place_pairs(draft, &pairing))
            return false;
        GL_FOR_EACH_TREE (tree, forest)
            gl_trim(&draft->view, tree);
        gl_sum_loads(draft, forest);
    }
    return gl_forest_is_whole(draft->graph, forest) ||
           (gl_settle(draft, forest, &settling) &&
            gl_settle_long_paths(draft, forest));
}

static bool has_shortcut(const struct gl_graph *graph,
                         const struct gl_recall *recall, gl_switch_id sw,
                         gl_switch_id root, unsigned length)
{
    const uint8_t *from = gl_hops_to(graph->hops, sw);
    const uint8_t *to = gl_hops_to(graph->hops, root);

    for (uint32_t i = 0; to[sw] < length && i < recall->n_gained; i++) {
        const struct gl_channel *cable =
            &graph->fabric->channels[recall->gained[i]];

        if (from[cable->from] + 1U + to[cable->to] < length ||
            recall->routing->laid_out_stretch == 1)
            return true;
    }
    return false;
}

/* Their turns would be in the way of the shorter paths, so all go at once. */
static void unroute_needless_detours(struct gl_draft *draft,
                                     const struct gl_forest *forest,
                                     const struct gl_recall *recall)
{
    struct gl_view *view = &draft->view;

    GL_FOR_EACH_TREE (tree, forest) {
        if (!gl_has_traffic(draft->demand, tree->root))
            continue;
        gl_view_open(view, tree);
        for (uint32_t i = 1; i < view->n_listed; i++) {
            gl_switch_id sw = view->order[i];

            if (gl_has_traffic(draft->demand, sw) &&
                has_shortcut(draft->graph, recall, sw, tree->root,
                             view->length[sw]))
                tree->ports[sw] = GL_NO_PORT;
        }
    }
}

/* Entries that work move only for a clear gain. */
static bool even_out(struct gl_draft *draft, const struct gl_recall *recall)
{
    const struct gl_routing *last = recall->routing;
    const struct gl_moving relief = {GL_LONG_SEARCH, GL_CLEAR_GAIN,
                                     .spares_idle = true, .may_lengthen = true};
    const struct gl_moving gain = {GL_SHORT_SEARCH, GL_GREAT_GAIN,
                                   .spares_idle = true};
    double goal = gl_peak_load(&draft->loads) / gl_unevenness(draft) *
                  GL_MAX(last->laid_out_unevenness, 1);

    if (!recall->n_gained)
        return gl_relieve(draft, &draft->rows, &relief,
                          GL_OVERLOAD * GL_MAX(goal, last->peak_load));
    return gl_attract(draft, &gain, recall->gained, recall->n_gained) &&
           gl_relieve(draft, &draft->rows, &relief, GL_OVERLOAD * goal);
}

static bool repair_rows(struct gl_draft *draft, const struct gl_recall *recall)
{
    struct gl_forest known = {
        GL_NEW(&draft->memory, draft->rows.n_trees, struct gl_tree), 0};
    struct gl_forest added = {
        GL_NEW(&draft->memory, draft->rows.n_trees, struct gl_tree), 0};

    if (draft->memory.failed)
        return false;
    gl_recall_rows(draft, recall);
    GL_FOR_EACH_TREE (row, &draft->rows) {
        struct gl_forest *part =
            row->former || row->ports == gl_base(draft, 0, row->root)->ports
                ? &known
                : &added;

        part->trees[part->n_trees++] = *row;
    }

    /* Groups that had room keep it, and so do later repairs. */
    if (draft->pairs.stride)
        draft->escape_layers |= gl_layers_of_groups(
            draft, gl_count_layers(draft),
            recall->routing->multicast_sls &
                (draft->graph->shape->kind == GL_SHAPE_IRREGULAR
                     ? 0xffff
                     : draft->task->options.multicast_sls));
    if (recall->n_gained)
        unroute_needless_detours(draft, &known, recall);
    if (!mend(draft, &known))
        return false;
    if (!gl_forest_is_whole(draft->graph, &known))
        return true;
    gl_make_room_for_groups(draft);
    return gl_fill_rows(draft, &added) && even_out(draft, recall);
}

static bool repair_bases(struct gl_draft *draft, const struct gl_past *past)
{
    gl_recall_bases(draft, past);
    return mend(draft, &draft->bases) &&
           (!gl_forest_is_whole(draft->graph, &draft->bases) ||
            gl_finish(&(struct gl_layout){.draft = draft,
                                          .stretch =
                                              gl_stretch(draft, &draft->bases)},
                      true));
}

struct gl_draft *gl_repair(const struct gl_task *task,
                           const struct gl_past *past,
                           const struct gl_recall *recall)
{
    struct gl_draft *draft = gl_draft_create(task, "repair", past->scheme);

    if (!draft)
        return NULL;
    if (draft->scheme.fold == GL_FOLD_BY_TURN)
        gl_choose_lanes(draft, gl_is_grid(draft->graph));
    gl_keep_past(draft, past);
    return gl_draft_if(draft, !draft->memory.failed &&
                                  (recall ? repair_rows(draft, recall)
                                          : repair_bases(draft, past)));
}
