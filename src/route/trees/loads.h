/* The traffic on each link, and the one price that every choice of a path goes
 * by.  One thread at a time.
 *
 * A hop costs 1.  To that comes the link's load over its rate, in units of the
 * mean, since flows to different LIDs collide there, and a steep part that
 * holds down the busiest links.  Prices are for each flow. */
#ifndef GL_ROUTE_LOADS_H
#define GL_ROUTE_LOADS_H

#include "route/graph/graph.h"
#include "route/graph/tuning.h"

struct gl_loads {
    const struct gl_graph *graph;
    double *flow; /* By link.  Multiples of 1/128, so exact in any order. */
    float *price; /* By link: of a little more. */
    float slack;
    float echo;               /* A change counts so many times. */
    float per_mean, per_peak; /* Reciprocals of load over rate. */
};

/* Check 'memory' for failure. */
void gl_loads_init(struct gl_loads *loads, const struct gl_graph *graph,
                   struct gl_arena *memory);

void gl_loads_clear(struct gl_loads *loads);

/* Sets the prices after 'flow' has changed much, or was written directly.  The
 * steep part sets in at 'limit' or, if that is 0, at the peak. */
void gl_loads_rescale(struct gl_loads *loads, double limit);

/* The greatest load over rate; all load; and all load over all rates. */
double gl_peak_load(const struct gl_loads *loads);
double gl_total_load(const struct gl_loads *loads);
double gl_mean_load(const struct gl_loads *loads);

static inline float gl_usage(const struct gl_loads *loads,
                             const struct gl_link *link)
{
    return (float)loads->flow[link->id] * link->slowness;
}

/* At 'usage', for a LID that has 'own' flows there. */
static inline float gl_price(const struct gl_loads *loads,
                             const struct gl_link *link, float usage, float own)
{
    float steep = usage * loads->per_peak;

    steep *= steep;
    steep *= steep;
    return 1 + (usage - own * link->slowness) * loads->per_mean +
           GL_PEAK_PRICE * link->slowness * steep * steep;
}

static inline void gl_add_load(struct gl_loads *loads,
                               const struct gl_link *link, float flow)
{
    loads->flow[link->id] += flow * loads->echo;
    loads->price[link->id] = gl_price(loads, link, gl_usage(loads, link), 0);
}

#endif
