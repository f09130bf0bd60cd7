#include "schedule.h"

#include <string.h>

#include "base/util.h"
#include "search.h"

/* Steps for all attempts together, and more for each entry of the tables. */
enum { EFFORT = 50000000, EFFORT_FOR_AN_ENTRY = 4 };

/* Only halting, or no schedule at all, is worth another.  bench/trial
 * random:48x4 sls=16 stage=1 dead back. */
enum { ATTEMPTS = 4 };

static bool is_better(struct gl_search_result a, struct gl_search_result b)
{
    if (a.n_left == GL_NO_SCHEDULE || b.n_left == GL_NO_SCHEDULE ||
        a.harm == b.harm)
        return a.n_left < b.n_left;
    return a.harm < b.harm;
}

bool gl_schedule_find(struct gl_schedule *schedule, struct gl_planner *planner,
                      const struct gl_schedule_rules *rules, uint64_t *n_left)
{
    const struct gl_snapshot *now = planner->now;
    struct gl_search_result best = {.n_left = GL_NO_SCHEDULE};
    int64_t effort = EFFORT + (int64_t)EFFORT_FOR_AN_ENTRY * now->n_rows *
                                  now->fabric->n_switches;
    bool ok = true;

    *schedule = (struct gl_schedule){0};
    gl_planner_move_everyone(planner);
    for (unsigned attempt = 0;
         ok && attempt < (rules->may_halt ? ATTEMPTS : 1) && effort > 0 &&
         (best.harm || best.n_left == GL_NO_SCHEDULE);
         attempt++) {
        struct gl_ledger ledger = {0};
        struct gl_search_result found = best;

        ok = gl_planner_start(planner) &&
             gl_ledger_init(&ledger, planner, effort);
        if (ok)
            found = gl_search_schedule(&ledger, rules, attempt);
        ok = ok && !ledger.memory.failed;
        if (ok && is_better(found, best)) {
            best = found;
            *schedule = (struct gl_schedule){
                GL_COPY(&planner->memory, found.n_moves, ledger.moves),
                found.n_moves};
            ok = schedule->moves != NULL;
        }
        effort = ledger.effort;
        gl_arena_release(&ledger.memory);
    }
    *n_left = best.n_left;
    return ok;
}

static bool join_stage(struct gl_planner *planner, struct gl_move_made move)
{
    struct gl_row_state *state = &planner->rows[move.row];
    struct gl_mix *mix = planner->mixes;

    if (state->sent[move.sw] !=
        gl_snapshot_row(planner->now, move.row)[move.sw])
        return false;
    if (move.halts) {
        state->sent[move.sw] = move.port;
        return true;
    }
    gl_planner_load(planner, mix, move.row);
    gl_mix_add_dependencies(mix);
    return gl_mix_try(mix, move.sw, move.port, true);
}

/* A move that does not fit holds up the rest of its row, and all after the next
 * release. */
bool gl_schedule_fill(struct gl_schedule *schedule, struct gl_planner *planner)
{
    struct gl_move_made *moves = schedule->moves;
    uint32_t n_seen = 0, n_kept = 0;
    bool halts = false;

    for (uint32_t row = 0; row < planner->now->n_rows; row++)
        planner->rows[row].has_more = false;
    while (n_seen < schedule->n_moves &&
           !(n_kept && moves[n_seen].follows_release)) {
        struct gl_move_made move = moves[n_seen++];
        bool *is_held_up = &planner->rows[move.row].has_more;

        *is_held_up = *is_held_up || !join_stage(planner, move);
        halts |= move.halts && !*is_held_up;
        move.follows_release = false;
        if (*is_held_up)
            moves[n_kept++] = move;
    }
    if (n_seen > n_kept)
        schedule->moves =
            memmove(moves + n_seen - n_kept, moves, n_kept * sizeof(*moves));
    schedule->n_moves -= n_seen - n_kept;
    return halts;
}
