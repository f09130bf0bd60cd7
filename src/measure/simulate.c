#include "measure/simulate.h"

#include <string.h>

#include "base/util.h"
#include "sources.h"

/* A link is a channel or, after those, the cable of an end port.  A lane is
 * link * GL_N_SLS + VL.  It names a buffer where the link enters a switch, and
 * a queue where it leaves one.
 *
 * A slot is several short passes over its moves, with few branches, so that
 * their cache misses overlap.  One pass with all the work is much slower.
 */

struct packet {
    uint32_t next;   /* In its queue, or among the spare ones. */
    uint32_t buffer; /* The lane that it holds; GL_NONE at its sender. */
    uint32_t row, born;
    gl_end_id to;
    uint16_t n_hops;
    uint8_t sl;
};

struct queue {
    uint32_t head, tail;
};

/* The sending side of a link. */
struct port {
    uint32_t rate,
        earned;       /* It may send once it has earned the fastest rate. */
    uint16_t waiting; /* A bit set: the VLs with packets. */
    uint16_t full;    /* Those without a credit. */
    uint8_t last_vl;
};

/* What is behind a switch's port. */
struct exit {
    uint32_t link; /* Or GL_NONE. */
    uint8_t n_vls;
};

/* Where a link enters a switch. */
struct entry {
    const struct exit *exits; /* Of that switch, by port. */
    const gl_sl2vl *sl2vl;    /* Likewise. */
    gl_switch_id sw;
    uint8_t port, n_ports;
};

struct sender {
    gl_end_id end;
    uint32_t rate, earned;
    uint32_t backlog; /* Packets that it has yet to send. */
    uint32_t packet;  /* The first of them, or GL_NONE. */
};

struct move {
    uint32_t packet, lane;
    uint32_t next_lane; /* GL_NONE if the switch drops the packet. */
    uint8_t out, sl;
};

struct network {
    const struct gl_experiment *setup;
    const struct gl_fabric *fabric;
    struct gl_outcome *outcome;
    struct gl_sources sources;
    struct sender *senders;
    bool *is_watched; /* By end. */
    struct port *ports;
    struct entry *entries; /* By link. */
    struct queue *queues;
    uint8_t *fill; /* By lane. */
    struct packet *packets;
    uint32_t n_links, n_packets, spare, fastest, now;
    /* Of this slot: into switches, and out of the fabric. */
    struct move *moves, *deliveries;
    uint32_t n_moves, n_deliveries;
    bool is_alive; /* Some packet could have moved in this slot. */
    uint64_t random, n_measured, n_watched, total_latency;
    struct gl_arena memory;
};

static bool has_turn(uint32_t *earned, uint32_t rate, uint32_t fastest)
{
    *earned += *earned < fastest ? rate : 0;
    return *earned >= fastest;
}

static void recycle(struct network *net, uint32_t id)
{
    net->packets[id].next = net->spare;
    net->spare = id;
}

static void free_buffer(struct network *net, uint32_t lane)
{
    net->fill[lane]--;
    net->ports[lane / GL_N_SLS].full &= (uint16_t) ~(1U << lane % GL_N_SLS);
}

static void drop(struct network *net, uint32_t id)
{
    if (net->packets[id].buffer != GL_NONE)
        free_buffer(net, net->packets[id].buffer);
    net->outcome->n_dropped++;
    recycle(net, id);
}

static unsigned sl_between(const struct network *net, gl_end_id from,
                           gl_end_id to)
{
    const struct gl_experiment *setup = net->setup;
    const struct gl_end *ends = net->fabric->ends;

    if (setup->fixed_sl != GL_NO_SL)
        return setup->fixed_sl;
    if (!setup->path_sls)
        return gl_pair_sl(setup->routing, ends[from].sw, ends[to].sw);

    unsigned sl =
        setup
            ->path_sls[(size_t)ends[to].first_row * net->fabric->n_ends + from];

    return sl == GL_NO_SL && ends[from].sw == ends[to].sw ? 0 : sl;
}

/* GL_NONE if the receiver that is drawn has no path from the sender. */
static uint32_t make_packet(struct network *net, gl_end_id from)
{
    gl_end_id to = gl_draw_receiver(&net->sources, from, &net->random);
    unsigned sl = sl_between(net, from, to);
    uint32_t id = net->spare;

    if (to == from || sl >= GL_N_SLS)
        return GL_NONE;
    if (id == GL_NONE)
        id = net->n_packets++;
    else
        net->spare = net->packets[id].next;
    net->packets[id] = (struct packet){.buffer = GL_NONE,
                                       .row = net->fabric->ends[to].first_row,
                                       .to = to,
                                       .sl = (uint8_t)sl};
    return id;
}

