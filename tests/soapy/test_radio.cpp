// A SoapySDR driver for tests. It plays a counter or a file at a true pace, and has the faults that
// real drivers have. Its arguments:
//
//   file=PATH     ci16 samples, played over and over. Without it, sample n of channel c is
//                 (n mod 2048, n / 2048 mod 2048 - 2048 c)
//   scale=2048    the full scale
//   native=CS12   the native format to state
//   stamps=MODE   time stamps: counted, from 0; utc; or doubled, as an RTL-SDR driver once had them
//   fault=KIND    what happens at sample `at`: overflow, silent or logged (`lose` samples go
//   missing),
//                 stall, zero, hang, error, unsupported or throw
//                 The fault "absent" keeps it from opening.
//   ppm=1         correct its own clock when asked
//   pace=1.1      run this much faster than its rate
//   short=N       give at most N samples a call, and 0 in every third
//   buffer=S      the seconds that it holds before it truly overflows
//   log=PATH      append each setting, and at the end the samples that were sent
//   once=PATH     have the fault only if this file does not exist, and then create it
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Logger.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>
#include <thread>
#include <utility>

namespace
{

using Clock = std::chrono::steady_clock;
using SoapySDR::Kwargs;
using Strings = std::vector<std::string>;

constexpr int64_t mtu = 4096;

class TestRadio : public SoapySDR::Device
{
  public:
    explicit TestRadio(const Kwargs &arguments) : arguments(arguments)
    {
        if (text("fault") == "absent")
            throw std::runtime_error("no such radio");
        std::ifstream file(text("file"), std::ios::binary);
        samples.assign(std::istreambuf_iterator<char>(file), {});
        fault = text("once").empty() || !std::ifstream(text("once")) ? text("fault") : "";
        std::ofstream{text("once")};
    }

    ~TestRadio() override
    {
        log("sent", next);
    }

    size_t getNumChannels(int) const override
    {
        return 2;
    }
    Strings getStreamFormats(int, size_t) const override
    {
        return {"CS12", "CS16", "CF32"};
    }
    size_t getStreamMTU(SoapySDR::Stream *) const override
    {
        return mtu;
    }
    Strings listAntennas(int, size_t) const override
    {
        return {"RX1", "RX2"};
    }
    Strings listGains(int, size_t) const override
    {
        return {"LNA", "VGA"};
    }
    SoapySDR::Range getGainRange(int, size_t) const override
    {
        return {0, 80};
    }
    SoapySDR::Range getGainRange(int, size_t, const std::string &) const override
    {
        return {0, 40};
    }
    bool hasGainMode(int, size_t) const override
    {
        return true;
    }
    bool hasFrequencyCorrection(int, size_t) const override
    {
        return !text("ppm").empty();
    }
    double getSampleRate(int, size_t) const override
    {
        return rate;
    }
    double getFrequency(int, size_t) const override
    {
        return frequency;
    }

    void setAntenna(int, size_t, const std::string &name) override
    {
        log("antenna", name);
    }
    void setGainMode(int, size_t, bool automatic) override
    {
        log("agc", automatic);
    }
    void setGain(int, size_t, double db) override
    {
        log("gain", db);
    }
    void setGain(int, size_t, const std::string &name, double db) override
    {
        log(name, db);
    }
    void setBandwidth(int, size_t, double hz) override
    {
        log("bandwidth", hz);
    }
    void setFrequencyCorrection(int, size_t, double ppm) override
    {
        log("ppm", ppm);
    }
    void writeSetting(const std::string &key, const std::string &value) override
    {
        log(key, value);
    }
    void setSampleRate(int, size_t, double hz) override
    {
        rate = 1000 * std::round(hz / 1000);
    }

    void setFrequency(int, size_t, double hz, const Kwargs &) override
    {
        if (hz > 6e9)
            throw std::runtime_error("out of range");
        frequency = 100 * std::round(hz / 100);
        log("frequency", frequency);
    }

    std::string getNativeStreamFormat(int, size_t, double &full_scale) const override
    {
        full_scale = number("scale", 32768);
        return text("native").empty() ? "CS16" : text("native");
    }

    SoapySDR::Stream *setupStream(int, const std::string &format, const std::vector<size_t> &wanted,
                                  const Kwargs &stream_arguments) override
    {
        if (format == "CS12")
            throw std::runtime_error("CS12 is not implemented");
        for (const auto &[key, value] : stream_arguments)
            log(key, value);
        gives_floats = format == "CF32";
        channels = wanted;
        return reinterpret_cast<SoapySDR::Stream *>(this);
    }

    int activateStream(SoapySDR::Stream *, int, long long, size_t) override
    {
        start = Clock::now();
        if (text("stamps") == "utc")
            origin_ns = std::chrono::system_clock::now().time_since_epoch() /
                        std::chrono::seconds(1) * 1000000000;
        return 0;
    }

