#include "stages_loop.h"

#include <stdatomic.h>
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

/* The SL2VL tables as one SL sees them, and the others that it stands for. */
struct view {
    unsigned sls;
    uint8_t *vl;        /* By gl_port_pair(). */
    uint16_t *injected; /* By channel: the VLs that end ports put on it. */
};

struct hop {
    gl_channel_id channel;
    unsigned vl;
};

/* One thread's walk. */
struct walker {
    struct gl_loop_search *search;
    const struct view *view;
    uint16_t *carried; /* [2 * switch + port's index]: VLs followed so far. */
    struct hop *pending;
    size_t n_pending;
};

struct gl_loop_search {
    const struct gl_snapshot *now;
    struct gl_row_in_transit *rows;
    enum gl_row_state walking; /* The rows whose turn it is. */
    struct view views[GL_N_SLS];
    unsigned n_views, n_vls, threads;
    struct walker *walkers;

    /* [VL in * n_port_pairs + turn]: the VLs out that it waits for. */
    _Atomic uint16_t *needs, *recorded, *of_stage;

    struct walker whole; /* With room for every channel. */
    int *waiters;        /* [channel * n_vls + VL] */
    struct gl_arena *memory;
};

static bool mapped_alike(const struct gl_snapshot *now, unsigned a, unsigned b)
{
    const struct gl_fabric *fabric = now->fabric;

    for (gl_switch_id sw = 0; now->sl2vl && sw < fabric->n_switches; sw++)
        for (unsigned in = 0; in <= fabric->switches[sw].n_ports; in++) {
            const gl_sl2vl *by_out =
                &now->sl2vl[gl_port_pair(fabric, sw, in, 0)];

            GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
                gl_sl2vl table = by_out[fabric->channels[ch].from_port];

                if (gl_vl_of(table, a) != gl_vl_of(table, b))
                    return false;
            }
        }
    return true;
}

static void inject(const struct gl_fabric *fabric, const struct view *view,
                   const struct gl_end *from)
{
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, from->sw) {
        unsigned vl = view->vl[gl_port_pair(fabric, from->sw, from->port,
                                            fabric->channels[ch].from_port)];

        if (vl != GL_DROP_VL)
            view->injected[ch] |= (uint16_t)(1U << vl);
    }
}

static bool add_sl(struct gl_loop_search *search, unsigned sl)
{
    const struct gl_snapshot *now = search->now;
    const struct gl_fabric *fabric = now->fabric;
    struct view *view = search->views;

    while (view->sls &&
           !mapped_alike(now, sl, (unsigned)__builtin_ctz(view->sls)))
        view++;
    view->sls |= 1U << sl;
    if (view->vl)
        return true;
    search->n_views++;
    view->vl = GL_NEW(search->memory, fabric->n_port_pairs, uint8_t);
    view->injected = GL_NEW(search->memory, fabric->n_channels, uint16_t);
    if (search->memory->failed)
        return false;
    for (size_t i = 0; now->sl2vl && i < fabric->n_port_pairs; i++) {
        view->vl[i] = (uint8_t)gl_vl_of(now->sl2vl[i], sl);
        if (view->vl[i] != GL_DROP_VL)
            search->n_vls = GL_MAX(search->n_vls, view->vl[i] + 1U);
    }
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        inject(fabric, view, &fabric->ends[id]);
    return true;
}

/* Whether no other view ever uses a VL of this one, and each of its VLs always
 * goes with the same VL of the first.  Its waits are then an image of the
 * first's. */
static bool mirrors_first(const struct gl_loop_search *search,
                          const struct view *view)
{
    const struct gl_fabric *fabric = search->now->fabric;
    uint8_t partner[GL_N_SLS] = {0}; /* The first's VL, plus 1. */
    unsigned own = 0, foreign = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];
        unsigned width = fabric->switches[link->from].n_ports + 1U;
        size_t turn = gl_port_pair(fabric, link->from, 0, link->from_port);

        for (unsigned left = width; left; left--, turn += width) {
            unsigned vl = view->vl[turn], first = search->views->vl[turn] + 1U;

            if (vl != GL_DROP_VL &&
                (first > GL_DROP_VL || (partner[vl] && partner[vl] != first)))
                return false;
            partner[vl] = (uint8_t)first;
            for (unsigned i = 0; i < search->n_views; i++)
                *(&search->views[i] == view ? &own : &foreign) |=
                    1U << search->views[i].vl[turn];
        }
    }
    return !(own & foreign & ~(1U << GL_DROP_VL));
}

/* The first view has SL 0, and must carry all that the others do. */
static void skip_mirrors(struct gl_loop_search *search)
{
    const struct gl_snapshot *now = search->now;

    if (now->pair_sls || (now->multicast_sls && !(now->multicast_sls & 1)))
        return;
    for (unsigned i = search->n_views - 1; i > 0; i--)
        if (mirrors_first(search, &search->views[i]))
            search->views[i] = search->views[--search->n_views];
}

/* Notes the wait of 'hop' for out port 'port' of the switch that it enters.
 * Returns the VL there, or GL_DROP_VL if the packet goes no further. */
