-- Threads' priorities: the kernel's numbers, and what they mean.
local lutra = require "lutra"

local priorities = {}

---@param states lutra.Table # ts, tid
---@param events lutra.Table # ts, tid, prio
---@param name string
---@return lutra.Table # for each state, a column of that name: the `prio` of its thread's latest event
local function latest(states, events, name)
  return states
    :select("ts", "tid")
    :asof(events:semi_join(states, "tid"), "tid")
    :select { [name] = "prio" }
end

---A state has the priority of the event that starts it. If a wake-up gives none, the switch that ends the wait does.
---@param states lutra.Table # ts, dur, tid, state, wake_event
---@param switches lutra.Table
---@param wakeups lutra.Table # ts, tid, prio
---@return lutra.Table # for each state, its `prio`
function priorities.of_states(states, switches, wakeups)
  local ins = switches:select("ts", "tid = next_tid", "prio = next_prio")
  local outs = switches:select("ts", "tid = prev_tid", "prio = prev_prio")
  local ends = states:select("ts = if wake_event then ts + (dur or 0) else ts end", "tid")
  return states
    :select("state", "wake_event")
    :beside(latest(ends, ins, "at_start"))
    :beside(latest(states, outs, "at_stop"))
    :beside(latest(states, wakeups:select("ts", "tid", "prio"), "at_wakeup"))
    :select [[prio =
      if wake_event then at_wakeup or at_start
      elseif state == 'Running' then at_start
      else at_stop end]]
end

-- Each class of priority, with the highest number in it. On Linux a lower number wins, and on HarmonyOS a higher one.
-- stylua: ignore
local CLASSES = {
  linux   = { { -1, "deadline" }, { 99, "real-time" }, { 119, "high" }, { 120, "normal" }, { 139, "low" } },
  harmony = { { 19, "low" }, { 20, "normal" }, { 40, "high" }, { 159, "real-time" } },
}

---HarmonyOS's own kernel is known by its idle threads.
local classes_of = lutra.cached(function(trace)
  local idle = trace:optional("switches", "next_tid", "next_comm"):where "next_tid == 0"
  if idle:group("next_comm"):value "count(starts(next_comm, 'tppmgr-idle'))" > 0 then
    return CLASSES.harmony
  end
  return CLASSES.linux
end)

---@param trace lutra.Trace
---@param rows lutra.Table
---@param column string # of priorities
---@param name string # of the column to add
---@return lutra.Table # with each priority in words, such as "real-time priority (98)"
function priorities.in_words(trace, rows, column, name)
  return rows:map(column, name .. ":text", function(prio)
    for _, class in ipairs(classes_of(trace)) do
      if prio <= class[1] then
        return ("%s priority (%d)"):format(class[2], prio)
      end
    end
    return "priority " .. prio
  end)
end

return priorities
