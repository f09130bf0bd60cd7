/* geolash jobs: the traffic file, from the hosts that Slurm gives each job. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/rails.h"
#include "cli/report.h"
#include "cli/subject.h"
#include "commands.h"
#include "io/squeue.h"
#include "state/site_edit.h"

/* Ends each line, before the job's ID. */
#define TAG "# job "

struct listing {
    struct host_index index;
    json_t *jobs;
};

static bool add_job(void *context, const char *id, const char *hosts,
                    struct gl_error *err)
{
    struct listing *listing = context;
    json_t *job = rails_json(&listing->index, hosts, err);

    if (!job)
        return false;
    put(job, "id", id ? text("%s", id) : json_null());
    append(listing->jobs, job);
    return true;
}

static bool check_hosts(json_t *report, struct gl_error *err)
{
    const char *example = NULL;
    long n_known = 0, n_unknown = 0;

    FOR_EACH_ITEM (job, json_object_get(report, "jobs")) {
        const json_t *unknown = json_object_get(job, "unknown");

        n_known += count_at(job, "hosts");
        n_unknown += (long)json_array_size(unknown);
        if (!example)
            example = json_string_value(json_array_get(unknown, 0));
    }
    if (n_unknown && !n_known)
        return gl_fail(
            err, GL_BAD_INPUT,
            "no adapter's description starts with a listed host's "
            "name, such as \"%s\"; run rdma-ndd on the hosts, or give "
            "--node-name-map",
            example);
    if (n_unknown)
        WARN(report, "%ld %s no adapter in the fabric, such as \"%s\"",
             COUNTED(n_unknown, "host has", "hosts have"), example);
    return true;
}

/* The prolog and epilog know a job only by its own number. */
static void check_ids(json_t *report)
{
    FOR_EACH_ITEM (job, json_object_get(report, "jobs")) {
        if (strpbrk(text_at(job, "id"), "_+")) {
            WARN(report,
                 "no epilog will remove job %s, as Slurm gives it another ID "
                 "there; use squeue -o '%%A %%N'",
                 text_at(job, "id"));
            return;
        }
    }
}

static bool list_jobs(struct subject *subject,
                      const struct arguments *arguments, json_t *report,
                      struct gl_error *err)
{
    struct listing listing = {.jobs = list_at(report, "jobs")};
    const char *id = arguments->given[OPT_JOB];
    bool reads_input = !*arguments->operands;

    if (reads_input &&
        (id || (arguments->input && !strcmp(arguments->input, "-"))))
        return gl_fail(err, GL_BAD_INPUT,
                       "give the job's hosts after the fabric");
    if (!subject_load(subject, arguments, arguments->input, report, err))
        return false;
    host_index_init(&listing.index, &subject->tables, &subject->memory);
    if (subject->memory.failed)
        return gl_fail_memory(err, "the hosts");
    if (reads_input &&
        !gl_read_jobs(stdin, "standard input", add_job, &listing, err))
        return false;
    if (reads_input && arguments->given[OPT_OUTPUT])
        check_ids(report);
    for (char **hosts = arguments->operands; *hosts; hosts++)
        if (!add_job(&listing, id, *hosts, err))
            return false;
    return check_hosts(report, err);
}

static bool put_lines(json_t *report, const char *kind, struct gl_error *err)
{
    char *lines = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&lines, &size);

    FOR_EACH_ITEM (job, file ? json_object_get(report, "jobs") : NULL)
        FOR_EACH_ITEM (rail, json_object_get(job, "rails")) {
            (void)fputs(kind, file);
            FOR_EACH_ITEM (guid, rail)
                (void)fprintf(file, " %s", json_string_value(guid));
            (void)fprintf(file, "%s%s\n", *text_at(job, "id") ? "  " TAG : "",
                          text_at(job, "id"));
        }

    bool ok = gl_close_written(file, "the traffic file", err);

    if (ok)
        put(report, "traffic", json_stringn(lines, size));
    free(lines);
    return ok;
}

