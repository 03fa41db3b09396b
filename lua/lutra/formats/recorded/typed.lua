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
---@field declared? lutra.EventField[] # which serve the models as well, without a search for those in use
---@field read fun(rows: lutra.Table, columns: table<string, string>): lutra.Table # adds fields, by column
---@field state_of? fun(number: integer): string? # a switch's letters
---@field device_of? fun(number: integer): string # "major,minor", if the number is not the kernel's own
---@field with_functions? fun(rows: lutra.Table): lutra.Table # adds `caller`, for each `caller_address`
---@field with_names? fun(rows: lutra.Table, tid: string, name: string): lutra.Table # for events that hold none
---@field payloads? fun(rows: lutra.Table): lutra.Table # `payload`, if that is not its fields one by one

local typed = {}

---@param kind lutra.EventKind
---@param group lutra.EventGroup
---@return table<string, string> # for each of the group's columns that the event has, the field
function typed.fields_of(kind, group)
  local is_text, found = {}, {}
  for _, field in ipairs(kind.declared or #group.columns > 0 and kind.fields() or {}) do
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

---Few commands read more than a few of the threads' names.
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
    end
    return kind.with_names and kind.with_names(rows, tid, column) or rows:ensure(column)
  end)
end

-- The columns that hold threads' names, each with the one that holds its thread's id.
local NAMED = { prev_comm = "prev_tid", next_comm = "next_tid", woken_comm = "woken" }

---What some groups need done, once its fields are read.
---@type table<string, fun(kind: lutra.EventKind, rows: lutra.Table, fields: table<string, string>): lutra.Table>
local complete = {}

function complete.switch(kind, rows)
  return rows:map("prev_state", "prev_state:text", function(number)
    return kind.state_of and kind.state_of(number) or tostring(number)
  end)
end

function complete.blocked_reason(kind, rows, fields)
  return fields.caller_address and not fields.caller and kind.with_functions(rows:drop "caller")
    or rows
end

function complete.block_issue(kind, rows)
  return kind.device_of and rows:map("device", "device:text", kind.device_of) or rows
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
    return LETTERS_OF_BITS[bits & -bits]
  end
  return begins and (begins ~= 0 and "B" or "E")
end

local AS_ATRACE = lutra.template {
  "{letter}|{owner}|{label}|{value|or 0}",
  by = "letter",
  cases = { B = "B|{owner}|{label}", I = "I|{owner}|{label}", E = "E|{owner}" },
}

function complete.marker(_, rows, fields)
  if fields.text then
    return rows:with "text = sub(text, 1, ends(text, '\\n') and -2 or -1)"
  end
  -- A driver's counter is one series, whichever thread is running.
  local parts = rows
    :map({ "letter", "begins", "bits" }, "letter:text", marker_letter)
    :with "owner = if owner > 0 then owner elseif letter == 'C' then 0 else tid end"
  return parts:beside(AS_ATRACE:each(parts, "text")):with "text = letter and text"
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
    at_once[column] = not NAMED[column] and field or nil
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

---An event that is enabled in two buffers is recorded twice. So each CPU's are read from the buffer of its
---switches, or if that has none, from the first that has. But a marker may be in any buffer alone.
---@param trace lutra.Trace
---@param kind lutra.EventKind
---@return lutra.Table
local function events_once(trace, kind)
  local rows = kind.events()
  if not trace._buffers[2] or kind.name == "print" then
    return rows
  end
  local chosen = rows
    :group({ "cpu", "buffer" })
    :join(trace._switch_buffers, "cpu")
    :group("cpu", "chosen = first(buffer == main and buffer) or min(buffer)")
  return rows:join(chosen, "cpu"):where "buffer == chosen"
end

---@type lutra.EventReader
function typed.read(trace, group)
  local is_wanted, all = {}, nil
  for _, name in ipairs(group.events) do
    is_wanted[name] = true
  end
  for _, kind in ipairs(trace._kinds) do
    if is_wanted[kind.name] then
      local rows =
        typed.with_columns(kind, group, events_once(trace, kind)):with("event = $name", kind)
      all = all and all:concat(rows) or rows
    end
  end
  all = (all or field_map.with_all_columns(group, trace._no_events:ensure "event")):by_time()
  -- Some recorders set no flags.
  if
    group.name == "wakeup" and all:value("count(flags & $bits > 0)", field_map.IN_INTERRUPT) > 0
  then
    return all:with("in_interrupt = flags & $bits > 0", field_map.IN_INTERRUPT)
  end
  return all:ensure "in_interrupt"
end

return typed
