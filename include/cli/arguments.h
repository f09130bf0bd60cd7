/* The command line: its commands, their options and their help. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

enum option_id {
    OPT_LMC,
    OPT_VLS,
    OPT_SLS,
    OPT_QOS,
    OPT_CLASSES,
    OPT_DETOURS,
    OPT_START_VL,
    OPT_DRAIN,
    OPT_TRAFFIC,
    OPT_COMPUTE,
    OPT_STORAGE,
    OPT_ROOTS,
    OPT_ORDER,
    OPT_CLIENTS_ASK,
    OPT_OUTPUT,
    OPT_AT,
    OPT_SVG,
    OPT_HTML,
    OPT_SLURM_TOPOLOGY,
    OPT_COORDINATES,
    OPT_REPAIRS,
    OPT_PART,
    OPT_DRY_RUN,
    OPT_YES,
    OPT_JOB,
    OPT_END,
    OPT_APPLY,
    OPT_HOSTFILE,
    OPT_SECOND_SUBNET,
    OPT_BY_NAME,
    OPT_TABLES,
    OPT_SL,
    OPT_PATTERN,
    OPT_LOAD,
    OPT_SUSTAINED,
    OPT_SLOTS,
    OPT_SEED,
    OPT_PROMETHEUS,
    OPT_ACCEPT,
    OPT_VERBOSE,
    OPT_INTERVAL,
    OPT_ROUNDS,
    OPT_LEARN,
    OPT_AUTO_DRAIN,
    OPT_ERROR_LIMIT,
    OPT_METRICS,
    OPT_CONFIG,
    OPT_ENGINES,
    OPT_OPENSM,
    OPT_LIVE,
    OPT_CA,
    OPT_PORT,
    OPT_M_KEY,
    OPT_DIAG_CONFIG,
    OPT_NAME_MAP,
    OPT_THREADS,
    OPT_JSON,
    OPT_HELP,
    N_OPTIONS,
};

#define OPTION(ID) (UINT64_C(1) << (ID))

#define LIVE_OPTIONS                                                           \
    (OPTION(OPT_CA) | OPTION(OPT_PORT) | OPTION(OPT_M_KEY) |                   \
     OPTION(OPT_DIAG_CONFIG))
#define FABRIC_OPTIONS                                                         \
    (OPTION(OPT_LIVE) | LIVE_OPTIONS | OPTION(OPT_NAME_MAP) |                  \
     OPTION(OPT_THREADS))

/* Who sends to whom, which also rates tables that are only read. */
#define DEMAND_OPTIONS                                                         \
    (OPTION(OPT_TRAFFIC) | OPTION(OPT_COMPUTE) | OPTION(OPT_STORAGE))

/* What matters only to routes that are made here. */
#define ROUTER_OPTIONS                                                         \
    (OPTION(OPT_LMC) | OPTION(OPT_SLS) | OPTION(OPT_QOS) |                     \
     OPTION(OPT_CLASSES) | OPTION(OPT_DETOURS) | OPTION(OPT_START_VL) |        \
     OPTION(OPT_DRAIN) | OPTION(OPT_ROOTS) | OPTION(OPT_ORDER))
#define ROUTING_OPTIONS                                                        \
    (ROUTER_OPTIONS | DEMAND_OPTIONS | OPTION(OPT_VLS) | OPTION(OPT_CONFIG))

enum { MOST_PARTS = 1024 };

struct arguments {
    const char *given[N_OPTIONS]; /* The value, "" for a flag, or NULL. */
    unsigned number[N_OPTIONS];   /* 0 unless given. */
    const char *input;            /* The first operand, unless --live. */
    char **operands;              /* The others, up to a NULL. */
    bool live_is_last;            /* --live comes after an operand. */

    /* --part is the one option that takes several values. */
    const char *parts[MOST_PARTS];
    unsigned n_parts;
};

/* A command fills a JSON report, which is printed as it is or by 'print'. */
struct command {
    const char *name, *operands, *summary, *details;
    uint64_t options; /* A bit set, besides --json and --help. */
    int least_operands, most_operands;
    bool prints_lines; /* Of JSON as it runs, so the report is one too. */

    /* Sets "ok" in the report, or returns false. */
    bool (*run)(const struct arguments *arguments, json_t *report,
                struct gl_error *err);
    void (*print)(const json_t *report);
};

/* 'argv' starts at the command's name.  Options after a bad one are still
 * read, so that --json and --help hold wherever they stand. */
bool parse_arguments(const struct command *command, int argc, char **argv,
                     struct arguments *arguments, struct gl_error *err);

void print_command_help(const struct command *command);

/* Fails if an option is given that cannot change tables which are only read. */
bool refuse_router_options(const struct arguments *arguments,
                           struct gl_error *err);

unsigned number_or(const struct arguments *arguments, enum option_id id,
                   unsigned fallback);

/* --threads, or the cores available. */
unsigned thread_count(const struct arguments *arguments);

#endif
