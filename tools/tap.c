/* Preloaded into a simulated OpenSM or client, for tests and benchmarks.  It
 * writes every directed packet and answer to "wire.log", and plays nodes that
 * refuse packets, or answer unlike ibsim's, as "tap.orders" says.
 * tools/wire.py is the other end of both files. */
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { ANY = -1, MOST_NODES = 1 << 20, MOST_IN_FLIGHT = 1 << 16 };
enum {
    NODE_GUID_OFFSET = 12,
    LOCAL_PORT_OFFSET = 36,
    INVALID_VALUE = 0x1c,
    MOST_PATCHES = 64
};

enum { NODE_TYPE_OFFSET = 2, N_PORTS_OFFSET = 3, SWITCH = 2 };

/* Marks the attributes of counters, which go by port and not by node. */
enum { PERFORMANCE = 1 << 16, PORT_SELECT_OFFSET = 1 };
enum { ALL_OUT_PORTS = 1 << 16, ALL_IN_PORTS = 1 << 17 };

/* KILLS ends the process before the packet is sent. */
enum fate { REFUSED, KILLS, LOST, TAKEN_BUT_REFUSED, UNHARMED };

/* ibsim sets one turn whatever the modifier says, so the tap sets the others.
 */
enum bulk { AS_IBSIM, SETS_MANY_TURNS, IGNORES_IN_PORT };

/* Marks the transactions of those, whose answers nobody must see. */
#define OWN_TRANSACTION 0x7f000000U

/* The simulator's library deadlocks once its socket is full. */
enum { MOST_OWN_IN_FLIGHT = 16 };
static _Atomic int n_own_in_flight;

/* After 'skip' packets that match, so many more meet their fate. */
static volatile struct {
    int64_t method, attribute, modifier, node, skip, count;
    int64_t fate; /* An enum fate. */

    /* In answers that match, the bits of 'mask' in one byte become 'value'. */
    struct patch {
        int64_t attribute, modifier, node, offset, mask, value;
    } patches[MOST_PATCHES];

    int64_t bulk;  /* An enum bulk. */
    char hung[64]; /* Opening a path that holds this text blocks. */
} * orders;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static FILE *log_file;
static enum fate fates[MOST_IN_FLIGHT];
static uint8_t tables[MOST_IN_FLIGHT][8]; /* Of SL2VL, as they were sent. */

/* Where each port last led.  The manager is behind port 0 of GUID 0. */
static struct node {
    uint64_t way, guid;
    unsigned n_switch_ports;
} nodes[MOST_NODES];

static void open_files(void)
{
    int fd = open("tap.orders", O_RDWR | O_CLOEXEC);
    void *shared =
        mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    orders = shared == MAP_FAILED ? NULL : shared;
    close(fd);
    log_file = fopen("wire.log", "ae");
}

static struct node *node_behind(uint64_t guid, unsigned port)
{
    uint64_t way = guid * 0x100000001b3U + port + 1;
    size_t slot = way % MOST_NODES;

    for (unsigned left = MOST_NODES;
         left && nodes[slot].way && nodes[slot].way != way; left--)
        slot = (slot + 1) % MOST_NODES;
    nodes[slot].way = way;
    return &nodes[slot];
}

static struct node *node_at(const struct umad_smp *smp, unsigned hops)
{
    struct node *node = node_behind(0, 0);

    for (unsigned hop = 1; hop <= hops; hop++)
        node = node_behind(node->guid, smp->initial_path[hop]);
    return node;
}

static enum fate *fate_of(const struct umad_smp *smp)
{
    return &fates[be64toh(smp->tid) % MOST_IN_FLIGHT];
}

/* Seconds, kind, transaction, node, node before it and its out port, attribute,
 * modifier, data. */
