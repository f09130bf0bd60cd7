/* A* over links.  Every switch on the path must fit its own layer too, so the
 * states to carry grow along it. */
#include "rescue.h"

#include "base/util.h"
#include "route/graph/heap.h"

/* In hops: what a new turn costs, and moving a switch or one of its children.
 */
#define SMALL_HARM 0.25F

/* Where turns are forced: a pair that is evicted, a switch that moves, and each
 * earlier try at a turn.  Long detours would use up the room that the evicted
 * need.  random:80x4 sls=16 dead. */
#define HARM_OF_A_PAIR 0.125F
#define HARM_AMID_EVICTIONS 2.0F
#define HARM_OF_A_REPEAT 1.0F

enum { ATTEMPTS = 6, STEPS_PER_TURN = 16, MOST_STEPS = 16384 };

struct gl_rescue_step {
    const struct gl_link *link;
    const struct gl_rescue_step *before; /* NULL at the start. */
    float cost;
    gl_states states;
    uint16_t n_before;
    bool is_forced; /* Its cost includes the harm. */
};

struct gl_visit {
    uint32_t search;
    gl_states states;
};

struct search {
    struct gl_rescuer *rescuer;
    const struct gl_rescue *rescue;
    struct gl_view *view;
    struct gl_heap heap; /* Estimated cost, then step. */
    uint32_t most_steps;
};

void gl_rescuer_init(struct gl_rescuer *rescuer, const struct gl_draft *draft,
                     struct gl_arena *memory)
{
    const struct gl_graph *graph = draft->graph;

    *rescuer = (struct gl_rescuer){
        .is_pinned = GL_NEW(memory, graph->n_switches, bool),
        .steps =
            gl_arena_reserve(memory, MOST_STEPS, sizeof(struct gl_rescue_step)),
        .keys = gl_arena_reserve(memory, MOST_STEPS, sizeof(uint64_t)),
        .visits = GL_NEW(memory, graph->n_links, struct gl_visit),
        .path = GL_NEW(memory, graph->n_switches, const struct gl_link *)};
    gl_grower_init(&rescuer->grower, draft, memory);
}

static bool passes(const struct gl_rescue_step *step, gl_switch_id sw)
{
    for (; step; step = step->before)
        if (step->link->from == sw)
            return true;
    return false;
}

/* A link is worth reaching again only in another lane, or with fewer layers to
 * carry. */
static bool is_dominated(const struct search *search,
                         const struct gl_rescue_step *step)
{
    const struct gl_visit *visit = &search->rescuer->visits[step->link->id];

    if (visit->search != search->rescuer->search)
        return false;
    if (search->view->cdg->fold == GL_FOLD_BY_TURN)
        return !(step->states & ~visit->states);
    return __builtin_popcount(step->states) >=
           __builtin_popcount(visit->states);
}

static void note_visit(const struct search *search,
                       const struct gl_rescue_step *step)
{
    struct gl_visit *visit = &search->rescuer->visits[step->link->id];
    bool adds = visit->search == search->rescuer->search &&
                search->view->cdg->fold == GL_FOLD_BY_TURN;

    *visit =
        (struct gl_visit){search->rescuer->search,
                          adds ? visit->states | step->states : step->states};
}

static float harm_of_moving(const struct search *search, gl_switch_id sw)
{
    const struct gl_view *view = search->view;
    unsigned count = gl_is_routed(view->tree, sw);

    if (search->rescue->tolls)
        return GL_JOB_MOVE_PRICE;
    GL_FOR_EACH_LINK (back, view->graph, sw)
        count += view->tree->ports[back->to] == back->return_port;
    return (search->rescue->evictor ? HARM_AMID_EVICTIONS : SMALL_HARM) *
           (float)count;
}

