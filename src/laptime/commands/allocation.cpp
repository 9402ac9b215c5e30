// The program's allocator, which is malloc with two changes: on a virtual machine, faulting in the
// pages of large tables can cost as much as filling them. Python's module keeps its host's.
#include <cstdlib>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace {

constexpr std::size_t kLargeBlock = std::size_t{4} << 20U;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;

/// Tables grow by doubling, so what they free is soon wanted again.
[[gnu::constructor]] void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, kLargeBlock);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargeBlock);
}

void ask_for_huge_pages(char* block, std::size_t size) {
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(block) % kHugePage;
  ::madvise(block + lead, (size - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

void* operator new(std::size_t size) {
  void* block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  if (size >= 4 * kLargeBlock) ask_for_huge_pages(static_cast<char*>(block), size);
  return block;
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}
#endif
