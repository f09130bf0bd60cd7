/* The status file, which the plugin replaces after every routing.
 *
 * Each subnet manager has its own, in OpenSM's cache directory
 * ($OSM_CACHE_DIR, else /var/cache/opensm).  It is one JSON object in UTF-8:
 *
 *   "version": 1, "verdict": see below, "time": seconds since 1970,
 *   "sm_port": "0x...", "warnings": ["..."],
 *   "error": "..." with the verdicts "stale" and "failed", else null,
 *   "missing_links": [{"from": END, "to": END}], where END is
 *       {"guid": "0x...", "port": number or null, "description": "..."}
 *
 * and, unless the verdict is "failed" or "other-engine", of the tables in
 * force:
 *
 *   "shape": "6x6 torus", "plan": "grid", "switches", "end_ports", "links",
 *   "sls", "vls", "vls_available", "stretch", "seconds": numbers,
 *   "safe_on_sl0": boolean, "state_file": "..." */
#ifndef GL_STATE_STATUS_H
#define GL_STATE_STATUS_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The name is the prefix, the SM's port GUID in 16 hex digits, the suffix. */
#define GL_STATUS_PREFIX "geolash-status-"
#define GL_STATUS_SUFFIX ".json"
enum { GL_STATUS_VERSION = 1 };

#define GL_VERDICT_GOOD "deadlock-free" /* Routed and verified. */
#define GL_VERDICT_STALE "stale"        /* Routing failed; old tables stay. */
#define GL_VERDICT_FAILED "failed"      /* Routing failed; there are none. */
#define GL_VERDICT_OTHER "other-engine" /* Another engine routed. */

/* Routed and verified, but a switch did not take its SL2VL tables. */
#define GL_VERDICT_UNCONFIRMED "unconfirmed"

/* Written to dump_files_dir whenever OpenSM dumps its tables, in ibdmchk's psl
 * format: "0x<source node GUID> <DLID> <SL>" for every source, switches
 * included, and every LID.  An adapter with two ports has two runs of lines,
 * in port order. */
#define GL_PATH_SL_DUMP "opensm-path-sl.dump"

struct gl_cable_end {
    uint64_t guid;
    uint8_t port;         /* 0 if unknown. */
    char description[65]; /* Empty if the switch is away. */
};

struct gl_cable {
    struct gl_cable_end ends[2];
};

struct gl_status_tables {
    const char *shape, *plan, *state_file;
    uint32_t switches, end_ports, links;
    unsigned sls, vls, vls_available;
    double stretch, seconds;
    bool safe_on_sl0;
};

struct gl_status_report {
    const char *verdict;
    const char *error;                     /* May be NULL. */
    const struct gl_status_tables *tables; /* May be NULL. */
    int64_t time;
    uint64_t sm_port;
    const char *const *warnings;
    const struct gl_cable *missing_links;
    size_t n_warnings, n_missing_links;
};

/* Replaces the file in 'directory' atomically. */
bool gl_status_write(const char *directory,
                     const struct gl_status_report *report,
                     struct gl_error *err);

#endif
