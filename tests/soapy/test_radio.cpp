// A SoapySDR driver for tests. It plays a counter or a file at a true pace, and has the faults that
// real drivers have. Its arguments:
//
//   file=PATH     ci16 samples, played over and over. Without it, sample n of channel c is
//                 (n mod 2048, n / 2048 mod 2048 - 2048 c)
//   scale=2048    the full scale
//   native=CS12   the native format to state
//   stamps=MODE   time stamps: counted, from 0; utc; or doubled, as an RTL-SDR driver once had them
//   fault=KIND    what happens at sample `at`: overflow, silent or logged (`lose` samples go
//                 missing), stall, zero, hang, error, unsupported or throw
//                 The fault "absent" keeps it from opening.
//   ppm=1         offer to correct its own clock
//   pace=1.1      run this much faster than its rate
//   short=N       give at most N samples a call, and 0 in every third
//   buffer=S      the seconds that it holds before it truly overflows
//   log=PATH      append each setting, and at the end the samples that were sent
//   once=PATH     have the fault only if this file does not exist, and then create it
//   tuning=S      take this long to tune, while the samples pile up
//   like=RADIO    have the habits of a real driver:
//       airspy    echoes any rate, starts at one that it lacks, has two bands, coarse gains and no
//                 filter, and keeps its antenna
//       hackrf    echoes any rate, and has more than it lists
//       pluto     has more rates and lower centres than it lists, stays put when told a high one,
//                 and waits for samples whatever the timeout
//       rspduo    keeps its rate when told one that it lacks, and gives a stream a channel, which
//                 its first read empties
//       usrp      starts several channels only at a stated time, lists no settings, and has
//                 references: `missing` names a lock (from sample `at`) or pps, `gps` is the
//                 seconds by which its GPSDO leads this computer, and `late=1` misses the first
//                 pulse
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Logger.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>
#include <memory>
#include <thread>
#include <utility>

namespace
{

using Clock = std::chrono::steady_clock;
using SoapySDR::ArgInfo;
using SoapySDR::Kwargs;
using Strings = std::vector<std::string>;

constexpr int64_t mtu = 4096, second_ns = 1000000000;

int64_t utc_ns()
{
    return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

ArgInfo described(const std::string &key, ArgInfo::Type type)
{
    ArgInfo info;
    info.key = key;
    info.type = type;
    return info;
}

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
        if (like("airspy")) {
            rate = 3e6;
            frequency = 0;
        }
    }

