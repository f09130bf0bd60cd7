/* The phases that make the switches' forwarding tables known. */
#include <string.h>

#include "phases.h"

static bool has_unknown_tables(const struct gl_installed_node *node)
{
    return memchr(node->lft_known, GL_UNKNOWN, node->n_lft_blocks) ||
           (node->n_mft_blocks &&
            memchr(node->mft_known, GL_UNKNOWN,
                   gl_mft_block_at(node, node->n_mft_blocks, 0)));
}

/* A switch that is out of service gets its tables without a look at the old. */
bool gl_read_back(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed) {
        if (!has_unknown_tables(node) || !gl_is_in_service(node))
            continue;
        for (unsigned block = 0; block < node->n_lft_blocks; block++)
            if (node->lft_known[block] == GL_UNKNOWN)
                gl_want(step, node, GL_ATTR_LFT, 0, block, NULL);
        for (unsigned block = 0; block < node->n_mft_blocks; block++)
            for (unsigned at = 0; at < gl_mft_positions(node); at++)
                if (node->mft_known[gl_mft_block_at(node, block, at)] ==
                    GL_UNKNOWN)
                    gl_want(step, node, GL_ATTR_MFT, at, block, NULL);
    }
    return false;
}

/* The value that was sent has been in every proof since, so it may be sent
 * again.  But its route may have broken meanwhile, so a Get comes first. */
bool gl_resolve_unanswered(struct gl_step *step)
{
    for (size_t i = 0; i < step->installed->n_unanswered; i++) {
        const struct gl_unanswered_block *open =
            &step->installed->unanswered[i];
        const struct gl_installed_node *node =
            gl_find_node(step->installed, open->guid);

        if (gl_has_failed(node->ports, GL_ATTR_LFT, true) ||
            !gl_want(step, node, GL_ATTR_LFT, 0, open->number, NULL))
            gl_want(step, node, GL_ATTR_LFT, 0, open->number, open->ports);
    }
    return false;
}

static bool hides_traffic(const struct gl_installed_port *port)
{
    return gl_is_unexplained(port) && !gl_never_tells(port);
}

/* Returns whether any entry of the switch leads out of a port that is left out,
 * and lists the blocks without those.  Then no credit loop can pass through it.
 */
static bool clear_ways_out(struct gl_step *step,
                           const struct gl_installed_node *node)
{
    bool is_left_out[UINT8_MAX + 1] = {0}, has_any = false, leads_out = false;

    for (unsigned number = 1; number <= node->facts.n_ports; number++)
        has_any |= is_left_out[number] = gl_is_left_out(&node->ports[number]);
    for (size_t block = 0; has_any && block < node->n_lft_blocks; block++) {
        const uint8_t *held = node->lft + block * GL_LFT_BLOCK;
        uint8_t ports[GL_LFT_BLOCK];

        for (unsigned i = 0; i < GL_LFT_BLOCK; i++)
            ports[i] = is_left_out[held[i]] ? GL_NO_PORT : held[i];
        if (memcmp(ports, held, GL_LFT_BLOCK) == 0)
            continue;
        leads_out = true;
        if (node->lft_known[block] == GL_CONFIRMED)
            gl_want(step, node, GL_ATTR_LFT, 0, (unsigned)block, ports);
    }
    return leads_out;
}

/* Returns whether packets that come in by such a port may take other VLs than
 * the switch's own, which every proof has.  Lists the tables that end that. */
static bool align_ways_in(struct gl_step *step,
                          const struct gl_installed_node *node)
{
    bool differs = false;

    for (unsigned in = 1; in <= node->facts.n_ports; in++) {
        if (!gl_never_tells(&node->ports[in]) || !gl_maps_sls(node, 0))
            continue;
        GL_FOR_EACH_CABLE (out, node) {
            size_t own = gl_turn_at(node, 0, out);
            size_t turn = gl_turn_at(node, in, out);

            if (!gl_joins_switches(node, out) ||
                node->sl2vl_known[own] != GL_CONFIRMED ||
                (node->sl2vl_known[turn] == GL_CONFIRMED &&
                 node->sl2vl[turn] == node->sl2vl[own]))
                continue;
            differs = true;
            gl_want(step, node, GL_ATTR_SL2VL, out, in, &node->sl2vl[own]);
        }
    }
    return differs;
}

/* Another discovery will show what is hidden, or give it up. */
bool gl_require_knowledge(struct gl_step *step)
{
    bool is_hidden = false;

    GL_FOR_EACH_SWITCH (node, step->installed) {
        size_t count = step->batch->count;

        node->blocks_proof |=
            has_unknown_tables(node) ||
            ((clear_ways_out(step, node) || align_ways_in(step, node)) &&
             step->batch->count == count);
        node->blocks_proof &= gl_has_live_link(node);
        is_hidden |= node->blocks_proof;
        for (unsigned number = 1; number <= node->facts.n_ports; number++)
            is_hidden |= hides_traffic(&node->ports[number]);
    }
    step->is_blocked |= is_hidden;
    return is_hidden && gl_fence(step);
}

/* A switch leaves adaptive routing, under which its table says nothing, only
 * when it gets an ordinary block. */
bool gl_end_adaptive_routing(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed)
        if (node->may_route_adaptively && node->lft_known[0] == GL_CONFIRMED)
            gl_want(step, node, GL_ATTR_LFT, 0, 0, node->lft);
    return false;
}

/* Above a switch's old top, blocks hold whatever was left there. */
bool gl_fill_blank_blocks(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed) {
        const uint8_t *known = node->lft_known;

        for (unsigned block = 0;
             block <= step->installed->lft_top / GL_LFT_BLOCK; block++)
            if (known[block] == GL_ASSUMED && !step->is_blocked)
                gl_want(step, node, GL_ATTR_LFT, 0, block,
                        node->lft + (size_t)block * GL_LFT_BLOCK);
    }
    return false;
}
