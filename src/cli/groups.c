#include "cli/groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* A group of switches has a server or a neighbour. */
struct tie {
    gl_switch_id group;
    uint32_t feature;
};

/* Disjoint sets of switches, and the ties by which they are next merged. */
struct merger {
    const struct gl_fabric *fabric;
    const struct gl_shape *shape;
    gl_switch_id *parent;
    struct tie *ties, *by_feature;
    uint32_t n_ties;
    uint32_t *n_features, *n_shared; /* By switch. */
};

static bool start(struct merger *merger, const struct subject *subject,
                  struct gl_arena *memory)
{
    const struct gl_fabric *fabric = subject->tables.fabric;
    size_t most = (size_t)fabric->n_channels + fabric->n_hosts;

    *merger = (struct merger){
        .fabric = fabric,
        .shape = subject->shape,
        .parent = GL_NEW(memory, fabric->n_switches, gl_switch_id),
        .ties = GL_NEW(memory, most, struct tie),
        .by_feature = GL_NEW(memory, most, struct tie),
        .n_features = GL_NEW(memory, fabric->n_switches, uint32_t),
        .n_shared = GL_NEW(memory, fabric->n_switches, uint32_t)};
    for (gl_switch_id sw = 0; !memory->failed && sw < fabric->n_switches; sw++)
        merger->parent[sw] = sw;
    return !memory->failed;
}

static unsigned level_of(const struct merger *merger, gl_switch_id sw)
{
    return merger->shape->kind == GL_SHAPE_TREE ? merger->shape->level[sw] : 0;
}

static gl_switch_id group_of(const struct merger *merger, gl_switch_id sw)
{
    while (merger->parent[sw] != sw)
        sw = merger->parent[sw] = merger->parent[merger->parent[sw]];
    return sw;
}

static void unite(const struct merger *merger, gl_switch_id a, gl_switch_id b)
{
    a = group_of(merger, a);
    b = group_of(merger, b);
    merger->parent[GL_MAX(a, b)] = GL_MIN(a, b);
}

static int by_group(const void *left, const void *right)
{
    const struct tie *a = left, *b = right;

    return a->group != b->group ? GL_COMPARE(a->group, b->group)
                                : GL_COMPARE(a->feature, b->feature);
}

static int by_feature(const void *left, const void *right)
{
    return GL_COMPARE(((const struct tie *)left)->feature,
                      ((const struct tie *)right)->feature);
}

static void sort_ties(struct merger *merger)
{
    struct tie *ties = merger->ties;
    uint32_t n = 0;

    qsort(ties, merger->n_ties, sizeof(*ties), by_group);
    memset(merger->n_features, 0,
           merger->fabric->n_switches * sizeof(uint32_t));
    for (uint32_t i = 0; i < merger->n_ties; i++)
        if (!n || by_group(&ties[n - 1], &ties[i]) != 0) {
            ties[n++] = ties[i];
            merger->n_features[ties[i].group]++;
        }
    merger->n_ties = n;
    qsort(memcpy(merger->by_feature, ties, n * sizeof(*ties)), n, sizeof(*ties),
          by_feature);
}

static void count_shared(const struct merger *merger, const struct tie *tie)
{
    const struct tie *all = merger->by_feature;
    const struct tie *at =
        bsearch(tie, all, merger->n_ties, sizeof(*at), by_feature);

    while (at > all && !by_feature(at - 1, tie))
        at--;
    for (; at < all + merger->n_ties && !by_feature(at, tie); at++)
        if (2 * ++merger->n_shared[at->group] >
            GL_MAX(merger->n_features[at->group],
                   merger->n_features[tie->group]))
            unite(merger, at->group, tie->group);
}

/* Unites groups if each has most of its features in common with the other, and
 * forgets the ties. */
static void merge_alike(struct merger *merger)
{
    sort_ties(merger);
    for (uint32_t i = 0; i < merger->n_ties; i++) {
        if (!i || merger->ties[i].group != merger->ties[i - 1].group)
            memset(merger->n_shared, 0,
                   merger->fabric->n_switches * sizeof(uint32_t));
        count_shared(merger, &merger->ties[i]);
    }
    merger->n_ties = 0;
}

static void tie_upwards(struct merger *merger, unsigned level)
{
    for (gl_channel_id ch = 0; ch < merger->fabric->n_channels; ch++) {
        const struct gl_channel *link = &merger->fabric->channels[ch];

        if (level_of(merger, link->from) == level &&
            level_of(merger, link->to) == level + 1)
            merger->ties[merger->n_ties++] =
                (struct tie){group_of(merger, link->from), link->to};
    }
}

