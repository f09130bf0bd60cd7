#include "engine/audit.h"

#include <inttypes.h>
#include <string.h>

#include "phases.h"

/* Numbers a node's tables.  Returns false past the last. */
static bool find_table(const struct gl_installed_node *node, size_t number,
                       struct gl_smp *smp)
{
    size_t width = node->facts.n_ports + 1U, positions = gl_mft_positions(node);
    const struct {
        enum gl_attribute attribute;
        size_t n_indices, n_ports;
    } kinds[] = {{GL_ATTR_LFT_TOP, gl_is_switch(node), 1},
                 {GL_ATTR_LFT, node->n_lft_blocks, 1},
                 {GL_ATTR_MFT, node->n_mft_blocks, positions},
                 {GL_ATTR_SL2VL, gl_count_in_ports(node), width},
                 {GL_ATTR_ARBITRATION, GL_ARBITRATION_BLOCKS, width}};

    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        if (number < kinds[i].n_indices * kinds[i].n_ports) {
            *smp =
                (struct gl_smp){.attribute = (uint8_t)kinds[i].attribute,
                                .index = (uint16_t)(number / kinds[i].n_ports),
                                .port = (uint8_t)(number % kinds[i].n_ports)};
            return true;
        }
        number -= kinds[i].n_indices * kinds[i].n_ports;
    }
    return false;
}

static bool is_in_use(const struct gl_installed_node *node,
                      const struct gl_smp *smp)
{
    const struct gl_installed_port *port = &node->ports[smp->port];

    if (smp->attribute == GL_ATTR_LFT)
        return node->lft_known[smp->index] == GL_CONFIRMED;
    if (smp->attribute == GL_ATTR_ARBITRATION)
        return port->peer &&
               gl_count_arbitration_entries(&port->facts, smp->index);
    return smp->attribute != GL_ATTR_SL2VL ||
           (port->peer && gl_maps_sls(node, smp->port) &&
            gl_is_turn(node, smp->index, smp->port));
}

/* Returns false if the batch is full before the node's end. */
static bool list_node(struct gl_step *step,
                      const struct gl_installed_node *node, size_t most,
                      size_t *number)
{
    const struct gl_directed_route *copy = NULL, *copied = NULL;

    for (struct gl_smp table; find_table(node, *number, &table); ++*number) {
        if (!is_in_use(node, &table))
            continue;
        if (step->batch->count == most)
            return false;

        struct gl_smp *smp =
            gl_want(step, node, table.attribute, table.port, table.index, NULL);

        if (!smp)
            continue;
        if (smp->route != copied)
            copy = GL_COPY(&step->batch->memory, 1, copied = smp->route);
        smp->route = copy;
        step->batch->has_failed |= !copy;
    }
    return true;
}

void gl_audit_begin(struct gl_engine *engine, size_t most,
                    struct gl_audit_round *round)
{
    struct gl_audit_state *audit = &engine->audit;
    struct gl_step step = {engine,        &engine->installed,
                           &round->batch, GL_PHASE_READ_BACK,
                           false,         NULL};

    *round = (struct gl_audit_round){.from = audit->next, .to = audit->next};
    if (engine->attempt.phase != GL_PHASE_DONE ||
        (!audit->next.guid && audit->pass_began > 0 &&
         gl_now(engine) < audit->pass_began + GL_AUDIT_PERIOD))
        return;
    round->version = engine->installed.version;
    round->to = (struct gl_audit_place){0};
    GL_FOR_EACH_NODE (node, &engine->installed) {
        size_t number =
            node->facts.guid == round->from.guid ? round->from.table : 0;

        if (node->facts.guid < round->from.guid || !node->sl2vl ||
            list_node(&step, node, most, &number))
            continue;
        round->to = (struct gl_audit_place){node->facts.guid, number};
        break;
    }
    if (round->batch.has_failed) {
        gl_batch_release(&round->batch);
        round->version = 0;
    }
}

/* A turn that only a sample stood for is wrong if it discards an SL in use. */
static bool take_turn(struct gl_engine *engine, struct gl_installed_node *node,
                      const struct gl_smp *smp)
{
    size_t turn = gl_turn_at(node, smp->index, smp->port);
    struct gl_port_lanes at =
        gl_lanes_at(&engine->cache->lanes, node, smp->port);
    bool lacked = gl_lacks_turn(&at, smp->index);

    node->has_sl2vl_news |= node->sl2vl[turn] != smp->data.sl2vl;
    node->sl2vl[turn] = smp->data.sl2vl;
    node->sl2vl_known[turn] = GL_CONFIRMED;
    return !lacked && gl_lacks_turn(&at, smp->index);
}

