/* The verdict on a subject's tables, and their figures. */
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#include "cli/subject.h"

/* Sets "ok", "verdict" and the findings behind them.  Tables that were read get
 * an audit; those made here have passed the verifier. */
bool put_inspection(json_t *report, const struct subject *subject,
                    const struct arguments *arguments, struct gl_error *err);

#endif
