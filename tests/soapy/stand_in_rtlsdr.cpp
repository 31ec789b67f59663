// Stands in for librtlsdr and one dongle, under the real SoapyRTLSDR and rtl_tcp. It has the
// library's buffers, pace and rates, a converter whose zero lies at 127.4, and a tuner that reports
// success where it cannot lock. The environment describes the dongle and the air:
//
//   DONGLE_CARRIER=HZ   where the one carrier is
//   DONGLE_LEVEL=CODES  its amplitude; 40 by default
//   DONGLE_PPM=PPM      by how much the crystal is fast
//   DONGLE_TUNER=N      librtlsdr's number for the tuner; 5, an R820T, by default
//   DONGLE_HOLD=N       keep back N buffers after the tenth, and then hand them over at once
//   DONGLE_LOG=PATH     append each setting
#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

namespace
{

using Clock = std::chrono::steady_clock;

constexpr int r828d = 6;
constexpr uint32_t piece_samples = 256;

double from_environment(const char *name, double fallback)
{
    const char *text = std::getenv(name);
    return text ? std::atof(text) : fallback;
}

int tuner()
{
    return int(from_environment("DONGLE_TUNER", 5));
}

void log(const char *name, int64_t value)
{
    if (const char *path = std::getenv("DONGLE_LOG"))
        std::ofstream(path, std::ios::app) << name << ' ' << value << '\n';
}

struct Settings {
    uint32_t rate = 0, centre = 0;
    int ppm = 0, direct_sampling = 0, test_mode = 0;
};

// Samples are made after their time, so each looks up the settings that it was taken under.
class History
{
  public:
    Settings at(Clock::time_point time)
    {
        const std::lock_guard lock(mutex);
        return std::prev(settings.upper_bound(time))->second;
    }

    template <class Value>
    int change(const char *name, Value Settings::*member, Value value)
    {
        log(name, value);
        const std::lock_guard lock(mutex);
        Settings changed = settings.rbegin()->second;
        changed.*member = value;
        settings[Clock::now()] = changed;
        return 0;
    }

  private:
    std::mutex mutex;
    std::map<Clock::time_point, Settings> settings = {{Clock::time_point::min(), {}}};
} history;

std::atomic_bool is_cancelled;

class Converter
{
  public:
    Converter()
    {
        std::normal_distribution<float> normal(0, 2);
        for (size_t i = 0; i < noise.size(); i += 2) { // so that their mean is 0
            noise[i] = normal(random);
            noise[i + 1] = -noise[i];
        }
    }

    // Fills a piece, and gives the time that it took.
    double sample(const Settings &s, uint8_t *codes)
    {
        const double speed = (1 + 1e-6 * crystal_ppm) / (1 + 1e-6 * s.ppm), rate = s.rate * speed;
        const double offset = carrier - s.centre * speed;
        const bool is_locked =
            s.direct_sampling ? s.centre <= 28.8e6 : s.centre >= 24e6 || tuner_number == r828d;
        const double heard = is_locked && std::abs(offset) < rate / 2 ? level : 0;
        const std::complex<double> turn = std::polar(1.0, 2 * M_PI * offset / rate);
        for (uint32_t i = 0; i < piece_samples; i++, phasor *= turn)
            for (const double part : {phasor.real(), phasor.imag()})
                *codes++ = s.test_mode ? counter++ : code_of(heard * part);
        return piece_samples / rate;
    }

  private:
    uint8_t code_of(double signal)
    {
        const double sum = 127.4 + signal + noise[random() % noise.size()];
        return uint8_t(std::clamp(sum + 0.5, 0.0, 255.0));
    }

    const double carrier = from_environment("DONGLE_CARRIER", 100.3e6),
                 level = from_environment("DONGLE_LEVEL", 40),
                 crystal_ppm = from_environment("DONGLE_PPM", 0);
    const int tuner_number = tuner();
    std::mt19937 random;
    std::vector<float> noise = std::vector<float>(4096);
    std::complex<double> phasor = 1;
    uint8_t counter = 0;
};

} // namespace

