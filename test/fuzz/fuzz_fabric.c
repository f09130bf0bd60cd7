/* Whatever the fabric readers accept must make a fabric. */
#include "fuzz.h"
#include "io/topology.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gl_error err = {0};
    struct gl_topology *topology = gl_topology_read(as_file(data, size), &err);
    unsigned lmc = (unsigned)(size % (GL_KEEP_LMC + 1));

    if (topology && gl_topology_assign_lids(topology, lmc, &err)) {
        struct gl_fabric *fabric = gl_topology_fabric(topology, &err);

        if (!fabric || fabric->n_switches != topology->n_switches)
            abort();
        gl_fabric_free(fabric);
    } else if (err.status != GL_BAD_INPUT) {
        abort();
    }
    gl_topology_free(topology);
    return 0;
}
