#include "survey.h"

#include "base/util.h"
#include "link.h"
#include "qos.h"

/* A port that missed its LID assignment may still show another port's LIDs. */
static void read_lids(osm_subn_t *subn, const osm_physp_t *owner,
                      struct gl_port_facts *facts)
{
    const osm_port_t *port = osm_get_port_by_guid(subn, owner->port_guid);
    uint16_t last, lid;

    if (!port || port->p_physp != owner)
        return;
    osm_port_get_lid_range_ho(port, &facts->lid, &last);
    for (lid = facts->lid; lid > 0 && lid <= GL_MIN(last, GL_MAX_LID); lid++)
        if (osm_get_port_by_lid_ho(subn, lid) != port)
            break;
    facts->n_lids = (uint16_t)(lid - facts->lid);
}

static struct gl_directed_route *copy_route(const osm_dr_path_t *path,
                                            struct gl_arena *memory)
{
    struct gl_directed_route *route =
        GL_NEW(memory, 1, struct gl_directed_route);

    if (route) {
        route->n_hops = GL_MIN(path->hop_count, GL_MOST_DIRECTED_HOPS);
        memcpy(route->ports, path->path, route->n_hops + 1U);
    }
    return route;
}

static void read_link(osm_opensm_t *osm, osm_physp_t *port,
                      struct gl_port_facts *facts)
{
    const osm_physp_t *peer = port->p_remote_physp;

    facts->peer = gl_node_guid(peer->p_node);
    facts->peer_port = peer->port_num;
    facts->is_unhealthy = !osm_link_is_healthy(port);
    if (gl_port_is_known(port) && gl_port_is_known(peer))
        facts->planned_vls = (uint8_t)gl_port_planned_vls(osm, port);
}

/* OpenSM takes a switch's port that has not answered for one that is down. */
static struct gl_port_facts read_port(osm_opensm_t *osm, osm_node_t *node,
                                      unsigned number, struct gl_arena *memory)
{
    osm_physp_t *port = osm_node_get_physp_ptr(node, number);
    struct gl_port_facts facts = {.state = node->sw ? GL_STATE_UNKNOWN
                                                    : GL_STATE_DOWN,
                                  .vls = 1,
                                  .rate = 1};

    if (!port || (number && !node->physp_discovered[number]))
        return facts;

    const ib_port_info_t *info = &port->port_info;

    facts.state = GL_MIN(osm_physp_get_port_state(port), GL_STATE_ACTIVE);
    facts.rate = gl_port_rate(port);
    facts.vls = facts.planned_vls = (uint8_t)gl_port_vls(port);
    if (ib_port_info_get_vl_cap(info) > 1) {
        facts.arbitration_entries[0] = info->vl_arb_low_cap;
        facts.arbitration_entries[1] = info->vl_arb_high_cap;
    }
    if (number && gl_cabled_port(node, number))
        read_link(osm, port, &facts);
    if (port == gl_manager_of(port)) {
        facts.guid = cl_ntoh64(port->port_guid);
        facts.route = copy_route(&port->dr_path, memory);
        facts.maps_sls = info->capability_mask & IB_PORT_CAP_HAS_SL_MAP;
        read_lids(&osm->subn, port, &facts);
    }
    return facts;
}

static uint16_t count_mft_blocks(unsigned n_mlids)
{
    return (uint16_t)((n_mlids + GL_MFT_BLOCK - 1) / GL_MFT_BLOCK);
}

/* A switch that tells no MulticastFDBTop is read only as far as groups go. */
static void read_switch(const osm_switch_t *sw, struct gl_node_facts *facts)
{
    ib_switch_info_t info = sw->switch_info;
    unsigned mcast_top = cl_ntoh16(info.mcast_top);

    facts->takes_bulk_sl2vl = ib_switch_info_get_opt_sl2vlmapping(&info);
    facts->has_enhanced_port0 = ib_switch_info_is_enhanced_port0(&info);
    facts->lft_top = cl_ntoh16(info.lin_top);
    facts->mft_capacity = count_mft_blocks(sw->mcast_tbl.num_entries);
    if (mcast_top >= GL_FIRST_MLID)
        facts->mft_blocks_in_effect =
            count_mft_blocks(mcast_top + 1 - GL_FIRST_MLID);
}

