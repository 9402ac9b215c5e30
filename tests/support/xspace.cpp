#include "support/xspace.h"

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/text.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

// Fields are written by their numbers in XLA's hlo.proto and xplane.proto.

constexpr std::int64_t kEntry = 1000;  // the id of the entry computation

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number > 127; number >>= 7U) bytes += static_cast<char>(number | 128U);
  return bytes + static_cast<char>(number);
}

std::string shape_proto(std::string_view text) {
  std::string bytes = proto(2, text.starts_with("bf16") ? 16 : 11);
  text = text.substr(text.find('[') + 1);
  for (const std::string_view size : split(text.substr(0, text.size() - 1), ',')) {
    bytes += proto(3, *parse_number<std::int64_t>(size));
  }
  return bytes;
}

std::string instruction(std::int64_t id, const std::string& name, const std::string& opcode,
                        const std::string& shape, const std::string& more) {
  return proto(
      2, proto(1, name) + proto(2, opcode) + proto(3, shape_proto(shape)) + proto(35, id) + more);
}

std::string map_entry(std::int64_t id, const std::string& name, const std::string& more = "") {
  return proto(1, id) + proto(2, proto(1, id) + proto(2, name) + more);
}

}  // namespace

std::string proto(int tag, std::int64_t number) {
  return varint(static_cast<std::uint64_t>(tag) * 8) + varint(static_cast<std::uint64_t>(number));
}

std::string proto(int tag, const std::string& bytes) {
  return varint(static_cast<std::uint64_t>(tag) * 8 + 2) + varint(bytes.size()) + bytes;
}

HloBuilder& HloBuilder::op(const std::string& name, const std::string& opcode,
                           const std::string& shape, const std::vector<std::string>& operands,
                           const std::string& more) {
  std::string fields = more;
  for (const std::string& operand : operands) fields += proto(36, ids_.at(operand));
  const std::int64_t id = std::ssize(ids_) + 1;
  ids_[name] = id;
  entry_ += instruction(id, name, opcode, shape, fields);
  return *this;
}

HloBuilder& HloBuilder::fusion(const std::string& name, const std::string& opcode,
                               const std::string& shape) {
  const std::int64_t id = std::ssize(ids_) + 1;
  fused_ += proto(3, instruction(1, name + "_input", "parameter", shape, "") +
                         instruction(2, name + "_root", opcode, shape, proto(36, 1)) +
                         proto(5, id) + proto(6, 2));
  return op(name, "fusion", shape, {}, proto(38, id));
}

HloBuilder& HloBuilder::gemm(const std::string& name, int m, int n, int k,
                             const std::string& path) {
  const auto matrix = [](int rows, int columns) {
    return "bf16[" + std::to_string(rows) + "," + std::to_string(columns) + "]";
  };
  const std::string config =
      R"({"lhs_contracting_dimensions":["1"],"rhs_contracting_dimensions":["0"]})";
  return op(name + "_a", "parameter", matrix(m, k))
      .op(name + "_b", "parameter", matrix(k, n))
      .op(name, "custom-call", matrix(m, n), {name + "_a", name + "_b"},
          proto(28, "__cublas$gemm") + proto(43, config) + proto(7, proto(2, path)));
}

std::string HloBuilder::bytes() const {
  std::string order;
  for (std::int64_t id = 1; id <= std::ssize(ids_); ++id) order += proto(1, id);
  return proto(1, fused_ + proto(3, entry_ + proto(5, kEntry)) + proto(6, kEntry) +
                      proto(7, proto(1, proto(1, kEntry) + proto(2, order))));
}

XSpaceBuilder& XSpaceBuilder::line(const std::string& plane, const std::string& name) {
  current_ = plane;
  std::vector<std::string>& lines = planes_[plane].lines;
  lines.push_back(proto(1, std::ssize(lines)) + proto(2, name) + proto(3, 1000));
  return *this;
}

std::string XSpaceBuilder::stat(Plane& plane, const std::string& name, const std::string& value) {
  plane.tables += proto(5, map_entry(++plane.ids, name));
  return proto(1, plane.ids) + value;
}

XSpaceBuilder& XSpaceBuilder::event(const std::string& name, Nanos start, Nanos duration,
                                    const Stats& stats) {
  Plane& plane = planes_.at(current_);
  plane.tables += proto(4, map_entry(++plane.ids, name));
  std::string fields =
      proto(1, plane.ids) + proto(2, start.count() * 1000) + proto(3, duration.count() * 1000);
  for (const auto& [key, value] : stats) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      fields += proto(4, stat(plane, key, proto(5, *text)));
    } else {
      fields += proto(4, stat(plane, key, proto(4, std::get<std::int64_t>(value))));
    }
  }
  plane.lines.back() += proto(4, fields);
  return *this;
}

XSpaceBuilder& XSpaceBuilder::program(const HloBuilder& module, int id) {
  Plane& plane = planes_["/host:metadata"];
  const std::string holder = proto(5, stat(plane, "Hlo Proto", proto(6, module.bytes())));
  plane.tables += proto(4, map_entry(++plane.ids, "jit_step(" + std::to_string(id) + ")", holder));
  return *this;
}

std::string XSpaceBuilder::bytes() const {
  std::string space;
  for (const auto& [name, plane] : planes_) {
    std::string fields = proto(2, name);
    for (const std::string& line : plane.lines) fields += proto(3, line);
    space += proto(1, fields + plane.tables);
  }
  return space;
}

Job XSpaceBuilder::job() const {
  return make_job("xspace", profile_from_text(bytes()));
}

}  // namespace laptime::test
