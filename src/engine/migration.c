#include "engine/migration.h"

#include <stdlib.h>
#include <string.h>

#include "verify/stages.h"

struct work {
    struct gl_migration done; /* First: it is what callers get. */
    struct gl_stage_rules rules;
    const bool *tree;
    bool *multicast;
    struct gl_update *update; /* NULL while the easy stages suffice. */
    struct gl_stage_check *check;
    size_t room;
    struct gl_arena memory;
};

static bool lack_memory(struct gl_error *err)
{
    return gl_fail_memory(err, "the order of the update");
}

static bool take(struct work *work, const struct gl_stage *stage,
                 struct gl_error *err)
{
    struct gl_migration *done = &work->done;

    if (!gl_verify_stage(work->check, stage, err))
        return false;
    if (done->n_stages == work->room) {
        struct gl_stage *stages =
            realloc(done->stages, (2 * work->room + 8) * sizeof(*stages));

        if (!stages)
            return lack_memory(err);
        done->stages = stages;
        work->room = 2 * work->room + 8;
    }
    done->stages[done->n_stages] = *stage;
    done->stages[done->n_stages++].entries =
        GL_COPY(&work->memory, stage->n_entries, stage->entries);
    done->n_halted += gl_count_halts(stage);
    gl_apply_stage(&done->end, stage);
    return !work->memory.failed || lack_memory(err);
}

static void note(struct work *work, const struct gl_progress *progress)
{
    struct gl_migration *done = &work->done;

    for (size_t i = 0; !done->n_stages && i < progress->stage.n_entries; i++)
        done->mends |= progress->stage.entries[i].mends;
    done->mends |= !done->n_stages && progress->n_broken;
}

/* Stages that only keep routes whole take no pass over the unchanged tables,
 * and mostly have no credit loop either.  Takes them until the verifier
 * objects. */
static bool take_easy_stages(struct work *work, struct gl_error *err)
{
    struct gl_stage_rules rules = work->rules;
    struct gl_progress progress;

    rules.ignore_loops = true;

    struct gl_update *update = gl_update_create(&work->done.end, &rules, err);
    bool ok = update;

    while (ok && work->done.n_left) {
        ok = gl_update_next(update, &progress, err);
        if (!ok)
            break;
        note(work, &progress);
        progress.stage.may_loop = work->rules.ignore_loops;
        if (progress.stage.n_entries && !take(work, &progress.stage, err)) {
            ok = err->status != GL_NO_MEMORY;
            break;
        }
        work->done.n_left = progress.n_left;
        if (!progress.stage.n_entries)
            break;
    }
    gl_update_free(update);
    return ok;
}

static bool take_hard_stages(struct work *work, struct gl_error *err)
{
    struct gl_progress progress;

    do {
        if (!gl_update_next(work->update, &progress, err))
            return false;
        note(work, &progress);
        if (progress.stage.n_entries && !take(work, &progress.stage, err))
            return false;
    } while (progress.stage.n_entries && progress.n_left);
    work->done.n_left = progress.n_left;
    work->done.has_loop = progress.has_loop;
    return true;
}

/* Returns whether that takes any link away. */
static bool prune(struct work *work)
{
    bool prunes = false;

    for (gl_channel_id ch = 0; ch < work->done.end.fabric->n_channels; ch++) {
        prunes |= work->multicast[ch] && !work->tree[ch];
        work->multicast[ch] &= work->tree[ch];
    }
    if (prunes)
        work->done.pruned_from = work->done.n_stages;
    return prunes;
}

/* The old multicast tree stays for as long as it is not in the way. */
static bool migrate(struct work *work, struct gl_error *err)
{
    struct gl_migration *done = &work->done;

    if (!take_easy_stages(work, err))
        return false;
    if (!done->n_left)
        return true;
    work->update = gl_update_create(&done->end, &work->rules, err);
    return work->update && take_hard_stages(work, err) &&
           (!done->n_left || !prune(work) || take_hard_stages(work, err));
}

