/* When to tell the router of the inferred flows, and when to take them back. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "infer.h"

/* Traffic lasts if two windows in a row have this likeness, and hold back
 * the same port. */
#define LASTING 0.7

#define CLEAR_GAIN 1.1

/* The newest observation is of other jobs if its misfit is that bad, and so
 * many times that of an older one. */
#define BAD_FIT 0.5F
#define WORSE_FIT 2

enum {
    FEWEST_FORGOTTEN = 8, /* Flows, unless they are the last. */
    CHANGES_A_TRIAL = 8,
    MOST_CHANGES_IN_A_ROW = 16,

    /* These count windows. */
    WINDOWS_A_CHANGE = 5,
    MOST_DEBT = MOST_CHANGES_IN_A_ROW * WINDOWS_A_CHANGE,
    FIRST_REST = 8,
    LONGEST_REST = 512,
    FORGOTTEN_AFTER = 8,
};

/* All that is numbered as the fabric is. */
struct view {
    const struct gl_fabric *fabric;
    const float *line_rates;
    struct gl_window window;
    unsigned n_samples;
    bool is_open;    /* The tables were read when the window began. */
    uint64_t tables; /* Their digest. */

    struct gl_observation seen[GL_MOST_OBSERVATIONS]; /* The newest first. */
    unsigned n_seen;
    uint64_t seen_tables; /* Those of the newest. */
    bool *was_held;       /* By end, in the last window. */
    unsigned *unheard;    /* By end: windows in a row without a flow to it. */
    struct gl_arena memory;
};

struct held_port {
    uint64_t guid;
    float received;
};

struct trial {
    unsigned n_changes; /* 0 if there is no trial. */
    uint64_t tables;    /* From before it, as are the next two. */
    struct gl_lesson way_back;
    struct held_port *ports;
    uint32_t n_ports;
    struct gl_arena memory;
};

struct gl_learner {
    struct view view;
    struct trial trial;
    unsigned debt; /* Windows that pay for the changes made. */
    unsigned rest, last_rest;
    struct gl_arena lesson_memory;
};

/* What one window has shown. */
struct findings {
    const struct gl_site *site;
    struct gl_told told;
    struct gl_streams streams;
    bool is_lasting;
    struct gl_held held;
};

struct gl_learner *gl_learner_create(void)
{
    return calloc(1, sizeof(struct gl_learner));
}

static void keep_observations(struct view *view, unsigned count)
{
    while (view->n_seen > count)
        gl_arena_release(&view->seen[--view->n_seen].memory);
}

void gl_learner_free(struct gl_learner *learner)
{
    if (!learner)
        return;
    keep_observations(&learner->view, 0);
    gl_arena_release(&learner->view.memory);
    gl_arena_release(&learner->trial.memory);
    gl_arena_release(&learner->lesson_memory);
    free(learner);
}

bool gl_learner_start(struct gl_learner *learner,
                      const struct gl_fabric *fabric, const float *line_rates,
                      struct gl_error *err)
{
    struct view *view = &learner->view;
    struct gl_arena *memory = &view->memory;
    size_t n_samples = GL_SAMPLES_A_WINDOW;

    keep_observations(view, 0);
    gl_arena_release(memory);
    *view = (struct view){.fabric = fabric, .line_rates = line_rates};
    view->window.channels =
        GL_NEW(memory, n_samples * fabric->n_channels, float);
    view->window.sent = GL_NEW(memory, n_samples * fabric->n_ends, float);
    view->window.received = GL_NEW(memory, n_samples * fabric->n_ends, float);
    view->was_held = GL_NEW(memory, fabric->n_ends, bool);
    view->unheard = GL_NEW(memory, fabric->n_ends, unsigned);
    return !memory->failed || gl_fail_memory(err, "learning the traffic");
}

bool gl_learner_add(struct gl_learner *learner, const struct gl_sample *sample)
{
    struct view *view = &learner->view;
    size_t n_channels = view->fabric->n_channels, n_ends = view->fabric->n_ends;

    /* A window that was not decided on has lost touch with its tables. */
    view->is_open &= view->n_samples < GL_SAMPLES_A_WINDOW;
    if (!view->is_open)
        return true;
    memcpy(view->window.channels + view->n_samples * n_channels,
           sample->channels, n_channels * sizeof(float));
    memcpy(view->window.sent + view->n_samples * n_ends, sample->sent,
           n_ends * sizeof(float));
    memcpy(view->window.received + view->n_samples * n_ends, sample->received,
           n_ends * sizeof(float));
    return ++view->n_samples == GL_SAMPLES_A_WINDOW;
}

