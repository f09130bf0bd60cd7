#include "ledger.h"

#include <string.h>

#include "base/util.h"

enum { WEIGHT_OF_A_HOST = 16, FIRST_ROOM = 1024 };

/* Returns 'array', or a copy with twice the room if it is full, or NULL. */
static void *with_room(struct gl_ledger *ledger, void *array, uint32_t count,
                       uint32_t *room, size_t size)
{
    if (count < *room)
        return array;

    void *larger = gl_arena_reserve(&ledger->memory, 2 * (size_t)count, size);

    if (!larger) {
        ledger->effort = 0;
        return NULL;
    }
    *room *= 2;
    return memcpy(larger, array, count * size);
}

static size_t place_of(const struct gl_ledger *ledger, gl_channel_id from,
                       unsigned vl, gl_channel_id to)
{
    const struct gl_ranked_cdg *graph = &ledger->planner->graph;

    return gl_dependency_at(graph, vl,
                            graph->first_turn[from] +
                                ledger->fabric->channels[to].from_port);
}

/* Returns 0 if memory runs out. */
static uint32_t number_of_dependency(struct gl_ledger *ledger,
                                     gl_channel_id from, unsigned vl,
                                     gl_channel_id to, unsigned to_vl)
{
    size_t at = place_of(ledger, from, vl, to);
    uint32_t id = ledger->first_dependency[at];

    while (id && ledger->dependencies[id].to_vl != to_vl)
        id = ledger->dependencies[id].next;
    if (id)
        return id;

    struct gl_dependency *dependencies =
        with_room(ledger, ledger->dependencies, ledger->n_dependencies,
                  &ledger->room_for_dependencies, sizeof(*dependencies));
    bool is_fixed = ledger->fixed[at] >> to_vl & 1;

    if (!dependencies)
        return 0;
    ledger->dependencies = dependencies;
    dependencies[ledger->n_dependencies] =
        (struct gl_dependency){from,
                               to,
                               (uint8_t)vl,
                               (uint8_t)to_vl,
                               .stays = is_fixed,
                               .is_fixed = is_fixed,
                               .next = ledger->first_dependency[at]};
    return ledger->first_dependency[at] = ledger->n_dependencies++;
}

static void list_dependency(struct gl_ledger *ledger, gl_channel_id from,
                            unsigned vl, gl_channel_id to, unsigned to_vl)
{
    uint32_t id = number_of_dependency(ledger, from, vl, to, to_vl);

    ledger->route[ledger->n_route] = id;
    ledger->n_route += id != 0;
}

static void list_flow(struct gl_ledger *ledger, const struct gl_lane_map *map,
                      const uint8_t *ports, gl_channel_id in)
{
    const struct gl_fabric *fabric = ledger->fabric;
    const size_t *first_turn = ledger->planner->graph.first_turn;

    for (unsigned vls = map->first_vls[in]; vls;) {
        gl_switch_id sw = fabric->channels[in].to;
        gl_channel_id out = gl_channel_at(fabric, sw, ports[sw]);
        unsigned onward = out == GL_NONE
                              ? GL_DROP_VL
                              : map->vl_of_turn[first_turn[in] + ports[sw]];

        if (onward == GL_DROP_VL)
            return;
        GL_FOR_EACH_BIT (vl, vls)
            list_dependency(ledger, in, vl, out, onward);
        vls = 1U << onward;
        in = out;
    }
}

void gl_ledger_list_route(struct gl_ledger *ledger, uint32_t row,
                          const uint8_t *ports, gl_switch_id from)
{
    const struct gl_planner *planner = ledger->planner;
    const struct gl_ranked_cdg *graph = &planner->graph;
    gl_channel_id first = gl_channel_at(ledger->fabric, from, ports[from]);
    unsigned sls = gl_sls_sent(planner->now, from, planner->rows[row].to);

    ledger->n_route = 0;
    for (unsigned i = 0; first != GL_NONE && i < graph->n_maps; i++)
        if (graph->maps[i].sls & sls)
            list_flow(ledger, &graph->maps[i], ports, first);
    ledger->effort -= ledger->n_route + 1;
}

