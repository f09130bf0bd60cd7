#include "cli/ibdiag_conf.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/lines.h"

static const char usual_conf[] = "/etc/infiniband-diags/ibdiag.conf";

/* As in C, and in those tools: 0x is hex, and a leading 0 is octal. */
static bool parse_number(const char *text, uint64_t *value)
{
    char *end;

    *value = strtoull(text, &end, 0);
    return end != text &&
           (!*gl_skip_blanks(end) || *gl_skip_blanks(end) == '#');
}

static const char *value_of(const char *text, const char *name)
{
    return gl_scan_word(&text, name) && gl_scan_word(&text, "=")
               ? gl_skip_blanks(text)
               : NULL;
}

/* No message quotes a value, since it may be a key. */
static bool read_setting(void *context, const struct gl_line *line,
                         struct gl_error *err)
{
    struct access *access = context;
    uint64_t port = (uint64_t)access->port, timeout = access->timeout_ms;
    const struct {
        const char *name;
        uint64_t *value;
    } numbers[] = {{"Port", &port},
                   {"timeout", &timeout},
                   {"m_key", &access->m_key},
                   {"sa_key", &access->sa_key},
                   {NULL, NULL}};
    const char *value = value_of(line->text, "CA");

    if (value)
        (void)snprintf(access->adapter, sizeof(access->adapter), "%.*s",
                       (int)strcspn(value, " \t#"), value);
    if ((value = value_of(line->text, "MLX_EPI")))
        access->skips_fdr10 = !gl_scan_word(&value, "true");
    for (size_t i = 0; numbers[i].name; i++)
        if ((value = value_of(line->text, numbers[i].name)) &&
            !parse_number(value, numbers[i].value))
            return GL_FAIL_LINE(err, line,
                                "expected a number after %s=", numbers[i].name);
    access->port = (int)port;
    access->timeout_ms = (unsigned)timeout;
    return true;
}

/* Anything but a number asks for the key, which keeps it out of ps. */
static bool read_m_key(const char *given, uint64_t *key, struct gl_error *err)
{
    if (!given || parse_number(given, key))
        return true;

    const char *typed = isatty(STDIN_FILENO) ? getpass("M_Key: ") : NULL;

    return (typed && parse_number(typed, key)) ||
           gl_fail(err, GL_BAD_INPUT,
                   "the M_Key is not a number; give one such as 0x1234, or put "
                   "m_key= in %s",
                   usual_conf);
}

bool read_access(struct access *how, const struct arguments *arguments,
                 struct gl_error *err)
{
    const char *path = arguments->given[OPT_DIAG_CONFIG];

    if ((path || access(usual_conf, R_OK) == 0) &&
        !gl_read_lines(path ? path : usual_conf, read_setting, how, err))
        return false;
    if (arguments->given[OPT_CA])
        (void)snprintf(how->adapter, sizeof(how->adapter), "%s",
                       arguments->given[OPT_CA]);
    if (arguments->given[OPT_PORT])
        how->port = (int)arguments->number[OPT_PORT];
    return read_m_key(arguments->given[OPT_M_KEY], &how->m_key, err);
}
