#include "stages.h"

static void add_to_tree(const struct gl_fabric *fabric, bool *tree,
                        gl_channel_id up)
{
    if (up != GL_NONE)
        tree[up] = tree[fabric->channels[up].reverse] = true;
}

/* What the switches held before, as far as they and the LIDs are still there.
 */
static void carry_row(const struct gl_previous *before,
                      const struct gl_snapshot *now, const gl_switch_id *was,
                      const struct gl_end *end)
{
    gl_end_id id = gl_end_of_lid(before->fabric, end->lid);

    for (unsigned i = 0; id != GL_NONE && i < end->n_lids; i++) {
        const uint8_t *old = gl_ports_to(
            before->routing, before->fabric->ends[id].first_row + i);
        uint8_t *ports = gl_snapshot_row(now, end->first_row + i);

        for (gl_switch_id sw = 0, n = now->fabric->n_switches; sw < n; sw++)
            ports[sw] = was[sw] == GL_NONE ? GL_NO_PORT : old[was[sw]];
    }
}

static void carry_parent(const struct gl_previous *before,
                         const struct gl_fabric *fabric, bool *multicast,
                         gl_switch_id sw, gl_switch_id was)
{
    const struct gl_fabric *old = before->fabric;
    gl_channel_id up =
        was == GL_NONE ? GL_NONE : before->routing->multicast_parent[was];

    if (up != GL_NONE)
        add_to_tree(fabric, multicast,
                    gl_channel_at(fabric, sw, old->channels[up].from_port));
}

bool rehearse_update(const struct gl_previous *before,
                     const struct gl_fabric *fabric,
                     const struct gl_routing *routing, unsigned threads,
                     struct rehearsal *rehearsal, struct gl_error *err)
{
    struct gl_arena memory = {0};
    bool *multicast = GL_NEW(&memory, fabric->n_channels, bool);
    bool *tree = GL_NEW(&memory, fabric->n_channels, bool);
    gl_sl2vl *sl2vl = GL_NEW(&memory, fabric->n_port_pairs, gl_sl2vl);
    gl_switch_id *was = GL_NEW(&memory, fabric->n_switches, gl_switch_id);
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
        was[sw] = gl_find_switch(before->fabric, fabric->switches[sw].guid);
        carry_parent(before, fabric, multicast, sw, was[sw]);
        add_to_tree(fabric, tree, routing->multicast_parent[sw]);
    }
    for (gl_end_id id = 0; ok && id < fabric->n_ends; id++)
        carry_row(before, &now, was, &fabric->ends[id]);

    struct gl_migration *migration =
        ok ? gl_migration_create(
                 &now,
                 &(struct gl_stage_rules){routing->ports, .threads = threads},
                 tree, err)
           : NULL;

    ok = migration &&
         (!migration->n_left || migration->has_loop ||
          gl_migration_search(migration, GL_NEEDS_WHOLE_ROUTES, true, err));
    if (ok)
        *rehearsal = (struct rehearsal){migration->n_stages, migration->n_left,
                                        migration->n_halted};
    gl_migration_free(migration);
    gl_arena_release(&memory);
    return ok;
}
