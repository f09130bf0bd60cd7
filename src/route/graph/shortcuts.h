/* A tree's cables that shortest paths would overload.  A stray cable between
 * two leaves, or into another pod, is the only shortest path for whole racks,
 * and one cable cannot carry what their uplinks shared. */
#ifndef GL_ROUTE_SHORTCUTS_H
#define GL_ROUTE_SHORTCUTS_H

#include "task.h"

enum gl_shortcut_kind {
    GL_WITHIN_A_LEVEL,
    GL_BETWEEN_LEVELS,
    GL_WITHIN_A_LEVEL_AGAIN, /* It may draw what those others did. */
    GL_N_SHORTCUT_KINDS
};

struct gl_shortcuts {
    enum gl_shortcut_kind kind;
    bool *channels; /* By channel, one way.  Leaving them out splits nothing. */
    uint32_t n_cables;
    double peak; /* The load over rate that shortest paths put on the worst. */
};

/* Finds those of the first kind, from 'first' on, of which a tree has any.
 * Returns false if 'memory' runs out. */
bool gl_find_shortcuts(const struct gl_task *task, enum gl_shortcut_kind first,
                       struct gl_shortcuts *shortcuts, struct gl_arena *memory);

/* What the links of a tree's most loaded leaf must carry for its own hosts,
 * over their rates. */
double gl_leaf_bound(const struct gl_task *task);

#endif
