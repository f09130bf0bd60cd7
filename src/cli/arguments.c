#include "cli/arguments.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "base/parallel.h"
#include "io/lines.h"
#include "io/topology.h"
#include "route/route.h"

/* What getopt returns for an operand, and for a long option less its id. */
enum { OPERAND_CODE = 1, FIRST_LONG_CODE = 256 };

static const struct {
    const char *name, *value, *help;
    char letter;
    unsigned least, most; /* A number's range; 'most' is 0 for text. */
} options[N_OPTIONS] = {
    [OPT_LMC] = {"lmc", "N", "give each host 2^N LIDs (default: as it has)",
                 .most = GL_MAX_LMC},
    [OPT_VLS] = {"vls", "N", "data VLs on every link", .least = 1,
                 .most = GL_MAX_VLS},
    [OPT_SLS] = {"sls", "N", "above 1: an SL for each pair, from the SA",
                 .least = 1, .most = GL_N_SLS},
    [OPT_QOS] = {"qos", .help = "with --sls: fold SLs onto fewer VLs"},
    [OPT_CLASSES] = {"classes", "N", "service classes with VLs of their own",
                     .least = 1, .most = GL_MAX_CLASSES},
    [OPT_DETOURS] = {"detours",
                     .help = "let further LMC paths be a hop longer"},
    [OPT_START_VL] = {"start-vl", "N", "keep unicast off the VLs below N",
                      .most = GL_MAX_VLS - 1},
    [OPT_DRAIN] = {"drain", "FILE", .help = "parts to keep traffic off"},
    [OPT_TRAFFIC] = {"traffic", "FILE", .help = "the jobs that run"},
    [OPT_COMPUTE] = {"cn-guid-file", "FILE", .help = "the compute ports"},
    [OPT_STORAGE] = {"io-guid-file", "FILE", .help = "the storage ports"},
    [OPT_ROOTS] = {"root-guid-file", "FILE", .help = "the top of the tree"},
    [OPT_ORDER] = {"order-file", "FILE",
                   .help = "hosts in the order of shift traffic"},
    [OPT_CLIENTS_ASK] = {"clients-ask-sa",
                         .help = "no client sends on an SL of its own"},
    [OPT_OUTPUT] = {"output", "PATH", "write the result there", .letter = 'o'},
    [OPT_AT] = {"at", "SWITCH", .help = "print that switch's local geometry"},
    [OPT_SVG] = {"svg", "FILE",
                 .help = "draw the fabric, with faults and load"},
    [OPT_HTML] = {"html", "FILE", .help = "write a page to explore it in"},
    [OPT_SLURM_TOPOLOGY] = {"slurm-topology",
                            .help = "print only a topology.conf for Slurm"},
    [OPT_COORDINATES] = {"coordinates",
                         .help = "list them for a grid of any size"},
    [OPT_REPAIRS] = {"repairs", "N", "work out the repair of at most N faults",
                     .most = INT_MAX},
    [OPT_PART] = {"part", "PART",
                  .help = "that SWITCH or SWITCH[PORT]; several fail together"},
    [OPT_DRY_RUN] = {"dry-run", .help = "only show the effect", .letter = 'n'},
    [OPT_YES] = {"yes", .help = "do not ask, even at a terminal"},
    [OPT_JOB] = {"job", "ID",
                 .help = "replace only that job's lines in the file"},
    [OPT_END] = {"end", "ID",
                 .help = "only remove that job's lines from the file"},
    [OPT_APPLY] = {"apply", .help = "write the file that the plugin follows"},
    [OPT_HOSTFILE] = {"hostfile",
                      .help = "print the hosts so that rings stay local"},
    [OPT_SECOND_SUBNET] = {"second-subnet", "FILE",
                           .help = "another fabric that the hosts are on"},
    [OPT_BY_NAME] = {"by-name",
                     .help = "match nodes by name, as for a cabling plan"},
    [OPT_TABLES] = {"tables", .help = "rate the tables, also without a folder"},
    [OPT_SL] = {"sl", "N", "all hosts send on that SL, as UCX does",
                .most = GL_N_SLS - 1},
    [OPT_PATTERN] = {"pattern", "NAME", .help = "who sends to whom"},
    [OPT_LOAD] = {"load", "PERCENT", "of its link's rate that a host offers",
                  .least = 1, .most = 100},
    [OPT_SUSTAINED] = {"sustained",
                       .help = "also find the highest load that is kept up"},
    [OPT_SLOTS] = {"slots", "N", "how long hosts send", .least = 100,
                   .most = 100000000},
    [OPT_SEED] = {"seed", "N", "for the random choices", .most = INT_MAX},
    [OPT_PROMETHEUS] = {"prometheus",
                        .help = "print metrics for the textfile collector"},
    [OPT_ACCEPT] = {"accept", .help = "take what is lost or slower for normal"},
    [OPT_VERBOSE] = {"verbose",
                     .help = "list all events and each switch's audit",
                     .letter = 'v'},
    [OPT_INTERVAL] = {"interval", "SECONDS", "between rounds (default: 10)",
                      .least = 1, .most = 3600},
    [OPT_ROUNDS] = {"rounds", "N", "stop after so many", .least = 1,
                    .most = INT_MAX},
    [OPT_LEARN] = {"learn",
                   .help = "infer the flows, and have them routed for"},
    [OPT_AUTO_DRAIN] = {"auto-drain",
                        .help = "drain cables that gather errors"},
    [OPT_ERROR_LIMIT] = {"error-limit", "N",
                         "errors a minute for that (default: 60)", .least = 1,
                         .most = INT_MAX},
    [OPT_METRICS] = {"prometheus", "FILE",
                     .help = "keep metrics there for the textfile collector"},
    [OPT_CONFIG] = {"config", "FILE", "the site's opensm.conf", .letter = 'F'},
    [OPT_ENGINES] = {"routing-engine", "LIST", "what opensm is given with -R",
                     .letter = 'R'},
    [OPT_OPENSM] = {"opensm", "PROGRAM", .help = "the opensm that will run"},
    [OPT_LIVE] = {"live", .help = "query the running fabric instead of a file"},
    [OPT_CA] = {"Ca", "NAME", "the adapter that sends queries", .letter = 'C'},
    [OPT_PORT] = {"Port", "N", "its port", .letter = 'P', .most = GL_MAX_PORTS},
    [OPT_M_KEY] = {"m_key", "KEY", "the M_Key for queries; - asks for it",
                   .letter = 'y'},
    [OPT_DIAG_CONFIG] = {"ibdiag-conf", "FILE",
                         "for queries, instead of the usual one",
                         .letter = 'z'},
    [OPT_NAME_MAP] = {"node-name-map", "FILE",
                      .help = "names for nodes, by GUID"},
    [OPT_THREADS] = {"threads", "N", "default: the cores available", .least = 1,
                     .most = GL_MAX_THREADS},
    [OPT_JSON] = {"json", .help = "print one JSON object"},
    [OPT_HELP] = {"help", .help = "print this help", .letter = 'h'},
};

