// Asks whether a server is ready, at a URL like "http://host[:port][/path]" or "tcp://host:port".
#pragma once

#include <string>

namespace laptime {

/// Throws unless `url` has one of those two forms.
void check_ready_url(const std::string& url);

/// Whether anything accepts a connection at the URL's host and port.
bool accepts_connections(const std::string& url);

/// Whether an http:// URL gives a status of 2xx, or a tcp:// URL accepts a connection.
bool is_server_ready(const std::string& url);

/// Returns a port of this machine that nothing listens on now.
int free_port();

}  // namespace laptime
