#include "finish.h"

#include "base/util.h"
#include "grid.h"
#include "route/balance/balance.h"
#include "route/balance/bypass.h"
#include "route/balance/multipath.h"
#include "route/balance/rows.h"
#include "route/tables/export.h"
#include "route/trees/fit.h"
#include "route/trees/settle.h"

/* While there is one tree to a switch, pairs can still change layers to get off
 * the busiest links.  That is worth one more VL, but not a first one. */
static bool relieve_bases(struct gl_draft *draft, bool keeps_layers)
{
    enum { FEW_LAYERS = 4 };
    unsigned n_layers = draft->scheme.n_layers, n_used = gl_count_layers(draft);
    bool is_irregular = draft->graph->shape->kind == GL_SHAPE_IRREGULAR;
    const struct gl_moving moving = {GL_SHORT_SEARCH, GL_ANY_GAIN,
                                     .may_relayer = !keeps_layers};

    if (n_used == 1)
        return true;
    draft->scheme.n_layers =
        GL_MIN(n_layers, n_used + (is_irregular && n_used < FEW_LAYERS));

    bool ok = gl_relieve(draft, &draft->bases, &moving,
                         GL_BUSY * gl_mean_load(&draft->loads)) &&
              gl_fit_forest(draft, &draft->bases);

    draft->scheme.n_layers = n_layers;
    return ok;
}

/* Dimension order gets no pass of balancing, and one tree to a switch is
 * relieved for a part of the work of all.  The bounty is left to the rows. */
static bool cool_bases(struct gl_draft *draft)
{
    const struct gl_moving moving = {GL_SHORT_SEARCH, GL_BOUNTY,
                                     .spares_idle = true, .may_lengthen = true};

    return gl_relieve(draft, &draft->bases, &moving,
                      GL_OVERLOAD * gl_mean_load(&draft->loads));
}

/* Where paths detour anyway, a few more hops are better than a hot spot.
 * Sites choose per-pair layers for their short paths, so those wait longer. */
static bool cool_hot_spots(struct gl_draft *draft)
{
    const struct gl_moving moving = {
        draft->pairs.stride ? GL_LONG_SEARCH : GL_SHORT_SEARCH, GL_CLEAR_GAIN,
        .spares_idle = true, .spares_base = true, .may_lengthen = true};

    return gl_relieve(draft, &draft->rows, &moving,
                      (draft->pairs.stride ? GL_BUSY * GL_BUSY : GL_OVERLOAD) *
                          gl_least_peak(draft));
}

bool gl_finish(struct gl_layout *layout, bool keeps_layers)
{
    struct gl_draft *draft = layout->draft;
    unsigned n_variants = GL_MIN(draft->demand->most_lids, GL_MAX_VARIANTS);
    bool is_tree = gl_is_tree(draft->graph);
    bool dodges = layout->stretch > 1 && gl_is_grid(draft->graph) &&
                  draft->scheme.fold == GL_FOLD_BY_TURN;

    if (layout->is_finished)
        return true;
    layout->is_finished = true;
    if (!gl_settle_long_paths(draft, &draft->bases))
        return false;
    if (!is_tree && !draft->is_even && draft->n_variants == 1 &&
        !relieve_bases(draft, keeps_layers))
        return false;
    if (dodges && draft->n_variants == 1 && !cool_bases(draft))
        return false;
    if (n_variants > 1 && !is_tree && (!keeps_layers || !draft->pairs.stride)) {
        gl_add_variants(draft, n_variants);
        draft->is_even = false;

        /* With two LIDs, half of all traffic would take the bypasses. */
        if (!gl_diversify(draft) ||
            (dodges && n_variants > 2 && gl_is_torus(draft->graph->shape) &&
             !gl_find_bypasses(draft)))
            return false;
    }
    gl_make_room_for_groups(draft);
    if (draft->graph->shape->kind == GL_SHAPE_IRREGULAR &&
        draft->n_variants == 1 && !gl_balance_bases(draft))
        return false;
    gl_loads_clear(&draft->loads);
    return gl_fill_rows(draft, &draft->rows) &&
           (layout->stretch == 1 || is_tree || cool_hot_spots(draft));
}
