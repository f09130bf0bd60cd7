/* The site's files take any text, and Slurm's lists refuse what they cannot. */
#include <string.h>

#include "fuzz.h"
#include "io/hostlist.h"
#include "io/squeue.h"
#include "state/site_files.h"

static void check_complaint(void *context, const char *message)
{
    (void)context;
    for (; *message; message++)
        if (*message < ' ' || *message > '~')
            abort();
}

static void check_host(void *context, const char *name)
{
    (void)context;
    if (!*name || strlen(name) > GL_MAX_HOST_NAME || strpbrk(name, "[], "))
        abort();
}

static bool expand(void *context, const char *id, const char *hosts,
                   struct gl_error *err)
{
    (void)id;
    return gl_expand_hosts(hosts, check_host, context, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_file(data, size);
    struct gl_site_files files = {0};
    struct gl_arena memory = {0};
    struct gl_error err = {0};
    FILE *file = fopen(path, "r");

    if (!file || (!gl_read_jobs(file, path, expand, NULL, &err) &&
                  err.status != GL_BAD_INPUT))
        abort();
    (void)fclose(file);
    (void)gl_site_files_read(&files, size % GL_N_SITE_FILES, path, &err);
    if (!gl_site_parse(&files, check_complaint, NULL, &memory, &err))
        abort();
    gl_site_files_release(&files);
    gl_arena_release(&memory);
    return 0;
}
