/* soak [SECONDS [FIRST_SEED]] runs one seed after another.  "soak 0 SEED"
 * replays that seed, and prints every packet. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "world.h"

enum { TURNS_A_STORM = 40, STORMS_A_SEED = 2, SWEEPS_TO_REST = 6 };
enum { SEEDS_BY_DEFAULT = 1500, MOST_FAILURES = 20, SPEC_SIZE = 80 };
enum { SECONDS_TO_HANG = 30 };

static const char *const fabrics[] = {
    "torus:5,hosts=1",     "torus:3x3,hosts=1",
    "torus:4x4,hosts=1",   "mesh:3x3,hosts=1",
    "clos:4x2,hosts=2",    "clos:3x2,hosts=13,trunk=2",
    "fattree:2x3,hosts=2", "random:8x3,hosts=1",
    "random:12x4,hosts=1", "dragonfly:3x1,hosts=1",
    "hypercube:3,hosts=1", "clos:5x3,hosts=2,stray=1,servers=1"};

void trace(const struct world *world, const char *format, ...)
{
    va_list arguments;

    if (!world->traces)
        return;
    va_start(arguments, format);
    (void)vprintf(format, arguments);
    va_end(arguments);
    (void)putchar('\n');
}

/* Each seed has only some troubles, since together they hide each other. */
static void choose_troubles(struct world *world)
{
    unsigned one_in = 2 + pick(world, 5);

    world->troubles = 1U << pick(world, REBOOTS + 1);
    for (unsigned trouble = 0; trouble < N_TROUBLES; trouble++)
        world->troubles |=
            (uint32_t)!pick(
                world,
                one_in *
                    (trouble == TAMPERING || trouble == OTHER_MANAGER ? 3 : 1))
            << trouble;
    world->packets_a_fault = pick(world, 3) ? 30U << pick(world, 6) : 0;
    world->loss_percent = 1U << pick(world, 4);
    trace(world, "troubles %#x, a fault in %u packets", world->troubles,
          world->packets_a_fault);
}

static void create(struct world *world)
{
    char spec[SPEC_SIZE];

    world->vls = 1U << pick(world, 4);
    world->has_qos = !pick(world, 3);
    world->takes_bulk = pick(world, 2);
    world->options.threads = 1;
    world->options.sls = pick(world, 3) ? 0 : GL_N_SLS;
    world->options.keep_flapping = pick(world, 2);
    memset(world->sls, GL_N_SLS, sizeof(world->sls));
    (void)snprintf(spec, sizeof(spec), "%s,shuffle=1,seed=%u",
                   fabrics[pick(world, GL_COUNT(fabrics))], pick(world, 1000));
    trace(world, "%s on %u VLs, sls=%u, qos %d", spec, world->vls,
          world->options.sls, world->has_qos);
    build_fabric(world, spec);
    provide_host(world);
    start_manager(world, 0);
}

/* Returns false if the manager has nothing to do. */
static bool work(struct world *world)
{
    struct manager *manager = &world->manager;

    if (manager->is_killed) {
        unsigned number = (unsigned)(manager->disk - world->disks);

        stop_manager(world);
        start_manager(world, has_trouble(world, FAILOVERS)
                                 ? pick(world, N_MANAGERS)
                                 : number);
    }
    if (manager->is_sweep_due)
        sweep(world);
    else if (manager->is_reroute_due)
        reroute(world);
    else
        return false;
    return true;
}

static void join_or_leave(struct world *world)
{
    unsigned group = pick(world, N_GROUPS);

    trace(world, "a join or leave of group %u", group);
    world
        ->nodes[world->n_switches +
                pick(world, world->n_nodes - world->n_switches)]
        .groups ^= (uint8_t)(1U << group);
    world->n_events++;
    send_group(world, group);
}

static void storm(struct world *world)
{
    choose_troubles(world);
    for (unsigned turn = 0; turn < TURNS_A_STORM && !world->failure; turn++) {
        for (unsigned n_faults = pick(world, 3); n_faults; n_faults--)
            make_fault(world);
        if (has_trouble(world, JOINS) && !pick(world, 3))
            join_or_leave(world);
        if (!pick(world, 16) && !world->manager.is_sweep_due)
            audit(world);

        /* A periodic sweep finds what no trap has told of. */
        if (!work(world) && world->has_changed)
            sweep(world);
    }
}

static void come_to_rest(struct world *world)
{
    unsigned n_left = SWEEPS_TO_REST;

    while (!world->failure && work(world))
        if (!n_left--)
            fail(world, "the manager does not come to rest");
}

/* What differs from the tables is mended before the audit can go on. */
static void calm_down(struct world *world)
{
    trace(world, "the troubles end");
    end_troubles(world);
    come_to_rest(world);
    for (unsigned pass = 0; world->is_tampered && pass < 2; pass++) {
        audit(world);
        come_to_rest(world);
    }
    judge_rest(world);
}

static void run(struct world *world)
{
    create(world);
    calm_down(world);
    for (unsigned i = 0; i < STORMS_A_SEED && !world->failure; i++) {
        storm(world);
        if (!world->failure)
            calm_down(world);
    }
    stop_manager(world);
    for (unsigned i = 0; i < N_MANAGERS; i++)
        gl_history_free(world->disks[i].sls.history);
}

/* They end the default run: a half-active link, a stuck update beside a port
 * that tells no state, and a refused block under a change of classes. */
static const uint64_t rare_seeds[] = {92000134, 92001669, 92011840};

static char crash_note[SPEC_SIZE];

static void tell_seed(int number)
{
    (void)!write(STDOUT_FILENO, crash_note, strlen(crash_note));
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

int main(int argc, char **argv)
{
    static struct world world;
    double start = gl_seconds(),
           seconds = argc > 1 ? strtod(argv[1], NULL) : -1;
    uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1, next = first;
    uint64_t n_events = 0, n_packets = 0;
    unsigned n_failures = 0;

    (void)signal(SIGSEGV, tell_seed);
    (void)signal(SIGABRT, tell_seed);
    (void)signal(SIGALRM, tell_seed);
    do {
        uint64_t seed = seconds < 0 && next > SEEDS_BY_DEFAULT
                            ? rare_seeds[next - SEEDS_BY_DEFAULT - 1]
                            : next;

        (void)snprintf(crash_note, sizeof(crash_note),
                       "a crash or a hang; replay with: soak 0 %" PRIu64 "\n",
                       seed);
        alarm(SECONDS_TO_HANG);
        world = (struct world){
            .seed = seed, .random = seed, .now = 1, .traces = seconds == 0};
        run(&world);
        n_events += world.n_events;
        n_packets += world.n_packets;
        n_failures += world.failure != NULL;
        if (world.failure)
            printf("%s; replay with: %s 0 %" PRIu64 "\n", world.failure,
                   argv[0], seed);
        (void)fflush(stdout);
        next++;
    } while (n_failures < MOST_FAILURES &&
             (seconds < 0 ? next <= SEEDS_BY_DEFAULT + GL_COUNT(rare_seeds)
                          : gl_seconds() < start + seconds));
    printf("seeds %" PRIu64 " to %" PRIu64 ": %" PRIu64 " events, %" PRIu64
           " packets, %u failed, %.0f s\n",
           first, next - 1, n_events, n_packets, n_failures,
           gl_seconds() - start);
    return n_failures != 0;
}
