#include "base/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t settings_index(const settings *set, const char *key)
{
    size_t i = 0;
    while (i < set->keys.count && !text_equal(set->keys.items[i], key))
        i++;
    return i;
}

iqf_status settings_put(settings *set, const char *key, const char *value)
{
    const size_t i = settings_index(set, key), last = set->values.count;
    IQF_TRY(text_list_add(&set->values, value));
    if (i < last) {
        free(set->values.items[i]);
        set->values.items[i] = set->values.items[--set->values.count];
    } else if (text_list_add(&set->keys, key) != IQF_OK) {
        free(set->values.items[--set->values.count]);
        return IQF_FAILED;
    }
    return IQF_OK;
}

const char *settings_get(const settings *set, const char *key)
{
    const size_t i = settings_index(set, key);
    return i < set->keys.count ? set->values.items[i] : NULL;
}

void settings_free(settings *set)
{
    text_list_free(&set->keys);
    text_list_free(&set->values);
}

const option_spec *options_find(const option_spec *table, const char *key)
{
    for (const option_spec *spec = table; spec && spec->name; spec++)
        if (text_equal(spec->name, key))
            return spec;
    return NULL;
}

void option_describe_range(const option_spec *spec, char *buffer, size_t size)
{
    static const char *const nouns[] = {
        [OPTION_INTEGER] = "a whole number",
        [OPTION_NUMBER] = "a number",
        [OPTION_SECONDS] = "a duration (us, ms, s, m or h)",
        [OPTION_NUMBERS] = "a comma list of numbers",
        [OPTION_CHOICE] = "",
        [OPTION_SWITCH] = "true or false",
        [OPTION_TEXT] = "text",
        [OPTION_FILE] = "a file",
    };
    size_t used = (size_t)text_format(buffer, size, "%s", nouns[spec->type]);
    if (spec->max > spec->min && used < size)
        text_format(buffer + used, size - used, " from %.10g to %.10g", spec->min, spec->max);
    for (const char *const *name = spec->choices; name && *name && used < size; name++) {
        const char *joint = name == spec->choices ? "" : name[1] ? ", " : " or ";
        used += (size_t)text_format(buffer + used, size - used, "%s%s", joint, *name);
    }
}

static iqf_status refuse_value(const option_spec *spec, const char *text)
{
    char range[IQF_MESSAGE_SIZE / 2];
    option_describe_range(spec, range, sizeof range);
    return IQF_REFUSE("%s is '%.80s', but must be %s", spec->name, text, range);
}

static iqf_status parse_number(const option_spec *spec, const char *text, double *value)
{
    const bool read =
        spec->type == OPTION_SECONDS ? text_to_seconds(text, value) : text_to_number(text, value);
    if (!read || *value < spec->min || *value > spec->max ||
        (spec->type == OPTION_INTEGER && *value != floor(*value)))
        return refuse_value(spec, text);
    return IQF_OK;
}

static iqf_status parse_list(const option_spec *spec, const char *text, number_list *list)
{
    size_t count = 1;
    for (const char *c = text; *c; c++)
        count += *c == ',';
    list->values = iqf_calloc(count, sizeof *list->values);
    char *copy = list->values ? text_new("%s", text) : NULL;
    if (!copy)
        return IQF_FAILED;
    iqf_status status = IQF_OK;
    for (char *rest = copy; rest && status == IQF_OK;)
        status = parse_number(spec, strsep(&rest, ","), &list->values[list->count++]);
    free(copy);
    return status;
}

static int find_name(const char *const *names, const char *text)
{
    for (int i = 0; names[i]; i++)
        if (text_equal(names[i], text))
            return i;
    return -1;
}

static iqf_status parse_choice(const option_spec *spec, const char *text, int *index)
{
    *index = find_name(spec->choices, text);
    return *index >= 0 ? IQF_OK : name_refuse(spec->name, text, spec->choices);
}

static iqf_status parse_switch(const option_spec *spec, const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    const int index = find_name(words, text);
    *value = index % 2 == 1;
    return index < 0 ? refuse_value(spec, text) : IQF_OK;
}

/* `text` is NULL for an option that has no value at all. */
static iqf_status parse_value(const option_spec *spec, const char *text, void *member)
{
    double number = -1;
    switch (spec->type) {
    case OPTION_INTEGER:
        IQF_TRY(text ? parse_number(spec, text, &number) : IQF_OK);
        *(int64_t *)member = (int64_t)number;
        return IQF_OK;
    case OPTION_NUMBER:
    case OPTION_SECONDS:
        *(double *)member = NAN;
        return text ? parse_number(spec, text, member) : IQF_OK;
    case OPTION_NUMBERS:
        return text ? parse_list(spec, text, member) : IQF_OK;
    case OPTION_CHOICE:
        *(int *)member = -1;
        return text ? parse_choice(spec, text, member) : IQF_OK;
    case OPTION_SWITCH:
        return parse_switch(spec, text ? text : "false", member);
    case OPTION_TEXT:
    case OPTION_FILE:
        *(const char **)member = text;
        break;
    }
    return text && !*text ? IQF_REFUSE("%s is empty; give %s", spec->name, spec->help) : IQF_OK;
}

iqf_status options_parse(const option_spec *table, const settings *set, void *target)
{
    for (size_t i = 0; i < set->keys.count; i++) {
        if (options_find(table, set->keys.items[i]))
            continue;
        name_hint hint = {.given = set->keys.items[i]};
        for (const option_spec *spec = table; spec && spec->name; spec++)
            name_hint_offer(&hint, spec->name);
        return name_hint_refuse(&hint, "option");
    }
    for (const option_spec *spec = table; spec && spec->name; spec++) {
        const char *text = settings_get(set, spec->name);
        if (!text && spec->required)
            return IQF_REFUSE("%s is required: %s", spec->name, spec->help);
        IQF_TRY(parse_value(spec, text ? text : spec->fallback, (char *)target + spec->offset));
    }
    return IQF_OK;
}

void options_release(const option_spec *table, void *target)
{
    for (const option_spec *spec = table; spec && spec->name; spec++) {
        if (spec->type != OPTION_NUMBERS)
            continue;
        number_list *list = (void *)((char *)target + spec->offset);
        free(list->values);
        *list = (number_list){0};
    }
}