static float harm_of_opening(const struct search *search,
                             const struct gl_link *in,
                             const struct gl_link *out)
{
    const struct gl_evictor *evictor = search->rescue->evictor;

    if (search->rescue->tolls)
        return 0;
    return SMALL_HARM +
           (evictor ? HARM_OF_A_REPEAT *
                          (float)evictor->n_forced[gl_turn_number(in, out)]
                    : 0);
}

/* Among equals the latest step comes first, which dives to the root. */
static void queue_step(struct search *search, const struct gl_rescue_step *step)
{
    const struct gl_view *view = search->view;
    const uint8_t *hops = gl_hops_to(view->graph->hops, view->tree->root);

    gl_heap_push(&search->heap,
                 gl_heap_key(step->cost + (float)hops[step->link->to],
                             ~(uint32_t)(step - search->rescuer->steps)));
}

static void add_step(struct search *search, struct gl_rescue_step step)
{
    struct gl_rescuer *rescuer = search->rescuer;
    const struct gl_route_cdg *cdg = search->view->cdg;
    const uint8_t *hops =
        gl_hops_to(cdg->graph->hops, search->view->tree->root);

    if (step.before) {
        const struct gl_turn *turn = gl_turn(cdg, step.before->link, step.link);

        step.n_before = step.before->n_before + 1;
        if ((turn->refused & step.before->states && !cdg->is_sealed &&
             !search->rescue->evictor) ||
            step.n_before + hops[step.link->to] >=
                (int)rescuer->grower.most_hops)
            return;
        step.cost += step.before->cost;
        if (step.before->states & ~turn->allowed)
            step.cost += harm_of_opening(search, step.before->link, step.link);
        step.states |= gl_states_after(cdg, turn, step.before->states);
    }
    if (rescuer->n_steps == search->most_steps || is_dominated(search, &step))
        return;
    rescuer->steps[rescuer->n_steps] = step;
    queue_step(search, &rescuer->steps[rescuer->n_steps++]);
}

static void step_from(struct search *search,
                      const struct gl_rescue_step *before, gl_switch_id sw)
{
    const struct gl_view *view = search->view;
    const struct gl_tolls *tolls = search->rescue->tolls;
    const uint8_t *hops = gl_hops_to(view->graph->hops, view->tree->root);
    float harm = harm_of_moving(search, sw);

    GL_FOR_EACH_LINK (link, view->graph, sw) {
        bool moves = view->tree->ports[sw] != link->port;

        /* A job's detour through a leaf takes the links of that leaf's hosts.
         */
        if (moves && tolls && gl_is_tree(view->graph) &&
            hops[link->to] >= hops[sw])
            continue;
        if (search->rescue->is_barred && search->rescue->is_barred[link->id])
            continue;
        if ((!moves || !search->rescuer->is_pinned[sw]) &&
            !(before && link->to == before->link->from))
            add_step(search, (struct gl_rescue_step){
                                 link, before,
                                 1 + (moves ? harm : 0) +
                                     (tolls ? gl_toll(tolls, link) : 0),
                                 gl_own_needs(view, sw), 0, false});
    }
}

static bool admit_step(const struct search *search,
                       const struct gl_rescue_step *step)
{
    struct gl_cycle_check check = {search->view->cdg,
                                   search->rescue->search_budget};

    return !step->before || gl_admit(check, step->before->link, step->link,
                                     step->before->states);
}

/* A turn is tried only once the search gets to it, and then taken back.  One
 * that takes force queues again, at its price. */
static bool can_take(struct search *search, struct gl_rescue_step *step)
{
    struct gl_evictor *evictor = search->rescue->evictor;

    if (is_dominated(search, step) || passes(step->before, step->link->to))
        return false;

    bool fits = step->is_forced || admit_step(search, step);

    gl_route_cdg_conclude(search->view->cdg, false);
    if (fits || !evictor)
        return fits;

    float harm = gl_harm_of_forcing(evictor, step->before->link, step->link,
                                    step->before->states);

    gl_route_cdg_conclude(search->view->cdg, false);
    step->is_forced = true;
    step->cost += HARM_OF_A_PAIR * harm;
    if (harm < GL_IMMOVABLE)
        queue_step(search, step);
    return false;
}

