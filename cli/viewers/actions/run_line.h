/* The words of an `iqflow run` command. Whatever a page asks for is done by one, so that it can be
 * shown and repeated. Its words are made here from numbers, and never taken from the page. */
#ifndef IQF_RUN_LINE_H
#define IQF_RUN_LINE_H

#include <stdio.h>

#include "cli/terminal/arguments.h"

/* All zero is an empty one. Words that memory is too short for make the whole line fail. */
typedef struct run_line {
    char **words; /* ends with NULL */
    int count;
    bool has_failed;
    char chain[512]; /* the stages so far */
} run_line;

void run_line_start(run_line *line);
void run_line_free(run_line *line);

void run_line_add(run_line *line, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* --NAME and its value, if it has one. */
void run_line_add_flag(run_line *line, const char *name, const char *value);
void run_line_add_number(run_line *line, const char *name, double value);

/* The options of the input that were given, but for those in `others`, which ends with NULL. */
void run_line_add_input_flags(run_line *line, const arguments *a, const char *const *others);

/* Stages gather until the chain is ended, which adds it as a word if it has any. */
void run_line_add_stage(run_line *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void run_line_end_chain(run_line *line);

/* As a shell takes it, with `ending` as it stands. It is valid UTF-8, for free(); or NULL. */
char *run_line_text(const run_line *line, const char *ending);

#endif
