// One small run in each of rocprofv3's formats, and as spreadsheets save it again.
#include "laptime/analysis/job/make_job.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

constexpr const char* kKernelRows =
    R"csv("Kind","Agent_Id","Queue_Id","Stream_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp"
"KERNEL_DISPATCH","Agent 2",1,0,"void gemm<a, b>(x; ""y"")",2,342331487002001,342331487005002
"KERNEL_DISPATCH","Agent 2",2,0,"ncclDevKernel_Generic",4,342331487004003,342331487007004
)csv";
constexpr const char* kApiHeader =
    R"("Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp")";

void write_csv_set(const Scratch& scratch) {
  const auto api = [&](const std::string& kind, const std::string& rows) {
    scratch.write("7_" + kind + "_api_trace.csv", kApiHeader + rows + "\n");
  };
  scratch.write("7_kernel_trace.csv", kKernelRows);
  api("hip", R"(
"HIP_RUNTIME_API_EXT","hipLaunchKernel",7,7,2,342331487001101,342331487001202
"HIP_RUNTIME_API_EXT","hipExtLaunchKernel",7,7,4,342331487003101,342331487003202)");
  api("marker", R"(
"MARKER_CORE_API","step 3",7,7,9,342331487000001,342331487009001
"MARKER_CORE_API","forward",7,7,1,342331487001001,342331487002001)");
  api("rccl", "\n\"RCCL_API\",\"ncclAllGather\",7,7,3,342331487003001,342331487003501");
  scratch.write(
      "7_memory_copy_trace.csv",
      "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_"
      "Timestamp\n"
      "MEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,Agent 0,Agent 2,5,342331487008001,342331487008501\n");
  scratch.write("7_agent_info.csv",
                "Node_Id,Logical_Node_Id,Agent_Type,Product_Name\n0,0,CPU,EPYC\n2,2,GPU,AMD "
                "Instinct MI300X\n");
  scratch.write("7_kernel_stats.csv", "Name,Calls,TotalDurationNs\ngemm,1,3001\n");
}

constexpr const char* kJsonTables =
    R"json("agents": [{"id": {"handle": 50}, "gpu_index": -1, "name": "EPYC"},
  {"id": {"handle": 52}, "name": "gfx942", "product_name": "AMD Instinct MI300X", "gpu_index": 0}],
  "metadata": {"command": ["train", "--token=hunter2"]},
  "strings": {"buffer_records": [{"kind": "HIP_RUNTIME_API", "operations": ["hipLaunchKernel", "hipExtLaunchKernel"]},
    {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxThreadRangeA"]},
    {"kind": "RCCL_API", "operations": ["ncclAllGather"]},
    {"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_HOST_TO_DEVICE"]}],
    "marker_api": [{"key": 9, "value": "step 3"}, {"key": 1, "value": "forward"}, {"key": 77, "value": "},{\"a"}]},
  "kernel_symbols": [{"kernel_id": 1, "kernel_name": "_Z.kd", "formatted_kernel_name": "void gemm<a, b>(x; \"y\")"},
    {"kernel_id": 2, "kernel_name": "ncclDevKernel_Generic", "formatted_kernel_name": ""}])json";

std::string json_record(int kind, int operation, int id, int start, int end,
                        const std::string& more = "") {
  const auto number = [](const char* key, std::int64_t value) {
    return "\"" + std::string(key) + "\": " + std::to_string(value) + ", ";
  };
  return "{" + number("kind", kind) + number("operation", operation) +
         number("start_timestamp", 342331487000000 + start) +
         number("end_timestamp", 342331487000000 + end) + R"("correlation_id": {)" +
         number("internal", id) + R"("external": 0}, )" + more + R"("thread_id": 7})";
}

