/* The syntax of each of a site's files. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "model/fabric.h"
#include "state/site_files.h"

enum { MAX_HOP_WEIGHT = 255, SHOWN_BYTES = 24 };

static const char separators[] = " \t,;";

/* What one file lists.  The arrays have room for all that it could. */
struct lists {
    uint64_t *guids;
    struct gl_part *parts;
    struct gl_job *jobs;
    float *rates;
    uint32_t n_guids, n_parts, n_jobs, n_rates;
    char *comment; /* Of the line at hand, after its #. */
};

/* Adds nothing if it fails. */
typedef bool line_parser(struct lists *lists, const struct gl_line *line,
                         struct gl_error *err);

static const char *next_word(const char *text)
{
    return text + strspn(text, separators);
}

static bool ends_word(const char *text)
{
    return !*text || strchr(separators, *text);
}

/* The message goes to logs and terminals, so it quotes plain ASCII only. */
static bool fail_word(struct gl_error *err, const struct gl_line *line,
                      const char *word, const char *expected)
{
    char shown[SHOWN_BYTES + 1] = "";

    for (size_t i = 0; i < SHOWN_BYTES && !ends_word(word + i); i++)
        shown[i] = (char)(word[i] > ' ' && word[i] <= '~' ? word[i] : '?');
    if (!*shown)
        return GL_FAIL_LINE(err, line, "the line ends early; add %s", expected);
    return GL_FAIL_LINE(err, line, "cannot use \"%s\"; write %s", shown,
                        expected);
}

/* These move '*text' to the next word. */

static bool take_guid(const char **text, uint64_t *guid,
                      const struct gl_line *line, struct gl_error *err)
{
    const char *at = *text;

    if (!gl_scan_evident_guid(&at, guid) || !ends_word(at) || !*guid)
        return fail_word(err, line, *text, "a GUID such as 0x0002c90300001234");
    *text = next_word(at);
    return true;
}

/* OpenSM reads numbers as C does: 0x is hex, and a leading 0 is octal. */
static bool take_number(const char **text, int base, uint64_t limit,
                        uint64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoull(*text, &end, base);
    if (!isdigit((unsigned char)**text) || errno || !ends_word(end) ||
        !*value || *value > limit)
        return false;
    *text = next_word(end);
    return true;
}

static bool take_opensm_guid(const char **text, uint64_t *guid,
                             const struct gl_line *line, struct gl_error *err)
{
    return take_number(text, 0, UINT64_MAX, guid) ||
           fail_word(err, line, *text, "a GUID that starts with 0x");
}

static bool take_port(const char **text, int base, struct gl_part *part,
                      const struct gl_line *line, struct gl_error *err)
{
    uint64_t port;

    if (!take_number(text, base, GL_MAX_PORTS, &port))
        return fail_word(err, line, *text, "a port from 1 to 254");
    part->port = (uint8_t)port;
    return true;
}

static bool parse_drain(struct lists *lists, const struct gl_line *line,
                        struct gl_error *err)
{
    const char *at = line->text;
    struct gl_part part = {0};

    if (!take_guid(&at, &part.guid, line, err) ||
        (*at && !take_port(&at, 10, &part, line, err)))
        return false;
    if (*at)
        return fail_word(err, line, at, "one part a line, and # before a note");
    lists->parts[lists->n_parts++] = part;
    return true;
}

static bool take_keyword(const char **text, const char *keyword)
{
    size_t length = strlen(keyword);

    if (strncasecmp(*text, keyword, length) != 0 || !ends_word(*text + length))
        return false;
    *text = next_word(*text + length);
    return true;
}

static bool take_rate(const char **text, float *rate,
                      const struct gl_line *line, struct gl_error *err)
{
    const char *digits_end = *text + strspn(*text, "0123456789.eE-");
    char *end;

    *rate = strtof(*text, &end);
    if (end != digits_end || !ends_word(end) || *rate <= 0 || *rate > 1)
        return fail_word(err, line, *text,
                         "a share of the link rate above 0 and up to 1, such "
                         "as 0.5");
    *text = next_word(end);
    return true;
}

/* Cuts the ID out of "job ID ...".  Other comments, such as "job of Ann", name
 * none: an ID starts with a digit. */
