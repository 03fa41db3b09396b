-- The folders of Ascend's profilers. spec/support/ascend_ranks.lua says what the constructed ranks do.
local data = require "spec.support.data"
local databases = require "spec.support.databases"
local host = require "spec.support.host"
local lutra = require "lutra"
local ranks = require "spec.support.ascend_ranks"

local N, US, OUTPUT = data.NULL, 1000, "/ASCEND_PROFILER_OUTPUT/"

local function database(rank)
  return ranks.database(host.folder(), rank)
    .. OUTPUT
    .. ("ascend_pytorch_profiler_%d.db"):format(rank)
end

local function changed(sql)
  return lutra.open(databases.changed(database(0), sql))
end

local function warnings(trace)
  local rows = trace.problems:where "severity ~= 'info'"
  return rows:value "concat(message .. ': ' .. (example or ''), '; ')" or ""
end

local function figures(trace)
  return data.rows(trace:run "devices", "device", "compute", "communication", "idle")
end

local function collectives(trace, ...)
  return data.rows(trace.device_work:where("kind == 'communication'"), ...)
end

local function shell(command, folder)
  local result = host.shell(command, folder)
  assert.equal(0, result.status, result.err)
end

-- Two steps: 20 us between the kernels of each, and 300 us between the steps.
local OF_RANK = { [0] = { 4, 760 * US, 600 * US, 340 * US }, { 5, 1160 * US, 200 * US, 340 * US } }

describe("an Ascend database", function()
  it("gives the work, with its launch, step and code", function()
    local trace = lutra.open(database(1))
    assert.same({ OF_RANK[1] }, figures(trace))
    local work = trace.device_work
      :where("step == 2")
      :with("asked = number(origin_ts) - $start", { start = ranks.START })
    assert.same(
      {
        { "MatMul", 1020 * US, 4112, "aten::mm", "Linear_0", "forward", "aten::mm 8,4;4,2", 1, 2 },
        { "MatMulGrad", 1070 * US, 4112, "MmBackward0", "Linear_0", N, N, 1, 2 },
        {
          "hcom_allReduce__" .. ranks.GROUP:sub(-3) .. "_2_1",
          1092 * US,
          4112,
          "HcclAllreduce",
          N,
          N,
          N,
          1,
          2,
        },
      },
      data.rows(
        work,
        "name",
        "asked",
        "launch_tid",
        "operator",
        "module",
        "annotation",
        "shape",
        "rank",
        "world_size"
      )
    )
    assert.same({ ranks.GROUP, 2, 4096 }, collectives(trace, "group", "group_size", "bytes")[1])
    assert.equal("", warnings(trace))
  end)

  it("gives slices, marks, threads and memory", function()
    local trace = lutra.open(database(0))
    assert.same({
      step = 2,
      annotation = 2,
      ["function"] = 2,
      operator = 6,
      launch = 6,
      compute = 4,
      communication = 2,
      task = 2,
      derived = 6,
    }, data.map(trace.slices:group("role", "n = count()"), "role", "n"))
    assert.equal(3, trace.slices:where("name == 'aten::mm'"):get "depth")
    assert.same({ "logged", "logged" }, trace.marks:values "name")
    assert.same({ 4100, 4101, 4102 }, trace.threads:sort("tid"):values "tid")
    assert.same(
      { { 4, 1 << 20, 8 << 20, "aten::empty" }, { 4, 2 << 20, 8 << 20, "aten::empty" } },
      data.rows(trace.device_memory, "device", "allocated", "reserved", "operator")
    )
  end)

  it("finds the shapes in either column", function()
    local trace =
      changed "update PYTORCH_API set inputShapes = inputDtypes, inputDtypes = inputShapes;"
    assert.equal("aten::mm 8,4;4,2", trace.device_work:get "shape")
  end)

  it("counts every rank's part of an all-gather, and takes a stated size first", function()
    local trace = changed [[alter table COMMUNICATION_OP add rankSize default 8;
      update STRING_IDS set value = replace(value, 'allReduce', 'allGather');]]
    assert.same(
      { "allGather", 8, 8 * 4096 },
      collectives(trace, "collective", "group_size", "bytes")[1]
    )
  end)

  it("takes the steps from their ranges if it has no table of them", function()
    assert.same({ 1, 1, 1, 2, 2, 2 }, changed("drop table STEP_TIME;").device_work:values "step")
  end)

  for sql, warning in pairs {
    ["drop table COMPUTE_TASK_INFO;"] = "lacks: COMPUTE_TASK_INFO",
    ["drop table COMMUNICATION_OP;"] = "lacks: COMMUNICATION_OP",
    ["drop table COMMUNICATION_OP; drop table COMMUNICATION_TASK_INFO;"] = "lacks: COMMUNICATION_OP",
    ["delete from TASK;"] = "lacks: TASK",
    ["delete from COMPUTE_TASK_INFO;"] = "lacks: COMPUTE_TASK_INFO",
    ["alter table TASK drop endNs;"] = "no column endNs",
    ["update TASK set endNs = 5 where globalTaskId = 20;"] = "times are impossible",
  } do
    it("calls no time idle after: " .. sql, function()
      local trace = changed(sql)
      assert.matches(warning, warnings(trace))
      assert.equal(N, figures(trace)[1][4])
    end)
  end

  for sql, warning in pairs {
    ["drop table CANN_API;"] = "lacks: CANN_API",
    ["drop table PYTORCH_API;"] = "lacks: PYTORCH_API",
    ["drop table CONNECTION_IDS;"] = "lacks: CONNECTION_IDS",
    ["drop table STRING_IDS;"] = "lacks: STRING_IDS",
    ["drop table ENUM_HCCL_DATA_TYPE;"] = "lacks: ENUM_HCCL_DATA_TYPE",
    ["alter table TASK drop deviceId;"] = "lacks: deviceId of TASK",
    ["alter table TASK drop connectionId;"] = "lacks: connectionId of TASK",
  } do
    it("keeps the device's figures after: " .. sql, function()
      local trace = changed(sql)
      assert.matches(warning, warnings(trace))
      assert.same({ OF_RANK[0] }, figures(trace))
    end)
  end

  it("warns of a log beside it, and changes no file", function()
    local path = databases.with_log(database(0), "delete from TASK;")
    local before = databases.folder_of(path)
    local trace = lutra.open(path)
    assert.same({ OF_RANK[0] }, figures(trace))
    assert.matches("-wal file", warnings(trace), 1, true)
    assert.same(before, databases.folder_of(path))
  end)

  it("gives a warning or one message wherever it is cut", function()
    local bytes = host.read(database(0))
    for size = 100, #bytes - 1, 701 do
      local result = host.run("devices", host.file(bytes:sub(1, size)))
      assert.matches("cut short", result.err)
      assert.not_matches("%.lua:%d", result.err)
    end
  end)
end)

