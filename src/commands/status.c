/* geolash status: are the plugin's tables in force, and what needs care? */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "accept.h"
#include "base/util.h"
#include "cli/opensm_conf.h"
#include "cli/ratings.h"
#include "cli/report.h"
#include "commands.h"
#include "metrics.h"
#include "state/status.h"

enum { LATEST_EVENTS = 5 };

/* Whoever wrote the file, only printable text reaches the terminal.  Jansson
 * bounds the depth. */
static void clean(json_t *value)
{
    const char *key;
    json_t *member;

    if (json_is_string(value)) {
        json_t *printable = text("%s", json_string_value(value));

        (void)json_string_set(value, json_string_value(printable));
        json_decref(printable);
    }
    FOR_EACH_ITEM (item, value)
        clean(item);
    json_object_foreach (value, key, member)
        clean(member);
    if (json_is_string(json_object_get(value, "description")))
        put(value, "name", json_incref(json_object_get(value, "description")));
}

static bool is_healthy(const char *verdict)
{
    return strcmp(verdict, GL_VERDICT_GOOD) == 0 ||
           strcmp(verdict, GL_VERDICT_STANDBY) == 0 ||
           strcmp(verdict, GL_VERDICT_NO_SWITCHES) == 0;
}

/* Nobody vouches for the tables any more. */
static void withdraw_verdict(json_t *status, enum gl_writer writer)
{
    bool has_stopped = writer == GL_WRITER_STOPPED;

    put(status, "last_verdict", text("%s", text_at(status, "verdict")));
    put(status, "verdict",
        json_string(has_stopped ? GL_VERDICT_STOPPED : GL_VERDICT_STALLED));
    put(status, "error",
        has_stopped
            ? text("the OpenSM that wrote this file has stopped, cannot write "
                   "it, or now runs without this release of geolash; start it, "
                   "or remove the file if that port is to have no subnet "
                   "manager")
            : text("OpenSM has made no progress for %d s: it is frozen, a "
                   "sweep is stuck, or its cache directory hangs; see its log, "
                   "and restart it or let a standby take over",
                   GL_STALL));
    FOR_EACH_ITEM (part, json_object_get(status, "drained"))
        put_flag(part, "safe_to_unplug", false);
}

static bool is_of_lost_switch(const json_t *status, const json_t *end)
{
    FOR_EACH_ITEM (lost, json_object_get(status, "lost_switches"))
        if (strcmp(text_at(lost, "guid"), text_at(end, "guid")) == 0)
            return true;
    return false;
}

/* A lost switch stands for its cables.  A cable without ports is one that the
 * shape suggests, and that was never seen or has been accepted as gone. */
static void sort_out_cables(json_t *status)
{
    json_t *lost = list_at(status, "lost_cables");
    size_t n_gaps = 0;

    FOR_EACH_ITEM (cable, json_object_get(status, "missing_links")) {
        const json_t *from = json_object_get(cable, "from"),
                     *to = json_object_get(cable, "to");

        if (!count_at(from, "port"))
            n_gaps++;
        else if (!is_of_lost_switch(status, from) &&
                 !is_of_lost_switch(status, to))
            append(lost, json_incref(cable));
    }
    put_count(status, "gaps", n_gaps);
}

static bool load(const char *path, json_t *all, bool accepts,
                 struct gl_error *err)
{
    enum gl_writer writer;
    json_t *status = gl_status_read(path, &writer, err);

    if (!status)
        return false;
    append(all, status);
    if (count_at(status, "version") != GL_STATUS_VERSION ||
        !*text_at(status, "verdict") || count_at(status, "time") <= 0)
        return gl_fail(err, GL_BAD_INPUT,
                       "%s is not a status file of version %d; use the geolash "
                       "command that came with the plugin",
                       path, GL_STATUS_VERSION);
    clean(status);
    sort_out_cables(status);
    if (writer != GL_WRITER_RUNS)
        withdraw_verdict(status, writer);
    put(status, "file", text("%s", path));
    put(status, "age", json_integer(time(NULL) - count_at(status, "time")));
    put_flag(status, "ok", is_healthy(text_at(status, "verdict")));
    return !accepts || (accept_present_state(status, path, err) &&
                        !json_array_remove(all, json_array_size(all) - 1) &&
                        load(path, all, false, err));
}

