#include "cli/study.h"

#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "cli/progress.h"

enum {
    FIGURES = GL_FIGURES_LOAD | GL_FIGURES_BANDWIDTH,
    ENTRY_BUDGET = 100000000,       /* Table entries, over all repairs. */
    MOST_ENTRIES_AT_ONCE = 4000000, /* Larger repairs run one at a time. */
    LEAST_REPAIRS = 4,
};

static uint32_t hosts_reached(const struct gl_fabric *fabric,
                              const struct fault *fault, gl_switch_id start,
                              gl_switch_id *queue, bool *seen)
{
    uint32_t n_queued = 0, hosts = 0;

    queue[n_queued++] = start;
    seen[start] = true;
    for (uint32_t next = 0; next < n_queued; next++) {
        hosts += fabric->switches[queue[next]].n_hosts;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, queue[next]) {
            const struct gl_channel *link = &fabric->channels[ch];

            if (!seen[link->to] && ch != fault->ch &&
                link->reverse != fault->ch) {
                seen[link->to] = true;
                queue[n_queued++] = link->to;
            }
        }
    }
    return hosts;
}

/* A cable outside a spanning tree, such as multicast's, cuts nobody off. */
static bool may_split(const struct plan *plan, gl_channel_id ch)
{
    const struct gl_channel *link = &plan->tables.fabric->channels[ch];
    const gl_channel_id *parent = plan->tables.routing->multicast_parent;

    return parent[link->from] == ch || parent[link->to] == link->reverse;
}

/* Hosts outside the largest piece that is left count as cut off. */
static void count_cut_off(void *context, unsigned worker, size_t item)
{
    const struct study *study = context;
    const struct gl_fabric *fabric = study->plan.tables.fabric;
    struct fault *fault = &study->faults[item];
    size_t n = fabric->n_switches;
    bool *seen = memset(study->seen + worker * n, 0, n * sizeof(bool));
    uint32_t most = 0;

    progress_step();
    if (fault->sw != GL_NONE)
        seen[fault->sw] = true;
    else if (!may_split(&study->plan, fault->ch))
        return;
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (!seen[sw]) {
            uint32_t hosts = hosts_reached(fabric, fault, sw,
                                           study->queues + worker * n, seen);

            most = GL_MAX(most, hosts);
        }
    fault->hosts_cut_off = fabric->n_hosts - most;
}

static bool route_without(const struct study *study, struct fault *fault,
                          struct plan *after, struct gl_error *err)
{
    const struct plan *before = &study->plan;
    const struct gl_previous previous = {study->history, before->tables.fabric,
                                         before->tables.routing,
                                         before->options.site};
    struct gl_arena scratch = {0};
    bool *switches = GL_NEW(&scratch, before->tables.fabric->n_switches, bool);
    bool *channels = GL_NEW(&scratch, before->tables.fabric->n_channels, bool);

    if (switches && channels) {
        *(fault->sw != GL_NONE ? &switches[fault->sw] : &channels[fault->ch]) =
            true;
        after->tables.fabric = gl_fabric_without(
            before->tables.fabric,
            &(struct gl_outage){switches, channels, NULL}, err);
    } else {
        gl_fail_memory(err, "a fault");
    }
    gl_arena_release(&scratch);
    return after->tables.fabric && plan_survey(after, err) &&
           plan_route(after, &previous, err) && plan_fits_the_sa(after, err) &&
           gl_measure(after->tables.fabric, after->tables.routing, FIGURES,
                      after->options.threads, &fault->quality, NULL, err);
}

static void repair(void *context, unsigned worker, size_t item)
{
    const struct study *study = context;
    struct fault *fault = &study->faults[item];
    struct plan after = {.options = study->plan.options};

    (void)worker;
    if (!fault->is_repaired)
        return;
    after.options.threads = study->threads_per_repair;
    if (route_without(study, fault, &after, fault->failure))
        fault->failure = NULL;
    fault->safe_on_sl0 = after.verdict.safe_on_sl0;
    fault->pairs_reassigned = after.report.pairs_reassigned;
    plan_release(&after);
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
        GL_COMPARE(a->sw, b->sw),
        GL_COMPARE(a->ch, b->ch),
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

static void list_faults(struct study *study, const double *flows)
{
    const struct gl_fabric *fabric = study->plan.tables.fabric;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        struct fault *fault = &study->faults[study->n_faults++];

        *fault = (struct fault){.sw = sw, .ch = GL_NONE};
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            gl_channel_id back = fabric->channels[ch].reverse;

            fault->flows += flows[ch];
            if (ch < back)
                study->faults[study->n_faults++] = (struct fault){
                    .sw = GL_NONE, .ch = ch, .flows = flows[ch] + flows[back]};
        }
    }
}

static bool survey_faults(struct study *study, struct gl_error *err)
{
    const struct plan *plan = &study->plan;
    const struct gl_fabric *fabric = plan->tables.fabric;
    struct gl_arena *memory = &study->memory;
    unsigned threads = plan->options.threads;
    size_t n = fabric->n_switches;
    double *flows = GL_NEW(memory, fabric->n_channels, double);

    study->faults = GL_NEW(memory, n + fabric->n_channels / 2, struct fault);
    study->queues = GL_NEW(memory, threads * n, gl_switch_id);
    study->seen = GL_NEW(memory, threads * n, bool);
    if (memory->failed)
        return gl_fail_memory(err, "the faults");
    study->history = gl_history_record(NULL, fabric, plan->tables.routing, err);
    if (!study->history || !gl_measure(fabric, plan->tables.routing, FIGURES,
                                       threads, &study->quality, flows, err))
        return false;
    list_faults(study, flows);
    progress_phase("Failing each part", study->n_faults);
    gl_parallel_for(threads, study->n_faults, count_cut_off, study);
    qsort(study->faults, study->n_faults, sizeof(struct fault), busiest_first);
    return true;
}

/* Cables and switches share the repairs, each busiest first. */
static bool choose_repairs(struct study *study, size_t n_repairs)
{
    size_t n_switches = study->plan.tables.fabric->n_switches;
    size_t cables = GL_MIN(study->n_faults - n_switches,
                           n_repairs - GL_MIN(n_repairs / 2, n_switches));
    size_t left[] = {cables, n_repairs - cables};

    for (size_t i = 0; i < study->n_faults; i++) {
        struct fault *fault = &study->faults[i];
        size_t *quota = &left[fault->sw != GL_NONE];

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
    const struct gl_fabric *fabric = study->plan.tables.fabric;
    size_t entries = (size_t)fabric->n_switches * fabric->n_rows + 1;
    unsigned threads = study->plan.options.threads;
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

bool study_faults(struct study *study, const struct arguments *arguments,
                  json_t *report, struct gl_error *err)
{
    struct plan *plan = &study->plan;

    if (!plan_load(plan, arguments, arguments->input, report, err) ||
        !plan_survey(plan, err))
        return false;
    if (count_islands(&plan->tables, plan->hops->n_islands) > 1)
        return gl_fail(err, GL_UNROUTABLE,
                       "the fabric is split into islands before any fault; "
                       "join them first");
    progress_phase("Routing", 0);
    return plan_route(plan, NULL, err) && plan_fits_the_sa(plan, err) &&
           survey_faults(study, err) && repair_faults(study, arguments, err);
}

void study_release(struct study *study)
{
    gl_history_free(study->history);
    gl_arena_release(&study->memory);
    plan_release(&study->plan);
}