describe("Ascend's summaries", function()
  it("give the collectives alone, and no idle time", function()
    local trace = lutra.open(ranks.collectives(host.folder(), 1))
    assert.same({ { 5, N, 200 * US, N } }, figures(trace))
    assert.same(
      { ranks.GROUP, 2, 1, 1, 2 },
      collectives(trace, "group", "group_size", "step", "rank", "world_size")[1]
    )
    assert.same({ "only collectives" }, trace.coverage:group("cause"):values "cause")
    assert.same({ 700 * US, 700 * US }, trace.device_steps:values "window")
  end)

  it("give all the work if the kernels are there, and each collective once", function()
    local trace = lutra.open(ranks.kernels(ranks.collectives(host.folder(), 0), 0))
    assert.same({ OF_RANK[0] }, figures(trace))
    assert.same({ { ranks.GROUP }, { ranks.GROUP } }, collectives(trace, "group"))
  end)

  it("keep the collectives before a cut, within a step too", function()
    local folder = ranks.collectives(host.folder(), 0)
    local path = folder .. OUTPUT .. "communication.json"
    host.write(path, host.read(path):sub(1, -8))
    local trace = lutra.open(folder)
    assert.same({ { 4, N, 600 * US, N } }, figures(trace))
    assert.matches("cut or damaged", warnings(trace))
  end)

  it("do not guess a device that they do not state", function()
    assert.same(
      { { "unknown", 760 * US, 600 * US, 340 * US } },
      figures(lutra.open(ranks.kernels(host.folder(), 0)))
    )
  end)

  it("call no time idle if the kernels are fewer than the totals say", function()
    local folder = ranks.kernels(ranks.collectives(host.folder(), 0), 0)
    shell("sed -i 6,7d kernel_details.csv", folder .. OUTPUT)
    local trace = lutra.open(folder)
    assert.equal(N, figures(trace)[1][4])
    assert.matches("may be cut short", warnings(trace))
  end)
end)

describe("Ascend's timeline", function()
  it("takes its rank, device, groups and memory from the files around it", function()
    local folder = ranks.timeline(ranks.collectives(host.folder(), 1), 1)
    host.write(
      folder .. OUTPUT .. "memory_record.csv",
      "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Device Type\n"
        .. "APP,1767189312000010.000\t,,99,NPU:5\nPTA,1767189312000020.000\t,1.5,2.0,NPU:5\n"
    )
    local trace = lutra.open(folder)
    assert.same(
      { { 1, 5, 2, ranks.GROUP, 2, 4096 } },
      collectives(trace, "rank", "device", "world_size", "group", "group_size", "bytes")
    )
    assert.same(
      { { 5, 3 << 19, 2 << 20 } },
      data.rows(trace.device_memory, "device", "allocated", "reserved")
    )
  end)
end)

