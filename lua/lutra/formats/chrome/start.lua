-- Where the JSON starts in a file, and whether it is a trace.
local start = {}

local HEAD_BYTES = 1 << 16

-- Members that show an object to be a trace. Other members may put the array of events far into the file.
local MEMBERS = { "traceEvents", "systemTraceEvents", "displayTimeUnit", "deviceProperties" }

---A tool may have printed a few lines before it.
---@param source lutra.Source
---@return integer? # the position of its first bracket
function start.of(source)
  local head = "\n" .. source:bytes(1, 4096)
  local object = head:match '\n%s*(){%s*"'
  local array = head:match "\n%s*()%[[%s,]*{" or head:match "^%s*()%[%s*%]?%s*$"
  if object or array then
    return math.min(object or math.maxinteger, array or math.maxinteger) - 1
  end
end

---@param json lutra.Source
---@return boolean
local function names_events(json)
  local head = json:bytes(1, HEAD_BYTES)
  for _, member in ipairs(MEMBERS) do
    if head:find('"' .. member .. '"%s*:') then
      return true
    end
  end
  -- A line of a log would have ended before this.
  local is_one_object = not head:find "}[ \t\r,]*\n{"
  return is_one_object and json:find '"traceEvents"' ~= nil
end

-- Just enough to be chosen when no other format knows the file, so that the error can say what the JSON lacks.
local ANY_JSON = 0.001

---@param source lutra.Source
---@return number
function start.certainty(source)
  local first = start.of(source)
  if not first then
    return 0
  end
  local json = source:sub(first)
  local is_array, head = json:bytes(1, 1) == "[", json:bytes(1, HEAD_BYTES)
  local has_phases = head:find '"ph"%s*:%s*"%a"' ~= nil
  local is_on_top = not source:bytes(1, first - 1):find "%S"
  if is_on_top and is_array and has_phases then
    return 1
  elseif is_on_top and not is_array and names_events(json) then
    return 1
  elseif has_phases then
    return 0.4
  elseif is_on_top then
    return ANY_JSON
  end
  return 0
end

return start
