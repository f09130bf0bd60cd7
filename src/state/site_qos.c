#include "state/site_qos.h"

#include <stdlib.h>
#include <string.h>

/* OpenSM's: SL n on VL n, with VL 0 alone at high priority. */
static const struct gl_qos_lists defaults = {
    .sl2vl = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7",
    .low = "0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4",
    .high = "0:4,1:0,2:0,3:0,4:0,5:0,6:0,7:0,8:0,9:0,10:0,11:0,12:0,13:0,14:0",
};

/* As OpenSM reads these lists: any one character separates, and zeros follow
 * the end. */
static unsigned next_number(const char **text)
{
    char *end;
    unsigned long number = strtoul(*text, &end, 0);

    *text = *end ? end + 1 : end;
    return (unsigned)number;
}

static const char *first_of(const char *own, const char *general,
                            const char *fallback)
{
    if (own)
        return own;
    return general ? general : fallback;
}

static void read_weights(const char *text, struct gl_vl_weight *entries)
{
    for (unsigned i = 0; i < GL_ARBITRATION_ENTRIES; i++) {
        entries[i].vl = (uint8_t)(next_number(&text) % GL_MAX_VLS);
        entries[i].weight = (uint8_t)next_number(&text);
    }
}

struct gl_port_qos gl_parse_port_qos(struct gl_qos_lists own,
                                     struct gl_qos_lists all)
{
    const char *vls = first_of(own.sl2vl, all.sl2vl, defaults.sl2vl);
    struct gl_port_qos qos = {.has_own_sl2vl = own.sl2vl || all.sl2vl,
                              .has_own_weights =
                                  own.low || all.low || own.high || all.high};

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        qos.sl2vl |= (gl_sl2vl)(next_number(&vls) & 0xf) << 4 * sl;
    read_weights(first_of(own.low, all.low, defaults.low),
                 qos.arbitration[GL_LOW]);
    read_weights(first_of(own.high, all.high, defaults.high),
                 qos.arbitration[GL_HIGH]);
    return qos;
}

static unsigned site_vl(const struct gl_site_qos *qos, unsigned vls,
                        unsigned sl)
{
    return gl_fit_vl(gl_vl_of(qos->ports[GL_SWITCH_PORT].sl2vl, sl), vls);
}

unsigned gl_site_weight(const struct gl_site_qos *qos, unsigned vls,
                        enum gl_priority priority, unsigned sl)
{
    const struct gl_vl_weight *entries =
        qos->ports[GL_SWITCH_PORT].arbitration[priority];
    unsigned sum = 0;

    for (unsigned i = 0; i < GL_ARBITRATION_ENTRIES; i++)
        if (entries[i].vl == site_vl(qos, vls, sl))
            sum += entries[i].weight;
    return sum;
}

static bool is_in_use(const struct gl_site_qos *qos, unsigned vls, unsigned sl)
{
    const struct gl_port_qos *own = &qos->ports[GL_SWITCH_PORT];

    return (own->has_own_sl2vl || own->has_own_weights ||
            (qos->named_sls | 1) >> sl & 1) &&
           (gl_site_weight(qos, vls, GL_LOW, sl) ||
            gl_site_weight(qos, vls, GL_HIGH, sl));
}

/* Whether the settings treat all VLs alike, so that only the SLs that are
 * handed out tell what the site keeps apart. */
static bool goes_by_names(const struct gl_site_qos *qos, unsigned vls)
{
    const struct gl_port_qos *own = &qos->ports[GL_SWITCH_PORT];
    unsigned named = qos->named_sls | 1U;

    for (unsigned sl = 1; own->has_own_weights && sl < vls; sl++)
        if (gl_site_weight(qos, vls, GL_LOW, sl) !=
            gl_site_weight(qos, vls, GL_LOW, 0))
            return false;
    return !own->has_own_sl2vl && named > 1 &&
           (unsigned)__builtin_popcount(named) <= vls;
}

/* OpenSM's default table would put SL 8 beside SL 0.  Other SLs join SL 0. */
static unsigned class_each_name(const struct gl_site_qos *qos,
                                gl_sl2vl *class_of_sl)
{
    unsigned count = 1;

    for (unsigned sl = 1; sl < GL_N_SLS; sl++)
        if (qos->named_sls >> sl & 1)
            *class_of_sl |= (gl_sl2vl)count++ << 4 * sl;
    return count;
}

/* Gives one class to the SLs of each VL that the site uses between switches,
 * and returns how many there are. */
static unsigned count_classes(const struct gl_site_qos *qos, unsigned vls,
                              gl_sl2vl *class_of_sl)
{
    unsigned class_of_vl[GL_N_SLS] = {[GL_DROP_VL] = GL_DROP_VL};
    unsigned count = 0, used_vls = 1U << GL_DROP_VL;

    *class_of_sl = 0;
    if (!qos->is_on)
        return 1;
    if (goes_by_names(qos, vls))
        return class_each_name(qos, class_of_sl);
    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        unsigned vl = site_vl(qos, vls, sl);

        if (!(used_vls >> vl & 1) && is_in_use(qos, vls, sl)) {
            class_of_vl[vl] = count++;
            used_vls |= 1U << vl;
        }
    }
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        *class_of_sl |= (gl_sl2vl)class_of_vl[site_vl(qos, vls, sl)] << 4 * sl;
    return count ? count : 1;
}

void gl_choose_classes(const struct gl_site_qos *qos,
                       struct gl_route_options *options)
{
    const struct gl_port_qos *own = &qos->ports[GL_SWITCH_PORT];

    if (!options->classes && options->max_sls <= 1)
        options->classes =
            count_classes(qos, options->vls, &options->class_of_sl);
    options->may_spread = !options->max_sls && options->classes <= 1 &&
                          !own->has_own_sl2vl && !own->has_own_weights &&
                          qos->named_sls <= 1 && !qos->has_sm_sl;
}

bool gl_same_qos(const struct gl_site_qos *a, const struct gl_site_qos *b)
{
    bool same = a->is_on == b->is_on && a->has_sm_sl == b->has_sm_sl &&
                a->named_sls == b->named_sls;

    for (unsigned kind = 0; same && kind < GL_N_PORT_KINDS; kind++) {
        const struct gl_port_qos *x = &a->ports[kind], *y = &b->ports[kind];

        same = x->sl2vl == y->sl2vl && x->has_own_sl2vl == y->has_own_sl2vl &&
               x->has_own_weights == y->has_own_weights &&
               !memcmp(x->arbitration, y->arbitration, sizeof(x->arbitration));
    }
    return same;
}
