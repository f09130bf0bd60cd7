#include "state/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "state/drain_record.h"
#include "state/site_reader.h"

/* Seconds.  Without its file, clients may hold other SLs than the routes'. */
#define READ_GRACE 0.25
#define LOAD_GRACE 5.0
#define WRITE_GRACE 2.0
#define GLANCE 0.01
#define BETWEEN_LOOKS 1.0

enum { MOST_COMPLAINTS = 8 };

/* What each job starts with. */
struct job {
    struct gl_io_thread io;
    struct gl_store store;
    uint64_t sm_port;
    struct gl_error err;
};

struct load_job {
    struct job job;
    struct gl_fabric *fabric;
    struct gl_sl_state found;
    struct gl_error complaints[MOST_COMPLAINTS];
    unsigned n_complaints;
};

struct save_job {
    struct job job;
    struct gl_sl_state state;
};

struct fresh_job {
    struct job job;
    bool is_asked_for;
};

struct roster_job {
    struct job job;
    struct gl_roster roster;
    struct gl_events events;
    struct gl_member *present;
    size_t count;
};

/* Removing the roster's file accepts the present state. */
struct absence_job {
    struct job job;
    bool is_wanted, is_gone;
};

struct status_job {
    struct job job;
    json_t *status;
    struct gl_status_lock lock;
    bool is_new;
};

struct gl_files {
    pthread_mutex_t mutex;
    struct gl_store store;
    uint64_t sm_port;
    struct gl_site_reader site;
    struct gl_drain_record drains;

    struct load_job load;
    struct save_job save;
    struct fresh_job fresh;
    struct roster_job roster;
    struct absence_job absence;
    struct status_job status;

    /* The writes that wait for their turn. */
    struct gl_sl_state next_sls;
    json_t *next_status;
    bool has_next_status, forgets_roster;
};

static void start(const struct gl_files *files, struct job *job,
                  void *(*run)(void *))
{
    job->store = files->store;
    job->sm_port = files->sm_port;
    job->err = (struct gl_error){0};
    gl_io_start(&job->io, run, job, &job->err);
}

/* Returns whether the job has ended well. */
static bool outcome_of(const struct gl_files *files, const struct job *job,
                       const char *what, struct gl_error *err)
{
    if (job->io.is_out)
        return gl_fail(err, GL_SYSTEM, "%s in %s does not answer", what,
                       files->store.directory);
    *err = job->err;
    return err->status == GL_OK;
}

struct gl_files *gl_files_create(const char *directory)
{
    struct gl_files *files = calloc(1, sizeof(*files));

    if (files) {
        pthread_mutex_init(&files->mutex, NULL);
        files->store.directory = files->site.directory = directory;
        files->drains.directory = directory;
    }
    return files;
}

void gl_files_set_port(struct gl_files *files, uint64_t sm_port)
{
    pthread_mutex_lock(&files->mutex);
    files->sm_port = files->drains.sm_port = sm_port;
    pthread_mutex_unlock(&files->mutex);
}

void gl_files_read_site(struct gl_files *files, const char *const *paths)
{
    pthread_mutex_lock(&files->mutex);
    gl_site_reader_refresh(&files->site, paths);
    if (!files->absence.job.io.is_out)
        files->absence.is_gone = false;
    pthread_mutex_unlock(&files->mutex);
}

struct gl_parts gl_files_own_drains(struct gl_files *files)
{
    pthread_mutex_lock(&files->mutex);

    struct gl_parts own = gl_own_drains(&files->drains);

    pthread_mutex_unlock(&files->mutex);
    return own;
}

void gl_files_keep_own_drains(struct gl_files *files, struct gl_parts parts)
{
    pthread_mutex_lock(&files->mutex);
    gl_keep_own_drains(&files->drains, parts);
    pthread_mutex_unlock(&files->mutex);
}

bool gl_files_list_drains(struct gl_files *files, struct gl_parts parts,
                          struct gl_error *err)
{
    pthread_mutex_lock(&files->mutex);

    bool ok = gl_list_drains(&files->drains, parts, &files->site, err);

    pthread_mutex_unlock(&files->mutex);
    return ok;
}