void gl_ledger_list_cycle(struct gl_ledger *ledger)
{
    const struct gl_ranked_cdg *graph = &ledger->planner->graph;
    uint32_t n = ledger->fabric->n_channels;

    ledger->n_route = 0;
    for (uint32_t i = 1; i < graph->cycle_length; i++)
        list_dependency(ledger, graph->found[i - 1] % n,
                        graph->found[i - 1] / n, graph->found[i] % n,
                        graph->found[i] / n);
}

void gl_ledger_list_branch(struct gl_ledger *ledger, uint32_t row,
                           gl_switch_id top)
{
    const struct gl_fabric *fabric = ledger->fabric;
    const uint8_t *ports = gl_ledger_row(ledger, row);

    ledger->branch[0] = top;
    ledger->n_branch = 1;
    for (uint32_t i = 0; i < ledger->n_branch; i++)
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, ledger->branch[i])
            if (ports[fabric->channels[ch].to] == fabric->channels[ch].to_port)
                ledger->branch[ledger->n_branch++] = fabric->channels[ch].to;
    ledger->effort -= ledger->n_branch;
}

uint32_t gl_ledger_hops(struct gl_ledger *ledger, uint32_t row,
                        gl_switch_id from, gl_switch_id shunned)
{
    const struct gl_end *to = ledger->planner->rows[row].to;
    const uint8_t *ports = gl_ledger_row(ledger, row);

    for (uint32_t hops = 0; from != shunned; hops++) {
        gl_channel_id out = gl_channel_at(ledger->fabric, from, ports[from]);

        ledger->effort--;
        if (out == GL_NONE)
            return to && to->sw == from && to->port == ports[from] ? hops
                                                                   : GL_NONE;
        from = ledger->fabric->channels[out].to;
    }
    return GL_NONE;
}

uint32_t gl_weight_of_route(const struct gl_ledger *ledger, uint32_t row,
                            gl_switch_id from)
{
    const struct gl_end *to = ledger->planner->rows[row].to;
    uint32_t n_hosts = ledger->fabric->switches[from].n_hosts;

    return 1 + (to && to->port ? WEIGHT_OF_A_HOST * n_hosts : 0);
}

static uint16_t *word_of(const struct gl_ledger *ledger,
                         const struct gl_dependency *dependency)
{
    return &ledger->planner->graph.dependencies[place_of(
        ledger, dependency->from, dependency->vl, dependency->to)];
}

static bool admit(struct gl_ledger *ledger,
                  const struct gl_dependency *dependency)
{
    struct gl_ranked_cdg *graph = &ledger->planner->graph;
    uint16_t *word = word_of(ledger, dependency),
             bit = (uint16_t)(1U << dependency->to_vl);

    if (*word & bit)
        return true;

    bool fits = gl_ranked_cdg_admits(graph, dependency->from, dependency->vl,
                                     dependency->to, dependency->to_vl);

    ledger->effort -= (int64_t)graph->n_steps;
    graph->n_steps = 0;
    *word |= fits ? bit : 0;
    return fits;
}

static void free_if_idle(const struct gl_ledger *ledger,
                         const struct gl_dependency *dependency)
{
    if (!dependency->weight && !dependency->is_fixed && !dependency->is_left)
        *word_of(ledger, dependency) &= (uint16_t) ~(1U << dependency->to_vl);
}

bool gl_ledger_fix(struct gl_ledger *ledger, uint32_t dependency)
{
    return ledger->dependencies[dependency].is_fixed =
               admit(ledger, &ledger->dependencies[dependency]);
}

void gl_ledger_release(struct gl_ledger *ledger)
{
    while (ledger->first_left) {
        struct gl_dependency *dependency =
            &ledger->dependencies[ledger->first_left];

        ledger->first_left = dependency->next_left;
        dependency->is_left = false;
        free_if_idle(ledger, dependency);
    }
    ledger->has_released = true;
}

