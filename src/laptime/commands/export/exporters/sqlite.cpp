// Exports events, steps, collectives and ledgers as SQLite tables. Each text of an event is stored
// once, in `texts`, and the views `host_events` and `device_events` put them back in.
#include "laptime/analysis/rank/host_context.h"
#include "laptime/base/error.h"
#include "laptime/base/io/database.h"
#include "laptime/base/io/output.h"
#include "laptime/base/version.h"
#include "laptime/commands/export/exporters/exporter.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

// The file is new and is renamed only when whole, so it needs no journal.
constexpr const char* kSchema = R"(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE about (laptime_version TEXT, zero_ns INTEGER);
CREATE TABLE ranks (rank INTEGER PRIMARY KEY, source TEXT, host TEXT, clock_offset_ns INTEGER,
  step_ns INTEGER);
CREATE TABLE steps (rank INTEGER, step INTEGER, number INTEGER, use TEXT, start_ns INTEGER,
  duration_ns INTEGER);
CREATE TABLE collectives (rank INTEGER, step INTEGER, operation TEXT, group_name TEXT, scope TEXT,
  bytes INTEGER, start_ns INTEGER, duration_ns INTEGER, transfer_ns INTEGER, wait_ns INTEGER,
  last_rank INTEGER, origin_rank INTEGER);
CREATE TABLE ledger (rank INTEGER, device INTEGER, category TEXT, phase TEXT, scope TEXT,
  operation TEXT, shapes TEXT, dtype TEXT, variant TEXT, calls REAL, ns INTEGER, flops REAL,
  bytes REAL);
CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE host_rows (rank INTEGER, step INTEGER, thread INTEGER, kind INTEGER, name INTEGER,
  shapes INTEGER, start_ns INTEGER, duration_ns INTEGER, correlation INTEGER);
CREATE TABLE device_rows (rank INTEGER, step INTEGER, device INTEGER, stream INTEGER, kind INTEGER,
  category INTEGER, name INTEGER, operator INTEGER, shapes INTEGER, scope INTEGER, start_ns INTEGER,
  duration_ns INTEGER, bytes INTEGER, correlation INTEGER);
CREATE VIEW host_events AS SELECT rank, step,
  (SELECT text FROM texts WHERE id = thread) AS thread,
  (SELECT text FROM texts WHERE id = kind) AS kind,
  (SELECT text FROM texts WHERE id = name) AS name,
  (SELECT text FROM texts WHERE id = shapes) AS shapes,
  start_ns, duration_ns, correlation FROM host_rows;
CREATE VIEW device_events AS SELECT rank, step, device,
  (SELECT text FROM texts WHERE id = stream) AS stream,
  (SELECT text FROM texts WHERE id = kind) AS kind,
  (SELECT text FROM texts WHERE id = category) AS category,
  (SELECT text FROM texts WHERE id = name) AS name,
  (SELECT text FROM texts WHERE id = operator) AS operator,
  (SELECT text FROM texts WHERE id = shapes) AS shapes,
  (SELECT text FROM texts WHERE id = scope) AS scope,
  start_ns, duration_ns, bytes, correlation FROM device_rows;
)";

/// A Trace marks an unknown number by a negative one, which becomes NULL.
std::optional<std::int64_t> unless_negative(auto value) {
  const auto number = static_cast<std::int64_t>(value);
  if (number < 0) return std::nullopt;
  return number;
}

std::string input_shapes(const Symbols& symbols, ArgumentsId arguments) {
  Shapes shapes;
  for (const Argument& argument : symbols.arguments[arguments]) {
    if (argument.kind == ArgumentKind::kTensor) shapes.push_back(argument.dims);
  }
  return shapes_text(shapes);
}

Database open_database(const OutputFile& file, const std::string& path) {
  if (file.temporary_path().empty()) throw Error("a database needs a file; name one with -o");
  Database database(file.temporary_path(), path);
  database.execute(kSchema);
  return database;
}

class SqliteExporter final : public Exporter {
 public:
  SqliteExporter(const std::string& path, Nanos zero, const StepOptions& options)
      : options_(options), file_(path), database_(open_database(file_, path)) {
    Database::Inserter(database_, "about", 2).add(version(), zero);
  }

  void add(const Excerpt& excerpt, const Clock& clock) override {
    const RankProfile& rank = excerpt.rank;
    std::optional<Nanos> offset;
    if (clock.estimate) offset = clock.offset;
    Database::Inserter(database_, "ranks", 5)
        .add(rank.rank, rank.source, rank.host_name(), offset, rank.ledgers[0].step);
    add_steps(excerpt);
    add_collectives(excerpt);
    add_ledgers(rank);
    add_host(excerpt);
    add_work(excerpt);
  }

  void finish() override {
    write_texts();
    database_.execute("COMMIT");
    file_.commit();
  }

 private:
  /// Returns the id of `value` in the table `texts`.
  std::size_t text(std::string_view value) {
    // Texts that never repeat must not fill memory. Past this many, some are stored again.
    constexpr std::size_t kMaxKeptTexts = 200'000;
    if (value.empty()) return 0;
    if (texts_.size() > kMaxKeptTexts) write_texts();
    return written_texts_ + index_of(texts_.intern(value));
  }