const struct gl_site *gl_files_site(struct gl_files *files,
                                    struct gl_parts *listed,
                                    gl_complaint *complain, void *context,
                                    struct gl_arena *memory,
                                    struct gl_error *err)
{
    pthread_mutex_lock(&files->mutex);
    for (enum gl_site_file kind = 0; kind < GL_N_SITE_FILES; kind++)
        if (files->site.problems[kind].status != GL_OK) {
            gl_fail(err, GL_SYSTEM, "%s; until then, what it last said holds",
                    files->site.problems[kind].message);
            complain(context, err->message);
        }

    const struct gl_site *site =
        gl_site_parse(&files->site.files, complain, context, memory, err);

    if (site && !gl_parse_drains(&files->site.files.texts[GL_DRAIN_FILE],
                                 listed, memory, err))
        site = NULL;
    pthread_mutex_unlock(&files->mutex);
    return site;
}

static void keep_complaint(void *context, const char *message)
{
    struct load_job *load = context;

    if (load->n_complaints < MOST_COMPLAINTS)
        gl_fail(&load->complaints[load->n_complaints++], GL_BAD_INPUT, "%s",
                message);
}

static void *load_sls(void *job)
{
    struct load_job *load = job;
    struct gl_error err;

    load->job.store.complain = keep_complaint;
    load->job.store.context = load;
    if (!gl_store_load(&load->job.store, load->fabric, &load->found, &err))
        load->job.err = err;
    return NULL;
}

static void *save_sls(void *job)
{
    struct save_job *save = job;

    gl_store_save(&save->job.store, &save->state, save->job.sm_port,
                  &save->job.err);
    return NULL;
}

static void drop_load(struct load_job *load)
{
    gl_fabric_free(load->fabric);
    gl_history_free(load->found.history);
    *load = (struct load_job){0};
}

/* A load that ends too late for its SLs to count still tells the file's name.
 */
static void tend_sl_file(struct gl_files *files, double grace)
{
    struct save_job *save = &files->save;

    if (gl_io_collect(&files->load.job.io, 0)) {
        files->store = files->load.job.store;
        drop_load(&files->load);
    }
    if (gl_io_collect(&save->job.io, grace) &&
        strcmp(save->job.store.name, files->store.name) == 0)
        files->store.checksum = save->job.store.checksum;
    if (save->job.io.is_out || files->load.job.io.is_out ||
        !files->next_sls.history || !*files->store.name)
        return;
    gl_history_free(save->state.history);
    save->state = files->next_sls;
    files->next_sls.history = NULL;
    start(files, &save->job, save_sls);
}

static bool run_load(struct gl_files *files, const struct gl_fabric *fabric,
                     struct gl_error *err)
{
    struct load_job *load = &files->load;

    tend_sl_file(files, READ_GRACE);
    if (load->job.io.is_out)
        return true;
    load->fabric = gl_fabric_without(fabric, &(struct gl_outage){0}, err);
    if (!load->fabric)
        return false;
    start(files, &load->job, load_sls);
    gl_io_collect(&load->job.io, LOAD_GRACE);
    return true;
}

bool gl_files_load_sls(struct gl_files *files, const struct gl_fabric *fabric,
                       struct gl_sl_state *state, bool *is_own,
                       gl_complaint *complain, void *context,
                       struct gl_error *err)
{
    struct load_job *load = &files->load;

    *state = (struct gl_sl_state){0};
    *is_own = false;
    pthread_mutex_lock(&files->mutex);

    bool ok = run_load(files, fabric, err);

    if (ok && outcome_of(files, &load->job, "the SL file", err)) {
        for (unsigned i = 0; i < load->n_complaints; i++)
            complain(context, load->complaints[i].message);
        *is_own = load->job.store.checksum == files->store.checksum ||
                  files->save.job.io.is_out;
        files->store = load->job.store;
        *state = load->found;
        load->found.history = NULL;
    } else if (ok && load->job.io.is_out) {
        struct gl_error hang;

        gl_fail(&hang, GL_SYSTEM,
                "%s, so SLs may differ from those before; check its file "
                "system",
                err->message);
        complain(context, hang.message);
    } else {
        ok = false;
    }
    if (!load->job.io.is_out)
        drop_load(load);
    pthread_mutex_unlock(&files->mutex);
    return ok;
}

