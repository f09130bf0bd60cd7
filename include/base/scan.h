/* Words and numbers in a line of someone's file. */
#ifndef GL_BASE_SCAN_H
#define GL_BASE_SCAN_H

#include <stdint.h>

#include "base/error.h"

struct gl_line {
    const char *source; /* The file's name, for messages. */
    unsigned number;
    const char *text; /* Not empty, and without blanks at either end. */
};

/* Takes out of 'text' what editors and terminals add, and the blanks at either
 * end.  Returns where it now starts. */
const char *gl_tidy_line(char *text);

/* Fails with GL_BAD_INPUT and "SOURCE: line N: ...".  Line 0 is left out. */
bool gl_fail_at(struct gl_error *err, const char *source, unsigned line,
                const char *format, ...) __attribute__((format(printf, 4, 5)));
#define GL_FAIL_LINE(ERR, LINE, ...)                                           \
    gl_fail_at(ERR, (LINE)->source, (LINE)->number, __VA_ARGS__)

/* These skip blanks, and move '*text' past what they read only on success. */
bool gl_scan_word(const char **text, const char *word);
bool gl_scan_decimal(const char **text, uint64_t *value);
bool gl_scan_hex(const char **text, uint64_t *value);     /* 0x is optional. */
bool gl_scan_integer(const char **text, uint64_t *value); /* Hex after 0x. */

/* Hex, or 0002:c903:0000:0001.  Without 0x, an evident one has all 16 digits,
 * and so cannot be meant as a decimal number. */
bool gl_scan_guid(const char **text, uint64_t *guid);
bool gl_scan_evident_guid(const char **text, uint64_t *guid);

const char *gl_skip_blanks(const char *text);

/* Puts '?' for each character that could forge a line of a log, steer a
 * terminal or reorder the text around it. */
void gl_defuse_text(char *text);

#endif
