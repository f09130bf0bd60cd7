/* geolash route: what would the engine do on this fabric? */
#include <time.h>

#include "cli/inspect.h"
#include "cli/opensm_conf.h"
#include "cli/progress.h"
#include "cli/ratings.h"
#include "cli/report.h"
#include "cli/vl_change.h"
#include "commands.h"
#include "io/dump.h"

static double seconds_now(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void advise(json_t *report, const struct subject *subject)
{
    const struct gl_route_report *how = &subject->report;

    if (subject->options.max_sls > 1 && how->stretch > 1 &&
        how->vls_for_shortest > subject->options.vls)
        WARN(report,
             "some paths are not shortest; with %u SLs and VLs all would be, "
             "but " MAX_OP_VLS_COST,
             how->vls_for_shortest);
    if (subject->options.max_sls > 1 && how->stretch > 1 &&
        how->folded_vls_for_shortest && !subject->options.may_fold)
        WARN(report, "with --qos (qos TRUE), %u VLs would give shortest paths",
             how->folded_vls_for_shortest);
    if (subject->tables.routing->n_classes < subject->options.classes)
        WARN(report,
             "only %u of the %u classes fit; each needs a VL of its own",
             subject->tables.routing->n_classes, subject->options.classes);
}

static void warn_of_vl_change(json_t *report, const struct subject *subject,
                              const struct arguments *arguments)
{
    const struct live *live = &subject->live;
    json_t *warning = arguments->given[OPT_VLS]
                          ? vl_change_text(live, "a max_op_vls to match --vls",
                                           arguments->number[OPT_VLS])
                          : max_op_vls_text(live, subject->site.settings);

    if (warning)
        append(list_at(report, "warnings"), warning);
}

static bool write_tables(const struct subject *subject, const char *directory,
                         json_t *report, struct gl_error *err)
{
    const struct gl_dump_source source = {
        subject->tables.topology, subject->tables.fabric,
        subject->tables.routing, subject->hops->matrix};

    progress_phase("Writing the tables", 0);
    put(report, "output", text("%s", directory));
    return gl_dump_write(directory, &source, err);
}

static bool route(struct subject *subject, const struct arguments *arguments,
                  json_t *report, struct gl_error *err)
{
    const char *directory = arguments->given[OPT_OUTPUT];
    char shape[256];

    if (!subject_load(subject, arguments, arguments->input, report, err))
        return false;
    if (arguments->given[OPT_LIVE])
        warn_of_vl_change(report, subject, arguments);
    put_flag(report, "deadlock_free", false);
    progress_phase("Routing", 0);

    double start = seconds_now();

    if (!subject_survey(subject, err) || !subject_route(subject, NULL, err))
        return false;
    put_real(report, "seconds", seconds_now() - start);
    gl_shape_describe(subject->shape, shape, sizeof(shape));
    put(report, "shape", json_string(shape));
    advise(report, subject);
    if (!put_inspection(report, subject, arguments, err))
        return false;
    return !directory || write_tables(subject, directory, report, err);
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct subject subject = {0};
    bool ok = route(&subject, arguments, report, err);

    subject_release(&subject);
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
                  : "not safe for UCX, NCCL and Open MPI; leave out --sls");
    print_quality(report);
    print_ratings(report);
    if (*text_at(report, "output"))
        print_row("Tables", "in %s", text_at(report, "output"));
    print_warnings(report);
    print_row("Verdict", "%s", text_at(report, "verdict"));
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
