#include "multicast.h"

#include <arpa/inet.h>

#include "survey.h"

#include <opensm/osm_partition.h>

struct joining {
    osm_subn_t *subn;
    uint16_t mlid;
    const osm_switch_t *too_small; /* Cannot forward this MLID. */
};

static const char *partition_of(osm_opensm_t *osm, const osm_mgrp_t *group)
{
    ib_net16_t pkey = ib_pkey_get_base(group->mcmember_rec.pkey);

    GL_FOR_EACH_IN_MAP (osm_prtn_t, partition, &osm->subn.prtn_pkey_tbl)
        if (ib_pkey_get_base(partition->pkey) == pkey)
            return partition->name;
    return "unknown";
}

static void warn_of_group(struct gl_plugin *plugin, const osm_mgrp_t *group)
{
    unsigned safe_sls = plugin->published->routing->multicast_sls;
    char mgid[INET6_ADDRSTRLEN];

    gl_warn(
        &plugin->engine->notes,
        "multicast group %s of partition '%s' is on SL %u, where its tree "
        "may close a credit loop; move it to SL %d or remove geolash.sls",
        inet_ntop(AF_INET6, group->mcmember_rec.mgid.raw, mgid, sizeof(mgid)),
        partition_of(plugin->osm, group), gl_sl_of_group(group),
        safe_sls ? __builtin_ctz(safe_sls) : 0);
}

/* Returns the SLs of the groups that must wait.  A group on an SL that the
 * router has not heard of waits for one sweep, which makes room if it can. */
static unsigned review_groups(struct gl_plugin *plugin,
                              const osm_mgrp_box_t *box)
{
    unsigned waiting = 0;

    GL_FOR_EACH_GROUP (group, box) {
        unsigned sl = gl_sl_of_group(group);

        if (gl_has_room_for_group(plugin->published, sl))
            continue;
        if (plugin->engine->settings.multicast_sls >> sl & 1)
            warn_of_group(plugin, group);
        else
            waiting |= 1U << sl;
    }
    return waiting;
}

void gl_check_groups(struct gl_plugin *plugin)
{
    const osm_subn_t *subn = &plugin->osm->subn;

    for (unsigned i = 0; i < gl_count_mlids(subn); i++)
        if (subn->mboxes[i])
            review_groups(plugin, subn->mboxes[i]);
}

static void forward(void *context, uint64_t guid, unsigned port)
{
    struct joining *joining = context;
    osm_switch_t *sw = osm_get_switch_by_guid(joining->subn, cl_hton64(guid));
    unsigned offset = joining->mlid - (unsigned)GL_FIRST_MLID;

    if (!sw || port >= sw->num_ports)
        return;
    if (offset < sw->mcast_tbl.num_entries && offset < sw->mcast_tbl.mft_depth)
        osm_mcast_tbl_set(&sw->mcast_tbl, joining->mlid, (uint8_t)port);
    else
        joining->too_small = sw;
}

ib_api_status_t gl_build_multicast_tree(void *context, osm_mgrp_box_t *box)
{
    struct gl_plugin *plugin = context;
    struct joining joining = {&plugin->osm->subn, box->mlid, NULL};
    struct gl_arena memory = {0};

    if (!plugin->published)
        return IB_ERROR;
    gl_take_engine(plugin);

    unsigned waiting = review_groups(plugin, box);
    struct gl_members members =
        gl_list_members(box, (uint16_t)~waiting, &memory);

    gl_engine_join(plugin->engine, &members, forward, &joining);
    if (joining.too_small)
        gl_warn(
            &plugin->engine->notes,
            "switch '%s' has no room for MLID 0x%x, so some members are cut "
            "off; use fewer multicast groups or replace the switch",
            joining.too_small->p_node->print_desc, box->mlid);
    gl_leave_engine(plugin);
    if (waiting || memory.failed)
        gl_request_sweep(plugin);
    gl_arena_release(&memory);
    return joining.too_small ? IB_INSUFFICIENT_RESOURCES : IB_SUCCESS;
}

void gl_overhear_block(struct gl_plugin *plugin, osm_madw_t *answer)
{
    struct gl_smp smp = {
        .guid = cl_ntoh64(osm_madw_get_mft_context_ptr(answer)->node_guid),
        .is_set = true,
        .attempts = 1};

    gl_decode_answer(osm_madw_get_smp_ptr(answer), &smp);
    if (smp.outcome != GL_ANSWERED)
        return;
    gl_take_engine(plugin);
    gl_engine_overhear(plugin->engine, &smp);
    gl_leave_engine(plugin);
}
