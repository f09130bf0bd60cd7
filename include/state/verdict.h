/* What the status says of the tables. */
#ifndef GL_STATE_VERDICT_H
#define GL_STATE_VERDICT_H

/* The healthy verdicts. */
#define GL_VERDICT_GOOD "deadlock-free" /* Routed, verified and confirmed. */
#define GL_VERDICT_STANDBY "standby"
#define GL_VERDICT_NO_SWITCHES "no-switches"

#define GL_VERDICT_UNCONFIRMED "unconfirmed" /* A table or link is not. */
#define GL_VERDICT_TOO_LONG "too-long"       /* The SA lacks some paths. */
#define GL_VERDICT_STALE "stale"        /* Routing failed; old tables stay. */
#define GL_VERDICT_FAILED "failed"      /* Routing failed; there are none. */
#define GL_VERDICT_OTHER "other-engine" /* Another engine routed. */
#define GL_VERDICT_WAITING "waiting"    /* Neither master nor standby. */
#define GL_VERDICT_STOPPED "stopped"    /* Never in a file: its lock is gone. */
#define GL_VERDICT_STALLED "stalled"    /* Nor this: its heartbeat is gone. */

#endif
