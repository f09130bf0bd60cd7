/* Building reports. */
#include "cli/report.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/util.h"
#include "io/lines.h"
#include "io/text.h"

void put(json_t *object, const char *key, json_t *value)
{
    (void)json_object_set_new(object, key, value);
}

void append(json_t *list, json_t *value)
{
    (void)json_array_append_new(list, value);
}

void put_count(json_t *object, const char *key, uint64_t count)
{
    put(object, key, json_integer((json_int_t)count));
}

void put_real(json_t *object, const char *key, double real)
{
    json_t *value = json_real(real);

    put(object, key, value ? value : json_null());
}

void put_flag(json_t *object, const char *key, bool flag)
{
    put(object, key, json_boolean(flag));
}

json_t *list_at(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        put(object, key, json_array());
    return json_object_get(object, key);
}

json_t *text(const char *format, ...)
{
    char bytes[GL_MAX_LINE];
    struct gl_arena scratch = {0};
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(bytes, sizeof(bytes), format, arguments);
    va_end(arguments);

    json_t *string = json_string(gl_printable(&scratch, bytes));

    gl_arena_release(&scratch);
    return string;
}

void add_warning(void *report, const char *message)
{
    WARN(report, "%s", message);
}

json_t *node_json(const struct gl_ib_node *node)
{
    json_t *object =
        json_pack("{soss}", "guid", text("0x%016" PRIx64, node->guid), "name",
                  node->name);

    if (node->has_namesake)
        put_flag(object, "name_is_shared", true);
    return object;
}

json_t *port_json(const struct gl_ib_node *node, unsigned port)
{
    json_t *object = node_json(node);

    put_count(object, "port", port);
    return object;
}

json_t *cable_json(const struct gl_ib_node *node, unsigned port)
{
    const struct gl_port *at = &node->ports[port];

    return json_pack(
        "{sosososf}", "from", port_json(node, port), "to",
        port_json(at->peer, at->peer_port), "link",
        text("%ux%s", at->mode.lanes, gl_speed_name(at->mode.speed)), "gbps",
        gl_link_rate(at->mode) / 1000.0);
}

json_t *channel_json(const struct gl_tables *tables, gl_channel_id ch)
{
    const struct gl_channel *channel = &tables->fabric->channels[ch];

    return cable_json(tables->topology->nodes[channel->from],
                      channel->from_port);
}

json_t *hop_json(const struct gl_tables *tables, struct gl_hop hop)
{
    json_t *cable = channel_json(tables, hop.channel);

    put_count(cable, "vl", hop.vl);
    return cable;
}

json_t *bits_json(unsigned bits)
{
    json_t *list = json_array();

    GL_FOR_EACH_BIT (bit, bits)
        append(list, json_integer(bit));
    return list;
}

void put_quality(json_t *report, const struct gl_quality *quality)
{
    put_real(report, "stretch", quality->stretch);
    put_count(report, "longest_path", quality->longest_path);
    put_count(report, "longest_route", quality->longest_route);
    put_count(report, "longest_detour", quality->longest_detour);
    put_real(report, "peak_load", quality->peak_load);
    put_real(report, "load_over_bound", quality->load_over_bound);
    put_real(report, "base_load_over_bound", quality->base_load_over_bound);
    put_real(report, "bisection", quality->bisection);
    put_real(report, "shift", quality->shift);
    put_real(report, "shift_worst", quality->shift_worst);
    put_real(report, "paths_per_pair", quality->paths);
    put_real(report, "disjoint", quality->disjoint);
    put_real(report, "disjoint_of_possible", quality->disjoint_of_possible);
}

const char *text_at(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));

    return value ? value : "";
}

long count_at(const json_t *object, const char *key)
{
    return (long)json_integer_value(json_object_get(object, key));
}

double real_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
