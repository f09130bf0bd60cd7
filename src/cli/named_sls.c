#include "cli/named_sls.h"

#include <string.h>

#include "cli/report.h"
#include "io/lines.h"

struct search {
    uint16_t sls;
    bool in_ulps;
};

static void note_sl(struct search *search, const char *at)
{
    uint64_t sl;

    if (gl_scan_integer(&at, &sl) && sl < GL_N_SLS)
        search->sls |= (uint16_t)(1U << sl);
}

/* "sl: 8" in a level, and "ipoib, pkey 0x1 : 2" in the section qos-ulps. */
static bool read_policy_line(void *context, const struct gl_line *line,
                             struct gl_error *err)
{
    struct search *search = context;
    char copy[GL_MAX_LINE + 1];
    const char *at = gl_copy_span(copy, line->text, strchrnul(line->text, '#'));

    (void)err;
    if (gl_scan_word(&at, "qos-ulps"))
        search->in_ulps = true;
    else if (gl_scan_word(&at, "end-qos-ulps"))
        search->in_ulps = false;
    else if (search->in_ulps && strchr(at, ':'))
        note_sl(search, strrchr(at, ':') + 1);
    else if (gl_scan_word(&at, "sl") && gl_scan_word(&at, ":"))
        note_sl(search, at);
    return true;
}

/* "storage=0x10, ipoib, sl=1 : ALL;".  A multicast group's SL is no path's. */
static bool read_partition_line(void *search, const struct gl_line *line,
                                struct gl_error *err)
{
    char copy[GL_MAX_LINE + 1];

    (void)err;
    gl_copy_span(copy, line->text, strchrnul(line->text, '#'));
    for (char *rest = copy, *word; (word = strsep(&rest, ",:;"));) {
        const char *at = word;

        if (gl_scan_word(&at, "mgid"))
            break;
        if (gl_scan_word(&at, "sl") && gl_scan_word(&at, "="))
            note_sl(search, at);
    }
    return true;
}

uint16_t named_sls(const json_t *settings)
{
    struct search search = {0};
    struct gl_error ignored;

    (void)gl_read_lines(text_at(settings, "qos_policy_file"), read_policy_line,
                        &search, &ignored);
    (void)gl_read_lines(text_at(settings, "partition_config_file"),
                        read_partition_line, &search, &ignored);
    return search.sls;
}
