#include "cli/opensm_conf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"

enum { OPENSM_LINE_SIZE = 1023 };

static void read_setting(char *line, json_t *settings)
{
    char *rest = NULL;

    *strchrnul(line, '#') = '\0';

    const char *key = strtok_r(line, " \t\n", &rest);

    if (!key)
        return;

    json_t *trimmed = text("%s", rest);
    const char *value = json_string_value(trimmed);
    size_t length = json_string_length(trimmed);
    size_t quotes =
        length > 1 && strchr("\"'", value[0]) && value[length - 1] == value[0];

    if (!length || strcmp(value, "(null)") == 0)
        (void)json_object_del(settings, key);
    else
        put(settings, key, json_stringn(value + quotes, length - 2 * quotes));
    json_decref(trimmed);
}

/* Not with gl_read_lines(): OpenSM forgives neither gzip nor a BOM. */
bool read_opensm_conf(const char *path, json_t *settings, struct gl_error *err)
{
    FILE *file = fopen(path, "r");
    char line[OPENSM_LINE_SIZE];

    while (file && fgets(line, sizeof(line), file)) {
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        read_setting(line, settings);
    }

    bool ok = (file && !ferror(file)) ||
              gl_fail(err, GL_BAD_INPUT,
                      "%s: %s; name OpenSM's configuration with -F", path,
                      strerror(errno));

    if (file)
        (void)fclose(file);
    return ok;
}

bool setting_is_on(const json_t *settings, const char *key)
{
    return strcmp(text_at(settings, key), "TRUE") == 0;
}

unsigned long setting_number(const json_t *settings, const char *key,
                             unsigned long fallback)
{
    const char *value = text_at(settings, key);

    return *value ? strtoul(value, NULL, 0) : fallback;
}

unsigned setting_vls(const json_t *settings)
{
    unsigned long code = setting_number(settings, "max_op_vls", 5);

    return code >= 1 && code < 5 ? 1U << (code - 1) : GL_MAX_VLS;
}

const char *cache_directory(void)
{
    const char *directory = getenv("OSM_CACHE_DIR");

    return directory && *directory ? directory : "/var/cache/opensm";
}
