// `communication`: time in collectives that no one rank is to blame for.
#include <fmt/format.h>

#include "laptime/analysis/job/traffic.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"
#include "laptime/explain/traffic_facts.h"

namespace laptime::rules {
namespace {

/// One operation in the two runs.
struct Exchange {
  std::string operation;
  Nanos delta{};         ///< Of its time in the ledger.
  bool in_both = false;  ///< By the ledgers; an old saved profile has no traffic.
  std::optional<OperationTraffic> a;
  std::optional<OperationTraffic> b;

  [[nodiscard]] bool same_volume() const { return a && b && volume_text(*a) == volume_text(*b); }
  [[nodiscard]] bool split() const { return a && b && a->transfer && b->transfer; }
};

/// The largest change in the direction of `delta` first.
std::vector<Exchange> exchanges(const Case& c, const Group& comm, Nanos delta) {
  std::map<std::string, Nanos> changes;
  for (const Line* line : comm.a_lines) changes[line->key.operation] -= line->time;
  for (const Line* line : comm.b_lines) changes[line->key.operation] += line->time;
  std::vector<Exchange> all;
  all.reserve(changes.size());
  for (const auto& [operation, change] : changes) all.push_back({operation, change});
  std::ranges::stable_sort(all, std::greater(), [&](const Exchange& exchange) {
    return delta > 0ns ? exchange.delta : -exchange.delta;
  });
  std::erase_if(all,
                [&, most = abs(all[0].delta)](auto& one) { return abs(one.delta) < most / 50; });
  for (Exchange& exchange : all) {
    const auto runs_it = [&](const Line* line) {
      return line->key.operation == exchange.operation;
    };
    exchange.in_both =
        std::ranges::any_of(comm.a_lines, runs_it) && std::ranges::any_of(comm.b_lines, runs_it);
    exchange.a = traffic_of(c.a, exchange.operation);
    exchange.b = traffic_of(c.b, exchange.operation);
  }
  return all;
}

std::string hidden_share(const OperationTraffic& traffic) {
  return format_percent(share(traffic.under_compute, traffic.busy).value_or(0));
}

/// Whether the change is in how much compute covers, more than in the collectives themselves.
bool is_uncovered(const Exchange& exchange) {
  return exchange.a && exchange.b &&
         abs(exchange.b->busy - exchange.a->busy) < abs(exchange.delta) / 2;
}

std::string why_it_changed(const Case& c, const Exchange& exchange) {
  const auto& slow = exchange.delta > 0ns ? exchange.b : exchange.a;
  const auto& fast = exchange.delta > 0ns ? exchange.a : exchange.b;
  if (!slow || (!fast && exchange.in_both)) return "";
  if (!fast) return fmt::format(", which {} does not run", c.fast(exchange.delta));
  const int slow_size = slow->main.group.size;
  const int fast_size = fast->main.group.size;
  if (slow_size > 0 && fast_size > 0 && slow_size != fast_size) {
    return fmt::format(", in groups of {} against {}", slow_size, fast_size);
  }
  if (is_uncovered(exchange)) return ": compute hides less of it";
  const auto sent = [](const OperationTraffic& traffic) {
    return traffic.calls * traffic.main.bytes.value_or(1);
  };
  if (slow->main.bytes.has_value() == fast->main.bytes.has_value() &&
      sent(*slow) > 1.25 * sent(*fast)) {
    return ": it moves more data";
  }
  if (slow->calls > 1.25 * fast->calls) return ", in more and smaller calls";
  if (!exchange.split()) return "";
  const Job& job = c.slow_job(exchange.delta);
  if (const std::string untraced = untraced_label(job); !untraced.empty()) {
    return ", in transfers or in waiting for the untraced " + untraced;
  }
  return *slow->transfer - *fast->transfer >= *slow->wait - *fast->wait
             ? ": the transfers are slower"
             : ", mostly " + even_waiting_text(job);
}

std::string summary_of(const Case& c, const std::vector<Exchange>& all, Nanos delta) {
  constexpr std::size_t kMostOthers = 2;
  const Exchange& main = all.front();
  std::vector<std::string> others;
  for (const Exchange& other : all) {
    if (&other == &main || !same_sign(other.delta, delta) || abs(other.delta) < abs(delta) / 10) {
      continue;
    }
    others.push_back(
        fmt::format("{} in {}", format_time(abs(other.delta)), operation_words(other.operation)));
  }
  return fmt::format("{} spends {} more per step in {}{}{}", c.slow(delta),
                     format_time(abs(main.delta)), operation_words(main.operation),
                     why_it_changed(c, main),
                     others.empty() ? "" : "; also " + list_in_words(others, kMostOthers));
}

std::string bandwidth_text(const OperationTraffic& traffic) {
  const std::optional<double> rate = traffic.main.bus_bandwidth();
  return rate ? format_number(*rate) : "?";
}

void add_evidence(const Case& c, const Exchange& exchange, std::vector<Evidence>& evidence) {
  const std::string name = operation_words(exchange.operation);
  const auto& [operation, delta, in_both, a, b] = exchange;
  if (!a || !b) {
    if (in_both || (!a && !b)) return;
    const OperationTraffic& only = a ? *a : *b;
    return evidence.push_back({fmt::format("{}, only in {}", name, a ? c.names.a : c.names.b),
                               fmt::format("{}, {}", volume_text(only), format_time(abs(delta)))});
  }
  const auto times = [](Nanos from, Nanos to) {
    return format_time(from) + " -> " + format_time(to);
  };
  evidence.push_back({name, exchange.same_volume() ? volume_text(*a)
                                                   : volume_text(*a) + " -> " + volume_text(*b)});
  if (hidden_share(*a) != hidden_share(*b) && is_uncovered(exchange)) {
    evidence.push_back({"  under compute", hidden_share(*a) + " -> " + hidden_share(*b)});
  }
  if (!exchange.split()) {
    return evidence.push_back({"  duration", times(a->busy, b->busy) + ", with any waiting"});
  }
  std::string transfer = times(*a->transfer, *b->transfer);
  if (a->main.bus_bandwidth() || b->main.bus_bandwidth()) {
    transfer += fmt::format("  {} -> {} GB/s on the bus", bandwidth_text(*a), bandwidth_text(*b));
  }
  evidence.push_back({"  transfer", transfer});
  const bool even = std::ranges::all_of(std::array{&c.a, &c.b}, [](const Job* job) {
    return job->cross_rank.late_ranks.empty() && untraced_label(*job).empty();
  });
  evidence.push_back(
      {"  waiting", times(*a->wait, *b->wait) + (even ? ", with no straggler" : "")});
}

}  // namespace

void communication(Case& c) {
  const Group comm =
      c.select([](const Line& line) { return line.key.category == Category::kComm; });
  const Nanos delta = c.open(comm);
  if (delta == 0ns) return;
  const std::vector<Exchange> all = exchanges(c, comm, delta);
  const Exchange& main = all.front();
  if (c.is_noise(delta) && std::ranges::all_of(all, &Exchange::same_volume)) return;
  Cause& cause = c.add(CauseKind::kCommunication, summary_of(c, all, delta), comm);
  for (const Exchange& exchange : all) add_evidence(c, exchange, cause.evidence);
  // Once a straggler has had its share, what is left is not the whole change of any operation.
  if (delta != comm.delta()) {
    cause.summary = c.slow(delta) + " spends more in collectives, apart from stragglers";
  }
  cause.advice = communication_advice(c.slow_job(delta), main.operation);
  c.claim(cause, comm);
  // Work that follows a collective waits in the queue a little longer.
  const Group queue = c.idle({IdleReason::kQueue});
  if (abs(c.open(queue)) < abs(delta) / 4) c.claim_along(cause, queue);
}

}  // namespace laptime::rules
