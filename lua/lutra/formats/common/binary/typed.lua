-- The typed fields of events in a binary capture.
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"

---One of an event's fields.
---@class lutra.EventField
---@field name string
---@field is_text boolean
---@field filter? string # with which a template writes it
---@field prefix? string # that goes before it

---All the events of one layout in a capture.
---@class lutra.EventKind
---@field id integer # as the column `kind` has it
---@field name string
---@field events fun(): lutra.Table # ts, cpu, tid, kind, flags; `buffer` if there are several; and
---`is_partial` where a field is unknown because of a loss that has its own warning
---@field fields fun(): lutra.EventField[]
---@field declared? lutra.EventField[] # all that it may have; the models use these, if `fields` would be slow
---@field read fun(rows: lutra.Table, columns: table<string, string>): lutra.Table # adds fields, by column
---@field state_of? lutra.StateNamer
---@field device_of? fun(number: integer): string # "major,minor", if the number is not the kernel's own
---@field with_functions? fun(rows: lutra.Table): lutra.Table # adds `caller`, for each `caller_address`
---@field with_names? fun(rows: lutra.Table, tid: string, name: string): lutra.Table # for events that hold none
---@field frames? fun(rows: lutra.Table): lutra.Table # of call stacks: the row as `stack`, and each `frame`
---@field payloads? fun(rows: lutra.Table): lutra.Table # `payload`, if that is not its fields one by one

local typed = {}

---@param kind lutra.EventKind
---@param group lutra.EventGroup
---@return table<string, string> # for each of the group's columns that the event has, the field
function typed.fields_of(kind, group)
  if #group.columns == 0 then
    return {}
  end
  local is_text, found = {}, {}
  for _, field in ipairs(kind.declared or kind.fields()) do
    is_text[field.name] = field.is_text
  end
  for _, column in ipairs(group.columns) do
    for _, name in ipairs(column.fields) do
      if not found[column.name] and field_map.fits(column, is_text[name]) then
        found[column.name] = name
      end
    end
  end
  return found
end

---Adds a thread's name, which is read only on demand: most commands need it for few rows.
---@param kind lutra.EventKind
---@param events lutra.Table # with the `tid` that is named
---@param column string
---@param tid string # a column
---@param field? string # that holds the name; some kernels leave it out
---@return lutra.Table
local function with_name(kind, events, column, tid, field)
  return events:defer(column, function(rows)
    if field then
      return kind.read(rows, { [column] = field })
    elseif kind.with_names then
      return kind.with_names(rows, tid, column)
    end
    return rows:ensure(column)
  end)
end

-- The columns that hold threads' names, each with the one that holds its thread's id.
local NAMED = { prev_comm = "prev_tid", next_comm = "next_tid", woken_comm = "woken" }

---What some groups need done, once its fields are read.
---@type table<string, fun(kind: lutra.EventKind, rows: lutra.Table, fields: table<string, string>): lutra.Table>
local complete = {}

function complete.switch(kind, rows)
  return rows:map("prev_state", "prev_state:text", function(number)
    local letters = kind.state_of and kind.state_of(number)
    return letters or tostring(number)
  end)
end

function complete.blocked_reason(kind, rows, fields)
  if fields.caller_address and not fields.caller then
    return kind.with_functions(rows:drop "caller")
  end
  return rows
end

complete.function_entry, complete.function_exit = complete.blocked_reason, complete.blocked_reason

function complete.block_issue(kind, rows)
  if kind.device_of then
    return rows:map("device", "device:text", kind.device_of)
  end
  return rows
end

complete.block_requeue, complete.block_complete = complete.block_issue, complete.block_issue

local LETTERS_OF_BITS = { [1] = "B", [2] = "E", [4] = "C" }

---@param code? integer
---@param begins? integer
---@param bits? integer
---@return string?
local function marker_letter(code, begins, bits)
  if code and code > 0 and code < 128 then
    return string.char(code)
  elseif bits then
    return LETTERS_OF_BITS[bits & -bits] -- the lowest that is set
  elseif begins == 0 then
    return "E"
  elseif begins then
    return "B"
  end
end

local AS_ATRACE = lutra.template {
  "{letter}|{owner}|{label}|{value|or 0}",
  by = "letter",
  cases = { B = "B|{owner}|{label}", I = "I|{owner}|{label}", E = "E|{owner}" },
}

