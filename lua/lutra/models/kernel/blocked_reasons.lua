-- Why threads slept. A blocked reason comes with the wake-up, and explains the thread's latest sleep, unless it has
-- run since. Linux gives one only for `D` and `I`, and HarmonyOS for `S` too.
local doing = require("lutra.models.kernel.states").doing

local blocked_reasons = {}

---@param state string
---@return boolean
local function is_runnable(state)
  return doing(state) == "runnable"
end

---@param states lutra.Table
---@param reasons lutra.Table # ts, tid, io_wait, blocked_function
---@return lutra.Table # those two, for each state
local function reasons_of(states, reasons)
  local marked = states:map("state", "is_runnable:bool", is_runnable)
  local runs_and_sleeps = marked
    :where("not is_runnable")
    :select("ts", "tid", "sleep = if state ~= 'Running' then row() end")
  local explained = reasons:asof(runs_and_sleeps, "tid", { ties = "capture" }):group(
    "sleep",
    { "io_wait = last(io_wait)", "blocked_function = last(blocked_function)" }
  )
  local columns = runs_and_sleeps:join(explained, "sleep"):select("io_wait", "blocked_function")
  return marked:beside(columns, "not is_runnable"):select("io_wait", "blocked_function")
end

---Few questions read these columns, so they are worked out on first use.
---@param states lutra.Table
---@param reasons lutra.Table
---@return lutra.Table # with `io_wait` and `blocked_function`
function blocked_reasons.added_to(states, reasons)
  if #reasons == 0 then
    return states:ensure("io_wait", "blocked_function")
  end
  local all ---@type lutra.Table?
  local function look_up(wanted)
    all = all or reasons_of(states, reasons)
    return all:pick(wanted, "number")
  end
  return states
    :with("number = row()")
    :defer("io_wait:int", look_up)
    :defer("blocked_function", look_up)
    :drop "number"
end

return blocked_reasons
