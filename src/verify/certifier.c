/* All routes arrive if none circles, none is empty, and each entry names a
 * cable that is there or else the LID's own port.  Stages keep the first and
 * the last true, and the empty entries are counted. */
#include "verify/certifier.h"

#include "census.h"
#include "stages_outcomes.h"
#include "verify/walk.h"

struct gl_certifier {
    const struct gl_fabric *fabric;
    struct gl_routing *origin;
    const struct gl_subset *now;
    struct gl_census census;
    int64_t *ranks; /* The census reads them. */

    struct gl_routing tables; /* Only 'ports'. */
    uint32_t *n_filled;       /* By row. */
    gl_end_id *end_of_row;
    bool *has_channel, *has_switch;
    bool *tree, *last_tree; /* By channel. */
    bool has_two_trees, is_ranked;

    struct gl_atlas atlas;
    struct gl_walk walk;
    uint32_t *longest; /* By row; GL_NONE if it has changed. */

    /* For the row at hand: its next ports, and the switches they bear on. */
    uint8_t *next, *outcomes;
    gl_switch_id *near;
    uint32_t n_near;
    bool *is_near;
};

static void take_tables(struct gl_certifier *certifier)
{
    const struct gl_fabric *fabric = certifier->fabric;

    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        for (unsigned i = 0; i < fabric->ends[id].n_lids; i++)
            certifier->end_of_row[fabric->ends[id].first_row + i] = id;
    for (uint32_t row = 0; row < fabric->n_rows; row++)
        certifier->n_filled[row] = fabric->n_switches;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        gl_channel_id up = certifier->origin->multicast_parent[sw];

        if (up != GL_NONE)
            certifier->tree[up] =
                certifier->tree[fabric->channels[up].reverse] = true;
    }
    memset(certifier->has_channel, true, fabric->n_channels);
    memset(certifier->has_switch, true, fabric->n_switches);
    gl_count_tree(&certifier->census, certifier->tree, 1);
}

struct gl_certifier *gl_certifier_create(const struct gl_fabric *fabric,
                                         struct gl_routing *routing,
                                         struct gl_arena *memory)
{
    struct gl_certifier *certifier = GL_NEW(memory, 1, struct gl_certifier);
    size_t n = fabric->n_switches;

    if (!certifier ||
        !gl_census_init(&certifier->census, fabric, routing, memory))
        return NULL;
    *certifier = (struct gl_certifier){
        .fabric = fabric,
        .origin = routing,
        .census = certifier->census,
        .tables = {.n_switches = fabric->n_switches,
                   .ports =
                       GL_COPY(memory, n * fabric->n_rows, routing->ports)},
        .ranks =
            GL_NEW(memory,
                   (size_t)certifier->census.graph.n_lanes * fabric->n_channels,
                   int64_t),
        .n_filled = GL_NEW(memory, fabric->n_rows, uint32_t),
        .end_of_row = GL_NEW(memory, fabric->n_rows, gl_end_id),
        .has_channel = GL_NEW(memory, fabric->n_channels, bool),
        .has_switch = GL_NEW(memory, n, bool),
        .tree = GL_NEW(memory, fabric->n_channels, bool),
        .last_tree = GL_NEW(memory, fabric->n_channels, bool),
        .longest = GL_NEW_UNSET(memory, fabric->n_rows, uint32_t),
        .next = GL_NEW(memory, n, uint8_t),
        .outcomes = GL_NEW(memory, 2 * n, uint8_t),
        .near = GL_NEW(memory, n, gl_switch_id),
        .is_near = GL_NEW(memory, n, bool)};
    gl_atlas_init(&certifier->atlas, fabric, &certifier->tables, memory);
    gl_walk_init(&certifier->walk, fabric, memory);
    if (memory->failed || certifier->atlas.n_islands != 1 ||
        !gl_count_rows(&certifier->census, routing->ports, memory))
        return NULL;
    certifier->census.ranks = certifier->ranks;
    take_tables(certifier);
    return certifier;
}

const struct gl_dependencies *
gl_certified_dependencies(const struct gl_certifier *certifier)
{
    return &certifier->census.graph;
}

