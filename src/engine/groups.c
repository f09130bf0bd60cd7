/* The multicast tables.  Every group gets the one open tree, pruned to its
 * members.  Any mix of such tables is part of that tree, so they may arrive in
 * any order, and a link leaves all groups before the tree changes. */
#include <string.h>

#include "base/util.h"
#include "phases.h"

typedef void branch_visitor(void *context, struct gl_installed_node *node,
                            unsigned port);

static struct gl_installed_node *parent_of(const struct gl_installed_node *node)
{
    return node->tree_port == GL_NO_PORT ? NULL
                                         : node->ports[node->tree_port].peer;
}

/* Adds the way from a switch towards the root to the list, as far as it is new.
 */
static void climb(struct gl_installed_node *node,
                  struct gl_installed_node **list)
{
    while (node && !node->branch.in_tree) {
        struct gl_installed_node *parent = parent_of(node);

        node->branch.in_tree = true;
        node->branch.next = *list;
        *list = node;
        if (parent) {
            parent->branch.child = node;
            parent->branch.n_children++;
        }
        node = parent;
    }
}

/* The links from a root down to the first fork or member serve nobody. */
static void trim_stem(struct gl_installed_node *top)
{
    top->branch.in_tree = false;
    while (!top->branch.has_member && top->branch.n_children == 1) {
        top = top->branch.child;
        top->branch.in_tree = false;
    }
}

static void visit_ports(const struct gl_installed *installed,
                        const struct gl_members *group, branch_visitor *visit,
                        void *context)
{
    struct gl_installed_node *list = NULL;

    for (uint32_t i = 0; i < group->ports.count; i++) {
        struct gl_part member = group->ports.parts[i];
        struct gl_installed_node *node = gl_find_node(installed, member.guid);

        if (!node || !gl_is_switch(node) || member.port > node->facts.n_ports ||
            (member.port && (!node->ports[member.port].peer ||
                             gl_joins_switches(node, member.port))))
            continue;
        visit(context, node, member.port);
        node->branch.has_member = true;
        climb(node, &list);
    }
    for (struct gl_installed_node *node = list; node; node = node->branch.next)
        if (!parent_of(node))
            trim_stem(node);
    while (list) {
        struct gl_installed_node *node = list;

        if (node->branch.in_tree) {
            visit(context, node, node->tree_port);
            visit(context, parent_of(node),
                  node->ports[node->tree_port].facts.peer_port);
        }
        list = node->branch.next;
        node->branch = (struct gl_branch){0};
    }
}

static unsigned block_of(const struct gl_members *group)
{
    return (group->mlid - (unsigned)GL_FIRST_MLID) / GL_MFT_BLOCK;
}

static size_t mask_at(const struct gl_installed_node *node,
                      const struct gl_members *group, unsigned port)
{
    return gl_mft_block_at(node, block_of(group), port / GL_MFT_PORTS) *
               GL_MFT_BLOCK +
           group->mlid % GL_MFT_BLOCK;
}

unsigned gl_count_group_blocks(const struct gl_engine *engine)
{
    unsigned count = 0;

    for (size_t i = 0; i < engine->n_groups; i++)
        count = GL_MAX(count, block_of(&engine->groups[i]) + 1);
    return count;
}

/* The links to switches, at that position, that no group may use, though they
 * carry data or may soon. */
static unsigned find_closed_links(const struct gl_installed_node *node,
                                  unsigned position)
{
    unsigned closed = 0;

    GL_FOR_EACH_BIT (bit, node->multicast_ports[position]) {
        unsigned number = position * GL_MFT_PORTS + bit;

        if (number && number <= node->facts.n_ports &&
            (gl_joins_switches(node, number)
                 ? !gl_is_open_to_groups(node, number)
                 : gl_is_left_out(&node->ports[number])))
            closed |= 1U << bit;
    }
    return closed;
}

static void prune_block(struct gl_step *step,
                        const struct gl_installed_node *node, unsigned block,
                        unsigned position, unsigned closed)
{
    size_t at = gl_mft_block_at(node, block, position);
    uint16_t masks[GL_MFT_BLOCK];
    unsigned found = 0;

    for (unsigned i = 0; i < GL_MFT_BLOCK; i++) {
        found |= node->mft[at * GL_MFT_BLOCK + i] & closed;
        masks[i] = (uint16_t)(node->mft[at * GL_MFT_BLOCK + i] & ~closed);
    }
    if (found)
        gl_want(step, node, GL_ATTR_MFT, position, block, masks);
}

static bool is_joining(const struct gl_installed_node *node)
{
    GL_FOR_EACH_CABLE (number, node)
        if (gl_is_new_link(node, number))
            return true;
    return false;
}

/* Also on a switch that has just been reset: groups may have reached it since,
 * so a block that was never confirmed there may hold anything. */
static void clear_new_switch(struct gl_step *step,
                             const struct gl_installed_node *node,
                             unsigned n_in_use)
{
    static const uint16_t none[GL_MFT_BLOCK];

    for (unsigned block = 0; block < node->n_mft_blocks; block++)
        for (unsigned position = 0; position < gl_mft_positions(node);
             position++) {
            unsigned known =
                node->mft_known[gl_mft_block_at(node, block, position)];

            if ((known == GL_UNKNOWN && !gl_is_in_service(node)) ||
                (known == GL_ASSUMED && block < n_in_use) ||
                (known == GL_UNANSWERED && is_joining(node)))
                gl_want(step, node, GL_ATTR_MFT, position, block, none);
        }
}

