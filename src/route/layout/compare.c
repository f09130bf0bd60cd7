#include "compare.h"

#include <math.h>

#include "finish.h"
#include "route/balance/estimate.h"
#include "route/balance/multipath.h"

/* What safety on any SL may cost. */
#define LEAST_BANDWIDTH 0.98
#define MOST_PEAK 1.1

static struct gl_layout choose(struct gl_layout held, struct gl_layout offered,
                               bool takes_offer)
{
    gl_draft_free(takes_offer ? held.draft : offered.draft);
    return takes_offer ? offered : held;
}

static struct gl_layout drop_both(struct gl_layout a, struct gl_layout b)
{
    gl_draft_free(a.draft);
    gl_draft_free(b.draft);
    return (struct gl_layout){0};
}

static bool finish_both(struct gl_layout *a, struct gl_layout *b)
{
    return a->draft && b->draft && gl_finish(a, false) && gl_finish(b, false);
}

static double peak_of(struct gl_layout layout)
{
    return gl_peak_load(&layout.draft->loads);
}

struct gl_layout gl_shorter(struct gl_layout held, struct gl_layout offered)
{
    if (!held.draft || !offered.draft)
        return drop_both(held, offered);
    return choose(held, offered, offered.stretch < held.stretch);
}

struct gl_layout gl_cooler(struct gl_layout held, struct gl_layout offered)
{
    if (!finish_both(&held, &offered))
        return drop_both(held, offered);
    return choose(held, offered, GL_BUSY * peak_of(offered) < peak_of(held));
}

struct gl_layout gl_less_congested(struct gl_layout held,
                                   struct gl_layout offered)
{
    if (offered.stretch == INFINITY)
        return gl_shorter(held, offered);
    if (!finish_both(&held, &offered))
        return drop_both(held, offered);

    double before = gl_congestion(held.draft);
    double after = gl_congestion(offered.draft);

    if (before < 0 || after < 0)
        return drop_both(held, offered);
    return choose(held, offered,
                  GL_OVERLOAD * after < before ||
                      (after <= GL_OVERLOAD * before &&
                       gl_length_margin(held.draft->task) * offered.stretch <
                           held.stretch));
}

struct gl_layout gl_shorter_or_safer(struct gl_layout held,
                                     struct gl_layout offered)
{
    if (held.stretch > GL_NEARLY_SHORTEST && held.stretch < offered.stretch)
        return gl_cooler(held, offered);
    if (held.stretch != offered.stretch)
        return gl_shorter(held, offered);
    if (!finish_both(&held, &offered))
        return drop_both(held, offered);

    double bandwidth = gl_estimate_bandwidth(offered.draft);
    double at_best = gl_estimate_bandwidth(held.draft);
    double diversity = gl_diversity(offered.draft);
    double most_diversity = gl_diversity(held.draft);

    if (bandwidth < 0 || at_best < 0 || diversity < 0 || most_diversity < 0)
        return drop_both(held, offered);
    return choose(held, offered,
                  bandwidth >= LEAST_BANDWIDTH * at_best &&
                      peak_of(offered) <= MOST_PEAK * peak_of(held) &&
                      diversity >= most_diversity);
}
