#include "demand.h"

#include <stdlib.h>

#include "base/util.h"
#include "tuning.h"

struct directory {
    const struct gl_fabric *fabric;
    gl_end_id *by_guid;
};

static int by_guid(const void *left, const void *right, void *ends)
{
    const struct gl_end *all = ends;

    return GL_COMPARE(all[*(const gl_end_id *)left].guid,
                      all[*(const gl_end_id *)right].guid);
}

/* GL_NONE for a port that is away or a switch's own. */
static gl_end_id find_host(const struct directory *directory, uint64_t guid)
{
    const struct gl_fabric *fabric = directory->fabric;

    for (uint32_t low = 0, high = fabric->n_ends; low < high;) {
        uint32_t middle = (low + high) / 2;
        const struct gl_end *end = &fabric->ends[directory->by_guid[middle]];

        if (end->guid == guid)
            return end->port ? directory->by_guid[middle] : GL_NONE;
        if (end->guid < guid)
            low = middle + 1;
        else
            high = middle;
    }
    return GL_NONE;
}

static void give_role(struct gl_demand *demand,
                      const struct directory *directory, struct gl_guids ports,
                      enum gl_role role)
{
    for (uint32_t i = 0; i < ports.count; i++) {
        gl_end_id id = find_host(directory, ports.guids[i]);

        if (id != GL_NONE)
            demand->receivers[id].role = role;
    }
}

static void give_roles(struct gl_demand *demand,
                       const struct directory *directory,
                       const struct gl_site *site)
{
    const struct gl_fabric *fabric = directory->fabric;

    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        demand->receivers[id].role = fabric->ends[id].port &&
                                             !fabric->ends[id].is_aggregator &&
                                             !site->compute.count
                                         ? GL_ROLE_COMPUTE
                                         : GL_ROLE_IDLE;
    give_role(demand, directory, site->storage, GL_ROLE_STORAGE);
    give_role(demand, directory, site->compute, GL_ROLE_COMPUTE);
    for (uint32_t i = 0; i < site->unprofiled.count; i++) {
        const struct gl_part *part = &site->unprofiled.parts[i];
        gl_switch_id sw = gl_find_switch(fabric, part->guid);

        for (gl_end_id id = sw == GL_NONE ? 0 : fabric->first_end[sw];
             sw != GL_NONE && id < fabric->first_end[sw + 1]; id++)
            if (fabric->ends[id].port == part->port)
                demand->receivers[id].role = GL_ROLE_IDLE;
    }
}

/* Storage talks to compute ports only. */
static void count_senders(struct gl_demand *demand,
                          const struct gl_fabric *fabric, float *compute)
{
    demand->most_lids = 1;
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];
        struct gl_receiver *receiver = &demand->receivers[id];

        receiver->senders =
            receiver->role == GL_ROLE_STORAGE ? compute : demand->senders;
        if (receiver->role == GL_ROLE_IDLE)
            continue;
        demand->senders[end->sw]++;
        compute[end->sw] += (float)(receiver->role == GL_ROLE_COMPUTE);
        demand->most_lids = GL_MAX(demand->most_lids, end->n_lids);
    }
}

static void put_in_order(struct gl_demand *demand,
                         const struct directory *directory,
                         struct gl_guids order, bool *is_placed)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < order.count; i++) {
        gl_end_id id = find_host(directory, order.guids[i]);

        if (id != GL_NONE && !is_placed[id])
            is_placed[demand->in_order[count++] = id] = true;
    }
    for (gl_end_id id = 0; id < directory->fabric->n_ends; id++)
        if (!is_placed[id])
            demand->in_order[count++] = id;
}

/* A job's ports that are present, and how many of them each switch has. */
struct members {
    gl_end_id *ends;
    gl_switch_id *switches;
    uint32_t n_ends, n_switches, *on_switch;
};

/* Only counts while there is no list. */
static void add_flow(struct gl_demand *demand, const struct gl_fabric *fabric,
                     struct gl_flow flow)
{
    if (fabric->ends[flow.to].sw == flow.from)
        return;
    if (demand->flows)
        demand->flows[demand->n_flows] = flow;
    demand->n_flows++;
}

static void add_listed_flows(struct gl_demand *demand,
                             const struct directory *directory,
                             const struct gl_job *job)
{
    const struct gl_fabric *fabric = directory->fabric;
    uint32_t number = demand->n_jobs++;

    for (uint32_t i = 0; i + 1 < job->ports.count; i += 2) {
        gl_end_id from = find_host(directory, job->ports.guids[i]);
        gl_end_id to = find_host(directory, job->ports.guids[i + 1]);

        if (from != GL_NONE && to != GL_NONE)
            add_flow(demand, fabric,
                     (struct gl_flow){to, fabric->ends[from].sw, number,
                                      job->rates[i / 2]});
    }
}

