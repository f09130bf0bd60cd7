/* Usage: trial FABRIC [SETTING=N...] [EVENT...]
 * Routes a spec or a file, and again after each event, as the plugin would.
 * Prints one line of figures for each routing, with a digest of its tables.
 *
 * Settings: vls, sls, classes, lmc, fold, detours, threads, seed, rate=0 to
 * skip the figures, mend=0 to repair instead of mending, and stage=1 to
 * rehearse each repair's update; a mend's time includes its stages.  Events:
 * cut and dead lose a random cable or switch, back returns the last such loss,
 * restart forgets all but the history, and afresh forgets that too.  rings and
 * alls fill the fabric with jobs of 16 hosts, end ends the last one, and start
 * starts it again. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/util.h"
#include "clock.h"
#include "engine/desired.h"
#include "io/topology.h"
#include "jobs.h"
#include "measure/quality.h"
#include "model/generate.h"
#include "stages.h"

enum { MOST_LOSSES = 256, JOB_SIZE = 16 };

struct trial {
    struct gl_route_options options;
    unsigned lmc, seed, rate, stage, mend, fold, detours;
    uint64_t random;
    struct gl_fabric *whole;
    struct gl_desired *last; /* May be NULL. */
    struct gl_history *history;
    bool *dead, *cut, *losses[MOST_LOSSES];
    struct gl_site site;
    unsigned n_losses;
    struct gl_arena memory;
};

static uint64_t digest_of(const struct gl_fabric *fabric,
                          const struct gl_routing *routing)
{
    size_t n = fabric->n_switches;
    const struct {
        const void *bytes;
        size_t size;
    } parts[] = {
        {routing->ports, n * fabric->n_rows},
        {routing->sls, n * n},
        {routing->multicast_parent, n * sizeof(gl_channel_id)},
        {routing->folded_sl2vl,
         routing->folded_sl2vl ? fabric->n_port_pairs * sizeof(gl_sl2vl) : 0}};
    uint64_t sum = routing->sl2vl;

    for (size_t i = 0; i < GL_COUNT(parts); i++)
        for (size_t at = 0; at < parts[i].size; at++)
            sum = (sum ^ ((const uint8_t *)parts[i].bytes)[at]) *
                  UINT64_C(0x100000001b3);
    return sum;
}

static double share_changed(const struct trial *trial,
                            const struct gl_fabric *fabric,
                            const struct gl_routing *routing)
{
    const struct gl_fabric *before = trial->last ? trial->last->fabric : NULL;
    double entries = 0, changed = 0;

    for (gl_switch_id sw = 0; before && sw < fabric->n_switches; sw++) {
        gl_switch_id old = gl_find_switch(before, fabric->switches[sw].guid);

        for (gl_end_id id = 0; old != GL_NONE && id < fabric->n_ends; id++) {
            const struct gl_end *end = &fabric->ends[id];
            gl_end_id was = gl_end_of_lid(before, end->lid);

            for (unsigned i = 0; was != GL_NONE && i < end->n_lids; i++) {
                entries++;
                changed += gl_ports_to(routing, end->first_row + i)[sw] !=
                           gl_ports_to(trial->last->routing,
                                       before->ends[was].first_row + i)[old];
            }
        }
    }
    return changed / GL_MAX(entries, 1);
}

static bool print_figures(const struct trial *trial,
                          const struct gl_fabric *fabric,
                          const struct gl_routing *routing,
                          struct gl_error *err)
{
    struct gl_quality quality;

    if (!gl_measure(fabric, routing,
                    GL_FIGURES_LOAD | GL_FIGURES_BANDWIDTH |
                        GL_FIGURES_MULTIPATH,
                    trial->options.threads, &quality, NULL, err))
        return false;
    printf(" stretch=%.4f longest=%u peak=%.0f load=%.3f bisection=%.4f "
           "shift=%.3f changed=%.4f",
           quality.stretch, quality.longest_path, quality.peak_load,
           quality.load_over_bound, quality.bisection, quality.shift,
           share_changed(trial, fabric, routing));
    if (trial->site.n_jobs)
        printf(" job_speed=%.3f", job_speed(fabric, routing, &trial->site));
    if (trial->lmc)
        printf(" base_load=%.3f disjoint=%.3f", quality.base_load_over_bound,
               quality.disjoint_of_possible);
    printf(" digest=%08" PRIx64, digest_of(fabric, routing) >> 32);
    return true;
}