static uint64_t digest_of(const struct gl_fabric *fabric,
                          const struct gl_routing *routing)
{
    uint64_t digest = 0xcbf29ce484222325U; /* FNV-1a. */

    for (size_t i = 0; i < (size_t)fabric->n_rows * fabric->n_switches; i++)
        digest = (digest ^ routing->ports[i]) * 0x100000001b3U;
    return digest;
}

/* The same tables give the same equations, so the newer loads replace the old.
 */
static bool observe(struct view *view, const struct gl_routing *routing,
                    struct findings *found)
{
    struct gl_observation seen = {0};

    gl_observe(&seen, view->fabric, routing, &view->window);
    if (seen.memory.failed) {
        gl_arena_release(&seen.memory);
        return false;
    }
    if (view->n_seen && view->seen_tables == view->tables) {
        found->is_lasting =
            gl_likeness(view->fabric, &seen, view->seen) >= LASTING;
        gl_arena_release(&view->seen->memory);
    } else {
        keep_observations(view, GL_MOST_OBSERVATIONS - 1);
        memmove(view->seen + 1, view->seen, view->n_seen++ * sizeof(seen));
    }
    view->seen[0] = seen;
    view->seen_tables = view->tables;
    return true;
}

static void infer(struct view *view, const struct gl_routing *routing,
                  struct findings *found, struct gl_arena *memory)
{
    struct gl_evidence evidence = {view->fabric, view->line_rates, &found->told,
                                   view->seen, view->n_seen};
    struct gl_origins origins = gl_expect_origins(&evidence, memory);

    if (memory->failed)
        return;
    gl_infer_origins(&evidence, &origins, memory);
    bool has_changed = false;

    for (unsigned k = 1; k < view->n_seen; k++)
        has_changed |=
            origins.misfit[0] > fmaxf(WORSE_FIT * origins.misfit[k], BAD_FIT);
    if (has_changed) {
        keep_observations(view, evidence.n_seen = 1);
        origins = gl_expect_origins(&evidence, memory);
        if (memory->failed)
            return;
        gl_infer_origins(&evidence, &origins, memory);
    }
    found->streams = gl_match_senders(&evidence, &origins, memory);
    found->held = gl_find_held(&evidence, routing, found->streams, memory);
}

static int by_guid(const void *left, const void *right)
{
    return GL_COMPARE(((const struct held_port *)left)->guid,
                      ((const struct held_port *)right)->guid);
}

static void end_trial(struct trial *trial)
{
    gl_arena_release(&trial->memory);
    *trial = (struct trial){0};
}

static bool begin_trial(struct trial *trial, const struct view *view,
                        const struct findings *found)
{
    trial->tables = view->tables;
    trial->ports =
        GL_NEW(&trial->memory, found->held.n_streams, struct held_port);
    gl_copy_lines(&trial->way_back, found->site, &trial->memory);
    if (trial->memory.failed) {
        end_trial(trial);
        return false;
    }
    for (gl_end_id id = 0; id < view->fabric->n_ends; id++)
        if (found->held.is_held[id])
            trial->ports[trial->n_ports++] = (struct held_port){
                view->fabric->ends[id].guid, view->seen->received[id]};
    qsort(trial->ports, trial->n_ports, sizeof(*trial->ports), by_guid);
    return true;
}

/* Ports whose jobs have ended tell nothing. */
static double measure_gain(const struct trial *trial, const struct view *view)
{
    double before = 0, now = 0;

    for (gl_end_id id = 0; id < view->fabric->n_ends; id++) {
        const struct held_port *port =
            bsearch(&(struct held_port){.guid = view->fabric->ends[id].guid},
                    trial->ports, trial->n_ports, sizeof(*port), by_guid);

        if (port && gl_is_receiving(view->seen, id)) {
            before += port->received;
            now += view->seen->received[id];
        }
    }
    return before > 0 ? now / before : 1;
}

static void go_back(struct gl_learner *learner, struct gl_lesson *lesson)
{
    struct trial *trial = &learner->trial;
    const struct gl_site site = {.jobs = trial->way_back.lines,
                                 .n_jobs = trial->way_back.n_lines};
    struct gl_lesson back;

    gl_copy_lines(&back, &site, &learner->lesson_memory);
    back.kind =
        trial->tables == learner->view.tables ? GL_NOT_ROUTED : GL_GO_BACK;
    back.gain = lesson->gain;
    back.n_held = lesson->n_held;
    *lesson = back;
    learner->rest = learner->last_rest =
        GL_MIN(GL_MAX(2 * learner->last_rest, FIRST_REST), LONGEST_REST);
    end_trial(trial);
}

