#include "planner.h"

#include <string.h>

#include "base/parallel.h"

static void list_rows(struct gl_planner *planner, const uint8_t *no_ports)
{
    const struct gl_fabric *fabric = planner->now->fabric;

    for (const struct gl_end *to = fabric->ends;
         to < fabric->ends + fabric->n_ends; to++)
        for (unsigned i = 0; i < to->n_lids; i++)
            planner->rows[to->first_row + i].to = to;
    for (size_t row = 0; row < planner->now->n_rows; row++)
        planner->rows[row].goal =
            row < fabric->n_rows
                ? planner->rules->goal + row * fabric->n_switches
                : no_ports;
}

bool gl_planner_init(struct gl_planner *planner, const struct gl_snapshot *now,
                     const struct gl_stage_rules *rules)
{
    struct gl_arena *memory = &planner->memory;
    struct gl_ranked_cdg *graph = &planner->graph;
    uint32_t n = now->fabric->n_switches;

    *planner = (struct gl_planner){.now = now, .rules = rules};
    planner->rows = GL_NEW(memory, now->n_rows, struct gl_row_state);
    planner->mixes = GL_NEW(memory, rules->threads, struct gl_mix);
    planner->passes = GL_NEW(memory, rules->threads, struct gl_steady_pass);
    planner->order = GL_NEW(memory, n, gl_switch_id);
    planner->climb = GL_NEW(memory, n, gl_switch_id);
    planner->listed = GL_NEW(memory, n, bool);

    const uint8_t *no_ports = GL_NEW_UNSET(memory, n, uint8_t);

    gl_mover_search_init(&planner->search, now->fabric, memory);
    graph->fabric = now->fabric;
    if (memory->failed ||
        (!rules->ignore_loops && !gl_ranked_cdg_init(graph, now, memory)))
        return false;
    list_rows(planner, no_ports);
    planner->settled =
        GL_NEW(memory, gl_dependency_at(graph, graph->n_vls, 0), uint16_t);

    uint16_t *known =
        GL_NEW(memory, graph->n_maps * now->fabric->n_port_pairs, uint16_t);

    for (unsigned i = 0; i < rules->threads; i++) {
        gl_mix_init(&planner->mixes[i], now, graph, i == 0, memory);
        gl_steady_pass_init(&planner->passes[i], now, graph, known, memory);
    }
    return !memory->failed;
}

void gl_planner_release(struct gl_planner *planner)
{
    gl_arena_release(&planner->stage_memory);
    gl_arena_release(&planner->memory);
}

static size_t size_of_dependencies(const struct gl_ranked_cdg *graph)
{
    return gl_dependency_at(graph, graph->n_vls, 0) *
           sizeof(*graph->dependencies);
}

void gl_planner_move_everyone(struct gl_planner *planner)
{
    if (planner->moves_everyone)
        return;
    planner->moves_everyone = true;
    memset(planner->settled, 0, size_of_dependencies(&planner->graph));
    memset(planner->passes->known, 0,
           planner->graph.n_maps * planner->now->fabric->n_port_pairs *
               sizeof(uint16_t));
    for (uint32_t row = 0; row < planner->now->n_rows; row++) {
        planner->rows[row].movers.count = 0;
        planner->rows[row].is_surveyed = false;
    }
}

static void open_row(struct gl_planner *planner, struct gl_row_state *state)
{
    if (state->is_open)
        return;
    if (planner->moves_everyone)
        state->movers = planner->search.everyone;
    else if (!state->is_surveyed)
        state->movers =
            gl_find_movers(&planner->search, state->sent, state->goal);
    state->sent = GL_COPY(&planner->stage_memory,
                          planner->now->fabric->n_switches, state->sent);
    state->is_open = true;
}

static bool open_rows(struct gl_planner *planner)
{
    const struct gl_snapshot *now = planner->now;

    if (now->n_unsure)
        gl_planner_move_everyone(planner);
    for (uint32_t row = 0; row < now->n_rows; row++) {
        struct gl_row_state *state = &planner->rows[row];

        state->sent = gl_snapshot_row(now, row);
        state->is_open = state->circles = false;
        if ((!state->is_surveyed || state->movers.count) &&
            memcmp(state->sent, state->goal, now->fabric->n_switches) != 0)
            open_row(planner, state);
    }
    for (size_t i = 0; i < now->n_unsure; i++) {
        struct gl_row_state *state = &planner->rows[now->unsure[i].row];

        open_row(planner, state);
        if (state->sent)
            state->sent[now->unsure[i].sw] = now->unsure[i].port;
    }
    return !planner->stage_memory.failed && !planner->memory.failed;
}

static void settle_row(void *context, unsigned worker, size_t row)
{
    struct gl_planner *planner = context;
    struct gl_row_state *state = &planner->rows[row];
    struct gl_mix *mix = &planner->mixes[worker];

    if (!state->is_surveyed && !planner->rules->ignore_loops &&
        state->movers.count < planner->now->fabric->n_switches)
        gl_add_steady_dependencies(&planner->passes[worker], (uint32_t)row,
                                   state->to, state->movers);
    if (!state->is_open && state->movers.count) {
        gl_planner_load(planner, mix, (uint32_t)row);
        gl_mix_add_dependencies(mix);
        state->movers.count = 0;
    }
    state->is_surveyed = true;
}

static void survey_open_row(void *context, unsigned worker, size_t row)
{
    struct gl_planner *planner = context;
    struct gl_mix *mix = &planner->mixes[worker];

    if (!planner->rows[row].is_open)
        return;
    gl_planner_load(planner, mix, (uint32_t)row);
    planner->rows[row].circles = gl_mix_can_circle(mix);
    gl_mix_add_dependencies(mix);
}

