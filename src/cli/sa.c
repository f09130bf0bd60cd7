/* Through libibumad, since libibmad takes no reply of several packets. */
#include "cli/sa.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"

enum {
    TIMEOUT_MS = 5000,
    RETRIES = 2,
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
    uint32_t transaction;
    void *umad;
    int room;

    /* The last reply. */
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
    free(sa->umad);
    free(sa);
}

static bool make_room(struct sa *sa, int length)
{
    if (length > sa->room) {
        free(sa->umad);
        sa->umad = calloc(1, umad_size() + (size_t)length);
        sa->room = sa->umad ? length : 0;
    }
    return sa->umad != NULL;
}

static bool send_query(struct sa *sa, uint16_t attribute, uint64_t components,
                       const void *record, size_t size)
{
    if (!make_room(sa, IB_MAD_SIZE))
        return false;
    memset(sa->umad, 0, umad_size() + IB_MAD_SIZE);

    struct umad_sa_packet *packet = umad_get_mad(sa->umad);

    packet->mad_hdr = (struct umad_hdr){.base_version = UMAD_BASE_VERSION,
                                        .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                        .class_version = UMAD_SA_CLASS_VERSION,
                                        .method = UMAD_SA_METHOD_GET_TABLE,
                                        .tid = htobe64(++sa->transaction),
                                        .attr_id = htobe16(attribute)};
    memcpy(packet->sm_key, &sa->key, sizeof(sa->key));
    packet->comp_mask = htobe64(components);
    memcpy(packet->data, record, size);
    (void)umad_set_addr(sa->umad, (int)sa->sm_lid, 1, (int)sa->sm_sl,
                        (int)UMAD_QKEY);
    return umad_send(sa->port, sa->agent, sa->umad, IB_MAD_SIZE, TIMEOUT_MS,
                     RETRIES) == 0;
}

/* Returns the length of the reply to the last query, or 0. */
static size_t receive_reply(struct sa *sa)
{
    for (;;) {
        int length = sa->room;
        int result =
            umad_recv(sa->port, sa->umad, &length, TIMEOUT_MS * (RETRIES + 2));

        if (result < 0 && errno == ENOSPC && length > sa->room &&
            make_room(sa, length))
            continue;
        if (result < 0 || umad_status(sa->umad) != 0)
            return 0;

        const struct umad_hdr *header = umad_get_mad(sa->umad);

        /* The kernel owns the upper half of the transaction's number. */
        if ((uint32_t)be64toh(header->tid) == sa->transaction)
            return (size_t)length;
    }
}

static bool get_table(struct sa *sa, uint16_t attribute, uint64_t components,
                      const void *record, size_t size, struct gl_error *err)
{
    size_t length = send_query(sa, attribute, components, record, size)
                        ? receive_reply(sa)
                        : 0;

    if (length < IB_SA_DATA_OFFS)
        return gl_fail(err, GL_SYSTEM,
                       "the SA at LID %u does not answer; check that the "
                       "subnet manager runs, and try again after its sweep",
                       sa->sm_lid);

    const struct umad_sa_packet *reply = umad_get_mad(sa->umad);
    unsigned status = be16toh(reply->mad_hdr.status);

    if (status && status >> 8 != UMAD_SA_STATUS_NO_RECORDS)
        return gl_fail(err, GL_SYSTEM,
                       "the SA refuses a query with status 0x%04x; see the "
                       "subnet manager's log",
                       status);
    sa->record_size = (size_t)be16toh(reply->attr_offset) * 8;
    sa->was_cut = !status && length > TRUSTED_BYTES && length <= IB_MAD_SIZE;
    length = (sa->was_cut ? TRUSTED_BYTES : length) - IB_SA_DATA_OFFS;
    sa->n_records =
        !status && sa->record_size >= size ? length / sa->record_size : 0;
    return true;
}

static void copy_record(const struct sa *sa, size_t index, void *record,
                        size_t size)
{
    const uint8_t *mad = umad_get_mad(sa->umad);

    memcpy(record, mad + IB_SA_DATA_OFFS + index * sa->record_size, size);
}

/* Returns the record with its LIDs and SL as plain numbers. */
static struct path_record path_at(const struct sa *sa, size_t index)
{
    struct path_record path;

