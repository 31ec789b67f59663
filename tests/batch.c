/* Runs many iqflow commands in one process, so that a GPU is started once and not for each.
 * Each line of input is a JSON list of arguments, and is answered with a line: the exit code. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"

enum { MAX_ARGUMENTS = 256 };

int main(void)
{
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        json_t *list = json_loads(line, 0, NULL);
        char *argv[MAX_ARGUMENTS + 1] = {"iqflow"};
        int argc = 1;
        for (size_t i = 0; i < json_array_size(list) && argc < MAX_ARGUMENTS; i++)
            argv[argc++] = (char *)json_string_value(json_array_get(list, i));
        printf("%d\n", command_line(argc, argv));
        fflush(stdout);
        json_decref(list);
    }
    free(line);
    return 0;
}
