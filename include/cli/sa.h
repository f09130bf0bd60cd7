/* Queries to the subnet administrator. */
#ifndef CLI_SA_H
#define CLI_SA_H

#include "cli/live.h"

struct sa;

/* Returns a connection for sa_close(), or NULL. */
struct sa *sa_open(const struct live *live, struct gl_error *err);
void sa_close(struct sa *sa);

/* Fills [source offset * to->n_lids + destination offset] with the SLs of the
 * paths between two ports, or GL_NO_SL.  One SubnAdmGetTable does, unless its
 * reply is cut short; then '*was_cut' is set and each pair of LIDs is asked. */
bool sa_paths_between(struct sa *sa, const struct gl_end *from,
                      const struct gl_end *to, uint8_t *sls, bool *was_cut,
                      struct gl_error *err);

/* Sets tables->path_sls, as from each port's base LID. */
bool sa_read_path_sls(struct sa *sa, struct gl_tables *tables,
                      struct gl_error *err);

/* GL_NO_SL if the SA knows no such group. */
bool sa_group_sl(struct sa *sa, unsigned mlid, uint8_t *sl,
                 struct gl_error *err);

#endif