void gl_files_save_sls(struct gl_files *files, const struct gl_sl_state *state)
{
    pthread_mutex_lock(&files->mutex);
    gl_history_free(files->next_sls.history);
    files->next_sls = *state;
    gl_history_share(state->history);
    tend_sl_file(files, 0);
    pthread_mutex_unlock(&files->mutex);
}

void gl_files_name_sl_file(struct gl_files *files, char *path, size_t size)
{
    pthread_mutex_lock(&files->mutex);
    (void)snprintf(path, size, "%s/%s", files->store.directory,
                   files->store.name);
    pthread_mutex_unlock(&files->mutex);
}

static void *take_fresh_request(void *job)
{
    struct fresh_job *fresh = job;

    fresh->is_asked_for = gl_store_take_fresh_request(&fresh->job.store);
    return NULL;
}

bool gl_files_take_fresh_request(struct gl_files *files)
{
    struct fresh_job *fresh = &files->fresh;

    pthread_mutex_lock(&files->mutex);
    if (!fresh->job.io.is_out)
        start(files, &fresh->job, take_fresh_request);

    bool is_asked_for =
        gl_io_collect(&fresh->job.io, READ_GRACE) && fresh->is_asked_for;

    pthread_mutex_unlock(&files->mutex);
    return is_asked_for;
}

static struct gl_replacement
beside_sl_file(const struct job *job, const char *suffix, char name[NAME_MAX])
{
    (void)snprintf(name, NAME_MAX, "%.*s%s", (int)strcspn(job->store.name, "."),
                   job->store.name, suffix);
    return (struct gl_replacement){job->store.directory, name, job->sm_port,
                                   .durable = false};
}

static void *update_roster(void *context)
{
    struct roster_job *job = context;
    char names[2][NAME_MAX];
    struct gl_replacement parts =
        beside_sl_file(&job->job, GL_ROSTER_SUFFIX, names[0]);
    struct gl_replacement events =
        beside_sl_file(&job->job, GL_EVENTS_SUFFIX, names[1]);
    struct gl_error *err = &job->job.err;
    bool has_name = *job->job.store.name, was_on_disk = job->roster.is_on_disk;

    if (has_name)
        gl_events_recall(&job->events, &events);
    job->events.n_new = 0;
    if (!gl_roster_recall(&job->roster, &parts, err) ||
        !gl_roster_update(&job->roster, job->present, job->count, err))
        return NULL;
    gl_events_record(&job->events, &job->roster,
                     was_on_disk && !job->roster.is_on_disk, time(NULL));
    if (has_name && gl_roster_save(&job->roster, &parts, err))
        gl_events_save(&job->events, &events, err);
    return NULL;
}

static void *look_for_roster(void *context)
{
    struct absence_job *job = context;
    char name[NAME_MAX], path[PATH_MAX];
    struct gl_replacement file =
        beside_sl_file(&job->job, GL_ROSTER_SUFFIX, name);

    (void)snprintf(path, sizeof(path), "%s/%s", file.directory, name);
    job->is_gone = access(path, F_OK) != 0 && errno == ENOENT;
    return NULL;
}

/* Finds it gone once, and then not until it has been written again. */
static bool is_roster_gone(struct gl_files *files, bool polls)
{
    struct absence_job *job = &files->absence;

    if (gl_io_collect(&job->job.io, 0) && job->is_gone)
        job->is_wanted = false;
    if (job->job.io.is_out)
        return false;
    if (job->is_gone || !polls || !job->is_wanted ||
        gl_seconds() < job->job.io.began + BETWEEN_LOOKS)
        return job->is_gone;
    start(files, &job->job, look_for_roster);
    return false;
}

const struct gl_events *gl_files_events(const struct gl_files *files)
{
    return &files->roster.events;
}

const struct gl_roster *gl_files_update_roster(struct gl_files *files,
                                               struct gl_member *present,
                                               size_t count, bool forgets,
                                               struct gl_error *err)
{
    struct roster_job *job = &files->roster;

    pthread_mutex_lock(&files->mutex);
    files->forgets_roster |= forgets;
    gl_io_collect(&job->job.io, 0);
    if (job->job.io.is_out) {
        free(present);
    } else {
        if (files->forgets_roster)
            gl_roster_release(&job->roster);
        files->forgets_roster = false;
        free(job->present);
        job->present = present;
        job->count = count;
        start(files, &job->job, update_roster);
        gl_io_collect(&job->job.io, WRITE_GRACE);
    }
    outcome_of(files, &job->job, "the list of parts", err);

