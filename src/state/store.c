#include "state/store.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "state/replace.h"

enum { GUID_DIGITS = 16 };

struct path {
    char text[PATH_MAX];
};

/* A good file, and how well it suits the fabric. */
struct candidate {
    struct gl_sl_state state;
    uint64_t id;
    uint32_t in_common;
    struct timespec modified;
};

static void name_file(struct gl_store *store, uint64_t id)
{
    (void)snprintf(store->name, sizeof(store->name),
                   GL_STORE_PREFIX "%016" PRIx64 GL_STORE_SUFFIX, id);
}

static bool parse_name(const char *name, uint64_t *id)
{
    size_t skip = strlen(GL_STORE_PREFIX);

    if (strncmp(name, GL_STORE_PREFIX, skip) != 0 ||
        strspn(name + skip, "0123456789abcdef") != GUID_DIGITS ||
        strcmp(name + skip + GUID_DIGITS, GL_STORE_SUFFIX) != 0)
        return false;
    *id = strtoull(name + skip, NULL, 16);
    return true;
}

static struct path path_of(const struct gl_store *store, const char *name,
                           const char *suffix)
{
    struct path path;

    (void)snprintf(path.text, sizeof(path.text), "%s/%s%s", store->directory,
                   name, suffix);
    return path;
}

static bool has_file(const struct gl_store *store)
{
    struct path path = path_of(store, store->name, "");
    struct stat facts;

    return lstat(path.text, &facts) == 0;
}

uint32_t gl_switches_in_common(const struct gl_history *history,
                               const struct gl_fabric *fabric)
{
    uint32_t count = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        count += gl_history_find(history, fabric->switches[sw].guid) != GL_NONE;
    return count;
}

static bool read_candidate(const char *path, struct candidate *candidate,
                           struct gl_error *err)
{
    struct stat facts;
    FILE *file;
    bool good;

    /* Opening a pipe would stall the subnet manager. */
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return gl_fail(err, GL_BAD_INPUT, "is not a regular file");
    file = fopen(path, "re");
    if (!file)
        return errno == ENOMEM
                   ? gl_fail_memory(err, "the saved SLs")
                   : gl_fail(err, GL_BAD_INPUT, "cannot be read (%s)",
                             strerror(errno));
    candidate->modified = facts.st_mtim;
    good = gl_sl_file_read(file, &candidate->state, err);
    (void)fclose(file);
    return good;
}

/* Renames the file to a name that is not in use, and returns that in 'to'. */
static bool set_aside(const struct gl_store *store, const char *name,
                      struct path *to)
{
    struct path from = path_of(store, name, "");
    int placeholder;

    *to = path_of(store, name, ".bad-XXXXXX");
    placeholder = mkstemp(to->text);
    if (placeholder < 0)
        return false;
    (void)close(placeholder);
    if (rename(from.text, to->text) == 0)
        return true;
    (void)unlink(to->text);
    return false;
}

/* A bad file's content cannot say whose it is.  Unless its name does, it may be
 * another fabric's, and that one's subnet manager deals with it. */
static void reject(const struct gl_store *store, const char *name, bool ours,
                   const char *flaw)
{
    struct gl_error note;
    struct path aside;

    if (ours && set_aside(store, name, &aside))
        gl_fail(&note, GL_BAD_INPUT,
                "%s/%s %s and was set aside as %s; restore a good copy and "
                "restart OpenSM to get its SLs back",
                store->directory, name, flaw, strrchr(aside.text, '/') + 1);
    else
        gl_fail(&note, GL_BAD_INPUT,
                "%s/%s %s and is left alone; restore a good copy or remove it",
                store->directory, name, flaw);
    store->complain(store->context, note.message);
}

/* One switch that was moved from another fabric must not claim its file. */
static bool belongs(const struct candidate *candidate,
                    const struct gl_fabric *fabric)
{
    const struct gl_history *history = candidate->state.history;

    return history && candidate->in_common > 0 &&
           2 * candidate->in_common >=
               GL_MIN(history->n_switches, fabric->n_switches);
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->in_common != b->in_common)
        return a->in_common > b->in_common;
    if (a->modified.tv_sec != b->modified.tv_sec)
        return a->modified.tv_sec > b->modified.tv_sec;
    if (a->modified.tv_nsec != b->modified.tv_nsec)
        return a->modified.tv_nsec > b->modified.tv_nsec;
    return a->id < b->id;
}

static bool consider(const struct gl_store *store, const char *name,
                     const struct gl_fabric *fabric, struct candidate *best,
                     struct gl_error *err)
{
    struct path path = path_of(store, name, "");
    struct candidate next = {0};

    if (!parse_name(name, &next.id))
        return true;
    if (!read_candidate(path.text, &next, err)) {
        if (err->status == GL_NO_MEMORY)
            return false;
        reject(store, name, gl_find_switch(fabric, next.id) != GL_NONE,
               err->message);
        return true;
    }
    next.in_common = gl_switches_in_common(next.state.history, fabric);
    if (belongs(&next, fabric) && is_better(&next, best)) {
        gl_history_free(best->state.history);
        *best = next;
    } else {
        gl_history_free(next.state.history);
    }
    return true;
}

static bool find_best(const struct gl_store *store,
                      const struct gl_fabric *fabric, struct candidate *best,
                      struct gl_error *err)
{
    DIR *directory = opendir(store->directory);
    const struct dirent *entry;
    bool searched = true;

    if (!directory) /* Saving will say what is wrong with it. */
        return errno != ENOMEM || gl_fail_memory(err, "the saved SLs");
    while (searched && (entry = readdir(directory)))
        searched = consider(store, entry->d_name, fabric, best, err);
    (void)closedir(directory);
    return searched;
}

/* Names the file after the first switch whose GUID names no file yet. */
static void choose_name(struct gl_store *store, const struct gl_fabric *fabric)
{
    uint64_t id = 0;
    gl_switch_id sw = 0;

    do {
        id = sw < fabric->n_switches ? fabric->switches[sw++].guid : id + 1;
        name_file(store, id);
    } while (has_file(store));
}

bool gl_store_load(struct gl_store *store, const struct gl_fabric *fabric,
                   struct gl_sl_state *state, struct gl_error *err)
{
    struct candidate best = {0};

    if (!find_best(store, fabric, &best, err)) {
        gl_history_free(best.state.history);
        return false;
    }
    if (best.state.history) {
        name_file(store, best.id);
        store->checksum = gl_sl_file_checksum(&best.state);
    } else {
        choose_name(store, fabric);
        store->checksum = 0;
    }
    *state = best.state;
    return true;
}

static void write_state(FILE *file, const void *state)
{
    gl_sl_file_write(file, state);
}

bool gl_store_save(struct gl_store *store, const struct gl_sl_state *state,
                   uint64_t writer, struct gl_error *err)
{
    struct gl_replacement target = {store->directory, store->name, writer,
                                    .durable = true};
    uint64_t checksum = gl_sl_file_checksum(state);

    if (checksum == store->checksum && has_file(store))
        return true;
    if (!gl_replace_file(&target, write_state, state, err))
        return false;
    store->checksum = checksum;
    return true;
}

bool gl_store_take_fresh_request(const struct gl_store *store)
{
    struct path path = path_of(store, store->name, GL_FRESH_SUFFIX);

    return unlink(path.text) == 0;
}
