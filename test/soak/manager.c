/* What OpenSM and the plugin do around the engine. */
#include <stdlib.h>
#include <string.h>

#include "engine/audit.h"
#include "state/verdict.h"
#include "support/allocation.h"
#include "world.h"

enum { LINK_RATE = 8000, GETS_A_ROUND = 100 };

static void send_smp(void *context, struct gl_smp *smp)
{
    struct manager *manager = &((struct world *)context)->manager;

    manager->in_flight[manager->n_in_flight++] = smp;
}

/* Packets arrive in any order, some of them even after the manager's death. */
static struct gl_smp *receive_smp(void *context, union gl_payload *answer)
{
    struct world *world = context;
    struct manager *manager = &world->manager;

    make_fault_by_chance(world);
    while (manager->n_in_flight) {
        unsigned at = pick(world, manager->n_in_flight--);
        struct gl_smp *smp = manager->in_flight[at];

        manager->in_flight[at] = manager->in_flight[manager->n_in_flight];
        if (!manager->is_killed || pick(world, 2))
            deliver(world, smp, answer);
        if (!manager->is_killed && !world->failure)
            return smp;
    }
    return NULL;
}

static bool sweep_is_due(void *context)
{
    return ((struct world *)context)->manager.is_sweep_due;
}

static struct gl_wire wire_of(struct world *world)
{
    return (struct gl_wire){world, 1 + pick(world, MOST_IN_FLIGHT), send_smp,
                            receive_smp, sweep_is_due};
}

void start_manager(struct world *world, unsigned number)
{
    struct manager *manager = &world->manager;

    *manager = (struct manager){
        .engine = gl_engine_create(&world->host),
        .host = &world->nodes[number ? world->n_nodes - 1 : world->n_switches],
        .disk = &world->disks[number],
        .is_sweep_due = true};
    if (!manager->engine)
        abort();
    manager->engine->options = world->options;
    if (world->options.sls <= 1 && has_trouble(world, DRAINS) &&
        !pick(world, 4))
        manager->engine->options.vls = 1 + pick(world, world->vls);
    trace(world, "manager %u starts", number);
}

void stop_manager(struct world *world)
{
    gl_engine_free(world->manager.engine);
    world->manager.engine = NULL;
}

struct discovery {
    struct world *world;
    struct gl_survey *survey;
    struct node *found[MOST_NODES];
    struct gl_node_facts *facts_of[MOST_NODES];
};

static struct gl_port_facts *own_port(const struct gl_node_facts *facts)
{
    return &facts->ports[facts->kind != GL_SWITCH_PORT];
}

static struct gl_node_facts *note_node(struct discovery *discovery,
                                       struct node *node,
                                       const struct gl_directed_route *route)
{
    struct world *world = discovery->world;
    struct gl_survey *survey = discovery->survey;
    struct gl_node_facts **known = &discovery->facts_of[node - world->nodes];

    if (*known)
        return *known;

    struct gl_node_facts facts = {
        .guid = node->guid,
        .ports = GL_NEW(&survey->node_memory, node->n_ports + 1U,
                        struct gl_port_facts),
        .n_ports = node->n_ports,
        .kind = node->is_switch ? GL_SWITCH_PORT : GL_ADAPTER_PORT,
        .takes_bulk_sl2vl = world->takes_bulk,
        .lft_top = node->top,
        .mft_capacity = node->is_switch ? N_MFT_BLOCKS : 0};

    *own_port(&facts) =
        (struct gl_port_facts){.guid = node->guid,
                               .route = GL_COPY(&survey->node_memory, 1, route),
                               .lid = node->lid,
                               .n_lids = 1,
                               .maps_sls = true};
    discovery->found[survey->n_nodes] = node;
    *known = &survey->nodes[survey->n_nodes++];
    **known = facts;
    return *known;
}

static bool is_answered(struct world *world,
                        const struct gl_directed_route *route)
{
    make_fault_by_chance(world);
    world->n_packets++;

    bool answers = follow_route(world, route) && !is_lost(world);

    world->was_whole &= answers;
    return answers;
}

static void explore(struct discovery *discovery, struct node *node,
                    struct gl_node_facts *facts, unsigned number)
{
    struct world *world = discovery->world;
    const struct port *port = &node->ports[number];
    struct gl_port_facts *seen = &facts->ports[number];
    struct gl_directed_route route = *own_port(facts)->route;

