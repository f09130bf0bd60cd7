#include "verify/verify.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "any_sl.h"
#include "base/util.h"
#include "cdg.h"
#include "sls.h"

#define GUID "0x%016" PRIx64

enum { ALL_SLS = 0xffff, HOPS_NAMED = 6 };

struct proof {
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    struct gl_error *err;
    uint16_t held_sls; /* By pairs that ask for no class. */
    uint16_t pair_sls; /* With their classes. */
    struct gl_atlas atlas;
    struct gl_arena memory;

    struct gl_senders senders;
    struct gl_group multicast;
    struct gl_cdg cdg;
};

/* No input excuses an unsafe routing, so the remedy is always the same. */
__attribute__((format(printf, 2, 3))) static bool
reject(const struct proof *proof, const char *format, ...)
{
    char cause[sizeof(proof->err->message)];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    return gl_fail(proof->err, GL_UNSAFE,
                   "the verifier rejects the routes: %s; report this as a bug "
                   "in geolash, with the output of ibnetdiscover",
                   cause);
}

static bool lack_memory(const struct proof *proof)
{
    return gl_fail_memory(proof->err, "verifying the routes");
}

static uint64_t guid_of(const struct proof *proof, gl_switch_id sw)
{
    return proof->fabric->switches[sw].guid;
}

static bool check_sizes(const struct proof *proof)
{
    const struct gl_routing *routing = proof->routing;

    if (routing->n_switches != proof->fabric->n_switches)
        return reject(proof, "they are for %u switches, not %u",
                      routing->n_switches, proof->fabric->n_switches);
    if (routing->n_vls < 1 || routing->n_vls > GL_MAX_VLS)
        return reject(proof, "they assume %u data VLs", routing->n_vls);
    if (routing->n_classes < 1 || routing->n_classes > GL_N_SLS)
        return reject(proof, "they have %u classes", routing->n_classes);
    if (routing->fold == GL_FOLD_BY_AXIS && !routing->axis_of_channel)
        return reject(proof, "they fold SLs by axis but name no axes");
    return true;
}

static bool check_pair_sls(struct proof *proof)
{
    const struct gl_routing *routing = proof->routing;
    struct gl_sl_survey survey = gl_survey_sls(routing);
    uint32_t sls = 0;

    if (survey.invalid[0] != GL_NONE)
        return reject(proof, "switches " GUID " and " GUID " have no valid SL",
                      guid_of(proof, survey.invalid[0]),
                      guid_of(proof, survey.invalid[1]));
    if (survey.uneven[0] != GL_NONE)
        return reject(
            proof,
            "switches " GUID " and " GUID " have a different SL each way",
            guid_of(proof, survey.uneven[0]), guid_of(proof, survey.uneven[1]));
    for (unsigned offset = 0; offset < routing->n_classes; offset++)
        sls |= (uint32_t)survey.sls << offset;
    if (sls > ALL_SLS)
        return reject(proof, "%u classes take some pair past SL 15",
                      routing->n_classes);
    proof->held_sls = survey.sls;
    proof->pair_sls = (uint16_t)sls;
    return true;
}

/* A site may close SLs by mapping them to VL 15, unless pairs hold them. */
static unsigned open_sls(const struct proof *proof)
{
    const struct gl_routing *routing = proof->routing;

    if (!routing->safe_on_any_sl)
        return proof->pair_sls | routing->multicast_sls;
    return proof->held_sls | (ALL_SLS & ~gl_sls_on(routing->sl2vl, GL_DROP_VL));
}

static bool check_end_port_table(const struct proof *proof)
{
    const struct gl_routing *routing = proof->routing;

    GL_FOR_EACH_BIT (sl, open_sls(proof)) {
        unsigned vl = gl_vl_of(routing->sl2vl, sl);

        if (!gl_is_data_vl(routing, vl))
            return reject(proof,
                          "end ports map SL %u to VL %u, which the links lack",
                          sl, vl);
        if (routing->fold == GL_FOLD_NONE && !routing->safe_on_any_sl &&
            proof->pair_sls >> sl & 1 && vl != sl)
            return reject(proof, "they are not folded, yet map SL %u to VL %u",
                          sl, vl);
    }
    return true;
}

