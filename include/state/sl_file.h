/* The bytes of the file that carries SLs over a restart.  geolash(8) describes
 * the format. */
#ifndef GL_STATE_SL_FILE_H
#define GL_STATE_SL_FILE_H

#include <stdio.h>

#include "model/history.h"

struct gl_sl_state {
    struct gl_history *history;
    bool keep_any_sl; /* Clients hold SLs of their own choice. */
};

/* A failure shows in ferror(). */
void gl_sl_file_write(FILE *file, const struct gl_sl_state *state);

/* On success the caller frees state->history.  Fails with GL_NO_MEMORY, or with
 * GL_BAD_INPUT and a phrase such as "is truncated". */
bool gl_sl_file_read(FILE *file, struct gl_sl_state *state,
                     struct gl_error *err);

/* The checksum that a file of 'state' ends with. */
uint64_t gl_sl_file_checksum(const struct gl_sl_state *state);

#endif
