/* A site's jobs and roles as ports of the fabric, and their ratings. */
#ifndef CLI_CREWS_H
#define CLI_CREWS_H

#include "check/crew.h"
#include "cli/plan.h"

/* Returns a crew in 'memory' for each job of the plan's site, or NULL without
 * memory.  Ports that are away are skipped. */
struct gl_crew *job_crews(const struct plan *plan, struct gl_arena *memory);

/* "jobs", "job_speed" and "roles", as far as the site has them. */
bool put_ratings(json_t *report, const struct plan *plan, struct gl_error *err);
void print_ratings(const json_t *report);

#endif
