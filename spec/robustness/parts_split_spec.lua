-- A capture that is split into its markers and its kernel events, with one clock shifted, against the whole.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local machine = require "spec.support.parts.machine"

local SHIFT = 7000123000000 -- of the markers

local COMPARED = {
  slices = { "dur", "name", "tid", "depth", "self" },
  sched = { "dur", "cpu", "tid" },
  states = { "dur", "tid", "state", "waker" },
  task_spans = { "dur", "pid", "gid", "state" },
}

-- None of these prints an instant, so they do not depend on whose clock the trace is on.
local COMMANDS = { "top %s --states", "threads %s", "latency %s", "cpus %s" }

local function lines_of(text)
  local lines = {}
  for line in text:gmatch "[^\n]+" do
    table.insert(lines, line)
  end
  table.sort(lines)
  return lines
end

-- Says only the first difference, since there are thousands of rows.
local function assert_same_lines(expected, found, what)
  for index = 1, math.max(#expected, #found) do
    assert.equal(expected[index], found[index], what)
  end
end

local function rows_of(trace, name, shift)
  local columns = COMPARED[name]
  local rows = trace[name]:select({ "ts = ts - $shift", table.unpack(columns) }, { shift = shift })
  return lines_of(rows:render "csv")
end

local function answer_of(command, files)
  local result = host.shell(("lutra %s --format csv"):format(command:format(files)))
  assert.equal(0, result.status, result.err)
  return lines_of(result.out)
end

-- `split` has the paths `first` and `second`, any `offset`, and the `shift` of the first one's clock.
local function check_split(whole_path, split)
  local whole = lutra.open(whole_path)
  local joined = lutra.open(split.first, { with = { split.second }, offset = { split.offset } })
  for name in pairs(COMPARED) do
    if whole:has(name) then
      assert_same_lines(rows_of(whole, name, 0), rows_of(joined, name, split.shift), name)
    end
  end
  assert.equal(#whole.events, #joined.events)
  assert.is_nil(data.problems(joined).unmapped_threads)

  local files = ("%s --with %s"):format(host.quote(split.first), host.quote(split.second))
  if split.offset then
    files = ("%s --offset %dns"):format(files, split.offset)
  end
  for _, command in ipairs(COMMANDS) do
    assert_same_lines(
      answer_of(command, host.quote(whole_path)),
      answer_of(command, files),
      command
    )
  end
end

local function check_halves(kernel_path, markers_path)
  local kernel, markers = lutra.open(kernel_path), lutra.open(markers_path)
  assert(#kernel.switches > 1000 and #kernel.slices == 0, "the kernel's half is wrong")
  assert(#markers.slices > 100 and #markers.switches == 0, "the markers' half is wrong")
end

local function check_both_orders(whole, kernel, markers, offset)
  check_halves(kernel, markers)
  check_split(whole, { first = kernel, second = markers, shift = 0, offset = offset and -offset })
  check_split(whole, { first = markers, second = kernel, shift = SHIFT, offset = offset })
end

-- The simulation lasts from 1 s to 1.3 s.
local FROM, TO = 1100000000, 1200000000

local function check_nothing_outside(trace)
  local params = { from = FROM, to = TO }
  assert(trace.slices:value("count(ts + dur < $from)", params) > 100, "no slices come before")
  assert(trace.slices:value("count(ts > $to)", params) > 100, "no slices come after")
  for _, name in ipairs { "sched", "states" } do
    local timed = trace[name]:where "dur"
    assert(#timed > 100, name)
    assert.same({}, data.rows(timed:where("ts < $from or ts + dur > $to", params):head(3)), name)
  end
end

local function sum_of(csv, ...)
  local rows, places, sum = data.parse_csv(csv), {}, 0
  for place, name in ipairs(rows[1]) do
    places[name] = place
  end
  for _, name in ipairs { ... } do
    local place = assert(places[name], name .. " is not among " .. table.concat(rows[1], ","))
    for row = 2, #rows do
      sum = sum + (tonumber(rows[row][place]) or 0)
    end
  end
  return sum
end

local function check_no_state_outside(files)
  for _, window in ipairs { "--to 1.099s", "--from 1.201s" } do
    local function total(command, ...)
      local result = host.shell(("lutra %s %s %s --format csv"):format(command, files, window))
      assert.equal(0, result.status, result.err)
      return sum_of(result.out, ...)
    end
    assert(total("top", "total") > 0, window)
    assert.equal(0, total("top --states", "running", "runnable", "sleeping", "blocked"), window)
    assert.equal(0, total("threads", "running", "runnable", "sleeping", "blocked"), window)
    assert.equal(0, total("cpus", "busy", "idle"), window)
    assert(total("cpus", "not_traced") > 0, window)
  end
end

local FORMATS = {
  { "ftrace" },
  { "tracedat", states_clock = true },
  { "hitrace" },
  { "perfetto", states_clock = true },
  { "ctf_session", states_clock = true },
  { "htrace", states_clock = true },
  { "perf" },
}

for seed, format in ipairs(FORMATS) do
  describe(("a simulated capture as %s, split in two, #warns"):format(format[1]), function()
    local write = machine.recorded_as(format[1], seed)

    it("gives the whole's answers with an offset", function()
      local markers = write { only = "markers", shift = SHIFT }
      check_both_orders(write(), write { only = "kernel" }, markers, SHIFT)
    end)

    if format.states_clock then
      it("gives the whole's answers by its own clocks", function()
        local markers = write { only = "markers", stated_shift = SHIFT }
        check_both_orders(write(), write { only = "kernel", stated_shift = 0 }, markers)
      end)
    end

    it("has no state outside the time that the kernel's file covers", function()
      local kernel, markers =
        write { only = "kernel", from = FROM, to = TO }, write { only = "markers" }
      for _, paths in ipairs { { kernel, markers }, { markers, kernel } } do
        check_nothing_outside(lutra.open(paths[1], { with = { paths[2] }, offset = { 0 } }))
        check_no_state_outside(
          ("%s --with %s --offset 0"):format(host.quote(paths[1]), host.quote(paths[2]))
        )
      end
    end)
  end)
end

describe("ohos5_ffrt, split in two, #warns", function()
  local path = host.shared "ftrace/corpus/ohos5_ffrt.ftrace.zst"
  if not path then
    return pending "gives the whole's answers"
  end

  local function shifted(seconds, microseconds)
    local time = tonumber(seconds .. microseconds) + SHIFT // 1000
    return (" %d.%06d: "):format(time // 1000000, time % 1000000)
  end

  it("gives the whole's answers", function()
    local kernel, markers = {}, {}
    for line in lutra.source(path):bytes():gmatch "[^\n]*\n" do
      if line:find "%d: print: " then
        table.insert(markers, (line:gsub(" (%d+)%.(%d%d%d%d%d%d): ", shifted, 1)))
      else
        table.insert(kernel, line)
      end
    end
    assert(#lutra.open(path).task_spans > 0)
    check_both_orders(
      path,
      host.file(table.concat(kernel)),
      host.file(table.concat(markers)),
      SHIFT
    )
  end)
end)
