/* Ways to choose between two layouts.  Each frees the loser, and both if one is
 * missing or memory runs out; the result then has no draft. */
#ifndef GL_ROUTE_COMPARE_H
#define GL_ROUTE_COMPARE_H

#include "strategies.h"

/* A stretch that no other strategy is likely to beat. */
#define GL_NEARLY_SHORTEST 1.005

/* By how much a tree's paths must get shorter to be worth more lanes.  Sites
 * choose per-pair layers for their shortest paths. */
static inline double gl_length_margin(const struct gl_task *task)
{
    return gl_layers_for(task, GL_FOLD_NONE) > 1 ? 1 : GL_NEARLY_SHORTEST;
}

typedef struct gl_layout gl_comparison(struct gl_layout held,
                                       struct gl_layout offered);

gl_comparison gl_shorter;

/* The offered one needs a clearly lower peak. */
gl_comparison gl_cooler;

/* By peak and bandwidth, and only then by length. */
gl_comparison gl_less_congested;

/* The shorter, unless it detours too and is clearly hotter.  At equal lengths
 * the offered one, which is safe on any SL, unless it costs load, bandwidth or
 * disjoint paths. */
gl_comparison gl_shorter_or_safer;

#endif
