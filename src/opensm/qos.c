#include "qos.h"

#include <opensm/osm_partition.h>
#include <opensm/osm_qos_policy.h>

static struct gl_qos_lists lists_of(const osm_qos_options_t *options)
{
    return (struct gl_qos_lists){options->sl2vl, options->vlarb_low,
                                 options->vlarb_high};
}

struct level_visit {
    gl_sl_visitor *visit;
    void *context;
};

static void visit_level(void *const object, void *context)
{
    const osm_qos_level_t *level = object;
    const struct level_visit *visit = context;

    if (level && level->sl_set)
        visit->visit(visit->context, "QoS level",
                     level->name ? level->name : "", level->sl);
}

void gl_visit_named_sls(const osm_subn_t *subn, gl_sl_visitor *visit,
                        void *context)
{
    struct level_visit levels = {visit, context};

    GL_FOR_EACH_IN_MAP (osm_prtn_t, partition, &subn->prtn_pkey_tbl)
        visit(context, "partition", partition->name, partition->sl);
    if (subn->opt.qos && subn->p_qos_policy) {
        cl_list_apply_func(&subn->p_qos_policy->qos_levels, visit_level,
                           &levels);
        visit_level(subn->p_qos_policy->p_default_qos_level, &levels);
    }
    visit(context, "option", "sm_sl", subn->opt.sm_sl);
}

static void note_sl(void *sls, const char *kind, const char *name, unsigned sl)
{
    (void)kind;
    (void)name;
    *(uint16_t *)sls |= (uint16_t)(1U << sl % GL_N_SLS);
}

void gl_read_qos_policy(osm_subn_t *subn)
{
    if (subn->opt.qos)
        osm_qos_parse_policy_file(subn);
}

void gl_read_site_qos(const osm_subn_t *subn, struct gl_site_qos *qos)
{
    const osm_subn_opt_t *opt = &subn->opt;
    const struct gl_qos_lists all = lists_of(&opt->qos_options);

    *qos = (struct gl_site_qos){.is_on = opt->qos, .has_sm_sl = opt->sm_sl};
    if (!qos->is_on)
        return;
    qos->ports[GL_SWITCH_PORT] =
        gl_parse_port_qos(lists_of(&opt->qos_swe_options), all);
    qos->ports[GL_ADAPTER_PORT] =
        gl_parse_port_qos(lists_of(&opt->qos_ca_options), all);
    qos->ports[GL_ROUTER_PORT] =
        gl_parse_port_qos(lists_of(&opt->qos_rtr_options), all);
    gl_visit_named_sls(subn, note_sl, &qos->named_sls);
}
