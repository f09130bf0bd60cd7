/* The readers of each fabric format.  Lines that are in none of the formats,
 * such as prompts and error messages, are passed over. */
#ifndef GL_IO_READERS_H
#define GL_IO_READERS_H

#include "io/lines.h"
#include "io/topology.h"

/* What a net file's earlier lines say of the next ones. */
struct gl_net_state {
    struct gl_ib_node *node;
    uint64_t base_guid[GL_NODE_ROUTER + 1], next_guid[GL_NODE_ROUTER + 1];
    bool guid_was_given;
    uint64_t port0_guid, system_guid, device;
    unsigned widths, speeds, extended_speeds;
};

struct gl_net_state gl_net_start(void);

/* The heading that iblinkinfo's next lines stand under. */
struct gl_link_info_state {
    uint64_t switch_guid; /* 0 under an adapter's. */
    char description[GL_MAX_LINE + 1];
    bool has_labels; /* A port under it has had one in place of a number. */
};

bool gl_is_link_info_line(const char *text);
bool gl_is_net_line(const char *text);
bool gl_is_net_dump_line(const char *text);
bool gl_is_port_list_line(const char *text);
bool gl_is_subnet_list_line(const char *text);

bool gl_read_net_line(struct gl_topology *topology, struct gl_net_state *state,
                      const struct gl_line *line, struct gl_error *err);
bool gl_read_port_list_line(struct gl_topology *topology,
                            const struct gl_line *line, struct gl_error *err);
bool gl_read_subnet_list_line(struct gl_topology *topology,
                              const struct gl_line *line, struct gl_error *err);

bool gl_read_link_info_line(struct gl_topology *topology,
                            struct gl_link_info_state *state,
                            const struct gl_line *line, struct gl_error *err);

/* '*sw' is the switch whose table is being read, and NULL at first.  The second
 * adds the adapters, after the last line. */
bool gl_read_net_dump_line(struct gl_topology *topology, struct gl_ib_node **sw,
                           const struct gl_line *line, struct gl_error *err);
bool gl_complete_net_dump(struct gl_topology *topology, struct gl_error *err);

/* A copy in the topology's memory, where a failure shows. */
const char *gl_keep_label(struct gl_topology *topology, const char *label);
bool gl_label_is_number(const char *label, uint64_t *number);

/* Sets 'peer_port' from each 'peer_label', after the last line. */
bool gl_follow_labels(struct gl_topology *topology, struct gl_error *err);

/* Adds the far ends to a subnet list that gives each cable once, as ibdiagnet's
 * does.  Leaves alone what could be one of OpenSM's, cut short, unless it is
 * known to be ibdiagnet's. */
void gl_complete_subnet_list(struct gl_topology *topology, bool by_ibdiagnet);

#endif
