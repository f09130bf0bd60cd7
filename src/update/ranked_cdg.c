#include "ranked_cdg.h"

#include <string.h>

#include "base/util.h"

/* Between neighbouring ranks, so that lanes can move in between. */
#define RANK_GAP (UINT64_C(1) << 32)

/* A lane, which is a channel and a VL, and how far its dependencies are
 * visited. */
struct gl_search_step {
    uint32_t lane;
    gl_channel_id out;
    unsigned vls_left;
};

static uint32_t lane_of(const struct gl_ranked_cdg *graph, gl_channel_id ch,
                        unsigned vl)
{
    return vl * graph->fabric->n_channels + ch;
}

static uint32_t count_lanes(const struct gl_ranked_cdg *graph)
{
    return graph->n_vls * graph->fabric->n_channels;
}

/* For each SL, a nibble that is not zero if some turn onto a channel gives it
 * another VL than 'sl'. */
static gl_sl2vl differences(const struct gl_snapshot *now, unsigned sl)
{
    const struct gl_fabric *fabric = now->fabric;
    gl_sl2vl found = 0;

    for (gl_channel_id ch = 0; now->sl2vl && ch < fabric->n_channels; ch++) {
        const struct gl_channel *out = &fabric->channels[ch];

        for (unsigned in = 0; in <= fabric->switches[out->from].n_ports; in++) {
            gl_sl2vl table =
                now->sl2vl[gl_port_pair(fabric, out->from, in, out->from_port)];

            found |= table ^ gl_vl_of(table, sl) * UINT64_C(0x1111111111111111);
        }
    }
    return found;
}

static void fill_map(struct gl_ranked_cdg *graph, const struct gl_snapshot *now,
                     struct gl_lane_map *map)
{
    const struct gl_fabric *fabric = graph->fabric;
    unsigned sl = (unsigned)__builtin_ctz(map->sls), vls = 1;

    for (size_t turn = 0; now->sl2vl && turn < fabric->n_port_pairs; turn++) {
        map->vl_of_turn[turn] = (uint8_t)gl_vl_of(now->sl2vl[turn], sl);
        vls |= gl_vl_set(map->vl_of_turn[turn]);
    }
    while (vls >> graph->n_vls)
        graph->n_vls++;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *out = &fabric->channels[ch];

        GL_FOR_EACH_END (end, fabric, out->from)
            map->first_vls[ch] |=
                (uint16_t)gl_vl_set(map->vl_of_turn[gl_port_pair(
                    fabric, out->from, fabric->ends[end].port,
                    out->from_port)]);
    }
}

static bool make_maps(struct gl_ranked_cdg *graph,
                      const struct gl_snapshot *now, struct gl_arena *memory)
{
    for (unsigned left = UINT16_MAX; left;) {
        struct gl_lane_map *map = &graph->maps[graph->n_maps++];
        gl_sl2vl unlike = differences(now, (unsigned)__builtin_ctz(left));

        GL_FOR_EACH_BIT (sl, left)
            map->sls |= (uint16_t)(!gl_vl_of(unlike, sl) << sl);
        left &= ~(unsigned)map->sls;
        map->vl_of_turn = GL_NEW(memory, graph->fabric->n_port_pairs, uint8_t);
        map->first_vls = GL_NEW(memory, graph->fabric->n_channels, uint16_t);
        if (memory->failed)
            return false;
        fill_map(graph, now, map);
    }
    return true;
}

/* The VLs that the map uses between switches.  Sets 'decides' if its VL tells,
 * at every turn, that of 'other'. */
static unsigned compare_maps(const struct gl_fabric *fabric,
                             const struct gl_lane_map *map,
                             const struct gl_lane_map *other, bool *decides)
{
    uint16_t images[GL_N_SLS] = {0};
    unsigned vls = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *out = &fabric->channels[ch];

        for (unsigned in = 0; in <= fabric->switches[out->from].n_ports; in++) {
            size_t turn = gl_port_pair(fabric, out->from, in, out->from_port);

            images[map->vl_of_turn[turn]] |=
                (uint16_t)(1U << other->vl_of_turn[turn]);
        }
    }
    *decides = true;
    for (unsigned vl = 0; vl < GL_DROP_VL; vl++) {
        vls |= (unsigned)(images[vl] != 0) << vl;
        *decides &=
            !(images[vl] & (images[vl] - 1)) && !(images[vl] >> GL_DROP_VL);
    }
    return vls;
}