bool gl_planner_start(struct gl_planner *planner)
{
    struct gl_ranked_cdg *graph = &planner->graph;
    unsigned threads = planner->rules->threads;
    size_t size = size_of_dependencies(graph);

    gl_arena_release(&planner->stage_memory);
    graph->barred = gl_arena_alloc(&planner->stage_memory, size, 1);
    if (!open_rows(planner))
        return false;
    graph->dependencies = planner->settled;
    gl_parallel_for(threads, planner->now->n_rows, settle_row, planner);
    graph->dependencies =
        gl_arena_copy(&planner->stage_memory, size, 1, planner->settled);
    if (!graph->dependencies)
        return false;
    gl_add_multicast_dependencies(graph, planner->now->multicast,
                                  planner->now->multicast_sls,
                                  graph->dependencies);
    gl_parallel_for(threads, planner->now->n_rows, survey_open_row, planner);
    planner->has_loop =
        !planner->rules->ignore_loops && !gl_ranked_cdg_rank(graph);
    return true;
}

static bool is_frozen(const struct gl_planner *planner, gl_switch_id sw)
{
    return planner->rules->frozen && planner->rules->frozen[sw];
}

static bool is_due(const struct gl_planner *planner, const uint8_t *goal,
                   gl_switch_id sw)
{
    const struct gl_mix *mix = planner->mixes;

    return mix->held[sw] != goal[sw] && mix->sent[sw] == mix->held[sw] &&
           !is_frozen(planner, sw) &&
           (!planner->rules->only_empty || mix->held[sw] == GL_NO_PORT);
}

uint32_t gl_planner_open(struct gl_planner *planner, uint32_t row)
{
    const struct gl_fabric *fabric = planner->now->fabric;
    const struct gl_row_state *state = &planner->rows[row];
    uint32_t count = 0;

    gl_planner_load(planner, planner->mixes, row);
    memset(planner->listed, 0, fabric->n_switches);
    GL_FOR_EACH_MOVER (sw, state->movers) {
        gl_switch_id at = is_due(planner, state->goal, sw) ? sw : GL_NONE;
        uint32_t depth = 0;

        while (at != GL_NONE && !planner->listed[at]) {
            gl_channel_id out = gl_channel_at(fabric, at, state->goal[at]);

            planner->listed[at] = true;
            if (is_due(planner, state->goal, at))
                planner->climb[depth++] = at;
            at = out == GL_NONE ? GL_NONE : fabric->channels[out].to;
        }
        while (depth)
            planner->order[count++] = planner->climb[--depth];
    }
    return count;
}

/* Returns whether entries of working routes were passed over. */
static bool fill_row(struct gl_planner *planner, uint32_t row, bool working)
{
    struct gl_mix *mix = planner->mixes;
    uint32_t count = gl_planner_open(planner, row);
    bool checks_dependencies = !planner->rules->ignore_loops;
    bool has_flows = false, passed_over = false;

    for (uint32_t i = 0; i < count; i++) {
        gl_switch_id sw = planner->order[i];

        if (gl_mix_arrives(mix, sw) != working) {
            passed_over = true;
            continue;
        }
        if (checks_dependencies && !has_flows)
            gl_mix_add_dependencies(mix);
        has_flows = true;
        gl_mix_try(mix, sw, planner->rows[row].goal[sw], checks_dependencies);
    }
    return passed_over;
}

void gl_planner_fill(struct gl_planner *planner)
{
    for (uint32_t row = 0; row < planner->now->n_rows; row++) {
        struct gl_row_state *state = &planner->rows[row];

        state->has_more =
            state->is_open && !state->circles && fill_row(planner, row, false);
    }
    for (uint32_t row = 0; row < planner->now->n_rows; row++)
        if (planner->rows[row].has_more)
            fill_row(planner, row, true);
}

static bool is_sent(const struct gl_planner *planner, uint32_t row,
                    gl_switch_id sw)
{
    return planner->rows[row].sent[sw] !=
               gl_snapshot_row(planner->now, row)[sw] &&
           !is_frozen(planner, sw);
}

static void list_row(struct gl_planner *planner, uint32_t row,
                     struct gl_progress *progress)
{
    const struct gl_row_state *state = &planner->rows[row];
    struct gl_mix *mix = planner->mixes;
    struct gl_stage *stage = &progress->stage;

    gl_planner_load(planner, mix, row);
    GL_FOR_EACH_MOVER (sw, state->movers) {
        if (state->sent[sw] == state->goal[sw] &&
            state->sent[sw] == mix->held[sw])
            continue;

        bool broken = !gl_mix_arrives(mix, sw) && state->goal[sw] != GL_NO_PORT;

        if (is_sent(planner, row, sw))
            stage->entries[stage->n_entries++] =
                (struct gl_entry){row, sw, state->sent[sw], broken};
        if (state->sent[sw] != state->goal[sw]) {
            progress->n_left++;
            progress->n_broken += broken;
        }
    }
}

bool gl_planner_finish(struct gl_planner *planner, struct gl_progress *progress)
{
    const struct gl_snapshot *now = planner->now;
    size_t count = 0;

    for (uint32_t row = 0; row < now->n_rows; row++)
        GL_FOR_EACH_MOVER (sw, planner->rows[row].movers)
            count += is_sent(planner, row, sw);
    *progress = (struct gl_progress){
        .stage = {.entries =
                      GL_NEW(&planner->stage_memory, count, struct gl_entry),
                  .may_loop =
                      planner->rules->ignore_loops || planner->has_loop},
        .has_loop = planner->has_loop && !count};
    if (!progress->stage.entries)
        return false;
    for (uint32_t row = 0; row < now->n_rows; row++)
        if (planner->rows[row].is_open)
            list_row(planner, row, progress);
    return true;
}
