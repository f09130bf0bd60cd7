#include "cli/ratings.h"

#include <string.h>

#include "base/util.h"
#include "cli/find_port.h"
#include "cli/progress.h"
#include "cli/report.h"

enum { SLOWEST_SHOWN = 5 };

#define LEAST_HARM 0.0005 /* What three decimals show. */

struct roster {
    const struct gl_fabric *fabric;
    struct end_index ends;
    struct gl_arena *memory;
};

static struct roster list_ends(const struct gl_fabric *fabric,
                               struct gl_arena *memory)
{
    return (struct roster){fabric, index_ends(fabric, memory), memory};
}

static struct gl_ends find_ends(const struct roster *roster,
                                struct gl_guids ports)
{
    gl_end_id *ids = GL_NEW(roster->memory, ports.count, gl_end_id);
    uint32_t count = 0;

    for (uint32_t i = 0; ids && i < ports.count; i++) {
        ids[count] = end_with_guid(&roster->ends, ports.guids[i]);
        count += ids[count] != GL_NONE;
    }
    return (struct gl_ends){ids, count};
}

/* As a ring whose receivers are other ports than its senders. */
static struct gl_placed_job place_flows(const struct roster *roster,
                                        const struct gl_job *job)
{
    uint32_t most = job->ports.count / 2, count = 0;
    gl_end_id *from = GL_NEW(roster->memory, most + 1, gl_end_id);
    gl_end_id *to = GL_NEW(roster->memory, most, gl_end_id);
    float *rates = GL_NEW(roster->memory, most, float);

    if (roster->memory->failed)
        return (struct gl_placed_job){0};
    for (size_t i = 0; i < most; i++) {
        from[count] = end_with_guid(&roster->ends, job->ports.guids[2 * i]);
        to[count] = end_with_guid(&roster->ends, job->ports.guids[2 * i + 1]);
        rates[count] = job->rates[i];
        count += from[count] != GL_NONE && to[count] != GL_NONE;
    }
    from[count] = from[0];
    return (struct gl_placed_job){{from + 1, count}, {to, count}, true, rates};
}

struct gl_placed_job *place_jobs(const struct subject *subject,
                                 struct gl_arena *memory)
{
    const struct gl_site *site = subject->options.site;
    const struct roster roster = list_ends(subject->tables.fabric, memory);
    struct gl_placed_job *jobs =
        GL_NEW(memory, site->n_jobs, struct gl_placed_job);

    for (uint32_t i = 0; jobs && i < site->n_jobs; i++) {
        struct gl_ends ends = find_ends(&roster, site->jobs[i].ports);

        jobs[i] =
            site->jobs[i].kind == GL_JOB_FLOWS
                ? place_flows(&roster, &site->jobs[i])
                : (struct gl_placed_job){
                      ends, ends, site->jobs[i].kind == GL_JOB_RING, NULL};
    }
    return memory->failed ? NULL : jobs;
}

static uint32_t count_ports(const struct gl_placed_job *job)
{
    return job->senders.count + (job->rates ? job->receivers.count : 0);
}

/* By GUID, since the fabric may be the topology's without some parts. */
static const struct gl_port *cable_of(const struct gl_topology *topology,
                                      const struct gl_fabric *fabric,
                                      gl_end_id id)
{
    const struct gl_end *end = &fabric->ends[id];

    return &gl_topology_find(topology, fabric->switches[end->sw].guid)
                ->ports[end->port];
}

static bool rate(const struct gl_tables *tables,
                 const struct gl_topology *topology,
                 const struct gl_placed_job *jobs, uint32_t n_jobs,
                 double *speeds, struct gl_arena *memory, struct gl_error *err)
{
    const struct gl_fabric *fabric = tables->fabric;
    uint32_t *rates = GL_NEW(memory, fabric->n_ends, uint32_t);

    if (memory->failed)
        return gl_fail_memory(err, "the jobs");
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        rates[id] = gl_link_rate(cable_of(topology, fabric, id)->mode);
    return gl_rate_jobs(fabric, tables->routing, jobs, n_jobs, speeds, err) &&
           gl_limit_by_host_links(fabric, rates, jobs, n_jobs, speeds, err);
}

static void add_to(json_t *item, const char *key, uint32_t count)
{
    put_count(item, key, (uint64_t)count_at(item, key) + count);
}

