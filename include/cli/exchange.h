/* Several series of management queries at once, through libibumad.  Each series
 * has one query in flight, so a series for each node floods none of them. */
#ifndef CLI_EXCHANGE_H
#define CLI_EXCHANGE_H

#include <stddef.h>

#include "base/error.h"

enum { MOST_SERIES = 8 };

struct exchange {
    int port, agent, timeout_ms, tries;
    unsigned n_series;
    void *context;

    /* Puts the next query of a series, with its address, into a zeroed umad
     * buffer, or returns false if the series has ended. */
    bool (*ask)(void *context, unsigned series, void *umad);

    /* Gets the MAD that answers it, or a length of 0 if none came. */
    bool (*take)(void *context, unsigned series, void *mad, size_t length,
                 struct gl_error *err);
};

/* Returns when all series have ended, or 'take' fails. */
bool run_exchange(const struct exchange *exchange, struct gl_error *err);

#endif
