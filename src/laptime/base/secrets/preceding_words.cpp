#include "laptime/base/secrets/preceding_words.h"

#include <re2/re2.h>

#include <array>

namespace laptime {
namespace {

/// A short option, and the programs for which it takes a password.
struct PasswordOption {
  std::string_view option;
  RE2 programs;
};

const std::array<PasswordOption, 4>& password_options() {
  static const std::array<PasswordOption, 4> options{{
      {"-p", R"((.*/)?(login|sshpass|mysql\w*|mariadb|mongo\w*|twine|7z))"},
      {"-a", "(.*/)?(redis-cli|valkey-cli)"},
      {"-P", "(.*/)?(zip|unzip)"},
      {"-b", "(.*/)?curl"},
  }};
  return options;
}

}  // namespace

void PrecedingWords::add(std::string_view word) {
  static const RE2 curl("(.*/)?curl");
  static const RE2 docker("(.*/)?(docker|podman|nerdctl)");
  static const RE2 vllm(R"((.*/)?vllm(\..*)?)");
  static const RE2 wandb("(.*/)?(wandb|swanlab)");
  static const RE2 script_runner("(.*/)?(ssh|watch|pdsh|parallel|tmux|hyperfine)");
  static const RE2 takes_host("ssh|-[wJx]|--nodelist");
  if (word == "set") seen_.set = true;
  if (word == "login") seen_.login = true;
  if (RE2::FullMatch(word, curl)) seen_.curl = true;
  if (RE2::FullMatch(word, docker)) seen_.docker = true;
  if (RE2::FullMatch(word, vllm)) seen_.vllm = true;
  if (RE2::FullMatch(word, wandb)) seen_.wandb = true;
  if (RE2::FullMatch(word, script_runner)) seen_.script_runner = true;

  // Clusters also call a host "login", as in `ssh login srun -p batch`, and that is no program.
  const bool is_host = word == "login" && !empty() && RE2::FullMatch(back(), takes_host);
  for (const auto& [option, programs] : password_options()) {
    if (word == option) ++uses_[option];
    if (!is_host && RE2::FullMatch(word, programs)) password_options_.insert(option);
  }
  if (word.starts_with('-')) last_option_ = word;
  words_.push_back(word);
}

std::string_view PrecedingWords::password_in(std::string_view next) const {
  // In `sshpass -p x ssh -p 22`, only the first -p is sshpass's.
  for (const std::string_view option : password_options_) {
    const auto uses = uses_.find(option);
    if (uses == uses_.end()) {
      if (next.starts_with(option)) return next.substr(option.size());
    } else if (uses->second == 1 && back() == option && !next.starts_with('-')) {
      return next;
    }
  }
  return {};
}

}  // namespace laptime
