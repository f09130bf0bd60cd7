#include "drain.h"

#include "pieces.h"

bool *gl_find_drained_cables(const struct gl_fabric *fabric,
                             const struct gl_site *site, uint32_t *count,
                             struct gl_arena *memory)
{
    bool *is_drained = GL_NEW(memory, fabric->n_channels, bool);
    gl_switch_id *pieces = GL_NEW(memory, fabric->n_switches, gl_switch_id);

    *count = 0;
    if (memory->failed)
        return NULL;
    for (uint32_t i = 0; i < site->drained.count; i++) {
        const struct gl_part *part = &site->drained.parts[i];
        gl_switch_id sw = gl_find_switch(fabric, part->guid);
        gl_channel_id ch =
            sw == GL_NONE ? GL_NONE : gl_channel_at(fabric, sw, part->port);

        if (ch != GL_NONE)
            is_drained[ch] = is_drained[fabric->channels[ch].reverse] = true;
    }
    gl_pieces_init(pieces, fabric->n_switches);
    for (int drained = 0; site->drained.count && drained < 2; drained++) {
        for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
            const struct gl_channel *cable = &fabric->channels[ch];

            if (is_drained[ch] != drained || ch > cable->reverse)
                continue;
            if (gl_pieces_join(pieces, cable->from, cable->to))
                is_drained[ch] = is_drained[cable->reverse] = false;
            *count += is_drained[ch];
        }
    }
    return is_drained;
}
