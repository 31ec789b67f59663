#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/terminal/arguments.h"
#include "cli/terminal/stop_signals.h"
#include "cli/viewers/top_text.h"

enum { REDRAW_MS = 200, PIPED_COLUMNS = 100, WARNING_COLOUR = 1 };

#define PIPED_INTERVAL_S 1.0
#define PATIENCE_S 7.0

static const syntax top_syntax = {
    "Usage: iqflow top ENDPOINT [FLAG]...\n\n"
    "Shows the timings of the run that has this --telemetry endpoint, until q or Ctrl-C.\n"
    "Piped, it prints them as plain lines once a second, until the run ends or goes silent.",
    (const flag[]){{"follow", 0, NULL, "When piped, wait for the next run instead of ending."},
                   {0}},
};

static void draw(const top_text *t)
{
    const attr_t styles[] = {[LINE_PLAIN] = A_NORMAL,
                             [LINE_TITLE] = A_BOLD,
                             [LINE_HEADING] = A_REVERSE,
                             [LINE_BOTTLENECK] = A_BOLD,
                             [LINE_ALARM] = A_BOLD | COLOR_PAIR(WARNING_COLOUR)};
    erase();
    for (int i = 0; i < t->count; i++) {
        attrset(styles[t->lines[i].style]);
        mvaddstr(i, 0, t->lines[i].text);
    }
    refresh();
}

/* False if curses cannot drive this terminal. Curses takes a resize as it reads a key. */
static bool watch_on_screen(subscriber *s, top_text *t)
{
    SCREEN *screen = newterm(NULL, stdout, stdin);
    const bool is_usable = screen && tigetstr("cup");
    if (is_usable) {
        cbreak();
        noecho();
        nodelay(stdscr, TRUE);
        curs_set(0);
        if (has_colors() && start_color() == OK && use_default_colors() == OK)
            init_pair(WARNING_COLOUR, COLOR_RED, -1);
    }
    for (double drawn_at_s = 0; is_usable && !stop_was_signalled() && isatty(STDOUT_FILENO);) {
        const int key = getch();
        if (key == 'q' || key == 'Q')
            break;
        if (key == KEY_RESIZE || monotonic_seconds() - drawn_at_s > 1e-3 * REDRAW_MS) {
            top_text_fill(t, s, LINES, COLS);
            draw(t);
            drawn_at_s = monotonic_seconds();
        }
        subscriber_wait(s, key == ERR ? REDRAW_MS / 4 : 0);
        subscriber_take(s, NULL, NULL);
    }
    if (screen) {
        endwin();
        delscreen(screen);
    }
    return is_usable;
}

static bool has_reader(void)
{
    struct pollfd output = {STDOUT_FILENO};
    return poll(&output, 1, 0) <= 0;
}

/* A link that has broken gets the time to connect again. */
static bool is_over(const subscriber *s, run_state printed)
{
    return printed == RUN_ENDED ||
           (printed == RUN_SILENT && monotonic_seconds() - s->heard_at_s > PATIENCE_S);
}

/* Gives 1 if the run went silent. */
static int watch_in_lines(subscriber *s, top_text *t, bool follows)
{
    run_state printed = RUN_AWAITED;
    for (double due_s = 0;
         !stop_was_signalled() && has_reader() && (follows || !is_over(s, printed));) {
        subscriber_wait(s, REDRAW_MS);
        subscriber_take(s, NULL, NULL);
        const run_state state = subscriber_state(s);
        if (state == printed && (state != RUN_GOING || monotonic_seconds() < due_s))
            continue;
        printed = state;
        due_s = monotonic_seconds() + PIPED_INTERVAL_S;
        top_text_fill(t, s, MOST_TOP_LINES, PIPED_COLUMNS);
        for (int i = 0; i < t->count; i++)
            if (*t->lines[i].text)
                puts(t->lines[i].text);
        if (putchar('\n') == EOF || fflush(stdout) != 0)
            break;
    }
    return printed == RUN_SILENT && !follows ? IQF_FAILED : IQF_OK;
}

static int top(const arguments *a)
{
    if (a->word_count != 1)
        return console_refuse("top takes one endpoint: iqflow top tcp://127.0.0.1:5556");
    top_text *t = malloc(sizeof *t);
    if (!t)
        return console_out_of_memory();
    subscriber s;
    stop_signals_catch(NULL);
    int code = subscriber_open(&s, a->words[0], (const char *const[]){NULL});
    if (code == IQF_OK &&
        !(isatty(STDOUT_FILENO) && isatty(STDIN_FILENO) && watch_on_screen(&s, t)))
        code = watch_in_lines(&s, t, arguments_value(a, "follow"));
    subscriber_close(&s);
    free(t);
    return code;
}

int command_top(int argc, char **argv)
{
    return arguments_dispatch(&top_syntax, argc, argv, top);
}
