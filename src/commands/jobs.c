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

enum { MOST_SUBNETS = 2 };

struct listing {
    struct subject subjects[MOST_SUBNETS];
    struct groups groups; /* Of the first; only its servers unless ordering. */
    struct servers second;
    bool has_second, is_ordering;
    json_t *jobs;
};

/* A host is known if either subnet has it. */
static bool add_second_subnet(const struct listing *listing, json_t *job,
                              const char *hosts, struct gl_error *err)
{
    json_t *more = rails_json(&listing->second, NULL, hosts, err), *unknown;

    if (!more)
        return false;
    unknown = json_array();
    FOR_EACH_ITEM (name, list_at(job, "unknown"))
        if (server_named(&listing->second, json_string_value(name)))
            put_count(job, "hosts", (uint64_t)count_at(job, "hosts") + 1);
        else
            (void)json_array_append(unknown, name);
    put(job, "unknown", unknown);
    (void)json_array_extend(list_at(job, "rails"), list_at(more, "rails"));
    json_decref(more);
    return true;
}

static bool add_job(void *context, const char *id, const char *hosts,
                    struct gl_error *err)
{
    struct listing *listing = context;
    json_t *job =
        rails_json(&listing->groups.servers,
                   listing->is_ordering ? &listing->groups : NULL, hosts, err);

    if (!job)
        return false;
    put(job, "id", id ? text("%s", id) : json_null());
    append(listing->jobs, job);
    return !listing->has_second || add_second_subnet(listing, job, hosts, err);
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
        return gl_fail(err, GL_BAD_INPUT,
                       "no adapter's description starts with a listed host's "
                       "name, such as \"%s\"; " NAME_THE_ADAPTERS,
                       example);
    if (n_unknown)
        WARN(report, "%ld %s no adapter in the fabric, such as \"%s\"",
             COUNTED(n_unknown, "host has", "hosts have"), example);
    return true;
}

/* An ID is the one that users see and then, if that differs, the job's own
 * number, which is all that an epilog can count on. */
static const char *own_number(const char *id)
{
    return strrchr(id, ' ') ? strrchr(id, ' ') + 1 : id;
}

static void check_ids(json_t *report)
{
    FOR_EACH_ITEM (job, json_object_get(report, "jobs")) {
        if (strpbrk(own_number(text_at(job, "id")), "_+")) {
            WARN(report,
                 "no epilog will remove job %s, as Slurm gives it another ID "
                 "there; use squeue -o '%%i %%A %%N'",
                 text_at(job, "id"));
            return;
        }
    }
}

static bool find_hosts(struct listing *listing,
                       const struct arguments *arguments, json_t *report,
                       struct gl_error *err)
{
    struct subject *first = &listing->subjects[0],
                   *second = &listing->subjects[1];
    struct gl_arena *memory = &first->memory;

    listing->has_second = arguments->given[OPT_SECOND_SUBNET];
    listing->is_ordering = arguments->given[OPT_HOSTFILE];
    if ((listing->has_second &&
         !subject_load(second, arguments, arguments->given[OPT_SECOND_SUBNET],
                       report, err)) ||
        !subject_load(first, arguments, arguments->input, report, err))
        return false;
    if (listing->has_second)
        listing->second = find_servers(&second->tables, memory);
    if (listing->is_ordering)
        return subject_survey(first, err) &&
               find_groups(&listing->groups, first, memory, err);
    listing->groups.servers = find_servers(&first->tables, memory);
    return !memory->failed || gl_fail_memory(err, "the hosts");
}

static bool list_jobs(struct listing *listing,
                      const struct arguments *arguments, json_t *report,
                      struct gl_error *err)
{
    const char *id = arguments->given[OPT_JOB];
    bool reads_input = !*arguments->operands;

    if (reads_input &&
        (id || (arguments->input && !strcmp(arguments->input, "-"))))
        return gl_fail(err, GL_BAD_INPUT,
                       "give the job's hosts after the fabric");
    listing->jobs = list_at(report, "jobs");
    if (!find_hosts(listing, arguments, report, err))
        return false;
    if (reads_input &&
        !gl_read_jobs(stdin, "standard input", add_job, listing, err))
        return false;
    if (reads_input && arguments->given[OPT_OUTPUT])
        check_ids(report);
    for (char **hosts = arguments->operands; *hosts; hosts++)
        if (!add_job(listing, id, *hosts, err))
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
            (void)fprintf(file, "%s%s\n",
                          *text_at(job, "id") ? "  " GL_JOB_TAG : "",
                          text_at(job, "id"));
        }

    bool ok = gl_close_written(file, "the traffic file", err);

    if (ok)
        put(report, "traffic", json_stringn(lines, size));
    free(lines);
    return ok;
}

/* Without an ID, every line is, but for those of geolash watch. */
static bool is_of_job(void *id, const char *line)
{
    const char *tag = strstr(line, GL_JOB_TAG);

    if (gl_is_learned_line(line))
        return false;
    return !id || (tag && strcmp(own_number(tag),
                                 own_number(json_string_value(id))) == 0);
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
    if (arguments->given[OPT_HOSTFILE] &&
        (!*arguments->operands || arguments->operands[1]))
        return gl_fail(err, GL_BAD_INPUT,
                       "--hostfile takes the hosts of one job, as in: geolash "
                       "jobs FABRIC \"$SLURM_JOB_NODELIST\" --hostfile");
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
    struct listing listing = {0};
    bool ok =
        check_usage(arguments, kind, err) &&
        (given[OPT_END] || (list_jobs(&listing, arguments, report, err) &&
                            put_lines(report, kind, err))) &&
        (!given[OPT_OUTPUT] ||
         write_file(report, given[OPT_OUTPUT],
                    given[OPT_END] ? given[OPT_END] : given[OPT_JOB], err));

    put_flag(report, "ok", ok);
    for (int i = 0; i < MOST_SUBNETS; i++)
        subject_release(&listing.subjects[i]);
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
    const json_t *order = json_object_get(
        json_array_get(json_object_get(report, "jobs"), 0), "order");

    FOR_EACH_ITEM (name, order)
        puts(json_string_value(name));
    print_file(report, order ? "" : "traffic");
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
               OPTION(OPT_CONFIG) | OPTION(OPT_HOSTFILE) |
               OPTION(OPT_SECOND_SUBNET),
    .most_operands = INT_MAX,
    .run = run,
    .print = print,
};
