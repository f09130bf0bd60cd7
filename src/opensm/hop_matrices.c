#include "hop_matrices.h"

#include "base/parallel.h"

struct copy {
    osm_opensm_t *osm;
    const struct gl_desired *desired;
    atomic_bool out_of_memory;
};

static bool fill_row(const struct gl_desired *desired, gl_switch_id sw,
                     osm_switch_t *host, const struct gl_end *to)
{
    const struct gl_fabric *fabric = desired->fabric;
    const uint8_t *hops = gl_hops_to(desired->request->hops, to->sw);
    bool ok = hops[sw] == GL_NO_HOPS ||
              osm_switch_set_hops(host, to->lid, 0, hops[sw]) == CL_SUCCESS;

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        const struct gl_channel *link = &fabric->channels[ch];

        if (ok && hops[sw] != GL_NO_HOPS)
            osm_switch_set_hops(host, to->lid, link->from_port,
                                (uint8_t)(hops[link->to] + 1));
    }
    return ok;
}

static void write_matrix(void *context, unsigned worker, size_t item)
{
    struct copy *copy = context;
    const struct gl_fabric *fabric = copy->desired->fabric;
    gl_switch_id sw = (gl_switch_id)item;
    osm_switch_t *host = gl_host_switch(copy->osm, fabric, sw);

    (void)worker;
    if (!host || host->num_ports != fabric->switches[sw].n_ports + 1)
        return;

    /* OpenSM clears the matrices once, not between the engines it tries. */
    osm_switch_clear_hops(host);
    for (const struct gl_end *to = fabric->ends;
         to < fabric->ends + fabric->n_ends; to++)
        if (to->port == 0 && to->lid < host->num_hops &&
            !fill_row(copy->desired, sw, host, to))
            copy->out_of_memory = true;
}

void gl_write_hop_matrices(struct gl_plugin *plugin)
{
    const struct gl_desired *desired = plugin->published;
    struct copy copy = {.osm = plugin->osm, .desired = desired};

    if (!osm_log_is_active(&plugin->osm->log, OSM_LOG_ROUTING))
        return;
    cl_plock_excl_acquire(&plugin->osm->lock);
    gl_parallel_for(desired->options.threads, desired->fabric->n_switches,
                    write_matrix, &copy);
    cl_plock_release(&plugin->osm->lock);
    if (copy.out_of_memory)
        gl_warn(&plugin->engine->notes,
                "out of memory for OpenSM's hop matrices; the routes are "
                "whole, but free memory on this host before dumping them");
}
