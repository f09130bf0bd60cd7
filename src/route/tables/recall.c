#include "recall.h"

#include "base/parallel.h"
#include "base/util.h"

enum { FEW_HOSTS = 8 };

/* A route to one LID of a switch suits any other, so rows follow switch ports:
 * a replaced adapter or a new LID changes nothing. */
static void match_rows(struct gl_recall *recall, const struct gl_fabric *today,
                       gl_switch_id sw)
{
    const struct gl_fabric *before = recall->fabric;
    gl_end_id old = before->first_end[recall->old_switch[sw]];
    gl_end_id last = before->first_end[recall->old_switch[sw] + 1];

    GL_FOR_EACH_END (id, today, sw) {
        const struct gl_end *end = &today->ends[id];

        while (old < last && before->ends[old].port < end->port)
            old++;
        if (old == last || before->ends[old].port != end->port) {
            recall->has_new_parts = true;
            continue;
        }
        recall->has_new_parts |= end->n_lids != before->ends[old].n_lids;
        for (unsigned i = 0; i < GL_MIN(end->n_lids, before->ends[old].n_lids);
             i++)
            recall->old_row[end->first_row + i] =
                before->ends[old].first_row + i;
    }
}

/* Compares each of today's cables with what was at its port. */
static void compare_cables(struct gl_recall *recall,
                           const struct gl_fabric *today)
{
    const struct gl_fabric *before = recall->fabric;

    recall->has_lost = today->n_channels < before->n_channels;
    for (gl_channel_id ch = 0; ch < today->n_channels; ch++) {
        const struct gl_channel *now = &today->channels[ch];
        gl_switch_id from = recall->old_switch[now->from];
        gl_channel_id old = from == GL_NONE
                                ? GL_NONE
                                : gl_channel_at(before, from, now->from_port);

        if (old == GL_NONE || before->channels[old].rate < now->rate ||
            before->channels[old].to != recall->old_switch[now->to])
            recall->has_gained = true;
        else if (before->channels[old].rate > now->rate)
            recall->has_lost = true;
        recall->has_new_parts |=
            old == GL_NONE || before->channels[old].to_port != now->to_port;
    }
}

bool gl_recall_init(struct gl_recall *recall, const struct gl_fabric *today,
                    const struct gl_fabric *fabric,
                    const struct gl_routing *routing, struct gl_arena *memory)
{
    *recall = (struct gl_recall){
        .fabric = fabric,
        .routing = routing,
        .old_switch = GL_NEW(memory, today->n_switches, gl_switch_id),
        .old_row = GL_NEW_UNSET(memory, today->n_rows, uint32_t),
    };
    if (memory->failed)
        return false;
    for (gl_switch_id sw = 0; sw < today->n_switches; sw++) {
        recall->old_switch[sw] =
            gl_find_switch(fabric, today->switches[sw].guid);
        if (recall->old_switch[sw] != GL_NONE)
            match_rows(recall, today, sw);
    }
    recall->has_gained =
        today->n_hosts > fabric->n_hosts + fabric->n_hosts / 4 + FEW_HOSTS;
    compare_cables(recall, today);
    return true;
}

static void span_port(struct gl_run *run, gl_switch_id sw, unsigned port)
{
    uint8_t exit = gl_exit_at_port(run->graph, sw, port);

    if (exit != GL_NO_EXIT) {
        gl_arc_id arc = run->graph->first_arc[sw] + exit;

        run->spans[arc] = run->spans[run->graph->arcs[arc].reverse] = true;
    }
}

struct copying {
    struct gl_run *run;
    const struct gl_recall *recall;
    uint8_t (*exit_of_port)[GL_PORT_SLOTS]; /* By switch. */
};

static void copy_row(void *context, unsigned worker, size_t row)
{
    const struct copying *copying = context;
    const struct gl_tree *tree = &copying->run->rows.trees[row];
    const struct gl_recall recall = *copying->recall;
    uint32_t n = copying->run->graph->n_switches;

    (void)worker;
    for (gl_switch_id sw = 0; sw < n; sw++)
        tree->exits[sw] =
            copying->exit_of_port[sw]
                                 [gl_recalled_port(&recall, (uint32_t)row, sw)];
    tree->exits[tree->root] = GL_NO_EXIT;
}

