/* The orphans are settled nearest first, as in Dijkstra's algorithm.  Each
 * keeps its port if no other is shorter, and else takes the cheapest that the
 * CDG admits.  One that no neighbour's route will take is rescued: a few
 * switches that arrive change their ports to make way for it. */
#include "regrow.h"

#include <string.h>

#include "base/util.h"
#include "path.h"
#include "reroute.h"
#include "route/graph/heap.h"

enum { KNOWN = 1, ORPHAN = 2 };

/* The limits of a rescue: other switches, and hops over the fewest. */
enum { MOST_MOVED = 7, LONGEST_DETOUR = 16 };

/* The hops that a bridge may add.  With 2, more of a damaged fat
 * tree's cables take over 300 blocks to mend. */
enum { BRIDGE_DETOUR = 4 };

/* The steps of all rescues in a round: so many, and one for so many entries. */
enum { EFFORT = 200000, ENTRIES_FOR_A_STEP = 8 };

/* Routes that are priced in full at a time.  bench/trial fattree:18x3,hosts=18
 * dead: with all of them, relief has a little less to do. */
enum { SHORTLIST = 6 };

struct regrowth {
    struct gl_mender *mender;
    struct gl_row_state *row;
    const struct gl_tree *tree;
    uint32_t n_orphans; /* In the mender's list. */
    struct gl_heap heap;
};

/* GL_NO_ROUTE for an orphan.  A waiting orphan's own length is that at which
 * it tries next, or 0. */
static unsigned length_of(const struct regrowth *work, gl_switch_id sw)
{
    struct gl_spot *spot = gl_spot(work->mender, sw);

    if (spot->flags)
        return spot->flags == ORPHAN ? GL_NO_ROUTE : spot->length;

    const struct gl_link *link =
        gl_next_link(&work->mender->graph, work->tree, sw);
    unsigned rest = link && gl_may_cross(work->mender, work->tree, link)
                        ? length_of(work, link->to)
                        : GL_NO_ROUTE;

    spot->flags = KNOWN;
    spot->length =
        (uint16_t)(sw == work->tree->root ? 0 : GL_MIN(rest + 1, GL_NO_ROUTE));
    return spot->length;
}

static unsigned length_by(const struct regrowth *work,
                          const struct gl_link *link)
{
    return gl_may_cross(work->mender, work->tree, link)
               ? length_of(work, link->to) + 1
               : GL_NO_ROUTE;
}

static void queue(struct regrowth *work, gl_switch_id sw, unsigned length)
{
    struct gl_spot *spot = gl_spot(work->mender, sw);

    if (length < GL_NO_ROUTE && (!spot->length || length < spot->length)) {
        spot->length = (uint16_t)length;
        gl_heap_push(&work->heap, (uint64_t)length << 32 | sw);
    }
}

/* For the shortest route of those longer than 'tried'. */
static void queue_again(struct regrowth *work, gl_switch_id sw, unsigned tried)
{
    unsigned shortest = GL_NO_ROUTE;

    GL_FOR_EACH_LINK (link, &work->mender->graph, sw) {
        unsigned length = length_by(work, link);

        if (length > tried && length < shortest)
            shortest = length;
    }
    gl_spot(work->mender, sw)->length = 0;
    queue(work, sw, shortest);
}

static void add_orphans(struct regrowth *work, gl_switch_id top)
{
    struct gl_mender *mender = work->mender;

    if (!mender->has_switch[top] || gl_spot(mender, top)->flags)
        return;
    for (uint32_t i = 0, n = gl_weigh_branch(mender, work->tree, top); i < n;
         i++) {
        struct gl_spot *spot = gl_spot(mender, mender->branch[i]);

        if (!spot->flags)
            mender->list[work->n_orphans++] = mender->branch[i];
        spot->flags = ORPHAN;
    }
}

static void find_orphans(struct regrowth *work)
{
    struct gl_mender *mender = work->mender;
    const uint8_t *ports = work->tree->ports;
    uint32_t n = mender->graph.n_switches;

    gl_visit(mender);
    work->n_orphans = 0;
    for (const uint8_t *at = ports;
         (at = memchr(at, GL_NO_PORT, (size_t)(ports + n - at))); at++)
        add_orphans(work, (gl_switch_id)(at - ports));
    for (gl_switch_id sw = 0; mender->has_drains && sw < n; sw++) {
        const struct gl_link *link =
            gl_next_link(&mender->graph, work->tree, sw);

        if (link && !gl_may_cross(mender, work->tree, link))
            add_orphans(work, sw);
    }
    for (uint32_t i = 0; i < work->n_orphans; i++)
        queue_again(work, mender->list[i], 0);
}

