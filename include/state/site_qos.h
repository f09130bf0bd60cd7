/* The quality of service that a site has configured, and what of it carries
 * over to routes that need VLs of their own. */
#ifndef GL_STATE_SITE_QOS_H
#define GL_STATE_SITE_QOS_H

#include "route/route.h"

enum gl_priority { GL_LOW, GL_HIGH, GL_N_PRIORITIES };
enum gl_port_kind {
    GL_SWITCH_PORT,
    GL_ADAPTER_PORT,
    GL_ROUTER_PORT,
    GL_N_PORT_KINDS
};
enum { GL_ARBITRATION_ENTRIES = 64 };

struct gl_vl_weight {
    uint8_t vl, weight;
};

struct gl_port_qos {
    gl_sl2vl sl2vl;
    struct gl_vl_weight arbitration[GL_N_PRIORITIES][GL_ARBITRATION_ENTRIES];
    bool has_own_sl2vl, has_own_weights; /* Not OpenSM's defaults. */
};

/* Without "qos TRUE", all is zero but 'has_sm_sl'. */
struct gl_site_qos {
    bool is_on, has_sm_sl;
    struct gl_port_qos ports[GL_N_PORT_KINDS];
    uint16_t named_sls; /* By partitions, QoS levels and sm_sl. */
};

/* The values of the sl2vl, vlarb_low and vlarb_high settings, or NULL. */
struct gl_qos_lists {
    const char *sl2vl, *low, *high;
};

/* From the settings for one kind of port, and those for all. */
struct gl_port_qos gl_parse_port_qos(struct gl_qos_lists own,
                                     struct gl_qos_lists all);

bool gl_same_qos(const struct gl_site_qos *a, const struct gl_site_qos *b);

/* Sets 'may_spread' and, unless 'classes' or per-pair layers are asked for, a
 * class for each VL that the site uses between switches or, if its settings
 * treat all VLs alike, for each SL that it names. */
void gl_choose_classes(const struct gl_site_qos *qos,
                       struct gl_route_options *options);

/* The sum of the weights of the VL to which the site maps 'sl' there. */
unsigned gl_site_weight(const struct gl_site_qos *qos, unsigned vls,
                        enum gl_priority priority, unsigned sl);

/* As OpenSM fits a VL to a port that has fewer. */
static inline unsigned gl_fit_vl(unsigned vl, unsigned vls)
{
    return vl == GL_DROP_VL ? vl : vl % vls;
}

#endif
