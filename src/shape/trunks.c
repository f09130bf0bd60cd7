/* Trunks that have lost some of their cables, but not all. */
#include "base/util.h"
#include "find.h"

/* Trunks are compared along one axis of a grid, or above one level. */
enum { N_GROUPS = GL_MAX_AXES };

struct trunk {
    gl_switch_id between[2];
    uint8_t n_cables, group;
};

/* For neighbours by the shape. */
static unsigned group_of(const struct gl_shape *shape, gl_switch_id a,
                         gl_switch_id b)
{
    unsigned axis = 0;

    if (shape->kind == GL_SHAPE_TREE)
        return shape->level[a] == shape->level[b]
                   ? N_GROUPS
                   : GL_MIN(shape->level[a], shape->level[b]);
    while (gl_coordinates(shape, a)[axis] == gl_coordinates(shape, b)[axis])
        axis++;
    return axis;
}

static uint32_t list_trunks(const struct gl_fabric *fabric,
                            const struct gl_shape *shape, struct trunk *trunks,
                            uint8_t *n_cables)
{
    uint32_t count = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            n_cables[fabric->channels[ch].to]++;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            gl_switch_id far = fabric->channels[ch].to;
            unsigned group = shape->kind == GL_SHAPE_GRID
                                 ? shape->axis_of_channel[ch]
                                 : group_of(shape, sw, far);

            if (far > sw && n_cables[far] && group < N_GROUPS)
                trunks[count++] =
                    (struct trunk){{sw, far}, n_cables[far], (uint8_t)group};
            n_cables[far] = 0;
        }
    }
    return count;
}

/* The width of most of the group's trunks, or 0 if they have none. */
static uint8_t usual_width(const struct trunk *trunks, uint32_t n_trunks,
                           unsigned group)
{
    uint32_t with_width[GL_MAX_PORTS + 1] = {0}, total = 0;

    for (uint32_t i = 0; i < n_trunks; i++) {
        if (trunks[i].group == group) {
            with_width[trunks[i].n_cables]++;
            total++;
        }
    }
    for (unsigned width = 1; width <= GL_MAX_PORTS; width++)
        if (2 * with_width[width] > total)
            return (uint8_t)width;
    return 0;
}

static void widen_missing_links(struct gl_shape *shape, const uint8_t *usual)
{
    for (uint32_t i = 0; i < shape->n_missing_links; i++) {
        struct gl_missing_link *link = &shape->missing_links[i];
        unsigned group = group_of(shape, link->between[0], link->between[1]);

        if (group < N_GROUPS && usual[group])
            link->n_usual = usual[group];
    }
}

void gl_find_thin_trunks(struct gl_finder *finder, struct gl_shape *shape)
{
    const struct gl_fabric *fabric = finder->fabric;
    uint32_t n_arcs = finder->geometry.graph.n_arcs, n_thin = 0;
    unsigned n_groups = GL_MIN(shape->n_axes + shape->n_levels, N_GROUPS);
    uint8_t usual[N_GROUPS] = {0};

    if (n_arcs == fabric->n_channels)
        return;

    struct trunk *trunks = GL_NEW(&finder->scratch, n_arcs / 2, struct trunk);
    uint8_t *n_cables = GL_NEW(&finder->scratch, fabric->n_switches, uint8_t);

    if (!trunks || !n_cables)
        return;

    uint32_t n_trunks = list_trunks(fabric, shape, trunks, n_cables);

    for (unsigned group = 0; group < n_groups; group++)
        usual[group] = usual_width(trunks, n_trunks, group);
    widen_missing_links(shape, usual);
    for (uint32_t i = 0; i < n_trunks; i++)
        if (trunks[i].n_cables < usual[trunks[i].group])
            trunks[n_thin++] = trunks[i];
    shape->thin_trunks = GL_NEW(&shape->memory, n_thin, struct gl_thin_trunk);
    for (uint32_t i = 0; shape->thin_trunks && i < n_thin; i++)
        shape->thin_trunks[shape->n_thin_trunks++] =
            (struct gl_thin_trunk){{trunks[i].between[0], trunks[i].between[1]},
                                   trunks[i].n_cables,
                                   usual[trunks[i].group]};
}