static bool is_offered(struct network *net, const struct sender *sender)
{
    return gl_random_below(&net->random, net->fastest) <
           net->setup->load * sender->rate;
}

static void run_sender(struct network *net, struct sender *sender)
{
    const struct gl_routing *routing = net->setup->routing;
    bool may_send = has_turn(&sender->earned, sender->rate, net->fastest);

    sender->backlog += net->setup->load >= 1 || is_offered(net, sender);
    if (sender->packet == GL_NONE && sender->backlog) {
        sender->backlog--;
        sender->packet = make_packet(net, sender->end);
    }
    if (sender->packet == GL_NONE || !may_send)
        return;

    struct packet *packet = &net->packets[sender->packet];
    const struct gl_end *end = &net->fabric->ends[sender->end];
    const gl_sl2vl *tables = net->setup->adapter_sl2vl;
    unsigned vl =
        gl_vl_of(tables ? tables[sender->end] : routing->sl2vl, packet->sl);
    uint32_t lane = (net->fabric->n_channels + sender->end) * GL_N_SLS + vl;

    if (net->fill[lane] == GL_PACKETS_PER_BUFFER)
        return;
    net->outcome->n_sent++;
    packet->born = net->now;
    if (vl < gl_vls_at(net->fabric, routing, net->setup->port_vls, end->sw,
                       end->port)) {
        net->fill[lane]++;
        net->moves[net->n_moves++] =
            (struct move){.packet = sender->packet, .lane = lane};
    } else {
        drop(net, sender->packet);
    }
    sender->earned -= net->fastest;
    sender->packet = GL_NONE;
}

static unsigned next_in_turn(unsigned vls, unsigned last)
{
    unsigned later = vls >> (last + 1) << (last + 1);

    return (unsigned)__builtin_ctz(later ? later : vls);
}

static struct queue *queue_of(const struct network *net, uint32_t lane)
{
    return &net->queues[lane % GL_N_SLS * net->n_links + lane / GL_N_SLS];
}

/* Lists the links from 'first' up to 'end' that send in this slot. */
static uint32_t list_ready(struct network *net, uint32_t first, uint32_t end,
                           struct move *moves)
{
    struct port *ports = net->ports;
    uint32_t count = 0, fastest = net->fastest;
    unsigned any = 0;

    for (uint32_t link = first; link < end; link++) {
        struct port *port = &ports[link];
        unsigned ready = port->waiting & ~(unsigned)port->full;
        bool may_send = has_turn(&port->earned, port->rate, fastest);

        any |= ready;
        moves[count].lane = link;
        count += (unsigned)may_send & (ready != 0);
    }
    net->is_alive |= any != 0;
    return count;
}

/* End ports take whatever comes, so only channels run out of credits. */
static uint32_t run_ports(struct network *net, uint32_t first, uint32_t end,
                          struct move *moves)
{
    uint32_t count = list_ready(net, first, end, moves);
    const struct network at = *net;
    bool needs_credits = first < net->fabric->n_channels;

    for (struct move *move = moves; move < moves + count; move++) {
        struct port *port = &at.ports[move->lane];
        unsigned vl =
            next_in_turn(port->waiting & ~(unsigned)port->full, port->last_vl);
        uint32_t lane = move->lane * GL_N_SLS + vl;
        const struct queue *queue = queue_of(&at, lane);

        move->packet = queue->head;
        move->lane = lane;
        port->waiting ^=
            (uint16_t)((unsigned)(queue->head == queue->tail) << vl);
        if (needs_credits)
            port->full |=
                (uint16_t)((unsigned)(++at.fill[lane] == GL_PACKETS_PER_BUFFER)
                           << vl);
        port->last_vl = (uint8_t)vl;
        port->earned -= at.fastest;
    }
    for (const struct move *move = moves; move < moves + count; move++)
        queue_of(&at, move->lane)->head = at.packets[move->packet].next;
    return count;
}

static void leave_buffers(struct network *net, const struct move *moves,
                          uint32_t count)
{
    struct network at = *net;

    for (const struct move *move = moves; move < moves + count; move++) {
        struct packet *packet = &at.packets[move->packet];

        if (packet->buffer != GL_NONE)
            free_buffer(&at, packet->buffer);
        packet->buffer = move->lane;
    }
}

