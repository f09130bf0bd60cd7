/* An OpenSM plugin that times the first engine of routing_engine, whichever it
 * is, and then has its tables and path SLs dumped for `geolash check`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "opensm/host.h"

#include <opensm/osm_version.h>

#include "state/status.h"

typedef int routing_step(void *context);

/* The steps get the engine's context, so this has to be global. */
static struct {
    osm_opensm_t *osm;
    osm_routing_engine_t engine; /* As it was. */
    bool is_attached;
    double wall_start, cpu_start;
    long resident_start;
} watch;

#define SAY(...)                                                               \
    osm_log(&watch.osm->log, OSM_LOG_INFO, "stopwatch: " __VA_ARGS__)

/* A field of /proc/self/status, in KiB. */
static long memory_field(const char *name)
{
    FILE *file = fopen("/proc/self/status", "r");
    char line[256];
    long kib = 0;

    while (file && fgets(line, sizeof(line), file))
        if (strncmp(line, name, strlen(name)) == 0)
            kib = strtol(line + strlen(name), NULL, 10);
    if (file)
        (void)fclose(file);
    return kib;
}

/* OpenSM runs minhop's step for one that is missing or returns above 0. */
static int run_step(routing_step *own, routing_step *fallback)
{
    int result = own ? own(watch.engine.context) : 1;

    if (result > 0)
        result = fallback(watch.osm->default_routing_engine->context);
    if (result < 0)
        SAY("refused\n");
    return result;
}

/* Memory only grows until the first routing, so no older peak hides this. */
static int timed_hop_matrices(void *context)
{
    (void)context;
    SAY("started\n");
    watch.resident_start = memory_field("VmRSS:");
    watch.wall_start = seconds_on(CLOCK_MONOTONIC);
    watch.cpu_start = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    return run_step(watch.engine.build_lid_matrices,
                    watch.osm->default_routing_engine->build_lid_matrices);
}

static int timed_tables(void *context)
{
    int result =
        run_step(watch.engine.ucast_build_fwd_tables,
                 watch.osm->default_routing_engine->ucast_build_fwd_tables);
    double wall = seconds_on(CLOCK_MONOTONIC) - watch.wall_start;
    double cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - watch.cpu_start;
    osm_log_t *log = &watch.osm->log;

    (void)context;
    if (result == 0)
        SAY("routed in %f s, %f CPU s, %ld KiB\n", wall, cpu,
            memory_field("VmHWM:") - watch.resident_start);

    /* Only now, since this level makes some engines log as they route. */
    osm_log_set_level(log, osm_log_get_level(log) | OSM_LOG_ROUTING);
    return result;
}

/* Engines are set up after plugins are created, so this waits for a sweep. */
static void attach(void)
{
    osm_routing_engine_t *engine = watch.osm->routing_engine_list;

    if (watch.is_attached || !engine)
        return;
    watch.is_attached = true;
    watch.engine = *engine;
    engine->build_lid_matrices = timed_hop_matrices;
    engine->ucast_build_fwd_tables = timed_tables;
}

static void write_sls_from(FILE *file, const osm_port_t *source)
{
    const osm_routing_engine_t *engine = &watch.engine;
    osm_subn_t *subnet = &watch.osm->subn;
    size_t n_lids = cl_ptr_vector_get_size(&subnet->port_lid_tbl);

    for (unsigned lid = 1; lid < n_lids; lid++)
        if (osm_get_port_by_lid_ho(subnet, (uint16_t)lid))
            (void)fprintf(file, "0x%" PRIx64 " %u %u\n",
                          gl_node_guid(source->p_node), lid,
                          engine->path_sl(engine->context, 0,
                                          osm_port_get_base_lid(source),
                                          cl_hton16((uint16_t)lid)));
}

static void write_node_sls(FILE *file, osm_node_t *node)
{
    unsigned n_ports = node->sw ? 1 : osm_node_get_num_physp(node);

    for (unsigned number = 0; number < n_ports; number++) {
        const osm_physp_t *port = osm_node_get_physp_ptr(node, number);
        const osm_port_t *source =
            port ? osm_get_port_by_guid(&watch.osm->subn, port->port_guid)
                 : NULL;

        if (source)
            write_sls_from(file, source);
    }
}

/* Into OpenSM's working directory.  Without the file, every path has SL 0. */
static bool write_path_sls(void)
{
    FILE *file = fopen(GL_PATH_SL_DUMP, "w");

    if (!file)
        return false;
    cl_plock_acquire(&watch.osm->lock);
    GL_FOR_EACH_IN_MAP (osm_node_t, node, &watch.osm->subn.node_guid_tbl)
        write_node_sls(file, node);
    cl_plock_release(&watch.osm->lock);
    return fclose(file) == 0;
}

static void on_event(void *context, osm_epi_event_id_t event, void *data)
{
    (void)context;
    (void)data;
    if (event == OSM_EVENT_ID_HEAVY_SWEEP_START)
        attach();
    else if (event == OSM_EVENT_ID_SUBNET_UP)
        SAY("dump %s\n",
            !watch.engine.path_sl || write_path_sls() ? "done" : "failed");
}

static void *create(osm_opensm_t *osm)
{
    watch.osm = osm;
    return &watch;
}

__attribute__((visibility("default"))) osm_event_plugin_t osm_event_plugin = {
    .osm_version = OSM_VERSION,
    .create = create,
    .report = on_event,
};
