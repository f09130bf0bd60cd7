/* geolash generate: an ibsim net file from a short description. */
#include <stdlib.h>

#include "cli/progress.h"
#include "cli/report.h"
#include "commands.h"
#include "io/dump.h"
#include "model/generate.h"

static bool write_net(const struct gl_fabric *fabric,
                      const struct gl_hardware *hardware, const char *path,
                      json_t *report, struct gl_error *err)
{
    char *net = NULL;
    size_t size = 0;
    FILE *file = path ? fopen(path, "w") : open_memstream(&net, &size);

    if (file) {
        (void)fprintf(file, "# geolash generate %s\n", text_at(report, "spec"));
        gl_write_net(file, fabric, hardware);
    }

    bool ok = gl_close_written(file, path ? path : "the net file", err);

    if (ok && path)
        put(report, "output", text("%s", path));
    else if (ok)
        put(report, "net", json_stringn(net, size));
    free(net);
    return ok;
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    progress_phase("Generating", 0);

    struct gl_hardware hardware;
    struct gl_fabric *fabric =
        gl_generate_hardware(arguments->input, 0, &hardware, err);

    if (!fabric)
        return false;
    put(report, "spec", text("%s", arguments->input));
    put_count(report, "switches", fabric->n_switches);
    put_count(report, "end_ports", fabric->n_hosts);
    put_count(report, "links", fabric->n_channels / 2);
    put_flag(report, "ok", true);

    bool ok =
        write_net(fabric, &hardware, arguments->given[OPT_OUTPUT], report, err);

    gl_fabric_free(fabric);
    return ok;
}

static void print(const json_t *report)
{
    if (*text_at(report, "output"))
        print_size(report);
    else
        print_text(json_object_get(report, "net"));
}

const struct command generate_command = {
    .name = "generate",
    .operands = "SPEC",
    .summary = "Write an ibsim net file for a torus, tree or other topology",
    .details =
        "SPEC is a topology and any settings, as in "
        "torus:8x8x8,hosts=4,cut=10.\n\n"
        "  torus:8x8x8     6mx6 leaves a dimension open\n"
        "  mesh:4x4\n"
        "  hypercube:7     dimensions\n"
        "  hyperx:12x8\n"
        "  dragonfly:8x4   switches a group x global links a switch\n"
        "  slimfly:5       a prime\n"
        "  fattree:8x3     arity x levels\n"
        "  clos:12x4       leaves x spines\n"
        "  clos:4x8x6x3    pods x leaves x spines x cores a plane\n"
        "  dragonfly+:5x6x6  groups x leaves x spines\n"
        "  random:256x8    switches x most links a switch\n\n"
        "  hosts=2   hosts a switch     trunk=1     cables a link\n"
        "  cut=0     cables removed     dead=0      switches removed\n"
        "  slow=0    cables at 1x       shuffle=0   1 mixes GUIDs and ports\n"
        "  seed=1    for the random choices\n"
        "  rate=SDR  up to XDR          taper=N     hosts for each cable up\n"
        "  rails=N   adapters a server, each on its own leaf\n\n"
        "  uneven=0   leaves partly filled    servers=0  hosts above the "
        "leaves\n"
        "  storage=0  leaves on the top       chained=0  switches behind a "
        "leaf\n"
        "  crossed=0  cables up from a leaf   stray=0    cables between "
        "leaves\n",
    .options = OPTION(OPT_OUTPUT),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .print = print,
};
