#include "lanes.h"

#include "base/util.h"
#include "link.h"

/* In units of 64 bytes: one packet of the largest size for each turn. */
enum { FAIR_WEIGHT = 64 };

static unsigned class_of(const struct gl_plan *plan, unsigned sl)
{
    gl_sl2vl classes = plan->options.class_of_sl;

    return classes ? gl_vl_of(classes, sl) : sl % plan->routing->n_classes;
}

/* A class, with the VLs that carry it and the weights that the site gave it. */
struct share {
    unsigned vls, weights[GL_N_PRIORITIES];
};

static void note_carriers(const struct gl_plan *plan, gl_sl2vl table,
                          struct share *shares)
{
    for (unsigned sl = plan->options.first_vl; sl < GL_N_SLS; sl++)
        if (gl_vl_of(table, sl) != GL_DROP_VL)
            shares[class_of(plan, sl)].vls |= 1U << gl_vl_of(table, sl);
}

static void find_shares(const struct gl_lanes *lanes, struct share *shares)
{
    const struct gl_plan *plan = lanes->plan;
    const gl_sl2vl *folded = plan->routing->folded_sl2vl;

    note_carriers(plan, plan->routing->sl2vl, shares);
    for (size_t i = 0; folded && i < plan->fabric->n_port_pairs; i++)
        if (i == 0 || folded[i] != folded[i - 1])
            note_carriers(plan, folded[i], shares);
    for (unsigned sl = plan->options.first_vl; sl < GL_N_SLS; sl++) {
        unsigned *weights = shares[class_of(plan, sl)].weights;

        if (weights[GL_LOW] || weights[GL_HIGH])
            continue;
        weights[GL_LOW] =
            gl_site_weight(lanes->qos, plan->options.vls, GL_LOW, sl);
        weights[GL_HIGH] =
            gl_site_weight(lanes->qos, plan->options.vls, GL_HIGH, sl);
    }
}

/* The classes' sums keep the site's proportions.  Each VL gets as much as that
 * allows, since any weight below one packet counts as one packet. */
static void share_weights(struct gl_lanes *lanes, const struct share *shares,
                          enum gl_priority priority)
{
    unsigned fewest = GL_MAX_VLS, heaviest = UINT8_MAX;

    for (const struct share *at = shares; at < shares + GL_MAX_VLS; at++)
        if (at->vls) {
            fewest = GL_MIN(fewest, (unsigned)__builtin_popcount(at->vls));
            heaviest = GL_MAX(heaviest, at->weights[priority]);
        }
    for (const struct share *at = shares; at < shares + GL_MAX_VLS; at++) {
        if (!at->weights[GL_LOW] && !at->weights[GL_HIGH])
            continue;
        GL_FOR_EACH_BIT (vl, at->vls) {
            unsigned parts = heaviest * (unsigned)__builtin_popcount(at->vls);

            lanes->weights[priority][vl] =
                (uint8_t)((at->weights[priority] * fewest * UINT8_MAX + parts -
                           1) /
                          parts);
        }
    }
}

/* No VL starves: one that these routes leave idle may carry the last ones. */
void gl_lanes_init(struct gl_lanes *lanes, osm_opensm_t *osm,
                   const struct gl_plan *plan, const struct gl_site_qos *qos)
{
    const struct gl_route_options *options = &plan->options;
    bool keeps_weights = qos->ports[GL_SWITCH_PORT].has_own_weights ||
                         (options->class_of_sl && options->classes > 1);
    struct share shares[GL_N_SLS] = {0};

    *lanes = (struct gl_lanes){.osm = osm, .plan = plan, .qos = qos};
    memset(lanes->weights[GL_LOW], FAIR_WEIGHT, GL_MAX_VLS);
    for (unsigned vl = 0; vl < options->first_vl; vl++)
        lanes->weights[GL_HIGH][vl] = (uint8_t)GL_MIN(
            gl_site_weight(qos, options->vls, GL_HIGH, vl), UINT8_MAX);
    if (!keeps_weights || plan->site_decides)
        return;
    find_shares(lanes, shares);
    share_weights(lanes, shares, GL_LOW);
    share_weights(lanes, shares, GL_HIGH);
}

static enum gl_port_kind kind_of(const osm_physp_t *port)
{
    if (port->p_node->sw)
        return GL_SWITCH_PORT;
    return osm_node_get_type(port->p_node) == IB_NODE_TYPE_ROUTER
               ? GL_ROUTER_PORT
               : GL_ADAPTER_PORT;
}

/* A host's link is on no cycle, so there the site's tables stand, unless the
 * SLs are layers, which they may discard. */
static const struct gl_port_qos *site_tables(const struct gl_lanes *lanes,
                                             const osm_physp_t *port)
{
    const struct gl_port_qos *site = &lanes->qos->ports[kind_of(port)];
    bool is_own = site->has_own_sl2vl || site->has_own_weights;

    if (!lanes->qos->is_on)
        return NULL;
    if (lanes->plan->site_decides)
        return site;
    return is_own && lanes->plan->options.max_sls <= 1 &&
                   !gl_joins_switches(port)
               ? site
               : NULL;
}

struct gl_port_lanes gl_lanes_at(const struct gl_lanes *lanes,
                                 osm_physp_t *port)
{
    const struct gl_plan *plan = lanes->plan;
    unsigned planned = gl_port_planned_vls(lanes->osm, port);
    struct gl_port_lanes at = {lanes, site_tables(lanes, port), port, GL_NONE,
                               GL_MIN(planned, gl_port_vls(port))};

    if (!at.site)
        at.vls = GL_MIN(at.vls, plan->options.vls);
    if (!at.site && port->p_node->sw && plan->routing->folded_sl2vl)
        at.sw = gl_find_switch(plan->fabric, gl_node_guid(port->p_node));
    if (at.sw != GL_NONE && plan->fabric->switches[at.sw].n_ports + 1U !=
                                osm_node_get_num_physp(port->p_node))
        at.sw = GL_NONE;
    return at;
}

gl_sl2vl gl_wanted_sl2vl(const struct gl_port_lanes *at, unsigned in)
{
    const struct gl_plan *plan = at->lanes->plan;
    gl_sl2vl table = at->site ? at->site->sl2vl : plan->routing->sl2vl;
    gl_sl2vl fitted = 0;

    if (at->sw != GL_NONE)
        table = gl_sl2vl_at(plan->fabric, plan->routing, at->sw, in,
                            at->port->port_num);
    if (!at->site && at->vls == plan->options.vls)
        return table;
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        fitted |= (gl_sl2vl)gl_fit_vl(gl_vl_of(table, sl), at->vls) << 4 * sl;
    return fitted;
}

ib_vl_arb_table_t gl_wanted_arbitration(const struct gl_port_lanes *at,
                                        unsigned block)
{
    enum gl_priority priority = block < 2 ? GL_LOW : GL_HIGH;
    unsigned first = block % 2 * IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK;
    ib_vl_arb_table_t table = {{{0}}};

    for (unsigned i = 0; i < IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK; i++) {
        ib_vl_arb_element_t *entry = &table.vl_entry[i];

        if (at->site) {
            struct gl_vl_weight own =
                at->site->arbitration[priority][first + i];

            *entry = (ib_vl_arb_element_t){(uint8_t)gl_fit_vl(own.vl, at->vls),
                                           own.weight};
        } else if (first + i < at->vls && at->lanes->weights[priority][i]) {
            *entry = (ib_vl_arb_element_t){(uint8_t)i,
                                           at->lanes->weights[priority][i]};
        }
    }
    return table;
}
