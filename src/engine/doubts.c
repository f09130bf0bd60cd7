/* What keeps the status from being green. */
#include <inttypes.h>

#include "phases.h"
#include "state/verdict.h"

enum { MOST_DOUBTS_NAMED = 4 };

#define TRIES_AGAIN                                                            \
    "; each sweep tries again, and if that fails, reset or replace "

static const char *kind_of(const struct gl_installed_node *node)
{
    return gl_is_switch(node) ? "switch" : "host";
}

static bool names_doubt(struct gl_engine *engine)
{
    return engine->attempt.n_doubts++ < MOST_DOUBTS_NAMED;
}

static void doubt_table(struct gl_engine *engine,
                        const struct gl_installed_node *node, unsigned port,
                        const char *table)
{
    char of_port[sizeof(" of port 255")] = "";

    if (port)
        (void)snprintf(of_port, sizeof(of_port), " of port %u", port & 0xff);
    if (names_doubt(engine))
        gl_warn(&engine->notes,
                "%s '%s' (0x%016" PRIx64 ") did not confirm %s%s" TRIES_AGAIN
                "it",
                kind_of(node), node->facts.description, node->facts.guid, table,
                of_port);
}

static void doubt_port(struct gl_engine *engine,
                       const struct gl_installed_node *node, unsigned number,
                       const char *failed_to, const char *result)
{
    if (names_doubt(engine))
        gl_warn(&engine->notes,
                "port %u of %s '%s' (0x%016" PRIx64
                ") did not %s, so %s" TRIES_AGAIN "the %s",
                number, kind_of(node), node->facts.description,
                node->facts.guid, failed_to, result, kind_of(node));
}

static void review_link(struct gl_engine *engine,
                        const struct gl_installed_node *node, unsigned number)
{
    const struct gl_installed_port *port = &node->ports[number];
    bool is_lost = port->n_missed >= GL_MISSES_TO_GIVE_UP;

    if (port->held_for)
        doubt_port(engine, node, number, port->held_for,
                   "no route uses its link");
    else if (gl_is_unexplained(port))
        doubt_port(engine, node, number, "tell what it leads to",
                   "traffic through it is unknown");
    else if (port->peer && port->n_missed && port->peer->is_seen)
        doubt_port(engine, node, number, "tell its state",
                   is_lost ? "no route uses its link"
                           : "it counts as unchanged");
    else
        return;
    engine->attempt.wants_sweep |= port->n_missed && !is_lost;
}

static void review_tables(struct gl_engine *engine,
                          const struct gl_installed_node *node, unsigned number)
{
    static const char *const tables[] = {
        [GL_ATTR_LFT_TOP] = "its forwarding table",
        [GL_ATTR_LFT] = "its forwarding table",
        [GL_ATTR_MFT] = "its multicast table",
        [GL_ATTR_SL2VL] = "the SL2VL tables",
        [GL_ATTR_BULK_SL2VL] = NULL,
        [GL_ATTR_ARBITRATION] = "the arbitration table"};
    const struct gl_installed_port *port = &node->ports[number];

    for (enum gl_attribute kind = GL_ATTR_LFT_TOP; kind <= GL_ATTR_ARBITRATION;
         kind++)
        if (tables[kind] && (gl_has_failed(port, kind, true) ||
                             (gl_has_failed(port, kind, false) &&
                              (kind < GL_ATTR_SL2VL || node->blocks_proof))))
            doubt_table(engine, node, number, tables[kind]);
    if (port->refuses_vls && !port->held_for && gl_joins_switches(node, number))
        gl_warn(&engine->notes,
                "a port has fewer VLs than OpenSM set; routes use only those "
                "that every active link has, so reset or replace that port");
    if (port->failures & GL_FAILED_MARK && number == 1 &&
        gl_may_be_sealed(node) && !node->has_wanted_lanes)
        doubt_table(engine, node, number, tables[GL_ATTR_SL2VL]);
    if (port->failures & GL_FAILED_MARK && node->sl2vl_known &&
        engine->desired->request->listed_drains.count &&
        node->sl2vl_known[gl_turn_at(node, number, number)] == GL_UNANSWERED)
        gl_warn(&engine->notes,
                "switch '%s' (0x%016" PRIx64 ") did not take the mark of a "
                "drain; copy the drain file to the standbys",
                node->facts.description, node->facts.guid);
}

static void review_node(struct gl_engine *engine,
                        const struct gl_installed_node *node)
{
    unsigned n_before = engine->attempt.n_doubts;

    engine->attempt.wants_sweep |=
        (!node->is_seen || node->blocks_proof) && !gl_is_given_up(node);
    if (gl_ignores_in_port(node))
        gl_warn(&engine->notes,
                "switch '%s' (0x%016" PRIx64
                ") ignores the in port of its SL2VL "
                "tables, so all routes keep to one VL; replace it to get the "
                "others back",
                node->facts.description, node->facts.guid);
    for (unsigned number = 0; node->is_seen && number <= node->facts.n_ports;
         number++) {
        if (number && gl_is_switch(node))
            review_link(engine, node, number);
        review_tables(engine, node, number);
    }
    if ((!node->is_seen || node->is_silent) &&
        engine->attempt.n_doubts == n_before && names_doubt(engine))
        gl_warn(
            &engine->notes,
            "%s '%s' (0x%016" PRIx64 ") does not answer, though its links are "
            "up; if it stays so they are taken down, so reset or replace it",
            kind_of(node), node->facts.description, node->facts.guid);
}

void gl_count_doubts(struct gl_engine *engine)
{
    struct gl_attempt *attempt = &engine->attempt;

    attempt->n_doubts = 0;
    GL_FOR_EACH_NODE (node, &engine->installed)
        review_node(engine, node);
    if (attempt->is_interrupted && !attempt->failed)
        gl_inform(&engine->notes,
                  "update: the fabric has changed, so the next sweep goes on");
    attempt->n_doubts += !attempt->n_doubts && attempt->phase != GL_PHASE_DONE;
}

const char *gl_engine_verdict(const struct gl_engine *engine)
{
    const struct gl_attempt *attempt = &engine->attempt;

    if (attempt->failed)
        return engine->desired ? GL_VERDICT_STALE : GL_VERDICT_FAILED;
    if (attempt->n_doubts || attempt->phase != GL_PHASE_DONE)
        return GL_VERDICT_UNCONFIRMED;
    return gl_is_too_long(engine->desired) ? GL_VERDICT_TOO_LONG
                                           : GL_VERDICT_GOOD;
}
