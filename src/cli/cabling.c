#include "cli/cabling.h"

#include "base/util.h"
#include "cli/find_port.h"
#include "cli/report.h"

struct side {
    const struct gl_tables *tables;
    struct end_index ends;
};

/* What one side has that the other lacks. */
struct keys {
    const char *switches, *links, *hosts;
};

/* NULL if that side has no such switch. */
static const struct gl_ib_node *switch_on(const struct side *side,
                                          uint64_t guid)
{
    gl_switch_id sw = gl_find_switch(side->tables->fabric, guid);

    return sw == GL_NONE ? NULL : side->tables->topology->nodes[sw];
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
    const struct gl_ib_node *twin = switch_on(other, sw->guid);

    if (!twin)
        append(list_at(report, keys->switches), node_json(sw));
    for (unsigned number = 1; twin && number <= sw->n_ports; number++) {
        const struct gl_port *port = &sw->ports[number];
        const struct gl_ib_node *far =
            starts_link(sw, number) ? switch_on(other, port->peer->guid) : NULL;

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
    const struct gl_ib_node *node = gl_topology_find(
        other->tables->topology, gl_node_of_end(topology, host)->guid);
    unsigned number = gl_port_of_end(topology, host);
    bool is_cabled =
        node && number <= node->n_ports && node->ports[number].peer;
    gl_end_id id = end_with_guid(
        &other->ends, is_cabled ? node->ports[number].guid : host->guid);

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

    if (twin && !is_after)
        return;
    if (twin)
        compare_rates(report, &was->ports[twin->port], sw, host->port);
    if (twin && was->guid == sw->guid && twin->port == host->port)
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
                     const struct gl_tables *after, struct gl_error *err)
{
    static const struct keys keys[] = {
        {"missing_switches", "missing_links", "missing_hosts"},
        {"new_switches", "new_links", "new_hosts"}};
    struct gl_arena scratch = {0};
    const struct side sides[] = {{before, index_ends(before->fabric, &scratch)},
                                 {after, index_ends(after->fabric, &scratch)}};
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
    gl_arena_release(&scratch);
    return ready || gl_fail_memory(err, "the comparison");
}

void print_differences(const json_t *report)
{
    for (size_t i = 0; i < GL_COUNT(kinds); i++)
        print_list(kinds[i].label, report, kinds[i].key, kinds[i].print);
}
