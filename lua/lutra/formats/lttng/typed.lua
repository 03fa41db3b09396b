-- The typed fields of the kernel's events, as LTTng and perf record them. perf puts the subsystem and a colon before
-- a name, and the CPU and the running thread into the payload. LTTng puts the subsystem before some names.
local common_fields = require "lutra.formats.common.fields"
local field_map = require "lutra.formats.common.field_map"
local fields = require "lutra.formats.lttng.fields"
local lutra = require "lutra"
local recording = require "lutra.formats.lttng.recording"

local names_in = lutra.cached(function(trace)
  return recording.events(trace):group("name"):where("name"):values "name"
end)

---@param trace lutra.Trace
---@param group lutra.EventGroup
---@return lutra.Table
local function events_of(trace, group)
  local is_wanted = {}
  for _, name in ipairs(group.events) do
    is_wanted[name] = true
    if group.subsystem then
      is_wanted[group.subsystem .. ":" .. name] = true
      is_wanted[group.subsystem .. "_" .. name] = true
    end
  end
  local names = {}
  for _, name in ipairs(names_in(trace)) do
    if is_wanted[name] then
      table.insert(names, name)
    end
  end
  if #names == 0 then
    return recording.events(trace):head(0)
  end
  local rows = recording.events(trace):where("name in $names", { names = names })
  local hosts = rows:where("host"):group "host"
  if #hosts > 1 then
    local problem = "%s has the kernel's events of several hosts (%s), whose CPUs and thread ids would "
      .. "be mixed up; give one host's folder, or only its lines"
    lutra.fail(problem:format(trace.name, hosts:head(10):value "concat(host, ', ')"))
  end
  return rows
end

local SAMPLE = 20 -- events of each name, so that a damaged one hides no field

---@param trace lutra.Trace
---@param events lutra.Table
---@return table<string, true>[] # the fields of each name among them
local function layouts_of(trace, events)
  local layouts = {}
  for index, name in events:group("name"):rows() do
    local sample = events:where("name == $name", { name = name }):head(SAMPLE)
    layouts[index] = {}
    for _, field in ipairs(common_fields.of(trace, sample, name):columns()) do
      layouts[index][field.name] = true
    end
  end
  return layouts
end

local FIELD_TYPES =
  { id = "id", int = "int", uint = "uint", any = "int", text = "name", address = "name" }

---@param column lutra.MappedColumn
---@param layout table<string, true>
---@return string? # the first of its fields that an event has
local function first_field(column, layout)
  for _, field in ipairs(column.fields) do
    if layout[field] then
      return field
    end
  end
end

---@param column lutra.MappedColumn
---@param layouts table<string, true>[]
---@return lutra.FieldsEntry? # nil if no event has a field for it
local function entry_for(column, layouts)
  local keys, is_listed = {}, {}
  for _, layout in ipairs(layouts) do
    local field = first_field(column, layout)
    if field and not is_listed[field] then
      table.insert(keys, field)
      is_listed[field] = true
    end
  end
  if #keys > 0 then
    return { "_" .. column.name, FIELD_TYPES[column.type], key = keys }
  end
end

---@param trace lutra.Trace
---@param group lutra.EventGroup
---@param events lutra.Table
---@return lutra.Table
local function with_columns(trace, group, events)
  local entries = { { "perf_cpu", "id" }, { "common_pid", "id" }, { "common_flags", "int" } }
  local layouts, columns = layouts_of(trace, events), {}
  for _, column in ipairs(group.columns) do
    local entry = entry_for(column, layouts)
    if entry then
      table.insert(entries, entry)
      columns[column.name] = entry[1]
    else
      columns[column.name] = "nil"
    end
  end
  local found = fields(entries)(trace, events)
  local rows = found
    :select("ts", "cpu = cpu or perf_cpu", "event = name", "common_pid", "common_flags")
    :beside(found:select(columns))
  for _, column in ipairs(group.columns) do
    if column.type == "any" and rows:value(("count(%s)"):format(column.name)) == 0 then
      rows = rows:beside(
        fields { { column.name, key = column.fields } }(trace, events):select(column.name)
      )
    end
  end
  return rows
end

-- A container's `vtid` is another number.
local with_own_tid = fields({ { "own_tid", "id", key = "tid" } }, "context")

---@type lutra.EventReader
return function(trace, group)
  local events = events_of(trace, group)
  if #events == 0 then
    local none = events:select("ts", "cpu", "tid = thread", "event = name")
    return field_map.with_all_columns(group, none:ensure("in_interrupt", "in_hard_interrupt"))
  end
  local own = events:ensure "own_tid"
  if events:value "count(thread)" > 0 then
    own = with_own_tid(trace, events)
  end
  local rows = with_columns(trace, group, events):beside(own:select "own_tid"):with({
    "tid = common_pid or own_tid",
    "in_interrupt = common_flags & $bits > 0",
    "in_hard_interrupt = common_flags & $hard_bits > 0",
  }, field_map.IN_INTERRUPT)
  if group.name == "switch" then -- LTTng takes 100 from the kernel's priorities, and perf does not
    return rows:with {
      "taken = if contains(event, ':') then 0 else 100 end",
      "prev_prio = prev_prio + taken",
      "next_prio = next_prio + taken",
    }
  elseif group.name == "wakeup" then -- here only some releases of LTTng take the 100, so the number is ambiguous
    return rows:with "prio = if contains(event, ':') then prio end"
  elseif group.name == "blocked_reason" then -- CTF has no table of symbols
    return rows:with "caller = caller or caller_address"
  end
  return rows
end
