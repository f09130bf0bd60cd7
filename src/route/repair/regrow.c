/* Cuts off the branches that hung on lost wires and grows them again, nearest
 * switches first.  The first row of each switch comes before its others, which
 * can then always follow it. */
#include <math.h>

#include "base/util.h"
#include "wires.h"

/* Room in the layers is kept for the switches that cannot do without. */
#define NEW_TURNS_PRICE 100.0F

/* Beyond that, a thorough repair is quicker. */
#define REGROWTH_EFFORT 16.0F

struct eviction {
    gl_arc_id in, out;
    gl_states states;
};

struct regrowth {
    struct gl_wires *wires;
    struct gl_forest firsts;
    gl_channel_id *lost;
    uint32_t n_lost;
    struct eviction *evicted;
    uint32_t n_evicted;

    /* The unrouted switches of the row at hand, and by switch their ports. */
    gl_switch_id *waiting;
    uint32_t n_waiting;
    uint8_t *old_port;
};

static void unroute_branch(struct regrowth *work, const struct gl_tree *row,
                           uint32_t count)
{
    struct gl_wires *wires = work->wires;

    for (uint32_t i = 0; i < count; i++)
        gl_add_flow(wires, row, wires->branch[i],
                    -gl_own_flow(wires, row, wires->branch[i]));
    for (uint32_t i = 0; i < count; i++) {
        gl_switch_id sw = wires->branch[i];

        work->waiting[work->n_waiting++] = sw;
        work->old_port[sw] = row->exits[sw];
        row->exits[sw] = GL_NO_PORT;
    }
}

static void cut_at_lost_wires(struct regrowth *work, const struct gl_tree *row)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < work->n_lost; i++) {
        const struct gl_wire *lost = &work->wires->all[work->lost[i]];

        if (row->exits[lost->from] == lost->port)
            count = gl_list_branch(work->wires, row, lost->from, count);
    }
    work->n_waiting = 0;
    unroute_branch(work, row, count);
}

static bool leaves_by(const struct gl_wires *wires, const struct gl_tree *row,
                      gl_arc_id arc)
{
    gl_switch_id sw = wires->run->graph->arcs[arc].from;

    return sw != row->root && row->exits[sw] != GL_NO_PORT &&
           gl_wire_from(wires, row, sw)->arc == arc;
}

static void cut_at_evicted_turns(struct regrowth *work,
                                 const struct gl_tree *row)
{
    struct gl_wires *wires = work->wires;

    wires->effort -= work->n_evicted;
    for (uint32_t i = 0; i < work->n_evicted; i++) {
        struct eviction turn = work->evicted[i];

        if (!leaves_by(wires, row, turn.in) || !leaves_by(wires, row, turn.out))
            continue;

        gl_switch_id top = wires->run->graph->arcs[turn.in].from;
        uint32_t count = gl_list_branch(wires, row, top, 0);

        gl_sum_branch(wires, row, count);
        if (wires->needs[top] & turn.states)
            unroute_branch(work, row, count);
    }
}

static bool attach(const struct regrowth *work, const struct gl_tree *row,
                   gl_switch_id sw, unsigned most_hops)
{
    struct gl_wires *wires = work->wires;
    const struct gl_request request = {.sw = sw,
                                       .flow = gl_own_flow(wires, row, sw),
                                       .needs = gl_own_needs(wires, row, sw),
                                       .most_hops = most_hops,
                                       .most_price = INFINITY,
                                       .new_turns_price = NEW_TURNS_PRICE,
                                       .favourite = work->old_port[sw]};

    if (!gl_choose_port(wires, row, &request))
        return false;
    gl_add_flow(wires, row, sw, request.flow);
    return true;
}

/* Returns whether the row is whole. */
static bool grow(struct regrowth *work, const struct gl_tree *row)
{
    const struct gl_hops *all_hops = work->wires->run->graph->hops;
    const uint8_t *hops = gl_hops_to(all_hops, row->root);
    unsigned longest = 2U * all_hops->diameter + 2;

    for (unsigned length = 1; work->n_waiting && length <= longest; length++) {
        uint32_t left = 0;

        for (uint32_t i = 0; i < work->n_waiting; i++) {
            gl_switch_id sw = work->waiting[i];

            if (row->exits[sw] == GL_NO_PORT &&
                (hops[sw] > length || !attach(work, row, sw, length)))
                work->waiting[left++] = sw;
        }
        work->n_waiting = left;
    }
    return !work->n_waiting;
}

/* Puts 'stuck' on its path in 'first'.  No such path is cut again, so in the
 * end all switches have one. */
