/* From a switch port's counters to its rates and its ailments.  The counters
 * are shared with other tools, so they may be cleared or saturate at any time.
 * No I/O and no clock. */
#ifndef GL_LEARN_HEALTH_H
#define GL_LEARN_HEALTH_H

#include "model/fabric.h"

enum gl_counter {
    GL_SENT, /* These two count words of four bytes. */
    GL_RECEIVED,
    GL_WAITED, /* Ticks, whose length the vendor chooses. */
    GL_SYMBOL_ERRORS,
    GL_RECEIVE_ERRORS,
    GL_RECOVERIES,
    GL_DOWNS,
    GL_N_COUNTERS,
};

enum gl_ailment {
    GL_HAS_ERRORS,
    GL_FLAPS,
    GL_IS_SLOW,
    GL_IS_SATURATED, /* An error counter is, so errors go unseen. */
    GL_IS_SILENT,
    GL_N_AILMENTS,
};

/* These count rounds. */
enum {
    GL_BAD_ROUNDS = 3,
    GL_QUIET_ROUNDS = 60,
    GL_QUIET_ROUNDS_IF_REPLACED = 6,
    GL_ROUNDS_A_PERIOD = 30,
};

struct gl_meter {
    uint64_t count;
    double time; /* Of the last reading; 0 before the first. */
    bool is_saturated;

    /* For the round under way.  The sum is a lower bound unless it is exact. */
    double added, seconds;
    bool is_read, is_exact;
};

struct gl_period {
    double errors, flaps, seconds;
};

/* Zero-initialise. */
struct gl_port_health {
    struct gl_meter meters[GL_N_COUNTERS];
    struct gl_period period, last_period;
    unsigned n_rounds;

    /* Of the last round: Mb/s, and ticks a second.  NAN if not known. */
    double sent, received, waited;

    double errors, flaps; /* A minute, and in all, over the last two periods. */
    double latest_errors; /* A minute, in the last round. */
    uint32_t rate, best_rate; /* Mb/s; the first is 0 without a link. */
    unsigned ailments;        /* A bit set. */
    unsigned n_bad, n_quiet, n_silent; /* Rounds in a row. */
    unsigned n_drains;
    bool was_down; /* Since the last drain. */
};

/* 'largest' is where the counter stops.  'time' is in seconds, above 0. */
void gl_read_meter(struct gl_meter *meter, uint64_t count, uint64_t largest,
                   double time);

/* Notes the link's rate, or 0 if it is down, and the least that it should have.
 */
void gl_note_link(struct gl_port_health *port, uint32_t rate, uint32_t least);

/* A round is bad if it has more than 'error_limit' errors a minute. */
void gl_end_round(struct gl_port_health *port, double error_limit);

/* These take both ends of a cable between switches. */

bool gl_should_drain(const struct gl_port_health *a,
                     const struct gl_port_health *b);
void gl_note_drain(struct gl_port_health *a, struct gl_port_health *b);

/* Each drain after the first doubles the wait. */
bool gl_deserves_a_chance(const struct gl_port_health *a,
                          const struct gl_port_health *b);

enum gl_drain_verdict { GL_MAY_DRAIN, GL_WOULD_CUT_OFF, GL_OVER_THE_SHARE };

/* A switch's cables lead up, down or across, as the far end is further from the
 * nearest host, nearer or as far.  Of each kind it may lose a quarter, or one
 * of two or three.  'is_drained' is by channel, and set for both directions.
 * Failure shows in 'scratch', and forbids the drain. */
enum gl_drain_verdict gl_judge_drain(const struct gl_fabric *fabric,
                                     const bool *is_drained,
                                     gl_channel_id cable,
                                     struct gl_arena *scratch);

#endif
