/* The routes to a batch of LIDs, as the set of those that each channel carries.
 * Each thread needs its own. */
#ifndef GL_VERIFY_BATCH_H
#define GL_VERIFY_BATCH_H

#include "model/routing.h"

enum { GL_BATCH_WORDS = 4, GL_BATCH_SIZE = 64 * GL_BATCH_WORDS };

/* A set of places in the batch. */
struct gl_lids {
    uint64_t words[GL_BATCH_WORDS];
};

/* The routes to one LID, which its own switch delivers. */
struct gl_row {
    const uint8_t *ports;
    gl_switch_id root;
};

struct gl_batch {
    const struct gl_fabric *fabric;
    struct gl_lids *carried;    /* By channel. */
    struct gl_lids *forwarded;  /* By switch: to any other. */
    struct gl_lids *reached[2]; /* Scratch space, by switch. */
};

/* Failure shows in 'memory'. */
void gl_batch_init(struct gl_batch *batch, const struct gl_fabric *fabric,
                   struct gl_arena *memory);

/* 'count' is from 1 to GL_BATCH_SIZE. */
void gl_batch_load(struct gl_batch *batch, const struct gl_row *rows,
                   unsigned count);

/* For the rows that were loaded: returns how many of their routes arrive, the
 * roots' own included, and raises '*longest' to the most hops of one. */
uint64_t gl_batch_arrivals(struct gl_batch *batch, const struct gl_row *rows,
                           unsigned count, unsigned *longest);

static inline bool gl_lids_meet(const struct gl_lids *a,
                                const struct gl_lids *b)
{
    uint64_t both = 0;

    for (unsigned i = 0; i < GL_BATCH_WORDS; i++)
        both |= a->words[i] & b->words[i];
    return both != 0;
}

static inline bool gl_lids_any(const struct gl_lids *lids)
{
    return gl_lids_meet(lids, lids);
}

/* Adds to 'sum' those that are in both 'a' and 'b'. */
static inline void gl_lids_add_common(struct gl_lids *restrict sum,
                                      const struct gl_lids *a,
                                      const struct gl_lids *b)
{
    for (unsigned i = 0; i < GL_BATCH_WORDS; i++)
        sum->words[i] |= a->words[i] & b->words[i];
}

#endif
