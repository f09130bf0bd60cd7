/* Memory that is released all at once.  One thread at a time. */
#ifndef GL_BASE_ARENA_H
#define GL_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Zero-initialise before use. */
struct gl_arena {
    struct gl_arena_block *blocks;
    bool failed; /* Sticks, so one test covers a run of allocations. */
};

/* Returns zeroed memory, or NULL with 'failed' set.  'count' may be 0. */
void *gl_arena_alloc(struct gl_arena *arena, size_t count, size_t size);

/* The same, with every byte set to 0xff: GL_NONE, GL_NO_PORT and the like. */
void *gl_arena_alloc_unset(struct gl_arena *arena, size_t count, size_t size);

/* The same, with no byte set. */
void *gl_arena_reserve(struct gl_arena *arena, size_t count, size_t size);

/* The same, as a copy of 'array'. */
void *gl_arena_copy(struct gl_arena *arena, size_t count, size_t size,
                    const void *array);

/* Frees everything and leaves the arena ready for reuse.  The arena may live
 * inside one of its own allocations. */
void gl_arena_release(struct gl_arena *arena);

#define GL_NEW(ARENA, COUNT, TYPE)                                             \
    ((TYPE *)gl_arena_alloc(ARENA, COUNT, sizeof(TYPE)))
#define GL_NEW_UNSET(ARENA, COUNT, TYPE)                                       \
    ((TYPE *)gl_arena_alloc_unset(ARENA, COUNT, sizeof(TYPE)))

#define GL_COPY(ARENA, COUNT, ARRAY)                                           \
    gl_arena_copy(ARENA, COUNT, sizeof(*(ARRAY)), ARRAY)

#endif
