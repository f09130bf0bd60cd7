#include "search.h"

#include <string.h>

#include "base/util.h"

/* To weigh a change of these constants: bench/trial random:48x4 sls=16 stage=1
 * dead, and the same with torus:6x6 and dead back. */

/* What is left of a price after a round. */
#define FADING 0.9F

/* For a refused move that is needed, and one that would only lower a price. */
#define BLAME 1.0F
#define BLAME_ON_THE_SIDE 0.5F

/* Over the price of the route that a walk is for: what one step may add, and
 * what the walk must save. */
#define MOST_RISE 0.5
#define LEAST_GAIN 0.3

enum {
    /* In a round: for each dear route of a row, and for the row. */
    WALKS = 4,
    MOST_WALKS = 24,
    STEPS = 16,

    /* Rounds in a row that may bring nothing. */
    SEARCH_BUDGET = 20,
    SEARCH_BUDGET_AFTER_A_HALT = 4
};

/* All routes that cause a dependency or, with none, the one from a switch. */
struct victim {
    uint32_t dependency, row;
    gl_switch_id from;
    uint64_t weight; /* 0 if there is no victim. */
};

struct search {
    struct gl_ledger *ledger;
    uint32_t n_switches;
    uint64_t random, harm;
    int64_t last_effort; /* For walks.  The rest is kept for halting. */
    bool needs_goal;
    bool seeks_goal; /* Else only broken routes press for their ports. */
    struct victim victim;

    /* The row at hand. */
    uint32_t row;
    uint8_t *ports;
    const uint8_t *goal;
    bool *is_refused;
    gl_switch_id *dear;
};

static bool turn_to(struct search *search, uint32_t row)
{
    const struct gl_row_state *state = &search->ledger->planner->rows[row];

    search->row = row;
    search->ports = gl_ledger_row(search->ledger, row);
    search->goal = state->goal;
    return state->is_open &&
           memcmp(search->ports, state->goal, search->n_switches) != 0;
}

/* A row that has reached the goal stays there. */
#define FOR_EACH_OPEN_ROW(SEARCH)                                              \
    for (uint32_t row = 0; row < (SEARCH)->ledger->planner->now->n_rows;       \
         row++)                                                                \
        if (turn_to(SEARCH, row))

static gl_switch_id beyond(const struct search *search, const uint8_t *ports,
                           gl_switch_id sw)
{
    const struct gl_fabric *fabric = search->ledger->fabric;
    gl_channel_id out = gl_channel_at(fabric, sw, ports[sw]);

    return out == GL_NONE ? GL_NONE : fabric->channels[out].to;
}

static bool is_astray(const struct search *search, gl_switch_id sw)
{
    return search->ports[sw] != search->goal[sw];
}

static bool is_broken(const struct search *search, gl_switch_id sw)
{
    return search->goal[sw] != GL_NO_PORT &&
           gl_ledger_hops(search->ledger, search->row, sw, GL_NONE) == GL_NONE;
}

static bool move(const struct search *search, gl_switch_id sw, uint8_t port)
{
    gl_ledger_list_branch(search->ledger, search->row, sw);
    return gl_ledger_move(search->ledger, search->row, port);
}

static uint64_t weigh_branch(const struct search *search, gl_switch_id top)
{
    struct gl_ledger *ledger = search->ledger;
    uint64_t weight = 0;

    gl_ledger_list_branch(ledger, search->row, top);
    for (uint32_t i = 0; i < ledger->n_branch; i++)
        weight += gl_weight_of_route(ledger, search->row, ledger->branch[i]);
    return weight;
}

static void consider(struct victim *lightest, struct victim victim)
{
    if (victim.weight &&
        (!lightest->weight || victim.weight < lightest->weight))
        *lightest = victim;
}

/* Of the latest refusal.  Returns the lightest dependency it has blamed. */
static struct victim blame_cycle(const struct search *search, float blame)
{
    struct gl_ledger *ledger = search->ledger;
    struct victim lightest = {0};

