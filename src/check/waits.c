/* Lays out the records of turns, and sums up what they hold. */
#include "waits.h"

#include "base/util.h"

enum { TILE = 64 }; /* Compared with its mirror image while both are cached. */

static void survey_tile(const struct gl_routing *routing, gl_switch_id first_a,
                        gl_switch_id first_b, bool *seen,
                        struct gl_sl_survey *survey)
{
    size_t n = routing->n_switches;
    const uint8_t *sls = routing->sls;

    for (size_t a = first_a; a < GL_MIN(first_a + TILE, n); a++)
        for (size_t b = first_b; b < GL_MIN(first_b + TILE, n); b++) {
            uint8_t there = sls[a * n + b], back = sls[b * n + a];

            seen[there] = true;
            if (there == back && there < GL_N_SLS)
                continue;
            seen[back] = true;

            gl_switch_id *pair = GL_MAX(there, back) < GL_N_SLS
                                     ? survey->uneven
                                     : survey->invalid;

            pair[0] = (gl_switch_id)a;
            pair[1] = (gl_switch_id)b;
        }
}

struct gl_sl_survey gl_survey_sls(const struct gl_routing *routing)
{
    struct gl_sl_survey survey = {0, {GL_NONE, GL_NONE}, {GL_NONE, GL_NONE}};
    bool seen[UINT8_MAX + 1] = {false};

    for (gl_switch_id a = 0; a < routing->n_switches; a += TILE)
        for (gl_switch_id b = a; b < routing->n_switches; b += TILE)
            survey_tile(routing, a, b, seen, &survey);
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        survey.sls |= (uint16_t)(seen[sl] << sl);
    return survey;
}

struct table_survey {
    unsigned sls;
    gl_sl2vl entries; /* All ones for those SLs. */
    gl_sl2vl latest;
    bool has_latest;
};

static void note_table(struct gl_waits *waits, struct table_survey *survey,
                       gl_sl2vl table)
{
    if (survey->has_latest && table == survey->latest)
        return;
    survey->has_latest = true;
    survey->latest = table;
    GL_FOR_EACH_BIT (sl, survey->sls)
        waits->sls_on_vl[gl_vl_of(table, sl)] |= (uint16_t)(1U << sl);
}

/* Looks at the table of every way to one out port. */
static void survey_exit(struct gl_waits *waits, struct table_survey *survey,
                        gl_switch_id sw, unsigned out)
{
    const struct gl_fabric *fabric = waits->atlas.fabric;
    const struct gl_routing *routing = waits->atlas.routing;
    gl_sl2vl own = gl_sl2vl_at(fabric, routing, sw, 0, out);
    gl_sl2vl from_ends = 0, from_links = 0; /* Differences from 'own'. */
    gl_channel_id exit = gl_channel_at(fabric, sw, out);

    note_table(waits, survey, own);
    GL_FOR_EACH_END (end, fabric, sw) {
        unsigned in = fabric->ends[end].port;
        gl_sl2vl table =
            in == out ? own : gl_sl2vl_at(fabric, routing, sw, in, out);

        note_table(waits, survey, table);
        from_ends |= (table ^ own) & survey->entries;
    }
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        unsigned in = fabric->channels[ch].from_port;
        gl_sl2vl table =
            in == out ? own : gl_sl2vl_at(fabric, routing, sw, in, out);

        note_table(waits, survey, table);
        from_links |= (table ^ own) & survey->entries;
    }
    if (exit != GL_NONE) {
        waits->senders_alike[exit] = !from_ends;
        waits->vl_follows_in_port |= from_ends || from_links;
    }
}

static void survey_tables(struct gl_waits *waits, unsigned sls)
{
    const struct gl_fabric *fabric = waits->atlas.fabric;
    const struct gl_routing *routing = waits->atlas.routing;
    struct table_survey survey = {.sls = sls};

    GL_FOR_EACH_BIT (sl, sls)
        survey.entries |= (gl_sl2vl)0xf << (4 * sl);
    if (!routing->folded_sl2vl) {
        note_table(waits, &survey, routing->sl2vl);
        return;
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        survey_exit(waits, &survey, fabric->channels[ch].from,
                    fabric->channels[ch].from_port);
    for (gl_end_id end = 0; end < fabric->n_ends; end++)
        if (fabric->ends[end].port)
            survey_exit(waits, &survey, fabric->ends[end].sw,
                        fabric->ends[end].port);
}

/* The turns into one channel lie together, since routes merge.  Returns how
 * many there are. */
static size_t number_turns(const struct gl_fabric *fabric,
                           struct gl_turn_key *keys)
{
    size_t count = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        uint32_t degree = fabric->first_out[sw + 1] - fabric->first_out[sw];

        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            keys[fabric->channels[ch].reverse].rank =
                ch - fabric->first_out[sw];
            keys[ch].first = (uint32_t)count;
            count += degree;
        }
        keys[fabric->n_channels + sw].first = (uint32_t)count;
        count += degree;
    }
    return count;
}

