#include "support/fabrics.h"

#include <check.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "model/generate.h"

enum { SWITCH_GUID = 0x200000, HOST_GUID = 0x100001, USUAL_RATE = 8000 };

struct gl_fabric *test_generate(unsigned lmc, const char *format, ...)
{
    struct gl_error err = {0};
    char spec[256];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(spec, sizeof(spec), format, arguments);
    va_end(arguments);

    struct gl_fabric *fabric = gl_generate(spec, lmc, &err);

    ck_assert_msg(fabric, "%s: %s", spec, err.message);
    return fabric;
}

/* Every end port gets a whole range of LIDs, which keeps them aligned. */
static void draw_switch(struct gl_fabric_spec *spec, unsigned n_hosts,
                        unsigned lmc)
{
    uint64_t guid = SWITCH_GUID + spec->n_switches;

    spec->switches[spec->n_switches++] =
        (struct gl_switch_spec){guid, (uint8_t)n_hosts};
    for (unsigned port = 0; port <= n_hosts; port++, spec->n_ends++)
        spec->ends[spec->n_ends] = (struct gl_end_spec){
            .guid = port ? HOST_GUID + 2 * spec->n_ends : guid,
            .switch_guid = guid,
            .lid = (uint16_t)((spec->n_ends + 1) << lmc),
            .n_lids = (uint16_t)(port ? 1U << lmc : 1),
            .port = (uint8_t)port};
}

/* Returns the rest of the text. */
static const char *draw_cable(struct gl_fabric_spec *spec, const char *text)
{
    struct gl_link_spec *link = &spec->links[spec->n_links++];
    char *end;

    for (int side = 0; side < 2; side++, text = end + 1) {
        unsigned long sw = strtoul(text, &end, 10);

        ck_assert(end > text && sw < spec->n_switches && (side || *end == '-'));
        link->guid[side] = spec->switches[sw].guid;
        link->port[side] = ++spec->switches[sw].n_ports;
    }
    link->rate = *end == '@' ? (uint32_t)strtoul(text, &end, 10) : USUAL_RATE;
    return end;
}

struct gl_fabric *test_draw(const char *hosts, const char *cables, unsigned lmc)
{
    struct gl_arena memory = {0};
    struct gl_error err = {0};
    struct gl_fabric_spec spec = {
        .switches = GL_NEW(&memory, strlen(hosts), struct gl_switch_spec),
        .links = GL_NEW(&memory, strlen(cables), struct gl_link_spec),
        .ends = GL_NEW(&memory, 10 * strlen(hosts), struct gl_end_spec)};

    ck_assert(!memory.failed);
    for (; *hosts; hosts++)
        draw_switch(&spec, (unsigned)(*hosts - '0'), lmc);
    while (*cables)
        cables = draw_cable(&spec, cables);

    struct gl_fabric *fabric = gl_fabric_create(&spec, &err);

    gl_arena_release(&memory);
    ck_assert_msg(fabric, "%s", err.message);
    return fabric;
}

gl_channel_id test_channel(const struct gl_fabric *fabric, gl_switch_id from,
                           gl_switch_id to)
{
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, from)
        if (fabric->channels[ch].to == to)
            return ch;
    ck_abort_msg("no link from switch %u to switch %u", from, to);
    return GL_NONE;
}

gl_end_id test_host(const struct gl_fabric *fabric, gl_switch_id sw,
                    unsigned index)
{
    ck_assert_uint_lt(index, fabric->switches[sw].n_hosts);
    return fabric->first_end[sw + 1] - fabric->switches[sw].n_hosts + index;
}

void test_distances(const struct gl_fabric *fabric, gl_switch_id root,
                    uint32_t *hops)
{
    memset(hops, 0xff, fabric->n_switches * sizeof(*hops));
    hops[root] = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
            const struct gl_channel *link = &fabric->channels[ch];

            if (hops[link->to] != GL_NONE &&
                hops[link->to] + 1 < hops[link->from]) {
                hops[link->from] = hops[link->to] + 1;
                changed = true;
            }
        }
    }
}

/* A channel that leads closer, or GL_NONE: the first, unless 'random' is given.
 */
static gl_channel_id step_closer(const struct gl_fabric *fabric,
                                 const uint32_t *hops, gl_switch_id sw,
                                 uint64_t *random)
{
    gl_channel_id chosen = GL_NONE;
    uint32_t choices = 0;

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
        if (hops[fabric->channels[ch].to] < hops[sw] &&
            (++choices == 1 || (random && !gl_random_below(random, choices))))
            chosen = ch;
    return chosen;
}

struct gl_routing *test_shortest_routing(const struct gl_fabric *fabric,
                                         uint64_t seed)
{
    struct gl_error err = {0};
    struct gl_routing *routing = gl_routing_create(fabric, &err);
    uint64_t *random = seed ? &seed : NULL;

    ck_assert_msg(routing, "%s", err.message);

    uint32_t *hops = GL_NEW(&routing->memory, fabric->n_switches, uint32_t);

    ck_assert(hops);
    routing->multicast_sls = 1;
    /* Downwards, so that each island's lowest switch is left as its root. */
    for (gl_switch_id root = fabric->n_switches; root--;) {
        test_distances(fabric, root, hops);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
            if (hops[sw] == GL_NONE)
                continue;
            routing->multicast_parent[sw] = step_closer(fabric, hops, sw, NULL);
            GL_FOR_EACH_END (id, fabric, root)
                for (unsigned i = 0; i < fabric->ends[id].n_lids; i++) {
                    gl_channel_id ch = step_closer(fabric, hops, sw, random);

                    gl_ports_to(routing, fabric->ends[id].first_row + i)[sw] =
                        sw == root ? fabric->ends[id].port
                                   : fabric->channels[ch].from_port;
                }
        }
    }
    return routing;
}

static void route_along_forest(const struct gl_fabric *fabric,
                               const gl_channel_id *parent, gl_switch_id root,
                               uint8_t *ports)
{
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (sw != root && ports[sw] != GL_NO_PORT && parent[sw] != GL_NONE)
            ports[sw] = fabric->channels[parent[sw]].from_port;
    for (gl_channel_id up = parent[root]; up != GL_NONE;
         up = parent[fabric->channels[up].to])
        ports[fabric->channels[up].to] = fabric->channels[up].to_port;
}

struct gl_routing *test_forest_routing(const struct gl_fabric *fabric)
{
    struct gl_routing *routing = test_shortest_routing(fabric, 0);

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *to = &fabric->ends[id];

        for (unsigned i = 0; i < to->n_lids; i++)
            route_along_forest(fabric, routing->multicast_parent, to->sw,
                               gl_ports_to(routing, to->first_row + i));
    }
    return routing;
}

void test_fold(const struct gl_fabric *fabric, struct gl_routing *routing,
               gl_sl2vl table)
{
    routing->fold = GL_FOLD_BY_TURN;
    routing->sl2vl = table;
    routing->folded_sl2vl =
        GL_NEW(&routing->memory, fabric->n_port_pairs, gl_sl2vl);
    ck_assert(routing->folded_sl2vl);
    for (size_t pair = 0; pair < fabric->n_port_pairs; pair++)
        routing->folded_sl2vl[pair] = table;
}