static const char *cut_job_id(char *comment)
{
    const char *at = next_word(gl_tidy_line(comment));

    if (!take_keyword(&at, "job") || !isdigit((unsigned char)*at))
        return NULL;

    char *id = comment + (at - comment), *end = id + strspn(id, "0123456789_+");

    if (!ends_word(end))
        return NULL;
    *end = '\0';
    return id;
}

bool gl_is_learned_line(const char *line)
{
    return strstr(line, GL_LEARNED_TAG) != NULL;
}

static bool parse_job(struct lists *lists, const struct gl_line *line,
                      struct gl_error *err)
{
    const char *at = line->text;
    uint64_t *guids = lists->guids + lists->n_guids;
    float *rates = lists->rates + lists->n_rates;
    struct gl_job job = {.kind = GL_JOB_RING, .ports.guids = guids};
    uint32_t n_rates = 0;

    if (take_keyword(&at, "all"))
        job.kind = GL_JOB_ALL;
    else if (take_keyword(&at, "flows"))
        job.kind = GL_JOB_FLOWS;
    else if (!take_keyword(&at, "ring"))
        return fail_word(err, line, at,
                         "ring, all or flows, and then port GUIDs");
    do {
        if (!take_guid(&at, &guids[job.ports.count++], line, err))
            return false;
        if (job.kind == GL_JOB_FLOWS &&
            (!take_guid(&at, &guids[job.ports.count++], line, err) ||
             !take_rate(&at, &rates[n_rates++], line, err)))
            return false;
    } while (*at);
    job.rates = n_rates ? rates : NULL;
    job.is_learned = n_rates && gl_is_learned_line(lists->comment);
    job.id = cut_job_id(lists->comment);
    lists->n_guids += job.ports.count;
    lists->n_rates += n_rates;
    lists->jobs[lists->n_jobs++] = job;
    return true;
}

/* In its own files, OpenSM ignores what follows the fields that it needs. */

static bool parse_guid(struct lists *lists, const struct gl_line *line,
                       struct gl_error *err)
{
    const char *at = line->text;

    if (!take_opensm_guid(&at, &lists->guids[lists->n_guids], line, err))
        return false;
    lists->n_guids++;
    return true;
}

static bool parse_ignored_port(struct lists *lists, const struct gl_line *line,
                               struct gl_error *err)
{
    const char *at = line->text;
    struct gl_part part = {0};

    if (!take_opensm_guid(&at, &part.guid, line, err) ||
        !take_port(&at, 0, &part, line, err))
        return false;
    lists->parts[lists->n_parts++] = part;
    return true;
}

static void forget_part(struct lists *lists, struct gl_part part)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < lists->n_parts; i++)
        if (lists->parts[i].guid != part.guid ||
            lists->parts[i].port != part.port)
            lists->parts[kept++] = lists->parts[i];
    lists->n_parts = kept;
}

static bool parse_hop_weight(struct lists *lists, const struct gl_line *line,
                             struct gl_error *err)
{
    const char *at = line->text;
    struct gl_part part = {0};
    uint64_t weight;

    if (!take_opensm_guid(&at, &part.guid, line, err) ||
        !take_port(&at, 0, &part, line, err))
        return false;
    if (!take_number(&at, 0, MAX_HOP_WEIGHT, &weight))
        return fail_word(err, line, at, "a weight from 1 to 255");
    if (weight > 1)
        lists->parts[lists->n_parts++] = part;
    else
        forget_part(lists, part); /* A port's last line counts. */
    return true;
}

static line_parser *const parsers[GL_N_SITE_FILES] = {
    [GL_DRAIN_FILE] = parse_drain,
    [GL_TRAFFIC_FILE] = parse_job,
    [GL_CN_GUID_FILE] = parse_guid,
    [GL_IO_GUID_FILE] = parse_guid,
    [GL_ROOT_GUID_FILE] = parse_guid,
    [GL_GUID_ROUTING_ORDER_FILE] = parse_guid,
    [GL_HOP_WEIGHTS_FILE] = parse_hop_weight,
    [GL_PORT_PROF_IGNORE_FILE] = parse_ignored_port,
};

