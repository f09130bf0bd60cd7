#include "stages_views.h"

#include "base/util.h"

static bool mapped_alike(const struct gl_snapshot *now, unsigned a, unsigned b)
{
    const struct gl_fabric *fabric = now->fabric;

    for (gl_switch_id sw = 0; now->sl2vl && sw < fabric->n_switches; sw++)
        for (unsigned in = 0; in <= fabric->switches[sw].n_ports; in++) {
            const gl_sl2vl *by_out =
                &now->sl2vl[gl_port_pair(fabric, sw, in, 0)];

            GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
                gl_sl2vl table = by_out[fabric->channels[ch].from_port];

                if (gl_vl_of(table, a) != gl_vl_of(table, b))
                    return false;
            }
        }
    return true;
}

static void inject(const struct gl_fabric *fabric,
                   const struct gl_sl_view *view, const struct gl_end *from)
{
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, from->sw) {
        unsigned vl = view->vl[gl_port_pair(fabric, from->sw, from->port,
                                            fabric->channels[ch].from_port)];

        if (vl != GL_DROP_VL)
            view->injected[ch] |= (uint16_t)(1U << vl);
    }
}

static bool add_sl(struct gl_sl_views *views, unsigned sl,
                   struct gl_arena *memory)
{
    const struct gl_snapshot *now = views->now;
    const struct gl_fabric *fabric = now->fabric;
    struct gl_sl_view *view = views->all;

    while (view->sls &&
           !mapped_alike(now, sl, (unsigned)__builtin_ctz(view->sls)))
        view++;
    view->sls |= 1U << sl;
    if (view->vl)
        return true;
    views->count++;
    view->vl = GL_NEW(memory, fabric->n_port_pairs, uint8_t);
    view->noted = GL_NEW(memory, fabric->n_port_pairs, _Atomic uint16_t);
    view->injected = GL_NEW(memory, fabric->n_channels, uint16_t);
    if (memory->failed)
        return false;
    for (size_t i = 0; now->sl2vl && i < fabric->n_port_pairs; i++) {
        view->vl[i] = (uint8_t)gl_vl_of(now->sl2vl[i], sl);
        if (view->vl[i] != GL_DROP_VL)
            views->n_vls = GL_MAX(views->n_vls, view->vl[i] + 1U);
    }
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        inject(fabric, view, &fabric->ends[id]);
    return true;
}

/* Whether no other view ever uses a VL of this one, and each of its VLs always
 * goes with the same VL of the first.  Its dependencies are then an image of
 * the first's. */
static bool mirrors_first(const struct gl_sl_views *views,
                          const struct gl_sl_view *view)
{
    const struct gl_fabric *fabric = views->now->fabric;
    uint8_t partner[GL_N_SLS] = {0}; /* The first's VL, plus 1. */
    unsigned own = 0, foreign = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];
        unsigned width = fabric->switches[link->from].n_ports + 1U;
        size_t turn = gl_port_pair(fabric, link->from, 0, link->from_port);

        for (unsigned left = width; left; left--, turn += width) {
            unsigned vl = view->vl[turn], first = views->all->vl[turn] + 1U;

            if (vl != GL_DROP_VL &&
                (first > GL_DROP_VL || (partner[vl] && partner[vl] != first)))
                return false;
            partner[vl] = (uint8_t)first;
            for (unsigned i = 0; i < views->count; i++)
                *(&views->all[i] == view ? &own : &foreign) |=
                    1U << views->all[i].vl[turn];
        }
    }
    return !(own & foreign & ~(1U << GL_DROP_VL));
}

/* The first view has SL 0, and must carry all that the others do. */
static void skip_mirrors(struct gl_sl_views *views)
{
    const struct gl_snapshot *now = views->now;

    if (now->pair_sls || (now->multicast_sls && !(now->multicast_sls & 1)))
        return;
    for (unsigned i = views->count - 1; i > 0; i--)
        if (mirrors_first(views, &views->all[i]))
            views->all[i] = views->all[--views->count];
}

bool gl_find_sl_views(struct gl_sl_views *views, const struct gl_snapshot *now,
                      struct gl_arena *memory)
{
    *views = (struct gl_sl_views){now, .n_vls = 1};
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        if (!add_sl(views, sl, memory))
            return false;
    skip_mirrors(views);
    return true;
}
