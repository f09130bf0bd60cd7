#include "played.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

enum { SMALLEST_JOB = 8, LARGEST_JOB = 32, STRIDE = 8, NOISY_FLOWS = 3 };

/* The hosts of one job. */
struct ranks {
    struct played *played;
    uint32_t job, count;
};

static void add_flow(struct ranks ranks, uint32_t from, uint32_t to, float rate)
{
    struct played *played = ranks.played;
    const gl_end_id *hosts = played->hosts + played->first_host[ranks.job];

    played->flows[played->n_flows++] = (struct played_flow){
        hosts[from % ranks.count], hosts[to % ranks.count], ranks.job, rate};
}

static void ring(struct ranks ranks)
{
    for (uint32_t i = 0; i < ranks.count; i++)
        add_flow(ranks, i, i + 1, 1);
}

static void two_way(struct ranks ranks)
{
    for (uint32_t i = 0; i < ranks.count; i++) {
        add_flow(ranks, i, i + 1, 0.5F);
        add_flow(ranks, i + 1, i, 0.5F);
    }
}

/* Two binary trees, up and down; the leaves of one are inside the other. */
static void trees(struct ranks ranks)
{
    uint32_t last = ranks.count - 1;

    for (uint32_t child = 1; child <= last; child++) {
        uint32_t parent = (child - 1) / 2;

        add_flow(ranks, child, parent, 0.25F);
        add_flow(ranks, parent, child, 0.25F);
        add_flow(ranks, last - child, last - parent, 0.25F);
        add_flow(ranks, last - parent, last - child, 0.25F);
    }
}

static void group(struct ranks ranks)
{
    for (uint32_t i = 0; i < ranks.count; i++)
        for (uint32_t step = 1; step < ranks.count; step++)
            add_flow(ranks, i, i + step, 1 / (float)(ranks.count - 1));
}

/* The first host is a storage server. */
static void incast(struct ranks ranks)
{
    for (uint32_t i = 1; i < ranks.count; i++)
        add_flow(ranks, i, 0, 1 / (float)(ranks.count - 1));
}

static void mixed(struct ranks ranks)
{
    static void (*const kinds[])(struct ranks) = {ring,   trees,   ring,
                                                  incast, two_way, group};

    kinds[ranks.job % GL_COUNT(kinds)](ranks);
}

static bool list_flows(struct played *played)
{
    static const struct {
        const char *name;
        void (*add)(struct ranks);
    } patterns[] = {{"rings", ring},    {"two-way", two_way}, {"trees", trees},
                    {"strided", ring},  {"groups", group},    {"mixed", mixed},
                    {"incast", incast}, {"uniform", NULL}};

    played->n_flows = 0;
    for (size_t i = 0; i < GL_COUNT(patterns); i++) {
        if (strcmp(played->pattern, patterns[i].name) != 0)
            continue;
        for (uint32_t job = 0; patterns[i].add && job < played->n_jobs; job++)
            patterns[i].add((struct ranks){played, job,
                                           played->first_host[job + 1] -
                                               played->first_host[job]});
        return true;
    }
    return false;
}

void played_churn(struct played *played, uint32_t step)
{
    uint32_t *places = GL_NEW(&played->memory, played->n_hosts, uint32_t);
    uint32_t count = 0;

    for (uint32_t job = gl_random_below(&played->random, step);
         places && job < played->n_jobs; job += step)
        for (uint32_t i = played->first_host[job];
             i < played->first_host[job + 1]; i++) {
            places[count++] = i;

            uint32_t other = places[gl_random_below(&played->random, count)];
            gl_end_id host = played->hosts[i];

            played->hosts[i] = played->hosts[other];
            played->hosts[other] = host;
        }
    list_flows(played);
}

