/* What the installed state learns from the outcome of an SMP. */
#include <string.h>

#include "phases.h"

struct gl_installed_arbitration
gl_summarise_arbitration(const struct gl_vl_weight *entries, size_t count)
{
    struct gl_installed_arbitration summary = {.known = GL_CONFIRMED};

    for (const struct gl_vl_weight *at = entries; at < entries + count; at++) {
        unsigned vl = at->vl % GL_N_SLS;

        summary.digest =
            (summary.digest + (vl << 8 | at->weight) + 1) * 0x100000001b3U;
        if (at->weight)
            summary.served_vls |= (uint16_t)(1U << vl);
    }
    return summary;
}

static bool learn_port(struct gl_installed *installed,
                       struct gl_installed_node *node, const struct gl_smp *smp)
{
    struct gl_installed_port *port = &node->ports[smp->port];
    struct gl_port_setting wanted =
        smp->is_set ? smp->data.port : (struct gl_port_setting){0};
    bool has_fallen = smp->seen.state && smp->seen.state < port->facts.state;

    if (smp->seen.state) {
        node->has_wanted_lanes &= port->facts.vls == smp->seen.vls;
        port->facts.state = smp->seen.state;
        port->facts.vls = smp->seen.vls;
    }
    if (has_fallen && port->peer)
        gl_far_end(port)->facts.state = smp->seen.state;
    if (smp->attempts && wanted.state == GL_STATE_ACTIVE)
        port->may_be_active = smp->outcome != GL_ANSWERED;
    if (smp->is_set && !wanted.state) {
        installed->fabric_version +=
            port->refuses_vls != (smp->outcome != GL_ANSWERED);
        port->refuses_vls = smp->outcome != GL_ANSWERED;
    }
    if (smp->outcome == GL_ANSWERED)
        node->needs_witness = smp->is_set && (node->needs_witness ||
                                              wanted.state == GL_STATE_ARMED);
    installed->routes_version++;
    installed->fabric_version += has_fallen;
    if (has_fallen && !smp->is_set)
        gl_forget_tables(installed, node);
    return !has_fallen || wanted.state == GL_STATE_DOWN;
}

static bool learn_top(struct gl_installed *installed,
                      struct gl_installed_node *node, const struct gl_smp *smp)
{
    bool has_fallen = !smp->is_set && smp->data.lft_top < node->facts.lft_top;

    node->facts.lft_top = smp->data.lft_top;
    node->needs_witness &= smp->is_set;
    if (has_fallen)
        gl_forget_tables(installed, node);
    return !has_fallen;
}

static void learn_lft(struct gl_installed *installed,
                      struct gl_installed_node *node, const struct gl_smp *smp)
{
    uint8_t *known = &node->lft_known[smp->index];
    struct gl_unanswered_block *open =
        *known == GL_UNANSWERED
            ? gl_find_unanswered(installed, smp->guid, smp->index)
            : NULL;

    if (smp->outcome == GL_ANSWERED) {
        memcpy(node->lft + (size_t)smp->index * GL_LFT_BLOCK, smp->data.lft,
               GL_LFT_BLOCK);
        *known = GL_CONFIRMED;
        node->may_route_adaptively &= !smp->is_set;
        if (open)
            gl_drop_unanswered(installed, open);
    } else if (*known == GL_CONFIRMED) {
        open = &installed->unanswered[installed->n_unanswered++];
        *open = (struct gl_unanswered_block){smp->guid, smp->index, {0}};
        memcpy(open->ports, smp->data.lft, GL_LFT_BLOCK);
        *known = GL_UNANSWERED;
    } else if (*known == GL_ASSUMED) {
        *known = GL_UNKNOWN;
    }
    node->has_compared_lft = false;
    installed->routes_version++;
}

static void learn_mft(struct gl_installed *installed,
                      struct gl_installed_node *node, const struct gl_smp *smp)
{
    size_t at = gl_mft_block_at(node, smp->index, smp->port);
    uint16_t *masks = &node->mft[at * GL_MFT_BLOCK];
    bool is_answered = smp->outcome == GL_ANSWERED;

    for (unsigned group = 0; group < GL_MFT_BLOCK; group++)
        masks[group] = smp->data.mft[group] | (is_answered ? 0 : masks[group]);
    if (is_answered || node->mft_known[at] != GL_UNKNOWN)
        node->mft_known[at] = is_answered ? GL_CONFIRMED : GL_UNANSWERED;
    gl_sum_multicast_ports(node, smp->port);
    installed->routes_version += !smp->is_set;
}

/* A bulk packet's answer is a mere echo, and switches differ on whether it
 * covers their own port.  So what it has set is assumed until a test passes. */
