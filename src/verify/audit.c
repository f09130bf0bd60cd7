#include "verify/audit.h"

#include "base/util.h"
#include "cdg.h"
#include "sls.h"

/* Returns the SLs between two end ports, either way. */
static unsigned survey_pair(const struct gl_audit_input *input, gl_end_id a,
                            gl_end_id b, bool *symmetric)
{
    const struct gl_end *ends = input->fabric->ends;
    size_t n_ends = input->fabric->n_ends;
    unsigned sls[2] = {0, 0};

    for (int back = 0; back < 2; back++) {
        const struct gl_end *to = &ends[back ? a : b];

        for (uint32_t i = 0; i < to->n_lids; i++) {
            uint8_t sl =
                input->path_sls[(to->first_row + i) * n_ends + (back ? b : a)];

            sls[back] |= sl < GL_N_SLS ? 1U << sl : 0;
        }
    }

    unsigned both = sls[0] | sls[1];

    if (sls[0] && sls[1] && both & (both - 1))
        *symmetric = false;
    return both;
}

static void survey_sls(const struct gl_audit_input *input,
                       struct gl_audit *audit)
{
    if (!input->path_sls) {
        struct gl_sl_survey survey = gl_survey_sls(input->routing);

        audit->sls = survey.sls;
        audit->sls_symmetric = survey.uneven[0] == GL_NONE;
        return;
    }
    audit->sls_symmetric = true;
    for (gl_end_id a = 0; a < input->fabric->n_ends; a++)
        for (gl_end_id b = 0; b < a; b++)
            audit->sls |=
                (uint16_t)survey_pair(input, a, b, &audit->sls_symmetric);
}

/* The SLs that a single table for all switches does not drop outright.  Leaving
 * the others out keeps the usual tables on the quick path. */
static uint16_t fixed_sls_to_try(const struct gl_routing *routing)
{
    unsigned sls = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        if (routing->folded_sl2vl ||
            gl_is_data_vl(routing, gl_vl_of(routing->sl2vl, sl)))
            sls |= 1U << sl;
    return (uint16_t)sls;
}

/* Adds one kind of traffic after another, to learn which first closes a loop.
 */
static bool follow_traffic(const struct gl_audit_input *input,
                           struct gl_cdg *cdg, unsigned threads,
                           struct gl_audit *audit)
{
    struct gl_senders senders = {.path_sls = input->path_sls,
                                 .classes = 1,
                                 .fixed = fixed_sls_to_try(input->routing)};
    unsigned sls = audit->sls | senders.fixed;

    for (uint32_t i = 0; i < input->n_groups; i++)
        sls |= input->groups[i].sls;
    if (!gl_cdg_init(cdg, input->fabric, input->routing, input->port_vls, sls))
        return false;
    for (; senders.traffic <= GL_TRAFFIC_MULTICAST; senders.traffic++) {
        if (senders.traffic == GL_TRAFFIC_MULTICAST
                ? !gl_cdg_add_groups(cdg, input->groups, input->n_groups)
                : !gl_cdg_add_unicast(cdg, &senders, threads))
            return false;
        senders.fixed = 0;
        if (senders.traffic == GL_TRAFFIC_REPLIES)
            audit->vls = gl_cdg_vls(cdg);
        if (audit->loop.n_hops)
            continue;
        audit->loop_traffic = senders.traffic;
        if (!gl_cdg_find_loop(cdg, GL_GIVEN_FLOWS, &audit->loop,
                              &audit->memory))
            return false;
    }
    return true;
}

/* The SLs of an end port's requests, replies and multicast. */
static unsigned sls_sent_by(const struct gl_audit_input *input,
                            const struct gl_audit *audit, gl_end_id id)
{
    const struct gl_end *end = &input->fabric->ends[id];
    unsigned sls = input->path_sls ? 0 : audit->sls;
    bool symmetric;

    for (gl_end_id other = 0; other < input->fabric->n_ends; other++)
        if (input->path_sls && other != id)
            sls |= survey_pair(input, id, other, &symmetric);
    for (uint32_t number = 0; number < input->n_groups; number++) {
        const struct gl_group *group = &input->groups[number];

        for (uint32_t i = 0; i < group->n_ports; i++)
            if (group->ports[i].sw == end->sw &&
                group->ports[i].port == end->port)
                sls |= group->sls;
    }
    return sls;
}

/* Returns the SLs that any adapter drops.  Their packets stay in the CDG, as if
 * the table were mended. */
static unsigned judge_adapters(const struct gl_audit_input *input,
                               struct gl_audit *audit)
{
    const struct gl_fabric *fabric = input->fabric;
    unsigned anywhere = 0;

