/* The forwarding tables in the switches.
 *
 * OpenSM's 'lft' is what a switch has confirmed; a block of zeros is unknown.
 * Its 'new_lft', from which the SA answers, is kept equal to that, so OpenSM
 * finds nothing to send and the SA offers only paths that exist. */
#ifndef GL_OPENSM_FORWARDING_H
#define GL_OPENSM_FORWARDING_H

#include "engine.h"
#include "model/transit.h"

/* The tables of the plan's switches, while they are being changed. */
struct gl_transit {
    struct gl_engine *engine;
    struct gl_snapshot now;  /* With no traffic; see staging.h. */
    bool *frozen;            /* By switch: it has left a block unanswered. */
    bool *multicast;         /* By channel: groups may be sent over it. */
    gl_channel_id *old_tree; /* As multicast_parent, less what is lost. */

    bool has_planned_vls; /* Every live turn is known to. */

    osm_switch_t **switches;
    size_t table_size;
    uint8_t *draft;       /* [switch * table_size + LID]: to be held next. */
    bool *is_urgent;      /* By block of 'draft': it mends a route. */
    uint16_t *lid_of_row; /* And the reverse, GL_NONE for no row: */
    uint32_t *row_of_lid;
    struct gl_arena memory;
};

/* Locked, in OpenSM's routing step: keeps it from sending any block.  Undo with
 * gl_release_opensm() when the step is over. */
void gl_restrain_opensm(struct gl_engine *engine);
void gl_release_opensm(struct gl_engine *engine);

/* Sends unanswered blocks again, and reads those that are unknown from switches
 * in service.  Sets 'has_read' if there were any of the latter. */
bool gl_recover_forwarding(struct gl_engine *engine, bool *has_read,
                           struct gl_error *err);

/* Call gl_transit_close() whatever the result. */
bool gl_transit_open(struct gl_transit *transit, struct gl_engine *engine,
                     struct gl_error *err);
void gl_transit_close(struct gl_transit *transit);

/* Whether the switches hold exactly these routes. */
bool gl_transit_is_at(const struct gl_transit *transit,
                      const struct gl_routing *routing);

/* Takes the port from an entry that no packet can use now.  The next sending
 * tells the switch, unless that gives the entry the same port again. */
void gl_transit_clear(struct gl_transit *transit, uint32_t row,
                      gl_switch_id sw);

/* Sends a stage, its mending blocks first, and any block that is unknown.  A
 * switch that leaves one unanswered becomes frozen. */
bool gl_transit_send(struct gl_transit *transit, const struct gl_stage *stage,
                     struct gl_error *err);

/* The same for a whole routing, where no traffic flows between switches. */
bool gl_transit_jump(struct gl_transit *transit,
                     const struct gl_routing *routing, struct gl_error *err);

/* Or a LinearFDBTop that is too low. */
bool gl_has_open_block(const struct gl_engine *engine, const osm_node_t *node);

/* Doubts each switch that has not confirmed its table. */
void gl_confirm_forwarding(struct gl_engine *engine);

#endif
