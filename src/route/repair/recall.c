#include "recall.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "route/balance/jobs.h"
#include "route/graph/drain.h"
#include "route/trees/escape.h"

/* Hosts that are fitted in one by one lack a layout's rotation: for a twelfth
 * of them, fattree:5x3,hosts=5 loses an eighth of its shift bandwidth. */
enum { GROWTH_STEPS = 32, FEW_HOSTS = 4 };

enum { CHUNK = 64 };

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
        for (unsigned i = 0;
             old < last && before->ends[old].port == end->port &&
             i < GL_MIN(end->n_lids, before->ends[old].n_lids);
             i++)
            recall->old_row[end->first_row + i] =
                before->ends[old].first_row + i;
    }
}

/* What was at a channel's port, if that led to the same neighbour. */
static gl_channel_id old_channel(const struct gl_recall *recall,
                                 const struct gl_channel *now)
{
    gl_switch_id from = recall->old_switch[now->from];
    gl_channel_id old =
        from == GL_NONE ? GL_NONE
                        : gl_channel_at(recall->fabric, from, now->from_port);

    return old != GL_NONE && recall->fabric->channels[old].to ==
                                 recall->old_switch[now->to]
               ? old
               : GL_NONE;
}

static bool was_drained(const struct gl_site *site, uint64_t guid)
{
    for (uint32_t i = 0; i < site->drained.count; i++)
        if (site->drained.parts[i].guid == guid && !site->drained.parts[i].port)
            return true;
    return false;
}

static void compare_cables(struct gl_recall *recall,
                           const struct gl_graph *graph,
                           const struct gl_site *old_site,
                           const bool *was_unused, uint32_t n_unused)
{
    const struct gl_fabric *today = graph->fabric;
    uint32_t n_kept = 0;

    for (gl_switch_id sw = 0; sw < today->n_switches; sw++) {
        bool was_shunned = was_drained(old_site, today->switches[sw].guid);

        recall->has_lost |= graph->adjacency[sw].is_drained && !was_shunned;
        GL_FOR_EACH_OUT_CHANNEL (ch, today, sw) {
            gl_channel_id old = old_channel(recall, &today->channels[ch]);
            uint32_t rate = old == GL_NONE || was_unused[old]
                                ? 0
                                : recall->fabric->channels[old].rate;

            if (rate < today->channels[ch].rate ||
                (was_shunned && !graph->adjacency[sw].is_drained))
                recall->gained[recall->n_gained++] = ch;
            n_kept += rate > 0 && rate <= today->channels[ch].rate;
        }
    }
    recall->has_lost |= n_kept + 2 * n_unused < recall->fabric->n_channels;
}

/* A row that a job has left starts again from its base. */
static void compare_demand(struct gl_recall *recall, const struct gl_task *task)
{
    const struct gl_fabric *today = task->graph->fabric;
    const struct gl_demand *before = &recall->demand;

    recall->n_settled_hosts =
        GL_MIN(recall->routing->n_settled_hosts, recall->fabric->n_hosts);
    recall->has_grown = today->n_hosts > recall->n_settled_hosts +
                                             today->n_hosts / GROWTH_STEPS +
                                             FEW_HOSTS;
    for (gl_end_id id = 0; id < today->n_ends; id++)
        recall->has_new_roles |=
            before->in_order[id] != task->demand.in_order[id] ||
            before->receivers[id].role != task->demand.receivers[id].role;
    for (uint32_t i = 0; i < before->n_flows; i++)
        if (!gl_has_flow(&task->demand, &before->flows[i]))
            recall->old_row[today->ends[before->flows[i].to].first_row] =
                GL_NONE;
}

static bool same_guids(struct gl_guids a, struct gl_guids b)
{
    return a.count == b.count &&
           (!a.count || !memcmp(a.guids, b.guids, a.count * sizeof(*a.guids)));
}

bool gl_recall_init(struct gl_recall *recall, const struct gl_task *task,
                    const struct gl_previous *previous, struct gl_arena *memory)
{
    const struct gl_fabric *today = task->graph->fabric;
    uint32_t n_unused;
    const bool *was_unused = gl_find_drained_cables(
        previous->fabric, previous->site, &n_unused, memory);

    *recall = (struct gl_recall){
        .fabric = previous->fabric,
        .routing = previous->routing,
        .old_switch = GL_NEW(memory, today->n_switches, gl_switch_id),
        .old_row = GL_NEW_UNSET(memory, today->n_rows, uint32_t),
        .gained = GL_NEW(memory, today->n_channels, gl_channel_id),
    };
    if (!gl_demand_init(&recall->demand, today, previous->site, memory))
        return false;
    for (gl_switch_id sw = 0; sw < today->n_switches; sw++) {
        recall->old_switch[sw] =
            gl_find_switch(previous->fabric, today->switches[sw].guid);
        if (recall->old_switch[sw] != GL_NONE)
            match_rows(recall, today, sw);
        else
            recall->has_new_switches = true;
    }
    compare_cables(recall, task->graph, previous->site, was_unused, n_unused);
    recall->has_new_roles =
        !same_guids(previous->site->roots, task->options.site->roots);
    compare_demand(recall, task);
    return true;
}

