/* What the step function is made of. */
#ifndef GL_ENGINE_PHASES_H
#define GL_ENGINE_PHASES_H

#include "engine/engine.h"
#include "knowledge.h"
#include "lanes.h"

/* What would take a pass over all tables to work out again.  The numbers are
 * the versions of the installed state for which something holds. */
struct gl_cache {
    struct gl_lanes lanes; /* Of the desired state. */
    uint64_t routed_for;   /* A fabric_version. */
    uint64_t routes_settled_at;
    bool routes_are_desired;  /* Then. */
    uint64_t one_vl_known_at; /* A routes_version. */
    bool is_safe_on_one_vl;
    struct gl_routing *compared; /* Held; see has_compared_lft. */
    struct gl_journey *journey;  /* The stages under way, or NULL. */
};

/* One look at both states. */
struct gl_step {
    struct gl_engine *engine;
    struct gl_installed *installed;
    struct gl_batch *batch;
    enum gl_phase phase;
    bool is_blocked; /* No write can be proved safe. */
    const struct gl_installed_node *unsealing; /* The last in the batch. */
};

/* Each of these adds SMPs, or changes the engine and returns true, or finds
 * nothing that it can do.  A failure goes into the attempt. */
typedef bool gl_phase_work(struct gl_step *step);

gl_phase_work gl_read_back, gl_require_knowledge, gl_resolve_unanswered,
    gl_end_adaptive_routing, gl_fill_blank_blocks;
gl_phase_work gl_probe, gl_follow_fabric, gl_inherit_tables;
gl_phase_work gl_raise_vls, gl_set_lft_tops, gl_hold_unready_links,
    gl_prime_new_switches, gl_activate_links, gl_fence;
gl_phase_work gl_prepare_new_ports, gl_write_idle_turns, gl_write_all_turns,
    gl_change_routes, gl_finish_routes;
gl_phase_work gl_prune_groups, gl_write_groups;
gl_phase_work gl_read_marks, gl_write_marks, gl_read_seals, gl_write_seals;

/* Adds a Get, or a Set of 'data', unless the node is out of reach or such an
 * SMP has failed in this sweep.  A turn of a sealed switch has to wait for the
 * packet that breaks the seal.  Returns the copy in the batch, or NULL. */
struct gl_smp *gl_want(struct gl_step *step,
                       const struct gl_installed_node *node,
                       enum gl_attribute attribute, unsigned port,
                       unsigned index, const void *data);

/* Takes the LIDs of the switches that have sent traps. */
void gl_begin_probes(struct gl_installed *installed, const uint16_t *lids,
                     size_t count);
void gl_learn_from_probes(struct gl_installed *installed,
                          const struct gl_batch *batch);

/* Reads the tables of live turns that are unknown. */
void gl_read_live_turns(struct gl_step *step);

/* Whether all turns from and to a port that is not active yet, as far as they
 * lead to other switches, have their VLs. */
bool gl_port_has_turns(const struct gl_lanes *lanes,
                       const struct gl_installed_node *node, unsigned number);

/* Counts the switches with a live turn that is not known to have those VLs, up
 * to two, and names the first. */
unsigned gl_find_wrong_turns(const struct gl_engine *engine,
                             const struct gl_lanes *lanes,
                             struct gl_installed_node **first);
bool gl_lacks_turn(const struct gl_port_lanes *at, unsigned in);
void gl_write_arbitration(struct gl_step *step, const struct gl_port_lanes *at,
                          bool may_touch_live, bool *lacks_any);

/* Makes 'desired', which it takes, the desired state.  It may be NULL. */
void gl_adopt(struct gl_engine *engine, struct gl_desired *desired);
void gl_drop_journey(struct gl_engine *engine);

/* Routes the installed fabric, unless the desired state serves it. */
bool gl_reroute(struct gl_engine *engine, bool begins_sweep,
                struct gl_error *err);

/* Adds the desired state to the history, and makes it the one before. */
bool gl_record_desired(struct gl_engine *engine, struct gl_error *err);

