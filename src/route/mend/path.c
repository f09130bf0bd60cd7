#include "path.h"

#include "reroute.h"

bool gl_path_push(struct gl_new_path *path, const struct gl_link *link)
{
    struct gl_mender *mender = path->mender;
    const struct gl_link **links = path->links;
    unsigned count = path->n_links;
    gl_states lanes = 1;

    if (count == GL_MAX_PATH_HOPS ||
        !gl_may_cross(mender, &path->row->tree, link))
        return false;
    for (unsigned i = 0; i < count; i++)
        if (links[i]->from == link->to)
            return false;
    if (count > 1)
        lanes |= gl_lane_after(mender, links[count - 2], links[count - 1]);
    path->marks[count] = mender->cdg->n_journal;
    links[path->n_links++] = link;
    if (!count || gl_mender_admit(mender, links[count - 1], link, lanes))
        return true;
    gl_path_pop(path);
    return false;
}

void gl_path_pop(struct gl_new_path *path)
{
    gl_route_cdg_undo(path->mender->cdg, path->marks[--path->n_links]);
}

/* From the far end, so that each switch turns to a route that arrives. */
bool gl_path_follow(const struct gl_new_path *path)
{
    struct gl_mender *mender = path->mender;
    const struct gl_tree *tree = &path->row->tree;
    size_t mark = mender->n_logged;

    for (unsigned i = path->n_links; i-- > 0;) {
        const struct gl_link *link = path->links[i];
        struct gl_offer offer = gl_offer(mender, tree, link, 0);

        if (tree->ports[link->from] == link->port
                ? offer.length == GL_NO_ROUTE
                : !gl_try_reroute(mender, path->row, &offer,
                                  !gl_arrives(mender, tree, link->from))) {
            gl_undo_reroutes(mender, mark);
            return false;
        }
    }
    return true;
}
