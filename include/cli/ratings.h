/* A site's jobs and roles as ports of the fabric, and their ratings. */
#ifndef CLI_RATINGS_H
#define CLI_RATINGS_H

#include "cli/subject.h"
#include "measure/job_speed.h"

/* Returns a job in 'memory' for each job of the subject's site, or NULL without
 * memory.  Ports that are away are skipped. */
struct gl_placed_job *place_jobs(const struct subject *subject,
                                 struct gl_arena *memory);

/* "jobs", "job_speed" and "roles", as far as the site has them. */
bool put_ratings(json_t *report, const struct subject *subject,
                 struct gl_error *err);
void print_ratings(const json_t *report);

#endif
