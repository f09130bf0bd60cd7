/* What the options, and the opensm.conf that they name, say of a site. */
#ifndef CLI_SITE_H
#define CLI_SITE_H

#include <limits.h>

#include "cli/arguments.h"
#include "state/site_files.h"
#include "state/site_qos.h"

/* Zero-initialise; site_release() is due even after a failure. */
struct site {
    struct gl_route_options
        options;  /* 'vls' is the most that links may have. */
    unsigned lmc; /* Or GL_KEEP_LMC. */
    struct gl_site_qos qos;
    const char *name_map;
    const char *paths[GL_N_SITE_FILES];
    char defaults[GL_N_SITE_FILES][PATH_MAX]; /* Of those that have one. */
    struct gl_site_files files;
    json_t *settings;          /* Of opensm.conf; NULL without one. */
    struct gl_options own;     /* Its event_plugin_options. */
    size_t n_setting_warnings; /* Those after them are about files. */
    struct gl_arena memory;
};

/* Options override opensm.conf.  A file that an option names must be readable;
 * other trouble goes to the report's warnings, as the plugin logs it. */
bool site_read(struct site *site, const struct arguments *arguments,
               json_t *report, struct gl_error *err);
void site_release(struct site *site);

/* Without -F, gives 'arguments' this host's opensm.conf in 'path', or an empty
 * one, so that the site's files are those that the plugin follows here. */
void assume_local_conf(struct arguments *arguments, char path[PATH_MAX]);

/* Fails if a file is the default one, and this host runs no subnet manager. */
bool site_file_has_a_place(const struct site *site, enum gl_site_file kind,
                           struct gl_error *err);

#endif
