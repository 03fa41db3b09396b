-- Slices from pairs of user-space tracepoints, by formats/lttng/pairs, as the model `tracks` takes them.
local fields = require "lutra.formats.lttng.fields"
local lutra = require "lutra"
local threads = require "lutra.formats.lttng.threads"

---@class lutra.TracepointPair
---@field begins string
---@field ends string
---@field key? string
---@field name? string
---@field async? boolean
---@field names? { event: string, key: string, name: string }

---@type table<string, lutra.TracepointPair>
local PAIRS = lutra.editable("formats/lttng/pairs", {
  keys = "string",
  values = {
    required = { "begins", "ends" },
    fields = {
      begins = "string",
      ends = "string",
      key = "string",
      name = "string",
      async = "boolean",
      names = {
        required = { "event", "key", "name" },
        fields = { event = "string", key = "string", name = "string" },
      },
    },
    check = function(pair)
      if pair.begins == pair.ends then
        return "`begins` and `ends` must differ"
      end
    end,
  },
})

local spans = {}

---@param trace lutra.Trace
---@param rows lutra.Table
---@param column string
---@param field? string
---@return lutra.Table # with that field's text in that column
local function with_field(trace, rows, column, field)
  if not field then
    return rows:ensure(column)
  end
  return fields { { column, key = field } }(trace, rows)
end

---An address may be used again, so the latest name before the begin counts.
---@param trace lutra.Trace
---@param events lutra.Table # all of the trace's
---@param rows lutra.Table # with `label`
---@param names { event: string, key: string, name: string }
---@return lutra.Table
local function renamed(trace, events, rows, names)
  local told = events:where("name == $event", names)
  told = with_field(trace, with_field(trace, told, "label", names.key), "better", names.name)
  local keys = { "ts", "owner = (host or '') .. ' ' .. (tostring(process) or '')", "label" }
  local found =
    rows:select(keys):asof(told:select(keys):beside(told:select "better"), { "owner", "label" })
  return rows:beside(found:select "label = better or label")
end

---@param trace lutra.Trace
---@param rows lutra.Table # that lack the field
---@param category string
---@param field string
local function report_lacking(trace, rows, category, field)
  trace:report {
    kind = "missing_field",
    message = ("events of the pair %s that lack its field '%s'"):format(category, field),
    rows = rows,
  }
end

---@param trace lutra.Trace
---@param all lutra.Table # the trace's events
---@param events lutra.Table # those of all pairs
---@param category string
---@return lutra.Table # ts, name, category, host, process, thread, cpu, async, key, opens
local function edges_of(trace, all, events, category)
  local pair = PAIRS[category]
  local rows =
    events:where("name == $begins or name == $ends", pair):with("opens = name == $begins", pair)
  rows = with_field(trace, rows, "key", pair.key)
  if pair.name == pair.key then
    rows = rows:with "label = key"
  else
    rows = with_field(trace, rows, "label", pair.name)
  end
  if pair.key then
    report_lacking(trace, rows:where "not key", category, pair.key)
  end
  if pair.name then
    report_lacking(trace, rows:where "opens and not label", category, pair.name)
  end
  if pair.names then
    rows = renamed(trace, all, rows, pair.names)
  end
  return rows:select({
    "ts",
    "name = label or $category",
    "category = $category",
    "host",
    "process",
    "thread",
    "cpu",
    "async = $async",
    "key",
    "opens",
  }, { category = category, async = pair.async == true })
end

---@param trace lutra.Trace
---@param all lutra.Table # the trace's events, with the ids as they were recorded
---@return lutra.Table? # the begins and ends of all pairs, in order of time; nil if there are none
function spans.edges(trace, all)
  local categories, is_paired = {}, {}
  for category, pair in pairs(PAIRS) do
    table.insert(categories, category)
    is_paired[pair.begins], is_paired[pair.ends] = true, true
  end
  table.sort(categories)
  local events = all:where("$is_paired[name] and ts", { is_paired = is_paired })
  if #events == 0 then
    return nil
  end
  local parts = {}
  for _, category in ipairs(categories) do
    local edges = edges_of(trace, all, events, category)
    if #edges > 0 then
      table.insert(parts, edges)
    end
  end
  return parts[1]:concat(table.unpack(parts, 2)):by_time()
end

---A thread may have been on any CPU when events were lost, so no slice reaches across any loss in user space.
---@param rows lutra.Table
---@param losses lutra.Table
---@return lutra.Table # with `losses`: how many there have been so far
local function with_losses(rows, losses)
  local lost = losses:where("domain ~= 'kernel'"):select "ts"
  return rows:asof(lost:with "losses = row()")
end

---Across a gap in any stream, a begin and an end may be of different slices. But a short slice that ends on the CPU
---where it began has hardly been on another.
---@param rows lutra.Table # paired, with `dur`, and a `number` that is its row's
---@param gaps lutra.Table
---@return lutra.Table # in which such a begin and end are unmatched
local function without_doubtful(rows, gaps)
  local doubtful = rows
    :where("dur and (cpu ~= cpu[mate] or dur > 1ms)")
    :select("ts", "dur", "number", "mate")
    :intersect(gaps)
  if #doubtful == 0 then
    return rows
  end
  local ends = doubtful
    :select("number")
    :concat(doubtful:select "number = mate")
    :group("number", "is_doubtful = true")
  return rows
    :join(ends, "number")
    :with { "mate = if not is_doubtful then mate end", "dur = if not is_doubtful then dur end" }
end

-- The rows that may pair; and those that nest.
local PAIRING = { "category", "host", "process", "on", "key", "losses" }
local NESTING = { "host", "process", "on", "own_stack", "losses" }

---@return lutra.Table # `track_events`, for a trace that has no pairs
function spans.none()
  return lutra.builder({ "ts:instant", "phase:text", "name:text", "stack:int" }):finish()
end

---@param trace lutra.Trace
---@param edges lutra.Table # from `spans.edges`
---@param losses lutra.Table # ts and domain, in order of time
---@param gaps lutra.Table # ts and dur: when programs' events may be missing
---@return lutra.Table # `track_events`
function spans.paired(trace, edges, losses, gaps)
  trace:report {
    kind = "no_threads",
    message = "begins and ends with no thread, which are paired on their CPU; record it: lttng add-context -u -t vtid",
    rows = edges:where "not (thread or async)",
  }
  local paired = with_losses(threads.identified(trace, edges), losses)
    :with({
      -- With no thread, a CPU stands in for one, under a number that no thread has.
      "on = if async then nil elseif thread then thread else -1 - (cpu or 0) end",
      "own_stack = if async then category .. ' ' .. (key or '') end",
      "number = row()",
    })
    :pair({ by = PAIRING, open = "opens", close = "not opens" })
    :with "dur = if opens then ts[mate] - ts end"
  return without_doubtful(paired, gaps)
    :where("opens or not mate")
    :over(NESTING, "stack = first(number)")
    :select({
      "ts",
      "dur",
      "phase = if opens then 'whole' else 'end' end",
      "name",
      "category",
      "process",
      "track = if async then category elseif thread then tostring(thread) else 'CPU ' .. cpu end",
      "tid = thread",
      "async",
      "stack",
    })
end

return spans
