/* Flows between the ends of a fabric, from and to the traffic file's lines. */
#ifndef GL_LEARN_FLOWS_H
#define GL_LEARN_FLOWS_H

#include "learn/learner.h"

struct gl_stream {
    gl_end_id from, to;
    float rate;      /* What it would take, as in the traffic file. */
    bool is_learned; /* Its line is. */
    float measured;  /* Of an inferred one: what it takes now. */
};

struct gl_streams {
    struct gl_stream *items;
    uint32_t count;
};

/* What the traffic file says of the ports that are present. */
struct gl_told {
    struct gl_streams streams; /* Of rings and flows, sorted by receiver. */
    uint32_t *first_stream;    /* By end, with one entry past the last. */
    uint32_t *job; /* By end: its job's first line in the site, or GL_NONE. */
    uint32_t n_learned; /* Learned flows, those of absent ports included. */
};

/* In these, failure shows in 'memory'. */

struct gl_told gl_read_told(const struct gl_fabric *fabric,
                            const struct gl_site *site,
                            struct gl_arena *memory);

/* Gives the lesson a line for each job, and one for the flows of none. */
void gl_put_lines(struct gl_lesson *lesson, const struct gl_fabric *fabric,
                  const struct gl_site *site, const struct gl_told *told,
                  struct gl_streams streams, struct gl_arena *memory);

/* Gives it a copy of the site's learned lines. */
void gl_copy_lines(struct gl_lesson *lesson, const struct gl_site *site,
                   struct gl_arena *memory);

/* Whether the router knows of most of the stream's rate.  Routes depend on
 * the sender's switch alone. */
bool gl_is_told(const struct gl_fabric *fabric, const struct gl_told *told,
                const struct gl_stream *stream);

#endif
