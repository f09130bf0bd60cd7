/* Offers the input as each file that goes with the sample fabric. */
#include "fuzz.h"
#include "io/dump_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_file(data, size);
    struct gl_error err;
    struct gl_tables tables = {
        .topology = gl_topology_read(SAMPLES "/" GL_SUBNET_FILE, &err)};

    if (!tables.topology)
        abort();
    (void)gl_topology_map_names(tables.topology, path, &err);
    if (gl_read_unicast(path, &tables, &err) ||
        gl_tables_start(&tables, &err)) {
        (void)gl_read_multicast(path, &tables, &err);
        (void)gl_read_sl2vl(path, &tables, &err);
        (void)gl_read_path_sls(path, &tables, &err);
    }
    gl_tables_release(&tables);
    return 0;
}
