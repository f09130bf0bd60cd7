/* One attempt at routing a fabric: its state, and the steps that work on it.
 * Steps that allocate return false if memory runs out. */
#ifndef GL_ROUTE_RUN_H
#define GL_ROUTE_RUN_H

#include "route/graph/task.h"
#include "tree.h"

/* What gl_settle() does for a switch that no rescue helps. */
enum gl_when_stuck {
    GL_PERSIST, /* Evicts turns of others, and escapes in the end. */
    GL_EVICT,   /* Evicts, but leaves it unrouted in the end. */
    GL_RELAYER, /* The same, but first tries its pair in other layers. */
    GL_GIVE_UP, /* Evicts only a few times. */
    GL_ESCAPE,  /* Escapes at once.  Only for a single layer. */
};

struct gl_tally {
    struct gl_view view;
    double *load;
    gl_states *used; /* By turn. */
};

struct gl_run {
    const struct gl_task *task;
    const struct gl_graph *graph;
    const char *plan;

    /* Until gl_export(), its 'ports' hold exits and its 'sls' layers, with
     * GL_NO_SL for a pair that has none yet. */
    struct gl_routing *routing;

    struct gl_layers *layers;
    unsigned n_layers; /* That pairs may use. */

    /* One tree for each row of the tables. */
    struct gl_forest rows;

    /* The trees that layers are laid out with: [variant * n_switches + root].
     * They live in rows of their switch.  Variants above 0 stand for LMC
     * offsets, and are variant 0 again at a switch without such rows. */
    struct gl_forest bases;
    unsigned n_variants;

    /* The spanning forest for multicast and escape, by arc, both ways, and the
     * layers that hold its turns. */
    bool *spans;
    gl_states span_layers;
    bool span_is_wished; /* Some of its turns wait for gl_settle(). */

    enum gl_when_stuck when_stuck;
    gl_switch_id pivot;      /* Trees nearer to it are completed first. */
    bool in_dimension_order; /* A whole grid of equal arcs. */
    bool other_sls_in_use;   /* By pairs that are away. */
    bool is_thrifty;         /* Any detour is better than a new turn. */
    bool has_escaped;        /* Evictions did not make room. */
    int64_t rescue_effort;   /* Turns that rescues may still look at. */

    double *load; /* By arc, in flows. */
    struct gl_tally *tallies;
    struct gl_view view;
    struct gl_arena memory;
};

static inline uint8_t *gl_layers_with(const struct gl_run *run, gl_switch_id sw)
{
    return run->routing->sls + (size_t)sw * run->graph->n_switches;
}

static inline void gl_set_layer(const struct gl_run *run, gl_switch_id a,
                                gl_switch_id b, unsigned layer)
{
    gl_layers_with(run, a)[b] = gl_layers_with(run, b)[a] = (uint8_t)layer;
}

static inline const struct gl_tree *gl_base(const struct gl_run *run,
                                            unsigned variant, gl_switch_id root)
{
    return &run->bases.trees[variant * run->graph->n_switches + root];
}

/* Two flows that take a turn together have collided already, which takes this
 * much off the cost of sharing the next arc. */
#define GL_COMPANY 0.7F

/* A repair relieves what it loads this far above the last peak. */
#define GL_OVERLOAD 1.05

/* Bases are moved off arcs with this many times the mean load. */
#define GL_BUSY 1.15

/* How crowded an arc is, for choices that balancing will refine. */
static inline float gl_crowding(const struct gl_run *run, gl_arc_id arc)
{
    float usage = (float)(run->load[arc] + 1) * run->graph->slowness[arc];

    return usage * usage;
}

static inline unsigned gl_count_tallies(const struct gl_run *run)
{
    enum { MOST_WORKERS = 8 };

    return run->task->options.threads < MOST_WORKERS
               ? run->task->options.threads
               : MOST_WORKERS;
}

enum { GL_MAX_VARIANTS = 4 };

/* How many layers the VLs and SLs have room for. */
unsigned gl_layers_for(const struct gl_task *task, enum gl_fold fold);

/* Returns a run with no routes, for gl_run_free(). */
struct gl_run *gl_run_create(const struct gl_task *task, const char *plan,
                             enum gl_fold fold, unsigned n_layers);
/* The same with its rows and its pairs' layers left for the caller to fill. */
struct gl_run *gl_run_reserve(const struct gl_task *task, const char *plan,
                              enum gl_fold fold, unsigned n_layers);

void gl_run_free(struct gl_run *run);

/* Adds variants, as copies of the first, up to 'n_variants'. */
void gl_run_add_variants(struct gl_run *run, unsigned n_variants);

/* Lets cycle searches work again; a run does so a bounded number of times. */
void gl_run_renew_effort(struct gl_run *run);

/* Allows rescues and evictions one in 'share' of the work that a run has. */
void gl_run_ration_rescues(struct gl_run *run, unsigned share);

/* On a torus, going round the breaks is quicker than a long fight for room. */
enum { GL_SHARE_BEFORE_ROUNDING = 16 };

/* Gives 'layer' to every pair that has none. */
void gl_run_fill_layers(struct gl_run *run, unsigned layer);

/* The greatest load over rate. */
double gl_peak_load(const struct gl_graph *graph, const double *load);

/* All load over all rates. */
double gl_mean_load(const struct gl_graph *graph, const double *load);

unsigned gl_run_count_layers(const struct gl_run *run);

/* Hops over fewest hops between the switches that carry jobs. */
double gl_run_stretch(struct gl_run *run, const struct gl_forest *forest);

/* The same between all hosts, from 'load'. */
double gl_stretch_of_load(const struct gl_run *run);

#endif