static void add_job(struct gl_demand *demand, const struct directory *directory,
                    const struct gl_job *job, struct members *members)
{
    const struct gl_fabric *fabric = directory->fabric;
    uint32_t n = 0, number = demand->n_jobs++;

    members->n_switches = 0;
    for (uint32_t i = 0; i < job->ports.count; i++) {
        gl_end_id id = find_host(directory, job->ports.guids[i]);

        if (id == GL_NONE)
            continue;
        members->ends[n++] = id;
        if (!members->on_switch[fabric->ends[id].sw]++)
            members->switches[members->n_switches++] = fabric->ends[id].sw;
    }

    /* So wide a job is what the background stands for already. */
    bool is_background = members->n_switches > GL_WIDEST_JOB;

    for (uint32_t i = 0; i < n; i++) {
        gl_end_id to = members->ends[i];
        gl_switch_id before = fabric->ends[members->ends[(i ? i : n) - 1]].sw;

        if (job->kind == GL_JOB_RING)
            add_flow(demand, fabric, (struct gl_flow){to, before, number, 1});
        for (uint32_t k = 0; job->kind == GL_JOB_ALL && !is_background &&
                             n > 1 && k < members->n_switches;
             k++) {
            gl_switch_id from = members->switches[k];
            float rate = (float)members->on_switch[from] / (float)(n - 1);

            add_flow(demand, fabric, (struct gl_flow){to, from, number, rate});
        }
    }
    while (members->n_switches > 0)
        members->on_switch[members->switches[--members->n_switches]] = 0;
}

static int by_ends(const void *left, const void *right)
{
    const struct gl_flow *a = left, *b = right;

    if (a->to != b->to)
        return GL_COMPARE(a->to, b->to);
    if (a->from != b->from)
        return GL_COMPARE(a->from, b->from);
    return a->job != b->job ? GL_COMPARE(a->job, b->job)
                            : GL_COMPARE(b->rate, a->rate);
}

static void add_jobs(struct gl_demand *demand,
                     const struct directory *directory,
                     const struct gl_site *site, struct gl_arena *memory)
{
    uint32_t n_switches = directory->fabric->n_switches, largest = 0;

    for (uint32_t i = 0; i < site->n_jobs; i++)
        largest = GL_MAX(largest, site->jobs[i].ports.count);

    struct members members = {
        .ends = GL_NEW(memory, largest, gl_end_id),
        .switches = GL_NEW(memory, n_switches, gl_switch_id),
        .on_switch = GL_NEW(memory, n_switches, uint32_t)};

    for (int lists = 0; lists < 2 && !memory->failed; lists++) {
        if (lists)
            demand->flows = GL_NEW(memory, demand->n_flows, struct gl_flow);
        demand->n_flows = demand->n_jobs = 0;
        for (uint32_t i = 0; i < site->n_jobs; i++) {
            if (site->jobs[i].is_superseded)
                continue;
            if (site->jobs[i].kind == GL_JOB_FLOWS)
                add_listed_flows(demand, directory, &site->jobs[i]);
            else
                add_job(demand, directory, &site->jobs[i], &members);
        }
    }
    if (!memory->failed)
        qsort(demand->flows, demand->n_flows, sizeof(*demand->flows), by_ends);
}

bool gl_demand_init(struct gl_demand *demand, const struct gl_fabric *fabric,
                    const struct gl_site *site, struct gl_arena *memory)
{
    struct directory directory = {fabric,
                                  GL_NEW(memory, fabric->n_ends, gl_end_id)};
    float *compute = GL_NEW(memory, fabric->n_switches, float);
    bool *is_placed = GL_NEW(memory, fabric->n_ends, bool);

    *demand = (struct gl_demand){
        .senders = GL_NEW(memory, fabric->n_switches, float),
        .receivers = GL_NEW(memory, fabric->n_ends, struct gl_receiver),
        .in_order = GL_NEW(memory, fabric->n_ends, gl_end_id)};
    if (memory->failed)
        return false;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        directory.by_guid[id] = id;
    qsort_r(directory.by_guid, fabric->n_ends, sizeof(gl_end_id), by_guid,
            fabric->ends);
    give_roles(demand, &directory, site);
    count_senders(demand, fabric, compute);
    put_in_order(demand, &directory, site->host_order, is_placed);
    add_jobs(demand, &directory, site, memory);
    return !memory->failed;
}
