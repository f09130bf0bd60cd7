#include <string.h>

#include "state/site_files.h"

static bool same_guids(struct gl_guids a, struct gl_guids b)
{
    bool same = a.count == b.count;

    for (uint32_t i = 0; same && i < a.count; i++)
        same = a.guids[i] == b.guids[i];
    return same;
}

static bool same_parts(struct gl_parts a, struct gl_parts b)
{
    bool same = a.count == b.count;

    for (uint32_t i = 0; same && i < a.count; i++)
        same = a.parts[i].guid == b.parts[i].guid &&
               a.parts[i].port == b.parts[i].port;
    return same;
}

static bool same_job(const struct gl_job *a, const struct gl_job *b)
{
    bool same = a->kind == b->kind && a->is_learned == b->is_learned &&
                same_guids(a->ports, b->ports) &&
                !strcmp(a->id ? a->id : "", b->id ? b->id : "");

    for (uint32_t i = 0; same && a->rates && i < a->ports.count / 2; i++)
        same = a->rates[i] == b->rates[i];
    return same;
}

static bool same_jobs(const struct gl_site *a, const struct gl_site *b)
{
    bool same = a->n_jobs == b->n_jobs;

    for (uint32_t i = 0; same && i < a->n_jobs; i++)
        same = same_job(&a->jobs[i], &b->jobs[i]);
    return same;
}

bool gl_site_equal(const struct gl_site *a, const struct gl_site *b)
{
    static const struct gl_site silent;

    a = a ? a : &silent;
    b = b ? b : &silent;
    return same_parts(a->drained, b->drained) &&
           same_guids(a->compute, b->compute) &&
           same_guids(a->storage, b->storage) &&
           same_guids(a->host_order, b->host_order) &&
           same_guids(a->roots, b->roots) &&
           same_parts(a->unprofiled, b->unprofiled) && same_jobs(a, b);
}

bool gl_lists_part(struct gl_parts parts, uint64_t guid, unsigned port)
{
    for (uint32_t i = 0; i < parts.count; i++)
        if (parts.parts[i].guid == guid && parts.parts[i].port == port)
            return true;
    return false;
}
