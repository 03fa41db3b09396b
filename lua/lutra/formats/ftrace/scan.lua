-- One pass over the text: its events in order of time, and all that is wrong with its lines. Every
-- table comes from this pass, so every command gives these warnings. For a command that reads few tables,
-- the pass keeps only the events that those are made from.
local extras = require "lutra.formats.ftrace.extras"
local lines = require "lutra.formats.ftrace.lines"
local zeros = require "lutra.formats.common.zeros"

local scan = {}

-- Old systrace HTML ends with a made-up event at time 0.
scan.IS_REAL = "not (tid == 0 and comm == 'dummy')"

---trace-cmd puts a buffer's name before the 16 columns of the thread's, if it reads several buffers.
---@param comm string
---@return string
local function without_buffer(comm)
  local columns = comm:match "^[^%s:]+: (.*)" or ""
  local name = columns:match "^ *(.*)"
  return #columns >= 16 and #name < 16 and name or comm
end

---@param comm string
---@return string? # the file that trace-cmd names before a line, if it reads several
local function recording_of(comm)
  return without_buffer(comm) ~= comm and comm:match "^([^%s:]+%.dat): " or nil
end

---A line that is cut in its head runs into the next, whose name then seems long and padded.
---@param comm string
---@return boolean
local function holds_cut_line(comm)
  comm = without_buffer(comm)
  return #comm > 16 and (comm:find "%-%d+%s+[(%[]" or comm:find "  ") ~= nil
end

---`<...>` and `<7952>` mean that the name was not known when the text was printed.
---@param comm string
---@return string?
function scan.real_name(comm)
  comm = without_buffer(comm)
  local is_unknown = comm == "<...>" or comm:find "^<%d+>$" or holds_cut_line(comm)
  return not is_unknown and comm or nil
end

