/* Learns who sends to whom from the links' loads, and says when the router
 * should be told.
 *
 * Samples are averaged over windows in which the tables stay the same.  Each
 * such observation gives one linear equation for each link, far too few to fix
 * the flows.  But routing for a first guess changes the tables, and so gives
 * new equations.  A few changes in a row therefore make up a trial, which ends
 * when the ports that were held back receive more, or else is undone.
 *
 * The traffic file is the only lasting state: the learner reads its own earlier
 * flows from the site.  No I/O and no clock; one thread at a time. */
#ifndef GL_LEARN_LEARNER_H
#define GL_LEARN_LEARNER_H

#include "model/routing.h"
#include "model/site.h"

enum { GL_SAMPLES_A_WINDOW = 4 };

/* Loads over one interval, as shares of the fastest link's rate, or NAN. */
struct gl_sample {
    const float *channels;
    const float *sent, *received; /* By end. */
};

enum gl_lesson_kind {
    GL_LEAVE,      /* There is nothing to do. */
    GL_TRY,        /* Route for these flows. */
    GL_GO_BACK,    /* No gain came: these are the flows from before. */
    GL_NOT_ROUTED, /* The same, and no table has changed. */
    GL_FORGET,     /* These are the flows whose jobs still run. */
};

struct gl_lesson {
    enum gl_lesson_kind kind;

    /* Unless the kind is GL_LEAVE, these replace all learned lines.
     * They last until the next call. */
    const struct gl_job *lines;
    uint32_t n_lines, n_flows;

    uint32_t n_held; /* Flows on full links that the lines are to help. */
    double gain; /* What the ports in a trial receive, over what they did. */
    bool has_gained; /* That was enough, and the trial has ended. */
};

struct gl_learner;

/* NULL without memory. */
struct gl_learner *gl_learner_create(void);
void gl_learner_free(struct gl_learner *learner);

/* Is due first, and whenever the fabric changes.  'line_rates' has each end's
 * link rate, in a sample's unit.  Both must last until the next such call. */
bool gl_learner_start(struct gl_learner *learner,
                      const struct gl_fabric *fabric, const float *line_rates,
                      struct gl_error *err);

/* Returns whether gl_learner_decide() is due. */
bool gl_learner_add(struct gl_learner *learner, const struct gl_sample *sample);

/* Takes the tables that the switches hold now, and what the traffic file says.
 * Fails only for want of memory. */
bool gl_learner_decide(struct gl_learner *learner,
                       const struct gl_routing *routing,
                       const struct gl_site *site, struct gl_lesson *lesson,
                       struct gl_error *err);

#endif
