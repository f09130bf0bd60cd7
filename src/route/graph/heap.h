/* A binary heap of keys, lowest first.  The caller sees to its room. */
#ifndef GL_ROUTE_HEAP_H
#define GL_ROUTE_HEAP_H

#include <stdint.h>
#include <string.h>

struct gl_heap {
    uint64_t *keys;
    uint32_t size;
};

/* Weights that are not negative sort like their bits. */
static inline uint64_t gl_heap_key(float weight, uint32_t number)
{
    uint32_t bits;

    memcpy(&bits, &weight, sizeof(bits));
    return (uint64_t)bits << 32 | number;
}

static inline void gl_heap_push(struct gl_heap *heap, uint64_t key)
{
    uint64_t *keys = heap->keys;
    uint32_t at = heap->size++;

    for (; at > 0 && keys[(at - 1) / 2] > key; at = (at - 1) / 2)
        keys[at] = keys[(at - 1) / 2];
    keys[at] = key;
}

static inline uint64_t gl_heap_pop(struct gl_heap *heap)
{
    uint64_t *keys = heap->keys;
    uint32_t size = --heap->size, at = 0;
    uint64_t lowest = keys[0], key = keys[size];

    for (uint32_t child = 1; child < size; child = 2 * at + 1) {
        child += child + 1 < size && keys[child + 1] < keys[child];
        if (keys[child] >= key)
            break;
        keys[at] = keys[child];
        at = child;
    }
    keys[at] = key;
    return lowest;
}

#endif
