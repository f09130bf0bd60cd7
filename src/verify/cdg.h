/* The channel dependency graph (CDG) of some traffic.
 *
 * Traffic is recorded as the SLs that take each turn, a turn being a channel
 * into a switch and one out of it.  The SL2VL tables then give both VLs,
 * unless the VL on the first channel depends on where the packet came from
 * before: in that case each turn has one record for each such VL. */
#ifndef GL_VERIFY_CDG_H
#define GL_VERIFY_CDG_H

#include <stdatomic.h>

#include "verify/audit.h"
#include "verify/walk.h"

/* Two sets of SLs, so that one pass answers two questions.  The low half is
 * for traffic on the SLs that it was given.  In the high half, each bit is a
 * world of its own in which all hosts use that SL. */
typedef uint32_t gl_flows;
#define GL_GIVEN_FLOWS UINT32_C(0xffff)
#define GL_FIXED_FLOWS(SLS) ((gl_flows)(SLS) << GL_N_SLS)

/* A turn's number is the 'first' of its way out plus the 'rank' of its way in.
 */
struct gl_turn_key {
    uint32_t first, rank;
};

enum gl_loss { GL_NO_LOSS, GL_LOSS_AT_SWITCHES, GL_LOSS_BETWEEN_HOSTS };

struct gl_cdg {
    struct gl_atlas atlas;
    const uint8_t *port_vls; /* As in gl_audit_input. */

    /* By channel; then by switch, for leaving the switches there. */
    struct gl_turn_key *keys;
    unsigned n_records; /* For each turn. */
    _Atomic gl_flows *taken;

    /* What the SL2VL tables do to the SLs that the traffic may use. */
    bool vl_follows_in_port;
    bool *senders_alike; /* By channel: all end ports get the same VLs. */
    uint16_t sls_on_vl[GL_N_SLS]; /* Anywhere. */
    _Atomic gl_flows *dropped;    /* By gl_port_pair; NULL if none can be. */

    /* The SLs that belong in each record of the next turn, for flows that take
     * a turn (laid out like 'taken') or start on a channel.  NULL if VLs do not
     * follow the in port and nothing can be dropped. */
    uint16_t *onwards, *starts;

    /* From the latest gl_cdg_add_unicast(), over the LIDs it went to. */
    uint64_t n_lost, n_lost_between_hosts;
    uint8_t *loss_of_row; /* An enum gl_loss. */
    unsigned longest_path;

    struct gl_arena memory;
};

/* Who sends on which SLs. */
struct gl_senders {
    enum gl_traffic traffic;
    const uint8_t *path_sls; /* As in gl_audit_input. */
    bool symmetric;          /* The routing's 'sls' are known to be. */
    uint16_t classes;        /* Shifted left by a pair's SL, gives its SLs. */
    uint16_t everyone;       /* SLs that every pair uses besides. */
    uint16_t fixed;          /* SLs to try as the one SL of all hosts. */
};

/* Starts with no traffic; all that is added must keep to 'sls'.  Release
 * 'memory' afterwards, whatever the result.  Like those below, returns false
 * only for want of memory. */
bool gl_cdg_init(struct gl_cdg *cdg, const struct gl_fabric *fabric,
                 const struct gl_routing *routing, const uint8_t *port_vls,
                 unsigned sls);

/* Routes that do not arrive add nothing. */
bool gl_cdg_add_unicast(struct gl_cdg *cdg, const struct gl_senders *senders,
                        unsigned threads);
bool gl_cdg_add_groups(struct gl_cdg *cdg, const struct gl_group *groups,
                       uint32_t n_groups);

/* Looks for a credit loop among the flows in 'scope'.  The hops of one that it
 * finds come from 'memory'; if that is NULL, only 'n_hops' is set, to 1. */
bool gl_cdg_find_loop(const struct gl_cdg *cdg, gl_flows scope,
                      struct gl_loop *loop, struct gl_arena *memory);

/* Takes 'flows' across a switch, and records them in 'turn', the next that they
 * take, unless that is NULL.  Notes those that are dropped; returns the rest.
 */
gl_flows gl_cross_switch(const struct gl_cdg *cdg, gl_switch_id sw, unsigned in,
                         unsigned out, gl_flows flows, _Atomic gl_flows *turn);

/* The VLs on 'in' of the flows in 'scope' that go on to 'out', an index into
 * 'keys'. */
unsigned gl_turn_vls(const struct gl_cdg *cdg, gl_channel_id in,
                     gl_channel_id out, gl_flows scope);

/* The VLs that given flows use between switches. */
uint16_t gl_cdg_vls(const struct gl_cdg *cdg);

/* Counts the SL2VL entries that drop given flows and lists the first 'room'.
 * Also returns all flows that meet a drop. */
uint64_t gl_cdg_drops(const struct gl_cdg *cdg, struct gl_drop *drops,
                      unsigned room, gl_flows *flows);

/* Lists one route that does not arrive for each of the first 'room' LIDs that
 * have one; only between hosts, if any is. */
bool gl_cdg_lost_routes(const struct gl_cdg *cdg, struct gl_lost_route *lost,
                        uint32_t room, uint32_t *found);

/* The SLs that 'table' maps to 'vl'. */
static inline unsigned gl_sls_on(gl_sl2vl table, unsigned vl)
{
    const uint64_t ones = 0x1111111111111111U;
    uint64_t bits = table ^ (vl * ones);

    bits |= bits >> 1;
    bits = ~(bits | bits >> 2) & ones;
    bits = (bits | bits >> 3) & 0x0303030303030303U;
    bits = (bits | bits >> 6) & 0x000f000f000f000fU;
    bits = (bits | bits >> 12) & 0x000000ff000000ffU;
    return (unsigned)(bits | bits >> 24) & 0xffff;
}

static inline unsigned gl_sls_of(gl_flows flows)
{
    return (flows | flows >> GL_N_SLS) & GL_GIVEN_FLOWS;
}

static inline gl_flows gl_flows_on(unsigned sls)
{
    return sls | GL_FIXED_FLOWS(sls);
}

static inline bool gl_is_data_vl(const struct gl_routing *routing, unsigned vl)
{
    return vl < routing->n_vls && vl != GL_DROP_VL;
}

static inline unsigned gl_vls_out(const struct gl_cdg *cdg, gl_switch_id sw,
                                  unsigned out)
{
    return gl_vls_at(cdg->atlas.fabric, cdg->atlas.routing, cdg->port_vls, sw,
                     out);
}

/* Only a port 0 whose VLs are known can lack one. */
static inline bool gl_may_drop_at(const struct gl_cdg *cdg, unsigned out)
{
    return cdg->dropped && (out || cdg->port_vls);
}

static inline gl_flows gl_read_flows(const _Atomic gl_flows *record)
{
    return atomic_load_explicit(record, memory_order_relaxed);
}

/* Most flows are recorded already, and reading keeps the cache line shared. */
static inline void gl_record_flows(_Atomic gl_flows *record, gl_flows flows)
{
    if (flows & ~gl_read_flows(record))
        atomic_fetch_or_explicit(record, flows, memory_order_relaxed);
}

/* Where the turn's records begin in 'taken'. */
static inline size_t gl_turn_at(const struct gl_cdg *cdg, gl_channel_id in,
                                gl_channel_id out)
{
    size_t turn = (size_t)cdg->keys[out].first + cdg->keys[in].rank;

    return turn * cdg->n_records;
}

#endif
