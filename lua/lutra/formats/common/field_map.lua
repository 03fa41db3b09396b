-- formats/recorded/fields, checked, with the type of each column.
local lutra = require "lutra"

---@class lutra.MappedColumn
---@field name string
---@field type "id"|"int"|"uint"|"text"|"any"|"address" # `any` is a number or text. Only binary pages have addresses
---@field fields string[] # that may hold it; the last is the column's own name
---@field is_required boolean # an event that lacks it cannot be read

---Events that mean one thing to the models, such as all the wake-ups.
---@class lutra.EventGroup
---@field name string
---@field events string[]
---@field prefixes string[] # of the names of more events, for system calls
---@field subsystem? string
---@field columns lutra.MappedColumn[]

---What each format gives: a group's events in order of time, with `ts`, `cpu`, the `event`'s name, the `tid`
---that ran, and the group's columns, which are null where they cannot be read. A wake-up has `in_interrupt`
---and `in_hard_interrupt`, which are null if the capture does not say. `is_partial` marks a null that has been
---reported already.
---@alias lutra.EventReader fun(trace: lutra.Trace, group: lutra.EventGroup): lutra.Table

-- Each group's columns, as NAME:TYPE. One with a star is required.
-- stylua: ignore
local SCHEMA = {
  switch         = "prev_comm:text prev_tid:id* prev_prio:int prev_state:any* "
                .. "next_comm:text next_tid:id* next_prio:int",
  wakeup         = "woken_comm:text woken:id* prio:int target_cpu:id",
  blocked_reason = "blocked:id* io_wait:id caller:text caller_address:address",
  migration      = "moved:id* from_cpu:id* to_cpu:id*",
  power          = "value:int* about:id*",
  rss            = "member:any* size:any* is_current:int mm:int",
  oom_score      = "about:id* value:int*",
  clock_rate     = "clock:text* value:int*",
  gpu_frequency  = "gpu:int* value:int*",
  gpu_memory     = "gpu:int about:id* size:int*",
  new_thread     = "child:id child_comm:text clone_flags:int",
  rename         = "renamed:id new_comm:text",
  membership     = "member:id process:id parent:id parent_process:id inner_tid:id inner_pid:id",
  irq_entry      = "irq:int* handler:text",
  irq_exit       = "irq:int*",
  softirq_entry  = "irq:int*",
  softirq_exit   = "irq:int*",
  timer_entry    = "",
  timer_exit     = "",
  vector_entry   = "irq:int",
  vector_exit    = "irq:int",
  binder_send    = "id:int* reply:int* call_flags:int code:int",
  binder_receive = "id:int*",
  block_issue    = "device:any sector:uint* sectors:int* operation:any issuer:id",
  block_requeue  = "device:any sector:uint*",
  block_complete = "device:any sector:uint* error:int",
  syscall_entry  = "number:int",
  syscall_exit   = "result:int",
  function_entry = "caller_address:address* caller:text depth:int",
  function_exit  = "caller_address:address* caller:text depth:int",
  marker         = "text:text* letter:int begins:int bits:int owner:int label:text value:int",
}

local NAMES = { list = "string" }

local shape = { fields = {} }
for name, columns in pairs(SCHEMA) do
  local entry = { required = { "events" }, fields = { events = NAMES, subsystem = "string" } }
  for column in columns:gmatch "([%w_]+):" do
    entry.fields[column] = NAMES
  end
  shape.fields[name] = entry
end
shape.fields.syscall_entry.fields.prefixes = NAMES
shape.fields.syscall_exit.fields.prefixes = NAMES

local edited, bundled = lutra.editable("formats/recorded/fields", shape)

---@param ... string[]
---@return string[] # each name once, in the order of first appearance
local function united(...)
  local names, is_listed = {}, {}
  for _, list in ipairs { ... } do
    for _, name in ipairs(list) do
      if not is_listed[name] then
        table.insert(names, name)
        is_listed[name] = true
      end
    end
  end
  return names
end

---What the user's file leaves out is taken from the bundled one.
---@param name string
---@return lutra.EventGroup
local function new_group(name)
  local usual = bundled[name]
  local entry = edited[name] or usual
  local columns = {}
  for column, type, star in SCHEMA[name]:gmatch "([%w_]+):(%a+)(%*?)" do
    table.insert(columns, {
      name = column,
      type = type,
      fields = united(entry[column] or {}, usual[column], { column }),
      is_required = star == "*",
    })
  end
  return {
    name = name,
    events = entry.events,
    prefixes = entry.prefixes or usual.prefixes or {},
    subsystem = entry.subsystem or usual.subsystem,
    columns = columns,
  }
end

local field_map = {}

---@type table<string, lutra.EventGroup>
field_map.groups = {}
for name in pairs(SCHEMA) do
  field_map.groups[name] = new_group(name)
end

---The kinds of interrupt. Each has the groups KIND_entry and KIND_exit.
field_map.INTERRUPTS = { "irq", "softirq", "timer", "vector" }

field_map.FREQUENT = { "switch", "wakeup", "blocked_reason", "power" }

---The groups that every capture has many of, by the names of their events. Text has a rule for each of these
---events, and a binary capture prints them as Linux does.
---@type table<string, lutra.EventGroup>
field_map.frequent = {}
for _, name in ipairs(field_map.FREQUENT) do
  for _, event in ipairs(field_map.groups[name].events) do
    field_map.frequent[event] = field_map.groups[name]
  end
end

---@param name string # of an event
---@return lutra.EventGroup? # its group, if it is a marker or one of the frequent events
function field_map.group_of(name)
  for _, marker in ipairs(field_map.groups.marker.events) do
    if name == marker then
      return field_map.groups.marker
    end
  end
  return field_map.frequent[name]
end

---The bits of an event's flags for a hard, a soft and a non-maskable interrupt; and those without the soft one.
field_map.IN_INTERRUPT = { bits = 0x08 | 0x10 | 0x40, hard_bits = 0x08 | 0x40 }

---@param fields lutra.Table # those of some events
---@return table<string, boolean> # whether each is text
function field_map.are_text(fields)
  local is_text = {}
  for _, field in ipairs(fields:columns()) do
    is_text[field.name] = field.type == "text" or field.type == "symbol"
  end
  return is_text
end

---@param column lutra.MappedColumn
---@param is_text boolean? # of a field; nil if the event lacks it
---@return boolean # whether the column can hold that field
function field_map.fits(column, is_text)
  if is_text == nil then
    return false
  end
  return column.type == "any" or is_text == (column.type == "text")
end

---@param group lutra.EventGroup
---@param rows lutra.Table
---@return lutra.Table # with all the group's columns
function field_map.with_all_columns(group, rows)
  local names = {}
  for index, column in ipairs(group.columns) do
    names[index] = column.name
  end
  return rows:ensure(table.unpack(names))
end

---@param group lutra.EventGroup
---@return string # a condition: the event has all that is required
function field_map.readable(group)
  local tests = {}
  for _, column in ipairs(group.columns) do
    if column.is_required then
      table.insert(tests, column.name .. " ~= nil")
    end
  end
  if #tests == 0 then
    return "true"
  end
  return table.concat(tests, " and ")
end

return field_map
