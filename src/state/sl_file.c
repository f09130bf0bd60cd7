#include "state/sl_file.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "GEOLASH\n"

/* Format 1 lacks the last two tables. */
enum { FORMAT = 2, N_TABLES = 6, N_TABLES_OF_FORMAT_1 = 4 };
enum { SAFE_ON_ANY_SL = 1, KEEP_ANY_SL = 2 };

/* As on disk, with big-endian numbers. */
struct header {
    char magic[8];
    uint32_t version, n_switches;
    uint8_t fold, n_classes, flags, unused;
};

/* The byte arrays that follow the GUIDs. */
struct tables {
    struct {
        uint8_t *bytes;
        size_t size;
    } at[N_TABLES];
};

static struct tables tables_of(const struct gl_history *history)
{
    size_t n = history->n_switches;

    return (struct tables){{{history->sls, n * n},
                            {history->ports, n * n},
                            {history->multicast_ports, n},
                            {history->axes, n * GL_PORT_SLOTS},
                            {history->n_ports, n},
                            {history->lanes, history->first_lane[n]}}};
}

static unsigned count_tables(uint32_t format)
{
    return format == 1 ? N_TABLES_OF_FORMAT_1 : N_TABLES;
}

/* Of the parts that all formats have. */
static uint64_t least_size(uint64_t n_switches)
{
    return sizeof(struct header) + 2 * n_switches * n_switches +
           n_switches * (sizeof(uint64_t) + 1 + GL_PORT_SLOTS) +
           sizeof(uint64_t);
}

/* Sums bytes with 64-bit FNV-1a, and writes them if there is a file. */
struct sink {
    FILE *file;
    uint64_t sum;
};

static void emit(struct sink *sink, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint64_t sum = sink->sum;

    for (size_t i = 0; i < size; i++)
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    sink->sum = sum;
    if (sink->file)
        (void)fwrite(data, 1, size, sink->file);
}

static uint64_t emit_state(FILE *file, const struct gl_sl_state *state,
                           uint32_t format)
{
    const struct gl_history *history = state->history;
    struct tables tables = tables_of(history);
    struct sink sink = {file, UINT64_C(0xcbf29ce484222325)};
    struct header header = {
        .version = htobe32(format),
        .n_switches = htobe32(history->n_switches),
        .fold = (uint8_t)history->fold,
        .n_classes = history->n_classes,
        .flags = (uint8_t)((history->safe_on_any_sl ? SAFE_ON_ANY_SL : 0) |
                           (state->keep_any_sl ? KEEP_ANY_SL : 0)),
    };

    memcpy(header.magic, MAGIC, sizeof(header.magic));
    emit(&sink, &header, sizeof(header));
    for (uint32_t sw = 0; sw < history->n_switches; sw++) {
        uint64_t guid = htobe64(history->guids[sw]);

        emit(&sink, &guid, sizeof(guid));
    }
    for (unsigned i = 0; i < count_tables(format); i++)
        emit(&sink, tables.at[i].bytes, tables.at[i].size);
    return sink.sum;
}

uint64_t gl_sl_file_checksum(const struct gl_sl_state *state)
{
    return emit_state(NULL, state, FORMAT);
}

void gl_sl_file_write(FILE *file, const struct gl_sl_state *state)
{
    uint64_t checksum = htobe64(emit_state(file, state, FORMAT));

    (void)fwrite(&checksum, sizeof(checksum), 1, file);
}

static bool read_bytes(FILE *file, void *bytes, size_t size,
                       struct gl_error *err)
{
    return fread(bytes, 1, size, file) == size ||
           gl_fail(err, GL_BAD_INPUT,
                   ferror(file) ? "cannot be read" : "is truncated");
}

/* Comes before each allocation, so that a damaged count causes none. */
static bool has_bytes(FILE *file, uint64_t count, struct gl_error *err)
{
    struct stat facts;

    if (fstat(fileno(file), &facts) != 0)
        return gl_fail(err, GL_BAD_INPUT, "cannot be read");
    return (uint64_t)(facts.st_size - ftello(file)) >= count ||
           gl_fail(err, GL_BAD_INPUT, "is truncated");
}

