#include "laptime/model/trace/kernel_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/data.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {

struct KernelTable::Rule {
  Category category;
  std::shared_ptr<const RE2> pattern;
};

KernelTable::KernelTable() = default;
KernelTable::KernelTable(std::string_view extra) : extra_(extra), user_rules_(parse_rules(extra)) {}
KernelTable::KernelTable(const KernelTable& other) = default;
KernelTable& KernelTable::operator=(const KernelTable& other) = default;
KernelTable::~KernelTable() = default;

std::vector<KernelTable::Rule> KernelTable::parse_rules(std::string_view table) {
  std::vector<Rule> rules;
  RE2::Options options(RE2::Latin1);
  options.set_case_sensitive(false);
  options.set_log_errors(false);
  options.set_never_capture(true);
  int number = 0;
  for (std::string_view line : split(table, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    const std::string text(trim(line.substr(word.size())));
    const auto category = from_name<Category>(lower_case(word));
    if (!category || *category == Category::kIdle) {
      const auto& names = kNames<Category>;
      throw Error(fmt::format("line {}: '{}' is not one of the categories {}", number, word,
                              fmt::join(names.begin(), names.end() - 1, ", ")));
    }
    if (text.empty()) throw Error(fmt::format("line {}: no pattern follows '{}'", number, word));
    auto pattern = std::make_shared<const RE2>(text, options);
    if (!pattern->ok()) throw Error(fmt::format("line {}: {}", number, pattern->error()));
    rules.push_back({*category, std::move(pattern)});
  }
  return rules;
}

Category KernelTable::classify(std::string_view kernel) const {
  static const std::vector<Rule> built_in = parse_rules(data::kernels());
  const std::string function = function_name(kernel);
  const std::string whole = demangled(kernel);
  for (const Rule& rule : user_rules_) {
    if (RE2::PartialMatch(function, *rule.pattern) || RE2::PartialMatch(whole, *rule.pattern)) {
      return rule.category;
    }
  }
  const auto first_match = [&](std::string_view text, bool compute_only) {
    const auto found = std::ranges::find_if(built_in, [&](const Rule& rule) {
      return (!compute_only || tier_of(rule.category) == Tier::kCompute) &&
             RE2::PartialMatch(text, *rule.pattern);
    });
    if (found == built_in.end()) return Category::kOther;
    return found->category;
  };
  const Category qualified = first_match(function, false);
  if (tier_of(qualified) != Tier::kCompute) return qualified;
  // A library of GEMMs has casts and transposes too, so a function counts before its namespace.
  if (const std::size_t scope = function.rfind("::"); scope != std::string::npos) {
    const Category unqualified = first_match(std::string_view(function).substr(scope + 2), true);
    if (unqualified != Category::kOther) return unqualified;
  }
  if (qualified != Category::kOther) return qualified;
  // Generic entry points name their job in a template argument. Compute kernels have arguments
  // such as WarpAllReduce too, so only the function's own name can make it comm or a copy.
  return first_match(whole, true);
}

PagedTable<Category> KernelTable::classify(const Trace& trace) const {
  std::vector<std::optional<Category>> by_name(trace.symbols->strings.size());
  PagedTable<Category> categories(trace.pager());
  for (const Work& work : trace.work) {
    if (work.kind != WorkKind::kKernel) {
      categories.push_back(work.kind == WorkKind::kCopy ? Category::kCopy : Category::kElementwise);
      continue;
    }
    std::optional<Category>& cached = by_name[index_of(work.name)];
    if (!cached) cached = classify(trace.text(work.name));
    const Category named = *cached;
    const bool unknown_collective = named == Category::kOther && work.collective != CollectiveId{};
    const bool compiled_as_comm =
        trace.instruction(work.instruction).operation.category == Category::kComm &&
        named != Category::kCopy;
    categories.push_back(unknown_collective || compiled_as_comm ? Category::kComm : named);
  }
  return categories;
}

}  // namespace laptime
