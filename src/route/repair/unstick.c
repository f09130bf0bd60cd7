/* When a patch leaves switches with no port, the first row of every switch is
 * unpacked into a base, so that gl_settle() can move and evict. */
#include <string.h>

#include "route/tables/recall.h"
#include "route/trees/settle.h"
#include "wires.h"

static uint8_t exit_of(const struct gl_wires *wires, const struct gl_tree *row,
                       gl_switch_id sw)
{
    return sw == row->root || row->exits[sw] == GL_NO_PORT
               ? GL_NO_EXIT
               : gl_wire_from(wires, row, sw)->exit;
}

static void count_row(struct gl_wires *wires, const struct gl_tree *row,
                      float sign)
{
    for (gl_switch_id sw = 0; sw < wires->run->graph->n_switches; sw++)
        if (row->exits[sw] != GL_NO_PORT)
            gl_add_flow(wires, row, sw, sign * gl_own_flow(wires, row, sw));
}

static uint8_t emptiest_port(const struct gl_wires *wires, gl_switch_id sw,
                             gl_arc_id arc)
{
    uint8_t port = GL_NO_PORT;
    float lowest = 0;

    GL_FOR_EACH_WIRE (wire, wires, sw) {
        if (wire->arc == arc &&
            (port == GL_NO_PORT || gl_usage(wire) < lowest)) {
            lowest = gl_usage(wire);
            port = wire->port;
        }
    }
    return port;
}

static void unpack(const struct gl_wires *wires, const struct gl_tree *row,
                   uint8_t *exits)
{
    for (gl_switch_id sw = 0; sw < wires->run->graph->n_switches; sw++)
        exits[sw] = exit_of(wires, row, sw);
}

/* Entries whose arc is the same keep their cable. */
static void pack(struct gl_wires *wires, const struct gl_tree *row,
                 const struct gl_tree *base)
{
    const struct gl_graph *graph = wires->run->graph;

    count_row(wires, row, -1);
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        if (exit_of(wires, row, sw) != base->exits[sw])
            row->exits[sw] =
                emptiest_port(wires, sw, gl_tree_arc(graph, base, sw));
    count_row(wires, row, 1);
}

/* Bases know layers where the tables have SLs. */
static bool settle_bases(struct gl_wires *wires, uint8_t *layers)
{
    struct gl_run *run = wires->run;
    size_t n = run->graph->n_switches;
    uint8_t *sls = run->routing->sls, layer_of_sl[GL_N_SLS];

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        layer_of_sl[sl] = gl_layer_of_sl(&run->task->budget, run->n_layers, sl);
    for (size_t pair = 0; pair < n * n; pair++)
        layers[pair] = layer_of_sl[sls[pair]];
    run->routing->sls = layers;
    run->when_stuck = GL_EVICT;
    gl_sum_arc_loads(wires);

    bool ok = gl_settle(run, &run->bases);

    run->routing->sls = sls;
    run->memory.failed |= !ok;
    return ok && gl_forest_is_whole(run->graph, &run->bases);
}

bool gl_unstick(struct gl_wires *wires, const struct gl_forest *firsts)
{
    struct gl_run *run = wires->run;
    size_t n = run->graph->n_switches;
    uint8_t *exits = GL_NEW(&run->memory, n * n, uint8_t);
    uint8_t *before = GL_NEW(&run->memory, n * n, uint8_t);
    uint8_t *layers = GL_NEW(&run->memory, n * n, uint8_t);

    if (run->memory.failed)
        return false;
    for (gl_switch_id root = 0; root < n; root++) {
        run->bases.trees[root].exits = exits + root * n;
        unpack(wires, &firsts->trees[root], exits + root * n);
    }
    memcpy(before, exits, n * n);
    if (!settle_bases(wires, layers))
        return false;
    for (gl_switch_id root = 0; root < n; root++)
        if (memcmp(before + root * n, exits + root * n, n) != 0)
            pack(wires, &firsts->trees[root], gl_base(run, 0, root));
    return true;
}
