-- A trace made of traces: several captures of one moment, or the ranks of a job.
local clocks = require "lutra.trace.combined.clocks"
local combined_rows = require "lutra.trace.combined.rows"
local combined_tables = require "lutra.trace.combined.tables"
local coverage = require "lutra.trace.combined.coverage"
local devices = require "lutra.trace.combined.devices"
local errors = require "lutra.base.errors"
local identity = require "lutra.trace.combined.identity"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"
local traces = require "lutra.trace"

---A path that was given: a file, a folder or an archive.
---@class lutra.PartGroup
---@field name string
---@field offset? integer # from --offset

---One file of a combined trace.
---@class lutra.Part
---@field trace lutra.Trace # the file alone
---@field group lutra.PartGroup
---@field rank? integer
---@field world_size? integer
---@field least_size? integer # of the job, if its size may be unknown
---@field is_size_a_bound? boolean # `world_size` is only the largest `least_size` of its job
---@field is_selected? boolean # by a format, as the source of a recording
---@field stated_offset? integer # from an archive's manifest
---@field offset integer # to add to its times
---@field how? string # that was found
---@field first? integer # on its own clock
---@field last? integer
---@field ties lutra.Tie[]
---@field has_switches boolean
---@field has_host_ids boolean # the kernel wrote it, so its ids are not a container's
---@field threads lutra.PartThread[]
---@field processes string[]
---@field view? lutra.Trace # of its rank
---@field new_ids fun(): lutra.NewIds
---@field device_suffix fun(): string?

local combined = {}

---@param part lutra.Part # which learns whether the kernel wrote it
local function classify(part)
  local trace = part.trace
  local function has_rows(name)
    return trace:has(name) and #combined_tables.before_models(part, name) > 0
  end
  part.has_switches = has_rows "switches"
  part.has_host_ids = part.has_switches or has_rows "markers"
  if part.has_host_ids and #trace._format.shared_models == 0 then
    errors.fail(
      trace.name .. " holds a kernel's trace inside it, and so cannot be put beside another file"
    )
  end
end

---@param parts lutra.Part[]
---@return lutra.Table # a row for each file
local function captures_of(parts)
  local rows = new_builder {
    "file:text",
    "format:text",
    "rank:int",
    "ts:instant",
    "dur:duration",
    "offset:duration",
    "aligned:text",
  }
  for _, part in ipairs(parts) do
    local ts, dur
    if part.first then
      ts, dur = part.first + part.offset, part.last - part.first
    end
    rows:add(part.trace.name, part.trace.format, part.rank, ts, dur, part.offset, part.how)
  end
  return rows:finish()
end

local MOST_LISTED = 4 -- ranks

