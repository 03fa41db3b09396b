-- How long the ranks of an MPI program wait for each other, from the tables mpi_calls and mpi_messages.
local collectives = require "lutra.analyses.mpi_waits.collectives"
local lutra = require "lutra"
local messages = require "lutra.analyses.mpi_waits.messages"
local spans = require "lutra.analyses.common.spans"

local mpi_waits = {}

local KINDS = { "late_sender", "late_receiver", "collective_wait" }

local REMEDY = "record the program itself with smpirun -trace, and not with -trace-ti or -replay"
local UNMATCHED = "collective_wait is unknown, because %s. The trace names no communicators, "
  .. "so collectives are matched only if all ranks call the same ones together."
local UNKNOWN = "Calls whose wait is unknown, because the trace lacks their end or the other side, are left out: "
  .. "%d, which last %s in all."
local UNSEEN =
  "Messages that no call in the trace is known to receive: %d. Any wait for them is left out."

---An unknown wait has its call's `dur`. `others_ts` is when the last rank other than the peer came.
---@class lutra.MpiWaits
---@field rows lutra.Table # ts, dur, rank, kind, call, peer, location, is_known, others_ts
---@field ranks lutra.Table
---@field reason? string # why the collectives cannot be matched

---@param name string # of a call
---@return string? # the kind of wait that it can have
local function kind_of(name)
  if collectives.HOLDS_ALL[name] ~= nil then
    return "collective_wait"
  elseif name == "MPI_Send" or name == "MPI_Ssend" then
    return "late_receiver"
  elseif name == "MPI_Recv" or name:find "^MPI_Sendrecv" or name:find "^MPI_Wait" then
    return "late_sender"
  end
end

---@param calls lutra.Table
---@return lutra.Table # one row, from the start of the first to the end of the last
local function extent_of(calls)
  return spans.extents(calls:select("ts", "dur = dur or 0"), {})
end

---Such a call is taken to last until its rank's next call, or else until the last call ends.
---@param calls lutra.Table
---@return lutra.Table # the unknown waits of the calls that do not end
local function of_unfinished(calls)
  return calls
    :semi_join(calls:where "not dur", "rank")
    :over("rank", "stop = next(ts) or $ts + $dur", extent_of(calls):record())
    :where("not dur")
    :map("name", "kind:text", kind_of)
    :where("kind")
    :select("ts", "dur = max(stop - ts, 0)", "rank", "kind", "call = name", "is_known = false")
end

---@param trace lutra.Trace # of one run
---@return lutra.Table # the `rows` of lutra.MpiWaits
---@return string? # its `reason`
local function waits_in(trace)
  local calls = trace:optional("mpi_calls", "ts", "dur", "rank", "name", "location"):drop "raw"
  if #calls == 0 then
    return (calls:select "ts")
  end
  local sent = trace:optional("mpi_messages", table.unpack(messages.COLUMNS)):drop "raw"
  local lost_from =
    trace:optional("coverage", "ts", "cause"):where("cause == 'lost'"):value "min(ts)"
  local at_collectives, reason = collectives.waits(calls, lost_from)
  local rows = at_collectives:with("kind = 'collective_wait'"):concat(
    messages.late_senders(sent):with "kind = 'late_sender'",
    messages.unseen_receives(sent):with "kind = 'late_sender'",
    messages.late_receivers(sent):with "kind = 'late_receiver'",
    of_unfinished(calls)
  )
  local located = calls:where("location and dur > 0"):distinct { "rank", "ts" }
  return rows:join(located:select("rank", "ts", "location"), { "rank", "ts" }), reason
end

---@type fun(trace: lutra.Trace): lutra.MpiWaits
local waits_of = lutra.cached(function(trace)
  local ranks, reason = trace:need("mpi_calls", "timed MPI calls", REMEDY):group "rank", nil
  local rows = trace:by_file(function(file)
    local of_file, reason_of_file = waits_in(file)
    reason = reason or reason_of_file
    return of_file
  end)
  return { rows = rows, ranks = ranks, reason = reason }
end)

