/* Paths that the SA keeps from a port outside their partition. */
#ifndef CLI_HIDDEN_H
#define CLI_HIDDEN_H

#include "cli/live.h"

/* Reports as unseen the pairs that have a route and a partition in common, but
 * no SL in 'tables'.  Pairs that share no partition send each other nothing. */
bool put_hidden_pairs(json_t *report, const struct live *live,
                      const struct gl_tables *tables, struct gl_error *err);

#endif
