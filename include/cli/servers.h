/* Servers, as the names of their adapters tell them: "node7 mlx5_0" and
 * "node7.example.org mlx5_1" are two rails of one. */
#ifndef CLI_SERVERS_H
#define CLI_SERVERS_H

#include "io/dump.h"

struct server_port {
    const char *host;    /* The name's first word. */
    const char *adapter; /* The rest. */
    unsigned number;
    const struct gl_end *end;
};

struct server {
    const char *name; /* Without its domain, if that tells it from the rest. */
    const struct server_port *ports; /* By adapter and number. */
    uint32_t n_ports;
};

struct servers {
    struct server *items;
    uint32_t count;
    uint32_t n_unnamed; /* Ports that still have the maker's description. */
};

/* Failure shows in 'memory', and leaves none. */
struct servers find_servers(const struct gl_tables *tables,
                            struct gl_arena *memory);

/* By its whole name or, if only one fits, by the name without a domain.  Case
 * does not count.  NULL if there is none. */
const struct server *server_named(const struct servers *servers,
                                  const char *name);

/* 0 for the same adapter and port, which make a rail. */
int compare_rails(const struct server_port *a, const struct server_port *b);

#define NAME_THE_ADAPTERS "run rdma-ndd on the hosts, or give --node-name-map"

#endif
