#include "state/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/parallel.h"
#include "base/util.h"
#include "route/route.h"

#define PREFIX "geolash"
#define SEPARATORS " \t\r\n,;\"'"

enum { LONGEST_QUOTE = 60 };

static const struct setting {
    const char *name;
    size_t offset;
    unsigned least, most;
} settings[] = {
    {PREFIX ".sls", offsetof(struct gl_options, sls), 1, GL_N_SLS},
    {PREFIX ".classes", offsetof(struct gl_options, classes), 1,
     GL_MAX_CLASSES},
    {PREFIX ".threads", offsetof(struct gl_options, threads), 1,
     GL_MAX_THREADS},
    {PREFIX ".detours", offsetof(struct gl_options, detours), 0, 1},
};

static const struct setting *find_setting(const char *name, size_t length)
{
    for (size_t i = 0; i < GL_COUNT(settings); i++)
        if (strlen(settings[i].name) == length &&
            strncasecmp(settings[i].name, name, length) == 0)
            return &settings[i];
    return NULL;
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
                       "takes geolash.sls, geolash.classes, geolash.threads "
                       "and geolash.detours",
                       quoted, word);
    if (length > name_length + 1) {
        const char *digits = word + name_length + 1;
        unsigned long value = strtoul(digits, NULL, 10);

        if (digits + strspn(digits, "0123456789") == word + length &&
            value >= setting->least && value <= setting->most) {
            *(unsigned *)((char *)options + setting->offset) = (unsigned)value;
            return true;
        }
    }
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
