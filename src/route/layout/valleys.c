#include "valleys.h"

#include "base/util.h"

/* What a switch's shortest paths to the root can do without a valley. */
enum { DESCENDS = 1, CLIMBS_FIRST = 2 };

/* Lane 0 is the first hop's.  The shorter end of a path, seen from its valley,
 * keeps off the lane of all other traffic. */
enum { USUAL_LANE = 1, LANE_BEFORE_VALLEY, LANE_AFTER_VALLEY };

struct survey {
    const struct gl_graph *graph;
    const uint8_t *hops;
    uint8_t *ways;
    gl_switch_id *queue;
};

static void find_ways(const struct survey *survey, gl_switch_id root)
{
    const struct gl_graph *graph = survey->graph;
    uint32_t tail = 1;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        survey->ways[sw] = 0;
    survey->ways[survey->queue[0] = root] = DESCENDS;
    for (uint32_t head = 0; head < tail; head++) {
        gl_switch_id sw = survey->queue[head];

        GL_FOR_EACH_ARC (back, graph, sw) {
            uint8_t way = gl_climbs(graph, back) ? survey->ways[sw] & DESCENDS
                                                 : CLIMBS_FIRST;

            if (survey->hops[back->to] <= survey->hops[sw] || !way)
                continue;
            if (!survey->ways[back->to])
                survey->queue[tail++] = back->to;
            survey->ways[back->to] |= way;
        }
    }
}

/* Joins a path that is wished for already, or else one without a valley. */
static const struct gl_link *step_nearer(const struct survey *survey,
                                         const struct gl_tree *base,
                                         gl_switch_id sw)
{
    const struct gl_link *best = gl_next_link(survey->graph, base, sw);
    unsigned highest = 0;

    if (best)
        return best;
    GL_FOR_EACH_ARC (arc, survey->graph, sw) {
        unsigned merit =
            1U + 4U * gl_is_routed(base, arc->to) +
            (survey->ways[arc->to] & DESCENDS ? 2U : survey->ways[arc->to] > 0);

        if (survey->hops[arc->to] < survey->hops[sw] && merit > highest) {
            highest = merit;
            best = arc;
        }
    }
    return best;
}

static void wish_for_path(const struct survey *survey, struct gl_draft *draft,
                          const struct gl_tree *base, gl_switch_id sw)
{
    const struct gl_link *path[UINT8_MAX];
    unsigned length = 0, last_valley = 0;

    for (; sw != base->root; sw = path[length++]->to) {
        path[length] = step_nearer(survey, base, sw);
        base->ports[sw] = path[length]->port;
        if (length &&
            gl_is_valley(survey->graph, path[length - 1], path[length]))
            last_valley = length;
    }
    bool is_early = 2 * last_valley <= length;

    for (unsigned i = is_early ? 1 : last_valley;
         i < (is_early ? last_valley : length); i++)
        gl_turn(draft->turns, path[i - 1], path[i])->lane =
            is_early ? LANE_BEFORE_VALLEY : LANE_AFTER_VALLEY;
}

double gl_find_valleys(const struct gl_task *task, struct gl_draft *draft,
                       struct gl_arena *memory)
{
    const struct gl_graph *graph = task->graph;
    struct survey survey = {graph, NULL,
                            GL_NEW(memory, graph->n_switches, uint8_t),
                            GL_NEW(memory, graph->n_switches, gl_switch_id)};
    double n_pairs = 0, n_needy = 0;

    if (draft)
        GL_FOR_EACH_TURN (in, out, graph)
            gl_turn(draft->turns, in, out)->lane = USUAL_LANE;
    for (gl_switch_id root = 0; !memory->failed && root < graph->n_switches;
         root++) {
        if (!gl_has_traffic(&task->demand, root))
            continue;
        survey.hops = gl_hops_to(graph->hops, root);
        find_ways(&survey, root);
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
            bool has_traffic = sw != root && gl_has_traffic(&task->demand, sw);

            n_pairs += has_traffic;
            n_needy += has_traffic && !survey.ways[sw];
            if (draft && has_traffic && !survey.ways[sw])
                wish_for_path(&survey, draft, gl_base(draft, 0, root), sw);
        }
    }
    return n_needy / GL_MAX(n_pairs, 1);
}
