/* What is installed, learnt without starting a subnet manager. */
#ifndef CLI_INSTALLATION_H
#define CLI_INSTALLATION_H

#include <limits.h>

#include "base/error.h"

#define PLUGIN_FILE "libgeolash.so"

enum { VERSION_SIZE = 128 };

/* The version string of 'opensm', such as "OpenSM 3.3.23". */
bool find_opensm_version(const char *opensm, char version[VERSION_SIZE],
                         struct gl_error *err);

/* The plugin that 'opensm' would load, if all its symbols would resolve. */
bool find_plugin(const char *opensm, char path[PATH_MAX], struct gl_error *err);

/* The version string that the plugin at 'path' was built for. */
bool find_plugin_version(const char *path, char version[VERSION_SIZE],
                         struct gl_error *err);

#endif
