// Tells a kernel's category from its name, by the patterns in data/kernels.txt and a user's own.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "laptime/model/trace/category.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

class KernelTable {
 public:
  KernelTable();
  /// `extra` has the form of data/kernels.txt, and its rules come first. Throws for a bad line.
  explicit KernelTable(std::string_view extra);
  KernelTable(const KernelTable& other);
  KernelTable& operator=(const KernelTable& other);
  ~KernelTable();

  [[nodiscard]] Category classify(std::string_view kernel) const;

  /// Returns the category of each of `trace.work`, from its kind, arguments and name alone.
  [[nodiscard]] PagedTable<Category> classify(const Trace& trace) const;

  /// Returns the text of the user's rules, as the constructor was given it.
  [[nodiscard]] const std::string& extra() const { return extra_; }

 private:
  struct Rule;
  static std::vector<Rule> parse_rules(std::string_view table);

  std::string extra_;
  std::vector<Rule> user_rules_;
};

}  // namespace laptime
