/* How the cabling of two fabrics differs.  Nodes go by their GUIDs, so names
 * and LIDs may change, or by their names, as a cabling plan has no GUIDs. */
#ifndef CLI_CABLING_H
#define CLI_CABLING_H

#include <jansson.h>

#include "io/dump.h"

/* Adds a list for each kind of difference, and their number in "differences".
 * The cables of a switch that is gone or new are not listed beside it. */
bool put_differences(json_t *report, const struct gl_tables *before,
                     const struct gl_tables *after, bool by_name,
                     struct gl_error *err);
void print_differences(const json_t *report);

#endif
