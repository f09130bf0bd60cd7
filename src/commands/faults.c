/* geolash faults: fail each cable and switch in turn, and rank the harm. */
#include <math.h>
#include <string.h>

#include "cli/ratings.h"
#include "cli/report.h"
#include "cli/study.h"
#include "cli/troubles.h"
#include "commands.h"

enum { MOST_SHOWN = 5 };

static json_t *parts_json(const struct gl_tables *tables,
                          const struct fault *fault)
{
    if (fault->n_parts == 1)
        return part_json(tables, *fault->parts);

    json_t *item = json_pack("{ss}", "kind", "parts");

    for (size_t i = 0; i < fault->n_parts; i++)
        append(list_at(item, "parts"), part_json(tables, fault->parts[i]));
    return item;
}

static json_t *fault_json(const struct study *study, const struct fault *fault,
                          double hosts)
{
    const struct subject *subject = &study->subject;
    json_t *item = parts_json(&subject->tables, fault);

    put_count(item, "hosts_cut_off", fault->hosts_cut_off);
    put_real(item, "traffic", fault->flows / fmax(hosts * (hosts - 1), 1));
    put_flag(item, "repaired", fault->is_repaired);
    if (fault->is_repaired)
        put_flag(item, "deadlock_free", !fault->failure);
    if (fault->failure) {
        put(item, "error", text("%s", fault->failure->message));
    } else if (fault->is_repaired) {
        put_real(item, "peak_load", fault->quality.peak_load);
        put_real(item, "bisection", fault->quality.bisection);
        put_real(item, "stretch", fault->quality.stretch);
        put_count(item, "sls_changed", fault->pairs_reassigned);
    }
    if (fault->jobs) {
        put(item, "jobs", json_incref(fault->jobs));
        put_count(item, "jobs_harmed", json_array_size(fault->jobs));
    }
    return item;
}

static void put_study(json_t *report, const struct study *study)
{
    bool safe_on_sl0 = study->subject.verdict.safe_on_sl0;

    for (size_t i = 0; i < study->n_faults; i++)
        safe_on_sl0 &=
            !study->faults[i].is_repaired || study->faults[i].safe_on_sl0;
    put_flag(report, "safe_on_sl0", safe_on_sl0);
    put_count(report, "repairs", study->n_repairs);
    put_real(report, "peak_load", study->quality.peak_load);
    put_real(report, "bisection", study->quality.bisection);
    put_flag(report, "ok",
             is_true(report, "complete") &&
                 (!study->n_faults || !study->faults[0].failure));

    const struct gl_fabric *fabric = study->subject.tables.fabric;
    json_t *faults = list_at(report, "faults");
    double hosts = 0;

    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        hosts += gl_runs_jobs(&fabric->ends[id]);
    for (size_t i = 0; i < study->n_faults; i++)
        append(faults, fault_json(study, &study->faults[i], hosts));
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct study study = {0};
    bool ok = study_faults(&study, arguments, report, err);

    if (ok)
        put_study(report, &study);
    if (ok && arguments->given[OPT_PART])
        put(report, "hosts",
            cut_off_json(study.remains, study.subject.tables.topology));
    study_release(&study);
    return ok;
}

static void print_change(const json_t *report, const json_t *fault,
                         const char *key)
{
    if (json_object_get(fault, key) && real_at(report, key) > 0)
        printf(" %+9.1f%%",
               100 * (real_at(fault, key) / real_at(report, key) - 1));
    else
        printf(" %10s", json_object_get(fault, "error") ? "UNSAFE" : "-");
}

static void print_fault(const json_t *report, const json_t *fault)
{
    printf("%13ld %7.2f%%", count_at(fault, "hosts_cut_off"),
           100 * real_at(fault, "traffic"));
    print_change(report, fault, "peak_load");
    print_change(report, fault, "bisection");
    printf("  ");
    print_cable(fault);
    FOR_SOME_ITEMS (job, json_object_get(fault, "jobs"), MOST_SHOWN)
        if (*text_at(job, "id"))
            printf("%s%s", job_index ? ", " : "; harms job ",
                   text_at(job, "id"));
        else
            printf("%s%ld", job_index ? ", " : "; harms job ",
                   count_at(job, "number"));
    if (count_at(fault, "jobs_harmed") > MOST_SHOWN)
        printf(" and %ld more", count_at(fault, "jobs_harmed") - MOST_SHOWN);
    putchar('\n');
}

