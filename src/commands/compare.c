/* geolash compare: what differs between two fabrics, or two sets of tables? */
#include "base/util.h"
#include "cli/cabling.h"
#include "cli/inspect.h"
#include "cli/report.h"
#include "cli/troubles.h"
#include "commands.h"

static const char *const side_keys[] = {"before", "after"};

static bool load_side(struct subject *subject,
                      const struct arguments *arguments, const char *source,
                      bool with_tables, json_t *side, struct gl_error *err)
{
    put(side, "source", text("%s", source ? source : "--live"));
    if (!with_tables)
        return subject_load(subject, arguments, source, side, err);
    if (!subject_read_or_route(subject, arguments, source, side, err))
        return false;
    put(side, "tables",
        json_string(subject->was_read ? "in force" : "geolash"));
    return put_inspection(side, subject, arguments, err);
}

static bool compare(struct subject *subjects, const struct arguments *arguments,
                    json_t *report, struct gl_error *err)
{
    const char *sources[] = {arguments->input, *arguments->operands};

    if (arguments->live_is_last) {
        sources[0] = sources[1];
        sources[1] = NULL;
    }

    bool with_tables = arguments->given[OPT_TABLES] || is_folder(sources[0]) ||
                       is_folder(sources[1]);
    json_t *side = NULL;

    (void)list_at(report, "warnings");
    for (int i = 0; i < 2; i++) {
        put(report, side_keys[i], side = json_object());
        if (!load_side(&subjects[i], arguments, sources[i], with_tables, side,
                       err))
            return false;
        FOR_EACH_ITEM (warning, json_object_get(side, "warnings"))
            WARN(report, "%s: %s", text_at(side, "source"),
                 json_string_value(warning));
    }
    if (!put_differences(report, &subjects[0].tables, &subjects[1].tables,
                         arguments->given[OPT_BY_NAME], err))
        return false;
    put_flag(report, "ok",
             !count_at(report, "differences") && is_true(side, "complete") &&
                 (!with_tables || is_true(side, "ok")));
    return true;
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct subject subjects[2] = {0};
    bool ok = compare(subjects, arguments, report, err);

    subject_release(&subjects[0]);
    subject_release(&subjects[1]);
    return ok;
}

static void print_cell(const json_t *value, int decimals)
{
    if (json_is_number(value))
        printf(" %10.*f", decimals, json_number_value(value));
    else if (json_is_boolean(value))
        printf(" %10s", json_is_true(value) ? "yes" : "no");
    else
        printf(" %10s", "-");
}

static void print_figure(const char *label, const json_t *before,
                         const json_t *after, const char *key, int decimals)
{
    const json_t *a = json_object_get(before, key),
                 *b = json_object_get(after, key);

    if (!a && !b)
        return;
    printf("%-20s", label);
    print_cell(a, decimals);
    print_cell(b, decimals);
    if (json_is_real(a) && json_is_real(b) && json_real_value(a) > 0)
        printf(" %+8.1f%%",
               100 * (json_real_value(b) / json_real_value(a) - 1));
    putchar('\n');
}

static void print_figures(const json_t *before, const json_t *after)
{
    static const struct {
        const char *label, *key;
        int decimals;
    } figures[] = {
        {"Safe on SL 0", "safe_on_sl0", 0},
        {"SLs", "sls", 0},
        {"VLs", "vls", 0},
        {"Longest path", "longest_path", 0},
        {"Stretch", "stretch", 3},
        {"Peak load", "peak_load", 0},
        {"Load over bound", "load_over_bound", 2},
        {"Bisection", "bisection", 3},
        {"Shift", "shift", 3},
        {"Shift worst", "shift_worst", 2},
        {"Jobs", "job_speed", 3},
    };

    printf("\n%-20s %10s %10s %9s\n", "", "A", "B", "Change");
    for (size_t i = 0; i < GL_COUNT(figures); i++)
        print_figure(figures[i].label, before, after, figures[i].key,
                     figures[i].decimals);
    if (count_at(before, "lmc") || count_at(after, "lmc"))
        print_figure("Disjoint paths", before, after, "disjoint", 3);
    FOR_EACH_ITEM (role, json_object_get(before, "roles"))
        FOR_EACH_ITEM (twin, json_object_get(after, "roles"))
            if (json_equal(json_object_get(role, "role"),
                           json_object_get(twin, "role")))
                print_figure(text_at(role, "role"), role, twin, "speed", 3);
    putchar('\n');
    print_row("Tables A", "%s", text_at(before, "verdict"));
    print_row("Tables B", "%s", text_at(after, "verdict"));

    const json_t *audited = *text_at(before, "scope") ? before : after;

    if (*text_at(audited, "scope"))
        print_row("Scope", "%s", text_at(audited, "scope"));
}

static void print(const json_t *report)
{
    const json_t *before = json_object_get(report, "before");
    const json_t *after = json_object_get(report, "after");

    for (int i = 0; i < 2; i++) {
        const json_t *side = i ? after : before;

        print_row(i ? "B" : "A", "%s%s", text_at(side, "source"),
                  json_object_get(side, "plan") ? ", as geolash would route it"
                                                : "");
        print_size(side);
    }
    print_differences(report);
    if (json_object_get(after, "tables"))
        print_figures(before, after);
    print_warnings(report);
    if (count_at(report, "differences"))
        print_row("Cabling", "%ld %s",
                  COUNTED(count_at(report, "differences"), "difference",
                          "differences"));
    else
        print_row("Cabling", "%s",
                  is_true(after, "complete") ? "the same" : INCOMPLETE);
}

const struct command compare_command = {
    .name = "compare",
    .operands = "A B",
    .summary =
        "List what changed between two fabrics, or rate two sets of tables",
    .details = "Each is a FABRIC or a folder of tables, the earlier first.  "
               "With a folder or\n"
               "--tables, the figures stand side by side, and a file is routed "
               "as the plugin\n"
               "would.  The exit status is 1 if the cabling differs or B's "
               "tables fail.\n",
    .options = FABRIC_OPTIONS | ROUTING_OPTIONS | OPTION(OPT_TABLES) |
               OPTION(OPT_BY_NAME) | OPTION(OPT_CLIENTS_ASK),
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
    .print = print,
};
