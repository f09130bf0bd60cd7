/* The spanning forest.  Multicast travels on it, and a switch with no other
 * way to a destination escapes along it. */
#include <string.h>

#include "base/util.h"
#include "run.h"
#include "span.h"

static gl_states span_states(const struct gl_run *run)
{
    const struct gl_layers *layers = run->layers;

    return layers->colour ? gl_first_layers(layers->n_states)
                          : run->span_layers;
}

gl_states gl_span_states(const struct gl_run *run, gl_arc_id in, gl_arc_id out)
{
    return run->spans[in] && run->spans[out] &&
                   out != run->graph->arcs[in].reverse
               ? span_states(run)
               : 0;
}

static void set_span(struct gl_run *run, gl_arc_id arc)
{
    run->spans[arc] = run->spans[run->graph->arcs[arc].reverse] = true;
}

/* Lower is better.  In a tree the root is the best-cabled leaf: all valleys
 * then lie in one switch, where they close no cycle. */
static uint64_t unfitness_as_root(const struct gl_graph *graph, gl_switch_id sw)
{
    const uint8_t *hops = gl_hops_to(graph->hops, sw);
    uint64_t distance = 0;

    for (gl_switch_id other = 0; other < graph->n_switches; other++)
        distance += hops[other];
    if (graph->shape->kind != GL_SHAPE_TREE)
        return distance;

    uint64_t degree = graph->first_arc[sw + 1] - graph->first_arc[sw];

    return (uint64_t)graph->shape->level[sw] << 48 |
           (uint64_t)!gl_carries_jobs(graph, sw) << 40 | distance << 8 |
           (GL_MAX_PORTS - degree);
}

static gl_switch_id find_centre(const struct gl_graph *graph,
                                gl_switch_id member)
{
    const uint8_t *hops = gl_hops_to(graph->hops, member);
    gl_switch_id centre = member;
    uint64_t best = UINT64_MAX;

    for (gl_switch_id sw = member; sw < graph->n_switches; sw++) {
        uint64_t unfitness =
            hops[sw] == GL_NO_HOPS ? UINT64_MAX : unfitness_as_root(graph, sw);

        if (unfitness < best) {
            best = unfitness;
            centre = sw;
        }
    }
    return centre;
}

bool gl_span_from_centre(struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;
    bool *reached = GL_NEW(&run->memory, graph->n_switches, bool);
    gl_switch_id *queue = run->view.scratch;

    if (!reached)
        return false;
    memset(run->spans, 0, graph->n_arcs * sizeof(*run->spans));
    for (gl_switch_id member = 0; member < graph->n_switches; member++) {
        uint32_t tail = 1;

        if (reached[member])
            continue;
        queue[0] = find_centre(graph, member);
        reached[queue[0]] = true;
        for (uint32_t head = 0; head < tail; head++) {
            GL_FOR_EACH_ARC (arc, graph, queue[head]) {
                gl_switch_id next = graph->arcs[arc].to;

                if (!reached[next]) {
                    reached[queue[tail++] = next] = true;
                    set_span(run, arc);
                }
            }
        }
    }
    return true;
}

typedef bool turn_action(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                         gl_states states);

static bool for_each_turn(struct gl_run *run, turn_action *act,
                          gl_states states)
{
    const struct gl_graph *graph = run->graph;

    for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
        if (!run->spans[in])
            continue;
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
            if (run->spans[out] && out != graph->arcs[in].reverse &&
                !act(run->layers, in, out, states))
                return false;
    }
    return true;
}

static bool allow_unchecked(struct gl_layers *layers, gl_arc_id in,
                            gl_arc_id out, gl_states states)
{
    layers->allowed[gl_turn(layers->graph, in, out)] |= states;
    return true;
}

void gl_span_wish(struct gl_run *run)
{
    for_each_turn(run, allow_unchecked, span_states(run));
}

void gl_span_insist(struct gl_run *run)
{
    /* No walk on a forest returns to an arc without turning back. */
    for_each_turn(run, gl_layers_insist, span_states(run));
    gl_layers_commit(run->layers);
}

