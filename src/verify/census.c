#include "census.h"

#include "base/util.h"
#include "cdg.h"
#include "colours.h"

/* Numbers the colours without gaps, from that on which packets enter. */
static unsigned number_lanes(const struct gl_colours *colours,
                             const struct gl_fabric *fabric)
{
    uint8_t lane_of[GL_N_SLS] = {0};
    unsigned starts = 0, n_lanes = 1;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        starts |= colours->of_start[ch];
    if (starts & (starts - 1))
        return 0;
    GL_FOR_EACH_BIT (colour, colours->used & ~starts)
        lane_of[colour] = (uint8_t)n_lanes++;
    for (uint32_t turn = 0; turn < colours->n_turns; turn++)
        colours->of_turn[turn] = lane_of[colours->of_turn[turn]];
    return n_lanes;
}

bool gl_census_init(struct gl_census *census, const struct gl_fabric *fabric,
                    const struct gl_routing *routing, struct gl_arena *memory)
{
    unsigned sls = UINT16_MAX & ~gl_sls_on(routing->sl2vl, GL_DROP_VL);
    struct gl_colours colours;

    if (!routing->safe_on_any_sl || routing->fold == GL_FOLD_BY_AXIS || !sls)
        return false;
    gl_colours_init(&colours, fabric, routing, sls, 1, memory);
    if (memory->failed || colours.may_drop)
        return false;

    size_t n_lanes = number_lanes(&colours, fabric);

    *census = (struct gl_census){
        {fabric, (unsigned)n_lanes, colours.n_turns, colours.first_turn,
         colours.of_turn, GL_NEW(memory, n_lanes * colours.n_turns, uint16_t),
         GL_NEW(memory, fabric->n_channels, bool)},
        NULL};
    return n_lanes && !memory->failed;
}

static inline void count_turn(const struct gl_dependencies *graph,
                              gl_channel_id in, gl_channel_id out,
                              unsigned lanes, int step)
{
    uint32_t turn =
        gl_turn_between(graph, graph->fabric->channels[in].reverse, out);

    GL_FOR_EACH_BIT (lane, lanes) {
        uint16_t *uses = &graph->uses[(size_t)lane * graph->n_turns + turn];

        *uses = (uint16_t)(*uses + step);
        if (!*uses)
            graph->has_lost_turn[out] = true;
    }
}

/* One switch's place in a row. */
struct leg {
    gl_channel_id out;
    uint32_t turn;  /* At the next switch, or GL_NONE. */
    unsigned lanes; /* On 'out'. */
};

static void count_row(const struct gl_dependencies *graph, const uint8_t *ports,
                      struct leg *legs)
{
    const struct gl_fabric *fabric = graph->fabric;
    struct leg *end = legs + fabric->n_switches;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        legs[sw] =
            (struct leg){gl_channel_at(fabric, sw, ports[sw]), GL_NONE, 1};
    for (struct leg *leg = legs; leg < end; leg++) {
        const struct gl_channel *in =
            leg->out == GL_NONE ? NULL : &fabric->channels[leg->out];

        if (in && legs[in->to].out != GL_NONE) {
            leg->turn = gl_turn_between(graph, in->reverse, legs[in->to].out);
            if (graph->n_lanes > 1)
                legs[in->to].lanes |= 1U << graph->lane_after[leg->turn];
        }
    }
    for (const struct leg *leg = legs; leg < end; leg++)
        GL_FOR_EACH_BIT (lane, leg->turn == GL_NONE ? 0 : leg->lanes)
            graph->uses[(size_t)lane * graph->n_turns + leg->turn]++;
}

bool gl_count_rows(const struct gl_census *census, const uint8_t *ports,
                   struct gl_arena *memory)
{
    const struct gl_fabric *fabric = census->graph.fabric;
    struct leg *legs = GL_NEW(memory, fabric->n_switches, struct leg);

    for (size_t row = 0; legs && row < fabric->n_rows; row++)
        count_row(&census->graph, ports + row * fabric->n_switches, legs);
    return legs != NULL;
}

