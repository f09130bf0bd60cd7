/* Fabrics made from a short description, for planning and for tests. */
#ifndef GL_MODEL_GENERATE_H
#define GL_MODEL_GENERATE_H

#include "model/fabric.h"

/* Returns the fabric that 'spec' describes, such as
 * "torus:8x8x8,hosts=4,cut=10,seed=1", with 2^lmc LIDs for each host.
 *
 *   torus:8x8x8    6mx6 leaves a dimension open
 *   mesh:4x4       hypercube:7       hyperx:12x8       slimfly:5
 *   dragonfly:8x4  switches a group x global links a switch
 *   fattree:8x3    arity x levels; only the leaves have hosts
 *   clos:12x4      leaves x spines
 *   clos:4x8x6x3   pods x leaves x spines x cores above each plane of spines;
 *                  without the last, each plane's spines are cabled together
 *   dragonfly+:5x6x6  groups x leaves x spines, which is that without cores
 *   random:256x8   switches x most links a switch
 *
 *   hosts=2    hosts a switch       trunk=1    cables a link
 *   cut=0      cables removed       dead=0     switches removed
 *   slow=0     cables at 1x         shuffle=0  1 mixes GUIDs and ports
 *   seed=1     for all of the random choices
 *   rate=SDR   the links' speed     taper=     hosts for each cable up
 *   rails=     adapters a server, each on its own leaf
 *
 * These come on top of the faults, as single cables:
 *
 *   uneven=0   leaves partly filled       servers=0  hosts above the leaves
 *   storage=0  leaves on the top level    chained=0  switches behind a leaf
 *   crossed=0  cables, leaf to any spine  stray=0    cables, leaf to leaf
 *
 * The fabric is connected, and its links are 4x unless slow.  Unshuffled,
 * hosts take the first ports, and switches are in the order of their
 * coordinates, the last changing fastest.  The GUID before each host port's is
 * left free for its node. */
struct gl_fabric *gl_generate(const char *spec, unsigned lmc,
                              struct gl_error *err);

struct gl_adapter {
    uint32_t server; /* From 1; 0 for a host that is on no rail. */
    uint32_t rail;
};

/* What a description says beyond the fabric. */
struct gl_hardware {
    uint8_t speed;                     /* An enum gl_speed. */
    const struct gl_adapter *adapters; /* By end, and the fabric's; or NULL. */
};

struct gl_fabric *gl_generate_hardware(const char *spec, unsigned lmc,
                                       struct gl_hardware *hardware,
                                       struct gl_error *err);

#endif
