#include "cli/study.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/util.h"
#include "cli/progress.h"
#include "cli/ratings.h"
#include "mend/mend.h"

enum {
    FIGURES = GL_FIGURES_LOAD | GL_FIGURES_BISECTION,
    ENTRY_BUDGET = 100000000,       /* Table entries, over all repairs. */
    MOST_ENTRIES_AT_ONCE = 4000000, /* Larger repairs run one at a time. */
    LEAST_REPAIRS = 4,
};

/* A cable outside a spanning tree, such as multicast's, cuts nobody off. */
static bool may_split(const struct subject *subject, gl_channel_id ch)
{
    const struct gl_channel *link = &subject->tables.fabric->channels[ch];
    const gl_channel_id *parent = subject->tables.routing->multicast_parent;

    return parent[link->from] == ch || parent[link->to] == link->reverse;
}

static gl_channel_id channel_of(const struct study *study, struct part part)
{
    return gl_channel_at(study->subject.tables.fabric, part.sw, part.port);
}

static void count_cut_off(void *context, unsigned worker, size_t item)
{
    const struct study *study = context;
    struct fault *fault = &study->faults[item];

    progress_step();
    if (!fault->parts->port ||
        may_split(&study->subject, channel_of(study, *fault->parts)))
        fault->hosts_cut_off =
            take_parts(&study->remains[worker], fault->parts, 1);
}

/* The plugin's way: a mend, and a repair only where that fails. */
static bool route_again(const struct study *study, struct subject *after,
                        struct gl_error *err)
{
    const struct subject *before = &study->subject;
    const struct gl_previous previous = {study->history, before->tables.fabric,
                                         before->tables.routing,
                                         before->options.site};
    struct gl_error flaw;
    struct gl_mend mend;
    struct gl_mend_state *state = gl_mend_state_create(
        previous.fabric, before->tables.routing, previous.site, &flaw);

    if (state && gl_mend(state, after->tables.fabric, previous.site, false,
                         &mend, &flaw)) {
        gl_arena_release(&mend.memory);
        after->tables.routing = mend.routing;
        after->verdict = before->verdict;
        after->verdict.longest_path = gl_mended_longest_path(state);
    }
    gl_mend_state_free(state);
    return after->tables.routing ||
           (flaw.status == GL_NO_MEMORY ? gl_fail_memory(err, "a repair")
                                        : subject_route(after, &previous, err));
}

static bool route_without(const struct study *study, struct fault *fault,
                          struct subject *after, struct gl_error *err)
{
    const struct subject *before = &study->subject;
    struct gl_arena scratch = {0};
    bool *switches = GL_NEW(&scratch, before->tables.fabric->n_switches, bool);
    bool *channels = GL_NEW(&scratch, before->tables.fabric->n_channels, bool);

    if (switches && channels) {
        for (size_t i = 0; i < fault->n_parts; i++) {
            struct part part = fault->parts[i];

            *(part.port ? &channels[channel_of(study, part)]
                        : &switches[part.sw]) = true;
        }
        after->tables.fabric = gl_fabric_without(
            before->tables.fabric,
            &(struct gl_outage){switches, channels, NULL}, err);
    } else {
        gl_fail_memory(err, "a fault");
    }
    gl_arena_release(&scratch);
    return after->tables.fabric && subject_survey(after, err) &&
           route_again(study, after, err) && subject_fits_the_sa(after, err) &&
           gl_measure(after->tables.fabric, after->tables.routing, FIGURES,
                      after->options.threads, &fault->quality, NULL, err);
}

static bool rate_harm(const struct study *study, struct fault *fault,
                      const struct subject *after, struct gl_error *err)
{
    if (!study->jobs)
        return true;

    json_t *jobs = rate_jobs(after, study->subject.tables.topology, err);

    fault->jobs = jobs ? harmed_jobs(study->jobs, jobs) : NULL;
    json_decref(jobs);
    return fault->jobs != NULL;
}

static void repair(void *context, unsigned worker, size_t item)
{
    const struct study *study = context;
    struct fault *fault = &study->faults[item];
    struct subject after = {.options = study->subject.options};

    (void)worker;
    if (!fault->is_repaired)
        return;
    after.options.threads = study->threads_per_repair;
    if (route_without(study, fault, &after, fault->failure) &&
        rate_harm(study, fault, &after, fault->failure))
        fault->failure = NULL;
    fault->safe_on_sl0 = after.verdict.safe_on_sl0;
    fault->pairs_reassigned = after.report.pairs_reassigned;
    subject_release(&after);
    progress_step();
}

