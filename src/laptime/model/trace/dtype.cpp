#include "laptime/model/trace/dtype.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "laptime/base/check.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Maps each spelling in one column of the table to the name of its type.
class SpellingIndex {
 public:
  explicit SpellingIndex(std::string_view DtypeInfo::*column) {
    for (const DtypeInfo& info : kDtypes) {
      if ((info.*column).empty()) continue;
      for (const std::string_view spelling : split(info.*column, '|')) {
        const bool is_unique = names_.emplace(spelling, info.name).second;
        CHECK(is_unique);
      }
    }
  }

  [[nodiscard]] std::string_view name_for(std::string_view spelling) const {
    const auto found = names_.find(spelling);
    if (found == names_.end()) return spelling;
    return found->second;
  }

 private:
  std::unordered_map<std::string_view, std::string_view> names_;
};

struct KernelPattern {
  const DtypeInfo* info;
  std::unique_ptr<RE2> pattern;
};

/// Returns the table's patterns for kernel names, with the highest priority first.
std::vector<KernelPattern> compile_kernel_patterns() {
  std::vector<KernelPattern> patterns;
  for (const DtypeInfo& info : kDtypes) {
    if (info.in_kernel.empty()) continue;
    patterns.push_back({&info, std::make_unique<RE2>(info.in_kernel, RE2::Latin1)});
    CHECK(patterns.back().pattern->ok());
  }
  std::ranges::stable_sort(patterns, std::greater(),
                           [](const KernelPattern& one) { return one.info->kernel_priority; });
  return patterns;
}

void add_distinct(std::vector<std::string>& names, std::string_view name) {
  if (std::ranges::count(names, name) == 0) names.emplace_back(name);
}

}  // namespace

std::string_view dtype_from_pytorch(std::string_view spelling) {
  static const SpellingIndex index(&DtypeInfo::pytorch);
  consume(spelling, "struct ");
  consume(spelling, "c10::");
  return index.name_for(spelling);
}

std::string_view dtype_from_xla(std::string_view spelling) {
  static const SpellingIndex index(&DtypeInfo::xla);
  return index.name_for(spelling);
}

std::string stated_dtype(std::string_view words) {
  static const SpellingIndex index(&DtypeInfo::typed);
  static const RE2 in_module(R"(^(?:[a-z_]+\.)+([a-z]\w+)$)");
  std::string name = lower_case(words);
  RE2::Replace(&name, in_module, "\\1");
  return std::string(index.name_for(name));
}

std::string stated_peak_dtype(std::string_view words) {
  std::string name = stated_dtype(words);
  std::string_view rest = name;
  if (!consume(rest, "float")) return name;
  const std::string_view bits = rest.substr(0, rest.find('_'));
  return std::string("fp").append(bits);
}

std::string_view dtype_from_kernel(std::string_view lower_case_name) {
  static const std::vector<KernelPattern> patterns = compile_kernel_patterns();
  for (const auto& [info, pattern] : patterns) {
    if (RE2::PartialMatch(lower_case_name, *pattern)) return info->name;
  }
  return {};
}

std::optional<double> dtype_size(std::string_view dtype) {
  const std::optional<DtypeInfo> info = find_dtype(dtype);
  if (!info || info->size == 0) return std::nullopt;
  return info->size;
}

bool is_floating_point(std::string_view dtype) {
  const std::optional<DtypeInfo> info = find_dtype(dtype);
  return info && info->kind == DtypeKind::kFloat;
}

std::string_view peak_key(std::string_view dtype) {
  for (const DtypeInfo& info : kDtypes) {
    if (info.peak.empty() || info.peak == info.name) continue;
    // Such a key names a family, and people type variants that the table lacks: "fp8_e4m3fn".
    if (dtype == info.name || dtype.starts_with(info.peak)) return info.peak;
  }
  return dtype;
}

std::vector<std::string> peak_keys() {
  std::vector<std::string> keys;
  for (const DtypeInfo& info : kDtypes) {
    if (!info.peak.empty()) add_distinct(keys, info.peak);
  }
  return keys;
}

std::vector<std::string> precision_names() {
  std::vector<std::string> names;
  for (const DtypeInfo& info : kDtypes) {
    if (info.kind != DtypeKind::kOther) add_distinct(names, peak_key(info.name));
  }
  return names;
}

std::optional<std::int64_t> element_count(std::span<const std::int64_t> dims) {
  std::int64_t count = 1;
  for (const std::int64_t size : dims) {
    if (__builtin_mul_overflow(count, size, &count)) return std::nullopt;
  }
  return count;
}

}  // namespace laptime
