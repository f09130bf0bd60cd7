/* Reads "KIND:SIZE[,OPTION=NUMBER]...". */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "generate_plan.h"
#include "model/rates.h"

/* How much of a word a message repeats. */
static int quoted(size_t length)
{
    return (int)GL_MIN(length, 60);
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static bool take_number(const char **text, uint64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static bool take_kind(const char **text, struct gl_recipe *recipe,
                      struct gl_error *err)
{
    size_t length = strcspn(*text, ":,");

    for (const struct gl_family *kind = gl_families; kind->name; kind++)
        if (is_word(*text, length, kind->name)) {
            recipe->family = kind;
            *text += length;
            return true;
        }
    return gl_fail(
        err, GL_BAD_INPUT,
        "unknown kind of fabric \"%.*s\"; use torus, mesh, "
        "hypercube, hyperx, dragonfly, dragonfly+, slimfly, fattree, clos or "
        "random, as in torus:4x4x4",
        quoted(length), *text);
}

static bool fail_size(const struct gl_family *kind, struct gl_error *err)
{
    return gl_fail(err, GL_BAD_INPUT,
                   "the size of the %s fabric is missing or malformed; write "
                   "it like %s:%s",
                   kind->name, kind->name, kind->example);
}

static bool take_sizes(const char **text, struct gl_recipe *recipe,
                       struct gl_error *err)
{
    const struct gl_family *kind = recipe->family;

    for (char separator = ':'; **text == separator; separator = 'x') {
        uint64_t size;

        ++*text;
        if (!take_number(text, &size))
            return fail_size(kind, err);
        if (size < 1 || size > GL_MAX_LID || recipe->n_sizes == GL_MAX_SIZES)
            return gl_fail(err, GL_BAD_INPUT,
                           "the size of the %s fabric is out of range; give "
                           "at most %d numbers, each from 1 to %d",
                           kind->name, GL_MAX_SIZES, GL_MAX_LID);
        if (kind->may_be_open && **text == 'm') {
            recipe->open[recipe->n_sizes] = true;
            ++*text;
        }
        recipe->sizes[recipe->n_sizes++] = (uint32_t)size;
    }
    if (!recipe->n_sizes || (**text && **text != ',') ||
        (kind->n_sizes && recipe->n_sizes != kind->n_sizes))
        return fail_size(kind, err);
    return true;
}

static bool take_rate(const char **text, struct gl_recipe *recipe,
                      struct gl_error *err)
{
    const char *word = *text + (**text == '=');
    size_t length = strcspn(word, ",");

    *text = word + length;
    for (recipe->speed = GL_SDR; recipe->speed < GL_N_SPEEDS; recipe->speed++)
        if (strlen(gl_speed_name(recipe->speed)) == length &&
            strncasecmp(word, gl_speed_name(recipe->speed), length) == 0)
            return true;
    return gl_fail(err, GL_BAD_INPUT,
                   "fabric option rate takes SDR, DDR, QDR, FDR10, FDR, EDR, "
                   "HDR, NDR or XDR, as in rate=HDR");
}

static bool take_option(const char **text, struct gl_recipe *recipe,
                        struct gl_error *err)
{
    const struct {
        const char *name;
        uint64_t *value;
        uint64_t least, most;
    } options[] = {
        {"hosts", &recipe->hosts, 0, GL_MAX_PORTS},
        {"cut", &recipe->cut, 0, UINT32_MAX},
        {"dead", &recipe->dead, 0, GL_MAX_LID},
        {"trunk", &recipe->trunk, 1, GL_MAX_PORTS},
        {"slow", &recipe->slow, 0, UINT32_MAX},
        {"shuffle", &recipe->shuffle, 0, 1},
        {"seed", &recipe->seed, 0, UINT64_MAX},
        {"rails", &recipe->rails, 1, GL_MAX_PORTS},
        {"taper", &recipe->taper, 1, GL_MAX_PORTS},
        {"uneven", &recipe->uneven, 0, GL_MAX_LID},
        {"servers", &recipe->servers, 0, GL_MAX_LID},
        {"storage", &recipe->storage, 0, GL_MAX_LID},
        {"chained", &recipe->chained, 0, GL_MAX_LID},
        {"crossed", &recipe->crossed, 0, GL_MAX_LID},
        {"stray", &recipe->stray, 0, GL_MAX_LID},
    };
    size_t length = strcspn(*text, "=,");

    if (is_word(*text, length, "rate")) {
        *text += length;
        return take_rate(text, recipe, err);
    }
    recipe->has_hosts |= is_word(*text, length, "hosts");
    for (size_t i = 0; i < GL_COUNT(options); i++) {
        uint64_t *value = options[i].value;

        if (!is_word(*text, length, options[i].name))
            continue;
        *text += length;
        if (*(*text)++ == '=' && take_number(text, value) &&
            (!**text || **text == ',') && *value >= options[i].least &&
            *value <= options[i].most)
            return true;
        return gl_fail(err, GL_BAD_INPUT,
                       "fabric option %s takes a whole number from %" PRIu64
                       " to %" PRIu64 ", as in %s=1",
                       options[i].name, options[i].least, options[i].most,
                       options[i].name);
    }
    return gl_fail(err, GL_BAD_INPUT,
                   "unknown fabric option \"%.*s\"; use hosts, cut, dead, "
                   "trunk, slow, shuffle, seed, rate, rails, taper, uneven, "
                   "servers, storage, "
                   "chained, crossed or stray",
                   quoted(length), *text);
}

bool gl_parse_recipe(const char *spec, struct gl_recipe *recipe,
                     struct gl_error *err)
{
    *recipe =
        (struct gl_recipe){.hosts = 2, .trunk = 1, .seed = 1, .speed = GL_SDR};
    if (!take_kind(&spec, recipe, err) || !take_sizes(&spec, recipe, err))
        return false;
    while (*spec++ == ',')
        if (!take_option(&spec, recipe, err))
            return false;
    return true;
}
