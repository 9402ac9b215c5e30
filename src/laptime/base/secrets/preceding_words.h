// What the earlier words of a command say about its next word.
//
// Each word is examined once, as it is added. A search of all the earlier words for every new one
// would take quadratic time, and a whole file on one line can pass for a command.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string_view>
#include <vector>

namespace laptime {

class PrecedingWords {
 public:
  /// Which of the words and programs that matter to a secret have occurred.
  struct Seen {
    bool set = false;
    bool login = false;
    bool curl = false;
    bool docker = false;  ///< Or a program with the same options, such as podman.
    bool vllm = false;
    bool wandb = false;          ///< Or another whose `login` takes a key as its argument.
    bool script_runner = false;  ///< A program that takes a script as a word, such as ssh.
  };

  /// Appends a word, which must outlive this object.
  void add(std::string_view word);

  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  [[nodiscard]] bool empty() const { return words_.empty(); }
  /// Returns the last word. There must be one.
  [[nodiscard]] std::string_view back() const { return words_.back(); }
  /// Returns the last word that begins with a dash; empty if there is none.
  [[nodiscard]] std::string_view last_option() const { return last_option_; }
  [[nodiscard]] const Seen& seen() const { return seen_; }

  /// Returns the password in `next`, if that is the value of a short option that takes one, as in
  /// `mysql -pSECRET` and `sshpass -p SECRET`; otherwise an empty view.
  [[nodiscard]] std::string_view password_in(std::string_view next) const;

 private:
  std::vector<std::string_view> words_;
  std::string_view last_option_;
  Seen seen_;
  std::set<std::string_view> password_options_;   // of the programs that were named
  std::map<std::string_view, std::size_t> uses_;  // of each option that may take a password
};

}  // namespace laptime
