/* A fabric on its way from one routing to another, as plain data: what its
 * switches hold at one moment, and one step onward. */
#ifndef GL_MODEL_TRANSIT_H
#define GL_MODEL_TRANSIT_H

#include "model/routing.h"

/* A value for one entry of a forwarding table. */
struct gl_entry {
    uint32_t row;
    gl_switch_id sw;
    uint8_t port;
    bool mends; /* The route from this switch does not arrive before. */
};

/* One of a sequence of changes, each of which is safe after those before. */
struct gl_reroute {
    uint32_t row;
    gl_switch_id sw;
    uint8_t from, to; /* Ports. */
};

struct gl_snapshot {
    const struct gl_fabric *fabric;

    /* As in gl_routing, with any values.  Rows past the fabric's are those of
     * LIDs that nobody owns any more. */
    uint8_t *ports;
    uint32_t n_rows;

    /* Sent and never answered, so the switch may hold these instead.  Such
     * switches get no other entries. */
    const struct gl_entry *unsure;
    size_t n_unsure;

    /* By gl_port_pair().  NULL puts all traffic on one VL: what is safe there
     * is safe under any tables. */
    const gl_sl2vl *sl2vl;

    /* As 'sls' in gl_routing; NULL if every sender may use every SL. */
    const uint8_t *pair_sls;
    unsigned n_classes;

    /* By channel: multicast may cross it, on these SLs.  May be NULL. */
    const bool *multicast;
    uint16_t multicast_sls;
};

/* Entries that may reach their switches in any order.  Whichever have arrived,
 * there is no credit loop, no packet circles that did not before, and every
 * route that arrived still does.  The two flags each waive one of those. */
struct gl_stage {
    struct gl_entry *entries; /* By row, then by switch. */
    size_t n_entries;
    bool may_loop;
    bool may_halt;
};

static inline uint8_t *gl_snapshot_row(const struct gl_snapshot *snapshot,
                                       uint32_t row)
{
    return snapshot->ports + (size_t)row * snapshot->fabric->n_switches;
}

#endif
