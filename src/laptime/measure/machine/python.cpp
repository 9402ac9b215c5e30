#include "laptime/measure/machine/python.h"

#include <algorithm>

#include "laptime/base/io/process.h"
#include "laptime/base/text.h"
#include "laptime/measure/machine/tools.h"

namespace laptime {
namespace {

// Prints lines of tab-separated cells: "version NAME VERSION" and "files MODULES MANIFEST PROJECT".
// The working directory is taken off the path, so that no file there shadows a standard module.
constexpr const char* kDescribeInstallation = R"(
import sys
sys.path = [p for p in sys.path if p]
import importlib.metadata, json, pathlib, urllib.parse
print('version', 'python', sys.version.split()[0], sep='\t')
for package in importlib.metadata.distributions():
    metadata = package.metadata
    print('version', metadata['Name'], metadata['Version'], sep='\t')
for folder in (f for p in sys.path for f in pathlib.Path(p).glob('*.dist-info')):
    read = importlib.metadata.PathDistribution(folder).read_text
    files = (read('RECORD') or '').splitlines()
    modules = {f.split('/')[0].split('.')[0] for f in files} | {folder.name.split('-')[0]}
    modules -= {'', '__pycache__', 'test', 'tests'}
    origin = json.loads(read('direct_url.json') or '{}')
    editable = origin.get('dir_info', {}).get('editable')
    project = urllib.parse.unquote(urllib.parse.urlparse(origin['url']).path) if editable else ''
    manifest = folder.absolute() / ('RECORD' if files else 'METADATA')
    print('files', ' '.join(modules), manifest, project, sep='\t')
)";

/// If the script stopped at a damaged package, the lines before that still count.
PythonInstallation parse_installation(std::string_view text) {
  PythonInstallation installation;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> cells = split(line, '\t');
    if (cells.size() == 3 && cells[0] == "version") {
      std::string name = lower_case(cells[1]);
      std::ranges::replace(name, '_', '-');
      installation.versions.emplace(name, cells[2]);  // Python too takes the first on its path.
    } else if (cells.size() == 4 && cells[0] == "files") {
      const std::vector<std::string_view> modules = split(cells[1], ' ');
      installation.packages.push_back({.modules = {modules.begin(), modules.end()},
                                       .manifest = std::string(cells[2]),
                                       .project = std::string(cells[3])});
    }
  }
  return installation;
}

}  // namespace

const PythonInstallation& PythonInterpreter::installation() {
  if (!installation_) {
    const std::optional<ProgramOutput> output =
        capture_program({path_, "-c", kDescribeInstallation}, kToolTimeout);
    installation_ = parse_installation(output.value_or(ProgramOutput{}).text);
  }
  return installation_.value();
}

}  // namespace laptime