    seen->vls = seen->planned_vls = 1;
    seen->rate = LINK_RATE;
    world->was_whole &= !port->is_mute;
    if (port->is_mute || !is_answered(world, &route))
        return;
    seen->state = port->state;
    seen->vls = seen->planned_vls = port->vls;
    memset(seen->arbitration_entries, N_ARBITRATION_ENTRIES, GL_N_PRIORITIES);
    route.ports[++route.n_hops] = (uint8_t)number;
    if (port->state == GL_STATE_DOWN || seen->peer ||
        !is_answered(world, &route))
        return;

    struct gl_port_facts *far =
        &note_node(discovery, port->peer, &route)->ports[port->peer_port];

    seen->peer = port->peer->guid;
    seen->peer_port = port->peer_port;
    far->peer = node->guid;
    far->peer_port = (uint8_t)number;
}

/* OpenSM drops a link unless both ends have told that it is up. */
static void settle_links(struct discovery *discovery, const struct node *node,
                         struct gl_node_facts *facts)
{
    struct world *world = discovery->world;

    for (unsigned number = 1; number <= node->n_ports; number++) {
        struct gl_port_facts *seen = &facts->ports[number];

        if (!seen->peer)
            continue;

        const struct gl_port_facts *far =
            &discovery->facts_of[node->ports[number].peer - world->nodes]
                 ->ports[seen->peer_port];

        if (seen->state > GL_STATE_DOWN && far->state > GL_STATE_DOWN)
            seen->planned_vls = (uint8_t)world->vls;
        else
            seen->peer = seen->peer_port = 0;
    }
    if (!node->is_switch && !facts->ports[1].state)
        facts->ports[1].state = GL_STATE_DOWN;
}

/* Returns whether it has found any switch. */
static bool discover(struct world *world, struct gl_survey *survey)
{
    struct discovery discovery = {.world = world, .survey = survey};

    survey->nodes =
        GL_NEW(&survey->node_memory, MOST_NODES, struct gl_node_facts);
    survey->takes_over = !world->manager.has_swept;
    survey->lft_top = world->nodes[world->n_nodes - 1].lid;
    note_node(&discovery, world->manager.host, &(struct gl_directed_route){0});
    for (size_t i = 0; i < MOST_NODES && discovery.found[i]; i++)
        for (unsigned number = 1; number <= discovery.found[i]->n_ports;
             number++)
            explore(&discovery, discovery.found[i], &survey->nodes[i], number);
    for (size_t i = 0; i < MOST_NODES && discovery.found[i]; i++)
        settle_links(&discovery, discovery.found[i], &survey->nodes[i]);
    return survey->n_nodes > 1;
}

static struct gl_members list_members(struct world *world, unsigned group,
                                      struct gl_part *parts)
{
    struct gl_members members = {(uint16_t)(GL_FIRST_MLID + mlid_offset(group)),
                                 {parts, 0}};

    FOR_EACH_NODE (node, world, n_nodes)
        if (node->groups >> group & 1)
            parts[members.ports.count++] = (struct gl_part){
                switch_of(node)->guid, node->ports[1].peer_port};
    return members;
}

static struct gl_survey survey_groups(struct world *world)
{
    struct gl_survey survey = {
        .settings = {.qos = {.is_on = world->has_qos,
                             .named_sls = world->named_sls},
                     .multicast_sls = 1},
        .n_groups = N_GROUPS};

    survey.groups = GL_NEW(&survey.group_memory, N_GROUPS, struct gl_members);
    for (unsigned group = 0; group < N_GROUPS; group++)
        survey.groups[group] = list_members(
            world, group,
            GL_NEW(&survey.group_memory, MOST_NODES, struct gl_part));
    return survey;
}

/* One of the manager's own, which it never repeats.  Returns whether the engine
 * may overhear it. */
static bool send_own(struct world *world, const struct node *node,
                     struct gl_smp *smp)
{
    const struct gl_installed_node *known =
        gl_find_node(&world->manager.engine->installed, node->guid);
    union gl_payload answer;

    make_fault_by_chance(world);
    smp->guid = node->guid;
    smp->is_set = true;
    smp->attempts = 1;
    smp->route = known ? known->ports[!node->is_switch].facts.route : NULL;
    if (!smp->route || world->manager.is_killed)
        return false;
    deliver(world, smp, &answer);
    return smp->outcome == GL_ANSWERED;
}

