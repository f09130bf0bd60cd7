/* Turns each exit into a port, spreading a trunk's traffic over its cables by
 * their rates. */
#include "cables.h"
#include "base/parallel.h"
#include "base/util.h"
#include "ledger.h"
#include "recall.h"

enum { REPACKINGS = 2 };

struct cabling {
    struct gl_run *run;
    const struct gl_recall *recall;
    uint8_t *port_of_arc; /* Of its first cable. */
    uint8_t *exits;       /* Of one row. */
    double *load;         /* By channel. */
};

static void write_single_cables(void *context, unsigned worker, size_t row)
{
    const struct cabling *cabling = context;
    const gl_arc_id *first_arc = cabling->run->graph->first_arc;
    const uint8_t *port_of_arc = cabling->port_of_arc;
    uint8_t *entries = cabling->run->rows.trees[row].exits;
    uint32_t n = cabling->run->graph->n_switches;

    (void)worker;
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (entries[sw] != GL_NO_EXIT)
            entries[sw] = port_of_arc[first_arc[sw] + entries[sw]];
}

/* The cable that the entry had, if it is still one of the arc's. */
static gl_channel_id kept_cable(const struct cabling *cabling, uint32_t row,
                                gl_switch_id sw)
{
    const struct gl_run *run = cabling->run;

    if (!cabling->recall)
        return GL_NONE;

    gl_channel_id ch = gl_channel_at(
        run->graph->fabric, sw, gl_recalled_port(cabling->recall, row, sw));

    return ch != GL_NONE && run->graph->arc_of_channel[ch] == run->view.arc[sw]
               ? ch
               : GL_NONE;
}

static gl_channel_id emptiest_cable(const struct cabling *cabling, uint32_t row,
                                    gl_switch_id sw)
{
    const struct gl_graph *graph = cabling->run->graph;
    const struct gl_view *view = &cabling->run->view;
    const struct gl_arc *arc = &graph->arcs[view->arc[sw]];
    gl_channel_id best = GL_NONE;
    double lowest = 0;

    /* Equal flows must take the cables in strict rotation, for shift traffic.
     * Entries with no flow have no load to spread them. */
    unsigned first = view->flow[sw] > 0 ? 0 : row;

    for (unsigned i = 0; i < arc->n_cables; i++) {
        gl_channel_id ch =
            graph->cables[arc->first_cable + (first + i) % arc->n_cables];
        const struct gl_channel *cable = &graph->fabric->channels[ch];
        double usage = (cabling->load[ch] + view->flow[sw]) / cable->rate;
        unsigned users = 1;

        /* The port's earlier LIDs hold ports by now. */
        for (unsigned back = 1;
             back < arc->n_cables && back <= view->tree->offset; back++)
            users += gl_ports_to(cabling->run->routing, row - back)[sw] ==
                     cable->from_port;
        if (best == GL_NONE || usage * users < lowest) {
            lowest = usage * users;
            best = ch;
        }
    }
    return best;
}

static void open_row(struct gl_run *run, uint32_t row)
{
    gl_view_open(&run->view, &run->rows.trees[row]);
    gl_view_sum_flows(&run->view);
}

static void count_kept_cables(struct cabling *cabling, uint32_t row)
{
    const struct gl_view *view = &cabling->run->view;

    open_row(cabling->run, row);
    for (uint32_t i = 1; i < view->n_routed; i++) {
        gl_channel_id ch = kept_cable(cabling, row, view->order[i]);

        if (ch != GL_NONE)
            cabling->load[ch] += view->flow[view->order[i]];
    }
}

static void write_row(struct cabling *cabling, uint32_t row)
{
    const struct gl_graph *graph = cabling->run->graph;
    const struct gl_view *view = &cabling->run->view;

    open_row(cabling->run, row);
    for (uint32_t i = 1; i < view->n_routed; i++) {
        gl_switch_id sw = view->order[i];

        if (graph->arcs[view->arc[sw]].n_cables == 1) {
            view->tree->exits[sw] = cabling->port_of_arc[view->arc[sw]];
            continue;
        }

        gl_channel_id ch = kept_cable(cabling, row, sw);

        if (ch == GL_NONE) {
            ch = emptiest_cable(cabling, row, sw);
            cabling->load[ch] += view->flow[sw];
        }
        view->tree->exits[sw] = graph->fabric->channels[ch].from_port;
    }
}

