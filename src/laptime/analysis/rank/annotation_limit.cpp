#include "laptime/analysis/rank/annotation_limit.h"

#include <fmt/format.h>

#include "laptime/base/hash.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

constexpr const char* kOtherAnnotations = "other annotations";

class AnnotationRenamer {
 public:
  AnnotationRenamer(Trace& trace, const std::optional<std::string>& step_marker)
      : trace_(trace), step_marker_(step_marker) {}

  /// Returns the names that scopes may be made of, each once.
  [[nodiscard]] PagedTable<StringId> names() const {
    PagedTable<StringId> names(trace_.pager());
    std::vector<bool> seen(trace_.symbols->strings.size());
    for (const Annotation& span : trace_.annotations) {
      if (seen[index_of(span.name)] || !is_users(span)) continue;
      seen[index_of(span.name)] = true;
      names.push_back(span.name);
    }
    return names;
  }

  void merge_families(const PagedTable<StringId>& names) {
    struct Member {
      std::uint64_t family;
      StringId name;
    };
    struct Family {
      std::size_t first;  // in `members`
      std::size_t end;
    };
    PagedTable<Member> members(trace_.pager());
    for (const StringId name : names) {
      members.push_back({hash_text(numbers_hidden(trace_.text(name))), name});
    }
    stable_sort_by(members, &Member::family);
    PagedTable<Family> families(trace_.pager());
    for_each_group(members, &Member::family, [&](std::size_t first, std::size_t end) {
      if (end - first > 1) families.push_back({first, end});
    });
    stable_sort(families, [](Family a, Family b) { return a.end - a.first > b.end - b.first; });

    std::vector<StringId> new_names(trace_.symbols->strings.size());
    std::size_t count = names.size();
    for (const auto& [first, end] : families) {
      if (count <= kMaxAnnotationNames) break;
      const StringId shared =
          trace_.symbols->strings.intern(numbers_hidden(trace_.text(members[first].name)));
      for (std::size_t i = first; i < end; ++i) new_names[index_of(members[i].name)] = shared;
      count -= end - first - 1;
    }
    rename(new_names);
  }

  void merge_lightest(PagedTable<StringId> names) {
    const StringId shared = trace_.symbols->strings.intern(kOtherAnnotations);
    std::vector<double> times(trace_.symbols->strings.size());
    for (const Annotation& span : trace_.annotations) {
      times[index_of(span.name)] += to_double(span.length());
    }
    stable_sort_by(names, [&](StringId name) { return -times[index_of(name)]; });
    std::vector<StringId> new_names(times.size());
    for (std::size_t i = kMaxAnnotationNames - 1; i < names.size(); ++i) {
      new_names[index_of(names[i])] = shared;
    }
    rename(new_names);
  }

 private:
  [[nodiscard]] bool is_users(const Annotation& span) const {
    return span.role == AnnotationRole::kUser &&
           !(step_marker_ && is_named(trace_.text(span.name), *step_marker_));
  }

  /// `new_names` is by the old name, and is 0 for one that stays.
  void rename(const std::vector<StringId>& new_names) {
    trace_.annotations.edit_each([&](Annotation& span) {
      const StringId name = new_names[index_of(span.name)];
      if (name != StringId{} && span.role == AnnotationRole::kUser) span.name = name;
    });
  }

  Trace& trace_;
  const std::optional<std::string>& step_marker_;
};

}  // namespace

void limit_annotation_names(Trace& trace, const std::optional<std::string>& step_marker,
                            Warnings& warnings) {
  AnnotationRenamer renamer(trace, step_marker);
  const PagedTable<StringId> names = renamer.names();
  if (names.size() <= kMaxAnnotationNames) return;
  renamer.merge_families(names);
  std::string outcome =
      "names that differ only in their numbers count as one, with # for each number";
  if (PagedTable<StringId> left = renamer.names(); left.size() > kMaxAnnotationNames) {
    renamer.merge_lightest(std::move(left));
    outcome += fmt::format(", and the lightest of the rest count as '{}'", kOtherAnnotations);
  }
  warnings.push_back({"shared-annotations",
                      fmt::format("annotations have {} distinct names, which is over {}, so {}",
                                  names.size(), kMaxAnnotationNames, outcome)});
}

}  // namespace laptime
