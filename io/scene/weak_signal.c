/* FT8, FT4 and WSPR, with messages that decode. */
#include <math.h>

#include "base/text.h"
#include "io/messages/message.h"
#include "io/scene/oscillator.h"
#include "io/scene/random.h"
#include "io/scene/waveform.h"

enum { LAG_POINTS = 1024 }; /* of the pulse's table, in a symbol */

typedef struct weak_signal {
    const char *message, *call;
    iqf_mode mode;
    double symbol_samples;
    float lags[LAG_POINTS + 1];
    protocol protocol;
    uint64_t key; /* of the burst whose tones these are, from symbol -1 */
    float tones[MOST_SYMBOLS + 2];
} weak_signal;

static const option_spec options[] = {
    {"message", OPTION_TEXT, offsetof(weak_signal, message),
     "The message. By default each burst has a random one."},
    {"call", OPTION_TEXT, offsetof(weak_signal, call), "The sender of those random messages."},
    {0},
};

static void draw_call(uint64_t bits, char call[CALL_SIZE])
{
    static const char letters[] = "ABCDEFGHIJKLMNOPRSTUVWXYZ";
    const char *const alphabets[] = {bits % 3 ? letters : " ",
                                     bits % 3 ? letters : "FGIKMNRW",
                                     DIGITS,
                                     LETTERS,
                                     LETTERS,
                                     bits % 5 < 2 ? " " : LETTERS,
                                     NULL};
    spell_number(bits / 15, alphabets, call);
    trim_spaces(call);
}

static void draw_message(const weak_signal *self, uint64_t key, char text[REMARK_SIZE])
{
    char to[CALL_SIZE], drawn[CALL_SIZE], square[8];
    draw_call(random_bits(key, 0), to);
    draw_call(random_bits(key, 1), drawn);
    spell_number(random_bits(key, 2), square_alphabets, square);
    const char *from = self->call ? self->call : drawn;
    const int form = (int)(random_bits(key, 3) % 7), report = (int)(random_bits(key, 4) % 40) - 24;
    if (self->message)
        text_format(text, REMARK_SIZE, "%s", self->message);
    else if (self->mode == IQF_WSPR)
        text_format(text, REMARK_SIZE, "%s %s %d", from, square,
                    (int[]){10, 20, 23, 27, 30, 33, 37}[form]);
    else if (form < 3)
        text_format(text, REMARK_SIZE, "%s %s %s", form ? to : "CQ", from, square);
    else if (form < 5)
        text_format(text, REMARK_SIZE, "%s %s %s%+03d", to, from, form == 4 ? "R" : "", report);
    else
        text_format(text, REMARK_SIZE, "%s %s %s", to, from, form == 5 ? "RR73" : "73");
}

static const char *describe_burst(const void *state, uint64_t key, char text[REMARK_SIZE])
{
    draw_message(state, key, text);
    return "iqflow:message";
}

static iqf_status find_tones(weak_signal *self, uint64_t key)
{
    const protocol *p = &self->protocol;
    char text[REMARK_SIZE];
    bit_string message;
    draw_message(self, key, text);
    IQF_TRY(message_to_bits(self->mode, text, &message));
    const bit_string codeword = encode_message(p, &message);
    for (int s = -1; s <= p->symbols; s++)
        self->tones[s + 1] =
            (float)tone_of_symbol(p, &codeword, IQF_MAX(IQF_MIN(s, p->symbols - 1), 0));
    self->key = key;
    return IQF_OK;
}

static iqf_status prepare(void *state, int variant, double rate_hz, waveform_facts *facts)
{
    weak_signal *self = state;
    const mode_facts *m = facts_of_mode(self->mode = variant);
    if (self->message && self->call)
        return IQF_REFUSE("give either message or call, but not both");
    protocol_of_mode(self->mode, &self->protocol);
    self->symbol_samples = m->symbol_s * rate_hz;
    for (int i = 0; i <= LAG_POINTS; i++)
        self->lags[i] = pulse_lag(self->protocol.smoothing, (float)i / LAG_POINTS);
    *facts = (waveform_facts){.centre_hz = ((m->tones - 1) / 2.0 - m->stated_tone) / m->symbol_s,
                              .bandwidth_hz = m->tones / m->symbol_s,
                              .power = 1,
                              .snr_bandwidth_hz = REFERENCE_BANDWIDTH_HZ,
                              .symbol_rate_hz = 1 / m->symbol_s,
                              .length_s = m->symbols * m->symbol_s};
    return find_tones(self, 0);
}

/* An eighth of a symbol at each end is a ramp. */
static void render(void *state, stretch at, chunk *out)
{
    weak_signal *self = state;
    const int symbols = self->protocol.symbols;
    const double stated = facts_of_mode(self->mode)->stated_tone;
    float amplitudes[CHUNK_SIZE];
    if (at.key != self->key)
        (void)find_tones(self, at.key); /* if one message can be sent, all can */
    for (int i = 0; i < at.count; i++) {
        const double time = (double)(at.first + i) / self->symbol_samples;
        const int symbol = IQF_MIN((int)time, symbols - 1);
        const double within = fmin(time - symbol, 1), edge = 8 * fmin(time, symbols - time);
        const float *tone = self->tones + symbol + 1;
        const int near = (int)(within * LAG_POINTS + 0.5);
        const double turns = tone[0] * within - stated * time +
                             (tone[0] - tone[-1]) * self->lags[near] +
                             (tone[1] - tone[0]) * self->lags[LAG_POINTS - near];
        out->re[i] = (float)(turns - rint(turns));
        amplitudes[i] = edge < 1 ? (float)(1 - cos(M_PI * edge)) / 2 : 1;
    }
    oscillator_from_turns(out, at.count);
    chunk_scale(out, amplitudes, at.count);
}

#define WEAK_SIGNAL(name, mode)                                                                    \
    const waveform_type name##_waveform = {#name,                                                  \
                                           "fsk",                                                  \
                                           mode,                                                   \
                                           options,                                                \
                                           sizeof(weak_signal),                                    \
                                           prepare,                                                \
                                           render,                                                 \
                                           .describe_burst = describe_burst}

WEAK_SIGNAL(ft8, IQF_FT8);
WEAK_SIGNAL(ft4, IQF_FT4);
WEAK_SIGNAL(wspr, IQF_WSPR);