describe("the folder of an Ascend rank", function()
  local function source_of(path)
    local trace = lutra.open(path)
    assert.equal("", warnings(trace))
    return host.run("summary", path).out:match "\nread from +([^\n;]+)"
  end

  it("is read from its best source, which the summary names", function()
    local folder = ranks.kernels(host.folder(), 0)
    assert.equal("kernel_details.csv", source_of(folder))
    assert.equal(
      "communication.json and kernel_details.csv",
      source_of(ranks.collectives(folder, 0))
    )
    host.write(
      folder .. "/PROF_1/mindstudio_profiler_output/msprof_20250101.json",
      ranks.timeline_of(0, 1)
    )
    assert.equal("msprof_20250101.json", source_of(folder))
    host.write(folder .. "/PROF_1/msprof_20250101.db", host.read(database(0)))
    host.write(folder .. "/PROF_1/msprof_20250102.db", host.read(database(0)))
    assert.equal("msprof_20250102.db", source_of(folder))
    assert.equal("trace_view.json", source_of(ranks.timeline(folder, 0)))
    assert.equal("ascend_pytorch_profiler_0.db", source_of(ranks.database(folder, 0)))
    assert.equal("ascend_pytorch_profiler_0.db", source_of(folder .. OUTPUT))
  end)

  it("is read from the next source if the best is empty, with a warning", function()
    local folder = ranks.timeline(host.folder(), 0)
    host.write(folder .. OUTPUT .. "ascend_pytorch_profiler_0.db", "")
    local trace = lutra.open(folder)
    assert.equal("chrome", trace.format)
    assert.matches("cannot be read: .*profiler_0.db is empty", warnings(trace))
    os.remove(folder .. OUTPUT .. "trace_view.json")
    assert.matches("profiler_0.db is empty", data.failure(lutra.open, folder))
  end)

  it("may be msprof's own, with a timeline in parts", function()
    local folder = host.folder()
    host.write(folder .. "/device_3/info.json.3", '{"rank_id": 7}')
    for part = 0, 1 do
      local name = ("/mindstudio_profiler_output/msprof_slice_%d_20250101.json"):format(part)
      host.write(folder .. name, ranks.timeline_of(0, part + 1))
    end
    assert.same({ { 7, 3 }, { 7, 3 } }, collectives(lutra.open(folder), "rank", "device"))
  end)

  it("leaves its raw records to the commands that need them", function()
    local folder = host.folder()
    shell(("cp -r %s/. ."):format(host.quote(host.sample "ascend/named_ops")), folder)
    local raw = host.run("ascend-ops", folder, "--mhz", "100")
    host.write(folder .. "/msprof_20250101.db", host.read(database(0)))
    assert.same({ OF_RANK[0] }, figures(lutra.open(folder)))
    assert.same({ 0, raw }, { raw.status, host.run("ascend-ops", folder, "--mhz", "100") })
  end)

  it("names the commands that stand for ascend-ops and ascend-steps", function()
    for _, write in ipairs { ranks.database, ranks.timeline, ranks.collectives } do
      local folder = write(host.folder(), 0)
      assert.matches("lutra top --kernels", host.run("ascend-ops", folder).err, 1, true)
      assert.matches("lutra devices --by step", host.run("ascend-steps", folder).err, 1, true)
    end
  end)
end)

describe("the folder of an Ascend job", function()
  local function job()
    local folder = host.folder()
    ranks.timeline(ranks.collectives(ranks.database(folder .. "/job/first", 0), 0), 0)
    ranks.kernels(ranks.collectives(folder .. "/job/second", 1), 1)
    return folder
  end

  it("has one source for each rank, also in an archive", function()
    local folder = job()
    shell("tar -czf job.tgz job && python3 -m zipfile -c job.zip job", folder)
    for _, name in ipairs { "job", "job.tgz", "job.zip" } do
      local trace = lutra.open(folder .. "/" .. name)
      assert.same(
        { { 0, "ascend-db" }, { 1, "ascend-summary" } },
        data.rows(trace.captures, "rank", "format")
      )
      assert.same({ OF_RANK[0], OF_RANK[1] }, figures(trace))
      assert.same({ 400 * US, 0 }, trace:run("devices"):values "wait")
      assert.same({}, data.rows(trace.problems, "message"))
    end
  end)

  it("may hold only the databases, under any names", function()
    for _, name in ipairs { "/ascend_pytorch_profiler_%d.db", "/r%d.sqlite" } do
      local folder = host.folder()
      for rank = 0, 1 do
        host.write(folder .. name:format(rank), host.read(database(rank)))
      end
      assert.same({ OF_RANK[0], OF_RANK[1] }, figures(lutra.open(folder)))
    end
  end)

  it("is as large as the largest group that any rank has seen", function()
    local folder = host.folder()
    ranks.database(folder .. "/a", 0)
    ranks.database(folder .. "/b", 1)
    databases.made(
      "update COMMUNICATION_TASK_INFO set dstRank = 3 where dstRank = 0;",
      folder .. "/b" .. OUTPUT .. "ascend_pytorch_profiler_1.db"
    )
    assert.matches("2 of the job's 4 ranks are missing", host.run("devices", folder).out)
    assert.matches("ranks +2 of at least 4", host.run("summary", folder).out)
  end)

  it("is refused if it holds a rank twice", function()
    local folder = job()
    ranks.database(folder .. "/job/again", 0)
    assert.matches("holds several jobs", data.failure(lutra.open, folder .. "/job"))
  end)
end)