/* Returns the path's last step, or NULL. */
static const struct gl_rescue_step *find_path(struct search *search,
                                              gl_switch_id sw)
{
    struct gl_rescuer *rescuer = search->rescuer;
    const struct gl_rescue_step *last = NULL;

    rescuer->search++;
    search->heap.size = rescuer->n_steps = 0;
    if (search->rescue->evictor)
        gl_evictor_start_choosing(search->rescue->evictor);
    step_from(search, NULL, sw);
    while (search->heap.size && !last) {
        struct gl_rescue_step *step =
            &rescuer->steps[~(uint32_t)gl_heap_pop(&search->heap)];

        if (!can_take(search, step))
            continue;
        note_visit(search, step);
        if (step->link->to == search->view->tree->root)
            last = step;
        else
            step_from(search, step, step->link->to);
    }
    rescuer->effort -= GL_EFFORT_OF_A_STEP * (int64_t)rescuer->n_steps;
    return last;
}

/* None of its turns may evict another. */
static bool force_path(struct gl_evictor *evictor,
                       const struct gl_rescue_step *last)
{
    const struct gl_link **kept = evictor->cutter.kept;
    const struct gl_rescue_step *step;
    bool fits = true;

    for (step = last; step->before; step = step->before)
        kept[step->before->link->arc->id] = step->link->arc;
    for (step = last; fits && step->before; step = step->before)
        fits = gl_force_turn(evictor, step->before->link, step->link,
                             step->before->states);
    for (step = last; step; step = step->before)
        kept[step->link->arc->id] = NULL;
    return fits;
}

static bool take_path(const struct search *search,
                      const struct gl_rescue_step *last)
{
    struct gl_rescuer *rescuer = search->rescuer;
    uint32_t length = 0;
    bool fits =
        !search->rescue->evictor || force_path(search->rescue->evictor, last);

    for (const struct gl_rescue_step *step = last; fits && step;
         step = step->before)
        fits = admit_step(search, step);
    if (!gl_route_cdg_conclude(search->view->cdg, fits))
        return false;
    for (const struct gl_rescue_step *step = last; step; step = step->before) {
        rescuer->path[length++] = step->link;
        rescuer->is_pinned[step->link->from] = true;
    }
    gl_impose(&rescuer->grower, rescuer->path, length);
    return true;
}

bool gl_rescue(struct gl_rescuer *rescuer, const struct gl_rescue *rescue,
               gl_switch_id sw)
{
    const struct gl_graph *graph = rescuer->grower.view->graph;
    uint32_t shallow =
        STEPS_PER_TURN * (graph->n_turns / graph->n_switches + 1);
    struct search search = {
        rescuer, rescue, rescuer->grower.view, .heap.keys = rescuer->keys,
        .most_steps =
            rescue->is_deep ? MOST_STEPS : GL_MIN(shallow, MOST_STEPS)};

    /* Turns that fit alone may not fit together.  Each such failure leaves a
     * refusal that the next attempt avoids. */
    for (unsigned i = 0; i < ATTEMPTS && rescuer->effort > 0; i++) {
        const struct gl_rescue_step *last = find_path(&search, sw);

        if (!last)
            break;
        if (take_path(&search, last))
            return true;
    }
    return false;
}

void gl_follow(struct gl_rescuer *rescuer, const struct gl_tree *safe,
               gl_switch_id sw)
{
    const struct gl_graph *graph = rescuer->grower.view->graph;
    uint32_t length = gl_path_length(graph, safe, sw), place = length;

    GL_FOR_EACH_HOP (link, graph, safe, sw)
        rescuer->path[--place] = link;
    gl_impose(&rescuer->grower, rescuer->path, length);
}
