#include "verify/walk.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

/* Fewer table entries take less time than starting a thread. */
enum { ENTRIES_PER_THREAD = 16384 };

static void find_island(struct gl_atlas *atlas, gl_switch_id first,
                        gl_switch_id *queue)
{
    const struct gl_fabric *fabric = atlas->fabric;
    uint32_t size = 0;

    atlas->island[first] = queue[size++] = first;
    for (uint32_t i = 0; i < size; i++)
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, queue[i]) {
            gl_switch_id to = fabric->channels[ch].to;

            if (atlas->island[to] == GL_NONE) {
                atlas->island[to] = first;
                queue[size++] = to;
            }
        }
    atlas->island_size[first] = size;
    atlas->n_islands++;
}

void gl_atlas_init(struct gl_atlas *atlas, const struct gl_fabric *fabric,
                   const struct gl_routing *routing, struct gl_arena *memory)
{
    uint32_t n = fabric->n_switches, n_ports = 0;

    for (gl_switch_id sw = 0; sw < n; sw++)
        n_ports += fabric->switches[sw].n_ports + 1U;

    gl_switch_id *queue = GL_NEW(memory, n, gl_switch_id);

    *atlas = (struct gl_atlas){
        .fabric = fabric,
        .routing = routing,
        .n_ports = n_ports,
        .next_hop_of_port = GL_NEW(memory, n_ports, struct gl_next_hop),
        .island = GL_NEW_UNSET(memory, n, gl_switch_id),
        .hosts_at = GL_NEW(memory, n, uint8_t),
        .island_size = GL_NEW(memory, n, uint32_t),
    };
    if (memory->failed)
        return;
    for (uint32_t port = 0; port < n_ports; port++) {
        gl_channel_id ch = fabric->channel_of_port[port];

        atlas->next_hop_of_port[port] = (struct gl_next_hop){
            ch == GL_NONE ? n : fabric->channels[ch].to, ch};
    }
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (gl_runs_jobs(&fabric->ends[id])) {
            atlas->hosts_at[fabric->ends[id].sw]++;
            atlas->n_hosts++;
        }
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (atlas->island[sw] == GL_NONE)
            find_island(atlas, sw, queue);
}

void gl_walk_init(struct gl_walk *walk, const struct gl_fabric *fabric,
                  struct gl_arena *memory)
{
    size_t room = fabric->n_switches + 2;

    *walk = (struct gl_walk){.root = GL_NONE,
                             .order = GL_NEW(memory, room, gl_switch_id),
                             .steps = GL_NEW(memory, room, struct gl_next_hop),
                             .lengths = GL_NEW_UNSET(memory, room, uint32_t),

                             .places = GL_NEW(memory, room, uint32_t)};
}

/* Returns whether the lengths of the last walk still hold: each is one more
 * than the next switch's.  Nowhere has length GL_NONE, one less than 0. */
static bool read_steps(struct gl_walk *walk, const struct gl_atlas *atlas,
                       const uint8_t *ports)
{
    const struct gl_fabric fabric = *atlas->fabric;
    const struct gl_next_hop *next_hop_of_port = atlas->next_hop_of_port;
    const uint32_t *lengths = walk->lengths;
    struct gl_next_hop *steps = walk->steps;
    uint32_t differences = 0;

    for (gl_switch_id sw = 0; sw < fabric.n_switches; sw++) {
        struct gl_next_hop step =
            gl_next_hop_at(&fabric, next_hop_of_port, sw, ports[sw]);

        steps[sw] = step;
        differences |= lengths[sw] ^ (lengths[step.to] + 1);
    }
    return !differences;
}

/* Lists each switch before its next one, by peeling off those that no other
 * leads to.  The root and switches on a circle stay.  No branch can be
 * mispredicted. */
