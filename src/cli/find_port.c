#include "cli/find_port.h"

#include <arpa/inet.h>
#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cli/report.h"
#include "io/lines.h"
#include "io/text.h"

/* The best fit wins: a port's GUID may also be its node's, and "node1" is the
 * first word of "node1 mlx5_0". */
enum fit { NO_FIT, FITS_LABEL, FITS_LOOSELY, FITS_EXACTLY };

static bool parse_number(const char *name, uint64_t *number, bool *is_gid)
{
    uint64_t gid[2];
    const char *rest = name;

    *is_gid = false;
    if (gl_scan_evident_guid(&rest, number) && !*rest)
        return true;
    *is_gid = inet_pton(AF_INET6, name, gid) == 1;
    if (*is_gid) {
        *number = be64toh(gid[1]);
        return true;
    }
    return gl_scan_integer(&name, number) && !*name;
}

static enum fit fit_of_text(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);

    if (strncmp(wanted, name, length) != 0)
        return NO_FIT;
    return !name[length] ? FITS_EXACTLY
                         : (name[length] == ' ' ? FITS_LOOSELY : NO_FIT);
}

/* Pictures leave out the words that all switches' names start with. */
static bool is_label_of(const char *wanted, const char *name)
{
    struct gl_span own = gl_own_name(name);
    size_t length = strlen(wanted);

    if (length > own.length)
        return false;

    const char *tail = own.start + own.length - length;

    return strncmp(wanted, tail, length) == 0 &&
           (tail == own.start || tail[-1] == ' ');
}

static enum fit fit_of(const struct port_query *query, const struct gl_end *end)
{
    const struct gl_ib_node *node = gl_node_of_end(query->topology, end);
    enum fit name = fit_of_text(query->name, node->name);
    enum fit description = fit_of_text(query->name, node->description);
    uint64_t number;
    bool is_gid;

    if (query->switches_only && end->port)
        return NO_FIT;
    if (name == FITS_EXACTLY || description == FITS_EXACTLY ||
        strcmp(query->name, node->id) == 0)
        return FITS_EXACTLY;
    if (parse_number(query->name, &number, &is_gid)) {
        if (number == end->guid || (!is_gid && number - end->lid < end->n_lids))
            return FITS_EXACTLY;
        if (!is_gid && number == node->guid)
            return FITS_LOOSELY;
    }
    if (name || description)
        return FITS_LOOSELY;
    return !end->port && is_label_of(query->name, node->name) ? FITS_LABEL
                                                              : NO_FIT;
}

json_t *end_json(const struct gl_topology *topology, const struct gl_end *end)
{
    json_t *port =
        port_json(gl_node_of_end(topology, end), gl_port_of_end(topology, end));

    put(port, "guid", text("0x%016" PRIx64, end->guid));
    put_count(port, "lid", end->lid);
    return port;
}

gl_end_id find_port(const struct port_query *query, json_t *report,
                    struct gl_error *err)
{
    const struct gl_fabric *fabric = query->fabric;
    json_t *candidates = json_array();
    enum fit best = FITS_LABEL;
    gl_end_id found = GL_NONE;

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        enum fit fit = fit_of(query, &fabric->ends[id]);

        if (fit > best)
            (void)json_array_clear(candidates);
        if (fit >= best) {
            append(candidates, end_json(query->topology, &fabric->ends[id]));
            best = fit;
            found = id;
        }
    }
    if (json_array_size(candidates) > 1) {
        gl_fail(err, GL_BAD_INPUT,
                "\"%s\" is ambiguous; give the GUID of one of these %zu:",
                query->name, json_array_size(candidates));
        put(report, "candidates", candidates);
        return GL_NONE;
    }
    json_decref(candidates);
    if (found == GL_NONE)
        gl_fail(err, GL_BAD_INPUT,
                "no %s has the GID, GUID, LID or description \"%s\"",
                query->switches_only ? "switch" : "port on a switch",
                query->name);
    return found;
}
