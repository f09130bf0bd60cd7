#include "update/packing.h"

#include <string.h>

#include "base/util.h"

struct item {
    struct gl_reroute reroute;
    uint32_t stage; /* From 1; counted apart for the urgent and the others. */
    bool mends, is_urgent;
};

/* For each switch, the last stage of the reroutes that bear on it.  A mark
 * below the packer's 'floor' is left from another pass. */
struct marks {
    uint64_t at, through;
    bool was_empty; /* Before the last at the switch itself. */
};

struct packer {
    const struct gl_fabric *fabric;
    const uint8_t *final;
    uint8_t *ports; /* The row at hand, at some point of the sequence. */
    struct marks *marks;
    uint64_t floor, top;
};

static inline gl_switch_id beyond(const struct packer *packer, gl_switch_id sw,
                                  unsigned port)
{
    gl_channel_id ch = gl_channel_at(packer->fabric, sw, port);

    return ch == GL_NONE ? GL_NONE : packer->fabric->channels[ch].to;
}

#define FOR_EACH_SWITCH_AFTER(AT, PACKER, SW, PORT)                            \
    for (gl_switch_id AT = beyond(PACKER, SW, PORT); (AT) != GL_NONE;          \
         (AT) = beyond(PACKER, AT, (PACKER)->ports[AT]))

static bool arrives(const struct packer *packer, gl_switch_id sw)
{
    gl_switch_id last = sw;

    FOR_EACH_SWITCH_AFTER (at, packer, sw, packer->ports[sw])
        last = at;
    return packer->ports[last] != GL_NO_PORT;
}

/* Whether a later, urgent reroute waits for this one. */
static bool is_awaited(const struct packer *packer,
                       const struct gl_reroute *reroute)
{
    const struct marks *marks = packer->marks;
    bool found = marks[reroute->sw].through > packer->floor;

    FOR_EACH_SWITCH_AFTER (at, packer, reroute->sw, reroute->from)
        found |= marks[at].at > packer->floor;
    FOR_EACH_SWITCH_AFTER (at, packer, reroute->sw, reroute->to)
        found |= marks[at].at > packer->floor;
    return found;
}

/* Takes the row back to where the sequence starts. */
static void find_urgent(struct packer *packer, struct item *items, size_t count)
{
    uint64_t mark = (packer->floor = packer->top) + 1;

    packer->top = mark;
    for (struct item *item = items + count; item-- > items;) {
        const struct gl_reroute *reroute = &item->reroute;

        packer->ports[reroute->sw] = reroute->from;
        item->mends = !arrives(packer, reroute->sw);
        item->is_urgent = item->mends || is_awaited(packer, reroute);
        if (!item->is_urgent)
            continue;
        packer->marks[reroute->sw] = (struct marks){mark, mark, false};
        FOR_EACH_SWITCH_AFTER (at, packer, reroute->sw, reroute->to)
            packer->marks[at].through = mark;
    }
}

static void place(struct packer *packer, struct item *item)
{
    const struct gl_reroute *reroute = &item->reroute;
    struct marks *marks = packer->marks;
    uint64_t last = GL_MAX(packer->floor, marks[reroute->sw].through);

    FOR_EACH_SWITCH_AFTER (at, packer, reroute->sw, reroute->to)
        last =
            GL_MAX(last, marks[at].at - (item->mends && marks[at].was_empty));

    uint64_t mark = last + 1;

    marks[reroute->sw] =
        (struct marks){mark, mark, reroute->from == GL_NO_PORT};
    FOR_EACH_SWITCH_AFTER (at, packer, reroute->sw, reroute->from)
        marks[at].through = GL_MAX(marks[at].through, mark);
    FOR_EACH_SWITCH_AFTER (at, packer, reroute->sw, reroute->to)
        marks[at].through = GL_MAX(marks[at].through, mark);
    packer->ports[reroute->sw] = reroute->to;
    packer->top = GL_MAX(packer->top, mark);
    item->stage = (uint32_t)(mark - packer->floor);
}

