/* From layers and lanes to SLs, SL2VL tables and the multicast tree. */
#include <string.h>

#include "base/util.h"
#include "cables.h"
#include "export.h"
#include "ledger.h"
#include "route/trees/fit.h"
#include "route/trees/span.h"

static unsigned number_of(const struct gl_budget *budget, unsigned index,
                          unsigned sl)
{
    unsigned group =
        budget->class_of_sl ? gl_vl_of(budget->class_of_sl, sl) : sl;

    if (budget->class_of_sl && group == GL_DROP_VL)
        return GL_DROP_VL;
    return budget->first + index * budget->n_classes +
           group % budget->n_classes;
}

/* Which layer an SL would be.  SLs below the first count as layer 0. */
static unsigned layer_of(const struct gl_budget *budget, unsigned sl)
{
    return sl < budget->first ? 0 : (sl - budget->first) / budget->n_classes;
}

/* SL n is VL n, and SLs past the last VL start again within their class. */
static gl_sl2vl plain_table(const struct gl_budget *budget)
{
    gl_sl2vl table = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        unsigned lane = layer_of(budget, sl) % budget->n_lanes;

        table |=
            (gl_sl2vl)(sl < budget->first ? sl : number_of(budget, lane, sl))
            << 4 * sl;
    }
    return table;
}

/* The table for packets that come by 'in', or from a host if that is GL_NONE,
 * and leave by 'out'. */
static gl_sl2vl folded_table(const struct gl_run *run, gl_arc_id in,
                             gl_arc_id out)
{
    const struct gl_budget *budget = &run->task->budget;
    const struct gl_layers *layers = run->layers;
    gl_sl2vl table = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        unsigned state = layer_of(budget, sl) % layers->n_states;

        if (layers->colour)
            state = in == GL_NONE ? 0 : layers->colour[in];

        unsigned vl =
            number_of(budget, layers->lane_of[layers->axis[out]][state], sl);

        table |= (gl_sl2vl)(sl < budget->first && !layers->colour ? sl : vl)
                 << 4 * sl;
    }
    return table;
}

static void fold_switch(const struct gl_run *run, gl_switch_id sw)
{
    const struct gl_graph *graph = run->graph;
    const struct gl_fabric *fabric = graph->fabric;
    unsigned n_ports = fabric->switches[sw].n_ports;

    for (unsigned out = 0; out <= n_ports; out++) {
        gl_channel_id leaving = gl_channel_at(fabric, sw, out);

        for (unsigned in = 0; in <= n_ports; in++) {
            gl_channel_id back = gl_channel_at(fabric, sw, in);
            gl_arc_id from =
                back == GL_NONE
                    ? GL_NONE
                    : graph->arcs[graph->arc_of_channel[back]].reverse;

            run->routing->folded_sl2vl[gl_port_pair(fabric, sw, in, out)] =
                leaving == GL_NONE
                    ? run->routing->sl2vl
                    : folded_table(run, from, graph->arc_of_channel[leaving]);
        }
    }
}

static bool write_sl2vl(const struct gl_run *run)
{
    const struct gl_fabric *fabric = run->graph->fabric;
    struct gl_routing *routing = run->routing;

    routing->sl2vl = plain_table(&run->task->budget);
    routing->fold = run->layers->fold;
    if (routing->fold == GL_FOLD_NONE)
        return true;
    routing->folded_sl2vl =
        GL_NEW(&routing->memory, fabric->n_port_pairs, gl_sl2vl);
    if (routing->fold == GL_FOLD_BY_AXIS)
        routing->axis_of_channel =
            GL_NEW(&routing->memory, fabric->n_channels, uint8_t);
    if (routing->memory.failed)
        return false;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        fold_switch(run, sw);
    for (gl_channel_id ch = 0;
         routing->axis_of_channel && ch < fabric->n_channels; ch++)
        routing->axis_of_channel[ch] =
            run->layers->axis[run->graph->arc_of_channel[ch]];
    return true;
}

/* The layer whose lanes a group on 'sl' shares, or GL_NO_SL for lanes that
 * unicast leaves alone. */
static uint8_t layer_shared_by(const struct gl_run *run, unsigned sl,
                               unsigned n_used)
{
    const struct gl_budget *budget = &run->task->budget;
    unsigned layer = layer_of(budget, sl);

    if (sl < budget->first)
        return GL_NO_SL;
    if (run->layers->fold != GL_FOLD_NONE)
        return run->layers->colour ? 0
                                   : (uint8_t)(layer % run->layers->n_states);
    layer %= budget->n_lanes;
    return layer < n_used ? (uint8_t)layer : GL_NO_SL;
}

