#include "laptime/commands/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "laptime/base/text.h"
#include "laptime/base/time.h"
#include "laptime/base/units.h"

namespace laptime::cli {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A quick read shows no bar at all, and a slow one spends next to no time on drawing.
constexpr Nanos kDelayBeforeBar = 300ms;
constexpr Nanos kRedrawInterval = 100ms;
constexpr int kBarCells = 24;
constexpr std::size_t kMaxBarNameWidth = 32;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_terminal(int descriptor) {
  return ::isatty(descriptor) != 0 && environment("TERM") != "dumb";
}

void print(const std::string& text) {
  static_cast<void>(std::fputs(text.c_str(), stderr));  // there is nowhere to report a failure
}

class ProgressBar {
 public:
  explicit ProgressBar(const std::string& name)
      : name_(shorten(printable(std::filesystem::path(name).filename().string()),
                      kMaxBarNameWidth)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (drawn_) print("\r\x1b[K");
  }

  void update(std::uint64_t done, std::optional<std::uint64_t> total) {
    if (SteadyClock::now() < next_draw_) return;
    next_draw_ = SteadyClock::now() + kRedrawInterval;
    drawn_ = true;
    const auto bytes = static_cast<double>(done);
    std::string state = format_bytes(bytes);
    if (total && *total > 0) {
      const double fraction = std::min(1.0, bytes / static_cast<double>(*total));
      const std::string filled(static_cast<std::size_t>(fraction * kBarCells), '#');
      state = fmt::format("[{:<{}}] {:3.0f}%", filled, kBarCells, fraction * 100);
    }
    print(fmt::format("\rReading {} {}\x1b[K", name_, state));
  }

 private:
  std::string name_;
  SteadyClock::time_point next_draw_ = SteadyClock::now() + kDelayBeforeBar;
  bool drawn_ = false;
};

}  // namespace

bool wants_colour(int descriptor) {
  return is_terminal(descriptor) && environment("NO_COLOR").empty();
}

void print_message(const std::string& kind, const std::string& message) {
  print(fmt::format("laptime: {}: {}\n", kind, printable(message)));
}

Progress progress_bar(const std::string& name) {
  if (!is_terminal(STDERR_FILENO)) return {};
  return [bar = std::make_shared<ProgressBar>(name)](auto done, auto total) {
    bar->update(done, total);
  };
}

}  // namespace laptime::cli
