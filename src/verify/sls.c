#include "sls.h"

#include <string.h>

#include "base/util.h"

enum { TILE = 64 }; /* Compared with its mirror image while both are cached. */

static void survey_tile(const struct gl_routing *routing, gl_switch_id first_a,
                        gl_switch_id first_b, bool *seen,
                        struct gl_sl_survey *survey)
{
    size_t n = routing->n_switches;
    const uint8_t *sls = routing->sls;

    for (size_t a = first_a; a < GL_MIN(first_a + TILE, n); a++)
        for (size_t b = first_b; b < GL_MIN(first_b + TILE, n); b++) {
            uint8_t there = sls[a * n + b], back = sls[b * n + a];

            seen[there] = true;
            if (there == back && there < GL_N_SLS)
                continue;
            seen[back] = true;

            gl_switch_id *pair = GL_MAX(there, back) < GL_N_SLS
                                     ? survey->uneven
                                     : survey->invalid;

            pair[0] = (gl_switch_id)a;
            pair[1] = (gl_switch_id)b;
        }
}

struct gl_sl_survey gl_survey_sls(const struct gl_routing *routing)
{
    struct gl_sl_survey survey = {0, {GL_NONE, GL_NONE}, {GL_NONE, GL_NONE}};
    bool seen[UINT8_MAX + 1] = {false};
    size_t n_pairs = (size_t)routing->n_switches * routing->n_switches;

    if (n_pairs && routing->sls[0] < GL_N_SLS &&
        memcmp(routing->sls, routing->sls + 1, n_pairs - 1) == 0) {
        survey.sls = (uint16_t)(1U << routing->sls[0]);
        return survey;
    }
    for (gl_switch_id a = 0; a < routing->n_switches; a += TILE)
        for (gl_switch_id b = a; b < routing->n_switches; b += TILE)
            survey_tile(routing, a, b, seen, &survey);
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        survey.sls |= (uint16_t)(seen[sl] << sl);
    return survey;
}
