/* From the installed fabric, the site's wishes and the history to a desired
 * state. */
#include <limits.h>
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "present.h"
#include "state/store.h"

static unsigned usable_vls(const struct gl_installed_port *port)
{
    const struct gl_port_facts *facts = &port->facts;

    return port->refuses_vls ? GL_MIN(facts->vls, facts->planned_vls)
                             : facts->planned_vls;
}

/* A host's link is on no cycle, so its SLs may share VLs: one old adapter must
 * not take VLs from the whole fabric. */
static unsigned count_vls(struct gl_engine *engine)
{
    unsigned fewest = UINT_MAX, most_of_hosts = 1, n_unhealthy = 0;

    GL_FOR_EACH_SWITCH (node, &engine->installed)
        GL_FOR_EACH_CABLE (number, node) {
            const struct gl_installed_port *port = &node->ports[number];
            unsigned vls = gl_ignores_in_port(node) ? 1 : usable_vls(port);

            n_unhealthy += port->facts.is_unhealthy && port->peer != node &&
                           gl_joins_switches(node, number);
            if (!gl_joins_switches(node, number))
                most_of_hosts = GL_MAX(most_of_hosts, vls);
            else if (gl_has_link(node, number, GL_LINKS_TO_ROUTE) &&
                     port->facts.planned_vls)
                fewest = GL_MIN(fewest, vls);
        }
    engine->attempt.unhealthy_links = n_unhealthy / 2;
    return fewest == UINT_MAX ? most_of_hosts : GL_MAX(fewest, 1);
}

static unsigned first_vl(struct gl_engine *engine, unsigned vls)
{
    unsigned wanted = engine->settings.start_vl;

    if (wanted < vls)
        return wanted;
    gl_warn(&engine->notes,
            "lash_start_vl %u is ignored, because the links have no VL above "
            "%u; lower it or raise max_op_vls",
            wanted, vls - 1);
    return 0;
}

static struct gl_route_options choose_options(struct gl_engine *engine)
{
    const struct gl_options *given = &engine->options;
    bool inherits = !engine->start_afresh;
    unsigned vls = count_vls(engine);

    if (given->vls)
        vls = GL_MIN(vls, given->vls);

    struct gl_route_options options = {
        .vls = vls,
        .first_vl = first_vl(engine, vls),
        .max_sls = inherits && engine->after_other_engine && given->sls
                       ? 1
                       : given->sls,
        .classes = given->classes,
        .threads = given->threads ? given->threads : gl_available_cores(),
        .detours = given->detours,
        .may_fold = engine->settings.qos.is_on,
        .keep_any_sl = inherits && engine->keep_any_sl,
        .multicast_sls = engine->settings.multicast_sls,
    };

    gl_choose_classes(&engine->settings.qos, &options);
    return options;
}

static bool keeps_lanes(const struct gl_desired *old,
                        const struct gl_desired *new)
{
    return old && new &&gl_desired_suits(old, &new->options) &&
           old->is_plain == new->is_plain &&
           old->site_decides == new->site_decides &&
           old->routing->sl2vl == new->routing->sl2vl &&
           old->routing->n_classes == new->routing->n_classes &&
           !old->routing->folded_sl2vl == !new->routing->folded_sl2vl;
}

static bool keeps_turns_at(const struct gl_desired *old,
                           const struct gl_desired *new,
                           const struct gl_installed_node *node)
{
    if (!new->routing->folded_sl2vl || !gl_is_switch(node))
        return true;

    gl_switch_id was = gl_find_switch(old->fabric, node->facts.guid);
    gl_switch_id is = gl_find_switch(new->fabric, node->facts.guid);

    /* A mend shares the tables, unless switches come or go. */
    if (was == is && old->routing->folded_sl2vl == new->routing->folded_sl2vl)
        return was != GL_NONE;
    return was != GL_NONE && is != GL_NONE &&
           old->fabric->switches[was].n_ports == node->facts.n_ports &&
           !memcmp(
               &old->routing
                    ->folded_sl2vl[gl_port_pair(old->fabric, was, 0, 0)],
               &new->routing->folded_sl2vl[gl_port_pair(new->fabric, is, 0, 0)],
               gl_count_turns(node) * sizeof(gl_sl2vl));
}

