-- Markers that programs write into a trace, as slices, marks and counters. A marker's `phase` is a
-- letter: B and E begin and end a slice on a thread; S and F one in a process, and G and H one on a
-- named track; I and N are instants, on a thread and on a track; C sets a counter.
local counters = require "lutra.models.common.counters"
local coverage = require "lutra.models.common.coverage"
local lutra = require "lutra"
local named_ends = require "lutra.models.common.named_ends"
local threads = require "lutra.models.kernel.threads"

-- stylua: ignore
local takes = {
  -- `pid` is the marker's own, which in a container is not the thread's process. An F with a `step`
  -- belongs to another model. An S that `nests` begins another slice while one of its name and id is open.
  markers = { "ts", "tid", "phase", "name", required = true,
              optional = { "pid", "id", "value", "track", "category", "level", "tags", "args", "step",
                           "nests" } },
  threads = { "tid", optional = { "pid", "name", "os_tid" } },
  processes = { "pid", optional = { "name", "os_pid" } },
}

-- stylua: ignore
local gives = {
  slices   = { "ts", "dur", "self", "depth", "name", "category", "process", "track",
               "tid", "async", "id", "level", "tags", "args", "thread", "process_name" },
  marks    = { "ts", "kind", "name", "process", "track", "tid" },
  counters = { "ts", "name", "value", "process" },
  threads  = { "tid", "pid", "name", "os_tid" },
  processes = { "pid", "name", "os_pid" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

---A driver writes its counter from whichever thread is running, under a fixed pid such as 0 or 1.
---@param given lutra.Given
---@return lutra.Table # tid, and the pid that it has `claimed` as its own
local function claims_of(given)
  local markers = given.markers:select("ts", "tid", "pid", "phase", "name"):drop "raw"
  local claims = markers
    :semi_join(given.threads:where "not pid", "tid")
    :group({ "tid", "pid", "counter = if phase == 'C' then name end" }, "last = last(ts)")
    :where "pid"
  local foreign = markers
    :semi_join(claims, "name = counter")
    :group({ "tid", "pid", "counter = name" })
    :join(given.threads:select("tid", "known = pid"), "tid")
    :where "pid <= 1 or known and known ~= pid"
  return claims
    :anti_join(foreign, { "pid", "counter" })
    :sort("not counter", "last")
    :group("tid", "claimed = last(pid)")
end

---A thread whose process is unknown gets the one that its markers claim.
function tables.threads(_, given)
  local rows = given.threads:with "os_tid = os_tid or tid"
  if rows:value "count(not pid)" == 0 then
    return rows
  end
  return rows:join(claims_of(given), "tid"):with "pid = pid or claimed"
end

function tables.processes(trace, given)
  return threads.processes(trace.threads, given.processes)
end

---@param trace lutra.Trace
---@param rows lutra.Table # markers
---@return lutra.Table # with `process`: the thread's, or else the marker's
local function with_process(trace, rows)
  local processes = trace.threads:select("tid", "thread_pid = pid")
  return rows:join(processes, "tid"):with "process = thread_pid or pid"
end

---The `process` of each program in a container, and the `pid` that it writes. All its slices have that one.
function tables._aliases(trace, given)
  local begins = given.markers:where("phase == 'B' and pid"):group { "tid", "pid" }
  return with_process(trace, begins)
    :group({ "process", "pid" })
    :over("process", "writes_own = whole(count(pid == process)) > 0")
    :where("not writes_own")
    :select("process", "pid")
end

---Arguments may follow a name after a "|", and may differ between the two ends.
---@param name? string
---@return string?
local function bare(name)
  return name and name:match "^[^|]+"
end

---Some drivers' ends have names that are not their begins'. So names count only on a thread where some end names
---a begin.
---@param trace lutra.Trace
---@param ends lutra.Table # B and E
---@return lutra.Table # with `is_unmatched`
local function with_unmatched(trace, ends)
  local named =
    ends:select("stack = tid or -1", "opens = phase == 'B'", "name"):map("name", "name:text", bare)
  local agreeing = named
    :where("name")
    :group({ "stack", "name" }, "is_on_both = count_distinct(opens) == 2")
    :where "is_on_both"
  named = named:join(agreeing:group("stack", "names_count = true"), "stack")
  local rows = ends:beside(named_ends(named:with "name = if names_count then name end"))
  local doubts = named
    :beside(rows:select "is_unmatched")
    :pair({ by = "stack", open = "opens", close = "not opens" })
    :over("stack", "has_bare_ends = whole(count(not opens and not name)) > 0")
  trace:report {
    kind = "misnamed_end",
    message = "ends that name no open slice, so that the slices around them may have wrong times",
    rows = doubts:where "not opens and name and mate and (not names_count or is_unmatched and has_bare_ends)",
  }
  return rows
end

---B and E pair on a stack for each thread.
---@param trace lutra.Trace
---@param markers lutra.Table
---@return lutra.Table slices
---@return lutra.Table loose_ends
local function on_threads(trace, markers)
  local ends, unmatched = markers:where "phase == 'B' or phase == 'E'", nil
  if ends:value "count(phase == 'E' and name)" > 0 then
    ends = with_unmatched(trace, ends)
    unmatched =
      ends:where("is_unmatched"):with "kind = if phase == 'B' then 'unfinished' else 'untimed' end"
    ends = ends:where "not is_unmatched"
  end
  local slices, loose = ends:spans { by = "tid", open = "phase == 'B'", close = "phase == 'E'" }
  local placed = { track = "tostring(tid)", async = "false" }
  return slices:with(placed), loose:concat(unmatched):with(placed)
end

local ASYNC_KEYS = { "owner", "on_track", "track", "id" }

---S and F pair by process, name and id, and G and H by process, track and id, whichever threads write them.
---@param trace lutra.Trace
---@param given lutra.Given
---@return lutra.Table slices
---@return lutra.Table loose_ends
local function across_threads(trace, given)
  local rows = given.markers
    :where("phase == 'S' or phase == 'G' or phase == 'H' or phase == 'F' and not step")
    :with { "async = true", "on_track = track ~= nil", "track = track or name", "owner = pid" }
  if #rows > 0 then
    local shared = given._aliases:over("pid", "is_shared = whole(count()) > 1"):where "is_shared"
    rows = with_process(trace, rows)
      :join(shared, { "process", "pid" })
      :with("owner = if is_shared then process else pid end")
      :drop "thread_pid"
    rows = rows
      :over(ASYNC_KEYS, {
        "is_again = phase == 'S' and not nests and prev(phase) == 'S'",
        "is_begun_again = next(is_again)",
      })
      :where "not is_again"
  end
  return rows:ensure("is_begun_again"):spans {
    by = ASYNC_KEYS,
    open = "phase == 'S' or phase == 'G'",
    close = "phase == 'F' or phase == 'H'",
  }
end

---Where a CPU was not recorded, an end may belong to another begin than the one that the trace shows.
---@param trace lutra.Trace
---@param own lutra.Table # the slices of threads
---@param async lutra.Table
---@return lutra.Table # both, with `is_unseen`
local function with_unseen(trace, own, async)
  local repeated = async:over(ASYNC_KEYS, "is_repeated = whole(count()) > 1 or is_begun_again")
  return own:beside(coverage.unseen(trace, own:select("ts", "dur", "tid"))):concat(
    async:beside(coverage.unseen(trace, repeated:select("ts", "dur = if is_repeated then dur end")))
  )
end

function tables.slices(trace, given)
  local own, own_loose = on_threads(trace, given.markers)
  local async, async_loose = across_threads(trace, given)
  local slices, loose = own:concat(async), own_loose:concat(async_loose)
  if #slices + #loose > 0 and #coverage.gaps(trace) > 0 then
    slices = with_unseen(trace, own, async)
    local open = loose:select({
      "ts",
      "dur = if kind == 'unfinished' then $last - ts end",
      "tid = if not async then tid end",
    }, trace:span():record())
    loose = loose
      :beside(coverage.unseen(trace, open))
      :concat(slices:where "is_unseen")
      :with "kind = if is_unseen then 'untimed' else kind end"
    slices = slices:where "not is_unseen"
  end
  return threads.on_slices(trace, with_process(trace, slices:by_time())),
    with_process(trace, loose:by_time()):select(gives.marks)
end

function tables.marks(trace, given)
  local instants = given.markers:where "phase == 'I' or phase == 'N'"
  return with_process(trace, instants):with { kind = "'instant'", track = "track or tid .. ''" }
end

local NUMBER = lutra.rule { { "whole", "{whole:int}" }, { "fraction", "{fraction:float}" } }

---A counter belongs to the process that its marker names, whichever thread writes it. Only if all its writers are in
---containers is it theirs.
---@param trace lutra.Trace
---@param given lutra.Given
---@param rows lutra.Table # markers
---@return lutra.Table # with `process`
local function with_owners(trace, given, rows)
  return rows:per({ "tid", "pid", "name" }, function(writers)
    local aliases = given._aliases:with "is_alias = true"
    return with_process(trace, writers)
      :join(aliases, { "process", "pid" })
      :over(
        { "pid", "name" },
        "is_drivers = whole(count(pid and pid ~= process and not is_alias)) > 0"
      )
      :select "process = if is_drivers then pid else process end"
  end)
end

---A value is a number, or text that spells one. Values stay integers unless some counter has a fraction.
function tables.counters(trace, given)
  local rows =
    given.markers:where("phase == 'C'"):with("spelled = value .. ''"):match("spelled", NUMBER)
  trace:report {
    kind = "unreadable_counter",
    message = "counters left out because their value is not a number",
    rows = rows:where "not rule",
  }
  return with_owners(trace, given, counters.with_values(trace, rows:where "rule"))
end

return lutra.model {
  summary = "Programs' markers: from begins, ends, instants and values to slices, marks and counters",
  takes = takes,
  gives = gives,
  tables = tables,
}
