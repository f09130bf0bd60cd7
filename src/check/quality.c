#include "check/quality.h"

#include "base/util.h"
#include "measure.h"
#include "sls.h"
#include "waits.h"

static bool measure_lanes(const struct gl_measurement *common,
                          struct gl_quality *quality)
{
    const struct gl_routing *routing = common->atlas.routing;
    struct gl_sl_survey survey = gl_survey_sls(routing);
    unsigned n_classes = GL_MIN(routing->n_classes, GL_N_SLS);
    struct gl_senders senders = {.traffic = GL_TRAFFIC_REPLIES,
                                 .symmetric = survey.uneven[0] == GL_NONE &&
                                              survey.invalid[0] == GL_NONE,
                                 .classes = (uint16_t)((1U << n_classes) - 1)};
    struct gl_waits waits;

    for (unsigned offset = 0; offset < n_classes; offset++)
        quality->sls |= (uint16_t)(survey.sls << offset);

    bool done =
        gl_waits_init(&waits, common->atlas.fabric, routing, quality->sls) &&
        gl_waits_add_unicast(&waits, &senders, common->threads);

    if (done)
        quality->vls = gl_waits_vls(&waits);
    gl_arena_release(&waits.memory);
    return done;
}

static bool prepare(struct gl_measurement *common,
                    const struct gl_fabric *fabric,
                    const struct gl_routing *routing)
{
    uint32_t n_hosts = 0;

    gl_atlas_init(&common->atlas, fabric, routing, &common->memory);
    common->hosts = GL_NEW(&common->memory, fabric->n_hosts, gl_end_id);
    if (common->memory.failed)
        return false;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (gl_runs_jobs(&fabric->ends[id]))
            common->hosts[n_hosts++] = id;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        common->fastest_rate =
            GL_MAX(common->fastest_rate, fabric->channels[ch].rate);
    return true;
}

bool gl_measure(const struct gl_fabric *fabric,
                const struct gl_routing *routing, unsigned figures,
                unsigned threads, struct gl_quality *quality,
                double *channel_load, struct gl_error *err)
{
    struct gl_measurement common = {.threads =
                                        gl_threads_worth(fabric, threads)};

    *quality = (struct gl_quality){0};

    bool done =
        prepare(&common, fabric, routing) &&
        (!(figures & GL_FIGURES_LOAD) ||
         gl_measure_load(&common, quality, channel_load)) &&
        (!(figures & GL_FIGURES_BANDWIDTH) ||
         gl_measure_bandwidth(&common, quality)) &&
        (!(figures & GL_FIGURES_MULTIPATH) ||
         gl_measure_multipath(&common, quality)) &&
        (!(figures & GL_FIGURES_LANES) || measure_lanes(&common, quality));

    gl_arena_release(&common.memory);
    return done || gl_fail_memory(err, "measuring the routes");
}
