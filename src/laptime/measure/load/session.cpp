#include "laptime/measure/load/session.h"

#include <fmt/format.h>

#include <random>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/load/plan_checks.h"
#include "laptime/measure/load/prefix_cache.h"
#include "laptime/measure/load/queries.h"
#include "laptime/measure/load/text_body.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

constexpr double kMostSearchedConcurrency = 4096;
constexpr double kMostSearchedRate = 20'000;

/// Empty unless prompts can come again, and the server is known to take a salt.
std::string new_cache_salt(const LoadPlan& plan) {
  if (!is_text(plan.api) || !plan.repeats_prompts() || !plan.may_salt_cache ||
      plan.engine == Engine::kOther) {
    return "";
  }
  std::random_device random;
  return fmt::format("laptime-{:08x}{:08x}", random(), random());
}

/// The optional fields that the server named as it refused a round, of which nothing succeeded.
std::vector<std::string> fields_refused_in(const LoadRound& round, const LoadPlan& plan) {
  if (!is_text(plan.api) || round.interrupted ||
      std::ranges::any_of(round.requests, &Measurement::succeeded)) {
    return {};
  }
  std::vector<std::string> names = optional_fields(plan);
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::none_of(
        round.requests, [&](const Measurement& request) { return contains(request.reason, name); });
  });
  return names;
}

class LoadSession {
 public:
  LoadSession(LoadPlan plan, const std::function<void(const std::string&)>& say)
      : result_{std::move(plan)},
        say_(say),
        prompts_(plan_.prompts, plan_.seed_or_default()),
        tokenizer_(loop_, plan_),
        protocol_((is_text(plan_.api) ? text_protocol : media_protocol)(loop_, plan_, prompts_)),
        loop_(plan_.server) {}

  LoadResult run() && {
    const FilePrompts* file = prompts_.file();
    if (file != nullptr) check_entries(*file, plan_);
    find_server(loop_, plan_);
    check_origin(plan_, result_.warnings);
    plan_.cache_salt = new_cache_salt(plan_);
    if (is_text(plan_.api)) prompts_.fit_to(tokenizer_);
    warm_up();
    if (plan_.profile) switch_profiler("/start_profile");
    try {
      measure_all();
    } catch (const Error& error) {
      result_.error = error.what();
    }
    result_.interrupted = is_interrupted();
    if (plan_.profile) switch_profiler("/stop_profile");
    if (result_.points.empty() && !result_.error.empty()) throw Error(result_.error);
    if (result_.points.empty()) throw Interrupted();
    if (file != nullptr && is_text(plan_.api)) {
      result_.has_template = file->has_template();
      result_.has_estimates = file->has_estimates();
      add_new(result_.warnings, file_doubts(*file, plan_));
    }
    return std::move(result_);
  }

 private:
  /// Tries again without the fields that the server refuses, which it may name one at a time.
  LoadRound run_round(std::size_t number, const LoadLevel& level, std::size_t count) {
    while (true) {
      LoadRound round = drive(loop_, *protocol_, plan_, number, level, count);
      const std::vector<std::string> refused = fields_refused_in(round, plan_);
      if (refused.empty()) return round;
      say_(fmt::format("the server refuses {}; trying without", list_in_words(refused, 4)));
      plan_.refused_fields.insert(plan_.refused_fields.end(), refused.begin(), refused.end());
      if (std::ranges::count(refused, "cache_salt") > 0) plan_.cache_salt.clear();
      protocol_ = text_protocol(loop_, plan_, prompts_);  // the last may hold a body with them
    }
  }

  void warm_up() {
    const bool of_text = is_text(plan_.api);
    const std::size_t count =
        static_cast<std::size_t>(plan_.warmups) * (of_text ? 1 : plan_.media.shapes.size());
    if (count == 0) return;
    say_("warming up with " + count_of(count, "request"));
    prompts_.begin_round(0, count);
    const LoadRound round =
        run_round(0, {.concurrency = of_text ? plan_.levels[0].concurrency : 1}, count);
    if (round.interrupted) throw Interrupted();
    std::vector<double> costs;
    for (const Measurement& request : round.requests) {
      if (request.succeeded()) costs.push_back(to_double(*request.latency()) / request.work);
    }
    if (costs.empty()) {
      throw Error(plan_.server.url + plan_.endpoint +
                  ": the warm-up failed: " + round.requests[0].reason);
    }
    if (costs.size() < count) {
      result_.warnings.push_back({"requests-failed", fmt::format("{} of {} warm-up requests failed",
                                                                 count - costs.size(), count)});
    }
    result_.warmups = costs.size();
    time_per_work_ = median(costs);
  }

