/* Jobs scattered over a fabric, as on a busy cluster, and how fast they run. */
#ifndef GL_BENCH_JOBS_H
#define GL_BENCH_JOBS_H

#include "model/routing.h"
#include "model/site.h"

/* Fills the fabric with jobs of 'size' hosts.  Returns false if 'memory' runs
 * out. */
bool scatter_jobs(const struct gl_fabric *fabric, enum gl_job_kind kind,
                  uint32_t size, uint64_t *random, struct gl_site *site,
                  struct gl_arena *memory);

/* The share of the fastest link's rate that a job's slowest flow gets, with all
 * running at once: the mean over the jobs.  -1 if memory runs out. */
double job_speed(const struct gl_fabric *fabric,
                 const struct gl_routing *routing, const struct gl_site *site);

#endif