std::string rocprof_json(bool records_first) {
  const auto dispatch = [](const std::string& id) {
    return R"("dispatch_info": {"agent_id": {"handle": 52}, "queue_id": {"handle": )" + id +
           R"(}, "kernel_id": )" + id + "}, ";
  };
  const std::string records =
      R"("buffer_records": {"kernel_dispatch": [)" +
      json_record(11, 2, 2, 2001, 5002, dispatch("1")) + "," +
      json_record(11, 2, 4, 4003, 7004, dispatch("2")) + R"(], "hip_api": [)" +
      json_record(0, 0, 2, 1101, 1202) + "," + json_record(0, 1, 4, 3101, 3202) +
      R"(], "marker_api": [)" + json_record(1, 0, 9, 1, 9001) + "," +
      json_record(1, 0, 1, 1001, 2001) + R"(], "rccl_api": [)" + json_record(2, 0, 3, 3001, 3501) +
      R"(], "memory_copy": [)" +
      json_record(3, 0, 5, 8001, 8501,
                  R"("src_agent_id": {"handle": 50}, "dst_agent_id": {"handle": 52}, )") +
      "]}";
  const std::string opening = R"({"rocprofiler-sdk-tool": [{)";
  if (records_first) return opening + records + "," + kJsonTables + "}]}";
  return opening + kJsonTables + "," + records + "}]}";
}

constexpr const char* kRocpdTables = R"sql(
  CREATE TABLE rocpd_metadata_a (id, tag, value);
  CREATE TABLE rocpd_info_process_a (id, pid, environment);
  INSERT INTO rocpd_info_process_a VALUES (7, 7, '{"HF_TOKEN": "hunter2"}');
  CREATE TABLE rocpd_string_a (id INTEGER PRIMARY KEY, string);
  INSERT INTO rocpd_string_a VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'MARKER_CORE_RANGE_API'), (3, 'RCCL_API'),
    (4, 'hipLaunchKernel'), (5, 'hipExtLaunchKernel'), (6, 'roctxThreadRangeA'), (7, 'ncclAllGather'),
    (8, 'MEMORY_COPY_HOST_TO_DEVICE');
  CREATE TABLE rocpd_info_agent_a (id, absolute_index, type_index, name, product_name);
  INSERT INTO rocpd_info_agent_a VALUES (10, 0, 0, 'EPYC', ''), (12, 2, 0, 'gfx942', 'AMD Instinct MI300X');
  CREATE TABLE rocpd_info_kernel_symbol_a (id, display_name);
  INSERT INTO rocpd_info_kernel_symbol_a VALUES (1, 'void gemm<a, b>(x; "y")'), (2, 'ncclDevKernel_Generic');
  CREATE TABLE rocpd_event_a (id INTEGER PRIMARY KEY, category_id, stack_id, correlation_id, extdata);
  INSERT INTO rocpd_event_a VALUES (1, 0, 2, 0, '{}'), (2, 0, 4, 0, '{}'), (3, 1, 2, 0, '{}'), (4, 1, 4, 0, '{}'),
    (5, 2, 9, 0, '{"message": "step 3"}'), (6, 2, 1, 0, '{"message": "forward"}'), (7, 3, 3, 0, '{}'), (8, 0, 5, 0, '{}');
  CREATE TABLE rocpd_kernel_dispatch_a (pid, agent_id, kernel_id, queue_id, stream_id, start, end, event_id,
    workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z);
  INSERT INTO rocpd_kernel_dispatch_a VALUES (7, 12, 1, 1, 0, 2001, 5002, 1, 256, 2, 1, 1000, 6, 5),
    (7, 12, 2, 2, 0, 4003, 7004, 2, 64, 1, 1, 64, 1, 1);
  CREATE TABLE rocpd_region_a (pid, tid, start, end, name_id, event_id);
  INSERT INTO rocpd_region_a VALUES (7, 7, 1101, 1202, 4, 3), (7, 7, 3101, 3202, 5, 4), (7, 7, 1, 9001, 6, 5),
    (7, 7, 1001, 2001, 6, 6), (7, 7, 3001, 3501, 7, 7);
  CREATE TABLE rocpd_memory_copy_a (pid, start, end, name_id, src_agent_id, dst_agent_id, event_id);
  INSERT INTO rocpd_memory_copy_a VALUES (7, 8001, 8501, 8, 10, 12, 8);
)sql";