static bool read_header(FILE *file, struct header *header, struct gl_error *err)
{
    if (!read_bytes(file, header, sizeof(*header), err))
        return false;
    header->version = be32toh(header->version);
    header->n_switches = be32toh(header->n_switches);
    if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
        return gl_fail(err, GL_BAD_INPUT, "is not an SL file");
    if (header->version > FORMAT)
        return gl_fail(err, GL_BAD_INPUT,
                       "is from a newer geolash (format %u; this one reads %u)",
                       header->version, FORMAT);
    if (header->version < 1 || header->n_switches > INT32_MAX ||
        header->flags > (SAFE_ON_ANY_SL | KEEP_ANY_SL) || header->unused)
        return gl_fail(err, GL_BAD_INPUT, "is corrupt (bad header)");
    return has_bytes(file, least_size(header->n_switches) - sizeof(*header),
                     err);
}

/* The promises of model/history.h, which the router relies on. */
static bool is_consistent(const struct gl_history *history)
{
    size_t n = history->n_switches;

    for (size_t a = 0; a < n; a++) {
        if (a > 0 && history->guids[a - 1] >= history->guids[a])
            return false;
        for (size_t b = 0; b <= a; b++) {
            uint8_t sl = history->sls[a * n + b];

            if (sl != history->sls[b * n + a] ||
                (sl >= GL_N_SLS && sl != GL_NO_SL))
                return false;
        }
    }
    for (size_t i = 0; i < n * GL_PORT_SLOTS; i++)
        if (history->axes[i] >= GL_MAX_AXES && history->axes[i] != GL_NO_AXIS)
            return false;
    return gl_history_count_lanes(history) <= GL_MAX_VLS &&
           history->fold <= GL_FOLD_BY_TURN && history->n_classes >= 1 &&
           history->n_classes <= GL_MAX_VLS;
}

static bool read_lanes(FILE *file, struct gl_history *history,
                       struct gl_error *err)
{
    uint64_t size = 0;

    if (!read_bytes(file, history->n_ports, history->n_switches, err))
        return false;
    for (uint32_t sw = 0; sw < history->n_switches; sw++)
        size += (uint64_t)history->n_ports[sw] * history->n_ports[sw];
    return has_bytes(file, size, err) && gl_history_add_lanes(history, err) &&
           read_bytes(file, history->lanes, size, err);
}

static bool read_body(FILE *file, const struct gl_sl_state *state,
                      uint32_t format, struct gl_error *err)
{
    struct gl_history *history = state->history;
    struct tables tables = tables_of(history);
    uint64_t checksum;

    if (!read_bytes(file, history->guids,
                    history->n_switches * sizeof(uint64_t), err))
        return false;
    for (uint32_t sw = 0; sw < history->n_switches; sw++)
        history->guids[sw] = be64toh(history->guids[sw]);
    for (unsigned i = 0; i < N_TABLES_OF_FORMAT_1; i++)
        if (!read_bytes(file, tables.at[i].bytes, tables.at[i].size, err))
            return false;
    if ((format > 1 && !read_lanes(file, history, err)) ||
        !read_bytes(file, &checksum, sizeof(checksum), err))
        return false;
    if (getc(file) != EOF)
        return gl_fail(err, GL_BAD_INPUT, "is corrupt (too long)");
    if (be64toh(checksum) != emit_state(NULL, state, format))
        return gl_fail(err, GL_BAD_INPUT, "is corrupt (wrong checksum)");
    return is_consistent(history) ||
           gl_fail(err, GL_BAD_INPUT, "is corrupt (impossible values)");
}

bool gl_sl_file_read(FILE *file, struct gl_sl_state *state,
                     struct gl_error *err)
{
    struct header header;
    struct gl_sl_state found;

    if (!read_header(file, &header, err))
        return false;
    found.history = gl_history_create(header.n_switches, err);
    if (!found.history)
        return false;
    found.history->fold = (enum gl_fold)header.fold;
    found.history->n_classes = header.n_classes;
    found.history->safe_on_any_sl = header.flags & SAFE_ON_ANY_SL;
    found.keep_any_sl = header.flags & KEEP_ANY_SL;
    if (!read_body(file, &found, header.version, err)) {
        gl_history_free(found.history);
        return false;
    }
    *state = found;
    return true;
}
