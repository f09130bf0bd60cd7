#include "stages_loop.h"

#include <stdatomic.h>
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "stages_views.h"

struct hop {
    gl_channel_id channel;
    unsigned vl;
};

/* The hop from a switch that has one port, and the turn at its end. */
struct leg {
    struct leg *next; /* NULL if there is no turn. */
    size_t turn;
    gl_channel_id channel;
    uint16_t injected;
    bool is_followed;
};

/* One thread's walk. */
struct walker {
    struct gl_loop_search *search;
    const struct gl_sl_view *view;
    _Atomic uint16_t *needs;
    uint16_t *carried; /* [2 * switch + port's index]: VLs followed so far. */
    struct hop *pending;
    size_t n_pending;
    struct leg *legs; /* By switch. */
};

struct gl_loop_search {
    const struct gl_snapshot *now;
    struct gl_row_in_transit *rows;
    struct gl_sl_views views;
    unsigned threads;
    struct walker *walkers;

    /* [VL in * n_port_pairs + turn]: the VLs out that it depends on. */
    _Atomic uint16_t *recorded, *of_stage;

    struct walker whole; /* With room for every channel. */
    int *dependants;     /* [channel * n_vls + VL] */
    struct gl_arena *memory;
};

/* Notes the dependency of 'hop' for out port 'port' of the switch that it
 * enters. Returns the VL there, or GL_DROP_VL if the packet goes no further. */
static inline unsigned pass(const struct walker *walker, struct hop hop,
                            unsigned port)
{
    const struct gl_fabric *fabric = walker->search->now->fabric;
    const struct gl_channel *in = &fabric->channels[hop.channel];
    size_t turn = gl_port_pair(fabric, in->to, in->to_port, port);
    unsigned vl = port == in->to_port ? GL_DROP_VL : walker->view->vl[turn];
    _Atomic uint16_t *needs =
        &walker->needs[hop.vl * fabric->n_port_pairs + turn];

    if (vl != GL_DROP_VL &&
        !(atomic_load_explicit(needs, memory_order_relaxed) >> vl & 1))
        atomic_fetch_or_explicit(needs, (uint16_t)(1U << vl),
                                 memory_order_relaxed);
    return vl;
}

static void carry(struct walker *walker, size_t slot, struct hop hop)
{
    if (hop.vl == GL_DROP_VL || walker->carried[slot] >> hop.vl & 1)
        return;
    walker->carried[slot] |= (uint16_t)(1U << hop.vl);
    walker->pending[walker->n_pending++] = hop;
}

/* Sends a packet that came by 'in', or from each end port if that is NULL, out
 * of both of the switch's ports. */
static inline void forward(struct walker *walker,
                           const struct gl_row_in_transit *row, gl_switch_id sw,
                           const struct hop *in)
{
    const struct gl_loop_search *search = walker->search;
    unsigned n_ports = row->ports[0][sw] == row->ports[1][sw] ? 1 : 2;

    for (unsigned i = 0; i < n_ports; i++) {
        unsigned port = row->ports[i][sw];
        gl_channel_id out = gl_channel_at(search->now->fabric, sw, port);
        size_t slot = 2 * (size_t)sw + i;

        if (out != GL_NONE && in)
            carry(walker, slot, (struct hop){out, pass(walker, *in, port)});
        else if (out != GL_NONE)
            GL_FOR_EACH_BIT (vl, walker->view->injected[out])
                carry(walker, slot, (struct hop){out, vl});
    }
}

static unsigned sls_sent(const struct gl_snapshot *now, gl_switch_id from,
                         const struct gl_end *to)
{
    if (!now->pair_sls || !to)
        return UINT16_MAX;

    unsigned sl =
        now->pair_sls[(size_t)to->sw * now->fabric->n_switches + from];

    return (1U << (sl + now->n_classes)) - (1U << sl);
}

static void walk_moving_routes(struct walker walker,
                               const struct gl_row_in_transit *row)
{
    const struct gl_loop_search *search = walker.search;
    const struct gl_fabric *fabric = search->now->fabric;
    uint32_t n = fabric->n_switches;

    walker.needs = row->has_arrived ? search->recorded : search->of_stage;
    memset(walker.carried, 0, sizeof(uint16_t) * 2 * n);
    for (gl_switch_id sw = 0; (sw = gl_next_moving(row, sw, n)) < n; sw++)
        if (sls_sent(search->now, sw, row->to) & walker.view->sls)
            forward(&walker, row, sw, NULL);
    for (size_t i = 0; i < walker.n_pending; i++)
        forward(&walker, row, fabric->channels[walker.pending[i].channel].to,
                &walker.pending[i]);
}

