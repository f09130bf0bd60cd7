#include "route/mender.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "flows.h"
#include "goal.h"
#include "make_way.h"
#include "multicast.h"
#include "parts.h"
#include "regrow.h"
#include "relieve.h"
#include "restore.h"
#include "route/graph/roots.h"
#include "turns.h"

enum { MOST_ROUNDS = 8 };

static const struct gl_link *link_of(const struct gl_mender *mender,
                                     gl_channel_id ch)
{
    const struct gl_channel *cable = &mender->graph.fabric->channels[ch];

    return gl_link_at(&mender->graph, cable->from, cable->from_port);
}

static bool find_graph(struct gl_mender *mender, const struct gl_fabric *fabric,
                       const struct gl_site *site)
{
    struct gl_site undrained = *site;
    struct gl_error err;

    undrained.drained.count = 0;
    mender->hops = gl_hops_create(fabric, 1, &err);
    mender->shape =
        mender->hops ? gl_shape_find(fabric, mender->hops, &err) : NULL;

    const struct gl_shape *shape =
        mender->shape
            ? gl_shape_under_roots(fabric, mender->hops, mender->shape, site,
                                   &mender->memory)
            : NULL;

    return shape && gl_graph_init(&mender->graph, fabric, mender->hops, shape,
                                  &undrained, true, &mender->memory);
}

static bool allocate(struct gl_mender *mender)
{
    const struct gl_fabric *fabric = mender->graph.fabric;
    struct gl_arena *memory = &mender->memory;
    size_t n = fabric->n_switches, n_links = fabric->n_channels;
    unsigned n_lanes = mender->in_use->n_lanes;

    mender->channel_of_link = GL_NEW(memory, n_links, gl_channel_id);
    mender->ports = GL_COPY(memory, n * fabric->n_rows, mender->first->ports);
    mender->rows = GL_NEW(memory, fabric->n_rows, struct gl_row_state);
    mender->use = GL_NEW(memory, n_links, uint8_t);
    mender->first_use = GL_NEW(memory, n_links, uint8_t);
    mender->is_stray = GL_NEW(memory, n_links, bool);
    mender->has_switch = GL_NEW(memory, n, bool);
    mender->multicast = GL_NEW(memory, n_links, bool);
    mender->pruned_multicast = GL_NEW(memory, n_links, bool);
    mender->first_depth = GL_NEW(memory, n, uint16_t);
    mender->cdg = gl_route_cdg_create(&mender->graph, GL_FOLD_BY_TURN, n_lanes,
                                      n_lanes, memory);
    mender->has_tried_turn = GL_NEW(memory, n_links, bool);
    mender->ranks = GL_NEW(memory, n_links * n_lanes, int64_t);
    gl_loads_init(&mender->loads, &mender->graph, memory);
    mender->senders[0] = GL_NEW(memory, n, float);
    mender->senders[1] = GL_NEW(memory, n, float);
    mender->spots = GL_NEW(memory, n, struct gl_spot);
    mender->branch = GL_NEW(memory, n + 1, gl_switch_id);
    mender->list = GL_NEW(memory, n, gl_switch_id);
    mender->links = GL_NEW(memory, n, const struct gl_link *);
    mender->keys = GL_NEW(memory, n_links + 2 * n, uint64_t);
    return !memory->failed;
}

static bool take_demand(struct gl_mender *mender, const struct gl_subset *now,
                        const struct gl_site *site, struct gl_arena *scratch)
{
    struct gl_demand demand;

    if (!gl_demand_init(&demand, now->part, site, scratch))
        return false;
    gl_take_demand(mender, now, &demand);
    return gl_take_flows(mender, now, &demand);
}

static bool take_first(struct gl_mender *mender, const struct gl_subset *all,
                       const struct gl_site *site, struct gl_arena *scratch)
{
    for (gl_channel_id ch = 0; ch < mender->graph.n_links; ch++)
        mender->channel_of_link[link_of(mender, ch)->id] = ch;
    if (!gl_adopt_dependencies(mender, scratch) ||
        !take_demand(mender, all, site, scratch) ||
        !gl_find_link_uses(mender, all, site, mender->use, scratch))
        return false;
    for (uint32_t id = 0;
         mender->first->is_left_out && id < mender->graph.n_links; id++) {
        mender->is_stray[id] =
            mender->use[id] != GL_LINK_DRAINED &&
            mender->first->is_left_out[mender->channel_of_link[id]];
        if (mender->is_stray[id])
            mender->use[id] = GL_LINK_DRAINED;
    }
    memcpy(mender->first_use, mender->use, mender->graph.n_links);
    memset(mender->has_switch, true, mender->graph.n_switches);
    gl_take_first_multicast(mender);
    gl_note_flow_paths(mender);
    gl_note_first_load(mender);
    return true;
}

struct gl_mender *gl_mender_create(const struct gl_subset *all,
                                   const struct gl_routing *routing,
                                   const struct gl_site *site,
                                   const struct gl_dependencies *in_use)
{
    struct gl_mender *mender = malloc(sizeof(*mender));
    struct gl_arena scratch = {0};

    if (!mender)
        return NULL;
    *mender = (struct gl_mender){
        .first = routing, .in_use = in_use, .ranked_at = GL_NONE};
    if (!find_graph(mender, all->whole, site) || !allocate(mender) ||
        !take_first(mender, all, site, &scratch)) {
        gl_mender_free(mender);
        mender = NULL;
    }
    gl_arena_release(&scratch);
    return mender;
}

