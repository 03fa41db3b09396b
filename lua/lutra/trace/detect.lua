-- Telling which format an input is in, and opening it as a trace.
local errors = require "lutra.base.errors"
local formats = require "lutra.trace.format"
local inputs = require "lutra.base.inputs"
local lists = require "lutra.base.lists"
local options_of = require "lutra.base.options"
local overrides = require "lutra.trace.overrides"
local rules = require "lutra.read.rule"
local search = require "lutra.trace.search"
local traces = require "lutra.trace"

local detect = {}

---The formats that a command can read: those that it names, or else those that have some tables.
---@class lutra.FormatChoice
---@field reader string # the command
---@field names? string[]
---@field tables? string[]
---@field instead? string # what to run on other formats
---@field may_be_empty? boolean # an empty file goes to the first of them, if that takes one

---@param choice lutra.FormatChoice
---@param format lutra.Format
---@return boolean
function detect.is_chosen(choice, format)
  if choice.names then
    return lists.has(choice.names, format.name)
  end
  return formats.has_tables(format, choice.tables)
end

---This loads every format's module, so it is for messages and odd cases.
---@param choice? lutra.FormatChoice
---@return lutra.Format[]
local function all_chosen(choice)
  if choice and choice.names then
    return lists.map(choice.names, formats.named)
  end
  return lists.map(search.names "formats", function(name)
    return formats.unless_broken(name, function(format)
      if not choice or detect.is_chosen(choice, format) then
        return format
      end
    end)
  end)
end

---@param choice lutra.FormatChoice
---@param format string
---@param name string # of the trace
---@return any # never returns
function detect.refuse(choice, format, name)
  local others = lists.map(all_chosen(choice), function(other)
    return other.name
  end)
  local read = table.concat(others, " or ")
  if #others == 0 then
    read = ("only traces that have %s, and no format gives that"):format(
      table.concat(choice.tables, " and ")
    )
  end
  local message = ("%s is %s, but %s reads %s"):format(name, format, choice.reader, read)
  errors.fail(table.concat({ message, choice.instead }, "; "))
end

---@param format lutra.Format
---@param input lutra.Opened
---@param surest number # the certainty of the surest format before it
---@return number # from 0 to 1
local function certainty(format, input, surest)
  local source, answer = input:source_for(format), nil
  if not source then
    answer = format.detect_folder and format.detect_folder(input.path)
  elseif rules.is(format.detect) then
    answer = (format.detect --[[@as lutra.Rule]]):share(source)
  elseif format.detect then
    answer = format.detect(source, surest)
  end
  if type(answer) == "number" then
    return answer
  elseif answer then
    return 1
  end
  return 0
end

local BARELY_SURE = 0.002

---Formats are loaded one at a time, until one is certain.
---@param input lutra.Opened
---@param choice? lutra.FormatChoice # any format will do unless this is given
---@return lutra.Format?
---@return number # how sure it is
local function likeliest(input, choice)
  local best, highest = nil, 0.0
  local function weigh(format)
    local score = certainty(format, input, highest)
    if score > highest and (not choice or detect.is_chosen(choice, format)) then
      best, highest = format, score
    end
  end
  local names = choice and choice.names
  for _, name in ipairs(names or search.names "formats") do
    formats.unless_broken(name, weigh)
    if highest >= 1 then
      break
    end
  end
  return best, highest
end

local NO_FORMAT = "%s is in no format that can be read here (%s). To read it as one of them, give "
  .. "--input-format NAME; `lutra explain` shows why its lines do not match"

---@param input lutra.Opened
---@param candidates lutra.Format[]
---@return any # never returns
local function refuse_file(input, candidates)
  local names = lists.map(candidates, function(format)
    if format.detect then
      return format.name
    end
  end)
  if #names == 0 then
    errors.fail(input.path .. " is a file, but this needs a folder")
  end
  for _, format in ipairs(candidates) do
    local rule = format.detect --[[@as any]]
    local cause = rules.is(rule) and rule._near_miss and rule:_near_miss(input:source_for(format))
    if cause then
      errors.fail(("%s looks like %s, but %s"):format(input.name, format.name, cause))
    end
  end
  if assert(input.bytes):bytes(1, 16) == "SQLite format 3\0" then
    local problem =
      "%s is an SQLite database of no producer that lutra knows; a script can read it with lutra.sqlite"
    errors.fail(problem:format(input.name))
  end
  errors.fail(NO_FORMAT:format(input.name, table.concat(names, ", ")))
end

---@param input lutra.Opened
---@param candidates lutra.Format[]
---@return any # never returns
local function refuse_folder(input, candidates)
  local sought = lists.map(candidates, function(format)
    if format.detect_folder then
      local _, description = format.detect_folder(input.path)
      return description or format.name
    end
  end)
  if #sought == 0 then
    errors.fail(input.path .. " is a folder, but this needs a file")
  end
  local message = "%s is a folder that holds no trace; lutra looked for %s"
  table.insert(sought, "files that state their rank in a job, up to four folders deep")
  errors.fail(message:format(input.path, table.concat(sought, "; and for ")))
end

