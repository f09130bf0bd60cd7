/* The quick proof that routes are safe on any SL.
 *
 * When every end port sends to every LID on every SL, no set of SLs has to be
 * carried along the routes: the colours with which packets take a turn are
 * those of the turns just before it.  So it is enough to know which channels
 * are taken three in a row, and that is found for hundreds of LIDs at once, by
 * intersecting the sets of LIDs that each channel carries. */
#ifndef GL_VERIFY_ANY_SL_H
#define GL_VERIFY_ANY_SL_H

#include "verify/walk.h"

enum gl_proof { GL_PROVED, GL_NOT_PROVED, GL_PROOF_LACKS_MEMORY };

/* Proves that on the SLs in the bit set 'sls' each LID is reached from its
 * island, nothing is dropped, and unicast and any multicast on the forest have
 * no credit loop.  Then sets 'longest_path'.
 *
 * It never proves what is false.  It fails on safe tables only if they drop on
 * a turn that nobody takes, fold SLs in unlike ways, or are safe for multicast
 * on only some of 'sls'. */
enum gl_proof gl_prove_any_sl(const struct gl_atlas *atlas, unsigned sls,
                              unsigned threads, unsigned *longest_path);

#endif
