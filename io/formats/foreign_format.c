#include "io/formats/foreign_format.h"

#include <string.h>

#include "base/bytes.h"
#include "base/text.h"
#include "io/formats/file_type.h"

/* The length of an MPEG audio frame of layer 3, or 0 if this header is not of one. */
static size_t mp3_frame_bytes(const uint8_t *header)
{
    static const int kbit_s[2][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}};
    static const int rates_hz[4][4] = {
        {11025, 12000, 8000}, {0}, {22050, 24000, 16000}, {44100, 48000, 32000}};
    const int version = header[1] >> 3 & 3, is_first = version == 3;
    const int bit_s = 1000 * kbit_s[is_first][header[2] >> 4];
    const int rate_hz = rates_hz[version][header[2] >> 2 & 3];
    if (header[0] != 0xFF || (header[1] & 0xE6) != 0xE2 || bit_s == 0 || rate_hz == 0)
        return 0;
    return (size_t)((is_first ? 144 : 72) * bit_s / rate_hz) + (header[2] >> 1 & 1);
}

/* Likewise for AAC in ADTS. */
static size_t aac_frame_bytes(const uint8_t *header)
{
    const size_t length = bytes_unsigned(header + 3, 3, true) >> 5 & 0x1FFF;
    return header[0] == 0xFF && (header[1] & 0xF6) == 0xF0 && length > 7 ? length : 0;
}

/* Samples often look like one frame's header. They do not go on to put a like header after each
 * frame, unless they repeat, which a frame's contents do not. */
static bool is_frames(size_t (*frame_bytes)(const uint8_t *), const char *head, size_t size)
{
    const uint8_t *first = (const uint8_t *)head;
    int frames = 0;
    for (size_t at = 0, length; at + 6 <= size; at += length, frames++) {
        length = frame_bytes(first + at);
        if (length == 0 || first[at + 1] != first[1] || (first[at + 2] ^ first[2]) & 0x0C)
            return false;
    }
    return frames >= 3 && !memmem(head + 1, frame_bytes(first) - 1, head, 3);
}

static bool is_mp3(const char *head, size_t size)
{
    return is_frames(mp3_frame_bytes, head, size);
}

static bool is_aac(const char *head, size_t size)
{
    return is_frames(aac_frame_bytes, head, size);
}

/* A serialised dictionary, whose keys come in an order that depends on the version. */
static bool is_gnu_radio_header(const char *head, size_t size)
{
    static const char key[] = "\7\2\0\7rx_rate";
    return memmem(head, IQF_MIN(size, 160), key, sizeof key - 1) != NULL;
}

/* Weak noise on an offset can be all printable. But it cannot reach a line end and miss every
 * other control code, or keep to the characters of a list of numbers. */
static bool is_text(const char *head, size_t size)
{
    const bool is_wide = FILE_STARTS("\xff\xfe", head, size);
    size_t count = 0, lines = 0, words = 0, digits = 0, others = 0, beyond_ascii = 0;
    for (size_t i = is_wide ? 2 : 0; i < size; i += is_wide ? 2 : 1, count++) {
        const uint8_t c = (uint8_t)head[i];
        if ((c < ' ' && c != '\n' && c != '\r' && c != '\t') || c == 0x7F)
            return false;
        lines += c == '\n' || c == '\r';
        words += c == ' ' || c == ',' || c == ';' || c == '\t';
        digits += c >= '0' && c <= '9';
        others += !strchr("0123456789+-.eEij()[] ,;\t\r\n", c);
        beyond_ascii += c > 0x7F;
    }
    const bool is_markup =
        FILE_STARTS("{\"", head, size) || FILE_STARTS("[{\"", head, size) || head[0] == '<';
    return count >= 16 && beyond_ascii <= count / 8 &&
           (others == 0 ? digits > 0 && words + lines > 0
                        : words > 0 && (lines > 0 || (is_markup && memchr(head, '"', size))));
}

typedef struct magic {
    const char *bytes; /* a question mark stands for any byte */
    size_t size, at;
} magic;

#define AT(offset, bytes)                                                                          \
    {                                                                                              \
        bytes, sizeof(bytes) - 1, offset                                                           \
    }
#define START(bytes) AT(0, bytes)

#define BY_SOX "convert it with `sox FILE out.wav`"
#define BY_FFMPEG "convert it with `ffmpeg -i FILE out.wav`"
#define BY_NUMPY(samples)                                                                          \
    "in Python, write its samples out with `numpy.save('out.npy', " samples ")`"
#define BY_ITS_MAKER "export its samples as bare I/Q from the program that wrote it"
#define FROM_PACKETS                                                                               \
    "extract the samples from its packets; for VITA 49 or DIFI, use `tshark -r FILE -T fields -e " \
    "vrt.data | xxd -r -p > out.bin`"