#define LOGGED_ONLY(name)                                                                          \
    int rtlsdr_set_##name(void *, int value)                                                       \
    {                                                                                              \
        log(#name, value);                                                                         \
        return 0;                                                                                  \
    }

extern "C" {

LOGGED_ONLY(agc_mode)
LOGGED_ONLY(bias_tee)
LOGGED_ONLY(offset_tuning)
LOGGED_ONLY(tuner_bandwidth)
LOGGED_ONLY(tuner_gain)
LOGGED_ONLY(tuner_gain_mode)
LOGGED_ONLY(tuner_if_gain)
LOGGED_ONLY(xtal_freq)

uint32_t rtlsdr_get_device_count()
{
    return 1;
}
const char *rtlsdr_get_device_name(uint32_t)
{
    return "iqflow's stand-in";
}
int rtlsdr_get_device_usb_strings(uint32_t, char *maker, char *product, char *serial)
{
    for (char *text : {maker, product, serial})
        if (text)
            std::strcpy(text, "1");
    return 0;
}
int rtlsdr_get_index_by_serial(const char *)
{
    return 0;
}
int rtlsdr_open(void **device, uint32_t)
{
    *device = &history;
    return 0;
}
int rtlsdr_close(void *)
{
    return 0;
}
int rtlsdr_get_tuner_type(void *)
{
    return tuner();
}
int rtlsdr_get_tuner_gain(void *)
{
    return 0;
}
int rtlsdr_get_tuner_gains(void *, int *tenths)
{
    const int ends[] = {0, 496};
    if (tenths)
        std::memcpy(tenths, ends, sizeof ends);
    return std::size(ends);
}

uint32_t rtlsdr_get_center_freq(void *)
{
    return history.at(Clock::now()).centre;
}
uint32_t rtlsdr_get_sample_rate(void *)
{
    return history.at(Clock::now()).rate;
}
int rtlsdr_get_freq_correction(void *)
{
    return history.at(Clock::now()).ppm;
}
int rtlsdr_set_center_freq(void *, uint32_t hz)
{
    return history.change("center_freq", &Settings::centre, hz);
}
int rtlsdr_set_sample_rate(void *, uint32_t hz)
{
    const bool is_legal = (hz > 225000 && hz <= 300000) || (hz > 900000 && hz <= 3200000);
    return is_legal ? history.change("sample_rate", &Settings::rate, hz) : -EINVAL;
}
int rtlsdr_set_freq_correction(void *device, int ppm)
{
    const bool is_new = ppm != rtlsdr_get_freq_correction(device);
    return is_new ? history.change("freq_correction", &Settings::ppm, ppm) : -2;
}
int rtlsdr_set_direct_sampling(void *, int mode)
{
    return history.change("direct_sampling", &Settings::direct_sampling, mode);
}
int rtlsdr_set_testmode(void *, int on)
{
    return history.change("testmode", &Settings::test_mode, on);
}

int rtlsdr_reset_buffer(void *)
{
    return 0;
}
int rtlsdr_cancel_async(void *)
{
    is_cancelled = true;
    return 0;
}

// A dongle that was never given a rate sends nothing.
int rtlsdr_read_async(void *device, void (*deliver)(uint8_t *, uint32_t, void *), void *context,
                      uint32_t, uint32_t bytes)
{
    std::vector<uint8_t> buffer(bytes > 0 && bytes % (2 * piece_samples) == 0 ? bytes : 1 << 18);
    is_cancelled = false;
    Converter converter;
    Clock::time_point time = Clock::now();
    const int held_until = 10 + int(from_environment("DONGLE_HOLD", 0));
    std::vector<std::vector<uint8_t>> full;
    for (int count = 1; !is_cancelled && rtlsdr_get_sample_rate(device); count++) {
        for (size_t at = 0; at < buffer.size() && !is_cancelled; at += 2 * piece_samples) {
            if (Clock::now() < time)
                std::this_thread::sleep_until(time + std::chrono::milliseconds(2));
            const double seconds = converter.sample(history.at(time), &buffer[at]);
            time += std::chrono::nanoseconds(std::llround(1e9 * seconds));
        }
        full.push_back(buffer);
        if (is_cancelled || (count > 10 && count < held_until))
            continue;
        for (auto &codes : full)
            deliver(codes.data(), codes.size(), context);
        full.clear();
    }
    return 0;
}
}
