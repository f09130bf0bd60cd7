#include "model/routing.h"

#include <string.h>

struct gl_routing *gl_routing_reserve(const struct gl_fabric *fabric,
                                      struct gl_error *err)
{
    size_t n = fabric->n_switches;
    struct gl_arena memory = {0};
    struct gl_routing *routing = GL_NEW(&memory, 1, struct gl_routing);
    struct gl_routing empty = {
        .n_switches = fabric->n_switches,
        .ports = gl_arena_reserve(&memory, fabric->n_rows, n),
        .sls = GL_NEW(&memory, n * n, uint8_t),
        .n_classes = 1,
        .n_vls = GL_MAX_VLS,
        .sl2vl = GL_SL2VL_IDENTITY,
        .multicast_parent = GL_NEW_UNSET(&memory, n, gl_channel_id),
    };

    if (!routing || memory.failed) {
        gl_arena_release(&memory);
        gl_fail_memory(err, "the forwarding tables");
        return NULL;
    }
    *routing = empty;
    routing->memory = memory;
    return routing;
}

struct gl_routing *gl_routing_create(const struct gl_fabric *fabric,
                                     struct gl_error *err)
{
    struct gl_routing *routing = gl_routing_reserve(fabric, err);

    if (routing)
        memset(routing->ports, GL_NO_PORT,
               (size_t)fabric->n_switches * fabric->n_rows);
    return routing;
}

struct gl_routing *gl_routing_hold(struct gl_routing *routing)
{
    routing->n_holds++;
    return routing;
}

struct gl_routing *gl_routing_derive(struct gl_routing *origin,
                                     const struct gl_fabric *fabric,
                                     struct gl_error *err)
{
    size_t n = fabric->n_switches;
    struct gl_arena memory = {0};
    struct gl_routing *routing = GL_COPY(&memory, 1, origin);
    uint8_t *ports = gl_arena_reserve(&memory, fabric->n_rows, n);
    gl_channel_id *parents = GL_NEW_UNSET(&memory, n, gl_channel_id);

    if (!routing || memory.failed) {
        gl_arena_release(&memory);
        gl_fail_memory(err, "the forwarding tables");
        return NULL;
    }
    routing->n_switches = fabric->n_switches;
    routing->ports = ports;
    routing->multicast_parent = parents;
    routing->is_left_out = NULL;
    routing->origin = gl_routing_hold(origin);
    routing->n_holds = 0;
    routing->memory = memory;
    return routing;
}

void gl_routing_free(struct gl_routing *routing)
{
    while (routing && routing->n_holds-- == 0) {
        struct gl_routing *origin = routing->origin;

        gl_arena_release(&routing->memory);
        routing = origin;
    }
}

gl_sl2vl gl_rotate_vls(gl_sl2vl table, unsigned by, unsigned vls)
{
    gl_sl2vl rotated = 0;

    for (unsigned sl = 0; by % vls && sl < GL_N_SLS; sl++)
        rotated |= (gl_sl2vl)((gl_vl_of(table, sl) + by) % vls) << 4 * sl;
    return by % vls ? rotated : table;
}
