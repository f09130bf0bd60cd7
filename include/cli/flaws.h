/* Cables that are missing, odd or slow. */
#ifndef CLI_FLAWS_H
#define CLI_FLAWS_H

#include <jansson.h>

#include "cli/subject.h"

/* The rate that most links between switches have. */
uint32_t usual_link_rate(const struct gl_topology *topology);

/* Whether a cable joins switches that are not neighbours by the shape. */
bool is_odd_cable(const struct subject *subject, gl_channel_id ch);

/* "missing_links", "thin_trunks", "odd_links" and "slow_links". */
void put_flaws(json_t *report, const struct subject *subject);

#endif
