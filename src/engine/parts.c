#include "parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "update/drained.h"

enum { MOST_NAMED = 4 };

struct review {
    struct gl_engine *engine;
    const struct gl_roster *roster;
    json_t *missing, *lost, *lost_ports, *slower, *drained, *events;
    bool failed;
};

/* The first few names of a list, for one line of the log. */
struct names {
    char text[GL_NOTE_SIZE / 2];
    unsigned count;
};

static void append(struct review *review, json_t *list, json_t *item)
{
    review->failed |= json_array_append_new(list, item) != 0;
}

static void add_name(struct names *names, const char *description,
                     uint64_t guid)
{
    size_t used = strlen(names->text), room = sizeof(names->text) - used;

    if (names->count < MOST_NAMED && *description)
        (void)snprintf(names->text + used, room, "%s'%s'", used ? ", " : "",
                       description);
    else if (names->count < MOST_NAMED)
        (void)snprintf(names->text + used, room, "%s0x%016" PRIx64,
                       used ? ", " : "", guid);
    else if (names->count == MOST_NAMED)
        (void)snprintf(names->text + used, room, ", ...");
    names->count++;
}

static void describe(const struct gl_engine *engine, struct gl_member *member)
{
    const struct gl_installed_node *node =
        gl_find_node(&engine->installed, member->guid);

    if (node && member->port)
        node = member->port <= node->facts.n_ports
                   ? node->ports[member->port].peer
                   : NULL;
    if (node)
        memcpy(member->description, node->facts.description,
               sizeof(member->description));
}

uint32_t gl_rate_at(const struct gl_engine *engine, uint64_t guid,
                    unsigned port)
{
    const struct gl_installed_node *node =
        gl_find_node(&engine->installed, guid);
    uint32_t rate = node && port && port <= node->facts.n_ports
                        ? node->ports[port].facts.rate
                        : 0;

    return rate > 1 ? rate : 0; /* A survey has 1 for one that it lacks. */
}

static size_t list_members(struct gl_engine *engine, struct gl_member *members)
{
    const struct gl_fabric *fabric = engine->desired->fabric;
    size_t count = 0;

    for (const struct gl_end *end = fabric->ends;
         end < fabric->ends + fabric->n_ends; end++) {
        members[count] =
            (struct gl_member){.guid = fabric->switches[end->sw].guid,
                               .peer = end->guid,
                               .port = end->port,
                               .kind = end->port ? GL_A_HOST : GL_A_SWITCH};
        describe(engine, &members[count]);
        count += !end->is_aggregator && !gl_is_absent(engine, end);
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];

        members[count++] =
            (struct gl_member){.guid = fabric->switches[link->from].guid,
                               .peer = fabric->switches[link->to].guid,
                               .port = link->from_port,
                               .peer_port = link->to_port,
                               .kind = GL_A_CABLE};
    }
    for (size_t i = 0; i < count; i++)
        members[i].rate = gl_rate_at(engine, members[i].guid, members[i].port);
    return count;
}

/* NULL if there is none at hand. */
static const struct gl_roster *update_roster(struct gl_engine *engine,
                                             struct gl_files *files)
{
    const struct gl_fabric *fabric = engine->desired->fabric;
    const struct gl_roster *roster = NULL;
    struct gl_member *members = malloc(
        ((size_t)fabric->n_ends + fabric->n_channels + 1) * sizeof(*members));
    struct gl_error err;

    if (members)
        roster = gl_files_update_roster(files, members,
                                        list_members(engine, members),
                                        engine->attempt.laid_out_afresh, &err);
    else
        gl_fail_memory(&err, "the list of parts");
    if (err.status != GL_OK)
        gl_warn(&engine->notes,
                "%s; lost parts may go unnamed until that is mended",
                err.message);
    return roster;
}

static const char *description_at(const struct review *review, uint64_t guid,
                                  unsigned port)
{
    const struct gl_member *member = gl_roster_find(review->roster, guid, port);

    return member ? member->description : "";
}

static json_t *name_json(uint64_t guid, const char *description)
{
    return json_pack("{so so}", "guid", gl_json_guid(guid), "description",
                     gl_json_text(description));
}

