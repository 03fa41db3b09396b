-- One pass over the text: its events in order of time, and all that is wrong with its lines. Every table comes from
-- this pass, so every command gives these warnings. For a command that reads few tables the pass is filtered: it
-- keeps the events that its sieves take, and an outline of the other lines.
local extras = require "lutra.formats.ftrace.extras"
local heads = require "lutra.formats.ftrace.heads"
local lines = require "lutra.formats.ftrace.lines"
local perf_heads = require "lutra.formats.ftrace.perf_heads"
local rules = require "lutra.formats.ftrace.rules"
local sieves = require "lutra.formats.ftrace.sieves"
local zeros = require "lutra.formats.common.zeros"

---@class lutra.FtraceScan
---@field events lutra.Table # ts, cpu, tid, pid, comm, name, payload, flags; only an outline, if any are sifted
---@field sifted? table<lutra.Sieve, lutra.Table>
---@field untimed lutra.Table # the heads of samples that perf has printed with no time
---@field lines lutra.Table # all that say something, in the file's order; or the outline
---@field is_perf boolean # whether perf script has printed the text
---@field heads lutra.Table # from `heads.distinct`
---@field losses lutra.Table
---@field capture lutra.Capture
---@field owned lutra.Table # the lines that belong to an event before them
---@field text lutra.Source # with one event on each line

local scan = {}

local UNREADABLE = { kind = "unreadable", message = "unreadable lines" }

local function do_nothing() end

---@param trace lutra.Trace
---@return any # a stand-in for the trace, so that a second pass does not report anything again
local function muted(trace)
  return {
    source = trace.source,
    report = do_nothing,
    reject = do_nothing,
    ignore = do_nothing,
    count_lines = do_nothing,
  }
end

---Reads the text again if an outline is not enough, or if some unreadable lines may continue an event.
---@param trace lutra.Trace
---@param wanted? lutra.Sieves
---@return { rows: lutra.Table, tally: lutra.Tally, text: lutra.Source, sifted?: lutra.Table[] }
local function read_lines(trace, wanted)
  local rows, tally, text, sifted = lines.read(trace, wanted)
  if sifted and heads.has_cut_lines(rows) then -- an outline may not have all such lines
    rows, tally, text, sifted = lines.read(muted(trace))
  end
  local has_some_unreadable = tally.rejected > 0 and tally.rejected <= 10 * tally.used
  if has_some_unreadable and extras.may_continue(rows) then
    local all, all_tally = lines.read_all(text)
    all = extras.with_continued(all)
    if all:value "count(rule == 'more')" > 0 then
      return { rows = all, tally = all_tally, text = text }
    end
  end
  return { rows = rows, tally = tally, text = text, sifted = sifted }
end

-- These kinds of line are events too, but their templates take only the start of the payload.
local IS_PARTIAL = "rule == 'marker' or rule == 'function'"

---Each payload is cut from `raw` anew, since `if` on two texts would give a copy that has no place in the file.
---@param rows lutra.Table # lines
---@return lutra.Table # in which the partial events are whole ones
local function with_whole_events(rows)
  return rows
    :with({
      "is_partial = " .. IS_PARTIAL,
      "skipped = offset(payload) - offset(raw)",
      "payload = sub(raw, skipped + 1, if is_partial then #raw else skipped + #payload end)",
      "name = if rule == 'function' then 'function' else name end",
      "rule = if is_partial then 'event' else rule end",
    })
    :drop("is_partial", "skipped")
end

---A loss line has no time. It gets that of the next line, kept between its CPU's events before and after.
---@param losses lutra.Table # cpu and count of each loss line
---@param rows lutra.Table # every line, in the file's order
---@return lutra.Table # with `ts`
local function with_times(losses, rows)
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

---A run of zeros in the file is a loss on any CPU.
---@param trace lutra.Trace
---@param losses lutra.Table
---@param text lutra.Source
---@param rows lutra.Table # its lines
---@return lutra.Table
local function with_zeroed(trace, losses, text, rows)
  local zeroed = zeros.around(zeros.runs(trace, text), rows):select("cpu = nil", "ts = after")
  if #zeroed == 0 then
    return losses
  end
  return losses:drop("raw"):concat(zeroed):sort "ts"
end

---A switch that fits its rule can have lost only digits of its last priority, which has three at most.
---@param name string
---@param payload string
---@return boolean
local function is_surely_whole(name, payload)
  return name == "sched_switch" and (payload:find "%d%d%d$" or payload:find "%]$") ~= nil
