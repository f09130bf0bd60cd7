#include "wires.h"

#include "base/util.h"
#include "route/tables/recall.h"
#include "route/trees/tally.h"

static void describe_wire(const struct gl_wires *wires, gl_channel_id old,
                          double load)
{
    const struct gl_graph *graph = wires->run->graph;
    const struct gl_channel *cable = &wires->before->channels[old];
    gl_channel_id ch =
        gl_channel_at(graph->fabric, cable->from, cable->from_port);
    struct gl_wire *wire = &wires->all[old];

    *wire = (struct gl_wire){.load = load,
                             .arc = GL_NONE,
                             .from = cable->from,
                             .to = cable->to,
                             .port = cable->from_port,
                             .return_port = cable->to_port};
    wires->at_port[wire->from * wires->n_ports + wire->port] = old;
    if (ch == GL_NONE)
        return;
    wire->slowness =
        (float)graph->fastest_rate / (float)graph->fabric->channels[ch].rate;
    wire->arc = graph->arc_of_channel[ch];
    wire->first_turn = graph->arcs[wire->arc].first_turn;
    wire->exit = graph->arcs[wire->arc].exit;
    wire->return_exit = graph->arcs[wire->arc].return_exit;
}

static void measure_loads(struct gl_wires *wires, const double *load)
{
    double total = 0, squares = 0, peak = 1;

    for (gl_channel_id ch = 0; ch < wires->before->n_channels; ch++) {
        double usage = load[ch] * wires->run->graph->fastest_rate /
                       wires->before->channels[ch].rate;

        total += load[ch];
        squares += load[ch] * usage;
        peak = GL_MAX(peak, usage);
    }
    wires->per_mean = total > 0 ? (float)(total / squares) : 1;
    wires->per_peak = (float)(1 / peak);
}

bool gl_wires_init(struct gl_wires *wires, struct gl_run *run,
                   const struct gl_fabric *before, const double *load)
{
    struct gl_arena *memory = &run->memory;
    size_t n = before->n_switches, n_ports = 0;

    for (gl_switch_id sw = 0; sw < n; sw++)
        n_ports = GL_MAX(n_ports, before->switches[sw].n_ports + 1U);
    *wires = (struct gl_wires){
        .run = run,
        .before = before,
        .all = GL_NEW(memory, before->n_channels, struct gl_wire),
        .at_port = GL_NEW(memory, n * n_ports, gl_channel_id),
        .n_ports = n_ports,
        .branch = GL_NEW(memory, n, gl_switch_id),
        .flow = GL_NEW(memory, n, float),
        .needs = GL_NEW(memory, n, gl_states),
    };
    if (memory->failed)
        return false;
    for (gl_channel_id ch = 0; ch < before->n_channels; ch++)
        describe_wire(wires, ch, load[ch]);
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        wires->state_of_sl[sl] = gl_state_of_layer(
            gl_layer_of_sl(&run->task->budget, run->n_layers, sl));
    measure_loads(wires, load);
    return true;
}

void gl_renew_wire_effort(struct gl_wires *wires, float per_entry)
{
    enum { LEAST_EFFORT = 1000000 };
    const struct gl_fabric *before = wires->before;

    wires->effort =
        LEAST_EFFORT + (int64_t)(per_entry * (float)before->n_switches *
                                 (float)before->n_rows);
}

void gl_sum_arc_loads(const struct gl_wires *wires)
{
    gl_clear_loads(wires->run);
    for (gl_channel_id ch = 0; ch < wires->before->n_channels; ch++)
        if (wires->all[ch].arc != GL_NONE)
            wires->run->load[wires->all[ch].arc] += wires->all[ch].load;
}

uint32_t gl_list_branch(struct gl_wires *wires, const struct gl_tree *row,
                        gl_switch_id top, uint32_t count)
{
    gl_switch_id *branch = wires->branch;

    branch[count++] = top;
    for (uint32_t i = count - 1; i < count; i++)
        GL_FOR_EACH_WIRE (back, wires, branch[i])
            if (row->exits[back->to] == back->return_port &&
                back->arc != GL_NONE)
                branch[count++] = back->to;
    return count;
}

void gl_sum_branch(struct gl_wires *wires, const struct gl_tree *row,
                   uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        gl_switch_id sw = wires->branch[i];

        wires->flow[sw] = gl_own_flow(wires, row, sw);
        wires->needs[sw] = gl_own_needs(wires, row, sw);
    }
    for (uint32_t i = count; i-- > 1;) {
        const struct gl_wire *wire = gl_wire_from(wires, row, wires->branch[i]);

        wires->flow[wire->to] += wires->flow[wire->from];
        wires->needs[wire->to] |= gl_states_after(wires->run->layers, wire->arc,
                                                  wires->needs[wire->from]);
    }
}

unsigned gl_add_flow(struct gl_wires *wires, const struct gl_tree *row,
                     gl_switch_id sw, float flow)
{
    unsigned hops = 0;

    for (; sw != row->root; hops++) {
        struct gl_wire *wire = gl_wire_from(wires, row, sw);

        wire->load += flow;
        wire->grown =
            GL_MAX((wire->row == row->exits ? wire->grown : 0) + flow, 0);
        wire->row = row->exits;
        sw = wire->to;
    }
    wires->effort -= hops;
    return hops;
}