/* Port 0 stands for an unknown one, or for the whole switch. */
static json_t *port_json(const struct review *review, uint64_t guid,
                         unsigned port)
{
    return json_pack("{so so so}", "guid", gl_json_guid(guid), "port",
                     port ? json_integer(port) : json_null(), "description",
                     gl_json_text(description_at(review, guid, 0)));
}

static json_t *link_json(const struct review *review,
                         const struct gl_member *link)
{
    return json_pack("{so so}", "from",
                     port_json(review, link->guid, link->port), "to",
                     link->kind == GL_A_HOST
                         ? name_json(link->peer, link->description)
                         : port_json(review, link->peer, link->peer_port));
}

static void add_cable(struct review *review, const struct gl_member *cable)
{
    append(review, review->missing, link_json(review, cable));
}

static void add_slower(struct review *review, const struct gl_member *link)
{
    json_t *item = link_json(review, link);

    review->failed |=
        json_object_set_new(item, "gbps", json_real(link->rate / 1000.0)) ||
        json_object_set_new(item, "was_gbps",
                            json_real(link->best_rate / 1000.0));
    append(review, review->slower, item);
}

/* Also logs those that are new. */
static void list_events(struct review *review, const struct gl_events *events)
{
    for (unsigned i = 0; i < events->count; i++) {
        const struct gl_event *event = &events->items[i];

        append(review, review->events,
               json_pack("{sI so}", "time", (json_int_t)event->time, "text",
                         gl_json_text(event->text)));
        if (i + events->n_new >= events->count)
            gl_inform(&review->engine->notes, "event: %s", event->text);
    }
}

static void add_lost_switch(struct review *review, const struct gl_member *lost)
{
    const struct gl_roster *roster = review->roster;
    json_t *hosts = json_array();
    struct names names = {0};

    for (const struct gl_member *at = lost;
         at < roster->members + roster->count && at->guid == lost->guid; at++)
        if (at->kind == GL_A_HOST) {
            append(review, hosts, name_json(at->peer, at->description));
            add_name(&names, at->description, at->peer);
        }
    append(review, review->lost,
           json_pack("{so so so}", "guid", gl_json_guid(lost->guid),
                     "description", gl_json_text(lost->description), "hosts",
                     hosts));
    if (json_array_size(review->lost) <= MOST_NAMED)
        gl_warn(&review->engine->notes,
                "switch '%s' (0x%016" PRIx64
                ") is lost, with %u host port%s%s%s; "
                "check its power and cables",
                lost->description, lost->guid, names.count,
                gl_plural(names.count), names.count ? ": " : "", names.text);
}

static bool has_lost_cable(const struct gl_roster *roster, uint64_t from,
                           uint64_t to)
{
    for (const struct gl_member *at = gl_roster_find(roster, from, 0);
         at && at < roster->members + roster->count && at->guid == from; at++)
        if (at->is_lost && at->peer == to)
            return true;
    return false;
}

/* The shape knows of cables that were never there, in regular fabrics. */
static void list_losses(struct review *review)
{
    const struct gl_roster *roster = review->roster;
    const struct gl_desired *desired = review->engine->desired;

    for (size_t i = 0; i < roster->count; i++) {
        const struct gl_member *at = &roster->members[i];
        const struct gl_member *sw = gl_roster_find(roster, at->guid, 0);

        if (at->kind == GL_A_CABLE && at->guid > at->peer)
            continue;
        if (!at->is_lost && at->rate < at->best_rate)
            add_slower(review, at);
        else if (at->is_lost && at->kind == GL_A_SWITCH)
            add_lost_switch(review, at);
        else if (at->is_lost && at->kind == GL_A_CABLE)
            add_cable(review, at);
        else if (at->is_lost && sw && !sw->is_lost)
            append(review, review->lost_ports, link_json(review, at));
    }
    for (uint32_t i = 0; i < desired->request->shape->n_missing_links; i++) {
        const gl_switch_id *between =
            desired->request->shape->missing_links[i].between;
        struct gl_member cable = {
            .guid = desired->fabric->switches[between[0]].guid,
            .peer = desired->fabric->switches[between[1]].guid};

        if (!has_lost_cable(roster, cable.guid, cable.peer))
            add_cable(review, &cable);
    }
}

