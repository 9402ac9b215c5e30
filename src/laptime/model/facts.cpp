#include "laptime/model/facts.h"

#include <re2/re2.h>

#include <cmath>
#include <memory>

#include "laptime/base/text.h"
#include "laptime/model/fact_rules.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

struct Spelling {
  const char* pattern;
  const char* name;
  FactRole role;
};

// The first that matches the whole of a name counts.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"workload|benchmark|operator|operation|op|task|scenario|collective", "workload",
     FactRole::kWorkload},
    {"(pretrained_)?model(_id|_name|_path|_name_or_path)?", "model", FactRole::kModel},
    {"model_size|param(eter)?s", "model_size", FactRole::kModel},
    {"data_?set(_name|_config)?", "dataset", FactRole::kDataset},
    {"dataset_(path|file)", "dataset_path", FactRole::kDataset},
    {"shapes?", "shape", FactRole::kShape},
    {"batch(_?size)?|bs", "batch", FactRole::kShape},
    {"global_batch(_size)?|gbs", "global_batch", FactRole::kShape},
    {"(per_(device|gpu)|local)_(train_)?batch(_size)?|(batch(_size)?|bs)_(per_)?(gpu|device)",
     "device_batch", FactRole::kShape},
    {"isl_osl|in(put)?_out(put)?(_len|_length|_tokens)?", "lengths", FactRole::kShape},
    {"guidance(_scale)?|true_cfg_scale", "guidance", FactRole::kShape},
    {"num_(outputs|images|videos)_per_prompt", "outputs", FactRole::kShape},
    {"(seq(uence)?(_?len|_length)?|context_(len|length))(_tokens)?|max_target_length", "seq",
     FactRole::kShape},
    {"(random_)?(input|prompt)_(len|length|tokens)(_tokens)?|isl", "input_tokens",
     FactRole::kShape},
    {"(random_)?(output|gen)_(len|length|tokens)(_tokens)?|osl|max_new_tokens", "output_tokens",
     FactRole::kShape},
    {"(random_)?prefix_(len|tokens)", "prefix_tokens", FactRole::kShape},
    {"prefix_groups", "prefix_groups", FactRole::kShape},
    {"(num_)?turns", "turns", FactRole::kShape},
    {"vocab(_size)?", "vocab", FactRole::kShape},
    {"(image_|message_)?size|resolution", "size", FactRole::kShape},
    {"width", "width", FactRole::kShape},
    {"height", "height", FactRole::kShape},
    {"(num_)?frames", "frames", FactRole::kShape},
    {"(num_)?(inference|denoising|sampling)_steps", "inference_steps", FactRole::kShape},
    {"precision|(compute_|torch_|weights?_|activations_)?dtype|data_?type|mixed_precision",
     "precision", FactRole::kPrecision},
    {"quant(ization|isation)?|torchao_config", "quantization", FactRole::kPrecision},
    {"kv_cache_dtype", "kv_cache_dtype", FactRole::kPrecision},
    {"cache_backend|step_cach(e|ing)", "step_cache", FactRole::kShortcut},
    {"speculative_(algorithm|config|decoding|model)|speculation", "speculation",
     FactRole::kShortcut},
    {"((active|num|n|no|total|number|nr)_)?(of_)?(gpus|devices|chips|accelerators|cards)|(gpu|"
     "device|chip)_count|"
     "num_gpu|gpus_used|gpu_s|ngpus?|world_size",
     "devices", FactRole::kDevices},
    {"(gpu|device|accelerator|chip)(_name|_type|_model)?|hardware|hw", "device", FactRole::kDevice},
    {"((num|n|of|number_of)_)?(nodes|hosts)|nnodes", "nodes", FactRole::kLayout},
    {"(gpus|devices|chips|nproc)_(per_)?(node|host)", "node_devices", FactRole::kLayout},
    {"hsdp_shard_size", "hsdp", FactRole::kLayout},
    {"burstiness", "burstiness", FactRole::kLoad},
    {"engine|framework|server|runtime|backend", "engine", FactRole::kEngine},
    {"tp(_size|_degree)?|tensor_parallel(ism|_size)?", "tp", FactRole::kLayout},
    {"pp(_size|_degree)?|pipeline_parallel(ism|_size)?", "pp", FactRole::kLayout},
    {"dp(_size|_degree)?|data_parallel(ism|_size)?", "dp", FactRole::kLayout},
    {"cp(_size|_degree)?|context_parallel(ism|_size)?", "cp", FactRole::kLayout},
    {"ep(_size|_degree)?|expert_parallel(ism|_size)?", "ep", FactRole::kLayout},
    {"usp|ulysses(_degree)?", "ulysses", FactRole::kLayout},
    {"ring(_degree)?", "ring", FactRole::kLayout},
    {"cfg_parallel(_size)?", "cfg", FactRole::kLayout},
    {"vae(_patch)?_parallel(ism|_size)?", "vae", FactRole::kLayout},
    {"(parallel_)?layout|topology(_config)?|parallelism|((ulysses|ring|tp|pp|dp|cp|ep)_)+(ulysses|"
     "ring|tp|pp|dp|cp|ep)",
     "layout", FactRole::kLayout},
    {"(max_)?concurrency|conc|(concurrent_)?users", "concurrency", FactRole::kLoad},
    {"request_rate|arrival_rate", "request_rate", FactRole::kLoad},
    {"think_time_ms", "think_time_ms", FactRole::kLoad},
    {"num_prompts", "num_prompts", FactRole::kLoad},
});

