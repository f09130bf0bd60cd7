#include "relayer.h"

bool gl_move_list(struct gl_move *move, const struct gl_graph *graph,
                  const struct gl_tree *tree, gl_switch_id top)
{
    move->tree = tree;
    move->n_switches =
        gl_list_branch(graph, tree, top, move->switches, GL_MOST_MOVED);
    return move->n_switches > 0;
}

static bool admit_from(struct gl_cycle_check check, const struct gl_tree *tree,
                       gl_switch_id sw, unsigned layer)
{
    return gl_admit_path(check, tree, gl_next_link(check.cdg->graph, tree, sw),
                         gl_state(layer));
}

static bool admit_pair(const struct gl_draft *draft,
                       struct gl_cycle_check check, gl_switch_id a,
                       gl_switch_id b, unsigned layer)
{
    unsigned mark = draft->cdg->n_journal;

    for (unsigned variant = 0; variant < draft->n_variants; variant++) {
        if (!admit_from(check, gl_base(draft, variant, b), a, layer) ||
            !admit_from(check, gl_base(draft, variant, a), b, layer)) {
            gl_route_cdg_undo(draft->cdg, mark);
            return false;
        }
    }
    return true;
}

static gl_states refusals_from(const struct gl_draft *draft,
                               const struct gl_tree *tree, gl_switch_id sw)
{
    return gl_refusals(draft->cdg, tree, gl_next_link(draft->graph, tree, sw));
}

/* Returns the layer that now holds the pair, or GL_NO_LAYER. */
static unsigned refit_pair(const struct gl_draft *draft,
                           struct gl_cycle_check check, gl_switch_id sw,
                           const struct gl_tree *moved)
{
    unsigned current = gl_layer_of(draft, moved->root, sw);

    if (draft->scheme.n_layers == 1)
        return admit_from(check, moved, sw, 0) ? 0 : GL_NO_LAYER;

    gl_states refused = refusals_from(draft, moved, sw);

    if (!(refused >> current & 1) &&
        admit_pair(draft, check, sw, moved->root, current))
        return current;
    refused |= refusals_from(draft, gl_base(draft, 0, sw), moved->root);
    for (unsigned layer = 0; layer < draft->scheme.n_layers; layer++)
        if (layer != current && !(refused >> layer & 1) &&
            admit_pair(draft, check, sw, moved->root, layer))
            return layer;
    return GL_NO_LAYER;
}

bool gl_move_settle(const struct gl_move *move, const struct gl_draft *draft,
                    unsigned search_budget)
{
    struct gl_cycle_check check = gl_cycle_check_of(draft, search_budget);
    uint8_t layers[GL_MOST_MOVED];
    uint32_t n_moved = move->n_switches;

    for (uint32_t i = 0; i < n_moved; i++) {
        layers[i] =
            (uint8_t)refit_pair(draft, check, move->switches[i], move->tree);
        if (layers[i] == GL_NO_LAYER)
            return gl_route_cdg_conclude(draft->cdg, false);
    }
    for (uint32_t i = 0; i < n_moved; i++)
        gl_set_layer(draft, move->switches[i], move->tree->root, layers[i]);
    return gl_route_cdg_conclude(draft->cdg, true);
}
