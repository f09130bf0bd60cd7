/* Node name maps, as infiniband-diags and OpenSM read them. */
#include <stdlib.h>
#include <string.h>

#include "io/lines.h"
#include "io/text.h"
#include "io/topology.h"

static bool read_name(void *context, const struct gl_line *line,
                      struct gl_error *err)
{
    struct gl_topology *topology = context;
    char name[GL_MAX_LINE + 1];
    const char *at = line->text, *end = NULL;
    uint64_t guid;

    if (*at == '#')
        return true;
    if ((gl_scan_evident_guid(&at, &guid) || gl_scan_integer(&at, &guid)) &&
        (!*at || *at == '#' || at != gl_skip_blanks(at)))
        end = gl_scan_word(&at, "\"") ? strchrnul(at, '"') : strchrnul(at, '#');
    if (!end)
        return GL_FAIL_LINE(err, line,
                            "expected a GUID and a name, as in: "
                            "0x0002c90300001234 \"leaf 1\"");

    struct gl_ib_node *node = gl_topology_find(topology, guid);

    /* As in those tools, the first entry that has a name wins. */
    if (*gl_skip_blanks(gl_copy_span(name, at, end)) && node &&
        node->name == node->description)
        node->name = gl_printable(&topology->memory, name);
    return !topology->memory.failed || gl_fail_memory(err, "the node names");
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(struct gl_ib_node *const *)left)->name,
                  (*(struct gl_ib_node *const *)right)->name);
}

static bool mark_namesakes(struct gl_topology *topology, struct gl_error *err)
{
    size_t n = topology->n_nodes, size = sizeof(struct gl_ib_node *);
    struct gl_ib_node **nodes = gl_arena_alloc(&topology->memory, n, size);

    if (!nodes)
        return gl_fail_memory(err, "the node names");
    qsort(memcpy(nodes, topology->nodes, n * size), n, size, by_name);
    for (size_t i = 1; i < n; i++)
        if (by_name(&nodes[i - 1], &nodes[i]) == 0)
            nodes[i - 1]->has_namesake = nodes[i]->has_namesake = true;
    return true;
}

bool gl_topology_map_names(struct gl_topology *topology, const char *path,
                           struct gl_error *err)
{
    return (!path || gl_read_lines(path, read_name, topology, err)) &&
           mark_namesakes(topology, err);
}
