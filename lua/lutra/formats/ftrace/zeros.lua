-- A crash or an unfinished copy leaves zeros in the place of some lines. What is left around them may still look
-- like one event.
local lutra = require "lutra"

local zeros = {}

local SECTOR = 512 -- bytes: the least that a disk loses
local ZEROS = ("\0"):rep(SECTOR)

---@param text lutra.Source
---@return lutra.Table # `ts`: the position of each run of zeros, and `bytes`
local function runs_in(text)
  local runs = lutra.builder { "ts:int", "bytes:int" }
  local start = text:find(ZEROS)
  while start do
    local stop = text:find("\n", start) or #text
    runs:add(text:sub(start):position(), stop - start + 1)
    start = text:find(ZEROS, stop + 1)
  end
  return runs:finish()
end

---@param trace lutra.Trace
---@param text lutra.Source
---@param rows lutra.Table # its lines, or an outline of them, which has all long lines and those next to a bad one
---@param tally lutra.Tally
---@return lutra.Table # cpu, count, ts: a loss on any CPU at the first event after each run, or else the last before it
function zeros.losses(trace, text, rows, tally)
  local may_have_any = tally.rejected > 0 or rows:value "max(#raw) or 0" >= SECTOR
  local runs = runs_in(may_have_any and text or text:sub(1, 0))
  if #runs == 0 then
    return runs
  end
  trace:report {
    kind = "damaged_zeros",
    message = "places where the file has zeros in the place of lines, as after a crash",
    count = #runs,
    offset = runs:get "ts",
  }
  local events = rows:where("ts"):select("time = ts", "ts = position(raw)"):drop "raw"
  local timed = runs:asof(events:over({}, "after = next(time)"))
  return timed:select({ "cpu = nil", "count = nil", "ts = after or time or $first" }, {
    first = events:value "first(time)" or 0,
  })
end

return zeros
