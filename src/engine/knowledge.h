/* How the installed state learns: from discoveries, and from answers. */
#ifndef GL_ENGINE_KNOWLEDGE_H
#define GL_ENGINE_KNOWLEDGE_H

#include "engine/installed.h"

/* One lost packet changes no route.  What stays hidden for this many sweeps in
 * a row is given up. */
enum { GL_MISSES_TO_GIVE_UP = 2 };

/* A chip that fails the test this often, and not just across a reboot. */
enum { GL_STRIKES_FOR_IN_PORT = 2 };

void gl_installed_release(struct gl_installed *installed);
void gl_free_node(struct gl_installed *installed,
                  struct gl_installed_node *node);

/* Merges a discovery, and takes its nodes.  Fails if memory runs out, and has
 * then changed nothing. */
bool gl_merge_discovery(struct gl_installed *installed,
                        struct gl_survey *survey, struct gl_error *err);

/* After a change of ports: forgets the hosts whose port or LID is taken. */
void gl_review_absent_hosts(struct gl_installed *installed);
void gl_forget_absent_hosts(struct gl_installed *installed);

/* Gives all that has failed or is held back another chance. */
void gl_forgive_failures(struct gl_installed *installed);

/* Makes all of a node's tables unknown. */
void gl_forget_tables(struct gl_installed *installed,
                      struct gl_installed_node *node);

/* After a change of ports: drops the unseen nodes that no data can reach, and
 * takes idle links out of the multicast tree. */
void gl_drop_idle_parts(struct gl_installed *installed);

/* Makes room for the tables, and for groups in that many MFT blocks. */
bool gl_size_tables(struct gl_installed *installed, unsigned n_group_blocks,
                    struct gl_error *err);

/* Makes room for that many more unanswered blocks, or frees it for 0. */
bool gl_reserve_unanswered(struct gl_installed *installed, size_t count);

/* NULL unless that block is unanswered. */
struct gl_unanswered_block *
gl_find_unanswered(const struct gl_installed *installed, uint64_t guid,
                   uint32_t number);
void gl_drop_unanswered(struct gl_installed *installed,
                        struct gl_unanswered_block *block);

/* Records an SMP's outcome, which must not be GL_NOT_SENT.  Returns false if it
 * shows that the fabric has changed since its discovery. */
bool gl_learn_from(struct gl_installed *installed, const struct gl_smp *smp);

void gl_sum_multicast_ports(struct gl_installed_node *node, unsigned position);

struct gl_installed_arbitration
gl_summarise_arbitration(const struct gl_vl_weight *entries, size_t count);

/* Two kinds of Set may fail without barring the others of their attribute. */
enum { GL_FAILED_MARK = 1 << 14, GL_FAILED_VLS = 1 << 15 };

static inline uint16_t gl_failure_bit(enum gl_attribute attribute, bool is_set)
{
    return (uint16_t)(1U << (2 * attribute + is_set));
}

static inline bool gl_has_failed(const struct gl_installed_port *port,
                                 enum gl_attribute attribute, bool is_set)
{
    return port->failures & gl_failure_bit(attribute, is_set);
}

/* The table from a port to itself, which no packet uses: see marks.c. */
static inline bool gl_is_of_mark(const struct gl_smp *smp)
{
    return smp->attribute == GL_ATTR_SL2VL && smp->index == smp->port;
}

static inline uint16_t gl_failure_of(const struct gl_smp *smp)
{
    if (smp->attribute == GL_ATTR_PORT && smp->is_set && !smp->data.port.state)
        return GL_FAILED_VLS;
    return gl_is_of_mark(smp) ? GL_FAILED_MARK
                              : gl_failure_bit(smp->attribute, smp->is_set);
}

/* The port that answers for an SMP's failure. */
static inline struct gl_installed_port *
gl_port_of(const struct gl_installed_node *node, const struct gl_smp *smp)
{
    bool is_of_port = smp->attribute == GL_ATTR_PORT ||
                      smp->attribute == GL_ATTR_SL2VL ||
                      smp->attribute == GL_ATTR_ARBITRATION;

    return &node->ports[is_of_port ? smp->port : 0];
}

static inline bool gl_is_given_up(const struct gl_installed_node *node)
{
    return node->n_missed >= GL_MISSES_TO_GIVE_UP;
}

static inline bool gl_ignores_in_port(const struct gl_installed_node *node)
{
    return node->in_port_strikes >= GL_STRIKES_FOR_IN_PORT;
}

static inline size_t gl_count_turns(const struct gl_installed_node *node)
{
    size_t width = node->facts.n_ports + 1U;

    return gl_is_switch(node) ? width * width : width;
}

/* Whether the link is in the tree that groups may use. */
static inline bool gl_is_open_to_groups(const struct gl_installed_node *node,
                                        unsigned number)
{
    const struct gl_installed_port *port = &node->ports[number];

    return node->tree_port == number ||
           (port->peer && port->peer->tree_port == port->facts.peer_port);
}

static inline bool gl_forwards_groups(const struct gl_installed_node *node,
                                      unsigned number)
{
    return node->multicast_ports[number / GL_MFT_PORTS] >>
               number % GL_MFT_PORTS &
           1;
}

#endif
