#include "engine.h"

enum { FLAP_WINDOW = 600, USUAL_QUIET = 600 }; /* Seconds. */

static double quiet_time(const struct gl_engine *engine)
{
    return engine->options.flap_quiet ? engine->options.flap_quiet
                                      : USUAL_QUIET;
}

static osm_physp_t *find_cable(osm_opensm_t *osm, struct gl_part cable)
{
    osm_switch_t *sw =
        osm_get_switch_by_guid(&osm->subn, cl_hton64(cable.guid));

    return sw && cable.port < sw->num_ports
               ? gl_cabled_port(sw->p_node, cable.port)
               : NULL;
}

static struct gl_flap *find_record(const struct gl_flaps *flaps,
                                   struct gl_part cable)
{
    for (size_t i = 0; i < flaps->count; i++)
        if (flaps->cables[i].cable.guid == cable.guid &&
            flaps->cables[i].cable.port == cable.port)
            return &flaps->cables[i];
    return NULL;
}

/* NULL if memory runs out. */
static struct gl_flap *record_of(struct gl_flaps *flaps, struct gl_part cable)
{
    struct gl_flap *at = find_record(flaps, cable);

    if (at)
        return at;
    at = realloc(flaps->cables, (flaps->count + 1) * sizeof(*at));
    if (!at)
        return NULL;
    flaps->cables = at;
    at[flaps->count] = (struct gl_flap){.cable = cable};
    return &at[flaps->count++];
}

static void note_failure(struct gl_flap *flap, double now)
{
    memmove(flap->failed_at + 1, flap->failed_at,
            sizeof(flap->failed_at) - sizeof(now));
    flap->failed_at[0] = now;
    flap->n_failures++;
    flap->is_down = true;
    flap->is_drained |=
        flap->n_failures >= GL_FAILURES_TO_FLAP &&
        now - flap->failed_at[GL_FAILURES_TO_FLAP - 1] <= FLAP_WINDOW;
}

/* A cable that went with its switch is not to blame. */
static bool has_failed(const struct gl_engine *engine,
                       const struct gl_channel *link, struct gl_part cable)
{
    const struct gl_fabric *fabric = engine->plan->fabric;
    const osm_physp_t *port = find_cable(engine->osm, cable);

    return !(port && gl_is_live(port)) &&
           gl_host_switch(engine->osm, fabric, link->from) &&
           gl_host_switch(engine->osm, fabric, link->to);
}

static bool note_failures(struct gl_engine *engine, double now)
{
    const struct gl_fabric *fabric = engine->plan->fabric;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];
        struct gl_part cable = {fabric->switches[link->from].guid,
                                link->from_port};

        if (link->from > link->to || !has_failed(engine, link, cable))
            continue;

        struct gl_flap *flap = record_of(&engine->flaps, cable);

        if (!flap)
            return false;
        if (!flap->is_down)
            note_failure(flap, now);
    }
    return true;
}

/* Returns whether the record is still of use. */
static bool review(struct gl_engine *engine, struct gl_flap *flap, double now)
{
    if (flap->is_down)
        flap->quiet_since = now;
    flap->is_down = !find_cable(engine->osm, flap->cable);
    if (flap->is_drained)
        return now < flap->quiet_since + quiet_time(engine);
    return now < flap->failed_at[0] + FLAP_WINDOW;
}

bool gl_note_flaps(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_flaps *flaps = &engine->flaps;
    double now = gl_seconds();
    size_t kept = 0;

    if (engine->options.keep_flapping || !engine->plan)
        return true;
    if (!note_failures(engine, now))
        return gl_fail_memory(err, "the record of failed cables");
    for (size_t i = 0; i < flaps->count; i++)
        if (review(engine, &flaps->cables[i], now))
            flaps->cables[kept++] = flaps->cables[i];
    flaps->count = kept;
    return true;
}

bool gl_is_flapping(const struct gl_flaps *flaps, struct gl_part cable)
{
    const struct gl_flap *flap = find_record(flaps, cable);

    return flap && flap->is_drained;
}

const struct gl_site *gl_drain_flapping(const struct gl_flaps *flaps,
                                        const struct gl_site *site,
                                        struct gl_arena *memory,
                                        struct gl_error *err)
{
    struct gl_site *copy = GL_COPY(memory, 1, site);
    struct gl_part *parts =
        GL_NEW(memory, site->drained.count + flaps->count, struct gl_part);

    if (memory->failed) {
        gl_fail_memory(err, "the drained parts");
        return NULL;
    }
    for (uint32_t i = 0; i < site->drained.count; i++)
        parts[i] = site->drained.parts[i];
    for (size_t i = 0; i < flaps->count; i++)
        if (flaps->cables[i].is_drained)
            parts[copy->drained.count++] = flaps->cables[i].cable;
    copy->drained.parts = parts;
    return copy;
}

double gl_next_flap_review(const struct gl_engine *engine)
{
    double first = 0;

    for (size_t i = 0; i < engine->flaps.count; i++) {
        const struct gl_flap *flap = &engine->flaps.cables[i];
        double due = flap->quiet_since + quiet_time(engine);

        if (flap->is_drained && !flap->is_down && (first <= 0 || due < first))
            first = due;
    }
    return first;
}
