/* geolash shape: how is the fabric cabled, and what is amiss? */
#include "base/util.h"
#include "cli/find_port.h"
#include "cli/flaws.h"
#include "cli/loads.h"
#include "cli/page.h"
#include "cli/picture.h"
#include "cli/progress.h"
#include "cli/rails.h"
#include "cli/report.h"
#include "cli/slurm_topology.h"
#include "cli/troubles.h"
#include "commands.h"
#include "shape/geometry.h"

enum { PAGE_WIDTH = 80, FEW_SWITCHES = 64 };

/* In the order of their coordinates, the first changing fastest. */
static void put_positions(json_t *report, const struct subject *subject)
{
    const struct gl_shape *shape = subject->shape;
    struct gl_dimension dimensions[GL_MAX_AXES];
    unsigned n = gl_shape_dimensions(shape, dimensions);
    json_t *places = json_array();

    for (uint32_t position = 0; position < shape->n_positions; position++)
        append(places, json_null());
    for (uint32_t position = 0; position < shape->n_positions; position++) {
        gl_switch_id sw = shape->switch_at[position];
        json_t *place = sw == GL_NONE
                            ? json_object()
                            : node_json(subject->tables.topology->nodes[sw]);
        json_t *coordinates = list_at(place, "coordinates");
        size_t index = 0, stride = 1;

        for (unsigned i = 0; i < n; stride *= dimensions[i++].size) {
            unsigned value =
                gl_dimension_coordinate(shape, &dimensions[i], position);

            append(coordinates, json_integer(value));
            index += value * stride;
        }
        (void)json_array_set_new(places, index, place);
    }
    FOR_EACH_ITEM (place, places) {
        bool is_there = json_object_get(place, "guid");

        append(list_at(report, is_there ? "positions" : "missing_switches"),
               json_incref(place));
    }
    json_decref(places);
}

/* A HyperX has coordinates, but its dimensions are neither lines nor rings. */
static void put_grid(json_t *report, const struct subject *subject)
{
    const struct gl_shape *shape = subject->shape;
    struct gl_dimension dimensions[GL_MAX_AXES];
    unsigned n = gl_shape_dimensions(shape, dimensions);
    bool is_hyperx = false;

    for (unsigned i = 0; i < n; i++)
        is_hyperx |= dimensions[i].kind == GL_AXIS_COMPLETE;
    if (!is_hyperx)
        put(report, "kind", json_string("grid"));
    for (unsigned i = 0; i < n; i++)
        if (is_hyperx)
            append(list_at(report, "hyperx"), json_integer(dimensions[i].size));
        else
            append(list_at(report, "dimensions"),
                   json_pack("{sisb}", "size", dimensions[i].size, "wraps",
                             dimensions[i].kind == GL_AXIS_RING));
    put_positions(report, subject);
}

static void put_tree(json_t *report, const struct subject *subject)
{
    put(report, "kind", json_string("tree"));
    for (unsigned level = 0; level < subject->shape->n_levels; level++) {
        uint32_t count = 0;

        for (gl_switch_id sw = 0; sw < subject->tables.fabric->n_switches;
             sw++) {
            if (subject->shape->level[sw] != level)
                continue;

            json_t *place = node_json(subject->tables.topology->nodes[sw]);

            put_count(place, "level", level);
            append(list_at(report, "positions"), place);
            count++;
        }
        append(list_at(report, "levels"), json_integer(count));
    }
}

static void put_shape(json_t *report, const struct subject *subject)
{
    static const char *const lists[] = {"dimensions", "levels", "positions",
                                        "missing_switches"};
    uint32_t islands =
        count_islands(&subject->tables, subject->hops->n_islands);
    char description[256] = "no switches";

    if (subject->tables.fabric->n_switches)
        gl_shape_describe(subject->shape, description, sizeof(description));
    put(report, "kind", json_string("irregular"));
    put(report, "shape", json_string(description));
    put_count(report, "diameter", subject->hops->diameter);
    put_count(report, "islands", islands);
    for (size_t i = 0; i < GL_COUNT(lists); i++)
        (void)list_at(report, lists[i]);
    if (subject->shape->kind == GL_SHAPE_GRID)
        put_grid(report, subject);
    else if (subject->shape->kind == GL_SHAPE_TREE)
        put_tree(report, subject);
    put_flaws(report, subject);
    put_flag(report, "ok", islands <= 1 && is_true(report, "complete"));
}

static void put_matrix(json_t *report, const struct gl_topology *topology,
                       const struct gl_local_geometry *local)
{
    json_t *names = list_at(report, "neighbours");
    json_t *guids = list_at(report, "neighbour_guids");
    json_t *matrix = list_at(report, "matrix");
    const uint32_t *entry = local->matrix;

    for (uint32_t i = 0; i < local->n_neighbours; i++) {
        json_t *node = node_json(topology->nodes[local->neighbours[i]]);
        json_t *row = json_array();

        append(names, json_string(text_at(node, "name")));
        append(guids, json_string(text_at(node, "guid")));
        json_decref(node);
        for (uint32_t j = 0; j < local->n_neighbours; j++, entry++)
            append(row, *entry == GL_NONE ? json_null() : json_integer(*entry));
        append(matrix, row);
    }
}