static int by_harm(const void *left, const void *right)
{
    const struct fault *a = left, *b = right;
    const int orders[] = {
        GL_COMPARE(b->failure != NULL, a->failure != NULL),
        GL_COMPARE(b->hosts_cut_off, a->hosts_cut_off),
        GL_COMPARE(b->is_repaired, a->is_repaired),
        GL_COMPARE(b->quality.peak_load, a->quality.peak_load),
        GL_COMPARE(a->quality.bisection, b->quality.bisection),
        GL_COMPARE(b->flows, a->flows),
        GL_COMPARE(a->parts->port != 0, b->parts->port != 0),
        GL_COMPARE(a->parts->sw, b->parts->sw),
        GL_COMPARE(a->parts->port, b->parts->port),
    };

    for (size_t i = 0; i < GL_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static int busiest_first(const void *left, const void *right)
{
    const struct fault *a = left, *b = right;
    int order = GL_COMPARE(b->flows, a->flows);

    return order ? order : by_harm(a, b);
}

static void add_fault(struct study *study, struct part part,
                      const double *flows)
{
    struct part *kept = &study->parts[study->n_faults];

    *kept = part;
    study->faults[study->n_faults++] = (struct fault){
        .parts = kept,
        .n_parts = 1,
        .flows = flows_on(study->subject.tables.fabric, flows, part)};
}

static void list_faults(struct study *study, const double *flows)
{
    const struct gl_fabric *fabric = study->subject.tables.fabric;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        add_fault(study, (struct part){sw, 0}, flows);
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            if (ch < fabric->channels[ch].reverse)
                add_fault(study,
                          (struct part){sw, fabric->channels[ch].from_port},
                          flows);
    }
    progress_phase("Failing each part", study->n_faults);
    gl_parallel_for(study->subject.options.threads, study->n_faults,
                    count_cut_off, study);
    qsort(study->faults, study->n_faults, sizeof(struct fault), busiest_first);
}

static void list_named_fault(struct study *study, size_t n_parts)
{
    study->faults[study->n_faults++] = (struct fault){
        .parts = study->parts,
        .n_parts = n_parts,
        .hosts_cut_off = take_parts(study->remains, study->parts, n_parts),
        .flows = flows_on_any(&study->subject.tables, study->parts, n_parts,
                              &study->memory)};
}

static bool survey_faults(struct study *study, size_t n_named,
                          struct gl_error *err)
{
    const struct subject *subject = &study->subject;
    const struct gl_fabric *fabric = subject->tables.fabric;
    struct gl_arena *memory = &study->memory;
    unsigned threads = subject->options.threads;
    size_t n = fabric->n_switches;
    double *flows = GL_NEW(memory, fabric->n_channels, double);

    study->faults = GL_NEW(memory, n + fabric->n_channels / 2, struct fault);
    study->remains = GL_NEW(memory, threads, struct remains);
    for (unsigned i = 0; i < threads && !memory->failed; i++)
        remains_init(&study->remains[i], fabric, memory);
    if (memory->failed)
        return gl_fail_memory(err, "the faults");
    study->history =
        gl_history_record(NULL, fabric, subject->tables.routing, err);
    if (!study->history || !gl_measure(fabric, subject->tables.routing, FIGURES,
                                       threads, &study->quality, flows, err))
        return false;
    if (subject->options.site->n_jobs) {
        study->jobs = rate_jobs(subject, subject->tables.topology, err);
        if (!study->jobs)
            return false;
    }
    if (n_named)
        list_named_fault(study, n_named);
    else
        list_faults(study, flows);
    return !memory->failed || gl_fail_memory(err, "the faults");
}

/* Cables and switches share the repairs, each busiest first. */
static bool choose_repairs(struct study *study, size_t n_repairs)
{
    size_t n_switches = 0;

    for (size_t i = 0; i < study->n_faults; i++)
        n_switches += !study->faults[i].parts->port;

    size_t cables = GL_MIN(study->n_faults - n_switches,
                           n_repairs - GL_MIN(n_repairs / 2, n_switches));
    size_t left[] = {cables, n_repairs - cables};

    for (size_t i = 0; i < study->n_faults; i++) {
        struct fault *fault = &study->faults[i];
        size_t *quota = &left[!fault->parts->port];

        if (*quota) {
            --*quota;
            fault->is_repaired = true;
            fault->failure = GL_NEW(&study->memory, 1, struct gl_error);
        }
    }
    return !study->memory.failed;
}

static bool repair_faults(struct study *study,
                          const struct arguments *arguments,
                          struct gl_error *err)
{
    const struct gl_fabric *fabric = study->subject.tables.fabric;
    size_t entries = (size_t)fabric->n_switches * fabric->n_rows + 1;
    unsigned threads = study->subject.options.threads;
    size_t n_repairs = arguments->given[OPT_REPAIRS]
                           ? arguments->number[OPT_REPAIRS]
                           : GL_MAX(ENTRY_BUDGET / entries, LEAST_REPAIRS);

    n_repairs = GL_MIN(n_repairs, study->n_faults);
    if (!choose_repairs(study, n_repairs))
        return gl_fail_memory(err, "the faults");
    study->threads_per_repair = entries > MOST_ENTRIES_AT_ONCE ? threads : 1;
    progress_phase("Repairing", n_repairs);
    gl_parallel_for(threads / study->threads_per_repair, study->n_faults,
                    repair, study);
    qsort(study->faults, study->n_faults, sizeof(struct fault), by_harm);
    study->n_repairs = n_repairs;
    for (size_t i = 0; i < study->n_faults && study->faults[i].failure; i++)
        if (study->faults[i].failure->status == GL_NO_MEMORY)
            return gl_fail_memory(err, "a repair");
    return true;
}

/* A cable has two names, one for each end. */
static bool is_listed(const struct study *study, size_t count, struct part part)
{
    const struct gl_fabric *fabric = study->subject.tables.fabric;
    gl_channel_id ch = channel_of(study, part);

    for (size_t i = 0; i < count; i++)
        if ((study->parts[i].sw == part.sw &&
             study->parts[i].port == part.port) ||
            (part.port && channel_of(study, study->parts[i]) ==
                              fabric->channels[ch].reverse))
            return true;
    return false;
}

/* Makes room for all parts, and lists those of --part, each once. */
static bool find_named_parts(struct study *study,
                             const struct arguments *arguments, size_t *count,
                             json_t *report, struct gl_error *err)
{
    const struct gl_fabric *fabric = study->subject.tables.fabric;

    study->parts =
        GL_NEW(&study->memory, fabric->n_switches + fabric->n_channels / 2,
               struct part);
    if (!study->parts)
        return gl_fail_memory(err, "the parts");
    for (unsigned i = 0; i < arguments->n_parts; i++) {
        const char *name = arguments->parts[i];
        struct part part;

        if (!find_part(&study->subject.tables, name, &part, report, err))
            return false;
        if (part.port && channel_of(study, part) == GL_NONE)
            return gl_fail(err, GL_BAD_INPUT,
                           "%s has no cable to another switch", name);
        if (!is_listed(study, *count, part))
            study->parts[(*count)++] = part;
    }
    return true;
}

bool study_faults(struct study *study, const struct arguments *arguments,
                  json_t *report, struct gl_error *err)
{
    struct subject *subject = &study->subject;
    size_t n_named = 0;

    if (!subject_load(subject, arguments, arguments->input, report, err) ||
        !find_named_parts(study, arguments, &n_named, report, err) ||
        !subject_survey(subject, err))
        return false;
    if (count_islands(&subject->tables, subject->hops->n_islands) > 1)
        return gl_fail(err, GL_UNROUTABLE,
                       "the fabric is split into islands before any fault; "
                       "join them first");
    progress_phase("Routing", 0);
    return subject_route(subject, NULL, err) &&
           subject_fits_the_sa(subject, err) &&
           survey_faults(study, n_named, err) &&
           repair_faults(study, arguments, err);
}

void study_release(struct study *study)
{
    for (size_t i = 0; i < study->n_faults; i++)
        json_decref(study->faults[i].jobs);
    json_decref(study->jobs);
    gl_history_free(study->history);
    gl_arena_release(&study->memory);
    subject_release(&study->subject);
}
