/* Usage: ibsim_net FABRIC
 * Prints any fabric file that geolash reads as a net file that ibsim reads. */
#include <inttypes.h>
#include <stdio.h>

#include "base/util.h"
#include "io/topology.h"

enum { DESCRIPTION_SIZE = 64 };

/* One that OpenSM asks about FDR10. */
enum { USUAL_DEVICE = 0xc738 };

/* ibsim has no escapes, so a quote would end the description. */
static void print_description(const char *description)
{
    putchar('"');
    for (int i = 0; i < DESCRIPTION_SIZE && description[i]; i++)
        putchar(description[i] == '"' ? '\'' : description[i]);
    putchar('"');
}

static void print_port_number(const struct gl_ib_node *node, unsigned number)
{
    printf("[%u]", number);
    if (node->kind != GL_NODE_SWITCH)
        printf("(%" PRIx64 ")", node->ports[number].guid);
}

/* ibsim 0.10 knows no speed above HDR. */
static void print_port(const struct gl_ib_node *node, unsigned number)
{
    const struct gl_port *port = &node->ports[number];

    print_port_number(node, number);
    printf(" \"%016" PRIx64 "\"", port->peer->guid);
    print_port_number(port->peer, port->peer_port);
    printf(" # %s\"\" lid 0 %ux%s\n",
           node->kind == GL_NODE_SWITCH ? "" : "lid 0 lmc 0 ", port->mode.lanes,
           gl_speed_name(GL_MIN(port->mode.speed, GL_HDR)));
}

static void print_node(const struct gl_ib_node *node)
{
    static const char *const keys[] = {"switchguid", "caguid", "rtguid"};
    static const char *const kinds[] = {"Switch", "Ca", "Rt"};

    printf("\ndevid=%#x\n%s=0x%" PRIx64 "\n%s %u \"%016" PRIx64 "\" # ",
           node->is_aggregator ? GL_AGGREGATOR_DEVICE : USUAL_DEVICE,
           keys[node->kind], node->guid, kinds[node->kind],
           GL_MAX(node->n_ports, 1U), node->guid);
    print_description(node->description);
    putchar('\n');
    for (unsigned number = 1; number <= node->n_ports; number++)
        if (node->ports[number].peer)
            print_port(node, number);
}

int main(int argc, char **argv)
{
    struct gl_error err = {.message = "usage: ibsim_net FABRIC"};
    struct gl_topology *topology =
        argc == 2 ? gl_topology_read(argv[1], &err) : NULL;

    if (!topology) {
        (void)fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    for (uint32_t i = 0; i < topology->n_nodes; i++)
        print_node(topology->nodes[i]);
    gl_topology_free(topology);
    return fflush(stdout) != 0 || ferror(stdout);
}
