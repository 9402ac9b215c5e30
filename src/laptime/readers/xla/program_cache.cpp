#include "laptime/readers/xla/program_cache.h"

#include "laptime/base/error.h"

namespace laptime::xla {
namespace {

// A job takes turns among a few large programs, such as one to train and one to evaluate.
constexpr std::size_t kLargestProgramsKept = 4;
// A program that is wanted this often stays, so that no order of events takes quadratic time.
constexpr int kMaxParses = 4;

}  // namespace

bool ProgramCache::parse(Known& known) {
  std::optional<hlo::Module> module = read_module_(known.key.first, known.key.second);
  if (!module) return false;
  known.parsed = std::make_unique<Program>(std::move(*module), known.meanings, symbols_);
  if (++known.parses == kMaxParses) return true;
  droppable_.push_back(&known);
  droppable_ops_ += known.parsed->op_count();
  largest_ops_ = std::max(largest_ops_, known.parsed->op_count());
  for (; droppable_ops_ > kMaxOps + kLargestProgramsKept * largest_ops_; droppable_.pop_front()) {
    droppable_ops_ -= droppable_.front()->parsed->op_count();
    droppable_.front()->parsed.reset();
  }
  return true;
}

std::optional<ProgramId> ProgramCache::find(std::optional<std::int64_t> id, std::string_view name) {
  const auto [found, is_new] = ids_.try_emplace({id, std::string(name)});
  if (is_new && can_read() && parse(known_.emplace_back(Known{found->first}))) {
    found->second = static_cast<ProgramId>(known_.size() - 1);
  }
  return found->second;
}

Program& ProgramCache::operator[](ProgramId program) {
  Known& known = known_[index_of(program)];
  if (!known.parsed && !parse(known)) throw Error("changed while it was being read");
  return *known.parsed;
}

}  // namespace laptime::xla
