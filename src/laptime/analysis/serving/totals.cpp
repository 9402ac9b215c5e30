#include "laptime/analysis/serving/totals.h"

#include "laptime/analysis/steps/weighted_mean.h"

namespace laptime {
namespace {

/// With speculation, a trace does not show how many of a step's tokens are kept.
bool is_speculative(const ServedBatch& batch, const std::string& family) {
  return batch.decode.tokens > batch.decode.count ||
         (batch.decode.count > 0 && family != kDecode && family != kMixed);
}

}  // namespace

ServingTotals serving_totals(const Job& job, const std::string& kind) {
  WeightedMean tokens;
  WeightedMean padded;
  WeightedMean sampler;
  WeightedMean scheduler;
  double waited = 0;
  double decoded = 0;
  bool is_padded = false;
  bool speculates = false;
  for (const RankProfile& rank : job.profile.ranks) {
    std::vector<ServedBatch> batches;
    for (const Step& step : rank.steps) batches.push_back(step.batch.value_or(ServedBatch{}));
    const std::vector<std::int64_t> decoding = decoding_requests(batches);
    const std::vector<double> sampling = step_times(rank, kSampler);
    const std::vector<double> scheduling = step_times(rank, kScheduler);
    for (std::size_t i = 0; i < rank.steps.size(); ++i) {
      const Step& step = rank.steps[i];
      if (step.use != StepUse::kSteady || (!kind.empty() && rank.kinds[step.kind].name != kind)) {
        continue;
      }
      if (rank.serves && rank.step_source == StepSource::kMarkers) {
        sampler.add(sampling[i], 1);
        scheduler.add(scheduling[i], 1);
      }
      const ServedBatch& batch = batches[i];
      if (batch.tokens() == 0) continue;
      tokens.add(static_cast<double>(batch.tokens()), 1);
      padded.add(static_cast<double>(std::max(batch.padded_tokens, batch.tokens())), 1);
      is_padded = is_padded || batch.padded_tokens > batch.tokens();
      waited += static_cast<double>(decoding[i]) * to_double(step.duration);
      speculates = speculates || is_speculative(batch, rank.kinds[step.kind].family);
      decoded += static_cast<double>(batch.decode.count);
    }
  }
  ServingTotals totals{.tokens = tokens.mean()};
  if (is_padded) totals.padded_tokens = padded.mean();
  if (const auto time = sampler.mean()) totals.sampler = to_nanos(*time);
  if (const auto time = scheduler.mean()) totals.scheduler = to_nanos(*time);
  if (decoded > 0 && !job.stage && !speculates) {
    totals.per_output_token = to_nanos(waited / decoded);
  }
  return totals;
}

}  // namespace laptime
