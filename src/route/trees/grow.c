#include "grow.h"

#include "base/util.h"
#include "fit.h"

static void attach(struct gl_run *run, gl_arc_id arc, gl_states own)
{
    struct gl_view *view = &run->view;
    const struct gl_arc *step = &run->graph->arcs[arc];

    view->fits[step->from] = gl_view_allowed(view, run->layers, arc) | own;
    view->price[step->from] = view->price[step->to] + gl_crowding(run, arc);
    view->order[view->n_routed++] = step->from;
    gl_view_attach(view, arc);
}

/* Routes 'sw' through a neighbour that is 'length' hops from the root.  Counts
 * down 'new_paths' if that takes new turns. */
static bool grow_to(struct gl_run *run, gl_switch_id sw, unsigned length,
                    uint32_t *new_paths)
{
    const struct gl_graph *graph = run->graph;
    const struct gl_view *view = &run->view;
    gl_states own =
        gl_state_of_layer(gl_layers_with(run, view->tree->root)[sw]);
    gl_arc_id doubtful[GL_MAX_PORTS], best = GL_NONE;
    unsigned n_doubtful = 0;
    float lowest = 0;

    gl_arc_id first = graph->first_arc[sw], end = graph->first_arc[sw + 1];

    /* Where no traffic goes, the first way that fits will do. */
    bool is_idle = graph->hosts[view->tree->root] == 0;
    gl_arc_id arc =
        first + (is_idle ? view->tree->root % GL_MAX(end - first, 1) : 0);

    for (unsigned left = end - first;
         left-- > 0 && !(is_idle && best != GL_NONE);
         arc = arc + 1 < end ? arc + 1 : first) {
        gl_switch_id next = graph->heads[arc];

        if (view->length[next] != length)
            continue;
        if (own & ~gl_view_allowed(view, run->layers, arc)) {
            doubtful[n_doubtful++] = arc;
            continue;
        }

        float price = view->price[next] + gl_crowding(run, arc);

        /* Dimension order keeps flows together, so they collide less. */
        if (graph->shape->kind == GL_SHAPE_GRID)
            price *= (float)(1 + 100 * gl_axis_of_arc(graph, arc));
        if (best == GL_NONE || price < lowest) {
            lowest = price;
            best = arc;
        }
    }
    for (unsigned i = 0; *new_paths && best == GL_NONE && i < n_doubtful; i++) {
        if (gl_admit_path(run->layers, view->tree, doubtful[i], own)) {
            best = doubtful[i];
            --*new_paths;
        } else {
            gl_layers_undo(run->layers, 0);
        }
        gl_layers_commit(run->layers);
    }
    if (best != GL_NONE)
        attach(run, best, own);
    return best != GL_NONE;
}

bool gl_grow_tree(struct gl_run *run, struct gl_growth *growth,
                  const struct gl_tree *tree, uint32_t new_paths)
{
    struct gl_view *view = &run->view;
    const uint8_t *hops = gl_hops_to(run->graph->hops, tree->root);

    gl_view_open(view, tree);
    gl_trim(run);
    view->price[tree->root] = 0;
    for (uint32_t k = 1; k < view->n_routed; k++) {
        gl_switch_id sw = view->order[k];

        view->price[sw] =
            view->price[view->parent[sw]] + gl_crowding(run, view->arc[sw]);
    }
    growth->n_unrouted = 0;
    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
        if (view->length[sw] == GL_UNROUTED && hops[sw] != GL_NO_HOPS)
            growth->unrouted[growth->n_unrouted++] = sw;

    unsigned longest = view->length[view->order[view->n_routed - 1]];

    for (unsigned length = 0; growth->n_unrouted && length <= longest;
         length++) {
        uint32_t waiting = 0;

        for (uint32_t i = 0; i < growth->n_unrouted; i++) {
            gl_switch_id sw = growth->unrouted[i];

            if (hops[sw] <= length + 1 && length < growth->most_hops[sw] &&
                grow_to(run, sw, length, &new_paths))
                longest = GL_MAX(longest, length + 1);
            else
                growth->unrouted[waiting++] = sw;
        }
        growth->n_unrouted = waiting;
    }
    return !growth->n_unrouted;
}
