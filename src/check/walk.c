#include "walk.h"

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
        .step_of_port = GL_NEW(memory, n_ports, struct gl_step),
        .island = GL_NEW_UNSET(memory, n, gl_switch_id),
        .island_size = GL_NEW(memory, n, uint32_t),
    };
    if (memory->failed)
        return;
    for (uint32_t port = 0; port < n_ports; port++) {
        gl_channel_id ch = fabric->channel_of_port[port];

        atlas->step_of_port[port] =
            (struct gl_step){ch == GL_NONE ? n : fabric->channels[ch].to, ch};
    }
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (atlas->island[sw] == GL_NONE)
            find_island(atlas, sw, queue);
}

void gl_walk_init(struct gl_walk *walk, const struct gl_fabric *fabric,
                  struct gl_arena *memory)
{
    size_t room = fabric->n_switches + 1;

    *walk = (struct gl_walk){.order = GL_NEW(memory, room, gl_switch_id),
                             .steps = GL_NEW(memory, room, struct gl_step),
                             .counts = GL_NEW(memory, room, uint32_t)};
}

/* Fills 'steps', and 'counts' with how many switches forward to each. */
static void read_steps(struct gl_walk *walk, const struct gl_atlas *atlas,
                       const uint8_t *ports)
{
    const struct gl_fabric fabric = *atlas->fabric;
    const struct gl_step *step_of_port = atlas->step_of_port;
    struct gl_step *restrict steps = walk->steps;
    uint32_t *restrict feeders = walk->counts;

    memset(feeders, 0, (fabric.n_switches + 1) * sizeof(*feeders));
    for (gl_switch_id sw = 0; sw < fabric.n_switches; sw++) {
        struct gl_step step = gl_step_at(&fabric, step_of_port, sw, ports[sw]);

        steps[sw] = step;
        feeders[step.to]++;
    }
}

/* Kahn's topological sort, which leaves out the switches on a circle; returns
 * how many it lists.  It writes each candidate and then decides whether to keep
 * it, since a branch here could not be predicted. */
static uint32_t sort_steps(struct gl_walk *walk, uint32_t n_switches)
{
    const struct gl_step *restrict steps = walk->steps;
    gl_switch_id *restrict order = walk->order;
    uint32_t *restrict feeders = walk->counts;
    uint32_t listed = 0, rounds = 0;

    feeders[n_switches]++; /* Nowhere is never listed. */
    for (gl_switch_id sw = 0; sw < n_switches; sw++) {
        order[listed] = sw;
        listed += !feeders[sw];
    }
    for (uint32_t done = 0; done < listed; rounds++)
        for (uint32_t end = listed; done < end; done++) {
            gl_switch_id next = steps[order[done]].to;

            order[listed] = next;
            listed += !--feeders[next];
        }
    walk->longest = rounds - 1;
    return listed;
}

const uint32_t *gl_walk_lengths(struct gl_walk *walk,
                                const struct gl_atlas *atlas)
{
    uint32_t *lengths = walk->counts;

    memset(lengths, 0xff, (atlas->fabric->n_switches + 1) * sizeof(*lengths));
    if (walk->root == GL_NONE)
        return lengths;
    lengths[walk->root] = 0;
    for (uint32_t i = walk->n_senders; i--;) {
        gl_switch_id sw = walk->order[i];
        uint32_t rest = lengths[walk->steps[sw].to];

        if (rest != GL_NONE)
            lengths[sw] = rest + 1;
    }
    return lengths;
}

static void keep_arrivals(struct gl_walk *walk, const struct gl_atlas *atlas)
{
    const uint32_t *lengths = gl_walk_lengths(walk, atlas);
    uint32_t kept = 0;

    walk->longest = 0;
    for (uint32_t i = 0; i < walk->n_senders; i++) {
        gl_switch_id sw = walk->order[i];

        if (sw != walk->root && lengths[sw] != GL_NONE) {
            walk->order[kept++] = sw;
            walk->longest = GL_MAX(walk->longest, lengths[sw]);
        }
    }
    walk->n_senders = kept;
}

void gl_walk_to(struct gl_walk *walk, const struct gl_atlas *atlas,
                const struct gl_end *to, uint32_t row)
{
    const uint8_t *ports = gl_ports_to(atlas->routing, row);
    uint32_t n = atlas->fabric->n_switches;

    walk->n_lost = atlas->island_size[atlas->island[to->sw]];
    if (ports[to->sw] != to->port) {
        walk->root = GL_NONE;
        walk->n_senders = walk->longest = 0;
        return;
    }
    walk->root = to->sw;
    read_steps(walk, atlas, ports);

    bool only_root_stops = walk->counts[n] == 1;

    walk->n_senders = sort_steps(walk, n);
    if (only_root_stops && walk->n_senders == n)
        walk->n_senders--; /* The root comes last. */
    else
        keep_arrivals(walk, atlas);
    walk->n_lost -= walk->n_senders + 1;
}

unsigned gl_threads_worth(const struct gl_fabric *fabric, unsigned threads)
{
    size_t entries = (size_t)fabric->n_switches * fabric->n_rows;
    size_t worth = GL_MIN(entries / ENTRIES_PER_THREAD, GL_MAX_THREADS);

    return (unsigned)GL_MAX(GL_MIN(worth, threads), 1);
}
