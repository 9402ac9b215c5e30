// Parses the command line, runs one command, and turns errors into a message and an exit status.
#include <CLI/CLI.hpp>

#include "laptime/base/error.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/version.h"
#include "laptime/commands/command.h"
#include "laptime/commands/suggestions.h"
#include "laptime/commands/terminal.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime::cli {
namespace {

void add_option(CLI::App& app, const Option& option) {
  const auto set = [&option](const std::string& value) {
    try {
      option.set(value);
    } catch (const Error& error) {
      throw Error(option.names + ": " + error.what());
    }
  };
  CLI::Option* added = nullptr;
  if (option.value_name.empty()) {
    added = app.add_flag_callback(
        option.names, [set] { set(""); }, option.help);
  } else if (option.takes_many) {
    const auto set_all = [set](const std::vector<std::string>& values) {
      std::ranges::for_each(values, set);
    };
    added = app.add_option_function<std::vector<std::string>>(option.names, set_all, option.help);
  } else {
    added =
        app.add_option_function<std::string>(option.names, set, option.help)->trigger_on_parse();
  }
  added->type_name(option.value_name);
  if (option.help.empty()) added->group("");
}

/// The command's positional arguments will be put in `paths`.
void add_command(CLI::App& app, const Command& command, std::vector<std::string>& paths) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  parser->footer("Examples:\n" + command.examples);
  if (!command.paths_help.empty()) {
    const char* name = command.set_words ? "COMMAND" : "PATH";
    parser->add_option(name, paths, command.paths_help)->type_name("");
  }
  for (const Option& option : command.options) add_option(*parser, option);
}

/// If `command` runs another program, hands it the words after `--`, and removes them.
void take_words_after_dashes(const Command& command, std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (!command.set_words || dashes == words.end()) return;
  command.set_words(std::vector(dashes + 1, words.end()));
  words.erase(dashes, words.end());
}

/// Turns --num_prompts into --num-prompts, since Python's parsers take either. Values are left
/// alone.
void hyphenate_flags(const Command& command, std::vector<std::string>& words) {
  for (std::string& word : words) {
    std::string flag = word.substr(0, word.find('='));
    std::ranges::replace(flag, '_', '-');
    if (command.option(flag) != nullptr) word.replace(0, flag.size(), flag);
  }
}

Exit run(int argc, char** argv) {
  std::vector<std::string> command_line(argv, argv + argc);
  command_line.at(0) = "laptime";
  const std::vector<Command> commands =
      all_commands({.progress = progress_bar, .words = command_line});
  CLI::App app("Tells why one accelerator run is slower than another.", "laptime");
  app.set_version_flag("--version", "laptime " + std::string(version()));
  app.require_subcommand(0, 1);
  std::vector<std::string> paths;
  for (const Command& command : commands) add_command(app, command, paths);

  std::vector<std::string> words(argv + 1, argv + argc);
  for (const Command& command : commands) {
    if (words.empty() || words[0] != command.name) continue;
    take_words_after_dashes(command, words);
    hyphenate_flags(command, words);
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them from the back
  } catch (const CLI::Success& help) {
    app.exit(help);
    return Exit::kDone;
  } catch (const CLI::ParseError& error) {
    const std::string fallback = std::string(error.what()) + "; see --help";
    throw Error(explain_unknown(words, commands).value_or(fallback));
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run(paths);
  }
  std::cerr << app.help();
  return Exit::kUnusable;
}

}  // namespace
}  // namespace laptime::cli

int main(int argc, char** argv) {
  using laptime::cli::print_message;
  // A message may quote a word of the command line, or of a file.
  const auto without_secrets = [&](const char* message) {
    laptime::Secrets secrets;
    secrets.add(std::vector<std::string>(argv, argv + argc));
    return secrets.remove_from(message);
  };
  try {
    return static_cast<int>(laptime::cli::run(argc, argv));
  } catch (const laptime::Interrupted& interruption) {
    print_message("error", interruption.what());
    return static_cast<int>(laptime::cli::Exit::kInterrupted);
  } catch (const std::bad_alloc&) {
    print_message("error", "out of memory");
  } catch (const std::exception& error) {
    print_message("error", without_secrets(error.what()));
  }
  return static_cast<int>(laptime::cli::Exit::kUnusable);
}