static double busiest_cable(const struct cabling *cabling)
{
    const struct gl_graph *graph = cabling->run->graph;
    double peak = 0;

    for (gl_arc_id id = 0; id < graph->n_arcs; id++) {
        const struct gl_arc *arc = &graph->arcs[id];
        const gl_channel_id *cables = graph->cables + arc->first_cable;

        for (unsigned i = 0; arc->n_cables > 1 && i < arc->n_cables; i++)
            peak = GL_MAX(peak, cabling->load[cables[i]] /
                                    graph->fabric->channels[cables[i]].rate);
    }
    return peak * graph->fastest_rate;
}

/* Moves a finished row's flows to cables that are clearly emptier by now. */
static void repack_row(struct cabling *cabling, uint32_t row)
{
    const struct gl_graph *graph = cabling->run->graph;
    const struct gl_channel *channels = graph->fabric->channels;
    const struct gl_view *view = &cabling->run->view;
    struct gl_tree tree = cabling->run->rows.trees[row];
    uint8_t *ports = tree.exits;

    tree.exits = cabling->exits;
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        tree.exits[sw] = gl_exit_at_port(graph, sw, ports[sw]);
    gl_view_open(&cabling->run->view, &tree);
    gl_view_sum_flows(&cabling->run->view);
    for (uint32_t i = 1; i < view->n_routed; i++) {
        gl_switch_id sw = view->order[i];
        gl_channel_id ch = gl_channel_at(graph->fabric, sw, ports[sw]);

        if (graph->arcs[view->arc[sw]].n_cables == 1 || view->flow[sw] <= 0 ||
            kept_cable(cabling, row, sw) != GL_NONE)
            continue;

        double usage = cabling->load[ch] / channels[ch].rate;

        cabling->load[ch] -= view->flow[sw];

        gl_channel_id other = emptiest_cable(cabling, row, sw);

        if ((cabling->load[other] + view->flow[sw]) / channels[other].rate <
            0.99 * usage)
            ch = other;
        cabling->load[ch] += view->flow[sw];
        ports[sw] = channels[ch].from_port;
    }
}

/* Base LIDs come first, so that they are balanced on their own. */
static void write_trunks(struct cabling *cabling)
{
    const struct gl_run *run = cabling->run;
    uint32_t n_rows = run->graph->fabric->n_rows;

    for (uint32_t row = 0; cabling->recall && row < n_rows; row++)
        count_kept_cables(cabling, row);
    for (int base = 1; base >= 0; base--)
        for (uint32_t row = 0; row < n_rows; row++)
            if ((run->rows.trees[row].offset == 0) == base)
                write_row(cabling, row);

    double even = gl_peak_load(run->graph, run->load);

    for (int pass = 0;
         pass < REPACKINGS && busiest_cable(cabling) > 1.02 * even; pass++)
        for (uint32_t row = 0; row < n_rows; row++)
            if (run->rows.trees[row].weight > 0)
                repack_row(cabling, row);
}

bool gl_choose_cables(struct gl_run *run, const struct gl_recall *recall)
{
    const struct gl_graph *graph = run->graph;
    const struct gl_fabric *fabric = graph->fabric;
    struct cabling cabling = {
        .run = run,
        .recall = recall,
        .port_of_arc = GL_NEW(&run->memory, graph->n_arcs, uint8_t),
        .exits = GL_NEW(&run->memory, graph->n_switches, uint8_t),
        .load = run->routing->ledger->load,
    };

    if (run->memory.failed)
        return false;
    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++) {
        gl_channel_id first = graph->cables[graph->arcs[arc].first_cable];

        cabling.port_of_arc[arc] = fabric->channels[first].from_port;
        if (graph->arcs[arc].n_cables == 1)
            cabling.load[first] = run->load[arc];
    }
    if (graph->n_arcs < fabric->n_channels)
        write_trunks(&cabling);
    else
        gl_parallel_for(run->task->options.threads, fabric->n_rows,
                        write_single_cables, &cabling);
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        for (unsigned offset = 0; offset < end->n_lids; offset++)
            gl_ports_to(run->routing, end->first_row + offset)[end->sw] =
                end->port;
    }
    return true;
}
