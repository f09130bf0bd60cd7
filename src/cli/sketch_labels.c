/* Short labels that tell the boxes apart. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/sketch.h"
#include "io/text.h"

enum { LONGEST = 24, ROOM = 2 * LONGEST + 32, LEAST_GUID_DIGITS = 4 };

/* The whole words that all names start with and that leave each some text. */
static size_t common_start(const struct sketch *sketch)
{
    struct gl_ib_node *const *nodes = sketch->subject->tables.topology->nodes;
    struct gl_span first = gl_own_name(nodes[0]->name);
    size_t common = first.length;

    for (gl_switch_id sw = 0; sw < sketch->subject->tables.fabric->n_switches;
         sw++) {
        struct gl_span name = gl_own_name(nodes[sw]->name);
        size_t same = 0;

        while (same < common && same + 1 < name.length &&
               name.start[same] == first.start[same])
            same++;
        common = same;
    }
    while (common && first.start[common - 1] != ' ')
        common--;
    return common;
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* Names differ more often at the end than in the middle. */
static int shorten(char *label, struct gl_span name)
{
    size_t head = name.length, tail = name.length;

    if (name.length > LONGEST) {
        head = LONGEST / 2 - 2;
        tail = name.length - LONGEST / 2;
        while (head && !starts_character(name.start[head]))
            head--;
        while (!starts_character(name.start[tail]))
            tail++;
    }
    return snprintf(label, ROOM, "%.*s%s%.*s", (int)head, name.start,
                    head < tail ? "\u2026" : "", (int)(name.length - tail),
                    name.start + tail);
}

static void write_label(const struct sketch *sketch, const struct box *box,
                        size_t skipped, int guid_digits, char *label)
{
    const struct gl_ib_node *node =
        sketch->subject->tables.topology->nodes[box->first];
    struct gl_span name = gl_own_name(node->name);
    char guid[sizeof("0123456789abcdef")];
    int length = shorten(
        label, (struct gl_span){name.start + skipped, name.length - skipped});

    (void)snprintf(guid, sizeof(guid), "%016" PRIx64, node->guid);
    if (guid_digits)
        length += snprintf(label + length, (size_t)(ROOM - length), " #%s",
                           guid + strlen(guid) - guid_digits);
    if (box->n_switches > 1)
        (void)snprintf(label + length, (size_t)(ROOM - length), " +%u",
                       box->n_switches - 1);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Labels that are alike get more and more of their GUIDs. */
void label_boxes(struct sketch *sketch, struct gl_arena *memory)
{
    uint32_t n = sketch->n_boxes;
    char *labels = GL_NEW(memory, (size_t)n * ROOM, char);
    char **sorted = GL_NEW(memory, n, char *);
    bool *is_shared = GL_NEW(memory, n, bool);

    if (!n || memory->failed)
        return;

    size_t skipped = common_start(sketch);

    for (int digits = 0; digits <= 16; digits += LEAST_GUID_DIGITS) {
        for (uint32_t i = 0; i < n; i++) {
            sketch->boxes[i].label = sorted[i] = labels + (size_t)i * ROOM;
            if (!digits || is_shared[i])
                write_label(sketch, &sketch->boxes[i], skipped, digits,
                            sorted[i]);
            is_shared[i] = false;
        }
        qsort(sorted, n, sizeof(*sorted), by_text);
        for (uint32_t i = 1; i < n; i++)
            if (strcmp(sorted[i - 1], sorted[i]) == 0)
                is_shared[(sorted[i - 1] - labels) / ROOM] =
                    is_shared[(sorted[i] - labels) / ROOM] = true;
    }
}
