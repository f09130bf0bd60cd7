/* One attempt at routing a fabric: its state, and the steps that work on it.
 * Steps that allocate return false if memory runs out. */
#ifndef GL_ROUTE_RUN_H
#define GL_ROUTE_RUN_H

#include "route/route.h"
#include "tree.h"

/* How lanes and layers become VLs and SLs: first + number * n_classes + class.
 */
struct gl_budget {
    unsigned first, n_classes;
    unsigned n_lanes, n_sls; /* For each class. */
    gl_sl2vl class_of_sl;    /* Or 0, for the remainder by n_classes. */
};

/* What all attempts share. */
struct gl_task {
    struct gl_graph graph;
    struct gl_route_options options;
    struct gl_budget budget;
    unsigned most_lids; /* Of any host. */
};

/* What gl_settle() does for a switch that no rescue helps. */
enum gl_when_stuck {
    GL_PERSIST, /* Evicts turns of others, and escapes in the end. */
    GL_EVICT,   /* Evicts, but leaves it unrouted in the end. */
    GL_RELAYER, /* The same, but first tries its pair in other layers. */
    GL_GIVE_UP, /* Evicts only a few times. */
    GL_ESCAPE,  /* Escapes at once.  Only for a single layer. */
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

/* run.c */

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

/* tally.c: the run's 'load', from the routed parts of a forest. */

/* Check the run's memory for failure. */
void gl_tally_init(struct gl_run *run);

void gl_clear_loads(struct gl_run *run);
void gl_add_loads(struct gl_run *run, const struct gl_forest *forest);
void gl_sum_loads(struct gl_run *run, const struct gl_forest *forest);

/* Sums the loads, and marks the forest's turns as allowed, unchecked. */
void gl_wish_used_turns(struct gl_run *run, const struct gl_forest *forest);

/* span.c: the spanning forest. */

bool gl_span_from_centre(struct gl_run *run);

/* Marks its turns as allowed, unchecked, or admits them into empty layers. */
void gl_span_wish(struct gl_run *run);
void gl_span_insist(struct gl_run *run);

/* Whether repairs need it in most layers: the fabric has no grid or tree to go
 * by, and is too large to untangle.  Where switches have few neighbours, it
 * would take too much of each layer. */
bool gl_relies_on_span(const struct gl_graph *graph);

/* Admits it into the first 'n_layers', which have no other turns or hold it. */
void gl_span_fill(struct gl_run *run, unsigned n_layers);

/* The states in which it takes a turn, if any. */
gl_states gl_span_states(const struct gl_run *run, gl_arc_id in, gl_arc_id out);

/* Drops arcs until 'spans' is a forest, and says if it has too many pieces. */
bool gl_span_is_broken(struct gl_run *run);

/* Adds arcs until it spans each island.  Returns whether they all fitted the
 * layers, which must be rebuilt otherwise. */
bool gl_span_complete(struct gl_run *run);

/* Adds it to those of 'layers' in which it fits. */
void gl_span_extend(struct gl_run *run, gl_states layers);

/* Writes the exits that lead along it to 'root', for root's island. */
void gl_span_exits(const struct gl_run *run, gl_switch_id root, uint8_t *exits,
                   gl_switch_id *queue);

/* fit.c: from wished-for turns to layers. */

/* What a pair of switches weighs besides its hosts' traffic. */
#define GL_SWITCH_TRAFFIC 0.01F

/* Adds to weights[state * n_turns + turn] the traffic of the run's open view,
 * times 'sign'.  'flow' is scratch space, by switch. */
void gl_weigh_view(struct gl_run *run, float sign, float (*flow)[GL_N_SLS],
                   float *weights);

/* Rebuilds the layers from the spanning forest and then, heaviest first, the
 * turns with a weight above 0 in weights[state * n_turns + turn]. */
bool gl_fit_weights(struct gl_run *run, const float *weights,
                    unsigned n_states);

/* Rebuilds the layers from what 'forest' uses, with the turns in 'urgent' (by
 * turn; may be NULL) first, and unroutes the switches that no longer fit.  Like
 * gl_trim_forest(), it sums the forest's loads. */
bool gl_fit_forest(struct gl_run *run, const struct gl_forest *forest,
                   const gl_states *urgent);

/* The same after completing the spanning forest. */
bool gl_fit_with_span(struct gl_run *run, const struct gl_forest *forest);

/* Unroutes the switches of the open view whose paths cannot be admitted. */
void gl_trim(struct gl_run *run);
void gl_trim_forest(struct gl_run *run, const struct gl_forest *forest);

/* traffic.c: fills the first layer with the turns that shortest paths want
 * most, or for a tree with its up-then-down turns. */
bool gl_seed_layer(struct gl_run *run);

/* Makes a tree's valleys give way first in the first layer. */
void gl_discount_valleys(const struct gl_graph *graph, float *weights);

/* Refuses further valleys in a large tree's first layer: they rarely fit, and
 * finding that out is slow. */
void gl_refuse_valleys(struct gl_run *run);

/* Whether a tree's bases take jobs' traffic down and then up again. */
bool gl_jobs_cross_valleys(struct gl_run *run);

/* grid.c: dimension order, with as many datelines as the layers allow.  Paths
 * end at a fault or, with 'round_breaks', take the other way round its ring. */
bool gl_wish_grid(struct gl_run *run, unsigned n_layers, bool round_breaks);
unsigned gl_grid_layers(const struct gl_shape *shape);
bool gl_grid_is_whole(const struct gl_shape *shape);

/* Whether some ring needs a dateline. */
bool gl_is_torus(const struct gl_shape *shape);

/* Whether most pairs of a torus have the layers that dimension order needs. */
bool gl_layers_follow_datelines(struct gl_run *run);

void gl_unroute_detours(struct gl_run *run);

/* pairs.c: routes the unrouted pairs of the first bases and picks layers for
 * those that have none or, if 'relayer', for all of them.  Without 'detours' it
 * stops at the first pair with no room on a shortest path.  Every pair it
 * leaves has a layer; 'has_left' tells of them. */
struct gl_pairing {
    bool relayer, detours;
    bool gave_up, has_left;
};
bool gl_place_pairs(struct gl_run *run, struct gl_pairing *pairing);

/* shorten.c: moves pairs to shorter paths in other layers. */
bool gl_shorten(struct gl_run *run);

/* settle.c: routes all that is unrouted in 'forest', in the layers that pairs
 * have.  'load' must be the forest's, and stays so. */
bool gl_settle(struct gl_run *run, const struct gl_forest *forest);

/* untangle.c: shortens the bases without changing any pair's layer, and leaves
 * only their turns in the layers. */
bool gl_untangle(struct gl_run *run, unsigned attempt);
unsigned gl_untangling_rounds(const struct gl_graph *graph);

/* spines.c: spreads the trees of 'forest', whose loads are not counted yet,
 * over a fat tree's spines in turn, and counts their loads. */
bool gl_spread_over_spines(struct gl_run *run, const struct gl_forest *forest);

/* balance.c: moves switches to cheaper exits.  'load' must be current. */
struct gl_balancing {
    /* If above 0, only paths that detour or cross an arc with more load over
     * rate than this may move. */
    double overload;

