/* The messages of FT8, FT4 and WSPR, between their bits and the text that WSJT-X prints. */
#ifndef IQF_MESSAGES_MESSAGE_H
#define IQF_MESSAGES_MESSAGE_H

#include "io/messages/call_book.h"
#include "kernels/ops/message_fields.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define FREE_TEXT_CHARACTERS " " DIGITS LETTERS "+-./?"

/* Text that a message does not have is empty, and a power NaN. */
typedef struct message_text {
    char text[64];
    char call[CALL_SIZE], locator[8]; /* of its sender */
    double power_dbm;
    char spelled[2][CALL_SIZE]; /* the calls that it holds in full */
} message_text;

/* False for bits that no program sends. */
bool message_of_77_bits(const bit_string *bits, const call_book *book, message_text *message);
bool message_of_50_bits(const bit_string *bits, const call_book *book, message_text *message);

static inline bool message_of_bits(iqf_mode mode, const bit_string *bits, const call_book *book,
                                   message_text *message)
{
    *message = (message_text){.power_dbm = NAN};
    return (mode == IQF_WSPR ? message_of_50_bits : message_of_77_bits)(bits, book, message);
}

/* It makes standard messages and free text, and WSPR's of a call, a square and a power. */
iqf_status message_to_bits(iqf_mode mode, const char *text, bit_string *bits);

/* A number as characters, of which the last varies fastest. The list ends with NULL. False if the
 * number is too large for them. */
bool spell_number(uint64_t number, const char *const *alphabets, char *text);

/* Takes the spaces from both ends. */
char *trim_spaces(char *text);

extern const char *const standard_call_alphabets[], *const wspr_call_alphabets[],
                                                        *const square_alphabets[];

#endif
