/* The quality of service that a site has configured, and what of it carries
 * over to routes that need VLs of their own. */
#ifndef GL_OPENSM_QOS_H
#define GL_OPENSM_QOS_H

#include "host.h"
#include "model/routing.h"

enum gl_priority { GL_LOW, GL_HIGH, GL_N_PRIORITIES };
enum gl_port_kind {
    GL_SWITCH_PORT,
    GL_ADAPTER_PORT,
    GL_ROUTER_PORT,
    GL_N_PORT_KINDS
};
enum { GL_ARBITRATION_ENTRIES = 2 * IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK };

struct gl_port_qos {
    gl_sl2vl sl2vl;
    ib_vl_arb_element_t arbitration[GL_N_PRIORITIES][GL_ARBITRATION_ENTRIES];
    bool has_own_sl2vl, has_own_weights; /* Not OpenSM's defaults. */
};

/* All zero without "qos TRUE". */
struct gl_site_qos {
    bool is_on;
    struct gl_port_qos ports[GL_N_PORT_KINDS];
    uint16_t named_sls; /* By partitions, QoS levels and sm_sl. */
};

/* Receives an SL that the site's configuration asks for. */
typedef void gl_sl_visitor(void *context, const char *kind, const char *name,
                           unsigned sl);

/* These two need OpenSM's lock, the first exclusively. */
void gl_read_site_qos(osm_subn_t *subn, struct gl_site_qos *qos);
void gl_visit_named_sls(const osm_subn_t *subn, gl_sl_visitor *visit,
                        void *context);

/* Gives one class to the SLs of each VL that the site uses between switches, on
 * links with 'vls' VLs.  Returns the number of classes. */
unsigned gl_site_classes(const struct gl_site_qos *qos, unsigned vls,
                         gl_sl2vl *class_of_sl);

/* The sum of the weights of the VL to which the site maps 'sl' there. */
unsigned gl_site_weight(const struct gl_site_qos *qos, unsigned vls,
                        enum gl_priority priority, unsigned sl);

/* As OpenSM fits a VL to a port that has fewer. */
static inline unsigned gl_fit_vl(unsigned vl, unsigned vls)
{
    return vl == GL_DROP_VL ? vl : vl % vls;
}

#endif