static bool print_rehearsal(const struct trial *trial,
                            const struct gl_desired *next, struct gl_error *err)
{
    const struct gl_previous before = {.fabric = trial->last->fabric,
                                       .routing = trial->last->routing};
    struct rehearsal rehearsal;
    double start = seconds_on(CLOCK_PROCESS_CPUTIME_ID);

    if (!rehearse_update(&before, next->fabric, next->routing,
                         trial->options.threads, &rehearsal, err))
        return false;
    printf(" staging=%.4f stages=%zu halted=%" PRIu64 " left=%" PRIu64,
           seconds_on(CLOCK_PROCESS_CPUTIME_ID) - start, rehearsal.n_stages,
           rehearsal.n_halted, rehearsal.n_left);
    return true;
}

/* Up to the last stage that mends a route. */
static bool print_blocks(const struct gl_desired *next, struct gl_error *err)
{
    enum { BLOCK = 64 };
    const struct gl_fabric *fabric = next->fabric;
    size_t n_blocks = fabric->max_lid / BLOCK + 1U, count = 0, until_mended = 0;
    struct gl_arena memory = {0};
    uint32_t *block_of = GL_NEW(&memory, fabric->n_rows, uint32_t);
    uint32_t *sent_in =
        GL_NEW_UNSET(&memory, n_blocks * fabric->n_switches, uint32_t);
    bool ok = !memory.failed;

    for (gl_end_id id = 0; ok && id < fabric->n_ends; id++)
        for (unsigned i = 0; i < fabric->ends[id].n_lids; i++)
            block_of[fabric->ends[id].first_row + i] =
                (fabric->ends[id].lid + i) / BLOCK;
    for (uint32_t number = 0; ok && number < next->staging.n_stages; number++) {
        const struct gl_stage *stage = &next->staging.stages[number];
        bool mends = false;

        for (size_t i = 0; i < stage->n_entries; i++) {
            const struct gl_entry *entry = &stage->entries[i];
            uint32_t *last =
                &sent_in[entry->sw * n_blocks + block_of[entry->row]];

            count += *last != number;
            *last = number;
            mends |= entry->mends;
        }
        until_mended = mends ? count : until_mended;
    }
    printf(" stages=%u blocks=%zu mending_blocks=%zu", next->staging.n_stages,
           count, until_mended);
    gl_arena_release(&memory);
    return ok || gl_fail_memory(err, "the blocks");
}

static bool print_stages(const struct trial *trial,
                         const struct gl_desired *next, struct gl_error *err)
{
    if (next->staging.start)
        return print_blocks(next, err);
    return !trial->stage || !trial->last || print_rehearsal(trial, next, err);
}

static void forget_routing(struct trial *trial)
{
    gl_desired_free(trial->last);
    trial->last = NULL;
}

/* Times all that a sweep needs: hops, shape, routes and the verifier. */
static struct gl_desired *timed_route(const struct trial *trial,
                                      struct gl_request *request,
                                      struct gl_error *err)
{
    struct gl_desired *last = trial->last;
    struct gl_previous previous = {.history = trial->history};
    double start = seconds_on(CLOCK_MONOTONIC);
    double cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    struct gl_desired *next = last ? gl_desired_mend(last, request, err) : NULL;

    if (last)
        previous = (struct gl_previous){trial->history, last->fabric,
                                        last->routing, last->options.site};
    if (!next && (!last || err->status == GL_UNROUTABLE))
        next = gl_desired_route(request, &request->options, &previous, err);
    if (next)
        printf("plan=%s seconds=%.4f cpu=%.4f vls=%u",
               next->staging.start ? "mend" : next->report.plan,
               seconds_on(CLOCK_MONOTONIC) - start,
               seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu, next->report.n_vls);
    return next;
}

static struct gl_desired *route(const struct trial *trial, struct gl_error *err)
{
    const struct gl_outage outage = {trial->dead, trial->cut, NULL};
    struct gl_request *request = gl_request_create(err);
    struct gl_desired *next = NULL;

    if (!request)
        return NULL;
    request->options = trial->options;
    request->options.site = GL_COPY(&request->memory, 1, &trial->site);
    if (request->memory.failed)
        gl_fail_memory(err, "the site");
    else if ((request->fabric = gl_fabric_without(trial->whole, &outage, err)))
        next = timed_route(trial, request, err);
    gl_request_free(request);
    return next;
}

static bool sweep(struct trial *trial, bool is_last, struct gl_error *err)
{
    struct gl_desired *next = route(trial, err);
    struct gl_history *history =
        next &&
                (!trial->rate ||
                 print_figures(trial, next->fabric, next->routing, err)) &&
                print_stages(trial, next, err)
            ? gl_history_record(trial->history, next->fabric, next->routing,
                                err)
            : NULL;

    putchar('\n');
    forget_routing(trial);
    gl_history_free(trial->history);
    trial->last = next;
    trial->history = history;
    return history &&
           (!trial->mend || is_last || gl_desired_keep_state(next, err));
}

