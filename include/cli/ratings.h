/* A site's jobs and roles as ports of the fabric, and their ratings. */
#ifndef CLI_RATINGS_H
#define CLI_RATINGS_H

#include "cli/subject.h"
#include "measure/site_jobs.h"

/* Returns a list of the jobs, each as slow as its slowest line, or NULL.  The
 * subject's fabric is that of 'topology', or what is left of it. */
json_t *rate_jobs(const struct subject *subject,
                  const struct gl_topology *topology, struct gl_error *err);

/* From two such lists, those that got slower.  One that loses a port stops. */
json_t *harmed_jobs(const json_t *before, const json_t *after);
void print_job(const json_t *job);
void print_slowest_jobs(const json_t *items);

/* "jobs", "job_speed" and "roles", as far as the site has them. */
bool put_ratings(json_t *report, const struct subject *subject,
                 struct gl_error *err);
void print_ratings(const json_t *report);

#endif
