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
      return pair.begins == pair.ends and "`begins` and `ends` must differ" or nil
    end,
  },
})

---@param trace lutra.Trace
---@param rows lutra.Table
---@param column string
---@param field? string
---@return lutra.Table # with that field's text in that column
local function with_field(trace, rows, column, field)
  return field and fields { { column, key = field } }(trace, rows) or rows:ensure(column)
end

---An address may be used again, so the latest name before the begin counts.
---@param trace lutra.Trace
---@param rows lutra.Table # with `label`
---@param names { event: string, key: string, name: string }
---@return lutra.Table
local function renamed(trace, rows, names)
  local told = trace._events:where("name == $event", names)
  told = with_field(trace, with_field(trace, told, "label", names.key), "better", names.name)
  local keys = { "ts", "owner = (host or '') .. ' ' .. (process .. '' or '')", "label" }
  local found =
    rows:select(keys):asof(told:select(keys):beside(told:select "better"), { "owner", "label" })
  return rows:beside(found:select "label = better or label")
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param category string
---@param pair lutra.TracepointPair
local function report_lacking(trace, rows, category, pair)
  for _, wanted in ipairs { { pair.key, "not key" }, { pair.name, "opens and not label" } } do
    local field, is_lacking = wanted[1], wanted[2]
    trace:report {
      kind = "missing_field",
      message = ("events of the pair %s that lack its field '%s'"):format(category, field),
      rows = rows:where(field and is_lacking or "false"),
    }
  end
end

---@param trace lutra.Trace
---@param events lutra.Table # those of all pairs
---@param category string
---@return lutra.Table # ts, name, category, host, process, thread, cpu, async, key, opens
local function edges_of(trace, events, category)
  local pair = PAIRS[category]
  local rows =
    events:where("name == $begins or name == $ends", pair):with("opens = name == $begins", pair)
  rows = with_field(trace, rows, "key", pair.key)
  if pair.name == pair.key then
    rows = rows:with "label = key"
  else
    rows = with_field(trace, rows, "label", pair.name)
  end
  report_lacking(trace, rows, category, pair)
  rows = pair.names and renamed(trace, rows, pair.names) or rows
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
---@return lutra.Table? # the begins and ends of all pairs, in order of time; nil if there are none
local function all_edges(trace)
  local categories, is_paired = {}, {}
  for category, pair in pairs(PAIRS) do
    categories[#categories + 1], is_paired[pair.begins], is_paired[pair.ends] = category, true, true
  end
  table.sort(categories)
  local events = trace._events:where("$is_paired[name] and ts", { is_paired = is_paired })
  if #events == 0 then
    return nil
  end
  local parts = {}
  for _, category in ipairs(categories) do
    local edges = edges_of(trace, events, category)
    parts[#parts + 1] = #edges > 0 and edges or nil
  end
  return parts[1]:concat(table.unpack(parts, 2)):by_time()
end

---A thread may have been on any CPU when events were lost, so no slice reaches across any loss in user space.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # with `losses`: how many there have been so far
local function with_losses(trace, rows)
  local lost = trace._losses:where("domain ~= 'kernel'"):select "ts"
  return rows:asof(lost:with "losses = row()")
end

---Where a stream lacks a stretch, a begin and an end may be of different slices. One that stays on its CPU and is
---short has hardly been elsewhere.
---@param trace lutra.Trace
---@param rows lutra.Table # paired, with `dur`, and a `number` that is its row's
---@return lutra.Table # in which such a begin and end are unmatched
local function without_doubtful(trace, rows)
  local doubtful = rows
    :where("dur and (cpu ~= cpu[mate] or dur > 1ms)")
    :select("ts", "dur", "number", "mate")
    :intersect(trace._program_gaps)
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

---@param trace lutra.Trace
---@return lutra.Table
return function(trace)
  local rows = all_edges(trace)
  if not rows then
    return lutra.builder({ "ts:instant", "phase:text", "name:text", "stack:int" }):finish()
  end
  trace:report {
    kind = "no_threads",
    message = "begins and ends with no thread, which are paired on their CPU; record it: lttng add-context -u -t vtid",
    rows = rows:where "not (thread or async)",
  }
  local paired = with_losses(trace, threads.identified(trace, rows))
    :with({
      "on = not async and (thread or -1 - (cpu or 0))",
      "own_stack = async and category .. ' ' .. (key or '')",
      "number = row()",
    })
    :pair({ by = PAIRING, open = "opens", close = "not opens" })
    :with({ "dur = opens and ts[mate] - ts" })
  return without_doubtful(trace, paired)
    :where("opens or not mate")
    :over(NESTING, "stack = first(number)")
    :select({
      "ts",
      "dur",
      "phase = opens and 'whole' or 'end'",
      "name",
      "category",
      "process",
      "track = async and category or thread .. '' or 'CPU ' .. cpu",
      "tid = thread",
      "async",
      "stack",
    })
end
