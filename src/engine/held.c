#include "held.h"

#include <string.h>

#include "base/util.h"
#include "state/store.h"

static bool has_result(const struct gl_desired *result, struct gl_error *err)
{
    if (!result && err->status == GL_NO_MEMORY)
        return false;
    *err = (struct gl_error){0};
    return true;
}

/* A new host starts from the routes to its switch, which add no dependency, and
 * a new switch from the desired ones. */
static void fill_undelivered(const struct gl_desired *desired,
                             const struct gl_routing *held,
                             const struct gl_end *end)
{
    const struct gl_fabric *fabric = desired->fabric;
    const struct gl_end *own = &fabric->ends[fabric->first_end[end->sw]];

    for (uint32_t row = end->first_row; row < end->first_row + end->n_lids;
         row++) {
        uint8_t *ports = gl_ports_to(held, row);

        if (ports[end->sw] == end->port)
            continue;
        memcpy(ports,
               end->port && !own->port ? gl_ports_to(held, own->first_row)
                                       : gl_ports_to(desired->routing, row),
               fabric->n_switches);
        ports[end->sw] = end->port;
    }
}

static bool copy_held(struct gl_present *present, struct gl_routing *held,
                      struct gl_error *err)
{
    const struct gl_desired *desired = present->engine->desired;
    const struct gl_fabric *fabric = desired->fabric;

    *held = *desired->routing;
    held->ports =
        GL_COPY(&present->memory, (size_t)fabric->n_rows * fabric->n_switches,
                present->now.ports);
    held->multicast_parent =
        gl_open_tree_of(&present->engine->installed, fabric, &present->memory);
    if (present->memory.failed)
        return gl_fail_memory(err, "the tables that the switches hold");
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        fill_undelivered(desired, held, &fabric->ends[id]);
    return true;
}

/* Gives 'held' and 'options' the classes and lanes of the routing before.
 * Returns false unless those went by turn, and so can be read off the tables.
 */
static bool take_held_lanes(struct gl_present *present, struct gl_routing *held,
                            struct gl_route_options *options)
{
    const struct gl_engine *engine = present->engine;
    const struct gl_history *history = engine->history;

    if (history) {
        held->fold = history->fold;
        held->safe_on_any_sl = history->safe_on_any_sl;
    }
    if (engine->before) {
        options->first_vl = engine->before->options.first_vl;
        options->classes = engine->before->options.classes;
        options->class_of_sl = engine->before->options.class_of_sl;
        options->may_spread = engine->before->options.may_spread;
    } else if (history && history->n_classes != held->n_classes) {
        options->classes = history->n_classes;
        options->class_of_sl = 0;
    }
    held->n_classes = history ? history->n_classes : held->n_classes;
    held->folded_sl2vl = present->sl2vl;
    held->axis_of_channel = NULL;
    return held->fold == GL_FOLD_BY_TURN && held->safe_on_any_sl &&
           present->sl2vl && options->first_vl < options->vls;
}

/* Clients already hold the desired SLs. */
static bool fits_held(const struct gl_engine *engine,
                      const struct gl_desired *mended)
{
    const struct gl_routing *routing = engine->desired->routing;
    struct gl_lanes lanes;

    gl_lanes_init(&lanes, mended, &engine->settings.qos);
    return (mended->routing->safe_on_any_sl ||
            (!routing->safe_on_any_sl &&
             !memcmp(mended->routing->sls, routing->sls,
                     (size_t)routing->n_switches * routing->n_switches))) &&
           (mended->one_layer ? engine->desired->one_layer
                              : !gl_find_wrong_turns(engine, &lanes, NULL));
}

bool gl_mend_held(struct gl_present *present, bool has_desired_lanes,
                  struct gl_desired **result, struct gl_error *err)
{
    const struct gl_engine *engine = present->engine;
    struct gl_route_options options = engine->desired->options;
    struct gl_routing held;

    *result = NULL;
    options.only_mends = true;
    if (!copy_held(present, &held, err))
        return false;
    if (!has_desired_lanes && !take_held_lanes(present, &held, &options))
        return true;
    *result = gl_repair_held(engine, engine->desired, &options, &held, err);
    if (!has_result(*result, err))
        return false;
    if (*result && !fits_held(engine, *result)) {
        gl_desired_free(*result);
        *result = NULL;
    }
    return true;
}

bool gl_complete_held(struct gl_present *present, struct gl_desired **result,
                      struct gl_error *err)
{
    struct gl_routing held;

    *result = NULL;
    if (!copy_held(present, &held, err))
        return false;
    *result = gl_desired_with(present->engine->desired, held.ports,
                              held.multicast_parent, err);
    return has_result(*result, err);
}

bool gl_flatten_held(struct gl_present *present, bool stays_near,
                     struct gl_desired **result, struct gl_error *err)
{
    const struct gl_desired *desired = present->engine->desired;
    const struct gl_route_options options = {.vls = 1,
                                             .threads =
                                                 desired->options.threads,
                                             .only_mends = true,
                                             .site = desired->options.site};
    struct gl_previous previous = {0};
    struct gl_history *history = NULL;
    struct gl_routing held;

