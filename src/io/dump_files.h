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

/* Dumps have millions of lines, nearly all spelt alike.  These read that one
 * spelling quickly, and leave any other to base/scan.h. */

/* One to five decimal digits that end a word. */
static inline bool gl_take_decimal(const char **text, uint64_t *value)
{
    const char *at = *text;
    uint64_t number = 0;

    while ((unsigned char)(*at - '0') < 10)
        number = number * 10 + (unsigned char)(*at++ - '0');
    if (at == *text || at - *text > 5 || (*at != ' ' && *at))
        return false;
    *value = number;
    *text = at + (*at == ' ');
    return true;
}

/* 0x, four hex digits and a blank. */
static inline bool gl_take_lid(const char **text, uint64_t *lid)
{
    const char *at = *text;
    uint64_t number = 0;

    for (unsigned i = 2; i < 6; i++) {
        unsigned digit = (unsigned char)(at[i] - '0');
        unsigned letter = (unsigned char)((at[i] | ' ') - 'a');

        if (digit >= 10 && letter >= 6)
            return false;
        number = number * 16 + (digit < 10 ? digit : letter + 10);
    }
    if (at[6] != ' ')
        return false;
    *lid = number;
    *text = at + 7;
    return true;
}

#endif
