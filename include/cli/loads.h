/* The figures of a subject's tables, and the load on each cable. */
#ifndef CLI_LOADS_H
#define CLI_LOADS_H

#include "cli/subject.h"
#include "measure/quality.h"

struct loads {
    const struct gl_fabric *fabric;
    struct gl_quality quality;
    double *flows; /* By channel, if every host sends one to every other. */
    uint32_t fastest_rate;
};

/* 'figures' include GL_FIGURES_LOAD.  The flows come from 'memory'. */
bool measure_loads(struct loads *loads, const struct subject *subject,
                   unsigned figures, struct gl_arena *memory,
                   struct gl_error *err);

/* As peak_load counts it: on a slower link, each flow weighs more. */
double load_of(const struct loads *loads, gl_channel_id ch);

/* The load above which a cable is worth a warning colour: a tenth over the
 * lower bound. */
double hot_load(const struct loads *loads);

/* "hottest": the cable with the peak load, if any has load. */
void put_hottest(json_t *report, const struct gl_tables *tables,
                 const struct loads *loads);

/* "cables" and "switch_list".  Without 'loads', the cables have none. */
void put_inventory(json_t *report, const struct gl_tables *tables,
                   const struct loads *loads);

#endif
