/* geolash drain and undrain: take traffic off a part, and bring it back. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/drain_lines.h"
#include "cli/loads.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "commands.h"

struct change {
    bool drains;
    const char *path;
    struct subject subject, after; /* The second borrows all but its routing. */
    struct gl_history *history;
    struct named_parts parts;
    struct gl_edit edit;
    char *addition, *new_text;
    char conf[PATH_MAX];
};

static bool load(struct change *change, struct arguments arguments,
                 json_t *report, struct gl_error *err)
{
    change->path = arguments.given[OPT_DRAIN];
    if (change->path && access(change->path, F_OK) != 0)
        arguments.given[OPT_DRAIN] = NULL;
    if (!change->path)
        assume_local_conf(&arguments, change->conf);
    if (!subject_load(&change->subject, &arguments, arguments.input, report,
                      err))
        return false;
    if (change->path)
        return true;
    change->path = change->subject.site.paths[GL_DRAIN_FILE];
    return arguments.given[OPT_DRY_RUN] ||
           site_file_has_a_place(&change->subject.site, GL_DRAIN_FILE, err);
}

/* A part that has been pulled can still be taken off the list, and one that
 * is yet to be cabled can be put on it. */
static bool find_parts(struct change *change, char **names, json_t *report,
                       struct gl_error *err)
{
    struct named_parts *parts = &change->parts;

    while (names[parts->count])
        parts->count++;
    parts->tables = &change->subject.tables;
    parts->items =
        GL_NEW(&change->subject.memory, parts->count, struct named_part);
    if (!parts->items)
        return gl_fail_memory(err, "the parts");
    for (size_t i = 0; i < parts->count; i++) {
        struct named_part *item = &parts->items[i];

        item->name = names[i];
        item->is_there =
            find_part(parts->tables, names[i], &item->part, report, err);
        if (item->is_there)
            continue;
        if (json_object_get(report, "candidates") ||
            (change->drains && !is_yet_to_come(parts->tables, names[i])))
            return false;
    }
    return true;
}

/* An operator's drain must outlast one that "watch" has made. */
static bool lists_for_good(void *parts, const char *line)
{
    return !strstr(line, WATCH_TAG) && lists_named_part(parts, line);
}

static bool draft_edit(struct change *change, struct gl_error *err)
{
    const char *old = change->subject.site.files.texts[GL_DRAIN_FILE].text;
    struct named_parts *parts = &change->parts;

    change->edit = (struct gl_edit){
        change->drains ? lists_for_good : lists_named_part, parts, ""};
    change->new_text = gl_edit_text(old, &change->edit);
    if (change->new_text && change->drains) {
        free(change->new_text);
        change->addition = lines_for(parts);
        change->edit = (struct gl_edit){.addition = change->addition};
        change->new_text =
            change->addition ? gl_edit_text(old, &change->edit) : NULL;
    }
    if (!change->new_text)
        return gl_fail_memory(err, "the drain file");
    for (size_t i = 0; i < parts->count && !change->drains; i++)
        if (!parts->items[i].is_listed)
            return gl_fail(err, GL_BAD_INPUT,
                           "%s does not list %s; give a part that is away as "
                           "its line there has it",
                           change->path, parts->items[i].name);
    return true;
}

static bool route_both(struct change *change, struct gl_error *err)
{
    struct subject *subject = &change->subject, *after = &change->after;
    struct gl_site_files files = subject->site.files;

    progress_phase("Routing", 0);
    if (!subject_survey(subject, err) || !subject_route(subject, NULL, err))
        return false;
    files.texts[GL_DRAIN_FILE] =
        (struct gl_site_text){.path = change->path, .text = change->new_text};
    *after = *subject;
    after->tables.routing = NULL;
    after->options.site =
        gl_site_parse(&files, gl_ignore_complaint, NULL, &subject->memory, err);
    change->history = gl_history_record(NULL, subject->tables.fabric,
                                        subject->tables.routing, err);
    return after->options.site && change->history &&
           subject_route(after,
                         &(struct gl_previous){
                             change->history, subject->tables.fabric,
                             subject->tables.routing, subject->options.site},
                         err) &&
           subject_fits_the_sa(after, err);
}

static bool put_figures(json_t *report, const char *key, struct change *change,
                        const struct subject *subject, struct gl_error *err)
{
    struct loads loads;

    if (!measure_loads(&loads, subject, GL_FIGURES_LOAD | GL_FIGURES_BISECTION,
                       &change->subject.memory, err))
        return false;
    put(report, key,
        json_pack("{sfsfsf}", "peak_load", loads.quality.peak_load, "bisection",
                  loads.quality.bisection, "stretch", loads.quality.stretch));
    FOR_EACH_ITEM (part, json_object_get(report, "parts")) {
        const struct named_part *item = &change->parts.items[part_index];

        if (item->is_there)
            put_real(part,
                     subject == &change->subject ? "flows_before"
                                                 : "flows_after",
                     flows_on(loads.fabric, loads.flows, item->part));
    }
    return true;
}

/* If all parts that the new file lists were pulled. */
static bool put_dependants(json_t *report, struct change *change,
                           struct gl_error *err)
{
    const struct gl_tables *tables = &change->subject.tables;
    struct gl_parts drained = change->after.options.site->drained;
    struct part *parts =
        GL_NEW(&change->subject.memory, drained.count, struct part);
    struct remains remains;
    size_t count = 0;

