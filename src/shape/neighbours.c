#include "shape/neighbours.h"

#include <string.h>

bool gl_neighbours_init(struct gl_neighbours *graph,
                        const struct gl_fabric *fabric, struct gl_arena *memory)
{
    uint32_t n_switches = fabric->n_switches, n_arcs = 0;
    uint32_t *first = GL_NEW(memory, n_switches + 1, uint32_t);
    gl_switch_id *to = GL_NEW(memory, fabric->n_channels, gl_switch_id);

    if (!first || !to)
        return false;

    /* Entering each switch in its neighbours' lists leaves them sorted.  For
     * now a list starts where its switch's channels do, and 'first' counts. */
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *channel = &fabric->channels[ch];
        gl_switch_id *list = &to[fabric->first_out[channel->to]];
        uint32_t *count = &first[channel->to];

        if (*count == 0 || list[*count - 1] != channel->from)
            list[(*count)++] = channel->from;
    }
    for (gl_switch_id sw = 0; sw < n_switches; sw++) {
        uint32_t count = first[sw];

        memmove(&to[n_arcs], &to[fabric->first_out[sw]], count * sizeof(*to));
        first[sw] = n_arcs;
        n_arcs += count;
    }
    first[n_switches] = n_arcs;
    *graph = (struct gl_neighbours){n_switches, n_arcs, first, to};
    return true;
}
