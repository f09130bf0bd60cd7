#include "model/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* Replaced switches never return.  The absent are forgotten once they outnumber
 * the present by far and by this many, but only while new ones keep coming: an
 * outage alone, however large, forgets nothing. */
enum { MOST_ABSENT = 4096 };

struct gl_history *gl_history_create(uint32_t n_switches, struct gl_error *err)
{
    size_t n = n_switches;
    struct gl_arena memory = {0};
    struct gl_history *history = GL_NEW(&memory, 1, struct gl_history);
    struct gl_history empty = {
        .n_switches = n_switches,
        .guids = GL_NEW(&memory, n, uint64_t),
        .sls = GL_NEW_UNSET(&memory, n * n, uint8_t),
        .ports = GL_NEW_UNSET(&memory, n * n, uint8_t),
        .multicast_ports = GL_NEW_UNSET(&memory, n, uint8_t),
        .axes = GL_NEW_UNSET(&memory, n * GL_PORT_SLOTS, uint8_t),
        .n_ports = GL_NEW(&memory, n, uint8_t),
        .first_lane = GL_NEW(&memory, n + 1, size_t),
        .lanes = GL_NEW(&memory, 0, uint8_t),
        .n_classes = 1,
    };

    if (!history || memory.failed) {
        gl_arena_release(&memory);
        gl_fail_memory(err, "the record of SLs");
        return NULL;
    }
    *history = empty;
    history->memory = memory;
    return history;
}

void gl_history_free(struct gl_history *history)
{
    if (history && history->n_sharers-- == 0)
        gl_arena_release(&history->memory);
}

bool gl_history_add_lanes(struct gl_history *history, struct gl_error *err)
{
    for (uint32_t sw = 0; sw < history->n_switches; sw++)
        history->first_lane[sw + 1] =
            history->first_lane[sw] +
            (size_t)history->n_ports[sw] * history->n_ports[sw];
    history->lanes = GL_NEW_UNSET(
        &history->memory, history->first_lane[history->n_switches], uint8_t);
    return history->lanes || gl_fail_memory(err, "the record of SLs");
}

unsigned gl_history_count_lanes(const struct gl_history *history)
{
    uint8_t count = 0;

    for (size_t i = 0; i < history->first_lane[history->n_switches]; i++) {
        uint8_t through = (uint8_t)(history->lanes[i] + 1);

        count = GL_MAX(count, through);
    }
    return count;
}

static int ascending(const void *left, const void *right)
{
    return GL_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

uint32_t gl_history_find(const struct gl_history *history, uint64_t guid)
{
    const uint64_t *found = bsearch(&guid, history->guids, history->n_switches,
                                    sizeof(guid), ascending);

    return found ? (uint32_t)(found - history->guids) : GL_NONE;
}

/* Where the old history's switches and today's go in the new history. */
struct merger {
    uint32_t *of_old, *of_today, count;
};

static void merge_guids(struct merger *merger, const struct gl_history *old,
                        const struct gl_fabric *fabric, bool keep_absent)
{
    uint32_t n_old = old ? old->n_switches : 0, i = 0;

    merger->count = 0;
    for (gl_switch_id sw = 0; sw <= fabric->n_switches; sw++) {
        bool past_end = sw == fabric->n_switches;

        for (; i < n_old &&
               (past_end || old->guids[i] < fabric->switches[sw].guid);
             i++)
            merger->of_old[i] = keep_absent ? merger->count++ : GL_NONE;
        if (past_end)
            break;
        if (i < n_old && old->guids[i] == fabric->switches[sw].guid)
            merger->of_old[i++] = merger->count;
        merger->of_today[sw] = merger->count++;
    }
}

static void copy_old(struct gl_history *history, const struct gl_history *old,
                     const uint32_t *place)
{
    size_t n = history->n_switches, n_old = old->n_switches;

    for (size_t a = 0; a < n_old; a++) {
        if (place[a] == GL_NONE)
            continue;
        history->guids[place[a]] = old->guids[a];
        history->multicast_ports[place[a]] = old->multicast_ports[a];
        memcpy(history->axes + (size_t)place[a] * GL_PORT_SLOTS,
               old->axes + a * GL_PORT_SLOTS, GL_PORT_SLOTS);
        for (size_t b = 0; b < n_old; b++) {
            if (place[b] != GL_NONE) {
                history->sls[place[a] * n + place[b]] = old->sls[a * n_old + b];
                history->ports[place[a] * n + place[b]] =
                    old->ports[a * n_old + b];
            }
        }
    }
}

/* The routes to the switch's first LID, or NULL if it has none. */
static const uint8_t *ports_to(const struct gl_fabric *fabric,
                               const struct gl_routing *routing,
                               gl_switch_id sw)
{
    if (fabric->first_end[sw] == fabric->first_end[sw + 1])
        return NULL;
    return gl_ports_to(routing, fabric->ends[fabric->first_end[sw]].first_row);
}

static void copy_switch(struct gl_history *history,
                        const struct gl_fabric *fabric,
                        const struct gl_routing *routing, const uint32_t *place,
                        gl_switch_id to)
{
    size_t n = history->n_switches, number = place[to];
    const uint8_t *ports = ports_to(fabric, routing, to);
    gl_channel_id to_parent = routing->multicast_parent[to];

    history->guids[number] = fabric->switches[to].guid;
    history->multicast_ports[number] =
        to_parent == GL_NONE ? GL_NO_PORT
                             : fabric->channels[to_parent].from_port;
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, to)
        history->axes[number * GL_PORT_SLOTS + fabric->channels[ch].from_port] =
            routing->axis_of_channel ? routing->axis_of_channel[ch]
                                     : GL_NO_AXIS;
    for (gl_switch_id from = 0; ports && from < fabric->n_switches; from++) {
        if (ports[from] != GL_NO_PORT &&
            fabric->first_end[from] < fabric->first_end[from + 1]) {
            history->ports[number * n + place[from]] = ports[from];
            history->sls[number * n + place[from]] =
                gl_pair_sl(routing, to, from);
        }
    }
}