void gl_adopt(struct gl_engine *engine, struct gl_desired *desired)
{
    struct gl_desired *old = engine->desired;
    struct gl_cache *cache = engine->cache;
    struct gl_lanes had = cache->lanes;

    if (desired == old)
        return;
    if (desired)
        gl_lanes_init(&cache->lanes, desired, &engine->settings.qos);

    bool keeps =
        keeps_lanes(old, desired) &&
        !memcmp(had.weights, cache->lanes.weights, sizeof(had.weights));

    GL_FOR_EACH_NODE (node, &engine->installed)
        node->has_wanted_lanes = node->has_wanted_lanes && keeps &&
                                 keeps_turns_at(old, desired, node);
    engine->desired = desired;
    engine->host->publish(engine->host->context, desired);
    engine->attempt.unchanged = desired == engine->before;
    cache->routes_settled_at = 0;
    cache->routes_are_desired = false;
    if (old != engine->before)
        gl_desired_free(old);
}

bool gl_record_desired(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_desired *desired = engine->desired;

    if (desired == engine->before)
        return true;

    struct gl_history *history = gl_history_record(
        engine->history, desired->fabric, desired->routing, err);

    if (!history)
        return false;
    gl_history_free(engine->history);
    gl_desired_free(engine->before);
    engine->history = history;
    engine->before = desired;
    return true;
}

/* The desired state stays in force until it has a successor. */
static void replace_history(struct gl_engine *engine,
                            struct gl_history *history)
{
    if (engine->before != engine->desired)
        gl_desired_free(engine->before);
    gl_history_free(engine->history);
    engine->before = NULL;
    engine->history = history;
}

static void take_sls(struct gl_engine *engine, const struct gl_sl_state *found)
{
    char path[PATH_MAX];

    gl_adopt(engine, NULL);
    replace_history(engine, found->history);
    engine->keep_any_sl = found->keep_any_sl || engine->after_other_engine;
    engine->host->name_sl_file(engine->host->context, path, sizeof(path));
    if (found->history)
        gl_inform(&engine->notes, "keeping the SLs of %u switches from %s",
                  found->history->n_switches, path);
    else if (engine->options.sls > 1)
        gl_warn(&engine->notes,
                "no saved SLs for this fabric in %s, as on a first start; jobs "
                "that are already running may hold other SLs, so restart them",
                path);
}

/* Loads the SL file if it may know more than memory does.  Another master may
 * have been at work while we stood by.  And if most switches are new, we may
 * have seen only a new switch of an old fabric. */
static bool recall_sls(struct gl_engine *engine, const struct gl_fabric *fabric,
                       struct gl_error *err)
{
    uint32_t n_known =
        engine->history ? gl_switches_in_common(engine->history, fabric) : 0;
    struct gl_sl_state found;
    bool is_own;

    if (!engine->takes_over && 2 * n_known > fabric->n_switches)
        return true;
    if (!engine->host->load_sls(engine->host->context, fabric, &found, &is_own,
                                err))
        return false;

    /* Memory is at least as new as a file that nobody else has written. */
    if (engine->history &&
        (!found.history || (n_known && is_own) ||
         (!engine->takes_over &&
          gl_switches_in_common(found.history, fabric) <= n_known)))
        gl_history_free(found.history);
    else
        take_sls(engine, &found);
    engine->takes_over = false;
    return true;
}

static bool lay_out_afresh(struct gl_engine *engine, struct gl_request *request,
                           struct gl_error *err)
{
    struct gl_desired *desired = gl_desired_route(
        request, &request->options, &(struct gl_previous){0}, err);

    if (desired)
        desired = gl_keep_tree(engine, desired, err);
    if (!desired)
        return false;
    gl_adopt(engine, desired);
    replace_history(engine, NULL);
    engine->start_afresh = engine->after_other_engine = false;
    engine->may_inherit = false;
    engine->keep_any_sl = false;
    engine->attempt.laid_out_afresh = true;
    gl_inform(&engine->notes, "laid out afresh as asked; pairs have new SLs");
    return true;
}

/* A shortage passes, and is no reason to move every route. */
static struct gl_desired *repair_or_route(struct gl_request *request,
                                          const struct gl_previous *previous,
                                          struct gl_error *err)
{
    struct gl_error rejection;
    struct gl_desired *desired =
        gl_desired_route(request, &request->options, previous, &rejection);

    if (desired)
        return desired;
    if (!previous->routing || rejection.status == GL_NO_MEMORY) {
        *err = rejection;
        return NULL;
    }
    desired = gl_desired_route(
        request, &request->options,
        &(struct gl_previous){.history = previous->history}, err);
    if (desired)
        desired->rejection = rejection;
    return desired;
}

