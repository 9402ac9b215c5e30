// Builds small XPlanes and HLO programs, so that a test's right answer is plain from its text.
#pragma once

#include <map>
#include <variant>

#include "laptime/model/job.h"

namespace laptime::test {

/// These encode one field of a protobuf message.
std::string proto(int tag, std::int64_t number);
std::string proto(int tag, const std::string& bytes);

class HloBuilder {
 public:
  /// `shape` is "f32[8,4]" or "bf16[2]". `more` is further fields of the instruction.
  HloBuilder& op(const std::string& name, const std::string& opcode, const std::string& shape,
                 const std::vector<std::string>& operands = {}, const std::string& more = "");
  /// Adds a fusion of one op, which is named after it.
  HloBuilder& fusion(const std::string& name, const std::string& opcode, const std::string& shape);
  /// Adds a cuBLAS call for (m, k) by (k, n).
  HloBuilder& gemm(const std::string& name, int m, int n, int k, const std::string& path = "");

  /// The ops run in the order in which they were added.
  [[nodiscard]] std::string bytes() const;

 private:
  std::string fused_;
  std::string entry_;
  std::map<std::string, std::int64_t> ids_;
};

class XSpaceBuilder {
 public:
  using Stats = std::map<std::string, std::variant<std::int64_t, std::string>>;

  /// Later events are on this line.
  XSpaceBuilder& line(const std::string& plane, const std::string& name);
  XSpaceBuilder& event(const std::string& name, Nanos start, Nanos duration,
                       const Stats& stats = {});
  XSpaceBuilder& program(const HloBuilder& module, int id = 7);

  [[nodiscard]] std::string bytes() const;
  [[nodiscard]] Job job() const;

 private:
  struct Plane {
    std::vector<std::string> lines;
    std::string tables;
    std::int64_t ids = 0;
  };

  static std::string stat(Plane& plane, const std::string& name, const std::string& value);

  std::map<std::string, Plane> planes_;
  std::string current_;
};

}  // namespace laptime::test
