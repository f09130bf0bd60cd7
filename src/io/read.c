/* Tells the fabric formats apart, line by line. */
#include <string.h>

#include "readers.h"

enum format { NOISE, NET, PORT_LIST, SUBNET_LIST, LINK_INFO, NET_DUMP };

struct reading {
    struct gl_topology *topology;
    enum format format;
    struct gl_net_state net;
    struct gl_link_info_state link_info;
    struct gl_ib_node *dumped_switch;
    bool by_ibdiagnet;
};

static enum format format_of(const char *text)
{
    return gl_is_net_line(text)           ? NET
           : gl_is_port_list_line(text)   ? PORT_LIST
           : gl_is_subnet_list_line(text) ? SUBNET_LIST
           : gl_is_link_info_line(text)   ? LINK_INFO
           : gl_is_net_dump_line(text)    ? NET_DUMP
                                          : NOISE;
}

/* Discovery goes on after a lost NodeInfo or PortInfo, and only says so. */
static void read_noise(struct reading *reading, const char *text)
{
    if (strstr(text, "DR path") &&
        (strstr(text, " Attr 0x11:") || strstr(text, " Attr 0x15:") ||
         strstr(text, "NodeInfo on")))
        reading->topology->n_unanswered++;
    reading->by_ibdiagnet |= *text == '#' && strcasestr(text, "ibdiag");
}

static bool read_line(void *context, const struct gl_line *line,
                      struct gl_error *err)
{
    static const char *const names[] = {[NET] = "a topology file",
                                        [PORT_LIST] = "a port list",
                                        [SUBNET_LIST] = "opensm-subnet.lst",
                                        [LINK_INFO] = "iblinkinfo's output",
                                        [NET_DUMP] = "ibdiagnet2.net_dump"};
    struct reading *reading = context;
    struct gl_topology *topology = reading->topology;
    enum format format = format_of(line->text);

    if (format == NOISE) {
        read_noise(reading, line->text);
        return true;
    }
    if (reading->format != NOISE && reading->format != format)
        return GL_FAIL_LINE(err, line,
                            "a line of %s follows %s; keep one of the two",
                            names[format], names[reading->format]);
    reading->format = format;
    if (format == NET)
        return gl_read_net_line(topology, &reading->net, line, err);
    if (format == PORT_LIST)
        return gl_read_port_list_line(topology, line, err);
    if (format == LINK_INFO)
        return gl_read_link_info_line(topology, &reading->link_info, line, err);
    if (format == NET_DUMP)
        return gl_read_net_dump_line(topology, &reading->dumped_switch, line,
                                     err);
    return gl_read_subnet_list_line(topology, line, err);
}

static bool complete(const struct reading *reading, struct gl_error *err)
{
    struct gl_topology *topology = reading->topology;
    enum format format = reading->format;

    if (format == SUBNET_LIST)
        gl_complete_subnet_list(topology, reading->by_ibdiagnet);
    if ((format == NET_DUMP && !gl_complete_net_dump(topology, err)) ||
        !gl_follow_labels(topology, err) || !gl_topology_finish(topology, err))
        return false;

    /* The other formats have no device IDs. */
    if (format != NET && format != SUBNET_LIST)
        for (uint32_t i = topology->n_switches; i < topology->n_nodes; i++)
            topology->nodes[i]->is_aggregator =
                strstr(topology->nodes[i]->description, "Aggregation Node");
    return true;
}

struct gl_topology *gl_topology_read(const char *path, struct gl_error *err)
{
    struct reading reading = {
        .topology = gl_topology_create(gl_source_name(path), err),
        .net = gl_net_start(),
    };
    bool ok = reading.topology && gl_read_lines(path, read_line, &reading, err);

    if (ok && complete(&reading, err))
        return reading.topology;
    gl_topology_free(reading.topology);
    return NULL;
}
