/* --learn: samples for the learner, and its lines in the traffic file. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "state/site_edit.h"
#include "watch.h"

/* Either end of a cable knows its load. */
static struct gl_sample take_sample(const struct scene *scene,
                                    struct gl_arena *memory)
{
    const struct gl_fabric *fabric = scene->tables.fabric;
    float *channels = GL_NEW(memory, fabric->n_channels, float);
    float *sent = GL_NEW(memory, fabric->n_ends, float);
    float *received = GL_NEW(memory, fabric->n_ends, float);

    for (gl_channel_id ch = 0; !memory->failed && ch < fabric->n_channels;
         ch++) {
        const struct gl_channel *at = &fabric->channels[ch];
        double load =
            scene->ports[port_index(scene, at->from, at->from_port)].sent;

        if (isnan(load))
            load =
                scene->ports[port_index(scene, at->to, at->to_port)].received;
        channels[ch] = (float)(load / scene->fastest);
    }
    for (gl_end_id id = 0; !memory->failed && id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];
        const struct gl_port_health *port =
            &scene->ports[port_index(scene, end->sw, end->port)];

        sent[id] = (float)(port->received / scene->fastest);
        received[id] = (float)(port->sent / scene->fastest);
    }
    return (struct gl_sample){channels, sent, received};
}

static void write_flows(FILE *file, const struct gl_job *line)
{
    (void)fputs("flows", file);
    for (size_t i = 0; i < line->ports.count / 2; i++)
        (void)fprintf(file, " 0x%016" PRIx64 " 0x%016" PRIx64 " %.3g",
                      line->ports.guids[2 * i], line->ports.guids[2 * i + 1],
                      line->rates[i]);
    if (line->id)
        (void)fprintf(file, "  " GL_JOB_TAG "%s, " GL_LEARNED_TAG "\n",
                      line->id);
    else
        (void)fputs("  # " GL_LEARNED_TAG "\n", file);
}

static bool is_learned(void *context, const char *line)
{
    (void)context;
    return gl_is_learned_line(line);
}

static bool write_lesson(const struct watch *watch,
                         const struct gl_lesson *lesson, struct gl_error *err)
{
    char *lines = NULL;
    size_t size;
    FILE *file = open_memstream(&lines, &size);

    for (uint32_t i = 0; file && i < lesson->n_lines; i++)
        write_flows(file, &lesson->lines[i]);

    bool ok = gl_close_written(file, "the traffic file", err) &&
              gl_edit_file(watch->site.paths[GL_TRAFFIC_FILE],
                           &(struct gl_edit){is_learned, NULL, lines}, err);

    free(lines);
    return ok;
}

static void announce_lesson(struct watch *watch, const struct gl_lesson *lesson)
{
    double percent = 100 * (lesson->gain - 1);

    if (lesson->has_gained)
        announce(
            watch, "gain", NULL,
            text("the ports that were held back receive %.0f%% more", percent));
    if (lesson->kind == GL_TRY)
        announce(watch, "learn", NULL,
                 text("routing for %u flows, to relieve %u", lesson->n_flows,
                      lesson->n_held));
    else if (lesson->kind == GL_GO_BACK)
        announce(
            watch, "unlearn", NULL,
            text("no clear gain (%+.0f%%); back to the %u flows from before",
                 percent, lesson->n_flows));
    else if (lesson->kind == GL_NOT_ROUTED)
        announce(watch, "unlearn", NULL,
                 text("no table changed; there are no better routes, or the "
                      "subnet manager does not follow %s",
                      watch->site.paths[GL_TRAFFIC_FILE]));
    else if (lesson->kind == GL_FORGET)
        announce(watch, "forget", NULL,
                 text("jobs have ended; %u flows are left", lesson->n_flows));
}

static bool decide(struct watch *watch, struct gl_error *err)
{
    struct gl_tables *tables = &watch->scene.tables;
    struct gl_lesson lesson;

    if (!knows_file(watch, GL_TRAFFIC_FILE, err) ||
        !live_read_unicast(&watch->live, tables, err) ||
        !gl_learner_decide(watch->learner, tables->routing,
                           watch->site.options.site, &lesson, err) ||
        (lesson.kind != GL_LEAVE && !write_lesson(watch, &lesson, err)))
        return false;
    watch->n_changes += lesson.kind != GL_LEAVE;
    announce_lesson(watch, &lesson);
    return true;
}

bool learn_from_round(struct watch *watch, struct gl_error *err)
{
    struct gl_arena scratch = {0};
    const struct gl_sample sample = take_sample(&watch->scene, &scratch);
    bool ok = scratch.failed ? gl_fail_memory(err, "the sample")
                             : !gl_learner_add(watch->learner, &sample) ||
                                   decide(watch, err);

    gl_arena_release(&scratch);
    return ok;
}
