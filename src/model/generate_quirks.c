/* What a site adds to a regular fabric over the years.  Each quirk draws from a
 * random stream of its own, so asking for one leaves all else as it was. */
#include <string.h>

#include "base/util.h"
#include "generate_plan.h"

enum { STORAGE_UPLINKS = 4, CHAIN_CABLES = 2 };

/* The living switches of a range, in random order. */
struct draw {
    const uint32_t *switches;
    uint32_t count;
};

static struct draw draw_from(struct gl_wiring *wiring, uint32_t first,
                             uint32_t end)
{
    uint32_t *order = gl_draw_order(wiring, end - first, true), count = 0;

    for (uint32_t i = 0; order && i < end - first; i++)
        if (!wiring->dead[first + order[i]])
            order[count++] = first + order[i];
    return (struct draw){order, count};
}

static uint32_t nth(struct draw draw, uint64_t index)
{
    return draw.switches[index % draw.count];
}

static void add_cable(struct gl_wiring *wiring, uint32_t a, uint32_t b)
{
    wiring->cables[wiring->n_cables++] = (struct gl_cable){{a, b}};
}

/* 'a' and 'b' are the draws that the quirk's row in the table asks for. */
struct quirk_run {
    struct gl_wiring *wiring;
    uint32_t hosts; /* Of a full leaf. */
    struct draw a, b;
};

static void empty_a_leaf(const struct quirk_run *run, uint32_t i)
{
    uint32_t least = (run->hosts + 2) / 3;

    run->wiring->n_hosts[nth(run->a, i)] =
        least +
        gl_random_below(&run->wiring->random, GL_MAX(run->hosts - least, 1));
}

static void add_server(const struct quirk_run *run, uint32_t i)
{
    run->wiring->n_hosts[nth(run->a, i)]++;
}

static uint32_t add_small_leaf(const struct quirk_run *run)
{
    run->wiring->n_hosts[run->wiring->n_switches] = (run->hosts + 1) / 2;
    return run->wiring->n_switches++;
}

static void add_storage_leaf(const struct quirk_run *run, uint32_t i)
{
    uint32_t leaf = add_small_leaf(run);

    for (uint32_t k = 0; k < STORAGE_UPLINKS; k++)
        add_cable(run->wiring, leaf, nth(run->a, i * STORAGE_UPLINKS + k));
}

static void add_chained_switch(const struct quirk_run *run, uint32_t i)
{
    uint32_t leaf = add_small_leaf(run);

    for (uint32_t k = 0; k < CHAIN_CABLES; k++)
        add_cable(run->wiring, leaf, nth(run->a, i));
}

static void add_stray_cable(const struct quirk_run *run, uint32_t i)
{
    add_cable(run->wiring, nth(run->a, UINT64_C(2) * i),
              nth(run->a, UINT64_C(2) * i + 1));
}

static void add_crossed_cable(const struct quirk_run *run, uint32_t i)
{
    add_cable(run->wiring, nth(run->a, i), nth(run->b, i));
}

static bool make_room(const struct gl_recipe *recipe, struct gl_wiring *wiring)
{
    struct gl_arena *memory = &wiring->memory;
    size_t n_switches = wiring->n_switches + recipe->storage + recipe->chained;
    bool *dead = GL_NEW(memory, n_switches, bool);
    struct gl_cable *cables = GL_NEW(
        memory,
        wiring->n_cables + recipe->storage * STORAGE_UPLINKS +
            recipe->chained * CHAIN_CABLES + recipe->stray + recipe->crossed,
        struct gl_cable);

    wiring->n_hosts = GL_NEW(memory, n_switches, uint32_t);
    if (memory->failed)
        return false;
    wiring->dead = memcpy(dead, wiring->dead, wiring->n_switches);
    wiring->cables =
        memcpy(cables, wiring->cables, wiring->n_cables * sizeof(*cables));
    for (uint32_t sw = 0; sw < wiring->n_leaves; sw++)
        wiring->n_hosts[sw] = (uint32_t)recipe->hosts;
    return true;
}

bool gl_add_quirks(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                   struct gl_error *err)
{
    uint32_t n_leaves = wiring->n_leaves, n = wiring->n_switches;
    const struct range {
        uint32_t first, end, least;
    } none = {0}, leaves = {0, n_leaves, 1}, two_leaves = {0, n_leaves, 2},
      upper = {n_leaves, n, 1}, top = {n - wiring->n_top, n, 1};
    const struct {
        const char *name;
        uint64_t count;
        void (*add)(const struct quirk_run *run, uint32_t i);
        struct range a, b;
    } quirks[] = {
        {"uneven", recipe->uneven, empty_a_leaf, leaves, none},
        {"servers", recipe->servers, add_server, upper, none},
        {"storage", recipe->storage, add_storage_leaf, top, none},
        {"chained", recipe->chained, add_chained_switch, leaves, none},
        {"crossed", recipe->crossed, add_crossed_cable, leaves, upper},
        {"stray", recipe->stray, add_stray_cable, two_leaves, none},
    };
    uint64_t random = wiring->random;

    if (!make_room(recipe, wiring))
        return gl_fail_memory(err, "the fabric's quirks");
    for (size_t k = 0; k < GL_COUNT(quirks); k++) {
        struct range a = quirks[k].a, b = quirks[k].b;
        struct quirk_run run = {wiring, .hosts = (uint32_t)recipe->hosts};

        if (!quirks[k].count)
            continue;
        wiring->random = recipe->seed ^ (uint64_t)(k + 1) << 56;
        run.a = draw_from(wiring, a.first, a.end);
        run.b = draw_from(wiring, b.first, b.end);
        if (wiring->memory.failed)
            return gl_fail_memory(err, "the fabric's quirks");
        if (run.a.count < a.least || run.b.count < b.least)
            return gl_fail(err, GL_BAD_INPUT,
                           "the fabric has no switches for %s; use a tree with "
                           "leaves and spines, such as clos:12x4",
                           quirks[k].name);
        for (uint32_t i = 0; i < quirks[k].count; i++)
            quirks[k].add(&run, i);
    }
    wiring->random = random;
    return true;
}
