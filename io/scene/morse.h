/* International Morse code. */
#ifndef IQF_SCENE_MORSE_H
#define IQF_SCENE_MORSE_H

/* The dots and dashes of a letter, a digit or a stroke, as in "-.-."; NULL for anything else. */
const char *morse_signs(char character);

/* By the word PARIS, which is 50 dots long. */
static inline double morse_dot_s(double words_a_minute)
{
    return 1.2 / words_a_minute;
}

#endif
