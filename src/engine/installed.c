/* The memory of the installed state. */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "knowledge.h"

struct gl_installed_node *gl_find_node(const struct gl_installed *installed,
                                       uint64_t guid)
{
    size_t low = 0, high = installed->n_nodes;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (installed->nodes[middle]->facts.guid < guid)
            low = middle + 1;
        else
            high = middle;
    }
    return low < installed->n_nodes && installed->nodes[low]->facts.guid == guid
               ? installed->nodes[low]
               : NULL;
}

bool gl_is_in_service(const struct gl_installed_node *node)
{
    GL_FOR_EACH_CABLE (number, node)
        if (gl_may_carry(&node->ports[number]))
            return true;
    return false;
}

uint16_t gl_ports_open_to_groups(const struct gl_installed_node *node,
                                 unsigned position)
{
    unsigned first = position * GL_MFT_PORTS, open = first == 0;

    for (unsigned number = GL_MAX(first, 1);
         number < first + GL_MFT_PORTS && number <= node->facts.n_ports;
         number++)
        if (node->ports[number].peer && (!gl_joins_switches(node, number) ||
                                         gl_is_open_to_groups(node, number)))
            open |= 1U << (number - first);
    return (uint16_t)open;
}

void gl_sum_multicast_ports(struct gl_installed_node *node, unsigned position)
{
    unsigned any = 0;

    for (unsigned block = 0; block < node->n_mft_blocks; block++) {
        const uint16_t *masks =
            &node->mft[gl_mft_block_at(node, block, position) * GL_MFT_BLOCK];

        for (unsigned group = 0; group < GL_MFT_BLOCK; group++)
            any |= masks[group];
    }
    node->multicast_ports[position] = (uint16_t)any;
}

struct gl_unanswered_block *
gl_find_unanswered(const struct gl_installed *installed, uint64_t guid,
                   uint32_t number)
{
    for (size_t i = 0; i < installed->n_unanswered; i++)
        if (installed->unanswered[i].guid == guid &&
            installed->unanswered[i].number == number)
            return &installed->unanswered[i];
    return NULL;
}

void gl_drop_unanswered(struct gl_installed *installed,
                        struct gl_unanswered_block *block)
{
    *block = installed->unanswered[--installed->n_unanswered];
}

bool gl_reserve_unanswered(struct gl_installed *installed, size_t count)
{
    count += installed->n_unanswered;
    if (!count) {
        free(installed->unanswered);
        installed->unanswered = NULL;
        return true;
    }

    struct gl_unanswered_block *resized =
        realloc(installed->unanswered, count * sizeof(*resized));

    if (resized)
        installed->unanswered = resized;
    return resized;
}

void gl_forget_tables(struct gl_installed *installed,
                      struct gl_installed_node *node)
{
    for (size_t i = installed->n_unanswered; i--;)
        if (installed->unanswered[i].guid == node->facts.guid)
            gl_drop_unanswered(installed, &installed->unanswered[i]);
    free(node->sl2vl);
    free(node->lft);
    free(node->lft_known);
    free(node->mft);
    free(node->mft_known);
    *node = (struct gl_installed_node){.facts = node->facts,
                                       .ports = node->ports,
                                       .tree_port = node->tree_port,
                                       .first_top = node->facts.lft_top,
                                       .n_missed = node->n_missed,
                                       .is_seen = node->is_seen,
                                       .may_route_adaptively = true};
    for (unsigned number = 0; number <= node->facts.n_ports; number++) {
        struct gl_installed_port *port = &node->ports[number];

        memset(port->arbitration, 0, sizeof(port->arbitration));
        port->tests_bulk = false;
    }
    installed->version++;
    installed->routes_version++;
}

void gl_free_node(struct gl_installed *installed,
                  struct gl_installed_node *node)
{
    gl_forget_tables(installed, node);
    free(node);
}

void gl_installed_release(struct gl_installed *installed)
{
    GL_FOR_EACH_NODE (node, installed)
        gl_free_node(installed, node);
    free(installed->nodes);
    free(installed->unanswered);
    gl_arena_release(&installed->survey_memory);
    *installed =
        (struct gl_installed){.version = installed->version,
                              .routes_version = installed->routes_version,
                              .fabric_version = installed->fabric_version + 1};
}

/* Borrows the flag of the branches. */
static void mark_reachable(struct gl_installed_node *node)
{
    node->branch.in_tree = true;
    GL_FOR_EACH_CABLE (number, node) {
        struct gl_installed_node *peer = node->ports[number].peer;

        if (!peer->is_seen && !peer->branch.in_tree &&
            gl_may_carry(&node->ports[number]) &&
            (gl_is_switch(peer) || !gl_is_given_up(peer)))
            mark_reachable(peer);
    }
}

