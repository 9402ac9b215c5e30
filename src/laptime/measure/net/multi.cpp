#include "laptime/measure/net/multi.h"

#include <sys/epoll.h>

#include <utility>

#include "laptime/base/check.h"
#include "laptime/base/error.h"
#include "laptime/measure/net/whole_events.h"

namespace laptime {

Multi::Multi(int epoll, std::uint32_t tag) : epoll_(epoll), tag_(tag), multi_(curl().multi_init()) {
  if (multi_ == nullptr) throw std::bad_alloc();
  const auto set = curl().multi_setopt;
  set(multi_, CURLMOPT_SOCKETFUNCTION, &watch);
  set(multi_, CURLMOPT_SOCKETDATA, this);
  set(multi_, CURLMOPT_TIMERFUNCTION, &schedule);
  set(multi_, CURLMOPT_TIMERDATA, this);
  // Every idle connection is kept for the next request.
  set(multi_, CURLMOPT_MAXCONNECTS, 1L << 20);
}

// NOLINTNEXTLINE(bugprone-exception-escape): curl() throws only at its first call
Multi::~Multi() {
  clear();
  curl().multi_cleanup(multi_);
}

int Multi::watch(CURL* handle, curl_socket_t socket, int what, void* self, void* /*data*/) {
  Multi& multi = *static_cast<Multi*>(self);
  multi.by_socket_.erase(socket);
  // libcurl has handles of its own too.
  if (what == CURL_POLL_IN && multi.transfers_.contains(handle)) {
    multi.by_socket_[socket] = multi.transfers_.at(handle).get();
  }
  epoll_event event{0,
                    {.u64 = std::uint64_t{multi.tag_} << 32U | static_cast<std::uint32_t>(socket)}};
  if ((what & CURL_POLL_IN) != 0) event.events |= EPOLLIN;
  if ((what & CURL_POLL_OUT) != 0) event.events |= EPOLLOUT;
  if (what == CURL_POLL_REMOVE) {
    ::epoll_ctl(multi.epoll_, EPOLL_CTL_DEL, socket, &event);
  } else if (::epoll_ctl(multi.epoll_, EPOLL_CTL_MOD, socket, &event) != 0) {
    ::epoll_ctl(multi.epoll_, EPOLL_CTL_ADD, socket, &event);
  }
  return 0;
}

int Multi::schedule(CURLM* /*multi*/, long milliseconds, void* self) {
  Multi& multi = *static_cast<Multi*>(self);
  multi.due_ = Nanos::max();
  if (milliseconds >= 0) multi.due_ = loop_time() + milliseconds * 1ms;
  return 0;
}

void Multi::add(std::unique_ptr<Transfer> transfer) {
  CURL* handle = transfer->handle();
  if (curl().multi_add_handle(multi_, handle) != CURLM_OK) {
    throw Error("libcurl took no more requests");
  }
  transfers_[handle] = std::move(transfer);
  act_on_time();
}

bool Multi::read_directly(int socket) {
  const auto found = by_socket_.find(socket);
  if (found == by_socket_.end() || !found->second->is_in_plain_stream()) return false;
  const std::optional<std::string_view> events = read_whole_events(socket);
  if (events && !found->second->take(*events)) end(found->second->handle(), CURLE_WRITE_ERROR);
  return events.has_value();
}

void Multi::act(int socket, std::uint32_t events) {
  if (events == EPOLLIN && read_directly(socket)) return;
  int ready = 0;
  if ((events & ~EPOLLOUT) != 0) ready |= CURL_CSELECT_IN;  // Reading also finds errors.
  if ((events & EPOLLOUT) != 0) ready |= CURL_CSELECT_OUT;
  int running = 0;
  curl().multi_socket_action(multi_, socket, ready, &running);
  has_acted_ = true;
}

void Multi::act_on_time() {
  // If libcurl finds nothing due yet, it names no new time, so it is asked again soon.
  constexpr Nanos kRetryDelay = 1ms;
  due_ = Nanos::max();
  if (!transfers_.empty()) due_ = loop_time() + kRetryDelay;
  act(CURL_SOCKET_TIMEOUT, 0);
}

void Multi::finish_due(Nanos now) {
  if (now >= due_) act_on_time();
  if (!std::exchange(has_acted_, false)) return;
  int left = 0;
  while (const CURLMsg* message = curl().multi_info_read(multi_, &left)) {
    if (message->msg == CURLMSG_DONE) end(message->easy_handle, message->data.result);
  }
}

void Multi::end_expired(Nanos now) {
  std::vector<CURL*> expired;
  for (const auto& [handle, transfer] : transfers_) {
    if (transfer->expire(now)) expired.push_back(handle);
  }
  for (CURL* handle : expired) end(handle, CURLE_OK);
}

void Multi::end(CURL* handle, CURLcode code) {
  const auto node = transfers_.extract(handle);
  CHECK(!node.empty());
  curl().multi_remove_handle(multi_, handle);
  std::erase_if(by_socket_, [&](const auto& entry) { return entry.second == node.mapped().get(); });
  node.mapped()->finish(code);
}

void Multi::clear() {
  for (const auto& entry : transfers_) curl().multi_remove_handle(multi_, entry.first);
  by_socket_.clear();
  transfers_.clear();
}

}  // namespace laptime