/// Sets the count of devices and their name, as far as text such as "8x H100" or "H100 x8" gives
/// them.
void set_devices(Facts& facts, const std::string& value, Fact marks) {
  static const RE2 count_first(
      R"((?i)(\d+)(?:\.0)?(?: *(?:x|×|\*) *(.*)| +(?:gpus?|devices?|chips?|(\D.*)))?)");
  static const RE2 count_last(R"((?i)(.+?)(?: +x|\s*×|\s*\*) *(\d+))");
  static const RE2 by_node(R"((?i)(\d{1,4}) *(?:nodes? *)?(?:x|×|\*) *(\d{1,2})((?:[ x*]|×).*)?)");
  std::string count;
  std::string name;
  std::string spaced;
  if (int nodes = 0, each = 0; RE2::FullMatch(value, by_node, &nodes, &each, &name)) {
    set_devices(facts, std::to_string(nodes * each) + name, marks);  // "2x8", "2x8xH100"
    return;
  }
  if (!RE2::FullMatch(value, count_first, &count, &name, &spaced) &&
      !RE2::FullMatch(value, count_last, &name, &count)) {
    name = value;
  }
  if (marks.role == FactRole::kDevice && count.size() == 4 && value.starts_with(count) &&
      !contains(lower_case(value.substr(4, 2)), "x")) {
    count = spaced = "";  // "4090" is a name, and no count
    name = value;
  }
  const auto set = [&](const char* fact, FactRole role, const std::string& text) {
    marks.role = role;
    marks.value = text;
    if (!text.empty()) facts[fact] = marks;
  };
  set("devices", FactRole::kDevices, count);
  set("device", FactRole::kDevice, name + spaced);
}

}  // namespace

std::string snake_case(std::string_view text) {
  static const RE2 humps("([a-z]{2})([A-Z])");
  static const RE2 gaps("[^a-z0-9\\x80-\\xff]+", RE2::Latin1);
  std::string name(text);
  RE2::GlobalReplace(&name, humps, R"(\1_\2)");
  name = lower_case(name);
  RE2::GlobalReplace(&name, gaps, "_");
  if (name.ends_with('_')) name.pop_back();
  return name.starts_with('_') ? name.substr(1) : name;
}

