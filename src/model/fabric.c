#include "model/fabric.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/util.h"

/* What is plugged into each switch port, as indexes into the spec. */
struct socket {
    uint32_t link, end;
};

static int by_guid(const void *left, const void *right)
{
    const struct gl_switch *a = left, *b = right;

    return GL_COMPARE(a->guid, b->guid);
}

/* Bisection without a branch, which no processor could predict. */
gl_switch_id gl_find_switch(const struct gl_fabric *fabric, uint64_t guid)
{
    gl_switch_id sw = 0;

    for (uint32_t left = fabric->n_switches; left > 1; left -= left / 2)
        sw += fabric->switches[sw + left / 2].guid <= guid ? left / 2 : 0;
    return fabric->n_switches && fabric->switches[sw].guid == guid ? sw
                                                                   : GL_NONE;
}

static bool place_switches(struct gl_fabric *fabric,
                           const struct gl_fabric_spec *spec, uint32_t *n_ports,
                           struct gl_error *err)
{
    fabric->n_switches = spec->n_switches;
    for (uint32_t i = 0; i < spec->n_switches; i++)
        fabric->switches[i] =
            (struct gl_switch){.guid = spec->switches[i].guid,
                               .n_ports = spec->switches[i].n_ports};
    qsort(fabric->switches, spec->n_switches, sizeof(*fabric->switches),
          by_guid);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        struct gl_switch *at = &fabric->switches[sw];
        uint32_t ports = at->n_ports + 1U;

        if (sw > 0 && at->guid == at[-1].guid)
            return gl_fail(err, GL_BAD_INPUT,
                           "two switches have GUID 0x%016" PRIx64
                           "; give each its own",
                           at->guid);
        if (at->n_ports > GL_MAX_PORTS)
            return gl_fail(err, GL_BAD_INPUT,
                           "switch 0x%016" PRIx64 " has %u ports; the limit "
                           "is %d",
                           at->guid, at->n_ports, GL_MAX_PORTS);
        at->first_port = *n_ports;
        at->first_port_pair = fabric->n_port_pairs;
        *n_ports += ports;
        fabric->n_port_pairs += (size_t)ports * ports;
    }
    return true;
}

static struct socket *free_socket(const struct gl_fabric *fabric,
                                  struct socket *sockets, uint64_t guid,
                                  unsigned port, struct gl_error *err)
{
    gl_switch_id sw = gl_find_switch(fabric, guid);
    const char *problem = "does not exist";

    if (sw != GL_NONE && port <= fabric->switches[sw].n_ports) {
        struct socket *socket =
            &sockets[fabric->switches[sw].first_port + port];

        if (socket->link == GL_NONE && socket->end == GL_NONE)
            return socket;
        problem = "is used twice";
    }
    gl_fail(err, GL_BAD_INPUT,
            "port %u of switch 0x%016" PRIx64 " %s; discover the fabric again",
            port, guid, problem);
    return NULL;
}

static bool plug_in(const struct gl_fabric *fabric,
                    const struct gl_fabric_spec *spec, struct socket *sockets,
                    struct gl_error *err)
{
    for (uint32_t i = 0; i < spec->n_links; i++) {
        const struct gl_link_spec *link = &spec->links[i];

        if (!link->port[0] || !link->port[1] || !link->rate)
            return gl_fail(err, GL_BAD_INPUT,
                           "a link of switch 0x%016" PRIx64 " has no rate or "
                           "ends at port 0; discover the fabric again",
                           link->guid[0]);
        for (int side = 0; side < 2 && link->guid[0] != link->guid[1]; side++) {
            struct socket *socket = free_socket(
                fabric, sockets, link->guid[side], link->port[side], err);

            if (!socket)
                return false;
            socket->link = i;
        }
    }
    for (uint32_t i = 0; i < spec->n_ends; i++) {
        const struct gl_end_spec *end = &spec->ends[i];
        struct socket *socket =
            free_socket(fabric, sockets, end->switch_guid, end->port, err);

        if (!socket)
            return false;
        socket->end = i;
    }
    return true;
}

static void add_channel(struct gl_fabric *fabric, gl_switch_id sw,
                        unsigned port, const struct gl_link_spec *link)
{
    int far = link->guid[0] == fabric->switches[sw].guid;

    fabric->channel_of_port[fabric->switches[sw].first_port + port] =
        fabric->n_channels;
    fabric->channels[fabric->n_channels++] =
        (struct gl_channel){.from = sw,
                            .to = gl_find_switch(fabric, link->guid[far]),
                            .rate = link->rate,
                            .from_port = (uint8_t)port,
                            .to_port = link->port[far]};
}

