#include "laptime/measure/bisect/sides_code.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/io/text_file.h"
#include "laptime/measure/run/runner.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

/// A record is a file that anybody may have written, and these go to git and to the file system.
void refuse_damaged_revision(const BisectSide& side) {
  static const RE2 object_id("[0-9a-f]{40,64}");
  static const RE2 outside(R"(^/|^$|(^|/)(\.\.|\.git)(/|$))", RE2::Latin1);
  const auto is_sound = [](const auto& file) {
    return !RE2::PartialMatch(file.first, outside) &&
           (file.second.empty() || RE2::FullMatch(file.second, object_id));
  };
  const Revision& revision = side.revision.value();
  if (!RE2::FullMatch(revision.commit, object_id) ||
      !std::ranges::all_of(revision.uncommitted, is_sound)) {
    throw Error(side.name +
                ": is damaged: its commit or its uncommitted_code is not as git gives it");
  }
}

/// Whether two records differ in code that a worktree can hold. At one commit, their directories
/// are the suspect if those differ.
bool differ_in_revision(const BisectSide& good, const BisectSide& bad) {
  if (!good.revision || !bad.revision) return false;
  if (good.revision->commit != bad.revision->commit) return true;
  const bool are_known =
      good.record.value().uncommitted_code && bad.record.value().uncommitted_code;
  return are_known && good.directory == bad.directory && good.revision != bad.revision;
}

void warn_of_unknown_code(const BisectSide& side, const BisectSide& other, Warnings& warnings) {
  if (!side.record || side.record->uncommitted_code ||
      side.record->environment.uncommitted != true) {
    return;
  }
  if (other.record && !side.record->code.empty() && side.record->code == other.record->code) return;
  warnings.push_back({"code-unknown", side.name +
                                          ": had uncommitted changes, which its record does "
                                          "not describe, so they are not searched"});
}

/// Outside git, or in what git ignores, a record has only a fingerprint of its code.
void warn_of_other_code(const BisectSide& good, const BisectSide& bad, Warnings& warnings) {
  if (!good.record || !bad.record || good.directory != bad.directory ||
      good.command != bad.command) {
    return;
  }
  if (good.record->code.empty() || bad.record->code.empty() ||
      good.record->code == bad.record->code) {
    return;
  }
  warnings.push_back(
      {"code-unknown",
       "the two records may have run different code that git does not track, such as "
       "a package; both sides run what is here now"});
}

/// An uncommitted file can be had if it is still in a checkout, or has since been given to git.
std::optional<std::string> find_content(const std::vector<Repository>& checkouts,
                                        const std::string& path, const std::string& version) {
  for (const Repository& checkout : checkouts) {
    if (checkout.answer({"hash-object", "--", path}) == version) {
      return read_whole_file(fs::path(checkout.top()) / path);
    }
    if (auto content = checkout.try_output({"cat-file", "blob", version})) return content;
  }
  return std::nullopt;
}

FileContents gather_uncommitted(const std::vector<Repository>& checkouts, BisectSide& good,
                                BisectSide& bad, Warnings& warnings) {
  const std::vector<std::string> differing =
      uncommitted_differences(good.revision.value(), bad.revision.value());
  FileContents contents;
  for (BisectSide* side : {&good, &bad}) {
    std::erase_if(side->revision.value().uncommitted, [&](const auto& file) {
      const auto& [path, version] = file;
      if (version.empty()) return false;
      if (std::optional<std::string> content = find_content(checkouts, path, version)) {
        contents[version] = std::move(*content);
        return false;
      }
      if (std::ranges::count(differing, path) > 0) {
        throw Error(fmt::format(
            "{}: ran an uncommitted {}, which the other side did not, and which is no longer here; "
            "put it back, or record that side again",
            side->name, path));
      }
      add_new_warnings(warnings, {{"code-unknown", "both sides ran an uncommitted " + path +
                                                       ", which is no longer here as it was"}});
      return true;
    });
  }
  return contents;
}

}  // namespace

std::optional<SidesCode> settle_code(BisectSide& good, BisectSide& bad, Warnings& warnings) {
  warn_of_unknown_code(good, bad, warnings);
  warn_of_unknown_code(bad, good, warnings);
  if (!good.is_revision() && !bad.is_revision() && !differ_in_revision(good, bad)) {
    warn_of_other_code(good, bad, warnings);
    good.revision = bad.revision = std::nullopt;
    return std::nullopt;
  }
  const std::optional<Repository> checkout = Repository::containing(bad.directory);
  if (!checkout) {
    throw Error("the two sides ran different code, but " + absolute_path(bad.directory) +
                " is in no git repository; run bisect in a clone, with the command after --");
  }
  std::vector<Repository> checkouts{*checkout};
  for (BisectSide* side : {&good, &bad}) {
    if (!side->revision) side->revision = {checkout->commit_named("HEAD").value_or("")};
    refuse_damaged_revision(*side);
    if (!checkout->commit_named(side->revision->commit)) {
      throw Error(fmt::format("{}: is of commit {}, which {} does not have; fetch it first",
                              side->name, short_commit(side->revision->commit), checkout->top()));
    }
  }
  if (!checkout->answer(
          {"merge-base", good.revision.value().commit, bad.revision.value().commit})) {
    throw Error(good.name + " and " + bad.name +
                " have no commit in common here; in a shallow clone, run `git fetch --unshallow`");
  }
  if (good.directory != bad.directory) {
    // The good side may have run in another clone, or another worktree.
    const Repository& own =
        checkouts.emplace_back(Repository::containing(good.directory).value_or(*checkout));
    const fs::path inner = fs::path(absolute_path(good.directory)).lexically_relative(own.top());
    good.directory = absolute_path(checkout->top() / inner);
    bad.directory = absolute_path(bad.directory);
  }
  return SidesCode{*checkout, gather_uncommitted(checkouts, good, bad, warnings)};
}

}  // namespace laptime
