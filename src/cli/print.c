/* Printing reports as text. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cli/report.h"

void print_label(const char *label)
{
    printf("%-11s ", label);
}

void print_row(const char *label, const char *format, ...)
{
    va_list arguments;

    print_label(label);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void print_list(const char *label, const json_t *report, const char *key,
                void (*print_item)(const json_t *item))
{
    const json_t *list = json_object_get(report, key);

    FOR_SOME_ITEMS (item, list, MOST_LISTED) {
        print_label(item_index ? "" : label);
        print_item(item);
        putchar('\n');
    }
    if (json_array_size(list) > MOST_LISTED)
        print_row("", "and %zu more, which --json lists",
                  json_array_size(list) - MOST_LISTED);
}

void print_text(const json_t *string)
{
    if (json_is_string(string))
        printf("%s", json_string_value(string));
}

static void write_port(FILE *file, const json_t *port)
{
    const char *name = text_at(port, "name");

    (void)fprintf(file, "\"%s\"", *name ? name : text_at(port, "guid"));
    if (is_true(port, "name_is_shared"))
        (void)fprintf(file, "(%s)", text_at(port, "guid"));
    if (json_is_integer(json_object_get(port, "port")))
        (void)fprintf(file, "[%ld]", count_at(port, "port"));
}

void write_part(FILE *file, const json_t *part)
{
    if (json_object_get(part, "from")) {
        write_port(file, json_object_get(part, "from"));
        (void)fputs(" - ", file);
        part = json_object_get(part, "to");
    }
    write_port(file, part);
}

void print_port(const json_t *port)
{
    write_port(stdout, port);
}

void print_cable(const json_t *cable)
{
    write_part(stdout, cable);
}

void print_numbers(const json_t *list, const char *separator)
{
    FOR_EACH_ITEM (item, list)
        printf("%s%ld", item_index ? separator : "",
               (long)json_integer_value(item));
}

void print_size(const json_t *report)
{
    print_label("Fabric");
    printf("%ld %s, %ld %s, %ld %s",
           COUNTED(count_at(report, "switches"), "switch", "switches"),
           COUNTED(count_at(report, "end_ports"), "end port", "end ports"),
           COUNTED(count_at(report, "links"), "link", "links"));
    if (count_at(report, "lmc"))
        printf(", LMC %ld", count_at(report, "lmc"));
    putchar('\n');
}

void print_hops(const json_t *hops)
{
    FOR_EACH_ITEM (hop, hops) {
        print_label("");
        printf("VL %-2ld  ", count_at(hop, "vl"));
        print_cable(hop);
        putchar('\n');
    }
}

void print_lanes(const json_t *report)
{
    if (count_at(report, "vls"))
        printf("%ld %s on %ld %s",
               COUNTED(count_at(report, "sls"), "SL", "SLs"),
               COUNTED(count_at(report, "vls"), "VL", "VLs"));
    else
        printf("no traffic between hosts crosses a link");
}

void print_plan(const json_t *report)
{
    print_row("Plan", "%s, in %.2f s", text_at(report, "plan"),
              real_at(report, "seconds"));
    print_label("Lanes");
    if (count_at(report, "vls"))
        printf("%ld %s on %ld of %ld %s",
               COUNTED(count_at(report, "sls"), "SL", "SLs"),
               count_at(report, "vls"),
               COUNTED(count_at(report, "vls_available"), "VL", "VLs"));
    else
        print_lanes(report);
    if (count_at(report, "classes") > 1)
        printf(", in %ld classes", count_at(report, "classes"));
    if (*text_at(report, "fold"))
        printf(", folded by %s", text_at(report, "fold"));
    putchar('\n');
}

void print_quality(const json_t *report)
{
    if (real_at(report, "peak_load") <= 0)
        return; /* No traffic between hosts crosses a link. */
    print_row("Stretch", "%.3f; the longest path has %ld %s",
              real_at(report, "stretch"),
              COUNTED(count_at(report, "longest_path"), "hop", "hops"));
    print_row("Peak load", "%.0f %s, %.2f times the lower bound",
              real_at(report, "peak_load"),
              real_at(report, "peak_load") < 1.5 ? "flow" : "flows",
              real_at(report, "load_over_bound"));
    print_label("Hottest");
    print_cable(json_object_get(report, "hottest"));
    putchar('\n');
    print_row("Bandwidth", "%.3f bisection, %.3f shift, of the fastest link",
              real_at(report, "bisection"), real_at(report, "shift"));
    print_row("Shift worst", "%.2f flows on a shift's busiest link, on average",
              real_at(report, "shift_worst"));
    if (count_at(report, "lmc"))
        print_row("Multipath",
                  "%.2f paths a pair; %.0f%% of pairs have two disjoint ones",
                  real_at(report, "paths_per_pair"),
                  100 * real_at(report, "disjoint"));
}

void print_warnings(const json_t *report)
{
    FOR_EACH_ITEM (warning, json_object_get(report, "warnings")) {
        print_label("Warning");
        print_text(warning);
        putchar('\n');
    }
}

void print_file(const json_t *report, const char *key)
{
    print_text(json_object_get(report, key));
    FOR_EACH_ITEM (warning, json_object_get(report, "warnings"))
        (void)fprintf(stderr, "geolash: warning: %s\n",
                      json_string_value(warning));
}

int width_of(const char *words)
{
    size_t characters = mbstowcs(NULL, words, 0);

    return (int)GL_MIN(characters, strlen(words));
}

void print_padded(const char *words, int width)
{
    printf("%s%*s", words, GL_MAX(width - width_of(words), 0), "");
}
