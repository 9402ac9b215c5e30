#include "laptime/measure/load/session.h"

#include <fmt/format.h>

#include <random>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/load/arrivals.h"
#include "laptime/measure/load/metrics_watcher.h"
#include "laptime/measure/load/plan_checks.h"
#include "laptime/measure/load/prefix_cache.h"
#include "laptime/measure/load/queries.h"
#include "laptime/measure/load/server_profile.h"
#include "laptime/measure/load/text_body.h"
#include "laptime/measure/load/text_plan.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

// A search ends here, beyond what one server can take.
constexpr double kMaxSearchedConcurrency = 4096;
constexpr double kMaxSearchedRate = 20'000;
constexpr std::size_t kMaxFieldsNamed = 4;
// Servers differ a little in what they count as a token of output.
constexpr double kMaxOthersShareOfTokens = 0.1;

/// Returns an empty text unless prompts can come again, and the server is known to take a salt.
std::string new_cache_salt(const LoadPlan& plan) {
  if (!is_text(plan.api) || !plan.repeats_prompts() || !plan.may_salt_cache ||
      plan.engine == Engine::kOther) {
    return "";
  }
  std::random_device random;
  return fmt::format("laptime-{:08x}{:08x}", random(), random());
}

/// Returns the optional fields that the server's errors name, if no request of the round succeeded.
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

void warn_of_other_clients(LoadPoint& point) {
  const LoadFigures& figures = point.figures;
  const std::optional<double> all = point.metrics.growth(ServerMetric::kOutputTokens);
  if (!all || !figures.output_tokens || figures.failed > 0) return;
  const double others = *all - *figures.output_tokens;
  // Some count a token that ends each reply, which `usage` leaves out.
  if (others <= kMaxOthersShareOfTokens * *all + static_cast<double>(figures.completed)) return;
  point.warnings.push_back(
      {"other-traffic",
       format_percent(others / *all) +
           " of the tokens that the server made meanwhile were for other clients"});
}

class LoadSession {
 public:
  LoadSession(LoadPlan plan, const std::function<void(const std::string&)>& progress)
      : result_{std::move(plan)},
        progress_(progress),
        prompts_(plan_.prompts, plan_.seed_or_default()),
        tokenizer_(loop_, plan_),
        loop_(plan_.server),
        threads_(loop_, plan_.threads) {
    protocol_ = make_protocol();
  }

  LoadResult run() && {
    const FilePrompts* file = prompts_.file();
    if (is_text(plan_.api) && prompts_.has_later_turns()) plan_conversations();
    if (file != nullptr) check_entries(*file, plan_);
    find_server(loop_, plan_);
    check_origin(plan_, result_.warnings);
    plan_.cache_salt = new_cache_salt(plan_);
    if (is_text(plan_.api)) prompts_.fit_to(tokenizer_, plan_.prompts.chat_template);
    warm_up();
    std::optional<ServerProfile> profile;
    if (plan_.profile) profile.emplace(loop_, plan_);
    try {
      measure_all();
    } catch (const Error& error) {
      result_.error = error.what();
    }
    result_.interrupted = is_interrupted();
    if (profile) result_.traces = profile->stop(result_.warnings);
    if (result_.points.empty() && !result_.error.empty()) throw Error(result_.error);
    if (result_.points.empty()) throw Interrupted();
    if (file != nullptr && is_text(plan_.api)) {
      result_.has_template = file->has_template();
      result_.has_estimates = file->has_estimates();
      add_new_warnings(result_.warnings, file_warnings(*file, plan_));
    }
    return std::move(result_);
  }

 private:
  std::unique_ptr<Protocol> make_protocol() {
    if (is_text(plan_.api)) return text_protocol(threads_, plan_, prompts_);
    return media_protocol(loop_, plan_, prompts_);
  }

  /// Only the server can put a history in the chat template.
  void plan_conversations() {
    prefer_chat(plan_);
    TemplateUse& use = plan_.prompts.chat_template;
    if (use == TemplateUse::kIfAny) use = TemplateUse::kNever;
  }

  /// Runs a round, and repeats it without any fields that the server refuses. The server may name
  /// those one at a time.
  LoadRound run_round(std::size_t number, const LoadLevel& level, std::size_t count) {
    while (true) {
      LoadRound round = drive(threads_, *protocol_, plan_, number, level, count);
      const std::vector<std::string> refused = fields_refused_in(round, plan_);
      if (refused.empty()) return round;
      progress_(fmt::format("the server refuses {}; trying without",
                            list_in_words(refused, kMaxFieldsNamed)));
      plan_.refused_fields.insert(plan_.refused_fields.end(), refused.begin(), refused.end());
      if (std::ranges::count(refused, "cache_salt") > 0) plan_.cache_salt.clear();
      protocol_ = make_protocol();  // so that requests' ids begin again
    }
  }

