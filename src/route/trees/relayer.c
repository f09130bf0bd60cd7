#include "relayer.h"

bool gl_move_list(struct gl_move *move, const struct gl_graph *graph,
                  const struct gl_tree *tree, gl_switch_id top)
{
    move->tree = tree;
    move->n_switches =
        gl_list_subtree(graph, tree, top, move->switches, GL_MOST_MOVED);
    return move->n_switches > 0;
}

static bool admit_from(const struct gl_run *run, const struct gl_tree *tree,
                       gl_switch_id sw, uint8_t layer)
{
    return gl_admit_path(run->layers, tree, gl_tree_arc(run->graph, tree, sw),
                         gl_state_of_layer(layer));
}

static bool admit_pair(const struct gl_run *run, gl_switch_id a, gl_switch_id b,
                       uint8_t layer)
{
    unsigned mark = run->layers->n_journal;

    for (unsigned variant = 0; variant < run->n_variants; variant++) {
        if (!admit_from(run, gl_base(run, variant, b), a, layer) ||
            !admit_from(run, gl_base(run, variant, a), b, layer)) {
            gl_layers_undo(run->layers, mark);
            return false;
        }
    }
    return true;
}

/* Returns the layer that now holds the pair, or GL_NO_SL. */
static uint8_t refit_pair(const struct gl_run *run, gl_switch_id sw,
                          const struct gl_tree *moved)
{
    uint8_t current = gl_layers_with(run, moved->root)[sw];
    gl_states refused = gl_refusals(run->layers, moved, sw);

    if (!(refused >> current & 1) && admit_pair(run, sw, moved->root, current))
        return current;
    refused |= gl_refusals(run->layers, gl_base(run, 0, sw), moved->root);
    for (uint8_t layer = 0; layer < run->n_layers; layer++)
        if (layer != current && !(refused >> layer & 1) &&
            admit_pair(run, sw, moved->root, layer))
            return layer;
    return GL_NO_SL;
}

bool gl_move_fit(struct gl_move *move, const struct gl_run *run)
{
    for (uint32_t i = 0; i < move->n_switches; i++) {
        move->layers[i] = refit_pair(run, move->switches[i], move->tree);
        if (move->layers[i] == GL_NO_SL)
            return false;
    }
    return true;
}

void gl_move_take_layers(const struct gl_move *move, const struct gl_run *run)
{
    for (uint32_t i = 0; i < move->n_switches; i++)
        gl_set_layer(run, move->switches[i], move->tree->root, move->layers[i]);
}

bool gl_move_settle(struct gl_move *move, const struct gl_run *run)
{
    if (!gl_move_fit(move, run)) {
        gl_layers_undo(run->layers, 0);
        return false;
    }
    gl_layers_commit(run->layers);
    gl_move_take_layers(move, run);
    return true;
}
