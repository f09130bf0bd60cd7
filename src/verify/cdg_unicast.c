/* Carries sets of SLs down each LID's tree of routes. */
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "cdg.h"

struct worker {
    struct gl_walk walk;
    gl_flows *sent;    /* By switch: from its own end ports. */
    gl_flows *carried; /* By switch and record: what leaves it. */
    uint64_t n_lost, n_lost_between_hosts;
    unsigned longest_path;
};

struct job {
    struct gl_cdg *cdg;
    const struct gl_senders *senders;
    gl_flows flows_of_sl[UINT8_MAX + 1];
    /* [whether to a host][switch]: the flows that its end ports can send. */
    gl_flows *may_send[2];
    struct worker *workers;
};

static bool has_replies(const struct job *job)
{
    return job->senders->traffic >= GL_TRAFFIC_REPLIES;
}

static gl_flows may_send(const struct job *job, bool from_host, bool to_host)
{
    if (from_host && to_host)
        return gl_flows_on(GL_GIVEN_FLOWS);
    return job->senders->traffic >= GL_TRAFFIC_SWITCHES ? GL_GIVEN_FLOWS : 0;
}

static gl_flows flows_between(const struct job *job, gl_switch_id from,
                              gl_switch_id to)
{
    const struct gl_routing *routing = job->cdg->atlas.routing;
    gl_flows flows = job->flows_of_sl[gl_pair_sl(routing, from, to)];

    if (has_replies(job))
        flows |= job->flows_of_sl[gl_pair_sl(routing, to, from)];
    return flows;
}

/* What one end port sends to one LID of another. */
static gl_flows flows_of_end(const struct job *job, gl_end_id from_id,
                             const struct gl_end *to, uint32_t row)
{
    const struct gl_fabric *fabric = job->cdg->atlas.fabric;
    const struct gl_end *from = &fabric->ends[from_id];
    const uint8_t *path_sls = job->senders->path_sls;
    gl_flows allowed = from == to ? 0 : may_send(job, from->port, to->port);
    size_t n_ends = fabric->n_ends, to_id = (size_t)(to - fabric->ends);

    if (!path_sls)
        return flows_between(job, from->sw, to->sw) & allowed;

    gl_flows flows = job->flows_of_sl[path_sls[row * n_ends + from_id]];

    for (uint32_t i = 0; has_replies(job) && i < from->n_lids; i++)
        flows |=
            job->flows_of_sl[path_sls[(from->first_row + i) * n_ends + to_id]];
    return flows & allowed;
}

static void gather_senders(const struct job *job, const struct gl_end *to,
                           uint32_t row, gl_flows *restrict sent)
{
    const struct gl_fabric *fabric = job->cdg->atlas.fabric;
    const gl_flows *allowed = job->may_send[to->port != 0];
    uint32_t n = fabric->n_switches;

    if (job->senders->path_sls) {
        memset(sent, 0, n * sizeof(*sent));
        for (gl_end_id end = 0; end < fabric->n_ends; end++)
            sent[fabric->ends[end].sw] |= flows_of_end(job, end, to, row);
    } else if (job->senders->symmetric) {
        const uint8_t *sls = job->cdg->atlas.routing->sls + (size_t)to->sw * n;

        for (gl_switch_id sw = 0; sw < n; sw++)
            sent[sw] = job->flows_of_sl[sls[sw]] & allowed[sw];
    } else {
        for (gl_switch_id sw = 0; sw < n; sw++)
            sent[sw] = flows_between(job, sw, to->sw) & allowed[sw];
    }
}

/* For tables that drop nothing and ignore the in port: the usual case. */
static void carry_plainly(const struct gl_cdg *cdg, struct worker *worker)
{
    const struct gl_walk walk = worker->walk;
    const struct gl_turn_key *keys = cdg->keys;
    _Atomic gl_flows *taken = cdg->taken;
    gl_flows *carried = worker->carried;

    memcpy(carried, worker->sent,
           cdg->atlas.fabric->n_switches * sizeof(*carried));
    for (uint32_t i = 0; i < walk.n_senders; i++) {
        gl_switch_id sw = walk.order[i];
        struct gl_next_hop step = walk.steps[sw];
        gl_flows flows = carried[sw];

        carried[step.to] |= flows;
        gl_record_flows(&taken[keys[walk.steps[step.to].channel].first +
                               keys[step.channel].rank],
                        flows);
    }
}

