/* page.html draws everything from one JSON object, which is added at its end.
 */
#include "cli/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/groups.h"
#include "cli/loads.h"
#include "cli/report.h"
#include "io/text.h"

extern const char page_template[];
__asm__(".pushsection .rodata\n"
        "page_template: .incbin \"cli/page.html\"\n"
        ".byte 0\n"
        ".popsection");

/* A row, to keep the page small: number, link, far port, and then the far
 * switch and the load out, or the host's name, GUID and LID. */
static json_t *port_row(const struct subject *subject,
                        const struct loads *loads, gl_switch_id sw,
                        unsigned number)
{
    const struct gl_fabric *fabric = subject->tables.fabric;
    const struct gl_port *port =
        &subject->tables.topology->nodes[sw]->ports[number];
    const struct gl_port *far = &port->peer->ports[port->peer_port];
    gl_channel_id ch = gl_channel_at(fabric, sw, number);
    json_t *link =
        text("%ux%s", port->mode.lanes, gl_speed_name(port->mode.speed));

    if (port->peer->kind != GL_NODE_SWITCH)
        return json_pack("[ioisoib]", number, link, port->peer_port,
                         port->peer->name, text("0x%016" PRIx64, far->guid),
                         far->lid, port->peer->is_aggregator);
    return json_pack(
        "[ioiiI]", number, link, port->peer_port,
        gl_find_switch(fabric, port->peer->guid),
        (json_int_t)(ch == GL_NONE ? 0 : llround(load_of(loads, ch))));
}

static json_t *switch_json(const struct subject *subject,
                           const struct loads *loads,
                           const gl_switch_id *blocks, gl_switch_id sw)
{
    const struct gl_ib_node *node = subject->tables.topology->nodes[sw];
    struct gl_span label = gl_own_name(node->name);
    json_t *item = node_json(node), *ports = list_at(item, "ports");

    put(item, "label", json_stringn(label.start, label.length));
    put_count(item, "lid", node->ports[0].lid);
    put_count(item, "n_ports", node->n_ports);
    if (subject->shape->kind == GL_SHAPE_TREE) {
        put_count(item, "level", subject->shape->level[sw]);
        put_count(item, "block", blocks[sw]);
    }
    for (unsigned number = 1; number <= node->n_ports; number++)
        if (node->ports[number].peer)
            append(ports, port_row(subject, loads, sw, number));
    return item;
}

/* No name can end the script that holds it, as none keeps a '<'. */
static int write_escaped(const char *bytes, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == '<')
            (void)fputs("\\u003c", file);
        else
            (void)fputc(bytes[i], file);
    return 0;
}

static bool write_data(const json_t *data, const char *path,
                       struct gl_error *err)
{
    FILE *file = fopen(path, "w");

    if (file) {
        (void)fputs(page_template, file);
        (void)fputs("<script id=\"data\" type=\"application/json\">", file);
        (void)json_dump_callback(data, write_escaped, file,
                                 JSON_COMPACT | JSON_REAL_PRECISION(6));
        (void)fputs("</script>\n", file);
    }
    return gl_close_written(file, path, err);
}

bool write_page(const struct subject *subject, const json_t *report,
                const char *path, struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct loads loads;
    const gl_switch_id *blocks = find_blocks(subject, &memory);
    json_t *data = json_copy((json_t *)report);
    bool ok =
        blocks && measure_loads(&loads, subject, GL_FIGURES_LOAD, &memory, err);

    if (!blocks)
        gl_fail_memory(err, "the page");
    if (ok) {
        (void)json_object_del(data, "positions");
        put(data, "source", text("%s", subject->tables.topology->source));
        put_flag(data, "tables_in_force", subject->was_read);
        put_real(data, "peak_load", loads.quality.peak_load);
        put_real(data, "load_over_bound", loads.quality.load_over_bound);
        put_real(data, "hot_load", hot_load(&loads));
        put(data, "nodes", json_array());
        for (gl_switch_id sw = 0; sw < subject->tables.fabric->n_switches; sw++)
            append(list_at(data, "nodes"),
                   switch_json(subject, &loads, blocks, sw));
        ok = write_data(data, path, err);
    }
    json_decref(data);
    gl_arena_release(&memory);
    return ok;
}