static bool put_geometry(json_t *report, const struct subject *subject,
                         const char *name, struct gl_error *err)
{
    const struct port_query query = {subject->tables.topology,
                                     subject->tables.fabric, name, true};
    gl_end_id end = find_port(&query, report, err);

    if (end == GL_NONE)
        return false;

    gl_switch_id sw = subject->tables.fabric->ends[end].sw;
    struct gl_local_geometry *local = gl_local_geometry_create(
        subject->tables.fabric, subject->hops, sw, err);

    if (!local)
        return false;
    put(report, "at", node_json(subject->tables.topology->nodes[sw]));
    put_matrix(report, subject->tables.topology, local);
    gl_local_geometry_free(local);
    return true;
}

static bool draw(struct subject *subject, const struct arguments *arguments,
                 json_t *report, struct gl_error *err)
{
    const char *svg = arguments->given[OPT_SVG],
               *html = arguments->given[OPT_HTML];

    if (!svg && !html)
        return true;
    progress_phase("Drawing", 0);
    if ((!subject->was_read && !subject_route(subject, NULL, err)) ||
        (html && !write_page(subject, report, html, err)))
        return false;
    if (html)
        put(report, "html", text("%s", html));
    if (svg)
        put(report, "svg", text("%s", svg));
    return !svg || draw_picture(subject, text_at(report, "shape"), svg, err);
}

static bool describe(struct subject *subject, const struct arguments *arguments,
                     json_t *report, struct gl_error *err)
{
    const char *at = arguments->given[OPT_AT], *svg = arguments->given[OPT_SVG];
    struct groups groups;

    if (is_folder(arguments->input)
            ? !refuse_router_options(arguments, err) ||
                  !subject_read(subject, arguments, arguments->input, report,
                                err)
            : !subject_load(subject, arguments, arguments->input, report, err))
        return false;
    progress_phase("Finding the shape", 0);
    if (!subject_survey(subject, err) ||
        !find_groups(&groups, subject, &subject->memory, err) ||
        (at && !put_geometry(report, subject, at, err)))
        return false;
    put_shape(report, subject);
    put_wrong_rails(report, &groups);
    if (!draw(subject, arguments, report, err) ||
        (arguments->given[OPT_SLURM_TOPOLOGY] &&
         !put_slurm_topology(report, &groups, &subject->memory, err)))
        return false;
    if (arguments->given[OPT_JSON])
        put_inventory(report, &subject->tables, NULL);
    if (!arguments->given[OPT_JSON])
        put_flag(report, "list_coordinates",
                 arguments->given[OPT_COORDINATES] ||
                     (!at && !svg && !arguments->given[OPT_HTML] &&
                      subject->tables.fabric->n_switches <= FEW_SWITCHES));
    return true;
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct subject subject = {0};
    bool ok = describe(&subject, arguments, report, err);

    subject_release(&subject);
    return ok;
}

static void print_coordinates(const json_t *place)
{
    printf("(");
    print_numbers(json_object_get(place, "coordinates"), ",");
    printf(")");
}

static void print_missing_switch(const json_t *place)
{
    printf("the switch at ");
    print_coordinates(place);
}

static void print_free_ports(const json_t *end)
{
    const json_t *ports = json_object_get(end, "free_ports");

    if (count_at(end, "port") || !json_array_size(ports) ||
        json_array_size(ports) > 4)
        return;
    printf("[");
    print_numbers(ports, " or ");
    printf("]");
}

static void print_flaw(const json_t *cable)
{
    print_port(json_object_get(cable, "from"));
    print_free_ports(json_object_get(cable, "from"));
    printf(" - ");
    print_port(json_object_get(cable, "to"));
    print_free_ports(json_object_get(cable, "to"));
    if (count_at(cable, "usual_cables"))
        printf(": %ld of %ld cables", count_at(cable, "cables"),
               count_at(cable, "usual_cables"));
    if (json_object_get(cable, "usual_switch")) {
        printf(": the others are on ");
        print_port(json_object_get(cable, "usual_switch"));
    }
    if (real_at(cable, "usual_gbps") > 0)
        printf(": %s, %.0f of %.0f Gb/s", text_at(cable, "link"),
               real_at(cable, "gbps"), real_at(cable, "usual_gbps"));
}

