#include "cli/viewers/actions/run_line.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

void run_line_start(run_line *line)
{
    *line = (run_line){0};
    run_line_add(line, "iqflow");
    run_line_add(line, "run");
}

void run_line_free(run_line *line)
{
    for (int i = 0; i < line->count; i++)
        free(line->words[i]);
    free(line->words);
    *line = (run_line){0};
}

void run_line_add(run_line *line, const char *format, ...)
{
    char **words = reallocarray(line->words, line->count + 2, sizeof *words);
    line->words = words ? words : line->words;
    va_list args;
    va_start(args, format);
    if (words && vasprintf(&words[line->count], format, args) >= 0)
        words[++line->count] = NULL;
    else
        line->has_failed = true;
    va_end(args);
}

void run_line_add_flag(run_line *line, const char *name, const char *value)
{
    run_line_add(line, "--%s", name);
    if (value)
        run_line_add(line, "%s", value);
}

void run_line_add_number(run_line *line, const char *name, double value)
{
    run_line_add(line, "--%s", name);
    run_line_add(line, "%.15g", value);
}

void run_line_add_input_flags(run_line *line, const arguments *a, const char *const *others)
{
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count; g++) {
        bool is_wanted = g->flag->owner && strcmp(g->flag->owner, "input") == 0;
        for (const char *const *other = others; *other; other++)
            is_wanted &= strcmp(*other, g->flag->name) != 0;
        if (is_wanted)
            run_line_add_flag(line, g->flag->name, g->flag->value ? g->value : NULL);
    }
}

void run_line_add_stage(run_line *line, const char *format, ...)
{
    char stage[sizeof line->chain];
    va_list args;
    va_start(args, format);
    vsnprintf(stage, sizeof stage, format, args);
    va_end(args);
    const size_t used = strlen(line->chain), room = sizeof line->chain - used;
    line->has_failed |=
        (size_t)snprintf(line->chain + used, room, "%s%s", used ? " | " : "", stage) >= room;
}

void run_line_end_chain(run_line *line)
{
    if (*line->chain)
        run_line_add(line, "%s", line->chain);
    *line->chain = '\0';
}

/* A name that cannot be shown as it is gets the shell's escapes for bytes. */
static void write_quoted(FILE *out, const char *word)
{
    json_t *as_utf8 = json_string(word);
    bool needs_escapes = !as_utf8;
    json_decref(as_utf8);
    for (const unsigned char *c = (const unsigned char *)word; *c; c++)
        needs_escapes |= *c < ' ' || *c == 0x7F;
    fputs(needs_escapes ? "$'" : "'", out);
    for (const char *c = word; *c; c++) {
        if (needs_escapes && !strchr(PLAIN, *c))
            fprintf(out, "\\x%02x", (unsigned char)*c);
        else if (*c == '\'')
            fputs("'\\''", out);
        else
            fputc(*c, out);
    }
    fputc('\'', out);
}

char *run_line_text(const run_line *line, const char *ending)
{
    char *text = NULL;
    size_t size;
    FILE *out = line->has_failed ? NULL : open_memstream(&text, &size);
    if (!out)
        return NULL;
    for (int i = 0; i < line->count; i++) {
        const char *word = line->words[i];
        fputs(i ? " " : "", out);
        if (*word && !word[strspn(word, PLAIN)])
            fputs(word, out);
        else
            write_quoted(out, word);
    }
    fprintf(out, "%s%s", *ending ? " " : "", ending);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
