/* Through libibumad, since libibmad takes no reply of several packets. */
#include "cli/sa.h"

#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <stdlib.h>
#include <string.h>

#include "cli/exchange.h"
#include "cli/progress.h"

enum {
    TIMEOUT_MS = 5000,
    TRIES = 3,
    QUERIES_AT_ONCE = 4, /* Jobs that are starting need the SA too. */
    /* ibsim delivers one packet of a reply, and only this much of it whole. */
    TRUSTED_BYTES = 224,
};

/* A PathRecord (InfiniBand Architecture, volume 1, 15.2.5.16), big-endian. */
struct path_record {
    uint64_t service_id, dgid[2], sgid[2];
    uint16_t dlid, slid;
    uint8_t unused[9], sl, rest[10];
};

enum { BY_DGID = 1 << 2, BY_SGID = 1 << 3, BY_DLID = 1 << 4, BY_SLID = 1 << 5 };

struct sa {
    int port, agent;
    unsigned sm_lid, sm_sl;
    uint64_t gid_prefix; /* Big-endian. */
    uint64_t key;        /* Likewise. */
};

struct reply {
    const uint8_t *records;
    size_t n_records, record_size;
    bool was_cut;
};

struct sa *sa_open(const struct live *live, struct gl_error *err)
{
    struct sa *sa = calloc(1, sizeof(*sa));
    umad_port_t local;

    if (!sa) {
        gl_fail_memory(err, "SA queries");
        return NULL;
    }
    sa->key = htobe64(live->access.sa_key);
    sa->port = umad_open_port(live->adapter, live->access.port);
    sa->agent = sa->port < 0 ? -1
                             : umad_register(sa->port, UMAD_CLASS_SUBN_ADM,
                                             UMAD_SA_CLASS_VERSION, 1, NULL);
    if (sa->agent >= 0 &&
        umad_get_port(live->adapter, live->access.port, &local) == 0) {
        sa->sm_lid = local.sm_lid;
        sa->sm_sl = local.sm_sl;
        sa->gid_prefix = local.gid_prefix;
        (void)umad_release_port(&local);
    }
    if (sa->sm_lid)
        return sa;
    gl_fail(err, GL_SYSTEM,
            "the local port knows no subnet manager; start one, or check -C "
            "and -P");
    sa_close(sa);
    return NULL;
}

void sa_close(struct sa *sa)
{
    if (!sa)
        return;
    if (sa->port >= 0)
        (void)umad_close_port(sa->port);
    free(sa);
}

static void build_query(const struct sa *sa, void *umad, uint16_t attribute,
                        uint64_t components, const void *record, size_t size)
{
    struct umad_sa_packet *packet = umad_get_mad(umad);

    packet->mad_hdr = (struct umad_hdr){.base_version = UMAD_BASE_VERSION,
                                        .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                        .class_version = UMAD_SA_CLASS_VERSION,
                                        .method = UMAD_SA_METHOD_GET_TABLE,
                                        .attr_id = htobe16(attribute)};
    memcpy(packet->sm_key, &sa->key, sizeof(sa->key));
    packet->comp_mask = htobe64(components);
    memcpy(packet->data, record, size);
    (void)umad_set_addr(umad, (int)sa->sm_lid, 1, (int)sa->sm_sl,
                        (int)UMAD_QKEY);
}

/* A 'dlid' of 0 asks for all. */
static void build_path_query(const struct sa *sa, void *umad, unsigned slid,
                             unsigned dlid)
{
    const struct path_record query = {.slid = htobe16((uint16_t)slid),
                                      .dlid = htobe16((uint16_t)dlid)};

    build_query(sa, umad, UMAD_SA_ATTR_PATH_REC, BY_SLID | (dlid ? BY_DLID : 0),
                &query, sizeof(query));
}

static bool open_reply(const struct sa *sa, const struct umad_sa_packet *packet,
                       size_t length, size_t least_size, struct reply *reply,
                       struct gl_error *err)
{
    *reply =
        (struct reply){.records = (const uint8_t *)packet + IB_SA_DATA_OFFS};
    if (length < IB_SA_DATA_OFFS)
        return gl_fail(err, GL_SYSTEM,
                       "the SA at LID %u does not answer; check that the "
                       "subnet manager runs, and try again after its sweep",
                       sa->sm_lid);

