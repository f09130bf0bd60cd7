/* A draft is one attempt at routing a fabric: its trees, with the CDG and the
 * link loads that go with them.
 *
 * A forwarding table picks the port by destination alone, so the routes to one
 * LID form a tree (tree.h).  Candidate paths are first fitted into the CDG, and
 * those that would close a cycle are cut off (fit.h).  The switches behind them
 * then grow new routes outwards from the destination, through turns that the
 * cycle check admits (grow.h, settle.h).  A switch that is still stuck follows
 * the escape tree, whose turns were admitted first (escape.h).
 *
 * Searching for routes within the CDG, with escape paths for the impasses, is
 * the method of Nue (Domke, Hoefler and Matsuoka, "Routing on the Dependency
 * Graph", 2016).
 *
 * Steps that work on a draft return false if memory runs out. */
#ifndef GL_ROUTE_DRAFT_H
#define GL_ROUTE_DRAFT_H

#include "route/graph/task.h"
#include "view.h"

enum { GL_MAX_VARIANTS = 4, GL_N_WORKERS = 4 };

/* How a draft uses its lanes. */
struct gl_scheme {
    enum gl_fold fold;
    unsigned n_layers; /* That pairs may use. */
    unsigned n_lanes;  /* When folding by turn. */
    bool by_cable;     /* Parallel cables may lead to different lanes. */
};

/* What one thread works with. */
struct gl_worker {
    struct gl_view view;
    struct gl_loads loads;
    char gap[64]; /* Keeps threads off each other's cache lines. */
};

struct gl_draft {
    const struct gl_task *task;
    const struct gl_graph *graph;
    const struct gl_demand *demand;
    const char *strategy;
    struct gl_scheme scheme;

    struct gl_routing *routing; /* Only its ports are filled before export. */
    struct gl_route_cdg *cdg;
    struct gl_pair_layers pairs;

    /* One tree for each row of the tables, then one for each switch without. */
    struct gl_forest rows;

    /* The trees that strategies work with: [variant * n_switches + root].  They
     * live in rows of their switch, and weigh as much as all of those.
     * Variants above 0 stand for further LIDs, and are variant 0 again at a
     * switch without such rows. */
    struct gl_forest bases;
    unsigned n_variants;

    /* The escape tree, by link, both ways, and the layers that hold its
     * turns. */
    bool *on_escape_tree;
    gl_states escape_layers;

    /* By switch, for the trees' 'former' ports; GL_NONE for a new one. */
    const gl_switch_id *former_switch;

    bool is_even; /* By construction, so that balancing could only harm. */
    int64_t effort_of_relief; /* What is left for all of it. */
    struct gl_loads loads;
    struct gl_view view;
    struct gl_worker workers[GL_N_WORKERS];
    struct gl_arena memory;
};

/* Returns a draft with no routes, for gl_draft_free(), or NULL. */
struct gl_draft *gl_draft_create(const struct gl_task *task,
                                 const char *strategy, struct gl_scheme scheme);
void gl_draft_free(struct gl_draft *draft);

/* Frees the draft and returns NULL, unless 'ok'. */
struct gl_draft *gl_draft_if(struct gl_draft *draft, bool ok);

/* Adds variants, as copies of the first or of each cable's in turn, up to
 * 'n_variants'. */
void gl_add_variants(struct gl_draft *draft, unsigned n_variants);

/* The rows of a role's base LIDs, or of its further ones, in the order of shift
 * traffic.  'room' takes the trees. */
struct gl_forest gl_list_rows(const struct gl_draft *draft, enum gl_role role,
                              bool of_base_lids, struct gl_tree *room);

/* For a tree that lives in the tables. */
static inline uint32_t gl_row_of(const struct gl_draft *draft,
                                 const struct gl_tree *tree)
{
    return (uint32_t)((size_t)(tree->ports - draft->routing->ports) /
                      draft->graph->n_switches);
}

/* Steps that one stage of the work may take: in proportion to the tables, so
 * that no fabric can stall the subnet manager. */
int64_t gl_effort_of_stage(const struct gl_graph *graph);

unsigned gl_count_layers(const struct gl_draft *draft);

/* Hops over fewest hops, from loads that are the rows' or the first bases'. */
double gl_stretch_over(const struct gl_draft *draft,
                       const struct gl_forest *forest,
                       const struct gl_hops *hops);

static inline double gl_stretch(const struct gl_draft *draft,
                                const struct gl_forest *forest)
{
    return gl_stretch_over(draft, forest, draft->graph->hops);
}

static inline gl_layer *gl_layers_with(const struct gl_draft *draft,
                                       gl_switch_id sw)
{
    return draft->pairs.matrix + sw * draft->pairs.stride;
}

static inline unsigned gl_layer_of(const struct gl_draft *draft, gl_switch_id a,
                                   gl_switch_id b)
{
    return gl_layers_with(draft, a)[b].number;
}

static inline void gl_set_layer(const struct gl_draft *draft, gl_switch_id a,
                                gl_switch_id b, unsigned layer)
{
    gl_layers_with(draft, a)[b] = gl_layers_with(draft, b)[a] =
        (gl_layer){(uint8_t)layer};
}

static inline const struct gl_tree *gl_base(const struct gl_draft *draft,
                                            unsigned variant, gl_switch_id root)
{
    return &draft->bases.trees[variant * draft->graph->n_switches + root];
}

static inline struct gl_forest gl_first_bases(const struct gl_draft *draft)
{
    return (struct gl_forest){draft->bases.trees, draft->graph->n_switches};
}

static inline struct gl_cycle_check
gl_cycle_check_of(const struct gl_draft *draft, unsigned search_budget)
{
    return (struct gl_cycle_check){draft->cdg, search_budget};
}

#endif
