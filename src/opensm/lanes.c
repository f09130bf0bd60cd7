#include "base/util.h"
#include "engine.h"
#include "link.h"

/* In units of 64 bytes: one packet of the largest size for each turn. */
enum { FAIR_WEIGHT = 64, FIRST_HIGH_BLOCK = 2 };

/* With one layer no mapping can close a loop, so the site's QoS stands. */
bool gl_site_decides(const struct gl_plan *plan)
{
    return !plan || (plan->one_layer && plan->options.may_fold);
}

static gl_sl2vl planned_table(const struct gl_plan *plan,
                              const osm_node_t *node, unsigned in, unsigned out)
{
    const struct gl_fabric *fabric = plan->fabric;
    gl_switch_id sw =
        node->sw ? gl_find_switch(fabric, gl_node_guid(node)) : GL_NONE;

    if (sw == GL_NONE || GL_MAX(in, out) > fabric->switches[sw].n_ports)
        return plan->routing->sl2vl;
    return gl_sl2vl_at(fabric, plan->routing, sw, in, out);
}

/* Fewer than the plan's only on a host's link or one that carries no route. */
static unsigned vls_at(const struct gl_engine *engine, const osm_physp_t *port)
{
    unsigned planned = gl_port_planned_vls(engine->osm, port);
    unsigned present = gl_port_vls(port);

    planned = GL_MIN(planned, engine->plan->options.vls);
    return GL_MIN(planned, present);
}

void gl_update_sl2vl(void *context, osm_physp_t *port, uint8_t in, uint8_t out,
                     ib_slvl_table_t *table)
{
    const struct gl_engine *engine = context;

    if (gl_site_decides(engine->plan))
        return;

    gl_sl2vl planned = planned_table(engine->plan, port->p_node, in, out);
    unsigned vls = vls_at(engine, port);

    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        unsigned vl = gl_vl_of(planned, sl);

        ib_slvl_table_set(table, (uint8_t)sl,
                          (uint8_t)(vl == GL_DROP_VL ? vl : vl % vls));
    }
}

/* Serves every VL alike at low priority.  VLs below lash_start_vl are the
 * site's, and keep whatever high priority it gave them. */
void gl_update_vlarb(void *context, osm_physp_t *port, uint8_t port_number,
                     ib_vl_arb_table_t *block, unsigned length,
                     unsigned block_number)
{
    const struct gl_engine *engine = context;

    (void)port_number;
    if (gl_site_decides(engine->plan))
        return;

    unsigned n_served = block_number == 0 ? vls_at(engine, port) : 0;

    for (unsigned i = 0; i < length; i++) {
        ib_vl_arb_element_t *entry = &block->vl_entry[i];

        if (i < n_served)
            *entry = (ib_vl_arb_element_t){(uint8_t)i, FAIR_WEIGHT};
        else if (block_number < FIRST_HIGH_BLOCK ||
                 entry->vl >= engine->plan->options.first_vl)
            *entry = (ib_vl_arb_element_t){0};
    }
}
