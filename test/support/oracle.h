/* Judges tables the slow, obvious way: it sends every packet and follows it hop
 * by hop.  Fit for fabrics of up to a few hundred end ports. */
#ifndef TEST_SUPPORT_ORACLE_H
#define TEST_SUPPORT_ORACLE_H

#include "model/routing.h"

/* NULL if 'routing' keeps every promise in its header, else the kind of promise
 * that it breaks. */
const char *test_oracle_objection(const struct gl_fabric *fabric,
                                  const struct gl_routing *routing);

/* Whether all hosts can use 'sl' with no credit loop and no drop at a switch.
 */
bool test_oracle_safe_on_sl(const struct gl_fabric *fabric,
                            const struct gl_routing *routing, unsigned sl);

/* The length of the route from a switch to a LID, or GL_NONE if it does not
 * arrive.  'path' is NULL, or has room for n_switches channels. */
uint32_t test_oracle_route(const struct gl_fabric *fabric,
                           const struct gl_routing *routing, gl_switch_id from,
                           unsigned dlid, gl_channel_id *path);

/* For traffic of one's own: what the packets sent so far wait for. */
struct test_oracle {
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    unsigned radix;
    uint16_t *awaited; /* [channel][VL][next out port]: a set of VLs. */
    uint16_t *dropped; /* By gl_port_pair: a set of SLs. */
    uint64_t n_drops;  /* The bits set there. */
    uint16_t vls;      /* Used between switches. */
    gl_channel_id *path;
    struct gl_arena memory;
};

void test_oracle_start(struct test_oracle *oracle,
                       const struct gl_fabric *fabric,
                       const struct gl_routing *routing);
void test_oracle_finish(struct test_oracle *oracle);

/* Sends nothing if the route does not arrive. */
void test_oracle_send(struct test_oracle *oracle, const struct gl_end *from,
                      unsigned dlid, unsigned sl);

/* A group's packets come from its end ports, and over each link that a switch
 * copies them to.  'in_group' is like channel_of_port. */
void test_oracle_multicast(struct test_oracle *oracle, const bool *in_group,
                           unsigned sl);

bool test_oracle_depends(const struct test_oracle *oracle,
                         gl_channel_id channel, unsigned vl, gl_channel_id next,
                         unsigned next_vl);
bool test_oracle_has_loop(const struct test_oracle *oracle);

/* The size of arrays like channel_of_port. */
uint32_t test_count_ports(const struct gl_fabric *fabric);

#endif
