#include "graph.h"

#include <stdlib.h>

#include "base/util.h"

/* Not 0, since capacities are its reciprocal. */
#define UNPROFILED_SLOWNESS 1e-3F

struct builder {
    struct gl_graph *graph;
    bool by_cable;
    uint32_t fastest_rate;
    struct gl_link **of_channel;
};

/* Both ends of a trunk must number its cables alike: fastest first. */
static int by_neighbour(const void *left, const void *right, void *channels)
{
    gl_channel_id i = *(const gl_channel_id *)left;
    gl_channel_id j = *(const gl_channel_id *)right;
    const struct gl_channel *a = (const struct gl_channel *)channels + i;
    const struct gl_channel *b = (const struct gl_channel *)channels + j;

    if (a->to != b->to)
        return GL_COMPARE(a->to, b->to);
    if (a->rate != b->rate)
        return GL_COMPARE(b->rate, a->rate);
    return GL_COMPARE(GL_MIN(i, a->reverse), GL_MIN(j, b->reverse));
}

/* Fills the links of one trunk.  Arcs go to 'next[0]', others to 'next[1]'. */
static void add_trunk(struct builder *builder, const gl_channel_id *cables,
                      unsigned count, struct gl_link *next[2])
{
    struct gl_graph *graph = builder->graph;
    const uint8_t *axes = graph->shape->axis_of_channel;
    struct gl_link *first = next[0], *last = first;

    for (unsigned i = 0; i < count; i++) {
        const struct gl_channel *channel = &graph->fabric->channels[cables[i]];
        struct gl_adjacency *adjacent = &graph->adjacency[channel->from];
        bool is_arc = i == 0 || builder->by_cable;
        struct gl_link *link = next[!is_arc]++, *arc = is_arc ? link : first;
        uint8_t exit = (uint8_t)(arc - adjacent->links);

        *link = (struct gl_link){
            .arc = arc,
            .id = (uint32_t)(link - graph->links),
            .first_turn = graph->n_turns + (uint32_t)exit * adjacent->n_arcs,
            .slowness = (float)builder->fastest_rate / (float)channel->rate,
            .from = (uint16_t)channel->from,
            .to = (uint16_t)channel->to,
            .port = channel->from_port,
            .return_port = channel->to_port,
            .exit = exit,
            .cable = (uint8_t)i,
            .n_cables = (uint8_t)count,
            .axis = axes ? axes[cables[i]] : GL_NO_AXIS};
        adjacent->at_port[link->port] = builder->of_channel[cables[i]] = link;
        last->next_cable = link;
        last = link;
    }
    last->next_cable = first;
}

static void add_switch(struct builder *builder, gl_switch_id sw)
{
    struct gl_graph *graph = builder->graph;
    struct gl_channel *channels = graph->fabric->channels;
    struct gl_adjacency *adjacent = &graph->adjacency[sw];
    struct gl_link *links = graph->links + graph->fabric->first_out[sw];
    gl_channel_id cables[GL_MAX_PORTS];
    unsigned count = 0;

    GL_FOR_EACH_OUT_CHANNEL (ch, graph->fabric, sw)
        cables[count++] = ch;
    qsort_r(cables, count, sizeof(*cables), by_neighbour, channels);
    adjacent->links = links;
    adjacent->n_links = (uint8_t)count;
    for (unsigned i = 0; i < count; i++)
        if (!i || builder->by_cable ||
            channels[cables[i]].to != channels[cables[i - 1]].to)
            adjacent->n_arcs++;

    struct gl_link *next[2] = {links, links + adjacent->n_arcs};

    for (unsigned first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               channels[cables[end]].to == channels[cables[first]].to)
            end++;
        add_trunk(builder, cables + first, end - first, next);
    }
    graph->n_arcs += adjacent->n_arcs;
    graph->n_turns += (uint32_t)adjacent->n_arcs * adjacent->n_arcs;
}

static void apply_site(const struct builder *builder,
                       const struct gl_site *site)
{
    struct gl_graph *graph = builder->graph;

    for (uint32_t i = 0; i < site->drained.count; i++) {
        const struct gl_part *part = &site->drained.parts[i];
        gl_switch_id sw = gl_find_switch(graph->fabric, part->guid);

        if (sw != GL_NONE && !part->port)
            graph->has_drained_switches = graph->adjacency[sw].is_drained =
                true;
    }
    for (uint32_t i = 0; i < site->unprofiled.count; i++) {
        const struct gl_part *part = &site->unprofiled.parts[i];
        gl_switch_id sw = gl_find_switch(graph->fabric, part->guid);
        const struct gl_link *link =
            sw == GL_NONE ? NULL : gl_link_at(graph, sw, part->port);

        if (link)
            graph->links[link->id].slowness = UNPROFILED_SLOWNESS;
    }
}

static void join_links(const struct builder *builder)
{
    struct gl_graph *graph = builder->graph;

    graph->has_equal_links = true;
    for (gl_channel_id ch = 0; ch < graph->n_links; ch++) {
        struct gl_link *link = builder->of_channel[ch];

        link->reverse =
            builder->of_channel[graph->fabric->channels[ch].reverse];
        link->entry = link->reverse->exit;
        graph->has_trunks |= link->n_cables > 1;
        graph->has_equal_links &= link->slowness == graph->links->slowness &&
                                  link->n_cables == graph->links->n_cables;
    }
}

bool gl_graph_init(struct gl_graph *graph, const struct gl_fabric *fabric,
                   const struct gl_hops *hops, const struct gl_shape *shape,
                   const struct gl_site *site, bool by_cable,
                   struct gl_arena *memory)
{
    size_t n_ports = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        n_ports += fabric->switches[sw].n_ports + 1U;
    *graph = (struct gl_graph){
        .fabric = fabric,
        .hops = hops,
        .shape = shape,
        .n_switches = fabric->n_switches,
        .n_links = fabric->n_channels,
        .links = GL_NEW(memory, fabric->n_channels, struct gl_link),
        .adjacency = GL_NEW(memory, fabric->n_switches, struct gl_adjacency),
    };

    const struct gl_link **at_port =
        GL_NEW(memory, n_ports, const struct gl_link *);
    struct builder builder = {
        graph, by_cable,
        .of_channel = GL_NEW(memory, fabric->n_channels, struct gl_link *)};

    if (memory->failed)
        return false;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        builder.fastest_rate =
            GL_MAX(builder.fastest_rate, fabric->channels[ch].rate);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        graph->adjacency[sw].at_port = at_port;
        graph->adjacency[sw].n_ports = fabric->switches[sw].n_ports;
        at_port += fabric->switches[sw].n_ports + 1U;
        add_switch(&builder, sw);
    }
    apply_site(&builder, site);
    join_links(&builder);
    return true;
}