/* Moves the cheapest few of 'count' to the front, and prices their whole routes
 * in place of their first links.  Returns how many. */
static unsigned shortlist(const struct regrowth *work, struct gl_offer *offers,
                          unsigned count)
{
    unsigned n_listed = GL_MIN(count, SHORTLIST);

    for (unsigned i = 0; i < n_listed; i++) {
        const struct gl_mender *mender = work->mender;

        gl_cheapest_first(offers + i, count - i);
        offers[i] = gl_offer(mender, work->tree, offers[i].link,
                             mender->spots[offers[i].link->from].flow);
    }
    return n_listed;
}

static bool try_offers(const struct regrowth *work, struct gl_offer *offers,
                       unsigned count, bool may_cut)
{
    struct gl_mender *mender = work->mender;

    for (unsigned i = 0, end = 0; i < count; i++) {
        if (i == end)
            end += shortlist(work, offers + i, count - i);
        gl_cheapest_first(offers + i, end - i);
        if (gl_route_cdg_conclude(
                mender->cdg,
                gl_try_reroute(mender, work->row, &offers[i], may_cut)))
            return true;
    }
    return false;
}

static bool settle(const struct regrowth *work, gl_switch_id sw,
                   unsigned length, bool may_cut)
{
    struct gl_mender *mender = work->mender;
    const struct gl_tree *tree = work->tree;
    const struct gl_link *own = gl_next_link(&mender->graph, tree, sw);
    const uint8_t *hops = gl_hops_to(mender->hops, tree->root);
    struct gl_offer offers[GL_MAX_PORTS];
    float flow = mender->spots[sw].flow;
    unsigned count = 0;

    if (own && length_by(work, own) <= length)
        return true;

    /* A detour that carries no traffic is not worth an entry. */
    if (own && flow == 0 &&
        gl_offer(mender, tree, own, 0).length != GL_NO_ROUTE)
        return false;
    GL_FOR_EACH_LINK (link, &mender->graph, sw)
        if (hops[link->to] < length && length_by(work, link) == length &&
            !gl_is_refused(mender, tree, link))
            offers[count++] = (struct gl_offer){
                link, .price = gl_usage(&mender->loads, link)};
    return try_offers(work, offers, count, false) ||
           (count && may_cut && !gl_arrives(mender, tree, sw) &&
            try_offers(work, offers, count, true));
}

static void grow(struct regrowth *work)
{
    struct gl_mender *mender = work->mender;

    while (work->heap.size) {
        uint64_t key = gl_heap_pop(&work->heap);
        gl_switch_id sw = (gl_switch_id)key;
        unsigned length = (unsigned)(key >> 32);
        struct gl_spot *spot = gl_spot(mender, sw);

        if (spot->flags != ORPHAN || spot->length != length)
            continue;
        if (!settle(work, sw, length, true)) {
            queue_again(work, sw, length);
            continue;
        }
        spot->flags = KNOWN;
        GL_FOR_EACH_LINK (link, &mender->graph, sw)
            if (gl_spot(mender, link->to)->flags == ORPHAN &&
                gl_may_cross(mender, work->tree, link->reverse))
                queue(work, link->to, length + 1);
    }
}

/* Depth first, for a path of just 'n_links' whose last link is new. */
static bool extend_path(struct gl_new_path *path, gl_switch_id sw,
                        unsigned n_links, unsigned most_hops)
{
    struct gl_mender *mender = path->mender;
    const struct gl_tree *tree = &path->row->tree;
    const uint8_t *hops = gl_hops_to(mender->hops, tree->root);
    unsigned count = path->n_links + 1;

    GL_FOR_EACH_LINK (link, &mender->graph, sw) {
        if (--mender->effort < 0 || sw == tree->root)
            return false;
        if (count + hops[link->to] > most_hops ||
            (count == n_links &&
             (link->port == tree->ports[sw] ||
              count - 1 + gl_offer(mender, tree, link, 0).length >
                  most_hops)) ||
            !gl_path_push(path, link))
            continue;
        if (count == n_links ? gl_path_follow(path)
                             : extend_path(path, link->to, n_links, most_hops))
            return true;
        gl_path_pop(path);
    }
    return false;
}

