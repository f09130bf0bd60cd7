/* What each port's SL2VL and arbitration tables must hold under a plan. */
#ifndef GL_OPENSM_LANES_H
#define GL_OPENSM_LANES_H

#include "plan.h"
#include "qos.h"

/* Valid for as long as the three things that it points to. */
struct gl_lanes {
    osm_opensm_t *osm;
    const struct gl_plan *plan;
    const struct gl_site_qos *qos;
    uint8_t weights[GL_N_PRIORITIES][GL_MAX_VLS]; /* Where not the site's. */
};

/* The tables of one cabled port. */
struct gl_port_lanes {
    const struct gl_lanes *lanes;
    const struct gl_port_qos *site; /* If the site's own tables stand. */
    osm_physp_t *port;
    gl_switch_id sw; /* GL_NONE unless the plan has a table for each turn. */
    unsigned vls;
};

void gl_lanes_init(struct gl_lanes *lanes, osm_opensm_t *osm,
                   const struct gl_plan *plan, const struct gl_site_qos *qos);

struct gl_port_lanes gl_lanes_at(const struct gl_lanes *lanes,
                                 osm_physp_t *port);

/* For packets that enter by port 'in', which is 0 on an adapter. */
gl_sl2vl gl_wanted_sl2vl(const struct gl_port_lanes *at, unsigned in);

/* Blocks 0 and 1 are of low priority, 2 and 3 of high. */
ib_vl_arb_table_t gl_wanted_arbitration(const struct gl_port_lanes *at,
                                        unsigned block);

/* On the wire, each byte has the lower of its two SLs in the upper half. */
static inline uint64_t gl_swap_nibbles(uint64_t bits)
{
    const uint64_t lower = UINT64_C(0x0f0f0f0f0f0f0f0f);

    return (bits & lower) << 4 | (bits >> 4 & lower);
}

static inline gl_sl2vl gl_sl2vl_from_wire(const ib_slvl_table_t *table)
{
    uint64_t bits;

    memcpy(&bits, table, sizeof(bits));
    return gl_swap_nibbles(le64toh(bits));
}

static inline ib_slvl_table_t gl_sl2vl_to_wire(gl_sl2vl table)
{
    uint64_t bits = htole64(gl_swap_nibbles(table));
    ib_slvl_table_t wire;

    memcpy(&wire, &bits, sizeof(bits));
    return wire;
}

#endif