static void lose(struct trial *trial, bool *parts, uint32_t count)
{
    bool *part = &parts[gl_random_below(&trial->random, count)];

    *part = true;
    trial->losses[trial->n_losses++] = part;
}

static bool befall(struct trial *trial, const char *event, struct gl_error *err)
{
    bool has_room = trial->n_losses < MOST_LOSSES;

    if (!strcmp(event, "cut") && has_room) {
        lose(trial, trial->cut, trial->whole->n_channels);
    } else if (!strcmp(event, "dead") && has_room) {
        lose(trial, trial->dead, trial->whole->n_switches);
    } else if (!strcmp(event, "back") && trial->n_losses) {
        *trial->losses[--trial->n_losses] = false;
    } else if (!strcmp(event, "rings") || !strcmp(event, "alls")) {
        return scatter_jobs(trial->whole,
                            *event == 'r' ? GL_JOB_RING : GL_JOB_ALL, JOB_SIZE,
                            &trial->random, &trial->site, &trial->memory) ||
               gl_fail_memory(err, "the jobs");
    } else if (!strcmp(event, "end") && trial->site.n_jobs) {
        trial->site.n_jobs--;
    } else if (!strcmp(event, "start") && trial->site.jobs &&
               trial->site.jobs[trial->site.n_jobs].ports.count) {
        trial->site.n_jobs++;
    } else if (!strcmp(event, "restart")) {
        forget_routing(trial);
    } else if (!strcmp(event, "afresh")) {
        forget_routing(trial);
        gl_history_free(trial->history);
        trial->history = NULL;
    } else {
        return gl_fail(err, GL_BAD_INPUT, "no event '%s' here", event);
    }
    return true;
}

static bool apply_setting(struct trial *trial, const char *word)
{
    struct gl_route_options *options = &trial->options;
    const struct {
        const char *name;
        unsigned *value;
    } settings[] = {
        {"vls=", &options->vls},         {"sls=", &options->max_sls},
        {"classes=", &options->classes}, {"threads=", &options->threads},
        {"lmc=", &trial->lmc},           {"fold=", &trial->fold},
        {"detours=", &trial->detours},   {"seed=", &trial->seed},
        {"rate=", &trial->rate},         {"stage=", &trial->stage},
        {"mend=", &trial->mend}};

    for (size_t i = 0; i < GL_COUNT(settings); i++) {
        size_t length = strlen(settings[i].name);

        if (!strncmp(word, settings[i].name, length)) {
            *settings[i].value = (unsigned)strtoul(word + length, NULL, 10);
            return true;
        }
    }
    return false;
}

static struct gl_fabric *load(const char *name, unsigned lmc,
                              struct gl_error *err)
{
    if (access(name, R_OK) != 0)
        return gl_generate(name, lmc, err);

    struct gl_topology *topology = gl_topology_read(name, err);
    struct gl_fabric *fabric =
        topology && gl_topology_assign_lids(topology, lmc, err)
            ? gl_topology_fabric(topology, err)
            : NULL;

    gl_topology_free(topology);
    return fabric;
}

static bool run(struct trial *trial, char **words, struct gl_error *err)
{
    const char *name = *words++;

    while (*words && apply_setting(trial, *words))
        words++;
    trial->options.may_fold = trial->fold;
    trial->options.detours = trial->detours;

    trial->random = trial->seed;
    trial->whole = load(name, trial->lmc, err);
    if (!trial->whole)
        return false;
    trial->dead = GL_NEW(&trial->memory, trial->whole->n_switches, bool);
    trial->cut = GL_NEW(&trial->memory, trial->whole->n_channels + 1, bool);
    if (trial->memory.failed)
        return gl_fail_memory(err, "the faults");

    bool ok = sweep(trial, !*words, err);

    for (; ok && *words; words++)
        ok = befall(trial, *words, err) && sweep(trial, !words[1], err);
    return ok;
}

int main(int argc, char **argv)
{
    struct gl_error err = {.message = "usage: trial FABRIC [WORD...]"};
    struct trial trial = {
        .options = {.vls = 8,
                    .threads = gl_available_cores(),
                    .may_spread = true},
        .seed = 1,
        .rate = 1,
        .mend = 1,
    };
    bool ok = argc > 1 && run(&trial, argv + 1, &err);

    if (!ok)
        (void)fprintf(stderr, "%s\n", err.message);
    forget_routing(&trial);
    gl_history_free(trial.history);
    gl_fabric_free(trial.whole);
    gl_arena_release(&trial.memory);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
