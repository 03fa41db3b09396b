-- Real recordings. The values are from perf script, or from the recorders' own tests.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local perf = require "spec.support.perf"

local function own(name, options)
  options = options or {}
  options.symfs = host.sample "stacks"
  return lutra.open(host.sample("stacks/" .. name), options)
end

local function check_some(expected, found)
  for key, value in pairs(expected) do
    assert.equal(value, found[key], key)
  end
end

-- Names lose their parameters, unless the expected ones have them.
local function check_functions(trace, options, column, expected)
  options.top = math.maxinteger
  local found = {}
  for _, name, value in trace:run("functions", options):rows("name", column) do
    name = expected[name] and name or name:gsub("^void ", ""):gsub("%(.*", "")
    found[name] = (found[name] or 0) + value
  end
  check_some(expected, found)
end

local function facts(trace, samples)
  local rows = samples:beside(trace.stacks:select("depth"):pick(samples, "stack"))
  return rows
    :group({}, {
      "count = count()",
      "first = min(ts)",
      "last = max(ts)",
      "periods = sum(period)",
      "frames = sum(depth + 1)",
      "deepest = max(depth + 1)",
      "cut = count(flaw == 'cut')",
    })
    :record()
end

local function by_thread(rows, measure)
  return data.map(rows:group("tid", "n = " .. (measure or "count()")), "tid", "n")
end

