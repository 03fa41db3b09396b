-- The methods with which a table is written.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local kinds = require "lutra.write.kinds"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

local ROWS_SHOWN = 20

---@class lutra.Table
local methods = {}

---Writes the table to an open file.
---@param file file*
---@param format? string # "csv", "json" or "jsonl"; or "table", the text output, unless given
---@param filters? table<string, string> # for text output: how to write some columns, as in a template
function methods:write(file, format, filters)
  local write = kinds.writer("write_table", format or kinds.TEXT_OUTPUT)
  if io.type(file) ~= "file" then
    errors.misuse "write needs an open file, such as io.stdout"
  end
  write(file, self, filters)
end

---What `write` would write, as a string.
---@param format? string
---@return string
function methods:render(format)
  return files.capture(function(file)
    self:write(file, format)
  end)
end

---A row for each column: its type and unit, how many nulls and distinct values it has, and their range.
---@return lutra.Table
function methods:describe()
  return require "lutra.write.describe"(self)
end

---A chart of a series, as text for a terminal.
---@param value string # an expression
---@param options? lutra.PlotOptions
---@return string
function methods:plot(value, options)
  return require "lutra.write.plot"(self, value, options or {})
end

---Lanes of spans along a time axis, as text for a terminal.
---@param keys? string|string[] # the columns that tell the lanes apart
---@param options? lutra.TimelineOptions
---@return string
function methods:timeline(keys, options)
  errors.expect(keys, "string|table|nil", "the keys")
  return require "lutra.write.timeline"(self, lists.of(keys), options or {})
end

---@return string
function methods:__tostring()
  return ("%s(%s)"):format(self:head(ROWS_SHOWN):render(), cells.row_count(#self, ROWS_SHOWN))
end

tables.extend(methods)
