// The repro.sh of a record.
#include <fmt/format.h>
#include <sys/stat.h>

#include "laptime/base/io/output.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/spec.h"

namespace laptime {
namespace {

class ReproWriter {
 public:
  ReproWriter(std::string folder, const Secrets& secrets)
      : folder_(std::move(folder)), secrets_(secrets) {}

  /// The record's own folder becomes a new one, and a secret becomes a variable.
  std::string word(std::string_view text) {
    std::string written;
    while (true) {
      const std::size_t folder = text.find(folder_);
      const std::string_view mark = first_mark(text);
      const std::size_t first = mark.empty() ? folder : std::min(folder, text.find(mark));
      if (first == std::string_view::npos) break;
      if (first > 0) written += shell_quote(text.substr(0, first));
      written += first == folder
                     ? "\"$repro_out\""
                     : fmt::format("\"${{SECRET_{}:?was left out of this script}}\"", ++left_out_);
      text.remove_prefix(first + (first == folder ? folder_.size() : mark.size()));
    }
    return written + (text.empty() && !written.empty() ? "" : shell_quote(text));
  }

  /// Through `exec`, so that the first word is neither an assignment nor the shell's own.
  std::string line(const std::vector<std::string>& command, const std::string& launcher = "") {
    std::string written = "(exec" + launcher;
    for (const std::string& text : secrets_.redact(command)) written += " " + word(text);
    return written + ")";
  }

  std::string server(const ServerSpec& spec) {
    std::string ready =
        "grep -Pq -- " + word(secrets_.remove_from(spec.ready_line)) + " \"$repro_out/server.log\"";
    if (std::string_view address = spec.ready_url; consume(address, "tcp://")) {
      ready = "bash -c ': <\"/dev/tcp/${0%:*}/${0##*:}\"' " + shell_quote(address) + " 2>/dev/null";
    } else if (!address.empty()) {
      ready = "curl -fs --noproxy '*' -o /dev/null " + word(secrets_.redact("", address));
    }
    return fmt::format(
        "{} >\"$repro_out/server.log\" 2>&1 &\n"
        "repro_server=$!\n"
        "trap 'kill -TERM -$repro_server' EXIT\n"
        "trap 'exit 130' INT TERM\n"
        "until {}; do\n  kill -0 $repro_server\n  sleep 1\ndone\n",
        line(spec.command, " setsid"), ready);
  }

 private:
  std::string folder_;
  const Secrets& secrets_;
  int left_out_ = 0;
};

}  // namespace

void write_repro(const RunSpec& spec, const VariableChanges& variables, const std::string& folder,
                 const Secrets& secrets) {
  ReproWriter writer(folder, secrets);
  std::string script =
      "#!/bin/sh\n"
      "# Runs the recorded command again. What it wrote to the record goes to the folder $1, or to "
      "a new one.\n"
      "set -e\n"
      "repro_out=${1:-$(mktemp -d)}\n"
      "mkdir -p -- \"$repro_out\"\n"
      "repro_out=$(CDPATH='' cd -- \"$repro_out\" && pwd)\n"
      "cd " +
      shell_quote(spec.directory) + "\n";
  for (const auto& [name, value] : variables) {
    if (!is_variable_name(name)) continue;
    if (!value) {
      script += "unset " + name + "\n";
    } else if (is_redacted(*value)) {
      script += "# " + name + " held a secret; set it yourself.\n";
    } else {
      script += "export " + name + "=" + writer.word(*value) + "\n";
    }
  }
  if (spec.server) script += writer.server(*spec.server);
  const std::string path = folder + kReproScript;
  write_file(path, script + writer.line(spec.command) + "\n");
  ::chmod(path.c_str(), 0755);
}

}  // namespace laptime
