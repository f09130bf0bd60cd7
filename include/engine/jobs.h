/* The jobs that the routes follow, for the status. */
#ifndef GL_ENGINE_JOBS_H
#define GL_ENGINE_JOBS_H

#include <jansson.h>

#include "measure/site_jobs.h"

struct gl_engine;

/* Returns the status file's keys "jobs" and "job_list", or NULL without memory.
 */
json_t *gl_review_jobs(const struct gl_engine *engine);

/* A job as the status and the command's reports give it; NULL without memory.
 */
json_t *gl_job_json(const struct gl_rated_job *job, uint32_t number);

#endif
