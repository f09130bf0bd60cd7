#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/* One block per allocation, so that sanitizers see every array's bounds. */
struct gl_arena_block {
    struct gl_arena_block *next;
    max_align_t data[];
};

/* First touching small pages takes twenty times as long. */
static void ask_for_huge_pages(char *memory, size_t size)
{
    size_t before = -(uintptr_t)memory % HUGE_PAGE;

    if (size >= before + HUGE_PAGE)
        (void)madvise(memory + before, (size - before) / HUGE_PAGE * HUGE_PAGE,
                      MADV_HUGEPAGE);
}

static void *add_block(struct gl_arena *arena, size_t count, size_t size,
                       bool zeroed)
{
    struct gl_arena_block *block = NULL;
    size_t bytes;

    if (!__builtin_mul_overflow(count, size, &bytes) &&
        !__builtin_add_overflow(bytes, sizeof(*block), &bytes))
        block = zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    ask_for_huge_pages((char *)block, bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *gl_arena_alloc(struct gl_arena *arena, size_t count, size_t size)
{
    return add_block(arena, count, size, true);
}

void *gl_arena_reserve(struct gl_arena *arena, size_t count, size_t size)
{
    return add_block(arena, count, size, false);
}

void *gl_arena_alloc_unset(struct gl_arena *arena, size_t count, size_t size)
{
    void *memory = gl_arena_reserve(arena, count, size);

    return memory ? memset(memory, 0xff, count * size) : NULL;
}

void *gl_arena_copy(struct gl_arena *arena, size_t count, size_t size,
                    const void *array)
{
    void *memory = gl_arena_reserve(arena, count, size);

    return memory ? memcpy(memory, array, count * size) : NULL;
}

void gl_arena_release(struct gl_arena *arena)
{
    struct gl_arena_block *block = arena->blocks;

    *arena = (struct gl_arena){0};
    while (block) {
        struct gl_arena_block *next = block->next;

        free(block);
        block = next;
    }
}
