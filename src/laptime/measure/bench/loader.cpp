#include "laptime/measure/bench/loader.h"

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

/// Beside the program or the Python package, in any of the ways that they are installed.
std::vector<fs::path> backend_folders() {
  if (const auto given = value_in(own_variables(), "LAPTIME_BACKENDS"); given && !given->empty()) {
    return {*given};
  }
  Dl_info own{};
  ::dladdr(reinterpret_cast<void*>(&backend_folders), &own);
  std::error_code ignored;
  const std::string name = own.dli_fname != nullptr ? own.dli_fname : "";
  const fs::path home =
      fs::canonical(name.ends_with(".so") ? name : "/proc/self/exe", ignored).parent_path();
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

/// A program in /tmp must not run what another user left beside it.
bool is_trusted(const fs::path& file) {
  struct stat backend {};
  struct stat program {};
  if (::stat(file.c_str(), &backend) != 0) return false;
  return backend.st_uid == 0 || backend.st_uid == ::geteuid() ||
         file.parent_path().filename() != "laptime-backends" ||
         (::stat((file.parent_path() / "..").c_str(), &program) == 0 &&
          (program.st_mode & S_IWOTH) == 0);
}

/// It is never unloaded, since runtimes leave threads behind.
template <typename Function>
Function* entry_of(const std::string& backend, const char* symbol) {
  for (const fs::path& folder : backend_folders()) {
    const fs::path file = fs::absolute(folder / (backend + ".so"));
    if (!is_trusted(file)) continue;
    // Open MPI's own modules look for its symbols among the global ones.
    void* module = ::dlopen(file.c_str(), RTLD_NOW | (backend == "mpi" ? RTLD_GLOBAL : RTLD_LOCAL));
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
  choice.request.index = colon == std::string::npos ? 0 : parse_count(text.substr(colon + 1), 0);
}

std::unique_ptr<Device> open_device(const DeviceChoice& choice, PassedOver& passed_over) {
  std::vector<std::string> backends{choice.backend};
  if (choice.backend == "cuda") backends = {"cuda", "hip"};
  if (choice.backend.empty()) backends = {"cuda", "hip", "cpu"};
  for (const std::string& backend : backends) {
    try {
      std::unique_ptr<Device> device;
      entry_of<OpenDevice>(backend, "laptime_open")(choice.request, device);
      return device;
    } catch (const UnsupportedGpu& error) {
      passed_over.unsupported_gpu = error.what();
      passed_over.reasons.emplace_back(error.what());
    } catch (const Error& error) {
      passed_over.reasons.emplace_back(error.what());
    }
  }
  if (choice.backend.empty()) throw Blocked(passed_over.reasons.back());
  throw Blocked(passed_over.unsupported_gpu.value_or(passed_over.reasons.front()));
}

void need_mpi() {
  entry_of<JoinWorld>("mpi", "laptime_world");
}

std::shared_ptr<Group> join_mpi() {
  std::shared_ptr<Group> world;
  entry_of<JoinWorld>("mpi", "laptime_world")(world);
  return world;
}

}  // namespace laptime::bench