/* A lost cable's traffic can stay on its arc if the trunk has others. */
static void map_old_ports(const struct copying *copying, gl_switch_id sw)
{
    const struct gl_graph *graph = copying->run->graph;
    const struct gl_recall *recall = copying->recall;
    const struct gl_fabric *before = recall->fabric;
    gl_switch_id old = recall->old_switch[sw];
    gl_channel_id to_parent = recall->routing->multicast_parent[old];

    GL_FOR_EACH_OUT_CHANNEL (ch, before, old) {
        GL_FOR_EACH_ARC (id, graph, sw) {
            const struct gl_arc *arc = &graph->arcs[id];

            if (recall->old_switch[arc->to] != before->channels[ch].to)
                continue;
            copying->exit_of_port[sw][before->channels[ch].from_port] =
                arc->exit;
            if (ch == to_parent)
                copying->run->spans[id] = copying->run->spans[arc->reverse] =
                    true;
        }
    }
}

bool gl_recall_routes(struct gl_run *run, const struct gl_recall *recall)
{
    const struct gl_fabric *today = run->graph->fabric;
    struct gl_arena scratch = {0};
    struct copying copying = {
        run, recall,
        gl_arena_alloc_unset(&scratch, today->n_switches, GL_PORT_SLOTS)};

    if (!copying.exit_of_port)
        return false;
    for (gl_switch_id sw = 0; sw < today->n_switches; sw++)
        if (recall->old_switch[sw] != GL_NONE)
            map_old_ports(&copying, sw);
    gl_parallel_for(run->task->options.threads, today->n_rows, copy_row,
                    &copying);
    gl_arena_release(&scratch);
    return true;
}

uint32_t *gl_recall_numbers(const struct gl_history *history,
                            const struct gl_fabric *today,
                            struct gl_arena *memory)
{
    uint32_t *numbers = GL_NEW(memory, today->n_switches, uint32_t);

    for (gl_switch_id sw = 0; numbers && sw < today->n_switches; sw++)
        numbers[sw] = gl_history_find(history, today->switches[sw].guid);
    return numbers;
}

void gl_recall_bases(struct gl_run *run, const struct gl_history *history,
                     const uint32_t *numbers)
{
    uint32_t n = run->graph->n_switches;

    for (gl_switch_id root = 0; root < n; root++) {
        if (numbers[root] == GL_NONE)
            continue;

        const uint8_t *ports =
            history->ports + (size_t)numbers[root] * history->n_switches;

        for (gl_switch_id sw = 0; sw < n; sw++)
            if (sw != root && numbers[sw] != GL_NONE)
                gl_base(run, 0, root)->exits[sw] =
                    gl_exit_at_port(run->graph, sw, ports[numbers[sw]]);
        span_port(run, root, history->multicast_ports[numbers[root]]);
    }
}

void gl_recall_axes(struct gl_run *run, const struct gl_history *history,
                    const uint32_t *numbers)
{
    const struct gl_fabric *today = run->graph->fabric;

    for (gl_channel_id ch = 0; ch < today->n_channels; ch++) {
        const struct gl_channel *channel = &today->channels[ch];
        size_t number = numbers[channel->from];
        uint8_t axis =
            number == GL_NONE
                ? GL_NO_AXIS
                : history->axes[number * GL_PORT_SLOTS + channel->from_port];

        if (axis < GL_AXIS_BITS)
            run->layers->axis[run->graph->arc_of_channel[ch]] = axis;
    }
}

uint8_t gl_layer_of_sl(const struct gl_budget *budget, unsigned n_layers,
                       unsigned sl)
{
    if (n_layers == 1 && sl < GL_N_SLS)
        return 0;
    if (sl < budget->first || sl >= GL_N_SLS)
        return GL_NO_SL;

    unsigned layer = (sl - budget->first) / budget->n_classes;

    return sl % budget->n_classes || layer >= n_layers ? GL_NO_SL
                                                       : (uint8_t)layer;
}

uint64_t gl_recall_layers(struct gl_run *run, const struct gl_history *history,
                          const uint32_t *numbers)
{
    uint32_t n = run->graph->n_switches;
    uint8_t layer_of_sl[UINT8_MAX + 1];
    uint64_t n_lost = 0;

    for (unsigned sl = 0; sl <= UINT8_MAX; sl++)
        layer_of_sl[sl] = gl_layer_of_sl(&run->task->budget, run->n_layers, sl);
    for (gl_switch_id a = 0; a < n; a++) {
        if (numbers[a] == GL_NONE)
            continue;

        const uint8_t *sls =
            history->sls + (size_t)numbers[a] * history->n_switches;
        uint8_t *layers = gl_layers_with(run, a);

        for (gl_switch_id b = 0; b < n; b++) {
            uint8_t sl = numbers[b] == GL_NONE ? GL_NO_SL : sls[numbers[b]];

            if (layer_of_sl[sl] != GL_NO_SL)
                layers[b] = layer_of_sl[sl];
            else
                n_lost += sl != GL_NO_SL && a < b;
        }
    }
    return n_lost;
}