void gl_mender_free(struct gl_mender *mender)
{
    if (!mender)
        return;
    gl_shape_free(mender->shape);
    gl_hops_free(mender->hops);
    gl_arena_release(&mender->job_memory);
    gl_arena_release(&mender->memory);
    free(mender->log);
    free(mender);
}

static bool has_same_rows(const struct gl_mender *mender,
                          const struct gl_subset *now)
{
    bool is_same = true;

    for (uint32_t row = 0; row < now->whole->n_rows; row++)
        is_same &= mender->rows[row].is_present == (now->rows[row] != GL_NONE);
    return is_same;
}

static bool give_up(struct gl_error *err, const char *cause)
{
    return gl_fail(err, GL_UNROUTABLE, "%s", cause);
}

static bool lack_memory(struct gl_error *err)
{
    return gl_fail_memory(err, "mending the routes");
}

static bool take_event(struct gl_mender *mender, const struct gl_subset *now,
                       const struct gl_site *site, bool has_new_jobs,
                       struct gl_arena *scratch, struct gl_error *err)
{
    uint32_t n_links = mender->graph.n_links;
    uint8_t *use = GL_NEW(scratch, n_links, uint8_t);

    if (!use || !gl_find_link_uses(mender, now, site, use, scratch))
        return lack_memory(err);

    /* The first tables have no use for a part that was drained then. */
    for (uint32_t id = 0; id < n_links; id++)
        if (use[id] < mender->first_use[id])
            return give_up(err, "an earlier drain has ended");
    if ((has_new_jobs || !has_same_rows(mender, now)) &&
        !take_demand(mender, now, site, scratch))
        return lack_memory(err);
    gl_take_parts(mender, now, use);
    mender->is_tree_split = !gl_prune_multicast(mender);
    mender->is_as_at_first = memcmp(use, mender->first_use, n_links) == 0;
    return true;
}

bool gl_mender_start(struct gl_mender *mender, const struct gl_subset *now,
                     const struct gl_site *site, bool has_new_jobs,
                     struct gl_error *err)
{
    struct gl_arena scratch = {0};

    mender->has_gained = mender->has_drains = false;
    mender->n_rounds = 0;

    bool ok = take_event(mender, now, site, has_new_jobs, &scratch, err);

    gl_arena_release(&scratch);
    return ok;
}

/* Returns whether a later round may take more of them back. */
static bool restore_rows(struct gl_mender *mender)
{
    float ceiling = mender->is_as_at_first ? INFINITY : (float)mender->goal;
    size_t mark = mender->n_logged;
    bool was_refused = false;

    GL_FOR_EACH_ROW (row, mender) {
        if (row->is_displaced && (mender->has_gained || row->was_left))
            was_refused |= gl_restore(mender, row, ceiling);
        row->was_left = false;
    }
    return was_refused && mender->n_logged > mark;
}

static bool even_out(struct gl_mender *mender, struct gl_error *err)
{
    mender->search_budget = GL_SHORT_SEARCH;
    if (!gl_place_flows(mender))
        return lack_memory(err);
    gl_set_goal(mender);

    double peak = gl_relieve_busy_links(mender);

    if ((mender->has_gained || mender->has_lost) && gl_is_poor(mender, peak))
        return give_up(err, "the load stays uneven");
    mender->last_peak = peak;
    return true;
}

/* Returns whether the tree is whole. */
static bool join_tree(struct gl_mender *mender)
{
    mender->search_budget = GL_LONG_SEARCH;
    if (mender->is_tree_split) {
        mender->has_new_tree = gl_join_multicast(mender);
        mender->is_tree_split = !mender->has_new_tree;
    }
    if (mender->is_tree_split)
        gl_unjoin_multicast(mender);
    return !mender->is_tree_split;
}

static bool has_open_rows(const struct gl_mender *mender)
{
    bool found = false;

    GL_FOR_EACH_ROW (row, mender)
        found |= row->is_open;
    return found;
}

/* What the CDG refuses may fit in the next round, when the turns that this one
 * has left are gone. */
static bool run_round(struct gl_mender *mender, bool *is_last,
                      struct gl_error *err)
{
    bool may_go_on = ++mender->n_rounds < MOST_ROUNDS;

    gl_set_goal(mender);
    if (!join_tree(mender) && !has_open_rows(mender)) {
        if (may_go_on && !gl_make_way_for_multicast(mender))
            return lack_memory(err);
        return mender->n_logged ||
               give_up(err, "no link fits into the multicast tree");
    }

    bool may_restore_more = restore_rows(mender);

    /* Most routes need no long search for a cycle. */
    if (mender->n_rounds == 1)
        mender->search_budget = GL_SHORT_SEARCH;
    if (!gl_regrow_rows(mender) || mender->is_tree_split)
        return (may_go_on && (mender->n_rounds == 1 || mender->n_logged)) ||
               give_up(err, "some route finds no way round");
    *is_last = !may_restore_more || !may_go_on;
    return !*is_last || even_out(mender, err);
}

bool gl_mender_next(struct gl_mender *mender, struct gl_round *round,
                    struct gl_error *err)
{
    bool is_last = false;

    gl_forget_unused_turns(mender);
    mender->cdg->effort = GL_EFFORT_OF_ANY_STAGE;
    mender->has_new_tree = false;
    mender->n_logged = 0;

    bool ok = run_round(mender, &is_last, err);

    *round = (struct gl_round){mender->log,
                               mender->n_logged,
                               mender->ports,
                               mender->has_new_tree ? mender->multicast : NULL,
                               gl_mender_ranks(mender),
                               is_last};
    return mender->memory.failed ? lack_memory(err) : ok;
}
