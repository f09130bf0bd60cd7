#include "cli/ratings.h"

#include "base/util.h"
#include "cli/find_port.h"
#include "cli/progress.h"
#include "cli/report.h"

enum { SLOWEST_SHOWN = 5 };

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

static json_t *job_json(const struct subject *subject, uint32_t number,
                        const struct gl_placed_job *job, double speed)
{
    const struct gl_tables *tables = &subject->tables;
    uint32_t count = count_ports(job);
    json_t *item = json_pack("{ss}", "kind",
                             job->rates     ? "flows"
                             : job->is_ring ? "ring"
                                            : "all");

    put_count(item, "number", number + 1U);
    put_count(item, "ports", count);
    put_count(item, "absent",
              subject->options.site->jobs[number].ports.count - count);
    if (count)
        put(item, "first",
            node_json(gl_node_of_end(
                tables->topology, &tables->fabric->ends[job->senders.ids[0]])));
    put(item, "speed", count > 1 ? json_real(speed) : json_null());
    return item;
}

static bool put_jobs(json_t *report, const struct subject *subject,
                     struct gl_arena *memory, struct gl_error *err)
{
    uint32_t n_jobs = subject->options.site->n_jobs, n_running = 0;
    const struct gl_placed_job *jobs = place_jobs(subject, memory);
    double *speeds = GL_NEW(memory, n_jobs, double), total = 0;
    long n_absent = 0;

    if (!jobs || !speeds)
        return gl_fail_memory(err, "the jobs");
    if (!gl_rate_jobs(subject->tables.fabric, subject->tables.routing, jobs,
                      n_jobs, speeds, err))
        return false;
    for (uint32_t i = 0; i < n_jobs; i++) {
        json_t *item = job_json(subject, i, &jobs[i], speeds[i]);

        total += real_at(item, "speed");
        n_running += count_ports(&jobs[i]) > 1;
        n_absent += count_at(item, "absent");
        append(list_at(report, "jobs"), item);
    }
    if (n_running)
        put_real(report, "job_speed", total / n_running);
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
        if (!gl_rate_jobs(subject->tables.fabric, subject->tables.routing, job,
                          1, &speed, err))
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

    bool ok = (!site->n_jobs || put_jobs(report, subject, &memory, err)) &&
              (!(site->compute.count || site->storage.count) ||
               put_roles(report, subject, &memory, err));

    gl_arena_release(&memory);
    return ok;
}

static void print_slowest(const json_t *items)
{
    json_t *left = json_array();

    FOR_EACH_ITEM (item, items) {
        if (count_at(item, "ports") > 1)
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

        const json_t *item = json_array_get(left, worst);

        print_label(shown ? "" : "Slowest");
        printf("%.3f  job %ld, %s of %ld ports from ", real_at(item, "speed"),
               count_at(item, "number"), text_at(item, "kind"),
               count_at(item, "ports"));
        print_port(json_object_get(item, "first"));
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
