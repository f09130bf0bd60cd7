/* Fabrics made from a short description, for planning and for tests. */
#ifndef GL_MODEL_GENERATE_H
#define GL_MODEL_GENERATE_H

#include "model/fabric.h"

/* Returns the fabric that 'spec' describes, such as
 * "torus:8x8x8,hosts=4,cut=10,seed=1", with 2^lmc LIDs for each host. */
struct gl_fabric *gl_generate(const char *spec, unsigned lmc,
                              struct gl_error *err);

#endif
