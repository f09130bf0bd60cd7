#include "past.h"

#include "base/util.h"

bool gl_past_init(struct gl_past *past, const struct gl_history *history,
                  const struct gl_fabric *today, struct gl_arena *memory)
{
    *past = (struct gl_past){.history = history,
                             .numbers =
                                 GL_NEW(memory, today->n_switches, uint32_t)};
    for (gl_switch_id sw = 0; past->numbers && sw < today->n_switches; sw++) {
        past->numbers[sw] = gl_history_find(history, today->switches[sw].guid);
        past->n_known += past->numbers[sw] != GL_NONE;
    }
    return past->numbers != NULL;
}

static uint8_t lane_between(const struct gl_past *past,
                            const struct gl_link *in, const struct gl_link *out)
{
    return gl_past_lane(past, out->from, in->return_port, out->port);
}

/* That of any two cables of the arcs. */
static uint8_t lane_of_turn(const struct gl_past *past,
                            const struct gl_link *in, const struct gl_link *out,
                            bool *is_mixed)
{
    uint8_t found = GL_NO_LANE;

    for (unsigned i = 0; i < in->n_cables; i++, in = in->next_cable) {
        for (unsigned k = 0; k < out->n_cables; k++, out = out->next_cable) {
            uint8_t lane = lane_between(past, in, out);

            if (lane != GL_NO_LANE && found != GL_NO_LANE && lane != found)
                *is_mixed = true;
            found = GL_MIN(found, lane);
        }
    }
    return found;
}

void gl_past_find_scheme(struct gl_past *past, const struct gl_task *task)
{
    const struct gl_vl_pool *pool = &task->pool;
    const struct gl_graph *graph = task->graph;
    struct gl_scheme *scheme = &past->scheme;
    unsigned n_lanes = gl_history_count_lanes(past->history);

    *scheme =
        (struct gl_scheme){.fold = past->history->fold, .n_lanes = n_lanes};
    if (!task->options.may_fold || pool->n_lanes < 2 ||
        (scheme->fold == GL_FOLD_BY_TURN
             ? pool->n_sls > 1 || n_lanes < 2 || n_lanes > pool->n_lanes
             : pool->n_sls == 1))
        scheme->fold = GL_FOLD_NONE;
    scheme->n_layers = gl_layers_for(task, scheme->fold);
    if (scheme->fold == GL_FOLD_BY_TURN && graph->n_arcs < graph->n_links)
        GL_FOR_EACH_TURN (in, out, graph)
            lane_of_turn(past, in, out, &scheme->by_cable);
}

unsigned gl_layer_of_sl(const struct gl_vl_pool *pool, unsigned n_layers,
                        unsigned sl)
{
    if (sl < pool->first || sl >= GL_N_SLS)
        return GL_NO_LAYER;

    unsigned layer = (sl - pool->first) / pool->n_classes;

    return sl % pool->n_classes || layer >= n_layers ? GL_NO_LAYER : layer;
}

static uint8_t kept_lane(const struct gl_draft *draft,
                         const struct gl_past *past, const struct gl_link *in,
                         const struct gl_link *out)
{
    bool is_mixed;

    return draft->scheme.by_cable ? lane_between(past, in, out)
                                  : lane_of_turn(past, in, out, &is_mixed);
}

static uint8_t kept_axis(const struct gl_past *past, const struct gl_link *link)
{
    size_t number = past->numbers[link->from];

    return number == GL_NONE
               ? GL_NO_AXIS
               : past->history->axes[number * GL_PORT_SLOTS + link->port];
}

static void list_layers(const struct gl_vl_pool *pool, unsigned n_layers,
                        uint8_t layer_of_sl[UINT8_MAX + 1])
{
    for (unsigned sl = 0; sl <= UINT8_MAX; sl++)
        layer_of_sl[sl] = (uint8_t)gl_layer_of_sl(pool, n_layers, sl);
}

void gl_keep_past(struct gl_draft *draft, const struct gl_past *past)
{
    const struct gl_graph *graph = draft->graph;
    uint8_t layer_of_sl[UINT8_MAX + 1];

    if (draft->scheme.fold == GL_FOLD_BY_TURN)
        GL_FOR_EACH_TURN (in, out, graph)
            if (kept_lane(draft, past, in, out) != GL_NO_LANE)
                gl_turn(draft->cdg, in, out)->lane =
                    kept_lane(draft, past, in, out);
    if (draft->scheme.fold == GL_FOLD_BY_AXIS)
        GL_FOR_ALL_LINKS (link, graph)
            if (kept_axis(past, link) < GL_AXIS_BITS)
                draft->cdg->axis[link->arc->id] = kept_axis(past, link);
    list_layers(&draft->task->pool, draft->scheme.n_layers, layer_of_sl);
    for (gl_switch_id a = 0; draft->pairs.stride && a < graph->n_switches;
         a++) {
        gl_layer *layers = gl_layers_with(draft, a);

        for (gl_switch_id b = 0; b < graph->n_switches; b++)
            if (layer_of_sl[gl_past_sl(past, a, b)] != GL_NO_LAYER)
                layers[b].number = layer_of_sl[gl_past_sl(past, a, b)];
    }
}

static bool has_same_lanes(const struct gl_draft *draft,
                           const struct gl_past *past)
{
    if (draft->scheme.fold != GL_FOLD_BY_TURN ||
        draft->scheme.by_cable != past->scheme.by_cable)
        return false;
    GL_FOR_EACH_TURN (in, out, draft->graph) {
        uint8_t lane = kept_lane(draft, past, in, out);

        if (lane != GL_NO_LANE && lane != gl_turn(draft->cdg, in, out)->lane)
            return false;
    }
    return true;
}

bool gl_agrees_with_past(const struct gl_draft *draft,
                         const struct gl_past *past)
{
    uint8_t layer_of_sl[UINT8_MAX + 1];

    if (past->scheme.fold == GL_FOLD_BY_TURN)
        return has_same_lanes(draft, past);
    if (past->scheme.n_layers == 1)
        return gl_count_layers(draft) == 1;
    list_layers(&draft->task->pool,
                GL_MAX(past->scheme.n_layers, draft->scheme.n_layers),
                layer_of_sl);
    for (gl_switch_id a = 0; a < draft->graph->n_switches; a++) {
        for (gl_switch_id b = 0; b < a; b++) {
            unsigned kept = layer_of_sl[gl_past_sl(past, a, b)];
            unsigned layer = gl_layer_of(draft, a, b);

            if (kept != GL_NO_LAYER &&
                kept != (layer == GL_NO_LAYER ? 0 : layer))
                return false;
        }
    }
    return true;
}
