/* The step function. */
#include <string.h>

#include "base/util.h"
#include "phases.h"

/* Far more than any update takes.  It only ends a circle. */
enum { MOST_STEPS_A_NODE = 256 };

/* The first that has anything to do gets the step.  Each can thus rely on those
 * above it having done all that they can. */
static const struct {
    gl_phase_work *work;
    enum gl_phase phase;
    bool needs_proof;
} order[] = {
    {gl_probe, GL_PHASE_PROBE, false},
    {gl_read_back, GL_PHASE_READ_BACK, false},
    {gl_read_marks, GL_PHASE_READ_BACK, false},
    {gl_prune_groups, GL_PHASE_MULTICAST, false},
    {gl_resolve_unanswered, GL_PHASE_LFT, false},
    {gl_require_knowledge, GL_PHASE_FENCE, false},
    {gl_follow_fabric, GL_PHASE_READ_BACK, false},
    {gl_read_seals, GL_PHASE_READ_BACK, true},
    {gl_inherit_tables, GL_PHASE_READ_BACK, true},
    {gl_end_adaptive_routing, GL_PHASE_LFT, false},
    {gl_raise_vls, GL_PHASE_PREPARE_PORTS, false},
    {gl_set_lft_tops, GL_PHASE_PREPARE_PORTS, false},
    {gl_prepare_new_ports, GL_PHASE_PREPARE_PORTS, false},
    {gl_prime_new_switches, GL_PHASE_PREPARE_PORTS, true},
    {gl_hold_unready_links, GL_PHASE_PREPARE_PORTS, true},
    {gl_activate_links, GL_PHASE_PREPARE_PORTS, true},
    {gl_change_routes, GL_PHASE_LFT, true},
    {gl_fence, GL_PHASE_FENCE, false},
    {gl_finish_routes, GL_PHASE_LFT, true},
    {gl_write_all_turns, GL_PHASE_SL2VL, true},
    {gl_write_idle_turns, GL_PHASE_SL2VL, false},
    {gl_fill_blank_blocks, GL_PHASE_LFT, false},
    {gl_write_groups, GL_PHASE_MULTICAST, false},
    {gl_write_marks, GL_PHASE_MARK, false},
    {gl_write_seals, GL_PHASE_MARK, true},
};

static uint8_t size_of(const struct gl_installed_node *node,
                       const struct gl_smp *smp)
{
    switch (smp->attribute) {
    case GL_ATTR_PORT:
        return sizeof(smp->data.port);
    case GL_ATTR_LFT_TOP:
        return sizeof(smp->data.lft_top);
    case GL_ATTR_SL2VL:
    case GL_ATTR_BULK_SL2VL:
        return sizeof(smp->data.sl2vl);
    case GL_ATTR_ARBITRATION:
        return (uint8_t)(sizeof(struct gl_vl_weight) *
                         gl_count_arbitration_entries(
                             &node->ports[smp->port].facts, smp->index));
    default:
        return sizeof(smp->data);
    }
}

static bool sets_turn(const struct gl_smp *smp)
{
    return smp->is_set &&
           (smp->attribute == GL_ATTR_BULK_SL2VL ||
            (smp->attribute == GL_ATTR_SL2VL && !gl_is_of_mark(smp)));
}

struct gl_smp *gl_want(struct gl_step *step,
                       const struct gl_installed_node *node,
                       enum gl_attribute attribute, unsigned port,
                       unsigned index, const void *data)
{
    struct gl_smp smp = {
        .guid = node->facts.guid,
        .route = node->ports[gl_is_switch(node) ? 0 : port].facts.route,
        .index = (uint16_t)index,
        .attribute = (uint8_t)attribute,
        .port = (uint8_t)port,
        .is_set = data != NULL};

    smp.size = size_of(node, &smp);
    if (data)
        memcpy(&smp.data, data, smp.size);
    if (!smp.route || node->is_silent ||
        gl_port_of(node, &smp)->failures & gl_failure_of(&smp))
        return NULL;
    if (!sets_turn(&smp) || !gl_may_be_sealed(node))
        return gl_batch_add(step->batch, &smp);
    if (step->unsealing != node)
        gl_break_seal(step, node);
    step->unsealing = node;
    return NULL;
}

/* Returns whether the engine has changed, so that it must look again. */
static bool look(struct gl_step *step)
{
    struct gl_engine *engine = step->engine;

    step->is_blocked = engine->attempt.failed;
    for (size_t i = 0; i < GL_COUNT(order); i++) {
        if (order[i].needs_proof && step->is_blocked)
            continue;
        step->phase = order[i].phase;
        if (order[i].work(step) && !step->batch->count)
            return true;
        if (step->batch->count || step->batch->has_failed)
            return false;
    }
    step->phase = step->is_blocked || !engine->cache->routes_are_desired
                      ? GL_PHASE_BLOCKED
                      : GL_PHASE_DONE;
    return false;
}

static bool is_out_of_memory(const struct gl_attempt *attempt)
{
    return attempt->failed && attempt->error.status == GL_NO_MEMORY;
}

/* After a failed routing, what needs no proof still goes on: new hosts get
 * their tables, for they can send along the old routes. */
enum gl_phase gl_engine_step(struct gl_engine *engine, struct gl_batch *batch)
{
    struct gl_attempt *attempt = &engine->attempt;
    struct gl_step step = {
        engine, &engine->installed, batch, GL_PHASE_BLOCKED, false, NULL};
    bool goes_on = engine->desired && !attempt->is_interrupted &&
                   !is_out_of_memory(attempt);

    if (goes_on && attempt->n_steps++ >
                       MOST_STEPS_A_NODE * (step.installed->n_nodes + 1)) {
        gl_fail(&attempt->error, GL_UNSAFE,
                "the update does not come to an end; report this as a bug in "
                "geolash, with the output of ibnetdiscover");
        goes_on = !gl_give_up(engine);
    }
    if (goes_on &&
        !gl_size_tables(step.installed, gl_count_group_blocks(engine),
                        &attempt->error))
        goes_on = !gl_give_up(engine);
    while (goes_on && look(&step))
        goes_on = !is_out_of_memory(attempt);
    if (batch->has_failed ||
        !gl_reserve_unanswered(step.installed, batch->count)) {
        gl_fail_memory(&attempt->error, "management packets");
        goes_on = !gl_give_up(engine);
    }
    if (!goes_on)
        gl_batch_release(batch);
    return attempt->phase = goes_on ? step.phase : GL_PHASE_BLOCKED;
}
