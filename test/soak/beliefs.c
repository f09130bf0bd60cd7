/* The engine's installed state beside the fabric. */
#include <inttypes.h>

#include "world.h"

static unsigned compare_port(const struct world *world, const struct node *real,
                             const struct gl_installed_node *node, unsigned out)
{
    const struct gl_installed_port *port = &node->ports[out];
    unsigned n_wrong = 0;

    if (carries(&real->ports[out]) != gl_may_carry(port))
        trace(world, "  %" PRIx64 " port %u is in state %u, not %u (missed %u)",
              real->guid, out, real->ports[out].state, port->facts.state,
              port->n_missed);
    for (unsigned in = 0; node->sl2vl && in <= real->n_ports; in++) {
        size_t turn = gl_turn_at(node, in, out);

        if (node->sl2vl_known[turn] != GL_CONFIRMED || in == out ||
            node->sl2vl[turn] == real->sl2vl[in][out] ||
            !carries(&real->ports[out]))
            continue;
        trace(world, "  %" PRIx64 " has another SL2VL table from %u to %u",
              real->guid, in, out);
        n_wrong++;
    }
    return n_wrong;
}

/* The first ports of a group, as the engine has them; or as the switch has, if
 * the engine's knowledge is not of a kind in the bit set 'kinds'. */
static unsigned believed_ports(const struct node *real,
                               const struct gl_installed_node *node,
                               unsigned group, unsigned kinds)
{
    unsigned block = mlid_offset(group) / GL_MFT_BLOCK;
    unsigned place = mlid_offset(group) % GL_MFT_BLOCK;
    size_t at = node ? gl_mft_block_at(node, block, 0) : 0;

    return node && block < node->n_mft_blocks &&
                   kinds >> node->mft_known[at] & 1
               ? node->mft[at * GL_MFT_BLOCK + place]
               : real->mft[block][0][place];
}

bool has_unproved_groups(const struct world *world)
{
    const struct gl_engine *engine = world->manager.engine;

    for (unsigned sw = 0; engine && sw < world->n_switches; sw++) {
        const struct node *real = &world->nodes[sw];
        const struct gl_installed_node *node =
            gl_find_node(&engine->installed, real->guid);

        for (unsigned group = 0; group < N_GROUPS; group++)
            GL_FOR_EACH_BIT (out, believed_ports(real, node, group, 0) &
                                      ~believed_ports(real, node, group,
                                                      1U << GL_UNANSWERED |
                                                          1U << GL_ASSUMED))
                if (carries(&real->ports[out]) &&
                    real->ports[out].peer->is_switch)
                    return true;
    }
    return false;
}

static unsigned compare_groups(const struct world *world,
                               const struct node *real,
                               const struct gl_installed_node *node)
{
    unsigned n_wrong = 0;

    for (unsigned group = 0; group < N_GROUPS; group++) {
        if (believed_ports(real, node, group, 1U << GL_CONFIRMED) ==
            believed_ports(real, node, group, 0))
            continue;
        trace(world, "  %" PRIx64 " has other ports for group %u", real->guid,
              group);
        n_wrong++;
    }
    return n_wrong;
}

unsigned trace_misbeliefs(const struct world *world)
{
    const struct gl_engine *engine = world->manager.engine;
    unsigned n_wrong = 0;

    for (unsigned sw = 0; engine && sw < world->n_switches; sw++) {
        const struct node *real = &world->nodes[sw];
        const struct gl_installed_node *node =
            gl_find_node(&engine->installed, real->guid);

        if (!node) {
            trace(world, "  %" PRIx64 " is unknown", real->guid);
            continue;
        }
        for (unsigned out = 1; out <= real->n_ports; out++)
            n_wrong += compare_port(world, real, node, out);
        n_wrong += compare_groups(world, real, node);
        for (unsigned lid = 1;
             lid <= real->top && lid < node->n_lft_blocks * GL_LFT_BLOCK; lid++)
            if (node->lft[lid] != real->lft[lid])
                trace(world, "  %" PRIx64 " has port %u for LID %u, not %u",
                      real->guid, real->lft[lid], lid, node->lft[lid]);
    }
    return n_wrong;
}