static void add_end(struct gl_fabric *fabric, gl_switch_id sw,
                    const struct gl_end_spec *end)
{
    fabric->ends[fabric->n_ends++] =
        (struct gl_end){.guid = end->guid,
                        .sw = sw,
                        .first_row = fabric->n_rows,
                        .lid = end->lid,
                        .n_lids = end->n_lids,
                        .port = end->port,
                        .is_aggregator = end->is_aggregator};
    fabric->n_rows += end->n_lids;
    if (end->port) {
        fabric->switches[sw].n_hosts++;
        fabric->n_hosts++;
    }
}

static void number_parts(struct gl_fabric *fabric,
                         const struct gl_fabric_spec *spec,
                         const struct socket *sockets)
{
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        const struct gl_switch *at = &fabric->switches[sw];

        for (unsigned port = 0; port <= at->n_ports; port++) {
            const struct socket *socket = &sockets[at->first_port + port];

            if (socket->link != GL_NONE)
                add_channel(fabric, sw, port, &spec->links[socket->link]);
            else if (socket->end != GL_NONE)
                add_end(fabric, sw, &spec->ends[socket->end]);
        }
        fabric->first_out[sw + 1] = fabric->n_channels;
        fabric->first_end[sw + 1] = fabric->n_ends;
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        struct gl_channel *channel = &fabric->channels[ch];

        channel->reverse = gl_channel_at(fabric, channel->to, channel->to_port);
    }
}

static bool index_lids(struct gl_fabric *fabric, struct gl_error *err)
{
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];
        unsigned last = end->lid + end->n_lids - 1U;

        if (!end->lid || !end->n_lids || last > GL_MAX_LID)
            return gl_fail(err, GL_BAD_INPUT,
                           "port 0x%016" PRIx64 " has LIDs outside 1 to %d; "
                           "lower the LMC or reassign LIDs",
                           end->guid, GL_MAX_LID);
        fabric->max_lid = (uint16_t)GL_MAX(fabric->max_lid, last);
    }
    fabric->end_of_lid =
        GL_NEW_UNSET(&fabric->memory, fabric->max_lid + 1U, gl_end_id);
    if (!fabric->end_of_lid)
        return gl_fail_memory(err, "the fabric");
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        for (unsigned lid = end->lid; lid < end->lid + end->n_lids; lid++) {
            gl_end_id owner = fabric->end_of_lid[lid];

            if (owner != GL_NONE)
                return gl_fail(err, GL_BAD_INPUT,
                               "ports 0x%016" PRIx64 " and 0x%016" PRIx64
                               " both have LID %u; reassign LIDs",
                               fabric->ends[owner].guid, end->guid, lid);
            fabric->end_of_lid[lid] = id;
        }
    }
    return true;
}

static bool build(struct gl_fabric *fabric, const struct gl_fabric_spec *spec,
                  struct gl_arena *scratch, struct gl_error *err)
{
    struct gl_arena *memory = &fabric->memory;
    uint32_t n_ports = 0;

    fabric->switches = GL_NEW(memory, spec->n_switches, struct gl_switch);
    fabric->channels =
        GL_NEW(memory, 2 * (size_t)spec->n_links, struct gl_channel);
    fabric->ends = GL_NEW(memory, spec->n_ends, struct gl_end);
    fabric->first_out = GL_NEW(memory, spec->n_switches + 1, gl_channel_id);
    fabric->first_end = GL_NEW(memory, spec->n_switches + 1, gl_end_id);
    if (memory->failed)
        return gl_fail_memory(err, "the fabric");
    if (!place_switches(fabric, spec, &n_ports, err))
        return false;

    struct socket *sockets = GL_NEW_UNSET(scratch, n_ports, struct socket);

    fabric->channel_of_port = GL_NEW_UNSET(memory, n_ports, gl_channel_id);
    if (!sockets || !fabric->channel_of_port)
        return gl_fail_memory(err, "the fabric");
    if (!plug_in(fabric, spec, sockets, err))
        return false;
    number_parts(fabric, spec, sockets);
    return index_lids(fabric, err);
}

struct gl_fabric *gl_fabric_create(const struct gl_fabric_spec *spec,
                                   struct gl_error *err)
{
    struct gl_arena memory = {0}, scratch = {0};
    struct gl_fabric *fabric = GL_NEW(&memory, 1, struct gl_fabric);

    if (!fabric) {
        gl_fail_memory(err, "the fabric");
        return NULL;
    }
    fabric->memory = memory;
    if (!build(fabric, spec, &scratch, err)) {
        gl_fabric_free(fabric);
        fabric = NULL;
    }
    gl_arena_release(&scratch);
    return fabric;
}

void gl_fabric_free(struct gl_fabric *fabric)
{
    if (fabric)
        gl_arena_release(&fabric->memory);
}
