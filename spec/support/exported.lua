-- The rows that an exported window must hold, as lines of text, worked out from a trace's own tables.
local lutra = require "lutra"

local exported = {}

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
local function open_ended(trace)
  local states_of = trace:optional("states", "ts", "dur", "tid"):where "not dur"
  local switches = trace
    :optional("switches", "ts", "cpu")
    :anti_join(trace:optional("sched", "ts", "cpu"), { "ts", "cpu" })
  local starts = { states = {}, sched = {} }
  for _, line in ipairs(lines(states_of:with "ts = number(ts)", "{ts} {tid}")) do
    starts.states[line] = true
  end
  for _, line in ipairs(lines(switches:with "ts = number(ts)", "{ts} {cpu}")) do
    starts.sched[line] = true
  end
  return starts
end

-- Compares what a reader found in an export with the trace. It may also find the spans of unknown length. Gives a
-- list of the differences, and how many rows were expected.
function exported.differences(trace, window, found)
  local differences, total, open = {}, 0, open_ended(trace)
  for kind, wanted in pairs(exported.rows(trace, window)) do
    total = total + #wanted
    for _, line in ipairs(only_in(wanted, found[kind])) do
      table.insert(differences, ("%s lacks %s"):format(kind, line))
    end
    for _, line in ipairs(only_in(found[kind], wanted)) do
      local start, rest = line:match "^(%S+ %S+)(.*)"
      local sleeps_throughout = kind == "states"
        and rest:find("^ " .. window.to - window.from .. " [^RD]")
      if not (sleeps_throughout or open[kind] and open[kind][start]) then
        table.insert(differences, ("%s adds %s"):format(kind, line))
      end
    end
  end
  table.sort(differences)
  return differences, total
end

return exported
