/* All that the engine knows of the world: packets, time, a log and stored
 * state.  OpenSM provides it, and so does the tests' fake fabric. */
#ifndef GL_ENGINE_HOST_H
#define GL_ENGINE_HOST_H

#include "model/site.h"
#include "state/options.h"
#include "state/site_qos.h"
#include "state/sl_file.h"

enum { GL_LFT_BLOCK = 64, GL_MFT_BLOCK = 32, GL_ARBITRATION_BLOCK = 32 };

/* An MFT block covers 16 ports, which is one of 16 positions. */
enum { GL_MFT_PORTS = 16, GL_MFT_POSITIONS = 16, GL_FIRST_MLID = 0xc000 };

/* Blocks 0 and 1 are of low priority, 2 and 3 of high. */
enum { GL_ARBITRATION_BLOCKS = 4 };

enum { GL_ALL_PORTS = 0xff, GL_MOST_DIRECTED_HOPS = 63 };

/* As PortInfo numbers them. */
enum gl_port_state {
    GL_STATE_UNKNOWN,
    GL_STATE_DOWN,
    GL_STATE_INIT,
    GL_STATE_ARMED,
    GL_STATE_ACTIVE,
};

/* The out ports that lead from the manager to a node, from ports[1] on. */
struct gl_directed_route {
    uint8_t n_hops;
    uint8_t ports[GL_MOST_DIRECTED_HOPS + 1];
};

/* What an SMP's 'port' and 'index' mean. */
enum gl_attribute {
    GL_ATTR_PORT,        /* The port. */
    GL_ATTR_LFT_TOP,     /* Neither. */
    GL_ATTR_LFT,         /* The block, in 'index'. */
    GL_ATTR_MFT,         /* The position, and the block. */
    GL_ATTR_SL2VL,       /* The out port, and the in port; 0 on a host. */
    GL_ATTR_BULK_SL2VL,  /* The out port or GL_ALL_PORTS, and the in port or 0
                            for all. */
    GL_ATTR_ARBITRATION, /* The port, and the block. */
};

/* In a Set, 0 leaves a field as it is. */
struct gl_port_setting {
    uint8_t state, vls;
};

union gl_payload {
    struct gl_port_setting port;
    uint16_t lft_top;
    uint8_t lft[GL_LFT_BLOCK];
    uint16_t mft[GL_MFT_BLOCK];
    gl_sl2vl sl2vl;
    struct gl_vl_weight arbitration[GL_ARBITRATION_BLOCK];
};

enum gl_outcome { GL_NOT_SENT, GL_ANSWERED, GL_REFUSED, GL_LOST };

struct gl_smp {
    uint64_t guid; /* Of the node. */
    const struct gl_directed_route *route;
    union gl_payload data; /* To be set; of a Get, the answer. */
    uint16_t index;
    uint8_t attribute, port;
    uint8_t size; /* The bytes of 'data' that the node keeps. */
    bool is_set;

    /* The sender's. */
    bool only_asks; /* This attempt at a Set goes out as a Get. */
    uint8_t outcome, attempts;
    struct gl_port_setting seen; /* In the last answer of a port. */
};

/* The way to the fabric, for one thread at a time. */
struct gl_wire {
    void *context;
    unsigned window; /* The most SMPs to have on their way, at least 1. */

    /* Keeps 'smp' until receive() has returned it. */
    void (*send)(void *context, struct gl_smp *smp);

    /* Waits for any SMP on its way, and sets its outcome, and 'answer' if it
     * has one.  Returns NULL, and drops them all, if the manager stops. */
    struct gl_smp *(*receive)(void *context, union gl_payload *answer);

    /* Whether the fabric has changed, and a discovery waits for its turn. */
    bool (*sweep_is_due)(void *context);
};

enum gl_level { GL_INFO, GL_WARNING, GL_ERROR };

struct gl_desired;

/* None of these may wait for a file. */
struct gl_host {
    void *context;
    double (*now)(void *context); /* Seconds. */
    void (*log)(void *context, enum gl_level level, const char *line);

    /* From now on the SA must hand out these SLs; NULL for none of ours. */
    void (*publish)(void *context, const struct gl_desired *desired);

    /* What the site's files say, in 'memory'; NULL if that runs out.  Sets
     * 'listed' to the share of the drained parts that the drain file names. */
    const struct gl_site *(*read_site)(void *context, struct gl_parts *listed,
                                       struct gl_arena *memory,
                                       struct gl_error *err);

    /* As gl_files_load_sls() and its neighbours. */
    bool (*load_sls)(void *context, const struct gl_fabric *fabric,
                     struct gl_sl_state *state, bool *is_own,
                     struct gl_error *err);
    void (*save_sls)(void *context, const struct gl_sl_state *state);
    void (*name_sl_file)(void *context, char *path, size_t size);
    bool (*take_fresh_request)(void *context);

    /* The drains that this manager has marked in the fabric on the word of its
     * own drain file, also in an earlier run.  Valid until they are kept. */
    struct gl_parts (*own_drains)(void *context);
    void (*keep_own_drains)(void *context, struct gl_parts parts);

    /* Adds to the drain file, sooner or later. */
    void (*list_drains)(void *context, struct gl_parts parts);
};

#endif