    copy_record(sa, index, &path, sizeof(path));
    path.dlid = be16toh(path.dlid);
    path.slid = be16toh(path.slid);
    path.sl &= 0xf;
    return path;
}

/* A 'dlid' of 0 asks for all. */
static bool get_paths(struct sa *sa, unsigned slid, unsigned dlid,
                      struct gl_error *err)
{
    const struct path_record query = {.slid = htobe16((uint16_t)slid),
                                      .dlid = htobe16((uint16_t)dlid)};

    return get_table(sa, UMAD_SA_ATTR_PATH_REC, BY_SLID | (dlid ? BY_DLID : 0),
                     &query, sizeof(query), err);
}

static bool ask_if_unknown(struct sa *sa, unsigned slid, unsigned dlid,
                           uint8_t *sl, struct gl_error *err)
{
    if (*sl != GL_NO_SL)
        return true;
    if (!get_paths(sa, slid, dlid, err))
        return false;
    if (sa->n_records)
        *sl = path_at(sa, 0).sl;
    return true;
}

bool sa_paths_between(struct sa *sa, const struct gl_end *from,
                      const struct gl_end *to, uint8_t *sls, bool *was_cut,
                      struct gl_error *err)
{
    const struct path_record query = {
        .sgid = {sa->gid_prefix, htobe64(from->guid)},
        .dgid = {sa->gid_prefix, htobe64(to->guid)}};
    unsigned n_pairs = (unsigned)from->n_lids * to->n_lids;

    memset(sls, GL_NO_SL, n_pairs);
    if (!get_table(sa, UMAD_SA_ATTR_PATH_REC, BY_SGID | BY_DGID, &query,
                   sizeof(query), err))
        return false;
    for (size_t i = 0; i < sa->n_records; i++) {
        struct path_record path = path_at(sa, i);
        unsigned source = (unsigned)(path.slid - from->lid);
        unsigned target = (unsigned)(path.dlid - to->lid);

        if (source < from->n_lids && target < to->n_lids)
            sls[source * to->n_lids + target] = path.sl;
    }
    *was_cut = sa->was_cut;
    for (unsigned pair = 0; *was_cut && pair < n_pairs; pair++)
        if (!ask_if_unknown(sa, from->lid + pair / to->n_lids,
                            to->lid + pair % to->n_lids, &sls[pair], err))
            return false;
    return true;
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

static bool read_sls_from(struct sa *sa, struct gl_tables *tables,
                          gl_end_id from, struct gl_error *err)
{
    unsigned slid = tables->fabric->ends[from].lid;

    if (!get_paths(sa, slid, 0, err))
        return false;
    for (size_t i = 0; i < sa->n_records; i++) {
        struct path_record path = path_at(sa, i);
        uint8_t *sl = path_sl_at(tables, from, path.dlid);

        if (sl)
            *sl = path.sl;
    }
    if (!sa->was_cut)
        return true;
    for (unsigned dlid = 1; dlid <= tables->fabric->max_lid; dlid++) {
        uint8_t *sl = path_sl_at(tables, from, dlid);

        if (sl && !ask_if_unknown(sa, slid, dlid, sl, err))
            return false;
    }
    return true;
}

bool sa_read_path_sls(struct sa *sa, struct gl_tables *tables,
                      struct gl_error *err)
{
    if (!gl_tables_expect_path_sls(tables, err))
        return false;
    progress_phase("Asking the SA for paths", tables->fabric->n_ends);
    for (gl_end_id from = 0; from < tables->fabric->n_ends; from++) {
        if (!read_sls_from(sa, tables, from, err))
            return false;
        progress_step();
    }
    return true;
}

bool sa_group_sl(struct sa *sa, unsigned mlid, uint8_t *sl,
                 struct gl_error *err)
{
    struct umad_sa_mcmember_record group = {.mlid = htobe16((uint16_t)mlid)};

    *sl = GL_NO_SL;
    if (!get_table(sa, UMAD_SA_ATTR_MCMEMBER_REC, UMAD_SA_MCM_COMP_MASK_MLID,
                   &group, sizeof(group), err))
        return false;
    if (sa->n_records) {
        copy_record(sa, 0, &group, sizeof(group));
        umad_sa_mcm_get_sl_flow_hop(group.sl_flow_hop, sl, NULL, NULL);
    }
    return true;
}
