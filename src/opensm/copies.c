#include "copies.h"

#include "base/util.h"
#include "link.h"

static void copy_lft(const struct gl_installed_node *node, osm_switch_t *sw)
{
    size_t size =
        node ? GL_MIN((size_t)node->n_lft_blocks * GL_LFT_BLOCK, sw->lft_size)
             : 0;

    if (size)
        memcpy(sw->lft, node->lft, size);
    memset(sw->lft + size, OSM_NO_PATH, sw->lft_size - size);
    memcpy(sw->new_lft, sw->lft, sw->lft_size);
}

void gl_copy_forwarding_tables(struct gl_plugin *plugin)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &plugin->osm->subn.sw_guid_tbl)
        if (sw->lft && sw->new_lft)
            copy_lft(gl_find_node(&plugin->engine->installed,
                                  gl_node_guid(sw->p_node)),
                     sw);
}

static void copy_sl2vl(struct gl_installed_node *node, osm_node_t *copy)
{
    unsigned n_in_ports = copy->sw ? node->facts.n_ports + 1U : 1;

    for (unsigned out = 1; out <= node->facts.n_ports; out++) {
        osm_physp_t *port = osm_node_get_physp_ptr(copy, out);

        for (unsigned in = 0; port && in < n_in_ports; in++)
            if (node->sl2vl_known[gl_turn_at(node, in, out)] != GL_UNKNOWN ||
                node->sl2vl[gl_turn_at(node, in, out)])
                *osm_physp_get_slvl_tbl(port, (uint8_t)in) =
                    gl_sl2vl_to_wire(node->sl2vl[gl_turn_at(node, in, out)]);
    }
    node->has_sl2vl_news = false;
}

/* After a join OpenSM sends all blocks again, so none may hold a closed link.
 */
static void copy_mft(const struct gl_installed_node *node,
                     osm_mcast_tbl_t *table)
{
    for (unsigned position = 0; position < gl_mft_positions(node); position++) {
        uint16_t open = gl_ports_open_to_groups(node, position);

        for (unsigned i = 0; i < table->mft_depth; i++) {
            unsigned block = i / GL_MFT_BLOCK;
            size_t at = gl_mft_block_at(node, block, position) * GL_MFT_BLOCK +
                        i % GL_MFT_BLOCK;

            (*table->p_mask_tbl)[i][position] =
                block < node->n_mft_blocks ? cl_hton16(node->mft[at] & open)
                                           : 0;
        }
    }
}

void gl_copy_all_tables(struct gl_plugin *plugin)
{
    gl_copy_forwarding_tables(plugin);
    GL_FOR_EACH_NODE (node, &plugin->engine->installed) {
        osm_node_t *copy = osm_get_node_by_guid(&plugin->osm->subn,
                                                cl_hton64(node->facts.guid));

        if (!copy || copy->node_info.num_ports != node->facts.n_ports)
            continue;
        if (node->sl2vl && node->has_sl2vl_news)
            copy_sl2vl(node, copy);
        if (copy->sw)
            copy_mft(node, &copy->sw->mcast_tbl);
    }
}