    remains_init(&remains, tables->fabric, &change->subject.memory);
    if (!parts || change->subject.memory.failed)
        return gl_fail_memory(err, "the parts");
    for (uint32_t i = 0; i < drained.count; i++) {
        parts[count] =
            (struct part){gl_find_switch(tables->fabric, drained.parts[i].guid),
                          drained.parts[i].port};
        count += parts[count].sw != GL_NONE;
    }
    (void)take_parts(&remains, parts, count);
    put(report, "dependants", cut_off_json(&remains, tables->topology));
    return true;
}

static bool put_effect(json_t *report, struct change *change,
                       struct gl_error *err)
{
    for (size_t i = 0; i < change->parts.count; i++) {
        const struct named_part *item = &change->parts.items[i];

        append(list_at(report, "parts"),
               item->is_there
                   ? part_json(&change->subject.tables, item->part)
                   : json_pack("{sosb}", "name", text("%s", item->name),
                               "absent", true));
    }
    return route_both(change, err) &&
           put_figures(report, "before", change, &change->subject, err) &&
           put_figures(report, "after", change, &change->after, err) &&
           put_dependants(report, change, err);
}

static void print_flows(const json_t *part)
{
    print_cable(part);
    if (json_object_get(part, "flows_after"))
        printf(": from %.0f to %.0f flows", real_at(part, "flows_before"),
               real_at(part, "flows_after"));
    else
        printf(": not in the fabric");
}

static void print_effect(const json_t *report)
{
    const json_t *before = json_object_get(report, "before");
    const json_t *after = json_object_get(report, "after");
    size_t n_dependants =
        json_array_size(json_object_get(report, "dependants"));

    print_size(report);
    print_list("Part", report, "parts", print_flows);
    print_row("Peak load", "from %.0f to %.0f flows",
              real_at(before, "peak_load"), real_at(after, "peak_load"));
    print_row("Bisection", "from %.3f to %.3f", real_at(before, "bisection"),
              real_at(after, "bisection"));
    if (n_dependants)
        print_row("Dependants",
                  "%ld %s no other way than through drained parts:",
                  COUNTED(n_dependants, "host has", "hosts have"));
    print_list("", report, "dependants", print_port);
    print_warnings(report);
}

/* Only a person at a terminal is asked. */
static bool is_wanted(const struct arguments *arguments, const char *path)
{
    char answer[16] = "";

    if (arguments->given[OPT_DRY_RUN])
        return false;
    if (arguments->given[OPT_YES] || arguments->given[OPT_JSON] ||
        !isatty(STDIN_FILENO))
        return true;
    printf("Change %s? [y/N] ", path);
    (void)fflush(stdout);
    return fgets(answer, sizeof(answer), stdin) &&
           (*answer == 'y' || *answer == 'Y');
}

static bool carry_out(struct change *change, const struct arguments *arguments,
                      json_t *report, struct gl_error *err)
{
    if (!load(change, *arguments, report, err) ||
        !find_parts(change, arguments->operands, report, err) ||
        !draft_edit(change, err) || !put_effect(report, change, err))
        return false;
    put(report, "file", text("%s", change->path));
    progress_stop();
    if (!arguments->given[OPT_JSON])
        print_effect(report);

    bool changes = (!change->drains || *change->addition) &&
                   is_wanted(arguments, text_at(report, "file"));

    put_flag(report, "changed", false);
    if (changes && !gl_edit_file(change->path, &change->edit, err))
        return false;
    put_flag(report, "changed", changes);
    put_flag(report, "ok", true);
    return true;
}

static bool run(bool drains, const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct change change = {.drains = drains};
    bool ok = carry_out(&change, arguments, report, err);

    free(change.addition);
    free(change.new_text);
    gl_history_free(change.history);
    gl_routing_free(change.after.tables.routing);
    subject_release(&change.subject);
    return ok;
}

static bool run_drain(const struct arguments *arguments, json_t *report,
                      struct gl_error *err)
{
    return run(true, arguments, report, err);
}

static bool run_undrain(const struct arguments *arguments, json_t *report,
                        struct gl_error *err)
{
    return run(false, arguments, report, err);
}

static void print(const json_t *report)
{
    if (is_true(report, "changed"))
        print_row("Changed",
                  "%s; geolash status shows when OpenSM has followed",
                  text_at(report, "file"));
    else
        print_row("Unchanged", "%s", text_at(report, "file"));
}

#define DETAILS                                                                \
    "PART is a switch's GID, GUID, LID or description, with [PORT] for a "     \
    "cable.  The\n"                                                            \
    "effect is shown first.  The file is that of --drain, or of "              \
    "geolash.drain in\n"                                                       \
    "opensm.conf, or else " GL_DEFAULT_DRAIN_FILE                              \
    " in OpenSM's cache directory.\n"
#define OPTIONS                                                                \
    (FABRIC_OPTIONS | ROUTING_OPTIONS | OPTION(OPT_DRY_RUN) | OPTION(OPT_YES))

const struct command drain_command = {
    .name = "drain",
    .operands = "FABRIC PART...",
    .summary = "Have the plugin take traffic off switches or cables",
    .details = DETAILS,
    .options = OPTIONS,
    .least_operands = 2,
    .most_operands = INT_MAX,
    .run = run_drain,
    .print = print,
};

const struct command undrain_command = {
    .name = "undrain",
    .operands = "FABRIC PART...",
    .summary = "Have the plugin bring traffic back to drained parts",
    .details = DETAILS,
    .options = OPTIONS,
    .least_operands = 2,
    .most_operands = INT_MAX,
    .run = run_undrain,
    .print = print,
};