/* A compromise may still cross what the site has drained. */
static bool is_final(const struct gl_desired *desired)
{
    return !desired->compromise || !desired->options.site->drained.count;
}

static bool adopt_with_tree(struct gl_engine *engine,
                            struct gl_desired *desired, struct gl_error *err)
{
    desired = gl_keep_tree(engine, desired, err);
    if (desired)
        gl_adopt(engine, desired);
    return desired;
}

static bool route(struct gl_engine *engine, struct gl_request *request,
                  struct gl_error *err)
{
    struct gl_desired *last = engine->desired;
    struct gl_desired *old =
        engine->before && !(last && last->compromise) ? engine->before : last;
    struct gl_previous previous = {.history = engine->history};

    if (last && is_final(last) && gl_desired_serves(last, request))
        return true;
    if (old && is_final(old) && gl_desired_serves(old, request)) {
        gl_adopt(engine, old);
        return true;
    }

    struct gl_error flaw = {0};
    struct gl_desired *desired = last && !engine->may_inherit
                                     ? gl_desired_mend(last, request, &flaw)
                                     : NULL;

    if (!desired && flaw.status == GL_NO_MEMORY) {
        *err = flaw;
        return false;
    }
    if (desired)
        return adopt_with_tree(engine, desired, err);

    /* Until it is recorded, it is all that knows its SLs. */
    if (old && old != engine->before &&
        !(previous.history = gl_history_record(engine->history, old->fabric,
                                               old->routing, err)))
        return false;
    if (old && gl_desired_suits(old, &request->options) &&
        (old == engine->before || !engine->may_inherit))
        previous =
            (struct gl_previous){previous.history, old->fabric, old->routing,
                                 old->compromise ? NULL : old->options.site};

    desired = repair_or_route(request, &previous, err);
    if (previous.history != engine->history)
        gl_history_free((struct gl_history *)previous.history);
    if (desired) {
        desired->had_past = engine->history;
        if (flaw.status == GL_UNSAFE)
            desired->rejection = flaw;
    }
    return desired && adopt_with_tree(engine, desired, err);
}

static bool fill_request(struct gl_engine *engine, struct gl_request *request,
                         bool begins_sweep, struct gl_error *err)
{
    if (begins_sweep && engine->host->take_fresh_request(engine->host->context))
        engine->start_afresh = true;
    if (!gl_read_site(engine, request, err))
        return false;

    const struct gl_site *site = request->options.site;

    /* An absent host must not pass for one that needs a drained part. */
    if (engine->start_afresh || site->drained.count)
        gl_forget_absent_hosts(&engine->installed);
    request->fabric =
        gl_installed_fabric(&engine->installed, GL_LINKS_TO_ROUTE, err);
    if (!request->fabric ||
        (begins_sweep && !recall_sls(engine, request->fabric, err)))
        return false;
    request->options = choose_options(engine);
    request->options.site = site;
    return true;
}

bool gl_reroute(struct gl_engine *engine, bool begins_sweep,
                struct gl_error *err)
{
    struct gl_request *request = gl_request_create(err);

    gl_drop_journey(engine);
    engine->cache->routed_for = engine->installed.fabric_version;

    bool ok =
        request && fill_request(engine, request, begins_sweep, err) &&
        (engine->start_afresh ? lay_out_afresh : route)(engine, request, err);

    gl_request_free(request);
    return ok;
}

bool gl_follow_fabric(struct gl_step *step)
{
    struct gl_engine *engine = step->engine;

    if (engine->attempt.failed ||
        engine->cache->routed_for == step->installed->fabric_version)
        return false;
    return ((!engine->attempt.is_before_sweep ||
             gl_note_flaps(engine, &engine->attempt.error)) &&
            gl_reroute(engine, false, &engine->attempt.error)) ||
           gl_give_up(engine);
}

struct gl_desired *gl_repair_held(const struct gl_engine *engine,
                                  const struct gl_desired *base,
                                  const struct gl_route_options *options,
                                  const struct gl_routing *held,
                                  struct gl_error *err)
{
    struct gl_history *history =
        gl_history_record(engine->history, base->fabric, held, err);
    struct gl_desired *desired =
        history ? gl_desired_route(base->request, options,
                                   &(struct gl_previous){history, base->fabric,
                                                         held, options->site},
                                   err)
                : NULL;

    gl_history_free(history);
    if (desired) {
        desired->had_past = base->had_past;
        desired->options.only_mends = false;
    }
    return desired;
}
