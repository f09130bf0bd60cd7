/* Random faults that leave a fabric connected.  Both kinds keep a random
 * spanning tree whole, so no fault needs a search of its own. */
#include <inttypes.h>

#include "base/util.h"
#include "generate_plan.h"

uint32_t *gl_draw_order(struct gl_wiring *wiring, uint32_t count, bool shuffled)
{
    uint32_t *order = GL_NEW(&wiring->memory, count, uint32_t);

    for (uint32_t i = 0; order && i < count; i++) {
        uint32_t place = shuffled ? gl_random_below(&wiring->random, i + 1) : i;

        order[i] = order[place];
        order[place] = i;
    }
    return order;
}

static uint32_t find_leader(uint32_t *leader, uint32_t sw)
{
    while (leader[sw] != sw)
        sw = leader[sw] = leader[leader[sw]];
    return sw;
}

/* By cable: whether Kruskal's algorithm takes it, going through 'order'. */
static bool *span(struct gl_wiring *wiring, const uint32_t *order)
{
    uint32_t *leader = gl_draw_order(wiring, wiring->n_switches, false);
    bool *in_tree = GL_NEW(&wiring->memory, wiring->n_cables, bool);

    if (!order || !leader || !in_tree)
        return NULL;
    for (uint32_t i = 0; i < wiring->n_cables; i++) {
        const struct gl_cable *cable = &wiring->cables[order[i]];
        uint32_t a = find_leader(leader, cable->sw[0]);
        uint32_t b = find_leader(leader, cable->sw[1]);

        leader[a] = b;
        in_tree[order[i]] = a != b;
    }
    return in_tree;
}

/* Drops the cables of dead switches, and those flagged in 'cut' if given. */
static void drop_cables(struct gl_wiring *wiring, const bool *cut)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < wiring->n_cables; i++) {
        struct gl_cable cable = wiring->cables[i];

        if (!(cut && cut[i]) && !wiring->dead[cable.sw[0]] &&
            !wiring->dead[cable.sw[1]])
            wiring->cables[kept++] = cable;
    }
    wiring->n_cables = kept;
}

struct tree_node {
    uint32_t degree;
    uint32_t neighbours; /* Their XOR: at a tip of the tree, the only one. */
};

static bool kill_switches(struct gl_wiring *wiring, uint64_t count)
{
    struct gl_arena *memory = &wiring->memory;
    const bool *in_tree =
        span(wiring, gl_draw_order(wiring, wiring->n_cables, true));
    struct tree_node *nodes =
        GL_NEW(memory, wiring->n_switches, struct tree_node);
    uint32_t *tips = GL_NEW(memory, wiring->n_switches, uint32_t), n_tips = 0;

    if (memory->failed)
        return false;
    for (uint32_t i = 0; i < wiring->n_cables; i++)
        for (int side = 0; side < 2 && in_tree[i]; side++) {
            const uint32_t *sw = wiring->cables[i].sw;

            nodes[sw[side]].degree++;
            nodes[sw[side]].neighbours ^= sw[!side];
        }
    for (uint32_t sw = 0; sw < wiring->n_switches; sw++)
        if (nodes[sw].degree == 1)
            tips[n_tips++] = sw;
    while (count--) {
        uint32_t *tip = &tips[gl_random_below(&wiring->random, n_tips)];
        uint32_t parent = nodes[*tip].neighbours;

        wiring->dead[*tip] = true;
        nodes[parent].neighbours ^= *tip;
        *tip = --nodes[parent].degree == 1 ? parent : tips[--n_tips];
    }
    drop_cables(wiring, NULL);
    return true;
}

/* The same as trying the cables from the end of 'order' and cutting each that
 * is not a bridge by then. */
static bool cut_cables(struct gl_wiring *wiring, uint64_t count)
{
    const uint32_t *order = gl_draw_order(wiring, wiring->n_cables, true);
    const bool *in_tree = span(wiring, order);
    bool *cut = GL_NEW(&wiring->memory, wiring->n_cables, bool);

    if (wiring->memory.failed)
        return false;
    for (uint32_t i = wiring->n_cables; count && i--;)
        if (!in_tree[order[i]]) {
            cut[order[i]] = true;
            count--;
        }
    drop_cables(wiring, cut);
    return true;
}

bool gl_break_wiring(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                     struct gl_error *err)
{
    if (recipe->dead >= wiring->n_switches)
        return gl_fail(err, GL_BAD_INPUT,
                       "dead=%" PRIu64 " leaves no switch; use at most %u",
                       recipe->dead, wiring->n_switches - 1);
    wiring->dead = GL_NEW(&wiring->memory, wiring->n_switches, bool);
    if (!wiring->dead || (recipe->dead && !kill_switches(wiring, recipe->dead)))
        return gl_fail_memory(err, "the fabric's faults");

    uint64_t spare = wiring->n_cables - (wiring->n_switches - recipe->dead - 1);

    if (recipe->cut > spare)
        return gl_fail(err, GL_BAD_INPUT,
                       "cut=%" PRIu64 " would split the fabric; use at most "
                       "%" PRIu64,
                       recipe->cut, spare);
    if (recipe->cut && !cut_cables(wiring, recipe->cut))
        return gl_fail_memory(err, "the fabric's faults");
    return true;
}
