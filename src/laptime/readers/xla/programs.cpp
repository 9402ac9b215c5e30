#include "laptime/readers/xla/programs.h"

#include "laptime/base/text.h"
#include "laptime/readers/hlo/path.h"

namespace laptime::xla {
namespace {

std::string_view path_of(const Event& event) {
  const std::string_view path = event.text(Stat::kPath);
  if (contains(path, "/")) return path;
  return event.text(Stat::kFrameworkOp);
}

/// Classifies a TPU's fusion without its program. The TPU's own `category` is then the only sign of
/// what the fusion holds.
void classify_fusion(std::string_view category, const hlo::Computation& text,
                     Operation& operation) {
  const hlo::Op& op = text.ops[text.root];
  operation.operation = hlo::without_number(op.name);
  if (const std::string_view collective = hlo::collective_of(category); !collective.empty()) {
    operation = {{Category::kComm, std::string(collective)}};
  } else if (category.starts_with("convolution")) {
    if (contains(op.path, "conv_general")) {
      operation.category = Category::kConvolution;
      operation.operation = "convolution";
    } else {
      operation.category = Category::kGemm;
      operation.operation = "mm";
    }
    // The shapes are then those of the result and the operands, and not B, M, N and K.
    for (std::size_t i = 0; i < 2; ++i) {
      if (const hlo::Array* input = text.input(op, i)) operation.shapes.push_back(input->dims);
    }
  } else if (contains(op.name, "reduce")) {
    operation.category = Category::kReduction;
  } else if (contains_any(category, {"loop fusion", "formatting", "slice"})) {
    operation.category = Category::kElementwise;
  }
}

}  // namespace

OpMeaning Programs::from_stats(const Event& event, std::string_view op) {
  // Without HLO text, all that is known is the op's name, which begins with its opcode.
  const hlo::Computation name_only{{{op, hlo::without_number(op)}}};
  hlo::Storage storage;
  const std::optional<hlo::Computation> parsed = hlo::parse_op_text(event.name, storage);
  const bool has_text = parsed.has_value();
  hlo::Computation text = parsed.value_or(name_only);
  hlo::Op& own = text.ops[text.root];
  own.path = path_of(event);
  own.source = event.text(Stat::kSource);
  hlo::Description description = hlo::describe({}, {&text, &own});
  Operation& operation = description.operation;
  if (has_text && own.is_any({"fusion", "convolution"})) {
    classify_fusion(event.text(Stat::kCategory), text, operation);
  } else if (!has_text && tier_of(operation.category) == Tier::kCompute) {
    operation = {};  // the kernel's name will say more than the op's
    if (own.path.empty() && !own.is_control_flow()) return {};
  }
  return add_op(description, own, Phase::kUnknown, symbols_);
}

void Programs::add_tpu_stats(const Event& event, std::string_view op, OpMeaning& meaning) {
  if (meaning.instruction == InstructionId{}) return;
  Cost& cost = symbols_.instructions[index_of(meaning.instruction)].operation.cost;
  const std::string_view name = hlo::without_number(op);
  if (name.ends_with("-start") || name.ends_with("-done") || meaning.control_flow) {
    // Such an event does not last as long as its work, so a rate computed from it would be wrong.
    cost = {};
    if (meaning.collective == CollectiveId{}) return;
    Collective collective = symbols_.collectives[meaning.collective][0];
    collective.elements_in = -1;
    collective.elements_out = -1;
    meaning.collective = symbols_.collectives.intern({&collective, 1});
    return;
  }
  const std::int64_t flops = event.number(Stat::kFlops).value_or(0);
  const std::int64_t bytes = event.number(Stat::kBytes).value_or(0);
  if (!cost.flops && flops > 0) cost.flops = static_cast<double>(flops);
  if (bytes > 0) cost.bytes = static_cast<double>(bytes);
}

const Programs::FoundOp& Programs::find(const Event& event, std::string_view op, bool on_tpu) {
  const std::int64_t program_id = event.number(Stat::kProgram).value_or(-1);
  key_.assign(reinterpret_cast<const char*>(&program_id), sizeof program_id);
  key_.append(event.text(Stat::kHloModule)).append(1, '\0').append(on_tpu ? event.name : op);
  const std::size_t id = index_of(keys_.intern(key_));
  if (id < found_.size()) return found_[id];
  FoundOp found{.id = static_cast<std::uint32_t>(id)};
  OpMeaning& meaning = found;
  const std::optional<ProgramId> program =
      cache_.find(event.number(Stat::kProgram), event.text(Stat::kHloModule));
  std::optional<OpMeaning> known;
  if (program) known = cache_[*program].meaning(op);
  if (known) {
    meaning = *known;
  } else if (!op.starts_with("command_buffer")) {
    meaning = from_stats(event, op);
  } else if (!program && cache_.can_read()) {
    missing_.emplace(program_id, event.text(Stat::kHloModule));
  }
  if (!known || known->control_flow) found.graph_of = program;
  if (on_tpu) add_tpu_stats(event, op, meaning);
  return found_.emplace_back(found);
}

}  // namespace laptime::xla