/* A copy of the first map on VLs of its own has a loop only if the first has.
 */
static void drop_copies(struct gl_ranked_cdg *graph)
{
    unsigned vls[GL_N_SLS], seen = 0, shared = 0, kept = 1;
    bool is_copy[GL_N_SLS];

    for (unsigned i = 0; i < graph->n_maps; i++) {
        vls[i] = compare_maps(graph->fabric, &graph->maps[i], graph->maps,
                              &is_copy[i]);
        shared |= seen & vls[i];
        seen |= vls[i];
    }
    for (unsigned i = 1; i < graph->n_maps; i++)
        if (!is_copy[i] || vls[i] & shared)
            graph->maps[kept++] = graph->maps[i];
    graph->n_maps = kept;
}

/* Any packet on a channel of the tree may go on by any other.  A switch that
 * takes no block can keep one direction of a cable in it. */
static void add_multicast(const struct gl_ranked_cdg *graph,
                          const bool *in_tree, const struct gl_lane_map *map,
                          gl_channel_id ch, uint16_t *dependencies)
{
    const struct gl_fabric *fabric = graph->fabric;
    const struct gl_channel *link = &fabric->channels[ch];
    unsigned vls = map->first_vls[ch];

    GL_FOR_EACH_OUT_CHANNEL (back, fabric, link->from)
        if (back != ch && in_tree[fabric->channels[back].reverse])
            vls |= gl_vl_set(map->vl_of_turn[gl_port_pair(
                fabric, link->from, fabric->channels[back].from_port,
                link->from_port)]);
    GL_FOR_EACH_OUT_CHANNEL (out, fabric, link->to) {
        size_t turn = graph->first_turn[ch] + fabric->channels[out].from_port;

        if (out != link->reverse && in_tree[out])
            GL_FOR_EACH_BIT (vl, vls)
                dependencies[gl_dependency_at(graph, vl, turn)] |=
                    (uint16_t)gl_vl_set(map->vl_of_turn[turn]);
    }
}

bool gl_ranked_cdg_init(struct gl_ranked_cdg *graph,
                        const struct gl_snapshot *now, struct gl_arena *memory)
{
    const struct gl_fabric *fabric = now->fabric;

    *graph = (struct gl_ranked_cdg){.fabric = fabric};
    if (!make_maps(graph, now, memory))
        return false;
    if (graph->n_maps > 1 && !now->pair_sls &&
        (!now->multicast_sls || now->multicast_sls & 1))
        drop_copies(graph);
    graph->first_turn = GL_NEW(memory, fabric->n_channels, size_t);
    graph->rank = GL_NEW(memory, count_lanes(graph), uint64_t);
    graph->mark = GL_NEW(memory, count_lanes(graph), uint32_t);
    graph->found = GL_NEW(memory, count_lanes(graph) + 1, uint32_t);
    graph->steps = GL_NEW(memory, count_lanes(graph), struct gl_search_step);
    if (memory->failed)
        return false;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        graph->first_turn[ch] = gl_port_pair(fabric, fabric->channels[ch].to,
                                             fabric->channels[ch].to_port, 0);
    return true;
}

void gl_add_multicast_dependencies(const struct gl_ranked_cdg *graph,
                                   const bool *in_tree, uint16_t sls,
                                   uint16_t *dependencies)
{
    for (unsigned i = 0; in_tree && i < graph->n_maps; i++)
        for (gl_channel_id ch = 0; ch < graph->fabric->n_channels; ch++)
            if (in_tree[ch] && graph->maps[i].sls & sls)
                add_multicast(graph, in_tree, &graph->maps[i], ch,
                              dependencies);
}

/* The next lane that the step's lane depends on, or GL_NONE. */
static uint32_t next_awaited(const struct gl_ranked_cdg *graph,
                             struct gl_search_step *step)
{
    const struct gl_fabric *fabric = graph->fabric;