/* A packet that has passed more switches than there are goes in a circle. */
static void look_up_ports(const struct network *net)
{
    const struct network at = *net;
    const struct gl_routing routing = *net->setup->routing;

    for (struct move *move = at.moves; move < at.moves + at.n_moves; move++) {
        struct packet *packet = &at.packets[move->packet];
        gl_switch_id sw = at.entries[move->lane / GL_N_SLS].sw;

        move->sl = packet->sl;
        move->next_lane = packet->to; /* Until look_up_lanes(). */
        move->out = packet->n_hops++ < routing.n_switches
                        ? gl_ports_to(&routing, packet->row)[sw]
                        : GL_NO_PORT;
    }
}

static void look_up_lanes(const struct network *net)
{
    const struct network at = *net;
    uint32_t n_channels = net->fabric->n_channels;

    for (struct move *move = at.moves; move < at.moves + at.n_moves; move++) {
        const struct entry *entry = &at.entries[move->lane / GL_N_SLS];
        uint32_t last_link = n_channels + move->next_lane;

        move->next_lane = GL_NONE;
        if (move->out > entry->n_ports)
            continue;

        struct exit exit = entry->exits[move->out];
        unsigned vl =
            move->out ? gl_vl_of(entry->sl2vl[move->out], move->sl) : 0;
        unsigned leads_on =
            (unsigned)(exit.link < n_channels) | (exit.link == last_link);

        if (leads_on & (vl < exit.n_vls))
            move->next_lane = exit.link * GL_N_SLS + vl;
    }
}

static void join_queues(struct network *net)
{
    const struct network at = *net;

    for (const struct move *move = at.moves; move < at.moves + at.n_moves;
         move++) {
        if (move->next_lane == GL_NONE) {
            drop(net, move->packet);
            continue;
        }

        struct queue *queue = queue_of(&at, move->next_lane);
        struct port *port = &at.ports[move->next_lane / GL_N_SLS];
        unsigned vl = move->next_lane % GL_N_SLS;
        uint32_t *places[] = {&queue->head, &at.packets[queue->tail].next};

        *places[port->waiting >> vl & 1] = move->packet;
        queue->tail = move->packet;
        port->waiting |= (uint16_t)(1U << vl);
    }
}

static void deliver(struct network *net, uint32_t id)
{
    struct gl_outcome *outcome = net->outcome;
    uint32_t latency = net->now + 1 - net->packets[id].born;

    outcome->n_delivered++;
    if (net->now >= net->setup->n_slots / 2 && net->now < net->setup->n_slots) {
        net->n_measured++;
        net->n_watched += net->is_watched[net->packets[id].to];
        net->total_latency += latency;
        outcome->worst_latency = GL_MAX(outcome->worst_latency, latency);
    }
    recycle(net, id);
}

/* All ports choose before any packet arrives, so their order does not matter.
 */
static void run_slot(struct network *net)
{
    uint32_t n_channels = net->fabric->n_channels;

    net->is_alive = false;
    net->n_moves = run_ports(net, 0, n_channels, net->moves);
    net->n_deliveries =
        run_ports(net, n_channels, net->n_links, net->deliveries);
    if (net->now < net->setup->n_slots) {
        for (uint32_t i = 0; i < net->outcome->n_senders; i++)
            run_sender(net, &net->senders[i]);
        if (net->setup->slot_done)
            net->setup->slot_done();
    }
    leave_buffers(net, net->moves, net->n_moves);
    leave_buffers(net, net->deliveries, net->n_deliveries);
    look_up_ports(net);
    look_up_lanes(net);
    join_queues(net);
    for (uint32_t i = 0; i < net->n_deliveries; i++)
        deliver(net, net->deliveries[i].packet);
    net->now++;
    if (net->n_moves || net->n_deliveries)
        net->outcome->stopped_at = net->now;
}

/* In a fabric that stands still, every packet waits for a full buffer.  Returns
 * one such buffer, and by buffer one that a packet in it waits for. */
