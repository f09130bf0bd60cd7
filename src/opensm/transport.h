/* Carries the engine's SMPs through OpenSM's queue, and takes their answers
 * from its dispatcher before OpenSM's receivers can misread them. */
#ifndef GL_OPENSM_TRANSPORT_H
#define GL_OPENSM_TRANSPORT_H

#include <pthread.h>

#include "engine/host.h"
#include "host.h"

enum { GL_WIDEST_WINDOW = 64, GL_N_RECEIVERS = 7 };

/* One SMP on its way. */
struct gl_slot {
    struct gl_line *line;
    struct gl_smp *smp; /* NULL while it is free. */
    struct gl_slot *next;
    osm_madw_context_t context; /* For OpenSM's own receiver. */
    union gl_payload answer;
    uint8_t outcome;
};

/* What stands behind one thread's gl_wire. */
struct gl_line {
    osm_opensm_t *osm;
    bool updates_copies;
    pthread_mutex_t mutex;
    pthread_cond_t arrival;
    struct gl_slot *arrived;
    struct gl_slot slots[GL_WIDEST_WINDOW];
};

/* Sees each trap, and each answer to an SMP of OpenSM's own, before OpenSM
 * does. */
typedef void gl_listener(void *context, osm_madw_t *answer);

struct gl_transport {
    struct gl_line for_updates, for_audits;
    gl_listener *listen;
    void *context;
    struct gl_receiver {
        struct gl_transport *transport;
        cl_pfn_msgrcv_cb_t receive; /* OpenSM's. */
        void *context;
    } receivers[GL_N_RECEIVERS];
};

/* Once, after OpenSM has made its dispatcher.  It cannot be undone. */
void gl_transport_open(struct gl_transport *transport, osm_opensm_t *osm,
                       gl_listener *listen, void *context);

struct gl_wire gl_wire_of(struct gl_line *line);

/* Sets the attribute, port and index of 'smp' too. */
void gl_decode_answer(const ib_smp_t *answer, struct gl_smp *smp);

#endif