/* Lines with one ID make one job, and so do "30+0" and "30+1". */
static json_t *job_of_line(json_t *list, json_t *by_id,
                           const struct gl_job *line)
{
    static const char *const kinds[] = {
        [GL_JOB_RING] = "ring", [GL_JOB_ALL] = "all", [GL_JOB_FLOWS] = "flows"};
    json_t *id =
        line->id ? json_stringn(line->id, strcspn(line->id, "+")) : NULL;
    json_t *job = json_object_get(by_id, json_string_value(id));

    if (!job) {
        job =
            json_pack("{sssIsO?sn}", "kind", kinds[line->kind], "number",
                      (json_int_t)json_array_size(list) + 1, "id", id, "speed");
        append(list, job);
        (void)json_object_set(by_id, json_string_value(id), job);
    }
    json_decref(id);
    return job;
}

json_t *rate_jobs(const struct subject *subject,
                  const struct gl_topology *topology, struct gl_error *err)
{
    const struct gl_site *site = subject->options.site;
    struct gl_arena memory = {0};
    const struct gl_placed_job *lines = place_jobs(subject, &memory);
    double *speeds = GL_NEW(&memory, site->n_jobs, double);
    json_t *by_id = json_object();
    json_t *list = rate(&subject->tables, topology, lines, site->n_jobs, speeds,
                        &memory, err)
                       ? json_array()
                       : NULL;

    for (uint32_t i = 0; list && i < site->n_jobs; i++) {
        json_t *job = job_of_line(list, by_id, &site->jobs[i]);
        uint32_t count = count_ports(&lines[i]);

        add_to(job, "rails", count > 1);
        add_to(job, "ports", count);
        add_to(job, "absent", site->jobs[i].ports.count - count);
        if (count && !json_object_get(job, "first")) {
            const struct gl_port *cable = cable_of(
                topology, subject->tables.fabric, lines[i].senders.ids[0]);

            put(job, "first",
                cable->peer ? node_json(cable->peer) : json_null());
        }
        if (count > 1 &&
            (count_at(job, "rails") == 1 || speeds[i] < real_at(job, "speed")))
            put_real(job, "speed", speeds[i]);
    }
    json_decref(by_id);
    gl_arena_release(&memory);
    return list;
}

json_t *harmed_jobs(const json_t *before, const json_t *after)
{
    json_t *list = json_array();

    FOR_EACH_ITEM (was, before) {
        const json_t *is = json_array_get(after, was_index);
        long n_lost = count_at(was, "ports") - count_at(is, "ports");
        double speed = n_lost ? 0 : real_at(is, "speed");

        if (!n_lost && speed >= real_at(was, "speed") - LEAST_HARM)
            continue;

        json_t *job = json_deep_copy(was);

        put_real(job, "speed_before", real_at(was, "speed"));
        put_real(job, "speed", speed);
        put_count(job, "ports_lost", (uint64_t)n_lost);
        append(list, job);
    }
    return list;
}

static bool put_jobs(json_t *report, const struct subject *subject,
                     struct gl_error *err)
{
    json_t *jobs = rate_jobs(subject, subject->tables.topology, err);
    long n_running = 0, n_absent = 0;
    double total = 0;

    if (!jobs)
        return false;
    put(report, "jobs", jobs);
    FOR_EACH_ITEM (job, jobs) {
        total += real_at(job, "speed");
        n_running += count_at(job, "rails") > 0;
        n_absent += count_at(job, "absent");
    }
    if (n_running)
        put_real(report, "job_speed", total / (double)n_running);
    if (n_absent)
        WARN(report, "%ld %s of jobs not in the fabric, and skipped",
             COUNTED(n_absent, "port", "ports"));
    return true;
}

/* Each once and in the fabric's order.  With 'others', the hosts not listed. */
static struct gl_ends find_role(const struct roster *roster,
                                struct gl_guids ports, bool others)
{
    const struct gl_fabric *fabric = roster->fabric;
    struct gl_ends listed = find_ends(roster, ports);
    bool *is_listed = GL_NEW(roster->memory, fabric->n_ends, bool);
    gl_end_id *ids = GL_NEW(roster->memory, fabric->n_ends, gl_end_id);
    uint32_t count = 0;