static bool takes(const struct command *command, unsigned id)
{
    return id == OPT_JSON || id == OPT_HELP || (command->options & OPTION(id));
}

static void list_options(const struct command *command, char *letters,
                         struct option *names)
{
    *letters++ = '-'; /* Keeps the order, which tells where --live stands. */
    *letters++ = ':';
    for (unsigned id = 0; id < N_OPTIONS; id++) {
        if (!takes(command, id))
            continue;
        *names++ = (struct option){options[id].name, options[id].value != NULL,
                                   NULL, FIRST_LONG_CODE + (int)id};
        if (options[id].letter)
            *letters++ = options[id].letter;
        if (options[id].letter && options[id].value)
            *letters++ = ':';
    }
}

/* A second value must not silently replace the first.  No message quotes one,
 * since it may be a key. */
static bool keep_value(unsigned id, const char *value,
                       struct arguments *arguments, struct gl_error *err)
{
    const char *earlier = arguments->given[id];

    arguments->given[id] = value;
    if (id != OPT_PART)
        return !earlier || strcmp(earlier, value) == 0 ||
               gl_fail(
                   err, GL_BAD_INPUT,
                   "--%s is given twice, and takes one value; leave one out",
                   options[id].name);
    if (arguments->n_parts == MOST_PARTS)
        return gl_fail(err, GL_BAD_INPUT,
                       "--part is given over %d times; name switches in place "
                       "of their cables",
                       MOST_PARTS);
    arguments->parts[arguments->n_parts++] = value;
    return true;
}

static bool accept_option(int code, const char *word,
                          struct arguments *arguments, struct gl_error *err)
{
    unsigned id = 0;
    const char *at = optarg ? optarg : "";
    uint64_t number;