/* Raises 'n_stages', by urgency, to what the row needs. */
static void pack_row(struct packer *packer, struct item *items, size_t count,
                     uint32_t n_stages[2])
{
    size_t n = packer->fabric->n_switches;

    memcpy(packer->ports, packer->final + items->reroute.row * n, n);
    find_urgent(packer, items, count);
    for (int is_urgent = 1; is_urgent >= 0; is_urgent--) {
        packer->floor = packer->top;
        for (struct item *item = items; item < items + count; item++)
            if (item->is_urgent == is_urgent)
                place(packer, item);
        n_stages[is_urgent] = GL_MAX(n_stages[is_urgent],
                                     (uint32_t)(packer->top - packer->floor));
    }
}

enum key { BY_SWITCH, BY_ROW, BY_STAGE };

static inline uint32_t key_of(const struct item *item, enum key key)
{
    return key == BY_SWITCH ? item->reroute.sw
           : key == BY_ROW  ? item->reroute.row
                            : item->stage;
}

struct sorter {
    struct item *items, *spare;
    size_t count;
    struct gl_arena *memory;
};

/* A counting sort, which is stable.  Failure shows in the memory. */
static inline void sort(struct sorter *sorter, enum key key, uint32_t n_keys)
{
    uint32_t *places = GL_NEW(sorter->memory, n_keys + 1, uint32_t);
    struct item *from = sorter->items, *to = sorter->spare;

    if (!places)
        return;
    for (size_t i = 0; i < sorter->count; i++)
        places[key_of(&from[i], key) + 1]++;
    for (uint32_t i = 0; i < n_keys; i++)
        places[i + 1] += places[i];
    for (size_t i = 0; i < sorter->count; i++)
        to[places[key_of(&from[i], key)]++] = from[i];
    sorter->items = to;
    sorter->spare = from;
}

/* Numbers the items' stages from 0, and returns how many there are. */
static uint32_t pack_rows(struct packer *packer, struct item *items,
                          size_t count)
{
    uint32_t n_stages[2] = {0};

    for (size_t first = 0, last = 0; first < count; first = last) {
        while (last < count &&
               items[last].reroute.row == items[first].reroute.row)
            last++;
        pack_row(packer, items + first, last - first, n_stages);
    }
    for (struct item *item = items; item < items + count; item++)
        item->stage += (item->is_urgent ? 0 : n_stages[true]) - 1;
    return n_stages[true] + n_stages[false];
}

static bool write_stages(const struct sorter *sorter,
                         struct gl_packing *packing, struct gl_arena *memory)
{
    struct gl_entry *entries =
        gl_arena_reserve(memory, sorter->count, sizeof(*entries));

    packing->stages = GL_NEW(memory, packing->n_stages, struct gl_stage);
    for (size_t i = 0; !memory->failed && i < sorter->count; i++) {
        const struct item *item = &sorter->items[i];
        struct gl_stage *stage = &packing->stages[item->stage];

        entries[i] = (struct gl_entry){item->reroute.row, item->reroute.sw,
                                       item->reroute.to, item->mends};
        if (!stage->n_entries++)
            stage->entries = &entries[i];
    }
    return !memory->failed;
}

bool gl_pack_reroutes(const struct gl_fabric *fabric, const uint8_t *ports,
                      const struct gl_reroute *reroutes, size_t count,
                      struct gl_packing *packing, struct gl_arena *memory)
{
    struct gl_arena scratch = {0};
    struct packer packer = {
        fabric, ports, GL_NEW(&scratch, fabric->n_switches, uint8_t),
        .marks = GL_NEW(&scratch, fabric->n_switches, struct marks)};
    struct sorter sorter = {
        gl_arena_reserve(&scratch, count, sizeof(struct item)),
        gl_arena_reserve(&scratch, count, sizeof(struct item)), count,
        &scratch};

    for (size_t i = 0; !scratch.failed && i < count; i++)
        sorter.items[i] = (struct item){.reroute = reroutes[i]};
    if (!scratch.failed)
        sort(&sorter, BY_ROW, fabric->n_rows);
    if (!scratch.failed) {
        packing->n_stages = pack_rows(&packer, sorter.items, count);
        sort(&sorter, BY_SWITCH, fabric->n_switches);
        sort(&sorter, BY_ROW, fabric->n_rows);
        sort(&sorter, BY_STAGE, packing->n_stages);
    }

    bool ok = !scratch.failed && write_stages(&sorter, packing, memory);

    gl_arena_release(&scratch);
    return ok;
}