/* No magic is shorter than four bytes. Of two formats that fit equally, the first is named. */
static const struct foreign_format {
    const char *phrase, *remedy, *endings[4];
    magic magics[6];
    bool (*fits)(const char *head, size_t size);
} formats[] = {
    {"a FLAC file", BY_SOX, {".flac"}, {START("fLaC?\0\0\x22")}},
    {"an Ogg file", BY_FFMPEG, {".ogg", ".oga", ".opus"}, {START("OggS\0")}},
    {"an MP3 file",
     BY_FFMPEG,
     {".mp3"},
     {START("ID3\2\0"), START("ID3\3\0"), START("ID3\4\0")},
     is_mp3},
    {"an MP4 or AAC file", BY_FFMPEG, {".mp4", ".m4a", ".aac"}, {START("\0\0??ftyp")}, is_aac},
    {"a Matroska or WebM file", BY_FFMPEG, {".mka", ".webm"}, {START("\x1a\x45\xdf\xa3")}},
    {"an AVI or WMA file",
     BY_FFMPEG,
     {".wma"},
     {START("RIFF????AVI "), START("\x30\x26\xb2\x75\x8e\x66")}},
    {"an AIFF file", BY_SOX, {".aif", ".aiff", ".aifc"}, {START("FORM????AIF")}},
    {"a Sun AU file", BY_SOX, {".au"}, {START(".snd\0"), START("dns.??\0\0")}},
    {"a CAF file", BY_SOX, {".caf"}, {START("caff\0\1")}},
    {"a Wave64 file", BY_SOX, {".w64"}, {START("riff\x2e\x91\xcf\x11")}},
    {"a big-endian WAV file",
     "convert it with `sox FILE -L out.wav`",
     {0},
     {START("RIFX????WAVE")}},
    {"a VOC or SPHERE file", BY_SOX, {0}, {START("Creative Voice"), START("NIST_1A\n")}},
    {"a WavPack file", BY_FFMPEG, {0}, {START("wvpk")}},

    {"a pcap packet capture",
     FROM_PACKETS,
     {".pcap"},
     {START("\xd4\xc3\xb2\xa1\2\0"), START("\xa1\xb2\xc3\xd4\0\2"), START("\x4d\x3c\xb2\xa1\2\0"),
      START("\xa1\xb2\x3c\x4d\0\2")}},
    {"a pcapng packet capture",
     FROM_PACKETS,
     {".pcapng"},
     {START("\n\r\r\n????\x4d\x3c\x2b\x1a"), START("\n\r\r\n????\x1a\x2b\x3c\x4d")}},
    {"a stream of VITA 49 or VDIF packets", BY_ITS_MAKER, {".vrt", ".vita49", ".vdif"}},
    {"a stream from rtl_tcp",
     "read the server with rtltcp:HOST, or drop the header with `tail -c +13 FILE > out.cu8`",
     {0},
     {START("RTL0\0\0\0")}},

    {"a MATLAB MAT file",
     BY_NUMPY("scipy.io.loadmat(FILE)[NAME]"),
     {".mat"},
     {START("MATLAB 5.0 MAT")}},
    {"a MATLAB MAT file in HDF5",
     "in MATLAB, save it with -v7 for scipy.io.loadmat, or write its samples out with fwrite",
     {0},
     {START("MATLAB 7.3 MAT")}},
    {"an Octave file",
     "in Octave, load it and write its samples out with fwrite",
     {0},
     {START("Octave-1-")}},
    {"an HDF5 file",
     "if it is Digital RF, name its channel's folder; otherwise, " BY_NUMPY(
         "h5py.File(FILE)[NAME]"),
     {".h5", ".hdf5"},
     {START("\x89HDF\r\n\x1a\n"), AT(512, "\x89HDF\r\n\x1a\n")}},
    {"a NetCDF, FITS, Parquet or SQLite file",
     "load it in Python, and write its samples out with numpy.save",
     {0},
     {START("CDF\1\0\0"), START("CDF\2\0\0"), START("SIMPLE  = "), START("PAR1\x15"),
      START("SQLite format 3")}},
    {"a Python pickle",
     BY_NUMPY("SAMPLES"),
     {".pkl", ".pickle"},
     {START("\x80?\x95????\0\0\0\0\x8c")}},
    {"a LabVIEW TDMS file",
     BY_NUMPY("nptdms.TdmsFile(FILE)[GROUP][CHANNEL][:]"),
     {".tdms"},
     {START("TDSm"), START("TDSh")}},

    {"a GNU Radio recording with inline headers",
     "copy it from a File Meta Source to a File Meta Sink whose header is detached",
     .fits = is_gnu_radio_header},
    {"a detached header",
     "name the file of samples beside it",
     {".hdr"},
     .fits = is_gnu_radio_header},
    {"a SatDump ZIQ file",
     "play it in SatDump's recorder, and record that as cs16",
     {".ziq", ".ziq2"},
     {START("ZIQ_"), START("ZIQ2")}},
    {"a Rohde & Schwarz waveform",
     "load it with the Python package RsWaveform, and write its samples out with numpy.save",
     {".wv"},
     {START("{TYPE:")}},
    {"a Tektronix recording",
     BY_ITS_MAKER,
     {".siq", ".tiq", ".r3f"},
     {START("RSASIQHT"), START("Tektronix RSA")}},
    {"an Aaronia recording", BY_ITS_MAKER, {".rtsa"}, {START("DSFH")}},
    {"a radio telescope's DADA, GUPPI or filterbank file",
     BY_ITS_MAKER,
     {".dada"},
     {START("HEADER  "), START("HDR_VERSION"), START("BACKEND ="),
      START("\x0c\0\0\0HEADER_START")}},
    {"a WSPR c2 file",
     "drop its header with `tail -c +27 FILE > out.cf32`, and give --rate 375 and --swap-iq",
     {".c2"}},

    {"a tar archive", "unpack it with `tar xf FILE`", {".tar", ".tgz"}, {AT(257, "ustar")}},
    {"a Rohde & Schwarz iq.tar",
     "unpack it with `tar xf FILE`, and read the samples with the --format and --rate that its XML "
     "gives",
     {".iq.tar"},
     {AT(257, "ustar")}},
    {"a Universal Radio Hacker .coco archive",
     "unpack it with `tar xOf FILE > out.cf32`",
     {".coco"},
     {AT(257, "ustar")}},
    {"a zip archive", "unpack it with `unzip FILE`", {".zip"}, {START("PK\3\4?\0")}},
    {"a NumPy .npz archive", "unpack it with `unzip FILE`", {".npz"}, {START("PK\3\4?\0")}},
    {"a 7z or RAR archive",
     "unpack it with `bsdtar xf FILE`",
     {".7z", ".rar"},
     {START("7z\xbc\xaf\x27\x1c"), START("Rar!\x1a\7")}},
    {"an LZ4 file", "unpack it with `lz4 -d FILE`", {".lz4"}, {START("\4\x22\x4d\x18")}},

    {"a picture or a PDF file",
     "name the recording that it shows",
     {".png", ".jpg", ".pdf"},
     {START("\x89PNG\r\n"), START("\xff\xd8\xff???JFIF"), START("\xff\xd8\xff???Exif"),
      START("GIF8?a"), START("RIFF????WEBP"), START("%PDF-")}},
    {"a TIFF picture",
     "name the recording that it shows",
     {".tif", ".tiff"},
     {START("II*\0\x08\0\0\0"), START("MM\0*\0\0\0\x08")}},
    {"a program", "name a recording", {0}, {START("\177ELF?\1\1")}},
    {"text", "if it lists samples, then " BY_NUMPY("numpy.loadtxt(FILE)"), .fits = is_text},
    {"a SigMF collection",
     "name one of the recordings that it lists",
     {".sigmf-collection"},
     .fits = is_text},
    {"a YAML file",
     "give a pipeline with -c FILE, and a scene as scene:FILE",
     {".yaml", ".yml"},
     .fits = is_text},
};

