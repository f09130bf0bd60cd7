#include "task.h"

#include "base/util.h"

/* Each round costs a pass over all pairs, so large fabrics get few or none.
 * They need it least: a fault there bends a tiny share of the paths. */
enum { MOST_ROUNDS = 64, FEWEST_ROUNDS = 16, PAIRS_IN_ALL = 300000 };

unsigned gl_untangling_rounds(const struct gl_graph *graph)
{
    size_t rounds =
        PAIRS_IN_ALL / ((size_t)graph->n_switches * graph->n_switches + 1);

    if (rounds < FEWEST_ROUNDS)
        return 0;

    /* A tiny fabric has few detours to try. */
    return GL_MIN((unsigned)GL_MIN(rounds, MOST_ROUNDS), 2 * graph->n_switches);
}