static void forget_ended(struct gl_learner *learner,
                         const struct findings *found, struct gl_lesson *lesson)
{
    const struct view *view = &learner->view;
    const struct gl_streams told = found->told.streams;
    struct gl_arena *memory = &learner->lesson_memory;
    struct gl_streams kept = {GL_NEW(memory, told.count, struct gl_stream), 0};

    for (uint32_t i = 0; kept.items && i < told.count; i++)
        if (told.items[i].is_learned &&
            view->unheard[told.items[i].to] < FORGOTTEN_AFTER)
            kept.items[kept.count++] = told.items[i];
    if (kept.count == found->told.n_learned ||
        (kept.count && kept.count + FEWEST_FORGOTTEN > found->told.n_learned))
        return;
    lesson->kind = GL_FORGET;
    gl_put_lines(lesson, view->fabric, found->site, &found->told, kept, memory);
}

/* The router leaves flows that it has placed alone.  If a few of those collide,
 * they are withheld once, and so come back as new. */
static struct gl_streams streams_to_tell(const struct findings *found)
{
    struct gl_streams streams = {found->streams.items, 0};

    for (uint32_t i = 0; i < found->streams.count; i++)
        if (!found->held.are_told || !found->held.is_held[streams.items[i].to])
            streams.items[streams.count++] = streams.items[i];
    return streams;
}

static bool choose(struct gl_learner *learner, const struct findings *found,
                   struct gl_lesson *lesson)
{
    struct trial *trial = &learner->trial;
    bool may_change = learner->debt + WINDOWS_A_CHANGE <= MOST_DEBT;
    bool is_wanted = found->held.n_streams && !learner->rest && may_change;

    lesson->n_held = found->held.n_streams;
    if (trial->n_changes) {
        lesson->gain = measure_gain(trial, &learner->view);
        if (lesson->gain >= CLEAR_GAIN) {
            lesson->has_gained = true;
            learner->last_rest = 0;
            end_trial(trial);
        } else if (!is_wanted || trial->n_changes == CHANGES_A_TRIAL ||
                   trial->tables == learner->view.tables) {
            go_back(learner, lesson);
            return true;
        }
    } else if (!is_wanted || !found->is_lasting) {
        if (may_change)
            forget_ended(learner, found, lesson);
        return true;
    }
    if (!is_wanted)
        return true;
    if (!trial->n_changes && !begin_trial(trial, &learner->view, found))
        return false;
    trial->n_changes++;
    lesson->kind = GL_TRY;
    gl_put_lines(lesson, learner->view.fabric, found->site, &found->told,
                 streams_to_tell(found), &learner->lesson_memory);
    return true;
}

static void count_window(struct gl_learner *learner, struct findings *found)
{
    struct view *view = &learner->view;
    bool is_held_again = false;

    learner->debt -= learner->debt > 0;
    learner->rest -= learner->rest > 0;
    for (gl_end_id id = 0; id < view->fabric->n_ends; id++) {
        is_held_again |= view->was_held[id] && found->held.is_held[id];
        view->was_held[id] = found->held.is_held[id];
        view->unheard[id]++;
    }
    found->is_lasting &= is_held_again;
    for (uint32_t i = 0; i < found->streams.count; i++)
        view->unheard[found->streams.items[i].to] = 0;
}

static bool learn(struct gl_learner *learner, const struct gl_routing *routing,
                  const struct gl_site *site, struct gl_lesson *lesson)
{
    struct view *view = &learner->view;
    struct gl_arena scratch = {0};
    struct findings found = {site, gl_read_told(view->fabric, site, &scratch),
                             .is_lasting = false};
    bool ok = !scratch.failed && observe(view, routing, &found);

    if (ok) {
        infer(view, routing, &found, &scratch);
        ok = !scratch.failed;
    }
    if (ok) {
        count_window(learner, &found);
        ok = choose(learner, &found, lesson) && !learner->lesson_memory.failed;
    }
    gl_arena_release(&scratch);
    return ok;
}

bool gl_learner_decide(struct gl_learner *learner,
                       const struct gl_routing *routing,
                       const struct gl_site *site, struct gl_lesson *lesson,
                       struct gl_error *err)
{
    struct view *view = &learner->view;
    uint64_t tables = digest_of(view->fabric, routing);
    bool is_whole = view->is_open && view->tables == tables &&
                    view->n_samples == GL_SAMPLES_A_WINDOW;

    gl_arena_release(&learner->lesson_memory);
    *lesson = (struct gl_lesson){.kind = GL_LEAVE};
    view->tables = tables;
    view->n_samples = 0;

    bool ok = !is_whole || learn(learner, routing, site, lesson);

    learner->debt += lesson->kind == GL_LEAVE ? 0 : WINDOWS_A_CHANGE;

    /* The router gets an interval to follow. */
    view->is_open = lesson->kind == GL_LEAVE;
    return ok || gl_fail_memory(err, "learning the traffic");
}
