#include "graph.h"

#include <stdlib.h>

#include "base/util.h"

static int by_ends(const void *left, const void *right, void *channels)
{
    gl_channel_id i = *(const gl_channel_id *)left;
    gl_channel_id j = *(const gl_channel_id *)right;
    const struct gl_channel *all = channels;

    return all[i].to != all[j].to ? GL_COMPARE(all[i].to, all[j].to)
                                  : GL_COMPARE(i, j);
}

static void bundle_cables(struct gl_graph *graph, gl_switch_id sw)
{
    const struct gl_fabric *fabric = graph->fabric;
    uint32_t first = fabric->first_out[sw], end = fabric->first_out[sw + 1];

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
        graph->cables[ch] = ch;
    qsort_r(graph->cables + first, end - first, sizeof(*graph->cables), by_ends,
            fabric->channels);
    for (uint32_t i = first; i < end; i++) {
        gl_switch_id to = fabric->channels[graph->cables[i]].to;

        if (i == first || to != graph->arcs[graph->n_arcs - 1].to) {
            graph->arcs[graph->n_arcs] = (struct gl_arc){
                .from = sw,
                .to = to,
                .first_cable = i,
                .exit = (uint8_t)(graph->n_arcs - graph->first_arc[sw])};
            graph->n_arcs++;
        }
        graph->arcs[graph->n_arcs - 1].n_cables++;
        graph->arc_of_channel[graph->cables[i]] = graph->n_arcs - 1;
    }
    graph->first_arc[sw + 1] = graph->n_arcs;
}

static void describe_arcs(struct gl_graph *graph)
{
    const struct gl_channel *channels = graph->fabric->channels;

    for (gl_channel_id ch = 0; ch < graph->fabric->n_channels; ch++)
        graph->fastest_rate = GL_MAX(graph->fastest_rate, channels[ch].rate);
    for (gl_arc_id id = 0; id < graph->n_arcs; id++) {
        struct gl_arc *arc = &graph->arcs[id];
        const gl_channel_id *cables = graph->cables + arc->first_cable;
        double rate = 0;

        for (unsigned i = 0; i < arc->n_cables; i++)
            rate += channels[cables[i]].rate;
        graph->heads[id] = (uint16_t)arc->to;
        graph->slowness[id] = (float)(graph->fastest_rate / rate);
        arc->reverse = graph->arc_of_channel[channels[cables[0]].reverse];
        graph->has_equal_arcs &= graph->slowness[id] == graph->slowness[0];
        arc->return_exit = graph->arcs[arc->reverse].exit;
        arc->first_turn = graph->n_turns;
        graph->n_turns +=
            graph->first_arc[arc->from + 1] - graph->first_arc[arc->from];
    }
}

bool gl_graph_init(struct gl_graph *graph, const struct gl_fabric *fabric,
                   const struct gl_hops *hops, const struct gl_shape *shape,
                   struct gl_arena *memory)
{
    *graph = (struct gl_graph){
        .fabric = fabric,
        .hops = hops,
        .shape = shape,
        .has_equal_arcs = true,
        .n_switches = fabric->n_switches,
        .arcs = GL_NEW(memory, fabric->n_channels, struct gl_arc),
        .heads = GL_NEW(memory, fabric->n_channels, uint16_t),
        .slowness = GL_NEW(memory, fabric->n_channels, float),
        .first_arc = GL_NEW(memory, fabric->n_switches + 1, gl_arc_id),
        .cables = GL_NEW(memory, fabric->n_channels, gl_channel_id),
        .arc_of_channel = GL_NEW(memory, fabric->n_channels, gl_arc_id),
        .n_hosts = GL_NEW(memory, fabric->n_switches, uint8_t),
        .hosts = GL_NEW(memory, fabric->n_switches, float),
    };
    if (memory->failed)
        return false;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        bundle_cables(graph, sw);
        graph->hosts[sw] = graph->n_hosts[sw] = fabric->switches[sw].n_hosts;
    }
    describe_arcs(graph);
    graph->n_loads =
        graph->n_arcs + (shape->kind == GL_SHAPE_GRID ? graph->n_turns : 0);
    return true;
}

uint8_t gl_exit_at_port(const struct gl_graph *graph, gl_switch_id sw,
                        unsigned port)
{
    gl_channel_id ch = gl_channel_at(graph->fabric, sw, port);

    return ch == GL_NONE ? GL_NO_EXIT
                         : graph->arcs[graph->arc_of_channel[ch]].exit;
}

bool gl_carries_jobs(const struct gl_graph *graph, gl_switch_id sw)
{
    bool above_leaves =
        graph->shape->kind == GL_SHAPE_TREE && graph->shape->level[sw] > 0;

    return graph->fabric->switches[sw].n_hosts > (above_leaves ? 1 : 0);
}