end

---Counts the lines, and rejects the last event if it is cut short.
---@param trace lutra.Trace
---@param events lutra.Table # in the file's order
---@param tally lutra.Tally
---@param is_whole boolean # whether the last line is known to be
---@return lutra.Table? # that event
local function check_last_line(trace, events, tally, is_whole)
  if #events == 0 then
    trace:count_lines(tally, { ends_whole = true })
    return nil
  end
  local last = events:tail(1)
  local name, payload = last:get "name", last:get "payload"
  local is_cut = rules.rejects(name, payload)
  -- A line that is rejected here needs no second warning that it may be cut.
  trace:count_lines(tally, { ends_whole = is_cut or is_whole or is_surely_whole(name, payload) })
  if is_cut then
    trace:reject(last, UNREADABLE)
    return last
  end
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
      rows = events:where(heads.IS_REAL):over("cpu", { before = "prev(ts)" }):where "ts < before",
    }
  end
  if ordered:unit "ts" == "ticks" then
    trace:report {
      kind = "unknown_clock",
      message = "times are in ticks of unknown length; record with the clock 'boot' or 'mono'",
    }
  end
  return ordered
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
  trace:reject(notices:where("rule == 'other'"):concat(owned:where "not owner"), UNREADABLE)
  trace:report {
    kind = "continued",
    severity = "info",
    message = "lines with no head, which are taken for more of the event before them",
    rows = notices:where "rule == 'more'",
  }
  return owned
end

---@param wanted lutra.Sieves
---@param taken lutra.Table[] # by each, during the scan
---@param partial lutra.Table # events that passed by the sieves, because they were not yet whole
---@param cut? lutra.Table # the last event, if it is cut short
---@return table<lutra.Sieve, lutra.Table> # each one's events, in order of time
local function by_sieve(wanted, taken, partial, cut)
  local sifted = {}
  for index, sieve in ipairs(wanted) do
    local rows = taken[index]
    if #partial > 0 then
      rows = rows:concat(sieves.apply(sieve, partial))
    end
    if cut then
      rows = rows:where("position(raw) ~= $cut", { cut = cut:value "first(position(raw))" })
    end
    sifted[sieve] = rows:by_time()
  end
  return sifted
end

---@param trace lutra.Trace
---@param wanted? lutra.Sieves # for a filtered pass
---@return lutra.FtraceScan
function scan.read(trace, wanted)
  local read = read_lines(trace, wanted)
  local rows, notices = read.rows, read.rows:where "rule ~= 'event'"
  local partial = notices:where(IS_PARTIAL)
  if #partial > 0 then
    rows, partial = with_whole_events(rows), with_whole_events(partial)
    notices = rows:where "rule ~= 'event'"
  end

  local losses = with_times(lines.losses(trace, notices), rows)
  if read.tally.rejected > 0 or zeros.are_in(rows) then -- an outline has every long line
    losses = with_zeroed(trace, losses, read.text, rows)
  end

  local events = rows
  if #notices > 0 then
    events = rows:where "rule == 'event'"
  end
  local is_perf = perf_heads.are_in(read.text)
  if is_perf then
    perf_heads.refuse_other_fields(read.text)
  end
  local cut =
    check_last_line(trace, events, read.tally, is_perf and perf_heads.ends_whole(read.text))
  if cut then
    events = events:head(#events - 1)
  end
  events = in_order(trace, events:drop("rule", "joined"))
  -- The header that counts the buffer's entries is a comment like any other.
  trace:ignore(notices:where "rule == 'header'")

  local untimed, named = notices:where "rule == 'untimed'", events
  if #untimed > 0 then
    named = events:concat(untimed)
  end

  return {
    events = events,
    untimed = untimed,
    lines = rows,
    is_perf = is_perf,
    sifted = wanted and read.sifted and by_sieve(wanted, read.sifted, partial, cut),
    heads = heads.distinct(trace, named),
    losses = losses,
    capture = lines.capture(notices),
    owned = owned_lines(trace, rows, notices),
    text = read.text,
  }
end

---A second pass, which keeps every event. The first has reported all that is wrong with the lines.
---@param trace lutra.Trace
---@return lutra.FtraceScan
function scan.read_again(trace)
  return scan.read(muted(trace))
end

return scan
