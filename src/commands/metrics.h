/* A status report in Prometheus's text format. */
#ifndef COMMANDS_METRICS_H
#define COMMANDS_METRICS_H

#include <jansson.h>

/* 'report' is one subnet manager's status, with the rest under "others". */
void print_metrics(const json_t *report);

/* For when no status can be read. */
void print_unknown_health(void);

#endif
