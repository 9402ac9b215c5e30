#include "laptime/measure/bench/backends.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/machine/variables.h"

namespace laptime::bench {
namespace {

namespace fs = std::filesystem;

/// Returns the folders beside the program or the Python package, for each way of installing them.
std::vector<fs::path> backend_folders() {
  const std::string given = value_in(current_variables(), "LAPTIME_BACKENDS").value_or("");
  if (!given.empty()) return {given};
  Dl_info own{};
  ::dladdr(reinterpret_cast<void*>(&backend_folders), &own);
  std::error_code ignored;
  // This code is in the program, or else in the Python module.
  std::string binary = "/proc/self/exe";
  if (own.dli_fname != nullptr && std::string_view(own.dli_fname).ends_with(".so")) {
    binary = own.dli_fname;
  }
  const fs::path home = fs::canonical(binary, ignored).parent_path();
  const fs::path above = home.parent_path();
  std::vector<fs::path> folders{home, above, above / "lib"};
  for (const char* lib : {"lib", "lib64"}) {
    for (const auto& entry : fs::directory_iterator(above / lib, ignored)) {
      if (!entry.path().filename().string().starts_with("python3")) continue;
      folders.insert(folders.end(),
                     {entry.path() / "site-packages", entry.path() / "dist-packages"});
    }
  }
  for (fs::path& folder : folders) folder /= "laptime-backends";
  return folders;
}

/// Returns whether the file exists and is safe to run. A program in /tmp must not run what another
/// user left beside it.
bool is_trusted(const fs::path& file) {
  struct stat backend {};
  struct stat program {};
  if (::stat(file.c_str(), &backend) != 0) return false;
  if (backend.st_uid == 0 || backend.st_uid == ::geteuid()) return true;
  if (file.parent_path().filename() != "laptime-backends") return true;  // The user named it.
  return ::stat((file.parent_path() / "..").c_str(), &program) == 0 &&
         (program.st_mode & S_IWOTH) == 0;
}

/// Opens a back end and returns one of its functions. It is never closed, since runtimes leave
/// threads behind.
template <typename Function>
Function* entry_of(const std::string& backend, const char* symbol) {
  for (const fs::path& folder : backend_folders()) {
    const fs::path file = fs::absolute(folder / (backend + ".so"));
    if (!is_trusted(file)) continue;
    // Open MPI's own modules look for its symbols among the global ones.
    const int scope = backend == "mpi" ? RTLD_GLOBAL : RTLD_LOCAL;
    void* module = ::dlopen(file.c_str(), RTLD_NOW | scope);
    if (module == nullptr) {
      throw Blocked(fmt::format("the {} back end cannot be loaded: {}", backend, ::dlerror()));
    }
    auto* interface = reinterpret_cast<int (*)()>(::dlsym(module, "laptime_interface"));
    auto* entry = reinterpret_cast<Function*>(::dlsym(module, symbol));
    if (interface == nullptr || entry == nullptr || interface() != kInterfaceVersion) {
      throw Blocked(file.string() + ": is not a back end of this version of laptime");
    }
    return entry;
  }
  throw Blocked(fmt::format("this laptime was built without the {} back end", backend));
}

}  // namespace

void parse_device(const std::string& text, DeviceChoice& choice) {
  const std::size_t colon = text.find(':');
  const std::string name = lower_case(trim(text.substr(0, colon)));
  choice.backend = name == "rocm" ? "hip" : name;
  if (name == "auto") choice.backend.clear();
  if (name != "auto" && name != "cpu" && name != "cuda" && choice.backend != "hip") {
    throw Error("'" + text +
                "' is not one of cpu, cuda, hip, auto; a GPU may have an index, as in cuda:1");
  }
  choice.request.index = 0;
  if (colon != std::string::npos) choice.request.index = parse_count(text.substr(colon + 1), 0);
}

std::unique_ptr<Device> open_device(const DeviceChoice& choice, SkippedBackends& skipped) {
  std::vector<std::string> backends{choice.backend};
  if (choice.backend == "cuda") backends = {"cuda", "hip"};
  if (choice.backend.empty()) backends = {"cuda", "hip", "cpu"};
  for (const std::string& backend : backends) {
    try {
      std::unique_ptr<Device> device;
      entry_of<OpenDevice>(backend, "laptime_open")(choice.request, device);
      return device;
    } catch (const UnsupportedGpu& error) {
      skipped.unsupported_gpu = error.what();
      skipped.reasons.emplace_back(error.what());
    } catch (const Error& error) {
      skipped.reasons.emplace_back(error.what());
    }
  }
  if (choice.backend.empty()) throw Blocked(skipped.reasons.back());
  throw Blocked(skipped.unsupported_gpu.value_or(skipped.reasons.front()));
}

void require_mpi() {
  entry_of<JoinWorld>("mpi", "laptime_world");
}

std::shared_ptr<Communicator> join_mpi() {
  std::shared_ptr<Communicator> world;
  entry_of<JoinWorld>("mpi", "laptime_world")(world);
  return world;
}

}  // namespace laptime::bench
