#include "cli/ratings.h"

#include "base/util.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "engine/jobs.h"

enum { SLOWEST_SHOWN = 5 };

#define LEAST_HARM 0.0005 /* What three decimals show. */

/* By GUID, since the fabric may be the topology's without some parts. */
static const struct gl_port *cable_of(const struct gl_topology *topology,
                                      const struct gl_fabric *fabric,
                                      gl_end_id id)
{
    const struct gl_end *end = &fabric->ends[id];

    return &gl_topology_find(topology, fabric->switches[end->sw].guid)
                ->ports[end->port];
}

/* Failure shows in 'memory'. */
static uint32_t *list_rates(const struct gl_topology *topology,
                            const struct gl_fabric *fabric,
                            struct gl_arena *memory)
{
    uint32_t *rates = GL_NEW(memory, fabric->n_ends, uint32_t);

    for (gl_end_id id = 0; rates && id < fabric->n_ends; id++)
        rates[id] = gl_link_rate(cable_of(topology, fabric, id)->mode);
    return rates;
}

json_t *rate_jobs(const struct subject *subject,
                  const struct gl_topology *topology, struct gl_error *err)
{
    const struct gl_fabric *fabric = subject->tables.fabric;
    struct gl_arena memory = {0};
    struct gl_rated_jobs rated = gl_rate_site_jobs(
        fabric, subject->tables.routing, subject->options.site,
        list_rates(topology, fabric, &memory), &memory, err);
    json_t *list = rated.jobs ? json_array() : NULL;

    for (uint32_t i = 0; list && i < rated.count; i++) {
        json_t *item = gl_job_json(&rated.jobs[i], i + 1);
        gl_end_id first = rated.jobs[i].first;

        if (first != GL_NONE && fabric->ends[first].port)
            put(item, "first",
                node_json(cable_of(topology, fabric, first)->peer));
        append(list, item);
    }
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
static struct gl_ends find_role(const struct gl_fabric *fabric,
                                struct gl_arena *memory, struct gl_guids ports,
                                bool others)
{
    const struct gl_end_index index = gl_index_ends(fabric, memory);
    struct gl_ends listed = gl_find_ends(&index, ports, memory);
    bool *is_listed = GL_NEW(memory, fabric->n_ends, bool);
    gl_end_id *ids = GL_NEW(memory, fabric->n_ends, gl_end_id);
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
    const struct gl_fabric *fabric = subject->tables.fabric;
    const uint32_t *rates =
        list_rates(subject->tables.topology, fabric, memory);
    struct gl_ends storage = find_role(fabric, memory, site->storage, false);
    struct gl_ends compute =
        site->compute.count ? find_role(fabric, memory, site->compute, false)
                            : find_role(fabric, memory, site->storage, true);
    const struct {
        const char *name;
        struct gl_placed_job job;
    } roles[] = {{"compute to compute", {compute, compute, false, NULL}},
                 {"compute to storage", {compute, storage, false, NULL}},
                 {"storage to compute", {storage, compute, false, NULL}}};

    if (memory->failed)
        return gl_fail_memory(err, "the roles");
    for (size_t i = 0; i < GL_COUNT(roles); i++) {
        const struct gl_placed_job *job = &roles[i].job;
        double speed;

        if (!job->senders.count || !job->receivers.count)
            continue;
        if (!gl_rate_jobs(fabric, subject->tables.routing, job, 1, &speed,
                          err) ||
            !gl_limit_by_host_links(fabric, rates, job, 1, &speed, err))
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
    if (json_object_get(job, "first")) {
        printf(" from ");
        print_port(json_object_get(job, "first"));
    }
    if (count_at(job, "ports_lost"))
        printf(", which loses %ld", count_at(job, "ports_lost"));
}

void print_slowest_jobs(const json_t *items)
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
        print_slowest_jobs(items);
    }
    print_list("Roles", report, "roles", print_role);
}