static uint32_t list_awaited(const struct network *net, uint32_t *awaited)
{
    uint32_t any = GL_NONE;

    for (gl_channel_id ch = 0; ch < net->fabric->n_channels; ch++)
        GL_FOR_EACH_BIT (vl, net->ports[ch].waiting) {
            const struct queue *queue = queue_of(net, ch * GL_N_SLS + vl);

            any = ch * GL_N_SLS + vl;
            for (uint32_t id = queue->head; id != queue->tail;
                 id = net->packets[id].next)
                awaited[net->packets[id].buffer] = any;
            awaited[net->packets[queue->tail].buffer] = any;
        }
    return any;
}

static bool find_ring(struct network *net, struct gl_arena *memory)
{
    struct gl_outcome *outcome = net->outcome;
    uint32_t n_lanes = net->n_links * GL_N_SLS, length = 1;
    uint32_t *awaited = GL_NEW(&net->memory, n_lanes, uint32_t);
    uint32_t start = awaited ? list_awaited(net, awaited) : GL_NONE;

    if (start == GL_NONE)
        return awaited != NULL;
    for (uint32_t i = 0; i < n_lanes; i++)
        start = awaited[start];
    for (uint32_t lane = awaited[start]; lane != start; lane = awaited[lane])
        length++;
    outcome->ring = GL_NEW(memory, length, struct gl_hop);
    for (uint32_t lane = start; outcome->ring && outcome->ring_length < length;
         lane = awaited[lane])
        outcome->ring[outcome->ring_length++] =
            (struct gl_hop){lane / GL_N_SLS, lane % GL_N_SLS};
    return outcome->ring != NULL;
}

/* Most in ports have the same tables as many others.  One copy for them all
 * stays in the cache. */
static void share_sl2vl(struct network *net, gl_sl2vl *one_table)
{
    enum { HASH_BITS = 10 };
    const struct gl_routing *routing = net->setup->routing;
    const struct entry *seen[1 << HASH_BITS] = {0};

    for (size_t port = 0; port <= GL_MAX_PORTS; port++)
        one_table[port] = routing->sl2vl;
    for (struct entry *entry = net->entries;
         entry < net->entries + net->n_links; entry++) {
        size_t count = entry->n_ports + 1U;
        uint64_t hash = 0;

        entry->sl2vl = routing->folded_sl2vl
                           ? &routing->folded_sl2vl[gl_port_pair(
                                 net->fabric, entry->sw, entry->port, 0)]
                           : one_table;
        for (size_t port = 0; port < count; port++) {
            hash ^= entry->sl2vl[port];
            hash = gl_random(&hash);
        }

        const struct entry **twin = &seen[hash >> (64 - HASH_BITS)];

        if (*twin && (*twin)->n_ports == entry->n_ports &&
            memcmp((*twin)->sl2vl, entry->sl2vl, count * sizeof(gl_sl2vl)) == 0)
            entry->sl2vl = (*twin)->sl2vl;
        *twin = entry;
    }
}

static void lay_links(struct network *net, struct exit *exits)
{
    const struct gl_fabric *fabric = net->fabric;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        for (unsigned port = 0; port <= fabric->switches[sw].n_ports; port++)
            exits[fabric->switches[sw].first_port + port] = (struct exit){
                gl_channel_at(fabric, sw, port),
                (uint8_t)gl_vls_at(fabric, net->setup->routing,
                                   net->setup->port_vls, sw, port)};
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        net->entries[ch] = (struct entry){.sw = fabric->channels[ch].to,
                                          .port = fabric->channels[ch].to_port};
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        net->entries[fabric->n_channels + id] =
            (struct entry){.sw = end->sw, .port = end->port};
        exits[fabric->switches[end->sw].first_port + end->port].link =
            fabric->n_channels + id;
    }
    for (uint32_t link = 0; link < net->n_links; link++) {
        const struct gl_switch *sw = &fabric->switches[net->entries[link].sw];

        net->entries[link].exits = exits + sw->first_port;
        net->entries[link].n_ports = sw->n_ports;
    }
}

