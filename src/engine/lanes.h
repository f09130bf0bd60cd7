/* What each port's SL2VL and arbitration tables must hold under a routing. */
#ifndef GL_ENGINE_LANES_H
#define GL_ENGINE_LANES_H

#include "engine/desired.h"
#include "engine/installed.h"

/* Valid for as long as the two things that it points to. */
struct gl_lanes {
    const struct gl_desired *desired;
    const struct gl_site_qos *qos;
    uint8_t weights[GL_N_PRIORITIES][GL_MAX_VLS]; /* Where not the site's. */
};

/* The tables of one out port. */
struct gl_port_lanes {
    const struct gl_lanes *lanes;
    const struct gl_port_qos *site; /* If the site's own tables stand. */
    const struct gl_installed_node *node;
    unsigned number, vls;
    gl_switch_id sw; /* GL_NONE unless the routing has a table for each turn. */
};

void gl_lanes_init(struct gl_lanes *lanes, const struct gl_desired *desired,
                   const struct gl_site_qos *qos);

struct gl_port_lanes gl_lanes_at(const struct gl_lanes *lanes,
                                 const struct gl_installed_node *node,
                                 unsigned number);

/* For packets that enter by port 'in', which is 0 on an adapter. */
gl_sl2vl gl_wanted_sl2vl(const struct gl_port_lanes *at, unsigned in);

void gl_wanted_arbitration(const struct gl_port_lanes *at, unsigned block,
                           struct gl_vl_weight *entries);

/* Without "qos TRUE", routes that are safe under any tables ask only that none
 * discards an SL in use.  One table of each port is then taken for all. */
static inline bool gl_takes_samples(const struct gl_lanes *lanes)
{
    return lanes->desired->is_plain && !lanes->qos->is_on;
}

/* 0 if the port has no such block. */
unsigned gl_count_arbitration_entries(const struct gl_port_facts *facts,
                                      unsigned block);

static inline unsigned gl_count_in_ports(const struct gl_installed_node *node)
{
    return gl_is_switch(node) ? node->facts.n_ports + 1U : 1;
}

/* Whether packets can come by that port and leave by the other. */
static inline bool gl_is_turn(const struct gl_installed_node *node, unsigned in,
                              unsigned out)
{
    return in != out && (in == 0 || node->ports[in].peer);
}

/* A live turn leads from an active port to an active link between switches.
 * Its VL must not change under routes that rely on it. */
static inline bool gl_is_live_turn(const struct gl_installed_node *node,
                                   unsigned in, unsigned out)
{
    return in != out && gl_joins_switches(node, out) &&
           gl_may_carry(&node->ports[out]) &&
           (in == 0 || gl_may_carry(&node->ports[in]));
}

static inline bool gl_maps_sls(const struct gl_installed_node *node,
                               unsigned number)
{
    return node->ports[gl_is_switch(node) ? 0 : number].facts.maps_sls;
}

#endif
