/* A fabric as plain data.  Its order is canonical (switches by GUID, all else
 * by switch and port), so nothing computed from it depends on discovery order.
 * It holds no node descriptions: results must not depend on them. */
#ifndef GL_MODEL_FABRIC_H
#define GL_MODEL_FABRIC_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum { GL_MAX_LID = 49151, GL_MAX_PORTS = 254 };

/* OpenSM's SA gives no PathRecord for a path through more than 64 switches. */
enum { GL_MAX_PATH_HOPS = 63 };

/* A SHARP aggregation node is an adapter with this device ID. */
enum { GL_AGGREGATOR_DEVICE = 0xcf09 };

typedef uint32_t gl_switch_id;
typedef uint32_t gl_channel_id;
typedef uint32_t gl_end_id;
#define GL_NONE UINT32_MAX

/* More axes than this would take more switches than a subnet has LIDs. */
enum { GL_MAX_AXES = 16 };

struct gl_switch {
    uint64_t guid;
    uint8_t n_ports;        /* Not counting port 0. */
    uint8_t n_hosts;        /* Its end ports, apart from its own port 0. */
    uint32_t first_port;    /* Into channel_of_port. */
    size_t first_port_pair; /* Into tables by (in port, out port). */
};

/* One direction of a link between two different switches. */
struct gl_channel {
    gl_switch_id from, to;
    gl_channel_id reverse;
    uint32_t rate; /* Payload Mb/s, above 0. */
    uint8_t from_port, to_port;
};

/* A port that owns LIDs: an adapter's, a router's or a switch's port 0. */
struct gl_end {
    uint64_t guid;
    gl_switch_id sw;
    uint32_t first_row; /* LIDs are numbered without gaps, in end order. */
    uint16_t lid, n_lids;
    uint8_t port;       /* On 'sw'; 0 for the switch itself. */
    bool is_aggregator; /* A SHARP node: it needs routes, but runs no job. */
};

/* Immutable once created.  It may consist of several islands. */
struct gl_fabric {
    uint32_t n_switches, n_channels, n_ends, n_hosts, n_rows;
    uint16_t max_lid;
    size_t n_port_pairs;
    struct gl_switch *switches;
    struct gl_channel *channels;
    struct gl_end *ends;
    gl_channel_id *first_out; /* By switch, with one entry past the last. */
    gl_end_id *first_end;     /* Likewise. */
    gl_channel_id *channel_of_port;
    gl_end_id *end_of_lid; /* 0 to max_lid; GL_NONE in the gaps. */
    struct gl_arena memory;
};

/* What a fabric is created from, in any order. */
struct gl_switch_spec {
    uint64_t guid;
    uint8_t n_ports;
};

struct gl_link_spec { /* Each cable once.  Loopback cables are dropped. */
    uint64_t guid[2];
    uint8_t port[2];
    uint32_t rate;
};

struct gl_end_spec {
    uint64_t guid, switch_guid;
    uint16_t lid, n_lids;
    uint8_t port;
    bool is_aggregator;
};

struct gl_fabric_spec {
    struct gl_switch_spec *switches;
    struct gl_link_spec *links;
    struct gl_end_spec *ends;
    uint32_t n_switches, n_links, n_ends;
};

/* Returns a fabric for gl_fabric_free(), or NULL if memory runs out or 'spec'
 * contradicts itself (a GUID, port or LID used twice, or out of range). */
struct gl_fabric *gl_fabric_create(const struct gl_fabric_spec *spec,
                                   struct gl_error *err);
void gl_fabric_free(struct gl_fabric *fabric);

/* Parts to leave out of a copy.  Each array is NULL or has a flag per part. */
struct gl_outage {
    const bool *switches; /* With their links and hosts. */
    const bool *channels; /* Either direction takes the whole link. */
    const bool *ends;
};

struct gl_fabric *gl_fabric_without(const struct gl_fabric *fabric,
                                    const struct gl_outage *outage,
                                    struct gl_error *err);

/* GL_NONE if there is no such switch. */
gl_switch_id gl_find_switch(const struct gl_fabric *fabric, uint64_t guid);

/* GL_NONE unless the port exists and leads to another switch. */
static inline gl_channel_id gl_channel_at(const struct gl_fabric *fabric,
                                          gl_switch_id sw, unsigned port)
{
    const struct gl_switch *at = &fabric->switches[sw];

    return port <= at->n_ports ? fabric->channel_of_port[at->first_port + port]
                               : GL_NONE;
}

static inline gl_end_id gl_end_of_lid(const struct gl_fabric *fabric,
                                      unsigned lid)
{
    return lid <= fabric->max_lid ? fabric->end_of_lid[lid] : GL_NONE;
}

/* Below n_port_pairs, for ports from 0 to the switch's n_ports. */
static inline size_t gl_port_pair(const struct gl_fabric *fabric,
                                  gl_switch_id sw, unsigned in, unsigned out)
{
    const struct gl_switch *at = &fabric->switches[sw];

    return at->first_port_pair + (size_t)in * (at->n_ports + 1U) + out;
}

/* These visit in port order and reevaluate their arguments. */
#define GL_FOR_EACH_OUT_CHANNEL(CH, FABRIC, SW)                                \
    for (gl_channel_id CH = (FABRIC)->first_out[SW];                           \
         (CH) < (FABRIC)->first_out[(SW) + 1]; (CH)++)
#define GL_FOR_EACH_END(END, FABRIC, SW)                                       \
    for (gl_end_id END = (FABRIC)->first_end[SW];                              \
         (END) < (FABRIC)->first_end[(SW) + 1]; (END)++)

#endif
