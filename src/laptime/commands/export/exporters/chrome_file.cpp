#include "laptime/commands/export/exporters/chrome_file.h"

#include "laptime/commands/export/exporters/chrome_text.h"

namespace laptime {
namespace {

constexpr std::size_t kFlushSize = std::size_t{1} << 20U;
// Some profilers round times to microseconds, so a span may outlast its parent by this much.
constexpr Nanos kMaxRoundingOverhang = 1us;

}  // namespace

ChromeFile::ChromeFile(const std::string& path, bool compress) : file_(path) {
  if (compress) gzip_.emplace();
}

void ChromeFile::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= kFlushSize) flush(false);
}

void ChromeFile::commit() {
  flush(true);
  file_.commit();
}

void ChromeFile::flush(bool last) {
  if (gzip_) buffer_ = gzip_->compress(buffer_, last);
  file_.write(buffer_);
  buffer_.clear();
}

TrackId Tracks::place(Interval& times, bool may_nest) {
  for (Track& track : tracks_) {
    while (!track.open.empty() && track.open.back() <= times.start) track.open.pop_back();
    if (!track.open.empty()) {
      if (!may_nest || times.end > track.open.back() + kMaxRoundingOverhang) continue;
      times.end = std::min(times.end, track.open.back());
    }
    track.open.push_back(times.end);
    return {pid_, track.tid};
  }
  const std::int64_t tid = file_.next_id();
  std::string name = name_;
  if (!tracks_.empty()) name += " (overlap)";
  file_.event(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})", pid_,
              tid, json_string(name));
  tracks_.push_back({tid, {times.end}});
  return {pid_, tid};
}

}  // namespace laptime
