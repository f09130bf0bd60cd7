/* Routes that are safe on one VL are safe under any SL2VL tables, so they can
 * have all VLs.  Each packet takes the VL of its in port: the backlog of a hot
 * spot then holds up only those that came the same way.
 *
 * That is a nicety, done when nothing else is.  What it has set is remembered,
 * but stays unknown to any proof.  The turns from port 0, which are the samples
 * for the others, go first and get the highest VL.  So a port that loses VLs
 * fails its sample, even under a later manager. */
#include "phases.h"

/* A trap waits for no more than these. */
enum { SMPS_A_BATCH = 128 };

static gl_sl2vl spread_table(const struct gl_engine *engine,
                             const struct gl_installed_node *node, unsigned in,
                             unsigned out)
{
    struct gl_port_lanes at = gl_lanes_at(&engine->cache->lanes, node, out);

    if (!node->ports[out].peer)
        at.vls = engine->desired->options.vls;
    return gl_spread_by_in_port(gl_wanted_sl2vl(&at, in), in, at.vls);
}

static bool is_spread(const struct gl_engine *engine,
                      const struct gl_installed_node *node, unsigned in,
                      unsigned out)
{
    gl_sl2vl table = spread_table(engine, node, in, out);

    return !table || node->sl2vl[gl_turn_at(node, in, out)] == table;
}

/* One packet sets the turns onto all ports, so those must be alike. */
static bool takes_bulk(const struct gl_engine *engine,
                       const struct gl_installed_node *node)
{
    unsigned vls = engine->desired->options.vls;

    GL_FOR_EACH_CABLE (out, node)
        if (gl_lanes_at(&engine->cache->lanes, node, out).vls != vls)
            return false;
    return node->facts.takes_bulk_sl2vl && !node->distrusts_bulk &&
           !engine->options.no_bulk &&
           (!node->facts.has_enhanced_port0 ||
            (node->ports->facts.vls >= vls &&
             !engine->settings.keeps_port0_sl2vl));
}

static void set_turn(struct gl_step *step, const struct gl_installed_node *node,
                     unsigned in, unsigned out)
{
    if (in != out && !is_spread(step->engine, node, in, out))
        gl_want(step, node, GL_ATTR_SL2VL, out, in,
                &(gl_sl2vl){spread_table(step->engine, node, in, out)});
}

/* After a takeover, one turn tells whether the last manager got this far. */
static void spread_from(struct gl_step *step,
                        const struct gl_installed_node *node, unsigned in,
                        bool in_bulk)
{
    unsigned n_left = 0, last = 0;

    GL_FOR_EACH_CABLE (out, node)
        if (out != in && !is_spread(step->engine, node, in, out)) {
            n_left++;
            last = out;
        }
    if (n_left && node->may_be_spread && !node->ports[in].is_spread_read) {
        gl_want(step, node, GL_ATTR_SL2VL, last, in, NULL);
    } else if (n_left > 1 && in_bulk &&
               !gl_is_mark(node->sl2vl[gl_turn_at(node, in, in)])) {
        gl_want(step, node, GL_ATTR_BULK_SL2VL, GL_ALL_PORTS, in,
                &(gl_sl2vl){spread_table(step->engine, node, in, last)});
    } else {
        GL_FOR_EACH_CABLE (out, node)
            set_turn(step, node, in, out);
    }
}

static void spread_at(struct gl_step *step, struct gl_installed_node *node)
{
    size_t count = step->batch->count;
    bool in_bulk = takes_bulk(step->engine, node);

    for (unsigned out = 1; out <= node->facts.n_ports; out++)
        if (in_bulk || node->ports[out].peer)
            set_turn(step, node, 0, out);
    if (step->batch->count > count) {
        node->may_be_spread = false;
        return;
    }
    GL_FOR_EACH_CABLE (in, node)
        if (step->batch->count < SMPS_A_BATCH)
            spread_from(step, node, in, in_bulk);
    node->is_spread = step->batch->count == count && !step->batch->has_failed;
}

static void presume_row(struct gl_engine *engine,
                        struct gl_installed_node *node,
                        const struct gl_smp *smp)
{
    for (unsigned out = 1; out <= node->facts.n_ports; out++) {
        size_t turn = gl_turn_at(node, smp->index, out);

        if (smp->is_set) {
            node->sl2vl[turn] =
                smp->outcome == GL_ANSWERED ? smp->data.sl2vl : 0;
            node->sl2vl_known[turn] = GL_UNKNOWN;
        } else if (out != smp->index && node->sl2vl_known[turn] == GL_UNKNOWN) {
            node->sl2vl[turn] = spread_table(engine, node, smp->index, out);
        }
    }
}

static void learn(struct gl_engine *engine, const struct gl_smp *smp)
{
    struct gl_installed_node *node =
        gl_find_node(&engine->installed, smp->guid);
    bool is_answered = smp->outcome == GL_ANSWERED;

    node->is_spread |= !is_answered && smp->outcome != GL_NOT_SENT;
    node->has_sl2vl_news = true;
    if (!smp->attempts || (!smp->is_set && !is_answered))
        return;
    if (smp->attribute == GL_ATTR_BULK_SL2VL) {
        presume_row(engine, node, smp);
        return;
    }

    size_t turn = gl_turn_at(node, smp->index, smp->port);

    node->ports[smp->index].is_spread_read = true;
    node->sl2vl[turn] = is_answered ? smp->data.sl2vl : 0;
    node->sl2vl_known[turn] = is_answered ? GL_CONFIRMED : GL_UNKNOWN;
    node->has_wanted_lanes &= is_answered && smp->is_set;
    if (!smp->is_set && is_spread(engine, node, smp->index, smp->port))
        presume_row(engine, node, smp);
}

bool gl_engine_spread(struct gl_engine *engine, const struct gl_wire *wire)
{
    struct gl_batch batch = {0};
    struct gl_step step = {
        engine, &engine->installed, &batch, GL_PHASE_SL2VL, false, NULL};
    struct gl_error ignored;

    if (engine->attempt.phase != GL_PHASE_DONE || engine->attempt.failed ||
        engine->attempt.is_interrupted ||
        !gl_takes_samples(&engine->cache->lanes) || engine->options.sls > 1 ||
        engine->desired->options.first_vl || engine->desired->options.vls == 1)
        return false;
    GL_FOR_EACH_SWITCH (node, &engine->installed)
        if (!node->is_spread && node->sl2vl && gl_maps_sls(node, 0) &&
            batch.count < SMPS_A_BATCH)
            spread_at(&step, node);

    bool has_sent = batch.count && gl_batch_send(&batch, wire, &ignored);

    for (size_t i = 0; has_sent && i < batch.count; i++)
        learn(engine, &batch.smps[i]);
    engine->installed.version += has_sent;
    gl_batch_release(&batch);
    return has_sent;
}
