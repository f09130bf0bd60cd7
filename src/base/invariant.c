#include "base/invariant.h"

void (*gl_on_broken_invariant)(const char *file, int line,
                               const char *condition);
