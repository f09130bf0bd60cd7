#include "escape.h"

#include <string.h>

#include "base/util.h"
#include "route/graph/pieces.h"

/* Lower is better.  In a tree the root is the best-cabled leaf: all down-up
 * turns then lie in one switch, where they close no cycle. */
static uint64_t unfitness_as_root(const struct gl_draft *draft, gl_switch_id sw)
{
    const struct gl_graph *graph = draft->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, sw);
    uint64_t distance = 0, drained = graph->adjacency[sw].is_drained;

    for (gl_switch_id other = 0; other < graph->n_switches; other++)
        distance += hops[other];
    if (!gl_is_tree(graph))
        return drained << 56 | distance;
    return drained << 56 | (uint64_t)graph->shape->level[sw] << 48 |
           (uint64_t)!gl_has_traffic(draft->demand, sw) << 40 | distance << 8 |
           (GL_MAX_PORTS - graph->adjacency[sw].n_arcs);
}

static gl_switch_id find_centre(const struct gl_draft *draft,
                                gl_switch_id member)
{
    const uint8_t *hops = gl_hops_to(draft->graph->hops, member);
    gl_switch_id centre = member;
    uint64_t best = UINT64_MAX;

    for (gl_switch_id sw = member; sw < draft->graph->n_switches; sw++) {
        uint64_t unfitness =
            hops[sw] == GL_NO_HOPS ? UINT64_MAX : unfitness_as_root(draft, sw);

        if (unfitness < best) {
            best = unfitness;
            centre = sw;
        }
    }
    return centre;
}

void gl_escape_from_centre(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    bool *reached = draft->view.has_children;
    gl_switch_id *queue = draft->view.scratch;

    memset(reached, 0, graph->n_switches * sizeof(bool));
    memset(draft->on_escape_tree, 0, graph->n_links * sizeof(bool));
    for (gl_switch_id member = 0; member < graph->n_switches; member++) {
        const uint8_t *hops = gl_hops_to(graph->hops, member);
        gl_switch_id first = 0;
        uint32_t tail = 1;

        while (!reached[member] && hops[first] == GL_NO_HOPS)
            first++;
        if (reached[member] || first != member)
            continue;
        reached[queue[0] = find_centre(draft, member)] = true;
        for (uint32_t head = 0; head < tail; head++) {
            GL_FOR_EACH_ARC (arc, graph, queue[head]) {
                if (!reached[arc->to] &&
                    !graph->adjacency[arc->to].is_drained) {
                    reached[queue[tail++] = arc->to] = true;
                    gl_escape_add(draft, arc);
                }
            }
        }
    }
}

/* The states in which its traffic may cross 'link', one of its own. */
static gl_states states_on(const struct gl_draft *draft,
                           const struct gl_link *link, gl_states layers)
{
    if (draft->scheme.fold != GL_FOLD_BY_TURN)
        return layers;

    gl_states lanes = 1;

    GL_FOR_EACH_ARC (back, draft->graph, link->from)
        if (draft->on_escape_tree[back->id] && back != link)
            lanes |= gl_state(gl_turn(draft->cdg, back->reverse, link)->lane);
    return lanes;
}

gl_states gl_escape_states(const struct gl_draft *draft,
                           const struct gl_link *in, const struct gl_link *out)
{
    return draft->on_escape_tree[in->id] && draft->on_escape_tree[out->id] &&
                   out != in->reverse
               ? states_on(draft, in, draft->escape_layers)
               : 0;
}

static bool act_on_turns_from(const struct gl_draft *draft,
                              const struct gl_link *in, gl_states layers,
                              gl_turn_action *act, void *context)
{
    gl_states states = states_on(draft, in, layers);

    GL_FOR_EACH_ARC (out, draft->graph, in->to)
        if (draft->on_escape_tree[out->id] && out != in->reverse &&
            !act(context, in, out, states))
            return false;
    return true;
}

bool gl_for_each_escape_turn(const struct gl_draft *draft, gl_states layers,
                             gl_turn_action *act, void *context)
{
    GL_FOR_ALL_LINKS (in, draft->graph)
        if (draft->on_escape_tree[in->id] &&
            !act_on_turns_from(draft, in, layers, act, context))
            return false;
    return true;
}

static bool admit_through(void *check, const struct gl_link *in,
                          const struct gl_link *out, gl_states states)
{
    return gl_admit(*(const struct gl_cycle_check *)check, in, out, states);
}

