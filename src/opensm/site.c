/* Site configuration that geolash overrides or cannot honour. */
#include "base/util.h"
#include "engine.h"

#include <opensm/osm_partition.h>
#include <opensm/osm_qos_policy.h>

/* SL 0 is what a partition has when the site has not chosen one. */
static void check_sl(struct gl_engine *engine, const char *kind,
                     const char *name, unsigned sl)
{
    const struct gl_plan *plan = engine->plan;
    unsigned n_classes = plan->routing->n_classes;

    if (sl == 0 || sl >= GL_N_SLS)
        return;
    if (plan->granted_sls >> sl & 1) {
        engine->keep_any_sl = true;
    } else if (n_classes > 1) {
        if (sl % n_classes == 0)
            gl_warn(&engine->notes,
                    "%s '%s' asks for SL %u, which selects class 0 just as SL "
                    "0 does; give it an SL from 1 to %u",
                    kind, name, sl, n_classes - 1);
    } else if (plan->routing->safe_on_any_sl) {
        gl_warn(&engine->notes,
                "%s '%s' asks for SL %u, which has no data VL here and is "
                "overridden; choose one from %u to %u",
                kind, name, sl, plan->options.first_vl, plan->options.vls - 1);
    } else {
        gl_warn(&engine->notes,
                "%s '%s' asks for SL %u, which is overridden because the "
                "routes need their own SLs; set geolash.sls=1 to honour it, or "
                "geolash.classes=2 to let it select VLs of its own",
                kind, name, sl);
    }
}

static void check_level(void *const object, void *engine)
{
    const osm_qos_level_t *level = object;

    if (level && level->sl_set)
        check_sl(engine, "QoS level", level->name ? level->name : "",
                 level->sl);
}

static void check_requested_sls(struct gl_engine *engine)
{
    const osm_subn_t *subn = &engine->osm->subn;

    GL_FOR_EACH_IN_MAP (osm_prtn_t, partition, &subn->prtn_pkey_tbl)
        check_sl(engine, "partition", partition->name, partition->sl);
    if (subn->opt.qos && subn->p_qos_policy) {
        cl_list_apply_func(&subn->p_qos_policy->qos_levels, check_level,
                           engine);
        check_level(subn->p_qos_policy->p_default_qos_level, engine);
    }
    check_sl(engine, "option", "sm_sl", subn->opt.sm_sl);
}

static void check_ignored_files(struct gl_engine *engine)
{
    const osm_subn_opt_t *opt = &engine->osm->subn.opt;
    const struct {
        const char *key, *value;
    } files[] = {
        {"root_guid_file", opt->root_guid_file},
        {"cn_guid_file", opt->cn_guid_file},
        {"io_guid_file", opt->io_guid_file},
        {"guid_routing_order_file", opt->guid_routing_order_file},
        {"hop_weights_file", opt->hop_weights_file},
        {"port_search_ordering_file", opt->port_search_ordering_file},
    };

    for (size_t i = 0; i < GL_COUNT(files); i++)
        if (files[i].value)
            gl_warn(&engine->notes,
                    "%s is ignored, since geolash learns the shape from the "
                    "cables; remove it unless another listed engine needs it",
                    files[i].key);
}

static bool sets_tables(const osm_qos_options_t *qos)
{
    return qos->sl2vl || qos->vlarb_high || qos->vlarb_low;
}

static void check_qos_tables(struct gl_engine *engine)
{
    const osm_subn_opt_t *opt = &engine->osm->subn.opt;

    if (opt->qos && !engine->plan->one_layer &&
        (sets_tables(&opt->qos_options) || sets_tables(&opt->qos_ca_options) ||
         sets_tables(&opt->qos_sw0_options) ||
         sets_tables(&opt->qos_swe_options) ||
         sets_tables(&opt->qos_rtr_options)))
        gl_warn(&engine->notes,
                "the qos_*sl2vl and qos_*vlarb settings are overridden, "
                "because the routes need their own VLs; remove them, and use "
                "geolash.classes to keep traffic apart");
}

static void check_services(struct gl_engine *engine)
{
    if (engine->cache_turned_off)
        gl_warn(&engine->notes,
                "use_ucast_cache was turned off, because it can cut off live "
                "hosts and geolash repairs routes itself; set it to FALSE");
#ifdef ENABLE_OSM_PERF_MGR
    if (engine->osm->subn.opt.perfmgr && !engine->plan->verdict.safe_on_sl0)
        gl_warn(&engine->notes,
                "the performance manager always sends on SL 0, which is not "
                "safe on these routes; set geolash.sls=1 or perfmgr FALSE");
#endif
}

void gl_check_site(struct gl_engine *engine)
{
    gl_options_parse(engine->osm->subn.opt.event_plugin_options, gl_warn_text,
                     &engine->notes);
    check_ignored_files(engine);
    check_qos_tables(engine);
    check_services(engine);
    check_requested_sls(engine);
    gl_check_groups(engine);
}