static void record(const struct umad_smp *smp, const char *kind)
{
    unsigned hops = smp->hop_cnt;
    char data[2 * sizeof(smp->data) + 1];
    struct timespec now;

    for (size_t i = 0; i < 2 * sizeof(smp->data); i++)
        data[i] = "0123456789abcdef"[smp->data[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    data[sizeof(data) - 1] = '\0';
    clock_gettime(CLOCK_REALTIME, &now);
    (void)fprintf(log_file, "%lld.%09ld %s %x %llx %llx %x %x %x %s\n",
                  (long long)now.tv_sec, now.tv_nsec, kind,
                  (unsigned)be64toh(smp->tid),
                  (unsigned long long)node_at(smp, hops)->guid,
                  hops ? (unsigned long long)node_at(smp, hops - 1)->guid : 0,
                  smp->initial_path[hops], be16toh(smp->attr_id),
                  be32toh(smp->attr_mod), data);
    (void)fflush(log_file);
}

static bool fits(int64_t order, uint64_t value)
{
    return order == ANY || (uint64_t)order == value;
}

static enum fate choose_fate(const struct umad_smp *smp)
{
    if (!orders || orders->count <= 0 || !fits(orders->method, smp->method) ||
        !fits(orders->attribute, be16toh(smp->attr_id)) ||
        !fits(orders->modifier, be32toh(smp->attr_mod) & 0xffff) ||
        !fits(orders->node, node_at(smp, smp->hop_cnt)->guid) ||
        orders->skip-- > 0)
        return UNHARMED;
    orders->count--;
    if (orders->fate == KILLS)
        (void)raise(SIGKILL);
    return (enum fate)orders->fate;
}

static void see_request(struct umad_smp *smp)
{
    *fate_of(smp) = choose_fate(smp);
    memcpy(tables[be64toh(smp->tid) % MOST_IN_FLIGHT], smp->data,
           sizeof(*tables));
    record(smp, smp->method == UMAD_METHOD_SET ? "set" : "get");
    if (*fate_of(smp) == REFUSED || *fate_of(smp) == LOST)
        smp->method = UMAD_METHOD_GET; /* So that it has no effect. */
}

static void patch_answer(struct umad_smp *smp, unsigned attribute,
                         unsigned modifier, uint64_t guid)
{
    uint8_t *data = (uint8_t *)smp + offsetof(struct umad_smp, data);

    for (unsigned i = 0; orders && i < MOST_PATCHES; i++) {
        struct patch patch = orders->patches[i];

        if (patch.mask && fits(patch.attribute, attribute) &&
            fits(patch.modifier, modifier) && fits(patch.node, guid))
            data[patch.offset] =
                (uint8_t)((data[patch.offset] & ~patch.mask) | patch.value);
    }
}

static void see_answer(struct ib_user_mad *umad, struct umad_smp *smp)
{
    if (*fate_of(smp) == LOST) {
        umad->status = ETIMEDOUT;
        smp->method = (uint8_t)orders->method;
    }

    bool is_lost = umad->status != 0;

    if (!is_lost && *fate_of(smp) != UNHARMED) {
        smp->status |= htobe16(INVALID_VALUE);
        if (be16toh(smp->attr_id) != UMAD_SM_ATTR_SLVL_TABLE) /* An echo. */
            memset(smp->data, 0, sizeof(smp->data));
        else
            memcpy(smp->data, tables[be64toh(smp->tid) % MOST_IN_FLIGHT],
                   sizeof(*tables));
    }

    bool is_good = !is_lost && !(be16toh(smp->status) & ~UMAD_SMP_DIRECTION);

    if (is_good && be16toh(smp->attr_id) == UMAD_SM_ATTR_NODE_INFO) {
        struct node *node = node_at(smp, smp->hop_cnt);
        uint64_t guid;

        memcpy(&guid, smp->data + NODE_GUID_OFFSET, sizeof(guid));
        node->guid = be64toh(guid);
        node->n_switch_ports = smp->data[NODE_TYPE_OFFSET] == SWITCH
                                   ? smp->data[N_PORTS_OFFSET]
                                   : 0;
        if (smp->hop_cnt) {
            const struct node *before = node_at(smp, smp->hop_cnt - 1U);
            struct node *back =
                node_behind(node->guid, smp->data[LOCAL_PORT_OFFSET]);

            back->guid = before->guid;
            back->n_switch_ports = before->n_switch_ports;
        }
    }
    if (is_good)
        patch_answer(smp, be16toh(smp->attr_id),
                     be32toh(smp->attr_mod) & 0xffff,
                     node_at(smp, smp->hop_cnt)->guid);
    record(smp, is_good ? "answer" : "failure");
}

static void see(void *umad, bool is_sent)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct umad_smp *smp = umad_get_mad(umad);
    bool is_request =
        smp->method == UMAD_METHOD_GET || smp->method == UMAD_METHOD_SET;

    pthread_once(&once, open_files);
    if (!is_sent && smp->mgmt_class == UMAD_CLASS_PERF_MGMT)
        patch_answer(smp, PERFORMANCE | be16toh(smp->attr_id),
                     smp->data[PORT_SELECT_OFFSET], 0);
    if (!log_file || smp->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
        smp->hop_cnt >= sizeof(smp->initial_path))
        return;
    pthread_mutex_lock(&mutex);
    if (is_sent && is_request)
        see_request(smp);
    else if (!is_sent && (umad_status(umad) || !is_request))
        see_answer(umad, smp);
    pthread_mutex_unlock(&mutex);
}

/* Whether the switch takes that SL2VL table for turns besides the named one. */
static bool covers_more(const struct umad_smp *smp)
{
    return orders && smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
           smp->method == UMAD_METHOD_SET &&
           be16toh(smp->attr_id) == UMAD_SM_ATTR_SLVL_TABLE &&
           (orders->bulk == IGNORES_IN_PORT ||
            (orders->bulk && be32toh(smp->attr_mod) & ALL_IN_PORTS));
}

EXPORTED int umad_send(int portid, int agentid, void *umad, int length,
                       int timeout_ms, int retries)
{
    __typeof__(umad_send) *real = dlsym(RTLD_NEXT, "umad_send");
    struct umad_smp *smp = umad_get_mad(umad);

    see(umad, true);
    if (!covers_more(smp))
        return real(portid, agentid, umad, length, timeout_ms, retries);

    const struct umad_smp asked = *smp;
    uint32_t bits = be32toh(asked.attr_mod);
    unsigned n_ports = node_at(smp, smp->hop_cnt)->n_switch_ports;

    smp->tid = htobe64(OWN_TRANSACTION);
    for (uint32_t out = 0; n_ports && out <= n_ports; out++)
        for (uint32_t in = 0; in <= n_ports; in++)
            if (bits & ALL_OUT_PORTS || out == (bits & 0xff)) {
                smp->attr_mod = htobe32(in << 8 | out);
                n_own_in_flight++;
                real(portid, agentid, umad, length, timeout_ms, retries);
                while (n_own_in_flight > MOST_OWN_IN_FLIGHT)
                    sched_yield();
            }
    *smp = asked;
    return real(portid, agentid, umad, length, timeout_ms, retries);
}

EXPORTED int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    __typeof__(umad_recv) *real = dlsym(RTLD_NEXT, "umad_recv");
    const struct umad_smp *smp = umad_get_mad(umad);
    int agent;

    while ((agent = real(portid, umad, length, timeout_ms)) >= 0 &&
           (uint32_t)be64toh(smp->tid) == OWN_TRANSACTION)
        n_own_in_flight--;
    if (agent >= 0)
        see(umad, false);
    return agent;
}

static bool is_hung(const char *path)
{
    char text[sizeof(orders->hung)] = "";

    for (size_t i = 0; orders && i + 1 < sizeof(text); i++)
        text[i] = orders->hung[i];
    return *text && strstr(path, text);
}

EXPORTED int open_unless_hung(int directory, const char *path, int flags,
                              mode_t mode) __asm__("openat");
EXPORTED int open_here_unless_hung(const char *path, int flags,
                                   mode_t mode) __asm__("open");

int open_unless_hung(int directory, const char *path, int flags, mode_t mode)
{
    while (is_hung(path))
        (void)usleep(10000);
    return (int)syscall(SYS_openat, directory, path, flags, mode);
}

int open_here_unless_hung(const char *path, int flags, mode_t mode)
{
    __typeof__(open) *real = dlsym(RTLD_NEXT, "open");

    while (is_hung(path))
        (void)usleep(10000);
    return real(path, flags, mode);
}
