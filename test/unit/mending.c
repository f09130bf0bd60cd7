#include "mending.h"

#include <check.h>
#include <string.h>

#include "update/stage.h"
#include "verify/stages.h"
#include "verify/verify.h"

struct gl_routing *route_fully(const struct gl_fabric *fabric,
                               const struct gl_route_options *options,
                               const struct routed *before,
                               const struct gl_site *last_site)
{
    struct gl_error err = {0};
    struct gl_route_report report;
    struct gl_verdict verdict;
    struct gl_hops *hops = gl_hops_create(fabric, 1, &err);
    struct gl_shape *shape = gl_shape_find(fabric, hops, &err);
    struct gl_history *history =
        before ? gl_history_record(NULL, before->fabric, before->routing, &err)
               : NULL;
    struct gl_routing *routing =
        gl_route(fabric, hops, shape, options,
                 before ? &(struct gl_previous){history, before->fabric,
                                                before->routing, last_site}
                        : NULL,
                 &report, &err);

    ck_assert_msg(routing && gl_verify(fabric, routing, 1, &verdict, &err),
                  "%s", err.message);
    gl_history_free(history);
    gl_shape_free(shape);
    gl_hops_free(hops);
    return routing;
}

void flag_tree(const struct routed *routed, const struct gl_fabric *fabric,
               bool *tree)
{
    const struct gl_fabric *own = routed->fabric;

    for (gl_switch_id sw = 0; sw < own->n_switches; sw++) {
        gl_channel_id up = routed->routing->multicast_parent[sw];
        gl_switch_id at = gl_find_switch(fabric, own->switches[sw].guid);
        gl_channel_id ch =
            up == GL_NONE || at == GL_NONE
                ? GL_NONE
                : gl_channel_at(fabric, at, own->channels[up].from_port);

        if (ch != GL_NONE)
            tree[ch] = tree[fabric->channels[ch].reverse] = true;
    }
}

/* The switches keep the entries of lost cables, and of LIDs that have gone. */
static void carry_tables(const struct routed *before, struct gl_snapshot *now)
{
    const struct gl_fabric *old = before->fabric, *fabric = now->fabric;

    for (unsigned lid = 1; lid <= old->max_lid; lid++) {
        gl_end_id was = gl_end_of_lid(old, lid),
                  is = gl_end_of_lid(fabric, lid);

        if (was == GL_NONE)
            continue;

        const uint8_t *from =
            gl_ports_to(before->routing,
                        old->ends[was].first_row + lid - old->ends[was].lid);
        uint8_t *to = gl_snapshot_row(
            now, is == GL_NONE
                     ? now->n_rows++
                     : fabric->ends[is].first_row + lid - fabric->ends[is].lid);

        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
            gl_switch_id at = gl_find_switch(old, fabric->switches[sw].guid);

            to[sw] = at == GL_NONE ? GL_NO_PORT : from[at];
        }
    }
}

static bool pass_stages(const struct routed *before, const struct routed *after,

                        const struct gl_stage *stages, uint32_t n_stages,
                        struct gl_error *err)
{
    const struct gl_fabric *fabric = after->fabric;
    size_t n = fabric->n_switches;
    struct gl_arena memory = {0};
    bool *tree = GL_NEW(&memory, fabric->n_channels, bool);
    struct gl_snapshot now = {
        fabric,
        GL_NEW_UNSET(&memory, n * (fabric->n_rows + before->fabric->n_rows),
                     uint8_t),
        fabric->n_rows,
        .sl2vl = after->routing->folded_sl2vl,
        .n_classes = after->routing->n_classes,
        .multicast = tree,
        .multicast_sls = UINT16_MAX};

    flag_tree(before, fabric, tree);
    carry_tables(before, &now);

    struct gl_stage_check *check =
        gl_stage_check_create(&now, after->routing->ports, 1, err);
    bool ok = gl_verify_stage(check, &(struct gl_stage){0}, err);

    for (uint32_t i = 0; ok && i < n_stages; i++) {
        ok = gl_verify_stage(check, &stages[i], err);
        gl_apply_stage(&now, &stages[i]);
    }
    ok = ok &&
         (memcmp(now.ports, after->routing->ports, n * fabric->n_rows) == 0 ||
          gl_fail(err, GL_UNSAFE, "the stages lead elsewhere"));
    gl_stage_check_free(check);
    gl_arena_release(&memory);
    return ok;
}

const char *objection_to_stages(const struct routed *before,
                                const struct routed *after,
                                const struct gl_stage *stages,
                                uint32_t n_stages)
{
    static struct gl_error err;
    struct gl_verdict verdict;

    return gl_verify(after->fabric, after->routing, 1, &verdict, &err) &&
                   pass_stages(before, after, stages, n_stages, &err)
               ? NULL
               : err.message;
}
