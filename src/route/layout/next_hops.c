#include "next_hops.h"

#include "base/util.h"

bool gl_measure_bases(struct gl_draft *draft, struct gl_lengths *lengths,
                      struct gl_arena *memory)
{
    size_t n = draft->graph->n_switches;
    struct gl_view *view = &draft->view;

    *lengths = (struct gl_lengths){GL_NEW_UNSET(memory, n * n, uint8_t), 0};
    if (!lengths->matrix)
        return false;
    gl_loads_clear(&draft->loads);
    for (gl_switch_id root = 0; root < n; root++) {
        gl_view_open(view, gl_base(draft, 0, root));
        for (uint32_t i = 0; i < view->n_listed; i++) {
            gl_switch_id sw = view->order[i];
            unsigned length = GL_MIN(view->length[sw], GL_NO_LENGTH - 1);

            lengths->matrix[root * n + sw] = (uint8_t)length;
            lengths->longest = GL_MAX(lengths->longest, length);
        }
        gl_view_sum_flows(view);
        gl_view_add_loads(view, 1);
    }
    gl_loads_rescale(&draft->loads, 0);
    return true;
}

static bool comes_before(const struct gl_hop_option *a,
                         const struct gl_hop_option *b)
{
    return a->length != b->length ? a->length < b->length : a->price < b->price;
}

static void add_next_hop(const struct gl_draft *draft,
                         struct gl_direction *direction,
                         const struct gl_link *in, unsigned length)
{
    const float *price = draft->loads.price;
    struct gl_hop_option hop = {in, price[in->id], GL_ALL_STATES, 0,
                                (uint8_t)length};
    unsigned place = direction->n_next_hops++;

    GL_FOR_EACH_HOP (out, draft->graph, direction->tree, in->to) {
        const struct gl_turn *turn = gl_turn(draft->cdg, in, out);

        hop.allowed &= turn->allowed;
        hop.refused |= turn->refused;
        hop.price += price[out->id];
        in = out;
    }
    for (; place > 0 && comes_before(&hop, &direction->next_hops[place - 1]);
         place--)
        direction->next_hops[place] = direction->next_hops[place - 1];
    direction->next_hops[place] = hop;
    direction->allowed |= hop.allowed;
    direction->unrefused |= (gl_states)~hop.refused;
}

void gl_list_next_hops(const struct gl_draft *draft,
                       const struct gl_lengths *lengths,
                       struct gl_direction *direction, gl_switch_id from,
                       gl_switch_id root, unsigned most_hops)
{
    const struct gl_graph *graph = draft->graph;

    direction->tree = gl_base(draft, 0, root);
    direction->from = from;
    direction->length = lengths->matrix + (size_t)root * graph->n_switches;
    direction->n_next_hops = 0;
    direction->allowed = direction->unrefused = 0;

    GL_FOR_EACH_LINK (link, graph, from) {
        unsigned onward = direction->length[link->to];

        if (onward < most_hops || link->port == direction->tree->ports[from])
            add_next_hop(draft, direction, link, onward + 1);
    }
}
