/* The desired state: a verified routing.  Immutable once it is handed out. */
#ifndef GL_ENGINE_DESIRED_H
#define GL_ENGINE_DESIRED_H

#include "mend/mend.h"
#include "route/route.h"
#include "verify/verify.h"

/* The only way to a routing, for the plugin, the command, tests and benchmarks.
 * Returns one for gl_routing_free() that the verifier has passed, or NULL. */
struct gl_routing *gl_route_and_verify(
    const struct gl_fabric *fabric, const struct gl_hops *hops,
    const struct gl_shape *shape, const struct gl_route_options *options,
    const struct gl_previous *previous, struct gl_route_report *report,
    struct gl_verdict *verdict, struct gl_error *err);

/* What is to be routed.  The routings that answer it share it. */
struct gl_request {
    struct gl_fabric *fabric;
    struct gl_hops *hops; /* These two are NULL until the first routing. */
    struct gl_shape *shape;
    struct gl_route_options options;
    struct gl_parts listed_drains; /* Those that the switches are to mark. */
    unsigned n_sharers;
    struct gl_arena memory;
};

/* The verified stages by which a mend leads from another routing.  They are as
 * in gl_mend. */
struct gl_staging {
    struct gl_request *start; /* NULL if there are none. */
    struct gl_routing *start_routing;
    const struct gl_stage *stages;
    uint32_t n_stages;
    struct gl_arena memory;
};

struct gl_desired {
    struct gl_request *request;
    const struct gl_fabric *fabric;
    struct gl_routing *routing;
    struct gl_route_options options; /* The request's, or older classes. */
    struct gl_route_report report;
    struct gl_verdict verdict;

    /* A repair that the verifier rejected first; GL_OK if there was none. */
    struct gl_error rejection;

    bool had_past; /* It had to keep earlier SLs. */

    /* How far it has given in to the tables that the switches hold. */
    enum gl_compromise {
        GL_AS_ROUTED,
        GL_MIXED,   /* No safe order led all the way. */
        GL_MENDED,  /* Those tables, repaired and evened out. */
        GL_SETTLED, /* As near to that as a safe order led. */
    } compromise;

    bool one_layer;    /* See gl_is_one_layer(). */
    bool is_plain;     /* And all pairs are on SL 0, in one class. */
    bool site_decides; /* And the site's SL2VL and arbitration tables stand. */
    uint16_t granted_sls; /* Requested SLs that the SA grants as they are. */

    /* These only save time, so they may change. */
    struct gl_staging staging;
    struct gl_mend_state *state; /* May be NULL. */
    bool cannot_be_mended;
};

/* NULL if memory runs out.  The caller sets 'fabric' and 'options'. */
struct gl_request *gl_request_create(struct gl_error *err);
void gl_request_free(struct gl_request *request);

/* These two return a state for gl_desired_free(), or NULL. */
struct gl_desired *gl_desired_route(struct gl_request *request,
                                    const struct gl_route_options *options,
                                    const struct gl_previous *previous,
                                    struct gl_error *err);

/* The same by a mend, which uses up the state that 'old' has kept.  Fails with
 * GL_UNROUTABLE if it has none, or the request is beyond a mend.  No path
 * grows too long for the SA, so the stages need not wait for the verdict's
 * longest: it is that of 'old' until gl_desired_keep_state(). */
struct gl_desired *gl_desired_mend(struct gl_desired *old,
                                   struct gl_request *request,
                                   struct gl_error *err);

/* Drops its staging, and keeps the state for a mend if its routing allows one.
 * Fails only if memory runs out. */
bool gl_desired_keep_state(struct gl_desired *desired, struct gl_error *err);

/* 'base' with these tables and this multicast tree, if the verifier agrees. */
struct gl_desired *gl_desired_with(const struct gl_desired *base,
                                   const uint8_t *ports,
                                   const gl_channel_id *tree,
                                   struct gl_error *err);
void gl_desired_free(struct gl_desired *desired);

/* Whether its routing is a start for one with these options. */
bool gl_desired_suits(const struct gl_desired *desired,
                      const struct gl_route_options *options);

/* Whether it already answers the request. */
bool gl_desired_serves(const struct gl_desired *desired,
                       const struct gl_request *request);

/* The SL for a PathRecord, if the client's wish is not granted. */
unsigned gl_planned_sl(const struct gl_desired *desired, unsigned wish,
                       unsigned slid, unsigned dlid);

/* Whether groups on that SL are safe. */
static inline bool gl_has_room_for_group(const struct gl_desired *desired,
                                         unsigned sl)
{
    return (desired->routing->multicast_sls >> sl & 1) || desired->site_decides;
}

/* All traffic together is safe on one VL, hence under any SL2VL tables. */
static inline bool gl_is_one_layer(const struct gl_routing *routing)
{
    return routing->safe_on_any_sl && routing->fold == GL_FOLD_NONE &&
           !routing->folded_sl2vl && routing->multicast_sls;
}

static inline bool gl_is_too_long(const struct gl_desired *desired)
{
    return desired->verdict.longest_path > GL_MAX_PATH_HOPS;
}

/* Whether the channel is a link of the multicast tree. */
static inline bool gl_is_in_tree(const struct gl_fabric *fabric,
                                 const struct gl_routing *routing,
                                 gl_channel_id ch)
{
    const struct gl_channel *link = &fabric->channels[ch];

    return routing->multicast_parent[link->from] == ch ||
           routing->multicast_parent[link->to] == link->reverse;
}

#endif
