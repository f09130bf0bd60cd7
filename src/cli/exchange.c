#include "cli/exchange.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stdlib.h>
#include <string.h>

struct query {
    uint64_t
        umad[(sizeof(struct ib_user_mad) + IB_MAD_SIZE) / sizeof(uint64_t)];
    uint32_t transaction; /* 0 unless it is in flight. */
    int tries;
};

struct flight {
    const struct exchange *exchange;
    struct query queries[MOST_SERIES];
    unsigned n_in_flight;
    void *reply;
    int room;
};

static bool send_query(struct flight *flight, struct query *query,
                       struct gl_error *err)
{
    const struct exchange *exchange = flight->exchange;
    struct umad_hdr *header = umad_get_mad(query->umad);

    /* The kernel owns the upper half of the transaction's number. */
    while (!(query->transaction = (uint32_t)mad_trid()))
        continue;
    header->tid = htobe64(query->transaction);
    query->tries++;
    flight->n_in_flight++;
    return umad_send(exchange->port, exchange->agent, query->umad, IB_MAD_SIZE,
                     exchange->timeout_ms, 0) == 0 ||
           gl_fail(err, GL_SYSTEM,
                   "cannot send a query: %s; check the local port",
                   strerror(errno));
}

static bool ask_next(struct flight *flight, unsigned series,
                     struct gl_error *err)
{
    const struct exchange *exchange = flight->exchange;
    struct query *query = &flight->queries[series];

    *query = (struct query){0};
    return !exchange->ask(exchange->context, series, query->umad) ||
           send_query(flight, query, err);
}

static bool settle(struct flight *flight, unsigned series, size_t length,
                   struct gl_error *err)
{
    const struct exchange *exchange = flight->exchange;
    struct query *query = &flight->queries[series];

    flight->n_in_flight--;
    if (!length && query->tries < exchange->tries)
        return send_query(flight, query, err);
    return exchange->take(exchange->context, series,
                          umad_get_mad(flight->reply), length, err) &&
           ask_next(flight, series, err);
}

static bool make_room(struct flight *flight, int length, struct gl_error *err)
{
    free(flight->reply);
    flight->reply = calloc(1, umad_size() + (size_t)length);
    flight->room = length;
    return flight->reply || gl_fail_memory(err, "a reply");
}

/* The kernel hands a query back when its time is up.  If not even that comes,
 * all in flight are lost. */
static bool receive(struct flight *flight, struct gl_error *err)
{
    const struct exchange *exchange = flight->exchange;
    int length = flight->room;
    bool came = umad_recv(exchange->port, flight->reply, &length,
                          2 * exchange->timeout_ms) >= 0;

    if (!came && errno == ENOSPC && length > flight->room)
        return make_room(flight, length, err);

    const struct umad_hdr *header = umad_get_mad(flight->reply);
    uint32_t transaction = (uint32_t)be64toh(header->tid);
    size_t good = came && !umad_status(flight->reply) ? (size_t)length : 0;

    for (unsigned series = 0; series < exchange->n_series; series++) {
        uint32_t awaited = flight->queries[series].transaction;

        if (awaited && (!came || awaited == transaction) &&
            !settle(flight, series, good, err))
            return false;
    }
    return true;
}

bool run_exchange(const struct exchange *exchange, struct gl_error *err)
{
    struct flight flight = {.exchange = exchange};
    bool ok = make_room(&flight, IB_MAD_SIZE, err);

    for (unsigned series = 0; ok && series < exchange->n_series; series++)
        ok = ask_next(&flight, series, err);
    while (ok && flight.n_in_flight)
        ok = receive(&flight, err);
    free(flight.reply);
    return ok;
}