/* Without an ID, every line is. */
static bool is_of_job(void *id, const char *line)
{
    const char *tag = strstr(line, TAG);

    return !id ||
           (tag && strcmp(tag + strlen(TAG), json_string_value(id)) == 0);
}

static bool write_file(json_t *report, const char *path, const char *id,
                       struct gl_error *err)
{
    const struct gl_edit edit = {is_of_job, id ? text("%s", id) : NULL,
                                 text_at(report, "traffic")};
    bool ok = gl_edit_file(path, &edit, err);

    json_decref(edit.context);
    (void)json_object_del(report, "traffic");
    put(report, "output", text("%s", path));
    return ok;
}

static bool check_usage(const struct arguments *arguments, const char *kind,
                        struct gl_error *err)
{
    bool has_fabric = arguments->input || arguments->given[OPT_LIVE];

    if (strcmp(kind, "ring") != 0 && strcmp(kind, "all") != 0)
        return gl_fail(err, GL_BAD_INPUT,
                       "no pattern \"%s\" for jobs; there are ring and all",
                       kind);
    if (arguments->given[OPT_END])
        return (!has_fabric && arguments->given[OPT_OUTPUT] &&
                !arguments->given[OPT_JOB]) ||
               gl_fail(err, GL_BAD_INPUT,
                       "usage: geolash jobs --end ID --apply, or -o FILE");
    return has_fabric ||
           gl_fail(err, GL_BAD_INPUT,
                   "too few arguments; usage: geolash jobs FABRIC [HOSTS]...");
}

static bool carry_out(const struct arguments *arguments, json_t *report,
                      struct gl_error *err)
{
    const char *const *given = arguments->given;
    const char *kind = given[OPT_PATTERN] ? given[OPT_PATTERN] : "ring";
    struct subject subject = {0};
    bool ok =
        check_usage(arguments, kind, err) &&
        (given[OPT_END] || (list_jobs(&subject, arguments, report, err) &&
                            put_lines(report, kind, err))) &&
        (!given[OPT_OUTPUT] ||
         write_file(report, given[OPT_OUTPUT],
                    given[OPT_END] ? given[OPT_END] : given[OPT_JOB], err));

    put_flag(report, "ok", ok);
    subject_release(&subject);
    return ok;
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct arguments amended = *arguments;
    struct site site = {0};
    char conf[PATH_MAX];

    if (!arguments->given[OPT_APPLY])
        return carry_out(arguments, report, err);
    if (arguments->given[OPT_OUTPUT])
        return gl_fail(err, GL_BAD_INPUT, "give --apply or -o, not both");
    assume_local_conf(&amended, conf);

    /* What is wrong with the site's other files is no news of a job. */
    json_t *unheard = json_object();
    bool ok = site_read(&site, &amended, unheard, err) &&
              site_file_has_a_place(&site, GL_TRAFFIC_FILE, err);

    amended = *arguments;
    amended.given[OPT_OUTPUT] = site.paths[GL_TRAFFIC_FILE];
    ok = ok && carry_out(&amended, report, err);
    json_decref(unheard);
    site_release(&site);
    return ok;
}

/* Standard output is the file, if no other is named. */
static void print(const json_t *report)
{
    print_text(json_object_get(report, "traffic"));
    FOR_EACH_ITEM (warning, json_object_get(report, "warnings"))
        (void)fprintf(stderr, "geolash: warning: %s\n",
                      json_string_value(warning));
}

const struct command jobs_command = {
    .name = "jobs",
    .operands = "FABRIC [HOSTS]...",
    .summary = "Write the traffic file from Slurm's lists of hosts",
    .details = "Each HOSTS is a job, such as node[001-016].  Without any, the "
               "output of squeue\n"
               "is read from standard input.  A job gets a line for each rail "
               "of its hosts.\n",
    .options = FABRIC_OPTIONS | OPTION(OPT_OUTPUT) | OPTION(OPT_PATTERN) |
               OPTION(OPT_JOB) | OPTION(OPT_END) | OPTION(OPT_APPLY) |
               OPTION(OPT_CONFIG),
    .most_operands = INT_MAX,
    .run = run,
    .print = print,
};
