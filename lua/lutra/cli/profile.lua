-- `--profile`: what each line of a script, format, model or layout costs. At each call of a public function,
-- at its end, and now and then in plain Lua, all that has been spent since goes to the innermost such line.
local api = require "lutra.base.api"
local core = require "lutra.core"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"
local settings = require "lutra.base.settings"
local tables = require "lutra.table"

local profile = {}

local INSTRUCTIONS, SHOWN = 5000, 30

---@class lutra.Cost
---@field place string
---@field call? string
---@field time integer # ns
---@field shared integer # ns of that, in loops that all cores can share
---@field memory integer # bytes that tables were given
---@field calls integer
---@field rows? integer # in the tables that the calls gave

---@type table<string, lutra.Cost>
local costs = {}

-- What `core.spent` gave at the last charge.
local clock, shared, memory

-- The profile's own work is charged to no line.
local is_paused = true

---@return string # the file and line
---@return string? # the public function that it is calling
local function innermost_line()
  local call
  local level, frame = 3, debug.getinfo(3, "Slf")
  while frame do
    if frame.what ~= "C" and not frame.source:find "^=[%[?]" then
      return ("%s:%d"):format(frame.source:sub(2), frame.currentline), call
    end
    call = api.titles[frame.func] or call
    level, frame = level + 1, debug.getinfo(level + 1, "Slf")
  end
  return "lutra itself"
end

---@param has_ended? boolean # a public function has just done so
---@param result? any # of that
local function charge(has_ended, result)
  if is_paused then
    return
  end
  local now, shared_now, memory_now = core.spent()
  is_paused = true
  local place, call = innermost_line()
  local key = place .. " " .. (call or "")
  local cost = costs[key]
    or { place = place, call = call, time = 0, shared = 0, memory = 0, calls = 0 }
  costs[key], cost.time = cost, cost.time + now - clock
  cost.shared, cost.memory = cost.shared + shared_now - shared, cost.memory + memory_now - memory
  if has_ended then
    cost.calls = cost.calls + 1
  end
  if tables.is(result) then
    cost.rows = (cost.rows or 0) + #result
  end
  is_paused = false
  clock, shared, memory = core.spent()
end

---@param is_outermost boolean
---@param ... any # the results
---@return any ...
local function ended(is_outermost, ...)
  if is_outermost then
    charge(true, ...)
  end
  return ...
end

---Public functions call one another, and only the line's own call counts.
---@param f function
---@param ... any
---@return any ...
local function observe(f, ...)
  local caller = debug.getinfo(3, "S")
  local is_outermost = not caller or not caller.source:find "^=%[lutra%.[trwb]"
  if is_outermost then
    charge()
  end
  return ended(is_outermost, f(...))
end

function profile.start()
  if not clock then
    is_paused, clock, shared, memory = false, core.spent()
    core.observe_calls(observe)
    debug.sethook(function()
      charge()
    end, "", INSTRUCTIONS)
  end
end

---@param place string
---@return string # without the folder of the bundled files
local function short(place)
  local home = settings.home .. "/"
  if place:sub(1, #home) ~= home then
    return place
  end
  return (place:sub(#home + 1):gsub("^lua/lutra/", ""))
end

---Prints the costliest lines on standard error.
function profile.finish()
  charge()
  is_paused = true
  debug.sethook()
  local rows = new_builder(
    lists.words "time:duration one_core:duration calls:int rows:int memory:bytes call:text line:text"
  )
  for _, cost in pairs(costs) do
    local calls
    if cost.call then
      calls = cost.calls
    end
    rows:add(
      cost.time,
      cost.time - cost.shared,
      calls,
      cost.rows,
      cost.memory,
      cost.call,
      short(cost.place)
    )
  end
  local lines = rows:finish():sort("-time", "line")
  local time, serial = lines:value "sum(time)", lines:value "sum(one_core)"
  local total = "All %d lines took %.1f ms, of which %.1f%% can use only one core."
  io.stdout:flush()
  lines
    :head(SHOWN)
    :with_note(total:format(#lines, time / 1e6, 100 * serial / time))
    :write(io.stderr)
end

return profile
