-- The right values follow from spec/samples/nsys.sql.
local data = require "spec.support.data"
local databases = require "spec.support.databases"
local host = require "spec.support.host"
local lutra = require "lutra"

local SAMPLE, NULL, US = host.sample "nsys/train.sqlite", data.NULL, 1000
local KERNELS, CALLS = "CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME"

-- A thread's global id, in SQL.
local function global(pid, tid)
  return (1 << 48) + (pid << 24) + (tid or 0)
end

local function changed(sql, options)
  local names = { KERNELS = KERNELS, CALLS = CALLS, MAIN = global(100, 100), PROCESS = global(100) }
  return lutra.open(databases.changed(SAMPLE, (sql:gsub("%$(%u+)", names))), options)
end

local function totals(trace)
  return data.rows(
    trace:run "devices",
    "device",
    "window",
    "idle",
    "compute",
    "communication",
    "copy"
  )
end

local WHOLE = { { 0, 1600 * US, 500 * US, 600 * US, 400 * US, 100 * US } }

describe("an export of Nsight Systems", function()
  local trace = lutra.open(SAMPLE)

  it("gives work with its launch, its step and the code that asked for it", function()
    assert.same({ "nsys", {} }, { trace.format, data.problems(trace) })
    assert.same(WHOLE, totals(trace))
    assert.same(
      {
        { "Memcpy HtoD", "copy", 2310 * US, 100, "aten::copy_", NULL, 1048576 },
        { "gemm", "compute", 2410 * US, 100, "aten::mm", NULL, NULL },
        {
          "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
          "communication",
          2460 * US,
          100,
          NULL,
          "ncclAllReduce",
          NULL,
        },
      },
      data.rows(
        trace.device_work:where "step == 2",
        "short_name",
        "kind",
        "launch_ts",
        "launch_tid",
        "operator",
        "annotation",
        "bytes"
      )
    )
    assert.equal("aten::mm [[64,128],[128,32]]", trace.device_work:get("shape", 2))
  end)

  it("nests the calls in the ranges, and puts work on its stream", function()
    assert.same({
      { "ProfilerStep#1", 0, "100" },
      { "load_batch", 1, "100" },
      { "read", 2, "100" },
      { "aten::copy_", 1, "100" },
      { "cudaMemcpyAsync", 2, "100" },
      { "Memcpy HtoD", 0, "GPU 0 stream 7" },
    }, data.rows(trace.slices:where "ts < 1400000", "name", "depth", "track"))
    assert.same({ { 100, 100, "python3" } }, data.rows(trace.threads, "tid", "pid", "name"))
  end)

  it("has its span, and the date of its time 0", function()
    assert.same({ first = 1000 * US, last = 3000 * US }, trace:span():record())
    assert.equal(1999999, trace:instant("2026-01-01T00:00:00.002Z", "--at"))
  end)

  it("says when the launching thread was off its CPU, and not why", function()
    assert.same(
      { { "off CPU", "in read", 240 * US }, { "running", NULL, 240 * US } },
      data.rows(trace:run("gaps", { states = true }):sort "state", "state", "reason", "idle")
    )
    assert.same(
      { { 400 * US, 160 * US, 240 * US, 0 } },
      data.rows(
        trace:run("gaps", { longest = true, top = 1 }),
        "dur",
        "running",
        "off_cpu",
        "not_traced"
      )
    )
    local summary = host.run("summary", SAMPLE).out
    assert.matches("was off its CPU %(in read%)", summary)
    assert.not_matches("slept", summary)
    for _, command in ipairs { "threads", "cpus", "latency", "why" } do
      local result = host.run(command, SAMPLE)
      assert.same({ 1, "" }, { result.status, result.out })
    end
  end)

  it("does not know a thread's state where a switch is missing", function()
    local rows = changed("delete from SCHED_EVENTS where start = 2270000"):run(
      "gaps",
      { longest = true, top = 1 }
    )
    assert.same({ { 90 * US, 0, 310 * US } }, data.rows(rows, "running", "off_cpu", "not_traced"))
  end)

  it("takes marks, async ranges and ranges that never end", function()
    local more = changed [[insert into NVTX_EVENTS (start, end, eventType, text, globalTid) values
      (5, null, 34, 'mark', $MAIN), (1400000, 2500000, 60, 'fetch', $MAIN), (2995000, null, 59, 'open', $MAIN),
      (1, null, 75, 'a domain', $MAIN);]]
    assert.same({ mark = "instant", open = "unfinished" }, data.map(more.marks, "name", "kind"))
    assert.same({ { "fetch", 0 } }, data.rows(more.slices:where "async", "name", "depth"))
    assert.equal(0, #more.device_work:where "annotation == 'fetch'")
  end)

  it("takes the ranges that the user names for steps", function()
    local renamed = "update NVTX_EVENTS set text = %s where text like 'ProfilerStep%%'"
    local function steps(text, name)
      return changed(renamed:format(text), { step_range = name }).device_work:values "step"
    end
    assert.same({ 1, 1, 1, 2, 2, 2 }, steps("'it''s a step'", "it's a step"))
    assert.same({ 10, 10, 10, 20, 20, 20 }, steps("'load ' || (start / 100000)", "load"))
    assert.same({}, steps("'step'", nil))
    assert.matches(
      "no NVTX range called 'step'",
      host.run("devices", SAMPLE, "--step-range", "step").err
    )
    assert.equal(2, #lutra.open(SAMPLE, { step_range = "ncclAllReduce" }).device_steps)
  end)

  it("counts a CUDA graph as work", function()
    local with_graph =
      changed [[create table CUPTI_ACTIVITY_KIND_GRAPH_TRACE as select 2000000 as start,
      2100000 as end, 0 as deviceId, 7 as streamId, null as correlationId, $PROCESS as globalPid;]]
    assert.equal(400 * US, with_graph:run("devices"):get "idle")
  end)

  it("adds up the device's memory", function()
    local memory = changed([[create table CUDA_GPU_MEMORY_USAGE_EVENTS
      (start, bytes, memoryOperationType, memKind, address, correlationId, deviceId default 0, globalPid default $PROCESS);
      insert into CUDA_GPU_MEMORY_USAGE_EVENTS (start, bytes, memoryOperationType, memKind, address, correlationId)
      values (1000, 64, 1, 2, 9, null), (1315000, 100, 0, 2, 1, 12), (1316000, 7, 0, 1, 2, 12),
        (1415000, 50, 0, 2, 3, 13), (2995000, 100, 1, 2, 1, null);]]).device_memory
    assert.same(
      { { 100, "aten::copy_" }, { 150, "aten::mm" }, { 50, NULL } },
      data.rows(memory, "allocated", "operator")
    )
  end)
end)

describe("NCCL's payloads", function()
  local function blob(schema, layout, ...)
    local bytes = ("<i8i8i8i8" .. layout):pack(1, schema, layout:packsize(), 32, ...)
    return ("x'%s'"):format(bytes:gsub(".", function(byte)
      return ("%02x"):format(byte:byte())
    end))
  end

  local SQL = ([[
    create table NVTX_PAYLOAD_SCHEMA_ENTRIES (schemaId, name, offset);
    insert into NVTX_PAYLOAD_SCHEMA_ENTRIES values (1, 'NCCL communicator ID', null), (1, 'No. of ranks', 8),
      (2, 'NCCL communicator ID', null), (2, 'Message size [bytes]', 8), (2, 'Reduction operation', 16);
    insert into NVTX_EVENTS values (10, 20, 59, 'ncclCommInitRank', $MAIN, null, %s);
    update NVTX_EVENTS set binaryData = %s where textId = 8;]]):format(
    blob(1, "i8i4", 0xabc, 4),
    blob(2, "i8i8i8", 0xabc, 4096, 0)
  )

  local function collectives(sql)
    local work = changed(SQL .. sql).device_work:where "kind == 'communication'"
    return data.rows(work, "collective", "group", "group_size", "bytes")
  end

  it("give the operation, the group and the whole message", function()
    assert.same(
      { { "AllReduce", "abc", 4, 4096 }, { "AllGather", "abc", 4, 16384 } },
      collectives "update NVTX_EVENTS set text = 'ncclAllGather' where start = 2450000"
    )
  end)

  it("say nothing of a kernel that serves several calls", function()
    assert.same(
      { { NULL, NULL, NULL, NULL }, { "AllReduce", "abc", 4, 4096 } },
      collectives "insert into NVTX_EVENTS select * from NVTX_EVENTS where start = 1450000"
    )
  end)
end)

describe("a second process", function()
  -- It does the same 500 us later, with the same numbers for its thread, its calls, its stream and its GPU.
  local SECOND = ([[
    insert into $KERNELS select start + 500000, end + 500000, 0, 7, correlationId, %d, demangledName from $KERNELS;
    insert into $CALLS select start + 500000, end + 500000, %d, correlationId, nameId from $CALLS;
    insert into NVTX_EVENTS select start + 500000, end + 500000, 59, replace(text, 'mm', 'bmm'), %d, textId, null
      from NVTX_EVENTS;]]):format(global(200), global(200, 100), global(200, 100))

  it("keeps its launches, operators, steps, streams and threads on a shared GPU", function()
    local trace = changed(SECOND)
    assert.same(
      {
        { 1410 * US, "aten::mm", 1, "7 of process 100" },
        { 1910 * US, "aten::bmm", 1, "7 of process 200" },
        { 2410 * US, "aten::mm", 2, "7 of process 100" },
        { 2910 * US, "aten::bmm", 2, "7 of process 200" },
      },
      data.rows(
        trace.device_work:where "kind == 'compute'",
        "launch_ts",
        "operator",
        "step",
        "stream"
      )
    )
    assert.same({ { 100, 100 }, { 200, 100 } }, data.rows(trace.threads, "pid", "os_tid"))
    assert.equal(2, #trace.threads:distinct "tid")
  end)

  it("does not take its step from the first", function()
    local trace = changed(SECOND .. "delete from NVTX_EVENTS where start = 1500000;")
    assert.same(
      { 2, 2 },
      { trace.device_work:value "count(not step)", #trace.device_work:where "pid == 200 and step" }
    )
  end)

  it("has another GPU if it sees that one as its first", function()
    local trace = changed(SECOND .. [[create table TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
      insert into TARGET_INFO_CUDA_DEVICE values (4, 0, 100), (5, 0, 200);]])
    assert.same({ [100] = 4, [200] = 5 }, data.map(trace.device_work, "pid", "device"))
  end)
end)

describe("a damaged export", function()
  it("with no table of kernels has no idle time", function()
    local trace = changed "drop table $KERNELS"
    assert.same({ missing_work = 4 }, data.problems(trace))
    assert.same({ { NULL, 100 * US } }, data.rows(trace:run "devices", "idle", "copy"))
  end)

  it("with no names does not guess what kind a kernel is", function()
    local trace = changed "drop table StringIds"
    assert.same({ "copy", "other" }, trace.device_work:group("kind"):values "kind")
    assert.is_truthy(data.problems(trace).missing_names)
  end)

  it("with no correlation ids has its totals, and no launches", function()
    local trace = changed "alter table $CALLS drop column correlationId"
    assert.same({ WHOLE, 0 }, { totals(trace), trace.device_work:value "count(launch_ts)" })
    assert.same({ missing_correlationId = 1 }, data.problems(trace))
  end)

  it("leaves out work that ends before it starts", function()
    local trace = changed "update $KERNELS set end = 0 where start = 1430000"
    assert.same({ 5, { bad_times = 1 } }, { #trace.device_work, data.problems(trace) })
    assert.is_nil(trace:run("devices"):get "idle")
  end)

  it("gives an answer or one message, whichever table or column is missing", function()
    local db, damages = lutra.sqlite(SAMPLE), {}
    for _, name in ipairs(db:tables()) do
      table.insert(damages, "drop table " .. name)
      for _, column in ipairs(db:columns(name)) do
        table.insert(damages, ("alter table %s rename column %s to other"):format(name, column))
      end
    end
    for _, sql in ipairs(damages) do
      local path = host.quote(databases.changed(SAMPLE, sql))
      local result =
        host.shell(("for c in summary gaps critical-path; do lutra $c %s; done"):format(path))
      assert.not_matches("%.lua", result.err, nil, nil, sql)
      assert.matches("format +nsys", result.out, nil, nil, sql)
    end
  end)

  it("that is cut has the work that is there, and no idle time", function()
    local bytes = host.read(
      databases.changed(
        SAMPLE,
        ([[
      with recursive up (n) as (select 1 union all select n + 1 from up where n < 999)
      insert into %s select 3000000 + 100 * n, 3000050 + 100 * n, 0, 7, null, %d, 6 from up;]]):format(
          KERNELS,
          global(100)
        )
      )
    )
    local trace = lutra.open(host.file(bytes:sub(1, #bytes - 5000)))
    assert.is_true(#trace.device_work > 500 and #trace.device_work < 1005)
    assert.is_nil(trace:run("devices"):get "idle")
    assert.same({ cut_database = 1, damaged_table = 1 }, data.problems(trace))
  end)

  it("with a write-ahead log is read without it, and no file changes", function()
    local path = databases.with_log(SAMPLE, ("delete from %s;"):format(KERNELS))
    local before = databases.folder_of(path)
    local trace = lutra.open(path)
    assert.same({ WHOLE, { unread_log = 1 } }, { totals(trace), data.problems(trace) })
    assert.same(before, databases.folder_of(path))
  end)
end)

describe("a profile as users keep it", function()
  it("is the same compressed, renamed, in an archive and from a pipe", function()
    local clean = host.run("devices", SAMPLE).out
    for _, text in ipairs {
      "zstd -q <t >p.txt; lutra devices p.txt",
      "tar -czf p.tgz t; lutra devices p.tgz",
      "echo NVIDIA Tegra Profiler Report >t.nsys-rep; tar -cf p.tar t.nsys-rep t; lutra devices p.tar",
      "gzip <t | lutra devices -",
    } do
      assert.same(
        { out = clean, err = "", status = 0 },
        host.with_files({ t = host.read(SAMPLE) }, text)
      )
    end
  end)

  it("is refused with what to do, if it is a report or a rocpd database", function()
    local report = host.file "NVIDIA Tegra Profiler Report 2025@5@1v0.\n\11"
    assert.matches(
      "^lutra: [^\n]*nsys export %-%-type sqlite[^\n]*\n$",
      host.run("devices", report).err
    )
    local rocpd = databases.made "create table rocpd_kernel_dispatch_0001 (id);"
    assert.matches("is a rocpd database.*rocpd convert", host.run("summary", rocpd).err)
  end)
end)
