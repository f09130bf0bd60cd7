/* What a discovery has found, and what the manager is set to do, as plain
 * data.  It may lack whatever a lost packet has hidden. */
#ifndef GL_ENGINE_SURVEY_H
#define GL_ENGINE_SURVEY_H

#include "engine/host.h"

enum { GL_DESCRIPTION_SIZE = 65 };

struct gl_port_facts {
    uint64_t peer; /* The node at the far end; 0 if none is known. */
    uint64_t guid; /* With the LIDs, of a host's port or a switch's port 0. */
    struct gl_directed_route *route; /* Of such a port too, or NULL. */
    uint32_t rate;                   /* Payload Mb/s, above 0. */
    uint16_t lid, n_lids;
    uint8_t peer_port, state;
    uint8_t vls, planned_vls; /* Now, and once the manager has set them. */
    uint8_t arbitration_entries[GL_N_PRIORITIES];
    bool maps_sls, is_unhealthy;
};

struct gl_node_facts {
    uint64_t guid;
    struct gl_port_facts *ports; /* From 0 to n_ports. */
    uint8_t n_ports;
    uint8_t kind; /* An enum gl_port_kind. */
    bool is_aggregator, takes_bulk_sl2vl, has_enhanced_port0;
    uint16_t lft_top;

    /* The MFT blocks that it has, and those up to its MulticastFDBTop. */
    uint16_t mft_capacity, mft_blocks_in_effect;
    char description[GL_DESCRIPTION_SIZE];
};

/* The members of one MLID, as ports of switches; 0 for the switch itself. */
struct gl_members {
    uint16_t mlid;
    struct gl_parts ports;
};

struct gl_settings {
    struct gl_site_qos qos;
    unsigned start_vl;      /* lash_start_vl. */
    uint16_t multicast_sls; /* Of the groups. */
    bool keeps_port0_sl2vl; /* The site gives enhanced ports 0 their own. */
};

struct gl_survey {
    /* In any order.  NULL for a routing without discovery. */
    struct gl_node_facts *nodes;
    size_t n_nodes;
    uint16_t lft_top; /* That all switches are to have. */
    bool takes_over;  /* Another manager may have been at work. */
    struct gl_arena node_memory;

    struct gl_settings settings;
    struct gl_members *groups;
    size_t n_groups;
    struct gl_arena group_memory; /* Either has failed if it is incomplete. */
};

#endif
