#include "multicast.h"

#include <arpa/inet.h>

#include <opensm/osm_multicast.h>
#include <opensm/osm_partition.h>

struct tree {
    osm_opensm_t *osm;
    struct gl_plan *plan;
    uint16_t mlid;
    uint32_t n_branches;
    const osm_switch_t *too_small; /* Cannot forward this MLID. */
};

static unsigned sl_of(const osm_mgrp_t *group)
{
    return cl_ntoh32(group->mcmember_rec.sl_flow_hop) >> 28;
}

/* NULL after the last; starts from NULL too. */
static const osm_mgrp_t *next_group(osm_opensm_t *osm, const osm_mgrp_t *group)
{
    const cl_fmap_t *groups = &osm->subn.mgrp_mgid_tbl;
    const cl_fmap_item_t *item =
        group ? cl_fmap_next(&group->map_item) : cl_fmap_head(groups);

    return item == cl_fmap_end(groups) ? NULL : (const osm_mgrp_t *)item;
}

uint16_t gl_multicast_sls_in_use(osm_opensm_t *osm)
{
    unsigned sls = 0;

    for (const osm_mgrp_t *group = NULL; (group = next_group(osm, group));)
        sls |= 1U << sl_of(group);
    return (uint16_t)sls;
}

static bool fits(const struct gl_plan *plan, const osm_mgrp_t *group)
{
    return (plan->routing->multicast_sls >> sl_of(group) & 1) ||
           plan->site_decides;
}

static bool was_asked_for(const struct gl_engine *engine,
                          const osm_mgrp_t *group)
{
    return engine->asked_multicast_sls >> sl_of(group) & 1;
}

static const char *partition_of(osm_opensm_t *osm, const osm_mgrp_t *group)
{
    ib_net16_t pkey = ib_pkey_get_base(group->mcmember_rec.pkey);

    GL_FOR_EACH_IN_MAP (osm_prtn_t, partition, &osm->subn.prtn_pkey_tbl)
        if (ib_pkey_get_base(partition->pkey) == pkey)
            return partition->name;
    return "unknown";
}

static void warn_of_group(struct gl_engine *engine, const osm_mgrp_t *group)
{
    unsigned safe_sls = engine->plan->routing->multicast_sls;
    char mgid[INET6_ADDRSTRLEN];

    gl_warn(
        &engine->notes,
        "multicast group %s of partition '%s' is on SL %u, where its tree "
        "may close a credit loop; move it to SL %d or remove geolash.sls",
        inet_ntop(AF_INET6, group->mcmember_rec.mgid.raw, mgid, sizeof(mgid)),
        partition_of(engine->osm, group), sl_of(group),
        safe_sls ? __builtin_ctz(safe_sls) : 0);
}

void gl_check_groups(struct gl_engine *engine)
{
    for (const osm_mgrp_t *group = NULL;
         (group = next_group(engine->osm, group));)
        if (!fits(engine->plan, group) && was_asked_for(engine, group))
            warn_of_group(engine, group);
}

static void forward(struct tree *tree, gl_switch_id sw, uint8_t port)
{
    osm_switch_t *host = gl_host_switch(tree->osm, tree->plan->fabric, sw);

    if (!host || port >= host->num_ports)
        return;

    osm_mcast_tbl_t *table = &host->mcast_tbl;
    unsigned offset = tree->mlid - (unsigned)IB_LID_MCAST_START_HO;

    if (offset < table->num_entries && offset < table->mft_depth)
        osm_mcast_tbl_set(table, tree->mlid, port);
    else
        tree->too_small = host;
}

/* Adds the way from a switch towards the root, as far as it is new. */
static void climb(struct tree *tree, gl_switch_id sw)
{
    const struct gl_plan *plan = tree->plan;

    while (!plan->branches[sw].in_tree) {
        gl_channel_id up = plan->routing->multicast_parent[sw];

        plan->branches[sw].in_tree = true;
        plan->branch_list[tree->n_branches++] = sw;
        if (up == GL_NONE)
            return;

        gl_switch_id parent = plan->fabric->channels[up].to;

        plan->branches[parent].child = sw;
        plan->branches[parent].n_children++;
        sw = parent;
    }
}

static void add_member(struct tree *tree, const osm_port_t *member)
{
    const osm_physp_t *at =
        member->p_node->sw ? member->p_physp : member->p_physp->p_remote_physp;
    gl_switch_id sw =
        at ? gl_find_switch(tree->plan->fabric, gl_node_guid(at->p_node))
           : GL_NONE;

    if (sw == GL_NONE)
        return;
    forward(tree, sw, member->p_node->sw ? 0 : at->port_num);
    tree->plan->branches[sw].has_member = true;
    climb(tree, sw);
}

/* The links from a root down to the first fork or member serve nobody. */
static void trim_stem(struct gl_branch *branches, gl_switch_id top)
{
    branches[top].in_tree = false;
    while (!branches[top].has_member && branches[top].n_children == 1) {
        top = branches[top].child;
        branches[top].in_tree = false;
    }
}

/* Also leaves the plan's scratch space clean for the next group. */
static void forward_along_links(struct tree *tree)
{
    const struct gl_plan *plan = tree->plan;
    const gl_channel_id *parents = plan->routing->multicast_parent;

    for (uint32_t i = 0; i < tree->n_branches; i++)
        if (parents[plan->branch_list[i]] == GL_NONE)
            trim_stem(plan->branches, plan->branch_list[i]);
    for (uint32_t i = 0; i < tree->n_branches; i++) {
        gl_switch_id sw = plan->branch_list[i];

        if (plan->branches[sw].in_tree &&
            !plan->multicast_barred[parents[sw]]) {
            const struct gl_channel *up = &plan->fabric->channels[parents[sw]];

            forward(tree, sw, up->from_port);
            forward(tree, up->to, up->to_port);
        }
        plan->branches[sw] = (struct gl_branch){0};
    }
}

/* A group on an SL that the router has not heard of waits for one sweep, which
 * makes room for it if it can. */
static bool admit(struct gl_engine *engine, const osm_mgrp_t *group)
{
    if (fits(engine->plan, group))
        return true;
    if (was_asked_for(engine, group)) {
        warn_of_group(engine, group);
        return true;
    }
    gl_request_sweep(engine);
    return false;
}

static void add_group(struct tree *tree, const osm_mgrp_t *group)
{
    GL_FOR_EACH_IN_MAP (osm_mcm_port_t, member, &group->mcm_port_tbl)
        add_member(tree, member->port);
}

ib_api_status_t gl_build_multicast_tree(void *context, osm_mgrp_box_t *box)
{
    struct gl_engine *engine = context;
    struct tree tree = {engine->osm, engine->plan, .mlid = box->mlid};

    if (!tree.plan)
        return IB_ERROR;
    for (const cl_list_item_t *item = cl_qlist_head(&box->mgrp_list);
         item != cl_qlist_end(&box->mgrp_list); item = cl_qlist_next(item)) {
        const osm_mgrp_t *group =
            (const void *)((const char *)item -
                           offsetof(osm_mgrp_t, list_item));

        if (admit(engine, group))
            add_group(&tree, group);
    }
    forward_along_links(&tree);
    if (!tree.too_small)
        return IB_SUCCESS;
    gl_warn(&engine->notes,
            "switch '%s' has no room for MLID 0x%x, so some members are cut "
            "off; use fewer multicast groups or replace the switch",
            tree.too_small->p_node->print_desc, tree.mlid);
    return IB_INSUFFICIENT_RESOURCES;
}