static bool fits_bytes(const struct foreign_format *f, const char *head, size_t size)
{
    for (const magic *m = f->magics; m < f->magics + IQF_COUNT(f->magics) && m->bytes; m++)
        if (size > m->at && file_starts(m->bytes, m->size, head + m->at, size - m->at))
            return true;
    return f->fits && size > 0 && f->fits(head, size);
}

/* The length of the ending that fits, or 0. */
static size_t fitting_ending(const struct foreign_format *f, const char *name)
{
    for (size_t i = 0; i < IQF_COUNT(f->endings) && f->endings[i]; i++)
        if (text_ends_with(name, f->endings[i]))
            return strlen(f->endings[i]);
    return 0;
}

iqf_status foreign_format_check(const char *called, const char *name, const char *head, size_t size)
{
    const size_t by_bytes = 100; /* counts for more than any ending */
    const struct foreign_format *best = NULL;
    size_t evidence = 0;
    for (const struct foreign_format *f = formats; f < formats + IQF_COUNT(formats); f++) {
        const size_t found = by_bytes * fits_bytes(f, head, size) + fitting_ending(f, name);
        best = found > evidence ? f : best;
        evidence = IQF_MAX(evidence, found);
    }
    if (!best)
        return IQF_OK;
    if (evidence < by_bytes)
        return IQF_REFUSE("'%s' is named as %s, which iqflow does not read; %s. If it holds bare "
                          "samples, rename it",
                          called, best->phrase, best->remedy);
    return IQF_REFUSE("'%s' holds %s, which iqflow does not read; %s", called, best->phrase,
                      best->remedy);
}
