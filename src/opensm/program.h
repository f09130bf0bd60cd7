/* Brings the ports' SL2VL and arbitration tables in line with a plan.
 *
 * OpenSM's copies record what each port has confirmed, and only what differs
 * from them is sent.  A turn is live if it leads from an active port to an
 * active link between switches.  Its VL must not change under routes that rely
 * on it, so live turns are written apart from the rest. */
#ifndef GL_OPENSM_PROGRAM_H
#define GL_OPENSM_PROGRAM_H

#include "engine.h"

enum gl_turns { GL_IDLE_TURNS, GL_ALL_TURNS };

/* Locked, after discovery: marks the copies of ports that may have been reset,
 * or set by another manager, as unknown. */
void gl_forget_lanes(struct gl_engine *engine);

/* OpenSM's callbacks under "qos TRUE".  They give a host its tables, and make
 * OpenSM leave the switches' alone. */
void gl_update_sl2vl(void *context, osm_physp_t *port, uint8_t in, uint8_t out,
                     ib_slvl_table_t *table);
void gl_update_vlarb(void *context, osm_physp_t *port, uint8_t port_number,
                     ib_vl_arb_table_t *block, unsigned length,
                     unsigned block_number);

/* These two need the lock free, and do not fail for a port that does. */
bool gl_write_lanes(struct gl_engine *engine, enum gl_turns turns,
                    struct gl_error *err);
bool gl_read_live_turns(struct gl_engine *engine, struct gl_error *err);

/* Whether every live turn is known to have the plan's VLs. */
bool gl_live_turns_match(struct gl_engine *engine);

/* The same for all turns of a switch from and to a cabled port that carries no
 * data yet, as far as they lead to other switches. */
bool gl_port_is_ready(struct gl_engine *engine, osm_physp_t *port);

/* Fills 'tables', by gl_port_pair() of the plan's fabric, for the turns onto
 * its channels.  Returns false if one is unknown. */
bool gl_copy_held_sl2vl(struct gl_engine *engine, gl_sl2vl *tables);

/* Doubts each port that lacks one of its tables. */
void gl_confirm_lanes(struct gl_engine *engine);

#endif