    ~TestRadio() override
    {
        log("sent", sent);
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

    std::string getDriverKey() const override
    {
        return like("hackrf") ? "HackRF" : like("pluto") ? "PlutoSDR" : "iqflowtest";
    }
    std::string getAntenna(int, size_t) const override
    {
        return antenna;
    }
    double getGain(int, size_t) const override
    {
        return gains.at("gain");
    }
    double getGain(int, size_t, const std::string &name) const override
    {
        return gains.at(name);
    }
    double getBandwidth(int, size_t) const override
    {
        return bandwidth;
    }

    std::vector<double> listSampleRates(int, size_t) const override
    {
        if (like("airspy"))
            return {10e6, 2.5e6};
        if (like("usrp"))
            return {rate, 2 * rate};
        return text("like").empty() ? std::vector<double>{} : std::vector{1e6, 2e6, 3e6};
    }

    SoapySDR::RangeList getFrequencyRange(int, size_t) const override
    {
        if (like("airspy"))
            return {{9e3, 31e6}, {60e6, 260e6}};
        return like("pluto") ? SoapySDR::RangeList{{70e6, 6e9}} : SoapySDR::RangeList{};
    }

    void setAntenna(int, size_t, const std::string &name) override
    {
        log("antenna", name);
        antenna = like("airspy") ? antenna : name;
    }
    void setGainMode(int, size_t, bool automatic) override
    {
        log("agc", automatic);
    }
    void setGain(int direction, size_t channel, double db) override
    {
        setGain(direction, channel, "gain", db);
    }
    void setGain(int, size_t, const std::string &name, double db) override
    {
        log(name, db);
        gains[name] = like("airspy") ? 6 * std::round(db / 6) : db;
    }
    void setBandwidth(int, size_t, double hz) override
    {
        log("bandwidth", hz);
        bandwidth = like("airspy") ? 0 : like("rspduo") ? std::min(hz, 1536e3) : hz;
    }
    void setFrequencyCorrection(int, size_t, double ppm) override
    {
        log("ppm", ppm);
    }

    void setSampleRate(int, size_t, double hz) override
    {
        if (like("rspduo") && hz < 2e6 && hz != 1e6)
            SoapySDR::log(SOAPY_SDR_WARNING, "the rate is left as it was");
        else
            rate =
                like("airspy") || like("hackrf") ? hz : std::max(1000 * std::round(hz / 1000), 2e3);
        log("rate", rate);
        origin_ns = -utc_ns(); // as when a USRP's master clock changes
    }

    void setFrequency(int, size_t, double hz, const Kwargs &) override
    {
        if (hz > 6e9)
            throw std::runtime_error("out of range");
        if (like("pluto") && hz > 3.8e9)
            return;
        frequency = 100 * std::round(hz / 100);
        log("frequency", frequency);
        std::this_thread::sleep_for(std::chrono::duration<double>(number("tuning", 0)));
        log("tuned_at", int64_t(streams.empty() || !streams[0]->is_active ? 0 : seconds() * rate));
    }

    SoapySDR::ArgInfoList getSettingInfo() const override
    {
        if (like("usrp"))
            return {};
        auto mode = described("direct_samp", ArgInfo::STRING),
             level = described("agc_setpoint", ArgInfo::INT);
        mode.options = mode.optionNames = {"0", "1", "2"};
        level.range = {-60, 0};
        return {described(like("rspduo") ? "biasT_ctrl" : "biastee", ArgInfo::BOOL), mode, level,
                described("stuck", ArgInfo::BOOL)};
    }
    SoapySDR::ArgInfoList getSettingInfo(int, size_t) const override
    {
        return like("usrp") ? SoapySDR::ArgInfoList{}
                            : SoapySDR::ArgInfoList{described("notch", ArgInfo::BOOL)};
    }
    SoapySDR::ArgInfoList getStreamArgsInfo(int, size_t) const override
    {
        return {described("buffers", ArgInfo::INT)};
    }
    void writeSetting(const std::string &key, const std::string &value) override
    {
        log(key, value);
        settings[key] = key == "stuck" ? "false" : value;
    }
    void writeSetting(int, size_t channel, const std::string &key,
                      const std::string &value) override
    {
        log(key + std::to_string(channel), value);
    }
    std::string readSetting(const std::string &key) const override
    {
        return settings.count(key) && !like("usrp") ? settings.at(key) : "";
    }

    Strings listClockSources() const override
    {
        return like("usrp") ? Strings{"internal", "external", "gpsdo"} : Strings{};
    }
    Strings listTimeSources() const override
    {
        return listClockSources();
    }
    Strings listSensors() const override
    {
        return like("usrp") ? Strings{"ref_locked", "gps_locked", "gps_time"} : Strings{};
    }
    std::string getClockSource() const override
    {
        return clock_source;
    }
    void setClockSource(const std::string &source) override
    {
        log("clock_source", clock_source = source);
    }
    void setTimeSource(const std::string &source) override
    {
        log("time_source", source);
    }
    bool hasHardwareTime(const std::string &) const override
    {
        return like("usrp");
    }

    std::string readSensor(const std::string &name) const override
    {
        if (name == "gps_time")
            return std::to_string(utc_ns() / second_ns + int64_t(number("gps", 0)));
        const int64_t next = streams.empty() ? 0 : streams[0]->next;
        return text("missing") == name && next >= number("at", 0) ? "false" : "true";
    }

    // The pulses come at this computer's whole seconds.
    long long getHardwareTime(const std::string &what) const override
    {
        const int64_t now_ns = utc_ns();
        if (what == "PPS" && text("missing") == "pps")
            return 0;
        return time_at(what == "PPS" ? now_ns / second_ns * second_ns : now_ns);
    }

    void setHardwareTime(long long time_ns, const std::string &what) override
    {
        if (what != "PPS")
            throw std::runtime_error("only a pulse sets the time exactly");
        if (text("late") == "1" && !std::exchange(was_late, true))
            std::this_thread::sleep_for(std::chrono::seconds(1));
        const int64_t now_ns = utc_ns();
        origin_ns = time_at(now_ns) - now_ns;
        pulse_ns = (now_ns / second_ns + 1) * second_ns;
        time_at_pulse_ns = time_ns;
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
        if (like("rspduo") && wanted.size() > 1)
            throw std::runtime_error("one channel a stream");
        for (const auto &[key, value] : stream_arguments)
            log(key, value);
        gives_floats = format == "CF32";
        streams.push_back(std::make_unique<Stream>(Stream{wanted}));
        return reinterpret_cast<SoapySDR::Stream *>(streams.back().get());
    }

    void closeStream(SoapySDR::Stream *handle) override
    {
        Stream &stream = *reinterpret_cast<Stream *>(handle);
        stream.is_active = false;
        sent = stream.next;
    }

    int activateStream(SoapySDR::Stream *handle, int flags, long long time_ns, size_t) override
    {
        Stream &stream = *reinterpret_cast<Stream *>(handle);
        if (flags && !like("usrp"))
            return SOAPY_SDR_NOT_SUPPORTED;
        if (like("usrp") && stream.channels.size() > 1 && !(flags & SOAPY_SDR_HAS_TIME))
            throw std::runtime_error("several channels need a timed start");
        const bool is_first =
            std::none_of(streams.begin(), streams.end(), [](auto &s) { return s->is_active; });
        stream.is_active = true;
        if (!is_first)
            return 0;
        const int64_t utc_now_ns = utc_ns(), now_ns = time_at(utc_now_ns);
        const int64_t delay_ns = flags ? time_ns - now_ns : like("rspduo") ? second_ns / 4 : 0;
        start = Clock::now() + std::chrono::nanoseconds(delay_ns);
        first_stamp_ns = like("usrp")              ? now_ns + delay_ns
                         : text("stamps") == "utc" ? utc_ns() / second_ns * second_ns
                                                   : 0;
        log("started_ns", utc_now_ns + delay_ns);
        return 0;
    }

    int readStream(SoapySDR::Stream *handle, void *const *buffers, size_t room, int &flags,
                   long long &time_ns, long timeout_us) override
    {
        Stream &stream = *reinterpret_cast<Stream *>(handle);
        int64_t &next = stream.next;
        if (like("rspduo") && !std::exchange(stream.was_read, true))
            next = std::max(int64_t(seconds() * rate), int64_t(0));
        if (like("pluto"))
            timeout_us = 1000000000;
        const int64_t at = int64_t(number("at", 0));
        if (!fault.empty() && next >= at)
            return misbehave(next, timeout_us);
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
        for (size_t c = 0; c < stream.channels.size(); c++)
            fill(buffers[c], stream.channels[c], next, count);
        const int64_t ticks = next + (text("stamps") == "doubled" ? next / mtu * mtu : 0);
        time_ns = first_stamp_ns + std::llround(1e9L * ticks / rate);
        flags |= text("stamps").empty() && !like("usrp") ? 0 : SOAPY_SDR_HAS_TIME;
        next += count;
        return int(count);
    }

  private:
    struct Stream {
        std::vector<size_t> channels;
        int64_t next = 0;
        bool is_active = false, was_read = false;
    };

    int64_t time_at(int64_t at_ns) const
    {
        return at_ns + (pulse_ns && at_ns >= pulse_ns ? time_at_pulse_ns - pulse_ns : origin_ns);
    }

    bool like(const std::string &radio) const
    {
        return text("like") == radio;
    }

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

    int misbehave(int64_t &next, long timeout_us)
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

    void fill(void *buffer, size_t channel, int64_t next, int64_t count) const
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
    std::vector<std::unique_ptr<Stream>> streams;
    Kwargs settings = {{"unlisted", "false"}};
    std::map<std::string, double> gains;
    std::string antenna = "RX1", clock_source = "internal";
    bool gives_floats = false, was_late = false;
    double rate = 1e6, frequency = 100e6, bandwidth = 0;
    Clock::time_point start;
    int64_t first_stamp_ns = 0, sent = 0, calls = 0;
    int64_t origin_ns = 0, pulse_ns = 0; // the radio's time less UTC; when that will change
    int64_t time_at_pulse_ns = 0;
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
