#include "mix.h"

#include <string.h>

#include "base/util.h"

/* An unsure entry can give a route both of the last two. */
enum fate { UNSEEN = 0, ENTERED = 1, ARRIVES = 2, FAILS = 4 };

struct gl_undo {
    uint16_t *word, value;
};

static size_t count_ways(const struct gl_mix *mix)
{
    return 2 * (size_t)mix->now->fabric->n_switches;
}

void gl_mix_init(struct gl_mix *mix, const struct gl_snapshot *now,
                 struct gl_ranked_cdg *graph, bool may_try,
                 struct gl_arena *memory)
{
    size_t n = now->fabric->n_switches, n_flows = 2 * n * graph->n_maps;

    *mix = (struct gl_mix){
        .now = now,
        .graph = graph,
        .vls = GL_NEW(memory, n_flows, uint16_t),
        .fate = GL_NEW(memory, n, uint8_t),
        .height = GL_NEW(memory, n, int32_t),

        /* Each VL of each way is noted once, with the two ways after it. */
        .undo = gl_arena_reserve(memory, may_try * n_flows * graph->n_vls * 3,
                                 sizeof(struct gl_undo)),
    };
}

void gl_mix_load(struct gl_mix *mix, uint32_t row, const struct gl_end *to,
                 uint8_t *sent, struct gl_movers movers)
{
    mix->to = to;
    mix->held = gl_snapshot_row(mix->now, row);
    mix->sent = sent;
    mix->movers = movers;
    memset(mix->fate, UNSEEN, mix->now->fabric->n_switches);
}

/* GL_NONE if it leads to no switch, or only repeats the first way. */
static inline gl_channel_id channel_of(const struct gl_mix *mix, size_t way)
{
    gl_switch_id sw = (gl_switch_id)(way / 2);

    if (way % 2 && mix->sent[sw] == mix->held[sw])
        return GL_NONE;
    return gl_channel_at(mix->now->fabric, sw,
                         way % 2 ? mix->sent[sw] : mix->held[sw]);
}

static void set_bits(struct gl_mix *mix, uint16_t *word, unsigned bits)
{
    mix->undo[mix->n_undo++] = (struct gl_undo){word, *word};
    *word |= (uint16_t)bits;
}

/* The SLs of one map on their way through the mix. */
struct flow {
    struct gl_mix *mix;
    const struct gl_lane_map *map;
    uint16_t *vls;
    bool checked;
};

static struct flow flow_of(struct gl_mix *mix, unsigned map, bool checked)
{
    return (struct flow){mix, &mix->graph->maps[map],
                         mix->vls + map * count_ways(mix), checked};
}

static inline bool add_dependency(const struct flow *flow, gl_channel_id from,
                                  unsigned vl, gl_channel_id to, size_t turn)
{
    struct gl_mix *mix = flow->mix;
    struct gl_ranked_cdg *graph = mix->graph;
    size_t at = gl_dependency_at(graph, vl, turn);
    unsigned to_vl = flow->map->vl_of_turn[turn];
    uint16_t bit = (uint16_t)(1U << to_vl);

    if (__atomic_load_n(&graph->dependencies[at], __ATOMIC_RELAXED) & bit)
        return true;
    if (!flow->checked) {
        __atomic_fetch_or(&graph->dependencies[at], bit, __ATOMIC_RELAXED);
        return true;
    }
    if (graph->barred[at] & bit)
        return false;
    if (!gl_ranked_cdg_admits(graph, from, vl, to, to_vl)) {
        /* Dependencies that are about to be undone prove nothing for later. */
        graph->barred[at] |= mix->adds_dependencies ? 0 : bit;
        return false;
    }
    mix->adds_dependencies = true;
    set_bits(mix, &graph->dependencies[at], bit);
    return true;
}

static bool leave(const struct flow *flow, size_t way, unsigned vls);

/* Takes packets that came by 'in' on 'vls' across its switch to 'way'. */
static inline bool cross(const struct flow *flow, gl_channel_id in,
                         unsigned vls, size_t way)
{
    const struct gl_channel *channels = flow->mix->now->fabric->channels;
    gl_channel_id out = channel_of(flow->mix, way);

    if (out == GL_NONE || out == channels[in].reverse)
        return true;

    size_t turn = flow->mix->graph->first_turn[in] + channels[out].from_port;
    unsigned onward = flow->map->vl_of_turn[turn];

    if (onward == GL_DROP_VL)
        return true;
    GL_FOR_EACH_BIT (vl, vls)
        if (!add_dependency(flow, in, vl, out, turn))
            return false;
    return flow->vls[way] >> onward & 1 || leave(flow, way, 1U << onward);
}

static inline bool go_on(const struct flow *flow, size_t way, unsigned vls)
{
    gl_channel_id out = channel_of(flow->mix, way);
    size_t next = 2 * (size_t)flow->mix->now->fabric->channels[out].to;

    return cross(flow, out, vls, next) && cross(flow, out, vls, next + 1);
}

static bool leave(const struct flow *flow, size_t way, unsigned vls)
{
    vls &= ~(unsigned)flow->vls[way];
    if (!vls)
        return true;
    if (flow->checked)
        set_bits(flow->mix, &flow->vls[way], vls);
    else
        flow->vls[way] |= (uint16_t)vls;
    return go_on(flow, way, vls);
}

static inline unsigned first_vls(const struct flow *flow, size_t way)
{
    gl_channel_id out = channel_of(flow->mix, way);

    return out != GL_NONE &&
                   gl_sls_sent(flow->mix->now, (gl_switch_id)(way / 2),
                               flow->mix->to) &
                       flow->map->sls
               ? flow->map->first_vls[out]
               : 0;
}