FactName fact_name(std::string_view spelling) {
  static const auto patterns = [] {
    std::vector<std::unique_ptr<RE2>> all;
    all.reserve(kSpellings.size());
    for (const Spelling& known : kSpellings) all.push_back(std::make_unique<RE2>(known.pattern));
    return all;
  }();
  const std::string name = snake_case(spelling);
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if (RE2::FullMatch(name, *patterns[i])) return {kSpellings[i].name, kSpellings[i].role};
  }
  if (name.starts_with("shape_")) return {name.substr(6), FactRole::kShape};
  return {std::string(spelling), FactRole::kSetting};
}

void set_fact(Facts& facts, std::string_view spelling, std::string_view value, const Fact& marks) {
  const auto [name, role] = fact_name(spelling);
  Fact fact = marks;
  fact.role = role;
  fact.value = role == FactRole::kPrecision ? stated_dtype(trim(value)) : trim(value);
  if (fact.value.empty()) return;
  if (role == FactRole::kDevice || role == FactRole::kDevices) {
    set_devices(facts, fact.value, fact);
    return;
  }
  if (role == FactRole::kShape) {
    RE2::GlobalReplace(&fact.value, R"((\d) *(?:x|X|×|\*) *)", R"(\1x)");
  }
  if (const double tolerance = rule_for(name).tolerance; tolerance > 0) {
    if (!fact.amount) fact.amount = parse_number<double>(fact.value);
    fact.tolerance = tolerance;
  }
  facts[name] = std::move(fact);
}

bool is_same(const Fact& a, const Fact& b) {
  if (a.amount && b.amount) {
    return std::abs(*a.amount - *b.amount) <=
           std::max(a.tolerance, b.tolerance) * std::max(*a.amount, *b.amount);
  }
  const std::optional<double> number = parse_number<double>(a.value);
  if (a.value == b.value || (number && number == parse_number<double>(b.value))) return true;
  return a.role != FactRole::kSetting && lower_case(a.value) == lower_case(b.value);
}

std::optional<double> devices_of_layout(const Facts& facts) {
  static const RE2 degree(R"(([a-z]+)[-_=: ]*(\d+))");
  static const RE2 factor("tp|pp|dp|cp|ulysses|usp|ring|cfg|fsdp");
  std::map<std::string, double> degrees;
  for (const auto& [name, fact] : facts) {
    if (fact.role != FactRole::kLayout || name == "nodes" || name == "node_devices" ||
        name == "hsdp") {
      continue;
    }
    const std::string text =
        lower_case(parse_number<int>(fact.value) ? name + fact.value : fact.value);
    std::string kind;
    double size = 0;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, degree, &kind, &size);) {
      if (kind == "vae" || kind == "ep") continue;  // which reuse the others' ranks
      if (!RE2::FullMatch(kind, factor) || size < 1) return std::nullopt;
      degrees[kind] = size;
    }
  }
  double product = 1;
  for (const auto& entry : degrees) product *= entry.second;
  const double sharded = number_in(facts, "hsdp").value_or(0);  // over the same ranks
  if (degrees.empty() && sharded == 0) return std::nullopt;
  return std::max(product, sharded);
}

std::optional<double> number_in(const Facts& facts, const std::string& name) {
  if (!facts.contains(name)) return std::nullopt;
  const std::optional<double> number = parse_number<double>(facts.at(name).value);
  if (!number || !std::isfinite(*number) || *number <= 0) return std::nullopt;
  return number;
}

std::optional<double> devices_in(const Facts& facts) {
  if (const auto stated = number_in(facts, "devices")) return stated;
  const std::optional<double> nodes = number_in(facts, "nodes");
  const std::optional<double> each = number_in(facts, "node_devices");
  if (each) return *each * nodes.value_or(1);
  if (nodes > 1) return std::nullopt;
  return devices_of_layout(facts);
}

}  // namespace laptime
