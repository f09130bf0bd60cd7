/* An arc's forced load comes from the pairs that have it on all their shortest
 * paths.  For one destination, those follow from the dominator tree of the
 * graph of shortest paths, which is built only as far as traffic needs it. */
#include "shortcuts.h"

#include <string.h>

#include "base/util.h"
#include "pieces.h"

/* The share of a link's fair load from which forced load is looked into.
 * clos:5x4x6x2,hosts=12,trunk=2,crossed=1,seed=110. */
#define NOTABLE 0.25

struct dominators {
    const struct gl_graph *graph;
    const uint8_t *hops;
    gl_switch_id root;

    /* By switch: the next switch that all its shortest paths pass, or GL_NONE
     * while unknown; and its arc to that, if it has no other. */
    gl_switch_id *next;
    const struct gl_link **only_arc;
};

static gl_switch_id dominator_of(struct dominators *tree, gl_switch_id sw);

static gl_switch_id common_dominator(struct dominators *tree, gl_switch_id a,
                                     gl_switch_id b)
{
    while (a != b) {
        if (tree->hops[a] >= tree->hops[b])
            a = dominator_of(tree, a);
        else
            b = dominator_of(tree, b);
    }
    return a;
}

static gl_switch_id dominator_of(struct dominators *tree, gl_switch_id sw)
{
    gl_switch_id next = tree->next[sw];

    if (next != GL_NONE)
        return next;
    GL_FOR_EACH_ARC (arc, tree->graph, sw) {
        if (tree->hops[arc->to] >= tree->hops[sw])
            continue;
        tree->only_arc[sw] = next == GL_NONE ? arc : NULL;
        next =
            next == GL_NONE ? arc->to : common_dominator(tree, next, arc->to);
        if (next == tree->root)
            break;
    }
    return tree->next[sw] = next;
}

/* By link, for arcs.  Returns NULL if 'memory' runs out. */
static double *sum_forced_loads(const struct gl_task *task,
                                struct gl_arena *memory)
{
    const struct gl_graph *graph = task->graph;
    const float *senders = task->demand.senders;
    uint32_t n = graph->n_switches;
    double *forced = GL_NEW(memory, graph->n_links, double);
    struct dominators tree = {graph, .next = GL_NEW(memory, n, gl_switch_id),
                              .only_arc =
                                  GL_NEW(memory, n, const struct gl_link *)};

    if (memory->failed)
        return NULL;
    for (tree.root = 0; tree.root < n; tree.root++) {
        if (!gl_has_traffic(&task->demand, tree.root))
            continue;
        tree.hops = gl_hops_to(graph->hops, tree.root);
        memset(tree.next, 0xff, n * sizeof(*tree.next));
        for (gl_switch_id from = 0; from < n; from++) {
            for (gl_switch_id sw = from; senders[from] > 0 && sw != tree.root;
                 sw = tree.next[sw]) {
                dominator_of(&tree, sw);
                if (tree.only_arc[sw])
                    forced[tree.only_arc[sw]->id] +=
                        (double)senders[from] * senders[tree.root];
            }
        }
    }
    return forced;
}

double gl_leaf_bound(const struct gl_task *task)
{
    const struct gl_graph *graph = task->graph;
    const float *senders = task->demand.senders;
    double total = 0, peak = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        total += senders[sw];
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        double rate = 0;

        GL_FOR_EACH_LINK (link, graph, sw)
            rate += 1 / link->slowness;
        if (graph->adjacency[sw].n_arcs > 1)
            peak = GL_MAX(peak, senders[sw] * (total - senders[sw]) / rate);
    }
    return peak;
}

static double rate_of(const struct gl_link *arc)
{
    double rate = 0;

    for (unsigned i = 0; i < arc->n_cables; i++, arc = arc->next_cable)
        rate += 1 / arc->slowness;
    return rate;
}

/* Whether the arc has more forced load than the other uplinks of its switch
 * together.  The links that only feed a shortcut do too, but have less than it.
 */
static bool stands_out(const struct gl_graph *graph, const double *forced,
                       const struct gl_link *up)
{
    double all = 0, most = 0;

    GL_FOR_EACH_ARC (arc, graph, up->from) {
        all += gl_climbs(graph, arc) ? forced[arc->id] : 0;
        most = GL_MAX(most, forced[arc->id]);
    }
    GL_FOR_EACH_ARC (arc, graph, up->to)
        most = GL_MAX(most, forced[arc->id]);
    return 2 * forced[up->id] > all && 3 * forced[up->id] > 2 * most;
}

struct survey {
    const struct gl_task *task;
    const double *forced;
    double bound;
    gl_switch_id *pieces;
};

/* A shortcut need not be full to do harm, since what it draws crowds the links
 * at its ends.  Within a level, any traffic but that between its own two
 * switches counts. */
static bool is_suspect(const struct survey *survey, enum gl_shortcut_kind kind,
                       const struct gl_link *arc)
{
    const struct gl_graph *graph = survey->task->graph;
    const struct gl_link *up = gl_climbs(graph, arc) ? arc : arc->reverse;
    const float *senders = survey->task->demand.senders;
    double load = survey->forced[up->id], fair = survey->bound * rate_of(up);

    if (graph->shape->level[up->from] != graph->shape->level[up->to])
        return kind == GL_BETWEEN_LEVELS && load > NOTABLE * fair &&
               stands_out(graph, survey->forced, up);
    return kind != GL_BETWEEN_LEVELS &&
           load > GL_MIN(fair, (double)senders[up->from] * senders[up->to]);
}

/* The suspects whose ends are joined without any of them. */
static void list_shortcuts(const struct survey *survey,
                           struct gl_shortcuts *shortcuts)
{
    const struct gl_graph *graph = survey->task->graph;

    gl_pieces_init(survey->pieces, graph->n_switches);
    GL_FOR_ALL_LINKS (link, graph)
        if (link == link->arc && link->from < link->to &&
            !graph->adjacency[link->from].is_drained &&
            !graph->adjacency[link->to].is_drained &&
            !is_suspect(survey, shortcuts->kind, link))
            gl_pieces_join(survey->pieces, link->from, link->to);
    GL_FOR_ALL_LINKS (link, graph) {
        if (link->from > link->to ||
            !is_suspect(survey, shortcuts->kind, link->arc) ||
            gl_piece_of(survey->pieces, link->from) !=
                gl_piece_of(survey->pieces, link->to))
            continue;
        shortcuts
            ->channels[gl_channel_at(graph->fabric, link->from, link->port)] =
            true;
        shortcuts->n_cables++;
        shortcuts->peak =
            GL_MAX(shortcuts->peak,
                   survey->forced[link->arc->id] / rate_of(link->arc));
    }
}

bool gl_find_shortcuts(const struct gl_task *task, enum gl_shortcut_kind first,
                       struct gl_shortcuts *shortcuts, struct gl_arena *memory)
{
    const struct gl_graph *graph = task->graph;

    *shortcuts = (struct gl_shortcuts){0};
    if (!gl_is_tree(graph))
        return true;

    const struct survey survey = {
        task, sum_forced_loads(task, memory), gl_leaf_bound(task),
        GL_NEW(memory, graph->n_switches, gl_switch_id)};

    shortcuts->channels = GL_NEW(memory, graph->n_links, bool);
    if (!survey.forced || memory->failed)
        return false;
    for (enum gl_shortcut_kind kind = first;
         kind < GL_N_SHORTCUT_KINDS && !shortcuts->n_cables; kind++) {
        shortcuts->kind = kind;
        list_shortcuts(&survey, shortcuts);
    }
    return true;
}
