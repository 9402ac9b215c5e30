#include "laptime/measure/machine/packages.h"

#include "laptime/base/io/process.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

constexpr const char* kDescribePackages = R"(
import sys
sys.path = [p for p in sys.path if p]
import importlib.metadata, json, pathlib, urllib.parse
for folder in (f for p in sys.path for f in pathlib.Path(p).glob('*.dist-info')):
    read = importlib.metadata.PathDistribution(folder).read_text
    files = (read('RECORD') or '').splitlines()
    modules = {f.split('/')[0].split('.')[0] for f in files} | {folder.name.split('-')[0]}
    origin = json.loads(read('direct_url.json') or '{}')
    editable = origin.get('dir_info', {}).get('editable')
    project = urllib.parse.unquote(urllib.parse.urlparse(origin['url']).path) if editable else ''
    manifest = folder.absolute() / ('RECORD' if files else 'METADATA')
    print(' '.join(modules - {'', '__pycache__', 'test', 'tests'}), manifest, project, sep='\t')
)";

}  // namespace

std::vector<InstalledPackage> installed_packages(const std::string& python) {
  const std::optional<ProgramOutput> output =
      capture_program({python, "-c", kDescribePackages}, 20s);
  std::vector<InstalledPackage> packages;
  if (!output) return packages;
  for (const std::string_view line : split(output->text, '\n')) {
    const std::vector<std::string_view> cells = split(line, '\t');
    if (cells.size() != 3) continue;
    const std::vector<std::string_view> modules = split(cells[0], ' ');
    packages.push_back(
        {{modules.begin(), modules.end()}, std::string(cells[1]), std::string(cells[2])});
  }
  return packages;
}

}  // namespace laptime
