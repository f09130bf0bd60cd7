/* The phases that bring the SL2VL tables in line.  Live turns are written apart
 * from the rest, since their VLs must not change under routes that need them.
 */
#include <string.h>

#include "base/util.h"
#include "phases.h"

/* One to set many turns at once, and two to test that. */
enum { PACKETS_FOR_BULK = 3 };

/* Bounds the memory of a batch, in which every turn of the fabric might be. */
enum { FULL_BATCH = 1 << 15 };

struct pass {
    struct gl_step *step;
    const struct gl_lanes *lanes;
    struct gl_installed_node *node;
    bool may_touch_live;
};

static bool sample_fits(const struct gl_port_lanes *at, size_t turn)
{
    const struct gl_route_options *options = &at->lanes->desired->options;
    unsigned by = options->first_vl ? 0 : gl_vl_of(at->node->sl2vl[turn], 0);
    gl_sl2vl wanted = gl_rotate_vls(gl_wanted_sl2vl(at, 0), by, at->vls);

    GL_FOR_EACH_BIT (sl, ((1U << options->vls) - 1) | options->multicast_sls)
        if (gl_vl_of(at->node->sl2vl[turn], sl) != gl_vl_of(wanted, sl))
            return false;
    return at->node->sl2vl_known[turn] == GL_CONFIRMED;
}

bool gl_lacks_turn(const struct gl_port_lanes *at, unsigned in)
{
    const struct gl_installed_node *node = at->node;
    size_t turn = gl_turn_at(node, in, at->number);
    unsigned known = node->sl2vl_known[turn];

    if (!gl_is_turn(node, in, at->number) || !gl_maps_sls(node, at->number) ||
        (known == GL_CONFIRMED && node->sl2vl[turn] == gl_wanted_sl2vl(at, in)))
        return false;
    return !gl_takes_samples(at->lanes) ||
           !sample_fits(at, known == GL_UNKNOWN
                                ? gl_turn_at(node, 0, at->number)
                                : turn);
}

static bool may_write(const struct pass *pass, unsigned in, unsigned out)
{
    return pass->may_touch_live || !gl_is_live_turn(pass->node, in, out);
}

static void read_turn(const struct pass *pass, unsigned in, unsigned out)
{
    gl_want(pass->step, pass->node, GL_ATTR_SL2VL, out, in, NULL);
}

/* Returns whether any turn onto that port is still to be tested.  Some switches
 * leave out those from port 0, and a few of them may be right by chance. */
static bool test_bulk_at(const struct pass *pass, unsigned out)
{
    const struct gl_installed_node *node = pass->node;
    bool has_own = node->sl2vl_known[gl_turn_at(node, 0, out)] == GL_ASSUMED;
    unsigned in = node->ports[out].tests_bulk ? node->facts.n_ports : 0;

    while (in && (in == out ||
                  node->sl2vl_known[gl_turn_at(node, in, out)] != GL_ASSUMED))
        in--;
    if (in)
        read_turn(pass, in, out);
    if (has_own)
        read_turn(pass, 0, out);
    return in || has_own;
}

/* A failed test has made the assumed turns unknown by now. */
static void test_bulk(const struct pass *pass)
{
    struct gl_installed_node *node = pass->node;
    bool is_open = false;

    if (!memchr(node->sl2vl_known, GL_ASSUMED, gl_count_turns(node)))
        return;
    GL_FOR_EACH_CABLE (out, node)
        is_open |= test_bulk_at(pass, out);
    for (size_t turn = 0; !is_open && turn < gl_count_turns(node); turn++)
        if (node->sl2vl_known[turn] == GL_ASSUMED)
            node->sl2vl_known[turn] = GL_CONFIRMED;
}

/* One that does not fit condemns the turns that it stood for. */
static void take_samples(const struct pass *pass)
{
    struct gl_installed_node *node = pass->node;

    GL_FOR_EACH_CABLE (out, node) {
        size_t sample = gl_turn_at(node, 0, out),
               count = pass->step->batch->count;
        struct gl_port_lanes at = gl_lanes_at(pass->lanes, node, out);

        if (!gl_takes_samples(pass->lanes) || !gl_maps_sls(node, out))
            continue;
        if (node->sl2vl_known[sample] == GL_UNKNOWN)
            read_turn(pass, 0, out);
        if (pass->step->batch->count > count || sample_fits(&at, sample))
            continue;
        for (unsigned in = 0; in < gl_count_in_ports(node); in++)
            if (gl_is_turn(node, in, out) &&
                node->sl2vl_known[gl_turn_at(node, in, out)] == GL_UNKNOWN)
                node->sl2vl_known[gl_turn_at(node, in, out)] = GL_UNANSWERED;
    }
}

/* Boyer and Moore's vote for the table that most turns want. */
struct vote {
    gl_sl2vl table;
    unsigned lead;
};

