/* Gives a wiring its ports, GUIDs and LIDs. */
#include "model/generate.h"

#include <inttypes.h>

#include "base/util.h"
#include "generate_plan.h"
#include "model/rates.h"

enum {
    MAX_LMC = 7,
    MIN_PORTS = 2,
    /* As ibsim numbers them: a host's node takes the GUID before its port's. */
    FIRST_SWITCH_GUID = 0x200000,
    FIRST_HOST_GUID = 0x100001,
    GUIDS_PER_HOST = 2,
};

/* A switch of the wiring, while it is being plugged in. */
struct chassis {
    uint64_t guid;
    uint32_t n_hosts, n_ports, n_plugged;
    const uint32_t *port_order; /* From 0; hosts take the first. */
};

struct assembly {
    struct gl_recipe recipe;
    struct gl_wiring wiring;
    uint32_t lids_per_host, first_host_lid;
    struct chassis *chassis;
    struct gl_fabric_spec spec;
};

/* Sets the hosts of a leaf by the taper, and checks the rails. */
static bool size_leaves(struct assembly *job, struct gl_error *err)
{
    struct gl_recipe *recipe = &job->recipe;
    const struct gl_wiring *wiring = &job->wiring;
    uint64_t uplinks = 0;

    if (recipe->rails && wiring->n_leaves % recipe->rails)
        return gl_fail(err, GL_BAD_INPUT,
                       "rails=%" PRIu64
                       " takes as many leaves for each set of servers, and "
                       "there are %u; use a multiple",
                       recipe->rails, wiring->n_leaves);
    if (!recipe->taper)
        return true;
    if (recipe->has_hosts)
        return gl_fail(
            err, GL_BAD_INPUT,
            "taper sets the hosts of a leaf; give taper or hosts, not both");
    for (uint32_t i = 0; i < wiring->n_cables; i++)
        uplinks += !wiring->cables[i].sw[0] || !wiring->cables[i].sw[1];
    recipe->hosts = uplinks * recipe->trunk * recipe->taper;
    return true;
}

/* Counts each cable 'copies' times, and refuses a switch with too many. */
static bool count_ports(struct assembly *job, uint32_t copies,
                        struct gl_error *err)
{
    struct gl_wiring *wiring = &job->wiring;
    uint32_t most = 0;

    job->chassis = GL_NEW(&wiring->memory, wiring->n_switches, struct chassis);
    if (!job->chassis)
        return gl_fail_memory(err, "the fabric's switches");
    for (uint32_t sw = 0; sw < wiring->n_switches; sw++) {
        struct chassis *at = &job->chassis[sw];

        at->n_hosts = wiring->n_hosts         ? wiring->n_hosts[sw]
                      : sw < wiring->n_leaves ? (uint32_t)job->recipe.hosts
                                              : 0;
        at->n_ports = at->n_plugged = at->n_hosts;
    }
    for (uint32_t i = 0; i < wiring->n_cables; i++)
        for (int side = 0; side < 2; side++)
            job->chassis[wiring->cables[i].sw[side]].n_ports += copies;
    for (uint32_t sw = 0; sw < wiring->n_switches; sw++)
        most = GL_MAX(most, job->chassis[sw].n_ports);
    return most <= GL_MAX_PORTS ||
           gl_fail(err, GL_BAD_INPUT,
                   "a switch needs %u ports and the limit is %d; lower hosts, "
                   "trunk or the size",
                   most, GL_MAX_PORTS);
}

static bool lay_trunks(struct assembly *job, struct gl_error *err)
{
    struct gl_wiring *wiring = &job->wiring;
    uint32_t trunk = (uint32_t)job->recipe.trunk;
    const struct gl_cable *links = wiring->cables;

    if (!count_ports(job, trunk, err))
        return false;
    wiring->n_cables *= trunk;
    wiring->cables = GL_NEW(&wiring->memory, wiring->n_cables, struct gl_cable);
    if (!wiring->cables)
        return gl_fail_memory(err, "the fabric's cables");
    for (uint32_t i = 0; i < wiring->n_cables; i++)
        wiring->cables[i] = links[i / trunk];
    return true;
}

/* Switches take the LIDs from 1, and hosts the aligned ranges after them. */
static bool reserve_lids(struct assembly *job, struct gl_error *err)
{
    struct gl_wiring *wiring = &job->wiring;
    uint32_t n_switches = wiring->n_switches - (uint32_t)job->recipe.dead;
    uint32_t n_hosts = 0, step = job->lids_per_host;

    for (uint32_t sw = 0; sw < wiring->n_switches; sw++)
        n_hosts += wiring->dead[sw] ? 0 : wiring->n_hosts[sw];
    job->first_host_lid = (n_switches / step + 1) * step;

    uint32_t needed = job->first_host_lid + n_hosts * step - 1;

    if (needed > GL_MAX_LID)
        return gl_fail(err, GL_BAD_INPUT,
                       "%u switches and %u hosts need %u LIDs and a subnet "
                       "has %d; lower hosts, the LMC or the size",
                       n_switches, n_hosts, needed, GL_MAX_LID);
    job->spec.switches =
        GL_NEW(&wiring->memory, n_switches, struct gl_switch_spec);
    job->spec.ends =
        GL_NEW(&wiring->memory, n_switches + n_hosts, struct gl_end_spec);
    return !wiring->memory.failed || gl_fail_memory(err, "the fabric's ports");
}

