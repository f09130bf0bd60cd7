#include "subnet.h"

#include <check.h>
#include <string.h>

#include "base/util.h"
#include "engine/desired.h"
#include "support/fabrics.h"

static void count_changed_entries(struct subnet *subnet,
                                  const struct gl_fabric *fabric,
                                  const struct gl_routing *routing)
{
    const struct gl_fabric *before = subnet->fabric;

    subnet->n_entries = subnet->n_entries_changed = 0;
    for (gl_switch_id sw = 0; before && sw < fabric->n_switches; sw++) {
        gl_switch_id old = gl_find_switch(before, fabric->switches[sw].guid);

        for (gl_end_id id = 0; old != GL_NONE && id < fabric->n_ends; id++) {
            const struct gl_end *end = &fabric->ends[id];
            gl_end_id was = gl_end_of_lid(before, end->lid);

            for (unsigned i = 0; was != GL_NONE && i < end->n_lids; i++) {
                subnet->n_entries++;
                subnet->n_entries_changed +=
                    gl_ports_to(routing, end->first_row + i)[sw] !=
                    gl_ports_to(subnet->routing,
                                before->ends[was].first_row + i)[old];
            }
        }
    }
}

static void count_changed_sls(struct subnet *subnet,
                              const struct gl_fabric *fabric,
                              const struct gl_routing *routing)
{
    const struct gl_history *history = subnet->history;

    subnet->n_sls_changed = 0;
    for (gl_switch_id a = 0; history && a < fabric->n_switches; a++) {
        size_t row = gl_history_find(history, fabric->switches[a].guid);

        for (gl_switch_id b = 0; row != GL_NONE && b < a; b++) {
            size_t column = gl_history_find(history, fabric->switches[b].guid);
            uint8_t sl = column == GL_NONE
                             ? GL_NO_SL
                             : history->sls[row * history->n_switches + column];

            subnet->n_sls_changed +=
                sl != GL_NO_SL && sl != gl_pair_sl(routing, a, b);
        }
    }
}

void subnet_sweep(struct subnet *subnet, struct gl_fabric *fabric)
{
    struct gl_error err = {0};
    struct gl_previous previous = {subnet->history, subnet->fabric,
                                   subnet->routing, subnet->site};
    struct gl_hops *hops = gl_hops_create(fabric, 1, &err);
    struct gl_shape *shape = gl_shape_find(fabric, hops, &err);
    struct gl_routing *routing =
        gl_route_and_verify(fabric, hops, shape, &subnet->options, &previous,
                            &subnet->report, &subnet->verdict, &err);

    ck_assert_msg(routing, "plan %s: %s", subnet->report.plan, err.message);
    count_changed_entries(subnet, fabric, routing);
    count_changed_sls(subnet, fabric, routing);

    struct gl_history *history =
        gl_history_record(subnet->history, fabric, routing, &err);

    ck_assert_msg(history, "%s", err.message);
    subnet_free(subnet);
    subnet->fabric = fabric;
    subnet->routing = routing;
    subnet->history = history;
    subnet->site = subnet->options.site;
    gl_shape_free(shape);
    gl_hops_free(hops);
}

void subnet_sweep_without(struct subnet *subnet, const struct gl_fabric *whole,
                          const struct gl_outage *outage)
{
    struct gl_error err = {0};
    struct gl_fabric *fabric = gl_fabric_without(
        whole, outage ? outage : &(struct gl_outage){0}, &err);

    ck_assert_msg(fabric, "%s", err.message);
    subnet_sweep(subnet, fabric);
}

void subnet_lose_cable(struct subnet *subnet, gl_channel_id cable)
{
    enum { MOST_CHANNELS = 32768 };
    bool lost[MOST_CHANNELS] = {0};

    ck_assert_uint_le(subnet->fabric->n_channels, MOST_CHANNELS);
    lost[cable] = true;
    subnet_sweep_without(subnet, subnet->fabric,
                         &(struct gl_outage){.channels = lost});
}

void subnet_lose_random_cable(struct subnet *subnet, uint64_t *random)
{
    subnet_lose_cable(subnet,
                      gl_random_below(random, subnet->fabric->n_channels));
}

void subnet_restart(struct subnet *subnet)
{
    gl_routing_free(subnet->routing);
    gl_fabric_free(subnet->fabric);
    subnet->routing = NULL;
    subnet->fabric = NULL;
}

void subnet_restart_on_same_fabric(struct subnet *subnet)
{
    struct gl_fabric *fabric = subnet->fabric;

    subnet->fabric = NULL;
    subnet_restart(subnet);
    subnet_sweep(subnet, fabric);
}

struct gl_quality subnet_quality(const struct subnet *subnet)
{
    struct gl_error err = {0};
    struct gl_quality quality;

    ck_assert(gl_measure(subnet->fabric, subnet->routing, GL_FIGURES_ALL, 1,
                         &quality, NULL, &err));
    return quality;
}

void subnet_free(struct subnet *subnet)
{
    subnet_restart(subnet);
    gl_history_free(subnet->history);
    subnet->history = NULL;
}

struct gl_quality route_once(struct gl_route_options options, unsigned lmc,
                             const char *spec, int seed,
                             struct gl_route_report *report)
{
    struct subnet subnet = {.options = options};

    subnet_sweep(&subnet, test_generate(lmc, "%s,shuffle=%d,seed=%d", spec,
                                        seed > 0, seed));

    struct gl_quality quality = subnet_quality(&subnet);

    if (report)
        *report = subnet.report;
    subnet_free(&subnet);
    return quality;
}

bool same_routing(const struct gl_fabric *fabric, const struct gl_routing *a,
                  const struct gl_routing *b)
{
    size_t n = fabric->n_switches;

    return !memcmp(a->ports, b->ports, n * fabric->n_rows) &&
           !memcmp(a->sls, b->sls, n * n) &&
           !memcmp(a->multicast_parent, b->multicast_parent,
                   n * sizeof(gl_channel_id));
}