    gl_ledger_list_cycle(ledger);
    for (uint32_t i = 0; i < ledger->n_route; i++) {
        struct gl_dependency *dependency =
            &ledger->dependencies[ledger->route[i]];

        if (dependency->stays || !dependency->weight)
            continue;
        dependency->price += blame / (float)dependency->weight;
        consider(&lightest, (struct victim){ledger->route[i],
                                            .weight = dependency->weight});
    }
    return lightest;
}

/* Whether the route of 'from' comes to 'top' otherwise than in the goal. */
static bool is_stranger(const struct search *search, gl_switch_id from,
                        gl_switch_id top)
{
    while (from != top && !is_astray(search, from))
        from = beyond(search, search->ports, from);
    return from != top;
}

/* After a refusal.  The goal has no loop, so if none of the cycle's
 * dependencies is to blame, another route in the branch is. */
static void blame_refusal(struct search *search)
{
    struct gl_ledger *ledger = search->ledger;
    gl_switch_id top = ledger->branch[0], from = ledger->refused_sender;
    struct victim lightest = blame_cycle(search, BLAME);

    consider(&search->victim, lightest);
    for (uint32_t i = 1; !lightest.weight && i < ledger->n_branch &&
                         !is_stranger(search, from, top);
         i++)
        from = ledger->branch[i];
    if (is_stranger(search, from, top))
        consider(&search->victim, (struct victim){0, search->row, from,
                                                  weigh_branch(search, from)});
}

/* Gives a route its path in the goal from the far end on, as far as it fits. */
static bool press_for(struct search *search, gl_switch_id sw)
{
    gl_switch_id next = beyond(search, search->goal, sw);

    search->ledger->effort--;
    if (search->is_refused[sw])
        return false;
    search->is_refused[sw] = next != GL_NONE && !press_for(search, next);
    if (search->is_refused[sw] || !is_astray(search, sw))
        return !search->is_refused[sw];
    search->is_refused[sw] = !move(search, sw, search->goal[sw]);
    if (search->is_refused[sw])
        blame_refusal(search);
    return !search->is_refused[sw];
}

static void press(struct search *search)
{
    struct gl_ledger *ledger = search->ledger;
    uint32_t n_kept = 0;

    search->victim = (struct victim){0};
    for (uint32_t i = 0; i < ledger->n_reserved; i++) {
        if (gl_ledger_fix(ledger, ledger->reserved[i]))
            continue;
        consider(&search->victim, blame_cycle(search, BLAME));
        ledger->reserved[n_kept++] = ledger->reserved[i];
    }
    ledger->n_reserved = n_kept;
    FOR_EACH_OPEN_ROW (search) {
        memset(search->is_refused, 0, search->n_switches);
        for (gl_switch_id sw = 0; ledger->effort > 0 && sw < search->n_switches;
             sw++)
            if (search->seeks_goal ? is_astray(search, sw)
                                   : is_broken(search, sw))
                press_for(search, sw);
    }
}

static double price_of_route(const struct search *search, gl_switch_id from)
{
    struct gl_ledger *ledger = search->ledger;
    double price = 0;

    gl_ledger_list_route(ledger, search->row, search->ports, from);
    for (uint32_t i = 0; i < ledger->n_route; i++)
        price += ledger->dependencies[ledger->route[i]].price;
    return price;
}

/* Of the listed branch, if its top had 'port'. */
static double price_of_branch(const struct search *search, uint8_t port)
{
    struct gl_ledger *ledger = search->ledger;
    uint8_t *entry = &search->ports[ledger->branch[0]], held = *entry;
    double price = 0;

    *entry = port;
    for (uint32_t i = 0; i < ledger->n_branch; i++)
        price += price_of_route(search, ledger->branch[i]);
    *entry = held;
    return price;
}

static const struct gl_channel *any_way(struct search *search, gl_switch_id sw)
{
    const struct gl_fabric *fabric = search->ledger->fabric;
    const gl_channel_id *first = &fabric->first_out[sw];

    return &fabric->channels[first[0] + gl_random_below(&search->random,
                                                        first[1] - first[0])];
}