static void print_structure(const json_t *report)
{
    const json_t *levels = json_object_get(report, "levels");
    const json_t *dimensions = json_object_get(report, "dimensions");

    print_row("Shape", "%s", text_at(report, "shape"));
    FOR_EACH_ITEM (dimension, dimensions) {
        print_row(dimension_index ? "" : "Dimensions", "%ld, %s",
                  count_at(dimension, "size"),
                  is_true(dimension, "wraps") ? "wraps around" : "open");
    }
    if (json_array_size(levels)) {
        print_label("Levels");
        print_numbers(levels, ", ");
        printf(count_at(report, "switches") == 1
                   ? " switch\n"
                   : " switches, from the leaves up\n");
    }
    print_row("Diameter", "%ld %s",
              COUNTED(count_at(report, "diameter"), "hop", "hops"));
}

static int format_place(const json_t *place, char *cell, size_t size)
{
    int length = 0;

    FOR_EACH_ITEM (value, json_object_get(place, "coordinates")) {
        length +=
            snprintf(cell + length, size - (size_t)length, "%c%ld",
                     value_index ? ',' : '(', (long)json_integer_value(value));
    }
    return length + snprintf(cell + length, size - (size_t)length, ")");
}

static const char *label_of(const json_t *place)
{
    return text_at(place, is_true(place, "name_is_shared") ? "guid" : "name");
}

/* In columns, as many as fit a page. */
static void print_positions(const json_t *report)
{
    const json_t *places = json_object_get(report, "positions");
    char cell[GL_MAX_AXES * sizeof(",65535") + 2];
    int place_width = 0, name_width = 0;

    FOR_EACH_ITEM (place, places) {
        int length = format_place(place, cell, sizeof(cell));

        place_width = GL_MAX(place_width, length);
        name_width = GL_MAX(name_width, width_of(label_of(place)));
    }

    size_t columns =
        (size_t)GL_MAX(PAGE_WIDTH / (place_width + name_width + 3), 1);

    FOR_EACH_ITEM (place, places) {
        bool is_last = (place_index + 1) % columns == 0 ||
                       place_index + 1 == json_array_size(places);

        (void)format_place(place, cell, sizeof(cell));
        printf("%-*s ", place_width, cell);
        print_padded(label_of(place), is_last ? 0 : name_width + 2);
        printf("%s", is_last ? "\n" : "");
    }
    putchar('\n');
}

static void print_matrix(const json_t *report)
{
    const json_t *names = json_object_get(report, "neighbours");

    printf("\nHops between the neighbours of ");
    print_port(json_object_get(report, "at"));
    printf(" without passing it (- for no path):\n    ");
    for (size_t column = 1; column <= json_array_size(names); column++)
        printf("%4zu", column);
    FOR_EACH_ITEM (row, json_object_get(report, "matrix")) {
        printf("\n%3zu:", row_index + 1);
        FOR_EACH_ITEM (entry, row) {
            if (json_is_null(entry))
                printf("%4s", "-");
            else
                printf("%4ld", (long)json_integer_value(entry));
        }
        printf("  ");
        print_text(json_array_get(names, row_index));
    }
    putchar('\n');
}

/* The coordinates come first, so that the summary stays on the screen. */
static void print(const json_t *report)
{
    const json_t *first =
        json_array_get(json_object_get(report, "positions"), 0);
    bool has_coordinates = json_object_get(first, "coordinates");

    if (json_object_get(report, "slurm_topology")) {
        print_file(report, "slurm_topology");
        return;
    }
    if (has_coordinates && is_true(report, "list_coordinates"))
        print_positions(report);
    print_size(report);
    print_structure(report);
    if (has_coordinates && !is_true(report, "list_coordinates"))
        print_row("Coordinates", "%s", "--coordinates lists them");
    print_list("Gone", report, "missing_switches", print_missing_switch);
    print_list("Missing", report, "missing_links", print_flaw);
    print_list("Thin", report, "thin_trunks", print_flaw);
    print_list("Odd", report, "odd_links", print_flaw);
    print_list("Slow", report, "slow_links", print_flaw);
    print_list("Wrong rail", report, "wrong_rails", print_flaw);
    if (json_object_get(report, "html"))
        print_row("Page", "%s", text_at(report, "html"));
    if (json_object_get(report, "svg"))
        print_row("Picture", "%s", text_at(report, "svg"));
    print_warnings(report);
    if (!is_true(report, "complete"))
        print_row("Verdict", INCOMPLETE);
    else if (!is_true(report, "ok"))
        print_row("Verdict", "UNROUTABLE: no cable joins the %ld islands",
                  count_at(report, "islands"));
    if (json_object_get(report, "at"))
        print_matrix(report);
}

const struct command shape_command = {
    .name = "shape",
    .operands = "FABRIC|DIR",
    .summary = "Recognise the topology, and its missing, odd and slow cables",
    .details =
        "SWITCH is a GID, GUID, LID or description.  The routing options "
        "only affect\nthe load that --svg and --html show; a folder of tables "
        "shows its own.\n",
    .options = FABRIC_OPTIONS | ROUTING_OPTIONS | OPTION(OPT_AT) |
               OPTION(OPT_SVG) | OPTION(OPT_HTML) | OPTION(OPT_SLURM_TOPOLOGY) |
               OPTION(OPT_COORDINATES),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .print = print,
};
