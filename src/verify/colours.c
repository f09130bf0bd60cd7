#include "colours.h"

#include "base/parallel.h"
#include "base/util.h"

/* A table's lead is the VL of its first SL.  Threads keep a survey each. */
struct survey {
    gl_sl2vl latest[GL_N_SLS];   /* By lead: most tables were seen before. */
    uint16_t together[GL_N_SLS]; /* By lead: all VLs of those tables. */
};

struct job {
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    struct gl_colours *colours;
    unsigned sls, first_sl;
    struct survey *surveys;
};

static void note_table(const struct job *job, struct survey *survey,
                       unsigned lead, gl_sl2vl table)
{
    survey->latest[lead] = table;
    GL_FOR_EACH_BIT (sl, job->sls)
        survey->together[lead] |= (uint16_t)(1U << gl_vl_of(table, sl));
}

static inline unsigned lead_of(const struct job *job, struct survey *survey,
                               gl_sl2vl table)
{
    unsigned lead = gl_vl_of(table, job->first_sl);

    if (survey->latest[lead] != table)
        note_table(job, survey, lead, table);
    return lead;
}

/* No packet leaves by the port that it came in by, and port 0 has no VLs. */
static void survey_ways_to_ends(const struct job *job, struct survey *survey,
                                gl_switch_id sw, unsigned in,
                                const gl_sl2vl *tables)
{
    const struct gl_fabric *fabric = job->fabric;

    GL_FOR_EACH_END (end, fabric, sw) {
        unsigned out = fabric->ends[end].port;

        if (out && out != in)
            (void)lead_of(job, survey, tables[out]);
    }
}

/* The second survey is of hops to end ports, which no other hop depends on. */
static void survey_switch(void *context, unsigned worker, size_t item)
{
    const struct job job = *(const struct job *)context;
    const struct gl_fabric fabric = *job.fabric;
    const struct gl_colours colours = *job.colours;
    struct survey *survey = &job.surveys[2 * (size_t)worker];
    gl_switch_id sw = (gl_switch_id)item;
    const gl_sl2vl *all = job.routing->folded_sl2vl;

    GL_FOR_EACH_END (end, &fabric, sw) {
        unsigned in = fabric.ends[end].port;
        const gl_sl2vl *tables = &all[gl_port_pair(&fabric, sw, in, 0)];

        GL_FOR_EACH_OUT_CHANNEL (out, &fabric, sw)
            colours.of_start[out] |=
                (uint16_t)(1U
                           << lead_of(&job, survey,
                                      tables[fabric.channels[out].from_port]));
        survey_ways_to_ends(&job, survey + 1, sw, in, tables);
    }
    GL_FOR_EACH_OUT_CHANNEL (back, &fabric, sw) {
        unsigned in = fabric.channels[back].from_port;
        const gl_sl2vl *tables = &all[gl_port_pair(&fabric, sw, in, 0)];
        uint8_t *of_turn = colours.of_turn + back - fabric.first_out[sw];

        GL_FOR_EACH_OUT_CHANNEL (out, &fabric, sw) {
            if (out == back)
                continue;

            unsigned lead =
                lead_of(&job, survey, tables[fabric.channels[out].from_port]);

            of_turn[colours.first_turn[out]] = (uint8_t)lead;
            colours.of_entry[out] |= (uint16_t)(1U << lead);
        }
        survey_ways_to_ends(&job, survey + 1, sw, in, tables);
    }
}

/* Gives leads that share a VL, however indirectly, the colour of the lowest.
 * Returns whether any do. */
static bool merge_leads(uint16_t *together, uint8_t *colour_of_lead)
{
    bool merged = false;

    for (unsigned lead = 0; lead < GL_N_SLS; lead++)
        colour_of_lead[lead] = (uint8_t)lead;
    for (unsigned lead = 0; lead < GL_N_SLS; lead++)
        for (unsigned other = lead + 1; other < GL_N_SLS; other++)
            if (together[lead] & together[other]) {
                together[lead] |= together[other];
                together[other] = 0;
                colour_of_lead[other] = (uint8_t)lead;
                merged = true;
                other = lead; /* Those passed over may share one now. */
            }
    return merged;
}

static uint16_t recolour_set(unsigned leads, const uint8_t *colour_of_lead)
{
    unsigned set = 0;

    GL_FOR_EACH_BIT (lead, leads)
        set |= 1U << colour_of_lead[lead];
    return (uint16_t)set;
}

static void recolour(struct gl_colours *colours, uint32_t n_channels,
                     const uint8_t *colour_of_lead)
{
    for (uint32_t turn = 0; turn < colours->n_turns; turn++)
        colours->of_turn[turn] = colour_of_lead[colours->of_turn[turn]];
    for (gl_channel_id ch = 0; ch < n_channels; ch++) {
        colours->of_start[ch] =
            recolour_set(colours->of_start[ch], colour_of_lead);
        colours->of_entry[ch] =
            recolour_set(colours->of_entry[ch], colour_of_lead);
    }
}

static void conclude(const struct job *job, unsigned n_surveys)
{
    struct gl_colours *colours = job->colours;
    uint16_t together[GL_N_SLS] = {0};
    uint8_t colour_of_lead[GL_N_SLS];
    unsigned vls = 0;

    for (unsigned i = 0; i < n_surveys; i++)
        for (unsigned lead = 0; lead < GL_N_SLS; lead++) {
            vls |= job->surveys[i].together[lead];
            together[lead] |= i % 2 ? 0 : job->surveys[i].together[lead];
        }
    colours->may_drop = vls >> job->routing->n_vls;
    if (merge_leads(together, colour_of_lead))
        recolour(colours, job->fabric->n_channels, colour_of_lead);
    for (unsigned lead = 0; lead < GL_N_SLS; lead++)
        colours->used |= (uint16_t)((together[lead] != 0) << lead);
}

static void number_turns(struct gl_colours *colours,
                         const struct gl_fabric *fabric)
{
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            colours->first_turn[ch] = colours->n_turns;
            colours->n_turns +=
                fabric->first_out[sw + 1] - fabric->first_out[sw];
        }
}

void gl_colours_init(struct gl_colours *colours, const struct gl_fabric *fabric,
                     const struct gl_routing *routing, unsigned sls,
                     unsigned threads, struct gl_arena *memory)
{
    unsigned n_surveys = 2 * threads;
    struct job job = {fabric,
                      routing,
                      colours,
                      sls,
                      (unsigned)__builtin_ctz(sls),
                      GL_NEW(memory, n_surveys, struct survey)};

    *colours = (struct gl_colours){
        .first_turn = GL_NEW(memory, fabric->n_channels, uint32_t),
        .of_start = GL_NEW(memory, fabric->n_channels, uint16_t),
        .of_entry = GL_NEW(memory, fabric->n_channels, uint16_t)};
    if (memory->failed)
        return;
    number_turns(colours, fabric);
    colours->of_turn = GL_NEW(memory, colours->n_turns, uint8_t);
    if (memory->failed)
        return;
    if (!routing->folded_sl2vl) {
        /* No packet changes its VL, so one colour stands for all. */
        note_table(&job, job.surveys, 0, routing->sl2vl);
        for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
            colours->of_start[ch] = 1;
    } else {
        for (unsigned i = 0; i < n_surveys; i++)
            job.surveys[i].latest[0] = UINT64_MAX; /* Its lead is not 0. */
        gl_parallel_for(threads, fabric->n_switches, survey_switch, &job);
    }
    conclude(&job, n_surveys);
}
