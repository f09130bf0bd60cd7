#include "goal.h"

#include "base/util.h"

/* What the peak may exceed its due by before links are relieved.  It is just
 * below what gl_route() allows. */
#define HEADROOM 1.04

/* Beyond this, a full recomputation is likely to do clearly better. */
#define POOR 1.15

/* Lower bounds on the peak load. */
struct bounds {
    double mean;    /* Over the links that traffic may use. */
    double busiest; /* That, or what some switch's own ports send. */
};

static struct bounds find_bounds(const struct gl_mender *mender)
{
    const float *compute = mender->senders[1];
    double n_compute = 0, load = 0, rate = 0, busiest = 0;

    for (gl_switch_id sw = 0; sw < mender->graph.n_switches; sw++)
        n_compute += compute[sw];
    for (gl_switch_id sw = 0; sw < mender->graph.n_switches; sw++) {
        float own_rate = 0;

        GL_FOR_EACH_LINK (link, &mender->graph, sw) {
            if (mender->use[link->id] == GL_LINK_OPEN && link->slowness >= 1) {
                own_rate += 1 / link->slowness;
                load += mender->loads.flow[link->id];
            }
        }
        rate += own_rate;
        if (own_rate > 0)
            busiest = GL_MAX(busiest, mender->senders[0][sw] *
                                          (n_compute - compute[sw]) / own_rate);
    }

    double mean = rate > 0 ? load / rate : 0;

    return (struct bounds){mean, GL_MAX(mean, busiest)};
}

void gl_note_first_load(struct gl_mender *mender)
{
    const struct gl_routing *first = mender->first;
    struct bounds bounds = find_bounds(mender);

    gl_loads_rescale(&mender->loads, 0);
    mender->first_mean = bounds.mean;
    mender->first_bound = bounds.busiest;
    mender->first_peak = mender->last_peak = gl_peak_load(&mender->loads);

    /* Tables that are themselves a repair are no standard to keep up. */
    if (first->laid_out_unevenness > 0 && !mender->n_flows)
        mender->first_peak =
            GL_MIN(mender->first_peak, first->laid_out_unevenness /
                                           first->stretch * bounds.busiest);
}

/* What relief could not achieve last time, it tries again only when a part has
 * returned. */
void gl_set_goal(struct gl_mender *mender)
{
    struct bounds bounds = find_bounds(mender);
    double due = mender->first_mean > 0
                     ? mender->first_peak * bounds.mean / mender->first_mean
                     : 0;

    mender->bound = bounds.busiest;
    mender->goal = GL_MAX(HEADROOM * GL_MAX(due, bounds.busiest),
                          mender->has_gained ? 0 : mender->last_peak);
    mender->loads.per_peak = mender->goal > 0 ? (float)(1 / mender->goal) : 0;
}

bool gl_is_poor(const struct gl_mender *mender, double peak)
{
    double margin = mender->has_gained ? POOR : POOR * GL_BUSY;

    /* While parts are away, it is enough that a return does no harm. */
    double tolerated =
        GL_MAX(mender->goal, mender->is_as_at_first ? 0 : mender->last_peak);

    return peak > HEADROOM * tolerated &&
           peak * mender->first_bound >
               margin * mender->first_peak * mender->bound;
}

double gl_mender_peak_load(const struct gl_mender *mender)
{
    return mender->last_peak;
}

double gl_mender_stretch(const struct gl_mender *mender,
                         const struct gl_subset *now,
                         const struct gl_hops *hops)
{
    const struct gl_tree *last = NULL;
    double fewest = 0, of_row = 0;

    GL_FOR_EACH_ROW (row, mender) {
        const struct gl_tree *tree = &row->tree;

        if (tree->weight == 0)
            continue;
        if (!last || last->root != tree->root ||
            last->senders != tree->senders) {
            const uint8_t *to = gl_hops_to(hops, now->switches[tree->root]);

            of_row = 0;
            for (gl_switch_id sw = 0; sw < mender->graph.n_switches; sw++)
                if (tree->senders[sw] > 0)
                    of_row += (double)tree->senders[sw] * to[now->switches[sw]];
        }
        fewest += of_row * tree->weight;
        last = tree;
    }
    return fewest > 0 ? gl_total_load(&mender->loads) / fewest : 1;
}
