#include "qos.h"

#include <opensm/osm_partition.h>
#include <opensm/osm_qos_policy.h>

/* As OpenSM reads these lists: any one character separates, and zeros follow
 * the end. */
static unsigned next_number(const char **text)
{
    char *end;
    unsigned long number = strtoul(*text, &end, 0);

    *text = *end ? end + 1 : end;
    return (unsigned)number;
}

static const char *first_of(const char *own, const char *general,
                            const char *fallback)
{
    if (own)
        return own;
    return general ? general : fallback;
}

static void read_weights(const char *text, ib_vl_arb_element_t *entries)
{
    for (unsigned i = 0; i < GL_ARBITRATION_ENTRIES; i++) {
        entries[i].vl = (uint8_t)(next_number(&text) % GL_MAX_VLS);
        entries[i].weight = (uint8_t)next_number(&text);
    }
}

static void read_port_qos(const osm_qos_options_t *own,
                          const osm_qos_options_t *all, struct gl_port_qos *qos)
{
    const char *vls = first_of(own->sl2vl, all->sl2vl, OSM_DEFAULT_QOS_SL2VL);

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        qos->sl2vl |= (gl_sl2vl)(next_number(&vls) & 0xf) << 4 * sl;
    read_weights(
        first_of(own->vlarb_low, all->vlarb_low, OSM_DEFAULT_QOS_VLARB_LOW),
        qos->arbitration[GL_LOW]);
    read_weights(
        first_of(own->vlarb_high, all->vlarb_high, OSM_DEFAULT_QOS_VLARB_HIGH),
        qos->arbitration[GL_HIGH]);
    qos->has_own_sl2vl = own->sl2vl || all->sl2vl;
    qos->has_own_weights =
        own->vlarb_low || all->vlarb_low || own->vlarb_high || all->vlarb_high;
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

void gl_read_site_qos(osm_subn_t *subn, struct gl_site_qos *qos)
{
    const osm_subn_opt_t *opt = &subn->opt;

    *qos = (struct gl_site_qos){.is_on = opt->qos};
    if (!qos->is_on)
        return;
    read_port_qos(&opt->qos_swe_options, &opt->qos_options,
                  &qos->ports[GL_SWITCH_PORT]);
    read_port_qos(&opt->qos_ca_options, &opt->qos_options,
                  &qos->ports[GL_ADAPTER_PORT]);
    read_port_qos(&opt->qos_rtr_options, &opt->qos_options,
                  &qos->ports[GL_ROUTER_PORT]);

    /* OpenSM itself reads the policy only after routing. */
    osm_qos_parse_policy_file(subn);
    gl_visit_named_sls(subn, note_sl, &qos->named_sls);
}

static unsigned site_vl(const struct gl_site_qos *qos, unsigned vls,
                        unsigned sl)
{
    return gl_fit_vl(gl_vl_of(qos->ports[GL_SWITCH_PORT].sl2vl, sl), vls);
}

unsigned gl_site_weight(const struct gl_site_qos *qos, unsigned vls,
                        enum gl_priority priority, unsigned sl)
{
    const ib_vl_arb_element_t *entries =
        qos->ports[GL_SWITCH_PORT].arbitration[priority];
    unsigned sum = 0;

    for (unsigned i = 0; i < GL_ARBITRATION_ENTRIES; i++)
        if (entries[i].vl == site_vl(qos, vls, sl))
            sum += entries[i].weight;
    return sum;
}

static bool is_in_use(const struct gl_site_qos *qos, unsigned vls, unsigned sl)
{
    const struct gl_port_qos *own = &qos->ports[GL_SWITCH_PORT];

    return (own->has_own_sl2vl || own->has_own_weights ||
            (qos->named_sls | 1) >> sl & 1) &&
           (gl_site_weight(qos, vls, GL_LOW, sl) ||
            gl_site_weight(qos, vls, GL_HIGH, sl));
}

unsigned gl_site_classes(const struct gl_site_qos *qos, unsigned vls,
                         gl_sl2vl *class_of_sl)
{
    unsigned class_of_vl[GL_N_SLS] = {[GL_DROP_VL] = GL_DROP_VL};
    unsigned count = 0, used_vls = 1U << GL_DROP_VL;

    *class_of_sl = 0;
    if (!qos->is_on)
        return 1;
    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        unsigned vl = site_vl(qos, vls, sl);

        if (!(used_vls >> vl & 1) && is_in_use(qos, vls, sl)) {
            class_of_vl[vl] = count++;
            used_vls |= 1U << vl;
        }
    }
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        *class_of_sl |= (gl_sl2vl)class_of_vl[site_vl(qos, vls, sl)] << 4 * sl;
    return count ? count : 1;
}
