#include "model/end_index.h"

#include <stdlib.h>

#include "base/util.h"

struct gl_indexed_end {
    uint64_t guid;
    gl_end_id id;
};

static int by_guid(const void *left, const void *right)
{
    const struct gl_indexed_end *a = left, *b = right;

    return GL_COMPARE(a->guid, b->guid);
}

struct gl_end_index gl_index_ends(const struct gl_fabric *fabric,
                                  struct gl_arena *memory)
{
    struct gl_indexed_end *ends =
        GL_NEW(memory, fabric->n_ends, struct gl_indexed_end);

    if (!ends)
        return (struct gl_end_index){0};
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        ends[id] = (struct gl_indexed_end){fabric->ends[id].guid, id};
    qsort(ends, fabric->n_ends, sizeof(*ends), by_guid);
    return (struct gl_end_index){ends, fabric->n_ends};
}

gl_end_id gl_end_with_guid(const struct gl_end_index *index, uint64_t guid)
{
    const struct gl_indexed_end key = {.guid = guid};
    const struct gl_indexed_end *found =
        index->count
            ? bsearch(&key, index->ends, index->count, sizeof(key), by_guid)
            : NULL;

    return found ? found->id : GL_NONE;
}
