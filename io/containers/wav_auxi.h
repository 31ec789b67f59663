/* The `auxi` chunk of an I/Q WAV file: binary from most recorders, XML from SDR Console. */
#ifndef IQF_WAV_AUXI_H
#define IQF_WAV_AUXI_H

#include "io/formats/sample_file.h"

/* All zero says nothing. */
typedef struct wav_auxi {
    double freq_hz; /* 0 when absent */
    bool has_time, is_local;
    int64_t utc_ns;
} wav_auxi;

iqf_status wav_auxi_read(wav_auxi *auxi, const sample_file *file, int64_t at, int64_t size);

/* `named` is what the file's name says, which settles what the chunk leaves in doubt. */
void wav_auxi_learn(const wav_auxi *auxi, const input_info *named, input_info *info);

#endif
