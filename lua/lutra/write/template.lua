-- A template says what to write for each row: "{name|json}: {dur|us.3}\n".
local tables = require "lutra.table"
local api = require "lutra.base.api"
local cells = require "lutra.write.cells"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local lists = require "lutra.base.lists"
local lpeg = require "lpeg"

local P, R, C, Cs, Ct = lpeg.P, lpeg.R, lpeg.C, lpeg.Cs, lpeg.Ct

---@class lutra.TemplateSpec
---@field [integer] string # the items to write for each row
---@field by? string # a column, whose value chooses among `cases`
---@field cases? table<any, string|string[]> # rows with no case get the listed items, if any
---@field before? string
---@field between? string # items
---@field after? string
---@field fields? lutra.Fields # how the pairs are written that the filter `object` reads
---@field trim? boolean # drop the spaces that end a line

---Literal text, then the column and filters of a field, if one follows.
---@alias lutra.Segment { [1]: string, [2]?: string, [3]?: string }

---@class lutra.Template
---@field package _spec lutra.TemplateSpec
---@field package _choices lutra.Segment[][][] # for each choice, the segments of each item
---@field package _numbers table<any, integer> # the choice for each value of `by`
local Template = {}
Template.__index = Template

local letter = R("az", "AZ", "__")
local literal = Cs((P "\\{" / "{" + (1 - "{" * letter)) ^ 0)
local field = "{" * C(letter * (letter + R "09") ^ 0) * C(("|" * (1 - P "}") ^ 0) ^ -1) * "}"
local grammar = Ct(Ct(literal * field) ^ 0 * Ct(literal)) * lpeg.Cp()

---@param item string
---@return lutra.Segment[]
local function parse(item)
  errors.expect(item, "string", "a template")
  local segments, stop = grammar:match(item)
  if stop <= #item then
    errors.misuse("in the template \"%s\": cannot read the field at '%s'", item, item:sub(stop))
  end
  return segments
end

---@param items lutra.Segment[][]
---@param rows lutra.Table
---@param fields? lutra.Fields
---@return lutra.TemplatePart[]
local function parts_of(items, rows, fields)
  local parts = {}
  for _, segments in ipairs(items) do
    for index, segment in ipairs(segments) do
      local before, name, filters = segment[1], segment[2], segment[3]
      local part = {}
      if name then
        part = cells.part(tables.column(rows, name), filters or "")
      end
      part.literal, part.starts_item = before, index == 1
      if part.renames and fields then
        part.syntax = fields._syntax
      elseif part.renames then
        errors.misuse "the filter `object` needs the template's `fields`"
      end
      parts[#parts + 1] = part
    end
  end
  return parts
end

---@param rows lutra.Table
---@return lutra.Layout
function Template:_layout(rows)
  tables.expect(rows, "what a template writes")
  local spec = self._spec
  local layout = { rows = #rows, between = spec.between, trim = spec.trim }
  for index, items in ipairs(self._choices) do
    layout[index] = parts_of(items, rows, spec.fields)
  end
  layout.choice = spec.by
    and tables.evaluate(rows, ("$numbers[%s] or 1"):format(spec.by), { numbers = self._numbers })
  return layout
end

---Writes the rows to an open file.
---@param file file*
---@param rows lutra.Table
function Template:write(file, rows)
  local layout = self:_layout(rows)
  if io.type(file) ~= "file" then
    errors.misuse "write needs an open file, such as io.stdout"
  end
  files.check(file, file:write(self._spec.before or ""))
  files.check(file, core.write(file, cells.made_safe_for(layout, file)))
  files.check(file, file:write(self._spec.after or ""))
end

---How many terminal cells the widest row takes.
---@param rows lutra.Table
---@return integer
function Template:width(rows)
  return core.measure(self:_layout(rows))
end

---What `write` would write, as a string.
---@param rows lutra.Table
---@return string
function Template:render(rows)
  return files.capture(function(file)
    self:write(file, rows)
  end)
end

---What the template gives for each row, as the one column of a table.
---@param rows lutra.Table
---@param name string # of that column
---@return lutra.Table
function Template:each(rows, name)
  errors.expect(name, "string", "the column's name")
  local layout = self:_layout(rows)
  return tables.new(#rows, { name }, { core.texts(layout) })
end

api.publish(Template, "template:")

---@param given string|lutra.TemplateSpec
---@return lutra.Template
return function(given)
  errors.expect(given, "string|table", "a template")
  local spec = lists.of(given) ---@type lutra.TemplateSpec
  errors.expect_keys(
    spec,
    { "by", "cases", "before", "between", "after", "trim", "fields" },
    "a template"
  )
  if (spec.by == nil) ~= (spec.cases == nil) then
    errors.misuse "a template's `by` and `cases` go together"
  end
  local choices, numbers = { lists.map(spec, parse) }, {}
  for value, items in pairs(spec.cases or {}) do
    choices[#choices + 1] = lists.map(lists.of(items), parse)
    numbers[value] = #choices
  end
  return setmetatable({ _spec = spec, _choices = choices, _numbers = numbers }, Template)
end