---Counts the lines, and takes a cut last one out of the events.
---@param trace lutra.Trace
---@param events lutra.Table
---@param tally lutra.Tally
---@param is_cut fun(name: string, payload: string): boolean
---@return lutra.Table
---@return lutra.Table? # that one
local function without_cut_line(trace, events, tally, is_cut)
  local last = events:tail(1)
  local name = #last > 0 and last:get "name"
  local cut = name and is_cut(name, last:get "payload")
  -- All that a switch that fits its rule can have lost is digits of a priority, which has three at most.
  local payload = name == "sched_switch" and last:get "payload" or ""
  local is_whole = payload:find "%d%d%d$" or payload:find "%]$"
  trace:count_lines(tally, { ends_whole = (cut or not name or is_whole) and true })
  if not cut then
    return events
  end
  trace:reject(last, { kind = "unreadable", message = "unreadable lines" })
  return events:head(#events - 1), last
end

---A loss line has no time. It gets that of the next line, kept between its CPU's events before and after.
---@param rows lutra.Table # every line, in the file's order
---@param losses lutra.Table # cpu and count of each loss line
---@return lutra.Table # with `ts`
local function with_times(rows, losses)
  if #losses == 0 then
    return losses:beside(rows:head(0):select "ts")
  end
  local times = rows
    :over({}, { line = "row()", before = "last(ts)" })
    :over("cpu", { earliest = "last(ts)" })
    :sort("-line")
    :over({}, { after = "last(ts)" })
    :over("cpu", { latest = "last(ts)" })
    :where("rule == 'lost'")
    :sort("line")
    :select { "ts = after or before", "ts = max(ts, earliest or ts)", "ts = min(ts, latest or ts)" }
  return losses:beside(times):by_time()
end

---The CPUs' lines may be mixed in any way, but those of one CPU must run forward.
---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table
local function in_order(trace, events)
  local ordered = events:by_time()
  if ordered ~= events then
    trace:report {
      kind = "out_of_order",
      message = "events that are earlier than the one before on their CPU; they are read in order of time",
      rows = events:where(scan.IS_REAL):over("cpu", { before = "prev(ts)" }):where "ts < before",
    }
  end
  return ordered
end

---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table # tid, comm and pid, as the lines' heads have them, from `since` to `ts`; by that
local function heads_of(trace, events)
  local heads = events
    :group({ "tid", "comm", "pid" }, { "since = first(ts)", "ts = last(ts)" })
    :sort "ts"
  if heads:map("comm", "cut", holds_cut_line):value "count(cut)" > 0 then
    trace:report {
      kind = "cut_line",
      message = "lines that are cut short and run into the next",
      rows = events:map("comm", "cut", holds_cut_line):where "cut",
    }
  end
  local recordings = heads:map("comm", "file:text", recording_of):where("file"):group "file"
  if #recordings > 1 then
    local message = "it holds several recordings (%s); if they are of several machines, "
      .. "their CPUs and threads are mixed up"
    trace:report {
      kind = "several_recordings",
      message = message:format(recordings:head(10):value "concat(file, ', ')"),
    }
  end
  return heads
end

local function say_nothing() end

---@param trace lutra.Trace
---@return any # as much of a trace as a second pass needs, which is told nothing twice
local function quiet(trace)
  return {
    source = trace.source,
    report = say_nothing,
    reject = say_nothing,
    ignore = say_nothing,
    count_lines = say_nothing,
  }
end

---Reads the text again, if some of its unreadable lines may continue an event.
---@param trace lutra.Trace
---@param is_known fun(name: string): boolean
---@param sieves? lutra.Sieves
---@return { rows: lutra.Table, tally: lutra.Tally, text: lutra.Source, sifted?: lutra.Table[] }
local function read_lines(trace, is_known, sieves)
  local rows, tally, text, sifted = lines.read(trace, sieves)
  if sifted and #rows:group("comm"):map("comm", "cut", holds_cut_line):where "cut" > 0 then
    rows, tally, text, sifted = lines.read(quiet(trace)) -- an outline may not have all such lines
  end
  local are_few = tally.rejected > 0 and tally.rejected <= 10 * tally.used
  if are_few and extras.may_continue(rows, is_known) then
    local all, all_tally = lines.read_all(text)
    all = extras.with_continued(all, is_known)
    if all:value "count(rule == 'more')" > 0 then
      return { rows = all, tally = all_tally, text = text }
    end
  end
  return { rows = rows, tally = tally, text = text or trace.source, sifted = sifted }
end

-- The rules that fit only the start of an event's payload, and the name that such an event gets. Every
-- payload is cut from `raw`, because `or` between two texts would give a copy that has no offset.
local WHOLE_EVENTS = {
  "is_partial = rule == 'marker' or rule == 'function'",
  "skipped = offset(payload) - offset(raw)",
  "payload = sub(raw, skipped + 1, is_partial and #raw or skipped + #payload)",
  "name = rule == 'function' and 'function' or name",
  "rule = is_partial and 'event' or rule",
}

---@param rows lutra.Table
---@return lutra.Table
local function with_whole_events(rows)
  return rows:with(WHOLE_EVENTS):drop("is_partial", "skipped")
end

---@param trace lutra.Trace
---@param rows lutra.Table # every line
---@param notices lutra.Table # those that are not events
---@return lutra.Table # as `extras.with_owners` gives
local function owned_lines(trace, rows, notices)
  if notices:value "count(rule == 'frame' or rule == 'more')" == 0 then
    return notices:head(0)
  end
  local owned = extras.with_owners(rows)
  local unreadable = notices:where("rule == 'other'"):concat(owned:where "not owner")
  trace:reject(unreadable, { kind = "unreadable", message = "unreadable lines" })
  trace:report {
    kind = "continued",
    severity = "info",
    message = "lines with no head, which are taken for more of the event before them",
    rows = notices:where "rule == 'more'",
  }
  return owned
end

---What a sieve would take of these events.
---@param events lutra.Table
---@param sieve lutra.Sieve
---@return lutra.Table
local function through(events, sieve)
  local rows = events:where("name in $when", sieve)
  local kept = rows:select(sieve.keep)
  if not sieve.match then
    return kept
  end
  return kept:beside(rows:select("payload"):match(table.unpack(sieve.match)):drop "payload")
end

---@param rows lutra.Table # that a sieve has taken
---@param partial lutra.Table # those that it would have, but for their rule
---@param cut? lutra.Table # the last event, if it is cut short
---@return lutra.Table
local function completed(rows, partial, cut)
  if #partial > 0 then
    rows = rows:concat(partial)
  end
  if cut then
    rows = rows:where("position(raw) ~= $cut", { cut = cut:value "first(position(raw))" })
  end
  return rows:by_time()
end

---@class lutra.FtraceScan
---@field events lutra.Table # ts, cpu, tid, pid, comm, name, payload, flags; only an outline, if any are sifted
---@field sifted? table<lutra.Sieve, lutra.Table>
---@field heads lutra.Table
---@field losses lutra.Table
---@field capture lutra.Capture
---@field owned lutra.Table # the lines that belong to an event before them
---@field text lutra.Source # with one event on each line

---@param trace lutra.Trace
---@param is_cut fun(name: string, payload: string): boolean # whether a payload is cut short
---@param is_known fun(name: string): boolean # whether such an event always has one line
---@param sieves? lutra.Sieves # the only events that are wanted
---@return lutra.FtraceScan
function scan.read(trace, is_cut, is_known, sieves)
  local read = read_lines(trace, is_known, sieves)
  local rows, notices = read.rows, read.rows:where "rule ~= 'event'"
  local partial = notices:where "rule == 'marker' or rule == 'function'"
  if #partial > 0 then
    rows, partial = with_whole_events(rows), with_whole_events(partial)
    notices = rows:where "rule ~= 'event'"
  end
  local losses = with_times(rows, lines.losses(trace, notices))
  -- An outline has every long line, and those next to one.
  if read.tally.rejected > 0 or zeros.are_in(rows) then
    local zeroed =
      zeros.around(zeros.runs(trace, read.text), rows):select("cpu = nil", "ts = after")
    losses = #zeroed > 0 and losses:drop("raw"):concat(zeroed):sort "ts" or losses
  end
  local events, cut = without_cut_line(
    trace,
    #notices > 0 and rows:where "rule == 'event'" or rows,
    read.tally,
    is_cut
  )
  events = in_order(trace, events:drop("rule", "joined"))
  -- A header that counts the buffer's entries is a comment like any other.
  trace:ignore(notices:where "rule == 'header'")
  if events:unit "ts" == "ticks" then
    trace:report {
      kind = "unknown_clock",
      message = "times are in ticks of unknown length; record with the clock 'boot' or 'mono'",
    }
  end
  local sifted = read.sifted and {}
  for index, sieve in ipairs(sifted and sieves or {}) do
    sifted[sieve] =
      completed(read.sifted[index], #partial > 0 and through(partial, sieve) or partial, cut)
  end
  return {
    events = events,
    sifted = sifted,
    heads = heads_of(trace, events),
    losses = losses,
    capture = lines.capture(notices),
    owned = owned_lines(trace, rows, notices),
    text = read.text,
  }
end

---The pass again, with every event. The first has said all that is wrong with the lines.
---@param trace lutra.Trace
---@param is_cut fun(name: string, payload: string): boolean
---@param is_known fun(name: string): boolean
---@return lutra.FtraceScan
function scan.read_whole(trace, is_cut, is_known)
  return scan.read(quiet(trace), is_cut, is_known)
end

---Each table asks here for the events that it is made from. They have at least the fields that the sieve
---keeps and matches.
---@param trace lutra.Trace
---@param sieve lutra.Sieve
---@return lutra.Table
function scan.events(trace, sieve)
  local sifted = trace._scan.sifted
  return sifted and sifted[sieve] or through(trace._whole.events, sieve)
end

return scan