static uint8_t *lane_at(const struct gl_history *history, uint32_t sw,
                        unsigned in, unsigned out)
{
    return &history->lanes[history->first_lane[sw] +
                           (size_t)(in - 1) * history->n_ports[sw] + out - 1];
}

/* Returns whether the lanes that were known stay the same. */
static bool copy_lanes(struct gl_history *history,
                       const struct gl_fabric *fabric,
                       const struct gl_routing *routing, const uint32_t *place)
{
    unsigned sl = gl_pair_sl(routing, 0, 0);
    bool is_same = true;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        gl_switch_id sw = fabric->channels[ch].from;
        unsigned out = fabric->channels[ch].from_port;
        unsigned first = gl_vl_of(gl_sl2vl_at(fabric, routing, sw, 0, out), sl);

        GL_FOR_EACH_OUT_CHANNEL (back, fabric, sw) {
            unsigned in = fabric->channels[back].from_port;
            unsigned vl =
                gl_vl_of(gl_sl2vl_at(fabric, routing, sw, in, out), sl);
            uint8_t *known = lane_at(history, place[sw], in, out);
            uint8_t lane = (uint8_t)(vl < first || vl == GL_DROP_VL
                                         ? 0
                                         : (vl - first) / routing->n_classes);

            is_same &= *known == lane || *known == GL_NO_LANE;
            *known = lane;
        }
    }
    return is_same;
}

/* The lanes of parts that are away last as long as all others do. */
static bool record_lanes(struct gl_history *history,
                         const struct gl_history *old,
                         const struct gl_fabric *fabric,
                         const struct gl_routing *routing,
                         const struct merger *merger, struct gl_error *err)
{
    uint32_t n_old = old ? old->n_switches : 0;

    for (uint32_t i = 0; i < n_old; i++)
        if (merger->of_old[i] != GL_NONE)
            history->n_ports[merger->of_old[i]] = old->n_ports[i];
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        uint8_t *n_ports = &history->n_ports[merger->of_today[sw]];

        *n_ports = GL_MAX(*n_ports, fabric->switches[sw].n_ports);
    }
    if (!gl_history_add_lanes(history, err))
        return false;
    for (uint32_t i = 0; i < n_old; i++)
        for (unsigned in = 1;
             merger->of_old[i] != GL_NONE && in <= old->n_ports[i]; in++)
            memcpy(lane_at(history, merger->of_old[i], in, 1),
                   lane_at(old, i, in, 1), old->n_ports[i]);
    if (!copy_lanes(history, fabric, routing, merger->of_today)) {
        memset(history->lanes, GL_NO_LANE,
               history->first_lane[history->n_switches]);
        copy_lanes(history, fabric, routing, merger->of_today);
    }
    return true;
}

struct gl_history *gl_history_record(const struct gl_history *old,
                                     const struct gl_fabric *fabric,
                                     const struct gl_routing *routing,
                                     struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct gl_history *history = NULL;
    uint32_t n_old = old ? old->n_switches : 0;
    struct merger merger = {
        .of_old = GL_NEW(&scratch, n_old, uint32_t),
        .of_today = GL_NEW(&scratch, fabric->n_switches, uint32_t),
    };

    if (scratch.failed) {
        gl_fail_memory(err, "the record of SLs");
    } else {
        merge_guids(&merger, old, fabric, true);
        if (merger.count > n_old &&
            merger.count > 2 * fabric->n_switches + MOST_ABSENT)
            merge_guids(&merger, old, fabric, false);
        history = gl_history_create(merger.count, err);
    }
    if (history && routing->fold == GL_FOLD_BY_TURN && fabric->n_switches &&
        !record_lanes(history, old, fabric, routing, &merger, err)) {
        gl_history_free(history);
        history = NULL;
    }
    if (history) {
        if (old)
            copy_old(history, old, merger.of_old);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            copy_switch(history, fabric, routing, merger.of_today, sw);
        history->fold = routing->fold;
        history->n_classes = routing->n_classes;

        /* What an island allows says nothing of the clients on the rest. */
        history->safe_on_any_sl =
            routing->safe_on_any_sl &&
            (2 * fabric->n_switches >= n_old || old->safe_on_any_sl);
    }
    gl_arena_release(&scratch);
    return history;
}
