// The program's allocator, which is malloc with two changes: it keeps freed memory for longer, and
// asks for huge pages for large tables. On a virtual machine, faulting in a table's pages can cost
// as much as filling them. The Python module keeps its host's allocator.
//
// Against plain malloc, this saves 6 to 10% of the CPU time on a trace of 1 GB, and three quarters
// of the page faults on a large XPlane file. mimalloc 2.0 was no faster than this overall, and took
// up to a third more memory.
#include <cstdlib>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <new>

namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;
/// A smaller block comes from the heap, where its pages can be used again without a fault.
constexpr std::size_t kMinMappedBlock = std::size_t{4} << 20U;
/// The heap keeps this much free memory, which is a few of its largest blocks.
constexpr std::size_t kMaxKeptFree = 4 * kMinMappedBlock;
/// From this size on, a huge page that is only partly used adds little to a block's memory.
constexpr std::size_t kMinHugePageBlock = 8 * kHugePage;

/// Tables grow by doubling, so what they free is soon wanted again.
[[gnu::constructor]] void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, kMinMappedBlock);
  mallopt(M_TRIM_THRESHOLD, kMaxKeptFree);
}

/// Each thread's heap takes 64 MiB of address space. Where `ulimit -v` refuses that, every
/// allocation becomes a system call, so threads then share a few heaps.
[[gnu::constructor]] void limit_heaps() {
  constexpr rlim_t kBytesPerHeap = rlim_t{1} << 30U;
  constexpr rlim_t kMaxHeaps = 64;
  rlimit space{};
  if (::getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur == RLIM_INFINITY) return;
  mallopt(M_ARENA_MAX,
          static_cast<int>(std::clamp<rlim_t>(space.rlim_cur / kBytesPerHeap, 1, kMaxHeaps)));
}

void ask_for_huge_pages(char* block, std::size_t size) {
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(block) % kHugePage;
  ::madvise(block + lead, (size - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

void* operator new(std::size_t size) {
  void* block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  if (size >= kMinHugePageBlock) ask_for_huge_pages(static_cast<char*>(block), size);
  return block;
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}
#endif