static void note_near(struct gl_certifier *certifier, gl_switch_id sw)
{
    if (!certifier->is_near[sw])
        certifier->near[certifier->n_near++] = sw;
    certifier->is_near[sw] = true;
}

static void open_row(struct gl_certifier *certifier, uint32_t row)
{
    memcpy(certifier->next, gl_ports_to(&certifier->tables, row),
           certifier->fabric->n_switches);
}

static void change_entry(struct gl_certifier *certifier, uint32_t row,
                         gl_switch_id sw, uint8_t port)
{
    const struct gl_fabric *fabric = certifier->fabric;
    const uint8_t *ports = gl_ports_to(&certifier->tables, row);

    certifier->n_filled[row] += port != GL_NO_PORT;
    certifier->n_filled[row] -= certifier->next[sw] != GL_NO_PORT;
    certifier->next[sw] = port;
    note_near(certifier, sw);
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        const struct gl_channel *cable = &fabric->channels[ch];

        if (ports[cable->to] == cable->to_port || cable->from_port == port ||
            cable->from_port == ports[sw])
            note_near(certifier, cable->to);
    }
}

/* Returns a switch after which ranks fail to rise, or GL_NONE.  That cannot
 * happen where entries only lose their ports. */
static gl_switch_id close_row(struct gl_certifier *certifier, uint32_t row)
{
    uint8_t *ports = gl_ports_to(&certifier->tables, row);
    const uint8_t *const both[] = {ports, certifier->next};
    gl_switch_id flawed = GL_NONE;

    for (uint32_t i = 0; i < certifier->n_near; i++)
        if (!gl_recount_switch(&certifier->census, both, certifier->near[i]))
            flawed = certifier->near[i];
    while (certifier->n_near) {
        gl_switch_id sw = certifier->near[--certifier->n_near];

        ports[sw] = certifier->next[sw];
        certifier->is_near[sw] = false;
    }
    certifier->longest[row] = GL_NONE;
    return flawed;
}

static void lose_channels_of(struct gl_certifier *certifier, gl_switch_id sw)
{
    const struct gl_fabric *fabric = certifier->fabric;

    for (uint32_t row = 0; row < fabric->n_rows; row++) {
        uint8_t port = gl_ports_to(&certifier->tables, row)[sw];
        gl_channel_id ch = gl_channel_at(fabric, sw, port);

        if (ch != GL_NONE ? !certifier->has_channel[ch]
                          : port != GL_NO_PORT && !certifier->has_switch[sw]) {
            open_row(certifier, row);
            change_entry(certifier, row, sw, GL_NO_PORT);
            close_row(certifier, row);
        }
    }
}

static void prune_tree(struct gl_certifier *certifier)
{
    uint32_t n = certifier->fabric->n_channels;

    memcpy(certifier->last_tree, certifier->tree, n);
    for (gl_channel_id ch = 0; ch < n; ch++)
        certifier->tree[ch] &= certifier->has_channel[ch];
    if (memcmp(certifier->last_tree, certifier->tree, n) != 0) {
        gl_count_tree(&certifier->census, certifier->tree, 1);
        gl_count_tree(&certifier->census, certifier->last_tree, -1);
    }
}

void gl_certify_fabric(struct gl_certifier *certifier,
                       const struct gl_subset *now)
{
    const struct gl_fabric *fabric = certifier->fabric;

    certifier->now = now;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        bool has_lost =
            certifier->has_switch[sw] && now->switches[sw] == GL_NONE;

        certifier->has_switch[sw] = now->switches[sw] != GL_NONE;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            has_lost |=
                certifier->has_channel[ch] && now->channels[ch] == GL_NONE;
            certifier->has_channel[ch] = now->channels[ch] != GL_NONE;
        }
        if (has_lost)
            lose_channels_of(certifier, sw);
    }
    prune_tree(certifier);
}

static bool check_channel(const struct gl_census *census, gl_channel_id ch,
                          unsigned lane, struct gl_error *err)
{
    const struct gl_fabric *fabric = census->graph.fabric;

    return gl_ranks_rise_through(census, ch, lane) ||
           gl_refuse_stage(fabric, "its ranks do not rise at",
                           fabric->channels[ch].from, err);
}

