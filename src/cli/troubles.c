#include "cli/troubles.h"

#include "cli/report.h"

struct sighting {
    const struct gl_ib_node *node; /* The first. */
    unsigned port;
    uint32_t n_ports, n_nodes;
};

static struct sighting look_for(const struct gl_topology *topology,
                                enum gl_port_trouble trouble)
{
    struct sighting found = {0};

    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        const struct gl_ib_node *node = topology->nodes[i];
        uint32_t before = found.n_ports;

        for (unsigned number = 0; number <= node->n_ports; number++)
            if (node->ports[number].trouble == trouble && !found.n_ports++) {
                found.node = node;
                found.port = number;
            }
        found.n_nodes += found.n_ports > before;
    }
    return found;
}

json_t *trouble_text(const struct gl_topology *topology,
                     enum gl_port_trouble trouble)
{
    struct sighting found = look_for(topology, trouble);

    if (!found.node)
        return NULL;
    if (trouble == GL_PORT_UNREAD && found.n_nodes == 1)
        return text("\"%s\" did not answer for its ports, so nodes may be "
                    "missing; check it and its M_Key",
                    found.node->name);
    if (trouble == GL_PORT_UNREAD)
        return text("%u nodes, such as \"%s\", did not answer for their ports, "
                    "so others may be missing; check them and their M_Key",
                    found.n_nodes, found.node->name);
    if (trouble == GL_PORT_SILENT)
        return text(
            "the far end of %ld %s up did not answer, as at "
            "\"%s\"[%u], so nodes may be missing; check it and its M_Key",
            COUNTED(found.n_ports, "port that is", "ports that are"),
            found.node->name, found.port);
    return text("%ld %s up but not ACTIVE, such as \"%s\"[%u], and no data "
                "passes there; see the subnet manager's log",
                COUNTED(found.n_ports, "port is", "ports are"),
                found.node->name, found.port);
}

void put_unseen(json_t *report, json_t *sentence)
{
    if (!sentence)
        return;
    append(list_at(report, "warnings"), json_incref(sentence));
    append(list_at(report, "unseen"), sentence);
}

void put_troubles(json_t *report, const struct gl_topology *topology)
{
    (void)list_at(report, "warnings");
    put_unseen(report, trouble_text(topology, GL_PORT_UNREAD));
    put_unseen(report, trouble_text(topology, GL_PORT_SILENT));
    put_flag(report, "complete", !json_array_size(list_at(report, "unseen")));
    put_unseen(report, trouble_text(topology, GL_PORT_INACTIVE));
    if (topology->n_unanswered)
        put_unseen(report,
                   text("%ld %s did not answer when the file was made, so "
                        "nodes may be missing",
                        COUNTED(topology->n_unanswered, "port", "ports")));
    if (topology->n_guessed_modes)
        WARN(report,
             "%ld %s no known width or speed; guessed as 4x and the fastest "
             "seen",
             COUNTED(topology->n_guessed_modes, "cable has", "cables have"));
    if (topology->loose_line)
        WARN(report,
             "words after a port are ignored, as on line %u and as ibsim does; "
             "give a rate as: # lid 0 4xQDR",
             topology->loose_line);
    if (topology->counted_line)
        WARN(report,
             "switch ports have labels in place of numbers, as on line %u, and "
             "are numbered by their order; for exact numbers, give "
             "ibdiagnet2.net_dump",
             topology->counted_line);
    if (topology->n_uneven_modes)
        WARN(report,
             "the ends of %ld %s differ in width or speed, as on line %u; the "
             "slower end counts",
             COUNTED(topology->n_uneven_modes, "cable", "cables"),
             topology->uneven_line);
}
