/* Chooses a switch's port in a patch, at the prices of cost.h. */
#include "base/util.h"
#include "route/balance/cost.h"
#include "wires.h"

struct way {
    const struct gl_wire *wire;
    float price;
    bool has_new_turns;
};

static inline float price_of_hop(const struct gl_wires *wires,
                                 const struct gl_tree *row,
                                 const struct gl_wire *wire, float flow)
{
    float own = wire->row == row->exits ? wire->grown * wire->slowness : 0;
    float usage = ((float)wire->load + flow / 2) * wire->slowness;

    return GL_HOP_COST + (usage - own) * wires->per_mean +
           GL_PEAK_COST * wire->slowness * gl_power8(usage * wires->per_peak);
}

/* For the port's other LIDs that leave by the same wire. */
static float price_of_sharing(const struct gl_wires *wires,
                              const struct gl_tree *row,
                              const struct gl_wire *wire)
{
    unsigned first =
        (unsigned)row->offset / GL_SIBLING_GROUP * GL_SIBLING_GROUP;
    unsigned end = GL_MIN(row->n_lids, first + GL_SIBLING_GROUP), count = 0;

    for (unsigned offset = first; offset < end; offset++)
        count += offset != row->offset &&
                 gl_sibling(wires->run->graph, row, offset).exits[wire->from] ==
                     wire->port;
    return GL_SHARING_COST * (float)count;
}

float gl_price_of_path(struct gl_wires *wires, const struct gl_tree *row,
                       gl_switch_id sw, float flow)
{
    float price = price_of_sharing(wires, row, gl_wire_from(wires, row, sw));

    while (sw != row->root) {
        const struct gl_wire *wire = gl_wire_from(wires, row, sw);

        price += price_of_hop(wires, row, wire, flow);
        sw = wire->to;
    }
    return price;
}

/* Returns false as soon as the way is no good. */
static bool follow_way(struct gl_wires *wires, const struct gl_tree *row,
                       const struct gl_request *request, struct way *way)
{
    const struct gl_layers *layers = wires->run->layers;
    const struct gl_wire *in = way->wire;
    gl_states states = request->needs, missing = 0;
    float price = price_of_hop(wires, row, in, request->flow) +
                  price_of_sharing(wires, row, in) -
                  (in->port == request->favourite ? GL_CLEAR_GAIN : 0);

    for (unsigned hops = 1; in->to != row->root; hops++) {
        const struct gl_wire *out = gl_wire_from(wires, row, in->to);
        gl_turn_id turn = out->first_turn + in->return_exit;

        wires->effort--;
        if (hops == request->most_hops || out->to == request->sw ||
            out == request->shunned || layers->refused[turn] & states)
            return false;
        missing |= states & (gl_states)~layers->allowed[turn];
        price += price_of_hop(wires, row, out, request->flow);
        states = gl_states_after(layers, in->arc, states);
        in = out;
    }
    way->has_new_turns = missing;
    way->price = price + (missing ? request->new_turns_price : 0);
    return way->price < request->most_price;
}

/* Lists the ways that meet the request, cheapest first. */
static unsigned list_ways(struct gl_wires *wires, const struct gl_tree *row,
                          const struct gl_request *request, struct way *ways)
{
    const uint8_t *hops = gl_hops_to(wires->run->graph->hops, row->root);
    unsigned count = 0;

    GL_FOR_EACH_WIRE (wire, wires, request->sw) {
        struct way way = {.wire = wire};

        if (hops[wire->to] >= request->most_hops || wire->arc == GL_NONE ||
            wire->port == row->exits[request->sw] ||
            (row->exits[wire->to] == GL_NO_PORT && wire->to != row->root) ||
            !follow_way(wires, row, request, &way))
            continue;

        unsigned place = count++;

        for (; place > 0 && ways[place - 1].price > way.price; place--)
            ways[place] = ways[place - 1];
        ways[place] = way;
    }
    return count;
}

static bool admit_children(const struct gl_wires *wires,
                           const struct gl_tree *row, const struct gl_wire *out)
{
    GL_FOR_EACH_WIRE (back, wires, out->from)
        if (row->exits[back->to] == back->return_port &&
            !gl_layers_admit(wires->run->layers,
                             gl_wire_from(wires, row, back->to)->arc, out->arc,
                             wires->needs[back->to]))
            return false;
    return true;
}

static bool admit_path(const struct gl_wires *wires, const struct gl_tree *row,
                       const struct gl_wire *in, gl_states states)
{
    struct gl_layers *layers = wires->run->layers;

    while (in->to != row->root) {
        const struct gl_wire *out = gl_wire_from(wires, row, in->to);

        if (!gl_layers_admit(layers, in->arc, out->arc, states))
            return false;
        states = gl_states_after(layers, in->arc, states);
        in = out;
    }
    return true;
}

bool gl_choose_port(struct gl_wires *wires, const struct gl_tree *row,
                    const struct gl_request *request)
{
    struct gl_layers *layers = wires->run->layers;
    struct way ways[GL_MAX_PORTS];
    unsigned count = list_ways(wires, row, request, ways);
    bool is_leaf = row->exits[request->sw] == GL_NO_PORT;

    for (const struct way *way = ways; way < ways + count; way++) {
        if ((is_leaf || admit_children(wires, row, way->wire)) &&
            (!way->has_new_turns ||
             admit_path(wires, row, way->wire, request->needs))) {
            gl_layers_commit(layers);
            row->exits[request->sw] = way->wire->port;
            return true;
        }
        gl_layers_undo(layers, 0);
    }
    return false;
}
