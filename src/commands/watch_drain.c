/* --auto-drain: its own lines in the drain file. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "base/util.h"
#include "cli/drain_lines.h"
#include "state/site_edit.h"
#include "watch.h"

/* Starts the comment of each such line. */

struct cable {
    gl_channel_id ch;
    struct gl_port_health *near, *far;
};

static struct cable cable_at(const struct scene *scene, gl_channel_id ch)
{
    const struct gl_channel *channel = &scene->tables.fabric->channels[ch];

    return (struct cable){
        ch, &scene->ports[port_index(scene, channel->from, channel->from_port)],
        &scene->ports[port_index(scene, channel->to, channel->to_port)]};
}

/* With a GUID of 0 for another's line. */
static struct gl_part own_part(const char *line)
{
    uint64_t guid, port;

    return gl_scan_evident_guid(&line, &guid) &&
                   gl_scan_decimal(&line, &port) && port <= GL_MAX_PORTS &&
                   gl_scan_word(&line, WATCH_TAG)
               ? (struct gl_part){guid, (uint8_t)port}
               : (struct gl_part){0};
}

static gl_channel_id channel_of(const struct gl_fabric *fabric,
                                struct gl_part part)
{
    gl_switch_id sw = gl_find_switch(fabric, part.guid);

    return sw == GL_NONE ? GL_NONE : gl_channel_at(fabric, sw, part.port);
}

struct review {
    const struct scene *scene;
    bool *is_pardoned; /* By channel. */
    unsigned n_kept, n_pardoned;
};

static bool is_pardoned(void *context, const char *line)
{
    struct review *review = context;
    struct gl_part part = own_part(line);
    gl_channel_id ch = channel_of(review->scene->tables.fabric, part);
    struct cable cable =
        ch == GL_NONE ? (struct cable){0} : cable_at(review->scene, ch);

    if (!cable.near || !gl_deserves_a_chance(cable.near, cable.far)) {
        review->n_kept += part.guid != 0;
        return false;
    }
    review->n_pardoned++;
    return review->is_pardoned[ch] = true;
}

static void announce_cable(struct watch *watch, const char *event,
                           gl_channel_id ch, json_t *message)
{
    const struct gl_channel *channel =
        &watch->scene.tables.fabric->channels[ch];

    announce(watch, event,
             served_json(watch, channel->from, channel->from_port, true),
             message);
}

static bool give_chances(struct watch *watch, struct gl_arena *scratch,
                         struct gl_error *err)
{
    uint32_t n_channels = watch->scene.tables.fabric->n_channels;
    struct review review = {&watch->scene,
                            .is_pardoned = GL_NEW(scratch, n_channels, bool)};
    const struct gl_edit edit = {is_pardoned, &review, ""};

    if (scratch->failed)
        return gl_fail_memory(err, "the drains");

    /* A dry run, since most rounds have nothing to write. */
    free(gl_edit_text(watch->site.files.texts[GL_DRAIN_FILE].text, &edit));
    watch->n_drained = review.n_kept;
    if (review.n_pardoned &&
        !gl_edit_file(watch->site.paths[GL_DRAIN_FILE], &edit, err))
        return false;
    for (gl_channel_id ch = 0; ch < n_channels; ch++)
        if (review.is_pardoned[ch])
            announce_cable(
                watch, "undrain", ch,
                text("quiet for %u rounds, so it gets another chance",
                     cable_at(&watch->scene, ch).near->n_quiet));
    return true;
}

static void mark_drained(const struct gl_fabric *fabric, struct gl_parts parts,
                         bool *is_drained)
{
    for (const struct gl_part *part = parts.parts;
         part < parts.parts + parts.count; part++) {
        gl_switch_id sw = gl_find_switch(fabric, part->guid);

        if (sw == GL_NONE)
            continue;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            if (!part->port || fabric->channels[ch].from_port == part->port)
                is_drained[ch] = is_drained[fabric->channels[ch].reverse] =
                    true;
    }
}

