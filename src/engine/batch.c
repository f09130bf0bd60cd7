#include "engine/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* For losses in a row, or SMPs that were refused to the end. */
enum { STRIKES_TO_GIVE_UP = 3 };

/* The SMPs of one node. */
struct queue {
    struct gl_smp **next, **end;
    unsigned n_in_flight, strikes;
    uint8_t last_failure;
    bool answers, is_in_line;
};

struct sender {
    const struct gl_wire *wire;
    const struct gl_smp *smps;
    struct queue **queue_of; /* By SMP. */
    struct queue **line;     /* A ring of those that may send. */
    size_t n_queues, head, n_in_line;
    unsigned n_in_flight;
    bool has_lost_any;
};

struct gl_smp *gl_batch_add(struct gl_batch *batch, const struct gl_smp *smp)
{
    if (batch->count == batch->room && !batch->has_failed) {
        size_t room = 2 * batch->room + 32;
        struct gl_smp *smps = realloc(batch->smps, room * sizeof(*smps));

        batch->has_failed = !smps;
        batch->smps = smps ? smps : batch->smps;
        batch->room = smps ? room : batch->room;
    }
    if (batch->has_failed)
        return NULL;
    batch->smps[batch->count] = *smp;
    return &batch->smps[batch->count++];
}

void gl_batch_release(struct gl_batch *batch)
{
    free(batch->smps);
    gl_arena_release(&batch->memory);
    *batch = (struct gl_batch){0};
}

static int by_node(const void *left, const void *right)
{
    const struct gl_smp *a = *(struct gl_smp *const *)left;
    const struct gl_smp *b = *(struct gl_smp *const *)right;

    return a->guid != b->guid ? GL_COMPARE(a->guid, b->guid) : GL_COMPARE(a, b);
}

static void line_up(struct sender *sender, struct queue *queue)
{
    if (queue->is_in_line || queue->next == queue->end ||
        (queue->n_in_flight && !queue->answers))
        return;
    queue->is_in_line = true;
    sender->line[(sender->head + sender->n_in_line++) % sender->n_queues] =
        queue;
}

static bool form_queues(struct sender *sender, struct gl_batch *batch,
                        struct gl_arena *memory)
{
    size_t count = batch->count;
    struct gl_smp **order = GL_NEW(memory, count, struct gl_smp *);
    struct queue *queues = GL_NEW(memory, count, struct queue);

    sender->queue_of = GL_NEW(memory, count, struct queue *);
    sender->line = GL_NEW(memory, count, struct queue *);
    if (memory->failed)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = &batch->smps[i];
    qsort(order, count, sizeof(void *), by_node);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || order[i]->guid != order[i - 1]->guid)
            queues[sender->n_queues++].next = &order[i];
        queues[sender->n_queues - 1].end = &order[i + 1];
        sender->queue_of[order[i] - batch->smps] =
            &queues[sender->n_queues - 1];
    }
    for (size_t i = 0; i < sender->n_queues; i++)
        line_up(sender, &queues[i]);
    return true;
}

static bool gives_way(const struct sender *sender)
{
    return sender->has_lost_any &&
           sender->wire->sweep_is_due(sender->wire->context);
}

static void attempt(struct sender *sender, struct queue *queue,
                    struct gl_smp *smp)
{
    smp->attempts++;
    queue->n_in_flight++;
    sender->n_in_flight++;
    sender->wire->send(sender->wire->context, smp);
}

static void fill_window(struct sender *sender)
{
    while (sender->n_in_line && sender->n_in_flight < sender->wire->window &&
           !gives_way(sender)) {
        struct queue *queue = sender->line[sender->head];

        sender->head = (sender->head + 1) % sender->n_queues;
        sender->n_in_line--;
        queue->is_in_line = false;
        if (queue->strikes >= STRIKES_TO_GIVE_UP)
            while (queue->next < queue->end)
                (*queue->next++)->outcome = queue->last_failure;
        else if (queue->answers || !queue->n_in_flight)
            attempt(sender, queue, *queue->next++);
        line_up(sender, queue);
    }
}

static bool has_setting(struct gl_port_setting seen,
                        struct gl_port_setting wanted)
{
    if (wanted.state == GL_STATE_DOWN)
        return seen.state < GL_STATE_ARMED;
    return wanted.state ? seen.state >= wanted.state : seen.vls >= wanted.vls;
}

static void judge(struct gl_smp *smp, const union gl_payload *answer)
{
    bool is_of_port = smp->attribute == GL_ATTR_PORT;

    if (smp->outcome != GL_ANSWERED)
        return;
    if (is_of_port)
        smp->seen = answer->port;
    if (!smp->is_set)
        smp->data = *answer;
    else if (is_of_port ? !has_setting(smp->seen, smp->data.port)
                        : memcmp(&smp->data, answer, smp->size) != 0)
        smp->outcome = GL_REFUSED;
}

static void take(struct sender *sender, struct gl_smp *smp)
{
    struct queue *queue = sender->queue_of[smp - sender->smps];
    bool is_over = smp->attempts == GL_MOST_ATTEMPTS;

    queue->n_in_flight--;
    sender->n_in_flight--;
    sender->has_lost_any |= smp->outcome == GL_LOST;
    queue->answers = smp->outcome == GL_ANSWERED;
    if (queue->answers) {
        queue->strikes = 0;
    } else {
        queue->strikes += smp->outcome == GL_LOST || is_over;
        queue->last_failure = smp->outcome;
    }

    /* A port refuses the state that it has, as after a lost answer.  So it is
     * asked before it is told again. */
    smp->only_asks =
        smp->attribute == GL_ATTR_PORT && smp->is_set && !smp->only_asks;
    if (!queue->answers && !is_over && queue->strikes < STRIKES_TO_GIVE_UP &&
        !gives_way(sender))
        attempt(sender, queue, smp);
    line_up(sender, queue);
}

bool gl_batch_send(struct gl_batch *batch, const struct gl_wire *wire,
                   struct gl_error *err)
{
    struct sender sender = {.wire = wire, .smps = batch->smps};
    struct gl_arena memory = {0};
    bool ok = form_queues(&sender, batch, &memory) ||
              gl_fail_memory(err, "management packets");

    while (ok && (fill_window(&sender), sender.n_in_flight)) {
        union gl_payload answer;
        struct gl_smp *smp = wire->receive(wire->context, &answer);

        ok = smp || gl_fail(err, GL_SYSTEM, "OpenSM is stopping");
        if (smp) {
            judge(smp, &answer);
            take(&sender, smp);
        }
    }
    gl_arena_release(&memory);
    return ok;
}