static bool rescue_one(const struct regrowth *work, unsigned n_links,
                       unsigned detour)
{
    struct gl_mender *mender = work->mender;
    const uint8_t *hops = gl_hops_to(mender->hops, work->tree->root);
    struct gl_new_path path = {mender, work->row, .n_links = 0};

    for (uint32_t i = 0; i < work->n_orphans; i++) {
        gl_switch_id sw = mender->list[i];

        if (gl_spot(mender, sw)->flags == ORPHAN &&
            gl_route_cdg_conclude(mender->cdg, extend_path(&path, sw, n_links,
                                                           hops[sw] + detour)))
            return true;
    }
    return false;
}

static bool rescue_any(const struct regrowth *work)
{
    for (unsigned n_moved = 1; n_moved <= MOST_MOVED; n_moved++)
        for (unsigned detour = GL_LEAST_DETOUR; detour <= LONGEST_DETOUR;
             detour *= 2)
            if (rescue_one(work, n_moved + 1, detour))
                return true;
    return false;
}

static bool is_refused_behind(const struct regrowth *work,
                              const struct gl_link *link)
{
    GL_FOR_EACH_LINK (back, &work->mender->graph, link->from)
        if (work->tree->ports[back->to] == back->return_port &&
            back->to != link->to &&
            gl_turn(work->mender->cdg, back->reverse, link)->refused & 1)
            return true;
    return false;
}

/* Moves only orphans, as the lengths of all others must hold. */
static bool bridge_by_child(const struct regrowth *work, gl_switch_id top,
                            unsigned length)
{
    struct gl_mender *mender = work->mender;
    struct gl_new_path path = {mender, work->row, .n_links = 0};

    GL_FOR_EACH_LINK (first, &mender->graph, top) {
        const struct gl_spot *child = gl_spot(mender, first->to);

        if (child->flags != ORPHAN || child->length + 1U != length ||
            is_refused_behind(work, first) || !gl_path_push(&path, first))
            continue;
        GL_FOR_EACH_LINK (second, &mender->graph, first->to) {
            if (gl_is_refused(mender, work->tree, second) ||
                length_by(work, second) != child->length ||
                !gl_path_push(&path, second))
                continue;
            if (gl_route_cdg_conclude(mender->cdg, gl_path_follow(&path)))
                return true;
            gl_path_pop(&path);
        }
        gl_path_pop(&path);
    }
    return false;
}

/* If the switch at the break needs a detour, many behind it have shorter routes
 * of their own, and would wait for an entry each.  So it goes first, and one or
 * two entries make all their routes arrive in the meantime. */
static void bridge(const struct regrowth *work)
{
    struct gl_mender *mender = work->mender;
    const uint8_t *hops = gl_hops_to(mender->hops, work->tree->root);

    for (uint32_t i = 0; i < work->n_orphans; i++) {
        gl_switch_id top = mender->list[i];

        if (work->tree->ports[top] != GL_NO_PORT || !mender->spots[top].depth)
            continue;
        for (unsigned length = hops[top];
             length <= hops[top] + (unsigned)BRIDGE_DETOUR; length++)
            if (settle(work, top, length, false) ||
                bridge_by_child(work, top, length))
                break;
    }
}

static bool has_orphans(const struct regrowth *work)
{
    for (uint32_t i = 0; i < work->n_orphans; i++)
        if (gl_spot(work->mender, work->mender->list[i])->flags == ORPHAN)
            return true;
    return false;
}

static void regrow(struct gl_mender *mender, struct gl_row_state *row)
{
    struct regrowth work = {mender, row, &row->tree, .heap = {mender->keys, 0}};

    do {
        find_orphans(&work);
        bridge(&work);
        grow(&work);
        row->is_open = has_orphans(&work);
    } while (row->is_open && !mender->memory.failed && rescue_any(&work));
}

bool gl_regrow_rows(struct gl_mender *mender)
{
    const struct gl_fabric *fabric = mender->graph.fabric;
    bool is_whole = true;

    mender->effort = EFFORT + (int64_t)fabric->n_switches * fabric->n_rows /
                                  ENTRIES_FOR_A_STEP;
    GL_FOR_EACH_ROW (row, mender) {
        if (row->is_open)
            regrow(mender, row);
        is_whole &= !row->is_open;
    }
    return is_whole;
}
