#include "grow.h"

#include <string.h>

#include "base/invariant.h"
#include "base/util.h"

struct way {
    const struct gl_link *link;
    float price;
};

void gl_grower_init(struct gl_grower *grower, const struct gl_draft *draft,
                    struct gl_arena *memory)
{
    size_t n = draft->graph->n_switches;

    *grower = (struct gl_grower){.draft = draft,
                                 .most_hops = GL_UNROUTED,
                                 .waiting = GL_NEW(memory, n, gl_switch_id),
                                 .is_waiting = GL_NEW(memory, n, bool),
                                 .favourite = GL_NEW(memory, n, uint8_t)};
}

static void let_wait(struct gl_grower *grower, gl_switch_id sw, uint8_t port)
{
    grower->favourite[sw] = port;
    if (!grower->is_waiting[sw])
        grower->waiting[grower->n_waiting++] = sw;
    grower->is_waiting[sw] = true;
}

void gl_grower_open(struct gl_grower *grower, struct gl_view *view,
                    const struct gl_tree *tree)
{
    const gl_switch_id *former = grower->draft->former_switch;
    const uint8_t *hops = gl_hops_to(view->graph->hops, tree->root);
    const uint8_t *end = tree->ports + view->graph->n_switches;

    while (grower->n_waiting > 0)
        grower->is_waiting[grower->waiting[--grower->n_waiting]] = false;
    grower->view = view;
    gl_view_begin(view, tree);
    for (const uint8_t *at = tree->ports;
         (at = memchr(at, GL_NO_PORT, (size_t)(end - at))); at++) {
        gl_switch_id sw = (gl_switch_id)(at - tree->ports);

        if (sw != tree->root && hops[sw] != GL_NO_HOPS)
            let_wait(grower, sw,
                     tree->former && former[sw] != GL_NONE
                         ? tree->former[former[sw]]
                         : GL_NO_PORT);
    }
}

static float price_of(const struct gl_grower *grower,
                      const struct gl_link *link)
{
    const struct gl_view *view = grower->view;
    float price = view->price[link->to] + view->loads->price[link->id];

    /* Dimension order keeps flows together, so they collide less. */
    if (link->axis != GL_NO_AXIS)
        price += GL_AXIS_PRICE * (float)link->axis;
    return link->port == grower->favourite[link->from] ? price - GL_CLEAR_GAIN
                                                       : price;
}

/* Routes 'sw' through a neighbour that is 'length' hops from the root, by the
 * turns that are allowed if it can.  Otherwise lowers 'next' to the length of
 * its next nearest neighbour. */
static bool grow_to(struct gl_grower *grower, struct gl_grow_options *growth,
                    gl_switch_id sw, unsigned length, unsigned *next)
{
    struct gl_view *view = grower->view;
    const struct gl_tree *tree = view->tree;
    const uint8_t *hops = gl_hops_to(view->graph->hops, tree->root);
    gl_states own = gl_own_needs(view, sw);
    struct way best = {0}, unchecked[GL_MAX_PORTS];
    unsigned n_unchecked = 0;

    const struct gl_adjacency *adjacent = &view->graph->adjacency[sw];
    const struct gl_link *link =
        adjacent->links +
        (growth->takes_first ? tree->root % adjacent->n_links : 0);

    for (unsigned left = adjacent->n_links;
         left-- > 0 && !(best.link && growth->takes_first);
         link = link + 1 < adjacent->links + adjacent->n_links
                    ? link + 1
                    : adjacent->links) {
        if (hops[link->to] > length || !gl_is_routed(tree, link->to)) {
            *next = GL_MIN(*next, gl_is_routed(tree, link->to) ? hops[link->to]
                                                               : GL_UNROUTED);
            continue;
        }
        gl_view_know(view, link->to);
        if (view->length[link->to] > length)
            *next = GL_MIN(*next, view->length[link->to]);
        if (view->length[link->to] != length)
            continue;

        struct way way = {link, price_of(grower, link)};

        if (best.link && way.price >= best.price)
            continue;
        if (!(own & ~gl_view_fits(view, link)))
            best = way;
        else
            unchecked[n_unchecked++] = way;
    }
    gl_view_know(view, sw);
    if (best.link)
        return gl_view_attach(view, growth->search_budget, best.link);
    while (growth->new_paths && n_unchecked > 0) {
        struct way *cheapest = unchecked;

        for (struct way *way = unchecked; way < unchecked + n_unchecked; way++)
            cheapest = way->price < cheapest->price ? way : cheapest;
        if (gl_view_attach(view, growth->search_budget, cheapest->link)) {
            growth->new_paths--;
            return true;
        }
        *cheapest = unchecked[--n_unchecked];
    }
    return false;
}

static bool may_take(const struct gl_grower *grower,
                     const struct gl_grow_options *growth, gl_switch_id sw,
                     unsigned n_hops)
{
    const struct gl_graph *graph = grower->view->graph;

    if (n_hops == gl_hops_to(graph->hops, grower->view->tree->root)[sw])
        return true;
    return !growth->is_shortest && n_hops <= grower->most_hops &&
           (!growth->guide ||
            n_hops <= gl_path_length(graph, growth->guide, sw));
}

bool gl_grow_tree(struct gl_grower *grower,
                  const struct gl_grow_options *growth)
{
    const struct gl_tree *tree = grower->view->tree;
    const uint8_t *hops = gl_hops_to(grower->view->graph->hops, tree->root);
    struct gl_grow_options left = *growth;

    for (unsigned length = 0; grower->n_waiting && length != GL_UNROUTED;) {
        unsigned next = GL_UNROUTED;
        uint32_t n_waiting = 0;

        for (uint32_t i = 0; i < grower->n_waiting; i++) {
            gl_switch_id sw = grower->waiting[i];
            bool is_due = hops[sw] <= length + 1;

            if (gl_is_routed(tree, sw) ||
                (is_due && may_take(grower, growth, sw, length + 1) &&
                 grow_to(grower, &left, sw, length, &next))) {
                grower->is_waiting[sw] = false;
                next = length + 1;
                continue;
            }
            if (!is_due)
                next = GL_MIN(next, hops[sw] - 1U);
            grower->waiting[n_waiting++] = sw;
        }
        grower->n_waiting = n_waiting;
        length = next;
    }
    return !grower->n_waiting;
}

void gl_impose(struct gl_grower *grower, const struct gl_link *const *path,
               uint32_t length)
{
    struct gl_view *view = grower->view;
    const struct gl_tree *tree = view->tree;

    for (uint32_t i = 0; i < length; i++) {
        gl_switch_id sw = path[i]->from;

        if (tree->ports[sw] == path[i]->port)
            continue;
        if (gl_is_routed(tree, sw)) {
            gl_view_cut(view, tree, sw);
            for (uint32_t k = 0; k < view->n_listed; k++)
                let_wait(grower, view->order[k],
                         view->link[view->order[k]]->port);
        }
        gl_view_know(view, path[i]->to);
        gl_view_know(view, sw);

        bool fits = gl_view_attach(view, 0, path[i]);

        GL_INVARIANT(fits);
    }
}