/* Repairs 'held', a routing of the desired fabric with any entries and a part
 * of a multicast tree, on its own SLs and VLs. */
struct gl_desired *gl_repair_held(const struct gl_engine *engine,
                                  const struct gl_desired *base,
                                  const struct gl_route_options *options,
                                  const struct gl_routing *held,
                                  struct gl_error *err);

/* The tree that groups may use now, as a routing of 'fabric' has it, in
 * 'memory'.  NULL if that runs out. */
gl_channel_id *gl_open_tree_of(const struct gl_installed *installed,
                               const struct gl_fabric *fabric,
                               struct gl_arena *memory);

/* Takes 'desired'.  Returns it, or one like it whose multicast tree keeps the
 * links that groups are using; NULL if memory runs out. */
struct gl_desired *gl_keep_tree(const struct gl_engine *engine,
                                struct gl_desired *desired,
                                struct gl_error *err);

/* The MFT blocks that the groups need. */
unsigned gl_count_group_blocks(const struct gl_engine *engine);

/* What the site says, with the drains that other managers have marked and the
 * cables that flap, in the request's memory. */
bool gl_read_site(struct gl_engine *engine, struct gl_request *request,
                  struct gl_error *err);
bool gl_is_mark(gl_sl2vl table);

/* A seal has this share of the tables that hold marks.  While a switch may have
 * one, none of its turns may be set. */
#define GL_SEAL_SLS UINT64_C(0x00000000ffffffff)
bool gl_may_be_sealed(const struct gl_installed_node *node);
void gl_break_seal(struct gl_step *step, const struct gl_installed_node *node);

/* Once a sweep.  Fails only if memory runs out. */
bool gl_note_flaps(struct gl_engine *engine, struct gl_error *err);
void gl_add_flapping(const struct gl_engine *engine, struct gl_part *parts,
                     uint32_t *count);

/* Counts what is not confirmed, and warns of the first few. */
void gl_count_doubts(struct gl_engine *engine);
void gl_log_result(struct gl_engine *engine);
void gl_log_failure(struct gl_engine *engine);

static inline double gl_now(const struct gl_engine *engine)
{
    return engine->host->now(engine->host->context);
}

/* Returns true, as a phase does that has changed the engine. */
static inline bool gl_give_up(struct gl_engine *engine)
{
    engine->attempt.failed = true;
    return true;
}

static inline bool gl_is_new_link(const struct gl_installed_node *node,
                                  unsigned number)
{
    const struct gl_installed_port *port = &node->ports[number];

    return gl_joins_switches(node, number) && !gl_is_active(port) &&
           !port->held_for && !gl_far_end(port)->held_for;
}

static inline bool
gl_carries_between_switches(const struct gl_installed_node *node,
                            unsigned number)
{
    return gl_joins_switches(node, number) &&
           gl_may_carry(&node->ports[number]);
}

/* Whether data can pass between it and another switch. */
static inline bool gl_has_live_link(const struct gl_installed_node *node)
{
    GL_FOR_EACH_CABLE (number, node)
        if (gl_carries_between_switches(node, number))
            return true;
    return false;
}

/* What is read from a switch that has just rebooted looks like a credit loop,
 * though its links are down.  Returns false if it has listed Gets to tell. */
bool gl_rule_out_reboots(struct gl_step *step);

/* Data may pass it, and nobody knows what lies beyond. */
static inline bool gl_is_unexplained(const struct gl_installed_port *port)
{
    return !port->peer && port->n_missed &&
           (port->facts.state >= GL_STATE_ARMED ||
            port->facts.state == GL_STATE_UNKNOWN);
}

/* A port that will not even tell its state cannot be taken down either. */
static inline bool gl_never_tells(const struct gl_installed_port *port)
{
    return gl_is_unexplained(port) && port->facts.state == GL_STATE_UNKNOWN &&
           port->n_missed >= GL_MISSES_TO_GIVE_UP;
}

/* It may lead to a switch, so no table may lead to it. */
static inline bool gl_is_left_out(const struct gl_installed_port *port)
{
    return gl_never_tells(port) && !port->host.n_lids;
}

#endif