static bool follow_unicast(struct proof *proof, unsigned threads)
{
    const struct gl_routing *routing = proof->routing;
    struct gl_senders *senders = &proof->senders;
    unsigned sls = proof->pair_sls | 1U;

    *senders =
        (struct gl_senders){.traffic = GL_TRAFFIC_SWITCHES, .symmetric = true};
    proof->multicast.sls = routing->multicast_sls;
    if (!routing->safe_on_any_sl) {
        senders->classes = (uint16_t)((1U << routing->n_classes) - 1);
        senders->fixed = proof->pair_sls != 1;
    } else {
        sls = senders->everyone = (uint16_t)open_sls(proof);
        proof->multicast.sls &= senders->everyone;
    }
    return (gl_cdg_init(&proof->cdg, proof->fabric, routing, NULL,
                        sls | proof->multicast.sls) &&
            gl_cdg_add_unicast(&proof->cdg, senders, threads)) ||
           lack_memory(proof);
}

static bool check_arrivals(const struct proof *proof)
{
    struct gl_lost_route lost;
    uint32_t found;

    if (!gl_cdg_lost_routes(&proof->cdg, &lost, 1, &found))
        return lack_memory(proof);
    return !found ||
           reject(proof,
                  "the route from switch " GUID " to LID %u %s at switch " GUID,
                  guid_of(proof, lost.from), lost.lid, gl_fate_text(lost.fate),
                  guid_of(proof, lost.last));
}

static bool map_fabric(struct proof *proof)
{
    gl_atlas_init(&proof->atlas, proof->fabric, proof->routing, &proof->memory);
    return !proof->memory.failed || lack_memory(proof);
}

/* Such an entry leads nowhere at best, and round in a circle at worst. */
static bool check_other_islands(const struct proof *proof)
{
    const struct gl_fabric *fabric = proof->fabric;
    const struct gl_atlas *atlas = &proof->atlas;

    if (atlas->n_islands < 2)
        return true;
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *to = &fabric->ends[id];
        gl_switch_id island = atlas->island[to->sw];

        for (unsigned i = 0; i < to->n_lids; i++) {
            const uint8_t *ports =
                gl_ports_to(proof->routing, to->first_row + i);

            for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
                if (atlas->island[sw] != island && ports[sw] != GL_NO_PORT)
                    return reject(proof,
                                  "switch " GUID " forwards LID %u, which is "
                                  "on another island",
                                  guid_of(proof, sw), to->lid + i);
        }
    }
    return true;
}

/* With one root for each island and no circle, the forest spans them all. */
static bool check_forest(struct proof *proof)
{
    const struct gl_fabric *fabric = proof->fabric;
    const gl_channel_id *parent = proof->routing->multicast_parent;
    uint32_t n = fabric->n_switches, n_roots = 0;
    gl_switch_id *first_visitor = GL_NEW_UNSET(&proof->memory, n, gl_switch_id);

    if (!first_visitor)
        return lack_memory(proof);
    for (gl_switch_id sw = 0; sw < n; sw++) {
        if (parent[sw] == GL_NONE)
            n_roots++;
        else if (parent[sw] < fabric->first_out[sw] ||
                 parent[sw] >= fabric->first_out[sw + 1])
            return reject(proof,
                          "the multicast parent of switch " GUID
                          " is on none of its links",
                          guid_of(proof, sw));
    }
    for (gl_switch_id sw = 0; sw < n; sw++) {
        gl_switch_id at = sw;

        while (parent[at] != GL_NONE && first_visitor[at] == GL_NONE) {
            first_visitor[at] = sw;
            at = fabric->channels[parent[at]].to;
        }
        if (first_visitor[at] == sw)
            return reject(
                proof, "the multicast tree has a circle through switch " GUID,
                guid_of(proof, at));
    }
    return n_roots == proof->atlas.n_islands ||
           reject(proof, "the multicast tree is in %u pieces, not %u", n_roots,
                  proof->atlas.n_islands);
}

