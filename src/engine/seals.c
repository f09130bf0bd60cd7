/* A seal spares the next manager the reading of a switch's turns, which is most
 * of a takeover, before it can prove a mend safe.
 *
 * It is a digest of the turns onto links between switches.  Like a drain's mark
 * it lies in tables that no packet uses: a bit in each of SLs 0 to 7, from
 * ports 1 to 4 to themselves.  It is broken before any turn is set.  A reset,
 * and OpenSM's own setting of the tables, overwrite it. */
#include "base/util.h"
#include "phases.h"

enum { N_PORTS = 4, BITS_A_PORT = 8 };

/* Tables that are all VL 0 or all VL 15 are no seal. */
enum { ALWAYS_SET = 1, NEVER_SET = 2 };

static gl_sl2vl own_table(const struct gl_installed_node *node, unsigned port)
{
    return node->sl2vl[gl_turn_at(node, port, port)];
}

static gl_sl2vl share_of(uint32_t digest, unsigned port)
{
    gl_sl2vl table = 0;

    GL_FOR_EACH_BIT (sl, digest >> BITS_A_PORT * (port - 1) & UINT8_MAX)
        table |= (gl_sl2vl)GL_DROP_VL << 4 * sl;
    return table;
}

bool gl_may_be_sealed(const struct gl_installed_node *node)
{
    return gl_is_switch(node) && node->sl2vl &&
           node->facts.n_ports >= N_PORTS &&
           (own_table(node, 1) & UINT8_MAX) == share_of(ALWAYS_SET, 1);
}

/* A drain's mark stays. */
static void set_share(struct gl_step *step,
                      const struct gl_installed_node *node, unsigned port,
                      gl_sl2vl share)
{
    gl_sl2vl held = own_table(node, port);

    gl_want(step, node, GL_ATTR_SL2VL, port, port,
            &(gl_sl2vl){share | (gl_is_mark(held) ? held & ~GL_SEAL_SLS : 0)});
}

void gl_break_seal(struct gl_step *step, const struct gl_installed_node *node)
{
    set_share(step, node, 1, 0);
}

#define FOR_EACH_TURN(IN, OUT, NODE)                                           \
    GL_FOR_EACH_CABLE (OUT, NODE)                                              \
        for (unsigned(IN) = 0; (IN) <= (NODE)->facts.n_ports; (IN)++)          \
            if (!gl_joins_switches(NODE, OUT) || !gl_is_turn(NODE, IN, OUT)) { \
            } else

static gl_sl2vl wanted_at(const struct gl_engine *engine,
                          const struct gl_installed_node *node, unsigned in,
                          unsigned out)
{
    struct gl_port_lanes at = gl_lanes_at(&engine->cache->lanes, node, out);

    return gl_wanted_sl2vl(&at, in);
}

static uint32_t digest_wanted(const struct gl_engine *engine,
                              const struct gl_installed_node *node)
{
    uint64_t digest = node->facts.guid;

    FOR_EACH_TURN (in, out, node) {
        uint64_t state = digest + gl_turn_at(node, in, out);

        state = gl_random(&state) ^ wanted_at(engine, node, in, out);
        digest = gl_random(&state);
    }
    return ((uint32_t)digest | ALWAYS_SET) & ~(uint32_t)NEVER_SET;
}

static bool holds_share(const struct gl_installed_node *node, uint32_t digest,
                        unsigned port)
{
    return node->sl2vl_known[gl_turn_at(node, port, port)] == GL_CONFIRMED &&
           (own_table(node, port) & GL_SEAL_SLS) == share_of(digest, port);
}

/* A port that has been down may have lost its tables. */
static void trust_seal(const struct gl_engine *engine,
                       struct gl_installed_node *node)
{
    uint32_t digest = digest_wanted(engine, node);

    GL_FOR_EACH_CABLE (number, node)
        if (!gl_is_active(&node->ports[number]))
            return;
    for (unsigned port = 1; port <= N_PORTS; port++)
        if (!holds_share(node, digest, port))
            return;
    FOR_EACH_TURN (in, out, node) {
        node->sl2vl[gl_turn_at(node, in, out)] =
            wanted_at(engine, node, in, out);
        node->sl2vl_known[gl_turn_at(node, in, out)] = GL_CONFIRMED;
    }
    node->has_sl2vl_news = true;
}

bool gl_read_seals(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed) {
        size_t count = step->batch->count;

        if (!node->has_unread_seal || !gl_may_be_sealed(node))
            continue;
        for (unsigned port = 2; port <= N_PORTS; port++)
            if (node->sl2vl_known[gl_turn_at(node, port, port)] == GL_UNKNOWN)
                gl_want(step, node, GL_ATTR_SL2VL, port, port, NULL);
        node->has_unread_seal = step->batch->count > count;
        if (!node->has_unread_seal)
            trust_seal(step->engine, node);
    }
    return false;
}

/* The share of port 1 comes last, so that no half of a seal counts. */
static void seal(struct gl_step *step, const struct gl_installed_node *node)
{
    uint32_t digest = digest_wanted(step->engine, node);
    bool is_rest_there = true;

    for (unsigned port = 2; port <= N_PORTS; port++)
        if (!holds_share(node, digest, port)) {
            set_share(step, node, port, share_of(digest, port));
            is_rest_there = false;
        }
    if (is_rest_there && !holds_share(node, digest, 1))
        set_share(step, node, 1, share_of(digest, 1));
}

/* Only where a chip has shown that it keeps the turns apart, and where its
 * marks are known. */
bool gl_write_seals(struct gl_step *step)
{
    const struct gl_engine *engine = step->engine;

    if (engine->desired->one_layer || engine->attempt.is_before_sweep ||
        !engine->cache->routes_are_desired)
        return false;
    GL_FOR_EACH_SWITCH (node, step->installed) {
        node->has_unread_seal = false;
        if (node->has_wanted_lanes && node->in_port_passes >= 2 &&
            node->facts.n_ports >= N_PORTS &&
            !(node->ports[1].failures & GL_FAILED_MARK))
            seal(step, node);
    }
    return false;
}
