/* Carries an earlier routing, or a history, over to today's fabric.  All of it
 * is only wished for until the layers have been fitted. */
#ifndef GL_ROUTE_RECALL_H
#define GL_ROUTE_RECALL_H

#include "route/trees/run.h"

/* Today's parts by their earlier numbers; GL_NONE for new ones. */
struct gl_recall {
    const struct gl_fabric *fabric; /* The earlier ones. */
    const struct gl_routing *routing;
    gl_switch_id *old_switch;
    uint32_t *old_row;
    bool has_new_parts; /* A host, a number of LIDs or a cable's far port. */
    bool has_gained;    /* Cables, speed or many hosts. */
    bool has_lost;      /* Cables or speed. */
};

/* These return false if 'memory' runs out. */
bool gl_recall_init(struct gl_recall *recall, const struct gl_fabric *today,
                    const struct gl_fabric *fabric,
                    const struct gl_routing *routing, struct gl_arena *memory);

/* Fills the run's rows and spanning forest. */
bool gl_recall_routes(struct gl_run *run, const struct gl_recall *recall);

/* A history's number for each of today's switches; NULL without memory. */
uint32_t *gl_recall_numbers(const struct gl_history *history,
                            const struct gl_fabric *today,
                            struct gl_arena *memory);

/* Fills the run's bases and spanning forest. */
void gl_recall_bases(struct gl_run *run, const struct gl_history *history,
                     const uint32_t *numbers);

void gl_recall_axes(struct gl_run *run, const struct gl_history *history,
                    const uint32_t *numbers);

/* The layer that an SL stands for, or GL_NO_SL if it is not below 'n_layers'.
 */
uint8_t gl_layer_of_sl(const struct gl_budget *budget, unsigned n_layers,
                       unsigned sl);

/* Gives pairs their layers.  Returns how many had an SL that is gone. */
uint64_t gl_recall_layers(struct gl_run *run, const struct gl_history *history,
                          const uint32_t *numbers);

/* GL_NO_PORT where there was none. */
static inline uint8_t gl_recalled_port(const struct gl_recall *recall,
                                       uint32_t row, gl_switch_id sw)
{
    if (recall->old_row[row] == GL_NONE || recall->old_switch[sw] == GL_NONE)
        return GL_NO_PORT;
    return gl_ports_to(recall->routing,
                       recall->old_row[row])[recall->old_switch[sw]];
}

#endif