/* Records a turn for packets that come on 'vls'.  Returns their VL after it. */
static inline unsigned record_turn(const struct walker *walker, size_t turn,
                                   unsigned vls)
{
    const struct gl_loop_search *search = walker->search;
    _Atomic uint16_t *noted = &walker->view->noted[turn];
    unsigned after = walker->view->vl[turn];

    if (after != GL_DROP_VL &&
        vls & ~atomic_load_explicit(noted, memory_order_relaxed)) {
        *noted |= (uint16_t)vls;
        GL_FOR_EACH_BIT (vl, vls)
            search->recorded[vl * search->now->fabric->n_port_pairs + turn] |=
                (uint16_t)(1U << after);
    }
    return after;
}

/* Packets that take one turn go on alike, so a packet is followed only until it
 * has taken a turn from which another is followed. */
static void follow(const struct walker *walker, gl_switch_id sender)
{
    struct leg *leg = &walker->legs[sender];

    for (unsigned vls = leg->injected; leg->next; leg = leg->next) {
        unsigned vl = record_turn(walker, leg->turn, vls);

        if (vl == GL_DROP_VL ||
            (leg->is_followed && leg != &walker->legs[sender]))
            return;
        leg->is_followed = true;
        vls = 1U << vl;
    }
}

static void lay_legs(const struct walker *walker, const uint8_t *ports)
{
    const struct gl_fabric *fabric = walker->search->now->fabric;
    struct leg *legs = walker->legs;
    uint32_t n = fabric->n_switches;

    for (gl_switch_id sw = 0; sw < n; sw++)
        legs[sw] =
            (struct leg){.channel = gl_channel_at(fabric, sw, ports[sw])};
    for (struct leg *leg = legs; leg < legs + n; leg++) {
        const struct gl_channel *link =
            leg->channel == GL_NONE ? NULL : &fabric->channels[leg->channel];

        if (link && legs[link->to].channel != GL_NONE) {
            leg->next = &legs[link->to];
            leg->turn =
                gl_port_pair(fabric, link->to, link->to_port, ports[link->to]);
        }
    }
}

static void walk_still_routes(struct walker walker,
                              const struct gl_row_in_transit *row)
{
    const struct gl_snapshot *now = walker.search->now;
    uint32_t n = now->fabric->n_switches;

    for (gl_switch_id sw = 0; sw < n; sw++) {
        struct leg *leg = &walker.legs[sw];
        bool sends = leg->next && !(row->is_moving && row->is_moving[sw]) &&
                     sls_sent(now, sw, row->to) & walker.view->sls;

        leg->injected = sends ? walker.view->injected[leg->channel] : 0;
        leg->is_followed = leg->injected;
    }
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (walker.legs[sw].injected)
            follow(&walker, sw);
}

static void walk_row(void *context, unsigned worker, size_t item)
{
    const struct gl_loop_search *search = context;
    struct gl_row_in_transit *row = &search->rows[item];
    struct walker walker = search->walkers[worker];

    if (!row->is_recorded)
        lay_legs(&walker, row->ports[0]);
    for (walker.view = search->views.all;
         walker.view < search->views.all + search->views.count; walker.view++) {
        if (!row->is_recorded)
            walk_still_routes(walker, row);
        if (row->is_moving)
            walk_moving_routes(walker, row);
    }
    row->is_recorded = true;
    if (row->has_arrived)
        row->is_moving = NULL;
}

/* Floods the tree from every end port. */
static void walk_multicast(struct gl_loop_search *search,
                           const struct gl_sl_view *view)
{
    const struct gl_fabric *fabric = search->now->fabric;
    const bool *in_tree = search->now->multicast;
    struct walker walker = search->whole;

    walker.view = view;
    walker.needs = search->of_stage;
    memset(walker.carried, 0, fabric->n_channels * sizeof(*walker.carried));
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        GL_FOR_EACH_BIT (vl, in_tree[ch] ? view->injected[ch] : 0U)
            carry(&walker, ch, (struct hop){ch, vl});
    for (size_t i = 0; i < walker.n_pending; i++) {
        struct hop in = walker.pending[i];

        GL_FOR_EACH_OUT_CHANNEL (out, fabric, fabric->channels[in.channel].to)
            if (in_tree[out])
                carry(&walker, out,
                      (struct hop){out, pass(&walker, in,
                                             fabric->channels[out].from_port)});
    }
}

