#include "multicast.h"

#include <string.h>

#include "reroute.h"
#include "route/graph/heap.h"
#include "route/graph/pieces.h"

static bool is_in_tree(const struct gl_mender *mender,
                       const struct gl_link *link)
{
    return mender->multicast[mender->channel_of_link[link->id]];
}

static void set_link(const struct gl_mender *mender, const struct gl_link *link,
                     bool on)
{
    mender->multicast[mender->channel_of_link[link->id]] =
        mender->multicast[mender->channel_of_link[link->reverse->id]] = on;
}

void gl_take_first_multicast(struct gl_mender *mender)
{
    const struct gl_fabric *fabric = mender->graph.fabric;
    const gl_channel_id *parent = mender->first->multicast_parent;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        if (parent[sw] != GL_NONE)
            mender->multicast[parent[sw]] =
                mender->multicast[fabric->channels[parent[sw]].reverse] = true;
        for (gl_channel_id up = parent[sw]; up != GL_NONE;
             up = parent[fabric->channels[up].to])
            mender->first_depth[sw]++;
    }
}

/* Groups may not pass through a drained switch, so it has one link at most. */
static bool is_allowed(const struct gl_mender *mender,
                       const struct gl_link *link)
{
    if (mender->use[link->id] == GL_LINK_ENDS_ROUTES)
        GL_FOR_EACH_LINK (other, &mender->graph, link->to)
            if (other != link->reverse && is_in_tree(mender, other))
                return false;
    return mender->use[link->id] <= GL_LINK_ENDS_ROUTES;
}

static bool act_after(const struct gl_mender *mender, const struct gl_link *in,
                      gl_copy_action *act, void *context)
{
    gl_states lanes = 1;

    GL_FOR_EACH_LINK (back, &mender->graph, in->from)
        if (back != in && is_in_tree(mender, back))
            lanes |= gl_lane_after(mender, back->reverse, in);
    GL_FOR_EACH_LINK (out, &mender->graph, in->to)
        if (out != in->reverse && is_in_tree(mender, out) &&
            !act(context, in, out, lanes))
            return false;
    return true;
}

bool gl_for_each_copy(const struct gl_mender *mender, gl_copy_action *act,
                      void *context)
{
    GL_FOR_ALL_LINKS (link, &mender->graph)
        if (is_in_tree(mender, link) && !act_after(mender, link, act, context))
            return false;
    return true;
}

/* The turns at a switch, and those after it, whose lanes may be new. */
static bool act_near(const struct gl_mender *mender, gl_switch_id sw,
                     gl_copy_action *act, void *context)
{
    GL_FOR_EACH_LINK (link, &mender->graph, sw)
        if (is_in_tree(mender, link) &&
            !(act_after(mender, link->reverse, act, context) &&
              act_after(mender, link, act, context)))
            return false;
    return true;
}

bool gl_for_each_copy_by(const struct gl_mender *mender,
                         const struct gl_link *link, gl_copy_action *act,
                         void *context)
{
    set_link(mender, link, true);

    bool ok = act_near(mender, link->from, act, context) &&
              act_near(mender, link->to, act, context);

    set_link(mender, link, false);
    return ok;
}

static bool is_allowed_both_ways(const struct gl_mender *mender,
                                 const struct gl_link *link)
{
    return is_allowed(mender, link) && is_allowed(mender, link->reverse);
}

/* Leaves them in the mender's list, and returns how many there are. */
static uint32_t find_pieces(const struct gl_mender *mender)
{
    const struct gl_fabric *fabric = mender->graph.fabric;
    uint32_t n_pieces = 0;

    gl_pieces_init(mender->list, fabric->n_switches);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        n_pieces += mender->has_switch[sw];
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        if (mender->multicast[ch])
            n_pieces -= gl_pieces_join(mender->list, fabric->channels[ch].from,
                                       fabric->channels[ch].to);
    return n_pieces;
}

bool gl_prune_multicast(struct gl_mender *mender)
{
    bool is_same = true;

    GL_FOR_ALL_LINKS (link, &mender->graph) {
        if (mender->use[link->id] != GL_LINK_OPEN && is_in_tree(mender, link) &&
            !is_allowed(mender, link)) {
            set_link(mender, link, false);
            is_same = false;
        }
    }
    memcpy(mender->pruned_multicast, mender->multicast, mender->graph.n_links);
    return is_same && find_pieces(mender) <= 1;
}

void gl_unjoin_multicast(const struct gl_mender *mender)
{
    memcpy(mender->multicast, mender->pruned_multicast, mender->graph.n_links);
}

/* The first tree's links come first, and then those nearest to its root, so
 * that the tree stays shallow. */
static uint64_t key_of(const struct gl_mender *mender,
                       const struct gl_link *link)
{
    const gl_channel_id *parent = mender->first->multicast_parent;
    uint64_t depth =
        1U + mender->first_depth[link->from] + mender->first_depth[link->to];

    if (parent[link->from] == mender->channel_of_link[link->id] ||
        parent[link->to] == mender->channel_of_link[link->reverse->id])
        depth = 0;
    return depth << 32 | link->id;
}

static bool joins_pieces(const struct gl_mender *mender,
                         const struct gl_link *link)
{
    return gl_piece_of(mender->list, link->from) !=
               gl_piece_of(mender->list, link->to) &&
           is_allowed_both_ways(mender, link);
}

static struct gl_heap queue_joins(const struct gl_mender *mender)
{
    struct gl_heap heap = {mender->keys, 0};

    GL_FOR_ALL_LINKS (link, &mender->graph)
        if (link->from < link->to && joins_pieces(mender, link))
            gl_heap_push(&heap, key_of(mender, link));
    return heap;
}

unsigned gl_list_joins(struct gl_mender *mender, unsigned most)
{
    find_pieces(mender);

    struct gl_heap heap = queue_joins(mender);
    unsigned count = 0;

    while (heap.size && count < most && count < mender->graph.n_switches)
        mender->links[count++] =
            &mender->graph.links[(uint32_t)gl_heap_pop(&heap)];
    return count;
}

static bool admit_copy(void *mender, const struct gl_link *in,
                       const struct gl_link *out, gl_states lanes)
{
    return gl_mender_admit(mender, in, out, lanes);
}

bool gl_join_multicast(struct gl_mender *mender)
{
    uint32_t n_pieces = find_pieces(mender);

    for (struct gl_heap heap = queue_joins(mender);
         heap.size && n_pieces > 1;) {
        const struct gl_link *link =
            &mender->graph.links[(uint32_t)gl_heap_pop(&heap)];

        if (joins_pieces(mender, link) &&
            gl_route_cdg_conclude(
                mender->cdg,
                gl_for_each_copy_by(mender, link, admit_copy, mender))) {
            set_link(mender, link, true);
            n_pieces -= gl_pieces_join(mender->list, link->from, link->to);
        }
    }
    return n_pieces <= 1;
}