static json_t *list_dependants(struct review *review,
                               const struct gl_part_use *use,
                               struct names *names)
{
    const struct gl_fabric *fabric = review->engine->desired->fabric;
    json_t *list = json_array();

    for (uint32_t i = 0; i < use->n_dependants; i++) {
        const struct gl_end *end = &fabric->ends[use->dependants[i]];
        const char *description =
            description_at(review, fabric->switches[end->sw].guid, end->port);

        append(review, list, name_json(end->guid, description));
        add_name(names, description, end->guid);
    }
    return list;
}

static void warn_of_part(struct review *review, struct gl_part part, bool flaps,
                         const struct gl_part_use *use,
                         const struct names *names)
{
    struct gl_notes *notes = &review->engine->notes;
    char port[sizeof("the cable in port 255 of ")] = "", name[GL_NOTE_SIZE / 4];

    if (part.port)
        (void)snprintf(port, sizeof(port), "the cable in port %u of ",
                       part.port);
    (void)snprintf(name, sizeof(name), "%sswitch '%s' (0x%016" PRIx64 ")", port,
                   description_at(review, part.guid, 0), part.guid);
    if (flaps)
        gl_warn(notes,
                "%s keeps failing, and is drained until it is quiet; reseat or "
                "replace it",
                name);
    if (names->count)
        gl_warn(notes,
                "%s is drained, but %u port%s on it: %s; stop their jobs "
                "before you unplug it",
                name, names->count, names->count == 1 ? " depends" : "s depend",
                names->text);
    else if (use->is_crossed)
        gl_warn(
            notes,
            "%s is drained, but routes still cross it, for lack of a safe way "
            "round; unplugging it breaks them until the next sweep",
            name);
}

static void add_drained(struct review *review, struct gl_part part,
                        const struct gl_part_use *use, bool flaps,
                        bool is_installed)
{
    json_t *item = port_json(review, part.guid, part.port);
    struct names names = {0};
    json_t *more =
        json_pack("{ss sb sb so}", "reason", flaps ? "flapping" : "listed",
                  "present", use->is_present, "safe_to_unplug",
                  is_installed && !use->is_crossed && !use->n_dependants,
                  "dependants", list_dependants(review, use, &names));

    review->failed |= json_object_update(item, more) != 0;
    json_decref(more);
    append(review, review->drained, item);
    warn_of_part(review, part, flaps, use, &names);
}

static void list_drained(struct review *review, bool is_installed)
{
    const struct gl_desired *desired = review->engine->desired;
    struct gl_parts parts = desired->options.site->drained;
    struct gl_arena memory = {0};
    struct gl_drain_review *drains =
        parts.count ? gl_review_drains(desired->fabric, desired->routing, parts,
                                       &memory)
                    : NULL;

    review->failed |= parts.count && !drains;
    for (uint32_t i = 0; drains && i < parts.count; i++) {
        struct gl_part_use use = gl_use_of_part(drains, parts.parts[i]);

        add_drained(review, parts.parts[i], &use,
                    gl_is_flapping(review->engine, parts.parts[i]),
                    is_installed);
    }
    gl_arena_release(&memory);
}

json_t *gl_review_parts(struct gl_engine *engine, struct gl_files *files)
{
    bool is_installed = !engine->attempt.failed && !engine->attempt.n_doubts;
    static const struct gl_roster empty;
    const struct gl_roster *roster = update_roster(engine, files);
    struct review review = {.engine = engine,
                            .roster = roster ? roster : &empty,
                            .missing = json_array(),
                            .lost = json_array(),
                            .lost_ports = json_array(),
                            .slower = json_array(),
                            .drained = json_array(),
                            .events = json_array()};

    if (roster)
        list_events(&review, gl_files_events(files));
    list_losses(&review);
    list_drained(&review, is_installed);

    json_t *keys =
        json_pack("{so so so so so so si}", "missing_links", review.missing,
                  "lost_switches", review.lost, "lost_ports", review.lost_ports,
                  "slower_links", review.slower, "drained", review.drained,
                  "events", review.events, "acceptances",
                  roster ? (int)gl_files_events(files)->n_acceptances : 0);

    if (!review.failed)
        return keys;
    json_decref(keys);
    return NULL;
}