/* Adds 'step' to the dependants of all that 'hop' depends on, and lists in
 * 'freed' those that are left with none. */
static void count_dependants(const struct gl_loop_search *search,
                             struct hop hop, int step, int *dependants,
                             struct walker *freed)
{
    const struct gl_fabric *fabric = search->now->fabric;
    const struct gl_channel *in = &fabric->channels[hop.channel];
    size_t first = hop.vl * fabric->n_port_pairs +
                   gl_port_pair(fabric, in->to, in->to_port, 0);

    GL_FOR_EACH_OUT_CHANNEL (out, fabric, in->to) {
        size_t at = first + fabric->channels[out].from_port;

        GL_FOR_EACH_BIT (vl, search->recorded[at] | search->of_stage[at])
            if ((dependants[out * search->views.n_vls + vl] += step) == 0)
                freed->pending[freed->n_pending++] = (struct hop){out, vl};
    }
}

/* Peels off the buffers that nobody depends on.  A loop is what remains. */
static gl_channel_id peel(struct gl_loop_search *search)
{
    unsigned n_vls = search->views.n_vls;
    uint32_t count = search->now->fabric->n_channels * n_vls;
    int *dependants =
        memset(search->dependants, 0, count * sizeof(*dependants));
    struct walker freed = search->whole;

    for (uint32_t i = 0; i < count; i++)
        count_dependants(search, (struct hop){i / n_vls, i % n_vls}, 1,
                         dependants, &freed);
    for (uint32_t i = 0; i < count; i++)
        if (!dependants[i])
            freed.pending[freed.n_pending++] =
                (struct hop){i / n_vls, i % n_vls};
    for (size_t i = 0; i < freed.n_pending; i++)
        count_dependants(search, freed.pending[i], -1, dependants, &freed);
    for (uint32_t i = 0; i < count; i++)
        if (dependants[i])
            return i / n_vls;
    return GL_NONE;
}

static size_t size_of_needs(const struct gl_loop_search *search)
{
    return search->now->fabric->n_port_pairs * search->views.n_vls *
           sizeof(*search->recorded);
}

gl_channel_id gl_find_loop_in_transit(struct gl_loop_search *search)
{
    const struct gl_snapshot *now = search->now;

    memset(search->of_stage, 0, size_of_needs(search));
    gl_parallel_for(search->threads, now->n_rows, walk_row, search);
    for (unsigned i = 0; now->multicast && i < search->views.count; i++)
        if (search->views.all[i].sls & now->multicast_sls)
            walk_multicast(search, &search->views.all[i]);
    return peel(search);
}

void gl_erase_record(struct gl_loop_search *search)
{
    memset(search->recorded, 0, size_of_needs(search));
    for (unsigned i = 0; i < search->views.count; i++)
        memset(search->views.all[i].noted, 0,
               size_of_needs(search) / search->views.n_vls);
    for (uint32_t row = 0; row < search->now->n_rows; row++)
        search->rows[row].is_recorded = false;
}

static struct walker new_walker(struct gl_loop_search *search, size_t n_slots)
{
    return (struct walker){
        .search = search,
        .legs =
            GL_NEW(search->memory, search->now->fabric->n_switches, struct leg),
        .carried = GL_NEW(search->memory, n_slots, uint16_t),
        .pending =
            GL_NEW(search->memory, n_slots * search->views.n_vls, struct hop)};
}

struct gl_loop_search *gl_loop_search_create(const struct gl_snapshot *now,
                                             struct gl_row_in_transit *rows,
                                             unsigned threads,
                                             struct gl_arena *memory)
{
    struct gl_loop_search *search = GL_NEW(memory, 1, struct gl_loop_search);
    size_t n_channels = now->fabric->n_channels;

    if (!search)
        return NULL;
    *search = (struct gl_loop_search){now, rows, .threads = threads,
                                      .memory = memory};
    if (!gl_find_sl_views(&search->views, now, memory))
        return NULL;
    search->recorded = gl_arena_alloc(memory, size_of_needs(search), 1);
    search->of_stage = gl_arena_reserve(memory, size_of_needs(search), 1);
    search->dependants = GL_NEW(memory, n_channels * search->views.n_vls, int);
    search->whole = new_walker(search, n_channels);
    search->walkers = GL_NEW(memory, threads, struct walker);
    for (unsigned i = 0; search->walkers && i < threads; i++)
        search->walkers[i] =
            new_walker(search, 2 * (size_t)now->fabric->n_switches);
    return memory->failed ? NULL : search;
}
