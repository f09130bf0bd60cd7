#include "path_sl.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state/replace.h"
#include "state/status.h"

uint8_t gl_path_sl(void *context, uint8_t hint, ib_net16_t slid,
                   ib_net16_t dlid)
{
    struct gl_plugin *plugin = context;
    const struct gl_desired *desired = plugin->published;
    unsigned planned;

    hint %= GL_N_SLS;
    if (!desired)
        return hint;
    planned = gl_planned_sl(desired, hint, cl_ntoh16(slid), cl_ntoh16(dlid));
    if (planned == hint || !(desired->granted_sls >> hint & 1))
        return (uint8_t)planned;
    atomic_store_explicit(&plugin->engine->keep_any_sl, true,
                          memory_order_relaxed);
    return hint;
}

static void dump_source(FILE *file, const struct gl_plugin *plugin,
                        const osm_physp_t *port)
{
    const struct gl_desired *desired = plugin->published;
    const struct gl_fabric *fabric = desired->fabric;
    unsigned slid = cl_ntoh16(osm_physp_get_base_lid(port));

    if (gl_end_of_lid(fabric, slid) == GL_NONE)
        return;
    for (unsigned dlid = 1; dlid <= fabric->max_lid; dlid++)
        if (gl_end_of_lid(fabric, dlid) != GL_NONE &&
            osm_get_port_by_lid_ho(&plugin->osm->subn, (uint16_t)dlid))
            (void)fprintf(file, "0x%016" PRIx64 " %u %u\n",
                          gl_node_guid(port->p_node), dlid,
                          gl_planned_sl(desired, 0, slid, dlid));
}

static void dump_sources(FILE *file, const void *content)
{
    const struct gl_plugin *plugin = content;
    osm_opensm_t *osm = plugin->osm;

    cl_plock_acquire(&osm->lock);
    GL_FOR_EACH_IN_MAP (osm_node_t, node, &osm->subn.node_guid_tbl) {
        unsigned n_ports = node->sw ? 1 : osm_node_get_num_physp(node);

        for (unsigned number = 0; number < n_ports; number++) {
            const osm_physp_t *port = node->sw ? osm_node_get_physp_ptr(node, 0)
                                               : gl_cabled_port(node, number);

            if (port)
                dump_source(file, plugin, port);
        }
    }
    cl_plock_release(&osm->lock);
}

static void name_dump(const struct gl_plugin *plugin, char *path)
{
    (void)snprintf(path, PATH_MAX, "%s/" GL_PATH_SL_DUMP,
                   plugin->osm->subn.opt.dump_files_dir);
}

void gl_dump_path_sls(struct gl_plugin *plugin)
{
    osm_opensm_t *osm = plugin->osm;
    struct gl_replacement target = {osm->subn.opt.dump_files_dir,
                                    GL_PATH_SL_DUMP, gl_sm_port(plugin),
                                    .durable = false};
    struct gl_error err;
    char path[PATH_MAX];

    if (!osm_log_is_active(&osm->log, OSM_LOG_ROUTING))
        return;
    plugin->has_undated_dump =
        plugin->published &&
        gl_replace_file(&target, dump_sources, plugin, &err);
    if (plugin->has_undated_dump)
        return;
    if (plugin->published)
        gl_warn(&plugin->engine->notes, "%s; check dump_files_dir",
                err.message);

    /* An old dump would pass for the SLs of the new tables. */
    name_dump(plugin, path);
    (void)unlink(path);
}

void gl_date_path_sls(struct gl_plugin *plugin)
{
    char path[PATH_MAX];

    if (!plugin->has_undated_dump)
        return;
    plugin->has_undated_dump = false;
    name_dump(plugin, path);
    (void)utimensat(AT_FDCWD, path, NULL, 0);
}
