/* The geolash command: plan, inspect and audit a fabric. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "commands.h"
#include "io/dump.h"

enum { EXIT_FINE, EXIT_UNSAFE, EXIT_BAD_INPUT };

static const struct command *const commands[] = {
    &route_command,    &shape_command,    &paths_command,   &check_command,
    &simulate_command, &compare_command,  &faults_command,  &doctor_command,
    &status_command,   &drain_command,    &undrain_command, &jobs_command,
    &watch_command,    &generate_command,
};

static void print_help(FILE *file)
{
    (void)fputs(
        "Usage: geolash COMMAND [OPTION]... [ARGUMENT]...\n"
        "Plan, inspect and audit the routes of an InfiniBand fabric.\n\n",
        file);
    for (size_t i = 0; i < GL_COUNT(commands); i++)
        (void)fprintf(file, "  %-9s %s\n", commands[i]->name,
                      commands[i]->summary);
    (void)fputs("\nEach command takes --help and --json.  The exit status is 0 "
                "for fine, 1 for\nan unsafe or unroutable fabric and 2 for bad "
                "input.  See also geolash(1).\n",
                file);
}

/* Jansson would leave out of a report what it cannot allocate. */
static void *allocate_or_exit(size_t size)
{
    void *memory = malloc(size);

    if (!memory) {
        (void)fputs("geolash: out of memory for the report\n", stderr);
        _Exit(EXIT_BAD_INPUT);
    }
    return memory;
}

static void print_json(const json_t *report, bool on_one_line)
{
    (void)json_dumpf(report, stdout,
                     (on_one_line ? JSON_COMPACT : JSON_INDENT(2)) |
                         JSON_REAL_PRECISION(9));
    putchar('\n');
}

static int complain(const struct gl_error *err, json_t *report)
{
    const json_t *candidates = json_object_get(report, "candidates");

    put(report, "ok", json_false());
    put(report, "error", text("%s", err->message));
    (void)fprintf(stderr, "geolash: %s\n", text_at(report, "error"));
    FOR_EACH_ITEM (port, candidates)
        (void)fprintf(stderr, "  %s  LID %-5ld  %s, port %ld\n",
                      text_at(port, "guid"), count_at(port, "lid"),
                      text_at(port, "name"), count_at(port, "port"));
    return err->status == GL_UNSAFE || err->status == GL_UNROUTABLE
               ? EXIT_UNSAFE
               : EXIT_BAD_INPUT;
}

static int run(const struct command *command, int argc, char **argv,
               json_t *report)
{
    struct arguments arguments = {0};
    struct gl_error err = {0};
    bool ok = parse_arguments(command, argc, argv, &arguments, &err);

    if (arguments.given[OPT_HELP]) {
        print_command_help(command);
        return EXIT_FINE;
    }
    progress_start();
    ok = ok && command->run(&arguments, report, &err);
    progress_stop();

    int status = !ok                     ? complain(&err, report)
                 : is_true(report, "ok") ? EXIT_FINE
                                         : EXIT_UNSAFE;

    if (arguments.given[OPT_JSON])
        print_json(report, command->prints_lines);
    else if (ok)
        command->print(report);
    return status;
}

static int dispatch(int argc, char **argv, json_t *report)
{
    struct gl_error err;

    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_INPUT;
    }

    bool wants_help = strcmp(argv[1], "--help") == 0 ||
                      strcmp(argv[1], "-h") == 0 ||
                      strcmp(argv[1], "help") == 0;

    for (size_t i = 0; i < GL_COUNT(commands); i++) {
        if (strcmp(argv[1], commands[i]->name) == 0)
            return run(commands[i], argc - 1, argv + 1, report);
        if (wants_help && argc > 2 && strcmp(argv[2], commands[i]->name) == 0) {
            print_command_help(commands[i]);
            return EXIT_FINE;
        }
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("geolash " PACKAGE_VERSION);
        return EXIT_FINE;
    }
    if (wants_help) {
        print_help(stdout);
        return EXIT_FINE;
    }
    gl_fail(&err, GL_BAD_INPUT, "no command \"%s\"; %s", argv[1],
            argv[1][0] == '-' ? "options go after the command"
                              : "try geolash --help");
    return complain(&err, report);
}

int main(int argc, char **argv)
{
    struct gl_error err;

    /* JSON and SVG are UTF-8 whatever the user's locale. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    json_set_alloc_funcs(allocate_or_exit, free);

    json_t *report = json_object();
    int status = dispatch(argc, argv, report);

    if (!gl_close_written(stdout, "standard output", &err))
        status = complain(&err, report);
    json_decref(report);
    return status;
}
