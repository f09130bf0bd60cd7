/* geolash's share of opensm.conf's event_plugin_options. */
#ifndef GL_STATE_OPTIONS_H
#define GL_STATE_OPTIONS_H

enum { GL_LONGEST_OPTION = 1023 };

/* Zero means the default in every field. */
struct gl_options {
    unsigned sls;      /* The most SLs for each class, 1 to 16. */
    unsigned vls;      /* The most VLs to use, 1 to 15. */
    unsigned classes;  /* 1 to 4. */
    unsigned threads;  /* 1 to GL_MAX_THREADS. */
    unsigned detours;  /* 0 or 1. */
    unsigned no_audit; /* 1 reads no table back while nothing is to do. */
    unsigned no_bulk;  /* 1 sends each SL2VL table in a packet of its own. */

    /* A cable that flaps is drained until it has been quiet for so many
     * seconds, unless 'keep_flapping' is 1. */
    unsigned flap_quiet, keep_flapping;

    char drain[GL_LONGEST_OPTION + 1],
        traffic[GL_LONGEST_OPTION + 1]; /* Files. */
};

/* Receives one sentence with a cause and a remedy. */
typedef void gl_complaint(void *context, const char *message);

/* Reads words such as "geolash.sls=1" from 'text', which may be NULL, and skips
 * those of other plugins.  A word that is unknown or malformed draws one
 * complaint and changes nothing.  Never allocates. */
struct gl_options gl_options_parse(const char *text, gl_complaint *complain,
                                   void *context);

#endif
