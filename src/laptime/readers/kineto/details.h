// The small JSON values of a trace that are parsed whole: its header, and operators' inputs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "laptime/model/trace/trace.h"

namespace laptime::kineto {

struct Header {
  std::optional<int> rank;
  Nanos clock_base{};
  std::map<int, Device> devices;  ///< By their ids. They have no index yet.
  std::map<std::string, std::string> properties;
};

class DetailParser {
 public:
  DetailParser();
  DetailParser(const DetailParser&) = delete;
  DetailParser& operator=(const DetailParser&) = delete;
  ~DetailParser();

  /// Takes what is of use from one member of the top-level object.
  void read_header(std::string_view key, std::string_view value, Header& header);

  /// Reads one of `Batch::argument_texts`. Inputs that make no sense are unknown.
  ArgumentsId read_arguments(std::string_view text, Symbols& symbols);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace laptime::kineto
