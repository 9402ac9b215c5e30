// Parses the small JSON values of a trace that are read whole: its header, and operators' inputs.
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
  std::map<int, Device> devices;  ///< By id. `Device::index` is not set yet.
  std::map<std::string, std::string> properties;
};

class DetailParser {
 public:
  DetailParser();
  DetailParser(const DetailParser&) = delete;
  DetailParser& operator=(const DetailParser&) = delete;
  ~DetailParser();

  /// Stores in `header` whatever is of use in one member of the top-level object.
  void read_header(std::string_view key, std::string_view value, Header& header);

  /// Parses one entry of `Batch::argument_texts`. An input that makes no sense is left absent.
  std::vector<Argument> read_arguments(std::string_view text);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace laptime::kineto
