/* How to reach the running fabric, as infiniband-diags are told it. */
#ifndef CLI_IBDIAG_CONF_H
#define CLI_IBDIAG_CONF_H

#include <stdint.h>

#include "cli/arguments.h"

struct access {
    char adapter[32]; /* Empty for the first that is up. */
    int port;
    unsigned timeout_ms; /* 0 for the libraries' own. */
    uint64_t m_key, sa_key;
    bool skips_fdr10; /* Only a vendor's attribute tells it from QDR. */
};

/* Reads ibdiag.conf, and then the options, which override it. */
bool read_access(struct access *how, const struct arguments *arguments,
                 struct gl_error *err);

#endif
