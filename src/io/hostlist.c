#include "io/hostlist.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"

static const char separators[] = ", \t\r\n";

struct expansion {
    const char *list, *end; /* The second is where the current host ends. */
    gl_host_visitor *visit;
    void *context;
    struct gl_error *err;
    unsigned n_hosts;
    char name[GL_MAX_HOST_NAME + 1];
};

static bool refuse(const struct expansion *job, const char *cause)
{
    return gl_fail(
        job->err, GL_BAD_INPUT,
        "the host list \"%.60s\" %s; write one such as node[001-016,020]",
        job->list, cause);
}

static bool scan_index(const char **text, uint64_t *value)
{
    return isdigit((unsigned char)**text) && gl_scan_decimal(text, value) &&
           *value < UINT64_MAX;
}

static bool expand_from(struct expansion *job, const char *at, size_t length);

/* The first number's digits set the width of all. */
static bool expand_range(struct expansion *job, const char **text,
                         const char *rest, size_t length)
{
    const char *start = *text;
    size_t room = sizeof(job->name) - length;
    uint64_t first, last;

    if (!scan_index(text, &first))
        return refuse(job, "lacks a number in its brackets");

    int width = (int)(*text - start);

    last = first;
    if (gl_scan_word(text, "-") && (!scan_index(text, &last) || last < first))
        return refuse(job, "has a range that does not go up");
    for (uint64_t index = first; index <= last; index++) {
        size_t digits = (size_t)snprintf(job->name + length, room, "%0*" PRIu64,
                                         width, index);

        if (digits >= room)
            return refuse(job, "has a name of more than 255 bytes");
        if (!expand_from(job, rest, length + digits))
            return false;
    }
    return true;
}

/* Each level adds to the name, so its limit bounds the depth. */
static bool expand_from(struct expansion *job, const char *at, size_t length)
{
    size_t plain = strcspn(at, "[], \t\r\n");

    if (length + plain > GL_MAX_HOST_NAME)
        return refuse(job, "has a name of more than 255 bytes");
    *(char *)mempcpy(job->name + length, at, plain) = '\0';
    at += plain;
    if (*at != '[' && *at != ']') {
        if (++job->n_hosts > GL_MAX_LISTED_HOSTS)
            return refuse(job, "passes the limit of 65,536 hosts");
        job->end = at;
        job->visit(job->context, job->name);
        return true;
    }

    const char *close = strchr(at + 1, ']');

    if (*at == ']' || !close)
        return refuse(job, "has an unpaired bracket, or is cut short");
    do {
        at++;
        if (!expand_range(job, &at, close + 1, length + plain))
            return false;
    } while (*at == ',');
    return at == close || refuse(job, "has more than numbers in its brackets");
}

bool gl_expand_hosts(const char *list, gl_host_visitor *visit, void *context,
                     struct gl_error *err)
{
    struct expansion job = {.list = list,
                            .end = list,
                            .visit = visit,
                            .context = context,
                            .err = err};

    for (const char *at; *(at = job.end + strspn(job.end, separators));)
        if (!expand_from(&job, at, 0))
            return false;
    return true;
}

/* Where the digits at the end start, of which a range takes up to nine. */
static int stem_length(const char *name)
{
    int length = (int)strlen(name), stem = length;

    while (stem && length - stem < 9 && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return stem;
}

static bool counts_on(const char *before, const char *name)
{
    int stem = stem_length(before);

    return stem && before[stem] && strlen(name) == strlen(before) &&
           stem_length(name) == stem &&
           strncmp(before, name, (size_t)stem) == 0 &&
           strtoul(name + stem, NULL, 10) ==
               strtoul(before + stem, NULL, 10) + 1;
}

void gl_write_hosts(FILE *file, const char *const *names, size_t count)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        int stem = stem_length(names[first]);

        while (last + 1 < count && counts_on(names[last], names[last + 1]))
            last++;
        (void)fputs(first ? "," : "", file);
        if (last == first)
            (void)fputs(names[first], file);
        else
            (void)fprintf(file, "%.*s[%s-%s]", stem, names[first],
                          names[first] + stem, names[last] + stem);
    }
}
