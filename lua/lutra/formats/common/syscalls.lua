-- The entries and exits of system calls, as the model `system` takes them. Most tracers have two events for each call,
-- so these are found in `events` by the starts of their names. An event of raw_syscalls has the call's number instead.
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"

local NAMES = lutra.editable("formats/recorded/syscalls", { keys = "string", values = "string" })

local ENTRY, EXIT = field_map.groups.syscall_entry, field_map.groups.syscall_exit

-- Before release 2.6, LTTng has one event for all exits, and puts only this before the name of an entry.
local OLD_EXIT, OLD_PREFIXES = "exit_syscall", { "sys_", "compat_sys_" }

---@param event string
---@param prefixes string[]
---@return string? # what follows the first that it has
local function after_prefix(event, prefixes)
  for _, prefix in ipairs(prefixes) do
    if event:sub(1, #prefix) == prefix then
      return event:sub(#prefix + 1)
    end
  end
end

---@param event string
---@param is_old_lttng boolean
---@return boolean? enters # nil for an event that is no system call's
---@return string? name
local function meaning_of(event, is_old_lttng)
  event = event:gsub("^.*:", "")
  if is_old_lttng and after_prefix(event, OLD_PREFIXES) then
    return true, after_prefix(event, OLD_PREFIXES)
  end
  for _, group in ipairs { ENTRY, EXIT } do
    for _, raw in ipairs(group.events) do
      if event == raw then
        return group == ENTRY
      end
    end
    if after_prefix(event, group.prefixes) then
      return group == ENTRY, after_prefix(event, group.prefixes)
    end
  end
end

-- How the kernel prints the events of raw_syscalls, and the exit of any other.
local PRINTED = lutra.rule {
  { "entry", "NR {number:int} ({_:rest}" },
  { "exit", "NR {number:int} = {result:int}" },
  { "result", "0x{digits:[%x]}" },
}

---@param digits string # of a result, in hex
---@return integer # an error is one of the last 4095 numbers of the kernel's word, which has 32 or 64 bits
local function signed(digits)
  local number = tonumber(digits, 16)
  if number > 0xfffff000 and number <= 0xffffffff then
    return number - (1 << 32)
  end
  return number
end

---@param rows lutra.Table # events
---@param column lutra.MappedColumn
---@return lutra.Table # the same number of rows, with only that column
local function numbers_of(rows, column)
  local entry = { { "value", "int", key = column.fields } }
  local texts = rows:select "payload"
  local plain = texts:match("payload", lutra.fields(entry))
  local braced = texts:match(
    "payload",
    lutra.fields { separator = ", ", sign = " = ", quote = '"', brackets = true, entry[1] }
  )
  return texts
    :match("payload", PRINTED)
    :map("digits", "hex:int", signed)
    :beside(plain:select "plain = value")
    :beside(braced:select "braced = value")
    :select { [column.name] = ("%s or hex or plain or braced"):format(column.name) }
end

---@param digits string # the kernel prints every argument in hex, but not always with 0x
---@return string
local function as_hex(digits)
  if digits:find "^%d$" then
    return "=" .. digits
  end
  return "=0x" .. digits
end

---@param payload string # of an entry
---@return string? # its arguments, as `field` reads them
local function arguments_of(payload)
  local listed = payload:match "^NR %-?%d+ %((.*)%)"
  if listed then
    return "args=0x" .. listed:gsub(", ", ",0x")
  elseif payload:find "^[%w_]+: " then
    return (payload:gsub(": (%x+)%f[%W]", as_hex):gsub(": 0x", "=0x"))
  end
  -- In a binary capture, the call's number comes first.
  local own = payload:match "^[%w_]*nr=%d+ ?(.*)" or payload:match "^id=%-?%d+ (args=.*)" or payload
  if own ~= "" and own ~= "{ }" then
    return own
  end
end

---@param machine? string # as `uname -m` prints it
---@return table<integer, string>
local function names_on(machine)
  local names, number = {}, 0
  for word in (NAMES[machine] or ""):gmatch "%S+" do
    local given = math.tointeger(word)
    if given then
      number = given
    else
      names[number], number = word, number + 1
    end
  end
  return names
end

---@param trace lutra.Trace
---@param machine? string # the architecture, if the trace tells it
---@return lutra.Table # ts, cpu, tid, enters, name, number, args, result
return function(trace, machine)
  local events = trace.events:select("ts", "cpu", "tid", "event = name", "payload")
  local is_old_lttng = events:value("count(event == $exit)", { exit = OLD_EXIT }) > 0
  local rows = events
    :map("event", { "enters:bool", "name:text" }, function(event)
      return meaning_of(event, is_old_lttng)
    end)
    :where "enters ~= nil"
  local is_numbered = "not name or name == 'unknown'"
  return rows
    :beside(numbers_of(rows:where(is_numbered), ENTRY.columns[1]):drop "raw", is_numbered)
    :with({
      "is_raw = not name and event ~= $exit",
      -- The kernel gives -1 for the exit of a call that restores the registers, such as rt_sigreturn.
      "name = if number >= 0 then $names[number] or 'syscall ' .. number else name end",
    }, { names = names_on(machine), exit = OLD_EXIT })
    :defer("args", function(left)
      return left:map("if enters then payload end", "args:text", arguments_of)
    end)
    :defer("result:int", function(left)
      return numbers_of(left:with "payload = if not enters then payload end", EXIT.columns[1])
    end)
end
