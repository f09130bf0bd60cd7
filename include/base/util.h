/* Small arithmetic helpers.  The macros reevaluate their arguments. */
#ifndef GL_BASE_UTIL_H
#define GL_BASE_UTIL_H

#include <stdint.h>

#define GL_MIN(A, B) ((A) < (B) ? (A) : (B))
#define GL_MAX(A, B) ((A) > (B) ? (A) : (B))
#define GL_ROUND_UP(NUMBER, UNIT) (((NUMBER) + (UNIT)-1) / (UNIT) * (UNIT))
#define GL_COUNT(ARRAY) (sizeof(ARRAY) / sizeof((ARRAY)[0]))

/* -1, 0 or 1, as qsort wants. */
#define GL_COMPARE(A, B) (((A) > (B)) - ((A) < (B)))

/* Visits the numbers of the bits set in MASK, lowest first. */
#define GL_FOR_EACH_BIT(BIT, MASK)                                             \
    for (unsigned BIT##_left = (MASK), (BIT) = 0;                              \
         BIT##_left && ((BIT) = (unsigned)__builtin_ctz(BIT##_left), 1);       \
         BIT##_left &= BIT##_left - 1)

/* SplitMix64 (Steele, Lea and Flood): a seeded, portable random stream. */
static inline uint64_t gl_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline uint32_t gl_random_below(uint64_t *state, uint32_t limit)
{
    return (uint32_t)(((gl_random(state) >> 32) * limit) >> 32);
}

#endif