/* The first ranks are news for every channel. */
bool gl_certify_ranks(struct gl_certifier *certifier, const int64_t *ranks,
                      struct gl_error *err)
{
    const struct gl_census offer = {certifier->census.graph, ranks};
    uint32_t n = certifier->fabric->n_channels;

    for (size_t lane = 0, at = 0; lane < offer.graph.n_lanes; lane++) {
        for (gl_channel_id ch = 0; ch < n; ch++, at++) {
            if (certifier->ranks[at] == ranks[at] && certifier->is_ranked)
                continue;
            certifier->ranks[at] = ranks[at];
            if (!check_channel(&offer, ch, (unsigned)lane, err))
                return false;
        }
    }
    certifier->is_ranked = true;
    return true;
}

bool gl_certify_tree(struct gl_certifier *certifier, const bool *tree,
                     struct gl_error *err)
{
    const struct gl_fabric *fabric = certifier->fabric;
    const struct gl_census *census = &certifier->census;

    if (certifier->has_two_trees)
        return gl_refuse_stage(fabric, "a third multicast tree reaches", 0,
                               err);
    memcpy(certifier->last_tree, certifier->tree, fabric->n_channels);
    memcpy(certifier->tree, tree, fabric->n_channels);
    certifier->has_two_trees = true;
    gl_count_tree(census, tree, 1);
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *cable = &fabric->channels[ch];

        if (tree[ch] && (!tree[cable->reverse] || !certifier->has_channel[ch]))
            return gl_refuse_stage(fabric, "multicast takes a missing link at",
                                   cable->from, err);
        if (!tree[ch] || certifier->last_tree[ch])
            continue;

        /* A new link brings new lanes to those that follow it. */
        GL_FOR_EACH_OUT_CHANNEL (out, fabric, cable->from)
            for (unsigned lane = 0; tree[out] && lane < census->graph.n_lanes;
                 lane++)
                if (!check_channel(census, out, lane, err))
                    return false;
    }
    return true;
}

static bool take_entry(struct gl_certifier *certifier,
                       const struct gl_entry *entry, struct gl_error *err)
{
    const struct gl_fabric *fabric = certifier->fabric;
    const struct gl_end *to = &fabric->ends[certifier->end_of_row[entry->row]];
    gl_channel_id ch = gl_channel_at(fabric, entry->sw, entry->port);
    bool leads_on = entry->sw == to->sw
                        ? entry->port == to->port
                        : ch != GL_NONE && certifier->has_channel[ch];

    if (!certifier->has_switch[entry->sw] ||
        (!leads_on && entry->port != GL_NO_PORT))
        return gl_refuse_stage(fabric, "an entry leads nowhere at", entry->sw,
                               err);
    change_entry(certifier, entry->row, entry->sw, entry->port);
    return true;
}

static bool take_row(struct gl_certifier *certifier,
                     const struct gl_entry *entries, size_t count,
                     struct gl_error *err)
{
    const struct gl_fabric *fabric = certifier->fabric;
    uint32_t row = entries->row;
    const struct gl_end *to = &fabric->ends[certifier->end_of_row[row]];
    const uint8_t *ports = gl_ports_to(&certifier->tables, row);
    const struct gl_row_in_transit before = {to, .ports = {ports, ports}};
    const struct gl_row_in_transit during = {to,
                                             .ports = {ports, certifier->next}};

    open_row(certifier, row);
    for (size_t i = 0; i < count; i++)
        if (!take_entry(certifier, &entries[i], err))
            return false;
    if (!gl_check_outcomes(
            fabric,
            &(struct gl_row_change){&before, &during, entries, count, false},
            certifier->outcomes, err))
        return false;

    gl_switch_id flawed = close_row(certifier, row);

    return flawed == GL_NONE ||
           gl_refuse_stage(fabric, "a credit loop could stop", flawed, err);
}

static bool precedes(const struct gl_entry *a, const struct gl_entry *b)
{
    return a->row != b->row ? a->row < b->row : a->sw < b->sw;
}

/* Rows are taken one after the other, but all under the same ranks, so the
 * dependencies of them all are acyclic together. */
