#include "tree.h"

bool gl_tree_is_whole(const struct gl_graph *graph, const struct gl_tree *tree)
{
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    uint32_t n_open = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        n_open += (tree->ports[sw] == GL_NO_PORT) & (hops[sw] != GL_NO_HOPS);
    return n_open == 1;
}

bool gl_forest_is_whole(const struct gl_graph *graph,
                        const struct gl_forest *forest)
{
    GL_FOR_EACH_TREE (tree, forest)
        if (!gl_tree_is_whole(graph, tree))
            return false;
    return true;
}

uint32_t gl_list_branch(const struct gl_graph *graph,
                        const struct gl_tree *tree, gl_switch_id top,
                        gl_switch_id *list, uint32_t room)
{
    uint32_t count = 1;

    list[0] = top;
    for (uint32_t i = 0; i < count; i++) {
        GL_FOR_EACH_LINK (back, graph, list[i]) {
            if (tree->ports[back->to] != back->return_port)
                continue;
            if (count == room)
                return 0;
            list[count++] = back->to;
        }
    }
    return count;
}

gl_states gl_refusals(const struct gl_route_cdg *cdg,
                      const struct gl_tree *tree, const struct gl_link *first)
{
    gl_states refused = 0;

    GL_FOR_EACH_HOP (out, cdg->graph, tree, first->to) {
        refused |= gl_turn(cdg, first, out)->refused;
        first = out;
    }
    return refused;
}

bool gl_admit_path(struct gl_cycle_check check, const struct gl_tree *tree,
                   const struct gl_link *first, gl_states states)
{
    /* A known refusal anywhere saves the searches before it. */
    if (check.cdg->fold != GL_FOLD_BY_TURN &&
        gl_refusals(check.cdg, tree, first) & states)
        return false;
    GL_FOR_EACH_HOP (out, check.cdg->graph, tree, first->to) {
        if (!gl_admit(check, first, out, states))
            return false;
        states =
            gl_states_after(check.cdg, gl_turn(check.cdg, first, out), states);
        first = out;
    }
    return true;
}

unsigned gl_path_length(const struct gl_graph *graph,
                        const struct gl_tree *tree, gl_switch_id sw)
{
    unsigned length = 0;

    GL_FOR_EACH_HOP (link, graph, tree, sw)
        length++;
    return length;
}