    if (!step->vls_left) {
        gl_channel_id ch = step->lane % fabric->n_channels;
        const gl_channel_id *outs = &fabric->first_out[fabric->channels[ch].to];
        const uint16_t *dependencies = &graph->dependencies[gl_dependency_at(
            graph, step->lane / fabric->n_channels, graph->first_turn[ch])];
        gl_channel_id out = step->out == GL_NONE ? outs[0] : step->out + 1;

        while (out < outs[1] && !dependencies[fabric->channels[out].from_port])
            out++;
        if (out == outs[1])
            return GL_NONE;
        step->out = out;
        step->vls_left = dependencies[fabric->channels[out].from_port];
    }

    unsigned vl = (unsigned)__builtin_ctz(step->vls_left);

    step->vls_left &= step->vls_left - 1;
    return lane_of(graph, step->out, vl);
}

struct search {
    uint64_t most;   /* Lanes of higher rank are not entered, */
    uint64_t beyond; /* and this is the lowest of theirs. */
    uint32_t n_found;
};

/* A lane's mark is this while the search is inside it, and one more after. */
static uint32_t start_search(struct gl_ranked_cdg *graph)
{
    if (graph->search > UINT32_MAX - 4) {
        memset(graph->mark, 0, count_lanes(graph) * sizeof(*graph->mark));
        graph->search = 0;
    }
    return graph->search += 2;
}

static void note_cycle(struct gl_ranked_cdg *graph, uint32_t depth,
                       uint32_t last)
{
    for (uint32_t i = 0; i < depth; i++)
        graph->found[i] = graph->steps[i].lane;
    graph->found[depth] = last;
    graph->cycle_length = depth + 1;
}

/* Lists the lanes that 'start' depends on, each after those that it depends on
 * itself.  Returns false on meeting one that is marked as entered. */
static bool explore(struct gl_ranked_cdg *graph, struct search *search,
                    uint32_t start)
{
    uint32_t inside = graph->search, depth = 0;

    graph->steps[depth++] = (struct gl_search_step){start, GL_NONE, 0};
    graph->mark[start] = inside;
    while (depth) {
        uint32_t lane = next_awaited(graph, &graph->steps[depth - 1]);

        if (lane == GL_NONE) {
            lane = graph->steps[--depth].lane;
            graph->mark[lane] = inside + 1;
            graph->found[search->n_found++] = lane;
        } else if (graph->mark[lane] == inside) {
            note_cycle(graph, depth, lane);
            return false;
        } else if (graph->rank[lane] > search->most) {
            search->beyond = GL_MIN(search->beyond, graph->rank[lane]);
        } else if (graph->mark[lane] < inside) {
            graph->steps[depth++] = (struct gl_search_step){lane, GL_NONE, 0};
            graph->mark[lane] = inside;
            graph->n_steps++;
        }
    }
    return true;
}

static void rank_found(struct gl_ranked_cdg *graph, uint32_t n_found,
                       uint64_t after, uint64_t gap)
{
    for (uint32_t i = 0; i < n_found; i++)
        graph->rank[graph->found[i]] = after + (n_found - i) * gap;
}

bool gl_ranked_cdg_rank(struct gl_ranked_cdg *graph)
{
    struct search search = {.most = UINT64_MAX};
    uint32_t inside = start_search(graph);

    for (uint32_t lane = 0; lane < count_lanes(graph); lane++)
        if (graph->mark[lane] < inside && !explore(graph, &search, lane))
            return false;
    rank_found(graph, search.n_found, 0, RANK_GAP);
    return true;
}

/* As Marchetti-Spaccamela, Nanni and Rohnert keep a topological order: what the
 * awaited lane leads to, up to the waiting one's rank, moves just past that. */
bool gl_ranked_cdg_admits(struct gl_ranked_cdg *graph, gl_channel_id from,
                          unsigned from_vl, gl_channel_id to, unsigned to_vl)
{
    uint32_t waiting = lane_of(graph, from, from_vl);
    uint32_t awaited = lane_of(graph, to, to_vl);

    while (graph->rank[awaited] <= graph->rank[waiting]) {
        uint64_t rank = graph->rank[waiting];
        struct search search = {.most = rank, .beyond = rank + RANK_GAP};

        graph->mark[waiting] = start_search(graph);
        if (!explore(graph, &search, awaited))
            return false;

        uint64_t gap = (search.beyond - rank) / (search.n_found + 1);

        if (gap)
            rank_found(graph, search.n_found, rank, gap);
        else
            gl_ranked_cdg_rank(graph);
    }
    return true;
}
