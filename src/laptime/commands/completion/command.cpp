// `laptime completion SHELL` prints a script that is made from the commands' own lists of options.
#include "laptime/commands/command.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"

namespace laptime::cli {
namespace {

constexpr std::string_view kBashScript =
    R"sh(# Completion of laptime's commands and options, for bash.
_laptime() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  if ((COMP_CWORD == 1)); then
    words='{commands} --help --version'
  elif [[ " ${{COMP_WORDS[*]:1:COMP_CWORD-1}} " != *' -- '* ]]; then
    case ${{COMP_WORDS[1]}}:$before:$word in
{cases}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -o bashdefault -F _laptime laptime
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef laptime
# Completion of laptime's commands and options, for zsh.
_laptime() {{
  if ((CURRENT == 2)); then
    local -a commands=(
{commands}    )
    _describe command commands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{cases}  esac
}}
if [[ $funcstack[1] == _laptime ]]; then _laptime "$@"; else compdef _laptime laptime; fi
)sh";

std::string bash_script(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    for (const Option& option : command.options) {
      if (option.choices.empty()) continue;
      for (const std::string& flag : option.flags()) {
        cases += fmt::format("      {}:{}:*) words={} ;;\n", command.name, flag,
                             shell_quote(join(option.choices, " ")));
      }
    }
    cases +=
        fmt::format("      {}:*:-*) words='{}' ;;\n", command.name, join(command.flags(), " "));
  }
  cases += "      completion:*) words='bash zsh' ;;\n";
  return fmt::format(kBashScript, fmt::arg("commands", join(names, " ")), fmt::arg("cases", cases));
}

/// Escapes the characters that mean something in a specification for zsh's _arguments.
std::string zsh_text(std::string_view raw) {
  constexpr std::string_view kSpecial = "[]:\\$`";
  std::string text;
  for (const char c : raw) {
    if (kSpecial.find(c) != std::string_view::npos) text += '\\';
    text += c;
  }
  return text;
}

/// Returns what zsh offers as an option's value. A space offers nothing.
std::string zsh_action(const Option& option) {
  if (contains_any(option.value_name, {"FILE", "DIR", "PATH"})) return "_files";
  if (!option.choices.empty()) return "(" + join(option.choices, " ") + ")";
  return " ";
}

std::string zsh_option(const Option& option, const std::string& flag) {
  if (option.value_name.empty()) return fmt::format("{}[{}]", flag, zsh_text(option.help));
  return fmt::format("*{}{}[{}]:{}:{}", flag, flag.starts_with("--") ? "=" : "+",
                     zsh_text(option.help), zsh_text(option.value_name), zsh_action(option));
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += "      " + shell_quote(command.name + ":" + command.summary) + "\n";
    cases +=
        fmt::format("    {}) _arguments -S '--help[Show its options, and examples]'", command.name);
    for (const Option& option : command.options) {
      if (option.help.empty()) continue;
      for (const std::string& flag : option.flags()) {
        cases += " \\\n      " + shell_quote(zsh_option(option, flag));
      }
    }
    if (command.name == "completion") {
      cases += " '1:shell:(bash zsh)' ;;\n";
    } else {
      cases += " '*:path:_files' ;;\n";
    }
  }
  return fmt::format(kZshScript, fmt::arg("commands", names), fmt::arg("cases", cases));
}

Exit print_script(const std::vector<std::string>& words) {
  const std::string shell = join(words, " ");
  if (shell == "bash") {
    write_file("-", bash_script(all_commands({})));
  } else if (shell == "zsh") {
    write_file("-", zsh_script(all_commands({})));
  } else {
    throw Error("completion needs the name of a shell: bash or zsh");
  }
  return Exit::kDone;
}

}  // namespace

Command completion_command(const Host& /*host*/) {
  return {.name = "completion",
          .summary = "Print the script that completes laptime's commands in a shell",
          .examples =
              "  source <(laptime completion bash)\n"
              "  source <(laptime completion zsh)",
          .paths_help = "bash or zsh",
          .run = print_script};
}

}  // namespace laptime::cli
