/* A look over the SLs of all switch pairs. */
#ifndef GL_VERIFY_SLS_H
#define GL_VERIFY_SLS_H

#include "model/routing.h"

struct gl_sl_survey {
    uint16_t sls;            /* A bit set. */
    gl_switch_id invalid[2]; /* A pair with no valid SL, or GL_NONE. */
    gl_switch_id uneven[2];  /* A pair with another SL each way, or GL_NONE. */
};

struct gl_sl_survey gl_survey_sls(const struct gl_routing *routing);

#endif