    bool after_fault; /* Overloaded paths may grow longer. */
    bool relayer;     /* For the bases: pairs may change layers. */
    /* Until this many moves are made, other paths may move too. */
    uint64_t free_moves;
};

/* 'forest' has each switch's trees together. */
bool gl_balance(struct gl_run *run, const struct gl_forest *forest,
                const struct gl_balancing *balancing);

/* multipath.c: makes variants differ until pairs have two disjoint paths. */
bool gl_diversify(struct gl_run *run);

/* The share of host pairs with two disjoint paths among the variants, or -1 if
 * memory runs out. */
double gl_diversity(struct gl_run *run);

/* fresh.c: the best layout for a fabric with no past, balanced. */
struct gl_run *gl_lay_out(const struct gl_task *task,
                          struct gl_route_report *report);

/* rows.c */

/* Balances 'forest', whose loads are counted, as suits the shape. */
bool gl_even_out(struct gl_run *run, const struct gl_forest *forest);

/* Fills the empty rows in 'forest' from the bases and balances them.  'load'
 * holds the other rows' traffic. */
bool gl_fill_rows(struct gl_run *run, const struct gl_forest *forest);

/* export.c: turns exits into ports and layers into SLs, frees the run and
 * returns its routing.  Cables stay as in 'recall' (may be NULL) if they can.
 */
struct gl_recall;
struct gl_routing *gl_export(struct gl_run *run, const struct gl_recall *recall,
                             struct gl_route_report *report);

/* The part of that which a patch needs: SL2VL tables, the multicast tree, the
 * figures and the ledger. */
bool gl_export_layers(struct gl_run *run, struct gl_route_report *report);

/* cables.c: the part that chooses ports.  It fills the ledger's loads. */
bool gl_choose_cables(struct gl_run *run, const struct gl_recall *recall);

/* estimate.c: the mean share of the fastest link that hosts get in random
 * pairings, by sampling; -1 if memory runs out. */
double gl_estimate_bandwidth(struct gl_run *run);

#endif
