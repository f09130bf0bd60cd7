#include "cli/parts.h"

#include <string.h>

#include "base/util.h"
#include "cli/find_port.h"
#include "cli/report.h"
#include "io/lines.h"
#include "verify/walk.h"

/* Cuts a trailing [PORT] off 'name'.  Returns whether there was one. */
static bool cut_port(char *name, uint64_t *port)
{
    char *bracket = strrchr(name, '[');
    const char *at = bracket;

    if (!bracket || !gl_scan_word(&at, "[") || !gl_scan_decimal(&at, port) ||
        strcmp(at, "]") != 0)
        return false;
    *bracket = '\0';
    return true;
}

/* Outputs give "name", or "name"(GUID) if others have the same. */
static const char *unquote(char *name)
{
    char *last = strrchr(name, '"');

    if (*name != '"' || last == name)
        return name;
    *last = '\0';
    if (last[1] != '(')
        return name + 1;
    *strchrnul(last + 1, ')') = '\0';
    return last + 2;
}

static bool fail_at_host(const struct gl_ib_node *host, struct gl_error *err)
{
    return gl_fail(err, GL_BAD_INPUT,
                   "that is the cable of \"%s\", which has no other way and is "
                   "all that depends on it; name a switch, or a cable between "
                   "two as SWITCH[PORT]",
                   host->name);
}

bool find_part(const struct gl_tables *tables, const char *name,
               struct part *part, json_t *report, struct gl_error *err)
{
    char copy[GL_MAX_LINE];
    uint64_t port = 0;

    (void)snprintf(copy, sizeof(copy), "%s", name);

    bool is_cable = cut_port(copy, &port);
    const struct port_query query = {tables->topology, tables->fabric,
                                     unquote(copy), true};
    gl_end_id end = find_port(&query, report, err);

    if (end == GL_NONE)
        return false;
    *part = (struct part){tables->fabric->ends[end].sw, 0};

    const struct gl_ib_node *sw = tables->topology->nodes[part->sw];

    if (!is_cable)
        return true;
    if (port < 1 || port > sw->n_ports)
        return gl_fail(err, GL_BAD_INPUT, "\"%s\" has ports 1 to %u, so no %s",
                       sw->name, sw->n_ports, name);
    part->port = (unsigned)port;

    const struct gl_ib_node *peer = sw->ports[port].peer;

    return !peer || peer->kind == GL_NODE_SWITCH || fail_at_host(peer, err);
}

json_t *part_json(const struct gl_tables *tables, struct part part)
{
    const struct gl_ib_node *sw = tables->topology->nodes[part.sw];
    json_t *item = !part.port                  ? node_json(sw)
                   : sw->ports[part.port].peer ? cable_json(sw, part.port)
                                               : port_json(sw, part.port);

    put(item, "kind", json_string(part.port ? "cable" : "switch"));
    return item;
}

double flows_on(const struct gl_fabric *fabric, const double *flows,
                struct part part)
{
    double sum = 0;

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, part.sw) {
        if (!part.port)
            sum += flows[ch];
        else if (fabric->channels[ch].from_port == part.port)
            sum += flows[ch] + flows[fabric->channels[ch].reverse];
    }
    return sum;
}

void remains_init(struct remains *remains, const struct gl_fabric *fabric,
                  struct gl_arena *memory)
{
    *remains = (struct remains){
        .fabric = fabric,
        .piece = GL_NEW(memory, fabric->n_switches, gl_switch_id),
        .queue = GL_NEW(memory, fabric->n_switches, gl_switch_id)};
}

static bool is_taken(const struct gl_channel *link, const struct part *parts,
                     size_t n_parts)
{
    for (size_t i = 0; i < n_parts; i++)
        if ((parts[i].sw == link->from && parts[i].port == link->from_port) ||
            (parts[i].sw == link->to && parts[i].port == link->to_port))
            return true;
    return false;
}

