/* The hottest, the most waiting and the sick links, and whom they serve. */
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "watch.h"

enum { MOST_RANKED = 10, MOST_NAMED = 8 };

static const char *const ailment_names[GL_N_AILMENTS] = {
    [GL_HAS_ERRORS] = "errors",
    [GL_FLAPS] = "flapping",
    [GL_IS_SLOW] = "slow",
    [GL_IS_SATURATED] = "saturated",
    [GL_IS_SILENT] = "silent"};

/* One or two switch ports that send over a cable. */
struct exits {
    gl_switch_id sw[2];
    unsigned port[2];
};

static bool leaves_by(const struct exits *exits, const uint8_t *ports,
                      gl_switch_id sw)
{
    return (sw == exits->sw[0] && ports[sw] == exits->port[0]) ||
           (sw == exits->sw[1] && ports[sw] == exits->port[1]);
}

/* The tables to that port, or NULL if they do not use the cable. */
static const uint8_t *served_row(const struct gl_tables *tables,
                                 const struct exits *exits, gl_end_id to)
{
    const struct gl_end *end = &tables->fabric->ends[to];
    const uint8_t *ports = gl_ports_to(tables->routing, end->first_row);

    return end->port && (leaves_by(exits, ports, exits->sw[0]) ||
                         leaves_by(exits, ports, exits->sw[1]))
               ? ports
               : NULL;
}

static bool crosses(const struct gl_fabric *fabric, const struct exits *exits,
                    const uint8_t *ports, gl_switch_id sw)
{
    for (unsigned hop = 0; hop <= GL_MAX_PATH_HOPS; hop++) {
        gl_channel_id ch = gl_channel_at(fabric, sw, ports[sw]);

        if (leaves_by(exits, ports, sw) || ch == GL_NONE)
            break;
        sw = fabric->channels[ch].to;
    }
    return leaves_by(exits, ports, sw);
}

/* A ring's order is a guess, so any pair of its ports counts. */
static bool serves_job(const struct scene *scene, const struct exits *exits,
                       const struct gl_job *job)
{
    const struct gl_fabric *fabric = scene->tables.fabric;
    const uint64_t *guids = job->ports.guids;
    bool has_pairs = job->kind == GL_JOB_FLOWS;

    for (uint32_t i = has_pairs; i < job->ports.count; i += 1U + has_pairs) {
        gl_end_id to = gl_end_with_guid(&scene->ends, guids[i]);
        const uint8_t *ports =
            to == GL_NONE ? NULL : served_row(&scene->tables, exits, to);

        for (uint32_t k = has_pairs ? i - 1 : 0;
             ports && k < (has_pairs ? i : job->ports.count); k++) {
            gl_end_id from = gl_end_with_guid(&scene->ends, guids[k]);

            if (from != GL_NONE &&
                crosses(fabric, exits, ports, fabric->ends[from].sw))
                return true;
        }
    }
    return false;
}

static void put_jobs(json_t *link, const struct watch *watch,
                     const struct exits *exits)
{
    const struct gl_site *site = watch->site.options.site;
    json_t *ids = list_at(link, "jobs"), *seen = json_object();

    for (uint32_t i = 0; site && i < site->n_jobs; i++) {
        const struct gl_job *job = &site->jobs[i];

        if (job->id && !job->is_superseded && !json_object_get(seen, job->id) &&
            serves_job(&watch->scene, exits, job)) {
            put_flag(seen, job->id, true);
            append(ids, text("%s", job->id));
        }
    }
    json_decref(seen);
}

json_t *served_json(const struct watch *watch, gl_switch_id sw, unsigned port,
                    bool both_ways)
{
    const struct gl_tables *tables = &watch->scene.tables;
    const struct gl_fabric *fabric = tables->fabric;
    const struct gl_ib_node *node = tables->topology->nodes[sw];
    gl_channel_id ch = both_ways ? gl_channel_at(fabric, sw, port) : GL_NONE;
    struct exits exits = {{sw, sw}, {port, port}};
    json_t *link =
        node->ports[port].peer ? cable_json(node, port) : port_json(node, port);
    json_t *hosts = list_at(link, "hosts");
    uint32_t count = 0;

    if (ch != GL_NONE) {
        exits.sw[1] = fabric->channels[ch].to;
        exits.port[1] = fabric->channels[ch].to_port;
    }
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (served_row(tables, &exits, id) && count++ < MOST_NAMED)
            append(
                hosts,
                text(
                    "%s",
                    gl_node_of_end(tables->topology, &fabric->ends[id])->name));
    put_count(link, "host_count", count);
    put_jobs(link, watch, &exits);
    return link;
}

