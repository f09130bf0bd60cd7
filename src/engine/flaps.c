/* Cables between switches that keep failing.  One that fails three times in ten
 * minutes counts as drained until it has been up and quiet for a while. */
#include <stdlib.h>
#include <string.h>

#include "phases.h"

enum { FAILURES_TO_FLAP = 3 };
enum { FLAP_WINDOW = 600, USUAL_QUIET = 600 }; /* Seconds. */

struct gl_flap {
    struct gl_part cable;
    double failed_at[FAILURES_TO_FLAP]; /* Latest first. */
    unsigned n_failures;
    double quiet_since;
    bool is_down, is_drained;
};

static double quiet_time(const struct gl_engine *engine)
{
    return engine->options.flap_quiet ? engine->options.flap_quiet
                                      : USUAL_QUIET;
}

/* NULL unless the port has a cable. */
static const struct gl_installed_port *
find_cable(const struct gl_engine *engine, struct gl_part cable)
{
    const struct gl_installed_node *node =
        gl_find_node(&engine->installed, cable.guid);

    return node && cable.port <= node->facts.n_ports &&
                   node->ports[cable.port].peer
               ? &node->ports[cable.port]
               : NULL;
}

static struct gl_flap *find_record(const struct gl_engine *engine,
                                   struct gl_part cable)
{
    for (size_t i = 0; i < engine->n_flaps; i++)
        if (engine->flaps[i].cable.guid == cable.guid &&
            engine->flaps[i].cable.port == cable.port)
            return &engine->flaps[i];
    return NULL;
}

/* NULL if memory runs out. */
static struct gl_flap *record_of(struct gl_engine *engine, struct gl_part cable)
{
    struct gl_flap *at = find_record(engine, cable);

    if (at)
        return at;
    at = realloc(engine->flaps, (engine->n_flaps + 1) * sizeof(*at));
    if (!at)
        return NULL;
    engine->flaps = at;
    at[engine->n_flaps] = (struct gl_flap){.cable = cable};
    return &at[engine->n_flaps++];
}

static void note_failure(struct gl_flap *flap, double now)
{
    memmove(flap->failed_at + 1, flap->failed_at,
            sizeof(flap->failed_at) - sizeof(now));
    flap->failed_at[0] = now;
    flap->n_failures++;
    flap->is_down = true;
    flap->is_drained |=
        flap->n_failures >= FAILURES_TO_FLAP &&
        now - flap->failed_at[FAILURES_TO_FLAP - 1] <= FLAP_WINDOW;
}

/* A cable that went with its switch is not to blame. */
static bool has_failed(const struct gl_engine *engine, struct gl_part cable,
                       uint64_t far_guid)
{
    const struct gl_installed_port *port = find_cable(engine, cable);

    return !(port && gl_may_carry(port)) &&
           gl_find_node(&engine->installed, cable.guid) &&
           gl_find_node(&engine->installed, far_guid);
}

static bool note_failures(struct gl_engine *engine, double now)
{
    const struct gl_fabric *fabric = engine->desired->fabric;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];
        struct gl_part cable = {fabric->switches[link->from].guid,
                                link->from_port};

        if (link->from > link->to ||
            !has_failed(engine, cable, fabric->switches[link->to].guid))
            continue;

        struct gl_flap *flap = record_of(engine, cable);

        if (!flap)
            return false;
        if (!flap->is_down)
            note_failure(flap, now);
    }
    return true;
}

/* Returns whether the record is still of use. */
static bool review(const struct gl_engine *engine, struct gl_flap *flap,
                   double now)
{
    if (flap->is_down)
        flap->quiet_since = now;
    flap->is_down = !find_cable(engine, flap->cable);
    if (flap->is_drained)
        return now < flap->quiet_since + quiet_time(engine);
    return now < flap->failed_at[0] + FLAP_WINDOW;
}

bool gl_note_flaps(struct gl_engine *engine, struct gl_error *err)
{
    double now = gl_now(engine);
    size_t kept = 0;

    if (engine->options.keep_flapping || !engine->desired)
        return true;
    if (!note_failures(engine, now))
        return gl_fail_memory(err, "the record of failed cables");
    for (size_t i = 0; i < engine->n_flaps; i++)
        if (review(engine, &engine->flaps[i], now))
            engine->flaps[kept++] = engine->flaps[i];
    engine->n_flaps = kept;
    return true;
}

bool gl_is_flapping(const struct gl_engine *engine, struct gl_part cable)
{
    const struct gl_flap *flap = find_record(engine, cable);

    return flap && flap->is_drained;
}

void gl_add_flapping(const struct gl_engine *engine, struct gl_part *parts,
                     uint32_t *count)
{
    for (size_t i = 0; i < engine->n_flaps; i++)
        if (engine->flaps[i].is_drained)
            parts[(*count)++] = engine->flaps[i].cable;
}

double gl_next_flap_review(const struct gl_engine *engine)
{
    double first = 0;

    for (size_t i = 0; i < engine->n_flaps; i++) {
        const struct gl_flap *flap = &engine->flaps[i];
        double due = flap->quiet_since + quiet_time(engine);

        if (flap->is_drained && !flap->is_down && (first <= 0 || due < first))
            first = due;
    }
    return first;
}