static unsigned count_blocks_in_use(const struct gl_engine *engine)
{
    unsigned count = gl_count_group_blocks(engine);

    GL_FOR_EACH_SWITCH (node, &engine->installed)
        for (size_t at =
                 gl_mft_block_at(node, node->n_mft_blocks, 0) * GL_MFT_BLOCK;
             at > gl_mft_block_at(node, count, 0) * GL_MFT_BLOCK; at--)
            if (node->mft[at - 1])
                count = (unsigned)((at - 1) / GL_MFT_BLOCK /
                                   gl_mft_positions(node)) +
                        1;
    return count;
}

bool gl_prune_groups(struct gl_step *step)
{
    unsigned n_in_use = UINT16_MAX;

    GL_FOR_EACH_SWITCH (node, step->installed) {
        if (!gl_has_live_link(node)) {
            if (n_in_use == UINT16_MAX)
                n_in_use = count_blocks_in_use(step->engine);
            clear_new_switch(step, node, n_in_use);
        }
        for (unsigned position = 0; position < gl_mft_positions(node);
             position++) {
            unsigned closed = find_closed_links(node, position);

            for (unsigned block = 0; closed && block < node->n_mft_blocks;
                 block++)
                prune_block(step, node, block, position, closed);
        }
    }
    return false;
}

struct drawing {
    const struct gl_members *group;
    struct gl_arena memory;
};

static void draw_port(void *context, struct gl_installed_node *node,
                      unsigned port)
{
    struct drawing *drawing = context;

    if (block_of(drawing->group) >= node->n_mft_blocks)
        return;
    if (!node->wanted_mft)
        node->wanted_mft =
            GL_NEW(&drawing->memory,
                   gl_mft_block_at(node, node->n_mft_blocks, 0) * GL_MFT_BLOCK,
                   uint16_t);
    if (node->wanted_mft)
        node->wanted_mft[mask_at(node, drawing->group, port)] |=
            (uint16_t)(1U << port % GL_MFT_PORTS);
}

static void write_switch(struct gl_step *step,
                         const struct gl_installed_node *node)
{
    static const uint16_t none[GL_MFT_BLOCK];

    for (unsigned block = 0; block < node->n_mft_blocks; block++)
        for (unsigned position = 0; position < gl_mft_positions(node);
             position++) {
            size_t at = gl_mft_block_at(node, block, position);
            const uint16_t *wanted =
                node->wanted_mft ? &node->wanted_mft[at * GL_MFT_BLOCK] : none;

            if (node->mft_known[at] == GL_UNANSWERED ||
                memcmp(wanted, &node->mft[at * GL_MFT_BLOCK], sizeof(none)) !=
                    0)
                gl_want(step, node, GL_ATTR_MFT, position, block, wanted);
        }
}

bool gl_write_groups(struct gl_step *step)
{
    const struct gl_engine *engine = step->engine;
    struct drawing drawing = {0};

    for (size_t i = 0; i < engine->n_groups; i++) {
        drawing.group = &engine->groups[i];
        visit_ports(step->installed, drawing.group, draw_port, &drawing);
    }
    step->batch->has_failed |= drawing.memory.failed;
    GL_FOR_EACH_SWITCH (node, step->installed) {
        write_switch(step, node);
        node->wanted_mft = NULL;
    }
    gl_arena_release(&drawing.memory);
    return false;
}

struct joining {
    gl_port_visitor *visit;
    void *context;
};

static void join_port(void *context, struct gl_installed_node *node,
                      unsigned port)
{
    const struct joining *joining = context;

    joining->visit(joining->context, node->facts.guid, port);
    node->joined_ports[port / GL_MFT_PORTS] |=
        (uint16_t)(1U << port % GL_MFT_PORTS);
}

/* The manager sends the group's new ports, and may never hear an answer. */
static void await_group(struct gl_installed_node *node,
                        const struct gl_members *group, unsigned position)
{
    uint16_t joined = node->joined_ports[position];

    node->joined_ports[position] = 0;
    node->multicast_ports[position] |= joined;
    if (block_of(group) >= node->n_mft_blocks)
        return;

    size_t at = mask_at(node, group, position * GL_MFT_PORTS);

    if (node->mft[at] != joined &&
        node->mft_known[at / GL_MFT_BLOCK] != GL_UNKNOWN)
        node->mft_known[at / GL_MFT_BLOCK] = GL_UNANSWERED;
    node->mft[at] |= joined;
}

void gl_engine_join(struct gl_engine *engine, const struct gl_members *group,
                    gl_port_visitor *visit, void *context)
{
    struct gl_error ignored;

    /* Blocks that find no room stay unknown, and are read at the next sweep. */
    if (block_of(group) >= gl_count_group_blocks(engine))
        gl_size_tables(&engine->installed, block_of(group) + 1, &ignored);
    engine->installed.version++;
    visit_ports(&engine->installed, group, join_port,
                &(struct joining){visit, context});
    GL_FOR_EACH_SWITCH (node, &engine->installed)
        for (unsigned at = 0; at < gl_mft_positions(node); at++)
            await_group(node, group, at);
}

bool gl_engine_review_joins(struct gl_engine *engine)
{
    if (engine->attempt.n_doubts)
        return false;
    GL_FOR_EACH_SWITCH (node, &engine->installed)
        if (node->n_mft_blocks &&
            memchr(node->mft_known, GL_UNANSWERED,
                   gl_mft_block_at(node, node->n_mft_blocks, 0)))
            engine->attempt.n_doubts++;
    return engine->attempt.n_doubts;
}
