/* What is installed, learnt without starting a subnet manager. */
#ifndef CLI_INSTALLATION_H
#define CLI_INSTALLATION_H

#include <limits.h>

#include "base/error.h"

#define PLUGIN_FILE "libgeolash.so"

enum { VERSION_SIZE = 128 };

/* Sets the version string of '*opensm', such as "OpenSM 3.3.23".  If that is
 * NULL, it becomes the one that is installed. */
bool find_opensm(const char **opensm, char version[VERSION_SIZE],
                 struct gl_error *err);

/* The file that 'opensm' reads unless it is given one.  Debian's and Red Hat's
 * differ. */
bool find_opensm_conf(const char *opensm, char path[PATH_MAX],
                      struct gl_error *err);

/* The plugin that 'opensm' would load, if all its symbols would resolve. */
bool find_plugin(const char *opensm, char path[PATH_MAX], struct gl_error *err);

/* The version string that the plugin at 'path' was built for. */
bool find_plugin_version(const char *path, char version[VERSION_SIZE],
                         struct gl_error *err);

#endif
