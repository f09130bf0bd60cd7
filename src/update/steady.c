#include "steady.h"

#include "base/util.h"

struct gl_steady_hop {
    gl_channel_id out;
    gl_switch_id next; /* n_switches unless packets go on from there. */
    size_t turn;       /* At 'next'. */
};

void gl_steady_pass_init(struct gl_steady_pass *pass,
                         const struct gl_snapshot *now,
                         const struct gl_ranked_cdg *graph, uint16_t *known,
                         struct gl_arena *memory)
{
    size_t count = now->fabric->n_switches;

    *pass = (struct gl_steady_pass){
        now, graph, .hops = GL_NEW(memory, count, struct gl_steady_hop),
        GL_NEW(memory, count, uint16_t)};
    pass->known = known;
}

static void find_hops(const struct gl_steady_pass *pass, const uint8_t *ports)
{
    const struct gl_fabric *fabric = pass->now->fabric;
    struct gl_steady_hop *hops = pass->hops;
    uint32_t n = fabric->n_switches;

    for (gl_switch_id sw = 0; sw < n; sw++)
        hops[sw] =
            (struct gl_steady_hop){gl_channel_at(fabric, sw, ports[sw]), n, 0};
    for (struct gl_steady_hop *hop = hops; hop < hops + n; hop++) {
        gl_switch_id next =
            hop->out == GL_NONE ? GL_NONE : fabric->channels[hop->out].to;

        if (next != GL_NONE && hops[next].out != GL_NONE) {
            hop->next = next;
            hop->turn = pass->graph->first_turn[hop->out] + ports[next];
        }
    }
}

/* Adds to the VLs on which packets start those on which others pass through.  A
 * turn's VL does not depend on the one before, so a switch that has any already
 * has nothing new to hand on. */
static void pass_on(const struct gl_steady_pass *pass,
                    const struct gl_lane_map *map)
{
    uint32_t n = pass->now->fabric->n_switches;
    uint16_t *vls = pass->vls;

    for (gl_switch_id sw = 0; sw < n; sw++) {
        for (gl_switch_id at = sw; vls[at] && pass->hops[at].next < n;) {
            const struct gl_steady_hop *hop = &pass->hops[at];
            unsigned before = vls[at = hop->next];

            vls[at] |= (uint16_t)gl_vl_set(map->vl_of_turn[hop->turn]);
            if (before)
                break;
        }
    }
}

static void add_dependencies(const struct gl_steady_pass *pass, unsigned map)
{
    const struct gl_ranked_cdg *graph = pass->graph;
    uint32_t n = graph->fabric->n_switches;
    uint16_t *known = pass->known + map * graph->fabric->n_port_pairs;

    for (gl_switch_id sw = 0; sw < n; sw++) {
        size_t turn = pass->hops[sw].turn;
        unsigned vls =
            pass->vls[sw] & ~__atomic_load_n(&known[turn], __ATOMIC_RELAXED);

        if (!vls || pass->hops[sw].next == n)
            continue;
        __atomic_fetch_or(&known[turn], (uint16_t)vls, __ATOMIC_RELAXED);
        GL_FOR_EACH_BIT (vl, vls)
            __atomic_fetch_or(
                &graph->dependencies[gl_dependency_at(graph, vl, turn)],
                (uint16_t)gl_vl_set(graph->maps[map].vl_of_turn[turn]),
                __ATOMIC_RELAXED);
    }
}

void gl_add_steady_dependencies(const struct gl_steady_pass *pass, uint32_t row,
                                const struct gl_end *to,
                                struct gl_movers movers)
{
    const struct gl_snapshot *now = pass->now;

    find_hops(pass, gl_snapshot_row(now, row));
    for (unsigned i = 0; i < pass->graph->n_maps; i++) {
        const struct gl_lane_map *map = &pass->graph->maps[i];

        for (gl_switch_id sw = 0; sw < now->fabric->n_switches; sw++)
            pass->vls[sw] = pass->hops[sw].out != GL_NONE &&
                                    gl_sls_sent(now, sw, to) & map->sls
                                ? map->first_vls[pass->hops[sw].out]
                                : 0;
        GL_FOR_EACH_MOVER (sw, movers)
            pass->vls[sw] = 0;
        pass_on(pass, map);
        add_dependencies(pass, i);
    }
}