static bool build(struct network *net)
{
    const struct gl_fabric *fabric = net->fabric;
    const struct gl_experiment *setup = net->setup;
    struct gl_arena *memory = &net->memory;
    size_t n_lanes = (size_t)net->n_links * GL_N_SLS, n_ports = 0;

    gl_sources_init(&net->sources, fabric->n_ends, setup->jobs, setup->n_jobs,
                    memory);
    net->senders = GL_NEW(memory, fabric->n_ends, struct sender);
    net->is_watched = GL_NEW(memory, fabric->n_ends, bool);
    net->ports = GL_NEW(memory, net->n_links, struct port);
    net->queues = GL_NEW(memory, n_lanes, struct queue);
    net->fill = GL_NEW(memory, n_lanes, uint8_t);
    net->packets =
        GL_NEW(memory, n_lanes * GL_PACKETS_PER_BUFFER, struct packet);
    net->moves = GL_NEW(memory, net->n_links, struct move);
    net->deliveries = GL_NEW(memory, fabric->n_ends, struct move);
    net->entries = GL_NEW(memory, net->n_links, struct entry);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        n_ports += fabric->switches[sw].n_ports + 1U;

    struct exit *exits = GL_NEW(memory, n_ports, struct exit);
    gl_sl2vl *one_table = GL_NEW(memory, GL_MAX_PORTS + 1, gl_sl2vl);

    if (memory->failed)
        return false;
    lay_links(net, exits);
    share_sl2vl(net, one_table);
    for (uint32_t i = 0; i < setup->n_watched; i++)
        net->is_watched[setup->watched[i]] = true;
    for (uint32_t link = 0; link < net->n_links; link++) {
        net->ports[link].rate =
            link < fabric->n_channels
                ? fabric->channels[link].rate
                : setup->end_rates[link - fabric->n_channels];
        net->fastest = GL_MAX(net->fastest, net->ports[link].rate);
    }
    for (gl_end_id end = 0; end < fabric->n_ends; end++)
        if (gl_is_source(&net->sources, end))
            net->senders[net->outcome->n_senders++] = (struct sender){
                .end = end, .rate = setup->end_rates[end], .packet = GL_NONE};
    return true;
}

/* A sender at full load always has a packet ready, whatever its rate. */
static bool keeps_up(const struct network *net, const struct sender *sender)
{
    double load = net->setup->load, slots = net->setup->n_slots;
    double offered = load * slots * sender->rate / net->fastest;
    double left = sender->backlog - (load < 1 ? 0 : slots - offered);

    return left <= GL_PACKETS_PER_BUFFER + offered * GL_BACKLOG_PERCENT / 100;
}

static void sum_up(const struct network *net)
{
    struct gl_outcome *outcome = net->outcome;
    uint32_t n_slots = net->setup->n_slots - net->setup->n_slots / 2;
    double capacity = 0, watched_capacity = 0,
           measured = (double)net->n_measured;

    outcome->is_sustained = outcome->n_delivered == outcome->n_sent;
    for (uint32_t i = 0; i < outcome->n_senders; i++) {
        const struct sender *sender = &net->senders[i];
        double own = (double)sender->rate / net->fastest * n_slots;

        capacity += own;
        watched_capacity += net->is_watched[sender->end] ? own : 0;
        outcome->is_sustained &= keeps_up(net, sender);
    }
    if (watched_capacity > 0)
        outcome->watched_throughput = (double)net->n_watched / watched_capacity;
    if (net->n_measured) {
        outcome->throughput = measured / capacity;
        outcome->latency = (double)net->total_latency / measured;
    }
}

bool gl_simulate(const struct gl_experiment *experiment,
                 struct gl_outcome *outcome, struct gl_arena *memory,
                 struct gl_error *err)
{
    const struct gl_fabric *fabric = experiment->fabric;
    struct network net = {.setup = experiment,
                          .fabric = fabric,
                          .outcome = outcome,
                          .n_links = fabric->n_channels + fabric->n_ends,
                          .spare = GL_NONE,
                          .random = experiment->seed};

    *outcome = (struct gl_outcome){0};

    bool ok = build(&net);

    while (ok && (net.now <= experiment->n_slots || net.is_alive))
        run_slot(&net);
    if (ok)
        sum_up(&net);
    ok = ok && find_ring(&net, memory);
    gl_arena_release(&net.memory);
    return ok || gl_fail_memory(err, "the simulation");
}

bool gl_find_sustained_load(const struct gl_experiment *experiment,
                            unsigned *percent, struct gl_error *err)
{
    struct gl_experiment trial = *experiment;
    unsigned too_much = 101;

    for (*percent = 0; *percent + 1 < too_much;) {
        unsigned middle = (*percent + too_much) / 2;
        struct gl_arena memory = {0};
        struct gl_outcome outcome;

        trial.load = middle / 100.0;

        bool ok = gl_simulate(&trial, &outcome, &memory, err);

        gl_arena_release(&memory);
        if (!ok)
            return false;
        *(outcome.is_sustained ? percent : &too_much) = middle;
    }
    return true;
}
