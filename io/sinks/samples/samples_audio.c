/* Real samples to a sound card, through PortAudio. A recording waits for the card. A radio cannot,
 * and its clock is not the card's, so what finds no room is left out and a shortfall is a pause. */
#include <dlfcn.h>
#include <math.h>
#include <portaudio.h>
#include <pthread.h>
#include <string.h>

#include "io/core/sink.h"

enum { CHUNK_FRAMES = 1024 };

#define BUFFER_S 0.4

typedef struct audio_state {
    const char *name;
    const iqf_stream *stream;
    const atomic_bool *stop;
    bool is_live, has_library;
    PaStreamParameters card;
    PaStream *output;
    long room; /* frames, while nothing is queued */
    int64_t left_out, clipped;
} audio_state;

/* PortAudio's own set-up is not safe from several threads. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void say_nothing(void)
{
}

/* As PortAudio looks for cards, ALSA and JACK would print a line for each that is not there. */
static void silence_drivers(void)
{
    const char *const setters[] = {"snd_lib_error_set_handler", "jack_set_error_function"};
    for (size_t i = 0; i < IQF_COUNT(setters); i++) {
        void (*set)(void (*)(void)) = dlsym(RTLD_DEFAULT, setters[i]);
        if (set)
            set(say_nothing);
    }
}

static iqf_status checked(const audio_state *s, PaError error)
{
    return error >= 0 || error == paOutputUnderflowed
               ? IQF_OK
               : IQF_FAIL("cannot play to '%s': %s", s->name, Pa_GetErrorText(error));
}

static iqf_status find_card(const audio_state *s, PaDeviceIndex *found)
{
    const char *wanted = s->name + strlen(AUDIO_PREFIX);
    name_hint hint = {.given = wanted};
    *found = *wanted ? paNoDevice : Pa_GetDefaultOutputDevice();
    for (PaDeviceIndex i = 0; *wanted && i < Pa_GetDeviceCount(); i++) {
        const PaDeviceInfo *card = Pa_GetDeviceInfo(i);
        if (card->maxOutputChannels == 0)
            continue;
        name_hint_offer(&hint, card->name);
        if (text_equal(card->name, wanted) ||
            (*found == paNoDevice && strcasestr(card->name, wanted)))
            *found = i;
    }
    if (*found != paNoDevice)
        return IQF_OK;
    return *hint.accepted ? name_hint_refuse(&hint, "sound card")
                          : IQF_REFUSE("there is no sound card for '%s'; write a .wav, or listen "
                                       "in a browser with --view",
                                       s->name);
}

static iqf_status plan_card(audio_state *s)
{
    silence_drivers();
    IQF_TRY(checked(s, Pa_Initialize()));
    s->has_library = true;
    s->card = (PaStreamParameters){0, s->stream->channels, paFloat32, BUFFER_S};
    IQF_TRY(find_card(s, &s->card.device));
    const PaError error = Pa_IsFormatSupported(NULL, &s->card, s->stream->rate_hz);
    if (error == paInvalidSampleRate)
        return IQF_REFUSE("'%s' cannot play %.10g Hz; end the chain with resample rate=48k",
                          s->name, s->stream->rate_hz);
    return checked(s, error);
}

static iqf_status audio_plan(void *state, const sink_request *request, text_list *files)
{
    audio_state *s = state;
    *s = (audio_state){request->target, request->stream, request->stop, request->input->is_live};
    if (s->stream->is_complex)
        return IQF_REFUSE("'%s' plays real samples, but %s gives I/Q; end the chain with demod",
                          s->name, request->stage_id);
    if (s->stream->channels > 2)
        return IQF_REFUSE("'%s' plays one or two channels, but %s gives %d; end the chain with a "
                          "select stage",
                          s->name, request->stage_id, s->stream->channels);
    pthread_mutex_lock(&library_lock);
    const iqf_status status = plan_card(s);
    pthread_mutex_unlock(&library_lock);
    return status;
}

static iqf_status audio_open(void *state)
{
    audio_state *s = state;
    pthread_mutex_lock(&library_lock);
    const PaError error = Pa_OpenStream(&s->output, NULL, &s->card, s->stream->rate_hz,
                                        paFramesPerBufferUnspecified, paNoFlag, NULL, NULL);
    pthread_mutex_unlock(&library_lock);
    IQF_TRY(checked(s, error));
    IQF_TRY(checked(s, Pa_StartStream(s->output)));
    s->room = Pa_GetStreamWriteAvailable(s->output);
    return IQF_OK;
}

static iqf_status play_silence(const audio_state *s, long frames)
{
    static const float silence[2 * CHUNK_FRAMES];
    for (; frames > 0; frames -= CHUNK_FRAMES)
        IQF_TRY(checked(s, Pa_WriteStream(s->output, silence, IQF_MIN(frames, CHUNK_FRAMES))));
    return IQF_OK;
}

static iqf_status play(audio_state *s, const iqf_block *block, int64_t first, int64_t count)
{
    float frames[2 * CHUNK_FRAMES];
    const int channels = s->stream->channels;
    for (int64_t i = 0; i < count * channels; i++) {
        const float value = block->data[i % channels * block->stride + first + i / channels];
        frames[i] = fminf(fmaxf(value, -1), 1);
        s->clipped += frames[i] != value;
    }
    return checked(s, Pa_WriteStream(s->output, frames, (unsigned long)count));
}

static iqf_status audio_write(void *state, const iqf_block *block)
{
    audio_state *s = state;
    /* Half a buffer of silence ahead of a radio's samples lets them come early or late. */
    if (s->is_live && Pa_GetStreamWriteAvailable(s->output) >= s->room)
        IQF_TRY(play_silence(s, s->room / 2));
    for (int64_t first = 0; first < block->count && !*s->stop; first += CHUNK_FRAMES) {
        const int64_t count = IQF_MIN(block->count - first, CHUNK_FRAMES);
        if (s->is_live && Pa_GetStreamWriteAvailable(s->output) < count)
            s->left_out += count;
        else
            IQF_TRY(play(s, block, first, count));
    }
    return IQF_OK;
}

static iqf_status audio_finish(void *state)
{
    const audio_state *s = state;
    if (s->clipped > 0)
        iqf_log(IQF_LOG_WARNING, "%lld values were clipped in '%s'; end the chain with agc",
                (long long)s->clipped, s->name);
    if (s->left_out > 0)
        iqf_log(IQF_LOG_NOTE, "'%s' left out %.3g s to keep up with the input", s->name,
                (double)s->left_out / s->stream->rate_hz);
    /* On ALSA, stopping drops what is queued, so silence pushes the last samples out first. */
    IQF_TRY(*s->stop ? IQF_OK : play_silence(s, s->room));
    return checked(s, Pa_AbortStream(s->output));
}

static void audio_release(void *state)
{
    const audio_state *s = state;
    pthread_mutex_lock(&library_lock);
    if (s->output)
        Pa_CloseStream(s->output);
    if (s->has_library)
        Pa_Terminate();
    pthread_mutex_unlock(&library_lock);
}

const sink_type samples_audio_sink = {
    .kind = IQF_SAMPLES,
    .endings = (const char *const[]){AUDIO_PREFIX, NULL},
    .state_size = sizeof(audio_state),
    .plan = audio_plan,
    .open = audio_open,
    .write = audio_write,
    .finish = audio_finish,
    .release = audio_release,
};