  void warm_up() {
    auto count = static_cast<std::size_t>(plan_.warmups);
    LoadLevel level{.concurrency = plan_.levels[0].concurrency};
    if (!is_text(plan_.api)) {
      count *= plan_.media.shapes.size();
      level.concurrency = 1;
    }
    if (count == 0) return;
    progress_("warming up with " + count_of(count, "request"));
    prompts_.begin_round(0, count);
    const LoadRound round = run_round(0, level, count);
    if (round.interrupted) throw Interrupted();
    std::vector<double> costs;
    for (const Measurement& request : round.requests) {
      if (const std::optional<Nanos> latency = request.latency()) {
        costs.push_back(to_double(*latency) / request.work);
      }
    }
    if (costs.empty()) {
      throw Error(plan_.server.url + plan_.endpoint +
                  ": the warm-up failed: " + round.requests[0].reason);
    }
    if (const std::size_t sent = round.requests.size(); costs.size() < sent) {
      result_.warnings.push_back({"requests-failed", fmt::format("{} of {} warm-up requests failed",
                                                                 sent - costs.size(), sent)});
    }
    result_.warmups = costs.size();
    time_per_work_ = median(costs);
  }

  LoadPoint measure_point(const LoadLevel& level, std::size_t number, std::size_t count) {
    if (plan_.flushes_cache) flush_prefix_cache(loop_, plan_);
    std::optional<MetricsWatcher> watcher;
    if (plan_.metrics) watcher.emplace(*plan_.metrics);
    LoadPoint point{run_round(number, level, count)};
    if (watcher) point.metrics = std::move(*watcher).finish();
    count_reusable_tokens(point.round.requests);
    LoadFigures& figures = point.figures;
    figures = figures_of(point.round, plan_, time_per_work_);
    if (!figures.cached_tokens && figures.input_tokens && figures.completed > 0) {
      figures.cached_tokens = point.metrics.cached_tokens(*figures.input_tokens);
      point.cached_by_counters = figures.cached_tokens.has_value();
    }
    point.warnings = round_warnings(point.round, figures, plan_);
    warn_of_other_clients(point);
    return point;
  }

  /// Adds a point to the result. Returns whether it meets the SLO, or nothing after an interrupt.
  std::optional<bool> measure(const LoadLevel& level) {
    if (is_interrupted()) return std::nullopt;
    const std::size_t number = result_.points.size() + 1;
    const std::size_t wanted = plan_.count_at(level);
    const std::size_t count = prompts_.begin_round(number, wanted);
    if (is_interrupted()) return std::nullopt;
    if (plan_.is_self_timed && level.rate != kNoLimit) {
      const Nanos length = arrival_times(plan_, level.rate, count).back();
      progress_(
          fmt::format("replaying {} over {}", count_of(count, "request"), format_time(length)));
    }
    LoadPoint& point = result_.points.emplace_back(measure_point(level, number, count));
    if (count < wanted) {
      point.warnings.push_back(
          {"too-few-requests", fmt::format("{}: has only {} to send, where {} were asked for",
                                           plan_.prompts.path, count_of(count, "prompt"), wanted)});
    }
    const LoadFigures& figures = point.figures;
    if (plan_.has_several_levels()) {
      progress_(fmt::format("{}: {} of {} in {}", level.text(), figures.completed,
                            count_of(figures.completed + figures.failed, "request"),
                            format_time(to_nanos(figures.seconds * 1e9))));
    }
    if (is_interrupted()) return std::nullopt;
    return result_.meets_slo(point);
  }

  void measure_all() {
    LoadLevel level = plan_.levels[0];
    if (plan_.search == SearchFor::kRate) {
      result_.search = search_load(level.rate, kMaxSearchedRate, false, [&](double rate) {
        level.rate = rate;
        return measure(level);
      });
    } else if (plan_.search == SearchFor::kConcurrency) {
      const double max_level = plan_.count.value_or(kMaxSearchedConcurrency);
      result_.search =
          search_load(level.concurrency.value_or(1), max_level, true, [&](double concurrency) {
            level.concurrency = static_cast<int>(concurrency);
            return measure(level);
          });
    } else {
      for (const LoadLevel& listed : plan_.levels) measure(listed);
    }
  }

  LoadResult result_;
  LoadPlan& plan_ = result_.plan;
  const std::function<void(const std::string&)>& progress_;
  PromptSource prompts_;
  ServerTokenizer tokenizer_;
  std::unique_ptr<Protocol> protocol_;
  HttpLoop loop_;  // Declared after the members that its requests refer to, so it ends first.
  HttpThreads threads_;
  std::optional<double> time_per_work_;
};

}  // namespace

const LoadPoint& LoadResult::best() const {
  CHECK(!points.empty());
  return *std::ranges::max_element(points, {}, [&](const LoadPoint& point) {
    const LoadLevel& level = point.round.level;
    double searched = level.concurrency.value_or(0);
    if (plan.search == SearchFor::kRate) searched = level.rate;
    return std::tuple(meets_slo(point),
                      plan.search != SearchFor::kNothing && searched == search.highest,
                      !point.round.interrupted, point.figures.request_rate());
  });
}

bool LoadResult::passed() const {
  if (plan.search != SearchFor::kNothing && !search.highest) return false;
  return best().figures.completed > 0;
}

LoadResult run_load(LoadPlan plan, const std::function<void(const std::string& line)>& progress) {
  return LoadSession(std::move(plan), progress).run();
}

}  // namespace laptime
