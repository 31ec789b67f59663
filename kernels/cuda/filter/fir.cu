// Chooses the form of a filter.
#include "kernels/cuda/filter/fir.cuh"

static iqf_status create(const FirForm &form, iqf_device *device, const iqf_input_spec *in_spec,
                         const iqf_fir *fir, iqf_op **op)
{
    if (!form.needs_turned_taps)
        return form.create(device, in_spec, *fir, op);
    iqf_fir turned;
    IQF_TRY(iqf_fir_turn(fir, &turned));
    const iqf_status status = form.create(device, in_spec, turned, op);
    free(const_cast<float *>(turned.taps));
    return status;
}

static iqf_status create_fir(iqf_device *device, const iqf_input_spec *in_spec, const iqf_fir *fir,
                             iqf_op **op)
{
    FirForm best = {};
    double best_time = INFINITY;
    for (const FirForm &form :
         {sliding_fir(), tiled_fir(), polyphase_fir(), fast_fir(), long_fir()}) {
        const bool is_allowed = fir->method != (form.uses_fft ? IQF_FIR_DIRECT : IQF_FIR_FFT);
        if (const double time = form.time(*in_spec, *fir); is_allowed && time < best_time) {
            best = form;
            best_time = time;
        }
    }
    IQF_TRY(create(best, device, in_spec, fir, op));
    (*op)->most_items = items_a_launch(best_time * fir->filters * in_spec->channels);
    return IQF_OK;
}

CUDA_OPERATION(fir, create_fir)
