#include "base/typed_text.h"

#include <iconv.h>
#include <string.h>

static const struct {
    const char *typed, *plain;
} spellings[] = {
    {"\r\n", "\n"}, {"\r", "\n"}, {"\uFEFF", ""}, {"\u2212", "-"}, {"\u00A0", " "},
};

/* What PowerShell's > and a spreadsheet's "Unicode text" write. */
static iqf_status from_utf16(const char *file, size_t size, char *text, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return IQF_REFUSE("it is UTF-16, which this system cannot convert; save it as UTF-8");
    char *in = (char *)file, *out = text;
    size_t room = 2 * size;
    const size_t result = iconv(converter, &in, &size, &out, &room);
    iconv_close(converter);
    *length = (size_t)(out - text);
    return result == (size_t)-1 ? IQF_REFUSE("it is not valid UTF-16; save it as UTF-8") : IQF_OK;
}

/* In place, since no plain spelling is longer than the typed one. */
static void respell(char *text)
{
    char *out = text;
    while (*text) {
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
    *text = iqf_calloc(size + 1, is_utf16 ? 2 : 1);
    if (!*text)
        return IQF_FAILED;
    size_t length = size;
    if (is_utf16)
        IQF_TRY(from_utf16(file, size, *text, &length));
    else
        memcpy(*text, file, size);
    if (strlen(*text) != length)
        return IQF_REFUSE("it is not text: it holds a zero byte");
    respell(*text);
    return IQF_OK;
}