static int is_status_file(const struct dirent *entry)
{
    return !fnmatch(GL_STATUS_PREFIX "*" GL_STATUS_SUFFIX, entry->d_name, 0);
}

static bool load_all(const char *place, json_t *all, bool accepts,
                     struct gl_error *err)
{
    struct dirent **entries;
    int count = scandir(place, &entries, is_status_file, alphasort);
    bool ok = true;

    if (count < 0 && errno == ENOTDIR)
        return load(place, all, accepts, err);
    if (count < 0)
        return gl_fail(err, GL_BAD_INPUT,
                       "%s: %s; name OpenSM's cache directory", place,
                       strerror(errno));
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];

        (void)snprintf(path, sizeof(path), "%s/%s", place, entries[i]->d_name);
        ok = ok && load(path, all, accepts, err);
        free(entries[i]);
    }
    free(entries);
    return count ? ok
                 : gl_fail(err, GL_BAD_INPUT,
                           "no status file in %s: the plugin has not routed "
                           "from there; run geolash doctor",
                           place);
}

/* The worst subnet manager's status is on top, the rest under "others". */
static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    json_t *all = json_array();
    bool as_metrics =
        arguments->given[OPT_PROMETHEUS] && !arguments->given[OPT_JSON];
    size_t worst = 0;

    if (!load_all(arguments->input ? arguments->input : cache_directory(), all,
                  arguments->given[OPT_ACCEPT], err)) {
        json_decref(all);
        if (as_metrics) /* An alert on a metric that is absent never fires. */
            print_unknown_health();
        return false;
    }
    FOR_EACH_ITEM (status, all) {
        if (!is_true(status, "ok") && is_true(json_array_get(all, worst), "ok"))
            worst = status_index;
    }
    (void)json_object_update(report, json_array_get(all, worst));
    (void)json_array_remove(all, worst);
    put(report, "others", all);
    if (arguments->given[OPT_VERBOSE] && !arguments->given[OPT_JSON])
        put_flag(report, "verbose", true);
    if (as_metrics)
        put_flag(report, "as_metrics", true);
    return true;
}

static void print_age(long seconds)
{
    static const struct {
        const char *one, *many;
        long seconds;
    } units[] = {{"day", "days", 86400},
                 {"hour", "hours", 3600},
                 {"minute", "minutes", 60},
                 {"second", "seconds", 1}};
    size_t unit = 0;

    while (unit + 1 < GL_COUNT(units) && seconds < 2 * units[unit].seconds)
        unit++;
    printf("%ld %s", COUNTED(seconds / units[unit].seconds, units[unit].one,
                             units[unit].many));
}

static void print_names(const json_t *list)
{
    FOR_SOME_ITEMS (item, list, MOST_LISTED) {
        printf("%s", item_index ? ", " : "");
        print_port(item);
    }
    if (json_array_size(list) > MOST_LISTED)
        printf(" and %zu more", json_array_size(list) - MOST_LISTED);
}

static void print_lost_switch(const json_t *lost)
{
    const json_t *hosts = json_object_get(lost, "hosts");

    printf("switch \"%s\" (%s)", text_at(lost, "name"), text_at(lost, "guid"));
    if (json_array_size(hosts))
        printf(", with %ld host %s: ",
               COUNTED(json_array_size(hosts), "port", "ports"));
    print_names(hosts);
}

static void print_drained(const json_t *part)
{
    const json_t *dependants = json_object_get(part, "dependants");

    print_port(part);
    if (strcmp(text_at(part, "reason"), "flapping") == 0)
        printf(", which keeps failing");
    if (!is_true(part, "present"))
        printf(": away");
    else if (is_true(part, "safe_to_unplug"))
        printf(": safe to unplug");
    else
        printf(": NOT safe to unplug%s",
               json_array_size(dependants) ? "; needed by " : "");
    print_names(dependants);
}

static void print_slower(const json_t *link)
{
    print_cable(link);
    printf(": %.0f of %.0f Gb/s", real_at(link, "gbps"),
           real_at(link, "was_gbps"));
}

static void print_damage(const json_t *status)
{
    print_list("Lost", status, "lost_switches", print_lost_switch);
    print_list("Missing", status, "lost_cables", print_cable);
    print_list("Lost host", status, "lost_ports", print_cable);
    print_list("Slower", status, "slower_links", print_slower);
    if (count_at(status, "gaps"))
        print_row("Gaps",
                  "%ld in the shape, taken for normal; geolash shape --live "
                  "lists them",
                  count_at(status, "gaps"));
}

