#include "cli/vl_change.h"

#include "cli/opensm_conf.h"
#include "cli/report.h"

static const char *outage_of(struct vl_change change)
{
    if (!change.n_host_links_changed)
        return "no host link";
    return change.n_host_links_changed == change.n_host_links
               ? "every host link"
               : "some host links";
}

/* The value of max_op_vls for 1, 2, 4, 8 or 15 VLs. */
static unsigned code_of(unsigned n_vls)
{
    unsigned code = 1;

    while (1U << (code - 1) < n_vls)
        code++;
    return code;
}

json_t *vl_change_text(const struct live *live, const char *setting,
                       unsigned most)
{
    struct vl_change change = live_vl_change(live, most);
    char remedy[64] = "no value keeps every link as it is";

    if (!change.from)
        return NULL;
    if (!live_vl_change(live, change.widest).from)
        (void)snprintf(remedy, sizeof(remedy),
                       "max_op_vls %u keeps the links as they are",
                       code_of(change.widest));
    return text("links that run %ld %s will get %u under %s: OpenSM takes %s "
                "down for that, and each VL gets a %s share of a port's "
                "buffer; %s",
                COUNTED(change.from, "VL", "VLs"), change.to, setting,
                outage_of(change),
                change.to > change.from ? "smaller" : "larger", remedy);
}

json_t *max_op_vls_text(const struct live *live, const json_t *settings)
{
    unsigned most = setting_vls(settings);
    char setting[32] = "the default max_op_vls";

    if (*text_at(settings, "max_op_vls"))
        (void)snprintf(setting, sizeof(setting), "max_op_vls %u",
                       code_of(most));
    return vl_change_text(live, setting, most);
}