  void write_texts() {
    Database::Inserter rows(database_, "texts", 2);
    for (std::size_t id = 1; id < texts_.size(); ++id) {
      rows.add(written_texts_ + id, texts_[static_cast<StringId>(id)]);
    }
    written_texts_ += texts_.size() - 1;
    texts_.clear();
  }

  void add_steps(const Excerpt& excerpt) {
    Database::Inserter rows(database_, "steps", 6);
    for (std::size_t i = 0; i < std::min(excerpt.rank.steps.size(), excerpt.steps.size()); ++i) {
      const Step& step = excerpt.rank.steps[i];
      if (!excerpt.has_step(i)) continue;
      rows.add(excerpt.rank.rank, i, step.number, name_of(step.use),
               excerpt.exported(excerpt.steps.boundaries[i]), step.duration);
    }
  }

  void add_collectives(const Excerpt& excerpt) {
    Database::Inserter rows(database_, "collectives", 12);
    excerpt.for_each_collective(
        [&](const CollectiveCall& call, Interval times, const MatchedCall& match) {
          rows.add(excerpt.rank.rank, call.step, match.kind.line.operation, match.kind.group.name,
                   scope_label(match.kind.line.scope), match.bytes, times.start, times.length(),
                   match.transfer, match.wait, match.last_rank, match.origin_rank);
        });
  }

  void add_ledgers(const RankProfile& rank) {
    Database::Inserter rows(database_, "ledger", 13);
    for (std::size_t i = 0; i < rank.ledgers.size(); ++i) {
      std::optional<std::int64_t> device;
      if (!rank.devices.empty()) device = unless_negative(rank.devices[i].index.value_or(-1));
      for (const Line& line : rank.ledgers[i].lines) {
        const LineKey& key = line.key;
        rows.add(rank.rank, device, name_of(key.category), name_of(key.phase),
                 scope_label(key.scope), key.operation, shapes_text(key.shapes), key.dtype,
                 key.variant, line.calls, line.time, line.cost.flops, line.cost.bytes);
      }
    }
  }

  void add_host(const Excerpt& excerpt) {
    const Trace& trace = excerpt.trace;
    Database::Inserter rows(database_, "host_rows", 9);
    const auto add = [&](const char* kind, const Span& span, ArgumentsId arguments,
                         Correlation correlation) {
      const std::optional<std::size_t> step = excerpt.steps.at(span.start);
      if (!excerpt.has_step(step)) return;
      rows.add(excerpt.rank.rank, step, text(trace.symbols->lanes[index_of(span.lane)].name),
               text(kind), text(trace.text(span.name)),
               text(input_shapes(*trace.symbols, arguments)), excerpt.exported(span.start),
               span.length(), unless_negative(correlation));
    };
    for (const Annotation& span : trace.annotations) {
      add("annotation", span, span.arguments, Correlation::kNone);
    }
    for (const Operator& op : trace.operators) {
      add("operator", op, op.arguments, Correlation::kNone);
    }
    for (const Span& frame : trace.frames) add("python", frame, {}, Correlation::kNone);
    for (const Call& call : trace.calls) add("call", call, {}, call.correlation);
  }

  void add_work(const Excerpt& excerpt) {
    constexpr std::array kKinds{"kernel", "copy", "memset"};
    const Trace& trace = excerpt.trace;
    const HostContext host(trace, excerpt.links, Sites(trace), OperatorTree(trace),
                           excerpt.steps.markers.lane, options_.marker);
    Database::Inserter rows(database_, "device_rows", 14);
    for (Row row = 0; row < trace.work.size(); ++row) {
      if (!excerpt.has_work(row)) continue;
      const Work& work = trace.work[row];
      const Context context = host.of_work(row, excerpt.links.launch[row]);
      // A kernel that XLA compiled has an operation of its own. Any other has its operator's.
      const Operation& compiled = trace.instruction(work.instruction).operation;
      std::string_view operation = compiled.operation;
      std::string shapes;
      if (!operation.empty()) {
        shapes = shapes_text(compiled.shapes);
      } else if (context.owner != kNoRow) {
        const Operator& op = trace.operators[context.owner];
        operation = trace.text(op.name);
        shapes = input_shapes(*trace.symbols, op.arguments);
      }
      rows.add(excerpt.rank.rank, excerpt.steps.at(excerpt.links.launched[row]),
               trace.devices[index_of(work.device)].index,
               text(trace.symbols->lanes[index_of(work.lane)].name),
               text(kKinds.at(index_of(work.kind))), text(name_of(excerpt.categories[row])),
               text(trace.text(work.name)), text(operation), text(shapes),
               text(scope_label(host.scopes().path(context.scope))), excerpt.exported(work.start),
               work.length(), unless_negative(work.bytes), unless_negative(work.correlation));
    }
  }

  const StepOptions& options_;
  OutputFile file_;
  Database database_;
  StringPool texts_;  // those that are not yet written
  std::size_t written_texts_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> sqlite_exporter(const std::string& path, Nanos zero,
                                          const StepOptions& options) {
  return std::make_unique<SqliteExporter>(path, zero, options);
}

}  // namespace laptime
