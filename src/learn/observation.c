#include "observation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* Where flows collide, about a third of the links carry none, and so show the
 * background alone.  Where all is well none does, hence the upper limit. */
#define EMPTY_LINKS 0.15
#define MOST_BACKGROUND 0.6F

static float *average(const float *samples, size_t count, float unknown,
                      struct gl_arena *memory)
{
    float *means = GL_NEW(memory, count, float);

    for (size_t i = 0; means && i < count; i++) {
        float sum = 0, n_known = 0;

        for (size_t k = 0; k < GL_SAMPLES_A_WINDOW; k++) {
            if (!isnan(samples[k * count + i])) {
                sum += samples[k * count + i];
                n_known++;
            }
        }
        means[i] = n_known > 0 ? sum / n_known : unknown;
    }
    return means;
}

/* Returns how many channels it lists.  The tables may have loops and gaps. */
static size_t list_tree(const struct gl_fabric *fabric, const uint8_t *ports,
                        bool *is_listed, gl_channel_id *hops)
{
    size_t count = 0;

    memset(is_listed, 0, fabric->n_switches);
    for (gl_switch_id start = 0; start < fabric->n_switches; start++) {
        size_t first = count;

        for (gl_switch_id sw = start;
             fabric->switches[start].n_hosts && !is_listed[sw];) {
            gl_channel_id ch = gl_channel_at(fabric, sw, ports[sw]);

            is_listed[sw] = true;
            if (ch != GL_NONE)
                sw = fabric->channels[hops[count++] = ch].to;
        }
        for (size_t last = count; first + 1 < last; first++) {
            gl_channel_id ch = hops[--last];

            hops[last] = hops[first];
            hops[first] = ch;
        }
    }
    return count;
}

static void list_trees(struct gl_observation *seen,
                       const struct gl_fabric *fabric,
                       const struct gl_routing *routing,
                       struct gl_arena *scratch)
{
    bool *is_listed = GL_NEW(scratch, fabric->n_switches, bool);
    gl_channel_id *hops = gl_arena_reserve(
        scratch, (size_t)fabric->n_hosts * fabric->n_switches, sizeof(*hops));
    size_t count = 0;

    if (scratch->failed)
        return;
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        if (end->port && gl_is_receiving(seen, id))
            count += list_tree(fabric, gl_ports_to(routing, end->first_row),
                               is_listed, hops + count);
        seen->first_hop[id + 1] = count;
    }
    seen->hops = GL_COPY(&seen->memory, count, hops);
}

static void spread_uniformly(struct gl_observation *seen,
                             const struct gl_fabric *fabric,
                             struct gl_arena *scratch)
{
    float *sent = GL_NEW(scratch, fabric->n_switches, float), total = 0;
    float *passing = GL_NEW(scratch, fabric->n_switches, float);

    if (scratch->failed)
        return;
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        sent[fabric->ends[id].sw] += seen->sent[id];
        total += seen->sent[id];
    }
    for (gl_end_id id = 0; total > 0 && id < fabric->n_ends; id++) {
        memcpy(passing, sent, fabric->n_switches * sizeof(*sent));
        for (size_t i = seen->first_hop[id + 1]; i-- > seen->first_hop[id];) {
            const struct gl_channel *hop = &fabric->channels[seen->hops[i]];

            passing[hop->to] += passing[hop->from];
            seen->uniform[seen->hops[i]] +=
                passing[hop->from] * seen->received[id] / total;
        }
    }
}

static int by_value(const void *left, const void *right)
{
    return GL_COMPARE(*(const float *)left, *(const float *)right);
}

static void find_background(struct gl_observation *seen,
                            const struct gl_fabric *fabric,
                            struct gl_arena *scratch)
{
    float *ratios = GL_NEW(scratch, fabric->n_channels + 1, float);
    size_t count = 0;

    if (!ratios)
        return;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        if (seen->uniform[ch] >= GL_IDLE_RATE && !isnan(seen->load[ch]))
            ratios[count++] = seen->load[ch] / seen->uniform[ch];
    qsort(ratios, count, sizeof(*ratios), by_value);
    seen->background =
        fminf(ratios[(size_t)(EMPTY_LINKS * (double)count)], MOST_BACKGROUND);
}

/* A sample that is missing counts as the port's mean. */
static void *list_by_end(const float *samples, const float *means,
                         size_t n_ends, struct gl_arena *memory)
{
    float *list = GL_NEW(memory, n_ends * GL_SAMPLES_A_WINDOW, float);

    for (size_t id = 0; !memory->failed && id < n_ends; id++)
        for (size_t k = 0; k < GL_SAMPLES_A_WINDOW; k++)
            list[id * GL_SAMPLES_A_WINDOW + k] = isnan(samples[k * n_ends + id])
                                                     ? means[id]
                                                     : samples[k * n_ends + id];
    return list;
}

/* A rank of a collective sends what it receives, so the rest is noise. */
static void find_jitter(struct gl_observation *seen,
                        const struct gl_fabric *fabric,
                        struct gl_arena *scratch)
{
    float *distances = GL_NEW(scratch, fabric->n_ends + 1, float);
    size_t count = 0;

    if (!distances)
        return;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (gl_is_receiving(seen, id))
            distances[count++] = gl_distance(seen, id, id);
    qsort(distances, count, sizeof(*distances), by_value);
    seen->jitter = distances[count / 2] + GL_IDLE_RATE * GL_IDLE_RATE;
}

void gl_observe(struct gl_observation *seen, const struct gl_fabric *fabric,
                const struct gl_routing *routing,
                const struct gl_window *window)
{
    struct gl_arena *memory = &seen->memory, scratch = {0};

    seen->load = average(window->channels, fabric->n_channels, NAN, memory);
    seen->sent = average(window->sent, fabric->n_ends, 0, memory);
    seen->received = average(window->received, fabric->n_ends, 0, memory);
    seen->sent_when =
        list_by_end(window->sent, seen->sent, fabric->n_ends, memory);
    seen->received_when =
        list_by_end(window->received, seen->received, fabric->n_ends, memory);
    seen->uniform = GL_NEW(memory, fabric->n_channels, float);
    seen->first_hop = GL_NEW(memory, fabric->n_ends + 1, size_t);
    if (!memory->failed)
        list_trees(seen, fabric, routing, &scratch);
    if (seen->hops) {
        spread_uniformly(seen, fabric, &scratch);
        find_background(seen, fabric, &scratch);
        find_jitter(seen, fabric, &scratch);
    }
    memory->failed |= scratch.failed;
    gl_arena_release(&scratch);
}

double gl_likeness(const struct gl_fabric *fabric,
                   const struct gl_observation *a,
                   const struct gl_observation *b)
{
    double both = 0, first = 0, second = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        double x = a->load[ch] - a->uniform[ch];
        double y = b->load[ch] - b->uniform[ch];

        if (!isnan(x + y)) {
            both += x * y;
            first += x * x;
            second += y * y;
        }
    }
    return both > 0 ? both / sqrt(first * second) : 0;
}
