// Stands in for oneTBB under ThreadSanitizer, with the calls that laptime makes and plain threads.
//
// The packaged library is not instrumented, so the sanitizer cannot see how it orders tasks, and
// reports false races. Suppressing reports with oneTBB on their stack would hide true ones too.
// This header gives the orderings that oneTBB documents, by means that the sanitizer sees. It also
// spreads even the shortest work over threads, which oneTBB's calling thread would finish alone.
#pragma once

#include <algorithm>
#include <any>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace tbb {

namespace info {
inline int default_concurrency() {
  return std::max(2, static_cast<int>(std::thread::hardware_concurrency()));
}
}  // namespace info

namespace stand_in {

inline thread_local int concurrency = info::default_concurrency();
inline thread_local int thread_index = 0;

/// Calls `work` with each index below `count`, each on a new thread. Rethrows one exception.
inline void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::exception_ptr> errors(count);
  std::vector<std::thread> threads;
  for (std::size_t i = 0; i < count; ++i) {
    threads.emplace_back([&, i, inherited = concurrency] {
      concurrency = inherited;
      thread_index = static_cast<int>(i);
      try {
        work(i);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace stand_in

namespace this_task_arena {
inline int max_concurrency() {
  return stand_in::concurrency;
}
inline int current_thread_index() {
  return stand_in::thread_index;
}
inline void isolate(const std::function<void()>& work) {
  work();
}
}  // namespace this_task_arena

class task_arena {
 public:
  explicit task_arena(int concurrency) : concurrency_(concurrency) {}

  [[nodiscard]] int max_concurrency() const { return concurrency_; }

  void execute(const std::function<void()>& work) const {
    stand_in::on_threads(1, [&](std::size_t /*thread*/) {
      stand_in::concurrency = concurrency_;
      work();
    });
  }

 private:
  int concurrency_;
};

class task_group {
 public:
  void run(std::function<void()> work) {
    tasks_.push_back(std::async(std::launch::async, std::move(work)));
  }

  void wait() {
    for (std::future<void>& task : std::exchange(tasks_, {})) task.get();
  }

 private:
  std::vector<std::future<void>> tasks_;
};

struct simple_partitioner {};
struct static_partitioner {};

template <typename Index, typename Work, typename Partitioner = simple_partitioner>
void parallel_for(Index first, Index last, const Work& work, Partitioner /*partitioner*/ = {}) {
  const auto threads = static_cast<Index>(stand_in::concurrency);
  stand_in::on_threads(static_cast<std::size_t>(threads), [&](std::size_t thread) {
    for (Index i = first + static_cast<Index>(thread); i < last; i += threads) work(i);
  });
}

template <typename T>
class enumerable_thread_specific {
 public:
  template <typename... Args>
  explicit enumerable_thread_specific(Args&&... args) : first_value_(std::forward<Args>(args)...) {}

  T& local() {
    const std::lock_guard lock(mutex_);
    return values_.try_emplace(stand_in::thread_index, first_value_).first->second;
  }

 private:
  T first_value_;
  std::mutex mutex_;
  std::map<int, T> values_;
};

enum class filter_mode { parallel, serial_in_order };

struct flow_control {
  bool is_stopped = false;
  void stop() { is_stopped = true; }
};

namespace stand_in {

struct Stage {
  filter_mode mode;
  std::function<std::any(const std::any& item, flow_control& flow)> work;
};

struct Pipeline {
  std::vector<Stage> stages;
};

inline Pipeline operator&(Pipeline first, const Pipeline& second) {
  first.stages.insert(first.stages.end(), second.stages.begin(), second.stages.end());
  return first;
}

/// Lets items through a serial stage one at a time, in the order of their numbers.
class Turnstile {
 public:
  /// Returns false if the pipeline has ended before the item's turn.
  bool enter(std::size_t item) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return next_ == item || is_closed_; });
    return !is_closed_;
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    ++next_;
    changed_.notify_all();
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t next_ = 0;
  bool is_closed_ = false;
};

/// Takes one item through every stage. Returns false if there are no more items.
inline bool pass_through(const Pipeline& pipeline, std::vector<Turnstile>& turnstiles,
                         std::size_t number) {
  std::any item;
  flow_control flow;
  for (std::size_t i = 0; i < pipeline.stages.size(); ++i) {
    const bool is_serial = pipeline.stages[i].mode == filter_mode::serial_in_order;
    if (is_serial && !turnstiles[i].enter(number)) return false;
    item = pipeline.stages[i].work(item, flow);
    if (flow.is_stopped) {
      turnstiles[i].close();
      return false;
    }
    if (is_serial) turnstiles[i].leave();
  }
  return true;
}

}  // namespace stand_in

template <typename In, typename Out, typename Work>
stand_in::Pipeline make_filter(filter_mode mode, Work work) {
  const auto untyped = [work]([[maybe_unused]] const std::any& item,
                              [[maybe_unused]] flow_control& flow) -> std::any {
    if constexpr (std::is_void_v<In>) {
      return work(flow);
    } else if constexpr (std::is_void_v<Out>) {
      work(std::any_cast<In>(item));
      return {};
    } else {
      return work(std::any_cast<In>(item));
    }
  };
  return {{stand_in::Stage{mode, untyped}}};
}

inline void parallel_pipeline(std::size_t max_items, const stand_in::Pipeline& pipeline) {
  const auto threads = std::min(max_items, static_cast<std::size_t>(stand_in::concurrency));
  std::vector<stand_in::Turnstile> turnstiles(pipeline.stages.size());
  stand_in::on_threads(threads, [&](std::size_t thread) {
    try {
      std::size_t number = thread;
      while (pass_through(pipeline, turnstiles, number)) number += threads;
    } catch (...) {
      for (stand_in::Turnstile& turnstile : turnstiles) turnstile.close();
      throw;
    }
  });
}

}  // namespace tbb
