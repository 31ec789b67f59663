/* From text to bits. Each form is tried in turn, and taken if it reads back as the same text. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "io/messages/message.h"

enum { WORD_SIZE = 16 };

static int place_in(const char *alphabet, char c)
{
    const char *found = strchr(alphabet, c ? c : ' ');
    return found ? (int)(found - alphabet) : 0;
}

static uint64_t number_of(const char *text, const char *const *alphabets)
{
    uint64_t number = 0;
    for (; *alphabets; alphabets++, text += *text != '\0')
        number = number * strlen(*alphabets) + place_in(*alphabets, *text);
    return number;
}

/* A call's last digit is its third character. */
static uint64_t number_of_call(const char *call, const char *const *alphabets)
{
    char padded[WORD_SIZE + 1];
    text_format(padded, sizeof padded, "%s%.*s", strlen(call) > 2 && isdigit(call[2]) ? "" : " ",
                (int)strcspn(call, "/"), call);
    return number_of(padded, alphabets);
}

static void pack_wspr(char (*words)[WORD_SIZE], bit_string *bits)
{
    const int square = (int)number_of(words[1], square_alphabets);
    const int east = square / 1800 * 10 + square / 10 % 10,
              north = square / 100 % 18 * 10 + square % 10;
    set_field(bits, 0, 28, number_of_call(words[0], wspr_call_alphabets));
    set_field(bits, 28, 15, (179 - east) * 180 + north);
    set_field(bits, 43, 7, (uint64_t)strtol(words[2], NULL, 10) + 64);
}

static uint64_t code_of_cq(const char *word)
{
    static const char *const letters[] = {" " LETTERS, " " LETTERS, " " LETTERS, " " LETTERS, NULL};
    char padded[WORD_SIZE];
    text_format(padded, sizeof padded, "%4s", word);
    return !*word           ? CALL_CQ
           : isdigit(*word) ? CALL_CQ + 1 + strtoul(word, NULL, 10)
                            : CALL_CQ_LETTERS + number_of(padded, letters);
}

static uint64_t code_of_exchange(const char *word)
{
    if (*word == '+' || *word == '-') {
        const int report = (int)(strtol(word, NULL, 10) % 100);
        return EXCHANGE_ZERO_DB + report + (report < -30 ? 101 : 0);
    }
    return !*word                    ? EXCHANGE_NOTHING
           : text_equal(word, "RRR") ? EXCHANGE_NOTHING + 1
           : text_equal(word, "73")  ? EXCHANGE_73
                                     : number_of(word, square_alphabets);
}

static void pack_standard(char (*words)[WORD_SIZE], bool is_directed, bit_string *bits)
{
    const char *to = words[0], *from = words[1 + is_directed], *last = words[2 + is_directed];
    const bool has_roger = last[0] == 'R' && !isalnum(last[1]);
    set_field(bits, 0, 28,
              text_equal(to, "CQ") ? code_of_cq(is_directed ? words[1] : "")
                                   : CALL_STANDARD + number_of_call(to, standard_call_alphabets));
    set_field(bits, 28, 1, strchr(to, '/') != NULL);
    set_field(bits, 29, 28, CALL_STANDARD + number_of_call(from, standard_call_alphabets));
    set_field(bits, 57, 1, strchr(from, '/') != NULL);
    set_field(bits, 58, 1, has_roger);
    set_field(bits, 59, 15, code_of_exchange(!has_roger ? last : last[1] ? last + 1 : words[3]));
    set_field(bits, 74, 3,
              text_ends_with(to, "/P") || text_ends_with(from, "/P") ? TYPE_PORTABLE
                                                                     : TYPE_STANDARD);
}

static void pack_free_text(const char *text, bit_string *bits)
{
    unsigned __int128 number = 0;
    for (; *text; text++)
        number = 42 * number + place_in(FREE_TEXT_CHARACTERS, *text);
    set_field(bits, 0, 7, (uint64_t)(number >> 64));
    set_field(bits, 7, 64, (uint64_t)number);
}

iqf_status message_to_bits(iqf_mode mode, const char *text, bit_string *bits)
{
    static const call_book no_calls;
    char upper[64] = "", words[4][WORD_SIZE] = {""};
    for (size_t i = 0; text[i] && i + 1 < sizeof upper; i++)
        upper[i] = (char)toupper((unsigned char)text[i]);
    sscanf(trim_spaces(upper), "%15s %15s %15s %15s", words[0], words[1], words[2], words[3]);
    for (int form = 0; form < 3; form++) {
        message_text read;
        *bits = (bit_string){0};
        if (mode == IQF_WSPR)
            pack_wspr(words, bits);
        else if (form < 2)
            pack_standard(words, form, bits);
        else
            pack_free_text(upper, bits);
        if (message_of_bits(mode, bits, &no_calls, &read) && strcmp(read.text, upper) == 0)
            return IQF_OK;
    }
    return IQF_REFUSE(
        "the message is '%.80s', but must be like %s", text,
        mode == IQF_WSPR
            ? "'K1ABC FN42 37'"
            : "'CQ K1ABC FN42' or 'K1ABC W9XYZ R-09', or up to 13 letters, digits and +-./?");
}
