-- The rows that an exported window must hold, as lines of text, worked out from a trace's own tables.
local host = require "spec.support.host"
local lutra = require "lutra"

local exported = {}

-- A trace of each format that has a clock. `arrows` is a pattern for the slices that some arrow joins.
exported.CASES = {
  { "demo.ftrace" },
  { "ftrace/13_lost_events.ftrace", is_damaged = true, part = 100 },
  { "tracedat/06_lost_events.dat", is_damaged = true, part = 100 },
  { "perfetto/flows.pftrace", arrows = "^run > reply$", part = 100 },
  { "perfetto/20_counters.pftrace" },
  { "chrome/page.json" },
  { "chrome/rank0.json", with = "chrome/rank1.json", arrows = "^cudaLaunchKernel > ", part = 100 },
  { "nsys/train.sqlite", arrows = "^cudaLaunchKernel" },
  { "ascend/two_streams" },
  { "pocl/basic.txt" },
  { "pocl/pocl_text.log" },
  { "utrace/overlap.csv" },
  { "paje/full.paje" },
  {
    "ftrace/corpus/ohos5_ffrt.ftrace.zst",
    is_real = true,
    arrows = "^binder call > binder receive$",
  },
  { "ftrace/corpus/ohos5_ffrt.sys.zst", is_real = true },
  { "mobile/corpus/android15_cold_start.pftrace.zst", is_real = true, part = 3 },
  { "perfetto/corpus/chrome_scroll.pftrace.zst", is_real = true, arrows = " > " },
  { "tracedat/corpus/x86_v7.dat", is_real = true },
  { "mobile/corpus/ohos_ffrt.htrace.zst", is_real = true },
  { "stacks/corpus/sched_switch_pipe.data.zst", is_real = true },
  { "ctf/corpus/kernel_aligned.ctf.tar.zst", is_real = true, is_packed = true },
  { "profilers/corpus/nsys_2gpu.sqlite.zst", is_real = true },
  { "chrome/corpus/torch_rank0.json.zst", is_real = true, arrows = "^cudaLaunchKernel > " },
}

-- Nil for a real trace, without the shared folder.
function exported.path(case)
  if case.is_packed and host.shared(case[1]) then
    local folder = host.folder()
    host.shell(("zstd -dc %s | tar x"):format(host.quote(host.shared(case[1]))), folder)
    return folder .. "/" .. host.list(folder)[1]
  elseif case.is_real then
    return host.shared(case[1])
  end
  return host.sample(case[1])
end

local function switch(time, from, state, to)
  local line = "%s-%d (%d) [000] d..2. %s: sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> "
    .. "next_comm=%s next_pid=%d next_prio=120\n"
  local names = { [0] = "swapper", [7] = "app", [8] = "io" }
  return line:format(names[from], from, from, time, names[from], from, state, names[to], to)
end

-- The thread 8 gets the CPU at 1.006 s. Events are then lost until 1.012 s.
exported.LOSSY = table.concat {
  switch("1.000000", 0, "R", 7),
  "app-7 (7) [000] ..... 1.001000: tracing_mark_write: B|7|load\n",
  "app-7 (7) [000] ..... 1.004000: tracing_mark_write: E|7\n",
  switch("1.005000", 7, "S", 0),
  switch("1.006000", 0, "R", 8),
  "CPU:0 [LOST 40 EVENTS]\n",
  switch("1.012000", 0, "R", 8),
  switch("1.015000", 8, "S", 0),
  switch("1.020000", 0, "R", 8),
}

local STATE =
  "if %s == 'R+' or %s == 'Running' then %s elseif %s == 'x' then 'X' else sub(%s, 1, 1) end"

local function letter(column)
  return "letter = " .. STATE:gsub("%%s", column)
end

local function lines(rows, template)
  local found = lutra.template(template):each(rows, "line"):values "line"
  table.sort(found)
  return found
end

local function plain(trace, name, window, ...)
  local rows = trace:optional(name, "ts", "dur", ...):where "dur >= 0"
  return trace:narrow(rows, window):with { "ts = number(ts)", "dur = number(dur)" }
end

-- A thread that only sleeps is left out of an export. In an export, a thread's last state has no end.
local function states(trace, window, is_export)
  local columns = { "tid", "state", "waker", "io_wait", "blocked_function" }
  local rows = trace:optional("states", "ts", "dur", table.unpack(columns))
  if is_export then
    rows = rows:over("tid", "dur = if next(ts) then number(dur) else $to - number(ts) end", window)
  end
  return trace
    :narrow(rows:where("dur > 0 and tid > 0"):with "began = ts", window)
    :where("ts == began or ts + dur < $to or sub(state, 1, 1) in {'R', 'D'}", window)
    :with {
      "ts = number(ts)",
      "dur = number(dur)",
      "waker = if ts == number(began) and waker > 0 then waker end",
      letter "state",
    }
