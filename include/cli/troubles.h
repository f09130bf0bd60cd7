/* What a fabric's source could not see, or saw out of service. */
#ifndef CLI_TROUBLES_H
#define CLI_TROUBLES_H

#include <jansson.h>

#include "io/topology.h"

/* A sentence on the ports that have that trouble, or NULL if none has. */
json_t *trouble_text(const struct gl_topology *topology,
                     enum gl_port_trouble trouble);

/* Adds "warnings" and "unseen", and "complete", which is false if some node of
 * the running fabric did not answer. */
void put_troubles(json_t *report, const struct gl_topology *topology);

/* Adds a sentence, which it takes over, to "unseen" and to "warnings". */
void put_unseen(json_t *report, json_t *sentence);

#define INCOMPLETE "INCOMPLETE: part of the fabric did not answer"

#endif