static void print_jobs(const json_t *status)
{
    if (count_at(status, "jobs"))
        print_row("Jobs", "%ld", count_at(status, "jobs"));
    print_slowest_jobs(json_object_get(status, "job_list"));
}

static void print_audited(const json_t *sw)
{
    print_port(sw);
    printf(count_at(sw, "time") ? ", " : ", not yet");
    if (count_at(sw, "time")) {
        print_age(time(NULL) - count_at(sw, "time"));
        printf(" ago");
    }
    putchar('\n');
}

static void print_audit(const json_t *audit, bool in_full)
{
    const json_t *switches = json_object_get(audit, "switches"),
                 *oldest = json_array_get(switches, 0);

    if (!oldest)
        return;
    FOR_EACH_ITEM (sw, switches)
        if (count_at(sw, "time") < count_at(oldest, "time"))
            oldest = sw;
    print_label("Audit");
    printf("%ld %s; read longest ago: ", COUNTED(count_at(audit, "differences"),
                                                 "difference", "differences"));
    print_audited(oldest);
    FOR_EACH_ITEM (sw, in_full ? switches : NULL) {
        print_label("");
        print_audited(sw);
    }
}

static void print_events(const json_t *events, bool in_full)
{
    size_t count = json_array_size(events);
    size_t first = in_full ? 0 : count - GL_MIN(count, LATEST_EVENTS);

    for (size_t i = first; i < count; i++) {
        const json_t *event = json_array_get(events, i);
        time_t when = count_at(event, "time");
        struct tm parts;
        char date[32];

        if (!localtime_r(&when, &parts) ||
            !strftime(date, sizeof(date), "%F %T", &parts))
            *date = '\0';
        print_row(i == first ? "Events" : "", "%s  %s", date,
                  text_at(event, "text"));
    }
}

static void print_update(const json_t *update)
{
    const char *kind;
    json_t *count, *packets = json_object_get(update, "packets");
    long total = 0;

    json_object_foreach (packets, kind, count)
        total += (long)json_integer_value(count);
    if (total)
        print_row("Update", "%ld %s and %ld %s, in %.2f s",
                  COUNTED(count_at(update, "stages"), "stage", "stages"),
                  COUNTED(total, "packet", "packets"),
                  real_at(update, "done_after"));
}

static void print_status(const json_t *status, bool in_full)
{
    print_row("SM port", "%s", text_at(status, "sm_port"));
    print_row("Verdict", "%s%s%s", text_at(status, "verdict"),
              *text_at(status, "error") ? ": " : "", text_at(status, "error"));
    print_label("Age");
    print_age(count_at(status, "age"));
    putchar('\n');
    if (*text_at(status, "shape")) {
        print_size(status);
        print_row("Shape", "%s", text_at(status, "shape"));
        print_plan(status);
        print_row("Fixed SL", "%s on %s",
                  is_true(status, "safe_on_sl0") ? "safe" : "not safe",
                  is_true(status, "safe_on_any_sl") ? "any SL" : "SL 0");
    }
    print_jobs(status);
    print_update(json_object_get(status, "update"));
    print_audit(json_object_get(status, "audit"), in_full);
    print_damage(status);
    print_list("Drained", status, "drained", print_drained);
    print_events(json_object_get(status, "events"), in_full);
    print_warnings(status);
}

static void print(const json_t *report)
{
    if (is_true(report, "as_metrics")) {
        print_metrics(report);
        return;
    }
    print_status(report, is_true(report, "verbose"));
    FOR_EACH_ITEM (status, json_object_get(report, "others")) {
        putchar('\n');
        print_status(status, is_true(report, "verbose"));
    }
}

const struct command status_command = {
    .name = "status",
    .operands = "[DIR|FILE]",
    .summary = "Report the plugin's present state, for monitoring",
    .details = "DIR is OpenSM's cache directory: by default $OSM_CACHE_DIR, or "
               "else\n/var/cache/opensm.  It has a status file for each subnet "
               "manager.\n",
    .options =
        OPTION(OPT_PROMETHEUS) | OPTION(OPT_ACCEPT) | OPTION(OPT_VERBOSE),
    .most_operands = 1,
    .run = run,
    .print = print,
};
