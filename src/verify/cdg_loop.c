/* Searches for a credit loop, going from each (channel, VL) to those that
 * depend on it.  A lane is such a pair: channel * GL_N_SLS + VL. */
#include "base/util.h"
#include "cdg.h"

/* A place in the list of the lanes that depend on 'lane'. */
struct cursor {
    uint32_t lane;
    uint16_t vls;  /* Those still to list, of the channel of rank - 1. */
    uint16_t rank; /* Of the next channel into the switch. */
};

struct search {
    const struct gl_cdg *cdg;
    gl_flows scope;
    unsigned vls;       /* Those that the flows in scope can be on. */
    uint16_t *entered;  /* By channel, a bit for each VL. */
    uint16_t *finished; /* Likewise. */
    struct cursor *stack;
    struct gl_arena scratch;
};

static bool any_taken(const _Atomic gl_flows *records, unsigned count,
                      gl_flows scope)
{
    gl_flows flows = 0;

    for (unsigned i = 0; i < count; i++)
        flows |= gl_read_flows(&records[i]);
    return flows & scope;
}

/* Returns GL_NONE after the last.  May skip lanes known to be on no loop. */
static uint32_t next_dependant(const struct search *search,
                               struct cursor *cursor)
{
    const struct gl_cdg *cdg = search->cdg;
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    gl_channel_id ch = cursor->lane / GL_N_SLS;
    unsigned vl = cursor->lane % GL_N_SLS, rank = cursor->rank;
    unsigned vls = cursor->vls, n_records = cdg->n_records;
    gl_switch_id sw = fabric->channels[ch].from;
    const struct gl_channel *back = &fabric->channels[fabric->first_out[sw]];
    unsigned degree = fabric->first_out[sw + 1] - fabric->first_out[sw];
    gl_flows scope = search->scope & gl_flows_on(cdg->sls_on_vl[vl]);
    const _Atomic gl_flows *turns =
        &cdg->taken[(size_t)cdg->keys[ch].first * n_records];

    for (; !vls && rank < degree; rank++) {
        if (!any_taken(&turns[(size_t)rank * n_records], n_records, scope))
            continue;

        if (!cdg->atlas.routing->folded_sl2vl) {
            vls = 1U << vl & ~(unsigned)search->finished[back[rank].reverse];
            continue;
        }

        gl_sl2vl table =
            gl_sl2vl_at(fabric, cdg->atlas.routing, sw, back[rank].from_port,
                        fabric->channels[ch].from_port);

        vls = gl_turn_vls(cdg, back[rank].reverse, ch,
                          scope & gl_flows_on(gl_sls_on(table, vl)));
    }
    cursor->rank = (uint16_t)rank;
    cursor->vls = (uint16_t)(vls & (vls - 1));
    return vls ? back[rank - 1].reverse * GL_N_SLS +
                     (unsigned)__builtin_ctz(vls)
               : GL_NONE;
}

static bool has_lane(const uint16_t *set, uint32_t lane)
{
    return set[lane / GL_N_SLS] >> lane % GL_N_SLS & 1;
}

static void add_lane(uint16_t *set, uint32_t lane)
{
    set[lane / GL_N_SLS] |= (uint16_t)(1U << lane % GL_N_SLS);
}

/* Depth first.  Returns a lane on a loop, or GL_NONE. */
static uint32_t search_from(struct search *search, uint32_t start)
{
    size_t depth = 0;

    add_lane(search->entered, start);
    search->stack[depth++] = (struct cursor){.lane = start};
    while (depth) {
        uint32_t lane = next_dependant(search, &search->stack[depth - 1]);

        if (lane == GL_NONE) {
            add_lane(search->finished, search->stack[--depth].lane);
        } else if (!has_lane(search->entered, lane)) {
            add_lane(search->entered, lane);
            search->stack[depth++] = (struct cursor){.lane = lane};
        } else if (!has_lane(search->finished, lane)) {
            return lane;
        }
    }
    return GL_NONE;
}

static uint32_t find_lane_on_loop(struct search *search)
{
    uint32_t n_channels = search->cdg->atlas.fabric->n_channels;

    for (gl_channel_id ch = 0; ch < n_channels; ch++)
        GL_FOR_EACH_BIT (vl, search->vls) {
            uint32_t lane = ch * GL_N_SLS + vl;

            if (!has_lane(search->entered, lane) &&
                (lane = search_from(search, lane)) != GL_NONE)
                return lane;
        }
    return GL_NONE;
}

/* The loop that the search ran into can wander through the whole fabric.  An
 * operator gets the shortest one through the same lane, found breadth first. */
static bool describe_loop(struct search *search, uint32_t start,
                          struct gl_loop *loop, struct gl_arena *memory)
{
    size_t n_lanes = (size_t)search->cdg->atlas.fabric->n_channels * GL_N_SLS;
    uint32_t *awaited = GL_NEW_UNSET(&search->scratch, n_lanes, uint32_t);
    struct cursor *queue = search->stack;
    size_t head = 0, tail = 0;

    if (!awaited)
        return false;
    queue[tail++] = (struct cursor){.lane = start};
    while (awaited[start] == GL_NONE) {
        uint32_t lane = next_dependant(search, &queue[head]);

        if (lane == GL_NONE) {
            head++;
        } else if (awaited[lane] == GL_NONE) {
            awaited[lane] = queue[head].lane;
            queue[tail++] = (struct cursor){.lane = lane};
        }
    }

    uint32_t n_hops = 1;

    for (uint32_t lane = awaited[start]; lane != start; lane = awaited[lane])
        n_hops++;
    loop->hops = GL_NEW(memory, n_hops, struct gl_hop);
    if (!loop->hops)
        return false;
    loop->n_hops = n_hops;
    for (uint32_t i = 0, lane = start; i < n_hops; i++, lane = awaited[lane])
        loop->hops[i] = (struct gl_hop){lane / GL_N_SLS, lane % GL_N_SLS};
    return true;
}

bool gl_cdg_find_loop(const struct gl_cdg *cdg, gl_flows scope,
                      struct gl_loop *loop, struct gl_arena *memory)
{
    size_t n_channels = cdg->atlas.fabric->n_channels, n_lanes = 0;
    struct search search = {.cdg = cdg, .scope = scope};

    *loop = (struct gl_loop){0};
    for (unsigned vl = 0; vl < GL_MAX_VLS; vl++)
        if (cdg->sls_on_vl[vl] & gl_sls_of(scope)) {
            search.vls |= 1U << vl;
            n_lanes += n_channels;
        }
    search.entered = GL_NEW(&search.scratch, n_channels, uint16_t);
    search.finished = GL_NEW(&search.scratch, n_channels, uint16_t);
    search.stack = GL_NEW(&search.scratch, n_lanes + 1, struct cursor);

    bool done = !search.scratch.failed;
    uint32_t lane = done ? find_lane_on_loop(&search) : GL_NONE;

    if (lane != GL_NONE && memory)
        done = describe_loop(&search, lane, loop, memory);
    else
        loop->n_hops = lane != GL_NONE;
    gl_arena_release(&search.scratch);
    return done;
}