static bool differs(struct gl_engine *engine, struct gl_installed_node *node,
                    const struct gl_smp *smp)
{
    if (smp->attribute == GL_ATTR_LFT_TOP)
        return smp->data.lft_top < node->facts.lft_top;
    if (smp->attribute == GL_ATTR_LFT)
        return memcmp(smp->data.lft,
                      node->lft + (size_t)smp->index * GL_LFT_BLOCK,
                      GL_LFT_BLOCK) != 0;
    if (smp->attribute == GL_ATTR_MFT)
        return memcmp(smp->data.mft,
                      &node->mft[gl_mft_block_at(node, smp->index, smp->port) *
                                 GL_MFT_BLOCK],
                      sizeof(smp->data.mft)) != 0;
    if (smp->attribute == GL_ATTR_SL2VL)
        return take_turn(engine, node, smp);

    const struct gl_installed_arbitration *held =
        &node->ports[smp->port].arbitration[smp->index];

    return held->known == GL_CONFIRMED &&
           held->digest !=
               gl_summarise_arbitration(smp->data.arbitration,
                                        smp->size / sizeof(struct gl_vl_weight))
                   .digest;
}

static void report(struct gl_engine *engine,
                   const struct gl_installed_node *node,
                   const struct gl_smp *smp)
{
    static const char *const tables[] = {[GL_ATTR_LFT_TOP] = "LinearFDBTop",
                                         [GL_ATTR_LFT] = "forwarding table",
                                         [GL_ATTR_MFT] = "multicast table",
                                         [GL_ATTR_SL2VL] = "SL2VL table",
                                         [GL_ATTR_ARBITRATION] =
                                             "arbitration table"};

    gl_warn(
        &engine->notes,
        "the audit found that the %s of %s '%s' (0x%016" PRIx64
        ") has changed behind geolash's back; it is put right, but look for "
        "another manager or tool that writes tables",
        tables[smp->attribute], gl_is_switch(node) ? "switch" : "host",
        node->facts.description, node->facts.guid);
}

/* What has lost one table may have lost all, so its LFT is read at once. */
static void take_difference(struct gl_engine *engine,
                            struct gl_installed_node *node,
                            const struct gl_smp *smp)
{
    report(engine, node, smp);
    engine->audit.n_differences++;
    engine->attempt.n_doubts++;
    engine->installed.version++;
    node->has_wanted_lanes = false;
    if (smp->attribute != GL_ATTR_SL2VL &&
        !gl_learn_from(&engine->installed, smp))
        engine->attempt.is_interrupted = engine->attempt.wants_sweep = true;
}

bool gl_audit_end(struct gl_engine *engine, struct gl_audit_round *round)
{
    struct gl_audit_state *audit = &engine->audit;
    uint64_t n_before = audit->n_differences;
    bool counts = round->version &&
                  round->version == engine->installed.version &&
                  engine->attempt.phase == GL_PHASE_DONE;

    for (size_t i = 0; counts && i < round->batch.count; i++) {
        const struct gl_smp *smp = &round->batch.smps[i];
        struct gl_installed_node *node =
            gl_find_node(&engine->installed, smp->guid);

        node->missed_audit |= smp->outcome != GL_ANSWERED;
        if (smp->outcome == GL_ANSWERED && node->sl2vl &&
            differs(engine, node, smp))
            take_difference(engine, node, smp);
    }
    GL_FOR_EACH_NODE (node, &engine->installed) {
        uint64_t guid = node->facts.guid;

        if (!counts || guid < round->from.guid ||
            (round->to.guid && guid >= round->to.guid))
            continue;
        if (!node->missed_audit && node->is_seen)
            node->audited_at = gl_now(engine);
        node->missed_audit = false;
    }
    if (counts && !round->from.guid)
        audit->pass_began = gl_now(engine);
    if (counts)
        audit->next = round->to;
    gl_batch_release(&round->batch);
    return audit->n_differences > n_before;
}
