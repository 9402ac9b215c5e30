#include "laptime/commands/export/chrome_file.h"

#include "laptime/commands/export/chrome_text.h"

namespace laptime {
namespace {

constexpr std::size_t kFlushSize = std::size_t{1} << 20U;
constexpr Nanos kRoundedOverhang = 1us;

}  // namespace

EventFile::EventFile(const std::string& path, bool compress) : file_(path) {
  if (compress) gzip_.emplace();
}

void EventFile::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= kFlushSize) flush(false);
}

void EventFile::commit() {
  flush(true);
  file_.commit();
}

void EventFile::flush(bool last) {
  if (gzip_) buffer_ = gzip_->compress(buffer_, last);
  file_.write(buffer_);
  buffer_.clear();
}

TrackId Tracks::place(Interval& times, bool may_nest) {
  for (Track& track : tracks_) {
    while (!track.open.empty() && track.open.back() <= times.start) track.open.pop_back();
    if (!track.open.empty()) {
      if (!may_nest || times.end > track.open.back() + kRoundedOverhang) continue;
      times.end = std::min(times.end, track.open.back());
    }
    track.open.push_back(times.end);
    return {pid_, track.tid};
  }
  const std::int64_t tid = file_.next_id();
  file_.event(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})", pid_,
              tid, json_string(tracks_.empty() ? name_ : name_ + " (overlap)"));
  tracks_.push_back({tid, {times.end}});
  return {pid_, tid};
}

}  // namespace laptime
