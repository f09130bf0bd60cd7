/* Switches and the cables between them, as parts that can fail or be pulled. */
#ifndef CLI_PARTS_H
#define CLI_PARTS_H

#include <jansson.h>

#include "io/dump.h"

struct part {
    gl_switch_id sw;
    unsigned port; /* 0 for the whole switch. */
};

/* Takes a switch as find_port() does, and a cable as that with [PORT], quoted
 * or not.  The port need not have a cable, but must not lead to a host. */
bool find_part(const struct gl_tables *tables, const char *name,
               struct part *part, json_t *report, struct gl_error *err);

/* A switch, a cable or a port without one, with its "kind". */
json_t *part_json(const struct gl_tables *tables, struct part part);

/* The flows over a cable, or out of a switch, from those of each channel. */
double flows_on(const struct gl_fabric *fabric, const double *flows,
                struct part part);

/* The same for several parts, from the tables: a flow that uses more than one
 * counts once.  Failure shows in 'memory'. */
double flows_on_any(const struct gl_tables *tables, const struct part *parts,
                    size_t n_parts, struct gl_arena *memory);

/* What is left of a fabric without some parts.  One thread at a time. */
struct remains {
    const struct gl_fabric *fabric;
    gl_switch_id *piece; /* By switch: the first of its piece. */
    gl_switch_id *queue;
    gl_switch_id largest; /* The piece with the most hosts, or GL_NONE. */
};

/* Failure shows in 'memory'. */
void remains_init(struct remains *remains, const struct gl_fabric *fabric,
                  struct gl_arena *memory);

/* Returns how many hosts end up outside the largest piece. */
uint32_t take_parts(struct remains *remains, const struct part *parts,
                    size_t n_parts);

/* Those hosts. */
json_t *cut_off_json(const struct remains *remains,
                     const struct gl_topology *topology);

#endif
