-- The functions of expressions that run once for each distinct text.
local Table = require "lutra.table.class"
local core = require "lutra.core"
local distinct = require "lutra.table.distinct"
local operators = require "lutra.table.expression.operators"

---Each takes a column of text, and then so many `more` that are the same for every row.
---@type table<string, { more: integer, make: fun(texts: lutra.Column, ...: string): lutra.Column }>
local functions = {}

---@param texts lutra.Column
---@param output string # as for a builder
---@param f fun(text: string): any
---@return lutra.Column
local function each(texts, output, f)
  return distinct.mapped({ texts }, #texts, { output }, f):_column "value"
end

---@param ok boolean
---@param result any # of one of Lua's functions on patterns
---@return string?
local function as_text(ok, result)
  if not ok then
    operators.mistake("%s", result)
  end
  return result and tostring(result)
end

functions.match = {
  more = 1,
  make = function(texts, pattern)
    return each(texts, "value:text", function(text)
      return as_text(pcall(string.match, text, pattern))
    end)
  end,
}

functions.gsub = {
  more = 2,
  make = function(texts, pattern, replacement)
    return each(texts, "value:text", function(text)
      return as_text(pcall(string.gsub, text, pattern, replacement))
    end)
  end,
}

---@param word string # of letters and digits
---@return string? # what takes its place, if it is an id or ends in one
local function without_id(word)
  local is_hash = #word >= 7 and word:find "^%x+$" and word:find "%d"
  if is_hash or word:find "^0[xX]%x+$" or word:find "^%d+$" then
    return "#"
  end
  if word:find "^%d+[num]?s$" then
    return (word:gsub("^%d+", "#"))
  end
  -- The digits of a word such as `int32` or `sha256` are part of it.
  local start = word:match "^(%a)%d+$" or word:match "^(%w-%a)%d%d%d%d+$"
  return start and start .. "#"
end

functions.stem = {
  more = 0,
  make = function(texts)
    return each(texts, "value:text", function(text)
      return (text:gsub("%w+", without_id))
    end)
  end,
}

functions.demangle = {
  more = 0,
  make = function(texts)
    local plain = distinct.computed({ texts }, #texts, function(names, count)
      return Table._new(count, { "name" }, { core.demangle(names[1]) })
    end)
    return plain:_column "name"
  end,
}

functions.tonumber = {
  more = 0,
  make = function(texts)
    return each(texts, "value", function(text)
      local number = tonumber(text)
      if number and math.abs(number) < math.huge then
        return number
      end
    end)
  end,
}

local IN_BRACES = { separator = ", ", sign = " = ", quote = '"', brackets = true }
local WITH_BLANKS = { separator = " ", sign = "=", quote = '"' }

---@param syntax table
---@param texts lutra.Column
---@param key string
---@return lutra.Column
local function values_at(syntax, texts, key)
  return core.read_fields(syntax, { { type = "symbol" } }, { { key = key, column = 1 } }, texts)[1]
end

---@param texts lutra.Column
---@param path string
---@return lutra.Column[] # the value at that path; and the whole text, if it is JSON
local function members_at(texts, path)
  return core.read_structured({
    columns = { { kind = "name" }, { kind = "written" } },
    keys = { { path = path, column = 1 }, { path = "", column = 2 } },
  }, texts)
end

---Programs indent an array or an object over many lines, and Ascend breaks a list of shapes after each semicolon.
---@param value string
---@return string
local function on_one_line(value)
  if value:find "^[[{]" then
    return (value:gsub("[\r\n]%s*", ""))
  end
  return (value:gsub(";\r\n", ";"))
end

---Pairs are written as a JSON object, as `{ a = 1, b = 2 }` or as `a=1 b=2`. In the last, a comma or a word
---of marks may stand between them, and is no part of the value.
functions.field = {
  more = 1,
  make = function(texts, key)
    if key == "" then
      operators.mistake "field() needs a key that is not empty"
    end
    local rows = Table._new(#texts, { "text" }, { texts })
    local members = members_at(rows:_evaluate "if starts(text, '{') then text end", key)
    rows = rows:_extended({ "json" }, { members[2] })
    local braced =
      values_at(IN_BRACES, rows:_evaluate "if starts(text, '{') and not json then text end", key)
    local loose =
      values_at(WITH_BLANKS, rows:_evaluate "if not starts(text, '{') then text end", key)
    local trimmed = each(loose, "value:text", function(value)
      return (value:gsub("%s+%p+$", ""):gsub(",%s*$", ""))
    end)
    local member = members[1]
    if Table._new(#member, { "value" }, { member }):value "count(contains(value, '\\n'))" > 0 then
      member = each(member, "value:text", on_one_line)
    end
    local found = { member, braced, trimmed }
    return Table._new(#texts, { "a", "b", "c" }, found):_evaluate "a or b or c"
  end,
}

return functions