describe("perf's recording of the program phases #warns", function()
  it("gives its samples, threads and functions", function()
    local trace = own "phases.data"
    check_some({
      count = 582,
      first = 1312228136876,
      last = 1312493455390,
      periods = 291000000,
      frames = 7675,
      cut = 39,
    }, facts(trace, trace.samples))
    assert.same(
      { [13176] = 385, [13178] = 78, [13177] = 77, [13179] = 42 },
      by_thread(trace.samples)
    )
    assert.same(
      { [13176] = "phases", [13178] = "worker-2", [13177] = "worker one", [13179] = "phases" },
      data.map(trace.threads, "tid", "name")
    )
    -- stylua: ignore
    check_functions(trace, {}, "self_samples", {
      checksum = 177, ["json::scan_token()"] = 124, read_block = 80, ["gfx::Canvas<float>::fill(float)"] = 62,
      child_work = 42, ["descend(int)"] = 39, ["gfx::blur(int)"] = 36, ["gfx::blur(double)"] = 20,
    })
    -- stylua: ignore
    check_functions(trace, {}, "total_samples", {
      main = 425, checksum = 177, ["json::parse()"] = 144, ["json::parse_value(int)"] = 124, load = 121,
      read_block = 121, ["gfx::draw()"] = 118, ["worker(void*)"] = 116,
    })
  end)

  it("gives the times between its switches", function()
    local waits = own("phases.data").waits
    assert.same({ 21, 55 }, { #waits:where "not state", #waits:where "state == 'R'" })
    local main = waits:where "tid == 13176"
    assert.same(
      { 64640009, 1385500 },
      { main:value "sum(if not state then dur end)", main:value "sum(if state then dur end)" }
    )
  end)

  for name, counts in pairs {
    phases = {
      "phases.data",
      load = 121,
      parse = 144,
      draw = 118,
      wait = 0,
      frame = 118,
      job = 116,
      deep = 39,
    },
    phases_slow = {
      "phases_slow_z.data",
      load = 116,
      parse = 139,
      draw = 199,
      wait = 1,
      frame = 200,
      job = 119,
      deep = 40,
    },
  } do
    it("lies in the slices of " .. name .. ".json", function()
      local trace = own(name .. ".json", { with = host.sample("stacks/" .. table.remove(counts)) })
      for slice, count in pairs(counts) do
        local rows = trace:run("functions", { slice = slice, top = math.maxinteger })
        assert.equal(count, rows:value "sum(self_samples)" or 0, slice)
      end
    end)
  end

  for _, name in ipairs { "phases_slow_z.data", "03_compressed_83.data" } do
    it("is unpacked from " .. name, function()
      local trace = own(name)
      check_some({
        count = 656,
        first = 1312623680357,
        last = 1312929775358,
        periods = 328000000,
        frames = 8071,
        cut = 40,
      }, facts(trace, trace.samples))
      assert.same(
        { [13181] = 457, [13183] = 80, [13182] = 79, [13184] = 40 },
        by_thread(trace.samples)
      )
      -- stylua: ignore
      check_functions(trace, {}, "self_samples", {
        checksum = 179, ["gfx::blur(int)"] = 119, ["json::scan_token"] = 119, read_block = 76, child_work = 40,
        ["gfx::Canvas<float>::fill"] = 60, descend = 40, ["gfx::blur(double)"] = 20,
      })
      check_functions(trace, {}, "total_samples", { main = 495, ["gfx::draw"] = 199 })
      assert.is_false(trace:has_problem "truncated")
    end)
  end

  it("has three events in the pipe form", function()
    local trace = own "phases_pipe.data.zst"
    assert.same(
      {
        { "cpu-clock", 590, 295147500, 0 },
        { "page-faults", 18, 298, 0 },
        { "task-clock", 56, 281407000, 56 },
      },
      data.rows(
        trace.samples
          :group("event", { "count()", "sum(period)", "count(flaw == 'no callers')" })
          :sort "event"
      )
    )
    assert.same(
      { [24391] = 388, [24392] = 82, [24393] = 80, [24394] = 40 },
      by_thread(trace.samples:where "event == 'cpu-clock'")
    )
    check_functions(
      trace,
      {},
      "self_samples",
      { checksum = 181, ["json::scan_token"] = 122, read_block = 83 }
    )
    check_functions(trace, {}, "total_samples", { main = 427, ["json::parse"] = 142 })
    check_functions(trace, { event = "page-faults" }, "self_samples", { descend = 4 })
    check_functions(trace, { event = "page-faults" }, "total_samples", { worker = 2 })
    check_functions(
      trace,
      { event = "task-clock" },
      "self_samples",
      { checksum = 16, ["json::scan_token"] = 12, read_block = 8 }
    )
  end)

  it("is read if perf was killed", function()
    local trace = own "04_killed.data"
    assert.same({ { "cpu-clock", 358 } }, data.rows(trace.samples:group("event", "count()")))
    assert.equal(1, data.problems(trace).unfinished)
  end)
end)

describe("a constructed perf.data", function()
  for name, trailing in pairs { ["05_mappings.data"] = false, ["06_pipe_with_messages.data"] = true } do
    it("has the mappings of each sample's time, in " .. name, function()
      local trace = own(name)
      local rows = trace.samples:beside(trace.stacks:select("name"):pick(trace.samples, "stack"))
      assert.same({
        { 200, 10, "[a.so]" },
        { 400, 10, "[b.so]" },
        { 500, 10, "[a.so]" },
        { 700, 11, "[a.so]" },
        { 900, 11, "[unknown]" },
        { 1000, 10, "LazyCompile:~run app.js:12" },
      }, data.rows(rows:select("number(ts) - 100000000000", "tid", "name")))
      assert.equal(1, perf.folded(trace)["[unknown];[c.so];LazyCompile:~run app.js:12"])
      assert.same({ [10] = "first", [11] = "second" }, data.map(trace.threads, "tid", "name"))
      local problems = data.problems(trace)
      assert.same({ 7, trailing }, { problems.lost_events, problems.truncated ~= nil })
    end)
  end
end)

describe("a public perf.data #warns", function()
  local function public(name, check)
    local path = host.shared("stacks/corpus/" .. name .. ".data.zst");
    (path and it or pending)(name .. " has its right values", function()
      check(lutra.open(path))
    end)
  end

  public("sched_switch_pipe", function(trace)
    assert.same(
      { { 551, 12799302372576, 12803737925986 } },
      data.rows(trace.events:group({}, { "count()", "min(ts)", "max(ts)" }))
    )
    assert.same({ 297, 24, 273 }, { #trace.switches, #trace.switches:group "cpu", #trace.sched })
    assert.same(
      { R = 135, S = 66, I = 66, D = 28, ["R+"] = 1, X = 1 },
      data.map(trace.switches:group("prev_state", "n = count()"), "prev_state", "n")
    )
    local running = trace.sched:where "tid > 0"
    assert.same({ 14757484, 49 }, { running:value "sum(dur)", #running:group "tid" })
    check_some(
      { [237] = 7271697, [2390] = 2427649, [1581] = 804579 },
      by_thread(running, "sum(dur)")
    )
    check_some(
      { [237] = "init", [2390] = "eventheader-tra", [1581] = "bash" },
      data.map(trace.threads, "tid", "name")
    )
    assert.same({}, data.problems(trace))
  end)

  public("simpleperf_offcpu", function(trace)
    check_some(
      { count = 208, periods = 52000000, frames = 28952, deepest = 448, cut = 0 },
      facts(trace, trace.samples)
    )
    assert.same(
      { [6525] = 130, [6549] = 64, [6558] = 8, [6557] = 5, [15530] = 1 },
      by_thread(trace.samples)
    )
    assert.equal("RenderThread", data.map(trace.threads, "tid", "name")[6549])
    check_functions(trace, {}, "self_samples", {
      ["art::interpreter::ExecuteSwitchImplCpp<false, false>"] = 27,
      ["art::mirror::Class::FindClassMethod"] = 9,
    })
    check_functions(trace, {}, "total_samples", { ExecuteSwitchImplAsm = 132, __libc_init = 127 })
    assert.same(
      { { 96, 91, 344124304 } },
      data.rows(trace.waits:group({}, { "count()", "count(dur)", "sum(dur)" }))
    )
    check_functions(
      trace,
      { off_cpu = true },
      "self",
      { syscall = 157957826, __epoll_pwait = 136581577, __ioctl = 46942558 }
    )
    check_functions(trace, { off_cpu = true }, "total", { pthread_cond_wait = 157956421 })
    check_some(
      { [6525] = 95108654, [6557] = 62473704, [6558] = 50941256, [6549] = 47391722 },
      by_thread(trace.waits, "sum(dur)")
    )
  end)

  public("hiperf", function(trace)
    check_some(
      { count = 569, first = 355653737351, last = 356764530472, periods = 9905934, frames = 10926 },
      facts(trace, trace.samples)
    )
    assert.equal("hw-cpu-cycles", trace.samples:get "event")
    check_some(
      { [1074] = 153, [1073] = 129, [242] = 97, [244] = 70, [1781] = 50 },
      by_thread(trace.samples)
    )
    check_functions(trace, {}, "self_samples", {
      _raw_spin_unlock_irq = 243,
      __softirqentry_text_start = 70,
      finish_task_switch = 17,
      __schedule = 16,
    })
    check_functions(
      trace,
      {},
      "total_samples",
      { el0_sync_compat = 481, schedule = 336, __pthread_cond_timedwait_time64 = 130 }
    )
  end)

  public("hiperf_dedup", function(trace)
    check_some({
      count = 16,
      first = 10256995962454,
      last = 10257798790743,
      periods = 930438,
      frames = 317,
      deepest = 32,
    }, facts(trace, trace.samples))
    assert.same({ [784] = 16 }, by_thread(trace.samples))
    check_functions(trace, {}, "self_samples", { _raw_spin_unlock_irq = 10 })
    check_functions(
      trace,
      {},
      "total_samples",
      { ["OHOS::AppExecFwk::EventQueue::GetEvent()"] = 11 }
    )
  end)
end)
