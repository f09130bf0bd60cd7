
#include <stdlib.h>
#include <string.h>

#include "base/invariant.h"
#include "schedule.h"

struct gl_update {
    struct gl_planner planner;
    struct gl_schedule schedule;
};

static bool lack_memory(struct gl_error *err)
{
    return gl_fail_memory(err, "the order of the update");
}

struct gl_update *gl_update_create(const struct gl_snapshot *now,
                                   const struct gl_stage_rules *rules,
                                   struct gl_error *err)
{
    struct gl_update *update = calloc(1, sizeof(*update));

    if (update && gl_planner_init(&update->planner, now, rules))
        return update;
    gl_update_free(update);
    lack_memory(err);
    return NULL;
}

void gl_update_free(struct gl_update *update)
{
    if (update)
        gl_planner_release(&update->planner);
    free(update);
}

/* Routes that circle, or lead to a port that has left, serve nobody and may be
 * the cause of a loop.  Taking a port away adds no dependency. */
static void clear_useless_routes(struct gl_planner *planner, uint32_t row)
{
    struct gl_row_state *state = &planner->rows[row];
    struct gl_mix *mix = planner->mixes;
    uint32_t count = gl_planner_open(planner, row);

    if (!state->circles && (!planner->has_loop ||
                            (state->to && gl_mix_arrives(mix, state->to->sw))))
        return;
    for (uint32_t i = 0; i < count; i++)
        if (!gl_mix_arrives(mix, planner->order[i]))
            state->sent[planner->order[i]] = GL_NO_PORT;
}

/* Tries the ways to neighbours whose routes arrive, the nearest first. */
static void take_any_way(struct gl_mix *mix, gl_switch_id sw,
                         bool checks_dependencies)
{
    const struct gl_fabric *fabric = mix->now->fabric;
    bool tried[UINT8_MAX + 1] = {0};
    const struct gl_channel *best;

    tried[mix->held[sw]] = true;
    do {
        best = NULL;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            const struct gl_channel *schedule = &fabric->channels[ch];

            if (!tried[schedule->from_port] &&
                gl_mix_arrives(mix, schedule->to) &&
                (!best || mix->height[schedule->to] < mix->height[best->to]))
                best = schedule;
        }
        if (best)
            tried[best->from_port] = true;
    } while (best &&
             !gl_mix_try(mix, sw, best->from_port, checks_dependencies));
}

/* Gives the entries of broken routes that cannot get their port another. */
static void find_third_ports(struct gl_planner *planner, uint32_t row)
{
    const struct gl_row_state *state = &planner->rows[row];
    struct gl_mix *mix = planner->mixes;
    uint32_t count =
        state->is_open && !state->circles ? gl_planner_open(planner, row) : 0;
    bool checks_dependencies = !planner->rules->ignore_loops;

    if (count && checks_dependencies)
        gl_mix_add_dependencies(mix);
    for (uint32_t i = 0; i < count; i++)
        if (!gl_mix_arrives(mix, planner->order[i]))
            take_any_way(mix, planner->order[i], checks_dependencies);
}

static bool plan_stage(struct gl_planner *planner, struct gl_progress *progress)
{
    uint32_t n_rows = planner->now->n_rows;

    if (!gl_planner_start(planner))
        return false;
    if (!planner->has_loop)
        gl_planner_fill(planner);
    for (uint32_t row = 0; row < n_rows; row++)
        if (planner->rows[row].circles ||
            (planner->has_loop && planner->rows[row].is_open))
            clear_useless_routes(planner, row);
    if (!gl_planner_finish(planner, progress))
        return false;
    if (progress->stage.n_entries || !progress->n_broken || planner->has_loop ||
        planner->rules->only_empty)
        return true;
    for (uint32_t row = 0; row < n_rows; row++)
        find_third_ports(planner, row);
    return gl_planner_finish(planner, progress);
}

bool gl_update_next(struct gl_update *update, struct gl_progress *progress,
                    struct gl_error *err)
{
    return plan_stage(&update->planner, progress) || lack_memory(err);
}

bool gl_update_find_schedule(struct gl_update *update,
                             const struct gl_schedule_rules *rules,
                             uint64_t *n_left, struct gl_error *err)
{
    return gl_schedule_find(&update->schedule, &update->planner, rules,
                            n_left) ||
           lack_memory(err);
}

bool gl_update_follow_schedule(struct gl_update *update, struct gl_stage *stage,
                               struct gl_error *err)
{
    struct gl_progress progress;

    *stage = (struct gl_stage){0};
    if (!update->schedule.n_moves)
        return true;
    if (!gl_planner_start(&update->planner))
        return lack_memory(err);

    bool halts = gl_schedule_fill(&update->schedule, &update->planner);

    if (!gl_planner_finish(&update->planner, &progress))
        return lack_memory(err);
    *stage = progress.stage;
    stage->may_halt = halts;
    GL_INVARIANT(stage->n_entries);
    return true;
}

/* The entries that a stage back from the goal could not give their ports. */
static size_t list_halts(const struct gl_planner *back, struct gl_entry *list)
{
    size_t count = 0;

    for (uint32_t row = 0; row < back->now->n_rows; row++) {
        const struct gl_row_state *state = &back->rows[row];

        GL_FOR_EACH_MOVER (sw, state->movers) {
            if (state->sent[sw] == state->goal[sw] ||
                state->goal[sw] == GL_NO_PORT)
                continue;
            if (list)
                list[count] = (struct gl_entry){row, sw, GL_NO_PORT, false};
            count++;
        }
    }
    return count;
}

/* The present ports that fit beside all of the goal's are not in the way. */
bool gl_update_clear_way(struct gl_update *update, struct gl_stage *stage,
                         struct gl_error *err)
{
    const struct gl_snapshot *now = update->planner.now;
    const struct gl_stage_rules *rules = update->planner.rules;
    struct gl_arena *memory = &update->planner.stage_memory;
    struct gl_stage_rules back = {now->ports, .threads = rules->threads};
    struct gl_snapshot goal = *now;
    struct gl_planner planner;

    goal.n_rows = now->fabric->n_rows;
    goal.ports = GL_COPY(memory, (size_t)goal.n_rows * now->fabric->n_switches,
                         rules->goal);
    *stage = (struct gl_stage){.may_halt = true};
    if (!goal.ports)
        return lack_memory(err);
    if (gl_planner_init(&planner, &goal, &back) && gl_planner_start(&planner)) {
        if (!planner.has_loop)
            gl_planner_fill(&planner);
        stage->entries =
            GL_NEW(memory, list_halts(&planner, NULL), struct gl_entry);
        stage->n_entries = list_halts(&planner, stage->entries);
    }
    gl_planner_release(&planner);
    return stage->entries || lack_memory(err);
}

uint64_t gl_count_halts(const struct gl_stage *stage)
{
    uint64_t count = 0;

    for (size_t i = 0; stage->may_halt && i < stage->n_entries; i++)
        count += stage->entries[i].port == GL_NO_PORT;
    return count;
}

void gl_apply_stage(struct gl_snapshot *now, const struct gl_stage *stage)
{
    for (size_t i = 0; i < stage->n_entries; i++) {
        const struct gl_entry *entry = &stage->entries[i];

        gl_snapshot_row(now, entry->row)[entry->sw] = entry->port;
    }
}
