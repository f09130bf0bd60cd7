/* What outlives a routing and a restart: every switch pair's SL, by GUID, and
 * enough of the routes to find others that are safe on the same SLs.  Switches
 * that are away stay in it. */
#ifndef GL_MODEL_HISTORY_H
#define GL_MODEL_HISTORY_H

#include "model/routing.h"

enum { GL_PORT_SLOTS = 256, GL_NO_LANE = 0xff };

struct gl_history {
    uint32_t n_switches;
    uint64_t *guids; /* Strictly ascending. */

    /* [a * n_switches + b]: symmetric; GL_NO_SL if never connected. */
    uint8_t *sls;

    /* [to * n_switches + from]: the out port of one route, or GL_NO_PORT.
     * Only a hint: it is checked before it is used. */
    uint8_t *ports;

    /* By switch: the port to its multicast parent, or GL_NO_PORT.  A hint. */
    uint8_t *multicast_ports;

    /* [switch * GL_PORT_SLOTS + port]: the port's axis, or GL_NO_AXIS. */
    uint8_t *axes;

    /* When folding by turn: the VL that each turn leads to, counted from that
     * of a packet that enters, within its class.  See gl_history_lane(). */
    uint8_t *n_ports;   /* By switch; 0 where none is known. */
    size_t *first_lane; /* By switch, with one entry past the last. */
    uint8_t *lanes;     /* [first_lane + (in - 1) * n_ports + out - 1] */

    enum gl_fold fold;
    uint8_t n_classes;
    bool safe_on_any_sl;
    _Atomic unsigned n_sharers; /* Besides its maker. */
    struct gl_arena memory;
};

/* Returns a history for gl_history_free() with zero GUIDs and nothing known. */
struct gl_history *gl_history_create(uint32_t n_switches, struct gl_error *err);
void gl_history_free(struct gl_history *history);

/* It then takes one more gl_history_free(), and must not change. */
static inline void gl_history_share(struct gl_history *history)
{
    history->n_sharers++;
}

/* Returns a new history: 'routing', plus what 'old' (may be NULL) knows of
 * switches and pairs that are away. */
struct gl_history *gl_history_record(const struct gl_history *old,
                                     const struct gl_fabric *fabric,
                                     const struct gl_routing *routing,
                                     struct gl_error *err);

/* Makes room for the lanes, all unknown, once 'n_ports' is set. */
bool gl_history_add_lanes(struct gl_history *history, struct gl_error *err);

/* GL_NO_LANE unless both ports ever had a cable to a switch. */
static inline uint8_t gl_history_lane(const struct gl_history *history,
                                      uint32_t sw, unsigned in, unsigned out)
{
    size_t n_ports = history->n_ports[sw];

    return in - 1 < n_ports && out - 1 < n_ports
               ? history->lanes[history->first_lane[sw] + (in - 1) * n_ports +
                                out - 1]
               : GL_NO_LANE;
}

/* One more than the highest; 0 if none is known. */
unsigned gl_history_count_lanes(const struct gl_history *history);

/* GL_NONE if the switch is unknown. */
uint32_t gl_history_find(const struct gl_history *history, uint64_t guid);

#endif
