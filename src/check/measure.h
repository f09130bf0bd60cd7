/* The parts of gl_measure().  Each returns false only for want of memory. */
#ifndef GL_CHECK_MEASURE_H
#define GL_CHECK_MEASURE_H

#include "check/quality.h"
#include "walk.h"

struct gl_measurement {
    struct gl_atlas atlas;
    unsigned threads;
    uint32_t fastest_rate;
    gl_end_id *hosts; /* By switch GUID, then port. */
    struct gl_arena memory;
};

bool gl_measure_load(struct gl_measurement *common, struct gl_quality *quality,
                     double *channel_load);
bool gl_measure_bandwidth(struct gl_measurement *common,
                          struct gl_quality *quality);
bool gl_measure_multipath(struct gl_measurement *common,
                          struct gl_quality *quality);

/* The fewest hops from each switch to one. */
struct gl_distances {
    uint32_t *hops;        /* GL_NONE from another island. */
    gl_switch_id *nearest; /* The island, nearest first. */
    uint32_t count;
};

/* Failure shows in 'memory'. */
void gl_distances_init(struct gl_distances *distances,
                       const struct gl_fabric *fabric, struct gl_arena *memory);
void gl_distances_to(struct gl_distances *distances,
                     const struct gl_atlas *atlas, gl_switch_id root);

#endif
