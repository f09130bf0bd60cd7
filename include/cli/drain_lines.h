/* The lines of a drain file that stand for the parts which a user names. */
#ifndef CLI_DRAIN_LINES_H
#define CLI_DRAIN_LINES_H

#include "cli/parts.h"
#include "model/site.h"
#include "state/site_edit.h"

/* Starts the comment of a line that "watch" may take away again. */
#define WATCH_TAG "# geolash watch:"

struct named_part {
    const char *name;
    bool is_there; /* Only then is 'part' set. */
    struct part part;
    bool is_listed; /* Set by lists_named_part(). */
};

struct named_parts {
    const struct gl_tables *tables;
    struct named_part *items;
    size_t count;
};

/* For struct gl_edit, with a struct named_parts.  A cable goes by either end. A
 * part that is away goes by its GUID, or by the comment that lines_for() gave
 * its line. */
bool lists_named_part(void *parts, const char *line);

/* Whether 'name' is GUID or GUID[PORT], and nothing in the fabric has it. */
bool is_yet_to_come(const struct gl_tables *tables, const char *name);

/* The lines, for free(), of the parts that are not listed; NULL without memory.
 */
char *lines_for(const struct named_parts *parts);

#endif
