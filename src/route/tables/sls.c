#include "sls.h"

#include <string.h>

#include "base/util.h"

static unsigned class_of(const struct gl_vl_pool *pool, unsigned sl)
{
    if (!pool->class_of_sl)
        return sl % pool->n_classes;

    unsigned wanted = gl_vl_of(pool->class_of_sl, sl);

    return wanted == GL_DROP_VL ? wanted : wanted % pool->n_classes;
}

static unsigned sl_of_layer(const struct gl_vl_pool *pool, unsigned layer)
{
    return pool->first + layer * pool->n_classes;
}

/* Which layer an SL would be.  SLs below the first count as layer 0. */
static unsigned layer_of(const struct gl_vl_pool *pool, unsigned sl)
{
    return sl < pool->first || pool->class_of_sl
               ? 0
               : (sl - pool->first) / pool->n_classes;
}

static gl_sl2vl entry(const struct gl_vl_pool *pool, unsigned sl, unsigned lane)
{
    unsigned group = class_of(pool, sl);

    return (gl_sl2vl)(group == GL_DROP_VL ? group
                                          : sl_of_layer(pool, lane) + group)
           << 4 * sl;
}

/* The table in which each layer has the lane that the CDG gives it on 'link',
 * or else its own.  SLs past the last layer start again within their class. */
static gl_sl2vl table_by_layer(const struct gl_draft *draft,
                               const struct gl_link *link)
{
    const struct gl_vl_pool *pool = &draft->task->pool;
    gl_sl2vl table = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        unsigned layer = layer_of(pool, sl);

        table |= sl < pool->first && !pool->class_of_sl ? (gl_sl2vl)sl << 4 * sl
                 : link                                 ? entry(pool, sl,
                                                                gl_lane(draft->cdg, link->arc,
                                                                        layer % draft->cdg->n_states))
                        : entry(pool, sl, layer % pool->n_lanes);
    }
    return table;
}

/* What is left of the lanes holds whole copies of the layer, for further SLs.
 */
struct copies {
    unsigned count, n_lanes;
    gl_sl2vl table_of_lane[GL_MAX_VLS];
};

static struct copies count_copies(const struct gl_draft *draft,
                                  const struct gl_past *kept)
{
    const struct gl_vl_pool *pool = &draft->task->pool;
    struct copies copies = {1, kept ? kept->scheme.n_lanes : 1, {0}};

    if (draft->scheme.fold != GL_FOLD_BY_TURN)
        return copies;
    for (uint32_t i = 0; i < draft->graph->n_turns; i++)
        copies.n_lanes = GL_MAX(copies.n_lanes, draft->cdg->all[i].lane + 1U);
    if (!pool->class_of_sl && copies.n_lanes > 1)
        copies.count = pool->n_lanes / copies.n_lanes;
    for (unsigned lane = 0; lane < copies.n_lanes; lane++)
        for (unsigned sl = 0; sl < GL_N_SLS; sl++)
            copies.table_of_lane[lane] |= entry(
                pool, sl,
                layer_of(pool, sl) % copies.count * copies.n_lanes + lane);
    return copies;
}

/* The turns of cables that are away keep their lanes. */
static void fold_switch(const struct gl_draft *draft,
                        const struct gl_past *kept, const struct copies *copies,
                        gl_switch_id sw)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_routing *routing = draft->routing;
    unsigned n_ports = graph->adjacency[sw].n_ports;

    for (unsigned port = 0; port <= n_ports; port++) {
        const struct gl_link *out = gl_link_at(graph, sw, port);
        bool by_turn = draft->scheme.fold == GL_FOLD_BY_TURN;
        bool is_away = kept && gl_past_lane(kept, sw, port, port) != GL_NO_LANE;
        gl_sl2vl plain = by_turn && (out || is_away) ? copies->table_of_lane[0]
                         : out ? table_by_layer(draft, out)
                               : routing->sl2vl;

        for (unsigned in = 0; in <= n_ports; in++) {
            const struct gl_link *back = gl_link_at(graph, sw, in);
            unsigned lane = by_turn && out && back
                                ? gl_turn(draft->cdg, back->reverse, out)->lane
                            : is_away ? gl_past_lane(kept, sw, in, port)
                                      : GL_NO_LANE;

            routing->folded_sl2vl[gl_port_pair(graph->fabric, sw, in, port)] =
                lane == GL_NO_LANE ? plain : copies->table_of_lane[lane];
        }
    }
}