void gl_drop_idle_parts(struct gl_installed *installed)
{
    size_t n_kept = 0;

    GL_FOR_EACH_NODE (node, installed)
        if (node->is_seen)
            mark_reachable(node);
    GL_FOR_EACH_NODE (node, installed) {
        GL_FOR_EACH_CABLE (number, node)
            if (!node->ports[number].peer->branch.in_tree)
                node->ports[number].peer = NULL;
        if (node->tree_port != GL_NO_PORT &&
            !gl_may_carry(&node->ports[node->tree_port]))
            node->tree_port = GL_NO_PORT;
    }
    GL_FOR_EACH_NODE (node, installed) {
        if (node->branch.in_tree) {
            node->branch.in_tree = false;
            installed->nodes[n_kept++] = node;
        } else {
            gl_free_node(installed, node);
            installed->fabric_version++;
        }
    }
    installed->n_nodes = n_kept;
}

void gl_forgive_failures(struct gl_installed *installed)
{
    GL_FOR_EACH_NODE (node, installed) {
        bool had_any = node->is_silent;

        node->is_silent = node->is_spread = false;
        for (unsigned number = 0; number <= node->facts.n_ports; number++) {
            struct gl_installed_port *port = &node->ports[number];

            had_any |= port->failures || port->held_for;
            port->failures = 0;
            port->held_for = NULL;
        }
        installed->version += had_any;
    }
    installed->fabric_version++;
}

/* Keeps 'array' if that fails. */
static bool grow(void *array, size_t old_size, size_t size, int fill)
{
    uint8_t *grown;

    memcpy(&grown, array, sizeof(grown));
    grown = realloc(grown, size);
    if (!grown)
        return false;
    memset(grown + old_size, fill, size - old_size);
    memcpy(array, &grown, sizeof(grown));
    return true;
}

static bool size_lft(struct gl_installed_node *node, uint32_t n_blocks)
{
    uint32_t had = node->n_lft_blocks;

    if (!grow(&node->lft, (size_t)had * GL_LFT_BLOCK,
              (size_t)n_blocks * GL_LFT_BLOCK, GL_NO_PORT) ||
        !grow(&node->lft_known, had, n_blocks, GL_ASSUMED))
        return false;

    /* The manager raises the top at once, over whatever a reset has left. */
    if (!had && (node->first_top || gl_is_in_service(node)))
        memset(node->lft_known, GL_UNKNOWN,
               gl_is_in_service(node) ? n_blocks
                                      : node->first_top / GL_LFT_BLOCK + 1U);
    node->n_lft_blocks = n_blocks;
    return true;
}

/* Only a reset leaves LinearFDBTop at 0, and it empties the MFT.  The manager
 * may have put groups back since, which matters once a link is up. */
static bool size_mft(struct gl_installed_node *node, uint32_t n_blocks)
{
    size_t had = gl_mft_block_at(node, node->n_mft_blocks, 0);
    size_t count = gl_mft_block_at(node, n_blocks, 0);
    size_t size = GL_MFT_BLOCK * sizeof(*node->mft);
    bool may_hold_groups = node->first_top || (!had && gl_is_in_service(node));

    if (!grow(&node->mft, had * size, count * size, 0) ||
        !grow(&node->mft_known, had, count,
              may_hold_groups ? GL_UNKNOWN : GL_ASSUMED))
        return false;
    node->n_mft_blocks = n_blocks;
    return true;
}

static bool size_node(struct gl_installed *installed,
                      struct gl_installed_node *node, unsigned n_group_blocks)
{
    const struct gl_node_facts *facts = &node->facts;
    uint32_t n_lft_blocks =
        (unsigned)GL_MAX(installed->lft_top, node->first_top) / GL_LFT_BLOCK +
        1;

    /* One more, since the manager raises the top before it sends a block. */
    uint32_t n_mft_blocks =
        GL_MIN(GL_MAX(facts->mft_blocks_in_effect, n_group_blocks) + 1U,
               facts->mft_capacity);

    if (!node->sl2vl) {
        node->sl2vl = calloc(gl_count_turns(node), sizeof(*node->sl2vl) + 1);
        if (!node->sl2vl)
            return false;
        node->sl2vl_known = (uint8_t *)(node->sl2vl + gl_count_turns(node));
        node->has_unread_seal = node->may_be_spread = node->first_top;
    }
    if (!gl_is_switch(node) || (node->n_lft_blocks >= n_lft_blocks &&
                                node->n_mft_blocks >= n_mft_blocks))
        return true;
    installed->version++;
    return (node->n_lft_blocks >= n_lft_blocks ||
            size_lft(node, n_lft_blocks)) &&
           (node->n_mft_blocks >= n_mft_blocks || size_mft(node, n_mft_blocks));
}

bool gl_size_tables(struct gl_installed *installed, unsigned n_group_blocks,
                    struct gl_error *err)
{
    GL_FOR_EACH_NODE (node, installed)
        if (!size_node(installed, node, n_group_blocks))
            return gl_fail_memory(err, "the switches' tables");
    return true;
}
