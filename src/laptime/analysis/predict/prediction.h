// Predicts a job's step after changes, with its ledger and its memory.
#pragma once

#include "laptime/analysis/predict/changes.h"
#include "laptime/analysis/replay/forecast.h"

namespace laptime {

/// A line of the ledger without the profiler, before and after the changes.
struct PredictedLine {
  LineKey key;  ///< As traced.
  Nanos now{};
  Nanos then{};
};

struct Prediction {
  Estimate step;
  std::vector<PredictedLine> lines;  ///< The longest after the changes comes first.
  Limit limit = Limit::kKernels;
  std::optional<double> peak_bytes;  ///< That tensors take on one device.
  std::optional<bool> fits;          ///< In the device's memory.
  std::string device;                ///< Empty if it is unknown.
  std::optional<Layout> layout;
  double batch = 1;  ///< A factor on the traced one.
  std::vector<std::string> assumptions;
};

/// It refers to the job and the devices, which must outlive it.
class Predictor {
 public:
  /// Throws if the job cannot be replayed.
  Predictor(const Job& job, const DeviceTable& devices);

  /// Returns the step without the profiler, and with no change.
  [[nodiscard]] const Estimate& now() const { return now_; }

  /// Throws if the trace cannot support an answer.
  [[nodiscard]] Prediction predict(const Changes& changes) const;
  /// Predicts each layout of so many devices that the model can be divided into. Those that are
  /// not known to exceed the memory come first, the quickest first. Throws if there is none.
  [[nodiscard]] std::vector<Prediction> rank_layouts(Changes changes, int devices) const;

 private:
  const Job& job_;
  const DeviceTable& devices_;
  Forecaster forecaster_;
  Estimate now_;
  std::map<LineKey, Nanos> ledger_now_;
};

}  // namespace laptime
