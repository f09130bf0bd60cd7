/* Which switches each kind of fabric joins. */
#include <stdlib.h>

#include "base/util.h"
#include "generate_plan.h"

/* Stops growing once past any limit, so that it cannot overflow. */
static uint64_t times(uint64_t a, uint64_t b)
{
    return GL_MIN(a * b, UINT32_MAX);
}

/* Refuses a fabric past the limits before any work is spent on it. */
static bool reserve(struct gl_wiring *wiring, uint64_t n_switches,
                    uint64_t degree, struct gl_error *err)
{
    if (n_switches > GL_MAX_LID)
        return gl_fail(err, GL_BAD_INPUT,
                       "the fabric has more switches than the %d LIDs of a "
                       "subnet; make it smaller",
                       GL_MAX_LID);
    if (degree > GL_MAX_PORTS)
        return gl_fail(err, GL_BAD_INPUT,
                       "a switch has more neighbours than the limit of %d "
                       "ports; make the fabric smaller",
                       GL_MAX_PORTS);
    wiring->n_switches = wiring->n_leaves = (uint32_t)n_switches;
    wiring->cables =
        GL_NEW(&wiring->memory, n_switches * degree / 2, struct gl_cable);
    return wiring->cables || gl_fail_memory(err, "the fabric's cables");
}

static void join(struct gl_wiring *wiring, uint32_t a, uint32_t b)
{
    wiring->cables[wiring->n_cables++] = (struct gl_cable){{a, b}};
}

enum line { PATH, RING, CLIQUE };

/* A ring of two would be one link twice. */
static enum line line_of(const struct gl_recipe *recipe, unsigned axis,
                         enum line line)
{
    return line == RING && (recipe->open[axis] || recipe->sizes[axis] < 3)
               ? PATH
               : line;
}

static void wire_axis(struct gl_wiring *wiring, uint32_t size, uint32_t stride,
                      enum line line)
{
    for (uint32_t sw = 0; sw < wiring->n_switches; sw++) {
        uint32_t ahead = size - 1 - sw / stride % size;
        uint32_t reach = line == CLIQUE ? ahead : GL_MIN(ahead, 1);

        for (uint32_t step = 1; step <= reach; step++)
            join(wiring, sw, sw + step * stride);
        if (line == RING && !ahead)
            join(wiring, sw, sw - (size - 1) * stride);
    }
}

/* The Cartesian product of one line for each size. */
static bool wire_product(const struct gl_recipe *recipe, enum line line,
                         struct gl_wiring *wiring, struct gl_error *err)
{
    uint64_t count = 1, degree = 0;

    for (unsigned axis = 0; axis < recipe->n_sizes; axis++) {
        uint32_t others = recipe->sizes[axis] - 1;

        count = times(count, recipe->sizes[axis]);
        degree += line == CLIQUE ? others : GL_MIN(others, 2);
    }
    if (!reserve(wiring, count, degree, err))
        return false;
    for (unsigned axis = 0; axis < recipe->n_sizes; axis++) {
        count /= recipe->sizes[axis];
        wire_axis(wiring, recipe->sizes[axis], (uint32_t)count,
                  line_of(recipe, axis, line));
    }
    return true;
}

static bool wire_torus(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                       struct gl_error *err)
{
    return wire_product(recipe, RING, wiring, err);
}

static bool wire_mesh(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                      struct gl_error *err)
{
    return wire_product(recipe, PATH, wiring, err);
}

static bool wire_hyperx(const struct gl_recipe *recipe,
                        struct gl_wiring *wiring, struct gl_error *err)
{
    return wire_product(recipe, CLIQUE, wiring, err);
}

static bool wire_hypercube(const struct gl_recipe *recipe,
                           struct gl_wiring *wiring, struct gl_error *err)
{
    struct gl_recipe mesh = {.n_sizes = GL_MIN(recipe->sizes[0], GL_MAX_SIZES)};

    for (unsigned axis = 0; axis < mesh.n_sizes; axis++)
        mesh.sizes[axis] = 2;
    return wire_product(&mesh, PATH, wiring, err);
}