static inline unsigned pass(const struct gl_loop_search *search,
                            const struct view *view, struct hop hop,
                            unsigned port)
{
    const struct gl_fabric *fabric = search->now->fabric;
    const struct gl_channel *in = &fabric->channels[hop.channel];
    size_t turn = gl_port_pair(fabric, in->to, in->to_port, port);
    unsigned vl = port == in->to_port ? GL_DROP_VL : view->vl[turn];
    _Atomic uint16_t *needs =
        &search->needs[hop.vl * fabric->n_port_pairs + turn];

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
            carry(walker, slot,
                  (struct hop){out, pass(search, walker->view, *in, port)});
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

static void walk_row(void *context, unsigned worker, size_t item)
{
    const struct gl_loop_search *search = context;
    const struct gl_fabric *fabric = search->now->fabric;
    struct gl_row_in_transit *row = &search->rows[item];
    struct walker walker = search->walkers[worker];

    if (row->state != search->walking)
        return;
    if (row->state == GL_ROW_ARRIVED)
        row->state = GL_ROW_RECORDED;
    for (walker.view = search->views;
         walker.view < search->views + search->n_views; walker.view++) {
        memset(walker.carried, 0, sizeof(uint16_t) * 2 * fabric->n_switches);
        walker.n_pending = 0;
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            if (sls_sent(search->now, sw, row->to) & walker.view->sls)
                forward(&walker, row, sw, NULL);
        for (size_t i = 0; i < walker.n_pending; i++)
            forward(&walker, row,
                    fabric->channels[walker.pending[i].channel].to,
                    &walker.pending[i]);
    }
}

/* Floods the tree from every end port. */
static void walk_multicast(struct gl_loop_search *search,
                           const struct view *view)
{
    const struct gl_fabric *fabric = search->now->fabric;
    const bool *in_tree = search->now->multicast;
    struct walker walker = search->whole;

    memset(walker.carried, 0, fabric->n_channels * sizeof(*walker.carried));
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        GL_FOR_EACH_BIT (vl, in_tree[ch] ? view->injected[ch] : 0U)
            carry(&walker, ch, (struct hop){ch, vl});
    for (size_t i = 0; i < walker.n_pending; i++) {
        struct hop in = walker.pending[i];

        GL_FOR_EACH_OUT_CHANNEL (out, fabric, fabric->channels[in.channel].to)
            if (in_tree[out])
                carry(&walker, out,
                      (struct hop){out, pass(search, view, in,
                                             fabric->channels[out].from_port)});
    }
}

static void walk_rows(struct gl_loop_search *search, enum gl_row_state state,
                      _Atomic uint16_t *needs)
{
    search->walking = state;
    search->needs = needs;
    gl_parallel_for(search->threads, search->now->n_rows, walk_row, search);
}

/* Adds 'step' to the waiters of all that 'hop' waits for, and lists in 'freed'
 * those that are left with none. */
static void count_waiters(const struct gl_loop_search *search, struct hop hop,
                          int step, int *waiters, struct walker *freed)
{
    const struct gl_fabric *fabric = search->now->fabric;
    const struct gl_channel *in = &fabric->channels[hop.channel];
    _Atomic uint16_t *needs =
        &search->needs[hop.vl * fabric->n_port_pairs +
                       gl_port_pair(fabric, in->to, in->to_port, 0)];

    GL_FOR_EACH_OUT_CHANNEL (out, fabric, in->to)
        GL_FOR_EACH_BIT (vl, needs[fabric->channels[out].from_port])
            if ((waiters[out * search->n_vls + vl] += step) == 0)
                freed->pending[freed->n_pending++] = (struct hop){out, vl};
}

/* Peels off the buffers that nobody waits for.  A loop is what remains. */
static gl_channel_id peel(struct gl_loop_search *search)
{
    unsigned n_vls = search->n_vls;
    uint32_t count = search->now->fabric->n_channels * n_vls;
    int *waiters = memset(search->waiters, 0, count * sizeof(*waiters));
    struct walker freed = search->whole;

    for (uint32_t i = 0; i < count; i++)
        count_waiters(search, (struct hop){i / n_vls, i % n_vls}, 1, waiters,
                      &freed);
    for (uint32_t i = 0; i < count; i++)
        if (!waiters[i])
            freed.pending[freed.n_pending++] =
                (struct hop){i / n_vls, i % n_vls};
    for (size_t i = 0; i < freed.n_pending; i++)
        count_waiters(search, freed.pending[i], -1, waiters, &freed);
    for (uint32_t i = 0; i < count; i++)
        if (waiters[i])
            return i / n_vls;
    return GL_NONE;
}

static size_t size_of_needs(const struct gl_loop_search *search)
{
    return search->now->fabric->n_port_pairs * search->n_vls *
           sizeof(*search->needs);
}

gl_channel_id gl_find_loop_in_transit(struct gl_loop_search *search)
{
    const struct gl_snapshot *now = search->now;

    walk_rows(search, GL_ROW_ARRIVED, search->recorded);
    memcpy(search->of_stage, search->recorded, size_of_needs(search));
    walk_rows(search, GL_ROW_MOVING, search->of_stage);
    for (unsigned i = 0; now->multicast && i < search->n_views; i++)
        if (search->views[i].sls & now->multicast_sls)
            walk_multicast(search, &search->views[i]);
    return peel(search);
}

static struct walker new_walker(struct gl_loop_search *search, size_t n_slots)
{
    return (struct walker){
        .search = search,
        .carried = GL_NEW(search->memory, n_slots, uint16_t),
        .pending = GL_NEW(search->memory, n_slots * search->n_vls, struct hop)};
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
    *search = (struct gl_loop_search){now, rows, .n_vls = 1, .threads = threads,
                                      .memory = memory};
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        if (!add_sl(search, sl))
            return NULL;
    skip_mirrors(search);
    search->recorded = gl_arena_alloc(memory, size_of_needs(search), 1);
    search->of_stage = gl_arena_reserve(memory, size_of_needs(search), 1);
    search->waiters = GL_NEW(memory, n_channels * search->n_vls, int);
    search->whole = new_walker(search, n_channels);
    search->walkers = GL_NEW(memory, threads, struct walker);
    for (unsigned i = 0; search->walkers && i < threads; i++)
        search->walkers[i] =
            new_walker(search, 2 * (size_t)now->fabric->n_switches);
    return memory->failed ? NULL : search;
}
