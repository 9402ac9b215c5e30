#include "laptime/measure/run/repro.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "laptime/base/io/output.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/measure/machine/code_files.h"
#include "laptime/measure/machine/uncommitted.h"

namespace laptime {
namespace {

constexpr std::string_view kReproPreamble =
    "#!/bin/sh\n"
    "# Runs the recorded command again. What it wrote to the record goes to the folder $1, or to "
    "a new one.\n"
    "set -e\n"
    "repro_out=${1:-$(mktemp -d)}\n"
    "mkdir -p -- \"$repro_out\"\n"
    "repro_out=$(CDPATH='' cd -- \"$repro_out\" && pwd)\n";

/// Each function returns a piece of shell code.
class ReproWriter {
 public:
  ReproWriter(std::string folder, const Secrets& secrets)
      : folder_(std::move(folder)), secrets_(secrets) {}

  std::string set_variable(const std::string& name, const std::optional<std::string>& value) {
    if (!value) return "unset " + name + "\n";
    if (is_redacted(*value)) return "# " + name + " held a secret; set it yourself.\n";
    return "export " + name + "=" + quote(*value) + "\n";
  }

  /// The command goes through `exec`, so that the shell takes its first word neither for an
  /// assignment nor for a built-in.
  std::string run(const std::vector<std::string>& command, const std::string& launcher = "") {
    std::string code = "(exec" + launcher;
    for (const std::string& word : secrets_.redact(command)) code += " " + quote(word);
    return code + ")";
  }

  std::string start_server(const ServerSpec& server) {
    const std::string is_ready = test_readiness(server);
    return fmt::format(
        "{} >\"$repro_out/server.log\" 2>&1 &\n"
        "repro_server=$!\n"
        "trap 'kill -TERM -$repro_server' EXIT\n"
        "trap 'exit 130' INT TERM\n"
        "until {}; do\n  kill -0 $repro_server\n  sleep 1\ndone\n",
        run(server.command, " setsid"), is_ready);
  }

 private:
  std::string test_readiness(const ServerSpec& server) {
    std::string_view address = server.ready_url;
    if (address.empty()) {
      return "grep -Pq -- " + quote(secrets_.remove_from(server.ready_line)) +
             " \"$repro_out/server.log\"";
    }
    if (consume(address, "tcp://")) {
      return "bash -c ': <\"/dev/tcp/${0%:*}/${0##*:}\"' " + shell_quote(address) + " 2>/dev/null";
    }
    return "curl -fs --noproxy '*' -o /dev/null " + quote(secrets_.redact("", address));
  }

  /// Quotes `text` as one word. The record's folder in it becomes the script's output folder, and
  /// each redacted secret becomes a variable that the user must set.
  std::string quote(std::string_view text) {
    std::string word;
    while (true) {
      const std::size_t folder_start = text.find(folder_);
      const std::string_view mark = first_redaction(text);
      const std::size_t mark_start = mark.empty() ? std::string_view::npos : text.find(mark);
      const std::size_t start = std::min(folder_start, mark_start);
      if (start == std::string_view::npos) break;
      if (start > 0) word += shell_quote(text.substr(0, start));
      if (start == folder_start) {
        word += "\"$repro_out\"";
        text.remove_prefix(start + folder_.size());
      } else {
        word += fmt::format("\"${{SECRET_{}:?was left out of this script}}\"", ++secret_count_);
        text.remove_prefix(start + mark.size());
      }
    }
    if (!text.empty() || word.empty()) word += shell_quote(text);
    return word;
  }

  std::string folder_;
  const Secrets& secrets_;
  int secret_count_ = 0;
};

/// Returns shell code that exits unless the checkout has the record's code. `also_changed` are
/// tracked files that are not its code, and may differ from the commit.
std::string check_code(const RunRecord& record, const std::vector<std::string>& also_changed) {
  const std::string& commit = record.environment.commit;
  if (commit.empty()) return "";
  std::string code =
      "repro_refuse() {\n"
      "  printf 'repro.sh: %s; set REPRO_ANY_CODE=1 to run it all the same\\n' \"$1\" >&2\n"
      "  exit 2\n"
      "}\n"
      "[ -n \"${REPRO_ANY_CODE:-}\" ] || (\n";
  const auto require = [&](const std::string& test, const std::string& otherwise) {
    code += fmt::format("  {} ||\n    repro_refuse {}\n", test, shell_quote(otherwise));
  };
  require(fmt::format(R"sh([ "$(git rev-parse HEAD)" = {} ])sh", shell_quote(commit)),
          "it was recorded at commit " + commit + ", which is not the one that is checked out");
  if (!record.uncommitted_code) return code + ")\n";
  code += "  cd \"$(git rev-parse --show-toplevel)\"\n";
  std::string others = ".";
  for (const auto& [path, version] : *record.uncommitted_code) {
    require(fmt::format(R"sh([ "$(git hash-object -- {} 2>/dev/null)" = {} ])sh", shell_quote(path),
                        shell_quote(version)),
            path + " is not as it was recorded, with uncommitted changes");
    others += " " + shell_quote(":(exclude,literal)" + path);
  }
  for (const std::string& path : also_changed) {
    others += " " + shell_quote(":(exclude,literal)" + path);
  }
  require(fmt::format(R"sh(! git diff --name-only HEAD -- {} | grep -Ev '\.({})"?$' >&2)sh", others,
                      kNoteExtensions),
          "these files have uncommitted changes, which the recorded run had not");
  return code + ")\n";
}

}  // namespace

void write_repro(const RunSpec& spec, const VariableChanges& variables, const RunRecord& record,
                 const Secrets& secrets) {
  ReproWriter writer(record.folder, secrets);
  std::vector<std::string> also_changed;
  const bool ran_in_checkout = !spec.relocate;
  if (ran_in_checkout && record.uncommitted_code) {
    also_changed = changed_tracked_files(spec.directory);
  }
  std::string script(kReproPreamble);
  script += "cd " + shell_quote(spec.directory) + "\n" + check_code(record, also_changed);
  for (const auto& [name, value] : variables) {
    if (is_variable_name(name)) script += writer.set_variable(name, value);
  }
  if (spec.server) script += writer.start_server(*spec.server);
  if (spec.steps) {
    script +=
        fmt::format("# laptime ran this with --steps {}. Here it runs to its end.\n", *spec.steps);
  }
  script += writer.run(spec.command) + "\n";
  const std::string path = record.folder + kReproScript;
  write_file(path, script);
  ::chmod(path.c_str(), 0755);
}

}  // namespace laptime
