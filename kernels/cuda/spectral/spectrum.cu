// Chooses the form of a spectrum: the first that suits its size, from the fastest down. For
// real samples cuFFT has half the work, and only the first form keeps ahead of it.
#include "kernels/cuda/spectral/spectrum_rows.cuh"

static iqf_status create_spectrum(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_spectrum *spectrum, iqf_op **op)
{
    const int size = spectrum->size;
    if (!in_spec->format.is_complex && !plain_spectrum(size))
        return create_cufft_spectrum(device, in_spec, *spectrum, op);
    for (const CreateSpectrum create :
         {plain_spectrum(size), mixed_spectrum(device, size), chirp_spectrum(size)})
        if (create)
            return create(device, in_spec, *spectrum, op);
    return create_cufft_spectrum(device, in_spec, *spectrum, op);
}

CUDA_OPERATION(spectrum, create_spectrum)