    unsigned status = be16toh(packet->mad_hdr.status);

    if (status && status >> 8 != UMAD_SA_STATUS_NO_RECORDS)
        return gl_fail(err, GL_SYSTEM,
                       "the SA refuses a query with status 0x%04x; see the "
                       "subnet manager's log",
                       status);
    reply->record_size = (size_t)be16toh(packet->attr_offset) * 8;
    reply->was_cut = !status && length > TRUSTED_BYTES && length <= IB_MAD_SIZE;
    length = (reply->was_cut ? TRUSTED_BYTES : length) - IB_SA_DATA_OFFS;
    if (!status && reply->record_size >= least_size)
        reply->n_records = length / reply->record_size;
    return true;
}

/* Returns the record with its LIDs and SL as plain numbers. */
static struct path_record path_at(const struct reply *reply, size_t index)
{
    struct path_record path;

    memcpy(&path, reply->records + index * reply->record_size, sizeof(path));
    path.dlid = be16toh(path.dlid);
    path.slid = be16toh(path.slid);
    path.sl &= 0xf;
    return path;
}

static struct exchange exchange_with(const struct sa *sa, void *context)
{
    return (struct exchange){.port = sa->port,
                             .agent = sa->agent,
                             .timeout_ms = TIMEOUT_MS,
                             .tries = TRIES,
                             .n_series = 1,
                             .context = context};
}

/* All paths at once, and after a reply that was cut each missing one. */
struct pair_reading {
    const struct sa *sa;
    const struct gl_end *from, *to;
    uint8_t *sls;
    bool has_begun, was_cut;
    unsigned next;
};

static bool ask_for_pair(void *context, unsigned series, void *umad)
{
    struct pair_reading *reading = context;
    const struct sa *sa = reading->sa;
    const struct gl_end *from = reading->from, *to = reading->to;
    const struct path_record query = {
        .sgid = {sa->gid_prefix, htobe64(from->guid)},
        .dgid = {sa->gid_prefix, htobe64(to->guid)}};

    (void)series;
    if (!reading->has_begun) {
        build_query(sa, umad, UMAD_SA_ATTR_PATH_REC, BY_SGID | BY_DGID, &query,
                    sizeof(query));
        return true;
    }
    while (reading->was_cut &&
           reading->next < (unsigned)from->n_lids * to->n_lids) {
        unsigned pair = reading->next++;

        if (reading->sls[pair] == GL_NO_SL) {
            build_path_query(sa, umad, from->lid + pair / to->n_lids,
                             to->lid + pair % to->n_lids);
            return true;
        }
    }
    return false;
}

static bool take_for_pair(void *context, unsigned series, void *mad,
                          size_t length, struct gl_error *err)
{
    struct pair_reading *reading = context;
    const struct gl_end *from = reading->from, *to = reading->to;
    struct reply reply;

    (void)series;
    if (!open_reply(reading->sa, mad, length, sizeof(struct path_record),
                    &reply, err))
        return false;
    for (size_t i = 0; i < reply.n_records; i++) {
        struct path_record path = path_at(&reply, i);
        unsigned source = (unsigned)(path.slid - from->lid);
        unsigned target = (unsigned)(path.dlid - to->lid);

        if (source < from->n_lids && target < to->n_lids)
            reading->sls[source * to->n_lids + target] = path.sl;
    }
    reading->has_begun = true;
    reading->was_cut |= reply.was_cut;
    return true;
}

bool sa_paths_between(struct sa *sa, const struct gl_end *from,
                      const struct gl_end *to, uint8_t *sls, bool *was_cut,
                      struct gl_error *err)
{
    struct pair_reading reading = {
        .sa = sa, .from = from, .to = to, .sls = sls};
    struct exchange exchange = exchange_with(sa, &reading);

    exchange.ask = ask_for_pair;
    exchange.take = take_for_pair;
    memset(sls, GL_NO_SL, (size_t)from->n_lids * to->n_lids);

    bool ok = run_exchange(&exchange, err);

    *was_cut = reading.was_cut;
    return ok;
}

