/* Drains, marked in the fabric for a manager that shares no file with this one.
 *
 * A mark is in the SL2VL table from a port to itself, which no packet uses.  It
 * has only VLs 0 and 15, which every port takes, and only for SLs 8 and up.
 * That of port 1 also speaks for the switch, and says whether to read the rest.
 */
#include "base/util.h"
#include "phases.h"
#include "state/site_files.h"

#define SIGNATURE UINT64_C(0x0000ff0f00000000)
#define CABLE UINT64_C(0x00f0000000000000)
#define SWITCH UINT64_C(0x0f00000000000000)
#define MORE_CABLES UINT64_C(0xf000000000000000)

bool gl_is_mark(gl_sl2vl table)
{
    return (table & ~(CABLE | SWITCH | MORE_CABLES | GL_SEAL_SLS)) == SIGNATURE;
}

static bool can_mark(const struct gl_installed_node *node)
{
    return gl_is_switch(node) && node->sl2vl && node->facts.n_ports &&
           gl_maps_sls(node, 0) && !gl_ignores_in_port(node);
}

static bool is_known(const struct gl_installed_node *node, unsigned port)
{
    return node->sl2vl_known[gl_turn_at(node, port, port)] == GL_CONFIRMED;
}

/* Its flags; 0 for no mark.  One that is unanswered stays what it was. */
static gl_sl2vl mark_at(const struct gl_installed_node *node, unsigned port)
{
    gl_sl2vl table = node->sl2vl[gl_turn_at(node, port, port)];

    return gl_is_mark(table) ? table & ~(SIGNATURE | GL_SEAL_SLS) : 0;
}

bool gl_read_marks(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed) {
        if (!can_mark(node) || !node->first_top)
            continue;

        unsigned last =
            mark_at(node, 1) & MORE_CABLES ? node->facts.n_ports : 1;

        for (unsigned port = 1; port <= last; port++)
            if (node->sl2vl_known[gl_turn_at(node, port, port)] == GL_UNKNOWN)
                gl_want(step, node, GL_ATTR_SL2VL, port, port, NULL);
    }
    return false;
}

static bool is_marked(const struct gl_installed_node *node, unsigned port)
{
    return port ? port <= node->facts.n_ports && mark_at(node, port) & CABLE
                : mark_at(node, 1) & SWITCH;
}

/* Only counts them if 'found' is NULL. */
static uint32_t find_foreign_marks(const struct gl_engine *engine,
                                   struct gl_parts known, struct gl_part *found)
{
    uint32_t count = 0;

    GL_FOR_EACH_SWITCH (node, &engine->installed) {
        if (!can_mark(node) || !mark_at(node, 1))
            continue;
        for (unsigned port = 0; port <= node->facts.n_ports; port++) {
            if (!is_marked(node, port) ||
                gl_lists_part(known, node->facts.guid, port))
                continue;
            if (found)
                found[count] =
                    (struct gl_part){node->facts.guid, (uint8_t)port};
            count++;
        }
    }
    return count;
}

/* A drain that has ended stays our own until its mark is known to be gone. */
static bool may_be_marked(const struct gl_engine *engine, struct gl_part part)
{
    const struct gl_installed_node *node =
        gl_find_node(&engine->installed, part.guid);
    unsigned port = GL_MAX(part.port, 1);

    return !node || !can_mark(node) ||
           (port <= node->facts.n_ports &&
            (!is_known(node, port) || is_marked(node, part.port)));
}

static bool keep_own_drains(const struct gl_engine *engine,
                            struct gl_parts listed, struct gl_arena *memory)
{
    struct gl_parts own = engine->host->own_drains(engine->host->context);
    struct gl_part *parts =
        GL_NEW(memory, own.count + listed.count, struct gl_part);
    struct gl_parts kept = {parts, 0};

