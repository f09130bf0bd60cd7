/* The VL arbitration tables of a port. */
#include "phases.h"

static unsigned count_entries(const struct gl_port_lanes *at, unsigned block)
{
    return gl_count_arbitration_entries(&at->node->ports[at->number].facts,
                                        block);
}

/* Vendors tune these tables, so without "qos TRUE" they stay unless they starve
 * a VL.  Returns whether that is settled in their favour, or still being read.
 */
static bool leaves_alone(struct gl_step *step, const struct gl_port_lanes *at)
{
    const struct gl_installed_arbitration *held =
        at->node->ports[at->number].arbitration;
    unsigned starved = (1U << at->vls) - 1;
    bool reads = false;

    for (unsigned block = 0; block < GL_ARBITRATION_BLOCKS; block++) {
        if (held[block].known == GL_UNKNOWN && count_entries(at, block))
            reads |= gl_want(step, at->node, GL_ATTR_ARBITRATION, at->number,
                             block, NULL) != NULL;
        starved &= ~(unsigned)held[block].served_vls;
    }
    return reads || !starved;
}

/* The site's own weights may starve a VL that the old routes still use. */
void gl_write_arbitration(struct gl_step *step, const struct gl_port_lanes *at,
                          bool may_touch_live, bool *lacks_any)
{
    const struct gl_installed_arbitration *held =
        at->node->ports[at->number].arbitration;

    if (!at->lanes->qos->is_on && leaves_alone(step, at))
        return;
    for (unsigned block = 0; block < GL_ARBITRATION_BLOCKS; block++) {
        struct gl_vl_weight wanted[GL_ARBITRATION_BLOCK];
        unsigned count = count_entries(at, block);

        if (!count)
            continue;
        gl_wanted_arbitration(at, block, wanted);
        if (held[block].known == GL_CONFIRMED &&
            held[block].digest ==
                gl_summarise_arbitration(wanted, count).digest)
            continue;
        *lacks_any = true;
        if (!at->site || may_touch_live)
            gl_want(step, at->node, GL_ATTR_ARBITRATION, at->number, block,
                    wanted);
    }
}
