-- Binary captures, row by row beside the readers that their makers wrote: trace-cmd report, and Perfetto's
-- trace processor. `scripts/dev check readers` installs those. Real captures are compared too, if they are there.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local message, packet = wire.message, wire.packet
local CPUS, STATES = 5, { 0, 1, 1, 2, 128, 256 }

-- Threads that move between CPUs, wake each other and write markers, with some long gaps and long markers.
local function workload(count)
  math.randomseed(count)
  local events, running, free, depth, ts =
    {}, {}, { 11, 12, 13, 14, 15, 16, 17, 18, 19 }, {}, 1000000000000
  for index = 1, count do
    ts = ts + math.random(math.random(200) == 1 and 1 << 29 or 50000)
    local cpu, choice = math.random(CPUS) - 1, math.random(6)
    local tid = running[cpu] or 0
    if choice <= 2 or tid == 0 and choice > 4 then
      running[cpu] = tid ~= 0 and choice == 1 and 0 or table.remove(free, math.random(#free))
      free[#free + 1] = tid ~= 0 and tid or nil
      events[index] =
        tracedat.switch(ts, cpu, tid, tid == 0 and 0 or data.pick(STATES), running[cpu])
    elseif choice == 3 then
      local woken = data.pick(free)
      events[index] =
        { ts, cpu, tid, "sched_waking", "t" .. woken, woken, math.random(-1, 139), cpu }
    elseif choice == 4 then
      events[index] = { ts, cpu, tid, "cpu_idle", data.pick { 0, 2, 0xffffffff }, cpu }
    else
      local begins = (depth[tid] or 0) == 0 or math.random(2) == 1
      depth[tid] = (depth[tid] or 0) + (begins and 1 or -1)
      local text = begins and "B|11|step " .. ("x"):rep(math.random(150)) or "E|11"
      events[index] = { ts, cpu, tid, "print", 0, text .. "\n\0" }
    end
  end
  return events
end

local function output_of(command)
  local result = host.shell(command)
  assert.equal(0, result.status, result.err)
  return result.out
end

local function unwrapped(path)
  return path:find "%.zst$" and host.file(output_of("zstd -dc " .. host.quote(path))) or path
end

local function assert_same_lines(expected, found)
  assert.is_true(#expected > 0)
  for row = 1, math.max(#expected, #found) do
    assert.equal(expected[row], found[row], "row " .. row)
  end
end

local function lines_of(rows, template)
  return lutra.template(template):each(rows, "line"):values "line"
end

describe("trace-cmd report", function()
  -- Only these are spelled by their formats as lutra spells them, in real kernels too.
  local COMPARED =
    { sched_switch = true, sched_waking = true, cpu_idle = true, bprint = true, print = true }

  local function compare(path)
    local expected = {}
    for line in output_of("trace-cmd report -t -N -i " .. host.quote(path)):gmatch "[^\n]+" do
      local tid, cpu, seconds, fraction, name, payload =
        line:match "%-(%d+) +%[(%d+)%] +(%d+)%.(%d+): ([%w_]+): *(.*)"
      if tid then
        payload = COMPARED[name] and payload:gsub("^tracing_mark_write: ", "") or ""
        expected[#expected + 1] = ("%s%s %d %s %s %s"):format(
          seconds,
          fraction,
          cpu,
          tid,
          name,
          payload
        )
      end
    end
    local events =
      lutra.open(path).events:with("payload = $compared[name] and payload", { compared = COMPARED })
    assert_same_lines(expected, lines_of(events, "{ts} {cpu} {tid} {name} {payload}"))
  end

  for _, variant in ipairs { { 6, "<", 8 }, { 6, ">", 4 }, { 7, "<", 4 }, { 7, ">", 8 } } do
    it(
      ("prints the events of version %d, with the order %s and words of %d"):format(
        table.unpack(variant)
      ),
      function()
        local spec = workload(20000)
        spec.cpus, spec.version, spec.order, spec.word = CPUS, table.unpack(variant)
        compare(host.file(tracedat.file(spec)))
      end
    )
  end

  it("prints the events of a file that it has compressed with zstd", function()
    local spec, packed = workload(20000), host.folder() .. "/packed.dat"
    spec.cpus = CPUS
    local convert = "trace-cmd convert -i %s -o %s --file-version 7 --compression zstd"
    output_of(convert:format(host.quote(host.file(tracedat.file(spec))), host.quote(packed)))
    assert.matches("zstd", host.read(packed):sub(1, 30))
    compare(packed)
  end)

  for _, name in ipairs { "arm64_v6.dat.zst", "arm32_v6.dat.zst", "x86_v7.dat" } do
    local path = host.shared("tracedat/corpus/" .. name);
    (path and it or pending)("prints the events of " .. name, function()
      compare(unwrapped(path))
    end)
  end
end)

local NUMBERS = { print = 3, sched_switch = 4, cpu_idle = 13, sched_waking = 20 }

local function as_plain(event)
  local fields = {}
  for index = 5, #event do
    local number = event[4] == "sched_waking" and index == 8 and 5 or index - 4
    fields[#fields + 1] = number
    fields[#fields + 1] = type(event[index]) == "string" and event[index]:gsub("%z$", "")
      or event[index]
  end
  return wire.event(event[1], event[3], NUMBERS[event[4]], table.unpack(fields))
end

local function bundle_of(cpu, events, is_compact)
  local plain, arrays, names, last = {}, {}, {}, { 0, [7] = 0 }
  local function add(number, value)
    arrays[number] = arrays[number] or {}
    table.insert(arrays[number], value)
  end
  for _, event in ipairs(events) do
    local is_switch = event[4] == "sched_switch"
    if is_compact and (is_switch or event[4] == "sched_waking") then
      local values = is_switch
          and { [2] = event[8], [3] = event[10], [4] = event[11], [6] = #names }
        or { [8] = event[6], [9] = event[8], [10] = event[7], [11] = #names }
      local time = is_switch and 1 or 7
      values[time], last[time], names[#names + 1] =
        event[1] - last[time], event[1], message(5, event[is_switch and 9 or 5])
      for number, value in pairs(values) do
        add(number, value)
      end
    else
      plain[#plain + 1] = as_plain(event)
    end
  end
  for number = 1, 11 do
    names[#names + 1] = arrays[number] and message(number, arrays[number])
  end
  return wire.bundle(cpu, table.concat(plain), is_compact and message(4, table.concat(names)) or "")
end

local function kernel_trace(is_compact, is_compressed)
  local packets, waiting = { wire.system "6.1.0" }, {}
  local function flush(cpu)
    local bundle = bundle_of(cpu, waiting[cpu], is_compact)
    packets[#packets + 1], waiting[cpu] =
      is_compressed and message(1, message(50, wire.zlib(bundle))) or bundle, {}
  end
  for _, event in ipairs(workload(20000)) do
    waiting[event[2]] = waiting[event[2]] or {}
    table.insert(waiting[event[2]], event)
    if math.random(100) == 1 then
      flush(event[2])
    end
  end
  for cpu = 0, CPUS - 1 do
    flush(cpu)
  end
  return host.file(table.concat(packets))
end

-- Threads with interned names and an incremental clock in microseconds, which clear their state now and then.
local function track_trace()
  math.randomseed(7)
  local boot = 5000000000
  local packets = { packet(1, 6, message(1, message(1, 6, 2, boot), 1, message(1, 3, 2, 1000))) }
  local function add(...)
    packets[#packets + 1] = packet(...)
  end
  for round = 1, 40 do
    local sequence, time, depth, known = 10 + round % 4, round * 1000000, 0, {}
    local snapshot =
      message(1, message(1, 3, 2, time * 1000), 1, message(1, 64, 2, time, 3, 1, 4, 1000))
    add(sequence, 13, 1, 59, message(58, 64, 11, message(11, sequence)), 6, snapshot)
    add(sequence, 60, message(1, sequence, 4, message(1, 500, 2, 500 + sequence)))
    add(sequence, 60, message(1, 100 + sequence, 5, sequence, 2, "level", 8, message(4, 3)))
    for step = 1, 300 do
      local choice, name = math.random(5), math.random(20)
      local event, interned = message(9, 4, 11, 100 + sequence, 30, math.random(-50, 50)), false
      if depth > 0 and (choice <= 2 or step > 280) then
        event, depth = message(9, 2), depth - 1
      elseif choice <= 4 and step <= 280 then
        local is_instant = depth > 10 or name == 1
        event, depth = message(9, is_instant and 3 or 1, 10, name), depth + (is_instant and 0 or 1)
        interned, known[name] =
          not known[name] and message(2, message(1, name, 2, round .. "/" .. name)), true
      end
      add(sequence, 8, math.random(50), 13, 2, 12, interned, 11, event)
    end
  end
  return host.file(table.concat(packets))
end

describe("Perfetto's trace processor", function()
  -- Each: the processor's rows, and lutra's with the template that writes them alike.
  local QUESTIONS = {
    events = {
      "select ts || ' ' || cpu || ' ' || tid || ' ' || e.name as line from ftrace_event e join thread using (utid)",
      function(trace)
        return trace.events, "{ts} {cpu} {tid} {name}"
      end,
    },
    sched = {
      "select ts || ' ' || dur || ' ' || cpu || ' ' || tid || ' ' || end_state as line "
        .. "from sched join thread using (utid) where dur >= 0 and end_state is not null",
      function(trace)
        return trace.sched, "{ts} {dur} {cpu} {tid} {end_state}"
      end,
    },
    markers = {
      "select ts || ' ' || dur || ' ' || depth || ' ' || tid || ' ' || s.name as line from slice s "
        .. "join thread_track t on s.track_id = t.id join thread using (utid) where dur > 0",
      function(trace)
        return trace.slices, "{ts} {dur} {depth} {tid} {name}"
      end,
    },
    slices = {
      "select ts || ' ' || max(dur, 0) || ' ' || ifnull(name, '') as line from slice",
      function(trace)
        return trace.slices:concat(trace.marks:where "kind ~= 'untimed'"), "{ts} {dur|or 0} {name}"
      end,
    },
    -- The trace processor also makes slices of the kernel's events for binder and fences.
    ["states in slices"] = {
      [[select s.ts || ' ' || s.dur || ' ' || tid
          || ' ' || sum((state = 'Running') * (min(s.ts + s.dur, x.ts + x.dur) - max(s.ts, x.ts)))
          || ' ' || sum((state in ('R', 'R+')) * (min(s.ts + s.dur, x.ts + x.dur) - max(s.ts, x.ts)))
          || ' ' || sum((state in ('S', 'I')) * (min(s.ts + s.dur, x.ts + x.dur) - max(s.ts, x.ts)))
          || ' ' || sum((state = 'D') * (min(s.ts + s.dur, x.ts + x.dur) - max(s.ts, x.ts)))
          || ' ' || sum((io_wait is 1) * (min(s.ts + s.dur, x.ts + x.dur) - max(s.ts, x.ts))) as line
        from slice s join thread_track t on s.track_id = t.id join thread using (utid)
          join thread_state x on x.utid = t.utid and x.dur > 0 and x.ts < s.ts + s.dur and s.ts < x.ts + x.dur
        where s.dur > 0 and s.category is null and s.name != 'dma_fence_wait' group by s.id]],
      function(trace)
        local rows = trace:run("top", { longest = true, states = true, top = 0 })
        return rows:where "not_traced < dur",
          "{ts} {dur} {track} {running} {runnable} {sleeping} {blocked} {io_wait}"
      end,
    },
    binder = {
      [[select client_ts || ' ' || iif(is_sync, client_dur, 'oneway') || ' ' || client_tid || ' ' || server_tid as line
        from android_binder_txns]],
      function(trace)
        return trace.binder:where "dur or oneway", "{ts} {dur|or oneway} {client} {server}"
      end,
      module = "android.binder",
    },
    ["frame timeline"] = {
      [[select ts || ' ' || dur || ' ' || kind || ' ' || pid || ' ' || name as line from (
          select ts, dur, 'actual' as kind, upid, name from actual_frame_timeline_slice union all
          select ts, dur, 'expected', upid, name from expected_frame_timeline_slice where layer_name is null
        ) join (select upid, pid from process) using (upid)]],
      function(trace)
        return trace.frame_timeline:where "kind == 'actual' or side == 'display'",
          "{ts} {dur|or -1} {kind} {process} {token}"
      end,
    },
    ["frames of the timeline"] = {
      [[select min(ts) || ' ' || (max(ts + dur) - min(ts)) || ' ' || pid || ' ' || surface_frame_token
          || ' ' || max(jank_type glob '*App Deadline*') as line
        from actual_frame_timeline_slice join (select upid, pid from process) using (upid)
        where layer_name is not null and dur >= 0 group by upid, surface_frame_token]],
      function(trace)
        return trace
          :run("frames", { each = true })
          :with "missed = if verdict == 'app' then 1 else 0 end",
          "{ts} {dur} {process} {token} {missed}"
      end,
    },
    -- It ends a frame with the drawing, even if the UI thread goes on.
    ["frames of slices"] = {
      [[select f.ts || ' ' || f.dur || ' ' || pid as line
        from android_frames f join thread t on t.utid = f.ui_thread_utid join process p on p.upid = t.upid]],
      function(trace)
        local rows =
          require("lutra.analyses.frames").of(trace):with "drawn = render_ts + render_dur - ts"
        return rows, "{ts} {drawn} {process}"
      end,
      module = "android.frames.timeline",
    },
    starts = {
      [[select ts || ' ' || dur || ' ' || package || ' ' || time_to_initial_display || ' ' || time_to_full_display as line
        from android_startups join android_startup_time_to_display using (startup_id)]],
      function(trace)
        return trace:run "startups", "{ts} {dur} {package} {first_display} {full_display}"
      end,
      module = "android.startup.time_to_display",
    },
    counters = {
      "select ts || ' ' || cast(value as int) as line from counter",
      function(trace)
        return trace.counters, "{ts} {value}"
      end,
    },
  }

  local function compare(path, ...)
    local trace = lutra.open(path)
    for _, name in ipairs { ... } do
      local query = ("select group_concat(line, char(10)) from (%s)"):format(QUESTIONS[name][1])
      local script = host.root .. "/spec/checks/perfetto.js"
      local command = ("node %s %s %s %s %s"):format(
        host.quote(script),
        host.quote(assert(os.getenv "PERFETTO")),
        host.quote(path),
        host.quote(query),
        QUESTIONS[name].module or ""
      )
      local expected, found = {}, lines_of(QUESTIONS[name][2](trace))
      for line in output_of(command):gmatch "[^\n]+" do
        expected[#expected + 1] = line
      end
      table.sort(expected)
      table.sort(found)
      assert_same_lines(expected, found)
    end
  end

  it("finds the same plain events, stays and markers", function()
    compare(kernel_trace(false), "events", "sched", "markers")
  end)

  it("finds the same in compact bundles, inside compressed packets", function()
    compare(kernel_trace(true, true), "events", "sched", "markers")
  end)

  it("finds the same slices and counters in track events", function()
    compare(track_trace(), "slices", "markers", "counters")
  end)

  for name, questions in pairs {
    ["perfetto/corpus/android_startup.pftrace.zst"] = {
      "sched",
      "states in slices",
      "binder",
      "frame timeline",
      "frames of the timeline",
      "starts",
    },
    ["perfetto/corpus/android_plain.pftrace.zst"] = { "events", "sched" },
    ["perfetto/corpus/chrome_scroll.pftrace.zst"] = { "slices", "counters" },
    ["mobile/corpus/android15_cold_start.pftrace.zst"] = {
      "frame timeline",
      "frames of the timeline",
      "starts",
    },
    ["mobile/corpus/android12_jank_log.pftrace.zst"] = {
      "frame timeline",
      "frames of the timeline",
    },
    ["mobile/corpus/android7_cold_start.pftrace.zst"] = { "frames of slices", "starts" },
  } do
    local path = host.shared(name);
    (path and it or pending)("finds the same in " .. name .. " #warns", function()
      compare(unwrapped(path), table.unpack(questions))
    end)
  end
end)

require "spec.checks.counters"
require "spec.checks.flows"
