#include "cli/flaws.h"

#include "cli/report.h"

enum { MOST_LANES = 12 };

struct rate_poll {
    uint32_t votes[MOST_LANES + 1][GL_N_SPEEDS];
    uint32_t rate, most_votes; /* The winner so far; ties go to the faster. */
};

static void poll_rates(struct rate_poll *poll, const struct gl_ib_node *sw,
                       bool between_switches)
{
    for (unsigned number = 1; number <= sw->n_ports; number++) {
        const struct gl_port *port = &sw->ports[number];

        if (!port->peer ||
            (port->peer->kind == GL_NODE_SWITCH) != between_switches)
            continue;

        uint32_t votes = ++poll->votes[port->mode.lanes][port->mode.speed];
        uint32_t rate = gl_link_rate(port->mode);

        if (votes > poll->most_votes ||
            (votes == poll->most_votes && rate > poll->rate)) {
            poll->most_votes = votes;
            poll->rate = rate;
        }
    }
}

uint32_t usual_link_rate(const struct gl_topology *topology)
{
    struct rate_poll poll = {0};

    for (gl_switch_id sw = 0; sw < topology->n_switches; sw++)
        poll_rates(&poll, topology->nodes[sw], true);
    return poll.rate;
}

bool is_odd_cable(const struct subject *subject, gl_channel_id ch)
{
    const struct gl_shape *shape = subject->shape;
    const struct gl_channel *channel = &subject->tables.fabric->channels[ch];

    if (shape->kind == GL_SHAPE_GRID)
        return shape->axis_of_channel[ch] == GL_NO_AXIS;
    return shape->kind == GL_SHAPE_TREE &&
           shape->level[channel->from] == shape->level[channel->to];
}

/* Whether a channel does for its switch what one from 'sw' to 'peer' would. */
static bool is_counterpart(const struct gl_shape *shape,
                           const struct gl_channel *channel, gl_switch_id sw,
                           gl_switch_id peer)
{
    const uint16_t *at = shape->coordinates;
    size_t n = shape->n_axes;

    if (shape->kind == GL_SHAPE_TREE)
        return channel->to == peer &&
               shape->level[channel->from] == shape->level[sw];
    for (size_t axis = 0; axis < n; axis++)
        if (at[sw * n + axis] != at[peer * n + axis])
            return at[channel->from * n + axis] == at[sw * n + axis] &&
                   at[channel->to * n + axis] == at[peer * n + axis];
    return false;
}

/* A missing cable belongs in the free port that most counterparts use, or in
 * the only free one.  0 if neither tells. */
static unsigned likely_port(const struct subject *subject, gl_switch_id sw,
                            gl_switch_id peer)
{
    const struct gl_ib_node *node = subject->tables.topology->nodes[sw];
    uint32_t votes[GL_MAX_PORTS + 1] = {0}, n_votes = 0;
    unsigned n_free = 0, last_free = 0;

    for (gl_channel_id ch = 0; ch < subject->tables.fabric->n_channels; ch++) {
        const struct gl_channel *channel =
            &subject->tables.fabric->channels[ch];

        if (is_counterpart(subject->shape, channel, sw, peer)) {
            votes[channel->from_port]++;
            n_votes++;
        }
    }
    for (unsigned port = 1; port <= node->n_ports; port++) {
        if (node->ports[port].peer)
            continue;
        if (2 * votes[port] > n_votes)
            return port;
        n_free++;
        last_free = port;
    }
    return n_free == 1 ? last_free : 0;
}

static json_t *loose_end_json(const struct subject *subject, gl_switch_id sw,
                              gl_switch_id peer)
{
    const struct gl_ib_node *node = subject->tables.topology->nodes[sw];
    unsigned port = likely_port(subject, sw, peer);
    json_t *end = node_json(node);

    put(end, "port", port ? json_integer(port) : json_null());

    json_t *free_ports = list_at(end, "free_ports");

    for (unsigned number = 1; number <= node->n_ports; number++)
        if (!node->ports[number].peer)
            append(free_ports, json_integer(number));
    return end;
}

static json_t *gap_json(const struct subject *subject,
                        const gl_switch_id between[2])
{
    return json_pack("{soso}", "from",
                     loose_end_json(subject, between[0], between[1]), "to",
                     loose_end_json(subject, between[1], between[0]));
}

static void put_gaps(json_t *report, const struct subject *subject)
{
    const struct gl_shape *shape = subject->shape;
    json_t *missing = list_at(report, "missing_links");
    json_t *thin = list_at(report, "thin_trunks");

    for (uint32_t i = 0; i < shape->n_missing_links; i++)
        append(missing, gap_json(subject, shape->missing_links[i].between));
    for (uint32_t i = 0; i < shape->n_thin_trunks; i++) {
        json_t *trunk = gap_json(subject, shape->thin_trunks[i].between);

        put_count(trunk, "cables", shape->thin_trunks[i].n_cables);
        put_count(trunk, "usual_cables", shape->thin_trunks[i].n_usual);
        append(thin, trunk);
    }
}

/* A host's cable is slow beside those of the other hosts on its switch. */
static void put_cables_of(json_t *report, const struct subject *subject,
                          gl_switch_id sw, uint32_t link_rate)
{
    const struct gl_ib_node *node = subject->tables.topology->nodes[sw];
    struct rate_poll hosts = {0};

    poll_rates(&hosts, node, false);
    for (unsigned number = 1; number <= node->n_ports; number++) {
        const struct gl_port *port = &node->ports[number];
        gl_channel_id ch = gl_channel_at(subject->tables.fabric, sw, number);
        bool is_loopback = port->peer == node;

        if (!port->peer || (is_loopback && port->peer_port < number) ||
            (ch != GL_NONE &&
             subject->tables.fabric->channels[ch].reverse < ch))
            continue;

        uint32_t usual = ch == GL_NONE ? hosts.rate : link_rate;

        if (is_loopback || (ch != GL_NONE && is_odd_cable(subject, ch)))
            append(list_at(report, "odd_links"), cable_json(node, number));
        if (!is_loopback && gl_link_rate(port->mode) < usual) {
            json_t *cable = cable_json(node, number);

            put_real(cable, "usual_gbps", usual / 1000.0);
            append(list_at(report, "slow_links"), cable);
        }
    }
}

void put_flaws(json_t *report, const struct subject *subject)
{
    uint32_t link_rate = usual_link_rate(subject->tables.topology);

    put_gaps(report, subject);
    (void)list_at(report, "odd_links");
    (void)list_at(report, "slow_links");
    for (gl_switch_id sw = 0; sw < subject->tables.fabric->n_switches; sw++)
        put_cables_of(report, subject, sw, link_rate);
}
