/* Which switches share a box. */
#include <stdlib.h>
#include <string.h>

#include "cli/sketch.h"

/* More than fit across a screen one by one. */
enum { MOST_UNGROUPED = 64 };

struct grouping {
    struct sketch *sketch;
    const struct gl_fabric *fabric;
    const uint8_t *level;
    uint32_t *n_shared;   /* By switch: neighbours in common with a first. */
    uint32_t *n_relevant; /* By switch: its neighbours that count. */
};

/* Leaves go by the switches above them, and all others by those below. */
static bool is_relevant(const struct grouping *job, gl_switch_id sw,
                        gl_switch_id peer)
{
    return job->level[sw] ? job->level[peer] < job->level[sw]
                          : job->level[peer] > 0;
}

/* Whether 'ch' is the first cable of its trunk. */
static bool leads_trunk(const struct gl_fabric *fabric, gl_channel_id ch)
{
    const struct gl_channel *channel = &fabric->channels[ch];

    for (gl_channel_id other = fabric->first_out[channel->from]; other < ch;
         other++)
        if (fabric->channels[other].to == channel->to)
            return false;
    return true;
}

static void count_shared(const struct grouping *job, gl_switch_id first)
{
    const struct gl_fabric *fabric = job->fabric;

    memset(job->n_shared, 0, fabric->n_switches * sizeof(*job->n_shared));
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, first) {
        gl_switch_id peer = fabric->channels[ch].to;

        if (!is_relevant(job, first, peer) || !leads_trunk(fabric, ch))
            continue;
        GL_FOR_EACH_OUT_CHANNEL (back, fabric, peer)
            job->n_shared[fabric->channels[back].to] +=
                leads_trunk(fabric, back);
    }
}

static void put_in_box(struct sketch *sketch, gl_switch_id sw)
{
    const struct gl_fabric *fabric = sketch->subject->tables.fabric;
    struct box *box = &sketch->boxes[sketch->n_boxes - 1];

    sketch->box_of_switch[sw] = sketch->n_boxes - 1;
    box->n_switches++;
    GL_FOR_EACH_END (end, fabric, sw)
        box->n_hosts += gl_runs_jobs(&fabric->ends[end]);
}

/* Most neighbours in common will do, so that a lost cable splits no group. */
static void add_alike(const struct grouping *job, gl_switch_id first)
{
    count_shared(job, first);
    for (gl_switch_id sw = 0; sw < job->fabric->n_switches; sw++)
        if (job->sketch->box_of_switch[sw] == GL_NONE &&
            job->level[sw] == job->level[first] &&
            3 * job->n_shared[sw] >
                job->n_relevant[sw] + job->n_relevant[first])
            put_in_box(job->sketch, sw);
}

static int by_name(const void *left, const void *right, void *nodes)
{
    struct gl_ib_node *const *node = nodes;
    gl_switch_id a = *(const gl_switch_id *)left,
                 b = *(const gl_switch_id *)right;
    int order = strverscmp(node[a]->name, node[b]->name);

    return order ? order : (a > b) - (a < b);
}

void group_switches(struct sketch *sketch, struct gl_arena *memory)
{
    const struct gl_fabric *fabric = sketch->subject->tables.fabric;
    const struct gl_shape *shape = sketch->subject->shape;
    uint32_t n = fabric->n_switches;
    bool groups = shape->kind == GL_SHAPE_TREE && shape->n_levels > 2 &&
                  n > MOST_UNGROUPED;
    gl_switch_id *order = GL_NEW(memory, n, gl_switch_id);
    const struct grouping job = {sketch, fabric, shape->level,
                                 GL_NEW(memory, n, uint32_t),
                                 GL_NEW(memory, n, uint32_t)};

    sketch->boxes = GL_NEW(memory, n, struct box);
    sketch->box_of_switch = GL_NEW_UNSET(memory, n, uint32_t);
    if (memory->failed)
        return;
    for (gl_switch_id sw = 0; sw < n; sw++)
        order[sw] = sw;
    qsort_r(order, n, sizeof(*order), by_name,
            sketch->subject->tables.topology->nodes);
    for (gl_channel_id ch = 0; groups && ch < fabric->n_channels; ch++)
        job.n_relevant[fabric->channels[ch].from] +=
            is_relevant(&job, fabric->channels[ch].from,
                        fabric->channels[ch].to) &&
            leads_trunk(fabric, ch);
    for (uint32_t i = 0; i < n; i++) {
        if (sketch->box_of_switch[order[i]] != GL_NONE)
            continue;
        sketch->boxes[sketch->n_boxes++].first = order[i];
        put_in_box(sketch, order[i]);
        if (groups)
            add_alike(&job, order[i]);
    }
}
