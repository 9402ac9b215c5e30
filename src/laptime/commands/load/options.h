// The options that say what `laptime load` sends, under the names that other benchmarks give them.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/commands/command.h"
#include "laptime/measure/load/plan.h"

namespace laptime::cli {

class LoadPlanOptions {
 public:
  void declare(std::vector<Option>& options);
  /// `words` are the command line. Throws if the options do not go together.
  [[nodiscard]] LoadPlan plan(const std::vector<std::string>& words, Warnings& warnings) const;

 private:
  void declare_server(std::vector<Option>& options);
  void declare_load(std::vector<Option>& options);
  void declare_lengths(std::vector<Option>& options);
  void declare_text(std::vector<Option>& options);
  void declare_media(std::vector<Option>& options);
  void declare_limits(std::vector<Option>& options);

  [[nodiscard]] std::vector<MediaShape> shapes(const LoadPlan& plan) const;
  [[nodiscard]] TemplateUse template_use(const LoadPlan& plan) const;
  void settle_api(LoadPlan& plan) const;
  void settle_server(LoadPlan& plan) const;
  void settle_levels(LoadPlan& plan) const;
  void settle_lengths(LoadPlan& plan) const;
  void settle_text(LoadPlan& plan, Warnings& warnings) const;
  void settle_media(LoadPlan& plan, Warnings& warnings) const;

  LoadPlan plan_;
  std::optional<Benchmark> like_;
  bool has_openai_fields_ = false;
  std::string host_;
  std::optional<int> port_;
  std::optional<std::string> key_variable_;
  std::vector<double> rates_{kNoLimit};
  std::vector<std::optional<int>> concurrencies_{std::nullopt};
  std::optional<int> warmups_;
  std::string dataset_;
  std::optional<int> input_tokens_;
  std::optional<bool> ignores_eos_;
  std::optional<bool> applies_template_;
  std::map<std::string, int> output_tokens_;  // by dataset; "" is any
  Object shape_;
  bool slo_ = false;
  double slo_scale_ = 3;
};

}  // namespace laptime::cli
