-- What `help(x)` says.
local tables = require "lutra.table"
local api = require "lutra.base.api"
local cells = require "lutra.write.cells"
local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local line = require "lutra.cli.command.line"
local lists = require "lutra.base.lists"
local manual = require "lutra.cli.repl.manual"
local calls = require "lutra.cli.repl.calls"
local traces = require "lutra.trace"

---@param title string
---@return string?
local function section_called(title)
  for _, section in ipairs(manual.sections()) do
    local own = section.title:lower()
    if own == title:lower() or own == "a " .. title:lower():gsub("s$", "") then
      return manual.render(section)
    end
  end
end

---@param name string
---@return string?
local function entries_for(name)
  local found = lists.map(manual.entries(name), function(entry)
    return ('%s      More: help "%s"\n'):format(
      manual.entry(entry.cells),
      entry.section.title:lower()
    )
  end)
  return #found > 0 and table.concat(found) or nil
end

---@param name string
---@return string
local function on_command(name)
  local call = ("At the prompt: %s { OPTION = VALUE, ... }\n\n"):format(name:gsub("%-", "_"))
  return call .. line.help(commands.named(name), name)
end

---@param name string
---@return string
local function on_name(name)
  local command = calls.commands()[name:gsub("%-", "_")]
  return section_called(name)
    or command and on_command(command)
    or entries_for(name)
    or errors.fail(
      errors.unknown("topic", name, lists.extend(manual.topics(), errors.known_names.method))
    )
end

---@param rows lutra.Table
---@return string
local function on_table(rows)
  local columns = lists.map(rows:columns(), function(column)
    return ("%s (%s)"):format(column.name, column.unit or column.type:gsub("symbol", "text"))
  end)
  return ("A table of %s.\n%s%s%s"):format(
    cells.row_count(#rows, #rows),
    manual.entry { "Columns", table.concat(columns, ", ") },
    manual.entry { "Methods", table.concat(lists.sorted_keys(api.members["t:"]), ", ") },
    'More: help "operations", help "expressions", or help "where" for one method\n'
  )
end

---@param value any
---@return string?
local function on_object(value)
  local entries = {}
  for _, name in ipairs(lists.sorted_keys(getmetatable(value) or value)) do
    local title = api.titles[value[name]]
    for _, entry in ipairs(title and manual.entries(title) or {}) do
      local text = manual.entry(entry.cells)
      entries[#entries + 1], entries[text] = not entries[text] and text or nil, true
    end
  end
  return #entries > 0 and table.concat(entries) or nil
end

---@param globals table
---@param ... any # the thing to explain, if any
---@return string
return function(globals, ...)
  local value = ...
  if select("#", ...) == 0 or value == globals.help or value == globals.reload then
    return section_called "At the prompt"
      .. "\n"
      .. manual.entry { "Topics", table.concat(manual.topics(), ", ") }
  elseif type(value) == "string" then
    return on_name(value)
  elseif tables.is(value) then
    return on_table(value)
  elseif traces.is(value) then
    return manual.entry { "Tables", table.concat(value:tables(), ", ") }
      .. "\n"
      .. section_called "A trace"
  elseif calls.command_of(value) then
    return on_command(assert(calls.command_of(value)))
  end
  return api.titles[value] and entries_for(api.titles[value])
    or type(value) == "table" and on_object(value)
    or ("That is a Lua %s, not a part of lutra; help() lists the topics.\n"):format(type(value))
end