/* Kim, Dally, Scott and Abts: one global link between every two groups. */
static bool wire_dragonfly(const struct gl_recipe *recipe,
                           struct gl_wiring *wiring, struct gl_error *err)
{
    uint32_t members = recipe->sizes[0], globals = recipe->sizes[1];
    uint32_t groups = members * globals + 1;

    if (!reserve(wiring, times(groups, members), members - 1 + globals, err))
        return false;
    wire_axis(wiring, members, 1, CLIQUE);
    for (uint32_t low = 0; low < groups; low++)
        for (uint32_t high = low + 1; high < groups; high++)
            join(wiring, low * members + (high - 1) / globals,
                 high * members + low / globals);
    return true;
}

static bool is_prime(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

/* The graph of McKay, Miller and Siran: two planes of q by q switches. */
static bool wire_slimfly(const struct gl_recipe *recipe,
                         struct gl_wiring *wiring, struct gl_error *err)
{
    uint32_t q = recipe->sizes[0], plane = q * q;
    bool is_square[GL_MAX_PORTS] = {false};

    if (q % 4 != 1 || !is_prime(q))
        return gl_fail(err, GL_BAD_INPUT,
                       "there is no slimfly of size %u; use a prime that is 1 "
                       "more than a multiple of 4: 5, 13, 17, 29 and so on",
                       q);
    if (!reserve(wiring, times(plane, 2), (3 * q - 1) / 2, err))
        return false;
    for (uint32_t root = 1; root < q; root++)
        is_square[root * root % q] = true;
    for (uint32_t sw = 0; sw < 2 * plane; sw++)
        for (uint32_t step = 1; sw % q + step < q; step++)
            if (is_square[step] == (sw < plane))
                join(wiring, sw, sw + step);
    for (uint32_t x = 0; x < q; x++)
        for (uint32_t line = 0; line < plane; line++)
            join(wiring, x * q + (line / q * x + line % q) % q, plane + line);
    return true;
}

/* Joins the switches from 'first' on, whose higher digits agree, to the next
 * level: each to those that differ from it only in the digit of 'weight'. */
static void wire_block(struct gl_wiring *wiring, uint32_t first, uint32_t width,
                       uint32_t arity, uint32_t weight)
{
    for (uint32_t below = 0; below < arity; below++)
        for (uint32_t sw = first; sw < first + weight; sw++)
            for (uint32_t above = 0; above < arity; above++)
                join(wiring, sw + below * weight, sw + width + above * weight);
}

/* The k-ary n-tree of Petrini and Vanneschi: going up from level l changes
 * digit l of a switch's place in its level. */
static bool wire_fattree(const struct gl_recipe *recipe,
                         struct gl_wiring *wiring, struct gl_error *err)
{
    uint32_t arity = recipe->sizes[0], levels = recipe->sizes[1];
    uint32_t width = 1, weight = 1;

    for (uint32_t level = 1; level < levels; level++)
        width = (uint32_t)times(width, arity);
    if (!reserve(wiring, times(width, levels),
                 times(arity, GL_MIN(levels - 1, 2)), err))
        return false;
    wiring->n_leaves = wiring->n_top = width;
    for (uint32_t level = 0; level + 1 < levels; level++, weight *= arity)
        for (uint32_t block = 0; block < width; block += weight * arity)
            wire_block(wiring, level * width + block, width, arity, weight);
    return true;
}

/* Joins each of 'n_low' switches to each of 'n_high'. */
static void join_all(struct gl_wiring *wiring, uint32_t low, uint32_t n_low,
                     uint32_t high, uint32_t n_high)
{
    for (uint32_t a = low; a < low + n_low; a++)
        for (uint32_t b = high; b < high + n_high; b++)
            join(wiring, a, b);
}

/* A folded Clos network of any proportions.  The spines of one number, one from
 * each pod, form a plane, which has its own cores or else is a clique. */
static bool wire_clos(const struct gl_recipe *recipe, struct gl_wiring *wiring,
                      struct gl_error *err)
{
    if (recipe->n_sizes < 2 || recipe->n_sizes > 4)
        return gl_fail(
            err, GL_BAD_INPUT,
            "a clos fabric takes 2 to 4 sizes; write it like clos:%s",
            recipe->family->example);

    const uint32_t *sizes = recipe->sizes + (recipe->n_sizes > 2);
    uint32_t pods = recipe->n_sizes > 2 ? recipe->sizes[0] : 1;
    uint32_t leaves = sizes[0], spines = sizes[1];
    uint32_t cores = recipe->n_sizes == 4 ? sizes[2] : 0;
    uint32_t degree =
        GL_MAX(GL_MAX(spines, pods), leaves + (cores ? cores : pods - 1));

    if (!reserve(wiring, times(pods, leaves + spines) + times(spines, cores),
                 degree, err))
        return false;

    uint32_t first_spine = pods * leaves;
    uint32_t first_core = first_spine + pods * spines;

    wiring->n_leaves = first_spine;
    wiring->n_top = spines * (cores ? cores : pods);
    for (uint32_t pod = 0; pod < pods; pod++)
        join_all(wiring, pod * leaves, leaves, first_spine + pod * spines,
                 spines);
    for (uint32_t plane = 0; plane < spines; plane++) {
        for (uint32_t spine = first_spine + plane; spine < first_core;
             spine += spines) {
            join_all(wiring, spine, 1, first_core + plane * cores, cores);
            for (uint32_t twin = spine + spines; !cores && twin < first_core;
                 twin += spines)
                join(wiring, spine, twin);
        }
    }
    return true;
}

static int by_switches(const void *left, const void *right)
{
    const struct gl_cable *a = left, *b = right;
    int side = a->sw[0] == b->sw[0];

    return GL_COMPARE(a->sw[side], b->sw[side]);
}

static void join_in_order(struct gl_wiring *wiring, uint32_t a, uint32_t b)
{
    if (a != b)
        join(wiring, GL_MIN(a, b), GL_MAX(a, b));
}

static void drop_repeats(struct gl_wiring *wiring)
{
    struct gl_cable *cables = wiring->cables;
    uint32_t kept = 0;

    qsort(cables, wiring->n_cables, sizeof(*cables), by_switches);
    for (uint32_t i = 0; i < wiring->n_cables; i++)
        if (!kept || by_switches(&cables[i], &cables[kept - 1]) != 0)
            cables[kept++] = cables[i];
    wiring->n_cables = kept;
}

/* A ring, which keeps it connected, and the other ports paired at random. */
static bool wire_random(const struct gl_recipe *recipe,
                        struct gl_wiring *wiring, struct gl_error *err)
{
    uint32_t count = recipe->sizes[0], degree = recipe->sizes[1];

    if (degree < 2)
        return gl_fail(err, GL_BAD_INPUT,
                       "a random fabric starts as a ring; give it a degree of "
                       "2 or more");
    if (!reserve(wiring, count, degree, err))
        return false;

    uint32_t n_spare = count * (degree - 2);
    const uint32_t *spare = gl_draw_order(wiring, n_spare, true);

    if (!spare)
        return gl_fail_memory(err, "the fabric's cables");
    for (uint32_t sw = 0; sw < count; sw++)
        join_in_order(wiring, sw, (sw + 1) % count);
    for (uint32_t i = 0; i + 1 < n_spare; i += 2)
        join_in_order(wiring, spare[i] % count, spare[i + 1] % count);
    drop_repeats(wiring);
    return true;
}

const struct gl_family gl_families[] = {
    {"torus", "8x8x8, or 6mx6 to leave a dimension open", 0, true, wire_torus},
    {"mesh", "4x4", 0, true, wire_mesh},
    {"hypercube", "7 (dimensions)", 1, false, wire_hypercube},
    {"hyperx", "12x8", 0, false, wire_hyperx},
    {"dragonfly", "8x4 (switches a group x global links a switch)", 2, false,
     wire_dragonfly},
    {"slimfly", "5 (a prime)", 1, false, wire_slimfly},
    {"fattree", "8x3 (arity x levels)", 2, false, wire_fattree},
    {"clos",
     "12x4 (leaves x spines), or 4x8x6x3 (pods x leaves x spines x cores)", 0,
     false, wire_clos},
    {"dragonfly+", "5x6x6 (groups x leaves x spines)", 3, false, wire_clos},
    {"random", "256x8 (switches x degree)", 2, false, wire_random},
    {0},
};
