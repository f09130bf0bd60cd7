/* Translates OpenSM's view of the subnet for the engine.  Both are locked, the
 * first exclusively. */
#ifndef GL_OPENSM_SURVEY_H
#define GL_OPENSM_SURVEY_H

#include "engine/survey.h"
#include "host.h"

#include <opensm/osm_multicast.h>

/* Without 'has_discovered', it tells only of settings and groups. */
void gl_survey_subnet(osm_opensm_t *osm, bool has_discovered,
                      struct gl_survey *survey);

/* The members of those groups on the MLID whose SL is among 'sls'. */
struct gl_members gl_list_members(const osm_mgrp_box_t *box, uint16_t sls,
                                  struct gl_arena *memory);

static inline unsigned gl_sl_of_group(const osm_mgrp_t *group)
{
    return cl_ntoh32(group->mcmember_rec.sl_flow_hop) >> 28;
}

#define GL_FOR_EACH_GROUP(GROUP, BOX)                                          \
    for (const cl_list_item_t *item = cl_qlist_head(&(BOX)->mgrp_list);        \
         item != cl_qlist_end(&(BOX)->mgrp_list); item = cl_qlist_next(item))  \
        for (const osm_mgrp_t *(GROUP) =                                       \
                 (const void *)((const char *)item -                           \
                                offsetof(osm_mgrp_t, list_item));              \
             (GROUP); (GROUP) = NULL)

static inline unsigned gl_count_mlids(const osm_subn_t *subn)
{
    return subn->opt.disable_multicast
               ? 0
               : subn->max_mcast_lid_ho + 1U - GL_FIRST_MLID;
}

#endif
