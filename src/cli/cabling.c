#include "cli/cabling.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"
#include "cli/find_port.h"
#include "cli/report.h"
#include "io/lines.h"
#include "io/text.h"

struct side {
    const struct gl_tables *tables;
    struct gl_end_index ends;
    json_t *by_name; /* NULL, or each node's index; -1 for a shared name. */
};

/* What one side has that the other lacks. */
struct keys {
    const char *switches, *links, *hosts;
};

/* A plan has "Leaf1" where the switch says "MF0;leaf1:MQM9700/U1". */
static const char *key_of(const struct gl_ib_node *node, char key[GL_MAX_LINE])
{
    struct gl_span own = gl_own_name(node->name);
    size_t length = GL_MIN(own.length, GL_MAX_LINE - 1);

    for (size_t i = 0; i < length; i++)
        key[i] = (char)tolower((unsigned char)own.start[i]);
    key[length] = '\0';
    return key;
}

static json_t *index_names(const struct gl_topology *topology, json_t *report)
{
    json_t *index = json_object();
    const char *example = NULL;
    char key[GL_MAX_LINE];

    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        const struct gl_ib_node *node = topology->nodes[i];
        bool is_shared = json_object_get(index, key_of(node, key));

        put(index, key, json_integer(is_shared ? -1 : (json_int_t)i));
        if (is_shared && !node->is_aggregator)
            example = node->name;
    }
    if (example)
        WARN(report,
             "%s: nodes that share a name, such as \"%s\", go by their GUIDs; "
             "give --node-name-map",
             topology->source, example);
    return index;
}

/* NULL if that side has no such node. */
static const struct gl_ib_node *node_on(const struct side *side,
                                        const struct gl_ib_node *node)
{
    const struct gl_topology *topology = side->tables->topology;
    const struct gl_ib_node *twin = gl_topology_find(topology, node->guid);
    char key[GL_MAX_LINE], other[GL_MAX_LINE];

    if (side->by_name &&
        (!twin || strcmp(key_of(node, key), key_of(twin, other)) != 0)) {
        const json_t *index = json_object_get(side->by_name, key_of(node, key));

        twin = index && json_integer_value(index) >= 0 && !node->has_namesake
                   ? topology->nodes[json_integer_value(index)]
                   : NULL;
    }
    return twin && (twin->kind == GL_NODE_SWITCH) ==
                       (node->kind == GL_NODE_SWITCH)
               ? twin
               : NULL;
}

static void compare_rates(json_t *report, const struct gl_port *was,
                          const struct gl_ib_node *sw, unsigned number)
{
    if (gl_link_rate(sw->ports[number].mode) >= gl_link_rate(was->mode))
        return;

    json_t *cable = cable_json(sw, number);

    put(cable, "was",
        text("%ux%s", was->mode.lanes, gl_speed_name(was->mode.speed)));
    put_real(cable, "was_gbps", gl_link_rate(was->mode) / 1000.0);
    append(list_at(report, "slower_links"), cable);
}

/* Each cable between switches is looked at from its lower end. */
static bool starts_link(const struct gl_ib_node *sw, unsigned number)
{
    const struct gl_port *port = &sw->ports[number];

    return port->peer && port->peer->kind == GL_NODE_SWITCH &&
           (port->peer == sw ? number < port->peer_port
                             : sw->guid < port->peer->guid);
}

static void compare_switch(json_t *report, const struct gl_ib_node *sw,
                           const struct side *other, const struct keys *keys,
                           bool is_after)
{
    const struct gl_ib_node *twin = node_on(other, sw);

    if (!twin)
        append(list_at(report, keys->switches), node_json(sw));
    for (unsigned number = 1; twin && number <= sw->n_ports; number++) {
        const struct gl_port *port = &sw->ports[number];
        const struct gl_ib_node *far =
            starts_link(sw, number) ? node_on(other, port->peer) : NULL;

        if (!far)
            continue;
        if (number > twin->n_ports || twin->ports[number].peer != far ||
            twin->ports[number].peer_port != port->peer_port)
            append(list_at(report, keys->links), cable_json(sw, number));
        else if (is_after)
            compare_rates(report, &twin->ports[number], sw, number);
    }
}

static json_t *place_json(const struct side *side, const struct gl_end *host)
{
    return port_json(side->tables->topology->nodes[host->sw], host->port);
}

/* By node GUID and port, which ibsim keeps, or else by port GUID, which is all
 * that some formats have.  NULL if the other side lacks the host. */
