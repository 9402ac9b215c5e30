// A scratch folder with a git repository, `repo`, whose commits a test makes.
#pragma once

#include "laptime/base/text.h"
#include "support/commands.h"

namespace laptime::test {

class GitTest : public CommandTest {
 protected:
  GitTest() {
    shell(
        "git init -q -b main repo && cd repo && git config user.name test && "
        "git config user.email test@example.com && git config commit.gpgsign false");
  }

  /// Runs shell code in the repository, and returns what it printed, trimmed.
  std::string in_repo(const std::string& script) const { return shell("cd repo && " + script); }

  /// Commits what `script` does, and returns the commit's id.
  std::string commit(const std::string& script, const std::string& subject = "A change") const {
    return in_repo("{ " + script + "\n} && git add -A && git commit -q --allow-empty -m '" +
                   subject + "' && git rev-parse HEAD");
  }

  /// Adds commits that change nothing of the speed, and returns the last one's id.
  std::string harmless_commits(int count) const {
    return in_repo("for i in $(seq " + std::to_string(count) +
                   "); do git commit -q --allow-empty -m \"Note $i\"; done; git rev-parse HEAD");
  }

 private:
  std::string shell(const std::string& script) const {
    const Outcome outcome = run(script);
    if (outcome.status != 0) throw std::runtime_error(script + ": " + outcome.err);
    return std::string(trim(outcome.out));
  }
};

}  // namespace laptime::test
