#include "support/scramble.h"

#include "base/util.h"
#include "support/fabrics.h"

uint32_t test_below(struct test_scramble *scramble, size_t limit)
{
    return gl_random_below(&scramble->random, (uint32_t)limit);
}

static struct gl_fabric *pick_fabric(struct test_scramble *scramble)
{
    static const char *const specs[] = {
        "torus:4",          "torus:5,trunk=2,cut=2", "torus:7,slow=2",
        "mesh:3x3,slow=1",  "torus:3x3,dead=1",      "random:8x3",
        "fattree:3x2,cut=1"};
    unsigned lmc = test_below(scramble, 3), hosts = 1 + test_below(scramble, 2);
    uint32_t choice = test_below(scramble, GL_COUNT(specs) + 2);

    if (choice == GL_COUNT(specs))
        return test_draw("201031", "0-1 1-2 2-3 3-4 4-5 5-0", lmc);
    if (choice > GL_COUNT(specs))
        return test_draw("12101121", "0-2 2-3 3-5 5-6 6-0 1-4 1-4@2000", lmc);
    return test_generate(lmc, "%s,hosts=%u,shuffle=1,seed=%u", specs[choice],
                         hosts, test_below(scramble, 1000));
}

static void pick_sls(struct test_scramble *scramble)
{
    struct gl_routing *routing = scramble->routing;
    size_t n = routing->n_switches;
    unsigned n_sls = 1 + test_below(scramble, 8);

    routing->n_classes = (uint8_t)(1 + !test_below(scramble, 4));
    routing->safe_on_any_sl = !test_below(scramble, 5);
    routing->multicast_sls = (uint16_t)test_below(scramble, 8);
    for (size_t a = 0; a < n; a++)
        for (size_t b = 0; b <= a; b++)
            routing->sls[a * n + b] = routing->sls[b * n + a] =
                (uint8_t)test_below(scramble, n_sls);
}

static gl_sl2vl pick_table(struct test_scramble *scramble)
{
    gl_sl2vl table = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        table = table << 4 | test_below(scramble, scramble->routing->n_vls);
    return table;
}

enum folding { UNFOLDED, ONE_TABLE, BY_OUT_PORT, BY_LINK_IN, BY_ANY_PORT };

static void fold_switch(struct test_scramble *scramble, gl_switch_id sw,
                        enum folding folding)
{
    const struct gl_fabric *fabric = scramble->fabric;
    unsigned n_ports = fabric->switches[sw].n_ports;

    for (unsigned out = 0; out <= n_ports; out++) {
        gl_sl2vl usual = pick_table(scramble);

        for (unsigned in = 0; in <= n_ports; in++) {
            bool own = folding == BY_ANY_PORT ||
                       (folding == BY_LINK_IN &&
                        gl_channel_at(fabric, sw, in) != GL_NONE);

            scramble->routing->folded_sl2vl[gl_port_pair(fabric, sw, in, out)] =
                own ? pick_table(scramble) : usual;
        }
    }
}

static void pick_vls(struct test_scramble *scramble)
{
    const struct gl_fabric *fabric = scramble->fabric;
    struct gl_routing *routing = scramble->routing;
    enum folding folding = test_below(scramble, BY_ANY_PORT + 1);
    unsigned n_vls = 1U << test_below(scramble, 5);

    routing->n_vls = (uint8_t)GL_MIN(n_vls, GL_MAX_VLS);
    if (folding == UNFOLDED)
        return;
    test_fold(fabric, routing, pick_table(scramble));
    if (folding == ONE_TABLE) {
        routing->folded_sl2vl = NULL;
        return;
    }
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        fold_switch(scramble, sw, folding);
    for (unsigned drops = test_below(scramble, 3) ? 0 : 6; drops; drops--) {
        uint32_t pair = test_below(scramble, fabric->n_port_pairs);

        routing->folded_sl2vl[pair] |= (gl_sl2vl)GL_DROP_VL
                                       << 4 * test_below(scramble, 4);
    }
}

struct test_scramble test_scramble(uint64_t seed)
{
    struct test_scramble scramble = {.random = gl_random(&seed)};

    scramble.fabric = pick_fabric(&scramble);

    uint32_t style = test_below(&scramble, 4);

    scramble.routing =
        style ? test_shortest_routing(scramble.fabric, style == 1 ? 0 : seed)
              : test_forest_routing(scramble.fabric);
    pick_sls(&scramble);
    pick_vls(&scramble);
    return scramble;
}

void test_scramble_free(struct test_scramble *scramble)
{
    gl_routing_free(scramble->routing);
    gl_fabric_free(scramble->fabric);
}

void test_damage_ports(struct test_scramble *scramble, unsigned count)
{
    const struct gl_fabric *fabric = scramble->fabric;

    while (count--) {
        gl_switch_id sw = test_below(scramble, fabric->n_switches);
        uint32_t row = test_below(scramble, fabric->n_rows);
        uint32_t port = test_below(scramble, fabric->switches[sw].n_ports + 3U);

        gl_ports_to(scramble->routing, row)[sw] = (uint8_t)(port - 1);
    }
}
