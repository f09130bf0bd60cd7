/* Usage: learn FABRIC [SEEDS [CASE...]]
 * Plays traffic on a generated fabric, lets the learner and the router answer,
 * and prints the jobs' speed untold, learned and told, as a mean over seeds.
 * The case "given" takes its rings from a traffic file on standard input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/util.h"
#include "loop.h"
#include "model/generate.h"

enum { N_SAMPLES = 90 };

static const struct scenario {
    const char *name, *pattern;
    float background;
    bool lists_jobs;

    /* Then one job in 'step' ends, so many times in as many samples again. */
    unsigned step, n_churns;
} scenarios[] = {
    {"rings", "rings", .background = 0.1F},
    {"listed", "rings", 0.1F, .lists_jobs = true},
    {"noisy", "rings", .background = 0.3F},
    {"churn", "rings", 0.1F, .step = 2, .n_churns = 1},
    {"restless", "rings", 0.1F, .step = 1, .n_churns = 30},
    {"strided", "strided", .background = 0.1F},
    {"two-way", "two-way", .background = 0.1F},
    {"trees", "trees", .background = 0.1F},
    {"groups", "groups", .background = 0.1F},
    {"incast", "incast", .background = 0.1F},
    {"mixed", "mixed", .background = 0.1F},
    {"uniform", "uniform", .background = 0.5F},
    {"given", "rings", .background = 0.1F},
};

struct figures {
    double untold, learned, told, changes, seconds;
};

static bool play(struct loop *loop, const struct scenario *scenario,
                 struct gl_error *err)
{
    bool ok = true;

    if (strcmp(scenario->name, "given") == 0)
        played_read_jobs(&loop->played, stdin);
    loop->played.background = scenario->background;
    loop->lists_jobs = scenario->lists_jobs;
    if (!loop_tell(loop, NULL, 0, err) || !loop_run(loop, N_SAMPLES, err))
        return false;
    if (scenario->n_churns)
        loop->n_changes = 0;
    for (unsigned i = 0; ok && i < scenario->n_churns; i++) {
        played_churn(&loop->played, scenario->step);
        ok = loop_run(loop, N_SAMPLES / scenario->n_churns, err);
    }
    return ok;
}

static bool measure(const struct gl_fabric *fabric,
                    const struct scenario *scenario, uint64_t seed,
                    struct figures *sum, struct gl_error *err)
{
    struct loop loop = {0}, other = {0};
    bool ok = loop_init(&loop, fabric, scenario->pattern, seed, err) &&
              loop_init(&other, fabric, scenario->pattern, seed, err) &&
              play(&loop, scenario, err);

    if (ok) {
        const struct gl_job truth = played_truth(&loop.played);

        sum->untold += played_speed(&loop.played, other.routing);
        sum->learned += played_speed(&loop.played, loop.routing);
        sum->changes += loop.n_changes;
        sum->seconds = GL_MAX(sum->seconds, loop.longest_decision);
        ok = loop_tell(&other, &truth, 1, err);
    }
    if (ok)
        sum->told += played_speed(&loop.played, other.routing);
    loop_release(&loop);
    loop_release(&other);
    return ok;
}

static bool print_row(const struct gl_fabric *fabric, const char *name,
                      unsigned n_seeds, struct gl_error *err)
{
    const struct scenario *scenario = scenarios;
    struct figures sum = {0};
    struct rusage usage;

    while (strcmp(scenario->name, name) != 0)
        if (++scenario == scenarios + GL_COUNT(scenarios))
            return gl_fail(err, GL_BAD_INPUT, "no case \"%s\"", name);
    for (unsigned seed = 1; seed <= n_seeds; seed++)
        if (!measure(fabric, scenario, seed, &sum, err))
            return false;
    (void)getrusage(RUSAGE_SELF, &usage);
    printf("%-8s untold=%.2f learned=%.2f told=%.2f changes=%.1f cpu=%.2f "
           "megabytes=%ld\n",
           name, sum.untold / n_seeds, sum.learned / n_seeds,
           sum.told / n_seeds, sum.changes / n_seeds, sum.seconds,
           usage.ru_maxrss / 1024);
    return true;
}

int main(int argc, char **argv)
{
    struct gl_error err = {.message = "usage: learn FABRIC [SEEDS [CASE...]]"};
    unsigned n_seeds = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 1;
    struct gl_fabric *fabric =
        argc > 1 && n_seeds ? gl_generate(argv[1], 0, &err) : NULL;
    bool ok = fabric != NULL;

    for (int i = 3; ok && i < argc; i++)
        ok = print_row(fabric, argv[i], n_seeds, &err);
    for (size_t i = 0; ok && argc <= 3 && i + 1 < GL_COUNT(scenarios); i++)
        ok = print_row(fabric, scenarios[i].name, n_seeds, &err);
    if (!ok)
        (void)fprintf(stderr, "learn: %s\n", err.message);
    gl_fabric_free(fabric);
    return !ok;
}
