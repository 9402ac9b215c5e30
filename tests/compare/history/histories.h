// Writes the runs of a history into a scratch folder.
#pragma once

#include <fmt/format.h>

#include <random>

#include "laptime/model/profile/profile_file.h"
#include "support/git.h"
#include "support/program.h"

namespace laptime::test {

class HistoryTest : public GitTest {
 protected:
  /// Returns a factor with normal noise.
  double noisy(double deviation) { return 1 + deviation * normal_(random_); }

  /// Writes a log of steps that each take this many milliseconds.
  void write_log(const std::string& name, double ms) const {
    std::string text;
    for (int step = 1; step <= 8; ++step) {
      text += fmt::format(
          "completed step: {}, seconds: {:.6f}, TFLOP/s/device: {:.3f}, Tokens/s/device: {:.3f}, "
          "total_weights: 8192, loss: 9.1\n",
          step, ms / 1000, 10000 / ms, 8192000 / ms);
    }
    write(name, text);
  }

  void write_profile(const std::string& name, const std::vector<Op>& ops,
                     const std::string& device = "NVIDIA H100 80GB HBM3") const {
    write(name, serialise(program(ops, device).profile()));
  }

  /// Makes the record `name` by hand, as of this commit and driver, with a log of steps.
  void write_run_record(const std::string& name, double ms, const std::string& commit,
                        const std::string& driver = "550.54") const {
    write_log(name + "/output.log", ms);
    write(name + "/run.json",
          fmt::format(
              R"({{"laptime_run_record": 1, "status": "pass", "wall_ns": 9000000000, "code": "{0}",
            "command": ["python", "train.py"], "directory": "/", "folder": "/{1}", "gpu": {{"indices": [0]}},
            "environment": {{"commit": "{0}", "gpus": [{{"index": 0, "name": "H100", "driver": "{2}"}}]}}}})",
              commit, name, driver));
  }

  [[nodiscard]] Value history(const std::string& paths) const {
    return printed("laptime history --format json " + paths);
  }

  static Strings first_causes(const Value& report) {
    Strings causes;
    for (const Value& change : items_of(at(report, "changes"))) {
      causes.push_back(column(at(change, "causes"), "cause").at(0));
    }
    return causes;
  }

 private:
  std::mt19937 random_{7};  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<double> normal_;
};

}  // namespace laptime::test
