-- The tables of a combined trace. Each file's own are put together, and the models that are not for one file alone
-- run once, on all of them.
local combined_rows = require "lutra.trace.combined.rows"
local common = require "lutra.trace.common"
local counters = require "lutra.trace.combined.counters"
local coverage = require "lutra.trace.combined.coverage"
local devices = require "lutra.trace.combined.devices"
local identity = require "lutra.trace.combined.identity"
local lists = require "lutra.base.lists"
local models = require "lutra.trace.model"
local tables = require "lutra.table"

local combined_tables = {}

---@param part lutra.Part
---@param name string
---@return lutra.Maker[] # which make that table's rows in the file, before any model that the files share
local function makers_in(part, name)
  local reading = part.trace._format
  if reading.is_shared[name] then
    return reading.unshared[name] or {}
  elseif not part.trace:has(name) then
    return {}
  end
  return {
    function(trace)
      return trace[name]
    end,
  }
end

---@param part lutra.Part
---@param name string
---@return lutra.Table # with the file's own times and ids
---@return lutra.Table # its loose ends
function combined_tables.before_models(part, name)
  local found, loose = {}, {}
  for index, make in ipairs(makers_in(part, name)) do
    local rows, ends = make(part.trace)
    if name == "slices" and part.trace._format.is_shared.slices then
      rows = common.conformed(part.trace, rows, name)
      if tables.is(ends) then
        table.insert(loose, ends)
      end
    elseif name == "counters" and part.trace._format.is_shared.counters and #rows > 0 then
      rows = common.conformed(part.trace, rows, name)
    elseif name == "coverage" and index > 1 then
      -- The first definition is the format's. A later one is a model's, which repeats the format's rows of CPUs.
      rows = rows:where "not cpu"
    end
    found[index] = rows
  end
  return combined_rows.joined(found), combined_rows.joined(loose)
end

local SLICE = { "ts", "dur", "name", "process", "track" }

---A flow names its ends by their rows in `slices`.
---@param trace lutra.Trace
---@param part lutra.Part
---@param flows lutra.Table
---@return lutra.Table
local function with_slice_numbers(trace, part, flows)
  local function keyed(slices)
    return slices
      :select(SLICE)
      :with { "process = tostring(process)", "track = tostring(track)", "name = name or ''" }
  end
  for _, column in ipairs { "source", "target" } do
    flows = flows:ensure(column):defer(column .. ":int", function(wanted)
      local all = keyed(trace.slices):with({ [column] = "row()" }):distinct(SLICE)
      return keyed(combined_rows.moved(part, part.trace.slices:pick(wanted, column))):join(
        all,
        SLICE
      )
    end)
  end
  return flows
end

-- For each table, the columns that hold the numbers of rows, and of which table.
local ROW_NUMBERS = {
  stacks = { id = "stacks", parent = "stacks" },
  samples = { stack = "stacks" },
  waits = { stack = "stacks" },
  stack_frames = { parent = "stack_frames" },
  sample_events = { frame = "stack_frames" },
  wait_events = { frame = "stack_frames" },
}

---@param parts lutra.Part[]
---@param part lutra.Part
---@param rows lutra.Table # of that file
---@param numbers table<string, string> # from ROW_NUMBERS
---@return lutra.Table # in which those count the rows of the earlier files too
local function after_earlier_files(parts, part, rows, numbers)
  for column, counted in pairs(numbers) do
    local earlier = 0
    for _, other in ipairs(parts) do
      if other == part then
        break
      elseif other.trace:has(counted) then
        earlier = earlier + #other.trace[counted]
      end
    end
    if earlier > 0 and rows:has(column) then
      rows = rows:with({ [column] = column .. " + $earlier" }, { earlier = earlier })
    end
  end
  return rows
end

---@param trace lutra.Trace # the combined one
---@param part lutra.Part
---@param name string
---@return lutra.Table # that file's rows, as the combined trace has them
---@return lutra.Table? # its loose ends
function combined_tables.of_part(trace, part, name)
  if not part.has_host_ids and (name == "threads" or name == "processes") then
    return identity[name](part)
  end
  local rows, loose = combined_tables.before_models(part, name)
  if name == "flows" and #rows > 0 then
    rows = with_slice_numbers(trace, part, rows)
  elseif ROW_NUMBERS[name] and #rows > 0 then
    rows = after_earlier_files(trace._parts, part, rows, ROW_NUMBERS[name])
  elseif name == "host_work" then
    rows = devices.with_own(trace._parts, part, rows)
  end
  return combined_rows.moved(part, rows), combined_rows.moved(part, loose)
