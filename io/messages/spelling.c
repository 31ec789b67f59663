#include <string.h>

#include "io/messages/message.h"

#define FIELDS "ABCDEFGHIJKLMNOPQR"

const char *const standard_call_alphabets[] = {
    " " DIGITS LETTERS, DIGITS LETTERS, DIGITS, " " LETTERS, " " LETTERS, " " LETTERS, NULL};
const char *const wspr_call_alphabets[] = {DIGITS LETTERS " ", DIGITS LETTERS, DIGITS, LETTERS " ",
                                           LETTERS " ",        LETTERS " ",    NULL};
const char *const square_alphabets[] = {FIELDS, FIELDS, DIGITS, DIGITS, NULL};

bool spell_number(uint64_t number, const char *const *alphabets, char *text)
{
    size_t count = 0;
    while (alphabets[count])
        count++;
    for (text[count] = '\0'; count-- > 0; number /= strlen(alphabets[count]))
        text[count] = alphabets[count][number % strlen(alphabets[count])];
    return number == 0;
}

char *trim_spaces(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
    const size_t leading = strspn(text, " ");
    return memmove(text, text + leading, length - leading + 1);
}
