#include "evict.h"

#include <math.h>

#include "base/util.h"
#include "escape.h"
#include "fit.h"

/* In pairs: what a turn gains each time it is forced, so that two cannot evict
 * each other for ever. */
#define GRUDGE 1.0F

/* Among dense turns, the first ways have to do. */
enum { EFFORT_OF_CHOOSING = 300000 };

void gl_evictor_weigh(struct gl_evictor *evictor, gl_switch_id root, float sign)
{
    gl_weigh_tree(&evictor->draft->view, gl_base(evictor->draft, 0, root), sign,
                  evictor->flow, evictor->cutter.weights);
}

void gl_evictor_init(struct gl_evictor *evictor, struct gl_draft *draft,
                     struct gl_arena *memory)
{
    uint32_t n = draft->graph->n_switches;

    *evictor = (struct gl_evictor){
        .draft = draft,
        .flow = gl_arena_alloc(memory, n, sizeof(*evictor->flow)),
        .n_forced = GL_NEW(memory, draft->graph->n_turns, uint16_t),
        .is_harmed = GL_NEW(memory, n, bool),
        .evicted = GL_NEW(memory, draft->graph->n_turns, gl_states)};
    gl_cutter_init(&evictor->cutter, draft, memory);
    for (gl_switch_id root = 0; !memory->failed && root < n; root++)
        gl_evictor_weigh(evictor, root, 1);
}

static bool leaves_by(const struct gl_graph *graph, const struct gl_tree *tree,
                      const struct gl_link *arc)
{
    const struct gl_link *link = gl_next_link(graph, tree, arc->from);

    return link && link->arc == arc;
}

static void evict(struct gl_evictor *evictor, struct gl_turn_dependency turn)
{
    const struct gl_draft *draft = evictor->draft;

    gl_route_cdg_evict(draft->cdg, turn);
    evictor->evicted[gl_turn_number(turn.in, turn.out)] |= gl_state(turn.state);
    for (gl_switch_id root = 0; root < draft->graph->n_switches; root++)
        evictor->is_harmed[root] |=
            leaves_by(draft->graph, gl_base(draft, 0, root), turn.in) &&
            leaves_by(draft->graph, gl_base(draft, 0, root), turn.out);
}

static bool insist(const struct gl_evictor *evictor,
                   struct gl_turn_dependency turn)
{
    return gl_admit(gl_cycle_check_of(evictor->draft, GL_FULL_SEARCH), turn.in,
                    turn.out, gl_state(turn.state));
}

void gl_evictor_start_choosing(struct gl_evictor *evictor)
{
    evictor->last_effort = evictor->cutter.effort - EFFORT_OF_CHOOSING;
    evictor->last_cut = 0;
}

float gl_harm_of_forcing(struct gl_evictor *evictor, const struct gl_link *in,
                         const struct gl_link *out, gl_states states)
{
    struct gl_cutter *cutter = &evictor->cutter;
    double harm = 0;

    if (evictor->draft->graph->adjacency[out->from].is_drained)
        return GL_IMMOVABLE;
    GL_FOR_EACH_BIT (state, states) {
        struct gl_turn_dependency turn = {in->arc, out->arc, state};
        double cut = evictor->last_cut;

        if (insist(evictor, turn))
            continue;
        if (cutter->effort > evictor->last_effort)
            cut = gl_find_cut(cutter, turn);
        if (cut < GL_IMMOVABLE)
            evictor->last_cut = cut;
        harm += cut;
    }
    return (float)harm;
}

static bool force(struct gl_evictor *evictor, struct gl_turn_dependency turn)
{
    struct gl_turn_dependency list[GL_MOST_NEIGHBOURS];

    if (insist(evictor, turn))
        return true;
    evictor->n_forced[gl_turn_number(turn.in, turn.out)]++;
    if (gl_find_cut(&evictor->cutter, turn) >= GL_IMMOVABLE)
        return false;
    gl_add_to_turn(&evictor->cutter, turn, GRUDGE);
    gl_route_cdg_conclude(evictor->draft->cdg, true);
    for (uint32_t place = 0; place < evictor->cutter.size; place++)
        for (unsigned i = gl_list_cut(&evictor->cutter, place, list); i-- > 0;)
            evict(evictor, list[i]);
    return insist(evictor, turn);
}

bool gl_force_turn(struct gl_evictor *evictor, const struct gl_link *in,
                   const struct gl_link *out, gl_states states)
{
    GL_FOR_EACH_BIT (state, states)
        if (!force(evictor,
                   (struct gl_turn_dependency){in->arc, out->arc, state}))
            return false;
    return true;
}

static bool force_turn(void *evictor, const struct gl_link *in,
                       const struct gl_link *out, gl_states states)
{
    return gl_force_turn(evictor, in, out, states);
}

struct estimate {
    struct gl_evictor *evictor;
    float harm, limit;
};

static bool add_harm(void *context, const struct gl_link *in,
                     const struct gl_link *out, gl_states states)
{
    struct estimate *estimate = context;

    estimate->harm += gl_harm_of_forcing(estimate->evictor, in, out, states);
    return estimate->harm < estimate->limit;
}

/* Of the links that could join two pieces of the escape tree. */
static const struct gl_link *find_mildest_join(struct gl_evictor *evictor,
                                               gl_switch_id *piece)
{
    struct gl_draft *draft = evictor->draft;
    struct estimate estimate = {evictor, .limit = INFINITY};
    const struct gl_link *best = NULL;

    gl_evictor_start_choosing(evictor);
    GL_FOR_ALL_LINKS (link, draft->graph) {
        if (!gl_escape_could_join(draft, piece, link) ||
            evictor->cutter.effort <= evictor->last_effort)
            continue;
        estimate.harm = 0;
        gl_escape_add(draft, link);
        if (gl_for_each_turn_near(draft, link, add_harm, &estimate)) {
            estimate.limit = estimate.harm;
            best = link;
        }
        gl_escape_set(draft, link, false);
        gl_route_cdg_conclude(draft->cdg, false);
    }
    return best;
}

static void force_escape_turns(struct gl_evictor *evictor)
{
    gl_for_each_escape_turn(evictor->draft, evictor->draft->escape_layers,
                            force_turn, evictor);
    gl_route_cdg_conclude(evictor->draft->cdg, true);
}

void gl_force_escape_tree(struct gl_evictor *evictor)
{
    struct gl_draft *draft = evictor->draft;
    gl_switch_id *piece = draft->view.scratch;

    while (!gl_escape_extend(draft, piece)) {
        gl_escape_add(draft, find_mildest_join(evictor, piece));
        force_escape_turns(evictor);
        gl_route_cdg_reopen(draft->cdg);
    }
    gl_escape_complete(draft);
    force_escape_turns(evictor);
}