static void add_route(struct gl_ledger *ledger, uint32_t row, gl_switch_id from)
{
    gl_ledger_list_route(ledger, row, gl_ledger_row(ledger, row), from);
    for (uint32_t i = 0; i < ledger->n_route; i++)
        ledger->dependencies[ledger->route[i]].weight +=
            gl_weight_of_route(ledger, row, from);
}

/* Of the first 'count' switches of the branch. */
static void remove_routes(struct gl_ledger *ledger, uint32_t row,
                          uint32_t count, bool frees)
{
    for (const gl_switch_id *from = ledger->branch;
         from < ledger->branch + count; from++) {
        gl_ledger_list_route(ledger, row, gl_ledger_row(ledger, row), *from);
        for (uint32_t i = 0; i < ledger->n_route; i++) {
            struct gl_dependency *dependency =
                &ledger->dependencies[ledger->route[i]];

            dependency->weight -= gl_weight_of_route(ledger, row, *from);
            if (frees) {
                free_if_idle(ledger, dependency);
            } else if (!dependency->weight && !dependency->is_left) {
                dependency->is_left = true;
                dependency->next_left = ledger->first_left;
                ledger->first_left = ledger->route[i];
            }
        }
    }
}

/* Returns how many routes of the branch it has added, the last perhaps with
 * dependencies that were refused. */
static uint32_t admit_routes(struct gl_ledger *ledger, uint32_t row)
{
    ledger->refused_sender = GL_NONE;
    for (uint32_t count = 0; count < ledger->n_branch; count++) {
        add_route(ledger, row, ledger->branch[count]);
        for (uint32_t i = 0; i < ledger->n_route; i++) {
            if (!admit(ledger, &ledger->dependencies[ledger->route[i]])) {
                ledger->refused_sender = ledger->branch[count];
                return count + 1;
            }
        }
    }
    return ledger->n_branch;
}

static bool shift(struct gl_ledger *ledger, uint32_t row, uint8_t port,
                  bool frees)
{
    uint8_t *entry = &gl_ledger_row(ledger, row)[ledger->branch[0]];
    uint8_t old_port = *entry;

    *entry = port;

    uint32_t n_added = admit_routes(ledger, row);
    bool fits = ledger->refused_sender == GL_NONE;

    if (!fits)
        remove_routes(ledger, row, n_added, true);
    *entry = old_port;
    if (!fits)
        return false;
    remove_routes(ledger, row, ledger->n_branch, frees);
    *entry = port;
    return true;
}

bool gl_ledger_move(struct gl_ledger *ledger, uint32_t row, uint8_t port)
{
    gl_switch_id sw = ledger->branch[0];
    struct gl_move_made move = {row,
                                sw,
                                port,
                                gl_ledger_row(ledger, row)[sw],
                                port == GL_NO_PORT &&
                                    gl_ledger_hops(ledger, row, sw, GL_NONE) !=
                                        GL_NONE,
                                ledger->has_released};
    struct gl_move_made *moves =
        with_room(ledger, ledger->moves, ledger->n_moves,
                  &ledger->room_for_moves, sizeof(move));

    ledger->refused_sender = sw;
    ledger->planner->graph.cycle_length = 0;
    if (!moves)
        return false;
    ledger->moves = moves;
    if (!shift(ledger, row, port, false))
        return false;
    moves[ledger->n_moves++] = move;
    ledger->has_released = false;
    return true;
}

void gl_ledger_undo(struct gl_ledger *ledger, uint32_t mark)
{
    /* With dependencies missing, a move back could be refused. */
    while (ledger->n_moves > mark && !ledger->memory.failed) {
        struct gl_move_made move = ledger->moves[--ledger->n_moves];

        gl_ledger_list_branch(ledger, move.row, move.sw);
        shift(ledger, move.row, move.old_port, true);
        if (move.follows_release)
            gl_ledger_release(ledger);
    }
}