static void take_votes(const struct gl_port_lanes *at, struct vote *vote)
{
    GL_FOR_EACH_CABLE (in, at->node) {
        gl_sl2vl table = gl_wanted_sl2vl(at, in);

        if (!vote->lead)
            vote->table = table;
        vote->lead = table == vote->table ? vote->lead + 1 : vote->lead - 1;
    }
}

/* How many turns onto the port 'table' would put right; negative if it would
 * change one that is right already, may not be touched or is a mark. */
static long gain_from(const struct pass *pass, const struct gl_port_lanes *at,
                      gl_sl2vl table)
{
    const struct gl_installed_node *node = pass->node;
    long gain = 0;

    if (gl_is_mark(node->sl2vl[gl_turn_at(node, at->number, at->number)]))
        return -1;
    for (unsigned in = 0; in <= node->facts.n_ports; in++) {
        size_t turn = gl_turn_at(node, in, at->number);

        if (!gl_is_turn(node, in, at->number) ||
            (node->sl2vl_known[turn] == GL_CONFIRMED &&
             node->sl2vl[turn] == table))
            continue;
        if (!gl_lacks_turn(at, in) || !may_write(pass, in, at->number))
            return -1;
        gain += in && gl_wanted_sl2vl(at, in) == table;
    }
    return gain;
}

/* Not while the last one cannot be tested. */
static bool takes_bulk(const struct pass *pass)
{
    const struct gl_installed_node *node = pass->node;

    return node->facts.takes_bulk_sl2vl && !node->distrusts_bulk &&
           !pass->step->engine->options.no_bulk &&
           !memchr(node->sl2vl_known, GL_ASSUMED, gl_count_turns(node));
}

/* This overwrites the tables of an enhanced port 0 too, so not if the site
 * gives it its own or it lacks VLs. */
static void write_whole_switch(const struct pass *pass)
{
    const struct gl_installed_node *node = pass->node;
    struct vote vote = {0};
    long gain = 0;

    if (!takes_bulk(pass) || gl_is_mark(node->sl2vl[gl_turn_at(node, 1, 1)]) ||
        (node->facts.has_enhanced_port0 &&
         (pass->step->engine->settings.keeps_port0_sl2vl ||
          node->ports->facts.vls < pass->lanes->desired->options.vls)))
        return;
    GL_FOR_EACH_CABLE (out, node) {
        struct gl_port_lanes at = gl_lanes_at(pass->lanes, node, out);

        take_votes(&at, &vote);
    }
    GL_FOR_EACH_CABLE (out, node) {
        struct gl_port_lanes at = gl_lanes_at(pass->lanes, node, out);
        long more = gain_from(pass, &at, vote.table);

        if (more < 0)
            return;
        gain += more;
    }
    if (gain > PACKETS_FOR_BULK)
        gl_want(pass->step, node, GL_ATTR_BULK_SL2VL, GL_ALL_PORTS, 0,
                &vote.table);
}

static void write_whole_ports(const struct pass *pass)
{
    GL_FOR_EACH_CABLE (out, pass->node) {
        struct gl_port_lanes at = gl_lanes_at(pass->lanes, pass->node, out);
        struct vote vote = {0};

        if (!takes_bulk(pass))
            return;
        take_votes(&at, &vote);
        if (gain_from(pass, &at, vote.table) > PACKETS_FOR_BULK)
            gl_want(pass->step, pass->node, GL_ATTR_BULK_SL2VL, out, 0,
                    &vote.table);
    }
}

static void write_single_turns(const struct pass *pass)
{
    GL_FOR_EACH_CABLE (out, pass->node) {
        struct gl_port_lanes at = gl_lanes_at(pass->lanes, pass->node, out);

        for (unsigned in = 0; in < gl_count_in_ports(pass->node); in++)
            if (gl_lacks_turn(&at, in) && may_write(pass, in, out))
                gl_want(pass->step, pass->node, GL_ATTR_SL2VL, out, in,
                        &(gl_sl2vl){gl_wanted_sl2vl(&at, in)});
    }
}

/* A chip may keep just one table for each out port, and still confirm all. */
static void test_in_port(const struct pass *pass)
{
    const struct gl_installed_node *node = pass->node;

    if (node->in_port_passes >= 2 || gl_ignores_in_port(node))
        return;
    GL_FOR_EACH_CABLE (out, node)
        for (unsigned in = 1; in < gl_count_in_ports(node); in++) {
            size_t own = gl_turn_at(node, 0, out),
                   turn = gl_turn_at(node, in, out);

            if (node->sl2vl_known[own] == GL_CONFIRMED &&
                node->sl2vl_known[turn] == GL_CONFIRMED &&
                node->sl2vl[own] != node->sl2vl[turn] &&
                (in == out ? gl_is_mark(node->sl2vl[turn])
                           : gl_is_turn(node, in, out))) {
                read_turn(pass, 0, out);
                read_turn(pass, in, out);
                return;
            }
        }
}