/* From a switch on or near a route that arrives. */
static const struct gl_channel *any_way_near(struct search *search,
                                             gl_switch_id sw)
{
    uint32_t hops = gl_ledger_hops(search->ledger, search->row, sw, GL_NONE);

    for (hops = gl_random_below(&search->random, hops); hops > 0; hops--)
        sw = beyond(search, search->ports, sw);
    while (gl_random(&search->random) & 1)
        sw = any_way(search, sw)->to;
    return any_way(search, sw);
}

/* Returns what it adds to the row's price; 0 if it is not taken. */
static double try_way(struct search *search, const struct gl_channel *way,
                      double most_rise)
{
    struct gl_ledger *ledger = search->ledger;
    uint8_t held = search->ports[way->from];

    if (way->from_port == held || is_broken(search, way->from) ||
        gl_ledger_hops(ledger, search->row, way->to, way->from) >=
            GL_MAX_PATH_HOPS)
        return 0;
    gl_ledger_list_branch(ledger, search->row, way->from);

    double rise =
        price_of_branch(search, way->from_port) - price_of_branch(search, held);

    if (rise > most_rise)
        return 0;
    if (gl_ledger_move(ledger, search->row, way->from_port))
        return rise;
    if (rise < 0)
        blame_cycle(search, BLAME_ON_THE_SIDE);
    return 0;
}

/* A few random moves, which stay only if they pay together.  One alone seldom
 * does: a neighbour has to turn round first, or a child to leave. */
static void walk_for(struct search *search, gl_switch_id from)
{
    uint32_t mark = search->ledger->n_moves;
    double price = price_of_route(search, from), rise = 0;

    for (unsigned step = 0; price > 0 && step < STEPS; step++) {
        rise += try_way(search, any_way_near(search, from), MOST_RISE * price);
        if (rise < -LEAST_GAIN * price)
            return;
    }
    gl_ledger_undo(search->ledger, mark);
}

static void give_way(struct search *search)
{
    uint32_t n_dear = 0;

    for (gl_switch_id sw = 0; sw < search->n_switches; sw++)
        if (price_of_route(search, sw) > 0 && !is_broken(search, sw))
            search->dear[n_dear++] = sw;
    for (unsigned i = 0; i < GL_MIN(WALKS * n_dear, MOST_WALKS); i++)
        walk_for(search,
                 search->dear[gl_random_below(&search->random, n_dear)]);
}

static void negotiate(struct search *search)
{
    struct gl_ledger *ledger = search->ledger;

    for (uint32_t id = 1; id < ledger->n_dependencies; id++)
        ledger->dependencies[id].price *= FADING;
    ledger->effort -= ledger->n_dependencies;
    press(search);
    FOR_EACH_OPEN_ROW (search)
        if (ledger->effort > search->last_effort)
            give_way(search);
    gl_ledger_release(ledger);
}

/* What leads nowhere is in the way for nothing. */
static void clear_broken_routes(struct search *search)
{
    FOR_EACH_OPEN_ROW (search)
        for (gl_switch_id sw = 0; sw < search->n_switches; sw++)
            if (search->ports[sw] != GL_NO_PORT && is_astray(search, sw) &&
                gl_ledger_hops(search->ledger, row, sw, GL_NONE) == GL_NONE)
                move(search, sw, GL_NO_PORT);
    gl_ledger_release(search->ledger);
}

static bool is_victim(const struct search *search, gl_switch_id from)
{
    struct gl_ledger *ledger = search->ledger;
    const struct victim *victim = &search->victim;

    if (!victim->dependency)
        return victim->row == search->row && victim->from == from;
    gl_ledger_list_route(ledger, search->row, search->ports, from);
    for (uint32_t i = 0; i < ledger->n_route; i++)
        if (ledger->route[i] == victim->dependency)
            return true;
    return false;
}

