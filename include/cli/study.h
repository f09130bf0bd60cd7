/* The harm of each single fault, or of some parts that fail together.
 *
 * Who is cut off, and how much traffic has to move, is cheap to find for every
 * fault.  A repair is not, so a large fabric gets repairs of the busiest only.
 */
#ifndef CLI_STUDY_H
#define CLI_STUDY_H

#include "cli/parts.h"
#include "cli/subject.h"
#include "measure/quality.h"

struct fault {
    const struct part *parts; /* Several only with --part. */
    size_t n_parts;
    uint32_t hosts_cut_off;
    double flows; /* That used any of them. */

    bool is_repaired, safe_on_sl0;
    struct gl_quality quality;
    uint64_t pairs_reassigned;
    json_t *jobs; /* Those that it harms; NULL without a traffic file. */
    struct gl_error *failure; /* NULL if the repair is safe. */
};

/* Zero-initialise; study_release() is due even after a failure. */
struct study {
    struct subject subject;
    struct gl_history *history;
    struct gl_quality quality;
    json_t *jobs; /* Before any fault. */
    struct fault *faults;
    struct part *parts; /* That the faults point into. */
    size_t n_faults, n_repairs;
    struct remains *remains; /* By worker. */
    unsigned threads_per_repair;
    struct gl_arena memory;
};

/* Routes the fabric and leaves its faults sorted, worst first.  With --part
 * there is one, and the first of the remains are its own. */
bool study_faults(struct study *study, const struct arguments *arguments,
                  json_t *report, struct gl_error *err);
void study_release(struct study *study);

#endif
