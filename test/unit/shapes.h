/* What the suites for grids and trees share. */
#ifndef TEST_UNIT_SHAPES_H
#define TEST_UNIT_SHAPES_H

#include "shape/shape.h"

struct test_found {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
    struct gl_shape *shape;
    char text[128];
};

/* Takes over 'fabric'. */
struct test_found test_find(struct gl_fabric *fabric);
void test_release(struct test_found *found);

/* A fabric that can be altered.  Switches keep their numbers. */
struct test_plan {
    uint32_t n_switches, n_cables;
    uint8_t hosts[512];
    struct test_cable {
        gl_switch_id a, b;
    } cables[4096];
};

/* Frees 'fabric'. */
void test_plan_from(struct test_plan *plan, struct gl_fabric *fabric);
void test_add_cable(struct test_plan *plan, gl_switch_id a, gl_switch_id b);
gl_switch_id test_add_switch(struct test_plan *plan, uint8_t hosts);
struct test_cable test_cut_cable(struct test_plan *plan, uint32_t index);
struct test_found test_find_planned(const struct test_plan *plan);

bool test_is_missing(const struct gl_shape *shape, struct test_cable cable);

#endif
