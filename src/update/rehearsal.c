#include "update/rehearsal.h"

struct player {
    struct gl_snapshot now;
    struct gl_update *update;
    struct gl_rehearsal *result;
    bool has_loop;
    struct gl_error *err;
};

static void play(struct player *player, const struct gl_stage *stage)
{
    gl_apply_stage(&player->now, stage);
    player->result->n_stages += stage->n_entries > 0;
    player->result->n_halted += gl_count_halts(stage);
}

static bool play_until_stuck(struct player *player)
{
    struct gl_progress progress;

    do {
        if (!gl_update_next(player->update, &progress, player->err))
            return false;
        play(player, &progress.stage);
    } while (progress.stage.n_entries && progress.n_left);
    player->result->n_left = progress.n_left;
    player->has_loop = progress.has_loop;
    return true;
}

static bool play_way(struct player *player,
                     const struct gl_schedule_rules *schedule)
{
    struct gl_stage stage;
    uint64_t n_left;

    if (!gl_update_find_schedule(player->update, schedule, &n_left,
                                 player->err))
        return false;
    if (n_left != GL_NO_SCHEDULE)
        player->result->n_left = n_left;
    do {
        if (!gl_update_follow_schedule(player->update, &stage, player->err))
            return false;
        play(player, &stage);
    } while (stage.n_entries);
    return true;
}

bool gl_rehearse(const struct gl_snapshot *from,
                 const struct gl_stage_rules *rules,
                 const struct gl_schedule_rules *schedule, bool searches,
                 struct gl_rehearsal *rehearsal, struct gl_error *err)
{
    const struct gl_fabric *fabric = from->fabric;
    struct gl_arena memory = {0};
    struct player player = {*from, .result = rehearsal, .err = err};
    bool *multicast = GL_COPY(&memory, fabric->n_channels, from->multicast);

    *rehearsal = (struct gl_rehearsal){0};
    player.now.multicast = multicast;
    player.now.ports = GL_COPY(
        &memory, (size_t)from->n_rows * fabric->n_switches, from->ports);
    if (memory.failed)
        gl_fail_memory(err, "the order of the update");
    else
        player.update = gl_update_create(&player.now, rules, err);

    bool ok = player.update && play_until_stuck(&player);

    for (gl_channel_id ch = 0; ok && ch < fabric->n_channels; ch++)
        multicast[ch] &= schedule->tree[ch];
    ok = ok && (!rehearsal->n_left || play_until_stuck(&player)) &&
         (!rehearsal->n_left || !searches || player.has_loop ||
          play_way(&player, schedule));
    gl_update_free(player.update);
    gl_arena_release(&memory);
    return ok;
}
