/* The parts of gl_measure().  Each returns false only for want of memory. */
#ifndef GL_MEASURE_MEASURE_H
#define GL_MEASURE_MEASURE_H

#include "measure/quality.h"
#include "verify/walk.h"

struct gl_measurement {
    struct gl_atlas atlas;
    unsigned threads;
    uint32_t fastest_rate;
    gl_end_id *hosts; /* By switch GUID, then port. */
    struct gl_arena memory;
};

bool gl_measure_load(struct gl_measurement *common, struct gl_quality *quality,
                     double *channel_load);
bool gl_measure_bandwidth(struct gl_measurement *common, unsigned figures,
                          struct gl_quality *quality);
bool gl_measure_multipath(struct gl_measurement *common,
                          struct gl_quality *quality);

#endif
