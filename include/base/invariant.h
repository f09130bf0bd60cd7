/* Invariants that only tests check: the plugin must never abort. */
#ifndef GL_BASE_INVARIANT_H
#define GL_BASE_INVARIANT_H

/* NULL unless a test has set it, before any thread starts. */
extern void (*gl_on_broken_invariant)(const char *file, int line,
                                      const char *condition);

/* CONDITION is evaluated in tests only, so it may be slow. */
#define GL_INVARIANT(CONDITION)                                                \
    (gl_on_broken_invariant && !(CONDITION)                                    \
         ? gl_on_broken_invariant(__FILE__, __LINE__, #CONDITION)              \
         : (void)0)

#endif
