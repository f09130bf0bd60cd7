/* geolash check: are the tables of any engine safe? */
#include "cli/inspect.h"
#include "cli/ratings.h"
#include "cli/report.h"
#include "commands.h"

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct subject subject = {0};
    bool ok =
        subject_read(&subject, arguments, arguments->input, report, err) &&
        put_inspection(report, &subject, arguments, err);

    subject_release(&subject);
    return ok;
}

static void print_loop(const json_t *report)
{
    const json_t *loop = json_object_get(report, "credit_loop");
    const char *traffic = text_at(report, "credit_loop_traffic");

    if (!json_array_size(loop) && !is_true(report, "ok")) {
        loop = json_object_get(report, "credit_loop_on_sl0");
        traffic = "hosts that send on SL 0";
    }
    if (json_array_size(loop))
        print_row("Credit loop", "of %zu links, among %s",
                  json_array_size(loop), traffic);
    print_hops(loop);
}

static void print_ranges(const char *before, const json_t *sls)
{
    FOR_EACH_ITEM (sl, sls) {
        json_int_t value = json_integer_value(sl);
        bool follows =
            sl_index &&
            json_integer_value(json_array_get(sls, sl_index - 1)) == value - 1;

        if (!follows)
            printf("%s%lld", sl_index ? ", " : before, value);
        else if (json_integer_value(json_array_get(sls, sl_index + 1)) !=
                 value + 1)
            printf("-%lld", value);
    }
}

static void print_fixed_sls(const json_t *report)
{
    const json_t *sls = json_object_get(report, "safe_fixed_sls");

    print_label("Fixed SL");
    if (!is_true(report, "safe_on_sl0"))
        printf("not safe on SL 0, which UCX, NCCL and Open MPI use%s",
               json_array_size(sls) ? "; " : "");
    if (is_true(report, "safe_on_any_sl")) {
        sls = json_object_get(report, "dropped_fixed_sls");
        printf("safe on any SL");
        print_ranges("; no VL carries SL ", sls);
    } else {
        print_ranges("safe on SL ", sls);
    }
    if (json_array_size(sls))
        printf(", given %ld %s",
               COUNTED(count_at(report, "vls_available"), "VL", "VLs"));
    putchar('\n');
}

static void print(const json_t *report)
{
    print_size(report);
    print_label("Lanes");
    print_lanes(report);
    printf("; %ld multicast %s\n",
           COUNTED(count_at(report, "multicast_groups"), "group", "groups"));
    print_fixed_sls(report);
    print_quality(report);
    print_ratings(report);
    if (count_at(report, "unreachable_between_hosts")) {
        print_row("Unreachable", "%ld %s of a switch and a LID, such as",
                  COUNTED(count_at(report, "unreachable"), "pair", "pairs"));
        print_list("", report, "unreachable_examples", print_text);
    }
    if (count_at(report, "drops"))
        print_row(
            "Dropped", "%ld SL2VL %s a VL that the port lacks, such as",
            COUNTED(count_at(report, "drops"), "entry names", "entries name"));
    print_list("", report, "drop_examples", print_text);
    print_loop(report);
    print_warnings(report);
    print_row("Scope", "%s", text_at(report, "scope"));
    print_row("Verdict", "%s", text_at(report, "verdict"));
}

const struct command check_command = {
    .name = "check",
    .operands = "DIR",
    .summary = "Audit the tables of any routing engine",
    .details = "DIR holds the dumps that OpenSM writes with log_flags 0x43, or "
               "those of\ngeolash route -o.  With --live instead, the switches "
               "and the SA are asked.\n",
    .options = FABRIC_OPTIONS | OPTION(OPT_VLS) | OPTION(OPT_CLIENTS_ASK) |
               OPTION(OPT_CONFIG) | DEMAND_OPTIONS,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .print = print,
};
