#include "cli/terminal/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const flag help_flag = {"help", 'h', NULL, "Show this text."};

static int learn_options(arguments *a, const char *owner, const char *end)
{
    char *text;
    int code;
    json_t *table = console_parse(iqf_describe_options(owner, &text), &text, &code);
    if (!table || json_array_append_new(a->tables, table) != 0)
        return table ? console_out_of_memory() : code;
    for (size_t i = 0; i < json_array_size(table) && a->known_count < MAX_FLAGS - 1; i++) {
        const json_t *option = json_array_get(table, i);
        if (end && strcmp(member_text(option, "name"), end) == 0)
            break;
        const bool is_switch = json_is_true(json_object_get(option, "switch"));
        a->known[a->known_count++] =
            (flag){member_text(option, "name"), 0, is_switch ? NULL : "VALUE",
                   member_text(option, "help"), owner};
    }
    return IQF_OK;
}

static int learn_flags(arguments *a, const syntax *s)
{
    for (const flag *own = s->flags; own->name; own++)
        a->known[a->known_count++] = *own;
    for (const char *const *owner = s->owners; owner && *owner; owner++) {
        const int code = learn_options(a, *owner, s->end);
        if (code != IQF_OK)
            return code;
    }
    a->known[a->known_count++] = help_flag;
    return IQF_OK;
}

static void print_help(const arguments *a, const syntax *s)
{
    printf("%s\n\n", s->usage);
    for (const flag *f = a->known; f < a->known + a->known_count; f++) {
        char form[64];
        snprintf(form, sizeof form, "--%s %s", f->name, f->value ? f->value : "");
        const int indent = printf("  %c%c%c %-22s ", f->letter ? '-' : ' ',
                                  f->letter ? f->letter : ' ', f->letter ? ',' : ' ', form);
        console_print_wrapped(f->help, indent);
    }
}

/* `*attached` is the value in --name=VALUE or -xVALUE, or NULL. */
static const flag *find_flag(const arguments *a, const char *word, const char **attached)
{
    const bool is_long = word[1] == '-';
    const size_t length = is_long ? strcspn(word, "=") : 2;
    *attached = word[length] ? word + length + is_long : NULL;
    for (const flag *f = a->known; f < a->known + a->known_count; f++)
        if (is_long ? strlen(f->name) == length - 2 && strncmp(f->name, word + 2, length - 2) == 0
                    : f->letter == word[1])
            return f;
    return NULL;
}

static int refuse_flag(const arguments *a, const char *word)
{
    char spellings[MAX_FLAGS][32], given[96];
    const char *names[MAX_FLAGS + 1] = {0};
    for (int i = 0; i < a->known_count; i++) {
        snprintf(spellings[i], sizeof spellings[i], "--%s", a->known[i].name);
        names[i] = spellings[i];
    }
    snprintf(given, sizeof given, "%.*s", (int)strcspn(word, "="), word);
    return console_status(iqf_refuse_name("flag", given, names));
}

static int take_words(arguments *a, int argc, char **argv)
{
    bool flags_ended = false;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *value;
        if (flags_ended || word[0] != '-' || word[1] == '\0') {
            a->words[a->word_count++] = word;
            continue;
        }
        flags_ended = strcmp(word, "--") == 0;
        if (flags_ended)
            continue;
        const flag *f = find_flag(a, word, &value);
        if (!f)
            return refuse_flag(a, word);
        if (value && !f->value)
            return console_refuse("--%s takes no value, but was given '%s'", f->name, value);
        if (!value && f->value && i + 1 == argc)
            return console_refuse("%s needs a value. %s", word, f->help);
        a->flags[a->flag_count++] = (given_flag){f, !f->value ? "true" : value ? value : argv[++i]};
    }
    return IQF_OK;
}

static int dispatch(arguments *a, const syntax *s, int argc, char **argv,
                    int (*command)(const arguments *))
{
    int code = learn_flags(a, s);
    if (code == IQF_OK)
        code = take_words(a, argc, argv);
    if (code != IQF_OK)
        return code;
    if (arguments_value(a, "quiet"))
        console_set_quiet();
    if (!arguments_value(a, help_flag.name))
        return command(a);
    print_help(a, s);
    return IQF_OK;
}

int arguments_dispatch(const syntax *s, int argc, char **argv, int (*command)(const arguments *))
{
    arguments a = {.flags = calloc(argc, sizeof *a.flags),
                   .words = calloc(argc, sizeof *a.words),
                   .tables = json_array()};
    const int code = a.flags && a.words && a.tables ? dispatch(&a, s, argc, argv, command)
                                                    : console_out_of_memory();
    free(a.flags);
    free(a.words);
    json_decref(a.tables);
    return code;
}

const char *arguments_value(const arguments *a, const char *name)
{
    for (int i = a->flag_count - 1; i >= 0; i--)
        if (strcmp(a->flags[i].flag->name, name) == 0)
            return a->flags[i].value;
    return NULL;
}

iqf_status arguments_apply(const arguments *a, iqf_pipeline *pipeline)
{
    iqf_status status = IQF_OK;
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count && status == IQF_OK; g++)
        if (g->flag->owner)
            status = iqf_pipeline_set(pipeline, g->flag->owner, g->flag->name, g->value);
    return status;
}

iqf_status arguments_apply_inputs(const arguments *a, iqf_pipeline *pipeline)
{
    iqf_status status = iqf_pipeline_set_input(pipeline, a->words[0]);
    for (int i = 1; i < a->word_count && status == IQF_OK; i++)
        status = iqf_pipeline_add_input(pipeline, a->words[i]);
    return status == IQF_OK ? arguments_apply(a, pipeline) : status;
}
