/* A stage in the making: a second port for some entries of a snapshot, and the
 * dependencies of all traffic through either. */
#ifndef GL_UPDATE_PLANNER_H
#define GL_UPDATE_PLANNER_H

#include "mix.h"
#include "steady.h"
#include "update/stage.h"

struct gl_row_state {
    const struct gl_end *to; /* NULL if nobody owns the LID. */
    const uint8_t *goal;
    uint8_t *sent;           /* The snapshot's own row unless 'is_open'. */
    struct gl_movers movers; /* None, once the row is in 'settled'. */
    bool is_surveyed;        /* All other switches' routes are in there. */
    bool is_open;            /* It differs from the goal, or is unsure. */
    bool circles;            /* Before the stage. */
    bool has_more; /* Entries that wait while a stage is being filled. */
};

struct gl_planner {
    const struct gl_snapshot *now;
    const struct gl_stage_rules *rules;
    struct gl_ranked_cdg graph;
    uint16_t *settled; /* Laid out like the graph's dependencies. */
    struct gl_row_state *rows;
    struct gl_mix *mixes; /* One for each thread; the first tries entries. */
    struct gl_steady_pass *passes; /* One for each thread too. */
    struct gl_mover_search search;
    bool moves_everyone; /* In rows that are open. */
    bool has_loop;

    /* By switch, for gl_planner_open(). */
    gl_switch_id *order, *climb;
    bool *listed;
    struct gl_arena memory, stage_memory;
};

/* Call gl_planner_release() whatever the result.  Like those below, returns
 * false if memory runs out. */
bool gl_planner_init(struct gl_planner *planner, const struct gl_snapshot *now,
                     const struct gl_stage_rules *rules);
void gl_planner_release(struct gl_planner *planner);

/* From the next start on, any entry of an open row may change. */
void gl_planner_move_everyone(struct gl_planner *planner);

/* Starts an empty stage on what the snapshot holds now. */
bool gl_planner_start(struct gl_planner *planner);

static inline void gl_planner_load(const struct gl_planner *planner,
                                   struct gl_mix *mix, uint32_t row)
{
    const struct gl_row_state *state = &planner->rows[row];

    gl_mix_load(mix, row, state->to, state->sent, state->movers);
}

/* Readies mixes[0] for trying entries of an open row.  Lists in 'order' the
 * switches that may get their goal and have not, each after those on its new
 * route, and returns their number. */
uint32_t gl_planner_open(struct gl_planner *planner, uint32_t row);

/* Lets every entry join that can, those of broken routes first. */
void gl_planner_fill(struct gl_planner *planner);

/* Lists the stage and counts what is left. */
bool gl_planner_finish(struct gl_planner *planner,
                       struct gl_progress *progress);

#endif
