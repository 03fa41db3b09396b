-- A crash or an unfinished copy leaves zeros in the place of some lines of a text. What is left around them may still
-- look like one event.
local lutra = require "lutra"

local zeros = {}

local ZEROS = ("\0"):rep(512) -- a sector, which is the least that a disk loses

---@param lines lutra.Table
---@return boolean
function zeros.are_in(lines)
  local values = { zeros = ZEROS, size = #ZEROS }
  return #lines:where("#raw >= $size", values):where("contains(raw, $zeros)", values) > 0
end

---Finds the runs of zeros, and warns of them.
---@param trace lutra.Trace
---@param text lutra.Source
---@return lutra.Table # `ts`: the position of each run of zeros; and its number, as `losses`
function zeros.runs(trace, text)
  local found = lutra.builder { "ts:int" }
  local start = text:find(ZEROS)
  while start do
    found:add(text:sub(start):position())
    start = text:find(ZEROS, (text:find("\n", start) or #text) + 1)
  end
  local runs = found:finish()
  trace:report {
    kind = "damaged_zeros",
    message = "places where the file has zeros in the place of lines, as after a crash",
    count = #runs,
    offset = runs:value "first(ts)",
  }
  return runs:with "losses = row()"
end

---@param runs lutra.Table
---@param events lutra.Table # in the file's order
---@return lutra.Table # for each run, the times of the nearest events `before` and `after` it
function zeros.around(runs, events)
  if #runs == 0 then
    events = events:head(0)
  end
  local timed = events:where("ts"):select("before = ts", "ts = position(raw)"):drop "raw"
  local first = timed:head(1):with { "after = before", "ts = 0" }
  return runs
    :select("ts")
    :asof(first:concat(timed:over({}, "after = next(before) or before")))
    :where "before"
end

---@param runs lutra.Table
---@param events lutra.Table # in the file's order
---@return lutra.Table # `coverage`, as the model `devices` takes it
function zeros.gaps(runs, events)
  return zeros.around(runs, events):select(
    "ts = min(before, after)",
    "dur = abs(after - before) + 1",
    "recorded = false",
    "cause = 'lost'"
  )
end

return zeros
