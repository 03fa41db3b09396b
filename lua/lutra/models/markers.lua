-- Markers that programs write into a trace, as slices, marks and counters. A marker's `phase` is a letter:
--
--   B, E   begin and end a slice on a thread
--   S, F   begin and end an async slice in a process
--   G, H   begin and end an async slice on a named track
--   I, N   are instants, on a thread and on a track
--   C      sets a counter
local claims = require "lutra.models.common.claims"
local counters = require "lutra.models.common.counters"
local coverage = require "lutra.models.common.coverage"
local lutra = require "lutra"
local named_ends = require "lutra.models.common.named_ends"
local names = require "lutra.models.kernel.names"

-- stylua: ignore
local takes = {
  -- `pid` is what the marker says, which in a container is not the thread's process. An F with a `step` belongs
  -- to another model. An S that `nests` may begin a slice while another of its name and id is open.
  markers = { "ts", "tid", "phase", "name", required = true,
              optional = { "pid", "id", "value", "track", "category", "level", "tags", "args", "step",
                           "nests" } },
  -- A thread `is_searched` if the format has already looked for its pid in its markers.
  threads = { "tid", optional = { "pid", "name", "os_tid", "is_searched" } },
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

-- Threads and processes.

---A thread whose process is unknown gets the one that its markers claim.
function tables.threads(_, given)
  local rows = given.threads:with "os_tid = os_tid or tid"
  if rows:value "count(not pid and not is_searched)" == 0 then
    return rows
  end
  return claims.applied(rows, claims.of(given.markers, rows), given.markers)
end

function tables.processes(trace, given)
  return names.of_processes(trace.threads, given.processes)
end

---@param trace lutra.Trace
---@param rows lutra.Table # markers
---@return lutra.Table # with `process`: the thread's, or else the marker's
local function with_process(trace, rows)
  local processes = trace.threads:select("tid", "thread_pid = pid")
  return rows:join(processes, "tid"):with "process = thread_pid or pid"
end

---The programs in containers: each one's `process`, and the other `pid` that all its slices give.
function tables._aliases(trace, given)
  local begins = given.markers:where("phase == 'B' and pid"):group { "tid", "pid" }
  return with_process(trace, begins)
    :group({ "process", "pid" })
    :over("process", "writes_own = whole(count(pid == process)) > 0")
    :where("not writes_own")
    :select("process", "pid")
end

-- Slices.

---Arguments may follow a name after a "|", and may differ between a slice's two ends.
---@param name string
---@return string?
local function without_arguments(name)
  return name:match "^[^|]+"
end

---Some drivers give an end another name than its begin. So names are compared only on a thread where some end has
---the name of a begin.
---@param trace lutra.Trace
---@param edges lutra.Table # B and E
---@return lutra.Table # with `is_unmatched`
local function with_unmatched(trace, edges)
  local named = edges
    :select("stack = tid or -1", "opens = phase == 'B'", "name")
    :map("name", "name:text", without_arguments)
  local naming_threads = named
    :where("name")
    :group({ "stack", "name" }, "is_on_both = count_distinct(opens) == 2")
    :where("is_on_both")
    :group("stack")
    :values "stack"
  named = named:with("names_count = stack in $threads", { threads = naming_threads })
  local rows = edges:beside(named_ends(named:with "name = if names_count then name end"))
  local named_ends_of_slices = named
    :beside(rows:select "is_unmatched")
    :pair({ by = "stack", open = "opens", close = "not opens" })
    :over("stack", "has_bare_ends = whole(count(not opens and not name)) > 0")
    :where "not opens and name and mate"
  trace:report {
    kind = "misnamed_end",
    message = "ends that name no open slice, so that the slices around them may have wrong times",
    rows = named_ends_of_slices:where "not names_count or (is_unmatched and has_bare_ends)",
  }
  return rows
end

---B and E pair on a stack for each thread.
---@param trace lutra.Trace
---@param markers lutra.Table
---@return lutra.Table slices
---@return lutra.Table loose_ends
local function on_threads(trace, markers)
  local edges = markers:where "phase == 'B' or phase == 'E'"
  local unmatched ---@type lutra.Table?
  if edges:value "count(phase == 'E' and name)" > 0 then
    edges = with_unmatched(trace, edges)
    unmatched =
      edges:where("is_unmatched"):with "kind = if phase == 'B' then 'unfinished' else 'untimed' end"
    edges = edges:where "not is_unmatched"
  end
  local slices, loose = edges:spans { by = "tid", open = "phase == 'B'", close = "phase == 'E'" }
  local placed = { track = "tostring(tid)", async = "false" }
  return slices:with(placed), loose:concat(unmatched):with(placed)
end

local ASYNC_KEYS = { "owner", "on_track", "track", "id" }

---Programs in several containers may write the same pid. Each is then known by its process instead.
---@param trace lutra.Trace
---@param rows lutra.Table # markers
---@param aliases lutra.Table
---@return lutra.Table # with `owner`
local function with_async_owners(trace, rows, aliases)
  local shared = aliases:over("pid", "is_shared = whole(count()) > 1"):where "is_shared"
  return with_process(trace, rows)
    :join(shared, { "process", "pid" })
    :with("owner = if is_shared then process else pid end")
    :drop "thread_pid"
end

---A slice that does not nest ignores a second begin while it is open.
---@param rows lutra.Table # with the ASYNC_KEYS
---@return lutra.Table # without those; the first has `is_begun_again`
local function without_second_begins(rows)
  return rows
    :over(ASYNC_KEYS, {
      "is_again = phase == 'S' and not nests and prev(phase) == 'S'",
      "is_begun_again = next(is_again)",
    })
    :where "not is_again"
end

---S and F pair by process, name and id, and G and H by process, track and id, whichever threads write them.
---@param trace lutra.Trace
---@param given lutra.Given
---@return lutra.Table slices
---@return lutra.Table loose_ends
local function across_threads(trace, given)
  local rows =
    given.markers
      :where("phase in {'S', 'G', 'H'} or (phase == 'F' and not step)")
      :with { "async = true", "on_track = track ~= nil", "track = track or name", "owner = pid" }
  if #rows > 0 then
    rows = without_second_begins(with_async_owners(trace, rows, given._aliases))
  end
  return rows:ensure("is_begun_again"):spans {
    by = ASYNC_KEYS,
    open = "phase == 'S' or phase == 'G'",
    close = "phase == 'F' or phase == 'H'",
  }
end

---Where a CPU was not recorded, an end may belong to another begin than the one that the trace shows. For an async
---slice that is a risk only if its name and id are used more than once.
---@param trace lutra.Trace
---@param own lutra.Table # the slices of threads
---@param async lutra.Table
---@return lutra.Table # both, with `is_unseen`
local function with_unseen(trace, own, async)
  local at_risk = async
    :over(ASYNC_KEYS, "is_repeated = whole(count()) > 1 or is_begun_again")
    :select("ts", "dur = if is_repeated then dur end")
  own = own:beside(coverage.unseen(trace, own:select("ts", "dur", "tid")))
  return own:concat(async:beside(coverage.unseen(trace, at_risk)))
end

---A slice that seems to last to the end of the trace may have ended on a CPU that was not recorded.
---@param trace lutra.Trace
---@param loose lutra.Table
---@return lutra.Table # with `is_unseen`
local function with_unseen_ends(trace, loose)
  local open = loose:select({
    "ts",
    "dur = if kind == 'unfinished' then $last - ts end",
    "tid = if not async then tid end",
  }, trace:span():record())
  return loose:beside(coverage.unseen(trace, open))
end

function tables.slices(trace, given)
  local own, own_loose = on_threads(trace, given.markers)
  local async, async_loose = across_threads(trace, given)
  local slices, loose = own:concat(async), own_loose:concat(async_loose)
  if #slices + #loose > 0 and #coverage.gaps(trace) > 0 then
    slices = with_unseen(trace, own, async)
    loose = with_unseen_ends(trace, loose)
      :concat(slices:where "is_unseen")
      :with "kind = if is_unseen then 'untimed' else kind end"
    slices = slices:where "not is_unseen"
  end
  return names.on_slices(trace, with_process(trace, slices:by_time())),
    with_process(trace, loose:by_time()):select(gives.marks)
end

-- Instants and counters.

function tables.marks(trace, given)
  local instants = given.markers:where "phase == 'I' or phase == 'N'"
  return with_process(trace, instants):with { kind = "'instant'", track = "track or tostring(tid)" }
end

local NUMBER = lutra.rule { { "whole", "{whole:int}" }, { "fraction", "{fraction:float}" } }

---A counter belongs to the process that its marker names, whichever thread writes it. But a program in a container
---names itself by an alias, and its counters belong to its own process.
---@param trace lutra.Trace
---@param rows lutra.Table # markers
---@param aliases lutra.Table
---@return lutra.Table # with `process`
local function with_counter_owners(trace, rows, aliases)
  return rows:per({ "tid", "pid", "name" }, function(writers)
    return with_process(trace, writers)
      :join(aliases:with "is_alias = true", { "process", "pid" })
      :over(
        { "pid", "name" },
        "has_outside_writer = whole(count(pid and pid ~= process and not is_alias)) > 0"
      )
      :select "process = if has_outside_writer then pid else process end"
  end)
end

---A value is a number, or the text of one. Values remain integers unless some counter has a fraction.
function tables.counters(trace, given)
  local rows =
    given.markers:where("phase == 'C'"):with("digits = tostring(value)"):match("digits", NUMBER)
  trace:report {
    kind = "unreadable_counter",
    message = "counters left out because their value is not a number",
    rows = rows:where "not rule",
  }
  return with_counter_owners(trace, counters.with_values(trace, rows:where "rule"), given._aliases)
end

return lutra.model {
  summary = "Programs' markers: from begins, ends, instants and values to slices, marks and counters",
  takes = takes,
  gives = gives,
  tables = tables,
}
