#include "stages_routes.h"

void gl_route_sorter_init(struct gl_route_sorter *sorter,
                          const struct gl_snapshot *now, const uint8_t *goal,
                          struct gl_row_in_transit *rows,
                          struct gl_arena *memory)
{
    uint32_t n = now->fabric->n_switches;

    *sorter = (struct gl_route_sorter){now,
                                       goal,
                                       rows,
                                       GL_NEW(memory, n, gl_switch_id),
                                       GL_NEW(memory, n, bool),
                                       !goal,
                                       memory};
    if (sorter->everyone)
        memset(sorter->everyone, true, n);
}

/* Whether both ports of these switches are those in the goal. */
static bool are_final(const struct gl_route_sorter *sorter, uint32_t number,
                      gl_switch_id first, uint32_t count)
{
    const uint8_t *const *ports = sorter->rows[number].ports;
    size_t at = (size_t)number * sorter->now->fabric->n_switches + first;

    return !count || (sorter->goal && sorter->rows[number].to &&
                      !memcmp(ports[0] + first, sorter->goal + at, count) &&
                      (ports[1] == ports[0] ||
                       !memcmp(ports[1] + first, sorter->goal + at, count)));
}

static bool record_holds(const struct gl_route_sorter *sorter, uint32_t number)
{
    const struct gl_row_in_transit *row = &sorter->rows[number];
    uint32_t n = sorter->now->fabric->n_switches;

    for (gl_switch_id first = 0, end;
         row->is_moving != sorter->everyone && first < n; first = end + 1) {
        end = gl_next_moving(row, first, n);
        if (!are_final(sorter, number, first, end - first))
            return false;
    }
    return true;
}

/* Marks the switches whose routes pass an entry that is not final. */
static const bool *find_moving(struct gl_route_sorter *sorter, uint32_t number)
{
    const struct gl_fabric *fabric = sorter->now->fabric;
    const uint8_t *const *ports = sorter->rows[number].ports;
    uint32_t n = fabric->n_switches, count = 0;

    if (sorter->moves_whole_rows || !sorter->rows[number].to)
        return sorter->everyone;

    const uint8_t *goal = sorter->goal + (size_t)number * n;
    bool *is_moving = GL_NEW(sorter->memory, n, bool);

    for (gl_switch_id sw = 0; is_moving && sw < n; sw++)
        if (ports[0][sw] != goal[sw] || ports[1][sw] != goal[sw])
            is_moving[sorter->queue[count++] = sw] = true;
    for (uint32_t i = 0; i < count && count < n; i++)
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sorter->queue[i]) {
            gl_switch_id sender = fabric->channels[ch].to;

            if (!is_moving[sender] &&
                goal[sender] == fabric->channels[ch].to_port)
                is_moving[sorter->queue[count++] = sender] = true;
        }
    return is_moving;
}

/* An update that has touched a recorded route will do so again. */
void gl_sort_routes(struct gl_route_sorter *sorter,
                    struct gl_loop_search *search)
{
    const struct gl_snapshot *now = sorter->now;

    for (uint32_t number = 0; number < now->n_rows; number++)
        if (sorter->rows[number].is_recorded && !record_holds(sorter, number)) {
            gl_erase_record(search);
            sorter->moves_whole_rows = true;
        }
    for (uint32_t number = 0; number < now->n_rows; number++) {
        struct gl_row_in_transit *row = &sorter->rows[number];

        if (row->is_recorded && !row->is_moving)
            continue;
        row->has_arrived =
            are_final(sorter, number, 0, now->fabric->n_switches);
        if (!row->is_recorded)
            row->is_moving =
                row->has_arrived ? NULL : find_moving(sorter, number);
    }
}