static void write_node(const struct pass *pass)
{
    static void (*const in_turn[])(const struct pass *) = {
        test_bulk,         take_samples,       write_whole_switch,
        write_whole_ports, write_single_turns, test_in_port};
    struct gl_installed_node *node = pass->node;
    const struct gl_batch *batch = pass->step->batch;
    size_t count = batch->count;
    bool lacks_any = false;

    for (size_t i = 0; i < GL_COUNT(in_turn) && batch->count == count; i++)
        in_turn[i](pass);
    GL_FOR_EACH_CABLE (out, node) {
        struct gl_port_lanes at = gl_lanes_at(pass->lanes, node, out);

        gl_write_arbitration(pass->step, &at, may_write(pass, 0, out),
                             &lacks_any);
        for (unsigned in = 0; !lacks_any && in < gl_count_in_ports(node); in++)
            lacks_any = gl_lacks_turn(&at, in);
    }
    node->has_wanted_lanes = !lacks_any && batch->count == count &&
                             !batch->has_failed && !node->is_silent;
}

static bool has_new_port(const struct gl_installed_node *node)
{
    GL_FOR_EACH_CABLE (number, node)
        if (!gl_is_active(&node->ports[number]))
            return true;
    return false;
}

static void write_turns(struct gl_step *step, bool may_touch_live,
                        bool only_new)
{
    GL_FOR_EACH_NODE (node, step->installed)
        if (!node->has_wanted_lanes && step->batch->count < FULL_BATCH &&
            (!only_new || has_new_port(node)))
            write_node(&(struct pass){step, &step->engine->cache->lanes, node,
                                      may_touch_live});
}

/* The others can wait until the routes are mended. */
bool gl_prepare_new_ports(struct gl_step *step)
{
    write_turns(step, false, true);
    return false;
}

bool gl_write_idle_turns(struct gl_step *step)
{
    write_turns(step, false, false);
    return false;
}

/* Routes that are safe on one VL are safe under any tables.  With others that
 * are as desired, no live turn is wrong, and only arbitration may be left. */
bool gl_write_all_turns(struct gl_step *step)
{
    const struct gl_cache *cache = step->engine->cache;

    if (cache->routes_are_desired ||
        (cache->one_vl_known_at == step->installed->routes_version &&
         cache->is_safe_on_one_vl))
        write_turns(step, true, false);
    return false;
}

void gl_read_live_turns(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed) {
        if (!gl_maps_sls(node, 0) || step->batch->count >= FULL_BATCH)
            continue;
        GL_FOR_EACH_CABLE (out, node)
            for (unsigned in = 0; in <= node->facts.n_ports; in++)
                if (node->sl2vl_known[gl_turn_at(node, in, out)] !=
                        GL_CONFIRMED &&
                    gl_is_live_turn(node, in, out))
                    gl_want(step, node, GL_ATTR_SL2VL, out, in, NULL);
    }
}

static bool has_wrong_live_turn(const struct gl_lanes *lanes,
                                const struct gl_installed_node *node)
{
    GL_FOR_EACH_CABLE (out, node) {
        struct gl_port_lanes at = gl_lanes_at(lanes, node, out);

        for (unsigned in = 0; in <= node->facts.n_ports; in++)
            if (gl_is_live_turn(node, in, out) && gl_lacks_turn(&at, in))
                return true;
    }
    return false;
}

unsigned gl_find_wrong_turns(const struct gl_engine *engine,
                             const struct gl_lanes *lanes,
                             struct gl_installed_node **first)
{
    unsigned count = 0;

    GL_FOR_EACH_SWITCH (node, &engine->installed) {
        if (count == 2 ||
            (node->has_wanted_lanes && lanes == &engine->cache->lanes) ||
            gl_is_given_up(node) || !has_wrong_live_turn(lanes, node))
            continue;
        if (count++ == 0 && first)
            *first = node;
    }
    return count;
}

bool gl_port_has_turns(const struct gl_lanes *lanes,
                       const struct gl_installed_node *node, unsigned number)
{
    struct gl_port_lanes own = gl_lanes_at(lanes, node, number);

    for (unsigned in = 0; in <= node->facts.n_ports; in++)
        if (gl_lacks_turn(&own, in))
            return false;

    /* Of two new ports, the one that packets would leave by is to blame. */
    GL_FOR_EACH_CABLE (out, node) {
        struct gl_port_lanes at = gl_lanes_at(lanes, node, out);

        if (gl_carries_between_switches(node, out) &&
            gl_lacks_turn(&at, number))
            return false;
    }
    return true;
}
