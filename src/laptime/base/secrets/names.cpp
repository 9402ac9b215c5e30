#include "laptime/base/secrets/names.h"

#include <re2/re2.h>

#include <string>

#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Returns a name's words in lower case, each between underscores, so that a pattern can ask for
/// whole words: "--wandbAPIKey2" becomes "_wandb_api_key_".
std::string normalised_name(std::string_view name) {
  static const RE2 camel_case_boundary("([a-z])([A-Z])", RE2::Latin1);
  static const RE2 after_acronym("([A-Z])([A-Z][a-z])", RE2::Latin1);
  static const RE2 gap("[^a-z]+", RE2::Latin1);
  std::string words(name);
  RE2::GlobalReplace(&words, camel_case_boundary, R"(\1_\2)");
  RE2::GlobalReplace(&words, after_acronym, R"(\1_\2)");
  words = "_" + lower_case(words) + "_";
  RE2::GlobalReplace(&words, gap, "_");
  return words;
}

/// Returns whether the value only says where a secret is or how it is used.
bool describes_a_secret(const std::string& words) {
  static const RE2 pattern(
      "_(file|path|dir|folder|sock|env|var|name|type|mode|method|len|length|size|count|limit|"
      "error|ttl|timeout|expiry|stdin|provider|backend|enabled)_$|"
      "^_(no|use|disable|enable|skip|with|xla)_");
  return RE2::PartialMatch(words, pattern);
}

/// Returns whether "token", "key", "pass" or "pin" has its meaning in machine learning here.
bool is_model_term(const std::string& words) {
  static const RE2 pattern(
      "_(per|max|min|num|n|eos|bos|pad|unk|sep|cls|mask|stop|first|next|last|inter|image|video|"
      "audio|special|start|end|single|multi|placeholder|initializer)_([a-z]+_)?token_|"
      "_token_(budget|dispatcher|padding|drop|ids?|chunk|level|latency|throughput|mean|ratio)_|"
      "_(query|sort|metric|cache|text|label|group|partition|column|input|output|prompt|answer|"
      "json|reward|response|question|image|video|audio|caption|message|content|target|source|"
      "loss|fn|state)s?_keys?_|"
      "_key_(value|dim|proj|layer|norm|padding|cache)_|"
      "_(single|multi|one|two|first|second|forward|backward|fwd|bwd|per|n|num)_pass_|"
      "_(hlo|opt|optimization|compiler|fusion|graph|llvm|mlir)_pass_|"
      "_pass_(config|re|pipeline|at|k|rate|through)_|"
      "_pin_(memory|cpu|cpus|cores|threads)_");
  return RE2::PartialMatch(words, pattern);
}

bool names_a_password(const std::string& words) {
  static const RE2 pattern("(password|passwd|passphrase|passcode)s?_|_(pw|pwd)_|_pin_$");
  return RE2::PartialMatch(words, pattern);
}

}  // namespace

bool is_password_name(std::string_view name) {
  return names_a_password(normalised_name(name));
}

Secrecy secrecy_of(std::string_view name) {
  static const RE2 always("(secret|credential|(api|access|account|private|auth|license)_?key)s?_");
  static const RE2 certain(
      "_(authorization|cookies?|webhook|dsn|jwt|bearer|creds?|connection_string)_|pass_$|^_token_$|"
      "(_hf|_gh|hub|lab|api|auth|access|bot|id|sas|session|refresh|security|wandb)_?tokens?_");
  static const RE2 possible(
      "token_|_(keys?|pat|auth|oauth|sig|signature|hmac|sas|salt|otp|totp|session|sessionid|login|"
      "license|pass)_|(app|master|ssh|signing|encryption|subscription|wandb)key_");
  static const RE2 ordinary_pass("_(by|com|low|high|band|sur)pass_$");
  const std::string words = normalised_name(name);
  // This one takes a boolean, or the token itself.
  if (words.ends_with("_use_auth_token_")) return Secrecy::kPossible;
  if (name == "PWD" || describes_a_secret(words)) return Secrecy::kUnknown;
  if (names_a_password(words) || RE2::PartialMatch(words, always)) return Secrecy::kCertain;
  if (is_model_term(words) || RE2::PartialMatch(words, ordinary_pass)) return Secrecy::kUnknown;
  if (RE2::PartialMatch(words, certain)) return Secrecy::kCertain;
  if (RE2::PartialMatch(words, possible)) return Secrecy::kPossible;
  return Secrecy::kUnknown;
}

bool is_label_name(std::string_view name) {
  static const RE2 pattern(
      "_(model|arch|backbone|dataset|config|recipe|name|hostname|host|project|tag|version|branch|"
      "commit|revision|rev|ref|sha|hash|digest|checksum|md|uuid|devices|checkout|hard|dir|path|"
      "(run|job|exp|experiment|model|build|task|rdzv)_id)_$");
  return RE2::PartialMatch(normalised_name(name), pattern);
}

bool is_setting_name(std::string_view name) {
  static const RE2 pattern(
      "^_(nccl|rccl|gloo|ucx|fi|ompi|omp|mkl|cuda|cudnn|cublas|hip|hsa|xla|jax|nvte|nvshmem)_|"
      "_(precision|dtype|type|format|quant|quantization|backend|impl|algo|algorithm|mode|layout|"
      "ifname|interface|hca|device|gpu|queue|partition|optimizer|scheduler|activation)_$");
  return is_label_name(name) || RE2::PartialMatch(normalised_name(name), pattern);
}

bool is_harmless_header(std::string_view name) {
  static const RE2 pattern(
      "(?i)accept(-.*)?|content-.*|user-agent|host|connection|cache-control|expect|.*-version");
  return RE2::FullMatch(name, pattern);
}

}  // namespace laptime