---@param input lutra.Opened
---@param name string
---@return lutra.Format
local function format_named(input, name)
  local format = formats.named(name)
  if input.bytes and format.detect_folder and not format.detect then
    refuse_file(input, { format })
  elseif not input.bytes and not format.detect_folder then
    refuse_folder(input, { format })
  end
  input.may_be_empty = format.may_be_empty
  return format
end

---A format that the command reads comes before a likelier one that it does not, unless it is barely sure.
---@param input lutra.Opened
---@param choice? lutra.FormatChoice
---@return lutra.Format
local function detected_format(input, choice)
  local first = choice and choice.may_be_empty and input:is_empty() and all_chosen(choice)[1]
  if first and first.may_be_empty then
    input.may_be_empty = true
    return first
  end
  local format, score = likeliest(input, choice)
  if choice and score < BARELY_SURE then
    format = likeliest(input) or format
  end
  if format then
    return format
  elseif input.bytes then
    return refuse_file(input, all_chosen(choice))
  end
  return refuse_folder(input, all_chosen(choice))
end

---@param options table<string, any>
---@param format lutra.Format
---@return table<string, any>
local function with_defaults(options, format)
  local values = lists.copy(options)
  for _, option in ipairs(format.options or {}) do
    local key = options_of.key_of(option)
    values[key] = options_of.value_of(option, options[key])
  end
  return values
end

---@param input lutra.Opened
---@param format lutra.Format
---@param options table<string, any>
---@param is_part? boolean # of a combined trace
---@return lutra.Trace
local function opened(input, format, options, is_part)
  if not input.bytes then
    inputs.protect(input.path)
  end
  local reading = formats.completed(format, is_part)
  overrides.warn_of_misplaced()
  reading.neighbour = input.neighbour
  return traces.new(reading, input.path, input:source_for(format), with_defaults(options, format))
end

---Opens a file, or a folder that a format reads.
---@param input lutra.Opened
---@param options table<string, any> # `input_format` names the format; the rest are the format's own
---@param choice? lutra.FormatChoice
---@param is_part? boolean # of a combined trace
---@return lutra.Trace
function detect.trace_of(input, options, choice, is_part)
  local format
  if options.input_format then
    format = format_named(input, options.input_format)
  else
    format = detected_format(input, choice)
  end
  if choice and not detect.is_chosen(choice, format) then
    detect.refuse(choice, assert(format.name), input.name)
  end
  return opened(input, format, options, is_part)
end

-- Among other files, one that is less sure than this is taken for no trace.
local SURE_ENOUGH = 0.3

---Opens a file of a folder or an archive, if it is a trace.
---@param input lutra.Opened
---@param options table<string, any>
---@param names? string[] # of the formats to try; all unless given
---@return lutra.Trace?
function detect.part_of(input, options, names)
  if input.members or #input.bytes == 0 then
    return nil
  end
  local format, score = likeliest(input, names and { reader = "", names = names })
  if format and score >= SURE_ENOUGH then
    return opened(input, format, options, true)
  end
end

---@return string[] # the names of the formats whose files may be ranks
function detect.ranked_formats()
  return lists.map(formats.all(), function(format)
    if format.rank then
      return format.name
    end
  end)
end

---A format that is unsure of a folder leaves it to the files in it, unless the command reads none of those.
---@param input lutra.Opened # a folder
---@param options table<string, any>
---@param choice? lutra.FormatChoice
---@return boolean # whether it is one trace in some format, and so no folder of ranks
function detect.claims_folder(input, options, choice)
  if options.input_format then
    return not formats.named(options.input_format).rank
  end
  local format, score = likeliest(input)
  if not format or score >= SURE_ENOUGH then
    return format ~= nil
  elseif not choice or not detect.is_chosen(choice, format) then
    return false
  end
  return #lists.filter(all_chosen(choice), function(other)
    return other.select_files ~= nil
  end) == 0
end

---@param input lutra.Opened
---@param choice? lutra.FormatChoice
---@return any # never returns
function detect.refuse_folder(input, choice)
  return refuse_folder(input, all_chosen(choice))
end

---Refuses an open trace that a command cannot read.
---@param trace lutra.Trace
---@param choice? lutra.FormatChoice
function detect.check(trace, choice)
  if not choice then
    return
  end
  local is_chosen = not choice.names or lists.has(choice.names, trace.format)
  for _, name in ipairs(choice.tables or {}) do
    is_chosen = is_chosen and trace:has(name)
  end
  if not is_chosen then
    detect.refuse(choice, trace.format, trace.name)
  end
end

---@class lutra.Trace
local methods = {}

---For a format's `open`: reads a part of the file as a trace of another format. That one's tables become this
---trace's too, and where both have a table, their rows are put together.
---@param format string
---@param source lutra.Source
---@return lutra.Trace # that part alone
function methods:include(format, source)
  errors.expect(format, "string", "the format's name")
  if type(source) ~= "table" or not rawget(source, "_ranges") then
    errors.misuse("include needs a source, not a %s", type(source))
  end
  local reading = formats.completed(formats.named(format))
  local inner = traces.new(reading, self.path, source, with_defaults(self.options, reading), self)
  require "lutra.trace.include"(self, inner)
  return inner
end

traces.extend(methods)

return detect
