/* Fabrics and simple tables for tests.  These fail the test rather than return
 * NULL. */
#ifndef TEST_SUPPORT_FABRICS_H
#define TEST_SUPPORT_FABRICS_H

#include "model/routing.h"

/* gl_generate(), with a printf format for the description. */
struct gl_fabric *test_generate(unsigned lmc, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A fabric drawn as text.  Digit i of 'hosts' is how many hosts switch i has.
 * 'cables' is like "0-1 1-2 1-2 2-0@2000": switch numbers, with a rate in Mb/s
 * where it is not 8000.  On each switch the hosts take the first ports, then
 * the cables in order.  It may have islands. */
struct gl_fabric *test_draw(const char *hosts, const char *cables,
                            unsigned lmc);

/* The first channel from one switch to another. */
gl_channel_id test_channel(const struct gl_fabric *fabric, gl_switch_id from,
                           gl_switch_id to);

/* Host number 'index' of a switch. */
gl_end_id test_host(const struct gl_fabric *fabric, gl_switch_id sw,
                    unsigned index);

/* Fewest hops from each switch to 'root'; GL_NONE from another island. */
void test_distances(const struct gl_fabric *fabric, gl_switch_id root,
                    uint32_t *hops);

/* Shortest routes on SL 0 that take no care over credit loops, and a multicast
 * forest.  With seed 0 each switch takes its lowest port; other seeds choose at
 * random for each LID. */
struct gl_routing *test_shortest_routing(const struct gl_fabric *fabric,
                                         uint64_t seed);

/* Routes along the multicast forest: safe on any SL. */
struct gl_routing *test_forest_routing(const struct gl_fabric *fabric);

/* Gives 'routing' a folded_sl2vl with 'table' for every pair of ports. */
void test_fold(const struct gl_fabric *fabric, struct gl_routing *routing,
               gl_sl2vl table);

#endif
