#include "state/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/parallel.h"
#include "base/util.h"
#include "route/route.h"

#define PREFIX "geolash"
#define SEPARATORS " \t\r\n,;\"'"

enum { LONGEST_QUOTE = 60, SECONDS_A_WEEK = 7 * 24 * 3600 };

static const struct setting {
    const char *name;
    size_t offset;
    unsigned least, most; /* Both 0 for the name of a file. */
} settings[] = {
    {PREFIX ".sls", offsetof(struct gl_options, sls), 1, GL_N_SLS},
    {PREFIX ".vls", offsetof(struct gl_options, vls), 1, GL_MAX_VLS},
    {PREFIX ".classes", offsetof(struct gl_options, classes), 1,
     GL_MAX_CLASSES},
    {PREFIX ".threads", offsetof(struct gl_options, threads), 1,
     GL_MAX_THREADS},
    {PREFIX ".detours", offsetof(struct gl_options, detours), 0, 1},
    {PREFIX ".no_audit", offsetof(struct gl_options, no_audit), 0, 1},
    {PREFIX ".no_bulk", offsetof(struct gl_options, no_bulk), 0, 1},
    {PREFIX ".drain", offsetof(struct gl_options, drain), 0, 0},
    {PREFIX ".traffic", offsetof(struct gl_options, traffic), 0, 0},
    {PREFIX ".flap_quiet", offsetof(struct gl_options, flap_quiet), 1,
     SECONDS_A_WEEK},
    {PREFIX ".keep_flapping", offsetof(struct gl_options, keep_flapping), 0, 1},
};

static const struct setting *find_setting(const char *name, size_t length)
{
    for (size_t i = 0; i < GL_COUNT(settings); i++)
        if (strlen(settings[i].name) == length &&
            strncasecmp(settings[i].name, name, length) == 0)
            return &settings[i];
    return NULL;
}

static bool take_value(const struct setting *setting, const char *text,
                       size_t length, void *field)
{
    unsigned long value = strtoul(text, NULL, 10);

    if (!setting->most && length <= GL_LONGEST_OPTION)
        *(char *)mempcpy(field, text, length) = '\0';
    else if (setting->most && strspn(text, "0123456789") == length &&
             value >= setting->least && value <= setting->most)
        *(unsigned *)field = (unsigned)value;
    else
        return false;
    return true;
}

static bool apply_word(const char *word, size_t length,
                       struct gl_options *options, struct gl_error *err)
{
    size_t name_length = strcspn(word, "=" SEPARATORS);
    const struct setting *setting = find_setting(word, name_length);
    int quoted = (int)GL_MIN(length, LONGEST_QUOTE);

    if (!setting)
        return gl_fail(err, GL_BAD_INPUT,
                       "unknown option '%.*s' is ignored; event_plugin_options "
                       "takes geolash.sls, .vls, .classes, .threads, .detours, "
                       ".no_audit, .no_bulk, .drain, .traffic, .flap_quiet and "
                       ".keep_flapping",
                       quoted, word);
    if (length > name_length + 1 &&
        take_value(setting, word + name_length + 1, length - name_length - 1,
                   (char *)options + setting->offset))
        return true;
    if (!setting->most)
        return gl_fail(err, GL_BAD_INPUT,
                       "malformed option '%.*s' is ignored; write %s=FILE, "
                       "without spaces and in at most %d bytes",
                       quoted, word, setting->name, GL_LONGEST_OPTION);
    return gl_fail(err, GL_BAD_INPUT,
                   "malformed option '%.*s' is ignored; write %s=N, without "
                   "spaces and with N from %u to %u",
                   quoted, word, setting->name, setting->least, setting->most);
}

struct gl_options gl_options_parse(const char *text, gl_complaint *complain,
                                   void *context)
{
    struct gl_options options = {0};

    for (const char *word = text ? text : ""; *word;) {
        size_t length = strcspn(word, SEPARATORS);
        struct gl_error err;

        if (strncasecmp(word, PREFIX, strlen(PREFIX)) == 0 &&
            !apply_word(word, length, &options, &err))
            complain(context, err.message);
        word += length;
        word += strspn(word, SEPARATORS);
    }
    return options;
}
