-- What `help(x)` says.
local tables = require "lutra.table"
local api = require "lutra.base.api"
local cells = require "lutra.write.cells"
local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local glossary = require "lutra.cli.repl.glossary"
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
---@param find? function # the entries; `manual.entries` unless given
---@return string?
local function entries_for(name, find)
  local found = lists.map((find or manual.entries)(name), function(entry)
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

---@param rows lutra.Table
---@param name? string # in its trace
---@return string
local function on_columns(rows, name)
  return table.concat(lists.map(rows:columns(), function(column)
    local kind = column.unit or column.type:gsub("symbol", "text")
    local meaning = name and glossary.column(name, column.name)
    local title = ("%s (%s)"):format(column.name, kind)
    return meaning and manual.entry { title, meaning } or ("  %s\n"):format(cells.show(title))
  end))
end

---@param trace lutra.Trace
---@param name string
---@return string
local function on_own_table(trace, name)
  local about = manual.entry {
    ("trace.%s, %s"):format(name, cells.row_count(#trace[name], #trace[name])),
    glossary.table(trace.format, name) or "The format says nothing of it",
  }
  return about .. "\nIts columns\n" .. on_columns(trace[name], name)
end

---@param name string
---@return string?
local function on_format(name)
  local page = glossary.page_of(name)
  return page
    and table.concat(lists.map(manual.sections { page }, function(section)
        local is_wanted = section.title == "Tables"
          or section.title == "What is read"
          or section.lines[2]:find "^The format"
        return is_wanted and manual.render(section) .. "\n" or nil
      end))
      .. "More: "
      .. manual.path(page)
      .. "\n"
end

---A name may be a table's and a command's, as "threads" is.
---@param trace any # the open one, if any
---@param name string
---@return string
local function on_name(trace, name)
  local command, is_own =
    calls.commands()[name:gsub("%-", "_")], traces.is(trace) and trace:has(name)
  local own = is_own and on_own_table(trace, name)
  local topic = section_called(name) or command and on_command(command) or entries_for(name)
  if own or topic then
    return own and topic and own .. "\n" .. topic or own or topic --[[@as string]]
  end
  local meaning = glossary.table(nil, name) or glossary.column(nil, name)
  local known = lists.extend(
    lists.extend(manual.topics(), errors.known_names.method),
    traces.is(trace) and trace:tables() or {}
  )
  return on_format(name)
    or meaning and manual.entry { name, meaning }
    or entries_for(name, manual.mentions)
    or errors.fail(errors.unknown("topic", name, known))
end

---@param trace any # the open one, if any
---@param rows lutra.Table
---@return string
local function on_table(trace, rows)
  local about = ("A table of %s.\n"):format(cells.row_count(#rows, #rows))
  local columns = lists.map(rows:columns(), function(column)
    return ("%s (%s)"):format(column.name, column.unit or column.type:gsub("symbol", "text"))
  end)
  about = about .. manual.entry { "Columns", table.concat(columns, ", ") }
  for _, name in ipairs(traces.is(trace) and trace:tables() or {}) do
    about = rawget(trace, name) == rows and on_own_table(trace, name) .. "\n" or about
  end
  return about
    .. manual.entry { "Methods", table.concat(lists.sorted_keys(api.members["t:"]), ", ") }
    .. 'More: help "operations", help "expressions", or help "where" for one method\n'
end

---@param trace lutra.Trace
---@return string
local function on_trace(trace)
  local entries = lists.map(trace:tables(), function(name)
    return manual.entry {
      name,
      glossary.table(trace.format, name) or "The format says nothing of it",
    }
  end)
  return ('Tables, and what a row is; help "NAME" explains the columns\n%s\n%s'):format(
    table.concat(entries),
    section_called "A trace"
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
    return on_name(rawget(globals, "trace"), value)
  elseif tables.is(value) then
    return on_table(rawget(globals, "trace"), value)
  elseif traces.is(value) then
    return on_trace(value)
  elseif calls.command_of(value) then
    return on_command(assert(calls.command_of(value)))
  end
  return api.titles[value] and entries_for(api.titles[value])
    or type(value) == "table" and on_object(value)
    or ("That is a Lua %s, not a part of lutra; help() lists the topics.\n"):format(type(value))
end
