/* The switches, cables and hosts that a fabric has had, with their names, so
 * that what is lost or slower can be named, also after a restart.  Nothing but
 * reports depends on it. */
#ifndef GL_STATE_ROSTER_H
#define GL_STATE_ROSTER_H

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "state/replace.h"

#define GL_ROSTER_SUFFIX ".parts"

enum gl_member_kind { GL_A_SWITCH = 'S', GL_A_CABLE = 'C', GL_A_HOST = 'H' };

enum gl_change {
    GL_NO_CHANGE,
    GL_WAS_LOST,
    GL_CAME_BACK,
    GL_GOT_SLOWER,
    GL_GOT_FASTER
};

/* A switch, on port 0, or what is plugged into one of its ports.  A cable is
 * listed from both ends. */
struct gl_member {
    uint64_t guid;
    uint64_t peer;            /* The far switch, or the host's port. */
    uint32_t rate, best_rate; /* Mb/s, last and ever; 0 if not known. */
    uint8_t port, peer_port;
    uint8_t kind;
    uint8_t change; /* By the last update. */
    bool is_lost;
    char description[65]; /* Of the switch or host, on one line. */
};

/* Zero-initialise before use. */
struct gl_roster {
    struct gl_member *members; /* By GUID, then port. */
    size_t count;
    bool is_on_disk, has_news;
    struct gl_arena memory;
};

/* Replaces the members by 'present', which it sorts, and those that are lost:
 * a cable whose ports are both empty, a switch that no other has replaced, and
 * a host's port that is not elsewhere and that no other has replaced.  Sets
 * each one's 'change' and 'best_rate'.  A failure changes nothing. */
bool gl_roster_update(struct gl_roster *roster, struct gl_member *present,
                      size_t count, struct gl_error *err);

/* NULL if there is none. */
const struct gl_member *gl_roster_find(const struct gl_roster *roster,
                                       uint64_t guid, unsigned port);

/* Reads the file into an empty roster, skipping bad lines, and forgets all if a
 * file that was there has been removed.  Fails only if memory runs out. */
bool gl_roster_recall(struct gl_roster *roster,
                      const struct gl_replacement *file, struct gl_error *err);

/* Writes nothing if the file is up to date. */
bool gl_roster_save(struct gl_roster *roster, const struct gl_replacement *file,
                    struct gl_error *err);

/* Forgets all members, but not whether there is a file. */
void gl_roster_release(struct gl_roster *roster);

#endif
