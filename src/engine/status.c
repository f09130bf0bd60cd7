#include "engine/status.h"

#include <limits.h>
#include <string.h>
#include <time.h>

#include "engine/audit.h"
#include "engine/jobs.h"
#include "parts.h"

enum { PHRASE_SIZE = 200 };

static json_t *describe_update(const struct gl_attempt *attempt)
{
    return json_pack(
        "{sI sI sf sf s{sI sI sI sI}}", "stages", (json_int_t)attempt->n_stages,
        "halted_entries", (json_int_t)attempt->n_halted, "mended_after",
        attempt->mended_after, "done_after", attempt->done_after, "packets",
        "forwarding", (json_int_t)attempt->packets.forwarding, "lanes",
        (json_int_t)attempt->packets.lanes, "multicast",
        (json_int_t)attempt->packets.multicast, "ports",
        (json_int_t)attempt->packets.ports);
}

static json_t *describe_routing(const struct gl_engine *engine)
{
    const struct gl_desired *desired = engine->desired;
    const struct gl_fabric *fabric = desired->fabric;
    char shape[PHRASE_SIZE], state_file[PATH_MAX];

    gl_shape_describe(desired->request->shape, shape, sizeof(shape));
    engine->host->name_sl_file(engine->host->context, state_file,
                               sizeof(state_file));
    return json_pack(
        "{ss ss so si si si si si si si sf sf sb sb so}", "shape", shape,
        "plan", desired->report.plan, "state_file", gl_json_text(state_file),
        "switches", (int)fabric->n_switches, "end_ports",
        (int)gl_count_hosts(engine), "links", (int)fabric->n_channels / 2,
        "sls", (int)desired->report.n_sls, "vls", (int)desired->report.n_vls,
        "vls_available", (int)desired->options.vls, "longest_path",
        (int)desired->verdict.longest_path, "stretch", desired->report.stretch,
        "seconds", engine->attempt.seconds, "safe_on_sl0",
        desired->verdict.safe_on_sl0, "safe_on_any_sl",
        desired->routing->safe_on_any_sl, "update",
        describe_update(&engine->attempt));
}

static json_t *list_warnings(const struct gl_warnings *warnings)
{
    json_t *list = json_array();

    for (unsigned i = 0; i < warnings->count; i++)
        if (json_array_append_new(list, gl_json_text(warnings->text[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

/* Takes 'keys'. */
static bool add_keys(json_t *status, json_t *keys)
{
    bool ok = json_object_update(status, keys) == 0;

    json_decref(keys);
    return ok;
}

static json_t *describe_audit(const struct gl_engine *engine)
{
    double offset =
        (double)time(NULL) - engine->host->now(engine->host->context);
    json_t *switches = json_array();
    bool ok = true;

    GL_FOR_EACH_SWITCH (node, &engine->installed)
        ok = ok &&
             !json_array_append_new(
                 switches,
                 json_pack(
                     "{so so so}", "guid", gl_json_guid(node->facts.guid),
                     "description", gl_json_text(node->facts.description),
                     "time",
                     node->audited_at > 0
                         ? json_integer((json_int_t)(node->audited_at + offset))
                         : json_null()));
    if (!ok) {
        json_decref(switches);
        return NULL;
    }
    return json_pack("{sI so}", "differences",
                     (json_int_t)engine->audit.n_differences, "switches",
                     switches);
}

json_t *gl_engine_status(struct gl_engine *engine, const char *verdict,
                         struct gl_files *files)
{
    const struct gl_attempt *attempt = &engine->attempt;
    json_t *status = json_pack(
        "{ss so s[]}", "verdict", verdict, "error",
        attempt->failed ? gl_json_text(attempt->error.message) : json_null(),
        "missing_links");
    bool ok = !engine->desired ||
              strcmp(verdict, GL_VERDICT_NO_SWITCHES) == 0 ||
              (add_keys(status, describe_routing(engine)) &&
               add_keys(status, gl_review_jobs(engine)) &&
               add_keys(status, gl_review_parts(engine, files)) &&
               !json_object_set_new(status, "audit", describe_audit(engine)));

    if (ok && !json_object_set_new(status, "warnings",
                                   list_warnings(&engine->notes.current)))
        return status;
    json_decref(status);
    return NULL;
}
