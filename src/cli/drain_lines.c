#include "cli/drain_lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"
#include "io/lines.h"
#include "io/text.h"
#include "state/site_files.h"

/* With a GUID of 0 if the line lists no part. */
static struct gl_part part_in(const char *line)
{
    const struct gl_site_files files = {
        .texts[GL_DRAIN_FILE] = {.path = "", .text = line}};
    struct gl_arena memory = {0};
    struct gl_error err;
    const struct gl_site *site =
        gl_site_parse(&files, gl_ignore_complaint, NULL, &memory, &err);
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

/* With a GUID of 0 unless 'name' is GUID or GUID[PORT]. */
static struct gl_part part_by_guid(const char *name)
{
    uint64_t guid, port = 0;

    if (!gl_scan_evident_guid(&name, &guid) ||
        (gl_scan_word(&name, "[") && !(gl_scan_decimal(&name, &port) && port &&
                                       gl_scan_word(&name, "]"))) ||
        *name || port > GL_MAX_PORTS)
        return (struct gl_part){0};
    return (struct gl_part){guid, (uint8_t)port};
}

static bool is_guid_of(const char *name, struct gl_part listed)
{
    struct gl_part part = part_by_guid(name);

    return part.guid == listed.guid && part.port == listed.port;
}

bool is_yet_to_come(const struct gl_tables *tables, const char *name)
{
    uint64_t guid = part_by_guid(name).guid;

    for (gl_end_id id = 0; id < tables->fabric->n_ends; id++)
        if (tables->fabric->ends[id].guid == guid)
            return false;
    return guid > GL_MAX_LID && !gl_topology_find(tables->topology, guid);
}

static void drop_quotes(char bare[GL_MAX_LINE], const char *text)
{
    size_t length = 0;

    for (; *text && length < GL_MAX_LINE - 1; text++)
        if (*text != '"')
            bare[length++] = *text;
    bare[length] = '\0';
}

/* Also if 'wanted' has only the switch's own name before any [PORT]. */
static bool is_called(const char *part, const char *wanted)
{
    struct gl_span own = gl_own_name(part);

    return strcmp(part, wanted) == 0 ||
           (own.start != part && strncmp(wanted, own.start, own.length) == 0 &&
            strcmp(wanted + own.length,
                   strchrnul(own.start + own.length, '[')) == 0);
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
    return is_called(comment, wanted) ||
           (second && is_called(second + strlen("] - "), wanted));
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

static void write_line(FILE *file, const struct gl_tables *tables,
                       const struct named_part *item)
{
    struct gl_part part =
        item->is_there
            ? (struct gl_part){tables->fabric->switches[item->part.sw].guid,
                               (uint8_t)item->part.port}
            : part_by_guid(item->name);
    json_t *comment = item->is_there ? part_json(tables, item->part) : NULL;

    (void)fprintf(file, "0x%016" PRIx64, part.guid);
    if (part.port)
        (void)fprintf(file, " %u", part.port);
    (void)fputs(comment ? "  # " : "  # not cabled yet", file);
    if (comment)
        write_part(file, comment);
    (void)fputc('\n', file);
    json_decref(comment);
}

char *lines_for(const struct named_parts *parts)
{
    char *lines = NULL;
    size_t size;
    FILE *file = open_memstream(&lines, &size);

    for (size_t i = 0; file && i < parts->count; i++)
        if (!parts->items[i].is_listed)
            write_line(file, parts->tables, &parts->items[i]);
    if (file)
        (void)fclose(file);
    return lines;
}
