/* Two neighbours with entry 1 share an all-to-all axis, two with entry 2 lie
 * on different axes, and two with a larger entry face each other on one. */
#include "frame.h"

#include <stdlib.h>

#include "base/util.h"

enum { MAX_ARMS = 2 * GL_MAX_AXES, MEMBERS_ASKED = 3, NO_ARM = 0xff };

/* A lone neighbour, or a group of neighbours that are cabled to each other. */
struct arm {
    gl_switch_id members[MEMBERS_ASKED];
    unsigned n_members;
    uint32_t squares; /* Arms with which it spans a square at the origin. */
    uint32_t crosses; /* Those, and arms that do so one hop away. */
};

struct survey {
    struct gl_geometry *geometry;
    gl_switch_id origin;
    const gl_switch_id *neighbours;
    unsigned degree, n_arms;
    struct arm arms[MAX_ARMS];
    uint8_t arm_of[GL_MAX_PORTS];
};

static void gather_arm(struct survey *survey, unsigned first)
{
    struct arm *arm = &survey->arms[survey->n_arms];
    uint8_t queue[GL_MAX_PORTS] = {(uint8_t)first};

    *arm = (struct arm){.n_members = 1};
    survey->arm_of[first] = (uint8_t)survey->n_arms;
    for (unsigned i = 0; i < arm->n_members; i++) {
        gl_switch_id member = survey->neighbours[queue[i]];
        const uint8_t *hops = gl_hops_to(survey->geometry->hops, member);

        if (i < MEMBERS_ASKED)
            arm->members[i] = member;
        for (unsigned j = first; j < survey->degree; j++) {
            if (survey->arm_of[j] == NO_ARM &&
                hops[survey->neighbours[j]] == 1) {
                survey->arm_of[j] = (uint8_t)survey->n_arms;
                queue[arm->n_members++] = (uint8_t)j;
            }
        }
    }
    survey->n_arms++;
}

/* Whether the newest arm is all-to-all, give or take its faults. */
static bool is_dense(const struct survey *survey)
{
    const struct arm *arm = &survey->arms[survey->n_arms - 1];
    unsigned n_asked = GL_MIN(arm->n_members, MEMBERS_ASKED), n_links = 0;

    for (unsigned i = 0; i < n_asked; i++) {
        const uint8_t *hops =
            gl_hops_to(survey->geometry->hops, arm->members[i]);

        for (unsigned j = 0; j < survey->degree; j++)
            n_links += hops[survey->neighbours[j]] == 1;
    }
    return 2 * n_links >= n_asked * (arm->n_members - 1);
}

static bool find_arms(struct survey *survey)
{
    for (unsigned i = 0; i < survey->degree; i++)
        survey->arm_of[i] = NO_ARM;
    for (unsigned i = 0; i < survey->degree; i++) {
        if (survey->arm_of[i] != NO_ARM)
            continue;
        if (survey->n_arms == MAX_ARMS)
            return false;
        gather_arm(survey, i);
        if (!is_dense(survey))
            return false;
    }
    return survey->n_arms > 0;
}

static bool span_square(const struct survey *survey, const struct arm *a,
                        const struct arm *b)
{
    for (unsigned i = 0; i < GL_MIN(a->n_members, MEMBERS_ASKED); i++)
        for (unsigned j = 0; j < GL_MIN(b->n_members, MEMBERS_ASKED); j++)
            if (gl_geometry_entry(survey->geometry, survey->origin,
                                  a->members[i], b->members[j], 2) == 2)
                return true;
    return false;
}

/* A fault may have broken the square here.  Opposite sides of a square carry
 * the same axis, so the neighbours on third axes can tell. */
static bool span_square_nearby(const struct survey *survey, const struct arm *a,
                               const struct arm *b)
{
    struct gl_geometry *geometry = survey->geometry;

    GL_FOR_EACH_BIT (third, a->squares & b->squares) {
        gl_switch_id next = survey->arms[third].members[0];
        gl_switch_id next_a =
            gl_geometry_corner(geometry, survey->origin, a->members[0], next);
        gl_switch_id next_b =
            gl_geometry_corner(geometry, survey->origin, b->members[0], next);

        if (next_a != GL_NONE && next_b != GL_NONE &&
            gl_geometry_entry(geometry, next, next_a, next_b, 2) == 2)
            return true;
    }
    return false;
}

static unsigned find_squares(struct survey *survey)
{
    struct arm *arms = survey->arms;
    unsigned n_squares = 0;

    for (unsigned a = 0; a < survey->n_arms; a++) {
        for (unsigned b = 0; b < a; b++) {
            if (span_square(survey, &arms[a], &arms[b])) {
                arms[a].squares |= 1U << b;
                arms[b].squares |= 1U << a;
                n_squares++;
            }
        }
    }
    return n_squares;
}

/* In a grid no other switch is next to three arms.  In a fat tree many are. */
static bool has_twin(const struct survey *survey)
{
    const struct gl_geometry *geometry = survey->geometry;
    const struct arm *arms = survey->arms;

    GL_FOR_EACH_BIT (other, arms[0].squares) {
        gl_switch_id corner =
            gl_geometry_corner(geometry, survey->origin, arms[0].members[0],
                               arms[other].members[0]);
        unsigned n_next_to = 0;

        for (unsigned arm = 0; corner != GL_NONE && arm < survey->n_arms; arm++)
            n_next_to +=
                gl_hops_to(geometry->hops, corner)[arms[arm].members[0]] == 1;
        if (n_next_to > 2)
            return true;
    }
    return false;
}