static uint32_t peel(struct gl_walk *walk, uint32_t n)
{
    const struct gl_next_hop *steps = walk->steps;
    uint32_t *restrict n_behind = walk->places, *restrict order = walk->order;
    uint32_t count = 0;

    memset(n_behind, 0, n * sizeof(*n_behind));
    n_behind[walk->root] = n_behind[n] = 1;
    for (gl_switch_id sw = 0; sw < n; sw++)
        n_behind[steps[sw].to]++;
    for (gl_switch_id sw = 0; sw < n; sw++) {
        order[count] = sw;
        count += !n_behind[sw];
    }
    for (uint32_t i = 0; i < count; i++) {
        order[count] = steps[order[i]].to;
        count += !--n_behind[order[count]];
    }
    return count;
}

/* Returns how many switches arrive, the root aside. */
static uint32_t find_lengths(struct gl_walk *walk, uint32_t n)
{
    uint32_t *restrict lengths = walk->lengths;
    uint32_t longest = 0, n_arriving = 0;

    memset(lengths, 0xff, n * sizeof(*lengths));
    lengths[walk->root] = 0;
    for (uint32_t i = peel(walk, n); i-- > 0;) {
        gl_switch_id sw = walk->order[i];
        uint32_t length = lengths[walk->steps[sw].to] + 1;

        lengths[sw] = length - !length;
        longest = GL_MAX(longest, length);
        n_arriving += length > 0;
    }
    walk->longest = longest;
    return n_arriving;
}

/* A counting sort by length + 1, which leaves the root and the lost last. */
static void sort_by_length(struct gl_walk *walk, uint32_t n)
{
    const uint32_t *lengths = walk->lengths;
    uint32_t *places = walk->places, placed = 0;
    gl_switch_id *order = walk->order;

    memset(places, 0, (walk->longest + 2) * sizeof(*places));
    for (gl_switch_id sw = 0; sw < n; sw++)
        places[lengths[sw] + 1]++;
    for (uint32_t key = walk->longest + 2; key--;) {
        uint32_t count = places[key];

        places[key] = placed;
        placed += count;
    }
    walk->n_senders = places[1];
    for (gl_switch_id sw = 0; sw < n; sw++)
        order[places[lengths[sw] + 1]++] = sw;
}

void gl_walk_to(struct gl_walk *walk, const struct gl_atlas *atlas,
                const struct gl_end *to, uint32_t row)
{
    const uint8_t *ports = gl_ports_to(atlas->routing, row);
    uint32_t n = atlas->fabric->n_switches;

    walk->n_lost = atlas->island_size[atlas->island[to->sw]];
    if (ports[to->sw] != to->port) {
        memset(walk->lengths, 0xff, n * sizeof(*walk->lengths));
        walk->root = GL_NONE;
        walk->n_senders = walk->longest = 0;
        return;
    }
    if (!read_steps(walk, atlas, ports) || walk->root != to->sw) {
        walk->root = to->sw;
        walk->n_senders = find_lengths(walk, n);
        walk->is_sorted = walk->n_senders < n - 1;
        if (walk->is_sorted)
            sort_by_length(walk, n);
    } else if (!walk->is_sorted) {
        sort_by_length(walk, n);
        walk->is_sorted = true;
    }
    walk->n_lost -= walk->n_senders + 1;
}

bool gl_row_repeats(const struct gl_recent_rows *recent, const uint8_t *ports,
                    const struct gl_end *to, uint32_t n_switches)
{
    uint32_t after = to->sw + 1;

    if (ports[to->sw] != to->port)
        return false;
    for (unsigned i = 0; i < GL_MIN(recent->count, GL_ROWS_REMEMBERED); i++) {
        const uint8_t *known = recent->ports[i];

        if (memcmp(known, ports, to->sw) == 0 &&
            memcmp(known + after, ports + after, n_switches - after) == 0)
            return true;
    }
    return false;
}

unsigned gl_threads_worth(const struct gl_fabric *fabric, unsigned threads)
{
    size_t entries = (size_t)fabric->n_switches * fabric->n_rows;
    size_t worth = GL_MIN(entries / ENTRIES_PER_THREAD, GL_MAX_THREADS);

    return (unsigned)GL_MAX(GL_MIN(worth, threads), 1);
}
