#include "estimate.h"

#include <string.h>

#include "base/util.h"

enum { SAMPLED_FLOWS = 40000 };

struct sampler {
    const struct gl_draft *draft;
    gl_end_id *hosts;
    uint32_t n_hosts;
    uint32_t *flows; /* By link. */
    uint64_t random;
};

static void shuffle(struct sampler *sampler)
{
    for (uint32_t i = 1; i < sampler->n_hosts; i++) {
        uint32_t other = gl_random_below(&sampler->random, i + 1);
        gl_end_id host = sampler->hosts[i];

        sampler->hosts[i] = sampler->hosts[other];
        sampler->hosts[other] = host;
    }
}

/* Host i sends to host i + 1.  Returns the sum of their shares. */
static double play_round(struct sampler *sampler, unsigned round)
{
    const struct gl_graph *graph = sampler->draft->graph;
    const struct gl_end *ends = graph->fabric->ends;
    double total = 0;

    memset(sampler->flows, 0, graph->n_links * sizeof(*sampler->flows));
    for (unsigned counted = 0; counted < 2; counted++) {
        for (uint32_t i = 0; i < sampler->n_hosts; i++) {
            const struct gl_end *to =
                &ends[sampler->hosts[(i + 1) % sampler->n_hosts]];
            const struct gl_tree *tree =
                &sampler->draft->rows.trees[to->first_row + round % to->n_lids];
            gl_switch_id from = ends[sampler->hosts[i]].sw;
            float worst = 1;

            if (tree->ports[from] == GL_NO_PORT)
                continue;
            GL_FOR_EACH_HOP (link, graph, tree, from) {
                sampler->flows[link->id] += !counted;
                worst = GL_MAX(worst, (float)sampler->flows[link->id] *
                                          link->slowness);
            }
            total += counted ? 1 / worst : 0;
        }
    }
    return total;
}

double gl_estimate_bandwidth(struct gl_draft *draft)
{
    const struct gl_fabric *fabric = draft->graph->fabric;
    struct sampler sampler = {
        .draft = draft,
        .hosts = GL_NEW(&draft->memory, fabric->n_ends, gl_end_id),
        .flows = GL_NEW(&draft->memory, draft->graph->n_links, uint32_t),
    };
    unsigned rounds = 1 + SAMPLED_FLOWS / (fabric->n_ends + 32);
    double total = 0;

    if (draft->memory.failed)
        return -1;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (draft->demand->receivers[id].role != GL_ROLE_IDLE)
            sampler.hosts[sampler.n_hosts++] = id;
    for (unsigned round = 0; round < rounds; round++) {
        shuffle(&sampler);
        total += play_round(&sampler, round);
    }
    return total > 0 ? total / rounds / sampler.n_hosts : 1;
}

double gl_congestion(struct gl_draft *draft)
{
    double bandwidth = gl_estimate_bandwidth(draft);

    if (bandwidth < 0)
        return -1;
    return gl_peak_load(&draft->loads) / (bandwidth * bandwidth * bandwidth);
}