static bool write_sl2vl(const struct gl_draft *draft,
                        const struct gl_past *kept, const struct copies *copies)
{
    const struct gl_graph *graph = draft->graph;
    const struct gl_fabric *fabric = graph->fabric;
    struct gl_routing *routing = draft->routing;

    routing->sl2vl = table_by_layer(draft, NULL);
    routing->fold = draft->scheme.fold;
    if (routing->fold == GL_FOLD_NONE)
        return true;
    routing->folded_sl2vl = gl_arena_reserve(
        &routing->memory, fabric->n_port_pairs, sizeof(gl_sl2vl));
    if (routing->fold == GL_FOLD_BY_AXIS)
        routing->axis_of_channel =
            GL_NEW(&routing->memory, fabric->n_channels, uint8_t);
    if (routing->memory.failed)
        return false;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        fold_switch(draft, kept, copies, sw);
    if (routing->axis_of_channel)
        GL_FOR_ALL_LINKS (link, graph)
            routing->axis_of_channel[gl_channel_at(fabric, link->from,
                                                   link->port)] =
                draft->cdg->axis[link->arc->id];
    return true;
}

/* The SL of a pair that has none to keep. */
static uint8_t new_sl(const struct gl_draft *draft, unsigned n_copies,
                      gl_switch_id a, gl_switch_id b)
{
    const struct gl_switch *switches = draft->graph->fabric->switches;
    unsigned layer = gl_layer_of(draft, a, b);

    if (n_copies > 1 && a != b) {
        uint64_t seed = switches[a].guid + switches[b].guid;

        layer = gl_random_below(&seed, n_copies);
    }
    return (uint8_t)sl_of_layer(&draft->task->pool,
                                layer == GL_NO_LAYER ? 0 : layer);
}

/* In a single layer any SL is safe, so a pair keeps its own while that is in
 * the class of a pair that asks for none. */
static void list_lasting_sls(const struct gl_draft *draft, bool *lasts)
{
    const struct gl_vl_pool *pool = &draft->task->pool;

    for (unsigned sl = pool->first;
         draft->scheme.n_layers == 1 && sl + pool->n_classes <= GL_N_SLS; sl++)
        lasts[sl] = class_of(pool, sl) == class_of(pool, pool->first) &&
                    (draft->task->options.max_sls != 1 || sl == pool->first);
}

/* Returns the SLs in use. */
static uint16_t write_pair_sls(const struct gl_draft *draft,
                               const struct gl_past *past, unsigned n_copies,
                               struct gl_route_report *report)
{
    uint32_t n = draft->graph->n_switches;
    uint8_t *restrict sls = draft->routing->sls;
    bool lasts[UINT8_MAX + 1] = {0};
    uint64_t n_changed = 0;
    unsigned used = 0;

    if (!past && n_copies == 1 && !draft->pairs.stride) {
        memset(sls, (int)draft->task->pool.first, (size_t)n * n);
        return gl_state(draft->task->pool.first);
    }
    list_lasting_sls(draft, lasts);
    for (gl_switch_id a = 0; a < n; a++) {
        for (gl_switch_id b = 0; b < n; b++, sls++) {
            uint8_t old = past ? gl_past_sl(past, a, b) : GL_NO_SL;

            *sls = lasts[old] ? old : new_sl(draft, n_copies, a, b);
            n_changed += old != GL_NO_SL && old != *sls && a < b &&
                         gl_layer_of(draft, a, b) != GL_NO_LAYER;
            used |= gl_state(*sls);
        }
    }
    report->pairs_reassigned = n_changed;
    return (uint16_t)used;
}

