/* ibsim offers neither NDR nor 15 VLs, so these ports are made by hand. */
#include "base/util.h"
#include "opensm/link.h"
#include "support/suite.h"

/* OpenSM's executable has the real one. */
uint8_t osm_physp_calc_link_op_vls(osm_log_t *p_log, const osm_subn_t *p_subn,
                                   const osm_physp_t *p_physp,
                                   uint8_t current_op_vls)
{
    (void)p_log, (void)p_subn, (void)p_physp;
    return current_op_vls;
}

static const struct {
    uint8_t width, speed, extended_speed, vendor_speed;
    bool has_extended_speeds;
    uint32_t rate;
} links[] = {
    {1, 1, 0, 0, false, 2000},     /* 1x SDR */
    {16, 2, 0, 0, false, 8000},    /* 2x DDR */
    {2, 4, 0, 0, false, 32000},    /* 4x QDR */
    {2, 4, 0, FDR10, true, 40000}, /* 4x FDR10 */
    {2, 4, 1, FDR10, true, 54560}, /* 4x FDR, whatever the vendor bit says */
    {4, 4, 2, 0, true, 200000},    /* 8x EDR */
    {8, 4, 4, 0, true, 600000},    /* 12x HDR */
    {2, 4, 8, 0, true, 400000},    /* 4x NDR */
    {2, 4, 8, 0, false, 32000},    /* The field is noise without the bit. */
    {0, 0, 0, 0, false, 2000},     /* A port that tells nothing. */
};

START_TEST(rate_is_width_times_speed)
{
    osm_node_t *node = calloc(1, sizeof(*node) + sizeof(osm_physp_t));
    osm_switch_t sw;

    ck_assert(node);

    osm_physp_t *own = node->physp_table, *port = own + 1;
    ib_net32_t capabilities =
        links[_i].has_extended_speeds ? IB_PORT_CAP_HAS_EXT_SPEEDS : 0;

    node->physp_tbl_size = 2;
    own->port_guid = 1;
    port->p_node = node;
    port->port_info.link_width_active = links[_i].width;
    port->port_info.link_speed = (uint8_t)(links[_i].speed << 4);
    port->port_info.link_speed_ext = (uint8_t)(links[_i].extended_speed << 4);
    port->ext_port_info.link_speed_active = links[_i].vendor_speed;

    port->port_info.capability_mask = capabilities;
    ck_assert_uint_eq(gl_port_rate(port), links[_i].rate);

    node->sw = &sw;
    port->port_info.capability_mask = 0;
    own->port_info.capability_mask = capabilities;
    ck_assert_uint_eq(gl_port_rate(port), links[_i].rate);
    free(node);
}
END_TEST

START_TEST(operational_vls_are_a_code)
{
    static const unsigned vls[] = {1, 1, 2, 4, 8, 15};
    osm_physp_t port = {0};

    for (unsigned code = 0; code < GL_COUNT(vls); code++) {
        ib_port_info_set_op_vls(&port.port_info, (uint8_t)code);
        ck_assert_uint_eq(gl_port_vls(&port), vls[code]);
    }
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, rate_is_width_times_speed, 0, GL_COUNT(links));
    tcase_add_test(tests, operational_vls_are_a_code);
}
