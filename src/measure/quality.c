#include "measure/quality.h"

#include "base/util.h"
#include "measure.h"
#include "verify/audit.h"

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

    bool done = prepare(&common, fabric, routing) &&
                (!(figures & GL_FIGURES_LOAD) ||
                 gl_measure_load(&common, quality, channel_load)) &&
                (!(figures & GL_FIGURES_BANDWIDTH) ||
                 gl_measure_bandwidth(&common, figures, quality)) &&
                (!(figures & GL_FIGURES_MULTIPATH) ||
                 gl_measure_multipath(&common, quality)) &&
                (!(figures & GL_FIGURES_LANES) ||
                 gl_audit_lanes(fabric, routing, common.threads, &quality->sls,
                                &quality->vls));

    gl_arena_release(&common.memory);
    return done || gl_fail_memory(err, "measuring the routes");
}