static void find_crossings(struct survey *survey)
{
    struct arm *arms = survey->arms;

    for (unsigned a = 0; a < survey->n_arms; a++) {
        for (unsigned b = 0; b < a; b++) {
            if (arms[a].squares >> b & 1 ||
                span_square_nearby(survey, &arms[a], &arms[b])) {
                arms[a].crosses |= 1U << b;
                arms[b].crosses |= 1U << a;
            }
        }
    }
}

/* The arms that a grid explains.  One that spans no square is an odd cable,
 * unless the grid has just one axis. */
static uint32_t grid_arms(const struct survey *survey)
{
    uint32_t arms = 0;

    if (survey->n_arms == 1 || survey->degree == 2)
        return (1U << survey->n_arms) - 1;
    for (unsigned arm = 0; arm < survey->n_arms; arm++)
        arms |= survey->arms[arm].squares;
    return arms;
}

static uint32_t partners(const struct survey *survey, unsigned arm,
                         uint32_t among)
{
    return among & ~survey->arms[arm].crosses & ~(1U << arm);
}

static unsigned with_fewest_partners(const struct survey *survey,
                                     uint32_t choices, uint32_t among)
{
    unsigned best = 0;
    int fewest = MAX_ARMS;

    GL_FOR_EACH_BIT (arm, choices) {
        int count = __builtin_popcount(partners(survey, arm, among));

        if (count < fewest) {
            fewest = count;
            best = arm;
        }
    }
    return best;
}

static void put_on_axis(const struct survey *survey, struct gl_frame *frame,
                        unsigned arm, int offset)
{
    for (unsigned i = 0; i < survey->degree; i++) {
        if (survey->arm_of[i] == arm) {
            frame->axis[i] = (uint8_t)frame->n_axes;
            frame->offset[i] = (int16_t)offset++;
        }
    }
}

static void assign_axes(const struct survey *survey, struct gl_frame *frame,
                        uint32_t left)
{
    for (unsigned i = 0; i < survey->degree; i++)
        frame->axis[i] = GL_NO_AXIS;
    GL_FOR_EACH_BIT (arm, left) {
        if (survey->arms[arm].n_members > 1) {
            put_on_axis(survey, frame, arm, 1);
            frame->n_complete = ++frame->n_axes;
            left &= ~(1U << arm);
        }
    }
    for (; left; frame->n_axes++) {
        unsigned arm = with_fewest_partners(survey, left, left);
        uint32_t opposite = partners(survey, arm, left);

        put_on_axis(survey, frame, arm, 1);
        left &= ~(1U << arm);
        if (opposite) {
            arm = with_fewest_partners(survey, opposite, left);
            put_on_axis(survey, frame, arm, -1);
            left &= ~(1U << arm);
        }
    }
}

static bool frame_at(struct gl_geometry *geometry, gl_switch_id origin,
                     struct gl_frame *frame)
{
    const struct gl_neighbours *graph = &geometry->graph;
    struct survey survey = {.geometry = geometry,
                            .origin = origin,
                            .neighbours = &graph->to[graph->first[origin]],
                            .degree = gl_degree(graph, origin)};

    if (!find_arms(&survey))
        return false;
    *frame =
        (struct gl_frame){.origin = origin, .n_squares = find_squares(&survey)};

    uint32_t arms = grid_arms(&survey);
    unsigned n_arms = (unsigned)__builtin_popcount(arms);

    /* Each arm of a whole grid spans a square with all others but one. */
    if (n_arms == 0 || survey.n_arms - n_arms > 1 + n_arms / 8 ||
        4 * frame->n_squares + 2 * n_arms < n_arms * n_arms ||
        has_twin(&survey))
        return false;
    find_crossings(&survey);
    assign_axes(&survey, frame, arms);
    return frame->n_axes <= GL_MAX_AXES &&
           1U << frame->n_axes < 2 * graph->n_switches;
}

/* Switches with many neighbours have lost no cable and lie on no boundary.
 * Among equals the sample is scattered, so that one fault spoils little. */
static unsigned sample_switches(const struct gl_neighbours *graph,
                                gl_switch_id sample[GL_MAX_FRAMES])
{
    uint64_t merits[GL_MAX_FRAMES], scatter = 0;
    unsigned count = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        uint64_t merit =
            (uint64_t)gl_degree(graph, sw) << 32 | gl_random(&scatter) >> 32;
        unsigned at = count;

        count += count < GL_MAX_FRAMES;
        for (; at > 0 && merits[at - 1] < merit; at--) {
            if (at < count) {
                merits[at] = merits[at - 1];
                sample[at] = sample[at - 1];
            }
        }
        if (at < count) {
            merits[at] = merit;
            sample[at] = sw;
        }
    }
    return count;
}

static int by_trust(const void *left, const void *right)
{
    const struct gl_frame *a = left, *b = right;

    if (a->votes != b->votes)
        return GL_COMPARE(b->votes, a->votes);
    if (a->n_squares != b->n_squares)
        return GL_COMPARE(b->n_squares, a->n_squares);
    return GL_COMPARE(a->origin, b->origin);
}

unsigned gl_find_frames(struct gl_geometry *geometry, struct gl_frame *frames)
{
    gl_switch_id sample[GL_MAX_FRAMES];
    unsigned n_sampled = sample_switches(&geometry->graph, sample), count = 0;

    for (unsigned i = 0; i < n_sampled; i++)
        count += frame_at(geometry, sample[i], &frames[count]);
    for (unsigned i = 0; i < count; i++)
        for (unsigned j = 0; j < count; j++)
            frames[i].votes += frames[i].n_axes == frames[j].n_axes &&
                               frames[i].n_complete == frames[j].n_complete;
    qsort(frames, count, sizeof(*frames), by_trust);

    /* A few switches of any fabric look like a grid by chance. */
    return count && 6 * frames[0].votes >= n_sampled ? count : 0;
}
