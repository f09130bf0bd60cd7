#include "state/events.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/scan.h"

enum { MOST_AT_ONCE = 24, NAME_SIZE = 80 };

static char *add(struct gl_events *events, int64_t time)
{
    if (events->count == GL_MOST_EVENTS)
        memmove(events->items, events->items + 1,
                --events->count * sizeof(*events->items));
    events->items[events->count].time = time;
    events->n_new++;
    return events->items[events->count++].text;
}

static const char *name_of(const struct gl_member *member, uint64_t guid,
                           char name[NAME_SIZE])
{
    if (member && *member->description)
        (void)snprintf(name, NAME_SIZE, "'%s'", member->description);
    else
        (void)snprintf(name, NAME_SIZE, "0x%016" PRIx64, guid);
    return name;
}

static void describe(const struct gl_roster *roster, const struct gl_member *at,
                     char *text)
{
    static const char *const words[] = {[GL_WAS_LOST] = "is lost",
                                        [GL_CAME_BACK] = "is back",
                                        [GL_GOT_SLOWER] = "is slower",
                                        [GL_GOT_FASTER] = "is faster"};
    char near[NAME_SIZE], far[NAME_SIZE], rates[48] = "";

    name_of(gl_roster_find(roster, at->guid, 0), at->guid, near);
    if (at->change == GL_GOT_SLOWER || at->change == GL_GOT_FASTER)
        (void)snprintf(rates, sizeof(rates), ", at %u of %u Gb/s",
                       at->rate / 1000, at->best_rate / 1000);
    if (at->kind == GL_A_SWITCH)
        (void)snprintf(text, GL_EVENT_SIZE, "switch %s %s", near,
                       words[at->change]);
    else if (at->kind == GL_A_HOST)
        (void)snprintf(text, GL_EVENT_SIZE, "host port %s on %s[%u] %s%s",
                       name_of(at, at->peer, far), near, at->port,
                       words[at->change], rates);
    else
        (void)snprintf(
            text, GL_EVENT_SIZE, "cable %s[%u] - %s[%u] %s%s", near, at->port,
            name_of(gl_roster_find(roster, at->peer, 0), at->peer, far),
            at->peer_port, words[at->change], rates);
    gl_defuse_text(text);
}

static bool went_with_switch(const struct gl_roster *roster,
                             const struct gl_member *at, uint64_t guid)
{
    const struct gl_member *sw = gl_roster_find(roster, guid, 0);

    return sw && sw != at && sw->change == at->change;
}

static bool is_event(const struct gl_roster *roster, const struct gl_member *at)
{
    return at->change && !went_with_switch(roster, at, at->guid) &&
           (at->kind != GL_A_CABLE ||
            (at->guid < at->peer && !went_with_switch(roster, at, at->peer)));
}

void gl_events_record(struct gl_events *events, const struct gl_roster *roster,
                      bool is_accepted, int64_t now)
{
    unsigned n_more = 0;

    events->n_new = 0;
    events->n_acceptances += is_accepted;
    if (is_accepted)
        (void)snprintf(add(events, now), GL_EVENT_SIZE, GL_EVENT_ACCEPTED);
    for (const char *kind = "SCH"; *kind; kind++)
        for (size_t i = 0; i < roster->count; i++) {
            if (roster->members[i].kind != (uint8_t)*kind ||
                !is_event(roster, &roster->members[i]))
                continue;
            if (events->n_new < MOST_AT_ONCE)
                describe(roster, &roster->members[i], add(events, now));
            else
                n_more++;
        }
    if (n_more)
        (void)snprintf(add(events, now), GL_EVENT_SIZE,
                       "and %u more at the same time", n_more);
    events->has_news |= events->n_new > 0;
}

void gl_events_recall(struct gl_events *events,
                      const struct gl_replacement *file)
{
    char path[PATH_MAX], line[2 * GL_EVENT_SIZE];

    if (events->is_recalled)
        return;
    events->is_recalled = true;
    (void)snprintf(path, sizeof(path), "%s/%s", file->directory, file->name);

    FILE *stream = fopen(path, "re");

    if (!stream)
        return;
    while (fgets(line, sizeof(line), stream)) {
        const char *at = gl_tidy_line(line);
        uint64_t time;

        if (gl_scan_decimal(&at, &time) && time <= INT64_MAX && *at == ' ')
            (void)snprintf(add(events, (int64_t)time), GL_EVENT_SIZE, "%s",
                           at + 1);
    }
    (void)fclose(stream);
}

static void write_events(FILE *file, const void *content)
{
    const struct gl_events *events = content;

    for (unsigned i = 0; i < events->count; i++)
        (void)fprintf(file, "%" PRId64 " %s\n", events->items[i].time,
                      events->items[i].text);
}

bool gl_events_save(struct gl_events *events, const struct gl_replacement *file,
                    struct gl_error *err)
{
    if (events->has_news)
        events->has_news = !gl_replace_file(file, write_events, events, err);
    return !events->has_news;
}