    *result = NULL;
    if (stays_near && !copy_held(present, &held, err))
        return false;
    if (stays_near) {
        held = (struct gl_routing){
            .n_switches = held.n_switches,
            .ports = held.ports,
            .sls = GL_NEW(&present->memory,
                          (size_t)held.n_switches * held.n_switches, uint8_t),
            .n_classes = 1,
            .safe_on_any_sl = true,
            .n_vls = 1,
            .multicast_parent = held.multicast_parent,
            .multicast_sls = UINT16_MAX};
        if (!held.sls)
            return gl_fail_memory(err, "routes on one VL");
        history = gl_history_record(NULL, desired->fabric, &held, err);
        if (!history)
            return false;
        previous =
            (struct gl_previous){history, desired->fabric, &held, options.site};
    }
    *result = gl_desired_route(desired->request, &options, &previous, err);
    gl_history_free(history);
    return has_result(*result, err);
}

/* The tree that the last manager used, as far as the SL file knows it. */
static void recall_tree(const struct gl_engine *engine, gl_channel_id *parents)
{
    const struct gl_desired *desired = engine->desired;
    const struct gl_history *history = engine->history;

    for (gl_switch_id sw = 0; sw < desired->fabric->n_switches; sw++) {
        uint32_t known =
            history
                ? gl_history_find(history, desired->fabric->switches[sw].guid)
                : GL_NONE;

        parents[sw] = known == GL_NONE
                          ? desired->routing->multicast_parent[sw]
                          : gl_channel_at(desired->fabric, sw,
                                          history->multicast_ports[known]);
    }
}

bool gl_settle_for(struct gl_present *present, const uint8_t *ports,
                   const gl_channel_id *tree, struct gl_desired **result,
                   struct gl_error *err)
{
    const struct gl_desired *desired = present->engine->desired;

    gl_channel_id *open = gl_open_tree_of(&present->engine->installed,
                                          desired->fabric, &present->memory);

    *result = NULL;
    if (!open)
        return gl_fail_memory(err, "the update");
    *result = gl_desired_with(desired, ports, tree ? tree : open, err);

    /* After a takeover, no tree is open yet. */
    if (!*result && !tree && has_result(NULL, err)) {
        recall_tree(present->engine, open);
        *result = gl_desired_with(desired, ports, open, err);
    }
    if (!*result && !tree && has_result(NULL, err))
        *result = gl_desired_with(desired, ports,
                                  desired->routing->multicast_parent, err);
    if (*result)
        (*result)->compromise =
            desired->compromise >= GL_MENDED ? GL_SETTLED : GL_MIXED;
    return has_result(*result, err);
}

/* Tables that are whole and safe stay if they are about as good as a layout.
 * Our own stay even if the fabric has lost parts meanwhile. */
static bool inherit(struct gl_present *present, bool has_desired_lanes,
                    struct gl_error *err)
{
    struct gl_engine *engine = present->engine;
    const struct gl_desired *desired = engine->desired;
    struct gl_route_options options = desired->options;
    struct gl_verdict verdict;
    struct gl_routing held;

    if (!copy_held(present, &held, err))
        return false;
    recall_tree(engine, held.multicast_parent);
    if (!has_desired_lanes && held.fold == GL_FOLD_BY_TURN)
        held.folded_sl2vl = present->sl2vl;
    options.only_mends =
        !gl_verify(desired->fabric, &held, options.threads, &verdict, err);
    if (options.only_mends && !has_result(NULL, err))
        return false;
    if (options.only_mends &&
        !(has_desired_lanes && engine->history &&
          gl_switches_in_common(engine->history, desired->fabric) ==
              desired->fabric->n_switches))
        return true;

    struct gl_desired *inherited =
        gl_repair_held(engine, desired, &options, &held, err);

    if (inherited)
        gl_adopt(engine, inherited);
    return has_result(inherited, err);
}

/* Returns false if turns must be read first. */
static bool consider_inheriting(struct gl_present *present,
                                struct gl_error *err, bool *ok)
{
    const struct gl_engine *engine = present->engine;
    const struct gl_desired *desired = engine->desired;
    bool needs_no_vls = false, is_known = true, has_no_loop = true;

    *ok = true;
    if (!present->fabric->n_channels || !present->is_like_desired ||
        present->is_hampered)
        return true;
    *ok = gl_is_safe_on_one_vl(present, &needs_no_vls, err);
    if (!*ok || needs_no_vls != desired->one_layer)
        return true;
    if (!needs_no_vls)
        *ok = gl_present_assume(present, gl_proof_of(desired->routing),
                                &is_known, err);
    if (!*ok || !is_known)
        return !*ok;

    bool has_desired_lanes =
        needs_no_vls ||
        !gl_find_wrong_turns(engine, &engine->cache->lanes, NULL);

    if (has_desired_lanes && gl_present_is_at(present, desired->routing->ports))
        return true;
    if (!needs_no_vls)
        *ok = gl_present_proves(present, gl_proof_of(desired->routing), NULL,
                                &has_no_loop, err);
    *ok = *ok && (!has_no_loop || inherit(present, has_desired_lanes, err));
    return true;
}

/* The first routing of a manager is made before it has read any table. */
bool gl_inherit_tables(struct gl_step *step)
{
    struct gl_engine *engine = step->engine;
    struct gl_error *err = &engine->attempt.error;
    struct gl_present present;

    if (!engine->may_inherit)
        return false;

    bool ok = gl_present_open(&present, engine, GL_LINKS_THAT_CARRY, err);
    bool is_decided = !ok || consider_inheriting(&present, err, &ok);

    gl_present_close(&present);
    if (!ok)
        return gl_give_up(engine);
    engine->may_inherit = !is_decided && !gl_require_turns(step);
    return true;
}
