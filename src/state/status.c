#include "state/status.h"

#include <inttypes.h>

#include "state/replace.h"

/* The length of the UTF-8 character at 'text', or 0 if it is malformed. */
static unsigned character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned length = (unsigned)__builtin_clz(~((uint32_t)text[0] << 24));
    uint32_t code;

    if (length == 0)
        return 1;
    if (length == 1 || length > 4)
        return 0;
    code = text[0] & (0x7fU >> length);
    for (unsigned i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    if (code < least[length] || code > 0x10ffff || code >> 11 == 0xd800 >> 11)
        return 0;
    return length;
}

static void put_string(FILE *file, const char *text)
{
    (void)fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        unsigned length = character_length(at);

        if (length == 0)
            (void)fputs("\\ufffd", file);
        else if (*at < ' ' || *at == '"' || *at == '\\')
            (void)fprintf(file, "\\u%04x", *at);
        else
            (void)fwrite(at, 1, length, file);
        at += length ? length : 1;
    }
    (void)fputc('"', file);
}

static void put_text_member(FILE *file, const char *key, const char *text)
{
    (void)fprintf(file, "  \"%s\": ", key);
    if (text)
        put_string(file, text);
    else
        (void)fputs("null", file);
    (void)fputs(",\n", file);
}

static void put_tables(FILE *file, const struct gl_status_tables *tables)
{
    put_text_member(file, "shape", tables->shape);
    put_text_member(file, "plan", tables->plan);
    put_text_member(file, "state_file", tables->state_file);
    (void)fprintf(file,
                  "  \"switches\": %u,\n  \"end_ports\": %u,\n"
                  "  \"links\": %u,\n  \"sls\": %u,\n  \"vls\": %u,\n"
                  "  \"vls_available\": %u,\n  \"stretch\": %.4f,\n"
                  "  \"seconds\": %.4f,\n  \"safe_on_sl0\": %s,\n",
                  tables->switches, tables->end_ports, tables->links,
                  tables->sls, tables->vls, tables->vls_available,
                  tables->stretch, tables->seconds,
                  tables->safe_on_sl0 ? "true" : "false");
}

static void put_cable_end(FILE *file, const struct gl_cable_end *end)
{
    (void)fprintf(file, "{\"guid\": \"0x%016" PRIx64 "\", ", end->guid);
    if (end->port)
        (void)fprintf(file, "\"port\": %u, ", end->port);
    else
        (void)fputs("\"port\": null, ", file);
    (void)fputs("\"description\": ", file);
    put_string(file, end->description);
    (void)fputc('}', file);
}

static void put_report(FILE *file, const void *content)
{
    const struct gl_status_report *report = content;

    (void)fprintf(file,
                  "{\n  \"version\": %d,\n  \"time\": %" PRId64 ",\n"
                  "  \"sm_port\": \"0x%016" PRIx64 "\",\n",
                  GL_STATUS_VERSION, report->time, report->sm_port);
    put_text_member(file, "verdict", report->verdict);
    put_text_member(file, "error", report->error);
    if (report->tables)
        put_tables(file, report->tables);
    (void)fputs("  \"warnings\": [", file);
    for (size_t i = 0; i < report->n_warnings; i++) {
        (void)fputs(i ? ",\n    " : "\n    ", file);
        put_string(file, report->warnings[i]);
    }
    (void)fputs("],\n  \"missing_links\": [", file);
    for (size_t i = 0; i < report->n_missing_links; i++) {
        (void)fputs(i ? ",\n    {\"from\": " : "\n    {\"from\": ", file);
        put_cable_end(file, &report->missing_links[i].ends[0]);
        (void)fputs(", \"to\": ", file);
        put_cable_end(file, &report->missing_links[i].ends[1]);
        (void)fputc('}', file);
    }
    (void)fputs("]\n}\n", file);
}

bool gl_status_write(const char *directory,
                     const struct gl_status_report *report,
                     struct gl_error *err)
{
    char name[64];
    struct gl_replacement target = {directory, name, report->sm_port,
                                    .durable = false};

    (void)snprintf(name, sizeof(name),
                   GL_STATUS_PREFIX "%016" PRIx64 GL_STATUS_SUFFIX,
                   report->sm_port);
    return gl_replace_file(&target, put_report, report, err);
}
