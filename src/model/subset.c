#include "model/subset.h"

#include <string.h>

void gl_subset_init(struct gl_subset *subset, const struct gl_fabric *whole,
                    struct gl_arena *memory)
{
    *subset = (struct gl_subset){
        .whole = whole,
        .switches = GL_NEW(memory, whole->n_switches, gl_switch_id),
        .channels = GL_NEW(memory, whole->n_channels, gl_channel_id),
        .ends = GL_NEW(memory, whole->n_ends, gl_end_id),
        .rows = GL_NEW(memory, whole->n_rows, uint32_t)};
}

/* Both fabrics are in the same order.  Each of these returns how many of the
 * part's it has found. */
static uint32_t match_switches(const struct gl_subset *subset)
{
    const struct gl_fabric *whole = subset->whole, *part = subset->part;
    gl_switch_id next = 0;

    for (gl_switch_id sw = 0; sw < whole->n_switches; sw++)
        subset->switches[sw] =
            next < part->n_switches &&
                    part->switches[next].guid == whole->switches[sw].guid &&
                    part->switches[next].n_ports == whole->switches[sw].n_ports
                ? next++
                : GL_NONE;
    return next;
}

static bool is_same_channel(const struct gl_subset *subset,
                            const struct gl_channel *was,
                            const struct gl_channel *is)
{
    return subset->switches[was->from] == is->from &&
           subset->switches[was->to] == is->to &&
           was->from_port == is->from_port && was->to_port == is->to_port &&
           was->rate == is->rate;
}

static uint32_t match_channels(const struct gl_subset *subset)
{
    const struct gl_fabric *whole = subset->whole, *part = subset->part;
    gl_channel_id next = 0;

    for (gl_channel_id ch = 0; ch < whole->n_channels; ch++)
        subset->channels[ch] =
            next < part->n_channels &&
                    is_same_channel(subset, &whole->channels[ch],
                                    &part->channels[next])
                ? next++
                : GL_NONE;
    return next;
}

static bool is_same_end(const struct gl_subset *subset,
                        const struct gl_end *was, const struct gl_end *is)
{
    return subset->switches[was->sw] == is->sw && was->port == is->port &&
           was->guid == is->guid && was->lid == is->lid &&
           was->n_lids == is->n_lids && was->is_aggregator == is->is_aggregator;
}

static uint32_t match_ends(const struct gl_subset *subset)
{
    const struct gl_fabric *whole = subset->whole, *part = subset->part;
    gl_end_id next = 0;

    for (gl_end_id id = 0; id < whole->n_ends; id++) {
        const struct gl_end *end = &whole->ends[id];
        bool is_there =
            next < part->n_ends && is_same_end(subset, end, &part->ends[next]);

        for (unsigned i = 0; i < end->n_lids; i++)
            subset->rows[end->first_row + i] =
                is_there ? part->ends[next].first_row + i : GL_NONE;
        subset->ends[id] = is_there ? next++ : GL_NONE;
    }
    return next;
}

bool gl_subset_match(struct gl_subset *subset, const struct gl_fabric *part)
{
    subset->part = part;
    return match_switches(subset) == part->n_switches &&
           match_channels(subset) == part->n_channels &&
           match_ends(subset) == part->n_ends;
}

/* Switches that are neighbours in both numberings. */
struct run {
    gl_switch_id from, to;
    uint32_t count;
};

/* Ends the list with an empty run. */
static void list_runs(const struct gl_subset *subset, struct run *run)
{
    for (gl_switch_id sw = 0; sw < subset->whole->n_switches; sw++) {
        if (subset->switches[sw] == GL_NONE)
            run += run->count > 0;
        else if (!run->count++)
            *run = (struct run){sw, subset->switches[sw], 1};
    }
}

/* For tables with a column for each switch.  'rows' gives each row's place. */
static void copy_table(const struct gl_subset *subset, const struct run *runs,
                       uint8_t *to, const uint8_t *from, const uint32_t *rows,
                       uint32_t n_rows)
{
    size_t width = subset->part->n_switches;

    for (uint32_t i = 0; i < n_rows; i++, from += subset->whole->n_switches)
        for (const struct run *run = runs; rows[i] != GL_NONE && run->count;
             run++)
            memcpy(to + rows[i] * width + run->to, from + run->from,
                   run->count);
}

static void copy_sl2vl(const struct gl_subset *subset, gl_sl2vl *to,
                       const gl_sl2vl *from)
{
    for (gl_switch_id sw = 0; sw < subset->whole->n_switches; sw++) {
        size_t width = subset->whole->switches[sw].n_ports + 1U;

        if (subset->switches[sw] != GL_NONE)
            memcpy(to + gl_port_pair(subset->part, subset->switches[sw], 0, 0),
                   from + gl_port_pair(subset->whole, sw, 0, 0),
                   width * width * sizeof(*to));
    }
}

/* Leaves failure in the routing's memory. */
static void narrow_sls(const struct gl_subset *subset, const struct run *runs,
                       struct gl_routing *routing)
{
    const struct gl_fabric *part = subset->part;
    const uint8_t *sls = routing->sls;
    const gl_sl2vl *folded = routing->folded_sl2vl;

    routing->sls =
        gl_arena_reserve(&routing->memory, part->n_switches, part->n_switches);
    if (folded)
        routing->folded_sl2vl = gl_arena_reserve(
            &routing->memory, part->n_port_pairs, sizeof(gl_sl2vl));
    if (routing->memory.failed)
        return;
    copy_table(subset, runs, routing->sls, sls, subset->switches,
               subset->whole->n_switches);
    if (folded)
        copy_sl2vl(subset, routing->folded_sl2vl, folded);
}

struct gl_routing *gl_subset_routing(const struct gl_subset *subset,
                                     struct gl_routing *routing,
                                     const uint8_t *ports, struct gl_error *err)
{
    const struct gl_fabric *whole = subset->whole, *part = subset->part;
    struct gl_routing *share = gl_routing_derive(routing, part, err);

    if (!share)
        return NULL;

    struct run *runs =
        GL_NEW(&share->memory, whole->n_switches + 1, struct run);

    if (runs) {
        list_runs(subset, runs);
        copy_table(subset, runs, share->ports, ports, subset->rows,
                   whole->n_rows);
        if (part->n_switches < whole->n_switches)
            narrow_sls(subset, runs, share);
    }
    if (!share->memory.failed)
        return share;
    gl_routing_free(share);
    gl_fail_memory(err, "the forwarding tables");
    return NULL;
}