/* Ends the line at '*text' before its comment, and moves on to the next. */
static const char *cut_line(char **text, char **comment)
{
    char *start = *text, *end = start + strcspn(start, "\r\n");
    size_t returns = strspn(end, "\r");

    /* A terminal's log may have several CRs before each LF. */
    *text = end[returns] == '\n' ? end + returns + 1 : end + (returns > 0);
    *end = '\0';
    *comment = start + strcspn(start, "#");
    if (**comment)
        *(*comment)++ = '\0';
    return next_word(gl_tidy_line(start));
}

static struct lists parse_file(const struct gl_site_text *file,
                               enum gl_site_file kind, gl_complaint *complain,
                               void *context, struct gl_arena *scratch)
{
    const char *whole = file->text ? file->text : "";
    size_t size = strlen(whole) + 1, most_words = size / 2 + 1;
    char *text = GL_COPY(scratch, size, whole);
    struct gl_line line = {.source = file->path};
    struct lists lists = {
        .guids = GL_NEW(scratch, most_words, uint64_t),
        .parts = GL_NEW(scratch, most_words, struct gl_part),
        .jobs = GL_NEW(scratch, most_words, struct gl_job),
        .rates = GL_NEW(scratch, most_words, float),
    };

    while (!scratch->failed && *text) {
        struct gl_error flaw;

        line.number++;
        line.text = cut_line(&text, &lists.comment);
        if (*line.text && !parsers[kind](&lists, &line, &flaw))
            complain(context, flaw.message);
    }
    return lists;
}

static struct gl_guids keep_guids(const struct lists *lists,
                                  struct gl_arena *arena)
{
    return (struct gl_guids){GL_COPY(arena, lists->n_guids, lists->guids),
                             lists->n_guids};
}

static struct gl_parts keep_parts(const struct lists *first,
                                  const struct lists *second,
                                  struct gl_arena *arena)
{
    uint32_t count = first->n_parts + second->n_parts;
    struct gl_part *parts = GL_NEW(arena, count, struct gl_part);

    for (uint32_t i = 0; parts && i < count; i++)
        parts[i] = i < first->n_parts ? first->parts[i]
                                      : second->parts[i - first->n_parts];
    return (struct gl_parts){parts, count};
}

static const struct gl_job *keep_jobs(const struct lists *lists,
                                      struct gl_arena *arena)
{
    struct gl_job *jobs = GL_COPY(arena, lists->n_jobs, lists->jobs);

    for (uint32_t i = 0; jobs && i < lists->n_jobs; i++)
        gl_keep_job(&jobs[i], arena);
    return jobs;
}

static const struct gl_site *keep_site(const struct lists *of,
                                       struct gl_arena *arena)
{
    const struct lists nothing = {0};
    const struct gl_site site = {
        .drained =
            keep_parts(&of[GL_DRAIN_FILE], &of[GL_HOP_WEIGHTS_FILE], arena),
        .compute = keep_guids(&of[GL_CN_GUID_FILE], arena),
        .storage = keep_guids(&of[GL_IO_GUID_FILE], arena),
        .host_order = keep_guids(&of[GL_GUID_ROUTING_ORDER_FILE], arena),
        .roots = keep_guids(&of[GL_ROOT_GUID_FILE], arena),
        .unprofiled =
            keep_parts(&of[GL_PORT_PROF_IGNORE_FILE], &nothing, arena),
        .jobs = keep_jobs(&of[GL_TRAFFIC_FILE], arena),
        .n_jobs = of[GL_TRAFFIC_FILE].n_jobs,
    };

    return arena->failed ? NULL : GL_COPY(arena, 1, &site);
}

const struct gl_site *gl_site_parse(const struct gl_site_files *files,
                                    gl_complaint *complain, void *context,
                                    struct gl_arena *arena,
                                    struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct lists lists[GL_N_SITE_FILES];

    for (unsigned kind = 0; kind < GL_N_SITE_FILES; kind++)
        lists[kind] =
            parse_file(&files->texts[kind], kind, complain, context, &scratch);
    gl_supersede_lines(lists[GL_TRAFFIC_FILE].jobs,
                       lists[GL_TRAFFIC_FILE].n_jobs, &scratch);

    const struct gl_site *site =
        scratch.failed ? NULL : keep_site(lists, arena);

    gl_arena_release(&scratch);
    if (!site)
        (void)gl_fail_memory(err, "the site's files");
    return site;
}