bool gl_certify_stage(struct gl_certifier *certifier,
                      const struct gl_stage *stage, struct gl_error *err)
{
    const struct gl_entry *entries = stage->entries;
    size_t count = stage->n_entries;

    for (size_t i = 1; i < count; i++)
        if (!precedes(&entries[i - 1], &entries[i]))
            return gl_refuse_stage(certifier->fabric,
                                   "an entry is out of order at", entries[i].sw,
                                   err);
    for (size_t first = 0, last = 0; first < count; first = last) {
        while (last < count && entries[last].row == entries[first].row)
            last++;
        if (!take_row(certifier, entries + first, last - first, err))
            return false;
    }
    return true;
}

static void clear_row(struct gl_certifier *certifier, uint32_t row)
{
    open_row(certifier, row);
    for (gl_switch_id sw = 0; sw < certifier->fabric->n_switches; sw++) {
        certifier->next[sw] = GL_NO_PORT;
        note_near(certifier, sw);
    }
    certifier->n_filled[row] = 0;
    close_row(certifier, row);
}

static bool close_rows(struct gl_certifier *certifier, struct gl_error *err)
{
    const struct gl_fabric *fabric = certifier->fabric;
    const struct gl_subset *now = certifier->now;

    for (uint32_t row = 0; row < fabric->n_rows; row++) {
        if (now->rows[row] == GL_NONE && certifier->n_filled[row])
            clear_row(certifier, row);
        if (now->rows[row] != GL_NONE &&
            certifier->n_filled[row] != now->part->n_switches)
            return gl_refuse_stage(fabric, "some route never gets to",
                                   fabric->ends[certifier->end_of_row[row]].sw,
                                   err);
    }
    return true;
}

/* Searches the tree from its first switch, which must find each switch once. */
static bool write_tree(const struct gl_certifier *certifier,
                       gl_channel_id *parents, struct gl_error *err)
{
    const struct gl_fabric *fabric = certifier->fabric;
    const struct gl_subset *now = certifier->now;
    gl_switch_id *queue = certifier->near, root = 0;
    uint32_t tail = 0;

    while (root < fabric->n_switches && !certifier->has_switch[root])
        root++;
    if (root < fabric->n_switches)
        queue[tail++] = root;
    for (uint32_t head = 0; head < tail; head++) {
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, queue[head]) {
            const struct gl_channel *cable = &fabric->channels[ch];

            if (!certifier->tree[ch] ||
                parents[now->switches[cable->from]] == now->channels[ch])
                continue;
            if (cable->to == root ||
                parents[now->switches[cable->to]] != GL_NONE)
                return gl_refuse_stage(fabric, "multicast circles through",
                                       cable->to, err);
            parents[now->switches[cable->to]] = now->channels[cable->reverse];
            queue[tail++] = cable->to;
        }
    }
    return tail == now->part->n_switches ||
           gl_refuse_stage(fabric, "multicast is partly cut off from", root,
                           err);
}

struct gl_routing *gl_certified_routing(struct gl_certifier *certifier,
                                        struct gl_error *err)
{
    if (certifier->has_two_trees)
        gl_count_tree(&certifier->census, certifier->last_tree, -1);
    certifier->has_two_trees = false;

    struct gl_routing *routing =
        close_rows(certifier, err)
            ? gl_subset_routing(certifier->now, certifier->origin,
                                certifier->tables.ports, err)
            : NULL;

    if (routing && write_tree(certifier, routing->multicast_parent, err))
        return routing;
    gl_routing_free(routing);
    return NULL;
}

unsigned gl_certified_longest_path(struct gl_certifier *certifier)
{
    const struct gl_fabric *fabric = certifier->fabric;
    uint32_t longest = 0;

    for (uint32_t row = 0; row < fabric->n_rows; row++) {
        if (!certifier->n_filled[row])
            continue;
        if (certifier->longest[row] == GL_NONE) {
            gl_walk_to(&certifier->walk, &certifier->atlas,
                       &fabric->ends[certifier->end_of_row[row]], row);
            certifier->longest[row] = certifier->walk.longest;
        }
        longest = GL_MAX(longest, certifier->longest[row]);
    }
    return longest;
}
