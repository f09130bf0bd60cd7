/* Lays out the records of turns to suit the SL2VL tables. */
#include "cdg.h"

#include "base/util.h"

struct table_survey {
    unsigned sls;
    gl_sl2vl entries; /* All ones for those SLs. */
    gl_sl2vl latest;
    bool has_latest;
    unsigned fewest_vls, most_vls; /* Of the out ports. */
};

static void note_table(struct gl_cdg *cdg, struct table_survey *survey,
                       gl_sl2vl table)
{
    if (survey->has_latest && table == survey->latest)
        return;
    survey->has_latest = true;
    survey->latest = table;
    GL_FOR_EACH_BIT (sl, survey->sls)
        cdg->sls_on_vl[gl_vl_of(table, sl)] |= (uint16_t)(1U << sl);
}

/* Looks at the table of every way to one out port. */
static void survey_exit(struct gl_cdg *cdg, struct table_survey *survey,
                        gl_switch_id sw, unsigned out)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    const struct gl_routing *routing = cdg->atlas.routing;
    gl_sl2vl own = gl_sl2vl_at(fabric, routing, sw, 0, out);
    gl_sl2vl from_ends = 0, from_links = 0; /* Differences from 'own'. */
    gl_channel_id exit = gl_channel_at(fabric, sw, out);

    survey->fewest_vls = GL_MIN(survey->fewest_vls, gl_vls_out(cdg, sw, out));
    survey->most_vls = GL_MAX(survey->most_vls, gl_vls_out(cdg, sw, out));
    note_table(cdg, survey, own);
    GL_FOR_EACH_END (end, fabric, sw) {
        unsigned in = fabric->ends[end].port;
        gl_sl2vl table =
            in == out ? own : gl_sl2vl_at(fabric, routing, sw, in, out);

        note_table(cdg, survey, table);
        from_ends |= (table ^ own) & survey->entries;
    }
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        unsigned in = fabric->channels[ch].from_port;
        gl_sl2vl table =
            in == out ? own : gl_sl2vl_at(fabric, routing, sw, in, out);

        note_table(cdg, survey, table);
        from_links |= (table ^ own) & survey->entries;
    }
    if (exit != GL_NONE) {
        cdg->senders_alike[exit] = !from_ends;
        cdg->vl_follows_in_port |= from_ends || from_links;
    }
}

static struct table_survey survey_tables(struct gl_cdg *cdg, unsigned sls)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    const struct gl_routing *routing = cdg->atlas.routing;
    unsigned n_vls = GL_MIN(routing->n_vls, GL_MAX_VLS);
    struct table_survey survey = {
        .sls = sls, .fewest_vls = n_vls, .most_vls = n_vls};

    GL_FOR_EACH_BIT (sl, sls)
        survey.entries |= (gl_sl2vl)0xf << (4 * sl);
    if (!routing->folded_sl2vl) {
        note_table(cdg, &survey, routing->sl2vl);
        return survey;
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        survey_exit(cdg, &survey, fabric->channels[ch].from,
                    fabric->channels[ch].from_port);
    for (gl_end_id end = 0; end < fabric->n_ends; end++)
        if (fabric->ends[end].port || cdg->port_vls)
            survey_exit(cdg, &survey, fabric->ends[end].sw,
                        fabric->ends[end].port);
    return survey;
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

static void split_table(const struct gl_cdg *cdg, gl_sl2vl table,
                        unsigned n_vls, uint16_t *records)
{
    for (unsigned vl = 0; vl < n_vls; vl++)
        if (cdg->sls_on_vl[vl])
            records[cdg->vl_follows_in_port ? vl : 0] |=
                (uint16_t)(gl_sls_on(table, vl) & cdg->sls_on_vl[vl]);
}

/* Done once for each turn, so that a walk needs no more than a mask. */
static void split_tables(struct gl_cdg *cdg)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    const struct gl_routing *routing = cdg->atlas.routing;

    for (gl_channel_id out = 0; out < fabric->n_channels; out++) {
        gl_switch_id sw = fabric->channels[out].from;
        unsigned port = fabric->channels[out].from_port;
        unsigned n_vls = gl_vls_out(cdg, sw, port);

        split_table(cdg, gl_sl2vl_at(fabric, routing, sw, 0, port), n_vls,
                    &cdg->starts[(size_t)out * cdg->n_records]);
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            const struct gl_channel *back = &fabric->channels[ch];

            split_table(
                cdg, gl_sl2vl_at(fabric, routing, sw, back->from_port, port),
                n_vls, &cdg->onwards[gl_turn_at(cdg, back->reverse, out)]);
        }
    }
}

bool gl_cdg_init(struct gl_cdg *cdg, const struct gl_fabric *fabric,
                 const struct gl_routing *routing, const uint8_t *port_vls,
                 unsigned sls)
{
    struct gl_arena *memory = &cdg->memory;
    bool can_drop = false;

    *cdg = (struct gl_cdg){.port_vls = port_vls, .n_records = 1};
    gl_atlas_init(&cdg->atlas, fabric, routing, memory);
    cdg->keys = GL_NEW(memory, fabric->n_channels + fabric->n_switches,
                       struct gl_turn_key);
    cdg->senders_alike = GL_NEW(memory, fabric->n_channels, bool);
    cdg->loss_of_row = GL_NEW(memory, fabric->n_rows, uint8_t);
    if (memory->failed)
        return false;

    struct table_survey survey = survey_tables(cdg, sls);

    for (unsigned vl = 0; vl < GL_N_SLS; vl++) {
        if (!cdg->sls_on_vl[vl])
            continue;
        can_drop |= vl >= survey.fewest_vls;
        if (vl < survey.most_vls && cdg->vl_follows_in_port)
            cdg->n_records = vl + 1;
    }

    size_t n_records = number_turns(fabric, cdg->keys) * cdg->n_records;

    cdg->taken = GL_NEW(memory, n_records, _Atomic gl_flows);
    if (can_drop)
        cdg->dropped = GL_NEW(memory, fabric->n_port_pairs, _Atomic gl_flows);
    if (can_drop || cdg->vl_follows_in_port) {
        cdg->onwards = GL_NEW(memory, n_records, uint16_t);
        cdg->starts = GL_NEW(
            memory, (size_t)fabric->n_channels * cdg->n_records, uint16_t);
        if (!memory->failed)
            split_tables(cdg);
    }
    return !memory->failed;
}

gl_flows gl_cross_switch(const struct gl_cdg *cdg, gl_switch_id sw, unsigned in,
                         unsigned out, gl_flows flows, _Atomic gl_flows *turn)
{
    const struct gl_atlas *atlas = &cdg->atlas;
    gl_sl2vl table = gl_sl2vl_at(atlas->fabric, atlas->routing, sw, in, out);

    for (gl_flows left = flows, same; left; left &= ~same) {
        unsigned vl = gl_vl_of(table, (unsigned)__builtin_ctz(left) % GL_N_SLS);

        same = left & gl_flows_on(gl_sls_on(table, vl));
        if (vl >= gl_vls_out(cdg, sw, out)) {
            gl_record_flows(
                &cdg->dropped[gl_port_pair(atlas->fabric, sw, in, out)], same);
            flows &= ~same;
        } else if (turn) {
            gl_record_flows(&turn[cdg->vl_follows_in_port ? vl : 0], same);
        }
    }
    return flows;
}
