#include "export.h"

#include "base/invariant.h"
#include "route/trees/escape.h"
#include "sls.h"

void gl_make_room_for_groups(struct gl_draft *draft)
{
    gl_escape_admit(draft,
                    gl_layers_of_groups(draft, gl_count_layers(draft),
                                        draft->task->options.multicast_sls) &
                        (gl_states)~draft->escape_layers);
}

static bool write_multicast_tree(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    uint8_t *ports = GL_NEW_UNSET(&draft->memory, graph->n_switches, uint8_t);

    for (gl_switch_id sw = 0; ports && sw < graph->n_switches; sw++) {
        if (ports[sw] == GL_NO_PORT)
            gl_escape_ports(draft, sw, ports, draft->view.scratch);
        else
            draft->routing->multicast_parent[sw] =
                gl_channel_at(graph->fabric, sw, ports[sw]);
    }
    return ports != NULL;
}

static void write_last_hops(const struct gl_draft *draft)
{
    const struct gl_fabric *fabric = draft->graph->fabric;

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        for (unsigned offset = 0; offset < end->n_lids; offset++)
            gl_ports_to(draft->routing, end->first_row + offset)[end->sw] =
                end->port;
    }
}

struct gl_routing *gl_export(struct gl_draft *draft, const struct gl_past *past,
                             struct gl_route_report *report)
{
    struct gl_routing *routing = NULL;

    if (draft && gl_write_sls(draft, past, report) &&
        write_multicast_tree(draft)) {
        GL_INVARIANT(gl_forest_is_whole(draft->graph, &draft->rows));
        routing = draft->routing;
        routing->peak_load = gl_peak_load(&draft->loads);
        report->stretch = routing->stretch =
            gl_stretch_over(draft, &draft->rows, draft->task->fewest_hops);
        report->plan = draft->strategy;
        write_last_hops(draft);
        draft->routing = NULL;
    }
    gl_draft_free(draft);
    return routing;
}