/* Lets the end ports of 'sw' send out of port 'out'. */
static gl_flows inject_each(const struct job *job, gl_switch_id sw,
                            unsigned out, const struct gl_end *to, uint32_t row,
                            _Atomic gl_flows *turn)
{
    const struct gl_fabric *fabric = job->cdg->atlas.fabric;
    gl_flows flows = 0;

    GL_FOR_EACH_END (end, fabric, sw)
        flows |= gl_cross_switch(job->cdg, sw, fabric->ends[end].port, out,
                                 flows_of_end(job, end, to, row), turn);
    return flows;
}

/* Keeps apart, for each switch, the flows that leave it on different VLs. */
static void carry_by_vl(const struct job *job, struct worker *worker,
                        const struct gl_end *to, uint32_t row)
{
    const struct gl_cdg cdg = *job->cdg;
    const struct gl_fabric *fabric = cdg.atlas.fabric;
    const struct gl_walk walk = worker->walk;
    const uint8_t *ports = gl_ports_to(cdg.atlas.routing, row);
    size_t width = cdg.n_records;
    gl_flows *carried = worker->carried;

    memset(carried, 0, fabric->n_switches * width * sizeof(*carried));
    for (uint32_t i = 0; i < walk.n_senders; i++) {
        gl_switch_id sw = walk.order[i], next = walk.steps[sw].to;
        gl_channel_id ch = walk.steps[sw].channel;
        size_t turn = gl_turn_at(&cdg, ch, walk.steps[next].channel);
        gl_flows own = worker->sent[sw], flows = 0;

        if (!cdg.senders_alike[ch] || cdg.dropped) {
            flows = inject_each(job, sw, ports[sw], to, row, &cdg.taken[turn]);
            own = 0;
        }
        for (size_t vl = 0; vl < width; vl++) {
            gl_flows here = carried[sw * width + vl] |
                            (own & gl_flows_on(cdg.starts[ch * width + vl]));

            gl_record_flows(&cdg.taken[turn + vl], here);
            flows |= here;
        }
        for (size_t vl = 0; vl < width; vl++)
            carried[next * width + vl] |=
                flows & gl_flows_on(cdg.onwards[turn + vl]);
        if (gl_may_drop_at(&cdg, ports[next]))
            gl_cross_switch(job->cdg, next, fabric->channels[ch].to_port,
                            ports[next], flows, NULL);
    }
    if (gl_may_drop_at(&cdg, to->port))
        inject_each(job, to->sw, to->port, to, row, NULL);
}

static enum gl_loss count_losses(const struct gl_atlas *atlas,
                                 struct worker *worker, const struct gl_end *to)
{
    uint32_t between_hosts = 0;

    if (!worker->walk.n_lost)
        return GL_NO_LOSS;
    for (gl_switch_id sw = 0; sw < atlas->fabric->n_switches; sw++)
        between_hosts += gl_runs_jobs(to) && atlas->hosts_at[sw] &&
                         atlas->island[sw] == atlas->island[to->sw] &&
                         worker->walk.lengths[sw] == GL_NONE;
    worker->n_lost += worker->walk.n_lost;
    worker->n_lost_between_hosts += between_hosts;
    return between_hosts ? GL_LOSS_BETWEEN_HOSTS : GL_LOSS_AT_SWITCHES;
}

/* Returns whether the whole island reaches the LID. */
static bool add_row(const struct job *job, struct worker *worker,
                    const struct gl_end *to, uint32_t row)
{
    struct gl_cdg *cdg = job->cdg;
    struct gl_walk *walk = &worker->walk;

    gl_walk_to(walk, &cdg->atlas, to, row);
    worker->longest_path = GL_MAX(worker->longest_path, walk->longest);
    cdg->loss_of_row[row] = (uint8_t)count_losses(&cdg->atlas, worker, to);
    if (walk->root == GL_NONE)
        return false;
    walk->steps[walk->root].channel =
        cdg->atlas.fabric->n_channels + walk->root;
    if (cdg->onwards)
        carry_by_vl(job, worker, to, row);
    else
        carry_plainly(cdg, worker);
    return !walk->n_lost;
}

