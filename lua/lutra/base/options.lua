-- Options: their definition, and from what a user gives to their values.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local units = require "lutra.base.units"

---@class lutra.Option
---@field [1] string # "--name" or "-n --name"; without dashes, an argument that follows the trace
---@field type? lutra.OptionType # text unless given
---@field default? any # a string is read as if the user had typed it
---@field choices? string[]
---@field required? boolean
---@field many? boolean # it gives a list: an option may be repeated, and an argument takes all that are left
---@field several? boolean # with `many`: an option takes all the values up to the next option
---@field hidden? boolean # the help leaves it out
---@field value? string # what the help calls its value
---@field help? string

---@alias lutra.NumberType "int"|"count"|"limit"|"number"|"percent"|"duration"|"size"
---@alias lutra.OptionType lutra.NumberType|"text"|"expression"|"columns"|"trace"|"flag"

---The values of the options that commands share. A command with more declares a class of its own from this one.
---@class lutra.Options: lutra.Selection
---@field by? string|string[]
---@field every? string|integer
---@field having? string
---@field sort? string|string[]
---@field top? integer
---@field output? string

local options = {}

---@param text string
---@return integer?
local function whole_number(text)
  local number = tonumber(text)
  if math.type(number) == "integer" then
    return number --[[@as integer]]
  end
end

---@param text string
---@return integer?
local function count(text)
  return text:find "^%d+$" and whole_number(text)
end

---@param text string
---@return integer?
local function limit(text)
  local number = count(text)
  if number == 0 then
    return math.maxinteger
  end
  return number
end

---@param text string
---@return number?
local function percent(text)
  return tonumber(text:match "^([%d.]+)%%?$" or "")
end

