#include "survey.h"

#include "base/util.h"
#include "link.h"
#include "model/routing.h"

struct reader {
    osm_opensm_t *osm;
    enum gl_vl_count count;
    struct gl_fabric_spec spec;
    unsigned fewest_link_vls, most_host_vls, unhealthy_links;
};

static unsigned usable_vls(const struct reader *reader, const osm_physp_t *port)
{
    unsigned planned = gl_port_planned_vls(reader->osm, port);

    if (reader->count == GL_VLS_PRESENT ||
        (reader->count == GL_VLS_OF_ACTIVE_PORTS && gl_is_live(port)))
        return GL_MIN(planned, gl_port_vls(port));
    return planned;
}

/* A port that missed its LID assignment may still show another port's LIDs. */
static uint16_t owned_lids(osm_subn_t *subn, const osm_port_t *port,
                           uint16_t *first)
{
    uint16_t last, lid;

    osm_port_get_lid_range_ho(port, first, &last);
    for (lid = *first; lid > 0 && lid <= GL_MIN(last, GL_MAX_LID); lid++)
        if (osm_get_port_by_lid_ho(subn, lid) != port)
            break;
    return (uint16_t)(lid - *first);
}

static void add_end(struct reader *reader, const osm_physp_t *owner,
                    const osm_physp_t *switch_port)
{
    osm_subn_t *subn = &reader->osm->subn;
    const osm_port_t *port = osm_get_port_by_guid(subn, owner->port_guid);
    struct gl_end_spec end = {
        .guid = cl_ntoh64(owner->port_guid),
        .switch_guid = gl_node_guid(switch_port->p_node),
        .port = switch_port->port_num,
        .is_aggregator = cl_ntoh16(owner->p_node->node_info.device_id) ==
                         GL_AGGREGATOR_DEVICE};

    if (port && port->p_physp == owner)
        end.n_lids = owned_lids(subn, port, &end.lid);
    if (end.n_lids)
        reader->spec.ends[reader->spec.n_ends++] = end;
}

static void add_link(struct reader *reader, osm_physp_t *port,
                     osm_physp_t *peer)
{
    if (!osm_link_is_healthy(port)) {
        reader->unhealthy_links++;
        return;
    }

    unsigned vls = usable_vls(reader, port),
             peer_vls = usable_vls(reader, peer);
    uint32_t rate = gl_port_rate(port), peer_rate = gl_port_rate(peer);

    vls = GL_MIN(vls, peer_vls);
    reader->fewest_link_vls = GL_MIN(reader->fewest_link_vls, vls);
    reader->spec.links[reader->spec.n_links++] = (struct gl_link_spec){
        .guid = {gl_node_guid(port->p_node), gl_node_guid(peer->p_node)},
        .port = {port->port_num, peer->port_num},
        .rate = GL_MAX(rate, peer_rate), /* One end may not tell of FDR10. */
    };
}

static void add_cable(struct reader *reader, osm_physp_t *port)
{
    osm_physp_t *peer = port->p_remote_physp;

    if (peer->p_node->sw) {
        if (gl_node_guid(port->p_node) < gl_node_guid(peer->p_node))
            add_link(reader, port, peer);
    } else if (osm_node_get_type(peer->p_node) != IB_NODE_TYPE_SWITCH) {
        unsigned vls = usable_vls(reader, port);

        reader->most_host_vls = GL_MAX(reader->most_host_vls, vls);
        add_end(reader, peer, port);
    }
}

static void add_switch(struct reader *reader, const osm_switch_t *sw)
{
    const osm_physp_t *own = osm_node_get_physp_ptr(sw->p_node, 0);

    reader->spec.switches[reader->spec.n_switches++] = (struct gl_switch_spec){
        gl_node_guid(sw->p_node), (uint8_t)(sw->num_ports - 1)};
    if (own)
        add_end(reader, own, own);
    GL_FOR_EACH_CABLED_PORT (port, sw->p_node)
        add_cable(reader, port);
}

bool gl_survey_subnet(osm_opensm_t *osm, enum gl_vl_count count,
                      struct gl_survey *survey, struct gl_error *err)
{
    const cl_qmap_t *switches = &osm->subn.sw_guid_tbl;
    struct reader reader = {osm, count, .fewest_link_vls = GL_MAX_VLS,
                            .most_host_vls = 1};
    struct gl_arena scratch = {0};
    size_t n_ports = 0;

    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, switches)
        n_ports += sw->num_ports;
    reader.spec.switches =
        GL_NEW(&scratch, cl_qmap_count(switches), struct gl_switch_spec);
    reader.spec.links = GL_NEW(&scratch, n_ports, struct gl_link_spec);
    reader.spec.ends = GL_NEW(&scratch, n_ports, struct gl_end_spec);
    if (scratch.failed) {
        gl_arena_release(&scratch);
        return gl_fail_memory(err, "the fabric");
    }
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, switches)
        add_switch(&reader, sw);

    /* A host's link is on no cycle, so its SLs may share VLs: one old adapter
     * must not take VLs from the whole fabric. */
    *survey = (struct gl_survey){
        .fabric = gl_fabric_create(&reader.spec, err),
        .vls =
            reader.spec.n_links ? reader.fewest_link_vls : reader.most_host_vls,
        .unhealthy_links = reader.unhealthy_links,
    };
    gl_arena_release(&scratch);
    return survey->fabric;
}