    if (!is_listed || !ids)
        return (struct gl_ends){0};
    for (uint32_t i = 0; i < listed.count; i++)
        is_listed[listed.ids[i]] = true;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (is_listed[id] != others && gl_runs_jobs(&fabric->ends[id]))
            ids[count++] = id;
    return (struct gl_ends){ids, count};
}

/* Each is rated alone. */
static bool put_roles(json_t *report, const struct subject *subject,
                      struct gl_arena *memory, struct gl_error *err)
{
    const struct gl_site *site = subject->options.site;
    const struct roster roster = list_ends(subject->tables.fabric, memory);
    struct gl_ends storage = find_role(&roster, site->storage, false);
    struct gl_ends compute = site->compute.count
                                 ? find_role(&roster, site->compute, false)
                                 : find_role(&roster, site->storage, true);
    const struct {
        const char *name;
        struct gl_placed_job job;
    } roles[] = {{"compute to compute", {compute, compute, false, NULL}},
                 {"compute to storage", {compute, storage, false, NULL}},
                 {"storage to compute", {storage, compute, false, NULL}}};

    if (memory->failed)
        return gl_fail_memory(err, "the roles");
    if (!compute.count || (site->storage.count && !storage.count))
        WARN(report, "a role has no port in the fabric; list port GUIDs, not "
                     "node GUIDs");
    for (size_t i = 0; i < GL_COUNT(roles); i++) {
        const struct gl_placed_job *job = &roles[i].job;
        double speed;

        if (!job->senders.count || !job->receivers.count)
            continue;
        if (!rate(&subject->tables, subject->tables.topology, job, 1, &speed,
                  memory, err))
            return false;
        append(list_at(report, "roles"),
               json_pack("{sssisisf}", "role", roles[i].name, "senders",
                         (int)job->senders.count, "receivers",
                         (int)job->receivers.count, "speed", speed));
    }
    return true;
}

bool put_ratings(json_t *report, const struct subject *subject,
                 struct gl_error *err)
{
    const struct gl_site *site = subject->options.site;
    struct gl_arena memory = {0};

    progress_phase("Rating the jobs and roles", 0);

    bool ok = (!site->n_jobs || put_jobs(report, subject, err)) &&
              (!(site->compute.count || site->storage.count) ||
               put_roles(report, subject, &memory, err));

    gl_arena_release(&memory);
    return ok;
}

void print_job(const json_t *job)
{
    if (json_object_get(job, "speed_before"))
        printf("from %.3f to ", real_at(job, "speed_before"));
    printf("%.3f  job ", real_at(job, "speed"));
    if (*text_at(job, "id"))
        printf("%s", text_at(job, "id"));
    else
        printf("%ld", count_at(job, "number"));
    printf(", %s of %ld ports", text_at(job, "kind"), count_at(job, "ports"));
    if (count_at(job, "rails") > 1)
        printf(" on %ld rails", count_at(job, "rails"));
    printf(" from ");
    print_port(json_object_get(job, "first"));
    if (count_at(job, "ports_lost"))
        printf(", which loses %ld", count_at(job, "ports_lost"));
}

static void print_slowest(const json_t *items)
{
    json_t *left = json_array();

    FOR_EACH_ITEM (item, items) {
        if (count_at(item, "rails"))
            (void)json_array_append(left, item);
    }
    for (unsigned shown = 0; shown < SLOWEST_SHOWN && json_array_size(left);
         shown++) {
        size_t worst = 0;

        FOR_EACH_ITEM (item, left) {
            if (real_at(item, "speed") <
                real_at(json_array_get(left, worst), "speed"))
                worst = item_index;
        }

        print_label(shown ? "" : "Slowest");
        print_job(json_array_get(left, worst));
        putchar('\n');
        (void)json_array_remove(left, worst);
    }
    json_decref(left);
}

static void print_role(const json_t *role)
{
    printf("%.3f  %s", real_at(role, "speed"), text_at(role, "role"));
}

void print_ratings(const json_t *report)
{
    const json_t *items = json_object_get(report, "jobs");

    if (json_object_get(report, "job_speed")) {
        print_row("Jobs", "%.3f of the fastest link, as the mean of %ld %s",
                  real_at(report, "job_speed"),
                  COUNTED(json_array_size(items), "job", "jobs"));
        print_slowest(items);
    }
    print_list("Roles", report, "roles", print_role);
}
