#include "stages_outcomes.h"

#include <inttypes.h>

/* What may become of a packet; several at once where an entry has two ports. */
enum { DELIVERED = 1, LOST = 2, CIRCLING = 4, ON_PATH = 8 };

bool gl_refuse_stage(const struct gl_fabric *fabric, const char *flaw,
                     gl_switch_id sw, struct gl_error *err)
{
    return gl_fail(err, GL_UNSAFE,
                   "the verifier rejects a stage of the update: %s switch "
                   "0x%016" PRIx64 "; report this as a bug in geolash, with "
                   "the output of ibnetdiscover",
                   flaw, fabric->switches[sw].guid);
}

static unsigned outcomes(const struct gl_fabric *fabric,
                         const struct gl_row_in_transit *row, gl_switch_id sw,
                         uint8_t *known)
{
    unsigned all = 0;

    if (known[sw])
        return known[sw] == ON_PATH ? CIRCLING : known[sw];
    known[sw] = ON_PATH;
    for (unsigned i = 0; i < 2; i++) {
        uint8_t port = row->ports[i][sw];
        gl_channel_id link = gl_channel_at(fabric, sw, port);

        if (link != GL_NONE)
            all |= outcomes(fabric, row, fabric->channels[link].to, known);
        else if (row->to && sw == row->to->sw && port == row->to->port)
            all |= DELIVERED;
        else
            all |= LOST;
    }
    known[sw] = (uint8_t)all;
    return all;
}

bool gl_check_outcomes(const struct gl_fabric *fabric,
                       const struct gl_row_change *change, uint8_t *scratch,
                       struct gl_error *err)
{
    uint8_t *before = memset(scratch, 0, 2 * (size_t)fabric->n_switches);
    uint8_t *during = before + fabric->n_switches;

    /* What changes for a route changes at one of the stage's entries. */
    for (size_t i = 0; i < change->n_entries; i++) {
        gl_switch_id sw = change->entries[i].sw;
        unsigned was = outcomes(fabric, change->before, sw, before);
        unsigned is = outcomes(fabric, change->during, sw, during);

        if (is & ~was & CIRCLING)
            return gl_refuse_stage(fabric, "packets could circle after", sw,
                                   err);
        if (was == DELIVERED && is != DELIVERED && !change->may_halt)
            return gl_refuse_stage(fabric, "a working route could fail after",
                                   sw, err);
    }
    return true;
}
