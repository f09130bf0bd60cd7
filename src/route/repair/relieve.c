/* Takes load off the busiest wires, by moving switches whose paths cross them.
 */
#include "base/util.h"
#include "route/balance/cost.h"
#include "wires.h"

/* Of a path that needs new turns. */
#define NEW_TURNS_PRICE 1.2F
#define THRIFTY_PRICE 4.0F

/* A pass aims this far below the peak.  One that ends above the second figure
 * is the last. */
#define STEP 0.9F
#define STANDSTILL 0.99F

/* From this share of the peak on, a wire costs more than a detour. */
#define STEEPNESS 0.8F

enum { MOST_PASSES = 12, MOST_FUTILE_ROWS = 64 };
#define RELIEF_EFFORT 0.25F

struct relief {
    struct gl_wires *wires;
    const struct gl_forest *rows;
    bool *has_left; /* By switch: its path no longer crosses the wire. */
    uint32_t next_row;
};

/* Only off the busy wire: joining another part of the branch would outdate that
 * part's sums. */
static bool move_switch(struct gl_wires *wires, const struct gl_tree *row,
                        gl_switch_id sw, const struct gl_wire *busy)
{
    float flow = wires->flow[sw];

    if (flow <= 0)
        return false;

    unsigned hops = gl_add_flow(wires, row, sw, -flow);
    const struct gl_request request = {
        .sw = sw,
        .flow = flow,
        .needs = wires->needs[sw],
        .most_hops = hops + 2,
        .most_price = gl_price_of_path(wires, row, sw, flow) - GL_CLEAR_GAIN,
        .new_turns_price = wires->is_retry ? THRIFTY_PRICE : NEW_TURNS_PRICE,
        .shunned = busy,
        .favourite = GL_NO_PORT};
    bool moved = gl_choose_port(wires, row, &request);

    gl_add_flow(wires, row, sw, flow);
    return moved;
}

/* Returns whether anything moved. */
static bool relieve_row(struct relief *work, const struct gl_tree *row,
                        const struct gl_wire *busy, float goal)
{
    struct gl_wires *wires = work->wires;
    uint32_t count = gl_list_branch(wires, row, busy->from, 0);
    double load = busy->load;

    gl_sum_branch(wires, row, count);
    work->has_left[busy->to] = false;
    for (uint32_t i = 0; i < count && gl_usage(busy) > goal; i++) {
        gl_switch_id sw = wires->branch[i];

        work->has_left[sw] = work->has_left[gl_wire_from(wires, row, sw)->to] ||
                             move_switch(wires, row, sw, busy);
    }
    return busy->load < load;
}

static void relieve_wire(struct relief *work, const struct gl_wire *busy,
                         float goal)
{
    const struct gl_forest *rows = work->rows;
    unsigned n_futile = 0;

    for (uint32_t i = 0; i < rows->n_trees && gl_usage(busy) > goal &&
                         work->wires->effort > 0 && n_futile < MOST_FUTILE_ROWS;
         i++) {
        const struct gl_tree *row = &rows->trees[work->next_row];

        if (++work->next_row == rows->n_trees)
            work->next_row = 0;
        work->wires->effort--;
        if (row->weight > 0 && row->exits[busy->from] == busy->port)
            n_futile = relieve_row(work, row, busy, goal) ? 0 : n_futile + 1;
    }
}

static float peak_usage(const struct gl_wires *wires)
{
    float peak = 0;

    for (gl_channel_id ch = 0; ch < wires->before->n_channels; ch++)
        peak = GL_MAX(peak, gl_usage(&wires->all[ch]));
    return peak;
}

bool gl_relieve(struct gl_wires *wires, const struct gl_forest *rows)
{
    const struct gl_fabric *before = wires->before;
    struct relief work = {
        .wires = wires,
        .rows = rows,
        .has_left = GL_NEW(&wires->run->memory, before->n_switches, bool)};
    float overload = (float)GL_OVERLOAD / wires->per_peak,
          peak = peak_usage(wires);

    if (!work.has_left)
        return false;
    gl_renew_wire_effort(wires, RELIEF_EFFORT);
    for (unsigned pass = 0; pass < MOST_PASSES && peak > overload; pass++) {
        float goal = GL_MAX(overload, STEP * peak),
              standstill = STANDSTILL * peak;

        wires->per_peak = 1 / GL_MAX(overload, peak * STEEPNESS);
        for (uint32_t i = 0; i < before->n_channels; i++) {
            gl_channel_id ch = wires->is_retry ? before->n_channels - 1 - i : i;

            relieve_wire(&work, &wires->all[ch], goal);
        }
        peak = peak_usage(wires);
        if (peak > standstill)
            break;
    }
    return true;
}
