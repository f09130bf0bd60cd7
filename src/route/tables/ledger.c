#include "ledger.h"

#include <string.h>

#include "base/util.h"

bool gl_ledger_write(struct gl_run *run, const struct gl_route_report *report)
{
    const struct gl_graph *graph = run->graph;
    const struct gl_layers *layers = run->layers;
    struct gl_arena *memory = &run->routing->memory;
    size_t n_channels = graph->fabric->n_channels;
    unsigned n_lanes = GL_MIN(layers->n_lanes, run->task->budget.n_lanes);
    struct gl_ledger *ledger = GL_NEW(memory, 1, struct gl_ledger);

    if (!ledger)
        return false;
    *ledger = (struct gl_ledger){
        .arcs = GL_COPY(memory, graph->n_arcs, graph->arcs),
        .arc_of_channel = GL_COPY(memory, n_channels, graph->arc_of_channel),
        .n_arcs = graph->n_arcs,
        .allowed = GL_COPY(memory, graph->n_turns, layers->allowed),
        .rank = GL_COPY(memory, (size_t)n_lanes * graph->n_arcs, layers->rank),
        .n_lanes = n_lanes,
        .span_layers = run->span_layers,
        .load = GL_NEW(memory, n_channels, double),
        .n_sls = report->n_sls,
        .n_vls = report->n_vls,
    };
    run->routing->ledger = ledger;
    return !memory->failed;
}

static void restore_turns(struct gl_layers *layers,
                          const struct gl_ledger *ledger,
                          const gl_arc_id *old_arc)
{
    const struct gl_graph *graph = layers->graph;
    gl_states states = gl_first_layers(layers->n_states);

    for (gl_arc_id out = 0; out < graph->n_arcs; out++) {
        const gl_states *old =
            ledger->allowed + ledger->arcs[old_arc[out]].first_turn;
        gl_states *today = layers->allowed + graph->arcs[out].first_turn;

        GL_FOR_EACH_ARC (back, graph, graph->arcs[out].from)
            *today++ = old[ledger->arcs[old_arc[back]].exit] & states;
    }
}

bool gl_ledger_restore(struct gl_run *run, const struct gl_fabric *before,
                       const struct gl_ledger *ledger)
{
    const struct gl_graph *graph = run->graph;
    struct gl_layers *layers = run->layers;
    gl_arc_id *old_arc = GL_NEW(&run->memory, graph->n_arcs, gl_arc_id);

    if (!old_arc)
        return false;
    for (gl_channel_id ch = 0; ch < graph->fabric->n_channels; ch++) {
        const struct gl_channel *cable = &graph->fabric->channels[ch];

        old_arc[graph->arc_of_channel[ch]] =
            ledger->arc_of_channel[gl_channel_at(before, cable->from,
                                                 cable->from_port)];
    }
    restore_turns(layers, ledger, old_arc);
    for (size_t lane = 0; lane < GL_MIN(layers->n_lanes, ledger->n_lanes);
         lane++)
        for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
            layers->rank[lane * graph->n_arcs + arc] =
                ledger->rank[lane * ledger->n_arcs + old_arc[arc]];
    gl_layers_trust_ranks(layers);
    run->span_layers = ledger->span_layers & gl_first_layers(layers->n_states);
    return true;
}

double gl_peak_of_cables(const struct gl_fabric *fabric,
                         const struct gl_routing *routing)
{
    double peak = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        peak =
            GL_MAX(peak, routing->ledger->load[ch] / fabric->channels[ch].rate);
    return peak;
}
