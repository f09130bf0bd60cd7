/* Verifies the changes to a routing, at a cost in proportion to them.
 *
 * The certifier has its own copy of the tables, and counts the uses of each of
 * their channel dependencies.  The router hands over a certificate: a rank for
 * each lane of each channel.  If ranks rise along every dependency, there is no
 * credit loop, whoever chose them.  So it is enough to check the dependencies
 * of the entries that change, and those of the channels whose ranks do.
 *
 * An event is gl_certify_fabric(), then any sequence of ranks, trees and
 * stages, and then gl_certified_routing().  Everything goes by the numbers of
 * the fabric that the certifier was created with.  Checks fail with GL_UNSAFE,
 * and after any failure it can only be freed.  One thread at a time. */
#ifndef GL_VERIFY_CERTIFIER_H
#define GL_VERIFY_CERTIFIER_H

#include "model/dependencies.h"
#include "model/subset.h"
#include "model/transit.h"

struct gl_certifier;

/* Keeps 'fabric' and 'routing', which gl_verify() has passed.  Returns NULL if
 * 'memory' runs out, the routing is not safe on any SL, or there are islands.
 */
struct gl_certifier *gl_certifier_create(const struct gl_fabric *fabric,
                                         struct gl_routing *routing,
                                         struct gl_arena *memory);

/* Those of the tables and trees that have passed so far. */
const struct gl_dependencies *
gl_certified_dependencies(const struct gl_certifier *certifier);

/* Starts an event, and keeps 'now' until it ends.  Entries that lead to a lost
 * cable count as empty from here on, as do all of a switch or LID that returns.
 */
void gl_certify_fabric(struct gl_certifier *certifier,
                       const struct gl_subset *now);

/* 'ranks' is [lane * n_channels + channel]. */
bool gl_certify_ranks(struct gl_certifier *certifier, const int64_t *ranks,
                      struct gl_error *err);

/* Takes the next multicast tree, by channel and both ways, once in an event.
 * From then on groups are safe on any part of it, and until the event ends on
 * any part of the last one.
 */
bool gl_certify_tree(struct gl_certifier *certifier, const bool *tree,
                     struct gl_error *err);

/* Takes a stage that keeps all the promises in its header. */
bool gl_certify_stage(struct gl_certifier *certifier,
                      const struct gl_stage *stage, struct gl_error *err);

/* Ends the event.  Returns the tables that its stages lead to, for the fabric
 * as it now is and for gl_routing_free(), if gl_verify() would pass them.  The
 * entries of LIDs that have gone must be cleared before the next event. */
struct gl_routing *gl_certified_routing(struct gl_certifier *certifier,
                                        struct gl_error *err);

/* As in gl_verdict.  Follows the rows that have changed since the last call. */
unsigned gl_certified_longest_path(struct gl_certifier *certifier);

#endif
