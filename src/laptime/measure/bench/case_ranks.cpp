#include "laptime/measure/bench/case_ranks.h"

#include <cstring>
#include <numeric>

namespace laptime::bench {

CaseRanks::CaseRanks(Device& device, std::shared_ptr<Communicator> communicator)
    : device_(device), communicator_(std::move(communicator)) {
  if (size() > 1) mailbox_ = device.tensor(DType::kUint8, {size() + 1, kMaxBytes});
}

Communicator& CaseRanks::communicator() const {
  if (!communicator_) throw Blocked("it needs two or more ranks");
  return *communicator_;
}

void CaseRanks::gather_bytes(const void* own, std::size_t bytes, void* all) const {
  if (size() == 1) {
    std::memcpy(all, own, bytes);
    return;
  }
  const auto count = static_cast<std::int64_t>(bytes);
  const Tensor sent = mailbox_.view(0, {count});
  const Tensor received = mailbox_.view(kMaxBytes, {size(), count});
  device_.copy(sent.memory.get(), own, bytes);
  communicator_->all_gather(sent, received);
  device_.copy(all, received.memory.get(), received.bytes());
}

double CaseRanks::sum(double own) const {
  const std::vector<double> all = gather(own);
  return std::accumulate(all.begin(), all.end(), 0.0);
}

double CaseRanks::max(double own) const {
  for (const double other : gather(own)) {
    if (other > own || std::isnan(other)) own = other;
  }
  return own;
}

std::string CaseRanks::first_text(const std::string& own) const {
  if (size() == 1) return own;
  std::array<char, kMaxBytes> letters{};
  own.copy(letters.data(), letters.size() - 1);
  for (const auto& other : gather(letters)) {
    if (other[0] != '\0') return other.data();
  }
  return "";
}

void CaseRanks::wait() const {
  static_cast<void>(gather(0));
}

}  // namespace laptime::bench