/* Port 0 comes last: a host receives all that it does, and may repeat it. */
static void add_switch(void *context, unsigned number, size_t sw)
{
    const struct job *job = context;
    struct worker *worker = &job->workers[number];
    const struct gl_atlas *atlas = &job->cdg->atlas;
    const struct gl_fabric *fabric = atlas->fabric;
    bool by_lid = job->senders->path_sls, gathered = false;
    bool may_share = !by_lid && !job->cdg->dropped;
    struct gl_recent_rows recent = {.count = 0};

    for (gl_end_id id = fabric->first_end[sw + 1];
         id-- > fabric->first_end[sw];) {
        const struct gl_end *to = &fabric->ends[id];

        if (!to->port && job->senders->traffic < GL_TRAFFIC_SWITCHES)
            break;
        gathered &= to->port != 0;
        for (uint32_t i = 0, row = to->first_row; i < to->n_lids; i++, row++) {
            const uint8_t *ports = gl_ports_to(atlas->routing, row);

            if (gl_row_repeats(&recent, ports, to, fabric->n_switches))
                continue;
            if (by_lid || !gathered)
                gather_senders(job, to, row, worker->sent);
            gathered = true;
            if (add_row(job, worker, to, row) && may_share)
                gl_remember_row(&recent, ports);
        }
    }
}

static bool prepare(struct job *job, unsigned threads, struct gl_arena *scratch)
{
    const struct gl_fabric *fabric = job->cdg->atlas.fabric;
    const struct gl_senders *senders = job->senders;
    uint32_t n = fabric->n_switches;

    job->may_send[0] = GL_NEW(scratch, n, gl_flows);
    job->may_send[1] = GL_NEW(scratch, n, gl_flows);
    job->workers = GL_NEW(scratch, threads, struct worker);
    for (unsigned i = 0; i < threads && !scratch->failed; i++) {
        gl_walk_init(&job->workers[i].walk, fabric, scratch);
        job->workers[i].sent = GL_NEW(scratch, n, gl_flows);
        job->workers[i].carried =
            GL_NEW(scratch, (size_t)n * job->cdg->n_records, gl_flows);
    }
    if (scratch->failed)
        return false;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        for (int to_host = 0; to_host < 2; to_host++)
            job->may_send[to_host][fabric->ends[id].sw] |=
                may_send(job, fabric->ends[id].port, to_host);
    for (unsigned sl = 0; sl <= UINT8_MAX; sl++) {
        gl_flows given = sl < GL_N_SLS ? (gl_flows)senders->classes << sl : 0;

        job->flows_of_sl[sl] = (given & GL_GIVEN_FLOWS) | senders->everyone |
                               GL_FIXED_FLOWS(senders->fixed);
    }
    return true;
}

bool gl_cdg_add_unicast(struct gl_cdg *cdg, const struct gl_senders *senders,
                        unsigned threads)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    struct job job = {.cdg = cdg, .senders = senders};
    struct gl_arena scratch = {0};

    threads = gl_threads_worth(fabric, threads);

    bool ready = prepare(&job, threads, &scratch);

    if (ready) {
        gl_parallel_for(threads, fabric->n_switches, add_switch, &job);
        cdg->n_lost = cdg->n_lost_between_hosts = cdg->longest_path = 0;
        for (unsigned i = 0; i < threads; i++) {
            cdg->n_lost += job.workers[i].n_lost;
            cdg->n_lost_between_hosts += job.workers[i].n_lost_between_hosts;
            cdg->longest_path =
                GL_MAX(cdg->longest_path, job.workers[i].longest_path);
        }
    }
    gl_arena_release(&scratch);
    return ready;
}
