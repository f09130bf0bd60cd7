#include "distances.h"

#include <string.h>

void gl_distances_init(struct gl_distances *distances,
                       const struct gl_fabric *fabric, struct gl_arena *memory)
{
    distances->hops = GL_NEW(memory, fabric->n_switches, uint32_t);
    distances->nearest = GL_NEW(memory, fabric->n_switches, gl_switch_id);
}

void gl_distances_to(struct gl_distances *distances,
                     const struct gl_atlas *atlas, gl_switch_id root)
{
    const struct gl_fabric fabric = *atlas->fabric;
    uint32_t *restrict hops = distances->hops;
    gl_switch_id *restrict queue = distances->nearest;
    uint32_t count = 0, size = atlas->island_size[atlas->island[root]];

    memset(hops, 0xff, fabric.n_switches * sizeof(*hops));
    hops[root] = 0;
    queue[count++] = root;
    for (uint32_t i = 0; count < size; i++)
        GL_FOR_EACH_OUT_CHANNEL (ch, &fabric, queue[i]) {
            gl_switch_id to = fabric.channels[ch].to;

            if (hops[to] == GL_NONE) {
                hops[to] = hops[queue[i]] + 1;
                queue[count++] = to;
            }
        }
    distances->count = count;
}
