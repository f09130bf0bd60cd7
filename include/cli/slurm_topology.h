/* A topology.conf for Slurm's plugin topology/tree. */
#ifndef CLI_SLURM_TOPOLOGY_H
#define CLI_SLURM_TOPOLOGY_H

#include "cli/groups.h"

/* Puts the file's text in "slurm_topology". */
bool put_slurm_topology(json_t *report, const struct groups *groups,
                        struct gl_arena *memory, struct gl_error *err);

#endif
