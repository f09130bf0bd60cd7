/* Linked into a test build of the plugin with ld's --wrap, so that a test can
 * make its calls fail.  The test sets 'orders' through a shared file. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/migration.h"
#include "opensm/host.h"
#include "route/route.h"
#include "verify/certifier.h"
#include "verify/verify.h"

/* Zero is off.  The fields are those of ORDERS in test_survival.py. */
static struct {
    _Atomic int64_t allocations_until_failure;
    _Atomic int64_t verifications_to_fail;
    _Atomic int64_t writes_until_kill;
    _Atomic int64_t disk_is_full;
    _Atomic int64_t unhealthy_switch;
    _Atomic int64_t vls_are_stuck;
    _Atomic int64_t multicast_on_sl0_only;
    _Atomic int64_t routing_meets_error; /* So OpenSM skips its next event. */
    _Atomic int64_t full_passes; /* Counts routings and planned updates. */
} none, *orders = &none;

__attribute__((constructor)) static void read_orders(void)
{
    int fd = open("orders", O_RDWR | O_CLOEXEC);
    void *shared =
        mmap(NULL, sizeof(none), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (shared != MAP_FAILED)
        orders = shared;
    close(fd);
}

static bool runs_out(_Atomic int64_t *countdown)
{
    return *countdown > 0 && atomic_fetch_sub(countdown, 1) == 1;
}

/* Declares real_NAME, and begins the definition of what is called instead. */
#define WRAP(TYPE, NAME, ...)                                                  \
    TYPE real_##NAME(__VA_ARGS__) __asm__("__real_" #NAME);                    \
    TYPE wrap_##NAME(__VA_ARGS__) __asm__("__wrap_" #NAME);                    \
    TYPE wrap_##NAME(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
    return runs_out(&orders->allocations_until_failure) ? NULL
                                                        : real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return runs_out(&orders->allocations_until_failure)
               ? NULL
               : real_calloc(count, size);
}

WRAP(void *, realloc, void *old, size_t size)
{
    return runs_out(&orders->allocations_until_failure)
               ? NULL
               : real_realloc(old, size);
}

WRAP(size_t, fwrite, const void *data, size_t size, size_t count, FILE *file)
{
    if (runs_out(&orders->writes_until_kill)) {
        (void)fflush(file);
        (void)raise(SIGKILL);
    }
    return real_fwrite(data, size, count, file);
}

WRAP(int, fsync, int fd)
{
    if (!orders->disk_is_full)
        return real_fsync(fd);
    errno = ENOSPC;
    return -1;
}

WRAP(bool, gl_verify, const struct gl_fabric *fabric,
     const struct gl_routing *routing, unsigned threads,
     struct gl_verdict *verdict, struct gl_error *err)
{
    if (orders->verifications_to_fail == 0)
        return real_gl_verify(fabric, routing, threads, verdict, err);
    orders->verifications_to_fail--;
    return gl_fail(err, GL_UNSAFE, "rejected by the test");
}

WRAP(struct gl_routing *, gl_certified_routing, struct gl_certifier *certifier,
     struct gl_error *err)
{
    if (orders->verifications_to_fail == 0)
        return real_gl_certified_routing(certifier, err);
    orders->verifications_to_fail--;
    gl_fail(err, GL_UNSAFE, "rejected by the test");
    return NULL;
}

WRAP(struct gl_routing *, gl_route, const struct gl_fabric *fabric,
     const struct gl_hops *hops, const struct gl_shape *shape,
     const struct gl_route_options *options, const struct gl_previous *previous,
     struct gl_route_report *report, struct gl_error *err)
{
    struct gl_routing *routing =
        real_gl_route(fabric, hops, shape, options, previous, report, err);

    orders->full_passes++;
    if (routing && orders->multicast_on_sl0_only)
        routing->multicast_sls &= 1;
    return routing;
}

WRAP(struct gl_migration *, gl_migration_create, const struct gl_snapshot *from,
     const struct gl_stage_rules *rules, const bool *tree, struct gl_error *err)
{
    orders->full_passes++;
    return real_gl_migration_create(from, rules, tree, err);
}

WRAP(boolean_t, osm_link_is_healthy, const osm_physp_t *port)
{
    uint64_t unhealthy = (uint64_t)orders->unhealthy_switch;

    return gl_node_guid(port->p_node) != unhealthy &&
           gl_node_guid(port->p_remote_physp->p_node) != unhealthy &&
           real_osm_link_is_healthy(port);
}

/* This is called at each routing under "qos TRUE". */
WRAP(int, osm_qos_parse_policy_file, osm_subn_t *subn)
{
    if (runs_out(&orders->routing_meets_error))
        subn->subnet_initialization_error = TRUE;
    return real_osm_qos_parse_policy_file(subn);
}

WRAP(ib_api_status_t, osm_req_set, osm_sm_t *sm, const osm_dr_path_t *path,
     const uint8_t *payload, size_t size, ib_net16_t attribute,
     ib_net32_t modifier, boolean_t find_key, ib_net64_t key, uint32_t timeout,
     cl_disp_msgid_t on_error, const osm_madw_context_t *context)
{
    ib_port_info_t info;

    if (attribute == IB_MAD_ATTR_PORT_INFO && orders->vls_are_stuck) {
        memcpy(&info, payload, sizeof(info));
        ib_port_info_set_op_vls(&info, 0);
        payload = (const uint8_t *)&info;
    }
    return real_osm_req_set(sm, path, payload, size, attribute, modifier,
                            find_key, key, timeout, on_error, context);
}