bool gl_waits_init(struct gl_waits *waits, const struct gl_fabric *fabric,
                   const struct gl_routing *routing, unsigned sls)
{
    struct gl_arena *memory = &waits->memory;
    bool can_drop = false;

    *waits = (struct gl_waits){.n_records = 1};
    gl_atlas_init(&waits->atlas, fabric, routing, memory);
    waits->keys = GL_NEW(memory, fabric->n_channels + fabric->n_switches,
                         struct gl_turn_key);
    waits->senders_alike = GL_NEW(memory, fabric->n_channels, bool);
    waits->row_is_lost = GL_NEW(memory, fabric->n_rows, bool);
    if (memory->failed)
        return false;
    survey_tables(waits, sls);
    for (unsigned vl = 0; vl < GL_N_SLS; vl++) {
        if (!waits->sls_on_vl[vl])
            continue;
        if (!gl_is_data_vl(routing, vl))
            can_drop = true;
        else if (waits->vl_follows_in_port)
            waits->n_records = vl + 1;
    }
    if (can_drop)
        waits->dropped = GL_NEW(memory, fabric->n_port_pairs, _Atomic gl_flows);
    waits->taken =
        GL_NEW(memory, number_turns(fabric, waits->keys) * waits->n_records,
               _Atomic gl_flows);
    return !memory->failed;
}

unsigned gl_turn_vls(const struct gl_waits *waits, gl_channel_id in,
                     gl_channel_id out, gl_flows scope)
{
    const struct gl_atlas *atlas = &waits->atlas;
    const struct gl_channel *channel = &atlas->fabric->channels[in];
    _Atomic gl_flows *records = gl_turn(waits, in, out);
    unsigned vls = 0;

    if (waits->vl_follows_in_port) {
        for (unsigned vl = 0; vl < waits->n_records; vl++)
            vls |= (unsigned)!!(gl_read_flows(&records[vl]) & scope) << vl;
        return vls;
    }

    gl_sl2vl table = gl_sl2vl_at(atlas->fabric, atlas->routing, channel->from,
                                 0, channel->from_port);

    GL_FOR_EACH_BIT (sl, gl_sls_of(gl_read_flows(records) & scope))
        vls |= 1U << gl_vl_of(table, sl);
    return vls;
}

uint16_t gl_waits_vls(const struct gl_waits *waits)
{
    const struct gl_fabric *fabric = waits->atlas.fabric;
    unsigned vls = 0;

    for (gl_channel_id in = 0; in < fabric->n_channels; in++) {
        gl_switch_id sw = fabric->channels[in].to;

        vls |= gl_turn_vls(waits, in, fabric->n_channels + sw, GL_GIVEN_FLOWS);
        GL_FOR_EACH_OUT_CHANNEL (out, fabric, sw)
            vls |= gl_turn_vls(waits, in, out, GL_GIVEN_FLOWS);
    }
    return (uint16_t)vls;
}

uint64_t gl_waits_drops(const struct gl_waits *waits, struct gl_drop *drops,
                        unsigned room, gl_flows *flows)
{
    const struct gl_fabric *fabric = waits->atlas.fabric;
    uint64_t count = 0;

    *flows = 0;
    for (gl_switch_id sw = 0; waits->dropped && sw < fabric->n_switches; sw++) {
        unsigned ports = fabric->switches[sw].n_ports + 1U;

        for (unsigned pair = 0; pair < ports * ports; pair++) {
            uint8_t in = (uint8_t)(pair / ports), out = (uint8_t)(pair % ports);
            gl_sl2vl table =
                gl_sl2vl_at(fabric, waits->atlas.routing, sw, in, out);
            gl_flows here = gl_read_flows(
                &waits->dropped[gl_port_pair(fabric, sw, in, out)]);

            *flows |= here;
            GL_FOR_EACH_BIT (sl, here & GL_GIVEN_FLOWS)
                if (count++ < room)
                    *drops++ = (struct gl_drop){sw, in, out, (uint8_t)sl,
                                                (uint8_t)gl_vl_of(table, sl)};
        }
    }
    return count;
}

static struct gl_lost_route first_lost_route(const struct gl_atlas *atlas,
                                             unsigned lid, struct gl_hop *hops)
{
    const struct gl_fabric *fabric = atlas->fabric;
    gl_switch_id island =
        atlas->island[fabric->ends[fabric->end_of_lid[lid]].sw];

    for (gl_switch_id sw = island;; sw++) {
        if (atlas->island[sw] != island)
            continue;

        struct gl_trace trace =
            gl_trace_from(fabric, atlas->routing, sw, 0, lid, 0, hops);

        if (trace.fate != GL_ARRIVES)
            return (struct gl_lost_route){sw, trace.last, (uint16_t)lid,
                                          trace.fate};
    }
}

bool gl_waits_lost_routes(const struct gl_waits *waits,
                          struct gl_lost_route *lost, uint32_t room,
                          uint32_t *found)
{
    const struct gl_fabric *fabric = waits->atlas.fabric;
    struct gl_arena scratch = {0};

    *found = 0;
    if (!waits->n_lost)
        return true;

    struct gl_hop *hops = GL_NEW(&scratch, fabric->n_switches, struct gl_hop);

    if (!hops)
        return false;
    for (unsigned lid = 1; lid <= fabric->max_lid && *found < room; lid++) {
        gl_end_id id = fabric->end_of_lid[lid];

        if (id != GL_NONE && waits->row_is_lost[fabric->ends[id].first_row +
                                                lid - fabric->ends[id].lid])
            lost[(*found)++] = first_lost_route(&waits->atlas, lid, hops);
    }
    gl_arena_release(&scratch);
    return true;
}