  void switch_profiler(const std::string& path) {
    const HttpReply reply =
        ask_server(loop_, {.method = "POST", .path = path, .json = "{}"}, plan_.timeout);
    const std::string trouble = trouble_with(reply, plan_);
    if (path == "/stop_profile") {
      result_.warnings.push_back(
          {"profiled", trouble.empty() ? "the server's profiler was on, which slows it"
                                       : "the server's profiler may still be on: " + trouble});
    } else if (!trouble.empty() && !is_interrupted()) {
      throw Error(plan_.server.url + path + ": " + trouble +
                  "; the server needs --profiler-config");
    }
  }

  LoadPoint measure_point(const LoadLevel& level, std::size_t number, std::size_t count) {
    if (plan_.flushes_cache) flush_prefix_cache(loop_, plan_);
    std::optional<CacheCounters> before;
    if (is_text(plan_.api) && plan_.engine != Engine::kSglang) before = read_cache_counters(loop_);
    LoadPoint point{run_round(number, level, count)};
    LoadFigures& figures = point.figures;
    figures = figures_of(point.round, plan_, time_per_work_);
    if (before && !figures.cached_tokens && figures.input_tokens && figures.completed > 0) {
      if (const std::optional<CacheCounters> after = read_cache_counters(loop_)) {
        figures.cached_tokens = cached_between(*before, *after, *figures.input_tokens);
        point.cached_by_counters = figures.cached_tokens.has_value();
      }
    }
    point.doubts = load_doubts(point.round, figures, plan_);
    return point;
  }

  std::optional<bool> measure(const LoadLevel& level) {
    if (is_interrupted()) return std::nullopt;
    const std::size_t number = result_.points.size() + 1;
    const std::size_t wanted = plan_.count_at(level);
    const std::size_t count = prompts_.begin_round(number, wanted);
    if (is_interrupted()) return std::nullopt;
    LoadPoint& point = result_.points.emplace_back(measure_point(level, number, count));
    if (count < wanted) {
      point.doubts.push_back(
          {"too-few-requests", fmt::format("{}: has only {} to send, where {} were asked for",
                                           plan_.prompts.path, count_of(count, "prompt"), wanted)});
    }
    const LoadFigures& figures = point.figures;
    if (plan_.levels.size() > 1 || plan_.search != SearchFor::kNothing) {
      say_(fmt::format("{}: {} of {} in {}", level.text(), figures.completed,
                       count_of(figures.completed + figures.failed, "request"),
                       format_time(to_nanos(figures.seconds * 1e9))));
    }
    return is_interrupted() ? std::nullopt
                            : std::optional(result_.meets_slo(result_.points.back()));
  }

  void measure_all() {
    if (plan_.search != SearchFor::kNothing) return search();
    for (const LoadLevel& level : plan_.levels) measure(level);
  }

  void search() {
    const bool by_rate = plan_.search == SearchFor::kRate;
    LoadLevel level = plan_.levels[0];
    const double first = by_rate ? level.rate : level.concurrency.value_or(1);
    const double most =
        by_rate ? kMostSearchedRate : plan_.count.value_or(kMostSearchedConcurrency);
    result_.search = search_load(first, most, !by_rate, [&](double value) {
      if (by_rate) level.rate = value;
      if (!by_rate) level.concurrency = static_cast<int>(value);
      return measure(level);
    });
  }

  LoadResult result_;
  LoadPlan& plan_ = result_.plan;
  const std::function<void(const std::string&)>& say_;
  PromptSource prompts_;
  ServerTokenizer tokenizer_;
  std::unique_ptr<Protocol> protocol_;
  HttpLoop loop_;  // last, since its requests refer to the others
  std::optional<double> time_per_work_;
};

}  // namespace

const LoadPoint& LoadResult::best() const {
  return *std::ranges::max_element(points, {}, [&](const LoadPoint& point) {
    const LoadLevel& level = point.round.level;
    const double searched =
        plan.search == SearchFor::kRate ? level.rate : level.concurrency.value_or(0);
    return std::tuple(meets_slo(point),
                      plan.search != SearchFor::kNothing && searched == search.highest,
                      !point.round.interrupted, point.figures.request_rate());
  });
}

LoadResult run_load(LoadPlan plan, const std::function<void(const std::string& line)>& say) {
  return LoadSession(std::move(plan), say).run();
}

}  // namespace laptime
