#include "learn/health.h"

#include <math.h>

#include "base/util.h"

enum {
    /* The first two are counted over two periods. */
    TOO_MANY_ERRORS = 10,
    TOO_MANY_FLAPS = 3,
    SILENT_ROUNDS = 3,
    QUIET_BELOW_LIMIT = 10,
    MOST_DOUBLINGS = 7,
};

void gl_read_meter(struct gl_meter *meter, uint64_t count, uint64_t largest,
                   double time)
{
    bool was_cleared = count < meter->count;

    meter->is_saturated = count >= largest;
    meter->is_read = true;
    if (meter->time > 0 && time > meter->time) {
        meter->added = (double)(was_cleared ? count : count - meter->count);
        meter->seconds = time - meter->time;
        meter->is_exact = !was_cleared && !meter->is_saturated;
    }
    meter->count = count;
    meter->time = time;
}

void gl_note_link(struct gl_port_health *port, uint32_t rate, uint32_t least)
{
    port->rate = rate;
    port->best_rate = GL_MAX(port->best_rate, GL_MAX(rate, least));
    port->was_down |= !rate;
}

static double rate_of(const struct gl_meter *meter)
{
    return meter->is_exact ? meter->added / meter->seconds : NAN;
}

/* A link that goes down or comes up makes a burst of errors, which says nothing
 * about the cable. */
static void count_errors(struct gl_port_health *port, double error_limit)
{
    const struct gl_meter *symbols = &port->meters[GL_SYMBOL_ERRORS];
    const struct gl_meter *packets = &port->meters[GL_RECEIVE_ERRORS];
    bool went_down = port->meters[GL_DOWNS].added > 0;
    double errors = went_down ? 0 : symbols->added + packets->added;

    port->was_down |= went_down;
    if (went_down || !port->rate)
        port->n_quiet = 0;
    if (symbols->seconds <= 0)
        return;
    port->period.errors += errors;
    port->period.flaps +=
        port->meters[GL_DOWNS].added + port->meters[GL_RECOVERIES].added;
    port->period.seconds += symbols->seconds;
    port->latest_errors = 60 * errors / symbols->seconds;

    bool is_blind = symbols->is_saturated || packets->is_saturated;

    /* Errors that fill a counter are the last that it will show. */
    if (port->latest_errors > error_limit)
        port->n_bad = is_blind ? GL_BAD_ROUNDS : port->n_bad + 1;
    else
        port->n_bad = 0;
    if (is_blind || went_down ||
        port->latest_errors > error_limit / QUIET_BELOW_LIMIT)
        port->n_quiet = 0;
    else
        port->n_quiet++;
}

static unsigned diagnose(const struct gl_port_health *port)
{
    const bool has[GL_N_AILMENTS] = {
        [GL_HAS_ERRORS] =
            port->period.errors + port->last_period.errors >= TOO_MANY_ERRORS,
        [GL_FLAPS] = port->flaps >= TOO_MANY_FLAPS,
        [GL_IS_SLOW] = port->rate && port->rate < port->best_rate,
        [GL_IS_SATURATED] = port->meters[GL_SYMBOL_ERRORS].is_saturated ||
                            port->meters[GL_RECEIVE_ERRORS].is_saturated,
        [GL_IS_SILENT] = port->n_silent >= SILENT_ROUNDS};
    unsigned ailments = 0;

    for (unsigned i = 0; i < GL_N_AILMENTS; i++)
        ailments |= (unsigned)has[i] << i;
    return ailments;
}

void gl_end_round(struct gl_port_health *port, double error_limit)
{
    const double megabits_a_word = 32e-6;

    if (port->n_rounds++ % GL_ROUNDS_A_PERIOD == 0) {
        port->last_period = port->period;
        port->period = (struct gl_period){0};
    }
    count_errors(port, error_limit);

    double seconds = port->period.seconds + port->last_period.seconds;
    double errors = port->period.errors + port->last_period.errors;
    bool is_silent = port->rate && !port->meters[GL_SYMBOL_ERRORS].is_read;

    port->sent = rate_of(&port->meters[GL_SENT]) * megabits_a_word;
    port->received = rate_of(&port->meters[GL_RECEIVED]) * megabits_a_word;
    port->waited = rate_of(&port->meters[GL_WAITED]);
    port->errors = seconds > 0 ? 60 * errors / seconds : 0;
    port->flaps = port->period.flaps + port->last_period.flaps;
    port->n_silent = is_silent ? port->n_silent + 1 : 0;
    port->ailments = diagnose(port);
    for (struct gl_meter *meter = port->meters;
         meter < port->meters + GL_N_COUNTERS; meter++)
        *meter = (struct gl_meter){meter->count, meter->time,
                                   .is_saturated = meter->is_saturated};
}

bool gl_should_drain(const struct gl_port_health *a,
                     const struct gl_port_health *b)
{
    return GL_MAX(a->n_bad, b->n_bad) >= GL_BAD_ROUNDS;
}

void gl_note_drain(struct gl_port_health *a, struct gl_port_health *b)
{
    a->n_drains = b->n_drains = GL_MAX(a->n_drains, b->n_drains) + 1;
    a->was_down = b->was_down = false;
}

bool gl_deserves_a_chance(const struct gl_port_health *a,
                          const struct gl_port_health *b)
{
    unsigned n_drains = GL_MAX(GL_MAX(a->n_drains, b->n_drains), 1);
    unsigned wait = a->was_down || b->was_down ? GL_QUIET_ROUNDS_IF_REPLACED
                                               : GL_QUIET_ROUNDS;

    return GL_MIN(a->n_quiet, b->n_quiet) >=
           wait << GL_MIN(n_drains - 1, MOST_DOUBLINGS);
}
