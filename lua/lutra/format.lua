-- Defining formats, telling which one a file is in, and opening it.
local errors = require "lutra.errors"
local files = require "lutra.files"
local lfs = require "lfs"
local lists = require "lutra.lists"
local options_of = require "lutra.command.options"
local problems = require "lutra.problems"
local rules = require "lutra.rule"
local search = require "lutra.search"
local settings = require "lutra.settings"
local sources = require "lutra.source"
local traces = require "lutra.trace"

---A name, a value, and the value's unit if it has one.
---@alias lutra.Fact { [1]: string, [2]: any, [3]?: lutra.Unit }

---@class lutra.Format
---@field summary string
---@field module? string # gives more of these fields, and is loaded only to open a trace
---@field tables? table<string, fun(trace: lutra.Trace): any, any> # names starting with "_" are private
---@field detect? lutra.Rule|fun(source: lutra.Source): boolean|number|nil # a number from 0 to 1 says how sure
---@field detect_folder? fun(path: string): boolean?, string? # if traces are folders; and what it looks for
---@field open? fun(trace: lutra.Trace): lutra.Source? # unwraps `trace.source`, or makes one
---@field options? lutra.Option[] # offered by every command, and found in `trace.options`
---@field headline? fun(trace: lutra.Trace): lutra.Fact[] # what `summary` leads with
---@field span? fun(trace: lutra.Trace): lutra.Table # see Trace:span
---@field binary? boolean # its files are not text, so no byte-order mark is looked for
---@field may_be_empty? boolean # an empty file is a trace with no events, if the format is asked for
---@field name? string # that of its file; set when it is loaded

local formats = {}

local Format = {}
local KEYS = {
  "summary",
  "tables",
  "module",
  "detect",
  "detect_folder",
  "open",
  "options",
  "headline",
  "span",
  "binary",
  "may_be_empty",
}

---@param tables any
local function check_tables(tables)
  errors.expect(tables, "table", "a format's tables")
  for name, make in pairs(tables) do
    errors.expect(make, "function", "the definition of each table")
    if traces.RESERVED[name] then
      errors.misuse("a table cannot be called '%s': a trace uses that name", name)
    end
  end
end

---@param spec lutra.Format
---@return lutra.Format
function formats.define(spec)
  errors.expect_keys(spec, KEYS, "a format")
  errors.expect(spec.summary, "string", "a format's summary")
  errors.expect(spec.module, "string|nil", "a format's module")
  options_of.check(spec.options)
  if not rules.is(spec.detect) then
    errors.expect(spec.detect, "function|nil", "a format's detect, unless it is a rule,")
  end
  if not spec.module then
    check_tables(spec.tables)
  end
  return setmetatable(spec, Format)
end

---@param format lutra.Format
---@return lutra.Format # with the fields of its module
local function completed(format)
  local more = format.module and require(format.module) or {}
  errors.expect_keys(more, { "tables", "open", "headline", "span" }, format.module or "")
  check_tables(more.tables or format.tables)
  return lists.copy(format, more)
end

---@param name string
---@return lutra.Format
function formats.named(name)
  local path = name:find "^[%w_-]+$" and search.find("formats", name)
  if not path then
    errors.fail(errors.unknown("format", name, search.names "formats"), 2)
  end
  local format = require("lutra.formats." .. name)
  if getmetatable(format) ~= Format then
    errors.fail(("%s: it must return lutra.format { ... }"):format(path))
  end
  format.name = name
  return format
end

---@type table<string, true>
local left_out = {}

---A broken format is named once and then passed over, so that the others still work.
---@param name string
---@param use fun(format: lutra.Format): any
---@return any # what `use` gives
local function unless_broken(name, use)
  if left_out[name] then
    return nil
  end
  local loaded, format = xpcall(formats.named, errors.as_failure, name)
  local ok, result = loaded, format
  if loaded then
    ok, result = xpcall(use, errors.as_failure, format)
  end
  if ok then
    return result
  elseif result == errors.INTERRUPTED or loaded and not result.is_mistake then
    error(result)
  end
  left_out[name] = true
  problems.warn(("the format '%s' is left out: %s"):format(name, result))
end

---In search order.
---@return lutra.Format[]
function formats.all()
  return lists.map(search.names "formats", function(name)
    return unless_broken(name, function(format)
      return format
    end)
  end)
end

---Makes the next use of each format and layout read its file again.
function formats.forget()
  left_out = {}
  for module in pairs(package.loaded) do
    if module:find "^lutra%.formats%." or module:find "^lutra%.layouts%." then
      package.loaded[module] = nil
    end
  end
end

-- Archives, and compression that lutra does not undo: an offset, the magic there, and the remedy.
---@type { [1]: integer, [2]: string, [3]: string, [4]: string }[]
local PACKED = {
  { 1, "\xfd7zXZ\0", "compressed with xz", "xz -dk" },
  { 5, "1AY&SY", "compressed with bzip2", "bzip2 -dk" },
  { 1, "PK\3\4", "a zip archive", "unzip" },
  { 258, "ustar", "a tar archive", "tar -xf" },
}

