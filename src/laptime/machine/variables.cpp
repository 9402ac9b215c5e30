#include "laptime/machine/variables.h"

#include <re2/re2.h>
#include <unistd.h>

#include "laptime/base/text.h"

namespace laptime {

Variables own_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::optional<std::string> value_in(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? std::nullopt : std::optional(found->second);
}

Variables changed(Variables variables, const VariableChanges& changes) {
  for (const auto& [name, value] : changes) {
    variables.erase(name);
    if (value) variables.emplace(name, *value);
  }
  return variables;
}

bool affects_speed(std::string_view name) {
  static const RE2 families(
      "(NCCL|RCCL|GLOO|HIP|GPU|AMD|HSA|ROCR|ROCM|MIOPEN|HIPBLASLT|ROCBLAS|TENSILE|CUDA|CUBLAS|"
      "CUBLASLT|CUDNN|NVIDIA|VLLM|PYTORCH|TORCH|TORCHINDUCTOR|TORCHDYNAMO|TRITON|AMDGCN|XLA|JAX|TF|"
      "TPU|LIBTPU|SGLANG|SGL|AITER|TRTLLM|NVSHMEM|OMP|KMP|GOMP|MKL|OPENBLAS|ONEDNN|DNNL|UCX|FI|"
      "NVTE|DIFFUSION|"
      R"(FLASHINFER|MALLOC|OMPI_MCA)_\w+|LD_PRELOAD|LD_LIBRARY_PATH|PYTHON_GIL|PYTHONOPTIMIZE)");
  // Container images' labels, and Terraform's.
  static const RE2 unrelated(R"((NVIDIA_(REQUIRE|BUILD|PRODUCT)|TF_(VAR|CLI|TOKEN))_\w+)");
  return RE2::FullMatch(name, families) && !RE2::FullMatch(name, unrelated);
}

bool must_agree_in_repeats(std::string_view name) {
  return affects_speed(name) && !name.ends_with("_VISIBLE_DEVICES");
}

bool is_switch(std::string_view name, std::string_view value) {
  static const RE2 harmless(R"((?i)-?\d{1,6}(\.\d{1,6})?|true|false|on|off|yes|no|auto|none)");
  static const RE2 of_sessions(
      R"(SHLVL|COLUMNS|LINES|OPTIND|(SLURM|SLURMD|XDG|SSH|SUDO|TMUX|CONDA|LAPTIME|KUBERNETES)_\w+|)"
      R"(\w*(PID|PORT|_ID|UID|PIN|_CODE|OTP)|[^A-Za-z_].*|.*\W.*)");
  return RE2::FullMatch(value, harmless) && !RE2::FullMatch(name, of_sessions) &&
         redact(name, std::string(value)) == value;
}

bool is_secret_name(std::string_view name) {
  static const RE2 secret(
      "(?i)(^|[-_.])((api|access|secret|private)?key|(api|access|secret|private)[-_]?keys|(db|sql)_"
      "pwd|(auth|access|api|hf|gh)?token|secrets?|pass|[a-z]*password|passwd|passphrase|pat|"
      "credentials?|auth|authorization|cookie|signature|webhook|dsn)($|[-_.])");
  static const RE2 of_models(
      "(?i)(per|eos|bos|pad|stop|first|next|image)[-_]token|token[-_](len|budget|count|limit|"
      "dispatcher|padding|drop|ids?|chunk)|(query|sort|metric|cache|text|label|group|partition|"
      "column)[-_]key|key[-_](value|len|dim|size)|(single|multi|two|forward|backward|hlo)[-_]pass|"
      "pass[-_](config|re|pipeline)|^-*xla_");
  return RE2::PartialMatch(name, secret) && !RE2::PartialMatch(name, of_models);
}

namespace {

/// It can hide nothing, whatever its name.
bool is_trivial(std::string_view value) {
  static const RE2 trivial(R"((?i)|-?\d{1,3}|true|false|on|off|yes|no|auto|none)");
  return RE2::FullMatch(value, trivial);
}

}  // namespace

std::string redact(std::string text) {
  static const RE2 in_url(R"((://)[^/@\s]+@)", RE2::Latin1);
  static const RE2 bearer(
      R"((?i)\b(bearer |authorization: *\w+ |(?:api|auth)[\w-]*-(?:key|token): *)[\w.~+/=-]{8,})",
      RE2::Latin1);
  static const RE2 known(R"(\b(hf_[A-Za-z0-9]{20,}|gh[pousr]_\w{20,}|github_pat_\w+|sk-[\w-]{16,}|)"
                         R"(AKIA[A-Z0-9]{16}|xox[a-z]-[\w-]+|nvapi-[\w-]+|glpat-[\w-]+))",
                         RE2::Latin1);
  static const RE2 assigned(R"re(([\w.-]+)(?:=|["']: *["'])["']?|(?:^|\s)(--?[\w.-]+) +["']?)re",
                            RE2::Latin1);
  const std::string mark(kRedacted);
  RE2::GlobalReplace(&text, in_url, "\\1" + mark + "@");
  RE2::GlobalReplace(&text, bearer, "\\1" + mark);
  RE2::GlobalReplace(&text, known, mark);
  std::string name;
  std::string option;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, assigned, &name, &option);) {
    if (!is_secret_name(name + option)) continue;
    const std::size_t start = text.size() - rest.size();
    const std::size_t end = std::min(text.find_first_of(" \t\n&;\"'", start), text.size());
    if (is_trivial(text.substr(start, end - start)) || text[start] == '$') continue;
    text.replace(start, end - start, mark);
    rest = re2::StringPiece(text).substr(start + mark.size());
  }
  return text;
}

std::string redact(std::string_view name, const std::string& value) {
  return is_secret_name(name) && !is_trivial(value) ? std::string(kRedacted) : redact(value);
}

std::vector<std::string> redact(std::vector<std::string> command) {
  static const RE2 assignment(R"((?s)([\w.-]+)=(.*))", RE2::Latin1);
  bool after_secret = false;
  for (std::string& word : command) {
    const bool is_value = after_secret && !word.starts_with("--") && !is_trivial(word);
    after_secret = word.starts_with('-') && !contains(word, "=") && is_secret_name(word);
    std::string name;
    if (std::string value; !is_value && RE2::FullMatch(word, assignment, &name, &value)) {
      word = name + "=" + redact(name, value);
    } else {
      word = is_value ? std::string(kRedacted) : redact(word);
    }
  }
  return command;
}

std::string without(std::string text, const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets) {
    for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos;
         at += kRedacted.size()) {
      text.replace(at, secret.size(), kRedacted);
    }
  }
  return text;
}

std::vector<std::string> hidden_parts(std::string_view text, std::string_view redacted) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; (at = redacted.find(kRedacted)) < text.size();) {
    text.remove_prefix(at);
    redacted.remove_prefix(at + kRedacted.size());
    const std::string_view next = redacted.substr(0, redacted.find(kRedacted));
    parts.emplace_back(text.substr(0, next.empty() ? text.size() : text.find(next, 1)));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

Variables speed_variables(const Variables& variables) {
  Variables kept;
  for (const auto& [name, value] : variables) {
    if (affects_speed(name)) kept.emplace(name, redact(name, value));
  }
  return kept;
}

}  // namespace laptime
