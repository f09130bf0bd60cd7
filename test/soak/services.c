/* The clock, the log and the files that the engine sees. */
#include <stdio.h>
#include <string.h>

#include "state/store.h"
#include "world.h"

static struct disk *disk_of(void *context)
{
    return ((struct world *)context)->manager.disk;
}

static double now(void *context)
{
    return ((struct world *)context)->now;
}

static void log_line(void *context, enum gl_level level, const char *line)
{
    struct world *world = context;

    trace(world, "log: %s", line);
    if (level == GL_ERROR && !strstr(line, "memory"))
        fail(world, "the engine has logged an error");
    if (strstr(line, "cannot exclude a credit loop") && !world->is_tainted)
        fail(world, "safe tables are updated without a proof");
}

/* Clients hold on to an SL.  One that changes under them is no fault of the
 * tables, and a save that has failed excuses it. */
static void publish(void *context, const struct gl_desired *desired)
{
    struct world *world = context;

    for (unsigned from = 0; desired && from < world->n_switches; from++)
        for (unsigned to = 0; to < world->n_switches; to++) {
            const struct node *a = &world->nodes[from], *b = &world->nodes[to];

            if (gl_find_switch(desired->fabric, a->guid) == GL_NONE ||
                gl_find_switch(desired->fabric, b->guid) == GL_NONE)
                continue;

            unsigned sl = gl_planned_sl(desired, 0, a->lid, b->lid);

            world->is_tainted |=
                world->options.sls > 1 && world->sls[from][to] != sl &&
                world->sls[from][to] < GL_N_SLS &&
                (has_trouble(world, FAILED_SAVES) ||
                 has_trouble(world, KILLS) || has_trouble(world, FAILOVERS));
            world->was_whole &=
                world->sls[from][to] == sl || world->sls[from][to] == GL_N_SLS;
            world->sls[from][to] = (uint8_t)sl;
        }
}

static struct gl_parts parts_of(const struct drains *drains)
{
    return (struct gl_parts){drains->parts, drains->count};
}

static const struct gl_site *read_site(void *context, struct gl_parts *listed,
                                       struct gl_arena *memory,
                                       struct gl_error *err)
{
    const struct drains *drains = GL_COPY(memory, 1, &disk_of(context)->listed);
    struct gl_site *site = GL_NEW(memory, 1, struct gl_site);

    if (!drains || !site) {
        gl_fail_memory(err, "the site's files");
        return NULL;
    }
    *listed = site->drained = parts_of(drains);
    return site;
}

/* SLs of their own for each pair need a file that the managers share. */
static struct gl_sl_state *sl_file_of(struct world *world)
{
    return world->options.sls > 1 ? &world->disks->sls
                                  : &world->manager.disk->sls;
}

static bool load_sls(void *context, const struct gl_fabric *fabric,
                     struct gl_sl_state *state, bool *is_own,
                     struct gl_error *err)
{
    (void)fabric;
    (void)err;
    *state = *sl_file_of(context);
    *is_own = ((struct world *)context)->manager.has_swept;
    if (state->history)
        gl_history_share(state->history);
    return true;
}

static void save_sls(void *context, const struct gl_sl_state *state)
{
    struct gl_sl_state *file = sl_file_of(context);

    if (has_trouble(context, FAILED_SAVES) && pick(context, 2))
        return;
    gl_history_share(state->history);
    gl_history_free(file->history);
    *file = *state;
}

static void name_sl_file(void *context, char *path, size_t size)
{
    (void)context;
    (void)snprintf(path, size, "the SL file");
}

static bool take_fresh_request(void *context)
{
    struct disk *disk = disk_of(context);
    bool is_asked = disk->has_fresh_marker;

    disk->has_fresh_marker = false;
    return is_asked;
}

static struct gl_parts own_drains(void *context)
{
    return parts_of(&disk_of(context)->own);
}

static void add_drains(struct drains *drains, struct gl_parts parts)
{
    for (uint32_t i = 0; i < parts.count && drains->count < MOST_DRAINS; i++) {
        uint32_t at = 0;

        while (at < drains->count &&
               (drains->parts[at].guid != parts.parts[i].guid ||
                drains->parts[at].port != parts.parts[i].port))
            at++;
        drains->parts[at] = parts.parts[i];
        drains->count += at == drains->count;
    }
}

static void keep_own_drains(void *context, struct gl_parts parts)
{
    disk_of(context)->own.count = 0;
    add_drains(&disk_of(context)->own, parts);
}

static void list_drains(void *context, struct gl_parts parts)
{
    add_drains(&disk_of(context)->listed, parts);
}

void provide_host(struct world *world)
{
    world->host = (struct gl_host){world,
                                   now,
                                   log_line,
                                   publish,
                                   read_site,
                                   load_sls,
                                   save_sls,
                                   name_sl_file,
                                   take_fresh_request,
                                   own_drains,
                                   keep_own_drains,
                                   list_drains};
}
