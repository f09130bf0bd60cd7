#include "down_up.h"

#include <string.h>

/* How a switch reaches the root by a shortest up-down path; 0 if it cannot. */
enum { DESCENDS = 1, CLIMBS_FIRST = 2 };

static void find_up_down_paths(const struct gl_graph *graph, gl_switch_id root,
                               uint8_t *starts, gl_switch_id *queue)
{
    const uint8_t *hops = gl_hops_to(graph->hops, root);
    uint32_t tail = 1;

    memset(starts, 0, graph->n_switches);
    starts[queue[0] = root] = DESCENDS;
    for (uint32_t head = 0; head < tail; head++) {
        gl_switch_id sw = queue[head];

        GL_FOR_EACH_ARC (back, graph, sw) {
            uint8_t start =
                gl_climbs(graph, back) ? starts[sw] & DESCENDS : CLIMBS_FIRST;

            if (hops[back->to] <= hops[sw] || !start)
                continue;
            if (!starts[back->to])
                queue[tail++] = back->to;
            starts[back->to] |= start;
        }
    }
}

double gl_count_down_up_flows(const struct gl_task *task)
{
    const struct gl_graph *graph = task->graph;
    const float *senders = task->demand.senders;
    struct gl_arena scratch = {0};
    uint8_t *starts = GL_NEW(&scratch, graph->n_switches, uint8_t);
    gl_switch_id *queue = GL_NEW(&scratch, graph->n_switches, gl_switch_id);
    double count = scratch.failed ? -1 : 0;

    for (gl_switch_id root = 0; count >= 0 && root < graph->n_switches;
         root++) {
        if (!gl_has_traffic(&task->demand, root))
            continue;
        find_up_down_paths(graph, root, starts, queue);
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
            count += starts[sw] ? 0 : (double)senders[sw] * senders[root];
    }
    gl_arena_release(&scratch);
    return count;
}
