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
    if (history)
        gl_arena_release(&history->memory);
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
    if (history) {
        if (old)
            copy_old(history, old, merger.of_old);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            copy_switch(history, fabric, routing, merger.of_today, sw);
        history->fold = routing->fold;
        history->n_classes = routing->n_classes;
        history->safe_on_any_sl = routing->safe_on_any_sl;
    }
    gl_arena_release(&scratch);
    return history;
}
