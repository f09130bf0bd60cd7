/* The channel dependency graph (CDG) of a stage.  It is filled first, then
 * ranked, and from then on takes only dependencies that leave it without a
 * cycle. */
#ifndef GL_UPDATE_RANKED_CDG_H
#define GL_UPDATE_RANKED_CDG_H

#include "model/transit.h"

/* SLs that all tables treat alike travel as one. */
struct gl_lane_map {
    uint16_t sls;
    uint8_t *vl_of_turn; /* By gl_port_pair(); GL_DROP_VL discards. */
    uint16_t *first_vls; /* By channel: those on which packets start. */
};

struct gl_ranked_cdg {
    const struct gl_fabric *fabric;
    struct gl_lane_map maps[GL_N_SLS];
    unsigned n_maps, n_vls;

    /* By channel: the turn from it to port 0 of the switch that it enters. */
    size_t *first_turn;

    /* [vl * n_port_pairs + turn]: the VLs after the turn that packets on 'vl'
     * before it depend on, and those that are known to close a cycle. */
    uint16_t *dependencies, *barred;

    /* [vl * n_channels + channel]: rises along every dependency. */
    uint64_t *rank;
    uint32_t *mark, search;
    uint64_t n_steps; /* Lanes that searches have entered. */

    /* After a refusal, its cycle: the lanes from the awaited one back to the
     * waiting one. */
    uint32_t *found, cycle_length;
    struct gl_search_step *steps;
};

/* Leaves 'dependencies' and 'barred' to the caller.  False if 'memory' runs
 * out. */
bool gl_ranked_cdg_init(struct gl_ranked_cdg *graph,
                        const struct gl_snapshot *now, struct gl_arena *memory);

/* Adds to 'dependencies', which is laid out like the graph's, those of groups
 * on these SLs and channels.  'in_tree' may be NULL. */
void gl_add_multicast_dependencies(const struct gl_ranked_cdg *graph,
                                   const bool *in_tree, uint16_t sls,
                                   uint16_t *dependencies);

/* 'to' is NULL for a LID that nobody owns. */
static inline unsigned gl_sls_sent(const struct gl_snapshot *now,
                                   gl_switch_id from, const struct gl_end *to)
{
    if (!now->pair_sls || !to)
        return UINT16_MAX;
    return ((1U << now->n_classes) - 1)
           << now->pair_sls[(size_t)to->sw * now->fabric->n_switches + from];
}

/* Returns false if there is a cycle. */
bool gl_ranked_cdg_rank(struct gl_ranked_cdg *graph);

/* Whether 'from' on 'from_vl' may depend on 'to' on 'to_vl'.  If so the ranks
 * allow for it, and the caller sets its bit before it asks again. */
bool gl_ranked_cdg_admits(struct gl_ranked_cdg *graph, gl_channel_id from,
                          unsigned from_vl, gl_channel_id to, unsigned to_vl);

static inline unsigned gl_vl_set(unsigned vl)
{
    return vl == GL_DROP_VL ? 0 : 1U << vl;
}

static inline size_t gl_dependency_at(const struct gl_ranked_cdg *graph,
                                      unsigned vl, size_t turn)
{
    return vl * graph->fabric->n_port_pairs + turn;
}

#endif