/* The bad cable with the most errors, from the end that counts them. */
static gl_channel_id find_worst(const struct scene *scene,
                                const bool *is_skipped)
{
    gl_channel_id worst = GL_NONE;
    double most = -1;

    for (gl_channel_id ch = 0; ch < scene->tables.fabric->n_channels; ch++) {
        struct cable cable = cable_at(scene, ch);

        if (!is_skipped[ch] && gl_should_drain(cable.near, cable.far) &&
            cable.near->latest_errors > most) {
            most = cable.near->latest_errors;
            worst = ch;
        }
    }
    return worst;
}

static bool write_line(const struct watch *watch, struct cable cable,
                       struct gl_error *err)
{
    const struct gl_tables *tables = &watch->scene.tables;
    const struct gl_channel *channel = &tables->fabric->channels[cable.ch];
    json_t *names = channel_json(tables, cable.ch);
    char *line = NULL;
    size_t size;
    FILE *file = open_memstream(&line, &size);

    if (file) {
        (void)fprintf(
            file, "0x%016" PRIx64 " %u  " WATCH_TAG " %.0f errors a minute on ",
            tables->fabric->switches[channel->from].guid, channel->from_port,
            cable.near->latest_errors);
        write_part(file, names);
        (void)fputc('\n', file);
    }

    bool ok = gl_close_written(file, "the drain file", err) &&
              gl_edit_file(watch->site.paths[GL_DRAIN_FILE],
                           &(struct gl_edit){.addition = line}, err);

    json_decref(names);
    free(line);
    return ok;
}

static bool act(struct watch *watch, struct cable cable,
                enum gl_drain_verdict verdict, struct gl_error *err)
{
    static const char *const outcomes[] = {
        [GL_MAY_DRAIN] = "drained",
        [GL_WOULD_CUT_OFF] = "not drained, as no other way joins its switches",
        [GL_OVER_THE_SHARE] =
            "not drained, as a switch would lose over its share"};
    struct port_news *news =
        &watch->scene.news[cable.near - watch->scene.ports];

    if (verdict == GL_MAY_DRAIN) {
        if (!write_line(watch, cable, err))
            return false;
        gl_note_drain(cable.near, cable.far);
        watch->n_drained++;
    }
    if (verdict == GL_MAY_DRAIN || verdict != news->verdict)
        announce_cable(watch, verdict == GL_MAY_DRAIN ? "drain" : "spare",
                       cable.ch,
                       text("%.0f errors a minute, over the limit of %u: %s",
                            cable.near->latest_errors,
                            number_or(&watch->arguments, OPT_ERROR_LIMIT,
                                      DEFAULT_ERROR_LIMIT),
                            outcomes[verdict]));
    news->verdict = verdict;
    return true;
}

static bool drain_the_worst(struct watch *watch, struct gl_arena *memory,
                            struct gl_error *err)
{
    const struct gl_fabric *fabric = watch->scene.tables.fabric;
    bool *is_drained = GL_NEW(memory, fabric->n_channels, bool);
    bool *is_done = GL_NEW(memory, fabric->n_channels, bool);
    bool ok = !memory->failed;

    if (!ok)
        return gl_fail_memory(err, "the drains");
    mark_drained(fabric, watch->site.options.site->drained, is_drained);
    memcpy(is_done, is_drained, fabric->n_channels);
    for (gl_channel_id ch;
         ok && (ch = find_worst(&watch->scene, is_done)) != GL_NONE;) {
        gl_channel_id back = fabric->channels[ch].reverse;
        struct gl_arena scratch = {0};
        enum gl_drain_verdict verdict =
            gl_judge_drain(fabric, is_drained, ch, &scratch);

        ok = scratch.failed
                 ? gl_fail_memory(err, "the drains")
                 : act(watch, cable_at(&watch->scene, ch), verdict, err);
        is_drained[ch] = is_drained[back] = verdict == GL_MAY_DRAIN;
        is_done[ch] = is_done[back] = true;
        gl_arena_release(&scratch);
    }
    return ok;
}

bool drain_sick_cables(struct watch *watch, struct gl_error *err)
{
    struct gl_arena scratch = {0};
    bool ok = knows_file(watch, GL_DRAIN_FILE, err) &&
              give_chances(watch, &scratch, err) &&
              drain_the_worst(watch, &scratch, err);

    gl_arena_release(&scratch);
    return ok;
}
