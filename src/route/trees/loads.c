#include "loads.h"

#include <string.h>

#include "base/util.h"

void gl_loads_init(struct gl_loads *loads, const struct gl_graph *graph,
                   struct gl_arena *memory)
{
    *loads = (struct gl_loads){.graph = graph,
                               .echo = 1,
                               .flow = GL_NEW(memory, graph->n_links, double),
                               .price = GL_NEW(memory, graph->n_links, float)};
    if (!memory->failed)
        gl_loads_rescale(loads, 0);
}

void gl_loads_clear(struct gl_loads *loads)
{
    memset(loads->flow, 0, loads->graph->n_links * sizeof(*loads->flow));
    gl_loads_rescale(loads, 0);
}

void gl_loads_rescale(struct gl_loads *loads, double limit)
{
    double total = 0, squares = 0, peak = 0;

    GL_FOR_ALL_LINKS (link, loads->graph) {
        double flow = loads->flow[link->id], usage = flow * link->slowness;

        total += flow;
        squares += flow * usage;
        peak = GL_MAX(peak, usage);
    }
    loads->slack = peak > 0 ? (float)(peak / gl_mean_load(loads) - 1) : 0;
    loads->per_mean = peak > 0 ? (float)(total / squares) : 0;
    loads->per_peak = peak > 0 ? (float)(1 / (limit > 0 ? limit : peak)) : 0;
    GL_FOR_ALL_LINKS (link, loads->graph)
        gl_add_load(loads, link, 0);
}

double gl_peak_load(const struct gl_loads *loads)
{
    double peak = 0;

    GL_FOR_ALL_LINKS (link, loads->graph)
        peak = GL_MAX(peak, loads->flow[link->id] * link->slowness);
    return peak;
}

double gl_total_load(const struct gl_loads *loads)
{
    double total = 0;

    for (uint32_t id = 0; id < loads->graph->n_links; id++)
        total += loads->flow[id];
    return total;
}

double gl_mean_load(const struct gl_loads *loads)
{
    double total = 0, rate = 0;

    GL_FOR_ALL_LINKS (link, loads->graph) {
        if (link->slowness >= 1) {
            total += loads->flow[link->id];
            rate += 1 / link->slowness;
        }
    }
    return rate > 0 ? total / rate : 0;
}
