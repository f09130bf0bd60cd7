/* Events as lines of text or JSON, and the table on a terminal. */
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "watch.h"

enum {
    MOST_RECENT = 20,
    NAMED_IN_TEXT = 3,
    USUAL_ROWS = 24,
    HEADING_ROWS = 10
};

static json_t *time_json(void)
{
    char stamp[sizeof("2000-01-01T00:00:00+0000")];
    time_t now = time(NULL);
    struct tm parts;

    (void)strftime(stamp, sizeof(stamp), "%FT%T%z", localtime_r(&now, &parts));
    return json_string(stamp);
}

static void print_json_line(const json_t *object)
{
    (void)json_dumpf(object, stdout, JSON_COMPACT | JSON_REAL_PRECISION(6));
    putchar('\n');
}

static void print_names(const char *label, const json_t *names, long count)
{
    FOR_SOME_ITEMS (name, names, NAMED_IN_TEXT)
        printf("%s%s", name_index ? ", " : label, json_string_value(name));
    if (count > NAMED_IN_TEXT)
        printf(" and %ld more", count - NAMED_IN_TEXT);
}

static void print_served(const json_t *link)
{
    const json_t *jobs = json_object_get(link, "jobs");

    print_names("; jobs: ", jobs, (long)json_array_size(jobs));
    print_names("; routes to: ", json_object_get(link, "hosts"),
                count_at(link, "host_count"));
    putchar('\n');
}

static void print_event(const json_t *event)
{
    const json_t *link = json_object_get(event, "cable");

    printf("%s %s: ", text_at(event, "time"), text_at(event, "event"));
    if (link) {
        print_cable(link);
        printf(": ");
    }
    printf("%s", text_at(event, "message"));
    print_served(link);
}

void announce(struct watch *watch, const char *event, json_t *link,
              json_t *message)
{
    json_t *item = json_pack("{sssososo*}", "event", event, "time", time_json(),
                             "message", message, "cable", link);

    if (watch->arguments.given[OPT_JSON])
        print_json_line(item);
    else if (!watch->is_on_screen)
        print_event(item);
    (void)fflush(stdout);
    (void)json_array_insert_new(watch->recent, 0, item);
    (void)json_array_remove(watch->recent, MOST_RECENT);
}

void warn_once(struct watch *watch, const char *message)
{
    json_t *words = text("%s", message);
    const char *key = json_string_value(words);

    if (!json_object_get(watch->last_warnings, key) &&
        !json_object_get(watch->warnings, key))
        announce(watch, "warning", NULL, json_incref(words));
    put_flag(watch->warnings, key, true);
    json_decref(words);
}

static void print_ranked(const json_t *link)
{
    const json_t *load = json_object_get(link, "load");
    const json_t *wait = json_object_get(link, "wait_ticks");

    if (json_is_real(load))
        printf("%5.0f%%", 100 * json_real_value(load));
    else
        printf("%6s", "?");
    if (json_is_real(wait))
        printf(" %11.0f  ", json_real_value(wait));
    else
        printf(" %11s  ", "?");
    print_cable(link);
    print_served(link);
}

static void print_sick(const json_t *link)
{
    print_cable(link);
    printf(": %s", text_at(link, "why"));
    print_served(link);
}

static void print_section(const char *heading, const json_t *items, size_t room,
                          void (*print_item)(const json_t *item))
{
    printf("\n\033[7m%s\033[m\n", heading);
    FOR_SOME_ITEMS (item, items, room)
        print_item(item);
}

/* Lines are cut at the right edge, not wrapped. */
static void paint(const struct watch *watch, const json_t *round)
{
    const json_t *sick = json_object_get(round, "sick");
    struct winsize size = {0};

    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);

    int rows = size.ws_row ? size.ws_row : USUAL_ROWS;
    size_t room = (size_t)GL_MAX((rows - HEADING_ROWS) / 4, 1);

    printf("\033[H\033[J\033[?7lgeolash watch: round %ld, %ld queries, %ld "
           "sick %s\n",
           count_at(round, "round"), count_at(round, "queries"),
           COUNTED(json_array_size(sick), "link", "links"));
    print_section("  Load    Waits/s   Hottest links",
                  json_object_get(round, "hottest"), room, print_ranked);
    print_section("  Load    Waits/s   Most waiting links",
                  json_object_get(round, "waiting"), room, print_ranked);
    print_section("Sick links", sick, room, print_sick);
    print_section("Events", watch->recent, room, print_event);
    printf("\033[?7h");
}

void show_round(const struct watch *watch, json_t *round)
{
    put(round, "time", time_json());
    if (watch->arguments.given[OPT_JSON])
        print_json_line(round);
    else if (watch->is_on_screen)
        paint(watch, round);
    (void)fflush(stdout);
}
