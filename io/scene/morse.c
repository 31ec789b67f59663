#include "io/scene/morse.h"

#include <stddef.h>

const char *morse_signs(char character)
{
    static const char *const letters[] = {".-",   "-...", "-.-.", "-..",  ".",    "..-.", "--.",
                                          "....", "..",   ".---", "-.-",  ".-..", "--",   "-.",
                                          "---",  ".--.", "--.-", ".-.",  "...",  "-",    "..-",
                                          "...-", ".--",  "-..-", "-.--", "--.."};
    static const char *const digits[] = {"-----", ".----", "..---", "...--", "....-",
                                         ".....", "-....", "--...", "---..", "----."};
    if (character >= 'A' && character <= 'Z')
        return letters[character - 'A'];
    if (character >= 'a' && character <= 'z')
        return letters[character - 'a'];
    if (character >= '0' && character <= '9')
        return digits[character - '0'];
    return character == '/' ? "-..-." : NULL;
}