static const struct gl_end *twin_of(const struct gl_end *host,
                                    const struct side *own,
                                    const struct side *other)
{
    const struct gl_topology *topology = own->tables->topology;
    const struct gl_ib_node *node =
        node_on(other, gl_node_of_end(topology, host));
    unsigned number = gl_port_of_end(topology, host);
    bool is_cabled =
        node && number <= node->n_ports && node->ports[number].peer;
    gl_end_id id = other->by_name && !is_cabled
                       ? GL_NONE
                       : gl_end_with_guid(&other->ends,
                                          is_cabled ? node->ports[number].guid
                                                    : host->guid);

    return id == GL_NONE ? NULL : &other->tables->fabric->ends[id];
}

static void compare_host(json_t *report, const struct gl_end *host,
                         const struct side *own, const struct side *other,
                         const struct keys *keys, bool is_after)
{
    const struct gl_end *twin = twin_of(host, own, other);
    const struct gl_ib_node *sw = own->tables->topology->nodes[host->sw];
    const struct gl_ib_node *was =
        twin ? other->tables->topology->nodes[twin->sw] : NULL;

    if ((twin && !is_after) || (host->is_aggregator && other->by_name))
        return;
    if (twin)
        compare_rates(report, &was->ports[twin->port], sw, host->port);
    if (twin && was == node_on(other, sw) && twin->port == host->port)
        return;

    json_t *item = end_json(own->tables->topology, host);

    put(item, "at", place_json(own, host));
    if (twin)
        put(item, "was_at", place_json(other, twin));
    append(list_at(report, twin ? "moved_hosts" : keys->hosts), item);
}

static void print_host(const json_t *host)
{
    print_port(host);
    printf(json_object_get(host, "was_at") ? " from " : " at ");
    if (json_object_get(host, "was_at")) {
        print_port(json_object_get(host, "was_at"));
        printf(" to ");
    }
    print_port(json_object_get(host, "at"));
}

static void print_slower(const json_t *cable)
{
    print_cable(cable);
    printf(": %s, was %s", text_at(cable, "link"), text_at(cable, "was"));
}

static const struct {
    const char *key, *label;
    void (*print)(const json_t *item);
} kinds[] = {
    {"missing_switches", "Switch gone", print_port},
    {"new_switches", "New switch", print_port},
    {"missing_links", "Cable gone", print_cable},
    {"new_links", "New cable", print_cable},
    {"slower_links", "Slower", print_slower},
    {"missing_hosts", "Host gone", print_host},
    {"new_hosts", "New host", print_host},
    {"moved_hosts", "Host moved", print_host},
};

bool put_differences(json_t *report, const struct gl_tables *before,
                     const struct gl_tables *after, bool by_name,
                     struct gl_error *err)
{
    static const struct keys keys[] = {
        {"missing_switches", "missing_links", "missing_hosts"},
        {"new_switches", "new_links", "new_hosts"}};
    struct gl_arena scratch = {0};
    const struct side sides[] = {
        {before, gl_index_ends(before->fabric, &scratch),
         by_name ? index_names(before->topology, report) : NULL},
        {after, gl_index_ends(after->fabric, &scratch),
         by_name ? index_names(after->topology, report) : NULL}};
    bool ready = !scratch.failed;
    size_t count = 0;

    for (int own = 0; ready && own < 2; own++) {
        const struct gl_tables *tables = sides[own].tables;

        for (gl_switch_id sw = 0; sw < tables->fabric->n_switches; sw++)
            compare_switch(report, tables->topology->nodes[sw], &sides[!own],
                           &keys[own], own);
        for (gl_end_id id = 0; id < tables->fabric->n_ends; id++)
            if (tables->fabric->ends[id].port)
                compare_host(report, &tables->fabric->ends[id], &sides[own],
                             &sides[!own], &keys[own], own);
    }
    for (size_t i = 0; i < GL_COUNT(kinds); i++)
        count += json_array_size(list_at(report, kinds[i].key));
    put_count(report, "differences", count);
    if (!by_name && count &&
        json_array_size(list_at(report, "missing_switches")) ==
            before->fabric->n_switches)
        WARN(report, "no switch has the same GUID in both; for a cabling plan, "
                     "give --by-name");
    json_decref(sides[0].by_name);
    json_decref(sides[1].by_name);
    gl_arena_release(&scratch);
    return ready || gl_fail_memory(err, "the comparison");
}

void print_differences(const json_t *report)
{
    for (size_t i = 0; i < GL_COUNT(kinds); i++)
        print_list(kinds[i].label, report, kinds[i].key, kinds[i].print);
}
