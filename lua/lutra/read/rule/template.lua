-- Parses the template of a rule into the steps that the core runs.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local lpeg = require "lpeg"

-- Types that people guess at, and that are no misspelling of the right one.
local MEANT = { time = "time_of_day" }

local P, R, S, V, C, Cs, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.C, lpeg.Cs, lpeg.Ct

---How a field is read and stored.
---@class lutra.FieldType
---@field kind string # of the step
---@field type lutra.Type
---@field unit? lutra.Unit
---@field narrow? boolean
---@field set? string # the bytes it may hold
---@field least? integer
---@field most? integer
---@field scale? integer

---@class lutra.Step
---@field kind string
---@field literal? string
---@field span? integer # of an option: how many steps it holds
---@field name? string # of the field that it reads
---@field field? integer # its number in the rule
---@field reads? lutra.FieldType
---@field written? string # a field, as the template has it
---@field optional? boolean # of a literal or a field: it is inside an option

local ALL_BYTES = ""
for first = 0, 255, 4 do
  ALL_BYTES = ALL_BYTES .. string.char(first, first + 1, first + 2, first + 3)
end

---@param scale integer
---@param least? integer # decimals
---@return lutra.FieldType
local function time(scale, least)
  return { kind = "decimal", type = "int", unit = "instant", scale = scale, least = least }
end

---@type table<string, lutra.FieldType>
local TYPES = {
  name = { kind = "shortest", type = "symbol", set = ALL_BYTES },
  word = { kind = "shortest", type = "symbol", set = ALL_BYTES:gsub("[ \t]", ""), least = 1 },
  text = { kind = "shortest", type = "text", set = ALL_BYTES },
  rest = { kind = "rest", type = "text" },
  block = { kind = "block", type = "text" },
  id = { kind = "id", type = "int", narrow = true },
  int = { kind = "int", type = "int" },
  uint = { kind = "uint", type = "uint" },
  hex = { kind = "hex", type = "uint" },
  float = { kind = "float", type = "float" },
  ticks = { kind = "int", type = "int", unit = "ticks" },
  bytes = { kind = "int", type = "int", unit = "bytes" },
  seconds = time(9),
  decimal_seconds = time(9, 1),
  time_of_day = { kind = "clock", type = "int", unit = "instant" },
  iso8601 = { kind = "iso8601", type = "int", unit = "instant" },
  ms = time(6),
  us = time(3),
  ns = time(0),
}

---"[%w_]" is one or more of the set, "[%d]2" exactly two, and "[%d]2+" at least two.
---@param text string
---@return lutra.FieldType?
local function run_of(text)
  local negated, members, count, more = text:match "^%[(%^?)(.*)%](%d*)(%+?)$"
  if not members then
    return nil
  end
  local others = "[^" .. members .. "]"
  if negated == "^" then
    others = "[" .. members .. "]"
  end
  local valid, set = pcall(string.gsub, ALL_BYTES, others, "")
  if not valid then
    return nil
  end
  local least = tonumber(count, 10) or 1
  local most = least
  if count == "" or more == "+" then
    most = math.maxinteger
  end
  return { kind = "run", type = "symbol", set = set, least = least, most = most }
end

---@type table<string, lutra.FieldType?>
local runs = {}

---@param written string
---@param name string
---@param type_name? string
---@return lutra.Step
local function field(written, name, type_name)
  type_name = type_name or "name"
  runs[type_name] = runs[type_name] or TYPES[type_name] or run_of(type_name)
  local reads = runs[type_name]
    or errors.misuse(
      "%s",
      errors.unknown("field type", type_name, lists.sorted_keys(TYPES), MEANT[type_name])
    )
  -- The table is made with room for all that it will hold, since a large rule has hundreds.
  local step = {
    kind = reads.kind,
    name = name,
    reads = reads,
    written = written,
    field = 0,
    optional = false,
  }
  if name == "_" then
    step.name = nil
  end
  return step
end

---@param text string
---@return lutra.Step
local function literal(text)
  return { kind = "literal", literal = text }
end

local BLANKS = { kind = "blanks" }

---@param steps lutra.Step[]
---@return lutra.Step ...
local function option(steps)
  if #steps == 1 and steps[1].kind == "blanks" then
    return { kind = "maybe_blanks" }
  end
  for _, step in ipairs(steps) do
    step.optional = step ~= BLANKS
  end
  return { kind = "option", span = #steps }, table.unpack(steps)
end

local letter, blank = R("az", "AZ", "__"), S " \t"
local class = "[" * ("%" * P(1) + (1 - P "]")) ^ 1 * "]" * (1 - P "}") ^ 0
local special = blank + "{" * (letter + "?") + "?}"

-- stylua: ignore
local grammar = P {
  V "steps" * lpeg.Cp(),
  steps   = Ct((V "option" + V "field" + blank ^ 1 * lpeg.Cc(BLANKS) + V "literal") ^ 0),
  option  = "{?" * V "steps" * "?}" / option,
  field   = C("{" * C(letter * (letter + R "09") ^ 0) * (":" * C(class + (1 - P "}") ^ 1)) ^ -1 * "}") / field,
  literal = Cs((P "\\{" / "{" + (1 - special)) ^ 1) / literal,
}

---Blanks around a line are never matched, so those around a template are dropped.
---@param template string
---@return lutra.Step[]
return function(template)
  local text = template:match "^%s*(.-)%s*$"
  local steps, stop = grammar:match(text)
  if stop <= #text then
    errors.misuse(
      "in the rule \"%s\": a brace is not closed or not opened at '%s'",
      template,
      text:sub(stop)
    )
  end
  return steps
end
