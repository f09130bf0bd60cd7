/* A role file that was made for other hardware would have no effect. */
#include "base/util.h"
#include "model/end_index.h"
#include "state/site_files.h"

static bool names_a_part(const struct gl_fabric *fabric,
                         const struct gl_end_index *index,
                         struct gl_guids listed)
{
    for (uint32_t i = 0; i < listed.count; i++)
        if (gl_end_with_guid(index, listed.guids[i]) != GL_NONE ||
            gl_find_switch(fabric, listed.guids[i]) != GL_NONE)
            return true;
    return false;
}

void gl_check_roles(const struct gl_site *site, const struct gl_fabric *fabric,
                    gl_complaint *complain, void *context)
{
    const struct {
        const char *name, *wanted;
        struct gl_guids listed;
    } roles[] = {
        {"cn_guid_file", "port GUIDs, not node GUIDs", site->compute},
        {"io_guid_file", "port GUIDs, not node GUIDs", site->storage},
        {"guid_routing_order_file", "port GUIDs, not node GUIDs",
         site->host_order},
        {"root_guid_file", "the GUIDs of the top switches", site->roots}};
    struct gl_arena memory = {0};
    struct gl_end_index index = {0};
    struct gl_error trouble;

    for (size_t i = 0; i < GL_COUNT(roles); i++) {
        if (!roles[i].listed.count)
            continue;
        if (!index.ends)
            index = gl_index_ends(fabric, &memory);
        if (memory.failed || names_a_part(fabric, &index, roles[i].listed))
            continue;
        gl_fail(&trouble, GL_BAD_INPUT,
                "no GUID of the %s is in the fabric; list %s", roles[i].name,
                roles[i].wanted);
        complain(context, trouble.message);
    }
    gl_arena_release(&memory);
}
