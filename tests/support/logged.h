// Runs the program on logs, and reads its JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {

using Json = nlohmann::json;

inline Json scratch_json(const Scratch& scratch, const std::string& command) {
  const Outcome outcome = scratch.run(command + " --format json");
  if (outcome.out.empty()) throw std::runtime_error(command + ": " + outcome.err);
  return Json::parse(outcome.out);
}

inline Json steps_in(const std::string& log, const std::string& options = "") {
  const Scratch scratch;
  scratch.write("log", log);
  return scratch_json(scratch, "laptime steps log " + options);
}

inline double step_seconds(const Json& report) {
  return report["steps"]["step_ns"].get<double>() / 1e9;
}

/// Returns what `steps` says of a log that it refuses.
inline std::string refusal_of(const std::string& log) {
  const Scratch scratch;
  scratch.write("log", log);
  const Outcome outcome = scratch.run("laptime steps log");
  if (outcome.status != 2) return "it was read: " + outcome.out;
  return outcome.err;
}

/// Expects the same steps from the log as Windows saves it, as it is pasted from a terminal, and as
/// launchers pass it on.
inline void expect_same_however_saved(const std::string& log, bool with_launchers = true) {
  const Json plain = steps_in(log)["steps"]["durations_ns"];
  Strings edits{R"(sed 's/$/\r/')", R"(sed '1s/^/\xef\xbb\xbf/')",
                R"(sed 's/$/\r/' | iconv -f utf-8 -t utf-16)", "sed 's/^/    /'",
                R"(sed '1i ```\nme@host:~$ python train.py' | sed '$a ```')"};
  if (with_launchers) {
    edits.insert(edits.end(),
                 {R"(sed 's/^/\x1b[32m/; s/$/\x1b[0m/')", R"(tr '\r' '\n' | sed 's/^/[rank0]: /')",
                  R"(tr '\r' '\n' | sed 's/^/ 0: /')", "sed 's/^/2026-01-01T10:00:00.123456Z /'"});
  }
  for (const std::string& edit : edits) {
    EXPECT_EQ(steps_in(filtered(log, edit))["steps"]["durations_ns"], plain) << edit;
  }
}

inline Strings codes_in(const Json& report) {
  Strings all;
  for (const Json& warning : report["warnings"]) all.push_back(warning["code"]);
  return all;
}

}  // namespace laptime::test