---Splits at the commas that are outside brackets and quotes.
---@param text string
---@return string[]?
local function columns(text)
  local masked, list = text, {}
  for _, enclosed in ipairs { "%b''", '%b""', "%b()" } do
    masked = masked:gsub(enclosed, function(part)
      return ("_"):rep(#part)
    end)
  end
  for first, after in masked:gmatch "()[^,]+()" do
    local column = text:sub(first --[[@as integer]], after - 1):match "^%s*(.*%S)"
    if column then
      table.insert(list, column)
    end
  end
  if #list > 0 then
    return list
  end
end

-- How to read each type, and what to say it must be.
local TYPES = {
  text = { tostring },
  expression = { tostring },
  trace = { tostring },
  flag = { tostring },
  int = { whole_number, "a whole number" },
  count = { count, "a whole number from 0 up" },
  limit = { limit, "a whole number, or 0 for all" },
  number = { tonumber, "a number" },
  percent = { percent, "a share, such as 10%" },
  duration = { units.duration, "a time with its unit, such as 1.5ms (ns, us, ms or s)" },
  size = { units.size, "a size, such as 500M or 2G" },
  columns = { columns, "columns with commas between them" },
}

---Those that a command can take by name, so that all spell and explain them alike.
---@type table<string, lutra.Option>
options.COMMON = {
  from = {
    "--from",
    value = "TIME",
    help = "start at this time on the trace's clock, or +1.5s from its start",
  },
  to = { "--to", value = "TIME", help = "end at this time; totals count only what lies inside" },
  ["for"] = { "--for", value = "TIME", help = "the window's length, in place of --to or --from" },
  by = { "--by", type = "columns", value = "COLUMNS", help = "group by these columns" },
  sort = {
    "--sort",
    type = "columns",
    value = "COLUMNS",
    help = "sort by these columns, largest first; +COLUMN for smallest first",
  },
  where = {
    "--where",
    type = "expression",
    value = "EXPR",
    help = "keep the input rows that match this, such as 'dur > 1ms'",
  },
  having = {
    "--having",
    type = "expression",
    value = "EXPR",
    help = "keep the rows of the result that match this",
  },
  process = {
    "--process",
    value = "PID|NAME",
    help = "only this process: its id, or part of its name",
  },
  thread = {
    "--thread",
    value = "TID|NAME",
    help = "only this thread: its id, or part of its name",
  },
  every = {
    "--every",
    value = "TIME",
    help = "give a result for each time bucket of this length",
  },
  top = { "--top", type = "limit", default = 20, value = "N", help = "rows to show; 0 for all" },
}

---Whoever takes --from and --to takes --for too, and whoever takes --sort takes --having, unless it has an option of
---its own by that name.
---@param own lutra.Option[]
---@param common table<integer|string, any> # names; and by name, defaults
---@return lutra.Option[]
function options.with_common(own, common)
  local all, taken = lists.extend({}, own), lists.set(lists.map(own, options.key_of))
  for _, name in ipairs(lists.extend(lists.extend({}, common), lists.sorted_keys(common))) do
    local option = options.COMMON[name]
      or errors.misuse(
        "%s",
        errors.unknown("common option", name, lists.sorted_keys(options.COMMON))
      )
    if common[name] ~= nil then
      option = lists.copy(option, { default = common[name] })
    end
    all[#all + 1] = option
    if
      name == "to"
      and lists.has(common, "from")
      and not (taken["for"] or lists.has(common, "for"))
    then
      all[#all + 1] = options.COMMON["for"]
    elseif name == "sort" and not (taken.having or lists.has(common, "having")) then
      all[#all + 1] = options.COMMON.having
    end
  end
  return all
end

---@param time string|integer
---@param sign "+"|"-"
---@param length string|integer
---@return string|integer # text stays text, which each trace resolves and a command line can repeat
local function moved(time, sign, length)
  if type(time) == "string" then
    if type(length) ~= "string" then
      length = length .. "ns"
    end
    return ("%s %s %s"):format(time, sign, length)
  end
  local amount = math.tointeger(length) or units.duration(length --[[@as string]])
  if sign == "+" then
    return time + amount
  end
  return time - amount
end

---Takes apart the text that `moved` gives, such as "+1.5s + 27ms".
---@param text string
---@return string? time # nil for any other text
---@return "+"|"-" sign
---@return string length
function options.split_moved(text)
  return text:match "^(.*%S) ([+-]) (%S+)$"
end

---Turns --for into the end that is missing.
---@param values table<string, any>
function options.close_window(values)
  local length, from, to = values["for"], values.from, values.to
  if length and from and to then
    errors.fail("give at most two of --from, --to and --for", 2)
  elseif length and not (tostring(length):find "^%d+$" or units.duration(length)) then
    errors.fail(("--for must be a time with its unit, such as 27ms, not '%s'"):format(length), 2)
  elseif length and to then
    values["for"], values.from = nil, moved(to, "-", length)
  elseif length then
    values["for"], values.to = nil, moved(from or "+0", "+", length)
  end
end

---@param list? lutra.Option[]
function options.check(list)
  errors.expect(list, "table|nil", "the options")
  for _, option in ipairs(list or {}) do
    errors.expect_keys(
      option,
      { "type", "default", "choices", "required", "many", "several", "hidden", "value", "help" },
      "an option"
    )
    errors.expect(option[1], "string", "an option's name")
    if not TYPES[option.type or "text"] then
      errors.misuse("%s", errors.unknown("option type", option.type, lists.sorted_keys(TYPES)))
    elseif not option[1]:find "^%-?%-?%w" then
      errors.misuse("an option cannot be called '%s'", option[1])
    end
  end
end

---"-o --output-path" is found as `output_path`.
---@param option lutra.Option
---@return string
function options.key_of(option)
  return ((option[1]:match "%-%-(%S+)" or option[1]:match "[%w_]+"):gsub("-", "_"):lower())
end

---@param option lutra.Option
---@param text string
---@return any
local function read(option, text)
  local name, reader = option[1]:match "%S+$", TYPES[option.type or "text"]
  if option.choices and not lists.set(option.choices)[text] then
    errors.fail(("%s: %s"):format(name, errors.unknown("choice", text, option.choices)), 2)
  end
  return reader[1](text)
    or errors.fail(("%s must be %s, not '%s'"):format(name, reader[2], text), 2)
end

---@param option lutra.Option
---@param given any # text is read as typed, and anything else is taken as it is
---@return any
function options.value_of(option, given)
  if given == nil then
    given = option.default
  end
  local function value_of(item)
    if type(item) == "string" then
      return read(option, item)
    end
    return item
  end
  if option.many then
    return lists.map(lists.of(given), value_of)
  elseif option.type == "flag" then
    return given or false
  elseif option.type == "limit" then
    given = given and tostring(given)
  end
  return value_of(given)
end

---A key of --sort is evaluated without its sign, and a --where for the answer in brackets, after any --having.
---@param expression? string
---@param text string # an option's
---@return boolean
local function is_made_of(expression, text)
  if not expression then
    return false
  elseif expression == text or expression == text:gsub("^[+-]", "") then
    return true
  end
  return expression:find "^%(" ~= nil and expression:find("(" .. text .. ")", 1, true) ~= nil
end

---@param option lutra.Option
---@return boolean
local function holds_expressions(option)
  return option.type == "expression" or option.type == "columns"
end

---Runs a function. A mistake in an expression that one of the options gave is wrong usage, and
---not the fault of the script that evaluates it.
---@param list lutra.Option[]
---@param values table<string, any>
---@param work function
---@param ... any # its arguments
---@return any ... # its results
function options.blaming(list, values, work, ...)
  local results = table.pack(xpcall(work, errors.as_failure, ...))
  if results[1] then
    return table.unpack(results, 2, results.n)
  end
  local failure = errors.as_failure(results[2])
  for _, option in ipairs(lists.filter(list, holds_expressions)) do
    for _, text in ipairs(lists.of(values[options.key_of(option)])) do
      if type(text) == "string" and is_made_of(failure.expression, text) then
        errors.fail(option[1]:match "%S+$" .. " " .. failure.cause, 2)
      end
    end
  end
  error(failure)
end

---Of options with any name in common, the first counts.
---@param list lutra.Option[]
---@return lutra.Option[]
function options.distinct(list)
  local taken = {}
  return lists.filter(list, function(option)
    local free = true
    for name in option[1]:gmatch "%S+" do
      free, taken[name] = free and not taken[name], true
    end
    return free
  end)
end

return options
