-- The text of recorded events. Those that the models know are written as Linux prints them, and any
-- other field is written as name=value.
local column_name = require("lutra.formats.common.fields").column_name
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"
local typed = require "lutra.formats.common.binary.typed"

local payloads = {}

local PRINTED = {
  switch = "prev_comm={prev_comm} prev_pid={prev_tid} prev_prio={prev_prio} prev_state={prev_state} ==> "
    .. "next_comm={next_comm} next_pid={next_tid} next_prio={next_prio}",
  wakeup = "comm={woken_comm} pid={woken} prio={prio} target_cpu={target_cpu}",
  blocked_reason = "pid={blocked} iowait={io_wait} caller={caller}",
  power = "state={value} cpu_id={about}",
  marker = "{text}",
  function_entry = "func={caller} depth={depth}",
  function_exit = "func={caller} depth={depth}",
}

---@param name string # of an event
---@return lutra.EventGroup? # its group, if PRINTED has that
local function printed_group(name)
  for _, group in ipairs { field_map.groups.function_entry, field_map.groups.function_exit } do
    for _, event in ipairs(group.events) do
      if event == name then
        return group
      end
    end
  end
  return field_map.group_of(name)
end

-- A wake-up's `success` is always 1.
local LEFT_OUT = { wakeup = "success" }

---@param kind lutra.EventKind
---@param group lutra.EventGroup
---@return table<string, boolean> # the fields that the group's own form prints
local function printed_fields(kind, group)
  local is_printed = { [LEFT_OUT[group.name] or ""] = true }
  for _, name in pairs(typed.fields_of(kind, group)) do
    is_printed[name] = true
  end
  return is_printed
end

---@param number integer
---@return string
local function three_digits(number)
  return ("%03d"):format(number)
end

---@param kind lutra.EventKind
---@param rows lutra.Table
---@param items string[] # of a template, to which the fields' are added
---@param is_written table<string, boolean> # already, by a field's name
---@return lutra.Table # with the column `payload` alone
local function with_fields(kind, rows, items, is_written)
  local columns = {}
  for index, field in ipairs(kind.fields()) do
    if not is_written[field.name] then
      columns["f" .. index] = field.name
      local value = "f" .. index
      if field.filter then
        value = value .. "|" .. field.filter
      end
      table.insert(
        items,
        ("%s=%s{%s}"):format(field.name:gsub("{", "\\{"), field.prefix or "", value)
      )
    end
  end
  return lutra.template(table.concat(items, " ")):each(kind.read(rows, columns), "payload")
end

---@param kind lutra.EventKind
---@param rows lutra.Table # some of its events
---@return lutra.Table # with the column `payload` alone
local function of_kind(kind, rows)
  local group = printed_group(kind.name)
  if kind.payloads then
    return kind.payloads(rows)
  elseif not group then
    return with_fields(kind, rows, {}, {})
  end
  local read = typed.with_columns(kind, group, rows)
  if #read:where(field_map.readable(group)) == 0 and not read:has "is_partial" then
    return with_fields(kind, rows, {}, {})
  elseif group.name == "marker" then
    return read:select "payload = tostring(text)"
  elseif group.name == "wakeup" then
    read = read:map("target_cpu", "target_cpu:text", three_digits)
  end
  return with_fields(kind, read, { PRINTED[group.name] }, printed_fields(kind, group))
end

---@param kind lutra.EventKind
---@param rows lutra.Table # some of its events
---@return lutra.Table? # a column for each key of their payloads; nil if a payload is more than its fields
function payloads.fields(kind, rows)
  local group = printed_group(kind.name)
  if kind.payloads or group == field_map.groups.marker then
    return nil
  end
  local found, is_printed = rows:select {}, {}
  if group then
    local read = typed.with_columns(kind, group, rows)
    if #read:where(field_map.readable(group)) > 0 then
      for key, column in PRINTED[group.name]:gmatch "([%w_]+)={([%w_]+)}" do
        found = found:beside(read:select { [key] = column })
      end
      is_printed = printed_fields(kind, group)
    end
  end
  for _, field in ipairs(kind.fields()) do
    if not is_printed[field.name] then
      local values = kind.read(rows, { value = field.name }):select "value"
      if field.filter == "hexdump" then
        values = lutra.template("{value|hexdump}"):each(values, "value")
      end
      found = found:beside(values:select { [column_name(field.name)] = "value" })
    end
  end
  return found
end

---@param kinds lutra.EventKind[]
---@param rows lutra.Table # events of any of them, with at least the columns that their kinds gave them
---@return lutra.Table # with the column `payload`
function payloads.of(kinds, rows)
  local by_id, parts = {}, {}
  for _, kind in ipairs(kinds) do
    by_id[kind.id] = kind
  end
  rows = rows:with "_row = row()"
  for index, id in rows:group("kind"):rows() do
    local own = rows:where("kind == $id", { id = id })
    parts[index] = own:select("_row"):drop("raw"):beside(of_kind(by_id[id], own))
  end
  local none = lutra.builder({ "_row:int", "payload:text" }):finish()
  return rows:select("_row"):join(none:concat(table.unpack(parts)), "_row")
end

-- Bits of an event's flags.
local IRQS_OFF, NO_IRQ_SUPPORT, NEEDS_RESCHED, HARD_IRQ, SOFT_IRQ, PREEMPT_RESCHED, NMI =
  1, 2, 4, 8, 16, 32, 64

-- For each of three places, the first letter all of whose bits are set.
local LETTERS = {
  { { "d", IRQS_OFF }, { "X", NO_IRQ_SUPPORT } },
  { { "N", NEEDS_RESCHED | PREEMPT_RESCHED }, { "n", NEEDS_RESCHED }, { "p", PREEMPT_RESCHED } },
  {
    { "Z", NMI | HARD_IRQ },
    { "z", NMI },
    { "H", HARD_IRQ | SOFT_IRQ },
    { "h", HARD_IRQ },
    { "s", SOFT_IRQ },
  },
}

---@param flags integer
---@param choices { [1]: string, [2]: integer }[]
---@return string
local function first_letter(flags, choices)
  for _, choice in ipairs(choices) do
    local letter, bits = choice[1], choice[2]
    if flags & bits == bits then
      return letter
    end
  end
  return "."
end

---@param flags? integer
---@param preempt? integer # how deep preemption is disabled, in its low four bits
---@return string # as the kernel prints them
function payloads.flag_letters(flags, preempt)
  local letters = ""
  for _, choices in ipairs(LETTERS) do
    letters = letters .. first_letter(flags or 0, choices)
  end
  local depth = (preempt or 0) & 15
  if depth == 0 then
    return letters .. "."
  end
  return ("%s%x"):format(letters, depth)
end

return payloads
