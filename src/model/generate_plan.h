/* The steps between a fabric's description and the fabric. */
#ifndef GL_MODEL_GENERATE_PLAN_H
#define GL_MODEL_GENERATE_PLAN_H

#include "model/fabric.h"

enum { GL_MAX_SIZES = 32 };

/* A description such as "torus:6mx6,cut=3", parsed. */
struct gl_recipe {
    const struct gl_family *family;
    unsigned n_sizes;
    uint32_t sizes[GL_MAX_SIZES];
    bool open[GL_MAX_SIZES];
    uint64_t hosts, cut, dead, trunk, slow, shuffle, seed;
    uint64_t rails, taper; /* 0 unless given. */
    bool has_hosts;
    uint8_t speed; /* An enum gl_speed. */
    uint64_t uneven, servers, storage, chained, crossed, stray;
};

struct gl_cable {
    uint32_t sw[2];
};

/* Numbered switches and their cables; no ports, GUIDs or LIDs yet. */
struct gl_wiring {
    uint32_t n_switches;
    uint32_t n_leaves; /* The first so many switches are leaves. */
    uint32_t n_top;    /* The last so many are a tree's top level. */
    uint32_t n_cables;
    struct gl_cable *cables;
    bool *dead;        /* By switch. */
    uint32_t *n_hosts; /* By switch. */
    uint64_t random;
    struct gl_arena memory;
};

struct gl_family {
    const char *name;
    const char *example; /* Of its size, with the numbers' meaning. */
    unsigned n_sizes;    /* 0 for any number. */
    bool may_be_open;
    /* Fills the counts and the cables, one for each link. */
    bool (*wire)(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                 struct gl_error *err);
};

/* The last has no name. */
extern const struct gl_family gl_families[];

bool gl_parse_recipe(const char *spec, struct gl_recipe *recipe,
                     struct gl_error *err);

/* Removes the recipe's dead switches and cut cables.  What remains is
 * connected. */
bool gl_break_wiring(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                     struct gl_error *err);

/* Gives the switches their hosts, and adds the recipe's irregular parts. */
bool gl_add_quirks(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                   struct gl_error *err);

/* The numbers below 'count', in order or shuffled; NULL without memory. */
uint32_t *gl_draw_order(struct gl_wiring *wiring, uint32_t count,
                        bool shuffled);

#endif
