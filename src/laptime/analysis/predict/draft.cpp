#include "laptime/analysis/predict/draft.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {

void DraftLine::multiply(double factor, double error) {
  scale.error = std::hypot(scale.error * factor, scale.factor * error);
  scale.factor *= factor;
  scale.overrun *= factor;
}

void DraftLine::replace(KernelCall changed, double error) {
  const double before = call.value().ns;
  if (before > 0) multiply(changed.ns / before, error / before);
  call = std::move(changed);
}

Draft::Draft(const Job& traced, const DeviceTable& devices)
    : job(traced),
      sizes(traced),
      traced_rates(rates_of(traced, devices).value_or(DeviceRates{})),
      rates(traced_rates) {
  const Roofline roofline(job, devices);
  for (const Line& line : job.ledger.lines) {
    DraftLine& draft = lines.emplace_back(DraftLine{&line});
    if (tier_of(line.key.category) == Tier::kCompute && line.calls > 0) {
      draft.call = kernel_call(line, roofline, rates);
    }
  }
}

void Draft::require_shapes(const std::string& option) const {
  // Without its shape, a matrix kernel may be bound by arithmetic or by memory.
  constexpr double kMaxGuessedShare = 1.0 / 3;
  double all = 0;
  double known = 0;
  double guessed = 0;
  for (const DraftLine& line : lines) {
    if (!line.call) continue;
    const double time = to_double(line.traced->busy);
    all += time;
    if (!line.call->is_guessed) {
      known += time;
    } else if (is_matrix(line.call->category) || line.call->category == Category::kOther) {
      guessed += time;
    }
  }
  if (known > 0 && guessed <= kMaxGuessedShare * all) return;
  const bool is_replayed = job.profile.ranks.front().graph_launches > 0;
  throw Error(fmt::format(
      "{}: {} needs the kernels' shapes, and {} of their time has none; record with "
      "record_shapes=True{}",
      job.name, option, format_percent(all > 0 ? 1 - known / all : 1),
      is_replayed ? ", and either without graphs or with their capture in the trace" : ""));
}

void Draft::require_rates(const std::string& option) const {
  if (traced_rates.memory()) return;
  throw Error(
      fmt::format("{}: {} needs the peak rates of its device, '{}'; give them with --device-spec",
                  job.name, option, join(device_names(job), "' and '")));
}

Scenario Draft::finished() const {
  Scenario whole = scenario;
  for (const DraftLine& line : lines) {
    if (!is_waiting(line.traced->key)) whole.lines[graph_key(line.traced->key)] = line.scale;
  }
  return whole;
}

}  // namespace laptime