/* The group of most ties, which are then forgotten.  The first wins a draw. */
static gl_switch_id elect(struct merger *merger, gl_switch_id fallback)
{
    uint32_t *votes = merger->n_shared, most = 0;

    for (uint32_t i = 0; i < merger->n_ties; i++)
        votes[merger->ties[i].group] = 0;
    for (uint32_t i = 0; i < merger->n_ties; i++)
        if (++votes[merger->ties[i].group] > most) {
            fallback = merger->ties[i].group;
            most++;
        }
    merger->n_ties = 0;
    return fallback;
}

static void vote(struct merger *merger, gl_switch_id sw)
{
    merger->ties[merger->n_ties++].group = group_of(merger, sw);
}

static void find_units(struct merger *merger, struct groups *groups)
{
    const struct server *servers = groups->servers.items;

    for (uint32_t i = 0; i < groups->servers.count; i++)
        for (uint32_t k = 0; k < servers[i].n_ports; k++)
            if (!level_of(merger, servers[i].ports[k].end->sw))
                merger->ties[merger->n_ties++] =
                    (struct tie){servers[i].ports[k].end->sw, i};
    merge_alike(merger);
    for (uint32_t i = 0; i < groups->servers.count; i++) {
        for (uint32_t k = 0; k < servers[i].n_ports; k++)
            vote(merger, servers[i].ports[k].end->sw);
        groups->unit_of_server[i] = elect(merger, GL_NONE);
    }
}

static void climb_to(struct merger *merger, unsigned level)
{
    const struct gl_fabric *fabric = merger->fabric;

    tie_upwards(merger, level - 1);
    merge_alike(merger);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        if (level_of(merger, sw) != level)
            continue;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            if (level_of(merger, fabric->channels[ch].to) < level)
                vote(merger, fabric->channels[ch].to);
        unite(merger, sw, elect(merger, sw));
    }
}

static gl_switch_id *snapshot(const struct merger *merger,
                              struct gl_arena *memory)
{
    gl_switch_id *first =
        GL_NEW(memory, merger->fabric->n_switches, gl_switch_id);

    for (gl_switch_id sw = 0; first && sw < merger->fabric->n_switches; sw++)
        first[sw] = group_of(merger, sw);
    return first;
}

bool find_groups(struct groups *groups, const struct subject *subject,
                 struct gl_arena *memory, struct gl_error *err)
{
    const struct gl_fabric *fabric = subject->tables.fabric;
    unsigned n_levels =
        subject->shape->kind == GL_SHAPE_TREE ? subject->shape->n_levels : 1;
    struct merger merger;

    *groups = (struct groups){
        .subject = subject,
        .servers = find_servers(&subject->tables, memory),
        .n_tiers = n_levels + 1,
        .first = GL_NEW(memory, n_levels + 1, gl_switch_id *),
        .unit_of_server = GL_NEW(memory, fabric->n_hosts, gl_switch_id)};
    if (!start(&merger, subject, memory))
        return gl_fail_memory(err, "the groups of switches");
    find_units(&merger, groups);
    for (unsigned level = 0; level < n_levels; level++) {
        if (level)
            climb_to(&merger, level);
        groups->first[level] = snapshot(&merger, memory);
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        unite(&merger, fabric->channels[ch].from, fabric->channels[ch].to);
    groups->first[n_levels] = snapshot(&merger, memory);
    return !memory->failed || gl_fail_memory(err, "the groups of switches");
}

int compare_places(const struct groups *groups, const struct server *a,
                   const struct server *b)
{
    gl_switch_id a_unit = groups->unit_of_server[a - groups->servers.items];
    gl_switch_id b_unit = groups->unit_of_server[b - groups->servers.items];

    for (unsigned tier = groups->n_tiers; tier-- > 0;)
        if (groups->first[tier][a_unit] != groups->first[tier][b_unit])
            return GL_COMPARE(groups->first[tier][a_unit],
                              groups->first[tier][b_unit]);
    return strverscmp(a->name, b->name);
}

gl_switch_id *find_blocks(const struct subject *subject,
                          struct gl_arena *memory)
{
    struct merger merger;

    if (!start(&merger, subject, memory))
        return NULL;
    for (unsigned level = 0; level + 1 < subject->shape->n_levels; level++)
        tie_upwards(&merger, level);
    merge_alike(&merger);
    return snapshot(&merger, memory);
}