void played_read_jobs(struct played *played, FILE *file)
{
    const struct gl_fabric *fabric = played->fabric;
    char word[32];
    uint32_t count = 0;

    played->n_jobs = 0;
    while (count < played->n_hosts && fscanf(file, "%31s", word) == 1) {
        if (strcmp(word, "ring") == 0 && played->n_jobs < played->n_hosts)
            played->n_jobs++;
        for (gl_end_id id = 0; id < fabric->n_ends; id++)
            if (played->n_jobs &&
                fabric->ends[id].guid == strtoull(word, NULL, 0))
                played->hosts[count++] = id;
        played->first_host[played->n_jobs] = count;
    }
    list_flows(played);
}

/* Ranks are so many hosts apart, as the groups of a parallel model are. */
static void stride_hosts(struct played *played)
{
    const gl_end_id *hosts =
        GL_COPY(&played->memory, played->n_hosts, played->hosts);
    uint32_t count = 0;

    for (uint32_t first = 0; hosts && first < STRIDE; first++)
        for (uint32_t i = first; i < played->n_hosts; i += STRIDE)
            played->hosts[count++] = hosts[i];
}

bool played_init(struct played *played, const struct gl_fabric *fabric,
                 const char *pattern, uint64_t seed)
{
    struct gl_arena *memory = &played->memory;
    uint32_t n = fabric->n_ends;

    *played = (struct played){
        fabric, pattern, seed, .background = 0.1F, .error = 0.03F, .pace = 1};
    played->hosts = GL_NEW(memory, n, gl_end_id);
    played->first_host = GL_NEW(memory, n + 1, uint32_t);
    played->flows = GL_NEW(memory, (size_t)n * LARGEST_JOB, struct played_flow);
    played->speeds = GL_NEW(memory, n, float);
    played->line_rates = GL_NEW(memory, n, float);
    played->sent = GL_NEW(memory, n, float);
    played->received = GL_NEW(memory, n, float);
    played->asked = GL_NEW(memory, fabric->n_channels, float);
    played->channels = GL_NEW(memory, fabric->n_channels, float);
    if (memory->failed)
        return false;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        played->fastest = GL_MAX(played->fastest, fabric->channels[ch].rate);
    for (gl_end_id id = 0; id < n; id++) {
        played->line_rates[id] = 1;
        if (fabric->ends[id].port)
            played->hosts[played->n_hosts++] = id;
    }
    for (uint32_t taken = 0; taken + SMALLEST_JOB <= played->n_hosts;) {
        taken += SMALLEST_JOB + gl_random_below(&played->random,
                                                LARGEST_JOB - SMALLEST_JOB + 1);
        played->first_host[++played->n_jobs] = GL_MIN(taken, played->n_hosts);
    }
    if (strcmp(pattern, "strided") == 0)
        stride_hosts(played);
    else
        played_churn(played, 1);
    return list_flows(played) && !memory->failed;
}

/* Adds 'rate' to the flow's links, and returns the fullest one's share. */
static float walk(const struct played *played, const struct gl_routing *routing,
                  struct played_flow flow, float rate, float *loads)
{
    const struct gl_fabric *fabric = played->fabric;
    const uint8_t *ports =
        gl_ports_to(routing, fabric->ends[flow.to].first_row);
    float most = 1;

    for (gl_switch_id sw = fabric->ends[flow.from].sw;
         sw != fabric->ends[flow.to].sw;) {
        gl_channel_id ch = gl_channel_at(fabric, sw, ports[sw]);

        loads[ch] += rate;
        most = fmaxf(most, loads[ch] * (float)played->fastest /
                               (float)fabric->channels[ch].rate);
        sw = fabric->channels[ch].to;
    }
    return most;
}

