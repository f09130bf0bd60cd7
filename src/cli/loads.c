#include "cli/loads.h"

#include "base/util.h"
#include "cli/find_port.h"
#include "cli/report.h"

bool measure_loads(struct loads *loads, const struct subject *subject,
                   unsigned figures, struct gl_arena *memory,
                   struct gl_error *err)
{
    const struct gl_fabric *fabric = subject->tables.fabric;

    *loads = (struct loads){
        .fabric = fabric, .flows = GL_NEW(memory, fabric->n_channels, double)};
    if (!loads->flows)
        return gl_fail_memory(err, "the loads");
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        loads->fastest_rate =
            GL_MAX(loads->fastest_rate, fabric->channels[ch].rate);
    return gl_measure(fabric, subject->tables.routing, figures,
                      subject->options.threads, &loads->quality, loads->flows,
                      err);
}

double load_of(const struct loads *loads, gl_channel_id ch)
{
    return loads->flows[ch] * loads->fastest_rate /
           loads->fabric->channels[ch].rate;
}

double hot_load(const struct loads *loads)
{
    const struct gl_quality *quality = &loads->quality;

    return quality->load_over_bound > 0
               ? 1.1 * quality->peak_load / quality->load_over_bound
               : 0;
}

static json_t *loaded_json(const struct gl_tables *tables,
                           const struct loads *loads, gl_channel_id ch)
{
    gl_channel_id back = tables->fabric->channels[ch].reverse;
    json_t *cable = channel_json(tables, ch);

    if (loads) {
        put_real(cable, "flows", loads->flows[ch]);
        put_real(cable, "flows_back", loads->flows[back]);
        put_real(cable, "load",
                 GL_MAX(load_of(loads, ch), load_of(loads, back)));
    }
    return cable;
}

void put_hottest(json_t *report, const struct gl_tables *tables,
                 const struct loads *loads)
{
    gl_channel_id hottest = 0;

    for (gl_channel_id ch = 1; ch < tables->fabric->n_channels; ch++)
        if (load_of(loads, ch) > load_of(loads, hottest))
            hottest = ch;
    if (loads->quality.peak_load > 0)
        put(report, "hottest", loaded_json(tables, loads, hottest));
}

static json_t *switch_json(const struct gl_tables *tables, gl_switch_id sw)
{
    json_t *item = node_json(tables->topology->nodes[sw]);
    json_t *hosts = list_at(item, "hosts");

    GL_FOR_EACH_END (id, tables->fabric, sw) {
        const struct gl_end *end = &tables->fabric->ends[id];

        if (!gl_runs_jobs(end))
            continue;

        json_t *host = end_json(tables->topology, end);

        put_count(host, "switch_port", end->port);
        append(hosts, host);
    }
    return item;
}

void put_inventory(json_t *report, const struct gl_tables *tables,
                   const struct loads *loads)
{
    const struct gl_fabric *fabric = tables->fabric;
    json_t *switches = list_at(report, "switch_list");
    json_t *cables = list_at(report, "cables");

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        append(switches, switch_json(tables, sw));
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        if (ch < fabric->channels[ch].reverse)
            append(cables, loaded_json(tables, loads, ch));
}