struct gl_migration *gl_migration_create(const struct gl_snapshot *from,
                                         const struct gl_stage_rules *rules,
                                         const bool *tree, struct gl_error *err)
{
    const struct gl_fabric *fabric = from->fabric;
    struct work *work = calloc(1, sizeof(*work));

    if (!work) {
        lack_memory(err);
        return NULL;
    }

    struct gl_migration *done = &work->done;

    *done = (struct gl_migration){
        .pruned_from = SIZE_MAX, .end = *from, .n_left = UINT64_MAX};
    work->rules = *rules;
    work->tree = tree;
    done->end.multicast = work->multicast =
        GL_COPY(&work->memory, fabric->n_channels, from->multicast);
    done->end.ports = GL_COPY(
        &work->memory, (size_t)from->n_rows * fabric->n_switches, from->ports);
    if (work->memory.failed)
        lack_memory(err);
    else
        work->check =
            gl_stage_check_create(&done->end, rules->goal, rules->threads, err);
    if (work->check && migrate(work, err)) {
        done->is_whole = !done->n_left;
        return done;
    }
    gl_migration_free(done);
    return NULL;
}

struct gl_migration *gl_migration_of(const struct gl_stage *stages,
                                     size_t n_stages,
                                     const struct gl_stage *last,
                                     struct gl_error *err)
{
    struct work *work = calloc(1, sizeof(*work));
    struct gl_stage *all = calloc(n_stages + 1, sizeof(*all));

    if (!work || !all) {
        free(work);
        free(all);
        lack_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < n_stages; i++)
        all[i] = stages[i];
    all[n_stages] = *last;
    work->done =
        (struct gl_migration){.stages = all,
                              .n_stages = n_stages + (last->n_entries > 0),
                              .pruned_from = SIZE_MAX,
                              .is_whole = true};
    return &work->done;
}

void gl_migration_free(struct gl_migration *migration)
{
    struct work *work = (struct work *)migration;

    if (!work)
        return;
    gl_update_free(work->update);
    gl_stage_check_free(work->check);
    gl_arena_release(&work->memory);
    free(migration->stages);
    free(work);
}

bool gl_migration_search(struct gl_migration *migration, enum gl_need need,
                         bool may_halt, struct gl_error *err)
{
    struct work *work = (struct work *)migration;
    const struct gl_schedule_rules rules = {need, may_halt, work->tree};
    struct gl_stage stage;
    uint64_t n_left;

    if (!gl_update_find_schedule(work->update, &rules, &n_left, err))
        return false;
    if (n_left == GL_NO_SCHEDULE)
        return true;
    do {
        if (!gl_update_follow_schedule(work->update, &stage, err) ||
            (stage.n_entries && !take(work, &stage, err)))
            return false;
    } while (stage.n_entries);
    migration->n_left = n_left;
    migration->is_whole = true;
    return true;
}

bool gl_migration_force(struct gl_migration *migration, struct gl_error *err)
{
    struct work *work = (struct work *)migration;
    struct gl_stage stage;

    while (migration->n_left) {
        if (!gl_update_clear_way(work->update, &stage, err))
            return false;
        if (!stage.n_entries)
            return gl_fail(err, GL_UNSAFE,
                           "no order of the update was found; report this as a "
                           "bug in geolash, with the output of ibnetdiscover");
        if (!take(work, &stage, err) || !take_hard_stages(work, err))
            return false;
    }
    migration->is_whole = true;
    return true;
}

bool gl_is_safe_stage(const struct gl_snapshot *now,
                      const struct gl_stage *stage, unsigned threads,
                      bool *is_safe, struct gl_error *err)
{
    struct gl_stage_check *check =
        gl_stage_check_create(now, NULL, threads, err);

    *is_safe = check && gl_verify_stage(check, stage, err);
    gl_stage_check_free(check);
    return *is_safe || err->status != GL_NO_MEMORY;
}
