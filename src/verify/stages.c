#include "verify/stages.h"

#include <stdlib.h>

#include "stages_outcomes.h"
#include "stages_routes.h"

struct gl_stage_check {
    const struct gl_snapshot *now;
    struct gl_row_in_transit *rows;
    struct gl_route_sorter sorter;
    struct gl_loop_search *search;
    uint8_t *outcomes;
    struct gl_arena memory;

    /* Of the stage at hand. */
    const struct gl_stage *stage;
    struct gl_error *err;
    struct gl_arena scratch;
};

/* Returns a copy of the row's second ports, which takes their place. */
static uint8_t *fork_row(struct gl_stage_check *check, uint32_t row)
{
    uint8_t *second = GL_COPY(&check->scratch, check->now->fabric->n_switches,
                              check->rows[row].ports[1]);

    if (second)
        check->rows[row].ports[1] = second;
    return second;
}

/* Makes 'count' entries of one row its second ports. */
static bool take_entries(struct gl_stage_check *check,
                         const struct gl_entry *entries, size_t count)
{
    const struct gl_snapshot *now = check->now;
    uint8_t *second = fork_row(check, entries->row);

    if (!second)
        return gl_fail_memory(check->err, "verifying the update");
    for (const struct gl_entry *at = entries; at < entries + count; at++) {
        if (second[at->sw] != gl_snapshot_row(now, at->row)[at->sw])
            return gl_refuse_stage(now->fabric,
                                   "an entry would have a third port at",
                                   at->sw, check->err);
        second[at->sw] = at->port;
    }
    return true;
}

static bool check_row(struct gl_stage_check *check,
                      const struct gl_entry *entries, size_t count)
{
    struct gl_row_in_transit *row = &check->rows[entries->row], old = *row;
    const struct gl_row_change change = {&old, row, entries, count,
                                         check->stage->may_halt};

    return take_entries(check, entries, count) &&
           gl_check_outcomes(check->now->fabric, &change, check->outcomes,
                             check->err);
}

typedef bool row_step(struct gl_stage_check *check,
                      const struct gl_entry *entries, size_t count);

static bool for_each_row(struct gl_stage_check *check,
                         const struct gl_entry *entries, size_t count,
                         row_step *step)
{
    for (size_t first = 0, last = 0; first < count; first = last) {
        while (last < count && entries[last].row == entries[first].row)
            last++;
        if (!step(check, entries + first, last - first))
            return false;
    }
    return true;
}

static void reset_rows(struct gl_stage_check *check)
{
    for (uint32_t row = 0; row < check->now->n_rows; row++)
        check->rows[row].ports[0] = check->rows[row].ports[1] =
            gl_snapshot_row(check->now, row);
}

static bool check_credits(struct gl_stage_check *check)
{
    if (check->stage->may_loop)
        return true;
    gl_sort_routes(&check->sorter, check->search);
    if (check->memory.failed)
        return gl_fail_memory(check->err, "verifying the update");

    gl_channel_id looping = gl_find_loop_in_transit(check->search);

    return looping == GL_NONE ||
           gl_refuse_stage(check->now->fabric, "a credit loop could stop",
                           check->now->fabric->channels[looping].from,
                           check->err);
}

bool gl_verify_stage(struct gl_stage_check *check, const struct gl_stage *stage,
                     struct gl_error *err)
{
    const struct gl_snapshot *now = check->now;

    check->stage = stage;
    check->err = err;
    reset_rows(check);

    bool safe =
        for_each_row(check, now->unsure, now->n_unsure, take_entries) &&
        for_each_row(check, stage->entries, stage->n_entries, check_row) &&
        check_credits(check);

    gl_arena_release(&check->scratch);
    return safe;
}

static bool set_up(struct gl_stage_check *check, const uint8_t *goal,
                   unsigned threads)
{
    const struct gl_snapshot *now = check->now;
    const struct gl_fabric *fabric = now->fabric;

    check->rows = GL_NEW(&check->memory, now->n_rows, struct gl_row_in_transit);
    check->outcomes = gl_arena_reserve(&check->memory, fabric->n_switches, 2);
    gl_route_sorter_init(&check->sorter, now, goal, check->rows,
                         &check->memory);
    check->search =
        gl_loop_search_create(now, check->rows, threads, &check->memory);
    if (check->memory.failed)
        return false;
    for (unsigned lid = 1; lid <= fabric->max_lid; lid++) {
        gl_end_id id = fabric->end_of_lid[lid];
        const struct gl_end *end = id == GL_NONE ? NULL : &fabric->ends[id];

        if (end)
            check->rows[end->first_row + lid - end->lid].to = end;
    }
    return true;
}

struct gl_stage_check *gl_stage_check_create(const struct gl_snapshot *now,
                                             const uint8_t *goal,
                                             unsigned threads,
                                             struct gl_error *err)
{
    struct gl_stage_check *check = malloc(sizeof(*check));

    if (check)
        *check = (struct gl_stage_check){.now = now};
    if (check && set_up(check, goal, threads))
        return check;
    gl_stage_check_free(check);
    gl_fail_memory(err, "verifying the update");
    return NULL;
}

void gl_stage_check_free(struct gl_stage_check *check)
{
    if (check)
        gl_arena_release(&check->memory);
    free(check);
}
