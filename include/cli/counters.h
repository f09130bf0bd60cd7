/* The counters of the running fabric's switch ports.  None is ever cleared. */
#ifndef CLI_COUNTERS_H
#define CLI_COUNTERS_H

#include "cli/live.h"
#include "learn/health.h"

/* Is due once after each discovery. */
bool live_expect_counters(const struct live *live, int *agent,
                          struct gl_error *err);

/* Gives a reading to the meters of each cabled port that answers.  'ports' is
 * numbered as gl_switch.first_port has it.  Counts the queries. */
bool live_read_counters(const struct live *live, int agent,
                        const struct gl_tables *tables,
                        struct gl_port_health *ports, size_t *n_queries,
                        struct gl_error *err);

#endif
