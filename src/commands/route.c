/* geolash route: what would the engine do on this fabric? */
#include <time.h>

#include "cli/plan.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "commands.h"
#include "io/dump.h"

static double seconds_now(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void advise(json_t *report, const struct plan *plan)
{
    const struct gl_route_report *how = &plan->report;

    if (how->stretch > 1 && how->vls_for_shortest > plan->options.vls)
        WARN(report, "some paths are not shortest; with %u VLs%s all would be",
             how->vls_for_shortest,
             plan->options.max_sls ? " and no --sls" : "");
    if (how->stretch > 1 && how->folded_vls_for_shortest &&
        !plan->options.may_fold)
        WARN(report, "with --qos (qos TRUE), %u VLs would give shortest paths",
             how->folded_vls_for_shortest);
    if (plan->routing->n_classes < plan->options.classes)
        WARN(report,
             "only %u of the %u classes fit; each needs a VL of its own",
             plan->routing->n_classes, plan->options.classes);
}

static void put_routing(json_t *report, const struct plan *plan)
{
    static const char *const folds[] = {
        [GL_FOLD_BY_AXIS] = "axis", [GL_FOLD_BY_TURN] = "turn"};
    uint32_t islands =
        count_islands(plan->topology, plan->fabric, plan->hops->n_islands);
    char shape[256];

    gl_shape_describe(plan->shape, shape, sizeof(shape));
    put(report, "shape", json_string(shape));
    put(report, "plan", json_string(plan->report.plan));
    put_count(report, "sls", plan->report.n_sls);
    put_count(report, "vls", plan->report.n_vls);
    put_count(report, "vls_available", plan->options.vls);
    put_count(report, "classes", plan->routing->n_classes);
    put(report, "fold", json_pack("s?", folds[plan->routing->fold]));
    put_count(report, "islands", islands);
    put_flag(report, "deadlock_free", true);
    put_flag(report, "safe_on_sl0", plan->verdict.safe_on_sl0);
    put_flag(report, "safe_on_any_sl", plan->routing->safe_on_any_sl);
    put_flag(report, "ok", islands <= 1);
    advise(report, plan);
}

static bool write_tables(const struct plan *plan, const char *directory,
                         json_t *report, struct gl_error *err)
{
    const struct gl_dump_source source = {plan->topology, plan->fabric,
                                          plan->routing, plan->hops->matrix};

    progress_phase("Writing the tables", 0);
    put(report, "output", text("%s", directory));
    return gl_dump_write(directory, &source, err);
}

static bool route(struct plan *plan, const struct arguments *arguments,
                  json_t *report, struct gl_error *err)
{
    const char *directory = arguments->given[OPT_OUTPUT];
    struct gl_quality quality;

    if (!plan_load(plan, arguments, err))
        return false;
    put_size(report, plan->topology, plan->fabric);
    put_flag(report, "deadlock_free", false);
    progress_phase("Routing", 0);

    double start = seconds_now();

    if (!plan_survey(plan, err) || !plan_route(plan, NULL, err))
        return false;
    put_real(report, "seconds", seconds_now() - start);
    put_routing(report, plan);
    progress_phase("Measuring the routes", 0);
    if (!gl_measure(plan->fabric, plan->routing,
                    GL_FIGURES_LOAD | GL_FIGURES_BANDWIDTH |
                        GL_FIGURES_MULTIPATH,
                    plan->options.threads, &quality, NULL, err))
        return false;
    put_quality(report, &quality);
    return !directory || write_tables(plan, directory, report, err);
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct plan plan = {0};
    bool ok = route(&plan, arguments, report, err);

    plan_release(&plan);
    return ok;
}

static void print(const json_t *report)
{
    print_size(report);
    if (!count_at(report, "switches") && is_true(report, "ok")) {
        print_row("Verdict", "deadlock-free: without a switch, nothing is "
                             "routed");
        return;
    }
    print_row("Shape", "%s", text_at(report, "shape"));
    print_plan(report);
    print_row("Fixed SL", "%s",
              is_true(report, "safe_on_any_sl") ? "safe on any SL"
              : is_true(report, "safe_on_sl0")
                  ? "safe on SL 0"
                  : "not safe; UCX, NCCL and Open MPI need --sls 1");
    print_quality(report);
    if (*text_at(report, "output"))
        print_row("Tables", "in %s", text_at(report, "output"));
    print_warnings(report);
    if (is_true(report, "ok"))
        print_row("Verdict", "deadlock-free");
    else
        print_row("Verdict",
                  "UNROUTABLE: no cable joins the %ld islands; each is "
                  "deadlock-free",
                  count_at(report, "islands"));
}

const struct command route_command = {
    .name = "route",
    .operands = "FABRIC",
    .summary = "Route a fabric as the plugin would, and rate the routes",
    .details = "With -o, the tables go into a directory, in the formats of "
               "OpenSM's dumps\nand of ibdmchk.\n",
    .options = FABRIC_OPTIONS | ROUTING_OPTIONS | OPTION(OPT_OUTPUT),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .print = print,
};
