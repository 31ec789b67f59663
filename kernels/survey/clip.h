/* Keeps a signal's extracted samples with its event. */
#ifndef IQF_SURVEY_CLIP_H
#define IQF_SURVEY_CLIP_H

#include "kernels/common/clip_room.h"
#include "kernels/ops/clip.h"
#include "kernels/survey/extraction.h"

PER_BLOCK extraction clip_extraction(const iqf_clip *clip, const iqf_work *work, iqf_format format,
                                     iqf_signal signal)
{
    signal.index -= clip->before;
    signal.length += clip->before + clip->after;
    return extraction_of(work, format, clip->rate_hz, &signal);
}

PER_BLOCK void clip_signal(const iqf_clip *clip, const iqf_work *work, iqf_format format,
                           int sample_bytes, int number, extraction_space *space)
{
    iqf_queue *queue = (iqf_queue *)work->out;
    iqf_signal *signal = &signals_of(queue)[number];
    const extraction e = clip_extraction(clip, work, format, signals_of(work->events)[number]);
    ONE_THREAD () {
        *signal = signals_of(work->events)[number];
        signal->clip_rate_hz = e.rate_hz;
        reserve_clip(queue, signal, e.count, clip->longest, clip->room);
        count_extraction(&e, signal->clip_length, sample_bytes, queue);
    }
    complex32 *clips = (complex32 *)(signals_of(queue) + work->out_stride);
    extract(&e, 0, signal->clip_length, clips + signal->clip_at, space);
}

/* These are the very samples of a whole clip. */
PER_BLOCK void clip_piece(const iqf_clip *clip, const iqf_work *work, iqf_format format,
                          const iqf_signal *signal, int first, complex32 *out,
                          extraction_space *space)
{
    const extraction e = clip_extraction(clip, work, format, *signal);
    extract(&e, first, IQF_MIN(CLIP_PIECE, signal->clip_wanted - first), out, space);
}

#endif