// A later schema, in which only the views are as they were.
constexpr const char* kRocpdViews = R"(
  ALTER TABLE rocpd_kernel_dispatch_a RENAME start TO start_id;
  CREATE VIEW rocpd_info_agent AS SELECT * FROM rocpd_info_agent_a;
  CREATE VIEW kernels AS SELECT pid, start_id AS start, end, stack_id, display_name AS name, 2 AS agent_absolute_index,
    stream_id, queue_id, workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y,
    workgroup_size_z AS workgroup_z, grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z
    FROM rocpd_kernel_dispatch_a JOIN rocpd_event_a e ON e.id = event_id
    JOIN rocpd_info_kernel_symbol_a s ON s.id = kernel_id;
  CREATE VIEW regions AS SELECT pid, tid, start, end, stack_id, extdata, n.string AS name, c.string AS category
    FROM rocpd_region_a JOIN rocpd_event_a e ON e.id = event_id JOIN rocpd_string_a n ON n.id = name_id
    JOIN rocpd_string_a c ON c.id = category_id;
  CREATE VIEW memory_copies AS SELECT pid, start, end, string AS name, 0 AS src_agent_abs_index, 2 AS dst_agent_abs_index
    FROM rocpd_memory_copy_a JOIN rocpd_string_a s ON s.id = name_id;
)";

void expect_the_run(const Job& job) {
  EXPECT_EQ(codes(job.profile.warnings), Strings{});
  EXPECT_EQ(device_names(job), Strings{"AMD Instinct MI300X"});
  EXPECT_EQ(job.ledger.step, 9us);
  EXPECT_EQ(job.profile.ranks[0].steps.at(0).number, 3);
  const Line product = line_of(job, "gemm");
  EXPECT_EQ(product.time, 3001ns);
  EXPECT_EQ(product.key.scope, Scope{"forward"});
  EXPECT_EQ(product.kernels.at(0).name, R"(void gemm<a, b>(x; "y"))");
  EXPECT_EQ(time_of(job, "all_gather"), 2002ns);
  EXPECT_EQ(time_of(job, "memcpy_h2d"), 500ns);
}

Job edited_kernels(const std::string& command) {
  return make_job("csv", profile_from_text(filtered(kKernelRows, command)));
}

TEST(Rocprof, ACsvSetIsOneRunHoweverItIsNamed) {
  const Scratch scratch;
  write_csv_set(scratch);
  for (const char* path : {"", "7_kernel_trace.csv", "7_hip_api_trace.csv", "*.csv"}) {
    expect_the_run(read_job(scratch.path(path)));
  }
  const Outcome outcome = scratch.run(
      "laptime analyze *.csv && zip -q set.zip *.csv && laptime export set.zip -o all.json");
  EXPECT_EQ(outcome.err, "");
  expect_the_run(read_job(scratch.path("set.zip")));
  expect_the_run(read_job(scratch.path("all.json")));
}

TEST(Rocprof, AFileOfAnotherRunIsNotMixedIn) {
  const Scratch scratch;
  write_csv_set(scratch);
  ASSERT_EQ(scratch.run("sed -i s/3423/9423/g 7_memory_copy_trace.csv").status, 0);
  const Job job = read_job(scratch.path(""));
  EXPECT_EQ(codes(job.profile.warnings), Strings{"unrelated-file"});
  EXPECT_EQ(job.profile.ranks[0].devices[0].timeline.span, 5003ns);
}

