/* The engine: a reconciler that brings the switches from what they hold to
 * what they should.
 *
 * It keeps two states.  Desired is an immutable, verified routing.  Installed
 * is what is known of every table in the fabric: unknown, confirmed, or sent
 * and unanswered.  One step function compares the two, and returns the next
 * batch of SMPs and the name of its phase; the answers go into installed, and
 * it is called again.  It never asks how things came to be as they are, so a
 * skipped event, a second fault, a crash or another manager's work needs no
 * case of its own.  What it keeps between steps is a cache, which any surprise
 * drops.  The pattern is that of OVN's controller, with its desired and
 * installed flows.
 *
 * Every write is proved safe against installed alone, whichever other SMPs of
 * its batch arrive, by the criterion of Dally and Seitz (1987): the channel
 * dependency graph has no cycle.  What is unknown is read first.  What cannot
 * be read blocks the proof, until its links are taken down.
 *
 * The engine has no clock, file or socket: see host.h.  One thread at a time,
 * which may read the fields below. */
#ifndef GL_ENGINE_ENGINE_H
#define GL_ENGINE_ENGINE_H

#include <stdatomic.h>

#include "engine/batch.h"
#include "engine/desired.h"
#include "engine/installed.h"
#include "engine/notes.h"

enum gl_phase {
    GL_PHASE_PROBE,         /* The links of switches that have sent traps. */
    GL_PHASE_READ_BACK,     /* Tables that are unknown. */
    GL_PHASE_PREPARE_PORTS, /* New links get VLs and tables, then come up. */
    GL_PHASE_MEND,          /* The blocks of a stage that mend routes. */
    GL_PHASE_ONE_VL,        /* Towards routes that let live turns change. */
    GL_PHASE_SL2VL,
    GL_PHASE_LFT,
    GL_PHASE_MULTICAST,
    GL_PHASE_FENCE, /* Links to what cannot be managed go down. */
    GL_PHASE_MARK,  /* Drains, for the next manager. */
    GL_PHASE_DONE,
    GL_PHASE_BLOCKED, /* Until the next sweep. */
};

/* One routing, and the update that follows it. */
struct gl_attempt {
    bool failed, unchanged, laid_out_afresh;
    double wanted_peak;   /* Of the routing before any compromise. */
    bool is_interrupted;  /* The fabric has changed under it. */
    bool wants_sweep;     /* At once, since that is bound to help. */
    bool is_before_sweep; /* It has only traps to go by. */
    bool has_evened_out;
    struct gl_error error;
    enum gl_phase phase;
    unsigned n_doubts; /* Tables and links that are not confirmed. */
    unsigned unhealthy_links, n_migrations, n_drain_retries, n_stages, n_steps;
    uint64_t n_halted; /* Entries that had no port for a stage. */
    struct {
        uint64_t forwarding, lanes, multicast, ports;
    } packets;

    /* 'seconds' is the time for routing, in which the SA waits.  The others run
     * from 'start' until the last broken route, and all, was confirmed. */
    double start, seconds, mended_after, done_after;
};

struct gl_audit_state {
    struct gl_audit_place {
        uint64_t guid; /* 0 between passes. */
        size_t table;
    } next;
    double pass_began;
    uint64_t n_differences; /* Since the start. */
};

struct gl_engine {
    const struct gl_host *host;
    struct gl_options options;
    struct gl_settings settings;
    struct gl_notes notes;

    struct gl_installed installed;
    struct gl_desired *desired; /* NULL until a routing succeeds. */
    struct gl_desired *before;  /* What was desired when this sweep began. */
    struct gl_history *history; /* Of 'before'. */
    struct gl_members *groups;
    size_t n_groups;
    struct gl_arena group_memory;

    /* Where the routing has to come from. */
    atomic_bool keep_any_sl; /* The SA's threads set it. */
    bool takes_over;         /* Another manager may have saved SLs. */
    bool may_inherit;        /* And left tables that are worth keeping. */
    bool start_afresh;       /* Asked for, and not yet done. */
    bool after_other_engine; /* Clients hold SLs that another engine gave. */

    struct gl_flap *flaps;
    size_t n_flaps;
    struct gl_attempt attempt;
    struct gl_audit_state audit;
    struct gl_cache *cache;
};

/* Keeps 'host'.  NULL if memory runs out. */
struct gl_engine *gl_engine_create(const struct gl_host *host);
void gl_engine_free(struct gl_engine *engine);

/* Begins a sweep: learns from the survey, whose memory it takes, and routes.
 * If that fails, the last desired state stays. */
void gl_engine_route(struct gl_engine *engine, struct gl_survey *survey);

/* Fills an empty batch, unless the phase is GL_PHASE_DONE or _BLOCKED.  Once it
 * has been sent, pass it to gl_engine_learn(). */
enum gl_phase gl_engine_step(struct gl_engine *engine, struct gl_batch *batch);
void gl_engine_learn(struct gl_engine *engine, const struct gl_batch *batch);

/* Takes steps to the end, saves the SLs and logs the result.  Returns false if
 * the manager stops first. */
bool gl_engine_reconcile(struct gl_engine *engine, const struct gl_wire *wire);

/* Mends what the traps of these switches lead it to, if the last update came to
 * an end.  Takes a survey without nodes.  A sweep must follow.  Returns false
 * if the manager stops first. */
bool gl_engine_mend(struct gl_engine *engine, struct gl_survey *survey,
                    const uint16_t *lids, size_t count,
                    const struct gl_wire *wire);

/* After a sweep's reconciling: whether the manager may do as it likes with a
 * switch's port.  It must neither activate any other nor take it down. */
bool gl_engine_releases(struct gl_engine *engine, uint64_t guid, unsigned port);

/* Once the subnet is up: sends a few SMPs towards spreading traffic over the
 * VLs that the routes leave idle.  Returns false if there are none. */
bool gl_engine_spread(struct gl_engine *engine, const struct gl_wire *wire);

/* Learns from the answer to an SMP of the manager's own: a Set of LinearFDBTop
 * or of an MFT block, or the activation of a host's link. */
void gl_engine_overhear(struct gl_engine *engine, const struct gl_smp *smp);

/* Names the ports for a group whose blocks the manager is about to send.  They
 * are safe in any order, and count as unanswered until they are overheard. */
typedef void gl_port_visitor(void *context, uint64_t guid, unsigned port);
void gl_engine_join(struct gl_engine *engine, const struct gl_members *group,
                    gl_port_visitor *visit, void *context);

/* Once the manager has had all its answers: doubts the MFT blocks that none has
 * confirmed.  Returns whether that is news, which calls for a routing. */
bool gl_engine_review_joins(struct gl_engine *engine);

/* For when another engine has routed. */
void gl_engine_yield(struct gl_engine *engine);

/* Records and saves the SLs, also those that clients have chosen lately. */
void gl_engine_save(struct gl_engine *engine);

/* Of the desired fabric: whether an end is a host that is away, and the number
 * of hosts that are not. */
bool gl_is_absent(const struct gl_engine *engine, const struct gl_end *end);
unsigned gl_count_hosts(const struct gl_engine *engine);

/* One of the GL_VERDICT_ strings. */
const char *gl_engine_verdict(const struct gl_engine *engine);

/* When a flapping cable will have been quiet for long enough, or 0. */
double gl_next_flap_review(const struct gl_engine *engine);
bool gl_is_flapping(const struct gl_engine *engine, struct gl_part cable);

#endif
