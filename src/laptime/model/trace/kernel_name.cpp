#include "laptime/model/trace/kernel_name.h"

#include <cxxabi.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

// Demangling can take time exponential in a name's length, and old demanglers recurse freely.
constexpr std::size_t kMaxMangledLength = 1024;

/// Reads the length-prefixed parts of a mangled name that the demangler does not know.
std::string leading_identifiers(std::string_view mangled) {
  std::vector<std::string> parts;
  if (!consume(mangled, "_ZN")) consume(mangled, "_Z");
  while (true) {
    consume(mangled, "L");  // it marks a static function
    const std::size_t digits = std::min(mangled.find_first_not_of("0123456789"), mangled.size());
    const auto size = parse_number<std::size_t>(mangled.substr(0, digits));
    if (!size || *size > mangled.size() - digits) return join(parts, "::");
    parts.emplace_back(mangled.substr(digits, *size));
    mangled.remove_prefix(digits + *size);
  }
}

/// Returns a declaration up to its parameters, without template arguments.
std::string outside_brackets(std::string_view text) {
  std::string outside;
  int angles = 0;
  int brackets = 0;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (consume(text, "(anonymous namespace)::") && text.empty()) break;
    const char c = text.front();
    if (c == '(' && angles == 0) break;
    if (c == '(') ++brackets;
    if (c == ')') --brackets;
    if (c == '<' && brackets == 0) ++angles;
    if (angles == 0) outside += c;
    if (c == '>' && brackets == 0 && angles > 0) --angles;
  }
  return outside;
}

/// Returns the first word among the template arguments that says what a generic kernel does.
std::string_view descriptive_argument(std::string_view name) {
  std::size_t start = std::min(name.find('<'), name.size());
  while (start < name.size()) {
    std::size_t end = start;
    while (end < name.size() && is_identifier_character(name[end])) ++end;
    const std::string_view word = name.substr(start, end - start);
    const bool wrapper = word.starts_with("gpu_") || word.ends_with("naryFunctor") ||
                         word == "BinaryFunctor" || word == "ReduceOp";
    if (!wrapper && contains_any(word, {"Functor", "functor", "_kernel", "Kernel", "Ops", "_cuda",
                                        "cutlass_", "Fwd", "Bwd", "Gemm"})) {
      return word;
    }
    start = end + 1;
  }
  return {};
}

/// Returns whether a kernel, named in lower case, only prepares or sums the parts of a split-K
/// GEMM. Tensile's helpers lack the layouts of A and B that its GEMMs have, as in "cijk_alik_bljk".
bool is_split_k_helper(std::string_view name) {
  return (name.starts_with("cijk_") && !name.starts_with("cijk_a")) ||
         contains_any(name, {"postgsu", "splitkreduce", "splitk_reduce", "reducesplitk",
                             "epilogue::impl::globalkernel", "stream_k_fixup"});
}

}  // namespace

std::string demangled(std::string_view name) {
  for (const std::string_view suffix : {" [clone .kd]", ".kd"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  std::string text(name);
  if (!name.starts_with("_Z") || name.size() > kMaxMangledLength) return text;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!plain) return text;
  return plain.get();
}

std::string function_name(std::string_view name) {
  std::string text = demangled(name);
  if (text.starts_with("_Z")) {
    std::string identifiers = leading_identifiers(text);
    if (identifiers.empty()) return text;
    return identifiers;
  }
  if (!contains_any(text, {"::", "<", "void "}) && contains(text, " (")) return text;  // not C++
  const std::string function = outside_brackets(text);
  std::string_view words = trim(function);
  if (words.size() < text.size()) words.remove_prefix(words.rfind(' ') + 1);  // the return type
  if (words.empty()) return text;
  return std::string(words);
}

std::string short_kernel_name(std::string_view name) {
  std::string function = function_name(name);
  if (const std::size_t scope = function.rfind("::");
      scope != std::string::npos && scope + 2 < function.size()) {
    function.erase(0, scope + 2);
  }
  if (function.starts_with("Cijk_")) {
    // Tensile spells out every tuning parameter; the layout, types and tile are enough.
    const std::size_t tile = function.find("_MT");
    if (tile != std::string::npos) return function.substr(0, function.find('_', tile + 1));
  }
  const bool generic = function.starts_with("Kernel") || function == "kentry" ||
                       contains_any(function, {"elementwise_kernel", "device_kernel"}) ||
                       function == "reduce_kernel" || function == "multi_tensor_apply_kernel";
  if (!generic) return function;
  const std::string whole = demangled(name);
  std::string argument(descriptive_argument(whole));
  if (argument.starts_with("cutlass_")) return argument;
  if (argument.empty()) return function;
  return function + "<" + argument + ">";
}

bool is_helper_kernel(std::string_view name) {
  const std::string text = lower_case(name);
  return text.starts_with("memset") || is_split_k_helper(text);
}

std::string_view dtype_in_name(std::string_view name) {
  std::string text = lower_case(name);
  // Partial sums are fp32, whatever the type of their GEMM.
  if (is_split_k_helper(text)) return {};
  // vLLM's kernels for every type of cache have this enum among their template arguments.
  static const RE2 cache_enum("fp8kvcachedatatype");
  RE2::GlobalReplace(&text, cache_enum, "");
  return dtype_from_kernel(text);
}

std::optional<double> element_size_in_name(std::string_view name) {
  // PyTorch's kernels that only move elements name just their size: "OpaqueType<2u>".
  constexpr std::string_view kOpaque = "OpaqueType<";
  const std::size_t at = name.find(kOpaque);
  if (at == std::string_view::npos) return dtype_size(dtype_in_name(name));
  const std::string_view size = name.substr(at + kOpaque.size());
  return parse_number<std::uint8_t>(size.substr(0, size.find('u')));
}

}  // namespace laptime