/* A group that everyone joins takes every turn that any group can. */
void gl_count_tree(const struct gl_census *census, const bool *tree, int step)
{
    const struct gl_dependencies *graph = &census->graph;
    const struct gl_fabric *fabric = graph->fabric;

    for (gl_channel_id in = 0; in < fabric->n_channels; in++) {
        const struct gl_channel *channel = &fabric->channels[in];
        unsigned lanes = 1;

        if (!tree[in])
            continue;
        GL_FOR_EACH_OUT_CHANNEL (back, fabric, channel->from)
            if (tree[back] && back != in)
                lanes |= 1U
                         << graph->lane_after[gl_turn_between(graph, back, in)];
        GL_FOR_EACH_OUT_CHANNEL (out, fabric, channel->to)
            if (tree[out] && out != channel->reverse)
                count_turn(graph, in, out, lanes, step);
    }
}

static inline bool rises(const struct gl_census *census, gl_channel_id in,
                         unsigned lane, gl_channel_id out, uint32_t turn)
{
    size_t n = census->graph.fabric->n_channels;

    return census->ranks[lane * n + in] <
           census->ranks[census->graph.lane_after[turn] * n + out];
}

/* Finds the lanes on 'in' under either row, and moves their uses. */
static bool recount_channel(const struct gl_census *census,
                            const uint8_t *const ports[2], gl_channel_id in)
{
    const struct gl_dependencies *graph = &census->graph;
    const struct gl_fabric *fabric = graph->fabric;
    const struct gl_channel *channel = &fabric->channels[in];
    const uint8_t *after = &graph->lane_after[graph->first_turn[in]];
    unsigned lanes[2] = {1, 1};
    bool ok = true;

    if (graph->n_lanes > 1) {
        GL_FOR_EACH_OUT_CHANNEL (back, fabric, channel->from) {
            const struct gl_channel *cable = &fabric->channels[back];

            lanes[0] |= (unsigned)(ports[0][cable->to] == cable->to_port)
                        << *after;
            lanes[1] |= (unsigned)(ports[1][cable->to] == cable->to_port)
                        << *after++;
        }
    }

    /* New uses come first, so that no count touches zero on the way. */
    for (int is_new = 1; is_new >= 0; is_new--) {
        gl_channel_id out =
            gl_channel_at(fabric, channel->to, ports[is_new][channel->to]);

        if (out == GL_NONE)
            continue;
        GL_FOR_EACH_BIT (lane, lanes[0] | lanes[1])
            ok &= rises(census, in, lane, out,
                        gl_turn_between(graph, channel->reverse, out));
        if (ports[is_new][channel->from] == channel->from_port)
            count_turn(graph, in, out, lanes[is_new], is_new ? 1 : -1);
    }
    return ok;
}

bool gl_recount_switch(const struct gl_census *census,
                       const uint8_t *const ports[2], gl_switch_id sw)
{
    gl_channel_id old = gl_channel_at(census->graph.fabric, sw, ports[0][sw]);
    gl_channel_id new = gl_channel_at(census->graph.fabric, sw, ports[1][sw]);
    bool ok = new == GL_NONE || recount_channel(census, ports, new);

    return (old == GL_NONE || old == new ||
            recount_channel(census, ports, old)) &&
           ok;
}

bool gl_ranks_rise_through(const struct gl_census *census, gl_channel_id ch,
                           unsigned lane)
{
    const struct gl_dependencies *graph = &census->graph;
    const struct gl_fabric *fabric = graph->fabric;
    const struct gl_channel *channel = &fabric->channels[ch];
    const uint16_t *uses = &graph->uses[(size_t)lane * graph->n_turns];
    bool ok = true;

    GL_FOR_EACH_OUT_CHANNEL (out, fabric, channel->to) {
        uint32_t turn = gl_turn_between(graph, channel->reverse, out);

        ok &= !uses[turn] || rises(census, ch, lane, out, turn);
    }
    GL_FOR_EACH_OUT_CHANNEL (back, fabric, channel->from) {
        uint32_t turn = gl_turn_between(graph, back, ch);

        if (graph->lane_after[turn] == lane)
            GL_FOR_EACH_BIT (before, gl_lanes_in_use(graph, turn))
                ok &= rises(census, fabric->channels[back].reverse, before, ch,
                            turn);
    }
    return ok;
}
