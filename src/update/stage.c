#include "planner.h"

#include <stdlib.h>
#include <string.h>

struct gl_update {
    struct gl_planner planner;
};

static bool lack_memory(struct gl_error *err)
{
    return gl_fail_memory(err, "the order of the update");
}

struct gl_update *gl_update_create(const struct gl_snapshot *now,
                                   const struct gl_stage_rules *rules,
                                   struct gl_error *err)
{
    struct gl_update *update = malloc(sizeof(*update));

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
 * the cause of a loop.  Taking a port away adds no wait. */
static void clear_useless_routes(struct gl_planner *planner, uint32_t row)
{
    struct gl_row_plan *plan = &planner->rows[row];
    struct gl_mix *mix = planner->mixes;
    uint32_t count = gl_planner_open(planner, row);

    if (!plan->circles &&
        (!planner->has_loop || (plan->to && gl_mix_arrives(mix, plan->to->sw))))
        return;
    for (uint32_t i = 0; i < count; i++)
        if (!gl_mix_arrives(mix, planner->order[i]))
            plan->sent[planner->order[i]] = GL_NO_PORT;
}

/* Tries the ways to neighbours whose routes arrive, the nearest first. */
static void take_any_way(struct gl_mix *mix, gl_switch_id sw, bool checks_waits)
{
    const struct gl_fabric *fabric = mix->now->fabric;
    bool tried[UINT8_MAX + 1] = {0};
    const struct gl_channel *best;

    tried[mix->held[sw]] = true;
    do {
        best = NULL;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            const struct gl_channel *way = &fabric->channels[ch];

            if (!tried[way->from_port] && gl_mix_arrives(mix, way->to) &&
                (!best || mix->height[way->to] < mix->height[best->to]))
                best = way;
        }
        if (best)
            tried[best->from_port] = true;
    } while (best && !gl_mix_try(mix, sw, best->from_port, checks_waits));
}

/* Gives the entries that cannot get their port another that fits: those of the
 * routes that are 'working', or of the others. */
static void find_third_ports(struct gl_planner *planner, uint32_t row,
                             bool working)
{
    const struct gl_row_plan *plan = &planner->rows[row];
    struct gl_mix *mix = planner->mixes;
    uint32_t count =
        plan->is_open && !plan->circles ? gl_planner_open(planner, row) : 0;
    bool checks_waits = !planner->rules->ignore_loops;

    if (count && checks_waits)
        gl_mix_prepare_waits(mix);
    for (uint32_t i = 0; i < count; i++)
        if (gl_mix_arrives(mix, planner->order[i]) == working)
            take_any_way(mix, planner->order[i], checks_waits);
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
        find_third_ports(planner, row, false);
    return gl_planner_finish(planner, progress);
}

bool gl_update_next(struct gl_update *update, struct gl_progress *progress,
                    struct gl_error *err)
{
    return plan_stage(&update->planner, progress) || lack_memory(err);
}

/* Plans one stage backwards, from the goal to the present.  The ports that it
 * takes are safe beside all of the goal's, and the others are in the way. */
static bool find_waypoint(const struct gl_snapshot *now,
                          const struct gl_stage_rules *rules, bool may_halt,
                          uint8_t *waypoint)
{
    size_t n = now->fabric->n_switches;
    struct gl_snapshot goal = *now;
    struct gl_stage_rules back = {.goal = now->ports,
                                  .threads = rules->threads};
    struct gl_planner planner;

    goal.ports = waypoint;
    goal.n_rows = now->fabric->n_rows;
    memcpy(waypoint, rules->goal, n * goal.n_rows);

    bool ok =
        gl_planner_init(&planner, &goal, &back) && gl_planner_start(&planner);

    if (ok && !planner.has_loop)
        gl_planner_fill(&planner);
    for (uint32_t row = 0; ok && row < goal.n_rows; row++) {
        const struct gl_row_plan *plan = &planner.rows[row];

        if (!may_halt && !planner.has_loop)
            find_third_ports(&planner, row, true);
        for (size_t sw = 0; plan->is_open && sw < n; sw++)
            waypoint[row * n + sw] =
                may_halt && plan->sent[sw] != plan->goal[sw] ? GL_NO_PORT
                                                             : plan->sent[sw];
    }
    gl_planner_release(&planner);
    return ok;
}

static bool list_halts(const struct gl_snapshot *now, const uint8_t *waypoint,
                       struct gl_arena *memory, struct gl_stage *stage)
{
    uint32_t n = now->fabric->n_switches;
    size_t n_entries = (size_t)n * now->fabric->n_rows, count = 0;

    for (size_t at = 0; at < n_entries; at++)
        count += waypoint[at] != now->ports[at];
    *stage = (struct gl_stage){GL_NEW(memory, count, struct gl_entry),
                               .may_halt = true};
    for (size_t at = 0; stage->entries && at < n_entries; at++)
        if (waypoint[at] != now->ports[at])
            stage->entries[stage->n_entries++] = (struct gl_entry){
                (uint32_t)(at / n), (gl_switch_id)(at % n), GL_NO_PORT, false};
    return stage->entries;
}

static bool step_aside(const struct gl_planner *stuck, const uint8_t *waypoint,
                       struct gl_arena *memory, struct gl_stage *stage)
{
    struct gl_stage_rules aside = {waypoint, .threads = stuck->rules->threads};
    struct gl_planner planner;
    struct gl_progress progress;
    bool ok = gl_planner_init(&planner, stuck->now, &aside) &&
              plan_stage(&planner, &progress);

    if (ok) {
        *stage = progress.stage;
        stage->entries = GL_COPY(memory, stage->n_entries, stage->entries);
    }
    gl_planner_release(&planner);
    return ok && stage->entries;
}

bool gl_update_clear_way(struct gl_update *update, bool may_halt,
                         struct gl_stage *stage, struct gl_error *err)
{
    const struct gl_snapshot *now = update->planner.now;
    struct gl_arena *memory = &update->planner.stage_memory;
    uint8_t *waypoint =
        gl_arena_reserve(memory, now->fabric->n_rows, now->fabric->n_switches);

    return (waypoint &&
            find_waypoint(now, update->planner.rules, may_halt, waypoint) &&
            (may_halt
                 ? list_halts(now, waypoint, memory, stage)
                 : step_aside(&update->planner, waypoint, memory, stage))) ||
           lack_memory(err);
}

void gl_apply_stage(struct gl_snapshot *now, const struct gl_stage *stage)
{
    for (size_t i = 0; i < stage->n_entries; i++) {
        const struct gl_entry *entry = &stage->entries[i];

        gl_snapshot_row(now, entry->row)[entry->sw] = entry->port;
    }
}