/* Returns whether anything has changed. */
static bool halt_lightest(struct search *search)
{
    uint32_t mark = search->ledger->n_moves;

    search->seeks_goal = search->needs_goal;
    press(search);
    gl_ledger_release(search->ledger);
    FOR_EACH_OPEN_ROW (search) {
        for (gl_switch_id sw = 0;
             search->victim.weight && sw < search->n_switches; sw++) {
            if (!is_victim(search, sw))
                continue;
            search->harm +=
                is_broken(search, sw) ? 0 : weigh_branch(search, sw);
            move(search, sw, GL_NO_PORT);
        }
    }
    clear_broken_routes(search);
    return search->ledger->n_moves > mark;
}

struct stock {
    uint64_t n_left, n_broken;
    uint32_t n_reserved, n_moves;
};

static struct stock take_stock(struct search *search)
{
    struct stock stock = {.n_reserved = search->ledger->n_reserved,
                          .n_moves = search->ledger->n_moves};

    FOR_EACH_OPEN_ROW (search) {
        for (gl_switch_id sw = 0; sw < search->n_switches; sw++) {
            stock.n_left += is_astray(search, sw);
            stock.n_broken += is_broken(search, sw);
        }
    }
    return stock;
}

static bool is_whole(struct stock stock)
{
    return !stock.n_broken && !stock.n_reserved;
}

/* Until so many rounds have brought nothing.  Goes back to the best state, and
 * returns it.  A reserved dependency that is made cannot be taken back. */
static struct stock negotiate_while_it_helps(struct search *search,
                                             unsigned budget)
{
    struct stock best = take_stock(search);

    for (unsigned n_futile = 0; n_futile < budget &&
                                search->ledger->effort > 0 &&
                                (best.n_left || best.n_reserved);) {
        search->seeks_goal = search->needs_goal || !best.n_broken;
        if (is_whole(best) && !search->needs_goal)
            budget = SEARCH_BUDGET;
        negotiate(search);

        struct stock now = take_stock(search);
        bool gains = now.n_reserved < best.n_reserved ||
                     now.n_broken < best.n_broken ||
                     (search->seeks_goal && now.n_left < best.n_left);

        best = gains ? now : best;
        n_futile = gains ? 0 : n_futile + 1;
        if (!gains && search->ledger->effort <= search->last_effort)
            break;
    }
    gl_ledger_undo(search->ledger, best.n_moves);
    gl_ledger_release(search->ledger);
    return best;
}

static bool suffices(struct stock stock, enum gl_need need)
{
    return need == GL_NEEDS_WHOLE_ROUTES ? is_whole(stock) : !stock.n_left;
}

struct gl_search_result
gl_search_schedule(struct gl_ledger *ledger,
                   const struct gl_schedule_rules *rules, uint64_t seed)
{
    uint32_t n = ledger->fabric->n_switches;
    struct search search = {ledger,
                            n,
                            seed,
                            .last_effort =
                                rules->may_halt ? ledger->effort / 2 : 0,
                            .needs_goal = rules->need == GL_NEEDS_THE_GOAL,
                            .is_refused = GL_NEW(&ledger->memory, n, bool),
                            .dear = GL_NEW(&ledger->memory, n, gl_switch_id)};

    if (ledger->effort <= 0 || !gl_ledger_reserve_tree(ledger, rules->tree))
        return (struct gl_search_result){.n_left = GL_NO_SCHEDULE};
    clear_broken_routes(&search);

    struct stock stock = negotiate_while_it_helps(&search, SEARCH_BUDGET);

    while (!suffices(stock, rules->need) && rules->may_halt &&
           ledger->effort > 0 && halt_lightest(&search))
        stock = negotiate_while_it_helps(&search, SEARCH_BUDGET_AFTER_A_HALT);
    if (!suffices(stock, rules->need))
        return (struct gl_search_result){.n_left = GL_NO_SCHEDULE};
    return (struct gl_search_result){stock.n_moves, search.harm, stock.n_left};
}
