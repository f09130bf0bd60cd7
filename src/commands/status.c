/* geolash status: how did the plugin's last routing go? */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/util.h"
#include "cli/opensm_conf.h"
#include "cli/report.h"
#include "commands.h"
#include "state/status.h"

static void clean_text(json_t *value)
{
    if (json_is_string(value)) {
        json_t *clean = text("%s", json_string_value(value));

        (void)json_string_set(value, json_string_value(clean));
        json_decref(clean);
    }
}

static void name_end(json_t *end)
{
    clean_text(json_object_get(end, "guid"));
    put(end, "name", text("%s", text_at(end, "description")));
}

/* Whoever wrote the file, only printable text reaches the terminal. */
static void clean_status(json_t *status)
{
    const char *key;
    json_t *value;

    json_object_foreach (status, key, value)
        clean_text(value);
    FOR_EACH_ITEM (warning, json_object_get(status, "warnings")) {
        clean_text(warning);
    }
    FOR_EACH_ITEM (cable, json_object_get(status, "missing_links")) {
        name_end(json_object_get(cable, "from"));
        name_end(json_object_get(cable, "to"));
    }
}

static bool load(const char *path, json_t *all, struct gl_error *err)
{
    json_error_t problem;
    json_t *status = json_load_file(path, 0, &problem);

    if (!status && problem.line < 1)
        return gl_fail(err, GL_BAD_INPUT, "%s", problem.text);
    if (!status)
        return gl_fail(err, GL_BAD_INPUT, "%s: line %d: %s", path, problem.line,
                       problem.text);
    append(all, status);
    if (count_at(status, "version") != GL_STATUS_VERSION ||
        !*text_at(status, "verdict") || count_at(status, "time") <= 0)
        return gl_fail(err, GL_BAD_INPUT,
                       "%s is not a status file of version %d; use the geolash "
                       "command that came with the plugin",
                       path, GL_STATUS_VERSION);
    clean_status(status);
    put(status, "file", text("%s", path));
    put(status, "age", json_integer(time(NULL) - count_at(status, "time")));
    put_flag(status, "ok",
             strcmp(text_at(status, "verdict"), GL_VERDICT_GOOD) == 0);
    return true;
}

static int is_status_file(const struct dirent *entry)
{
    return !fnmatch(GL_STATUS_PREFIX "*" GL_STATUS_SUFFIX, entry->d_name, 0);
}

static bool load_all(const char *place, json_t *all, struct gl_error *err)
{
    struct dirent **entries;
    int count = scandir(place, &entries, is_status_file, alphasort);
    bool ok = true;

    if (count < 0 && errno == ENOTDIR)
        return load(place, all, err);
    if (count < 0)
        return gl_fail(err, GL_BAD_INPUT,
                       "%s: %s; name OpenSM's cache directory", place,
                       strerror(errno));
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];

        (void)snprintf(path, sizeof(path), "%s/%s", place, entries[i]->d_name);
        ok = ok && load(path, all, err);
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
    size_t worst = 0;

    if (!load_all(arguments->input ? arguments->input : cache_directory(), all,
                  err)) {
        json_decref(all);
        return false;
    }
    FOR_EACH_ITEM (status, all) {
        if (!is_true(status, "ok") && is_true(json_array_get(all, worst), "ok"))
            worst = status_index;
    }
    (void)json_object_update(report, json_array_get(all, worst));
    (void)json_array_remove(all, worst);
    put(report, "others", all);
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
    print_row("Age", "%ld %s",
              COUNTED(seconds / units[unit].seconds, units[unit].one,
                      units[unit].many));
}

static void print_status(const json_t *status)
{
    print_row("SM port", "%s", text_at(status, "sm_port"));
    print_row("Verdict", "%s%s%s", text_at(status, "verdict"),
              *text_at(status, "error") ? ": " : "", text_at(status, "error"));
    print_age(count_at(status, "age"));
    if (*text_at(status, "shape")) {
        print_size(status);
        print_row("Shape", "%s", text_at(status, "shape"));
        print_plan(status);
        print_row("Fixed SL", "%s on SL 0",
                  is_true(status, "safe_on_sl0") ? "safe" : "not safe");
    }
    print_list("Missing", status, "missing_links", print_cable);
    print_warnings(status);
}

static void print(const json_t *report)
{
    print_status(report);
    FOR_EACH_ITEM (status, json_object_get(report, "others")) {
        putchar('\n');
        print_status(status);
    }
}

const struct command status_command = {
    .name = "status",
    .operands = "[DIR|FILE]",
    .summary = "Report the plugin's last routing, for monitoring",
    .details = "DIR is OpenSM's cache directory: by default $OSM_CACHE_DIR, or "
               "else\n/var/cache/opensm.  It has a status file for each subnet "
               "manager.\n",
    .most_operands = 1,
    .run = run,
    .print = print,
};
