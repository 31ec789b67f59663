#include "base/typed_text.h"

#include <iconv.h>
#include <string.h>

enum { MOST_GROWTH = 3 }; /* bytes of UTF-8 for one of another encoding */

static const struct {
    const char *typed, *plain;
} spellings[] = {
    {"\r\n", "\n"}, {"\r", "\n"}, {"\uFEFF", ""}, {"\u2212", "-"}, {"\u00A0", " "},
};

static bool decode(const char *encoding, const char *file, size_t size, char *text, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *in = (char *)file, *out = text;
    size_t room = MOST_GROWTH * size;
    const size_t result = iconv(converter, &in, &size, &out, &room);
    iconv_close(converter);
    *out = '\0';
    *length = (size_t)(out - text);
    return result != (size_t)-1;
}

/* In place, since no plain spelling is longer than the typed one. */
static void respell(char *text)
{
    char *out = text;
    while (*text) {
        const size_t plain = strcspn(text, "\r\xC2\xE2\xEF"); /* the spellings' first bytes */
        out = (char *)memmove(out, text, plain) + plain;
        text += plain;
        if (!*text)
            break;
        size_t i = 0;
        while (i < IQF_COUNT(spellings) &&
               strncmp(text, spellings[i].typed, strlen(spellings[i].typed)) != 0)
            i++;
        if (i == IQF_COUNT(spellings)) {
            *out++ = *text++;
        } else {
            out = mempcpy(out, spellings[i].plain, strlen(spellings[i].plain));
            text += strlen(spellings[i].typed);
        }
    }
    *out = '\0';
}

iqf_status typed_text_normalise(const char *file, size_t size, char **text)
{
    const bool is_utf16 = strncmp(file, "\xff\xfe", 2) == 0 || strncmp(file, "\xfe\xff", 2) == 0;
    *text = iqf_calloc(size + 1, MOST_GROWTH);
    if (!*text)
        return IQF_FAILED;
    size_t length = 0;
    if (is_utf16 && !decode("UTF-16", file, size, *text, &length))
        return IQF_REFUSE("it is not valid UTF-16; save it as UTF-8");
    /* Latin-1 has a character for the five bytes that Windows-1252 lacks. */
    if (!is_utf16 && !decode("UTF-8", file, size, *text, &length) &&
        !decode("WINDOWS-1252", file, size, *text, &length))
        decode("LATIN1", file, size, *text, &length);
    if (strlen(*text) != length)
        return IQF_REFUSE("it is not text: it holds a zero byte");
    respell(*text);
    return IQF_OK;
}