/* The faults with the highest 'key', of one kind or with "" of any. */
static void print_worst(const json_t *report, const char *kind, const char *key,
                        const char *heading)
{
    json_t *left = json_copy(json_object_get(report, "faults"));

    for (unsigned shown = 0; shown < MOST_SHOWN; shown++) {
        size_t worst = 0;
        double most = 0;

        FOR_EACH_ITEM (fault, left) {
            if (strstr(text_at(fault, "kind"), kind) &&
                real_at(fault, key) > most) {
                most = real_at(fault, key);
                worst = fault_index;
            }
        }
        if (most <= 0)
            break;
        if (!shown)
            printf("\nHosts cut off  Traffic  Peak load  Bisection  %s\n",
                   heading);
        print_fault(report, json_array_get(left, worst));
        (void)json_array_remove(left, worst);
    }
    json_decref(left);
}

static void print_one(const json_t *report, const json_t *fault)
{
    if (json_object_get(fault, "parts")) {
        print_list("Parts", fault, "parts", print_cable);
        print_row("Together", "%.2f%% of all flows use one or more",
                  100 * real_at(fault, "traffic"));
    } else {
        print_label("Part");
        print_cable(fault);
        printf(", which %.2f%% of all flows use\n",
               100 * real_at(fault, "traffic"));
    }
    print_row("Cut off", "%ld %s",
              COUNTED(count_at(fault, "hosts_cut_off"), "host", "hosts"));
    FOR_EACH_ITEM (host, json_object_get(report, "hosts")) {
        print_label("");
        print_port(host);
        putchar('\n');
    }
    if (!json_object_get(fault, "peak_load"))
        return;
    print_row("Peak load", "from %.0f to %.0f flows",
              real_at(report, "peak_load"), real_at(fault, "peak_load"));
    print_row("Bisection", "from %.3f to %.3f", real_at(report, "bisection"),
              real_at(fault, "bisection"));
    print_list("Jobs", fault, "jobs", print_job);
}

static void print(const json_t *report)
{
    const json_t *faults = json_object_get(report, "faults");
    long n_faults = (long)json_array_size(faults);
    bool is_one = json_object_get(report, "hosts");

    print_size(report);
    if (is_one)
        print_one(report, json_array_get(faults, 0));
    else
        print_row("Faults",
                  "%ld tried; the worst are below, and --json lists all",
                  n_faults);
    if (count_at(report, "repairs") < n_faults)
        print_row("Repairs", "worked out for %ld; --repairs %ld does all",
                  count_at(report, "repairs"), n_faults);
    print_warnings(report);
    if (!is_true(report, "complete"))
        print_row("Verdict", INCOMPLETE);
    else if (!is_true(report, "ok"))
        print_row("Verdict", "UNSAFE: %s",
                  text_at(json_array_get(faults, 0), "error"));
    else if (count_at(report, "repairs"))
        print_row(
            "Verdict", "%s repair is deadlock-free%s", is_one ? "the" : "each",
            is_true(report, "safe_on_sl0") ? ""
                                           : " for clients that ask the SA");
    if (is_one)
        return;
    print_worst(report, "", "hosts_cut_off", "Parts, by hosts cut off");
    print_worst(report, "", "jobs_harmed", "Parts, by jobs harmed");
    print_worst(report, "switch", "peak_load", "Switches, by peak load");
    print_worst(report, "cable", "peak_load", "Cables, by peak load");
}

const struct command faults_command = {
    .name = "faults",
    .operands = "FABRIC",
    .summary = "Fail each cable and switch in turn, and rank them by the harm",
    .details = "Faults rank by the hosts cut off, then by the peak load after "
               "a repair that\nkeeps every SL.  On a large fabric only the "
               "busiest parts get that repair.\n",
    .options = FABRIC_OPTIONS | ROUTING_OPTIONS | OPTION(OPT_REPAIRS) |
               OPTION(OPT_PART),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .print = print,
};
