#include "batch.h"

#include <string.h>

#include "base/util.h"

/* So many switches are read together, since they share their cache lines. */
enum { STRIP = 8 };

void gl_batch_init(struct gl_batch *batch, const struct gl_fabric *fabric,
                   struct gl_arena *memory)
{
    size_t n = fabric->n_switches;

    *batch = (struct gl_batch){
        .fabric = fabric,
        .carried = GL_NEW(memory, fabric->n_channels, struct gl_lids),
        .forwarded = GL_NEW(memory, n, struct gl_lids),
        .reached = {GL_NEW(memory, n, struct gl_lids),
                    GL_NEW(memory, n, struct gl_lids)}};
}

/* By switch of the strip, then by port.  Only ports with a channel are read and
 * cleared, so the others need no check of their range. */
typedef uint64_t strip_sets[STRIP][UINT8_MAX + 1];

static inline void sort_by_port(const struct gl_row *rows, unsigned count,
                                gl_switch_id first, unsigned width,
                                strip_sets sets)
{
    for (unsigned place = 0; place < count; place++) {
        const uint8_t *ports = rows[place].ports + first;

        for (unsigned i = 0; i < width; i++)
            sets[i][ports[i]] |= UINT64_C(1) << place;
    }
}

static void load_word(struct gl_batch *batch, const struct gl_row *rows,
                      unsigned count, unsigned word, gl_switch_id first,
                      strip_sets sets)
{
    const struct gl_fabric fabric = *batch->fabric;
    unsigned width = GL_MIN(fabric.n_switches - first, STRIP);
    gl_channel_id begin = fabric.first_out[first];
    gl_channel_id end = fabric.first_out[first + width];
    struct gl_lids *carried = batch->carried;

    for (gl_channel_id ch = begin; ch < end; ch++)
        sets[fabric.channels[ch].from - first][fabric.channels[ch].from_port] =
            0;
    /* A constant width lets the compiler unroll the loop. */
    if (width == STRIP)
        sort_by_port(rows, count, first, STRIP, sets);
    else
        sort_by_port(rows, count, first, width, sets);
    for (gl_channel_id ch = begin; ch < end; ch++)
        carried[ch].words[word] = sets[fabric.channels[ch].from - first]
                                      [fabric.channels[ch].from_port];
}

void gl_batch_load(struct gl_batch *batch, const struct gl_row *rows,
                   unsigned count)
{
    strip_sets sets = {0};
    const struct gl_fabric fabric = *batch->fabric;

    for (gl_switch_id sw = 0; sw < fabric.n_switches; sw += STRIP)
        for (unsigned word = 0; word < GL_BATCH_WORDS; word++) {
            unsigned before = GL_MIN(64 * word, count);

            load_word(batch, rows + before, GL_MIN(count - before, 64), word,
                      sw, sets);
        }
    for (gl_switch_id sw = 0; sw < fabric.n_switches; sw++) {
        struct gl_lids lids = {0};

        GL_FOR_EACH_OUT_CHANNEL (ch, &fabric, sw)
            gl_lids_add_common(&lids, &batch->carried[ch], &batch->carried[ch]);
        batch->forwarded[sw] = lids;
    }
}

static unsigned count_lids(const struct gl_lids *lids)
{
    unsigned count = 0;

    for (unsigned i = 0; i < GL_BATCH_WORDS; i++)
        count += (unsigned)__builtin_popcountll(lids->words[i]);
    return count;
}

uint64_t gl_batch_arrivals(struct gl_batch *batch, const struct gl_row *rows,
                           unsigned count, unsigned *longest)
{
    const struct gl_fabric fabric = *batch->fabric;
    const struct gl_lids *carried = batch->carried;
    struct gl_lids *within = batch->reached[0], *further = batch->reached[1];
    size_t size = fabric.n_switches * sizeof(*within);
    uint64_t arrivals = 0;

    /* By switch: the LIDs that it reaches within so many hops. */
    memset(within, 0, size);
    for (unsigned place = 0; place < count; place++)
        within[rows[place].root].words[place / 64] |= UINT64_C(1) << place % 64;
    for (unsigned hops = 0;; hops++) {
        for (gl_switch_id sw = 0; sw < fabric.n_switches; sw++) {
            struct gl_lids lids = within[sw];

            GL_FOR_EACH_OUT_CHANNEL (ch, &fabric, sw)
                gl_lids_add_common(&lids, &carried[ch],
                                   &within[fabric.channels[ch].to]);
            further[sw] = lids;
        }
        if (memcmp(within, further, size) == 0)
            break;
        *longest = GL_MAX(*longest, hops + 1);
        within = further;
        further = batch->reached[hops % 2];
    }
    for (gl_switch_id sw = 0; sw < fabric.n_switches; sw++)
        arrivals += count_lids(&within[sw]);
    return arrivals;
}
