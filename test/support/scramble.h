/* Seeded random tables on small fabrics, some safe and some not. */
#ifndef TEST_SUPPORT_SCRAMBLE_H
#define TEST_SUPPORT_SCRAMBLE_H

#include "model/routing.h"

struct test_scramble {
    struct gl_fabric *fabric;
    struct gl_routing *routing;
    uint64_t random; /* For the test's own choices. */
};

/* Every route arrives and SLs are symmetric.  Routes, SLs, classes, VLs and
 * SL2VL tables are random, with now and then a drop. */
struct test_scramble test_scramble(uint64_t seed);
void test_scramble_free(struct test_scramble *scramble);

/* Sets 'count' table entries to any port at all, or none. */
void test_damage_ports(struct test_scramble *scramble, unsigned count);

uint32_t test_below(struct test_scramble *scramble, size_t limit);

#endif
