#include "idle.h"

#include "route/balance/balance.h"

static double outflow_of(const struct gl_draft *draft, gl_switch_id sw)
{
    double flow = 0;

    GL_FOR_EACH_LINK (link, draft->graph, sw)
        flow += draft->loads.flow[link->id];
    return flow;
}

/* Whether a switch that could pass traffic on sends no more than its own. */
static bool lacks_transit(const struct gl_draft *draft, gl_switch_id sw,
                          double n_senders)
{
    const struct gl_graph *graph = draft->graph;
    double own = draft->demand->senders[sw];

    return !(gl_is_tree(graph) && graph->shape->level[sw] == 0) &&
           outflow_of(draft, sw) <= own * (n_senders - own);
}

/* Only counts if 'channels' is NULL. */
static uint32_t list_idle(const struct gl_draft *draft, gl_channel_id *channels)
{
    const struct gl_graph *graph = draft->graph;
    const double *flow = draft->loads.flow;
    double n_senders = 0;
    uint32_t count = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        n_senders += draft->demand->senders[sw];
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        if (graph->adjacency[sw].is_drained)
            continue;

        bool is_bypassed = lacks_transit(draft, sw, n_senders);

        GL_FOR_EACH_LINK (out, graph, sw) {
            if ((!is_bypassed && flow[out->id] + flow[out->reverse->id] > 0) ||
                outflow_of(draft, out->to) == 0)
                continue;
            if (channels)
                channels[count] =
                    gl_channel_at(graph->fabric, out->to, out->return_port);
            count++;
        }
    }
    return count;
}

uint32_t gl_count_idle_links(const struct gl_draft *draft)
{
    return list_idle(draft, NULL);
}

bool gl_use_idle_links(struct gl_draft *draft)
{
    const struct gl_moving moving = {GL_SHORT_SEARCH, GL_GREAT_GAIN,
                                     .spares_idle = true};
    gl_channel_id *channels =
        GL_NEW(&draft->memory, draft->graph->n_links, gl_channel_id);

    return channels &&
           gl_attract(draft, &moving, channels, list_idle(draft, channels));
}
