#include "cli/installation.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scan.h"

enum { OUTPUT_SIZE = 16384 };

static const char version_prefix[] = "OpenSM ";

/* Collects the start of what a program prints on either stream. */
static bool capture(const char *const *words, char output[OUTPUT_SIZE],
                    struct gl_error *err)
{
    posix_spawn_file_actions_t actions;
    int pipe_ends[2], status;
    size_t length = 0;
    ssize_t got;
    pid_t child;

    if (pipe2(pipe_ends, O_CLOEXEC) != 0)
        return gl_fail(err, GL_SYSTEM, "no pipe: %s", strerror(errno));
    (void)posix_spawn_file_actions_init(&actions);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        (void)posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], stream);
    status = posix_spawnp(&child, words[0], &actions, NULL,
                          (char *const *)words, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)close(pipe_ends[1]);
    while ((got = read(pipe_ends[0], output + length,
                       OUTPUT_SIZE - 1 - length)) > 0)
        length += (size_t)got;
    output[length] = '\0';
    (void)close(pipe_ends[0]);
    if (status != 0)
        return gl_fail(err, GL_SYSTEM,
                       "cannot run %s: %s; install OpenSM, or name it with "
                       "--opensm",
                       words[0], strerror(status));
    (void)waitpid(child, NULL, 0);
    return true;
}

/* Copies the first "OpenSM 1.2.3" in 'text'. */
static bool copy_version(const char *text, char version[VERSION_SIZE])
{
    while ((text = strstr(text, version_prefix))) {
        const char *number = text + strlen(version_prefix);

        if (isdigit((unsigned char)*number)) {
            (void)snprintf(version, VERSION_SIZE, "%.*s",
                           (int)strcspn(text, "\n"), text);
            return true;
        }
        text = number;
    }
    return false;
}

static bool ask_version(const char *opensm, char version[VERSION_SIZE],
                        struct gl_error *err)
{
    const char *const words[] = {opensm, "-F", "/dev/null", "--version", NULL};
    char output[OUTPUT_SIZE];

    return capture(words, output, err) &&
           (copy_version(output, version) ||
            gl_fail(err, GL_SYSTEM,
                    "%s --version names no OpenSM; name the right program with "
                    "--opensm",
                    opensm));
}

/* An ordinary user's PATH has no sbin. */
bool find_opensm(const char **opensm, char version[VERSION_SIZE],
                 struct gl_error *err)
{
    static const char *const usual[] = {"opensm", "/usr/local/sbin/opensm",
                                        "/usr/sbin/opensm", NULL};

    if (*opensm)
        return ask_version(*opensm, version, err);
    for (const char *const *next = usual; *next; next++)
        if (ask_version(*opensm = *next, version, err))
            return true;
    return false;
}

bool find_opensm_conf(const char *opensm, char path[PATH_MAX],
                      struct gl_error *err)
{
    const char *const words[] = {opensm, "-F", "/dev/null", "--help", NULL};
    char output[OUTPUT_SIZE];

    if (!capture(words, output, err))
        return false;

    char *end = strstr(output, " will be used (if exists)");
    const char *line =
        end ? memrchr(output, '\n', (size_t)(end - output)) : NULL;

    if (!line)
        return gl_fail(err, GL_SYSTEM,
                       "%s --help names no configuration file; name it with -F",
                       opensm);
    *end = '\0';
    (void)snprintf(path, PATH_MAX, "%s", gl_skip_blanks(line));
    return true;
}

/* As ldd -r does, this has the loader link opensm and the plugin without
 * running either, so the search path is exactly that of opensm's dlopen(). */
bool find_plugin(const char *opensm, char path[PATH_MAX], struct gl_error *err)
{
    static const char preload[] = "LD_PRELOAD=" PLUGIN_FILE;
    static const char found[] = PLUGIN_FILE " => ";
    static const char *const troubles[] = {"undefined symbol", "not found"};
    const char *const words[] = {"/usr/bin/env",
                                 "LD_TRACE_LOADED_OBJECTS=1",
                                 "LD_BIND_NOW=1",
                                 "LD_WARN=1",
                                 preload,
                                 opensm,
                                 "-F",
                                 "/dev/null",
                                 "--version",
                                 NULL};
    char output[OUTPUT_SIZE];
    const char *at;

    if (!capture(words, output, err))
        return false;
    at = strstr(output, found);
    if (!at)
        return gl_fail(err, GL_SYSTEM,
                       "no loadable " PLUGIN_FILE " is on the library path; "
                       "install it and run ldconfig, or set LD_LIBRARY_PATH "
                       "for opensm");
    at += strlen(found);

    const char *address = strstr(at, " (0x");

    (void)snprintf(path, PATH_MAX, "%.*s", address ? (int)(address - at) : 0,
                   at);
    for (char *rest, *line = strtok_r(output, "\t\n", &rest); line;
         line = strtok_r(NULL, "\t\n", &rest))
        if (strstr(line, troubles[0]) || strstr(line, troubles[1]))
            return gl_fail(err, GL_SYSTEM,
                           "%s does not link (%s); rebuild it against this "
                           "OpenSM",
                           path, line);
    return true;
}

/* Only opensm can load the plugin, so look among its strings. */
bool find_plugin_version(const char *path, char version[VERSION_SIZE],
                         struct gl_error *err)
{
    FILE *file = fopen(path, "rb");
    char *string = NULL;
    size_t room = 0;
    bool found = false;

    while (file && !found && getdelim(&string, &room, '\0', file) > 0)
        found = copy_version(string, version);
    free(string);
    if (file)
        (void)fclose(file);
    return found ||
           gl_fail(err, GL_SYSTEM,
                   "%s is no OpenSM plugin; install geolash again", path);
}