static void recall_escape_port(struct gl_draft *draft, gl_switch_id sw,
                               unsigned port)
{
    const struct gl_link *link = gl_link_at(draft->graph, sw, port);

    if (link)
        gl_escape_add(draft, link);
}

struct copying {
    struct gl_draft *draft;
    const struct gl_recall *recall;
    bool has_same_switches;
};

static void copy_row(const struct copying *copying, struct gl_tree *tree,
                     const uint8_t *former)
{
    const struct gl_recall *recall = copying->recall;
    const struct gl_fabric *today = copying->draft->graph->fabric;
    const gl_switch_id *old = recall->old_switch;
    uint8_t *restrict ports = tree->ports;

    if (copying->has_same_switches)
        memcpy(ports, former, today->n_switches);
    else
        for (gl_switch_id sw = 0, n = today->n_switches; sw < n; sw++)
            ports[sw] = old[sw] == GL_NONE ? GL_NO_PORT : former[old[sw]];
    for (uint32_t i = 0; i < recall->n_gained; i++) {
        const struct gl_channel *cable = &today->channels[recall->gained[i]];

        if (ports[cable->from] == cable->from_port &&
            old_channel(recall, cable) == GL_NONE)
            ports[cable->from] = GL_NO_PORT;
    }
    ports[tree->root] = GL_NO_PORT;
    tree->former = former;
}

static void copy_chunk(void *context, unsigned worker, size_t chunk)
{
    const struct copying *copying = context;
    const struct gl_recall *recall = copying->recall;
    size_t end =
        GL_MIN((chunk + 1) * CHUNK, copying->draft->graph->fabric->n_rows);

    (void)worker;
    for (size_t row = chunk * CHUNK; row < end; row++)
        if (recall->old_row[row] != GL_NONE)
            copy_row(copying, &copying->draft->rows.trees[row],
                     gl_ports_to(recall->routing, recall->old_row[row]));
}

/* A lost cable's groups can stay on its arc if the trunk has others. */
static void recall_escape_link(struct gl_draft *draft,
                               const struct gl_recall *recall, gl_switch_id sw)
{
    gl_channel_id up =
        recall->routing->multicast_parent[recall->old_switch[sw]];
    const struct gl_link *found = NULL;

    GL_FOR_EACH_LINK (link, draft->graph, sw)
        if (up != GL_NONE &&
            recall->old_switch[link->to] == recall->fabric->channels[up].to &&
            (link->port == recall->fabric->channels[up].from_port ||
             (!found && !draft->scheme.by_cable)))
            found = link;
    if (found)
        gl_escape_add(draft, found);
}

void gl_recall_rows(struct gl_draft *draft, const struct gl_recall *recall)
{
    const struct gl_fabric *today = draft->graph->fabric;
    struct copying copying = {draft, recall,
                              today->n_switches == recall->fabric->n_switches};

    for (gl_switch_id sw = 0; sw < today->n_switches; sw++) {
        copying.has_same_switches &= recall->old_switch[sw] == sw;
        if (recall->old_switch[sw] != GL_NONE)
            recall_escape_link(draft, recall, sw);
    }
    draft->former_switch = recall->old_switch;
    gl_parallel_for(draft->task->options.threads,
                    (today->n_rows + CHUNK - 1) / CHUNK, copy_chunk, &copying);
}

void gl_recall_bases(struct gl_draft *draft, const struct gl_past *past)
{
    const struct gl_history *history = past->history;
    const uint32_t *numbers = past->numbers;
    uint32_t n = draft->graph->n_switches;

    for (gl_switch_id root = 0; root < n; root++) {
        if (numbers[root] == GL_NONE)
            continue;

        const uint8_t *ports =
            history->ports + (size_t)numbers[root] * history->n_switches;

        for (gl_switch_id sw = 0; sw < n; sw++)
            if (sw != root && numbers[sw] != GL_NONE)
                gl_base(draft, 0, root)->ports[sw] = ports[numbers[sw]];
        recall_escape_port(draft, root,
                           history->multicast_ports[numbers[root]]);
    }
}
