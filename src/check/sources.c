#include "sources.h"

#include "base/util.h"

/* Whether a sender is also the receiver in its own place. */
static bool is_closed(const struct gl_crew *crew)
{
    return crew->senders.ids == crew->receivers.ids;
}

static uint32_t n_seats(const struct gl_crew *crew)
{
    return crew->receivers.count > is_closed(crew) ? crew->senders.count : 0;
}

void gl_sources_init(struct gl_sources *sources, uint32_t n_ends,
                     const struct gl_crew *crews, uint32_t n_crews,
                     struct gl_arena *memory)
{
    uint32_t *first = GL_NEW(memory, n_ends + 1, uint32_t);

    *sources = (struct gl_sources){.crews = crews, .first_seat = first};
    if (!first)
        return;
    for (uint32_t crew = 0; crew < n_crews; crew++)
        for (uint32_t place = 0; place < n_seats(&crews[crew]); place++)
            first[crews[crew].senders.ids[place]]++;
    for (gl_end_id end = 0; end < n_ends; end++)
        first[end + 1] += first[end];
    sources->seats = GL_NEW(memory, first[n_ends], struct gl_seat);
    for (uint32_t crew = 0; sources->seats && crew < n_crews; crew++)
        for (uint32_t place = 0; place < n_seats(&crews[crew]); place++)
            sources->seats[--first[crews[crew].senders.ids[place]]] =
                (struct gl_seat){crew, place};
}

gl_end_id gl_draw_receiver(const struct gl_sources *sources, gl_end_id end,
                           uint64_t *random)
{
    uint32_t first = sources->first_seat[end];
    struct gl_seat seat =
        sources
            ->seats[first + gl_random_below(
                                random, sources->first_seat[end + 1] - first)];
    const struct gl_crew *crew = &sources->crews[seat.crew];
    uint32_t count = crew->receivers.count;
    uint32_t further =
        crew->is_ring ? 0 : gl_random_below(random, count - is_closed(crew));

    return crew->receivers.ids[(seat.place + 1 + further) % count];
}
