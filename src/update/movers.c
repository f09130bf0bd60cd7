#include "movers.h"

void gl_mover_search_init(struct gl_mover_search *search,
                          const struct gl_fabric *fabric,
                          struct gl_arena *memory)
{
    uint32_t n = fabric->n_switches;
    gl_switch_id *all = GL_NEW(memory, n, gl_switch_id);

    for (gl_switch_id sw = 0; all && sw < n; sw++)
        all[sw] = sw;
    *search = (struct gl_mover_search){fabric,
                                       {all, n},
                                       GL_NEW(memory, n, gl_switch_id),
                                       GL_NEW(memory, n, bool),
                                       memory};
}

struct gl_movers gl_find_movers(const struct gl_mover_search *search,
                                const uint8_t *held, const uint8_t *goal)
{
    const struct gl_fabric *fabric = search->fabric;
    gl_switch_id *found = search->found;
    bool *is_found = search->is_found;
    uint32_t n = fabric->n_switches, count = 0, most = n / sizeof(*found);

    for (gl_switch_id sw = 0; sw < n; sw++) {
        is_found[sw] = held[sw] != goal[sw];
        if (is_found[sw])
            found[count++] = sw;
    }
    for (uint32_t i = 0; i < count && count <= most; i++) {
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, found[i]) {
            const struct gl_channel *back = &fabric->channels[ch];

            if (held[back->to] == back->to_port && !is_found[back->to]) {
                is_found[back->to] = true;
                found[count++] = back->to;
            }
        }
    }

    gl_switch_id *ids =
        count <= most ? GL_NEW(search->memory, count, gl_switch_id) : NULL;

    for (gl_switch_id sw = 0, i = 0; ids && i < count; sw++)
        if (is_found[sw])
            ids[i++] = sw;
    return ids ? (struct gl_movers){ids, count} : search->everyone;
}