static void set_tops(struct world *world)
{
    uint16_t top = world->nodes[world->n_nodes - 1].lid;

    FOR_EACH_NODE (node, world, n_switches) {
        const struct gl_installed_node *known =
            gl_find_node(&world->manager.engine->installed, node->guid);
        struct gl_smp smp = {.attribute = GL_ATTR_LFT_TOP,
                             .size = sizeof(top),
                             .data.lft_top = top};

        if (known && known->facts.lft_top != top && send_own(world, node, &smp))
            gl_engine_overhear(world->manager.engine, &smp);
    }
}

static void copy_mfts(struct world *world)
{
    memset(world->manager.mft_copies, 0, sizeof(world->manager.mft_copies));
    for (unsigned sw = 0; sw < world->n_switches; sw++) {
        const struct gl_installed_node *known = gl_find_node(
            &world->manager.engine->installed, world->nodes[sw].guid);

        for (unsigned block = 0; known && block < known->n_mft_blocks; block++)
            for (unsigned at = 0; at < gl_mft_positions(known); at++)
                for (unsigned i = 0; i < GL_MFT_BLOCK; i++)
                    world->manager.mft_copies[sw][block][at][i] =
                        known->mft[gl_mft_block_at(known, block, at) *
                                       GL_MFT_BLOCK +
                                   i] &
                        gl_ports_open_to_groups(known, at);
    }
}

struct joining {
    struct world *world;
    unsigned offset;
};

static void forward(void *context, uint64_t guid, unsigned port)
{
    const struct joining *joining = context;
    struct world *world = joining->world;

    for (unsigned sw = 0; sw < world->n_switches; sw++)
        if (world->nodes[sw].guid == guid)
            world->manager.mft_copies[sw][joining->offset / GL_MFT_BLOCK]
                                     [port / GL_MFT_PORTS]
                                     [joining->offset % GL_MFT_BLOCK] |=
                (uint16_t)(1U << port % GL_MFT_PORTS);
}

static void draw_group(struct world *world, unsigned group)
{
    struct gl_part parts[MOST_NODES];
    struct gl_members members = list_members(world, group, parts);
    unsigned offset = mlid_offset(group);

    for (unsigned sw = 0; sw < world->n_switches; sw++)
        for (unsigned at = 0; at < N_POSITIONS; at++)
            world->manager.mft_copies[sw][offset / GL_MFT_BLOCK][at]
                                     [offset % GL_MFT_BLOCK] = 0;
    gl_engine_join(world->manager.engine, &members, forward,
                   &(struct joining){world, offset});
}

static void send_mfts(struct world *world)
{
    FOR_EACH_NODE (node, world, n_switches)
        for (unsigned block = 0; block < N_MFT_BLOCKS; block++)
            for (unsigned at = 0; at <= node->n_ports / GL_MFT_PORTS; at++) {
                struct gl_smp smp = {.attribute = GL_ATTR_MFT,
                                     .port = (uint8_t)at,
                                     .index = (uint16_t)block,
                                     .size = sizeof(smp.data.mft)};

                memcpy(
                    smp.data.mft,
                    world->manager.mft_copies[node - world->nodes][block][at],
                    smp.size);
                if (send_own(world, node, &smp))
                    gl_engine_overhear(world->manager.engine, &smp);
            }
    world->manager.is_reroute_due |=
        gl_engine_review_joins(world->manager.engine);
}

void send_group(struct world *world, unsigned group)
{
    if (!world->manager.engine->desired)
        return;
    draw_group(world, group);
    send_mfts(world);
}

static bool activate(struct world *world, struct node *host)
{
    const struct port *port = &host->ports[1];
    bool ok = true;

    for (unsigned state = GL_STATE_ARMED; ok && state <= GL_STATE_ACTIVE;
         state++)
        for (unsigned end = 0; ok && end < 2; end++)
            ok = (end ? port : far_end(port))->state >= state ||
                 send_own(world, end ? host : port->peer,
                          &(struct gl_smp){.attribute = GL_ATTR_PORT,
                                           .port = end ? 1 : port->peer_port,
                                           .data.port.state = (uint8_t)state});
    return ok;
}