double played_speed(struct played *played, const struct gl_routing *routing)
{
    const struct played_flow *end = played->flows + played->n_flows;
    double total = 0;

    memset(played->asked, 0, played->fabric->n_channels * sizeof(float));
    for (uint32_t job = 0; job < played->n_jobs; job++)
        played->speeds[job] = 1;
    for (const struct played_flow *flow = played->flows; flow < end; flow++)
        walk(played, routing, *flow, flow->rate, played->asked);
    for (const struct played_flow *flow = played->flows; flow < end; flow++)
        played->speeds[flow->job] =
            fminf(played->speeds[flow->job],
                  1 / walk(played, routing, *flow, 0, played->asked));
    for (uint32_t job = 0; job < played->n_jobs; job++)
        total += played->speeds[job];
    return total / played->n_jobs;
}

static float between(struct played *played, float least, float most)
{
    return least + (most - least) *
                       (float)gl_random_below(&played->random, 1024) / 1024;
}

static void send_flow(struct played *played, const struct gl_routing *routing,
                      struct played_flow flow, float rate)
{
    walk(played, routing, flow, rate, played->channels);
    played->sent[flow.from] += rate;
    played->received[flow.to] += rate;
}

static void blur(struct played *played, float *loads, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        loads[i] *= 1 + between(played, -played->error, played->error);
}

struct gl_sample played_sample(struct played *played,
                               const struct gl_routing *routing)
{
    const struct gl_fabric *fabric = played->fabric;

    played_speed(played, routing);
    memset(played->channels, 0, fabric->n_channels * sizeof(float));
    memset(played->sent, 0, fabric->n_ends * sizeof(float));
    memset(played->received, 0, fabric->n_ends * sizeof(float));
    for (uint32_t job = 0; job < played->n_jobs; job++)
        played->speeds[job] =
            (played->is_self_paced ? 0.3F : played->speeds[job]) *
            played->pace * between(played, 0.6F, 0.9F);
    for (uint32_t i = 0; i < played->n_flows; i++)
        send_flow(played, routing, played->flows[i],
                  played->flows[i].rate * played->speeds[played->flows[i].job]);
    for (uint32_t i = 0; i < NOISY_FLOWS * played->n_hosts; i++) {
        const struct played_flow flow = {
            .from = played->hosts[i % played->n_hosts],
            .to =
                played
                    ->hosts[gl_random_below(&played->random, played->n_hosts)]};

        send_flow(played, routing, flow, played->background / NOISY_FLOWS);
    }
    blur(played, played->channels, fabric->n_channels);
    blur(played, played->sent, fabric->n_ends);
    blur(played, played->received, fabric->n_ends);
    return (struct gl_sample){played->channels, played->sent, played->received};
}

struct gl_job played_truth(struct played *played)
{
    uint64_t *guids =
        GL_NEW(&played->memory, 2 * (size_t)played->n_flows, uint64_t);
    float *rates = GL_NEW(&played->memory, played->n_flows, float);
    uint32_t count = played->memory.failed ? 0 : played->n_flows;

    for (size_t i = 0; i < count; i++) {
        guids[2 * i] = played->fabric->ends[played->flows[i].from].guid;
        guids[2 * i + 1] = played->fabric->ends[played->flows[i].to].guid;
        rates[i] = played->flows[i].rate;
    }
    return (struct gl_job){
        .kind = GL_JOB_FLOWS, .ports = {guids, 2 * count}, .rates = rates};
}

struct gl_job played_guess(struct played *played, uint32_t job)
{
    enum { ID_SIZE = 12 };
    uint64_t *guids = GL_NEW(&played->memory, LARGEST_JOB, uint64_t);
    char *id = GL_NEW(&played->memory, ID_SIZE, char);
    uint32_t count = 0;

    if (played->memory.failed)
        return (struct gl_job){0};
    for (gl_end_id end = 0; end < played->fabric->n_ends; end++)
        for (uint32_t i = played->first_host[job];
             i < played->first_host[job + 1]; i++)
            if (played->hosts[i] == end)
                guids[count++] = played->fabric->ends[end].guid;
    (void)snprintf(id, ID_SIZE, "%u", 100 + job);
    return (struct gl_job){
        .kind = GL_JOB_RING, .ports = {guids, count}, .id = id};
}
