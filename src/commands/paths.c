/* geolash paths: every LMC path between two ports. */
#include "base/util.h"
#include "cli/find_port.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/sa.h"
#include "cli/subject.h"
#include "commands.h"
#include "verify/trace.h"

enum { MOST_LIDS = 1 << GL_MAX_LMC };

struct route {
    struct gl_trace trace;
    struct gl_hop *hops;
};

struct pair {
    const struct gl_topology *topology;
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    const uint8_t *port_vls;
    gl_end_id from_id;
    const struct gl_end *from, *to;
    uint8_t sls[MOST_LIDS * MOST_LIDS]; /* As sa_paths_between() has them. */
    struct route routes[MOST_LIDS];     /* By destination offset. */
};

static bool find_ends(struct pair *pair, char **names, json_t *report,
                      struct gl_error *err)
{
    gl_end_id ends[2];

    for (int side = 0; side < 2; side++) {
        const struct port_query query = {pair->topology, pair->fabric,
                                         names[side], false};

        ends[side] = find_port(&query, report, err);
        if (ends[side] == GL_NONE)
            return false;
    }
    pair->from_id = ends[0];
    pair->from = &pair->fabric->ends[ends[0]];
    pair->to = &pair->fabric->ends[ends[1]];
    put(report, "source", end_json(pair->topology, pair->from));
    put(report, "destination", end_json(pair->topology, pair->to));
    return true;
}

static void trace(const struct pair *pair, unsigned offset, unsigned sl,
                  struct route *route)
{
    route->trace = gl_trace(pair->fabric, pair->routing, pair->from_id,
                            pair->to->lid + offset, sl, route->hops);
}

static unsigned vls_at(const struct pair *pair, gl_switch_id sw, unsigned port)
{
    return gl_vls_at(pair->fabric, pair->routing, pair->port_vls, sw, port);
}

static void add_hop(json_t *hops, const struct gl_ib_node *node, unsigned port,
                    unsigned vl, unsigned n_vls)
{
    json_t *hop = cable_json(node, port);
    const struct gl_port *at = &node->ports[port];

    put_count(hop, "vl", vl);
    if (vl >= n_vls)
        put_flag(hop, "lacks_vl", true);
    if (at->trouble ||
        at->peer->ports[at->peer_port].trouble == GL_PORT_INACTIVE)
        put_flag(hop, "inactive", true);
    append(hops, hop);
}

/* Every cable on the way, the two end ports' own included. */
static json_t *hops_json(const struct pair *pair, const struct route *route,
                         unsigned sl)
{
    const struct gl_topology *topology = pair->topology;
    json_t *hops = json_array();

    if (pair->from == pair->to)
        return hops;
    if (pair->from->port)
        add_hop(hops, gl_node_of_end(topology, pair->from),
                gl_port_of_end(topology, pair->from),
                gl_vl_of(pair->routing->sl2vl, sl),
                vls_at(pair, pair->from->sw, pair->from->port));
    for (uint32_t i = 0; i < route->trace.n_hops; i++) {
        const struct gl_channel *channel =
            &pair->fabric->channels[route->hops[i].channel];

        add_hop(hops, topology->nodes[channel->from], channel->from_port,
                route->hops[i].vl,
                vls_at(pair, channel->from, channel->from_port));
    }
    if (route->trace.fate == GL_ARRIVES && pair->to->port)
        add_hop(hops, topology->nodes[pair->to->sw], pair->to->port,
                route->trace.last_vl,
                vls_at(pair, pair->to->sw, pair->to->port));
    return hops;
}

/* Apart from the end ports' own cables and switches, which all paths share. */
static bool are_disjoint(const struct pair *pair, const struct route *a,
                         const struct route *b, bool by_switch)
{
    const struct gl_channel *channels = pair->fabric->channels;

    for (uint32_t i = 0; i < a->trace.n_hops; i++)
        for (uint32_t j = 0; j < b->trace.n_hops; j++) {
            gl_channel_id x = a->hops[i].channel, y = b->hops[j].channel;

            if (x == y || x == channels[y].reverse ||
                (by_switch && channels[x].to == channels[y].to &&
                 channels[x].to != pair->to->sw))
                return false;
        }
    return a->trace.n_hops && a->trace.fate == GL_ARRIVES &&
           b->trace.fate == GL_ARRIVES;
}

static json_t *disjoint_json(const struct pair *pair, unsigned offset,
                             bool by_switch)
{
    json_t *lids = json_array();

    for (unsigned other = 0; other < pair->to->n_lids; other++)
        if (are_disjoint(pair, &pair->routes[offset], &pair->routes[other],
                         by_switch))
            append(lids, json_integer(pair->to->lid + other));
    return lids;
}