---@param parts lutra.Part[]
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function facts_of(parts, of_models)
  local facts, ranks = { { "files", #parts } }, combined.ranks_among(parts)
  if #ranks > 0 then
    local size = tostring(ranks[1].world_size or "an unknown number")
    if ranks[1].is_size_a_bound then
      size = "at least " .. size
    end
    table.insert(facts, { "ranks", ("%d of %s"):format(#ranks, size) })
  end
  for number, part in ipairs(parts) do
    if not part.rank or #ranks <= MOST_LISTED or number <= 2 then
      table.insert(
        facts,
        { "file " .. number, ("%s (%s)"):format(part.trace.name, part.trace.format) }
      )
      if part.how then
        table.insert(
          facts,
          { "clock of file " .. number, ("%s, %s"):format(clocks.typed(part.offset), part.how) }
        )
      end
    end
  end
  return lists.extend(facts, of_models)
end

---@param parts lutra.Part[]
---@return lutra.Part[] # those that are ranks
function combined.ranks_among(parts)
  return lists.filter(parts, function(part)
    return part.rank ~= nil
  end)
end

---@param parts lutra.Part[]
---@return string? # the condition for slices that only repeat others, in any file
local function repeats_of(parts)
  local conditions = {}
  for _, part in ipairs(parts) do
    conditions[("(%s)"):format(part.trace._format.repeats or "false")] = true
  end
  return table.concat(lists.sorted_keys(conditions), " or ")
end

---@param parts lutra.Part[]
---@return table<string, string> # what adds up in each table, in the rows of any file
local function measures_of(parts)
  return setmetatable({}, {
    __index = function(_, name)
      for _, part in ipairs(parts) do
        if part.trace:measure(name) ~= "dur" then
          return ("((%s) or dur)"):format(part.trace:measure(name))
        end
      end
    end,
  })
end

---@param parts lutra.Part[]
---@return lutra.Reading # without the tables of the files
local function reading_for(parts)
  local first = parts[1].trace._format
  local function captures()
    return captures_of(parts)
  end
  ---@type any
  local reading =
    { name = first.name, path = first.path, options = first.options, binary = first.binary }
  reading.tables, reading.own_tables = { captures = captures }, {}
  reading.headlines, reading.unchecked, reading.timed, reading.lacked = {}, {}, {}, {}
  reading.repeats, reading.adds_up = repeats_of(parts), measures_of(parts)
  function reading.span(trace)
    return trace.captures:group({}, { "first = min(ts)", "last = max(ts + dur)" })
  end
  function reading.headline(_, of_models)
    return facts_of(parts, of_models)
  end
  function reading.clock_start()
    for _, part in ipairs(parts) do
      for _, tie in ipairs(part.ties) do
        if tie.clock == "realtime" then
          return tie.offset - part.offset
        end
      end
    end
  end
  return reading
end

---@param parts lutra.Part[] # each with its `trace` and `group`, and any `rank`
---@param path string
---@param options table<string, any>
---@return lutra.Trace
function combined.new(parts, path, options)
  clocks.align(parts)
  local resolved
  for number, part in ipairs(parts) do
    classify(part)
    function part.device_suffix()
      return devices.suffix(parts, number)
    end
    function part.new_ids()
      resolved = resolved or identity.resolve(parts)
      return resolved[part]
    end
  end
  local kernels = lists.filter(parts, function(part)
    return part.has_switches
  end)
  coverage.refuse_twice(kernels)
  devices.refuse_beside_ranks(parts, combined.ranks_among(parts))
  if #kernels > 0 then
    parts[1].new_ids() -- so that every command warns of threads that cannot be mapped
  end
  local reading = reading_for(parts)
  reading.by_file, reading.split_by_rank = combined.by_file, combined.split_by_rank
  combined_tables.define(reading, parts)
  local trace = traces.new(reading, path, nil, options)
  trace._parts = parts
  return trace
end

---@param trace lutra.Trace
---@param compute fun(file: lutra.Trace): lutra.Table?
---@return lutra.Table
function combined.by_file(trace, compute)
  local found = {}
  for _, part in ipairs(trace._parts) do
    local rows = compute(part.trace)
    if rows then
      table.insert(found, combined_rows.moved(part, rows))
    end
  end
  return combined_rows.joined(found)
end

-- A rank's threads are among the host's.
local OF_ALL_RANKS = lists.set { "threads", "processes" }

---@param trace lutra.Trace
---@param part lutra.Part
---@return lutra.Trace # with only that rank's rows in the tables that its file has
local function view_of(trace, part)
  local reading = lists.copy(trace._format, { tables = {}, headlines = {} })
  for _, name in ipairs(trace:tables()) do
    local is_own = part.trace:has(name) and not OF_ALL_RANKS[name]
    reading.tables[name] = function()
      if is_own then
        return combined_rows.moved(part, part.trace[name])
      end
      return trace[name]
    end
  end
  reading.tables.problems, reading.by_file, reading.split_by_rank = nil, nil, nil
  local view = traces.new(reading, part.trace.path, nil, trace.options, trace)
  view.name = part.trace.name
  return view
end

---@param trace lutra.Trace
---@return lutra.Trace[]
function combined.split_by_rank(trace)
  return lists.map(combined.ranks_among(trace._parts), function(part)
    part.view = part.view or view_of(trace, part)
    return part.view
  end)
end

return combined
