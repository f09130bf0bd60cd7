/* The files of a dump directory, and a reader for each. */
#ifndef GL_IO_DUMP_FILES_H
#define GL_IO_DUMP_FILES_H

#include "io/dump.h"
#include "io/lines.h"

#define GL_SUBNET_FILE "opensm-subnet.lst"
#define GL_LFTS_FILE "opensm-lfts.dump"
#define GL_FDBS_FILE "opensm.fdbs"
#define GL_MCFDBS_FILE "opensm.mcfdbs"
#define GL_SL2VL_FILE "opensm-sl2vl.dump"
#define GL_SLVL_FILE "opensm-slvl.dump"
#define GL_PATH_SL_FILE "opensm-path-sl.dump"

/* Reads either unicast format.  It comes first, since only the tables tell the
 * LMC, and starts 'tables'. */
bool gl_read_unicast(const char *path, struct gl_tables *tables,
                     struct gl_error *err);

bool gl_read_multicast(const char *path, struct gl_tables *tables,
                       struct gl_error *err);
bool gl_read_sl2vl(const char *path, struct gl_tables *tables,
                   struct gl_error *err); /* Either format. */
bool gl_read_path_sls(const char *path, struct gl_tables *tables,
                      struct gl_error *err);

static inline bool gl_starts_with_hex(const char *text)
{
    return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

#endif
