/* Finds the files of a dump directory. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "dump_files.h"

/* One sweep's files are written within this many seconds of each other. */
enum { SWEEP_SECONDS = 600 };

struct dump_file {
    char path[PATH_MAX];
    time_t written;
};

static bool find(const char *directory, const char *name,
                 struct dump_file *file)
{
    for (int packed = 0; packed < 2; packed++) {
        struct stat status;

        (void)snprintf(file->path, sizeof(file->path), "%s/%s%s", directory,
                       name, packed ? ".gz" : "");
        if (stat(file->path, &status) == 0) {
            file->written = status.st_mtime;
            return true;
        }
    }
    return false;
}

static bool read_optional_files(const char *directory, time_t routed,
                                struct gl_tables *tables, struct gl_error *err)
{
    struct dump_file file;

    if (find(directory, GL_MCFDBS_FILE, &file) &&
        !gl_read_multicast(file.path, tables, err))
        return false;
    if ((find(directory, GL_SL2VL_FILE, &file) ||
         find(directory, GL_SLVL_FILE, &file) ||
         find(directory, "slvl", &file)) &&
        !gl_read_sl2vl(file.path, tables, err))
        return false;
    if (!find(directory, GL_PATH_SL_FILE, &file) &&
        !find(directory, "psl", &file))
        return true;
    tables->path_sls_are_older = file.written < routed - SWEEP_SECONDS;
    return gl_read_path_sls(file.path, tables, err);
}

bool gl_dump_read(const char *directory, struct gl_tables *tables,
                  struct gl_error *err)
{
    struct dump_file subnet, unicast;

    if (!find(directory, GL_SUBNET_FILE, &subnet))
        return gl_fail_at(err, directory, 0,
                          "no " GL_SUBNET_FILE " (%s); name OpenSM's "
                          "dump_files_dir",
                          strerror(errno));
    if (!find(directory, GL_LFTS_FILE, &unicast) &&
        !find(directory, GL_FDBS_FILE, &unicast))
        return gl_fail_at(err, directory, 0,
                          "neither " GL_LFTS_FILE " nor " GL_FDBS_FILE
                          "; OpenSM writes them with log_flags 0x43");
    tables->topology = gl_topology_read(subnet.path, err);
    return tables->topology && gl_read_unicast(unicast.path, tables, err) &&
           read_optional_files(directory, unicast.written, tables, err);
}
