-- Two kinds of error. A failure is the world's fault and has only a message. A misuse is a script's
-- mistake, and is reported at the script's file and line.
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"

local errors = {}

---@class lutra.Failure
---@field message string
---@field status integer # of the process
---@field is_mistake? boolean # it was raised as a Lua error or a misuse
---@field expression? string # the expression or query in which the mistake lies
---@field cause? string # that text in quotes, and what is wrong with it
local Failure = {}

---@return string
function Failure:__tostring()
  return self.message
end

---What Ctrl-C raises in the REPL.
errors.INTERRUPTED = setmetatable({ message = "interrupted", status = 130 }, Failure)

---Stops the command with one message.
---@param message string
---@param status? integer # 1 unless given; 2 for wrong usage, 3 for a failed check
---@return any # never returns
function errors.fail(message, status)
  error(setmetatable({ message = tostring(message), status = status or 1 }, Failure))
end

---@param value any
---@return boolean
function errors.is_failure(value)
  return getmetatable(value) == Failure
end

---The build gives embedded modules names in brackets.
---@param chunk string
---@return boolean
local function is_internal(chunk)
  return chunk:find "^%[[%w._]+%]$" ~= nil
end

---@param path string
---@return boolean
local function is_bundled(path)
  for _, folder in ipairs { "/lua/", "/scripts/" } do
    if path:sub(1, #settings.home + #folder) == settings.home .. folder then
      return true
    end
  end
  return false
end

local LONGEST_CHAIN = 40 -- lines

---Lua gives every call of a chain the line on which the chain starts, so look on for the text.
---@param path string
---@param first integer
---@param text string
---@return integer
local function line_with(path, first, text)
  local file <close> = io.open(path, "rb")
  if not file then
    return first
  end
  for number = 1, first + LONGEST_CHAIN do
    local line = file:read "l" or ""
    if number >= first and line:find(text, 1, true) then
      return number
    elseif number > first and not line:find "%S" then
      break
    end
  end
  return first
end

---"file:line: " of the innermost running code that is not lutra's own, or "".
---@param text? string # that the line should hold
---@return string
local function user_place(text)
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      break
    elseif frame.currentline > 0 and not is_internal(frame.source:sub(2)) then
      local path, line = frame.source:match "^@(.*)", frame.currentline
      if path and text then
        line = line_with(path, line, text)
      end
      return ("%s:%d: "):format(path or frame.short_src, line)
    end
  end
  return ""
end

errors.user_place = user_place

---A slip that does not stop the script. It is said once for each place.
---@param format string
---@param ... any
function errors.caution(format, ...)
  settings.log:warn_once(user_place() .. format:format(...))
end

---@param format string
---@param ... any
---@return any # never returns
function errors.misuse(format, ...)
  error(user_place() .. format:format(...), 0)
end

---A mistake in what a function gave, reported at the line that defines it.
---@param culprit function
---@param message string
---@return any # never returns
function errors.in_function(culprit, message)
  local place = debug.getinfo(culprit, "S")
  error(("%s:%d: %s"):format(place.source:sub(2), place.linedefined, message), 0)
end

---@param culprit function
---@return boolean # whether it is lutra's own, or bundled
function errors.is_own(culprit)
  local source = debug.getinfo(culprit, "S").source:sub(2)
  return is_internal(source) or is_bundled(source)
end

---@param text string
---@return string
local function quoted(text)
  if #text > 200 then
    text = text:sub(1, 200) .. "..."
  end
  return ('"%s"'):format(text)
end

---The latest mistake in an expression or a query. Scripts that catch it get its message, as with any Lua error.
---@type { message: string, expression: string, cause: string }?
local latest

---A misuse that lies in an expression or a query.
---@param text string
---@param problem string
---@return any # never returns
function errors.mistake_in(text, problem)
  local cause = ("%s: %s"):format(quoted(text), problem)
  latest =
    { message = ("%sin %s"):format(user_place(text), cause), expression = text, cause = cause }
  error(latest.message, 0)
end

---Names to suggest when Lua says that it cannot call a nil method, field or global.
---@type table<string, string[]>
errors.known_names = { method = {}, field = {}, global = {} }

---@param message string # of a Lua error
---@return string # that starts with a line of the user's code, if any is running
local function at_user_place(message)
  local file, rest = message:match "^(.-):%d+: (.*)"
  if file and not is_internal(file) then
    return message
  end
  local place = user_place()
  if file and place ~= "" then
    return place .. rest
  end
  return place .. message
end

---@param message string # of a Lua error
---@return string # with the nearest known name, if it is about one that is nil
local function with_suggestion(message)
  local kind, name = message:match "a nil value %((%a+) '([%w_]+)'%)$"
  local nearest = kind and errors.nearest(name, errors.known_names[kind] or {})
  if nearest and nearest ~= name then
    return ("%s; did you mean '%s'?"):format(message, nearest)
  end
  return message
end

---The message handler for running users' code.
---@param problem any
---@return lutra.Failure
function errors.as_failure(problem)
  if errors.is_failure(problem) then
    return problem
  end
  -- Lua lists every file that it has tried.
  local message = tostring(problem)
    :gsub(
      "module '([^\n]*)' not found:\n.*",
      "no module '%1'; shared code belongs in lib/, in a folder on the search path"
    )
    :gsub("^error loading module[^\n]*\n%s*", "")
  message = with_suggestion(at_user_place(message))
  local failure = setmetatable({ message = message, status = 1, is_mistake = true }, Failure)
  if latest and problem == latest.message then
    failure.expression, failure.cause = latest.expression, latest.cause
  end
  return failure
end

---@param value any
---@param wanted string # Lua types, such as "string|table"
---@param what string
function errors.expect(value, wanted, what)
  local kind = type(value)
  if kind ~= wanted and not wanted:find(kind, 1, true) then
    errors.misuse("%s must be a %s, not %s", what, (wanted:gsub("|", " or ")), type(value))
  end
end

---@param value any
---@return file*
function errors.expect_file(value)
  if io.type(value) ~= "file" then
    errors.misuse("an open file is needed here, not %s", io.type(value) or type(value))
  end
  return value
end

---@param a string
---@param b string
---@return integer
function errors.edit_distance(a, b)
  local rows = { [0] = {} }
  for j = 0, #b do
    rows[0][j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local replaced = rows[i - 1][j - 1]
      if a:byte(i) ~= b:byte(j) then
        replaced = replaced + 1
      end
      row[j] = math.min(rows[i - 1][j] + 1, row[j - 1] + 1, replaced)
      if i > 1 and j > 1 and a:sub(i - 1, i) == b:sub(j - 1, j):reverse() then
        row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
      end
    end
    rows[i] = row
  end
  return rows[#a][#b]
end

-- What other tools call things.
local SYNONYMS = {
  avg = "mean",
  average = "mean",
  duration = "dur",
  filter = "where",
  group_by = "group",
  limit = "head",
  order = "sort",
  order_by = "sort",
}

---@param name string
---@param known string[]
---@return string? # the one that `name` may be a misspelling of
function errors.nearest(name, known)
  if SYNONYMS[name] and lists.has(known, SYNONYMS[name]) then
    return SYNONYMS[name]
  end
  local nearest, least = nil, (#name - 2) // 3 + 2
  for _, candidate in ipairs(known) do
    local distance = errors.edit_distance(name:sub(1, 100):lower(), candidate:lower())
    local wins_tie = distance == least and nearest and candidate < nearest
    if distance < #candidate and (distance < least or wins_tie) then
      nearest, least = candidate, distance
    end
  end
  return nearest
end

---Says that there is no such thing, and offers the nearest name, or else all of them.
---@param what string
---@param name any
---@param known string[]
---@param meant? string # what the caller knows that the name stands for
---@return string
function errors.unknown(what, name, known, meant)
  name = tostring(name)
  known = lists.filter(known, function(other)
    return other ~= name -- never suggest what was typed
  end)
  local nearest, hint = meant or errors.nearest(name, known), "there are none"
  if nearest then
    hint = ("did you mean '%s'?"):format(nearest)
  elseif #known > 0 then
    hint = "choose from " .. table.concat(known, ", ")
  end
  return ("no %s '%s'; %s"):format(what, name, hint)
end

---Refuses named keys that are not listed: a misspelt option would otherwise do nothing.
---@param options table<any, any>
---@param known string[]
---@param what string
function errors.expect_keys(options, known, what)
  errors.expect(options, "table", what)
  for key in pairs(options) do
    if type(key) == "string" and not lists.has(known, key) then
      errors.misuse("%s: %s", what, errors.unknown("option", key, known))
    end
  end
end

return errors
