/* The engine's life, and the course of a sweep. */
#include <inttypes.h>
#include <stdlib.h>

#include "mended.h"

/* Each costs a timeout, and the sweep is waiting. */
enum { MOST_SILENT_PROBES = 3 };

struct gl_engine *gl_engine_create(const struct gl_host *host)
{
    struct gl_engine *engine =
        calloc(1, sizeof(*engine) + sizeof(*engine->cache));

    if (engine) {
        engine->host = engine->notes.host = host;
        engine->cache = (void *)(engine + 1);
        engine->attempt.phase = GL_PHASE_BLOCKED;
    }
    return engine;
}

static void forget_fabric(struct gl_engine *engine)
{
    gl_drop_journey(engine);
    gl_installed_release(&engine->installed);
}

void gl_engine_free(struct gl_engine *engine)
{
    if (!engine)
        return;
    forget_fabric(engine);
    if (engine->desired != engine->before)
        gl_desired_free(engine->desired);
    gl_desired_free(engine->before);
    gl_routing_free(engine->cache->compared);
    gl_history_free(engine->history);
    gl_arena_release(&engine->group_memory);
    free(engine->flaps);
    free(engine);
}

static void take_settings(struct gl_engine *engine, struct gl_survey *survey)
{
    const struct gl_site_qos *qos = &survey->settings.qos;

    if (!gl_same_qos(qos, &engine->settings.qos)) {
        GL_FOR_EACH_NODE (node, &engine->installed)
            node->has_wanted_lanes = false;
        engine->installed.version++;
    }
    engine->settings = survey->settings;
    if (engine->desired)
        gl_lanes_init(&engine->cache->lanes, engine->desired,
                      &engine->settings.qos);
    gl_arena_release(&engine->group_memory);
    engine->group_memory = survey->group_memory;
    engine->groups = survey->groups;
    engine->n_groups = survey->group_memory.failed ? 0 : survey->n_groups;
}

/* Without it, the installed state is out of date and proves nothing. */
static bool take_survey(struct gl_engine *engine, struct gl_survey *survey,
                        struct gl_error *err)
{
    if (survey->takes_over) {
        forget_fabric(engine);
        engine->takes_over = engine->may_inherit = true;
    }
    gl_forgive_failures(&engine->installed);
    take_settings(engine, survey);

    bool ok = survey->node_memory.failed || survey->group_memory.failed
                  ? gl_fail_memory(err, "the fabric")
                  : !survey->nodes ||
                        gl_merge_discovery(&engine->installed, survey, err);

    gl_arena_release(&survey->node_memory);
    return ok;
}

/* The figures of a mend count towards the sweep that follows it. */
static void begin_attempt(struct gl_engine *engine)
{
    const struct gl_attempt *last = &engine->attempt;
    struct gl_attempt next = {.unchanged = true,
                              .phase = GL_PHASE_READ_BACK,
                              .start = gl_now(engine)};

    if (last->is_before_sweep && !last->unchanged) {
        next.unchanged = false;
        next.start = last->start;
        next.packets = last->packets;
        next.n_stages = last->n_stages;
        next.n_halted = last->n_halted;
        next.mended_after = last->mended_after;
    }
    engine->attempt = next;
    GL_FOR_EACH_SWITCH (node, &engine->installed)
        node->is_newcomer = false;
}

void gl_engine_route(struct gl_engine *engine, struct gl_survey *survey)
{
    struct gl_attempt *attempt = &engine->attempt;
    bool is_behind = attempt->is_interrupted && !survey->nodes;
    double start = gl_now(engine);

    gl_drop_journey(engine);
    gl_notes_turn_page(&engine->notes);
    begin_attempt(engine);
    attempt->is_interrupted =
        !take_survey(engine, survey, &attempt->error) || is_behind;
    attempt->failed = attempt->error.status != GL_OK ||
                      !gl_record_desired(engine, &attempt->error) ||
                      !gl_note_flaps(engine, &attempt->error) ||
                      !gl_reroute(engine, true, &attempt->error);
    attempt->seconds = gl_now(engine) - start;
    if (attempt->failed && !engine->desired)
        gl_log_failure(engine);
}

static void count_packets(struct gl_attempt *attempt, const struct gl_smp *smp)
{
    uint64_t *const counters[] = {
        [GL_ATTR_PORT] = &attempt->packets.ports,
        [GL_ATTR_LFT_TOP] = &attempt->packets.forwarding,
        [GL_ATTR_LFT] = &attempt->packets.forwarding,
        [GL_ATTR_MFT] = &attempt->packets.multicast,
        [GL_ATTR_SL2VL] = &attempt->packets.lanes,
        [GL_ATTR_BULK_SL2VL] = &attempt->packets.lanes,
        [GL_ATTR_ARBITRATION] = &attempt->packets.lanes};

    *counters[smp->attribute] += smp->attempts;
}

