/* geolash status --accept: what is lost or slower now is to count as normal. */
#ifndef COMMANDS_ACCEPT_H
#define COMMANDS_ACCEPT_H

#include <jansson.h>

#include "base/error.h"

/* Has the subnet manager that wrote 'status' forget its list of parts, and
 * waits until its status file shows that.  A standby has nothing to forget. */
bool accept_present_state(const json_t *status, const char *path,
                          struct gl_error *err);

#endif