    const struct gl_roster *roster = job->job.io.is_out ? NULL : &job->roster;

    files->absence.is_wanted = roster && roster->is_on_disk;
    pthread_mutex_unlock(&files->mutex);
    return roster;
}

static void *write_status(void *context)
{
    struct status_job *job = context;

    if (job->is_new || !gl_status_beat(&job->lock))
        gl_status_write(job->job.store.directory, job->job.sm_port, job->status,
                        &job->lock, &job->job.err);
    return NULL;
}

/* A write that has failed holds no lock, so the next heartbeat repeats it. */
static void tend_status(struct gl_files *files, double grace, bool is_alive)
{
    struct status_job *job = &files->status;

    gl_io_collect(&job->job.io, grace);
    if (job->job.io.is_out)
        return;
    job->is_new = files->has_next_status;
    if (job->is_new) {
        json_decref(job->status);
        job->status = files->next_status;
        files->next_status = NULL;
        files->has_next_status = false;
    }
    if (job->is_new || (is_alive && job->status &&
                        gl_seconds() >= job->job.io.began + GL_HEARTBEAT))
        start(files, &job->job, write_status);
}

void gl_files_write_status(struct gl_files *files, json_t *status)
{
    pthread_mutex_lock(&files->mutex);
    json_decref(files->next_status);
    files->next_status = status;
    files->has_next_status = true;
    tend_status(files, 0, false);
    pthread_mutex_unlock(&files->mutex);
}

static bool await(struct gl_files *files, enum gl_written_file file,
                  const volatile int *hurries, struct gl_error *err)
{
    struct job *job =
        file == GL_SL_FILE ? &files->save.job : &files->status.job;
    double age;

    do {
        age = gl_seconds() - job->io.began;
        if (file == GL_SL_FILE)
            tend_sl_file(files, age + GLANCE);
        else
            tend_status(files, age + GLANCE, false);
    } while (job->io.is_out && age < WRITE_GRACE && !*hurries);
    if (job->io.is_out && age < WRITE_GRACE)
        return true; /* Too early to tell. */
    return outcome_of(files, job,
                      file == GL_SL_FILE ? "the SL file" : "the status file",
                      err);
}

bool gl_files_await(struct gl_files *files, enum gl_written_file file,
                    const volatile int *hurries, struct gl_error *err)
{
    pthread_mutex_lock(&files->mutex);

    bool ok = await(files, file, hurries, err);

    pthread_mutex_unlock(&files->mutex);
    return ok;
}

bool gl_files_tend(struct gl_files *files, bool polls, bool is_alive)
{
    pthread_mutex_lock(&files->mutex);
    tend_sl_file(files, 0);
    tend_status(files, 0, is_alive);
    gl_drain_record_tend(&files->drains);
    gl_site_reader_poll(&files->site, polls);

    bool has_news = is_roster_gone(files, polls) || files->site.has_news;

    pthread_mutex_unlock(&files->mutex);
    return has_news;
}

void gl_files_free(struct gl_files *files)
{
    const int never = 0;
    struct gl_error ignored;

    if (!files)
        return;
    await(files, GL_SL_FILE, &never, &ignored);
    gl_history_free(files->next_sls.history);
    json_decref(files->next_status);

    unsigned n_hung = !gl_site_reader_release(&files->site);

    n_hung += !gl_drain_record_release(&files->drains);
    n_hung += gl_io_abandon(&files->load.job.io, READ_GRACE);
    n_hung += gl_io_abandon(&files->save.job.io, WRITE_GRACE);
    n_hung += gl_io_abandon(&files->fresh.job.io, READ_GRACE);
    n_hung += gl_io_abandon(&files->roster.job.io, WRITE_GRACE);
    n_hung += gl_io_abandon(&files->absence.job.io, READ_GRACE);
    n_hung += gl_io_abandon(&files->status.job.io, WRITE_GRACE);
    if (n_hung)
        return;
    drop_load(&files->load);
    gl_history_free(files->save.state.history);
    gl_roster_release(&files->roster.roster);
    free(files->roster.present);
    gl_status_unlock(&files->status.lock);
    json_decref(files->status.status);
    pthread_mutex_destroy(&files->mutex);
    free(files);
}