/* NULL if the fabric has no such LID. */
static uint8_t *path_sl_at(const struct gl_tables *tables, gl_end_id from,
                           unsigned dlid)
{
    const struct gl_fabric *fabric = tables->fabric;
    gl_end_id to = gl_end_of_lid(fabric, dlid);

    if (to == GL_NONE)
        return NULL;

    size_t row = fabric->ends[to].first_row + dlid - fabric->ends[to].lid;

    return &tables->path_sls[row * fabric->n_ends + from];
}

/* The same for all paths from one end port after another. */
struct fabric_reading {
    const struct sa *sa;
    struct gl_tables *tables;
    gl_end_id next;
    struct source {
        gl_end_id from;
        unsigned dlid; /* The last that was asked for. */
        bool was_cut;
    } sources[QUERIES_AT_ONCE];
};

static bool ask_for_source(void *context, unsigned series, void *umad)
{
    struct fabric_reading *reading = context;
    const struct gl_fabric *fabric = reading->tables->fabric;
    struct source *source = &reading->sources[series];
    bool is_missing = false;

    while (source->was_cut && !is_missing && source->dlid < fabric->max_lid) {
        const uint8_t *sl =
            path_sl_at(reading->tables, source->from, ++source->dlid);

        is_missing = sl && *sl == GL_NO_SL;
    }
    if (!is_missing) {
        if (reading->next == fabric->n_ends)
            return false;
        *source = (struct source){.from = reading->next++};
        progress_step();
    }
    build_path_query(reading->sa, umad, fabric->ends[source->from].lid,
                     source->dlid);
    return true;
}

static bool take_for_source(void *context, unsigned series, void *mad,
                            size_t length, struct gl_error *err)
{
    struct fabric_reading *reading = context;
    struct source *source = &reading->sources[series];
    struct reply reply;

    if (!open_reply(reading->sa, mad, length, sizeof(struct path_record),
                    &reply, err))
        return false;
    for (size_t i = 0; i < reply.n_records; i++) {
        struct path_record path = path_at(&reply, i);
        uint8_t *sl = path_sl_at(reading->tables, source->from, path.dlid);

        if (sl)
            *sl = path.sl;
    }
    source->was_cut |= reply.was_cut;
    return true;
}

bool sa_read_path_sls(struct sa *sa, struct gl_tables *tables,
                      struct gl_error *err)
{
    struct fabric_reading reading = {.sa = sa, .tables = tables};
    struct exchange exchange = exchange_with(sa, &reading);

    exchange.n_series = QUERIES_AT_ONCE;
    exchange.ask = ask_for_source;
    exchange.take = take_for_source;
    progress_phase("Asking the SA for paths", tables->fabric->n_ends);
    return gl_tables_expect_path_sls(tables, err) &&
           run_exchange(&exchange, err);
}

struct group_reading {
    const struct sa *sa;
    struct umad_sa_mcmember_record group;
    bool is_answered;
    uint8_t sl;
};

static bool ask_for_group(void *context, unsigned series, void *umad)
{
    const struct group_reading *reading = context;

    (void)series;
    build_query(reading->sa, umad, UMAD_SA_ATTR_MCMEMBER_REC,
                UMAD_SA_MCM_COMP_MASK_MLID, &reading->group,
                sizeof(reading->group));
    return !reading->is_answered;
}

static bool take_for_group(void *context, unsigned series, void *mad,
                           size_t length, struct gl_error *err)
{
    struct group_reading *reading = context;
    struct reply reply;

    (void)series;
    if (!open_reply(reading->sa, mad, length, sizeof(reading->group), &reply,
                    err))
        return false;
    if (reply.n_records) {
        memcpy(&reading->group, reply.records, sizeof(reading->group));
        umad_sa_mcm_get_sl_flow_hop(reading->group.sl_flow_hop, &reading->sl,
                                    NULL, NULL);
    }
    reading->is_answered = true;
    return true;
}

bool sa_group_sl(struct sa *sa, unsigned mlid, uint8_t *sl,
                 struct gl_error *err)
{
    struct group_reading reading = {
        .sa = sa, .group.mlid = htobe16((uint16_t)mlid), .sl = GL_NO_SL};
    struct exchange exchange = exchange_with(sa, &reading);

    exchange.ask = ask_for_group;
    exchange.take = take_for_group;

    bool ok = run_exchange(&exchange, err);

    *sl = reading.sl;
    return ok;
}