/* NULL if packets get through, and the SA can tell the way. */
static json_t *problem_of(const struct pair *pair, const struct route *route,
                          const json_t *hops)
{
    if (route->trace.fate != GL_ARRIVES)
        return text("the route %s at \"%s\"", gl_fate_text(route->trace.fate),
                    pair->topology->nodes[route->trace.last]->name);
    if (route->trace.n_hops > GL_MAX_PATH_HOPS)
        return text(TOO_LONG_FOR_THE_SA, route->trace.n_hops + 1);
    FOR_EACH_ITEM (hop, hops) {
        const json_t *from = json_object_get(hop, "from");

        if (is_true(hop, "lacks_vl"))
            return text("\"%s\" drops the packets, as the link lacks VL %ld",
                        text_at(from, "name"), count_at(hop, "vl"));
        if (is_true(hop, "inactive"))
            return text("the link at \"%s\"[%ld] is not ACTIVE",
                        text_at(from, "name"), count_at(from, "port"));
    }
    if (pair->port_vls && !pair->to->port &&
        route->trace.last_vl >= vls_at(pair, pair->to->sw, 0))
        return text("\"%s\" drops the packets, as its port 0 lacks VL %u",
                    pair->topology->nodes[pair->to->sw]->name,
                    route->trace.last_vl);
    return NULL;
}

static json_t *path_json(struct pair *pair, unsigned offset, unsigned sl)
{
    struct route *route = &pair->routes[offset];

    trace(pair, offset, sl, route);

    json_t *path = json_pack(
        "{sisisisososo}", "slid", 0, "dlid", (int)(pair->to->lid + offset),
        "sl", (int)sl, "hops", hops_json(pair, route, sl), "link_disjoint_from",
        disjoint_json(pair, offset, false), "switch_disjoint_from",
        disjoint_json(pair, offset, true));

    json_t *problem = problem_of(pair, route, json_object_get(path, "hops"));

    if (problem)
        put(path, "problem", problem);
    return path;
}

/* The route depends on the destination LID alone, so sources share it. */
static void add_paths_to(struct pair *pair, unsigned offset, json_t *paths)
{
    json_t *by_sl[GL_N_SLS] = {0};

    for (unsigned source = 0; source < pair->from->n_lids; source++) {
        unsigned sl = pair->sls[source * pair->to->n_lids + offset];

        if (sl == GL_NO_SL)
            continue;
        by_sl[sl] =
            by_sl[sl] ? json_copy(by_sl[sl]) : path_json(pair, offset, sl);
        put_count(by_sl[sl], "slid", pair->from->lid + source);
        append(paths, by_sl[sl]);
    }
}

static bool put_paths(struct pair *pair, json_t *report, struct gl_error *err)
{
    struct gl_arena scratch = {0};
    size_t room = pair->fabric->n_switches;
    struct gl_hop *hops =
        GL_NEW(&scratch, room * pair->to->n_lids, struct gl_hop);
    json_t *paths = list_at(report, "paths");
    bool all_arrive = true;

    if (!hops)
        return gl_fail_memory(err, "the paths");
    for (unsigned offset = 0; offset < pair->to->n_lids; offset++) {
        pair->routes[offset].hops = hops + room * offset;
        trace(pair, offset, 0, &pair->routes[offset]);
        all_arrive &= pair->routes[offset].trace.fate == GL_ARRIVES;
    }
    for (unsigned offset = 0; offset < pair->to->n_lids; offset++)
        add_paths_to(pair, offset, paths);
    FOR_EACH_ITEM (path, paths) {
        all_arrive &= !json_object_get(path, "problem");
    }
    put_flag(report, "ok", all_arrive && json_array_size(paths));
    gl_arena_release(&scratch);
    return true;
}

static void look_up_sls(const struct subject *subject, struct pair *pair)
{
    bool is_cut_off =
        subject->hops &&
        gl_hops_to(subject->hops, pair->to->sw)[pair->from->sw] == GL_NO_HOPS;

    for (unsigned i = 0; i < pair->from->n_lids * pair->to->n_lids; i++) {
        unsigned sl = subject_sl(subject, pair->from_id,
                                 pair->to->lid + i % pair->to->n_lids);

        /* A file of SLs may leave out those that stay on one switch. */
        pair->sls[i] =
            is_cut_off ? GL_NO_SL : (uint8_t)(sl == GL_NO_SL ? 0 : sl);
    }
}

static bool ask_sa(const struct live *live, struct pair *pair, json_t *report,
                   struct gl_error *err)
{
    struct sa *sa = sa_open(live, err);
    bool was_cut = false;
    bool ok = sa && sa_paths_between(sa, pair->from, pair->to, pair->sls,
                                     &was_cut, err);

