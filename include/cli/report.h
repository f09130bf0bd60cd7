/* Reports: built as JSON, and printed from it as aligned text. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <jansson.h>

#include "io/dump.h"
#include "measure/quality.h"
#include "verify/trace.h"

#define PRINTF_LIKE(N) __attribute__((format(printf, N, (N) + 1)))

/* Text output lists this many of a kind; JSON lists them all. */
enum { MOST_LISTED = 20 };

/* These take over 'value'. */
void put(json_t *object, const char *key, json_t *value);
void append(json_t *list, json_t *value);

void put_count(json_t *object, const char *key, uint64_t count);
void put_real(json_t *object, const char *key, double real);
void put_flag(json_t *object, const char *key, bool flag);

/* Returns the list under 'key', which is added if it is new. */
json_t *list_at(json_t *object, const char *key);

/* A string of printable text, whatever the arguments hold. */
json_t *text(const char *format, ...) PRINTF_LIKE(1);
#define WARN(REPORT, ...) append(list_at(REPORT, "warnings"), text(__VA_ARGS__))

/* The same as a gl_complaint. */
void add_warning(void *report, const char *message);

/* {"guid", "name"}, and the same with "port". */
json_t *node_json(const struct gl_ib_node *node);
json_t *port_json(const struct gl_ib_node *node, unsigned port);

/* {"from", "to", "link", "gbps"} for the cable on that port. */
json_t *cable_json(const struct gl_ib_node *node, unsigned port);

/* The same for a channel, and with "vl" for a hop. */
json_t *channel_json(const struct gl_tables *tables, gl_channel_id ch);
json_t *hop_json(const struct gl_tables *tables, struct gl_hop hop);

/* The numbers of the bits that are set. */
json_t *bits_json(unsigned bits);

void put_quality(json_t *report, const struct gl_quality *quality);

/* "", 0 or false if the key is missing or of another type. */
const char *text_at(const json_t *object, const char *key);
long count_at(const json_t *object, const char *key);
double real_at(const json_t *object, const char *key);
bool is_true(const json_t *object, const char *key);

/* Visits the first MOST items of LIST, which may be NULL, or all of them. */
#define FOR_SOME_ITEMS(ITEM, LIST, MOST)                                       \
    for (size_t ITEM##_index = 0;                                              \
         ITEM##_index < (MOST) && ITEM##_index < json_array_size(LIST);        \
         ITEM##_index++)                                                       \
        for (json_t * (ITEM) = json_array_get(LIST, ITEM##_index); (ITEM);     \
             (ITEM) = NULL)
#define FOR_EACH_ITEM(ITEM, LIST) FOR_SOME_ITEMS (ITEM, LIST, SIZE_MAX)

/* A label in the margin, then the text and a newline. */
void print_row(const char *label, const char *format, ...) PRINTF_LIKE(2);
void print_label(const char *label);

/* A row for each of the first items under 'key', with one label for all. */
void print_list(const char *label, const json_t *report, const char *key,
                void (*print_item)(const json_t *item));

void print_text(const json_t *string);
void print_port(const json_t *port); /* As in "leaf 1"[7]. */
void print_cable(
    const json_t *cable); /* Its "from" and "to", or else a port. */
void write_part(FILE *file, const json_t *part); /* The same. */
void print_numbers(const json_t *list, const char *separator);
void print_size(const json_t *report);
void print_hops(const json_t *hops);    /* A row for each. */
void print_lanes(const json_t *report); /* As in "2 SLs on 2 VLs". */
void print_plan(const json_t *report);  /* With the SLs and VLs it uses. */
void print_quality(const json_t *report);
void print_warnings(const json_t *report);

/* The text under 'key' alone, with the warnings on standard error. */
void print_file(const json_t *report, const char *key);

/* The columns that printable text takes, and that text padded to 'width'. */
int width_of(const char *words);
void print_padded(const char *words, int width);

/* For a %ld and a %s in a row, as in "1 cable" and "2 cables". */
#define COUNTED(COUNT, ONE, MANY) (long)(COUNT), (COUNT) == 1 ? (ONE) : (MANY)

#endif
