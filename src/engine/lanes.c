#include "lanes.h"

#include <string.h>

#include "base/util.h"

/* In units of 64 bytes: one packet of the largest size for each turn. */
enum { FAIR_WEIGHT = 64 };

static unsigned class_of(const struct gl_desired *desired, unsigned sl)
{
    gl_sl2vl classes = desired->options.class_of_sl;

    return classes ? gl_vl_of(classes, sl) : sl % desired->routing->n_classes;
}

/* A class, with the VLs that carry it and the weights that the site gave it. */
struct share {
    unsigned vls, weights[GL_N_PRIORITIES];
};

static void note_carriers(const struct gl_desired *desired, gl_sl2vl table,
                          struct share *shares)
{
    for (unsigned sl = desired->options.first_vl; sl < GL_N_SLS; sl++)
        if (gl_vl_of(table, sl) != GL_DROP_VL)
            shares[class_of(desired, sl)].vls |= 1U << gl_vl_of(table, sl);
}

static void find_shares(const struct gl_lanes *lanes, struct share *shares)
{
    const struct gl_desired *desired = lanes->desired;
    const gl_sl2vl *folded = desired->routing->folded_sl2vl;

    note_carriers(desired, desired->routing->sl2vl, shares);
    for (size_t i = 0; folded && i < desired->fabric->n_port_pairs; i++)
        if (i == 0 || folded[i] != folded[i - 1])
            note_carriers(desired, folded[i], shares);
    for (unsigned sl = desired->options.first_vl; sl < GL_N_SLS; sl++) {
        unsigned *weights = shares[class_of(desired, sl)].weights;

        if (weights[GL_LOW] || weights[GL_HIGH])
            continue;
        weights[GL_LOW] =
            gl_site_weight(lanes->qos, desired->options.vls, GL_LOW, sl);
        weights[GL_HIGH] =
            gl_site_weight(lanes->qos, desired->options.vls, GL_HIGH, sl);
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
void gl_lanes_init(struct gl_lanes *lanes, const struct gl_desired *desired,
                   const struct gl_site_qos *qos)
{
    const struct gl_route_options *options = &desired->options;
    bool keeps_weights = qos->ports[GL_SWITCH_PORT].has_own_weights ||
                         (options->class_of_sl && options->classes > 1);
    struct share shares[GL_N_SLS] = {0};

    *lanes = (struct gl_lanes){.desired = desired, .qos = qos};
    memset(lanes->weights[GL_LOW], FAIR_WEIGHT, GL_MAX_VLS);
    for (unsigned vl = 0; vl < options->first_vl; vl++)
        lanes->weights[GL_HIGH][vl] = (uint8_t)GL_MIN(
            gl_site_weight(qos, options->vls, GL_HIGH, vl), UINT8_MAX);
    if (!keeps_weights || desired->site_decides)
        return;
    find_shares(lanes, shares);
    share_weights(lanes, shares, GL_LOW);
    share_weights(lanes, shares, GL_HIGH);
}

/* A host's link is on no cycle, so there the site's tables stand, unless the
 * SLs are layers, which they may discard. */
static const struct gl_port_qos *
site_tables(const struct gl_lanes *lanes, const struct gl_installed_node *node,
            unsigned number)
{
    const struct gl_port_qos *site = &lanes->qos->ports[node->facts.kind];
    bool is_own = site->has_own_sl2vl || site->has_own_weights;

    if (!lanes->qos->is_on)
        return NULL;
    if (lanes->desired->site_decides)
        return site;
    return is_own && lanes->desired->options.max_sls <= 1 &&
                   !gl_joins_switches(node, number)
               ? site
               : NULL;
}

struct gl_port_lanes gl_lanes_at(const struct gl_lanes *lanes,
                                 const struct gl_installed_node *node,
                                 unsigned number)
{
    const struct gl_desired *desired = lanes->desired;
    const struct gl_port_facts *facts = &node->ports[number].facts;
    struct gl_port_lanes at = {
        lanes,
        site_tables(lanes, node, number),
        node,
        number,
        GL_MAX(GL_MIN(facts->planned_vls, facts->vls), 1U),
        GL_NONE};

    if (!at.site)
        at.vls = GL_MIN(at.vls, desired->options.vls);
    if (!at.site && gl_is_switch(node) && desired->routing->folded_sl2vl)
        at.sw = gl_find_switch(desired->fabric, node->facts.guid);
    if (at.sw != GL_NONE &&
        desired->fabric->switches[at.sw].n_ports != node->facts.n_ports)
        at.sw = GL_NONE;
    return at;
}

gl_sl2vl gl_wanted_sl2vl(const struct gl_port_lanes *at, unsigned in)
{
    const struct gl_desired *desired = at->lanes->desired;
    gl_sl2vl table = at->site ? at->site->sl2vl : desired->routing->sl2vl;
    gl_sl2vl fitted = 0;

    if (at->sw != GL_NONE)
        table = gl_sl2vl_at(desired->fabric, desired->routing, at->sw, in,
                            at->number);
    if (!at->site && at->vls == desired->options.vls)
        return table;
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        fitted |= (gl_sl2vl)gl_fit_vl(gl_vl_of(table, sl), at->vls) << 4 * sl;
    return fitted;
}

static enum gl_priority priority_of(unsigned block)
{
    return block < 2 ? GL_LOW : GL_HIGH;
}

void gl_wanted_arbitration(const struct gl_port_lanes *at, unsigned block,
                           struct gl_vl_weight *entries)
{
    const uint8_t *weights = at->lanes->weights[priority_of(block)];
    unsigned first = block % 2 * GL_ARBITRATION_BLOCK;

    for (unsigned i = 0; i < GL_ARBITRATION_BLOCK; i++) {
        entries[i] = (struct gl_vl_weight){0};
        if (at->site) {
            entries[i] = at->site->arbitration[priority_of(block)][first + i];
            entries[i].vl = (uint8_t)gl_fit_vl(entries[i].vl, at->vls);
        } else if (first + i < at->vls && weights[i]) {
            entries[i] = (struct gl_vl_weight){(uint8_t)i, weights[i]};
        }
    }
}

unsigned gl_count_arbitration_entries(const struct gl_port_facts *facts,
                                      unsigned block)
{
    unsigned room = facts->arbitration_entries[priority_of(block)];
    unsigned before = block % 2 * GL_ARBITRATION_BLOCK;

    return room > before ? GL_MIN(room - before, GL_ARBITRATION_BLOCK) : 0;
}