---@param trace lutra.Trace
---@param rows lutra.Table # the waits that were asked for
---@return string[]
local function notes_on(trace, rows)
  local notes, reason, unknown = {}, waits_of(trace).reason, rows:where "not is_known"
  if reason then
    table.insert(notes, UNMATCHED:format(reason))
    unknown = unknown:where "kind ~= 'collective_wait'"
  end
  local calls = unknown:where "call"
  if #calls > 0 then
    table.insert(notes, UNKNOWN:format(#calls, lutra.show(calls:value "sum(dur)", "duration")))
  end
  if #unknown > #calls then
    table.insert(notes, UNSEEN:format(#unknown - #calls))
  end
  return notes
end

local UNMEASURED = "The ranks spend %s more in MPI calls, and the most in %s. That is transfer, or a wait that is not "
  .. "measured: for a collective with a root, a nonblocking send or collective, or a late MPI_Irecv."

---@param trace lutra.Trace
---@param window lutra.Window
---@return string? # if the measured waits are less than half of the time in calls
local function note_on_rest(trace, window)
  local waits =
    trace:narrow(waits_of(trace).rows, window):group("name = call", "waiting = sum(dur)")
  local calls = trace
    :narrow(trace.mpi_calls:select("ts", "dur", "name"), window)
    :group("name", "total = sum(dur)")
  local rest =
    calls:join(waits, "name"):with("rest = total - (waiting or zero(total))"):sort "-rest"
  if rest:value "sum(rest) > (sum(waiting) or 0)" then
    return UNMEASURED:format(
      lutra.show(rest:value "sum(rest)", "duration"),
      lutra.show(rest:get "name")
    )
  end
end

---Single waits. Those that reach into the window are whole.
---@param trace lutra.Trace
---@param options? lutra.Selection
---@return lutra.Table # ts, dur, rank, kind, call, peer, location; the longest first
function mpi_waits.each(trace, options)
  options = options or {}
  local rows = trace:overlapping(waits_of(trace).rows, options)
  return rows
    :where("is_known")
    :select("ts", "dur", "rank", "kind", "call", "peer", "location")
    :sort("-dur", "ts", "rank")
    :with_note(notes_on(trace, rows))
end

---A sum is unknown if only unknown waits could add to it.
---@param trace lutra.Trace
---@return string[]
local function sums(trace)
  local columns = {}
  for index, kind in ipairs(KINDS) do
    local sum = "KIND = sum(if is_known and kind == 'KIND' then dur end) "
      .. "or (if count(kind == 'KIND') == 0 then duration(0) end)"
    if kind == "collective_wait" and waits_of(trace).reason then
      sum = "KIND = duration(nil)"
    end
    columns[index] = sum:gsub("KIND", kind)
  end
  return columns
end

---@param trace lutra.Trace
---@param options? lutra.Options
---@return lutra.Table # the keys of `by`, or else every rank; late_sender, late_receiver, collective_wait
function mpi_waits.of(trace, options)
  options = options or {}
  local waits = waits_of(trace)
  local rows = trace:narrow(waits.rows, options)
  local notes, keys = notes_on(trace, rows), options.by or "rank"
  if not options.where then
    notes[#notes + 1] = note_on_rest(trace, trace:window(options))
  end
  if keys == "rank" or (#keys == 1 and keys[1] == "rank") then
    local every_rank = waits.rows:head(0)
    if #trace:narrow(extent_of(trace.mpi_calls), trace:window(options)) > 0 then
      every_rank = every_rank:concat(waits.ranks):where(options.where or "true")
    end
    return every_rank:concat(rows):group(keys, sums(trace)):sort("rank"):with_note(notes)
  end
  return rows
    :where("call")
    :group(keys, { "_total = sum(if is_known then dur end)", table.unpack(sums(trace)) })
    :sort("-_total")
    :drop("_total")
    :with_note(notes)
end

---@param trace lutra.Trace # of one run
---@return lutra.Table # ts, dur: for each rank, the time of the whole run
local function lives_in(trace)
  local calls = trace:optional("mpi_calls", "ts", "dur", "rank"):drop "raw"
  return calls:group("rank"):cross_join(extent_of(calls)):select("ts", "dur")
end

---A rank that is late because it was itself waiting only passes a delay on, so that time does not count against it.
---Time in which several ranks were still missing has no peer.
---@param trace lutra.Trace
---@param options? lutra.Selection # its window
---@return lutra.Table # peer, call, total; the longest first
---@return { all: integer, waiting: integer, unknown: integer } # the time of all ranks, and its parts
function mpi_waits.causes(trace, options)
  local waits, window = waits_of(trace), trace:window(options or {})
  local rows = trace:narrow(waits.rows, window)
  local known = rows:where("is_known"):with "shared = min(max(others_ts - ts, 0), dur) or 0"
  local causes = known
    :select("ts = ts + shared", "dur = dur - shared", "peer", "call")
    :subtract(known:select("ts", "dur", "peer = rank"), "peer")
    :concat(known:where("shared > 0"):select("dur = shared", "call"))
  local time = {
    all = trace:narrow(trace:by_file(lives_in), window):value "sum(dur)" or 0,
    waiting = known:value "sum(dur)" or 0,
    unknown = rows:value "sum(if not is_known then dur end)" or 0,
  }
  return causes:group({ "peer", "call" }, "total = sum(dur)"):sort "-total", time
end

return mpi_waits