void gl_engine_learn(struct gl_engine *engine, const struct gl_batch *batch)
{
    struct gl_attempt *attempt = &engine->attempt;
    uint64_t fabric_version = engine->installed.fabric_version;
    bool went_well = true;

    for (size_t i = 0; i < batch->count; i++) {
        const struct gl_smp *smp = &batch->smps[i];

        count_packets(attempt, smp);
        went_well &= smp->outcome == GL_ANSWERED;
        if (attempt->phase != GL_PHASE_PROBE &&
            (smp->outcome == GL_NOT_SENT ||
             !gl_learn_from(&engine->installed, smp)))
            attempt->is_interrupted = attempt->wants_sweep = true;
    }
    if (attempt->phase == GL_PHASE_PROBE)
        gl_learn_from_probes(&engine->installed, batch);
    if (!went_well || fabric_version != engine->installed.fabric_version) {
        gl_drop_journey(engine);
        gl_drop_idle_parts(&engine->installed);
    }
    gl_reserve_unanswered(&engine->installed, 0);
    if (attempt->phase == GL_PHASE_MEND)
        attempt->mended_after = gl_now(engine) - attempt->start;
}

void gl_engine_save(struct gl_engine *engine)
{
    struct gl_attempt *attempt = &engine->attempt;
    struct gl_error err;

    if (!gl_record_desired(engine, &err) && !attempt->failed) {
        attempt->failed = true;
        attempt->error = err;
    }
    if (engine->history)
        engine->host->save_sls(
            engine->host->context,
            &(struct gl_sl_state){engine->history, engine->keep_any_sl});
}

static bool has_lost_any(const struct gl_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->smps[i].outcome == GL_LOST)
            return true;
    return false;
}

static bool take_steps(struct gl_engine *engine, const struct gl_wire *wire)
{
    struct gl_attempt *attempt = &engine->attempt;
    struct gl_batch batch = {0};
    struct gl_error err = {0};
    unsigned n_silences = 0;

    while (gl_engine_step(engine, &batch) < GL_PHASE_DONE) {
        if (gl_batch_send(&batch, wire, &err)) {
            gl_engine_learn(engine, &batch);
            attempt->is_interrupted |=
                has_lost_any(&batch) &&
                (attempt->phase == GL_PHASE_PROBE
                     ? ++n_silences == MOST_SILENT_PROBES
                     : wire->sweep_is_due(wire->context));
        } else {
            attempt->failed = true;
            attempt->error = err;
        }
        gl_batch_release(&batch);
        if (err.status == GL_SYSTEM)
            return false;
    }
    gl_batch_release(&batch);
    gl_drop_journey(engine);
    return true;
}

bool gl_engine_mend(struct gl_engine *engine, struct gl_survey *survey,
                    const uint16_t *lids, size_t count,
                    const struct gl_wire *wire)
{
    struct gl_attempt *attempt = &engine->attempt;
    bool may_mend = engine->desired && !attempt->is_interrupted &&
                    !attempt->failed && !attempt->is_before_sweep &&
                    attempt->phase >= GL_PHASE_DONE &&
                    !survey->group_memory.failed;

    if (!may_mend) {
        gl_arena_release(&survey->group_memory);
        return true;
    }
    take_settings(engine, survey);
    begin_attempt(engine);
    attempt->is_before_sweep = true;
    gl_begin_probes(&engine->installed, lids, count);

    bool goes_on = take_steps(engine, wire);

    if (attempt->mended_after > 0 && attempt->phase == GL_PHASE_DONE)
        gl_inform(&engine->notes,
                  "mended on a trap in %.3f s, with %" PRIu64
                  " packets before the sweep",
                  attempt->mended_after,
                  attempt->packets.ports + attempt->packets.forwarding +
                      attempt->packets.lanes + attempt->packets.multicast);

    if (attempt->failed)
        gl_warn(&engine->notes, "%s; the sweep mends the routes instead",
                attempt->error.message);

    /* Nothing but a discovery may follow. */
    attempt->is_interrupted = true;
    attempt->phase = GL_PHASE_BLOCKED;
    return goes_on;
}

bool gl_engine_reconcile(struct gl_engine *engine, const struct gl_wire *wire)
{
    struct gl_attempt *attempt = &engine->attempt;

    if (!take_steps(engine, wire))
        return false;
    attempt->done_after = gl_now(engine) - attempt->start;
    gl_engine_save(engine);
    gl_count_doubts(engine);
    gl_prepare_for_mend(engine);
    (attempt->failed ? gl_log_failure : gl_log_result)(engine);
    return true;
}

/* The proofs have covered a host since it was released. */
static void overhear_activation(struct gl_installed_node *node, unsigned number)
{
    if (number > node->facts.n_ports || !node->ports[number].peer ||
        gl_joins_switches(node, number))
        return;
    node->ports[number].facts.state = GL_STATE_ACTIVE;
    gl_far_end(&node->ports[number])->facts.state = GL_STATE_ACTIVE;
}

void gl_engine_overhear(struct gl_engine *engine, const struct gl_smp *smp)
{
    struct gl_installed_node *node =
        gl_find_node(&engine->installed, smp->guid);

    if (!node)
        return;
    if (smp->attribute == GL_ATTR_PORT)
        overhear_activation(node, smp->port);
    else if (smp->attribute == GL_ATTR_LFT_TOP)
        node->facts.lft_top = smp->data.lft_top;
    else if (smp->index < node->n_mft_blocks &&
             smp->port < gl_mft_positions(node))
        gl_learn_from(&engine->installed, smp);
}

void gl_engine_yield(struct gl_engine *engine)
{
    forget_fabric(engine);
    gl_adopt(engine, NULL);
    gl_desired_free(engine->before);
    engine->before = NULL;
    engine->after_other_engine = true;
    engine->keep_any_sl = true;
    engine->attempt.phase = GL_PHASE_BLOCKED;
}