end

---@param parts lutra.Part[]
---@param name string
---@param has_models boolean # whether any is shared
---@return lutra.Maker
local function maker_of(parts, name, has_models)
  local kernels = lists.filter(parts, function(part)
    return part.has_switches
  end)
  if name == "threads" or name == "processes" then
    -- Where two files know of one, the later counts.
    parts = lists.extend(
      lists.filter(parts, function(part)
        return not part.has_switches
      end),
      kernels
    )
  end
  return function(trace)
    local found, loose = {}, {}
    for index, part in ipairs(parts) do
      local rows, ends = combined_tables.of_part(trace, part, name)
      if name == "counters" and has_models then
        rows = counters.put_aside(rows)
      end
      found[index] = rows
      if ends then
        table.insert(loose, ends)
      end
    end
    if name == "coverage" then
      table.insert(found, coverage.outside(trace, kernels))
      table.insert(found, coverage.between_markers(parts))
    elseif name == "counters" or name == "polled_counters" then
      trace:report_rounding(found)
    elseif name == "marks" then
      table.insert(found, common.loose_ends(trace))
    end
    local rows = combined_rows.joined(found)
    if (name == "threads" or name == "processes") and not has_models then
      rows = rows:distinct(tables.names(rows)[1])
    elseif name == "events" and rows:has "ts" and not parts[1].rank then
      rows = rows:sort "ts"
    end
    loose = combined_rows.joined(loose)
    if loose:has "kind" then
      return rows, loose
    end
    return rows
  end
end

---@param parts lutra.Part[]
---@return table[] # the entries of the shared models, each once, and each after those that any format lists before it
local function shared_models(parts)
  local entries, places = {}, {}
  for _, part in ipairs(parts) do
    local place = 0
    for _, entry in ipairs(part.trace._format.shared_models) do
      if not places[entry[1]] then
        table.insert(entries, place + 1, entry)
        for index, listed in ipairs(entries) do
          places[listed[1]] = index
        end
      end
      place = places[entry[1]]
    end
  end
  return entries
end

---@param parts lutra.Part[]
---@param name string
---@return boolean # whether making it finds no problem in any file
local function is_unchecked(parts, name)
  for _, part in ipairs(parts) do
    if part.trace:has(name) and not lists.has(part.trace._format.unchecked, name) then
      return false
    end
  end
  return true
end

---The models that the files share know nothing of ranks, and so leave them out of `threads`.
---@param parts lutra.Part[]
---@param make lutra.Maker # of `threads`
---@return lutra.Maker
local function with_ranks(parts, make)
  return function(trace)
    local of_ranks = {}
    for _, part in ipairs(parts) do
      if part.rank then
        table.insert(of_ranks, identity.threads(part):select("tid", "rank"))
      end
    end
    if #of_ranks == 0 then
      return make(trace)
    end
    return make(trace)
      :ensure("rank")
      :drop("rank")
      :join(combined_rows.joined(of_ranks):distinct "tid", "tid")
  end
end

---@param reading lutra.Reading # which gains the tables
---@param parts lutra.Part[]
function combined_tables.define(reading, parts)
  local entries, below = shared_models(parts), {}
  local names = { threads = true, processes = true, marks = true, slices = true }
  for _, part in ipairs(parts) do
    for _, name in ipairs(part.trace:tables()) do
      if name ~= "problems" and #makers_in(part, name) > 0 then
        names[name] = true
      end
    end
  end
  for _, name in ipairs(lists.sorted_keys(names)) do
    below[name] = maker_of(parts, name, #entries > 0)
    -- With no shared models, each file checks itself.
    if #entries == 0 or is_unchecked(parts, name) then
      table.insert(reading.unchecked, name)
    end
  end
  reading.tables = lists.copy(reading.tables, below)
  reading.adds_to_own = true
  for _, entry in ipairs(entries) do
    models.apply(reading, entry)
  end
  if #entries > 0 then
    reading.tables.threads = with_ranks(parts, reading.tables.threads)
  end
end

return combined_tables
