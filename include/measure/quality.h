/* How good a set of forwarding tables is.  The tables may come from any engine
 * and may be broken.  Nothing in src/measure decides whether tables are safe,
 * and none of it shares code with the router, whose work it rates.
 * doc/figures.md defines the figures.
 *
 *   quality.h    Follows flows through the tables and counts them by channel:
 *                stretch, peak load against a lower bound, and the effective
 *                bisection bandwidth of Hoefler, Schneider and Lumsdaine
 *                ("Multistage Switches are not Crossbars", IEEE Cluster 2008).
 *   job_speed.h  The same for the flows of a site's jobs.
 *   simulate.h   Moves packets under credit-based flow control, which shows
 *                what counting cannot: full buffers that hold up other flows.
 *
 * Results do not depend on the thread count. */
#ifndef GL_MEASURE_QUALITY_H
#define GL_MEASURE_QUALITY_H

#include "model/routing.h"

/* The groups of figures, as a bit set.  Each costs about one pass over the
 * tables, except that BANDWIDTH is cheaper on large fabrics and MULTIPATH
 * costs a pass for each hop of a path. */
enum gl_figures {
    GL_FIGURES_LOAD = 1,
    GL_FIGURES_BISECTION = 2,
    GL_FIGURES_MULTIPATH = 4,
    GL_FIGURES_LANES = 8,
    GL_FIGURES_SHIFT = 16,
    GL_FIGURES_BANDWIDTH = GL_FIGURES_BISECTION | GL_FIGURES_SHIFT,
    GL_FIGURES_ALL = 31,
};

/* Figures that were not asked for are 0.  Pairs without a route count in none
 * of them, except as no bandwidth.  Aggregation nodes are no hosts here. */
struct gl_quality {
    /* GL_FIGURES_LOAD */
    uint64_t unreachable; /* (switch, LID) pairs of one island with no route. */
    double stretch;
    unsigned longest_detour, longest_path; /* Between hosts. */
    unsigned longest_route;                /* From any switch to any LID. */
    double peak_load; /* In flows on a link of the fastest rate. */
    double load_over_bound, base_load_over_bound;

    /* GL_FIGURES_BISECTION and GL_FIGURES_SHIFT, from 0 to 1. */
    double bisection, shift;
    double shift_worst; /* Flows on a shift's busiest link; at least 1. */

    /* GL_FIGURES_MULTIPATH.  All 0 unless some host has several LIDs. */
    double paths, disjoint, disjoint_of_possible;

    /* GL_FIGURES_LANES, as bit sets: the SLs of all pairs and classes, and the
     * VLs on which they take traffic between hosts from switch to switch.  (For
     * SLs that are not in a gl_routing, gl_audit() gives the same.) */
    uint16_t sls, vls;
};

/* 'channel_load' is NULL, or has room for every channel and, with
 * GL_FIGURES_LOAD, receives the flows that cross it when every host sends one
 * to every other.  Fails only for want of memory. */
bool gl_measure(const struct gl_fabric *fabric,
                const struct gl_routing *routing, unsigned figures,
                unsigned threads, struct gl_quality *quality,
                double *channel_load, struct gl_error *err);

#endif
