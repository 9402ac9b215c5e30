// Runs `laptime load` beside the scripted server.
#pragma once

#include "laptime/base/text.h"
#include "support/commands.h"

namespace laptime::test {

class Loading : public CommandTest {
 protected:
  Loading() {
    write("seen.py",
          "import sys, urllib.request as "
          "r\nprint(r.build_opener(r.ProxyHandler({})).open(sys.argv[1] + "
          "'/seen').read().decode())\n");
  }

  /// Runs `script` with the server at $URL, and keeps what that saw.
  [[nodiscard]] Outcome beside(const std::string& server, const std::string& script) const {
    return run(
        "unset OPENAI_API_KEY; rm -f port; python3 '" +
        source_path("tests/measure/load/scripted_server.py") + "' " + server +
        " > port &\nserver=$!\n" + awaiting("[ -s port ]") + "URL=http://127.0.0.1:$(cat port)\n" +
        script +
        "\nstatus=$?; python3 seen.py $URL > seen.json 2>/dev/null; kill $server; exit $status");
  }

  [[nodiscard]] Value load(const std::string& server, const std::string& options) const {
    const Outcome outcome = beside(server, "laptime load --base-url $URL --format json " + options);
    EXPECT_NE(outcome.out, "") << outcome.err;
    return parse_json(outcome.out);
  }

  /// A field of each request that the server saw.
  [[nodiscard]] Strings sent(const std::string& field) const {
    const Value seen = stored("seen.json");
    Strings values;
    for (const Value& request : items_of(seen)) {
      values.push_back(text_of(at(request, {"fields", field})));
    }
    return values;
  }

  /// The body of one request, with its keys in order and without those in `left_out`.
  [[nodiscard]] std::string body(std::size_t index, const Strings& left_out) const {
    const Value seen = stored("seen.json");
    Object fields = members_of(at(items_of(seen).at(index), "fields"));
    std::erase_if(fields,
                  [&](const Member& field) { return std::ranges::count(left_out, field.key) > 0; });
    std::ranges::sort(fields, {}, &Member::key);
    return text_of(fields);
  }

  static Strings warnings_in(const Value& report) {
    Strings codes = column(at(report, "warnings"), "code");
    std::erase(codes, "client-limited");  // which depends on the machine
    return codes;
  }

  static constexpr const char* kShort = " --random-input-len 20 --random-output-len 8 ";
};

}  // namespace laptime::test
