#include "cli/crews.h"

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

struct gl_crew *job_crews(const struct plan *plan, struct gl_arena *memory)
{
    const struct gl_site *site = plan->options.site;
    const struct roster roster = list_ends(plan->tables.fabric, memory);
    struct gl_crew *crews = GL_NEW(memory, site->n_jobs, struct gl_crew);

    for (uint32_t i = 0; crews && i < site->n_jobs; i++) {
        struct gl_ends ends = find_ends(&roster, site->jobs[i].ports);

        crews[i] =
            (struct gl_crew){ends, ends, site->jobs[i].kind == GL_JOB_RING};
    }
    return memory->failed ? NULL : crews;
}

static json_t *job_json(const struct plan *plan, uint32_t number,
                        const struct gl_crew *crew, double speed)
{
    const struct gl_tables *tables = &plan->tables;
    uint32_t count = crew->senders.count;
    json_t *job = json_pack("{ss}", "kind", crew->is_ring ? "ring" : "all");

    put_count(job, "number", number + 1U);
    put_count(job, "ports", count);
    put_count(job, "absent",
              plan->options.site->jobs[number].ports.count - count);
    if (count)
        put(job, "first",
            node_json(
                gl_node_of_end(tables->topology,
                               &tables->fabric->ends[crew->senders.ids[0]])));
    put(job, "speed", count > 1 ? json_real(speed) : json_null());
    return job;
}

static bool put_jobs(json_t *report, const struct plan *plan,
                     struct gl_arena *memory, struct gl_error *err)
{
    uint32_t n_jobs = plan->options.site->n_jobs, n_running = 0;
    const struct gl_crew *crews = job_crews(plan, memory);
    double *speeds = GL_NEW(memory, n_jobs, double), total = 0;
    long n_absent = 0;

    if (!crews || !speeds)
        return gl_fail_memory(err, "the jobs");
    if (!gl_rate_crews(plan->tables.fabric, plan->tables.routing, crews, n_jobs,
                       speeds, err))
        return false;
    for (uint32_t i = 0; i < n_jobs; i++) {
        json_t *job = job_json(plan, i, &crews[i], speeds[i]);

        total += real_at(job, "speed");
        n_running += crews[i].senders.count > 1;
        n_absent += count_at(job, "absent");
        append(list_at(report, "jobs"), job);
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
static bool put_roles(json_t *report, const struct plan *plan,
                      struct gl_arena *memory, struct gl_error *err)
{
    const struct gl_site *site = plan->options.site;
    const struct roster roster = list_ends(plan->tables.fabric, memory);
    struct gl_ends storage = find_role(&roster, site->storage, false);
    struct gl_ends compute = site->compute.count
                                 ? find_role(&roster, site->compute, false)
                                 : find_role(&roster, site->storage, true);
    const struct {
        const char *name;
        struct gl_crew crew;
    } roles[] = {{"compute to compute", {compute, compute, false}},
                 {"compute to storage", {compute, storage, false}},
                 {"storage to compute", {storage, compute, false}}};

    if (memory->failed)
        return gl_fail_memory(err, "the roles");
    if (!compute.count || (site->storage.count && !storage.count))
        WARN(report, "a role has no port in the fabric; list port GUIDs, not "
                     "node GUIDs");
    for (size_t i = 0; i < GL_COUNT(roles); i++) {
        const struct gl_crew *crew = &roles[i].crew;
        double speed;

        if (!crew->senders.count || !crew->receivers.count)
            continue;
        if (!gl_rate_crews(plan->tables.fabric, plan->tables.routing, crew, 1,
                           &speed, err))
            return false;
        append(list_at(report, "roles"),
               json_pack("{sssisisf}", "role", roles[i].name, "senders",
                         (int)crew->senders.count, "receivers",
                         (int)crew->receivers.count, "speed", speed));
    }
    return true;
}

bool put_ratings(json_t *report, const struct plan *plan, struct gl_error *err)
{
    const struct gl_site *site = plan->options.site;
    struct gl_arena memory = {0};

    progress_phase("Rating the jobs and roles", 0);

    bool ok = (!site->n_jobs || put_jobs(report, plan, &memory, err)) &&
              (!(site->compute.count || site->storage.count) ||
               put_roles(report, plan, &memory, err));

    gl_arena_release(&memory);
    return ok;
}

static void print_slowest(const json_t *jobs)
{
    json_t *left = json_array();

    FOR_EACH_ITEM (job, jobs) {
        if (count_at(job, "ports") > 1)
            (void)json_array_append(left, job);
    }
    for (unsigned shown = 0; shown < SLOWEST_SHOWN && json_array_size(left);
         shown++) {
        size_t worst = 0;

        FOR_EACH_ITEM (job, left) {
            if (real_at(job, "speed") <
                real_at(json_array_get(left, worst), "speed"))
                worst = job_index;
        }

        const json_t *job = json_array_get(left, worst);

        print_label(shown ? "" : "Slowest");
        printf("%.3f  job %ld, %s of %ld ports from ", real_at(job, "speed"),
               count_at(job, "number"), text_at(job, "kind"),
               count_at(job, "ports"));
        print_port(json_object_get(job, "first"));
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
    const json_t *jobs = json_object_get(report, "jobs");

    if (json_object_get(report, "job_speed")) {
        print_row("Jobs", "%.3f of the fastest link, as the mean of %ld %s",
                  real_at(report, "job_speed"),
                  COUNTED(json_array_size(jobs), "job", "jobs"));
        print_slowest(jobs);
    }
    print_list("Roles", report, "roles", print_role);
}