TEST(Rocprof, AGroupOfCallsIsNamedByWhatItHolds) {
  const Scratch scratch;
  write_csv_set(scratch);
  // As `rocpd convert` names it.
  scratch.write("7_regions_trace.csv", kApiHeader + std::string(R"(
"RCCL_API","ncclAllGather",7,7,3,342331487002901,342331487002991
"RCCL_API","ncclGroupEnd",7,7,8,342331487003001,342331487003501
)"));
  ASSERT_EQ(scratch.run("rm 7_rccl_api_trace.csv").status, 0);
  expect_the_run(read_job(scratch.path("")));
}

TEST(Rocprof, AGraphsBranchesShareAStreamButNotAQueue) {
  std::string rows =
      "Kind,Agent_Id,Queue_Id,Stream_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nKERNEL_DISPATCH,"
      "1,2,5,nccl,1000,90000\n";
  for (int i = 1; i < 6; ++i) {
    rows += "KERNEL_DISPATCH,1,3,5,gemm," + std::to_string(i * 2000) + "," +
            std::to_string(i * 2000 + 1000) + "\n";
  }
  EXPECT_EQ(profile_from_text(rows).ranks[0].devices.at(0).timeline.exposed_comm, 84us);
}

// The last workgroup in x is only partly filled.
TEST(Rocprof, AGridOfWorkItemsIsCountedInBlocksInEachFormat) {
  const auto blocks = [](const Profile& profile) {
    return line_of(make_job("grids", profile), "gemm").blocks;
  };
  EXPECT_EQ(blocks(profile_from_text(kKernelRows)), 0);
  EXPECT_EQ(blocks(profile_from_text(
                "Kind,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Workgroup_Size_X,"
                "Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n"
                "KERNEL_DISPATCH,1,gemm,1000,9000,256,2,1,1000,6,5\n")),
            60);

  std::string json = rocprof_json(false);
  json.insert(json.find(R"("agent_id")", json.find("dispatch_info")),
              R"("workgroup_size": {"x": 256, "y": 2, "z": 1}, )"
              R"("grid_size": {"x": 1000, "y": 6, "z": 5}, )");
  EXPECT_EQ(blocks(profile_from_text(json)), 60);

  for (const char* more : {"", kRocpdViews}) {
    const Scratch scratch;
    scratch.write("make.sql", std::string(kRocpdTables) + more);
    ASSERT_EQ(scratch.run("sqlite3 7_results.db <make.sql").status, 0);
    EXPECT_EQ(line_of(read_job(scratch.path("7_results.db")), "gemm").blocks, 60);
  }
}

TEST(Rocprof, CallsWithoutTheirKernelsSayHowFilesAreJoined) {
  const Scratch scratch;
  write_csv_set(scratch);
  EXPECT_TRUE(has(scratch.run("mv 7_kernel_trace.csv saved.csv; laptime analyze .").err,
                  "[incomplete-set]"));
}

TEST(Rocprof, JsonIsTheSameRunInAnyOrderAndAnyBlocks) {
  for (const bool records_first : {false, true}) {
    const std::string text = rocprof_json(records_first);
    expect_the_run(make_job("json", profile_from_text(text)));
    for (std::size_t size = 1; size < 700; size += 1 + size / 6) {
      EXPECT_EQ(profile_from_text(text, {.block_size = size}), profile_from_text(text)) << size;
    }
  }
}

TEST(Rocprof, CutJsonKeepsItsWholeRecords) {
  const std::string text = rocprof_json(false);
  const std::size_t first_whole = text.find("\"thread_id\": 7}") + 15;
  for (std::size_t size = 30; size < text.size(); size += 7) {
    if (size < first_whole) {
      EXPECT_TRUE(has(error_of([&] { profile_from_text(text.substr(0, size)); }), "cut short"))
          << size;
    } else {
      const Profile profile = profile_from_text(text.substr(0, size));
      EXPECT_EQ(profile.warnings.at(0).code, "truncated") << size;
      EXPECT_EQ(profile.ranks[0].devices.at(0).timeline.compute, 3001ns);
    }
  }
}

TEST(Rocprof, RocpdIsTheSameRunByItsTablesOrItsViews) {
  for (const char* more : {"", kRocpdViews}) {
    const Scratch scratch;
    scratch.write("make.sql", std::string(kRocpdTables) + more);
    const Outcome outcome =
        scratch.run("sqlite3 7_results.db <make.sql && laptime analyze . --format json");
    EXPECT_EQ(outcome.err, "");
    EXPECT_FALSE(contains(outcome.out, "hunter2"));
    // The same run in other formats is not taken for more ranks.
    write_csv_set(scratch);
    scratch.write("7_results.json", rocprof_json(false));
    const Job job = read_job(scratch.path(""));
    expect_the_run(job);
    EXPECT_TRUE(has(job.profile.ranks[0].source, ".db"));
  }
}

TEST(Rocprof, ARocpdWithTablesMissingSaysWhich) {
  const Scratch scratch;
  scratch.write("make.sql", kRocpdTables);
  const auto after = [&](const std::string& table) {
    return scratch.run("rm -f r.db; sqlite3 r.db '.read make.sql' 'DROP TABLE " + table +
                       "'; laptime analyze r.db");
  };
  const Outcome nameless = after("rocpd_info_kernel_symbol_a");
  EXPECT_TRUE(has(nameless.err, "table rocpd_info_kernel_symbol_a is missing"));
  EXPECT_TRUE(has(nameless.out, "unnamed kernel"));
  EXPECT_TRUE(has(after("rocpd_kernel_dispatch_a").err, "lacks the view 'kernels'"));
}

TEST(Rocprof, ASpreadsheetsCopyGivesTheSameResult) {
  const Job original = edited_kernels("cat");
  const Strings edits{
      R"sh(sed -E 's/([0-9"]),([0-9"])/\1;\2/g; s/([0-9"]),([0-9"])/\1;\2/g')sh",
      R"sh(sed 's/$/\r/')sh",
      R"sh(tr '\n' '\r')sh",
      R"sh(sed '1s/^/\xef\xbb\xbf/')sh",
      R"sh(sed -E 's/"([A-Za-z_0-9]+)",/\1,/g')sh",
      R"sh(sed -E 's/,([0-9]{15})/,"\1"/g')sh",
      R"sh(sed '1s/^/Kernels of a run,,\n,,\n/; s/$/,,/')sh",
      "head -c -1",
      R"sh(sed -E 's/,3([0-9]{14})/,3.\1E+14/g')sh",
      R"sh(sed -E 's/,([0-9]{15})/,\1.0/g')sh",
      R"sh(sed -E 's/,(342)(331)(487)([0-9]{3})([0-9]{3})/,"\1.\2.\3.\4.\5"/g')sh",
  };
  for (const std::string& command : edits) {
    EXPECT_EQ(edited_kernels(command).profile, original.profile) << command;
  }
}

TEST(Rocprof, TimestampsThatLostDigitsAreReported) {
  EXPECT_TRUE(
      has(error_of([] { edited_kernels(R"(sed -E 's/,3(42331)[0-9]{9}/,3.\1E+14/g')"); }),
          "its timestamps lost digits, as when a spreadsheet saves them: all are rounded to 1.00 s "
          "(3.42331E+14 in row 2)"));
  // A spreadsheet keeps 15 digits of 16.
  const Job job = edited_kernels(R"(sed -E 's/,([0-9]{15})/,\10/g')");
  EXPECT_EQ(job.profile.warnings.at(0).code, "rounded-times");
  EXPECT_TRUE(has(job.profile.warnings[0].message, "rounded to 10 ns"));
  const Job plain = edited_kernels(R"sh(sed -E 's/(,[0-9]{13})[0-9]{2}/\100/g; 2,3{p;p;p}')sh");
  EXPECT_TRUE(has(plain.profile.warnings.at(0).message, "rounded to 1.00 µs"));
}

TEST(Rocprof, ARowThatIsCutOrMisshapenIsCounted) {
  EXPECT_EQ(codes(edited_kernels("head -c -9").profile.warnings),
            (Strings{"truncated", "no-steps"}));
  EXPECT_EQ(codes(edited_kernels("sed '3s/,4,/,4,4,/'").profile.warnings),
            (Strings{"damaged-events", "no-steps"}));
  EXPECT_EQ(
      codes(edited_kernels("sed '$aTotal,,,,,,684662974006004,684662974012006'").profile.warnings),
      (Strings{"damaged-events", "no-steps"}));
  EXPECT_TRUE(
      has(error_of([] { edited_kernels("sed s/Kernel_Name/x/"); }), "no column Kernel_Name"));
  EXPECT_TRUE(
      has(error_of([] { edited_kernels("sed s/End_Time/Stop/"); }), "has no column End_Timestamp"));
}

}  // namespace
}  // namespace laptime::test