gl_states gl_layers_of_groups(const struct gl_draft *draft, unsigned n_used,
                              uint16_t sls)
{
    const struct gl_vl_pool *pool = &draft->task->pool;
    unsigned period = draft->scheme.fold == GL_FOLD_NONE
                          ? pool->n_lanes
                          : draft->scheme.n_layers;
    gl_states layers = 0;

    /* Unicast leaves the lanes of other layers alone, unless they are folded.
     */
    GL_FOR_EACH_BIT (sl, (unsigned)sls >> pool->first << pool->first)
        layers |= gl_state(layer_of(pool, sl) % period);
    return draft->scheme.fold == GL_FOLD_NONE ? layers & gl_first_states(n_used)
                                              : layers;
}

/* Whether some pair, perhaps one that is away, depends on a further layer. */
static bool had_other_layers(const struct gl_draft *draft,
                             const struct gl_past *past)
{
    size_t n = past->history->n_switches;
    bool seen[UINT8_MAX + 1] = {0}, found = false;

    for (size_t pair = 0; draft->scheme.n_layers > 1 && pair < n * n; pair++)
        seen[past->history->sls[pair]] = true;
    for (unsigned layer = 1; layer < draft->scheme.n_layers; layer++)
        found |= seen[sl_of_layer(&draft->task->pool, layer)];
    return found;
}

static unsigned count_vls(const struct gl_draft *draft, uint16_t sls,
                          const struct copies *copies)
{
    unsigned vls = 0;

    GL_FOR_EACH_BIT (sl, sls) {
        if (draft->scheme.fold == GL_FOLD_BY_AXIS)
            GL_FOR_ALL_LINKS (link, draft->graph)
                vls |= 1U << gl_lane(draft->cdg, link->arc,
                                     layer_of(&draft->task->pool, sl));
        else if (draft->scheme.fold == GL_FOLD_NONE)
            vls |= 1U << gl_vl_of(draft->routing->sl2vl, sl);
        else
            for (unsigned lane = 0; lane < copies->n_lanes; lane++)
                vls |= 1U << gl_vl_of(copies->table_of_lane[lane], sl);
    }
    return (unsigned)__builtin_popcount(vls);
}

bool gl_write_sls(struct gl_draft *draft, const struct gl_past *past,
                  struct gl_route_report *report)
{
    const struct gl_route_options *options = &draft->task->options;
    struct gl_routing *routing = draft->routing;
    const struct gl_past *kept = past && past->scheme.fold == GL_FOLD_BY_TURN &&
                                         gl_agrees_with_past(draft, past)
                                     ? past
                                     : NULL;
    struct copies copies = count_copies(draft, kept);
    unsigned n_used = gl_count_layers(draft);
    unsigned n_classes = draft->task->pool.n_classes;
    uint16_t sls = write_pair_sls(
        draft, past,
        options->may_spread && !options->max_sls ? copies.count : 1, report);

    if (!write_sl2vl(draft, kept, &copies))
        return false;
    routing->n_classes = (uint8_t)n_classes;
    routing->n_vls = (uint8_t)options->vls;
    routing->safe_on_any_sl = n_used == 1 && routing->fold != GL_FOLD_BY_AXIS &&
                              !(past && had_other_layers(draft, past));
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        if (routing->safe_on_any_sl ||
            !(gl_layers_of_groups(draft, n_used, gl_state(sl)) &
              ~draft->escape_layers))
            routing->multicast_sls |= gl_state(sl);
    report->n_sls = n_classes * (unsigned)__builtin_popcount(sls);
    report->n_vls = n_classes * count_vls(draft, sls, &copies);
    return true;
}