bool gl_relies_on_span(const struct gl_graph *graph)
{
    static const double FEW_NEIGHBOURS = 6.5;

    return graph->shape->kind == GL_SHAPE_IRREGULAR &&
           !gl_untangling_rounds(graph) &&
           graph->n_arcs > FEW_NEIGHBOURS * graph->n_switches;
}

void gl_span_fill(struct gl_run *run, unsigned n_layers)
{
    run->span_layers = gl_first_layers(n_layers);
    gl_span_insist(run);
}

void gl_span_extend(struct gl_run *run, gl_states layers)
{
    GL_FOR_EACH_BIT (layer, layers & ~(unsigned)run->span_layers) {
        gl_states state = gl_state_of_layer((uint8_t)layer);

        if (for_each_turn(run, gl_layers_insist, state))
            run->span_layers |= state;
        else
            gl_layers_undo(run->layers, 0);
        gl_layers_commit(run->layers);
    }
}

/* Admits the turns between 'arc' and the forest at the switch it leads to. */
static bool admit_junction(struct gl_run *run, gl_arc_id arc)
{
    const struct gl_arc *arcs = run->graph->arcs;
    gl_states states = span_states(run);

    GL_FOR_EACH_ARC (out, run->graph, arcs[arc].to)
        if (run->spans[out] &&
            !(gl_layers_admit(run->layers, arc, out, states) &&
              gl_layers_admit(run->layers, arcs[out].reverse, arcs[arc].reverse,
                              states)))
            return false;
    return true;
}

static gl_switch_id find_piece(gl_switch_id *piece, gl_switch_id sw)
{
    while (piece[sw] != sw)
        sw = piece[sw] = piece[piece[sw]];
    return sw;
}

enum joining { ALREADY_SPANNING, IF_IT_FITS, BY_FORCE };

/* Returns whether any pieces were joined. */
static bool join_pieces(struct gl_run *run, gl_switch_id *piece,
                        enum joining how)
{
    bool joined = false;

    for (gl_arc_id id = 0; id < run->graph->n_arcs; id++) {
        const struct gl_arc *arc = &run->graph->arcs[id];
        gl_switch_id a = find_piece(piece, arc->from);
        gl_switch_id b = find_piece(piece, arc->to);

        if (id > arc->reverse || (how == ALREADY_SPANNING && !run->spans[id]))
            continue;
        if (a == b) {
            if (how == ALREADY_SPANNING) /* A stale hint closed a loop. */
                run->spans[id] = run->spans[arc->reverse] = false;
        } else if (how != IF_IT_FITS || (admit_junction(run, id) &&
                                         admit_junction(run, arc->reverse))) {
            gl_layers_commit(run->layers);
            set_span(run, id);
            piece[a] = b;
            joined = true;
        } else {
            gl_layers_undo(run->layers, 0);
        }
    }
    return joined;
}

static gl_switch_id *find_pieces(struct gl_run *run)
{
    gl_switch_id *piece = run->view.scratch;

    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
        piece[sw] = sw;
    join_pieces(run, piece, ALREADY_SPANNING);
    return piece;
}

bool gl_span_is_broken(struct gl_run *run)
{
    uint32_t n_arcs = 0;

    find_pieces(run);
    for (gl_arc_id arc = 0; arc < run->graph->n_arcs; arc++)
        n_arcs += run->spans[arc];
    return n_arcs / 2 + run->graph->hops->n_islands < run->graph->n_switches;
}

bool gl_span_complete(struct gl_run *run)
{
    gl_switch_id *piece = find_pieces(run);

    join_pieces(run, piece, IF_IT_FITS);
    return !join_pieces(run, piece, BY_FORCE);
}

void gl_span_exits(const struct gl_run *run, gl_switch_id root, uint8_t *exits,
                   gl_switch_id *queue)
{
    const struct gl_graph *graph = run->graph;
    uint32_t tail = 1;

    queue[0] = root;
    exits[root] = GL_NO_EXIT;
    for (uint32_t head = 0; head < tail; head++) {
        GL_FOR_EACH_ARC (id, graph, queue[head]) {
            const struct gl_arc *arc = &graph->arcs[id];

            if (run->spans[id] && arc->exit != exits[arc->from]) {
                exits[arc->to] = arc->return_exit;
                queue[tail++] = arc->to;
            }
        }
    }
}
