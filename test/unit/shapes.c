#include "shapes.h"

#include <check.h>

#include "base/util.h"

struct test_found test_find(struct gl_fabric *fabric)
{
    struct gl_error err = {0};
    struct test_found found = {.fabric = fabric,
                               .hops = gl_hops_create(fabric, 1, &err)};

    ck_assert_msg(found.hops, "%s", err.message);
    found.shape = gl_shape_find(fabric, found.hops, &err);
    ck_assert_msg(found.shape, "%s", err.message);
    gl_shape_describe(found.shape, found.text, sizeof(found.text));
    return found;
}

void test_release(struct test_found *found)
{
    gl_shape_free(found->shape);
    gl_hops_free(found->hops);
    gl_fabric_free(found->fabric);
}

void test_plan_from(struct test_plan *plan, struct gl_fabric *fabric)
{
    plan->n_switches = plan->n_cables = 0;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        test_add_switch(plan, fabric->switches[sw].n_hosts);
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            if (fabric->channels[ch].to > sw)
                test_add_cable(plan, sw, fabric->channels[ch].to);
    }
    gl_fabric_free(fabric);
}

void test_add_cable(struct test_plan *plan, gl_switch_id a, gl_switch_id b)
{
    if (plan->n_cables == GL_COUNT(plan->cables))
        ck_abort_msg("too many cables for a plan");
    plan->cables[plan->n_cables++] = (struct test_cable){a, b};
}

gl_switch_id test_add_switch(struct test_plan *plan, uint8_t hosts)
{
    if (plan->n_switches == GL_COUNT(plan->hosts))
        ck_abort_msg("too many switches for a plan");
    plan->hosts[plan->n_switches] = hosts;
    return plan->n_switches++;
}

struct test_cable test_cut_cable(struct test_plan *plan, uint32_t index)
{
    struct test_cable cable = plan->cables[index];

    plan->cables[index] = plan->cables[--plan->n_cables];
    return cable;
}

struct test_found test_find_planned(const struct test_plan *plan)
{
    struct gl_arena memory = {0};
    struct gl_error err = {0};
    struct gl_fabric_spec spec = {
        .switches = GL_NEW(&memory, plan->n_switches, struct gl_switch_spec),
        .links = GL_NEW(&memory, plan->n_cables, struct gl_link_spec),
        .ends = GL_NEW(&memory, GL_MAX_LID, struct gl_end_spec),
        .n_switches = plan->n_switches,
        .n_links = plan->n_cables};

    ck_assert(spec.switches && spec.links && spec.ends);
    for (uint32_t i = 0; i < plan->n_cables; i++) {
        struct test_cable cable = plan->cables[i];
        uint8_t port_a = ++spec.switches[cable.a].n_ports;
        uint8_t port_b = ++spec.switches[cable.b].n_ports;

        spec.links[i] = (struct gl_link_spec){
            {cable.a + 1, cable.b + 1}, {port_a, port_b}, 8000};
    }
    for (gl_switch_id sw = 0; sw < plan->n_switches; sw++) {
        spec.switches[sw].guid = sw + 1;
        for (unsigned host = 0; host < plan->hosts[sw]; host++) {
            uint16_t lid = (uint16_t)++spec.n_ends;

            spec.ends[lid - 1] = (struct gl_end_spec){
                0x10000U + lid, sw + 1, lid, 1, ++spec.switches[sw].n_ports,
                false};
        }
    }

    struct gl_fabric *fabric = gl_fabric_create(&spec, &err);

    gl_arena_release(&memory);
    ck_assert_msg(fabric, "%s", err.message);
    return test_find(fabric);
}

bool test_is_missing(const struct gl_shape *shape, struct test_cable cable)
{
    for (uint32_t i = 0; i < shape->n_missing_links; i++)
        if (shape->missing_links[i].between[0] == GL_MIN(cable.a, cable.b) &&
            shape->missing_links[i].between[1] == GL_MAX(cable.a, cable.b))
            return true;
    return false;
}