/* The highest first. */
struct ranking {
    struct rank {
        double value;
        gl_switch_id sw;
        unsigned port;
    } ranks[MOST_RANKED];
};

static void enter(struct ranking *ranking, struct rank rank)
{
    for (size_t i = 0; i < MOST_RANKED; i++) {
        if (rank.value > ranking->ranks[i].value) {
            struct rank passed = ranking->ranks[i];

            ranking->ranks[i] = rank;
            rank = passed;
        }
    }
}

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static void put_ranking(json_t *list, const struct watch *watch,
                        const struct ranking *ranking)
{
    for (const struct rank *rank = ranking->ranks;
         rank < ranking->ranks + MOST_RANKED && rank->value > 0; rank++) {
        const struct gl_port_health *port =
            &watch->scene
                 .ports[port_index(&watch->scene, rank->sw, rank->port)];
        json_t *link = served_json(watch, rank->sw, rank->port, false);

        put(link, "load", real_or_null(port->sent / port->rate));
        put(link, "wait_ticks", real_or_null(port->waited));
        append(list, link);
    }
}

static json_t *describe(const struct gl_port_health *port, unsigned ailment)
{
    switch (ailment) {
    case GL_HAS_ERRORS:
        return text("%.0f errors a minute", port->errors);
    case GL_FLAPS:
        return text("went down or retrained %.0f times", port->flaps);
    case GL_IS_SLOW:
        return text("runs at %.4g of %.4g Gb/s", port->rate / 1e3,
                    port->best_rate / 1e3);
    case GL_IS_SATURATED:
        return text("an error counter is full and hides new errors, until "
                    "perfquery -R clears it");
    default:
        return text("gives no counters");
    }
}

static json_t *sick_json(const struct watch *watch, gl_switch_id sw,
                         unsigned number, unsigned ailments)
{
    const struct gl_port_health *port =
        &watch->scene.ports[port_index(&watch->scene, sw, number)];
    json_t *link = served_json(watch, sw, number, true);

    put_real(link, "errors_a_minute", port->errors);
    GL_FOR_EACH_BIT (ailment, ailments) {
        json_t *words = describe(port, ailment);
        const char *earlier = text_at(link, "why");

        append(list_at(link, "ailments"), json_string(ailment_names[ailment]));
        put(link, "why",
            text("%s%s%s", earlier, *earlier ? "; " : "",
                 json_string_value(words)));
        json_decref(words);
    }
    return link;
}

static void note_ailments(struct watch *watch, json_t *sick, gl_switch_id sw,
                          unsigned number)
{
    const struct scene *scene = &watch->scene;
    const struct gl_fabric *fabric = scene->tables.fabric;
    size_t index = port_index(scene, sw, number);
    gl_channel_id ch = gl_channel_at(fabric, sw, number);
    unsigned ailments = scene->ports[index].ailments;
    unsigned said = scene->news[index].ailments;

    /* Both ends see these, and one is enough. */
    if (ch != GL_NONE && fabric->channels[ch].reverse < ch)
        ailments &= ~(scene
                          ->ports[port_index(scene, fabric->channels[ch].to,
                                             fabric->channels[ch].to_port)]
                          .ailments &
                      (1U << GL_FLAPS | 1U << GL_IS_SLOW));
    scene->news[index].ailments = ailments;
    if (ailments) {
        json_t *link = sick_json(watch, sw, number, ailments);

        append(sick, link);
        if (ailments & ~said)
            announce(watch, "sick", json_incref(link),
                     text("%s", text_at(link, "why")));
    } else if (said && scene->ports[index].rate) {
        announce(watch, "well", served_json(watch, sw, number, true),
                 text("shows no more trouble"));
    }
}

json_t *survey_links(struct watch *watch)
{
    const struct scene *scene = &watch->scene;
    const struct gl_fabric *fabric = scene->tables.fabric;
    json_t *round = json_pack("{ss}", "event", "round");
    json_t *sick = list_at(round, "sick");
    struct ranking hottest = {0}, waiting = {0};

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        for (unsigned number = 1; number <= fabric->switches[sw].n_ports;
             number++) {
            const struct gl_port_health *port =
                &scene->ports[port_index(scene, sw, number)];

            note_ailments(watch, sick, sw, number);
            if (port->rate) {
                enter(&hottest,
                      (struct rank){port->sent / port->rate, sw, number});
                enter(&waiting, (struct rank){port->waited, sw, number});
            }
        }
    }
    put_ranking(list_at(round, "hottest"), watch, &hottest);
    put_ranking(list_at(round, "waiting"), watch, &waiting);
    put_count(round, "round", watch->n_rounds + 1);
    put_count(round, "queries", watch->n_queries);
    return round;
}