static void enter_row(struct gl_ledger *ledger, uint32_t row)
{
    for (gl_switch_id from = 0; from < ledger->fabric->n_switches; from++) {
        add_route(ledger, row, from);
        gl_ledger_list_route(ledger, row, ledger->planner->rows[row].goal,
                             from);
        for (uint32_t i = 0; i < ledger->n_route; i++)
            ledger->dependencies[ledger->route[i]].stays = true;
    }
}

bool gl_ledger_init(struct gl_ledger *ledger, struct gl_planner *planner,
                    int64_t effort)
{
    const struct gl_snapshot *now = planner->now;
    const struct gl_ranked_cdg *graph = &planner->graph;
    struct gl_arena *memory = &ledger->memory;
    size_t n = now->fabric->n_switches;
    size_t n_places = gl_dependency_at(graph, graph->n_vls, 0);

    *ledger = (struct gl_ledger){planner,
                                 now->fabric,
                                 .n_dependencies = 1,
                                 .effort = effort,
                                 .room_for_dependencies = FIRST_ROOM,
                                 .room_for_moves = FIRST_ROOM};
    ledger->ports = GL_COPY(memory, n * now->n_rows, now->ports);
    ledger->dependencies = GL_NEW(memory, FIRST_ROOM, struct gl_dependency);
    ledger->moves = GL_NEW(memory, FIRST_ROOM, struct gl_move_made);
    ledger->route = GL_NEW(memory,
                           graph->n_maps * (n + graph->n_vls) +
                               (size_t)graph->n_vls * now->fabric->n_channels,
                           uint32_t);
    ledger->branch = GL_NEW(memory, n, gl_switch_id);
    ledger->first_dependency = GL_NEW(memory, n_places, uint32_t);
    ledger->fixed = GL_COPY(memory, n_places, planner->settled);
    if (memory->failed)
        return false;
    gl_add_multicast_dependencies(graph, now->multicast, now->multicast_sls,
                                  ledger->fixed);
    for (uint32_t row = 0; row < now->n_rows; row++)
        if (planner->rows[row].is_open && ledger->effort > 0)
            enter_row(ledger, row);
    return !memory->failed;
}

static void reserve_from(struct gl_ledger *ledger, const uint16_t *dependencies,
                         gl_channel_id in, unsigned vl)
{
    const struct gl_fabric *fabric = ledger->fabric;

    GL_FOR_EACH_OUT_CHANNEL (out, fabric, fabric->channels[in].to) {
        GL_FOR_EACH_BIT (to_vl, dependencies[place_of(ledger, in, vl, out)]) {
            uint32_t id = number_of_dependency(ledger, in, vl, out, to_vl);

            ledger->dependencies[id].stays = true;
            ledger->reserved[ledger->n_reserved++] = id;
        }
    }
}

bool gl_ledger_reserve_tree(struct gl_ledger *ledger, const bool *in_tree)
{
    const struct gl_ranked_cdg *graph = &ledger->planner->graph;
    size_t n_places = gl_dependency_at(graph, graph->n_vls, 0), count = 0;
    uint16_t *dependencies = GL_NEW(&ledger->memory, n_places, uint16_t);

    if (!dependencies)
        return false;
    gl_add_multicast_dependencies(
        graph, in_tree, ledger->planner->now->multicast_sls, dependencies);
    for (size_t at = 0; at < n_places; at++) {
        dependencies[at] &= (uint16_t)~ledger->fixed[at];
        count += (size_t)__builtin_popcount(dependencies[at]);
    }
    ledger->reserved = GL_NEW(&ledger->memory, count, uint32_t);
    for (unsigned vl = 0; ledger->reserved && vl < graph->n_vls; vl++)
        for (gl_channel_id in = 0; in < ledger->fabric->n_channels; in++)
            reserve_from(ledger, dependencies, in, vl);
    return !ledger->memory.failed;
}