---@param source lutra.Source
local function refuse_packed(source)
  for _, kind in ipairs(PACKED) do
    local at, magic, what, command = kind[1], kind[2], kind[3], kind[4]
    if source:bytes(at, at + #magic - 1) == magic then
      errors.fail(
        ("%s is %s; unpack it first: %s %s"):format(source.name, what, command, source.name)
      )
    end
  end
end

---@param source lutra.Source
---@param may_be_empty? boolean
---@return lutra.Source
local function as_text(source, may_be_empty)
  local text = source:text()
  local head = text:bytes(1, 1 << 16)
  if #text == #head and not head:find "%S" and not may_be_empty then
    errors.fail(("%s is empty; check that the capture ran"):format(source.name))
  elseif head:find "\r[^\r]" and not head:find "[\n\0]" and utf8.len(head, 1, #head // 2) then
    errors.fail(("%s ends its lines with CR alone; convert it: tr '\\r' '\\n'"):format(source.name))
  end
  return text
end

---@param format lutra.Format
---@param path string
---@param source? lutra.Source # absent for a folder
---@return number # from 0 to 1
local function certainty(format, path, source)
  local detect, answer = format.detect, nil
  if not source then
    answer = format.detect_folder and format.detect_folder(path)
  elseif rules.is(detect) then
    answer = (detect --[[@as lutra.Rule]]):share(source)
  elseif detect then
    answer = detect(source)
  end
  return type(answer) == "number" and answer or answer and 1 or 0
end

---Formats are loaded one at a time, until one is certain.
---@param names string[]
---@param path string
---@param view fun(format: lutra.Format): lutra.Source?
---@return lutra.Format?
local function likeliest(names, path, view)
  local best, highest = nil, 0.0
  for _, name in ipairs(names) do
    local score = highest < 1
        and unless_broken(name, function(format)
          return certainty(format, path, view(format))
        end)
      or 0
    if score > highest then
      best, highest = formats.named(name), score
    end
  end
  return best
end

local NO_FORMAT = "%s is in no format that can be read here (%s); if it is, name it with "
  .. "--input-format, and lutra explain says why its lines fail"

---@param path string
---@param source? lutra.Source
---@param candidates lutra.Format[]
---@return any # never returns
local function unrecognised(path, source, candidates)
  local sought = lists.map(candidates, function(format)
    if source then
      return format.detect and format.name
    end
    return format.detect_folder and (select(2, format.detect_folder(path)) or format.name)
  end)
  if #sought == 0 then
    errors.fail(
      ("%s is a %s, but this needs a %s"):format(
        path,
        source and "file" or "folder",
        source and "folder" or "file"
      )
    )
  end
  local message = source and NO_FORMAT or "%s is a folder that holds no trace; lutra looked for %s"
  errors.fail(
    message:format(
      source and source.name or path,
      table.concat(sought, source and ", " or "; and for ")
    )
  )
end

---The formats that a command reads.
---@alias lutra.FormatChoice { reader: string, [integer]: string }

---@param only? lutra.FormatChoice
---@param format string
---@param name string # of the trace
function formats.refuse_unless(only, format, name)
  if only and not lists.has(only, format) then
    errors.fail(
      ("%s is %s, but %s reads %s"):format(name, format, only.reader, table.concat(only, " or "))
    )
  end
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

---Opens a file, a folder, or "-" for standard input. The format is told from the content.
---@param path string
---@param options? table<string, any> # `input_format` names the format; the rest are the format's own
---@param only? lutra.FormatChoice
---@return lutra.Trace
function formats.open(path, options, only)
  errors.expect(path, "string", "the path of a trace")
  errors.expect(options, "table|nil", "the options")
  options = options or {}
  local bytes = (path == "-" or lfs.attributes(path, "mode") ~= "directory") and sources.open(path)
    or nil
  local named = options.input_format and formats.named(options.input_format)
  local asked, text = named or only and formats.named(only[1]), nil
  local function view(format)
    text = text
      or bytes and not format.binary and as_text(bytes, asked and asked.may_be_empty)
      or nil
    return format.binary and bytes or text
  end
  if bytes then
    refuse_packed(bytes)
  end
  local format = named
    or likeliest(only or search.names "formats", path, view)
    or text and #text == 0 and asked
    or only and likeliest(search.names "formats", path, view)
    or unrecognised(path, bytes, only and lists.map(only, formats.named) or formats.all())
  formats.refuse_unless(only, assert(format.name), bytes and bytes.name or path)
  if
    not bytes and not format.detect_folder or bytes and format.detect_folder and not format.detect
  then
    unrecognised(path, bytes, { format })
  elseif not bytes then
    files.protect(path)
  end
  local trace = traces.new(completed(format), path, view(format), with_defaults(options, format))
  local _ = settings.strict and trace.problems
  return trace
end

return formats
