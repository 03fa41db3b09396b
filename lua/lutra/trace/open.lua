-- Opening what a path names as a trace: a file, a folder of ranks or an archive, alone or with others.
local detect = require "lutra.trace.detect"
local errors = require "lutra.base.errors"
local inputs = require "lutra.base.inputs"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local open_input = require "lutra.trace.input"
local settings = require "lutra.base.settings"
local units = require "lutra.base.units"

---@param given? string|integer
---@return integer? # nil if the files are to tie their clocks
local function offset_of(given)
  if math.type(given) == "integer" or given == nil then
    return given --[[@as integer?]]
  elseif given == "auto" then
    return nil
  end
  local sign, amount = tostring(given):match "^([+-]?)(.*)"
  if amount == "0" then
    return 0
  end
  local size = units.duration(amount)
  if not size then
    errors.fail(
      ("--offset must be a time with its unit, such as -4.5s, or auto, not '%s'"):format(given),
      2
    )
  elseif sign == "-" then
    return -size
  end
  return size
end

---So that one option serves many traces, a file is looked for both in the current folder and beside the trace.
---@param path string # of the trace
---@param given string
---@param is_beside_first? boolean
---@return string
local function companion(path, given, is_beside_first)
  if given == "-" or given:find "^/" then
    return given
  end
  local folder = path:match "^(.*/)" or ""
  if lfs.attributes(path, "mode") == "directory" then
    folder = path:gsub("/*$", "/", 1)
  end
  local places = { given, folder .. given }
  if is_beside_first then
    places = { folder .. given, given }
  end
  for _, place in ipairs(places) do
    if lfs.attributes(place) then
      return place
    end
    inputs.look_for(place)
  end
  return given
end

---@param path string
---@param options table<string, any>
---@return lutra.PartGroup[]
local function groups_of(path, options)
  local others, offsets = lists.of(options.with), lists.of(options.offset)
  if #others > 0 and #offsets > 0 and #offsets ~= #others then
    errors.fail("give one --offset for each --with; auto stands for one that the files tell", 2)
  end
  local groups = { { name = path } }
  for index, other in ipairs(others) do
    errors.expect(other, "string", "each path of `with`")
    local name = companion(path, other, settings.is_batch)
    table.insert(groups, { name = name, offset = offset_of(offsets[index]) })
  end
  return groups
end

---@param path string
---@param options table<string, any>
---@param choice? lutra.FormatChoice
---@return lutra.Trace
local function open(path, options, choice)
  local groups, input = groups_of(path, options), open_input(path)
  if
    #groups == 1
    and not input.members
    and (input.bytes or detect.claims_folder(input, options, choice))
  then
    return detect.trace_of(input, options, choice)
  end
  return require "lutra.trace.combined.gather"(groups, input, options, choice)
end

---Opens a file, a folder, an archive, or "-" for standard input.
---@param path string
---@param options? table<string, any> # `input_format`, `with` and `offset`; the rest are the format's own
---@param choice? lutra.FormatChoice
---@return lutra.Trace
return function(path, options, choice)
  errors.expect(path, "string", "the path of a trace")
  errors.expect(options, "table|nil", "the options")
  local trace = open(path, options or {}, choice)
  if settings.strict then
    local _ = trace.problems -- reading it builds every table
  end
  return trace
end
