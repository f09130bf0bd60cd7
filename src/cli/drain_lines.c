#include "cli/drain_lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"
#include "io/lines.h"
#include "state/site_files.h"

static void ignore(void *context, const char *message)
{
    (void)context, (void)message;
}

/* With a GUID of 0 if the line lists no part. */
static struct gl_part part_in(const char *line)
{
    const struct gl_site_files files = {
        .texts[GL_DRAIN_FILE] = {.path = "", .text = line}};
    struct gl_arena memory = {0};
    struct gl_error err;
    const struct gl_site *site =
        gl_site_parse(&files, ignore, NULL, &memory, &err);
    struct gl_part part = site && site->drained.count ? site->drained.parts[0]
                                                      : (struct gl_part){0};

    gl_arena_release(&memory);
    return part;
}

static bool is_same(const struct gl_topology *topology, struct part part,
                    struct gl_part listed)
{
    const struct gl_ib_node *sw = topology->nodes[part.sw];
    const struct gl_port *port = &sw->ports[part.port];

    return (listed.guid == sw->guid && listed.port == part.port) ||
           (port->peer && listed.guid == port->peer->guid &&
            listed.port == port->peer_port);
}

static bool is_guid_of(const char *name, struct gl_part listed)
{
    uint64_t guid, port = 0;

    if (!gl_scan_evident_guid(&name, &guid) ||
        (gl_scan_word(&name, "[") &&
         !(gl_scan_decimal(&name, &port) && gl_scan_word(&name, "]"))))
        return false;
    return !*name && guid == listed.guid && port == listed.port;
}

static void drop_quotes(char bare[GL_MAX_LINE], const char *text)
{
    size_t length = 0;

    for (; *text && length < GL_MAX_LINE - 1; text++)
        if (*text != '"')
            bare[length++] = *text;
    bare[length] = '\0';
}

/* The comment is "A", or "A"[1] - "B"[2]. */
static bool is_in_comment(const char *name, const char *line)
{
    char wanted[GL_MAX_LINE], bare[GL_MAX_LINE];
    const char *mark = strchr(line, '#');

    drop_quotes(wanted, name);
    drop_quotes(bare, mark ? mark + 1 : "");

    const char *comment = gl_tidy_line(bare);
    char *second = strstr(bare, "] - ");

    if (second)
        second[1] = '\0';
    return strcmp(comment, wanted) == 0 ||
           (second && strcmp(second + strlen("] - "), wanted) == 0);
}

bool lists_named_part(void *context, const char *line)
{
    const struct named_parts *parts = context;
    const struct gl_topology *topology = parts->tables->topology;
    struct gl_part listed = part_in(line);
    bool found = false;

    for (size_t i = 0; listed.guid && i < parts->count; i++) {
        struct named_part *item = &parts->items[i];
        struct part part = item->part;
        bool is_away =
            !item->is_there ||
            (part.port && !topology->nodes[part.sw]->ports[part.port].peer);

        if ((item->is_there && is_same(topology, part, listed)) ||
            (is_away && (is_guid_of(item->name, listed) ||
                         is_in_comment(item->name, line))))
            found = item->is_listed = true;
    }
    return found;
}

char *lines_for(const struct named_parts *parts)
{
    char *lines = NULL;
    size_t size;
    FILE *file = open_memstream(&lines, &size);

    for (size_t i = 0; file && i < parts->count; i++) {
        struct part part = parts->items[i].part;

        if (parts->items[i].is_listed)
            continue;

        json_t *item = part_json(parts->tables, part);

        (void)fprintf(file, "0x%016" PRIx64,
                      parts->tables->fabric->switches[part.sw].guid);
        if (part.port)
            (void)fprintf(file, " %u", part.port);
        (void)fputs("  # ", file);
        write_part(file, item);
        (void)fputc('\n', file);
        json_decref(item);
    }
    if (file)
        (void)fclose(file);
    return lines;
}
