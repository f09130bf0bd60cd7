/* Tells the fabric formats apart, line by line. */
#include "readers.h"

enum format { NOISE, NET, PORT_LIST, SUBNET_LIST };

struct reading {
    struct gl_topology *topology;
    enum format format;
    struct gl_net_state net;
};

static bool read_line(void *context, const struct gl_line *line,
                      struct gl_error *err)
{
    static const char *const names[] = {[NET] = "a topology file",
                                        [PORT_LIST] = "a port list",
                                        [SUBNET_LIST] = "opensm-subnet.lst"};
    struct reading *reading = context;
    enum format format = gl_is_net_line(line->text)           ? NET
                         : gl_is_port_list_line(line->text)   ? PORT_LIST
                         : gl_is_subnet_list_line(line->text) ? SUBNET_LIST
                                                              : NOISE;

    if (format == NOISE)
        return true;
    if (reading->format != NOISE && reading->format != format)
        return GL_FAIL_LINE(err, line,
                            "a line of %s follows %s; keep one of the two",
                            names[format], names[reading->format]);
    reading->format = format;
    if (format == NET)
        return gl_read_net_line(reading->topology, &reading->net, line, err);
    if (format == PORT_LIST)
        return gl_read_port_list_line(reading->topology, line, err);
    return gl_read_subnet_list_line(reading->topology, line, err);
}

struct gl_topology *gl_topology_read(const char *path, struct gl_error *err)
{
    struct reading reading = {
        .topology = gl_topology_create(gl_source_name(path), err),
        .net = gl_net_start(),
    };

    if (reading.topology && gl_read_lines(path, read_line, &reading, err) &&
        gl_topology_finish(reading.topology, err))
        return reading.topology;
    gl_topology_free(reading.topology);
    return NULL;
}
