#include "wires.h"

#include "base/util.h"
#include "recall.h"

/* Prices are for each flow, in units of crossing one wire of average load. */
#define HOP_COST 1.0F
#define PEAK_COST 2.0F
#define SHARING_COST 0.3F
#define FAVOUR 0.15F

enum { SIBLING_GROUP = 16 };

struct way {
    const struct gl_wire *wire;
    float price;
    bool has_new_turns;
};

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
        GL_FOR_EACH_WIRE(back, wires, branch[i])
    if (row->exits[back->to] == back->return_port && back->arc != GL_NONE)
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

/* As in cost.h: collisions, and a steep part that holds down the peak. */
static inline float price_of_hop(const struct gl_wires *wires,
                                 const struct gl_tree *row,
                                 const struct gl_wire *wire, float flow)
{
    float own = wire->row == row->exits ? wire->grown * wire->slowness : 0;
    float usage = ((float)wire->load + flow / 2) * wire->slowness;

    return HOP_COST + (usage - own) * wires->per_mean +
           PEAK_COST * wire->slowness * gl_power8(usage * wires->per_peak);
}

/* For the port's other LIDs that leave by the same wire. */
static float price_of_sharing(const struct gl_wires *wires,
                              const struct gl_tree *row,
                              const struct gl_wire *wire)
{
    unsigned first = (unsigned)row->offset / SIBLING_GROUP * SIBLING_GROUP;
    unsigned end = GL_MIN(row->n_lids, first + SIBLING_GROUP), count = 0;

    for (unsigned offset = first; offset < end; offset++)
        count += offset != row->offset &&
                 gl_sibling(wires->run->graph, row, offset).exits[wire->from] ==
                     wire->port;
    return SHARING_COST * (float)count;
}

float gl_price_of_path(struct gl_wires *wires, const struct gl_tree *row,
                       gl_switch_id sw, float flow)
{
    float price = price_of_sharing(wires, row, gl_wire_from(wires, row, sw));

    while (sw != row->root) {
        const struct gl_wire *wire = gl_wire_from(wires, row, sw);

        price += price_of_hop(wires, row, wire, flow);
        sw = wire->to;
    }
    return price;
}

/* Returns false as soon as the way is no good. */
static bool follow_way(struct gl_wires *wires, const struct gl_tree *row,
                       const struct gl_request *request, struct way *way)
{
    const struct gl_layers *layers = wires->run->layers;
    const struct gl_wire *in = way->wire;
    gl_states states = request->needs, missing = 0;
    float price = price_of_hop(wires, row, in, request->flow) +
                  price_of_sharing(wires, row, in) -
                  (in->port == request->favourite ? FAVOUR : 0);

    for (unsigned hops = 1; in->to != row->root; hops++) {
        const struct gl_wire *out = gl_wire_from(wires, row, in->to);
        gl_turn_id turn = out->first_turn + in->return_exit;

        wires->effort--;
        if (hops == request->most_hops || out->to == request->sw ||
            out == request->shunned || layers->refused[turn] & states)
            return false;
        missing |= states & (gl_states)~layers->allowed[turn];
        price += price_of_hop(wires, row, out, request->flow);
        states = gl_states_after(layers, in->arc, states);
        in = out;
    }
    way->has_new_turns = missing;
    way->price = price + (missing ? request->new_turns_price : 0);
    return way->price < request->most_price;
}

/* Lists the few cheapest ways, cheapest first. */
static unsigned list_ways(struct gl_wires *wires, const struct gl_tree *row,
                          const struct gl_request *request, struct way *ways)
{
    const uint8_t *hops = gl_hops_to(wires->run->graph->hops, row->root);
    unsigned count = 0;

    GL_FOR_EACH_WIRE(wire, wires, request->sw)
    {
        struct way way = {.wire = wire};

        if (hops[wire->to] >= request->most_hops || wire->arc == GL_NONE ||
            wire->port == row->exits[request->sw] ||
            (row->exits[wire->to] == GL_NO_PORT && wire->to != row->root) ||
            !follow_way(wires, row, request, &way))
            continue;

        unsigned place = count++;

        for (; place > 0 && ways[place - 1].price > way.price; place--)
            ways[place] = ways[place - 1];
        ways[place] = way;
    }
    return count;
}

static bool admit_children(const struct gl_wires *wires,
                           const struct gl_tree *row, const struct gl_wire *out)
{
    GL_FOR_EACH_WIRE(back, wires, out->from)
    if (row->exits[back->to] == back->return_port &&
        !gl_layers_admit(wires->run->layers,
                         gl_wire_from(wires, row, back->to)->arc, out->arc,
                         wires->needs[back->to]))
        return false;
    return true;
}

static bool admit_path(const struct gl_wires *wires, const struct gl_tree *row,
                       const struct gl_wire *in, gl_states states)
{
    struct gl_layers *layers = wires->run->layers;

    while (in->to != row->root) {
        const struct gl_wire *out = gl_wire_from(wires, row, in->to);

        if (!gl_layers_admit(layers, in->arc, out->arc, states))
            return false;
        states = gl_states_after(layers, in->arc, states);
        in = out;
    }
    return true;
}

bool gl_choose_port(struct gl_wires *wires, const struct gl_tree *row,
                    const struct gl_request *request)
{
    struct gl_layers *layers = wires->run->layers;
    struct way ways[GL_MAX_PORTS];
    unsigned count = list_ways(wires, row, request, ways);
    bool is_leaf = row->exits[request->sw] == GL_NO_PORT;

    for (const struct way *way = ways; way < ways + count; way++) {
        if ((is_leaf || admit_children(wires, row, way->wire)) &&
            (!way->has_new_turns ||
             admit_path(wires, row, way->wire, request->needs))) {
            gl_layers_commit(layers);
            row->exits[request->sw] = way->wire->port;
            return true;
        }
        gl_layers_undo(layers, 0);
    }
    return false;
}
