// Whether a server is ready.
#pragma once

#include <string>

namespace laptime {

/// Throws unless it is "http://host[:port][/path]" or "tcp://host:port".
void check_ready_url(const std::string& url);

/// Whether it gives a status of 2xx or, for tcp://, takes a connection. With `at_all`, any
/// connection counts.
bool answers(const std::string& url, bool at_all = false);

/// A port of this machine that nothing listens on now.
int free_port();

}  // namespace laptime
