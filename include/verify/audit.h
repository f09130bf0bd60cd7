/* An audit of any engine's tables.  Unlike gl_verify(), it assumes none of the
 * promises of a gl_routing, and reports what it finds instead of failing. */
#ifndef GL_VERIFY_AUDIT_H
#define GL_VERIFY_AUDIT_H

#include "verify/trace.h"

/* One entry of a multicast forwarding table. */
struct gl_group_port {
    gl_switch_id sw;
    uint8_t port; /* 0 for the switch itself. */
};

struct gl_group {
    uint16_t mlid;
    uint16_t sls; /* A bit set: the SLs that it may travel on. */
    uint32_t n_ports;
    const struct gl_group_port *ports; /* In any order. */
};

struct gl_audit_input {
    const struct gl_fabric *fabric;

    /* Only 'ports' (any values), 'n_vls', 'sl2vl' and 'folded_sl2vl' are read,
     * and 'sls' (not necessarily symmetric) if 'path_sls' is NULL. */
    const struct gl_routing *routing;

    /* NULL, or [switch's first_port + port]: the data VLs, from 1 to 15, of the
     * link there or of port 0.  It replaces 'n_vls', and needs 'folded_sl2vl'.
     * Without it, tables that lead to port 0 are not judged. */
    const uint8_t *port_vls;

    /* NULL, or by end: the SL2VL table by which that adapter sends.  Without
     * it, those are not judged. */
    const gl_sl2vl *adapter_sl2vl;

    /* NULL, or [row * n_ends + end]: the SL on which that end port sends to the
     * LID of that row; GL_NO_SL if it never does.  Replies return on the same
     * SL, to any LID of the sender. */
    const uint8_t *path_sls;

    const struct gl_group *groups;
    uint32_t n_groups;
};

/* Each kind of traffic includes those before it. */
enum gl_traffic {
    GL_TRAFFIC_ONE_WAY,   /* From host to host. */
    GL_TRAFFIC_REPLIES,   /* And back on the request's SL. */
    GL_TRAFFIC_SWITCHES,  /* And to and from switches' own LIDs. */
    GL_TRAFFIC_MULTICAST, /* And all groups. */
};

/* Each hop needs credits of the next, and the last for the first. */
struct gl_loop {
    uint32_t n_hops; /* 0 if there is no loop. */
    struct gl_hop *hops;
};

struct gl_lost_route {
    gl_switch_id from, last; /* As in gl_trace. */
    uint16_t lid;
    enum gl_fate fate;
};

/* An SL2VL table sends traffic to a VL that its out port lacks. */
struct gl_drop {
    gl_switch_id sw;
    uint8_t in, out, sl, vl;
    bool at_adapter; /* The table is that of the adapter on port 'in'. */
};

enum { GL_AUDIT_EXAMPLES = 8 };

struct gl_audit {
    uint32_t n_islands;

    /* (switch, LID) pairs of one island with no route, and those of them with
     * a host at both ends.  The examples are of the first LIDs, one each, and
     * of the second kind if there is any. */
    uint64_t n_unreachable, n_unreachable_between_hosts;
    uint32_t n_lost;
    struct gl_lost_route lost[GL_AUDIT_EXAMPLES];

    uint64_t n_drops; /* Entries of SL2VL tables; the first are listed. */
    struct gl_drop drops[GL_AUDIT_EXAMPLES];

    /* A credit loop, and the least traffic that has one. */
    struct gl_loop loop;
    enum gl_traffic loop_traffic;

    /* A credit loop if hosts ignore the SA and use SL 0: among themselves or,
     * unless there is one already, together with all the traffic above. */
    struct gl_loop loop_on_sl0;

    /* A bit set: the SLs on which all hosts could send to each other, all on
     * that one SL, with no credit loop and no drop. */
    uint16_t safe_fixed_sls;
    uint16_t looping_fixed_sls; /* Of the others, those with a loop. */

    bool sls_symmetric;
    uint16_t sls, vls; /* As in gl_quality. */

    struct gl_arena memory;
};

/* Returns a report for gl_audit_free(), the same for any thread count, or NULL
 * if memory runs out. */
struct gl_audit *gl_audit(const struct gl_audit_input *input, unsigned threads,
                          struct gl_error *err);
void gl_audit_free(struct gl_audit *audit);

/* Only the SLs and VLs in use, as in gl_quality, which is much quicker. Returns
 * false for want of memory. */
bool gl_audit_lanes(const struct gl_fabric *fabric,
                    const struct gl_routing *routing, unsigned threads,
                    uint16_t *sls, uint16_t *vls);

/* Every host is reached, nothing is dropped, and there is no credit loop. */
static inline bool gl_audit_passed(const struct gl_audit *audit)
{
    return !audit->n_unreachable_between_hosts && !audit->n_drops &&
           !audit->loop.n_hops;
}

#endif
