/* A fabric's ends by their port GUIDs. */
#ifndef GL_MODEL_END_INDEX_H
#define GL_MODEL_END_INDEX_H

#include "model/fabric.h"

struct gl_end_index {
    struct gl_indexed_end *ends;
    uint32_t count;
};

/* Failure shows in 'memory', and leaves the index empty. */
struct gl_end_index gl_index_ends(const struct gl_fabric *fabric,
                                  struct gl_arena *memory);

/* GL_NONE if there is none. */
gl_end_id gl_end_with_guid(const struct gl_end_index *index, uint64_t guid);

#endif
