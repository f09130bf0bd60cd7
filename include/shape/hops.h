/* The hop matrix: the fewest hops between every two switches. */
#ifndef GL_SHAPE_HOPS_H
#define GL_SHAPE_HOPS_H

#include "model/fabric.h"

enum { GL_NO_HOPS = 0xff };

struct gl_hops {
    uint32_t n_switches, n_islands;
    uint8_t diameter; /* Of the widest island. */
    uint8_t *matrix;  /* Symmetric; GL_NO_HOPS between islands. */
    struct gl_arena memory;
};

/* Returns a matrix for gl_hops_free(), or NULL if memory runs out or two
 * switches are more than 253 hops apart. */
struct gl_hops *gl_hops_create(const struct gl_fabric *fabric, unsigned threads,
                               struct gl_error *err);
void gl_hops_free(struct gl_hops *hops);

static inline const uint8_t *gl_hops_to(const struct gl_hops *hops,
                                        gl_switch_id sw)
{
    return hops->matrix + (size_t)sw * hops->n_switches;
}

#endif
