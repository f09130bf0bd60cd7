#include "roots.h"

#include "base/util.h"

/* As in OpenSM's updn, a host's port stands for its switch. */
static gl_switch_id find_root(const struct gl_fabric *fabric, uint64_t guid)
{
    gl_switch_id sw = gl_find_switch(fabric, guid);

    for (gl_end_id id = 0; sw == GL_NONE && id < fabric->n_ends; id++)
        if (fabric->ends[id].guid == guid)
            sw = fabric->ends[id].sw;
    return sw;
}

const struct gl_shape *gl_shape_under_roots(const struct gl_fabric *fabric,
                                            const struct gl_hops *hops,
                                            const struct gl_shape *shape,
                                            const struct gl_site *site,
                                            struct gl_arena *memory)
{
    if (shape->kind != GL_SHAPE_TREE || !site->roots.count)
        return shape;

    struct gl_shape *copy = GL_COPY(memory, 1, shape);
    uint8_t *depth = GL_NEW_UNSET(memory, fabric->n_switches, uint8_t);
    uint8_t deepest = 0;

    if (memory->failed)
        return NULL;
    for (uint32_t i = 0; i < site->roots.count; i++) {
        gl_switch_id root = find_root(fabric, site->roots.guids[i]);

        for (gl_switch_id sw = 0; root != GL_NONE && sw < fabric->n_switches;
             sw++)
            depth[sw] = GL_MIN(depth[sw], gl_hops_to(hops, root)[sw]);
    }
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        deepest = GL_MAX(deepest, depth[sw]);
    if (deepest == GL_NO_HOPS)
        return shape;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        depth[sw] = (uint8_t)(deepest - depth[sw]);
    copy->level = depth;
    copy->n_levels = deepest + 1U;
    return copy;
}