void gl_escape_admit(struct gl_draft *draft, gl_states layers)
{
    struct gl_cycle_check check = gl_cycle_check_of(draft, GL_FULL_SEARCH);

    GL_FOR_EACH_BIT (layer, layers)
        if (gl_route_cdg_conclude(
                draft->cdg, gl_for_each_escape_turn(draft, gl_state(layer),
                                                    admit_through, &check)))
            draft->escape_layers |= gl_state(layer);
}

/* The turns at the switch that 'link' leads to, and those that follow them,
 * whose lanes may be new. */
static bool act_on_junction(const struct gl_draft *draft,
                            const struct gl_link *link, gl_turn_action *act,
                            void *context)
{
    GL_FOR_EACH_ARC (arc, draft->graph, link->to)
        if (draft->on_escape_tree[arc->id] &&
            !(act_on_turns_from(draft, arc->reverse, draft->escape_layers, act,
                                context) &&
              act_on_turns_from(draft, arc, draft->escape_layers, act,
                                context)))
            return false;
    return true;
}

bool gl_for_each_turn_near(const struct gl_draft *draft,
                           const struct gl_link *link, gl_turn_action *act,
                           void *context)
{
    return act_on_junction(draft, link, act, context) &&
           act_on_junction(draft, link->reverse, act, context);
}

/* In the order of preference. */
enum joining { AS_PROPOSED, IF_IT_FITS, BY_FORCE, DRAINED_IF_IT_FITS, DRAINED };

static bool is_drained(const struct gl_graph *graph, const struct gl_link *link)
{
    return graph->adjacency[link->from].is_drained ||
           graph->adjacency[link->to].is_drained;
}

/* Returns whether any pieces were joined. */
static bool join_pieces(struct gl_draft *draft, gl_switch_id *piece,
                        enum joining how)
{
    struct gl_cycle_check check = gl_cycle_check_of(draft, GL_LONG_SEARCH);
    bool joined = false;

    GL_FOR_ALL_LINKS (link, draft->graph) {
        gl_switch_id a = gl_piece_of(piece, link->from);
        gl_switch_id b = gl_piece_of(piece, link->to);

        if (link != link->arc || link->from > link->to ||
            draft->on_escape_tree[link->id] != (how == AS_PROPOSED))
            continue;

        bool joins =
            a != b && (how > BY_FORCE || !is_drained(draft->graph, link));

        gl_escape_add(draft, link);
        if (joins && (how == IF_IT_FITS || how == DRAINED_IF_IT_FITS))
            joins = gl_route_cdg_conclude(
                draft->cdg,
                gl_for_each_turn_near(draft, link, admit_through, &check));
        gl_escape_set(draft, link, joins);
        if (joins)
            piece[a] = b;
        joined |= joins;
    }
    return joined;
}

void gl_escape_prune(struct gl_draft *draft)
{
    gl_pieces_init(draft->view.scratch, draft->graph->n_switches);
    join_pieces(draft, draft->view.scratch, AS_PROPOSED);
}

bool gl_escape_could_join(const struct gl_draft *draft, gl_switch_id *piece,
                          const struct gl_link *link)
{
    return link == link->arc && link->from < link->to &&
           !is_drained(draft->graph, link) &&
           gl_piece_of(piece, link->from) != gl_piece_of(piece, link->to);
}

bool gl_escape_extend(struct gl_draft *draft, gl_switch_id *piece)
{
    gl_pieces_init(piece, draft->graph->n_switches);
    join_pieces(draft, piece, AS_PROPOSED);
    join_pieces(draft, piece, IF_IT_FITS);
    GL_FOR_ALL_LINKS (link, draft->graph)
        if (gl_escape_could_join(draft, piece, link))
            return false;
    return true;
}

bool gl_escape_complete(struct gl_draft *draft)
{
    gl_switch_id *piece = draft->view.scratch;

    gl_escape_extend(draft, piece);

    bool fits = !join_pieces(draft, piece, BY_FORCE);

    if (!draft->graph->has_drained_switches)
        return fits;
    join_pieces(draft, piece, DRAINED_IF_IT_FITS);
    return !join_pieces(draft, piece, DRAINED) && fits;
}

void gl_escape_ports(const struct gl_draft *draft, gl_switch_id root,
                     uint8_t *ports, gl_switch_id *queue)
{
    uint32_t tail = 1;

    queue[0] = root;
    ports[root] = GL_NO_PORT;
    for (uint32_t head = 0; head < tail; head++) {
        GL_FOR_EACH_ARC (arc, draft->graph, queue[head]) {
            if (draft->on_escape_tree[arc->id] &&
                arc->port != ports[arc->from]) {
                ports[arc->to] = arc->return_port;
                queue[tail++] = arc->to;
            }
        }
    }
}
