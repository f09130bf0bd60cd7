#include "state/roster.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/scan.h"
#include "base/util.h"

/* "C GUID PORT PEER PORT DESCRIPTION", with each GUID in 16 hex digits.  The
 * line "R RATE BEST_RATE IS_LOST" may follow. */
enum { SHORTEST_LINE = 39, LONGEST_LINE = 128 };

static int by_place(const void *left, const void *right)
{
    const struct gl_member *a = left, *b = right;

    return a->guid != b->guid ? GL_COMPARE(a->guid, b->guid)
                              : GL_COMPARE(a->port, b->port);
}

static int ascending(const void *left, const void *right)
{
    return GL_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

const struct gl_member *gl_roster_find(const struct gl_roster *roster,
                                       uint64_t guid, unsigned port)
{
    const struct gl_member key = {.guid = guid, .port = (uint8_t)port};

    return roster->count ? bsearch(&key, roster->members, roster->count,
                                   sizeof(key), by_place)
                         : NULL;
}

struct comparison {
    const struct gl_roster *old;
    struct gl_roster present;
    uint64_t *peers; /* Of the present members, ascending. */
};

/* An absent switch whose neighbour has another cable in its place. */
static bool is_replaced(const struct comparison *both, uint64_t guid)
{
    const struct gl_member *at = gl_roster_find(both->old, guid, 0);
    const struct gl_member *end = both->old->members + both->old->count;

    if (gl_roster_find(&both->present, guid, 0))
        return false;
    for (; at && at < end && at->guid == guid; at++)
        if (at->kind == GL_A_CABLE &&
            gl_roster_find(&both->present, at->peer, at->peer_port))
            return true;
    return !at;
}

static bool is_lost(const struct comparison *both, const struct gl_member *old)
{
    if (gl_roster_find(&both->present, old->guid, old->port) ||
        is_replaced(both, old->guid))
        return false;
    if (old->kind == GL_A_HOST)
        return !bsearch(&old->peer, both->peers, both->present.count,
                        sizeof(old->peer), ascending);
    return old->kind == GL_A_SWITCH ||
           (!gl_roster_find(&both->present, old->peer, old->peer_port) &&
            !is_replaced(both, old->peer));
}

static bool same_members(const struct gl_roster *a, const struct gl_roster *b)
{
    bool same = a->count == b->count;

    for (size_t i = 0; same && i < a->count; i++) {
        const struct gl_member *x = &a->members[i], *y = &b->members[i];

        same = by_place(x, y) == 0 && x->kind == y->kind &&
               x->peer == y->peer && x->peer_port == y->peer_port &&
               x->is_lost == y->is_lost && x->rate == y->rate &&
               x->best_rate == y->best_rate &&
               strcmp(x->description, y->description) == 0;
    }
    return same;
}

/* Only counts them while 'next' has no members. */
static void add_lost(const struct comparison *both, struct gl_roster *next)
{
    next->count = both->present.count;
    for (size_t i = 0; i < both->old->count; i++) {
        if (!is_lost(both, &both->old->members[i]))
            continue;
        if (next->members) {
            next->members[next->count] = both->old->members[i];
            next->members[next->count].is_lost = true;
            next->members[next->count].change =
                both->old->members[i].is_lost ? GL_NO_CHANGE : GL_WAS_LOST;
        }
        next->count++;
    }
}

/* Another host or cable in the same port starts afresh. */
static void compare_with_past(const struct gl_roster *roster,
                              struct gl_member *member)
{
    const struct gl_member *old =
        gl_roster_find(roster, member->guid, member->port);

    member->best_rate = member->rate;
    member->change = GL_NO_CHANGE;
    if (!old || old->peer != member->peer ||
        old->peer_port != member->peer_port)
        return;
    member->rate = member->rate ? member->rate : old->rate;
    member->best_rate = GL_MAX(member->rate, old->best_rate);
    if (member->rate < old->rate)
        member->change = GL_GOT_SLOWER;
    else if (old->is_lost)
        member->change = GL_CAME_BACK;
    else if (member->rate > old->rate && old->rate)
        member->change = GL_GOT_FASTER;
}

bool gl_roster_update(struct gl_roster *roster, struct gl_member *present,
                      size_t count, struct gl_error *err)
{
    struct gl_roster next = {.is_on_disk = roster->is_on_disk};
    struct comparison both = {roster,
                              {.members = present, .count = count},
                              GL_NEW(&next.memory, count, uint64_t)};

    if (!both.peers)
        return gl_fail_memory(err, "the list of parts");
    qsort(present, count, sizeof(*present), by_place);
    for (size_t i = 0; i < count; i++) {
        both.peers[i] = present[i].peer;
        compare_with_past(roster, &present[i]);
    }
    qsort(both.peers, count, sizeof(*both.peers), ascending);
    add_lost(&both, &next);
    next.members = GL_NEW(&next.memory, next.count, struct gl_member);
    if (!next.members) {
        gl_arena_release(&next.memory);
        return gl_fail_memory(err, "the list of parts");
    }
    memcpy(next.members, present, count * sizeof(*present));
    add_lost(&both, &next);
    qsort(next.members, next.count, sizeof(*present), by_place);
    next.has_news = roster->has_news || !same_members(roster, &next);
    gl_arena_release(&roster->memory);
    *roster = next;
    return true;
}

static bool parse_member(const char *line, struct gl_member *member)
{
    const char *at = line + 1;
    uint64_t port, peer_port;

    *member = (struct gl_member){.kind = (uint8_t)line[0]};
    if (!line[0] || !strchr("SCH", line[0]) ||
        !gl_scan_hex(&at, &member->guid) || !gl_scan_decimal(&at, &port) ||
        !gl_scan_hex(&at, &member->peer) || !gl_scan_decimal(&at, &peer_port) ||
        *at != ' ' || GL_MAX(port, peer_port) > UINT8_MAX ||
        (port == 0) != (member->kind == GL_A_SWITCH))
        return false;
    member->port = (uint8_t)port;
    member->peer_port = (uint8_t)peer_port;
    (void)snprintf(member->description, sizeof(member->description), "%.*s",
                   (int)strcspn(at + 1, "\n"), at + 1);
    return true;
}

static void parse_state(const char *line, struct gl_member *member)
{
    uint64_t rate, best, is_lost;

    if (*line++ != 'R' || !gl_scan_decimal(&line, &rate) ||
        !gl_scan_decimal(&line, &best) || !gl_scan_decimal(&line, &is_lost) ||
        rate > best || best > UINT32_MAX)
        return;
    member->rate = (uint32_t)rate;
    member->best_rate = (uint32_t)best;
    member->is_lost = is_lost;
}

static bool read_members(struct gl_roster *roster, const char *path,
                         size_t size, struct gl_error *err)
{
    size_t room = size / SHORTEST_LINE + 1;
    char line[LONGEST_LINE];
    bool follows_member = false;
    FILE *file;

    roster->members =
        gl_arena_reserve(&roster->memory, room, sizeof(*roster->members));
    if (!roster->members) {
        gl_roster_release(roster);
        return gl_fail_memory(err, "the list of parts");
    }
    file = fopen(path, "re");
    while (file && roster->count < room && fgets(line, sizeof(line), file)) {
        bool is_member = parse_member(line, &roster->members[roster->count]);

        if (follows_member)
            parse_state(line, &roster->members[roster->count - 1]);
        follows_member = is_member;
        roster->count += is_member;
    }
    if (file)
        (void)fclose(file);
    qsort(roster->members, roster->count, sizeof(*roster->members), by_place);
    roster->is_on_disk = true;
    return true;
}

bool gl_roster_recall(struct gl_roster *roster,
                      const struct gl_replacement *file, struct gl_error *err)
{
    char path[PATH_MAX];
    struct stat facts;

    (void)snprintf(path, sizeof(path), "%s/%s", file->directory, file->name);
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
        return roster->is_on_disk || roster->count ||
               read_members(roster, path, (size_t)facts.st_size, err);
    if (roster->is_on_disk)
        gl_roster_release(roster);
    roster->is_on_disk = false;
    return true;
}

static void write_members(FILE *file, const void *content)
{
    const struct gl_roster *roster = content;

    for (size_t i = 0; i < roster->count; i++) {
        const struct gl_member *at = &roster->members[i];

        (void)fprintf(file, "%c %016" PRIx64 " %u %016" PRIx64 " %u %s\n",
                      at->kind, at->guid, at->port, at->peer, at->peer_port,
                      at->description);
        (void)fprintf(file, "R %u %u %d\n", at->rate, at->best_rate,
                      at->is_lost);
    }
}

bool gl_roster_save(struct gl_roster *roster, const struct gl_replacement *file,
                    struct gl_error *err)
{
    if (roster->has_news && !gl_replace_file(file, write_members, roster, err))
        return false;
    roster->is_on_disk |= roster->has_news;
    roster->has_news = false;
    return true;
}

void gl_roster_release(struct gl_roster *roster)
{
    gl_arena_release(&roster->memory);
    *roster = (struct gl_roster){.is_on_disk = roster->is_on_disk};
}