end

local function counters(trace, window)
  return trace
    :overlapping(trace.counters, window)
    :where("ts and value")
    :with({ "ts = max(number(ts), $from)", "value = floor(number(value))" }, window)
end

-- A begin that has no end is exported as an instant, so it adds nothing to the depth of later slices.
local function nesting(trace, window)
  local on_thread =
    "tid > 0 and tostring(track) == tostring(tid) and tonumber(tostring(process)) > 0"
  local open = trace
    :optional("marks", "ts", "kind", "tid", "track", "process")
    :where("kind == 'unfinished' and " .. on_thread)
    :sort("ts")
    :over("tid", "open = count()")
  local slices = trace
    :optional("slices", "ts", "dur", "tid", "depth", "async", "track", "process")
    :where("dur > 0 and not async and " .. on_thread)
    :asof(open:select("ts", "tid", "open"), "tid")
  return trace
    :narrow(slices:select("ts", "dur", "tid", "depth = depth - (open or 0)"), window)
    :with { "ts = number(ts)", "dur = number(dur)" }
end

-- Gives a sorted list of lines for each kind of row. Spans of no length are left out of the kernel's, since the
-- window's edges add some.
function exported.rows(trace, window, is_export)
  local sched = plain(trace, "sched", window, "cpu", "tid", "end_state"):where "dur > 0"
  local irqs = plain(trace, "irqs", window, "cpu", "kind"):where "dur > 0"
  local slices =
    plain(trace, "slices", window, "name", "category"):where "not starts(tostring(category) or '', 'lutra.')"
  return {
    sched = lines(sched:with(letter "end_state"), "{ts} {cpu} {dur} {tid} {letter}"),
    states = lines(
      states(trace, window, is_export),
      "{ts} {tid} {dur} {letter} {waker} {io_wait} {blocked_function}"
    ),
    irqs = lines(irqs, "{ts} {dur} {cpu} {kind}"),
    slices = lines(slices, "{ts} {dur} {name}"),
    nesting = lines(nesting(trace, window), "{ts} {dur} {tid} {depth}"),
    counters = lines(counters(trace, window), "{ts} {value}"),
  }
end

-- The middle of a trace, without a part of its length at each end.
function exported.middle(trace, part)
  local span = trace:span():record()
  local margin = (span.last - span.first) // part
  return { from = span.first + margin, to = span.last - margin + 1 }
end

-- The lines that only the first list has, as often as it has more of them.
local function only_in(wanted, found)
  local counts, missing = {}, {}
  for _, line in ipairs(found) do
    counts[line] = (counts[line] or 0) + 1
  end
  for _, line in ipairs(wanted) do
    counts[line] = (counts[line] or 0) - 1
    if counts[line] < 0 then
      table.insert(missing, line)
    end
  end
  return missing
end

-- The first two words of the lines of those spans that start in the trace, but have no known length.
local function open_ended(trace, window)
  local states_of = trace:optional("states", "ts", "dur", "tid"):where "not dur"
  local switches = trace
    :optional("switches", "ts", "cpu")
    :anti_join(trace:optional("sched", "ts", "cpu"), { "ts", "cpu" })
  local starts = { states = {}, sched = {}, marks = {} }
  for _, line in ipairs(lines(states_of:with "ts = number(ts)", "{ts} {tid}")) do
    starts.states[line] = true
  end
  for _, line in ipairs(lines(switches:with "ts = number(ts)", "{ts} {cpu}")) do
    starts.sched[line] = true
  end
  for _, line in
    ipairs(lines(trace.marks:with({ "ts = max(number(ts), $from)" }, window), "{ts} 0"))
  do
    starts.marks[line] = true
  end
  return starts
end

-- Compares what a reader found in an export with the trace. It may also find the spans of unknown length. Gives a
-- list of the differences, and how many rows were expected. With `has_instants`, marks are among its slices.
function exported.differences(trace, window, found, has_instants)
  local differences, total, open = {}, 0, open_ended(trace, window)
  for kind, wanted in pairs(exported.rows(trace, window)) do
    total = total + #wanted
    for _, line in ipairs(only_in(wanted, found[kind])) do
      table.insert(differences, ("%s lacks %s"):format(kind, line))
    end
    for _, line in ipairs(only_in(found[kind], wanted)) do
      local start, rest = line:match "^(%S+ %S+)(.*)"
      local sleeps_throughout = kind == "states"
        and rest:find("^ " .. window.to - window.from .. " [^RD]")
      local is_mark = has_instants and kind == "slices" and open.marks[start]
      if not (is_mark or sleeps_throughout or open[kind] and open[kind][start]) then
        table.insert(differences, ("%s adds %s"):format(kind, line))
      end
    end
  end
  table.sort(differences)
  return differences, total
end

return exported
