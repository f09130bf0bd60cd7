#include "cli/hidden.h"

#include "cli/progress.h"
#include "cli/report.h"
#include "cli/troubles.h"
#include "verify/trace.h"
#include "verify/verify.h"

enum { FULL_MEMBER = 0x8000 };

struct search {
    const struct live *live;
    const struct gl_tables *tables;
    struct partitions *of_end; /* 'keys' is NULL until the port is asked. */
    struct gl_hop *hops;
    uint64_t n_hidden;
    gl_end_id example[2];
    struct gl_arena memory;
};

static bool may_talk(struct partitions a, struct partitions b)
{
    for (unsigned i = 0; i < a.count; i++)
        for (unsigned j = 0; j < b.count; j++)
            if (!((a.keys[i] ^ b.keys[j]) & ~FULL_MEMBER) &&
                (a.keys[i] | b.keys[j]) & FULL_MEMBER)
                return true;
    return false;
}

/* Other findings account for the paths that the SA cannot follow. */
static bool has_route(const struct search *search, gl_end_id from, gl_end_id to)
{
    const struct gl_tables *tables = search->tables;
    struct gl_trace trace =
        gl_trace(tables->fabric, tables->routing, from,
                 tables->fabric->ends[to].lid, 0, search->hops);

    return trace.fate == GL_ARRIVES && trace.n_hops <= GL_MAX_PATH_HOPS;
}

static bool look_at(struct search *search, gl_end_id from, gl_end_id to,
                    struct gl_error *err)
{
    const struct gl_fabric *fabric = search->tables->fabric;
    size_t row = fabric->ends[to].first_row;
    const gl_end_id pair[] = {from, to};

    if (from == to ||
        search->tables->path_sls[row * fabric->n_ends + from] != GL_NO_SL ||
        !has_route(search, from, to))
        return true;
    for (int side = 0; side < 2; side++)
        if (!search->of_end[pair[side]].keys &&
            !live_read_partitions(search->live, search->tables, pair[side],
                                  &search->of_end[pair[side]], &search->memory,
                                  err))
            return false;
    if (may_talk(search->of_end[from], search->of_end[to]) &&
        !search->n_hidden++) {
        search->example[0] = from;
        search->example[1] = to;
    }
    return true;
}

static const char *name_of(const struct gl_tables *tables, gl_end_id end)
{
    return gl_node_of_end(tables->topology, &tables->fabric->ends[end])->name;
}

bool put_hidden_pairs(json_t *report, const struct live *live,
                      const struct gl_tables *tables, struct gl_error *err)
{
    uint32_t n_ends = tables->fabric->n_ends;
    struct search search = {.live = live, .tables = tables};

    search.of_end = GL_NEW(&search.memory, n_ends, struct partitions);
    search.hops =
        GL_NEW(&search.memory, tables->fabric->n_switches, struct gl_hop);

    bool ok = !search.memory.failed || gl_fail_memory(err, "the partitions");

    progress_phase("Looking for hidden paths", n_ends);
    for (gl_end_id to = 0; ok && to < n_ends; to++, progress_step())
        for (gl_end_id from = 0; ok && from < n_ends; from++)
            ok = look_at(&search, from, to, err);
    if (search.n_hidden)
        put_unseen(report,
                   text("the SA hides the SL of %ld %s, such as from \"%s\" to "
                        "\"%s\"; ask from a port that is in every partition",
                        COUNTED(search.n_hidden, "path", "paths"),
                        name_of(tables, search.example[0]),
                        name_of(tables, search.example[1])));
    gl_arena_release(&search.memory);
    return ok;
}
