/* The spanning forest.  Multicast travels on it, and a switch with no other
 * way to a destination escapes along it. */
#ifndef GL_ROUTE_SPAN_H
#define GL_ROUTE_SPAN_H

#include "run.h"

/* The spanning forest. */

bool gl_span_from_centre(struct gl_run *run);

/* Marks its turns as allowed, unchecked, or admits them into empty layers. */
void gl_span_wish(struct gl_run *run);
void gl_span_insist(struct gl_run *run);

/* Whether repairs need it in most layers: the fabric has no grid or tree to go
 * by, and is too large to untangle.  Where switches have few neighbours, it
 * would take too much of each layer. */
bool gl_relies_on_span(const struct gl_graph *graph);

/* Admits it into the first 'n_layers', which have no other turns or hold it. */
void gl_span_fill(struct gl_run *run, unsigned n_layers);

/* The states in which it takes a turn, if any. */
gl_states gl_span_states(const struct gl_run *run, gl_arc_id in, gl_arc_id out);

/* Drops arcs until 'spans' is a forest, and says if it has too many pieces. */
bool gl_span_is_broken(struct gl_run *run);

/* Adds arcs until it spans each island.  Returns whether they all fitted the
 * layers, which must be rebuilt otherwise. */
bool gl_span_complete(struct gl_run *run);

/* Adds it to those of 'layers' in which it fits. */
void gl_span_extend(struct gl_run *run, gl_states layers);

/* Writes the exits that lead along it to 'root', for root's island. */
void gl_span_exits(const struct gl_run *run, gl_switch_id root, uint8_t *exits,
                   gl_switch_id *queue);

#endif