    while (id < N_OPTIONS && code != options[id].letter &&
           code != FIRST_LONG_CODE + (int)id)
        id++;
    if (code == ':')
        return gl_fail(err, GL_BAD_INPUT, "%s needs a value", word);
    if (id == N_OPTIONS && optopt > 0 && optopt < FIRST_LONG_CODE)
        return gl_fail(err, GL_BAD_INPUT, "no option -%c; try --help", optopt);
    if (id == N_OPTIONS)
        return gl_fail(err, GL_BAD_INPUT, "no option %s; try --help", word);
    if (!keep_value(id, at, arguments, err))
        return false;
    if (!options[id].most)
        return true;
    if (!gl_scan_decimal(&at, &number) || *at || number < options[id].least ||
        number > options[id].most)
        return gl_fail(
            err, GL_BAD_INPUT, "--%s takes a number from %u to %u, not \"%s\"",
            options[id].name, options[id].least, options[id].most, optarg);
    arguments->number[id] = (unsigned)number;
    return true;
}

/* The name of the first of those options that is given, or NULL. */
static const char *first_given(const struct arguments *arguments, uint64_t ids)
{
    for (unsigned id = 0; id < N_OPTIONS; id++)
        if (arguments->given[id] && (ids & OPTION(id)))
            return options[id].name;
    return NULL;
}

bool refuse_router_options(const struct arguments *arguments,
                           struct gl_error *err)
{
    const char *name = first_given(arguments, ROUTER_OPTIONS);

    return !name || gl_fail(err, GL_BAD_INPUT,
                            "the tables in force take no routing options such "
                            "as --%s; to plan, give a fabric's file",
                            name);
}

static bool accept_operands(const struct command *command, int count,
                            char **words, struct arguments *arguments,
                            struct gl_error *err)
{
    bool live = arguments->given[OPT_LIVE];

    if (!live && takes(command, OPT_LIVE) &&
        first_given(arguments, LIVE_OPTIONS))
        return gl_fail(err, GL_BAD_INPUT, "-C, -P, -y and -z need --live");
    if (count + live < command->least_operands ||
        count + live > command->most_operands)
        return gl_fail(err, GL_BAD_INPUT,
                       "too %s arguments; usage: geolash %s %s",
                       count + live < command->least_operands ? "few" : "many",
                       command->name, command->operands);
    if (!live && count)
        arguments->input = *words++;
    arguments->operands = words;
    return true;
}

bool parse_arguments(const struct command *command, int argc, char **argv,
                     struct arguments *arguments, struct gl_error *err)
{
    char letters[2 * N_OPTIONS + 3] = "";
    struct option names[N_OPTIONS + 1] = {0};
    struct gl_error later;
    bool ok = true;
    int code, count = 0;

    list_options(command, letters, names);
    while ((code = getopt_long(argc, argv, letters, names, NULL)) != -1) {
        if (code == OPERAND_CODE)
            argv[count++] = optarg; /* Behind what is still to be read. */
        else
            ok &= accept_option(code, argv[optind - 1], arguments,
                                ok ? err : &later);
        if (code == FIRST_LONG_CODE + OPT_LIVE)
            arguments->live_is_last = count > 0;
    }
    while (optind < argc)
        argv[count++] = argv[optind++];
    argv[count] = NULL;
    return ok && accept_operands(command, count, argv, arguments, err);
}

void print_command_help(const struct command *command)
{
    printf("Usage: geolash %s [OPTION]... %s\n%s.\n\n%s\n", command->name,
           command->operands, command->summary, command->details);
    if (command->options & OPTION(OPT_LMC))
        printf("FABRIC is a file, - for standard input, or --live.  A file "
               "holds the output of\n"
               "ibnetdiscover or iblinkinfo, an ibsim net or "
               "opensm-subnet.lst.  Links have\n"
               "8 VLs, or with --live the VLs they have now.\n\n");
    for (unsigned id = 0; id < N_OPTIONS; id++) {
        char letter[] = {'-', options[id].letter, ',', '\0'};

        if (takes(command, id))
            printf("  %3s --%s %-*s %s\n", options[id].letter ? letter : "",
                   options[id].name, 19 - (int)strlen(options[id].name),
                   options[id].value ? options[id].value : "",
                   options[id].help);
    }
}

unsigned number_or(const struct arguments *arguments, enum option_id id,
                   unsigned fallback)
{
    return arguments->given[id] ? arguments->number[id] : fallback;
}

unsigned thread_count(const struct arguments *arguments)
{
    return number_or(arguments, OPT_THREADS, gl_available_cores());
}
