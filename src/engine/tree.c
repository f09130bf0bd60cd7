/* Keeps the multicast tree where it is.  No link of a group can be swapped for
 * another without a gap or a ring, so only a fault or a drain may move one. */
#include "phases.h"

gl_channel_id *gl_open_tree_of(const struct gl_installed *installed,
                               const struct gl_fabric *fabric,
                               struct gl_arena *memory)
{
    gl_channel_id *parents = GL_NEW(memory, fabric->n_switches, gl_channel_id);

    for (gl_switch_id sw = 0; parents && sw < fabric->n_switches; sw++)
        parents[sw] = gl_channel_at(
            fabric, sw,
            gl_find_node(installed, fabric->switches[sw].guid)->tree_port);
    return parents;
}

static bool is_drained(const struct gl_desired *desired,
                       const struct gl_channel *link)
{
    const struct gl_switch *switches = desired->fabric->switches;
    struct gl_parts drained = desired->options.site->drained;

    for (const struct gl_part *part = drained.parts;
         drained.count && part < drained.parts + drained.count; part++)
        if ((part->guid == switches[link->from].guid &&
             (!part->port || part->port == link->from_port)) ||
            (part->guid == switches[link->to].guid &&
             (!part->port || part->port == link->to_port)))
            return true;
    return false;
}

/* The link from 'sw' to its parent, if groups use it and the routing could let
 * them go on, but does not.  GL_NONE otherwise. */
static gl_channel_id find_dropped(const struct gl_engine *engine,
                                  const struct gl_desired *desired,
                                  gl_switch_id sw)
{
    const struct gl_fabric *fabric = desired->fabric;
    const struct gl_installed_node *node =
        gl_find_node(&engine->installed, fabric->switches[sw].guid);
    gl_channel_id up = gl_channel_at(fabric, sw, node->tree_port);

    return up == GL_NONE || !gl_forwards_groups(node, node->tree_port) ||
                   gl_is_in_tree(fabric, desired->routing, up) ||
                   is_drained(desired, &fabric->channels[up])
               ? GL_NONE
               : up;
}

static unsigned count_dropped(const struct gl_engine *engine,
                              const struct gl_desired *desired)
{
    unsigned count = 0;

    for (gl_switch_id sw = 0; sw < desired->fabric->n_switches; sw++)
        count += find_dropped(engine, desired, sw) != GL_NONE;
    return count;
}

/* Takes both, and returns 'other' if it drops fewer links. */
static struct gl_desired *pick(const struct gl_engine *engine,
                               struct gl_desired *desired,
                               struct gl_desired *other,
                               const struct gl_error *err)
{
    bool is_better =
        other && count_dropped(engine, other) < count_dropped(engine, desired);

    if (is_better || (!other && err->status == GL_NO_MEMORY)) {
        gl_desired_free(desired);
        return other;
    }
    gl_desired_free(other);
    return desired;
}

/* The router takes any cable of a trunk for the tree. */
static struct gl_desired *keep_cables(const struct gl_engine *engine,
                                      struct gl_desired *desired,
                                      struct gl_arena *memory,
                                      struct gl_error *err)
{
    const struct gl_fabric *fabric = desired->fabric;
    gl_channel_id *parents =
        GL_COPY(memory, fabric->n_switches, desired->routing->multicast_parent);
    bool swaps = false;

    for (gl_switch_id sw = 0; parents && sw < fabric->n_switches; sw++) {
        gl_channel_id used = find_dropped(engine, desired, sw);

        for (unsigned end = 0; used != GL_NONE && end < 2; end++) {
            const struct gl_channel *link = &fabric->channels[used];
            gl_channel_id *up = &parents[link->from];

            if (*up != GL_NONE && fabric->channels[*up].to == link->to) {
                *up = used;
                swaps = true;
            }
            used = link->reverse;
        }
    }
    if (!parents)
        gl_fail_memory(err, "the multicast tree");
    else if (!swaps)
        return desired;
    return pick(engine, desired,
                parents ? gl_desired_with(desired, desired->routing->ports,
                                          parents, err)
                        : NULL,
                err);
}

/* The routes give way to the tree, where the two do not fit together. */
static struct gl_desired *fit_routes_to_tree(const struct gl_engine *engine,
                                             struct gl_desired *desired,
                                             struct gl_arena *memory,
                                             struct gl_error *err)
{
    struct gl_route_options options = desired->options;
    struct gl_routing routing = *desired->routing;
    struct gl_desired *fitted = NULL;

    options.only_mends = true;
    routing.multicast_parent =
        gl_open_tree_of(&engine->installed, desired->fabric, memory);
    if (routing.multicast_parent)
        fitted = gl_repair_held(engine, desired, &options, &routing, err);
    else
        gl_fail_memory(err, "the multicast tree");
    if (fitted) {
        double stretch = fitted->report.stretch;

        fitted->report = desired->report;
        fitted->report.stretch = stretch;
        fitted->rejection = desired->rejection;
        fitted = keep_cables(engine, fitted, memory, err);
    }
    return pick(engine, desired, fitted, err);
}

struct gl_desired *gl_keep_tree(const struct gl_engine *engine,
                                struct gl_desired *desired,
                                struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct gl_error cause = {0};

    if (count_dropped(engine, desired))
        desired = keep_cables(engine, desired, &memory, &cause);
    if (desired && count_dropped(engine, desired))
        desired = fit_routes_to_tree(engine, desired, &memory, &cause);
    gl_arena_release(&memory);
    if (!desired)
        *err = cause;
    return desired;
}
