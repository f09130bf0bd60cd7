/* Moves packets through any engine's tables.  It shares no code with the router
 * or with the search for credit loops, so it is a second witness to both.
 *
 * Time passes in slots, in which the fastest link sends one packet.  A packet
 * leaves a port only with a credit for the buffer of its VL at the far end, and
 * holds that buffer until it leaves again.  An out port serves its VLs in turn,
 * and the packets of a VL in the order in which they came; a packet that waits
 * for one port holds up none for another. */
#ifndef GL_MEASURE_SIMULATE_H
#define GL_MEASURE_SIMULATE_H

#include "measure/job_speed.h"
#include "verify/trace.h"

enum {
    GL_PACKETS_PER_BUFFER = 8,
    GL_BACKLOG_PERCENT =
        2, /* Of its packets, may be left at a sender that keeps up. */
    GL_SUSTAINED_RUNS = 7, /* The most that gl_find_sustained_load() makes. */
};

struct gl_experiment {
    const struct gl_fabric *fabric;
    const struct gl_routing *routing; /* Read as in gl_audit_input. */
    const uint8_t *path_sls;          /* Likewise, as are the next two. */
    const uint8_t *port_vls;
    const gl_sl2vl *adapter_sl2vl;
    const uint32_t *end_rates; /* By end, in Mb/s, above 0. */

    /* A port in several jobs sends each packet for one of them, at random. */
    const struct gl_placed_job *jobs;
    uint32_t n_jobs;

    /* Ports that send only to each other, and get a figure of their own. */
    const gl_end_id *watched;
    uint32_t n_watched;

    unsigned fixed_sl; /* GL_NO_SL for the SLs that the SA gives. */
    double load;       /* The share of its link's rate that a sender offers. */
    uint32_t n_slots;  /* Of sending; the second half is measured. */
    uint64_t seed;
    void (*slot_done)(void); /* May be NULL. */
};

struct gl_outcome {
    uint32_t n_senders;
    double throughput; /* What arrives, over what the senders' links carry. */
    double watched_throughput;
    bool is_sustained; /* All packets arrived, and every sender kept up. */
    double latency;    /* In slots, from leaving the sender; 0 without any. */
    uint32_t worst_latency;
    uint64_t n_sent, n_delivered, n_dropped; /* The rest are stuck for good. */

    /* If any are stuck: full buffers, each with a packet that waits for the
     * next, and the slot from which nothing moved. */
    struct gl_hop *ring;
    uint32_t ring_length, stopped_at;
};

/* After the last slot the fabric runs on until it is empty or stands still.
 * The ring comes from 'memory'.  Fails only for want of memory. */
bool gl_simulate(const struct gl_experiment *experiment,
                 struct gl_outcome *outcome, struct gl_arena *memory,
                 struct gl_error *err);

/* The highest load that is sustained, in whole percent, by bisection.  Overload
 * can deliver much less than that, as full buffers hold up other flows. */
bool gl_find_sustained_load(const struct gl_experiment *experiment,
                            unsigned *percent, struct gl_error *err);

#endif
