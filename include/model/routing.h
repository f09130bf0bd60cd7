/* A routing of a fabric, as plain data.  Immutable once handed out. */
#ifndef GL_MODEL_ROUTING_H
#define GL_MODEL_ROUTING_H

#include "model/fabric.h"

enum {
    GL_N_SLS = 16,
    GL_MAX_VLS = 15,
    GL_DROP_VL = 15,
    GL_NO_PORT = 0xff,
    GL_NO_SL = 0xff,
    GL_NO_AXIS = 0xff,
};

/* An SL2VL table: the VL of SL s is in bits 4s to 4s + 3. */
typedef uint64_t gl_sl2vl;
#define GL_SL2VL_IDENTITY UINT64_C(0xfedcba9876543210)

/* What the VL of a hop between switches depends on, besides the SL. */
enum gl_fold {
    GL_FOLD_NONE,
    GL_FOLD_BY_AXIS, /* The grid axis of the out port. */
    GL_FOLD_BY_TURN, /* The in port and the out port. */
};

struct gl_routing {
    uint32_t n_switches;

    /* [row * n_switches + switch]: the out port towards the LID of that row
     * (see gl_end.first_row); GL_NO_PORT only from another island. */
    uint8_t *ports;

    /* [a * n_switches + b]: the SL of all LIDs on switch a to all on switch b.
     * Symmetric, and a valid SL on the diagonal and across islands too. */
    uint8_t *sls;

    /* A requested SL h selects class h % n_classes, and class c travels on the
     * pair's SL plus c.  At least 1. */
    uint8_t n_classes;

    /* The routes are safe whichever SL each packet carries. */
    bool safe_on_any_sl;

    /* The VLs that every link has, from VL 0. */
    uint8_t n_vls;

    /* 'sl2vl' holds at end ports, and at switches unless 'folded_sl2vl' (by
     * gl_port_pair) is there.  With GL_FOLD_NONE, each SL that a pair depends
     * on for safety maps to the VL of the same number. */
    enum gl_fold fold;
    gl_sl2vl sl2vl;
    gl_sl2vl *folded_sl2vl;
    uint8_t *axis_of_channel; /* With GL_FOLD_BY_AXIS, else NULL. */

    /* The spanning forest that all multicast groups share: by switch, the
     * channel to its parent, or GL_NONE at a root.  Groups are safe, all at
     * once and with unicast, on the SLs in the bit set 'multicast_sls'. */
    gl_channel_id *multicast_parent;
    uint16_t multicast_sls;

    /* What the next repair compares itself with: the busiest link's all-to-all
     * load over its rate, and hops over fewest hops; then the peak over the
     * least possible, and the stretch, of the last layout.  0 if unknown. */
    double peak_load, stretch, laid_out_unevenness, laid_out_stretch;

    /* What it has settled already: the links that it has no use for, and the
     * peak load of the stray cables that it does use.  0 if none or unknown. */
    uint32_t n_idle_links;
    double shortcut_peak;

    /* The fewest hosts since a layout was last weighed.  Repairs have fitted in
     * the others. */
    uint32_t n_settled_hosts;

    /* By channel, or NULL: the router did without it, for a drain or as a stray
     * cable. */
    bool *is_left_out;

    struct gl_routing *origin; /* See gl_routing_derive(). */
    _Atomic unsigned n_holds;

    struct gl_arena memory;
};

/* Returns a routing for gl_routing_free(), with no routes, no multicast tree,
 * SL 0 everywhere and SL n on VL n. */
struct gl_routing *gl_routing_create(const struct gl_fabric *fabric,
                                     struct gl_error *err);
/* The same with 'ports' left for the caller to fill. */
struct gl_routing *gl_routing_reserve(const struct gl_fabric *fabric,
                                      struct gl_error *err);

/* Returns 'routing', which now takes one more gl_routing_free(). */
struct gl_routing *gl_routing_hold(struct gl_routing *routing);

/* Returns a routing of 'fabric' that shares its SLs and SL2VL tables with
 * 'origin'.  It has no multicast tree, and 'ports' are left for the caller.
 * The two may be freed in either order, and by different threads. */
struct gl_routing *gl_routing_derive(struct gl_routing *origin,
                                     const struct gl_fabric *fabric,
                                     struct gl_error *err);

void gl_routing_free(struct gl_routing *routing);

/* The out ports of all switches towards one LID. */
static inline uint8_t *gl_ports_to(const struct gl_routing *routing,
                                   uint32_t row)
{
    return routing->ports + (size_t)row * routing->n_switches;
}

static inline uint8_t gl_pair_sl(const struct gl_routing *routing,
                                 gl_switch_id a, gl_switch_id b)
{
    return routing->sls[(size_t)a * routing->n_switches + b];
}

static inline unsigned gl_vl_of(gl_sl2vl table, unsigned sl)
{
    return (unsigned)(table >> (4 * sl)) & 0xf;
}

/* The table with each VL moved up by that many, round a ring of 'vls'. */
gl_sl2vl gl_rotate_vls(gl_sl2vl table, unsigned by, unsigned vls);

/* What routes that are safe on one VL make of a table, to use the idle ones. */
static inline gl_sl2vl gl_spread_by_in_port(gl_sl2vl table, unsigned in,
                                            unsigned vls)
{
    return gl_rotate_vls(table, in + vls - 1, vls);
}

static inline gl_sl2vl gl_sl2vl_at(const struct gl_fabric *fabric,
                                   const struct gl_routing *routing,
                                   gl_switch_id sw, unsigned in, unsigned out)
{
    return routing->folded_sl2vl
               ? routing->folded_sl2vl[gl_port_pair(fabric, sw, in, out)]
               : routing->sl2vl;
}

#endif
