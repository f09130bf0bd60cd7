/* Sends management packets, and believes only the answers.
 *
 * OpenSM keeps a copy of each table, which it overwrites from a good answer and
 * leaves alone after a refusal or a loss.  So the courier spoils the copy,
 * sends the packet, and looks at the copy again.  It repeats what fails a
 * bounded number of times, and serves all nodes in turn, so that one which has
 * fallen silent costs the others a few timeouts and not one for each packet. */
#ifndef GL_OPENSM_COURIER_H
#define GL_OPENSM_COURIER_H

#include "host.h"

enum { GL_MOST_ATTEMPTS = 8 };

struct gl_parcel {
    osm_physp_t *port; /* Of a switch: the one concerned, or else port 0. */
    uint32_t modifier;
    uint8_t attempts;
    bool arrived;
};

/* One kind of packet.  Both functions run under OpenSM's lock, and get a NULL
 * payload for a Get.  'spoil' may be NULL. */
struct gl_mail {
    uint16_t attribute; /* In network order. */
    size_t size;        /* Of a payload; 0 for a Get. */
    void (*spoil)(const struct gl_parcel *parcel);
    bool (*holds)(const struct gl_parcel *parcel, const void *payload);
};

/* Set the first two fields and zero the rest.  It points into OpenSM's objects,
 * so it must not outlive the event in which it was filled. */
struct gl_courier {
    osm_opensm_t *osm;
    const struct gl_mail *mail;
    struct gl_parcel *parcels;
    uint8_t *payloads;
    size_t count, room;
    bool out_of_memory;
};

/* Each node's parcels must follow each other. */
void gl_courier_add(struct gl_courier *courier, osm_physp_t *port,
                    uint32_t modifier, const void *payload);

/* Sends all parcels and marks those that arrive.  Adds the packets to 'n_sent'.
 * Needs OpenSM's lock free.  Fails if memory ran out, and then sends nothing,
 * or if OpenSM is stopping. */
bool gl_courier_deliver(struct gl_courier *courier, uint64_t *n_sent,
                        struct gl_error *err);

/* Drops the parcels, and leaves the courier ready for more. */
void gl_courier_empty(struct gl_courier *courier);

static inline const uint8_t *gl_payload_of(const struct gl_courier *courier,
                                           size_t index)
{
    size_t size = courier->mail->size;

    return size ? courier->payloads + index * size : NULL;
}

/* Waits for all answers, with the lock free.  Fails if OpenSM is stopping. */
bool gl_await_answers(osm_opensm_t *osm, struct gl_error *err);

#endif
