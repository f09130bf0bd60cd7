#include "measure/simulate.h"

#include "base/util.h"
#include "sources.h"

/* A link is a channel or, after those, the cable of an end port.  A lane is
 * link * GL_N_SLS + VL.  It names a buffer where the link enters a switch, and
 * a queue where it leaves one. */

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

struct sender {
    gl_end_id end;
    uint32_t rate, earned;
    uint32_t backlog; /* Packets that it has yet to send. */
    uint32_t packet;  /* The first of them, or GL_NONE. */
};

struct move {
    uint32_t packet, lane;
};

struct network {
    const struct gl_experiment *setup;
    const struct gl_fabric *fabric;
    struct gl_outcome *outcome;
    struct gl_sources sources;
    struct sender *senders;
    struct port *ports;
    struct queue *queues;
    uint8_t *fill; /* By lane. */
    struct packet *packets;
    uint32_t n_links, n_packets, spare, fastest, now;
    struct move *moves; /* Of this slot. */
    uint32_t n_moves;
    bool is_alive; /* Some packet could have moved in this slot. */
    uint64_t random, n_measured, total_latency;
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
    if (lane / GL_N_SLS < net->fabric->n_channels)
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
        net->moves[net->n_moves++] = (struct move){sender->packet, lane};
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

/* End ports take whatever comes, so only channels run out of credits. */
static void run_port(struct network *net, uint32_t link)
{
    struct port *port = &net->ports[link];
    unsigned ready = port->waiting & ~(unsigned)port->full;

    net->is_alive |= ready != 0;
    if (!has_turn(&port->earned, port->rate, net->fastest) || !ready)
        return;

    unsigned vl = next_in_turn(ready, port->last_vl);
    uint32_t lane = link * GL_N_SLS + vl;
    struct queue *queue = &net->queues[lane];

    net->moves[net->n_moves++] = (struct move){queue->head, lane};
    if (queue->head == queue->tail)
        port->waiting &= (uint16_t) ~(1U << vl);
    else
        queue->head = net->packets[queue->head].next;
    if (link < net->fabric->n_channels &&
        ++net->fill[lane] == GL_PACKETS_PER_BUFFER)
        port->full |= (uint16_t)(1U << vl);
    port->last_vl = (uint8_t)vl;
    port->earned -= net->fastest;
}

static void enqueue(struct network *net, uint32_t id, uint32_t link,
                    unsigned vl)
{
    struct queue *queue = &net->queues[link * GL_N_SLS + vl];

    if (net->ports[link].waiting >> vl & 1)
        net->packets[queue->tail].next = id;
    else
        queue->head = id;
    queue->tail = id;
    net->ports[link].waiting |= (uint16_t)(1U << vl);
}

/* A packet that has passed more switches than there are goes in a circle. */
static void enter_switch(struct network *net, uint32_t id, gl_switch_id sw,
                         unsigned in)
{
    const struct gl_fabric *fabric = net->fabric;
    const struct gl_routing *routing = net->setup->routing;
    struct packet *packet = &net->packets[id];
    const struct gl_end *to = &fabric->ends[packet->to];
    unsigned out = gl_ports_to(routing, packet->row)[sw], vl = GL_DROP_VL;
    uint32_t link = sw == to->sw && out == to->port
                        ? fabric->n_channels + packet->to
                        : gl_channel_at(fabric, sw, out);

    if (link != GL_NONE && packet->n_hops++ < fabric->n_switches)
        vl = out ? gl_vl_of(gl_sl2vl_at(fabric, routing, sw, in, out),
                            packet->sl)
                 : 0;
    if (link != GL_NONE &&
        vl < gl_vls_at(fabric, routing, net->setup->port_vls, sw, out))
        enqueue(net, id, link, vl);
    else
        drop(net, id);
}

static void deliver(struct network *net, uint32_t id)
{
    struct gl_outcome *outcome = net->outcome;
    uint32_t latency = net->now + 1 - net->packets[id].born;

    outcome->n_delivered++;
    if (net->now >= net->setup->n_slots / 2 && net->now < net->setup->n_slots) {
        net->n_measured++;
        net->total_latency += latency;
        outcome->worst_latency = GL_MAX(outcome->worst_latency, latency);
    }
    recycle(net, id);
}

static void finish_move(struct network *net, struct move move)
{
    const struct gl_fabric *fabric = net->fabric;
    uint32_t link = move.lane / GL_N_SLS;
    uint32_t left = net->packets[move.packet].buffer;

    if (left != GL_NONE)
        free_buffer(net, left);
    net->packets[move.packet].buffer = move.lane;
    if (link < fabric->n_channels)
        enter_switch(net, move.packet, fabric->channels[link].to,
                     fabric->channels[link].to_port);
    else if (left == GL_NONE)
        enter_switch(net, move.packet,
                     fabric->ends[link - fabric->n_channels].sw,
                     fabric->ends[link - fabric->n_channels].port);
    else
        deliver(net, move.packet);
}

/* All ports choose before any packet arrives, so their order does not matter.
 */
static void run_slot(struct network *net)
{
    net->n_moves = 0;
    net->is_alive = false;
    for (uint32_t link = 0; link < net->n_links; link++)
        run_port(net, link);
    if (net->now < net->setup->n_slots) {
        for (uint32_t i = 0; i < net->outcome->n_senders; i++)
            run_sender(net, &net->senders[i]);
        if (net->setup->slot_done)
            net->setup->slot_done();
    }
    for (uint32_t i = 0; i < net->n_moves; i++)
        finish_move(net, net->moves[i]);
    net->now++;
    if (net->n_moves)
        net->outcome->stopped_at = net->now;
}

/* In a fabric that stands still, every packet waits for a full buffer.  Returns
 * one such buffer, and by buffer one that a packet in it waits for. */
static uint32_t list_awaited(const struct network *net, uint32_t *awaited)
{
    uint32_t any = GL_NONE;

    for (gl_channel_id ch = 0; ch < net->fabric->n_channels; ch++)
        GL_FOR_EACH_BIT (vl, net->ports[ch].waiting) {
            const struct queue *queue = &net->queues[ch * GL_N_SLS + vl];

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

static bool build(struct network *net)
{
    const struct gl_fabric *fabric = net->fabric;
    const struct gl_experiment *setup = net->setup;
    struct gl_arena *memory = &net->memory;
    size_t n_lanes = (size_t)net->n_links * GL_N_SLS;

    gl_sources_init(&net->sources, fabric->n_ends, setup->jobs, setup->n_jobs,
                    memory);
    net->senders = GL_NEW(memory, fabric->n_ends, struct sender);
    net->ports = GL_NEW(memory, net->n_links, struct port);
    net->queues = GL_NEW(memory, n_lanes, struct queue);
    net->fill = GL_NEW(memory, n_lanes, uint8_t);
    net->packets =
        GL_NEW(memory, n_lanes * GL_PACKETS_PER_BUFFER, struct packet);
    net->moves = GL_NEW(memory, net->n_links + fabric->n_ends, struct move);
    if (memory->failed)
        return false;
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

static void sum_up(const struct network *net)
{
    struct gl_outcome *outcome = net->outcome;
    uint32_t n_slots = net->setup->n_slots - net->setup->n_slots / 2;
    double capacity = 0, measured = (double)net->n_measured;

    for (uint32_t i = 0; i < outcome->n_senders; i++)
        capacity += (double)net->senders[i].rate / net->fastest * n_slots;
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