function complete.marker(_, rows, fields)
  if fields.text then
    return rows:with "text = sub(text, 1, if ends(text, '\\n') then -2 else -1 end)"
  end
  -- A driver's counter is one series, whichever thread is running.
  local parts = rows
    :map({ "letter", "begins", "bits" }, "letter:text", marker_letter)
    :with "owner = if owner > 0 then owner elseif letter == 'C' then 0 else tid end"
  return parts:beside(AS_ATRACE:each(parts, "text")):with "text = if letter then text end"
end

---Kernels differ in which of their numbers are unsigned.
---@param group lutra.EventGroup
---@param rows lutra.Table
---@return lutra.Table
local function with_signed(group, rows)
  local is_unsigned = {}
  for _, column in ipairs(rows:columns()) do
    is_unsigned[column.name] = column.type == "uint"
  end
  for _, column in ipairs(group.columns) do
    if is_unsigned[column.name] and (column.type == "id" or column.type == "int") then
      rows =
        rows:with { [column.name] = ("scale(%s & 0x7fffffffffffffff, 1, 1)"):format(column.name) }
    end
  end
  return rows
end

---@param kind lutra.EventKind
---@param group lutra.EventGroup
---@param events lutra.Table # some of that kind
---@return lutra.Table # with the group's columns, which are null where they cannot be read
function typed.with_columns(kind, group, events)
  local fields, at_once = typed.fields_of(kind, group), {}
  for column, field in pairs(fields) do
    if not NAMED[column] then
      at_once[column] = field
    end
  end
  local read = with_signed(group, field_map.with_all_columns(group, kind.read(events, at_once)))
  local rows = read
  for _, column in ipairs(group.columns) do
    local name = column.name
    if NAMED[name] then
      rows = rows:beside(with_name(kind, read, name, NAMED[name], fields[name]):select(name))
    end
  end
  if complete[group.name] then
    return complete[group.name](kind, rows, fields)
  end
  return rows
end

---@param kinds lutra.EventKind[]
---@param none lutra.Table # no rows, but the columns of any event
---@return lutra.Table # for each `cpu`, the first buffer that has its switches, as `main`
function typed.main_buffers(kinds, none)
  local switches = none
  for _, kind in ipairs(kinds) do
    if field_map.frequent[kind.name] == field_map.groups.switch then
      switches = switches:concat(kind.events())
    end
  end
  return switches:group("cpu", "main = min(buffer)")
end

---An event that is enabled in two buffers is recorded twice. So a CPU's events of one kind are read from one buffer:
---that of its switches, or else the first that has any. Markers are read from all, since each may be in only one.
---@param kind lutra.EventKind
---@param main_buffers? lutra.Table
---@return lutra.Table
local function events_once(kind, main_buffers)
  local rows = kind.events()
  if not main_buffers or kind.name == "print" then
    return rows
  end
  local chosen = rows
    :group({ "cpu", "buffer" })
    :join(main_buffers, "cpu")
    :group("cpu", "chosen = first(buffer == main and buffer) or min(buffer)")
  return rows:semi_join(chosen, { "cpu", "buffer = chosen" })
end

---@param recorded lutra.BinaryEvents
---@param group lutra.EventGroup
---@return lutra.Table # as a lutra.EventReader gives
function typed.read(recorded, group)
  local is_wanted, parts = {}, {}
  for _, name in ipairs(group.events) do
    is_wanted[name] = true
  end
  for _, kind in ipairs(recorded.kinds) do
    if is_wanted[kind.name] then
      local rows = typed.with_columns(kind, group, events_once(kind, recorded.main_buffers))
      table.insert(parts, rows:with("event = $name", { name = kind.name }))
    end
  end
  local first = parts[1] or field_map.with_all_columns(group, recorded.none:ensure "event")
  local all = first:concat(table.unpack(parts, 2)):by_time()
  -- Some recorders set no flags. So `in_interrupt` is known only if some wake-up has it.
  if
    group.name == "wakeup" and all:value("count(flags & $bits > 0)", field_map.IN_INTERRUPT) > 0
  then
    return all:with(
      { "in_interrupt = flags & $bits > 0", "in_hard_interrupt = flags & $hard_bits > 0" },
      field_map.IN_INTERRUPT
    )
  end
  return all:ensure("in_interrupt", "in_hard_interrupt")
end

return typed