/* A group that everyone joins takes every turn that any group can. */
static bool follow_multicast(struct proof *proof)
{
    const struct gl_fabric *fabric = proof->fabric;
    struct gl_group *group = &proof->multicast;
    struct gl_group_port *ports = GL_NEW(
        &proof->cdg.memory, fabric->n_ends + 2 * (size_t)fabric->n_switches,
        struct gl_group_port);

    if (!ports)
        return lack_memory(proof);
    group->ports = ports;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        ports[group->n_ports++] =
            (struct gl_group_port){fabric->ends[id].sw, fabric->ends[id].port};
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        gl_channel_id up = proof->routing->multicast_parent[sw];

        if (up == GL_NONE)
            continue;
        ports[group->n_ports++] =
            (struct gl_group_port){sw, fabric->channels[up].from_port};
        ports[group->n_ports++] = (struct gl_group_port){
            fabric->channels[up].to, fabric->channels[up].to_port};
    }
    return gl_cdg_add_groups(&proof->cdg, group, 1) || lack_memory(proof);
}

static bool check_drops(const struct proof *proof, gl_flows *dropped)
{
    struct gl_drop drop;

    return !gl_cdg_drops(&proof->cdg, &drop, 1, dropped) ||
           reject(proof,
                  "switch " GUID " maps SL %u from port %u to port %u onto VL "
                  "%u, which the links lack",
                  guid_of(proof, drop.sw), drop.sl, drop.in, drop.out, drop.vl);
}

static bool check_loops(struct proof *proof)
{
    char names[HOPS_NAMED * sizeof(", 0x0123456789abcdef port 254 VL 14")];
    struct gl_loop loop;
    size_t used = 0;

    if (!gl_cdg_find_loop(&proof->cdg, GL_GIVEN_FLOWS, &loop,
                          &proof->cdg.memory))
        return lack_memory(proof);
    for (uint32_t i = 0; i < GL_MIN(loop.n_hops, HOPS_NAMED); i++) {
        const struct gl_channel *channel =
            &proof->fabric->channels[loop.hops[i].channel];

        used += (size_t)snprintf(names + used, sizeof(names) - used,
                                 "%s" GUID " port %u VL %u", i ? ", " : "",
                                 guid_of(proof, channel->from),
                                 channel->from_port, loop.hops[i].vl);
    }
    return !loop.n_hops ||
           reject(proof, "a credit loop of %u hops runs through %s",
                  loop.n_hops, names);
}

/* Without a fixed SL to try, hosts on SL 0 are part of what was proved. */
static bool give_verdict(const struct proof *proof, gl_flows dropped,
                         struct gl_verdict *verdict)
{
    struct gl_loop loop = {0};

    if (proof->senders.fixed &&
        !gl_cdg_find_loop(&proof->cdg, GL_FIXED_FLOWS(1), &loop, NULL))
        return lack_memory(proof);
    *verdict = (struct gl_verdict){
        .safe_on_sl0 =
            !loop.n_hops && !dropped &&
            gl_is_data_vl(proof->routing, gl_vl_of(proof->routing->sl2vl, 0)),
        .longest_path = proof->cdg.longest_path};
    return true;
}

/* This decides every case, and names what is wrong. */
static bool follow_each_sl(struct proof *proof, unsigned threads,
                           struct gl_verdict *verdict)
{
    gl_flows dropped = 0;

    return follow_unicast(proof, threads) && check_arrivals(proof) &&
           follow_multicast(proof) && check_drops(proof, &dropped) &&
           check_loops(proof) && give_verdict(proof, dropped, verdict);
}

static bool check_traffic(struct proof *proof, unsigned threads,
                          struct gl_verdict *verdict)
{
    unsigned sls = open_sls(proof), longest_path = 0;
    enum gl_proof outcome =
        proof->routing->safe_on_any_sl && sls
            ? gl_prove_any_sl(&proof->atlas, sls, threads, &longest_path)
            : GL_NOT_PROVED;

    if (outcome == GL_NOT_PROVED)
        return follow_each_sl(proof, threads, verdict);
    *verdict = (struct gl_verdict){sls & 1, longest_path};
    return outcome == GL_PROVED || lack_memory(proof);
}

bool gl_verify(const struct gl_fabric *fabric, const struct gl_routing *routing,
               unsigned threads, struct gl_verdict *verdict,
               struct gl_error *err)
{
    struct proof proof = {.fabric = fabric, .routing = routing, .err = err};
    bool safe = check_sizes(&proof) && check_pair_sls(&proof) &&
                check_end_port_table(&proof) && map_fabric(&proof) &&
                check_other_islands(&proof) && check_forest(&proof) &&
                check_traffic(&proof, threads, verdict);

    gl_arena_release(&proof.cdg.memory);
    gl_arena_release(&proof.memory);
    return safe;
}