/* All start first, so that few packets have to be followed past one turn. */
void gl_mix_add_dependencies(struct gl_mix *mix)
{
    for (unsigned map = 0; map < mix->graph->n_maps; map++) {
        struct flow flow = flow_of(mix, map, false);

        memset(flow.vls, 0, count_ways(mix) * sizeof(*flow.vls));
        GL_FOR_EACH_MOVER (sw, mix->movers)
            for (size_t way = 2 * (size_t)sw; way / 2 == sw; way++)
                flow.vls[way] = (uint16_t)first_vls(&flow, way);
        GL_FOR_EACH_MOVER (sw, mix->movers)
            for (size_t way = 2 * (size_t)sw; way / 2 == sw; way++)
                if (flow.vls[way])
                    go_on(&flow, way, flow.vls[way]);
    }
}

/* The way by which the switch beyond 'back' comes here, or GL_NONE. */
static uint32_t way_against(const struct gl_mix *mix, gl_channel_id back)
{
    const struct gl_channel *link = &mix->now->fabric->channels[back];
    uint32_t way = 2 * link->to;

    way += mix->held[link->to] != link->to_port;
    return way % 2 == 0 || mix->sent[link->to] == link->to_port ? way : GL_NONE;
}

static gl_switch_id beyond(const struct gl_mix *mix, size_t way)
{
    gl_channel_id out = channel_of(mix, way);

    return out == GL_NONE ? GL_NONE : mix->now->fabric->channels[out].to;
}

static bool delivers(const struct gl_mix *mix, gl_switch_id sw, uint8_t port)
{
    return mix->to && mix->to->sw == sw && mix->to->port == port;
}

static bool judge_from(struct gl_mix *mix, gl_switch_id sw)
{
    bool no_circle = true;
    unsigned fate = 0;

    if (mix->fate[sw] != UNSEEN)
        return mix->fate[sw] != ENTERED;
    mix->fate[sw] = ENTERED;
    mix->height[sw] = 0;
    for (unsigned i = 0; i <= (mix->sent[sw] != mix->held[sw]); i++) {
        gl_switch_id next = beyond(mix, 2 * (size_t)sw + i);

        if (next == GL_NONE) {
            fate |= delivers(mix, sw, i ? mix->sent[sw] : mix->held[sw])
                        ? ARRIVES
                        : FAILS;
            continue;
        }
        no_circle &= judge_from(mix, next);
        fate |= mix->fate[next] == ENTERED ? FAILS : mix->fate[next];
        mix->height[sw] = GL_MAX(mix->height[sw], mix->height[next] + 1);
    }
    mix->fate[sw] = (uint8_t)fate;
    return no_circle;
}

bool gl_mix_can_circle(struct gl_mix *mix)
{
    GL_FOR_EACH_MOVER (sw, mix->movers)
        if (!judge_from(mix, sw))
            return true;
    return false;
}

bool gl_mix_arrives(struct gl_mix *mix, gl_switch_id sw)
{
    judge_from(mix, sw);
    return mix->fate[sw] == ARRIVES;
}

/* Brings 'sw' below 'height', unless its ways lead back to 'origin'.  Heights
 * fall along every way afterwards, whatever the result. */
static bool lower(struct gl_mix *mix, gl_switch_id sw, int32_t height,
                  gl_switch_id origin)
{
    if (sw == GL_NONE || mix->height[sw] < height)
        return true;
    if (sw == origin)
        return false;
    for (unsigned i = 0; i < 2; i++)
        if (!lower(mix, beyond(mix, 2 * (size_t)sw + i), height - 1, origin))
            return false;
    mix->height[sw] = height - 1;
    return true;
}

/* Sends all that starts at or passes the switch along its second way too. */
static bool divert(const struct flow *flow, gl_switch_id sw)
{
    const struct gl_fabric *fabric = flow->mix->now->fabric;
    size_t way = 2 * (size_t)sw + 1;

    GL_FOR_EACH_OUT_CHANNEL (back, fabric, sw) {
        uint32_t before = way_against(flow->mix, back);
        unsigned vls = before == GL_NONE ? 0 : flow->vls[before];

        if (vls && !cross(flow, fabric->channels[back].reverse, vls, way))
            return false;
    }
    return leave(flow, way, first_vls(flow, way));
}

static bool fits_dependencies(struct gl_mix *mix, gl_switch_id sw)
{
    bool fits = true;

    mix->n_undo = 0;
    mix->adds_dependencies = false;
    for (unsigned map = 0; fits && map < mix->graph->n_maps; map++) {
        struct flow flow = flow_of(mix, map, true);

        fits = divert(&flow, sw);
    }
    while (!fits && mix->n_undo--)
        *mix->undo[mix->n_undo].word = mix->undo[mix->n_undo].value;
    return fits;
}

bool gl_mix_try(struct gl_mix *mix, gl_switch_id sw, uint8_t port,
                bool checks_dependencies)
{
    const struct gl_fabric *fabric = mix->now->fabric;
    gl_channel_id out = gl_channel_at(fabric, sw, port);
    gl_switch_id next = out == GL_NONE ? GL_NONE : fabric->channels[out].to;
    bool arrives =
        next == GL_NONE ? delivers(mix, sw, port) : gl_mix_arrives(mix, next);

    judge_from(mix, sw);
    if (mix->fate[sw] & ARRIVES && !arrives)
        return false;
    if (!lower(mix, next, mix->height[sw], sw))
        return false;
    mix->sent[sw] = port;
    if (checks_dependencies && !fits_dependencies(mix, sw)) {
        mix->sent[sw] = mix->held[sw];
        return false;
    }
    return true;
}
