// Tables that are larger than their memory behave as vectors and maps do.

#include <numeric>
#include <random>
#include <thread>

#include "laptime/base/pool.h"
#include "laptime/base/table_index.h"
#include "laptime/base/tasks.h"
#include "support/properties.h"

namespace laptime::test {
namespace {

std::shared_ptr<Pager> pager_of(std::size_t pages) {
  return std::make_shared<Pager>(pages * Pager::kPageBytes);
}

/// A page holds only 64 of these.
struct WideRow {
  unsigned key = 0;
  unsigned number = 0;
  std::array<char, 1016> filler{};

  bool operator==(const WideRow&) const = default;
};

TEST(PagedTable, MakesNoFileUntilItOutgrowsItsMemory) {
  PagedTable<WideRow> table(pager_of(4), std::size_t{4} * 64);
  EXPECT_FALSE(table.pager()->has_spilled());
  table.resize(std::size_t{8} * 64);
  EXPECT_TRUE(table.pager()->has_spilled());
}

TEST(PagedTable, GivesUpMemoryToNamesAndKeepsItsRows) {
  constexpr unsigned kRows = 300 * 64;
  const auto pager = pager_of(400);
  PagedTable<WideRow> table(pager);
  for (unsigned i = 0; i < kRows; ++i) table.push_back({i});
  ASSERT_FALSE(pager->has_spilled());
  StringPool names(pager);
  const auto name = [](unsigned i) { return std::to_string(i) + std::string(1000, 'x'); };
  for (unsigned i = 0; i < kRows; ++i) ASSERT_EQ(index_of(names.intern(name(i))), i + 1);
  table.push_back({kRows});
  EXPECT_TRUE(pager->has_spilled());
  for (unsigned i = 0; i < kRows; ++i) {
    ASSERT_EQ(table[i].key, i);
    ASSERT_EQ(names[names.intern(name(i))], name(i));
  }
  EXPECT_EQ(names.size(), kRows + 1);
}

TEST(Property, TablesThatShareAFewPagesBehaveAsVectors) {
  check(
      [] {
        std::mt19937 random(*rc::gen::arbitrary<unsigned>());
        const auto next = [&] { return static_cast<unsigned>(random()); };
        const auto pager = pager_of(next() % 5);
        std::vector tables(3, PagedTable<WideRow>(pager));
        std::vector<std::vector<WideRow>> vectors(3);
        for (int turn = 0; turn < 60; ++turn) {
          const std::size_t chosen = next() % 3;
          PagedTable<WideRow>& table = tables[chosen];
          std::vector<WideRow>& vector = vectors[chosen];
          const WideRow row{next() % 50, next()};
          const std::size_t count = next() % 400;
          const auto is_unwanted = [&](const WideRow& other) { return other.key == row.key; };
          switch (next() % 6) {
            case 0:
              table.resize(count, row);
              vector.resize(count, row);
              break;
            case 1:
              if (count < vector.size()) table.edit(count) = vector[count] = row;
              break;
            case 2:
              RC_ASSERT(table.erase_if(is_unwanted) == std::erase_if(vector, is_unwanted));
              break;
            case 3:
              table = tables[count % 3];
              vector = vectors[count % 3];
              break;
            default:
              for (std::size_t i = 0; i < count / 4; ++i) {
                table.push_back(vector.emplace_back(WideRow{next() % 50, next()}));
              }
          }
        }
        for (std::size_t i = 0; i < 3; ++i) RC_ASSERT(std::ranges::equal(tables[i], vectors[i]));
      },
      0.5);
}

TEST(PagedTable, SortsStablyWithMoreRunsThanOneMergeTakes) {
  constexpr std::size_t kRows =
      (table_sort::kMaxMergedRuns + 3) * table_sort::kPieceBytes / sizeof(WideRow);
  PagedTable<WideRow> table(pager_of(2 * table_sort::kMaxMergedRuns));
  std::vector<std::pair<unsigned, unsigned>> expected;
  for (unsigned i = 0; i < kRows; ++i) {
    table.push_back({i * 2654435761U % 1000, i});
    expected.emplace_back(table.back().key, i);
  }
  stable_sort_by(table, &WideRow::key);
  std::ranges::sort(expected);
  EXPECT_TRUE(std::ranges::equal(
      table, expected, {}, [](const WideRow& row) { return std::pair(row.key, row.number); }));
}

TEST(Property, SortsRowsThatAreMoreOrLessInOrderStably) {
  check([] {
    std::mt19937 random(*rc::gen::arbitrary<unsigned>());
    const unsigned spread = 1U << random() % 12;
    const std::size_t run_length = 1 + random() % 1000;
    PagedTable<std::array<std::size_t, 2>> table(pager_of(4));
    for (std::size_t i = 0, count = random() % 1000; i < count; ++i) {
      table.push_back({(i % run_length + random() % spread) / 3, i});
    }
    std::vector expected(table.begin(), table.end());
    std::ranges::sort(expected);
    stable_sort_by(table, [](const auto& row) { return row[0]; });
    RC_ASSERT(std::ranges::equal(table, expected));
  });
}

/// Returns 40 pages of rows, numbered in order.
PagedTable<WideRow> numbered_rows(std::size_t pages_in_memory) {
  PagedTable<WideRow> table(pager_of(pages_in_memory));
  for (unsigned i = 0; i < 40 * 64; ++i) table.push_back({i});
  return table;
}

TEST(Tasks, ReadOneTableAndWriteTheirOwnInAFewPages) {
  for (const std::size_t pages : {1U, 7U, 30U}) {
    const PagedTable<WideRow> shared = numbered_rows(pages);
    // No stride has a factor in common with the number of rows, so each visits them all.
    const auto shuffle_and_sort = [&](std::size_t stride) {
      PagedTable<WideRow> own(shared.pager());
      for (std::size_t i = 0; i < shared.size(); ++i)
        own.push_back(shared[i * stride % shared.size()]);
      stable_sort_by(own, &WideRow::key);
      return own;
    };
    const TaskThreads threads(8);
    std::vector<std::future<PagedTable<WideRow>>> tasks;
    for (const std::size_t stride : {1U, 3U, 7U, 11U, 63U, 67U, 2559U}) {
      tasks.push_back(
          start_task(*shared.pager(), [&, stride] { return shuffle_and_sort(stride); }));
    }
    for (auto& task : tasks) EXPECT_TRUE(std::ranges::equal(task.get(), shared));
  }
}

TEST(Tasks, TakeNoMoreThreadsThanTheyMayAndNoneForSmallTables) {
  const auto own_threads = [](const PagedTable<WideRow>& table, int threads) {
    int count = 0;
    const TaskThreads limit(threads);
    std::promise<void> all_started;
    const std::shared_future<void> started = all_started.get_future();
    std::vector<std::future<bool>> tasks(5);
    for (auto& task : tasks) {
      task = start_task(*table.pager(), [started, caller = std::this_thread::get_id()] {
        started.wait();
        return std::this_thread::get_id() != caller;
      });
    }
    all_started.set_value();
    for (auto& task : tasks) count += task.get() ? 1 : 0;
    return count;
  };
  EXPECT_EQ(threads_for_tables(*numbered_rows(4).pager()), 1U);
  EXPECT_EQ(own_threads(numbered_rows(4), 1), 0);
  EXPECT_EQ(own_threads(numbered_rows(4), 3), 2);
  EXPECT_EQ(own_threads(numbered_rows(100), 3), 0);
}

TEST(Tasks, RowsThatOthersPrepareAreUsedInOrderUpToAFailure) {
  const PagedTable<WideRow> table = numbered_rows(4);
  constexpr std::size_t kRows = 20'000;
  const auto prepare = [&](std::size_t row) {
    if (row == kRows) throw std::out_of_range("no such row");
    return row / table.size() * table.size() + table[row % table.size()].key;
  };
  const TaskThreads threads(8);
  std::size_t used = 0;
  const auto use = [&](std::size_t row) { ASSERT_EQ(row, used++); };
  prepare_and_use(*table.pager(), kRows, prepare, use);
  EXPECT_EQ(std::exchange(used, 0), kRows);
  EXPECT_THROW(prepare_and_use(*table.pager(), 2 * kRows, prepare, use), std::out_of_range);
}

TEST(TableIndex, FindsTheFirstValueOfAKeyInAnyOrder) {
  constexpr int kKeys = 30'000;
  TableIndex<int, int> index(pager_of(3));
  for (int i = 2 * kKeys - 1; i >= 0; --i) index.add(i % kKeys * 2, i);
  for (const int key : {0, kKeys - 1, 7, kKeys / 2, 8}) {
    EXPECT_EQ(index.find(2 * key), kKeys + key);
    EXPECT_FALSE(index.contains(2 * key + 1));
  }
  EXPECT_FALSE(index.contains(-1));
}

}  // namespace
}  // namespace laptime::test
