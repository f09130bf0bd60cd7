/* The cables that a fabric lacks.  The shape knows them only in regular
 * fabrics and not within trunks, so each plan also remembers those it lost. */
#include "plan.h"

static bool is_in_use(const struct gl_fabric *fabric,
                      const struct gl_cable_end *end)
{
    gl_switch_id sw = gl_find_switch(fabric, end->guid);

    return sw != GL_NONE && gl_channel_at(fabric, sw, end->port) != GL_NONE;
}

/* A cable whose port has another one now was moved, not lost. */
static void add_if_lost(struct gl_plan *plan, const struct gl_cable *cable)
{
    if (is_in_use(plan->fabric, &cable->ends[0]) ||
        is_in_use(plan->fabric, &cable->ends[1]))
        return;
    if (plan->missing)
        plan->missing[plan->n_missing] = *cable;
    plan->n_missing++;
}

/* Only counts them while there is no list. */
static void add_lost(struct gl_plan *plan, const struct gl_plan *old)
{
    plan->n_missing = 0;
    if (!old)
        return;
    for (size_t i = 0; i < old->n_missing; i++)
        if (old->missing[i].ends[0].port)
            add_if_lost(plan, &old->missing[i]);
    for (gl_channel_id ch = 0; ch < old->fabric->n_channels; ch++) {
        const struct gl_channel *link = &old->fabric->channels[ch];
        const struct gl_switch *switches = old->fabric->switches;

        if (link->from < link->to)
            add_if_lost(plan,
                        &(struct gl_cable){
                            {{switches[link->from].guid, link->from_port, ""},
                             {switches[link->to].guid, link->to_port, ""}}});
    }
}

static bool joins(const struct gl_cable *cables, size_t count, uint64_t a,
                  uint64_t b)
{
    for (const struct gl_cable *at = cables; at < cables + count; at++)
        if ((at->ends[0].guid == a && at->ends[1].guid == b) ||
            (at->ends[0].guid == b && at->ends[1].guid == a))
            return true;
    return false;
}

bool gl_plan_list_missing(struct gl_plan *plan, const struct gl_plan *old,
                          struct gl_error *err)
{
    const struct gl_shape *shape = plan->shape;
    size_t n_lost;

    add_lost(plan, old);
    n_lost = plan->n_missing;
    plan->missing =
        GL_NEW(&plan->memory, n_lost + shape->n_missing_links, struct gl_cable);
    if (!plan->missing)
        return gl_fail_memory(err, "the list of missing cables");
    add_lost(plan, old);
    for (uint32_t i = 0; i < shape->n_missing_links; i++) {
        const gl_switch_id *between = shape->missing_links[i].between;
        uint64_t a = plan->fabric->switches[between[0]].guid;
        uint64_t b = plan->fabric->switches[between[1]].guid;

        if (!joins(plan->missing, n_lost, a, b))
            plan->missing[plan->n_missing++] =
                (struct gl_cable){{{.guid = a}, {.guid = b}}};
    }
    return true;
}