/* Of one flow from each host to the LID that was walked to. */
static uint32_t count_users(const struct gl_atlas *atlas,
                            const struct gl_walk *walk, const bool *in_part,
                            bool *uses)
{
    uint32_t count = 0;

    if (walk->root == GL_NONE)
        return 0;
    uses[walk->root] = false;
    for (uint32_t i = walk->n_senders; i--;) {
        gl_switch_id sw = walk->order[i];

        uses[sw] = in_part[walk->steps[sw].channel] || uses[walk->steps[sw].to];
        count += uses[sw] ? atlas->hosts_at[sw] : 0U;
    }
    return count;
}

double flows_on_any(const struct gl_tables *tables, const struct part *parts,
                    size_t n_parts, struct gl_arena *memory)
{
    const struct gl_fabric *fabric = tables->fabric;
    bool *in_part = GL_NEW(memory, fabric->n_channels, bool);
    bool *uses = GL_NEW(memory, fabric->n_switches, bool);
    struct gl_atlas atlas;
    struct gl_walk walk;
    double sum = 0;

    gl_atlas_init(&atlas, fabric, tables->routing, memory);
    gl_walk_init(&walk, fabric, memory);
    if (memory->failed)
        return 0;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        in_part[ch] = is_taken(&fabric->channels[ch], parts, n_parts);
    for (size_t i = 0; i < n_parts; i++)
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, parts[i].sw)
            in_part[ch] |= !parts[i].port;
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *to = &fabric->ends[id];

        for (uint32_t i = 0; gl_runs_jobs(to) && i < to->n_lids; i++) {
            gl_walk_to(&walk, &atlas, to, to->first_row + i);
            sum +=
                (double)count_users(&atlas, &walk, in_part, uses) / to->n_lids;
        }
    }
    return sum;
}

static uint32_t hosts_at(const struct gl_fabric *fabric, gl_switch_id sw)
{
    uint32_t count = 0;

    GL_FOR_EACH_END (end, fabric, sw)
        count += gl_runs_jobs(&fabric->ends[end]);
    return count;
}

/* Returns the hosts of the piece that starts at 'first'. */
static uint32_t spread(struct remains *remains, gl_switch_id first,
                       const struct part *parts, size_t n_parts)
{
    const struct gl_fabric *fabric = remains->fabric;
    uint32_t n_queued = 0, hosts = 0;

    remains->queue[n_queued++] = remains->piece[first] = first;
    for (uint32_t next = 0; next < n_queued; next++) {
        hosts += hosts_at(fabric, remains->queue[next]);
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, remains->queue[next]) {
            const struct gl_channel *link = &fabric->channels[ch];

            if (remains->piece[link->to] == GL_NONE &&
                !is_taken(link, parts, n_parts)) {
                remains->piece[link->to] = first;
                remains->queue[n_queued++] = link->to;
            }
        }
    }
    return hosts;
}

uint32_t take_parts(struct remains *remains, const struct part *parts,
                    size_t n_parts)
{
    const struct gl_fabric *fabric = remains->fabric;
    uint32_t all = 0, most = 0;

    memset(remains->piece, 0xff, fabric->n_switches * sizeof(*remains->piece));
    remains->largest = GL_NONE;
    for (size_t i = 0; i < n_parts; i++)
        if (!parts[i].port)
            remains->piece[parts[i].sw] = parts[i].sw;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        uint32_t hosts = remains->piece[sw] == GL_NONE
                             ? spread(remains, sw, parts, n_parts)
                             : 0;

        all += hosts_at(fabric, sw);
        if (hosts > most) {
            most = hosts;
            remains->largest = sw;
        }
    }
    return all - most;
}

json_t *cut_off_json(const struct remains *remains,
                     const struct gl_topology *topology)
{
    json_t *hosts = json_array();

    for (gl_end_id id = 0; id < remains->fabric->n_ends; id++) {
        const struct gl_end *end = &remains->fabric->ends[id];

        if (gl_runs_jobs(end) && remains->piece[end->sw] != remains->largest)
            append(hosts, end_json(topology, end));
    }
    return hosts;
}