    for (uint32_t i = 0; parts && i < own.count + listed.count; i++) {
        struct gl_part part =
            i < listed.count ? listed.parts[i] : own.parts[i - listed.count];

        if (!gl_lists_part(kept, part.guid, part.port) &&
            (i < listed.count || may_be_marked(engine, part)))
            parts[kept.count++] = part;
    }
    if (parts)
        engine->host->keep_own_drains(engine->host->context, kept);
    return parts;
}

static struct gl_parts join_parts(struct gl_parts first, struct gl_parts second,
                                  size_t spare, struct gl_arena *memory)
{
    struct gl_part *parts =
        GL_NEW(memory, first.count + second.count + spare, struct gl_part);
    struct gl_parts all = {parts, 0};

    for (uint32_t i = 0; parts && i < first.count; i++)
        parts[all.count++] = first.parts[i];
    for (uint32_t i = 0; parts && i < second.count; i++)
        if (!gl_lists_part(first, second.parts[i].guid, second.parts[i].port))
            parts[all.count++] = second.parts[i];
    return all;
}

bool gl_read_site(struct gl_engine *engine, struct gl_request *request,
                  struct gl_error *err)
{
    const struct gl_host *host = engine->host;
    struct gl_arena *memory = &request->memory;
    struct gl_parts own = host->own_drains(host->context), listed;
    struct gl_part *parts =
        GL_NEW(memory, find_foreign_marks(engine, own, NULL), struct gl_part);

    if (!parts)
        return gl_fail_memory(err, "the drained parts");

    struct gl_parts foreign = {parts, find_foreign_marks(engine, own, parts)};

    if (foreign.count)
        host->list_drains(host->context, foreign);

    const struct gl_site *read =
        host->read_site(host->context, &listed, memory, err);

    if (!read)
        return false;

    struct gl_site site = *read;

    site.drained = join_parts(read->drained, foreign, engine->n_flaps, memory);
    request->listed_drains = join_parts(listed, foreign, 0, memory);
    if (site.drained.parts)
        gl_add_flapping(engine, (struct gl_part *)site.drained.parts,
                        &site.drained.count);
    request->options.site = GL_COPY(memory, 1, &site);
    return (!memory->failed && keep_own_drains(engine, listed, memory)) ||
           gl_fail_memory(err, "the drained parts");
}

static void write_mark(struct gl_step *step,
                       const struct gl_installed_node *node, unsigned port,
                       gl_sl2vl flags)
{
    if (mark_at(node, port) != flags ||
        node->sl2vl_known[gl_turn_at(node, port, port)] == GL_UNANSWERED)
        gl_want(step, node, GL_ATTR_SL2VL, port, port,
                &(gl_sl2vl){flags ? flags | SIGNATURE : 0});
}

/* That of port 1 comes last, so that it never hides another. */
static void mark_switch(struct gl_step *step,
                        const struct gl_installed_node *node,
                        struct gl_parts drained)
{
    size_t count = step->batch->count;
    uint64_t guid = node->facts.guid;
    gl_sl2vl flags = (gl_lists_part(drained, guid, 0) ? SWITCH : 0) |
                     (gl_lists_part(drained, guid, 1) ? CABLE : 0);

    for (unsigned port = 2; port <= node->facts.n_ports; port++) {
        bool is_drained = gl_lists_part(drained, guid, port);

        if (is_drained || mark_at(node, port))
            write_mark(step, node, port, is_drained ? CABLE : 0);
        flags |= mark_at(node, port) ? MORE_CABLES : 0;
    }
    if (step->batch->count == count && (flags || mark_at(node, 1)))
        write_mark(step, node, 1, flags);
}

bool gl_write_marks(struct gl_step *step)
{
    struct gl_parts drained = step->engine->desired->request->listed_drains;

    if (step->engine->attempt.failed)
        return false;
    GL_FOR_EACH_SWITCH (node, step->installed)
        if (can_mark(node) && (drained.count || mark_at(node, 1)))
            mark_switch(step, node, drained);
    return false;
}