    for (gl_end_id id = 0; input->adapter_sl2vl && id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];
        gl_sl2vl table = input->adapter_sl2vl[id];
        unsigned dropped = 0;

        for (unsigned vl = gl_vls_at(fabric, input->routing, input->port_vls,
                                     end->sw, end->port);
             end->port && vl < GL_N_SLS; vl++)
            dropped |= gl_sls_on(table, vl);
        anywhere |= dropped;
        if (dropped)
            dropped &= sls_sent_by(input, audit, id);
        GL_FOR_EACH_BIT (sl, dropped)
            if (audit->n_drops++ < GL_AUDIT_EXAMPLES)
                audit->drops[audit->n_drops - 1] =
                    (struct gl_drop){end->sw,
                                     end->port,
                                     end->port,
                                     (uint8_t)sl,
                                     (uint8_t)gl_vl_of(table, sl),
                                     true};
    }
    return anywhere;
}

static bool judge_fixed_sls(const struct gl_cdg *cdg, gl_flows dropped,
                            struct gl_audit *audit)
{
    GL_FOR_EACH_BIT (sl, fixed_sls_to_try(cdg->atlas.routing)) {
        gl_flows world = GL_FIXED_FLOWS(1U << sl);
        struct gl_loop loop;

        if (!gl_cdg_find_loop(cdg, world, &loop, sl ? NULL : &audit->memory))
            return false;
        if (!sl)
            audit->loop_on_sl0 = loop;
        if (loop.n_hops)
            audit->looping_fixed_sls |= (uint16_t)(1U << sl);
        else if (!(dropped & world))
            audit->safe_fixed_sls |= (uint16_t)(1U << sl);
    }
    return audit->loop.n_hops || audit->loop_on_sl0.n_hops ||
           gl_cdg_find_loop(cdg, GL_GIVEN_FLOWS | GL_FIXED_FLOWS(1),
                            &audit->loop_on_sl0, &audit->memory);
}

static bool examine(const struct gl_audit_input *input, struct gl_cdg *cdg,
                    unsigned threads, struct gl_audit *audit)
{
    gl_flows dropped;

    survey_sls(input, audit);
    if (!follow_traffic(input, cdg, threads, audit))
        return false;
    audit->n_islands = cdg->atlas.n_islands;
    audit->n_unreachable = cdg->n_lost;
    audit->n_unreachable_between_hosts = cdg->n_lost_between_hosts;
    audit->n_drops =
        gl_cdg_drops(cdg, audit->drops, GL_AUDIT_EXAMPLES, &dropped);
    dropped |= GL_FIXED_FLOWS(judge_adapters(input, audit));
    return gl_cdg_lost_routes(cdg, audit->lost, GL_AUDIT_EXAMPLES,
                              &audit->n_lost) &&
           judge_fixed_sls(cdg, dropped, audit);
}

struct gl_audit *gl_audit(const struct gl_audit_input *input, unsigned threads,
                          struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct gl_cdg cdg = {0};
    struct gl_audit *audit = GL_NEW(&memory, 1, struct gl_audit);

    if (audit)
        audit->memory = memory;
    if (!audit || !examine(input, &cdg, threads, audit)) {
        gl_audit_free(audit);
        audit = NULL;
        gl_fail_memory(err, "checking the tables");
    }
    gl_arena_release(&cdg.memory);
    return audit;
}

void gl_audit_free(struct gl_audit *audit)
{
    if (audit)
        gl_arena_release(&audit->memory);
}

bool gl_audit_lanes(const struct gl_fabric *fabric,
                    const struct gl_routing *routing, unsigned threads,
                    uint16_t *sls, uint16_t *vls)
{
    struct gl_sl_survey survey = gl_survey_sls(routing);
    unsigned n_classes = GL_MIN(routing->n_classes, GL_N_SLS);
    struct gl_senders senders = {.traffic = GL_TRAFFIC_REPLIES,
                                 .symmetric = survey.uneven[0] == GL_NONE &&
                                              survey.invalid[0] == GL_NONE,
                                 .classes = (uint16_t)((1U << n_classes) - 1)};
    struct gl_cdg cdg;

    *sls = 0;
    for (unsigned offset = 0; offset < n_classes; offset++)
        *sls |= (uint16_t)(survey.sls << offset);

    bool done = gl_cdg_init(&cdg, fabric, routing, NULL, *sls) &&
                gl_cdg_add_unicast(&cdg, &senders, threads);

    if (done)
        *vls = gl_cdg_vls(&cdg);
    gl_arena_release(&cdg.memory);
    return done;
}