/* They lie all over OpenSM's heap, and most of a survey is waiting for them. */
static void prefetch_peers(const osm_node_t *node)
{
    for (unsigned number = 1; number < node->physp_tbl_size; number++) {
        const osm_physp_t *peer = node->physp_table[number].p_remote_physp;

        if (peer) {
            __builtin_prefetch(&peer->port_info.vl_cap);
            __builtin_prefetch(&peer->p_node);
        }
    }
}

static struct gl_node_facts read_node(osm_opensm_t *osm, osm_node_t *node,
                                      struct gl_arena *memory)
{
    struct gl_node_facts facts = {
        .guid = gl_node_guid(node),
        .n_ports = node->node_info.num_ports,
        .kind = node->sw ? GL_SWITCH_PORT
                : osm_node_get_type(node) == IB_NODE_TYPE_ROUTER
                    ? GL_ROUTER_PORT
                    : GL_ADAPTER_PORT,
        .is_aggregator =
            cl_ntoh16(node->node_info.device_id) == GL_AGGREGATOR_DEVICE};

    prefetch_peers(node);
    (void)snprintf(facts.description, sizeof(facts.description), "%s",
                   node->print_desc ? node->print_desc : "");
    if (node->sw)
        read_switch(node->sw, &facts);
    facts.ports = GL_NEW(memory, facts.n_ports + 1U, struct gl_port_facts);
    for (unsigned number = !node->sw; facts.ports && number <= facts.n_ports;
         number++)
        facts.ports[number] = read_port(osm, node, number, memory);
    return facts;
}

static void read_nodes(osm_opensm_t *osm, struct gl_survey *survey)
{
    const osm_subn_t *subn = &osm->subn;

    survey->takes_over =
        subn->first_time_master_sweep || subn->coming_out_of_standby;
    survey->nodes =
        GL_NEW(&survey->node_memory, cl_qmap_count(&subn->node_guid_tbl),
               struct gl_node_facts);
    GL_FOR_EACH_IN_MAP (osm_node_t, node, &subn->node_guid_tbl) {
        if (node->sw)
            survey->lft_top = node->sw->max_lid_ho;
        if (survey->nodes &&
            (node->sw || osm_node_get_type(node) != IB_NODE_TYPE_SWITCH))
            survey->nodes[survey->n_nodes++] =
                read_node(osm, node, &survey->node_memory);
    }
}

struct gl_members gl_list_members(const osm_mgrp_box_t *box, uint16_t sls,
                                  struct gl_arena *memory)
{
    size_t room = 0;

    GL_FOR_EACH_GROUP (group, box)
        room += cl_qmap_count(&group->mcm_port_tbl);

    struct gl_part *parts = GL_NEW(memory, room, struct gl_part);
    struct gl_members members = {box->mlid, {parts, 0}};

    GL_FOR_EACH_GROUP (group, box)
        GL_FOR_EACH_IN_MAP (osm_mcm_port_t, member, &group->mcm_port_tbl) {
            const osm_physp_t *port = member->port->p_physp;
            const osm_physp_t *at =
                port->p_node->sw ? port : port->p_remote_physp;

            if (parts && at && sls >> gl_sl_of_group(group) & 1)
                parts[members.ports.count++] =
                    (struct gl_part){gl_node_guid(at->p_node), at->port_num};
        }
    return members;
}

static void read_groups(const osm_subn_t *subn, struct gl_survey *survey)
{
    struct gl_arena *memory = &survey->group_memory;

    survey->groups =
        GL_NEW(memory, cl_fmap_count(&subn->mgrp_mgid_tbl), struct gl_members);
    for (unsigned i = 0; i < gl_count_mlids(subn); i++) {
        const osm_mgrp_box_t *box = subn->mboxes[i];

        if (!box || !cl_qlist_count(&box->mgrp_list))
            continue;
        GL_FOR_EACH_GROUP (group, box)
            survey->settings.multicast_sls |=
                (uint16_t)(1U << gl_sl_of_group(group));
        if (survey->groups)
            survey->groups[survey->n_groups++] =
                gl_list_members(box, UINT16_MAX, memory);
    }
}

void gl_survey_subnet(osm_opensm_t *osm, bool has_discovered,
                      struct gl_survey *survey)
{
    const osm_subn_opt_t *opt = &osm->subn.opt;

    *survey = (struct gl_survey){0};
    survey->settings.start_vl = opt->lash_start_vl;
    survey->settings.keeps_port0_sl2vl = opt->qos && opt->qos_sw0_options.sl2vl;
    gl_read_site_qos(&osm->subn, &survey->settings.qos);
    read_groups(&osm->subn, survey);
    if (has_discovered)
        read_nodes(osm, survey);
}
