-- The tables of a Paje file.
local lines = require "lutra.formats.paje.lines"
local lutra = require "lutra"
local zeros = require "lutra.formats.common.zeros"

---@type table<string, lutra.Maker>
local tables = { mpi_messages = require "lutra.formats.paje.messages" }

---@param rows lutra.Table # with `file` and `line`
---@return lutra.Table
local function with_locations(rows)
  return rows:map({ "file", "line" }, "location:text", function(file, line)
    return file and line and file .. ":" .. line
  end)
end

---The ranks that call MPI_Init and never return from MPI_Finalize, with a warning.
---@type fun(trace: lutra.Trace): lutra.Table
local unfinished_ranks = lutra.cached(function(trace)
  local calls =
    lines.edges(trace):where "is_call and name in {'MPI_Init', 'MPI_Init_thread', 'MPI_Finalize'}"
  local ranks = calls:distinct("rank"):anti_join(calls:where "name == 'MPI_Finalize'", "rank")
  trace:report {
    kind = "unfinished_ranks",
    message = "ranks that do not reach MPI_Finalize, because the file is cut or the program stopped early",
    count = #ranks,
  }
  return ranks
end)

---@type fun(trace: lutra.Trace): lutra.Table
local states_of = lutra.cached(function(trace)
  unfinished_ranks(trace)
  return with_locations(lines.edges(trace):where "rule == 'push'")
end)

---@param trace lutra.Trace
---@return string # an expression for the category of a state
local function category_of(trace)
  if states_of(trace):value "count(is_call)" == 0 then
    return "category = type"
  end
  return "category = if is_call then 'mpi' elseif type == 'ACTOR_STATE' then 'actor' else type end"
end

function tables.slices(trace)
  local states, edges = states_of(trace), lines.edges(trace)
  local slices = states:where("dur"):with(category_of(trace))
  local own = "self = dur"
  if slices:value "count(depth > 0)" > 0 then
    slices, own = slices:drop("depth", "parent"):nest { "container", "type" }, "self"
  end
  local unmatched = edges:where("not mate and rule in {'push', 'pop'}"):select(
    "ts",
    "kind = if rule == 'push' then 'unfinished' else 'untimed' end",
    "name",
    "process = container",
    "track = type",
    "rank"
  )
  local place = { "process = container", "track = type", "rank", "location" }
  return slices:select("ts", "dur", own, "depth", "name", "category", table.unpack(place)),
    unmatched
end

function tables.mpi_calls(trace)
  return states_of(trace)
    :where("is_call")
    :select("ts", "dur = if dur >= 0 then dur end", "rank", "name", "location")
end

function tables.links(trace)
  local edges = lines.edges(trace)
  local ends = edges:where("rule == 'end'"):distinct { "type", "key" }
  return edges
    :where("rule == 'start'")
    :join(
      ends:select("type", "key", "stop = ts", "target = container"):drop "raw",
      { "type", "key" }
    )
    :select("ts", "dur = stop - ts", "type", "source = container", "target", "key", "bytes")
end

function tables.counters(trace)
  local changes = lines.scan(trace).timed:where "amount and rule in {'set', 'add', 'subtract'}"
  local series = { "container", "type", "losses" }
  return lines
    .named(trace, changes)
    :over(series, "sets = count(rule == 'set')")
    :where("losses == 0 or sets > 0")
    :over(
      { "sets", table.unpack(series) },
      "value = sum(if rule == 'subtract' then -amount else amount end)"
    )
    :select("ts", "name = type", "value", "process = container")
end

function tables.coverage(trace)
  local scan = lines.scan(trace)
  local whole = trace:between():where "ts"
  local cut = unfinished_ranks(trace):select("rank"):drop("raw"):cross_join(whole)
  return whole
    :with({ "recorded = true", "rank = nil" })
    :concat(
      zeros.gaps(scan.losses, scan.timed),
      cut:select("ts = ts + dur", "dur = zero(dur)", "rank", "recorded = false", "cause = 'cut'")
    )
    :ensure("cpu", "device")
    :select("ts", "dur", "cpu", "device", "rank", "recorded", "cause")
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  return lines.scan(trace).timed:group({}, { "first = min(ts)", "last = max(ts)" })
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local calls = trace.mpi_calls
  return { { "ranks", calls:value "count_distinct(rank)" }, { "MPI calls", #calls } }
end

return {
  tables = tables,
  span = span,
  headline = headline,
  -- With tracing/actor, each rank's time is also that of an actor.
  repeats = "category == 'actor'",
  unchecked = { "links", "mpi_messages" },
}
