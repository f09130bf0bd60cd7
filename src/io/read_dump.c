/* Finds the files of a dump directory. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "dump_files.h"

struct dump_file {
    char path[PATH_MAX];
    const char *name;
    struct timespec written;
};

static bool find_named(const char *directory, const char *name,
                       struct dump_file *file)
{
    for (int packed = 0; packed < 2; packed++) {
        struct stat status;

        (void)snprintf(file->path, sizeof(file->path), "%s/%s%s", directory,
                       name, packed ? ".gz" : "");
        if (stat(file->path, &status) == 0) {
            file->name = name;
            file->written = status.st_mtim;
            return true;
        }
    }
    return false;
}

/* What OpenSM calls each file, and then ibdiagnet and ibdmchk. */
static const char *const spellings[][5] = {
    {GL_SUBNET_FILE, "ibdiagnet2.lst", "ibdiagnet.lst", "subnet.lst"},
    {GL_FDBS_FILE, "ibdiagnet2.fdbs", "ibdiagnet.fdbs", "osm.fdbs"},
    {GL_MCFDBS_FILE, "ibdiagnet2.mcfdbs", "ibdiagnet.mcfdbs", "osm.mcfdbs"},
    {GL_SLVL_FILE, "ibdiagnet2.slvl", "ibdiagnet.slvl", "slvl"},
    {GL_PATH_SL_FILE, "ibdiagnet2.psl", "ibdiagnet.psl", "psl"},
};

static bool find(const char *directory, const char *name,
                 struct dump_file *file)
{
    for (size_t i = 0; i < GL_COUNT(spellings); i++)
        for (size_t k = 0; !strcmp(name, *spellings[i]) && spellings[i][k]; k++)
            if (find_named(directory, spellings[i][k], file))
                return true;
    return find_named(directory, name, file);
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* The plugin dates its file just after OpenSM logs the end of a sweep, which is
 * when scripts call for a check. */
static void let_sweep_end(const char *directory, struct timespec routed)
{
    enum { RECENT_SECONDS = 2, PAUSES = 50, PAUSE_MICROSECONDS = 10000 };
    struct dump_file last, file;

    if (!find(directory, GL_SUBNET_FILE, &last) ||
        last.written.tv_sec + RECENT_SECONDS < time(NULL))
        return;
    for (int i = 0;
         i < PAUSES && find_named(directory, GL_PATH_SL_FILE, &file) &&
         is_before(file.written, routed);
         i++)
        (void)usleep(PAUSE_MICROSECONDS);
}

static bool is_current(const struct dump_file *file, struct timespec routed,
                       struct gl_tables *tables)
{
    if (is_before(file->written, routed))
        tables->leftovers[tables->n_leftovers++] = file->name;
    return !is_before(file->written, routed);
}

static bool read_optional_files(const char *directory, struct timespec routed,
                                struct gl_tables *tables, struct gl_error *err)
{
    struct dump_file file;

    if (find(directory, GL_MCFDBS_FILE, &file) &&
        !gl_read_multicast(file.path, tables, err))
        return false;
    if ((find(directory, GL_SL2VL_FILE, &file) ||
         find(directory, GL_SLVL_FILE, &file)) &&
        is_current(&file, routed, tables) &&
        !gl_read_sl2vl(file.path, tables, err))
        return false;
    let_sweep_end(directory, routed);
    return !find(directory, GL_PATH_SL_FILE, &file) ||
           !is_current(&file, routed, tables) ||
           gl_read_path_sls(file.path, tables, err);
}

/* Every sweep writes these files, and those of its engine after the first. */
static struct timespec start_of_sweep(const char *directory,
                                      struct timespec any)
{
    static const char *const names[] = {GL_SUBNET_FILE, GL_LFTS_FILE,
                                        GL_FDBS_FILE, GL_MCFDBS_FILE};
    struct dump_file file;

    for (size_t i = 0; i < GL_COUNT(names); i++)
        if (find(directory, names[i], &file) && is_before(file.written, any))
            any = file.written;
    return any;
}

bool gl_dump_read(const char *directory, struct gl_tables *tables,
                  struct gl_error *err)
{
    struct dump_file subnet, unicast;

    if (!find(directory, GL_SUBNET_FILE, &subnet))
        return gl_fail_at(err, directory, 0,
                          "no " GL_SUBNET_FILE " (%s); name OpenSM's "
                          "dump_files_dir, or ibdiagnet's folder",
                          strerror(errno));
    if (!find(directory, GL_LFTS_FILE, &unicast) &&
        !find(directory, GL_FDBS_FILE, &unicast))
        return gl_fail_at(err, directory, 0,
                          "neither " GL_LFTS_FILE " nor " GL_FDBS_FILE
                          "; OpenSM writes them with log_flags 0x43, and "
                          "ibdiagnet its own with -r");
    tables->topology = gl_topology_read(subnet.path, err);
    return tables->topology && gl_read_unicast(unicast.path, tables, err) &&
           read_optional_files(directory,
                               start_of_sweep(directory, unicast.written),
                               tables, err);
}
