// The SwiGLU FFN in bf16 over tensor, context and sequence parallelism: ordinary against
// deterministic.
#include <fmt/format.h>

#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/ffn/exactness.h"

namespace laptime::bench {
namespace {

// The usual initialisation of a transformer's weights.
constexpr float kWeightDeviation = 0.02F;
// A row of X has this length, which spreads the gate over the bend of SiLU. With an X as small as
// the weights, the gate would be so near 0 that any activation passed for SiLU.
constexpr float kInputNorm = 64;

Tensor own_part(Device& device, const Tensor& whole, const Block& block) {
  if (block.columns == whole.columns()) return whole.some_rows(block.first_row, block.rows);
  Tensor part = device.tensor(whole.dtype, {block.rows, block.columns});
  device.copy(part.memory.get(), download_block(device, whole, block).data(), part.bytes());
  return part;
}

WorkAmount ffn_work(const FfnSize& size, const Layout& layout, bool trains) {
  const auto tokens = static_cast<double>(size.tokens);
  const auto hidden = static_cast<double>(size.hidden);
  const double weights = 3 * hidden * static_cast<double>(size.units);
  const double weight_copies = weights * layout.context;
  if (!trains) return {tokens, 2 * tokens * weights, 2 * (weight_copies + 2 * tokens * hidden)};
  // The backward pass reads the weights again, and writes their gradients.
  return {tokens, 6 * tokens * weights, 2 * (3 * weight_copies + 4 * tokens * hidden)};
}

/// Inputs: X [M, H], Wg and Wu [I, H], Wd [H, I], and in training dY. Outputs: Y, and in training
/// dX, dWg, dWu and dWd.
Problem pose_ffn(const Setting& setting) {
  Device& device = setting.device;
  const Point& point = setting.point;
  const FfnSize size{point.size("tokens"), point.size("hidden_dim"),
                     point.size("intermediate_dim")};
  const auto ffn = std::make_shared<Ffn>();
  ffn->layout = parse_layout(point.word("layout"));
  ffn->shard = ffn->layout.shard(size, setting.case_ranks.rank());
  ffn->communicators = split_communicator(setting.case_ranks, ffn->layout);

  std::vector<Tensor> own;
  const std::array<Block, 5> whole = Layout().shard(size, 0).inputs();
  std::size_t inputs = kForwardInputs;
  if (has_backward(point)) ++inputs;
  for (std::size_t i = 0; i < inputs; ++i) {
    float deviation = kWeightDeviation;
    if (i == 0) deviation = kInputNorm / std::sqrt(static_cast<float>(size.hidden));
    const Fill fill{setting.seed_of(static_cast<int>(i)), Pattern::kNormal, deviation};
    ffn->whole_inputs.push_back(
        random_tensor(device, DType::kBf16, {whole.at(i).rows, whole.at(i).columns}, fill));
    own.push_back(own_part(device, ffn->whole_inputs[i], ffn->shard.inputs().at(i)));
  }
  ffn->own = ffn_operands(device, std::move(own));
  ffn->expected = ffn_reference(device, ffn->whole_inputs);
  return {ffn->own, ffn_work(size, ffn->layout, has_backward(point)),
          [ffn, &setting](const Call& call) {
            call();
            return check_ffn(setting.case_ranks, ffn->expected, ffn->shard,
                             download_outputs(setting.device, ffn->own));
          },
          [ffn, &setting](const std::string& path) {
            return bind_checked_ffn(setting, ffn, path == "deterministic");
          }};
}

/// A single device is measured whatever --world-sizes says. Layouts of several ranks get only the
/// largest count of tokens, unless --tokens is given.
std::vector<Point> ffn_points(const Operation& operation, const Choices& choices) {
  std::vector<Point> points = cross(operation.axes, choices);
  const std::int64_t max_tokens = points.back().size("tokens");
  for (Point& point : points) {
    point.values.insert(
        point.values.end(),
        {{"dtype", "bf16"}, {"world_size", parse_layout(point.word("layout")).ranks()}});
  }
  std::erase_if(points, [&](const Point& point) {
    return point.size("world_size") > 1 && !choices.lists.contains("tokens") &&
           point.size("tokens") != max_tokens;
  });
  if (!choices.lists.contains("world_size")) return points;
  std::vector<std::int64_t> wanted{1};
  for (const Value& size : choices.values(world_axis())) {
    wanted.push_back(std::llround(size.number().value()));
    if (wanted.back() > 1 && std::ranges::none_of(points, [&](const Point& point) {
          return point.size("world_size") == wanted.back();
        })) {
      throw Error(fmt::format("no layout of ffn has {} ranks; see --layouts", wanted.back()));
    }
  }
  std::erase_if(points, [&](const Point& point) {
    return std::ranges::count(wanted, point.size("world_size")) == 0;
  });
  return points;
}

}  // namespace

Operation ffn_operation() {
  const auto layout = [](std::string_view word) { return Value(parse_layout(word).name()); };
  return {
      "ffn",
      {{"layout",
        "--layouts",
        "The FFN's parallel layouts, as in tp4_cp2_sp",
        layout,
        {"tp1,tp2,tp2_sp,tp4,tp2_cp2,tp2_cp2_sp,tp8,tp4_cp2,tp4_cp2_sp"}},
       {"tokens", "--tokens", "Tokens in the FFN's batch", whole_number(1), {"1,8,32", "", "1,8"}},
       hidden_axis().with({"4096", "512", "64"}),
       {"intermediate_dim",
        "--intermediate-dim",
        "The FFN's inner width",
        whole_number(1),
        {"12288", "1536", "192"}},
       direction_axis()},
      {{"ffn", "ordinary"}, {"ffn", "deterministic"}},
      pose_ffn,
      ffn_points};
}

}  // namespace laptime::bench