static void add_switch(struct assembly *job, struct chassis *at)
{
    struct gl_fabric_spec *spec = &job->spec;
    uint32_t host = spec->n_ends - spec->n_switches;

    at->guid = FIRST_SWITCH_GUID + spec->n_switches;
    spec->switches[spec->n_switches++] = (struct gl_switch_spec){
        at->guid, (uint8_t)GL_MAX(at->n_ports, MIN_PORTS)};
    spec->ends[spec->n_ends++] = (struct gl_end_spec){
        at->guid, at->guid, (uint16_t)spec->n_switches, 1, 0, false};
    for (uint32_t i = 0; i < at->n_hosts; i++, host++)
        spec->ends[spec->n_ends++] = (struct gl_end_spec){
            .guid = FIRST_HOST_GUID + host * GUIDS_PER_HOST,
            .switch_guid = at->guid,
            .lid = (uint16_t)(job->first_host_lid + host * job->lids_per_host),
            .n_lids = (uint16_t)job->lids_per_host,
            .port = (uint8_t)(at->port_order[i] + 1)};
}

static bool add_switches(struct assembly *job, struct gl_error *err)
{
    struct gl_wiring *wiring = &job->wiring;
    bool shuffled = job->recipe.shuffle;
    const uint32_t *order = gl_draw_order(wiring, wiring->n_switches, shuffled);

    if (!order)
        return gl_fail_memory(err, "the fabric's switches");
    for (uint32_t i = 0; i < wiring->n_switches; i++) {
        struct chassis *at = &job->chassis[order[i]];

        if (wiring->dead[order[i]])
            continue;
        at->port_order = gl_draw_order(wiring, at->n_ports, shuffled);
        if (!at->port_order)
            return gl_fail_memory(err, "the fabric's ports");
        add_switch(job, at);
    }
    return true;
}

static bool add_links(struct assembly *job, struct gl_error *err)
{
    struct gl_wiring *wiring = &job->wiring;
    uint32_t count = wiring->n_cables;

    if (job->recipe.slow > count)
        return gl_fail(err, GL_BAD_INPUT,
                       "slow=%" PRIu64 " is more cables than the fabric has; "
                       "use at most %u",
                       job->recipe.slow, count);

    /* A stream of its own: 'shuffle' must not change which cables are slow. */
    wiring->random = ~job->recipe.seed;

    const uint32_t *rank = gl_draw_order(wiring, count, job->recipe.slow > 0);

    job->spec.links = GL_NEW(&wiring->memory, count, struct gl_link_spec);
    if (wiring->memory.failed)
        return gl_fail_memory(err, "the fabric's cables");
    for (uint32_t i = 0; i < count; i++) {
        struct gl_link_spec *link = &job->spec.links[job->spec.n_links++];

        link->rate = gl_link_rate((struct gl_link_mode){
            rank[i] < job->recipe.slow ? 1 : 4, job->recipe.speed});
        for (int side = 0; side < 2; side++) {
            struct chassis *at = &job->chassis[wiring->cables[i].sw[side]];

            link->guid[side] = at->guid;
            link->port[side] = (uint8_t)(at->port_order[at->n_plugged++] + 1);
        }
    }
    return true;
}

/* The hosts in the same place on each of a row of leaves are one server. */
static bool name_hosts(const struct assembly *job, struct gl_fabric *fabric,
                       struct gl_hardware *hardware)
{
    uint32_t rails = (uint32_t)job->recipe.rails,
             hosts = (uint32_t)job->recipe.hosts;
    struct gl_adapter *adapters =
        rails ? GL_NEW(&fabric->memory, fabric->n_ends, struct gl_adapter)
              : NULL;

    *hardware = (struct gl_hardware){job->recipe.speed, adapters};
    for (uint32_t leaf = 0; adapters && leaf < job->wiring.n_leaves; leaf++) {
        const struct chassis *at = &job->chassis[leaf];
        gl_switch_id sw = gl_find_switch(fabric, at->guid);

        if (sw == GL_NONE)
            continue;
        GL_FOR_EACH_END (end, fabric, sw)
            for (uint32_t i = 0; i < at->n_hosts; i++)
                if (at->port_order[i] + 1 == fabric->ends[end].port)
                    adapters[end] = (struct gl_adapter){
                        leaf / rails * hosts + i + 1, leaf % rails};
    }
    return !rails || adapters;
}

struct gl_fabric *gl_generate(const char *spec, unsigned lmc,
                              struct gl_error *err)
{
    struct gl_hardware hardware;

    return gl_generate_hardware(spec, lmc, &hardware, err);
}

struct gl_fabric *gl_generate_hardware(const char *spec, unsigned lmc,
                                       struct gl_hardware *hardware,
                                       struct gl_error *err)
{
    struct assembly job = {0};
    struct gl_fabric *fabric = NULL;

    if (lmc > MAX_LMC) {
        gl_fail(err, GL_BAD_INPUT, "there is no LMC %u; use 0 to %d", lmc,
                MAX_LMC);
        return NULL;
    }
    if (!gl_parse_recipe(spec, &job.recipe, err))
        return NULL;
    job.lids_per_host = 1U << lmc;
    job.wiring.random = job.recipe.seed;
    if (job.recipe.family->wire(&job.recipe, &job.wiring, err) &&
        size_leaves(&job, err) && lay_trunks(&job, err) &&
        gl_break_wiring(&job.recipe, &job.wiring, err) &&
        gl_add_quirks(&job.recipe, &job.wiring, err) &&
        count_ports(&job, 1, err) && reserve_lids(&job, err) &&
        add_switches(&job, err) && add_links(&job, err))
        fabric = gl_fabric_create(&job.spec, err);
    if (fabric && !name_hosts(&job, fabric, hardware)) {
        gl_fabric_free(fabric);
        fabric = NULL;
        gl_fail_memory(err, "the servers");
    }
    gl_arena_release(&job.wiring.memory);
    return fabric;
}