static void write_multicast_sls(struct gl_run *run, unsigned n_used)
{
    struct gl_routing *routing = run->routing;
    gl_states wanted = 0;

    GL_FOR_EACH_BIT (sl, run->task->options.multicast_sls)
        wanted |= gl_state_of_layer(layer_shared_by(run, sl, n_used));
    gl_span_extend(run, wanted);
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        if (routing->safe_on_any_sl ||
            !(gl_state_of_layer(layer_shared_by(run, sl, n_used)) &
              ~run->span_layers))
            routing->multicast_sls |= (uint16_t)(1U << sl);
}

static gl_channel_id fastest_cable(const struct gl_graph *graph, gl_arc_id arc)
{
    const gl_channel_id *cables = graph->cables + graph->arcs[arc].first_cable;
    const struct gl_channel *channels = graph->fabric->channels;
    gl_channel_id best = cables[0];

    for (unsigned i = 1; i < graph->arcs[arc].n_cables; i++)
        if (channels[cables[i]].rate > channels[best].rate)
            best = cables[i];
    return best;
}

static bool write_multicast_tree(struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;
    uint8_t *exits = GL_NEW_UNSET(&run->memory, graph->n_switches, uint8_t);

    for (gl_switch_id sw = 0; exits && sw < graph->n_switches; sw++) {
        if (exits[sw] == GL_NO_EXIT)
            gl_span_exits(run, sw, exits, run->view.scratch);
        else
            run->routing->multicast_parent[sw] =
                fastest_cable(graph, graph->first_arc[sw] + exits[sw]);
    }
    return exits != NULL;
}

/* Returns the layers in use. */
static gl_states write_sls(const struct gl_run *run)
{
    const struct gl_budget *budget = &run->task->budget;
    size_t n = run->graph->n_switches;
    uint8_t *sls = run->routing->sls;
    uint8_t sl_of_layer[GL_N_SLS];
    bool seen[GL_N_SLS] = {true};
    gl_states used = 0;

    for (unsigned layer = 0; layer < GL_N_SLS; layer++)
        sl_of_layer[layer] =
            (uint8_t)(budget->first + layer * budget->n_classes);
    for (size_t pair = 0; pair < n * n; pair++) {
        seen[sls[pair]] = true;
        sls[pair] = sl_of_layer[sls[pair]];
    }
    for (unsigned layer = 0; layer < GL_N_SLS; layer++)
        used |= (gl_states)(seen[layer] << layer);
    return used;
}

static unsigned count_lanes(const struct gl_run *run, gl_states layers_used)
{
    const struct gl_layers *layers = run->layers;
    unsigned lanes = layers->colour ? 1 : 0;

    if (layers->fold == GL_FOLD_NONE)
        return (unsigned)__builtin_popcount(layers_used);
    for (gl_arc_id arc = 0; arc < run->graph->n_arcs; arc++) {
        if (layers->colour)
            lanes |= 1U << layers->colour[arc];
        else
            GL_FOR_EACH_BIT (layer, layers_used)
                lanes |= 1U << layers->lane_of[layers->axis[arc]][layer];
    }
    return (unsigned)__builtin_popcount(lanes);
}

bool gl_export_layers(struct gl_run *run, struct gl_route_report *report)
{
    struct gl_routing *routing = run->routing;

    routing->peak_load = gl_peak_load(run->graph, run->load);
    report->plan = run->plan;
    report->stretch = routing->stretch = gl_stretch_of_load(run);
    return write_sl2vl(run) && write_multicast_tree(run) &&
           gl_ledger_write(run, report);
}

static bool write_routing(struct gl_run *run, const struct gl_recall *recall,
                          struct gl_route_report *report)
{
    struct gl_routing *routing = run->routing;
    unsigned n_classes = run->task->budget.n_classes;

    gl_run_fill_layers(run, 0);

    /* Frozen layers are full of unused turns, and leave a patch no room. */
    if (run->layers->frozen && !gl_fit_forest(run, &run->rows, NULL))
        return false;

    unsigned n_used = gl_run_count_layers(run);
    gl_states used = write_sls(run);

    routing->n_classes = (uint8_t)n_classes;
    routing->n_vls = (uint8_t)run->task->options.vls;
    routing->safe_on_any_sl = n_used == 1 && !run->other_sls_in_use &&
                              run->layers->fold != GL_FOLD_BY_AXIS;
    report->n_sls = n_classes * (unsigned)__builtin_popcount(used);
    report->n_vls = n_classes * count_lanes(run, used);
    write_multicast_sls(run, n_used);
    return gl_export_layers(run, report) && gl_choose_cables(run, recall);
}

struct gl_routing *gl_export(struct gl_run *run, const struct gl_recall *recall,
                             struct gl_route_report *report)
{
    struct gl_routing *routing = NULL;

    if (run && write_routing(run, recall, report)) {
        routing = run->routing;
        run->routing = NULL;
    }
    gl_run_free(run);
    return routing;
}
