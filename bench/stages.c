#include "stages.h"

static void add_to_tree(const struct gl_fabric *fabric, bool *tree,
                        gl_channel_id up)
{
    if (up != GL_NONE)
        tree[up] = tree[fabric->channels[up].reverse] = true;
}

/* What a switch held before, as far as it and the LIDs are still there. */
static void carry_over(const struct gl_previous *before,
                       const struct gl_snapshot *now, bool *multicast,
                       gl_switch_id sw)
{
    const struct gl_fabric *fabric = now->fabric, *old = before->fabric;
    gl_switch_id was = gl_find_switch(old, fabric->switches[sw].guid);

    if (was == GL_NONE)
        return;
    for (const struct gl_end *end = fabric->ends;
         end < fabric->ends + fabric->n_ends; end++) {
        gl_end_id id = gl_end_of_lid(old, end->lid);

        for (unsigned i = 0; id != GL_NONE && i < end->n_lids; i++)
            gl_snapshot_row(now, end->first_row + i)[sw] =
                gl_ports_to(before->routing, old->ends[id].first_row + i)[was];
    }

    gl_channel_id up = before->routing->multicast_parent[was];

    if (up != GL_NONE)
        add_to_tree(fabric, multicast,
                    gl_channel_at(fabric, sw, old->channels[up].from_port));
}

bool rehearse_update(const struct gl_previous *before,
                     const struct gl_fabric *fabric,
                     const struct gl_routing *routing, unsigned threads,
                     struct gl_rehearsal *rehearsal, struct gl_error *err)
{
    struct gl_arena memory = {0};
    bool *multicast = GL_NEW(&memory, fabric->n_channels, bool);
    bool *tree = GL_NEW(&memory, fabric->n_channels, bool);
    gl_sl2vl *sl2vl = GL_NEW(&memory, fabric->n_port_pairs, gl_sl2vl);
    const struct gl_snapshot now = {
        fabric,
        GL_NEW_UNSET(&memory, (size_t)fabric->n_rows * fabric->n_switches,
                     uint8_t),
        fabric->n_rows,
        .sl2vl = sl2vl,
        .pair_sls = routing->safe_on_any_sl ? NULL : routing->sls,
        .n_classes = routing->n_classes,
        .multicast = multicast,
        .multicast_sls = routing->safe_on_any_sl ? UINT16_MAX : 1};
    bool ok = !memory.failed || gl_fail_memory(err, "the update");

    for (size_t i = 0; ok && i < fabric->n_port_pairs; i++)
        sl2vl[i] =
            routing->folded_sl2vl ? routing->folded_sl2vl[i] : routing->sl2vl;
    for (gl_switch_id sw = 0; ok && sw < fabric->n_switches; sw++) {
        carry_over(before, &now, multicast, sw);
        add_to_tree(fabric, tree, routing->multicast_parent[sw]);
    }
    ok = ok &&
         gl_rehearse(
             &now, &(struct gl_stage_rules){routing->ports, .threads = threads},
             &(struct gl_way_rules){GL_NEEDS_WHOLE_ROUTES, true, tree}, true,
             rehearsal, err);
    gl_arena_release(&memory);
    return ok;
}