    int readStream(SoapySDR::Stream *, void *const *buffers, size_t room, int &flags,
                   long long &time_ns, long timeout_us) override
    {
        const int64_t at = int64_t(number("at", 0));
        if (!fault.empty() && next >= at)
            return misbehave(timeout_us);
        if (number("short", 0) && ++calls % 3 == 0)
            return 0;
        if (const int64_t due = int64_t(seconds() * rate);
            due - next > number("buffer", 60) * rate) {
            next = due;
            return SOAPY_SDR_OVERFLOW;
        }
        const int64_t count =
            std::min({int64_t(room), mtu - next % mtu, int64_t(number("short", mtu)),
                      fault.empty() ? mtu : at - next});
        const double wait_s = double(next + count) / rate / number("pace", 1) - seconds();
        std::this_thread::sleep_for(
            std::chrono::duration<double>(std::min(wait_s, 1e-6 * timeout_us)));
        if (wait_s > 1e-6 * timeout_us)
            return SOAPY_SDR_TIMEOUT;
        for (size_t c = 0; c < channels.size(); c++)
            fill(buffers[c], channels[c], count);
        const int64_t ticks = next + (text("stamps") == "doubled" ? next / mtu * mtu : 0);
        time_ns = origin_ns + std::llround(1e9L * ticks / rate);
        flags |= text("stamps").empty() ? 0 : SOAPY_SDR_HAS_TIME;
        next += count;
        return int(count);
    }

  private:
    std::string text(const std::string &key) const
    {
        return arguments.count(key) ? arguments.at(key) : "";
    }

    double number(const std::string &key, double fallback) const
    {
        return arguments.count(key) ? std::stod(arguments.at(key)) : fallback;
    }

    double seconds() const
    {
        return std::chrono::duration<double>(Clock::now() - start).count();
    }

    template <class Value>
    void log(const std::string &key, const Value &value) const
    {
        std::ofstream file(text("log"), std::ios::app);
        file.precision(15);
        file << key << ' ' << value << '\n';
    }

    int misbehave(long timeout_us)
    {
        log("fault", fault);
        if (fault == "throw")
            throw std::runtime_error("the device is gone");
        if (fault == "error" || fault == "unsupported")
            return fault == "error" ? SOAPY_SDR_STREAM_ERROR : SOAPY_SDR_NOT_SUPPORTED;
        if (fault == "stall" || fault == "hang") {
            std::this_thread::sleep_for(
                std::chrono::microseconds(fault == "hang" ? 1000000000 : timeout_us));
            return SOAPY_SDR_TIMEOUT;
        }
        if (fault == "zero")
            return 0;
        if (fault == "logged")
            SoapySDR::log(SOAPY_SDR_SSI, "S");
        next += int64_t(number("lose", 0));
        return std::exchange(fault, "") == "overflow" ? SOAPY_SDR_OVERFLOW : 0;
    }

    void fill(void *buffer, size_t channel, int64_t count) const
    {
        int16_t codes[mtu][2];
        const int64_t length = samples.size() / sizeof codes[0];
        for (int64_t i = 0, run; length && i < count; i += run) {
            run = std::min(count - i, length - (next + i) % length);
            std::memcpy(codes[i], &samples[(next + i) % length * sizeof codes[0]],
                        run * sizeof codes[0]);
        }
        for (int64_t i = 0; !length && i < count; i++) {
            codes[i][0] = int16_t((next + i) % 2048);
            codes[i][1] = int16_t((next + i) / 2048 % 2048 - 2048 * channel);
        }
        if (!gives_floats) {
            std::memcpy(buffer, codes, count * sizeof codes[0]);
            return;
        }
        const double scale = number("scale", 32768);
        for (int64_t i = 0; i < 2 * count; i++)
            static_cast<float *>(buffer)[i] = float(codes[i / 2][i % 2] / scale);
    }

    Kwargs arguments;
    std::vector<char> samples;
    std::string fault;
    std::vector<size_t> channels;
    bool gives_floats = false;
    double rate = 1e6, frequency = 100e6;
    Clock::time_point start;
    int64_t origin_ns = 0, next = 0, calls = 0;
};

// SoapySDR keeps open devices by what this returns, so it must hold every argument.
SoapySDR::KwargsList find(const Kwargs &arguments)
{
    Kwargs found = arguments;
    found.insert({{"label", "iqflow's test radio"}, {"serial", "1"}});
    return {found};
}

SoapySDR::Device *make(const Kwargs &arguments)
{
    return new TestRadio(arguments);
}

const SoapySDR::Registry registry("iqflowtest", find, make, SOAPY_SDR_ABI_VERSION);

} // namespace
