/* Peels off each (channel, colour) that nothing depends on, as Kahn sorts a
 * graph.  What is left over is on a credit loop, or behind one. */
#include "base/util.h"
#include "colours.h"

/* A lane is channel * GL_N_SLS + colour. */
struct peeling {
    const struct gl_colours *colours;
    const struct gl_fabric *fabric;
    uint16_t *marks;
    uint8_t
        *n_dependants; /* By lane: the turns into it that still have marks. */
    uint16_t *freed;   /* By channel: colours to take off the turns after it. */
    gl_channel_id *queue; /* A ring of the channels that have such colours. */
    uint32_t head, tail;
};

static void count_dependants(const struct peeling *peeling, gl_switch_id sw)
{
    const struct gl_colours *colours = peeling->colours;
    gl_channel_id first = peeling->fabric->first_out[sw];
    size_t degree = peeling->fabric->first_out[sw + 1] - first;
    size_t base = degree ? colours->first_turn[first] : 0;
    const uint16_t *marks = &peeling->marks[base];
    const uint8_t *of_turn = &colours->of_turn[base];
    uint8_t *restrict n_dependants =
        &peeling->n_dependants[(size_t)first * GL_N_SLS];

    for (size_t in = 0; in < degree; in++)
        for (size_t out = 0; out < degree; out++) {
            uint8_t *count =
                &n_dependants[out * GL_N_SLS + of_turn[out * degree + in]];

            *count = (uint8_t)(*count + (marks[in * degree + out] != 0));
        }
}

static void set_free(struct peeling *peeling, gl_channel_id ch, unsigned colour)
{
    if (!peeling->freed[ch]) {
        peeling->queue[peeling->tail] = ch;
        peeling->tail = (peeling->tail + 1) % (peeling->fabric->n_channels + 1);
    }
    peeling->freed[ch] |= (uint16_t)(1U << colour);
}

static void peel_next(struct peeling *peeling)
{
    const struct gl_colours *colours = peeling->colours;
    const struct gl_fabric *fabric = peeling->fabric;
    gl_channel_id ch = peeling->queue[peeling->head];
    gl_channel_id back = fabric->channels[ch].reverse;
    gl_channel_id first = fabric->first_out[fabric->channels[ch].to];
    uint32_t degree = fabric->first_out[fabric->channels[ch].to + 1] - first;
    uint16_t *marks = &peeling->marks[colours->first_turn[back]];
    unsigned kept = ~(unsigned)peeling->freed[ch], n_cleared = 0;
    uint8_t cleared[GL_MAX_PORTS + 1];

    peeling->head = (peeling->head + 1) % (fabric->n_channels + 1);
    peeling->freed[ch] = 0;
    for (uint32_t i = 0; i < degree; i++) {
        cleared[n_cleared] = (uint8_t)i;
        n_cleared += (marks[i] != 0) & !(marks[i] & kept);
        marks[i] &= (uint16_t)kept;
    }
    for (unsigned i = 0; i < n_cleared; i++) {
        gl_channel_id out = first + cleared[i];
        unsigned colour =
            colours->of_turn[colours->first_turn[out] + back - first];

        if (!--peeling->n_dependants[(size_t)out * GL_N_SLS + colour])
            set_free(peeling, out, colour);
    }
}

bool gl_colours_are_acyclic(const struct gl_colours *colours,
                            const struct gl_fabric *fabric, uint16_t *marks,
                            struct gl_arena *memory)
{
    size_t n = fabric->n_channels;
    struct peeling peeling = {.colours = colours,
                              .fabric = fabric,
                              .marks = marks,
                              .n_dependants =
                                  GL_NEW(memory, n * GL_N_SLS, uint8_t),
                              .freed = GL_NEW(memory, n, uint16_t),
                              .queue = GL_NEW(memory, n + 1, gl_channel_id)};
    unsigned left = 0;

    if (memory->failed)
        return false;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        count_dependants(&peeling, sw);
    for (gl_channel_id ch = 0; ch < n; ch++)
        GL_FOR_EACH_BIT (colour, colours->used)
            if (!peeling.n_dependants[(size_t)ch * GL_N_SLS + colour])
                set_free(&peeling, ch, colour);
    while (peeling.head != peeling.tail)
        peel_next(&peeling);
    for (size_t lane = 0; lane < n * GL_N_SLS; lane++)
        left |= peeling.n_dependants[lane];
    return !left;
}
