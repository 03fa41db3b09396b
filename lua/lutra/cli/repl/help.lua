-- What `help(x)` says.
local tables = require "lutra.table"
local api = require "lutra.base.api"
local cells = require "lutra.write.cells"
local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local glossary = require "lutra.cli.repl.glossary"
local lfs = require "lfs"
local line = require "lutra.cli.command.line"
local lists = require "lutra.base.lists"
local manual = require "lutra.cli.repl.manual"
local calls = require "lutra.cli.repl.calls"
local traces = require "lutra.trace"

local UNDESCRIBED = "The manual does not describe this table."

---The formats whose pages have another name.
local PAGES =
  { ["pocl-log"] = "pocl", ["ascend-db"] = "ascend-ranks", ["ascend-summary"] = "ascend-ranks" }

---@param texts string[]
---@return string? # nil if there are none
local function joined(texts)
  if #texts > 0 then
    return table.concat(texts, "\n")
  end
end

---@param name string
---@return string?
local function on_entries(name)
  return joined(lists.map(manual.entries(name), function(entry)
    local more = ('help "%s"'):format(entry.topic)
    if entry.has_example then
      more = more .. '; help "examples" sets up the example'
    end
    return ("%s      More: %s\n"):format(entry.text, more)
  end))
end

---@param name string
---@return string
local function on_command(name)
  local call = ("At the prompt: %s { OPTION = VALUE, ... }\n\n"):format(name:gsub("%-", "_"))
  return call .. line.help(commands.named(name), name)
end

---@param column { name: string, type: string, unit: string? }
---@return string
local function typed_name(column)
  return ("%s (%s)"):format(
    cells.show(column.name),
    column.unit or column.type:gsub("symbol", "text")
  )
end

---@param trace lutra.Trace
---@param name string
---@return string
local function on_own_table(trace, name)
  local rows = trace[name]
  local about = manual.entry {
    ("trace.%s, %s"):format(name, cells.row_count(#rows, #rows)),
    glossary.table(trace.format, name) or UNDESCRIBED,
  }
  local columns = lists.map(rows:columns(), function(column)
    local meaning = glossary.column(trace.format, name, column.name)
    if not meaning then
      return ("  %s\n"):format(typed_name(column))
    end
    return manual.entry { typed_name(column), meaning }
  end)
  return about .. "\nIts columns\n" .. table.concat(columns)
end

---@param name string
---@return string?
local function on_format(name)
  local page = "formats/" .. (PAGES[name] or name)
  if not (page:find "^formats/[%l-]+$" and lfs.attributes(manual.path(page))) then
    return nil
  end
  local texts = {}
  for index, section in ipairs(manual.sections(page)) do
    if index == 1 or section.title == "What is read" or section.title == "Tables" then
      table.insert(texts, manual.render(section))
    end
  end
  table.insert(texts, ("More: %s\n"):format(manual.path(page)))
  return joined(texts)
end

---A table that the open trace lacks, or else a column of any table.
---@param name string
---@return string?
local function on_other_table(name)
  local meaning = glossary.table(nil, name)
  if meaning then
    return manual.entry { name, meaning }
  end
  local uses = glossary.uses_of(name)
  if #uses > 0 then
    return table.concat(lists.map(uses, manual.entry))
  end
end

---@param trace? lutra.Trace # the open one
---@param name string
---@return string # a message
local function no_topic(trace, name)
  local known = lists.extend(manual.topics(), errors.known_names.method)
  if trace then
    lists.extend(known, trace:tables())
  end
  if errors.nearest(name, known) and not lists.has(known, name) then
    return errors.unknown("topic", name, known)
  end
  return ("no topic '%s'; help() lists the topics"):format(name)
end

---A name may mean several things: "threads" is a table, a command and a topic.
---@param trace? lutra.Trace # the open one
---@param name string
---@return string
local function on_name(trace, name)
  local texts, command = {}, calls.commands()[name:gsub("%-", "_")]
  if trace and trace:has(name) then
    texts[#texts + 1] = on_own_table(trace, name)
  end
  if command then
    texts[#texts + 1] = on_command(command)
  end
  texts[#texts + 1] = manual.topic(name)
  texts[#texts + 1] = on_format(name)
  texts[#texts + 1] = manual.module(name)
  if #texts == 0 then
    texts[#texts + 1] = on_entries(name)
    texts[#texts + 1] = on_other_table(name)
  end
  return joined(texts) or errors.fail(no_topic(trace, name))
end

---@param trace? lutra.Trace # the open one
---@param rows lutra.Table
---@return string
local function about_rows(trace, rows)
  if trace then
    for _, name in ipairs(trace:tables()) do
      if rawget(trace, name) == rows then
        return on_own_table(trace, name) .. "\n"
      end
    end
  end
  return ("A table of %s.\n"):format(cells.row_count(#rows, #rows))
    .. manual.entry { "Columns", table.concat(lists.map(rows:columns(), typed_name), ", ") }
end

---@param trace? lutra.Trace # the open one
---@param rows lutra.Table
---@return string
local function on_table(trace, rows)
  return about_rows(trace, rows)
    .. manual.entry { "Methods", table.concat(lists.sorted_keys(api.members["t:"]), ", ") }
    .. 'More: help "operations", help "expressions", or help "where" for one method\n'
end

---@param trace lutra.Trace
---@return string
local function on_trace(trace)
  local entries = lists.map(trace:tables(), function(name)
    return manual.entry { name, glossary.table(trace.format, name) or UNDESCRIBED }
  end)
  return 'The tables of the trace; help "NAME" explains the columns of one\n'
    .. table.concat(entries)
    .. "\n"
    .. manual.entry { "Methods", table.concat(lists.sorted_keys(api.members["trace:"]), ", ") }
    .. 'More: help "traces", help "windows", or help "trace:narrow" for one method\n'
end

---@param value table # an object or a module
---@return string?
local function on_object(value)
  local titles = lists.map(lists.sorted_keys(getmetatable(value) or value), function(name)
    return api.titles[value[name]]
  end)
  if #titles > 0 then
    return manual.briefs(titles)
  end
end

---@param value any
---@return string? # its entry, if it is a loaded module that the manual names, or a function of one
local function on_module(value)
  for _, name in ipairs(lists.sorted_keys(package.loaded)) do
    local module, text = package.loaded[name], nil
    if rawequal(module, value) then
      text = manual.module(name)
    elseif type(module) == "table" and type(value) == "function" then
      for member, other in next, module do
        text = text or (rawequal(other, value) and manual.module(name, member))
      end
    end
    if text then
      return text
    end
  end
end

---@param globals table
---@param ... any # the thing to explain, if any
---@return string
return function(globals, ...)
  local value, trace = ..., rawget(globals, "trace")
  if not traces.is(trace) then
    trace = nil
  end
  if select("#", ...) == 0 or value == globals.help or value == globals.reload then
    local topics = manual.entry { "Topics", table.concat(manual.topics(), ", ") }
    return manual.topic "At the prompt" .. "\n" .. topics
  elseif type(value) == "string" then
    return on_name(trace, value)
  elseif tables.is(value) then
    return on_table(trace, value)
  elseif traces.is(value) then
    return on_trace(value)
  elseif calls.command_of(value) then
    return on_command(assert(calls.command_of(value)))
  elseif api.titles[value] then
    return assert(on_entries(api.titles[value]))
  end
  local members = type(value) == "table" and on_object(value)
  return on_module(value)
    or members
    or ("That is a Lua %s, not a part of lutra; help() lists the topics.\n"):format(type(value))
end