static void learn_bulk(struct gl_installed_node *node, const struct gl_smp *smp)
{
    unsigned first = 0, last = 0;

    for (unsigned out = 1; out <= node->facts.n_ports; out++) {
        if (smp->port != GL_ALL_PORTS && out != smp->port)
            continue;
        for (unsigned in = 0; in <= node->facts.n_ports; in++) {
            size_t turn = gl_turn_at(node, in, out);

            if (node->sl2vl_known[turn] == GL_CONFIRMED &&
                node->sl2vl[turn] == smp->data.sl2vl)
                continue;
            node->sl2vl[turn] = smp->data.sl2vl;
            node->sl2vl_known[turn] =
                smp->outcome == GL_ANSWERED ? GL_ASSUMED : GL_UNANSWERED;
            if (in && in != out && node->ports[out].peer) {
                first = first ? first : out;
                last = out;
            }
        }
    }
    node->ports[first].tests_bulk = node->ports[last].tests_bulk = true;
}

static void reject_bulk(struct gl_installed_node *node, bool only_port0)
{
    size_t count = only_port0 ? gl_turn_at(node, 1, 0) : gl_count_turns(node);

    for (size_t turn = 0; turn < count; turn++)
        if (node->sl2vl_known[turn] == GL_ASSUMED)
            node->sl2vl_known[turn] = GL_UNANSWERED;
    node->distrusts_bulk |= !only_port0;
}

/* A turn that is confirmed is read only to test the chip. */
static void judge_test(struct gl_installed *installed,
                       struct gl_installed_node *node, bool passes)
{
    node->in_port_passes = passes ? node->in_port_passes + 1 : 0;
    if (passes)
        return;
    node->in_port_strikes++;
    memset(node->sl2vl_known, GL_UNANSWERED, gl_count_turns(node));
    installed->fabric_version++;
}

static void learn_sl2vl(struct gl_installed *installed,
                        struct gl_installed_node *node,
                        const struct gl_smp *smp)
{
    size_t turn = gl_turn_at(node, smp->index, smp->port);
    bool is_answered = smp->outcome == GL_ANSWERED;

    if (!smp->is_set && smp->index)
        node->ports[smp->port].tests_bulk = false;
    if (!smp->is_set && node->sl2vl_known[turn] == GL_ASSUMED &&
        (!is_answered || node->sl2vl[turn] != smp->data.sl2vl))
        reject_bulk(node, smp->index == 0);
    if (!smp->is_set && is_answered && node->sl2vl_known[turn] == GL_CONFIRMED)
        judge_test(installed, node, node->sl2vl[turn] == smp->data.sl2vl);
    installed->fabric_version += !smp->is_set && gl_is_of_mark(smp);

    /* A seal that may have arrived must be broken like one that has. */
    if (smp->is_set && gl_is_of_mark(smp) && smp->data.sl2vl & GL_SEAL_SLS)
        node->sl2vl[turn] = smp->data.sl2vl;
    if (is_answered)
        node->sl2vl[turn] = smp->data.sl2vl;
    if (is_answered || smp->is_set)
        node->sl2vl_known[turn] = is_answered ? GL_CONFIRMED : GL_UNANSWERED;
}

static void learn_arbitration(struct gl_installed_node *node,
                              const struct gl_smp *smp)
{
    node->ports[smp->port].arbitration[smp->index] =
        smp->outcome == GL_ANSWERED
            ? gl_summarise_arbitration(smp->data.arbitration,
                                       smp->size / sizeof(struct gl_vl_weight))
            : (struct gl_installed_arbitration){.known = GL_UNANSWERED};
}

bool gl_learn_from(struct gl_installed *installed, const struct gl_smp *smp)
{
    struct gl_installed_node *node = gl_find_node(installed, smp->guid);
    bool is_answered = smp->outcome == GL_ANSWERED;
    bool may_have_changed = is_answered || (smp->is_set && smp->attempts);

    installed->version++;
    node->is_silent |= smp->outcome == GL_LOST;
    if (!smp->is_set && is_answered)
        node->was_read =
            smp->attribute != GL_ATTR_PORT && smp->attribute != GL_ATTR_LFT_TOP;
    if (!is_answered)
        gl_port_of(node, smp)->failures |= gl_failure_of(smp);
    if (smp->attribute == GL_ATTR_PORT)
        return learn_port(installed, node, smp);
    if (!node->sl2vl)
        return true; /* Forgotten, for another answer in this batch. */
    if (smp->attribute == GL_ATTR_LFT_TOP)
        return !is_answered || learn_top(installed, node, smp);
    if (smp->attribute == GL_ATTR_LFT && may_have_changed)
        learn_lft(installed, node, smp);
    if (smp->attribute == GL_ATTR_MFT && may_have_changed)
        learn_mft(installed, node, smp);
    if (smp->attribute == GL_ATTR_BULK_SL2VL && may_have_changed)
        learn_bulk(node, smp);
    if (smp->attribute == GL_ATTR_SL2VL && (may_have_changed || !smp->is_set))
        learn_sl2vl(installed, node, smp);
    if (smp->attribute == GL_ATTR_ARBITRATION && may_have_changed)
        learn_arbitration(node, smp);
    if (smp->attribute >= GL_ATTR_SL2VL) {
        node->has_wanted_lanes = false;
        node->has_sl2vl_news = true;
    }
    return true;
}