static void follow_first(struct regrowth *work, const struct gl_tree *row,
                         gl_switch_id stuck)
{
    struct gl_wires *wires = work->wires;
    const struct gl_tree *first = &work->firsts.trees[row->root];
    uint32_t count = 0;

    for (gl_switch_id sw = stuck; sw != row->root;
         sw = gl_wire_from(wires, first, sw)->to)
        if (row->exits[sw] != first->exits[sw] && row->exits[sw] != GL_NO_PORT)
            unroute_branch(work, row, gl_list_branch(wires, row, sw, 0));
    for (gl_switch_id sw = stuck; row->exits[sw] == GL_NO_PORT;
         sw = gl_wire_from(wires, first, sw)->to) {
        wires->branch[count++] = sw;
        row->exits[sw] = first->exits[sw];
    }
    for (uint32_t i = 0; i < count; i++)
        gl_add_flow(wires, row, wires->branch[i],
                    gl_own_flow(wires, row, wires->branch[i]));
}

static bool list_evicted_turns(struct regrowth *work, const gl_states *before)
{
    struct gl_run *run = work->wires->run;
    const struct gl_graph *graph = run->graph;
    const gl_states *allowed = run->layers->allowed;
    size_t count = 0;

    for (gl_turn_id turn = 0; turn < graph->n_turns; turn++)
        count += (before[turn] & ~allowed[turn]) != 0;
    work->evicted = GL_NEW(&run->memory, count, struct eviction);
    for (gl_arc_id in = 0; work->evicted && count && in < graph->n_arcs; in++) {
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to) {
            gl_turn_id turn = gl_turn(graph, in, out);
            gl_states states = before[turn] & (gl_states)~allowed[turn];

            if (states)
                work->evicted[work->n_evicted++] =
                    (struct eviction){in, out, states};
        }
    }
    return work->evicted != NULL;
}

/* Those next to the fault have the least choice, so they come first. */
static bool regrow_firsts(struct regrowth *work)
{
    struct gl_run *run = work->wires->run;
    const struct gl_hops *all_hops = run->graph->hops;
    gl_channel_id fault =
        work->lost[work->wires->is_retry ? work->n_lost - 1 : 0];
    const uint8_t *hops = gl_hops_to(all_hops, work->wires->all[fault].from);
    bool are_whole = true;

    for (unsigned distance = 0; distance <= all_hops->diameter; distance++) {
        for (gl_switch_id root = 0; root < work->firsts.n_trees; root++) {
            if (hops[root] == distance) {
                cut_at_lost_wires(work, &work->firsts.trees[root]);
                are_whole &= grow(work, &work->firsts.trees[root]);
            }
        }
    }
    if (are_whole && !run->span_is_wished)
        return true;

    const gl_states *before =
        GL_COPY(&run->memory, run->graph->n_turns, run->layers->allowed);

    return before && gl_unstick(work->wires, &work->firsts) &&
           list_evicted_turns(work, before);
}

static bool regrow_other(struct regrowth *work, const struct gl_tree *row)
{
    cut_at_lost_wires(work, row);
    cut_at_evicted_turns(work, row);
    while (work->wires->effort > 0 && !grow(work, row))
        follow_first(work, row, work->waiting[0]);
    return work->wires->effort > 0;
}

static bool is_first(const struct gl_forest *rows, uint32_t i)
{
    return i == 0 || rows->trees[i].root != rows->trees[i - 1].root;
}

bool gl_regrow(struct gl_wires *wires, const struct gl_forest *rows)
{
    struct gl_arena *memory = &wires->run->memory;
    uint32_t n = wires->before->n_switches;
    struct regrowth work = {
        .wires = wires,
        .firsts = {GL_NEW(memory, n, struct gl_tree), n},
        .lost = GL_NEW(memory, wires->before->n_channels, gl_channel_id),
        .waiting = GL_NEW(memory, n, gl_switch_id),
        .old_port = GL_NEW(memory, n, uint8_t),
    };

    if (memory->failed)
        return false;
    for (gl_channel_id ch = 0; ch < wires->before->n_channels; ch++)
        if (wires->all[ch].arc == GL_NONE)
            work.lost[work.n_lost++] = ch;
    for (uint32_t i = 0; i < rows->n_trees; i++)
        if (is_first(rows, i))
            work.firsts.trees[rows->trees[i].root] = rows->trees[i];
    gl_renew_wire_effort(wires, REGROWTH_EFFORT);
    if (work.n_lost && !regrow_firsts(&work))
        return false;
    for (uint32_t i = 0; i < rows->n_trees; i++)
        if (!is_first(rows, i) && !regrow_other(&work, &rows->trees[i]))
            return false;
    return true;
}
