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

using Clock = std::chrono::steady_clock;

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

class Bar {
 public:
  explicit Bar(const std::string& name)
      : name_(shorten(printable(std::filesystem::path(name).filename().string()), 32)) {}
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() {
    if (drawn_) print("\r\x1b[K");
  }

  void update(std::uint64_t done, std::optional<std::uint64_t> total) {
    constexpr double kCells = 24;
    if (Clock::now() < next_draw_) return;
    next_draw_ = Clock::now() + 100ms;
    drawn_ = true;
    const auto bytes = static_cast<double>(done);
    std::string state = format_bytes(bytes);
    if (total > 0U) {
      const double fraction = std::min(1.0, bytes / static_cast<double>(*total));
      state = fmt::format("[{:<24}] {:3.0f}%",
                          std::string(static_cast<std::size_t>(fraction * kCells), '#'),
                          fraction * 100);
    }
    print(fmt::format("\rReading {} {}\x1b[K", name_, state));
  }

 private:
  std::string name_;
  Clock::time_point next_draw_ = Clock::now() + 300ms;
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
  return [bar = std::make_shared<Bar>(name)](auto done, auto total) { bar->update(done, total); };
}

}  // namespace laptime::cli