    put_flag(report, "reply_cut_short", was_cut);
    sa_close(sa);
    return ok;
}

static bool ask_fabric(struct subject *subject, struct pair *pair,
                       json_t *report, struct gl_error *err)
{
    progress_phase("Asking for the paths", 0);
    for (unsigned offset = 0; offset < pair->to->n_lids; offset++)
        if (!live_read_route(&subject->live, &subject->tables, pair->from_id,
                             pair->to->lid + offset, err))
            return false;
    return ask_sa(&subject->live, pair, report, err);
}

static bool find_paths(struct subject *subject,
                       const struct arguments *arguments, json_t *report,
                       struct gl_error *err)
{
    const char *source = arguments->input;

    if (source && !is_folder(source)
            ? !subject_load(subject, arguments, source, report, err)
            : !refuse_router_options(arguments, err) ||
                  !subject_start_reading(subject, arguments, source, report,
                                         err))
        return false;

    struct pair pair = {.topology = subject->tables.topology,
                        .fabric = subject->tables.fabric};

    progress_phase("Routing", 0);
    if (!find_ends(&pair, arguments->operands, report, err) ||
        !(subject->was_read ||
          (subject_survey(subject, err) && subject_route(subject, NULL, err))))
        return false;
    pair.routing = subject->tables.routing;
    pair.port_vls = subject->tables.port_vls;
    if (source)
        look_up_sls(subject, &pair);
    if (!subject->was_read && !subject->verdict.safe_on_sl0)
        WARN(report, "these routes are safe only for clients that ask the SA");
    return (source || ask_fabric(subject, &pair, report, err)) &&
           put_paths(&pair, report, err);
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct subject subject = {0};
    bool ok = find_paths(&subject, arguments, report, err);

    subject_release(&subject);
    return ok;
}

static void print_end(const char *label, const json_t *end)
{
    print_label(label);
    printf("\"%s\"[%ld], GUID %s, LID %ld\n", text_at(end, "name"),
           count_at(end, "port"), text_at(end, "guid"), count_at(end, "lid"));
}

static void print_hop(const json_t *hop)
{
    printf("  VL %-2ld  %-7s %4.0f Gb/s  ", count_at(hop, "vl"),
           text_at(hop, "link"), real_at(hop, "gbps"));
    print_cable(hop);
    putchar('\n');
}

static void print_disjoint(const json_t *path, const char *key,
                           const char *part)
{
    const json_t *lids = json_object_get(path, key);

    if (!json_array_size(lids))
        return;
    printf("  shares no %s with the path to LID ", part);
    print_numbers(lids, ", ");
    putchar('\n');
}

static void print_path(const json_t *path, long first_slid)
{
    printf("\nLID %ld", first_slid);
    if (count_at(path, "slid") != first_slid)
        printf("-%ld", count_at(path, "slid"));
    printf(" to LID %ld on SL %ld\n", count_at(path, "dlid"),
           count_at(path, "sl"));
    FOR_EACH_ITEM (hop, json_object_get(path, "hops"))
        print_hop(hop);
    if (*text_at(path, "problem"))
        printf("  BROKEN: %s\n", text_at(path, "problem"));
    print_disjoint(path, "link_disjoint_from", "link");
    print_disjoint(path, "switch_disjoint_from", "switch on the way");
}

static void print(const json_t *report)
{
    const json_t *paths = json_object_get(report, "paths");
    long run_length = 0;

    print_end("From", json_object_get(report, "source"));
    print_end("To", json_object_get(report, "destination"));
    print_row("Paths", "%zu%s", json_array_size(paths),
              is_true(report, "reply_cut_short")
                  ? "; the SA's reply was cut short, so each was asked for"
                  : "");
    FOR_EACH_ITEM (path, paths) {
        const json_t *next = json_array_get(paths, path_index + 1);

        if (json_object_get(next, "hops") == json_object_get(path, "hops") &&
            count_at(next, "slid") == count_at(path, "slid") + 1) {
            run_length++;
        } else {
            print_path(path, count_at(path, "slid") - run_length);
            run_length = 0;
        }
    }
    print_warnings(report);
    if (!json_array_size(paths))
        print_row("Verdict", "UNREACHABLE: the SA has no path between the two, "
                             "or hides it from this port");
}

const struct command paths_command = {
    .name = "paths",
    .operands = "FABRIC|DIR SRC DST",
    .summary = "Show every LMC path between two ports",
    .details = "SRC and DST are GIDs, GUIDs, LIDs or descriptions.  With a "
               "folder of tables or\n--live, the paths are those in force, "
               "whichever engine made them.\n",
    .options = FABRIC_OPTIONS | ROUTING_OPTIONS,
    .least_operands = 3,
    .most_operands = 3,
    .run = run,
    .print = print,
};
