#include "ways.h"

#include <string.h>

#include "base/util.h"
#include "tally.h"

bool gl_measure_bases(struct gl_run *run, struct gl_lengths *lengths,
                      struct gl_arena *memory)
{
    size_t n = run->graph->n_switches;
    struct gl_view *view = &run->view;

    *lengths = (struct gl_lengths){GL_NEW_UNSET(memory, n * n, uint8_t), 0};
    if (!lengths->matrix)
        return false;
    gl_clear_loads(run);
    for (gl_switch_id root = 0; root < n; root++) {
        gl_view_open(view, gl_base(run, 0, root));
        for (uint32_t i = 0; i < view->n_routed; i++) {
            gl_switch_id sw = view->order[i];
            unsigned length = GL_MIN(view->length[sw], GL_NO_LENGTH - 1);

            lengths->matrix[root * n + sw] = (uint8_t)length;
            lengths->longest = GL_MAX(lengths->longest, length);
        }
        gl_view_sum_flows(view);
        gl_view_add_load(view, 1, run->load);
    }
    return true;
}

static bool comes_before(const struct gl_way *a, const struct gl_way *b)
{
    return a->length != b->length ? a->length < b->length : a->price < b->price;
}

static void add_way(const struct gl_run *run, struct gl_direction *direction,
                    gl_arc_id first, unsigned length)
{
    const struct gl_graph *graph = run->graph;
    struct gl_way way = {first, gl_crowding(run, first), GL_ALL_STATES, 0,
                         (uint8_t)length};
    gl_arc_id in = first;
    unsigned place = direction->n_ways++;

    GL_FOR_EACH_HOP (out, graph, direction->tree, graph->arcs[first].to) {
        gl_turn_id turn = gl_turn(graph, in, out);

        way.allowed &= run->layers->allowed[turn];
        way.refused |= run->layers->refused[turn];
        way.price += gl_crowding(run, out);
        in = out;
    }
    for (; place > 0 && comes_before(&way, &direction->ways[place - 1]);
         place--)
        direction->ways[place] = direction->ways[place - 1];
    direction->ways[place] = way;
    direction->allowed |= way.allowed;
    direction->unrefused |= (gl_states)~way.refused;
}

void gl_list_ways(const struct gl_run *run, const struct gl_lengths *lengths,
                  struct gl_direction *direction, gl_switch_id from,
                  gl_switch_id root, unsigned most_hops)
{
    const struct gl_graph *graph = run->graph;

    direction->tree = gl_base(run, 0, root);
    direction->from = from;
    direction->length = lengths->matrix + (size_t)root * graph->n_switches;
    direction->n_ways = 0;
    direction->allowed = direction->unrefused = 0;

    /* Past the switch's arcs if it has no exit. */
    gl_arc_id present = gl_tree_arc(graph, direction->tree, from);
    GL_FOR_EACH_ARC (arc, graph, from) {
        unsigned onward = direction->length[graph->heads[arc]];

        if (onward < most_hops || arc == present)
            add_way(run, direction, arc, onward + 1);
    }
}
