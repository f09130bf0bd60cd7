/* The constants that steer the router, each with the case that sets it.  Cases
 * are arguments of bench/trial.  None of them bears on safety. */
#ifndef GL_ROUTE_TUNING_H
#define GL_ROUTE_TUNING_H

/* Prices, in hops at mean load. */

/* The busiest link's surcharge.  random:200x6 vls=1: less leaves a higher peak,
 * more a lower bandwidth. */
#define GL_PEAK_PRICE 2.0F

/* For leaving the busiest link by a detour.  random:256x8,hosts=4: without it,
 * links that some pairs cannot avoid on a shortest path stay 5% fuller. */
#define GL_BOUNTY 2.0F

/* What a move must gain in a layout, and where it changes a working entry.
 * torus:12x12 cut back: less moves over 5% of the entries. */
#define GL_ANY_GAIN 0.01F
#define GL_CLEAR_GAIN 0.15F
#define GL_GREAT_GAIN 0.6F

/* Keeps dimension order where lengths are equal.  mesh:6x6x6,cut=5. */
#define GL_AXIS_PRICE 100.0F

/* Two LIDs of a port by one neighbour.  torus:8x8 lmc=2. */
#define GL_SHARING_PRICE 0.3F

/* The same on a tree, where it is worse than missing the main path.
 * fattree:4x2,trunk=2 lmc=2. */
#define GL_TREE_SHARING_PRICE 4.0F

/* A link that the last few destinations took, and how much each counts more
 * than the one before.  dragonfly:8x4,hosts=4: more costs peak load. */
#define GL_SHIFT_PRICE 0.02F
#define GL_RECENCY 1.1F

/* A LID's flows do not collide with each other.  Counting that several times
 * over gets them together, one at a time.  Two trees joined by four cables. */
#define GL_PULL 4.0F

/* An entry changed for a job.  fattree:8x3,hosts=8 rings end start. */
#define GL_JOB_MOVE_PRICE 0.005F

/* A switch's own traffic, in hosts: enough for its turns to be proposed. */
#define GL_SWITCH_TRAFFIC 0.01F

/* Loads, over the least that the busiest link can carry. */

/* Where balancing stops.  random:256x8,hosts=4: less doubles the time. */
#define GL_EVEN 1.03

/* Where pairs change layers to relieve a link.  random:256x8 sls=16. */
#define GL_BUSY 1.12

/* Where paths leave dimension order or take detours, and what a repair may add
 * to the last peak.  torus:8x8x8: less costs bandwidth. */
#define GL_OVERLOAD 1.05

/* Search budgets: the steps that one search for a cycle may take. */
enum {
    /* random:256x8 sls=16: a VL more, a third of the time. */
    GL_TINY_SEARCH = 40,

    /* random:256x8,hosts=4: more finds few further turns. */
    GL_SHORT_SEARCH = 100,

    /* random:1000x4 vls=1 cut: bounds a repair. */
    GL_LONG_SEARCH = 20000
};

/* Effort: the steps of all searches in one stage.  random:2000x4 vls=2. */
enum {
    GL_EFFORT_OF_ANY_STAGE = 50000000,
    GL_EFFORT_FOR_A_PAIR = 8,
    GL_EFFORT_OF_A_STEP = 16,

    /* All relief of one draft, or else a step for each pair.
     * torus:10x10x10: twice as much takes 4% off the peak, in 1.5 times the
     * time.
     */
    GL_EFFORT_OF_RELIEF = 2000000,

    /* The part of it that a torus's search gets before paths go round the
     * broken rings instead.  torus:24x24,cut=25 sls=16. */
    GL_SHARE_BEFORE_ROUNDING = 16
};

/* Sizes. */
enum {
    /* Entries from which two threads pay, and sealing the turns for them.
     * dragonfly:8x4,hosts=4 lies above, and gains a quarter. */
    GL_THREADED_ENTRIES = 150000,

    /* Entries that all passes of balancing may visit.  random:256x8,hosts=4
     * needs two passes, and two trees joined by four cables need four. */
    GL_BALANCED_ENTRIES = 600000,

    /* Trees that are enough to weigh turns by.  torus:10x10x10. */
    GL_SAMPLED_TREES = 512,

    /* Switches up to which a second strategy is worth its time
     * (torus:6x6x6,cut=5 sls=16), and from which a search gives up early
     * (random:1000x4 sls=16). */
    GL_SMALL_FABRIC = 300,
    GL_LARGE_FABRIC = 1000,

    /* Switches beyond which an all-to-all job loads the fabric like no job.
     * fattree:12x3,hosts=12 alls. */
    GL_WIDEST_JOB = 64,

    /* Trees that a thread balances before it hears of the other's loads.
     * dragonfly:8x4,hosts=4: more, and both crowd the same idle links. */
    GL_BATCH_TREES = 8
};

#endif