/* Returns whether all went well. */
static bool finish_sweep(struct world *world, bool has_discovered)
{
    struct gl_engine *engine = world->manager.engine;
    bool is_released[MOST_NODES] = {0}, ok = true;

    for (unsigned i = world->n_switches; has_discovered && i < world->n_nodes;
         i++) {
        const struct port *port = &world->nodes[i].ports[1];
        const struct gl_installed_node *sw =
            gl_find_node(&engine->installed, port->peer->guid);

        is_released[i] =
            sw && sw->ports[port->peer_port].peer &&
            !gl_is_active(&sw->ports[port->peer_port]) &&
            gl_engine_releases(engine, port->peer->guid, port->peer_port);
    }
    for (unsigned group = 0; group < N_GROUPS; group++)
        draw_group(world, group);
    send_mfts(world);
    for (unsigned i = 0; i < world->n_nodes; i++) {
        struct node *host = &world->nodes[i];

        if (is_released[i] && activate(world, host))
            gl_engine_overhear(
                engine, &(struct gl_smp){.guid = switch_of(host)->guid,
                                         .attribute = GL_ATTR_PORT,
                                         .port = host->ports[1].peer_port});
        else
            ok &= !is_released[i];
    }
    return ok;
}

static void run_short_of_memory(struct world *world)
{
    if (has_trouble(world, NO_MEMORY) && !pick(world, 4)) {
        world->n_events++;
        test_fail_allocation(pick(world, 1U << pick(world, 10)));
    }
}

static void route_and_reconcile(struct world *world, struct gl_survey *survey)
{
    struct manager *manager = &world->manager;
    struct gl_engine *engine = manager->engine;
    struct gl_wire wire = wire_of(world);
    bool has_discovered = survey->nodes;
    bool skips = has_trouble(world, SKIPPED_EVENTS) && !pick(world, 8);

    manager->is_reroute_due = false;
    manager->is_in_sweep = true;
    run_short_of_memory(world);
    gl_engine_route(engine, survey);
    if (engine->desired)
        set_tops(world);

    bool is_reconciled = engine->desired && !skips && !manager->is_killed &&
                         gl_engine_reconcile(engine, &wire);

    test_stop_failing();
    manager->is_sweep_due |= !is_reconciled;
    if (!is_reconciled)
        return;
    copy_mfts(world);
    manager->has_swept = true;
    manager->is_in_sweep = false;

    bool ok = finish_sweep(world, has_discovered) &&
              strcmp(gl_engine_verdict(engine), GL_VERDICT_GOOD) == 0;

    manager->is_sweep_due |= !ok;
    if (ok && !manager->is_killed)
        judge_green(world);
    while (!manager->is_sweep_due && !manager->is_killed &&
           gl_engine_spread(engine, &wire))
        continue;
}

static void mend(struct world *world)
{
    struct manager *manager = &world->manager;
    struct gl_survey survey = survey_groups(world);
    struct gl_wire wire = wire_of(world);
    uint16_t lids[MOST_SWITCHES];
    size_t count = manager->n_traps;

    trace(world, "mend, after %zu traps", count);
    memcpy(lids, manager->traps, sizeof(lids));
    manager->n_traps = 0;
    run_short_of_memory(world);
    gl_engine_mend(manager->engine, &survey, lids, count, &wire);
    test_stop_failing();
    copy_mfts(world);
}

void sweep(struct world *world)
{
    struct manager *manager = &world->manager;

    if (manager->n_traps && !manager->is_in_sweep)
        mend(world);
    if (manager->is_killed || world->failure)
        return;
    trace(world, "sweep");
    manager->is_sweep_due = world->has_changed = false;
    note_arrivals(world);

    struct gl_survey survey = {0};
    bool has_switches = discover(world, &survey);

    if (!has_switches || manager->is_killed) {
        gl_arena_release(&survey.node_memory);
        manager->is_sweep_due = true;
        return;
    }

    struct gl_survey groups = survey_groups(world);

    survey.settings = groups.settings;
    survey.groups = groups.groups;
    survey.n_groups = groups.n_groups;
    survey.group_memory = groups.group_memory;
    route_and_reconcile(world, &survey);
}

void reroute(struct world *world)
{
    struct gl_survey survey = survey_groups(world);

    trace(world, "reroute");
    route_and_reconcile(world, &survey);
}

/* One whole pass, unless it finds a difference. */
void audit(struct world *world)
{
    struct manager *manager = &world->manager;
    struct gl_wire wire = wire_of(world);
    struct gl_audit_round round;
    struct gl_error err;
    bool is_sent;

    trace(world, "audit");
    world->now += GL_AUDIT_PERIOD;
    do {
        gl_audit_begin(manager->engine, GETS_A_ROUND, &round);
        is_sent = round.version && gl_batch_send(&round.batch, &wire, &err);
        if (is_sent)
            manager->is_reroute_due |= gl_audit_end(manager->engine, &round);
        gl_batch_release(&round.batch);
    } while (is_sent && manager->engine->audit.next.guid);
    manager->is_sweep_due |= manager->engine->attempt.wants_sweep;
}
