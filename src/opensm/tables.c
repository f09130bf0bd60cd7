/* Copies a plan into OpenSM's per-switch hop matrices and forwarding tables. */
#include "base/parallel.h"
#include "base/util.h"
#include "engine.h"

/* A tile of this many switches by this many LIDs stays in the first cache. */
enum { TILE = 64 };

struct copy {
    osm_opensm_t *osm;
    const struct gl_plan *plan;
    atomic_bool out_of_memory;
};

/* As osm_switch_set_hops() does it, but a row at a time. */
static bool fill_matrix(const struct gl_plan *plan, gl_switch_id sw,
                        osm_switch_t *host)
{
    const struct gl_fabric *fabric = plan->fabric;
    const uint8_t *own = gl_hops_to(plan->hops, sw);
    const uint8_t *neighbours[GL_MAX_PORTS];
    uint8_t ports[GL_MAX_PORTS];
    const struct gl_switch_lid *at = plan->switch_lids;
    const struct gl_switch_lid *stop = at + plan->n_switch_lids;
    uint8_t **rows = host->hops;
    unsigned n_links = 0, n_rows = host->num_hops, width = host->num_ports;

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        ports[n_links] = fabric->channels[ch].from_port;
        neighbours[n_links] = gl_hops_to(plan->hops, fabric->channels[ch].to);
        n_links += ports[n_links] < width;
    }
    for (; at < stop && at->lid < n_rows; at++) {
        gl_switch_id to = at->sw;
        uint8_t **slot = &rows[at->lid];
        uint8_t *restrict row;

        if (own[to] == GL_NO_HOPS)
            continue;
        if (!*slot)
            *slot = malloc(width);
        row = *slot;
        if (!row)
            return false;
        memset(row, OSM_NO_PATH, width);
        row[0] = own[to];
        for (unsigned i = 0; i < n_links; i++)
            row[ports[i]] = (uint8_t)(neighbours[i][to] + 1);
    }
    return true;
}

static void write_matrix(void *context, unsigned worker, size_t item)
{
    struct copy *copy = context;
    gl_switch_id sw = (gl_switch_id)item;
    osm_switch_t *host = gl_host_switch(copy->osm, copy->plan->fabric, sw);

    (void)worker;
    if (host && !fill_matrix(copy->plan, sw, host))
        copy->out_of_memory = true;
}

/* OpenSM clears both kinds of table once, not between the engines it tries. */
static void clear_leftovers(struct gl_engine *engine)
{
    if (engine->osm->routing_engine_list->context == engine)
        return;
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl) {
        osm_switch_clear_hops(sw);
        memset(sw->new_lft, OSM_NO_PATH, sw->lft_size);
    }
}

void gl_write_hop_matrices(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    struct copy copy = {.osm = engine->osm, .plan = plan};

    clear_leftovers(engine);
    gl_parallel_for(plan->options.threads, plan->fabric->n_switches,
                    write_matrix, &copy);
    if (copy.out_of_memory)
        gl_warn(&engine->notes,
                "out of memory for OpenSM's hop matrices; the routes are "
                "whole, but free memory on this host before dumping them");
}

/* The LIDs of a tile that have an owner, and their rows of out ports. */
struct lid_block {
    unsigned count;
    uint16_t lids[TILE];
    const uint8_t *rows[TILE];
};

static void gather_lids(const struct gl_plan *plan, unsigned first,
                        struct lid_block *block)
{
    block->count = 0;
    for (unsigned lid = first; lid < first + TILE; lid++) {
        gl_end_id owner = gl_end_of_lid(plan->fabric, lid);
        const struct gl_end *end;

        if (owner == GL_NONE)
            continue;
        end = &plan->fabric->ends[owner];
        block->lids[block->count] = (uint16_t)lid;
        block->rows[block->count++] =
            gl_ports_to(plan->routing, end->first_row + lid - end->lid);
    }
}

/* The routing is stored by LID and OpenSM's tables by switch: transposes the
 * part for TILE switches. */
static void write_tables(void *context, unsigned worker, size_t item)
{
    const struct copy *copy = context;
    const struct gl_fabric *fabric = copy->plan->fabric;
    gl_switch_id first = (gl_switch_id)item * TILE;
    unsigned n_switches = GL_MIN(fabric->n_switches - first, TILE);
    osm_switch_t *hosts[TILE];
    struct lid_block block;

    (void)worker;
    for (unsigned i = 0; i < n_switches; i++)
        hosts[i] = gl_host_switch(copy->osm, fabric, first + i);
    for (unsigned lid = 0; lid <= fabric->max_lid; lid += TILE) {
        gather_lids(copy->plan, lid, &block);
        for (unsigned i = 0; i < n_switches; i++) {
            if (!hosts[i] || lid + TILE > hosts[i]->lft_size)
                continue;

            uint8_t *restrict table = hosts[i]->new_lft;

            for (unsigned k = 0, count = block.count; k < count; k++)
                table[block.lids[k]] = block.rows[k][first + i];
        }
    }
}

void gl_write_forwarding_tables(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    struct copy copy = {.osm = engine->osm, .plan = plan};

    gl_parallel_for(plan->options.threads,
                    (plan->fabric->n_switches + TILE - 1) / TILE, write_tables,
                    &copy);
}
