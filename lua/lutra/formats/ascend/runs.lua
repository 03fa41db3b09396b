-- Pairs the Start and End records of tasks into runs.
local clock = require "lutra.formats.ascend.clock"
local lutra = require "lutra"
local records = require "lutra.formats.ascend.records"

---Each has device, stream, task, type, syscnt, losses and task_type.
---@class lutra.AscendRuns
---@field edges lutra.Table # all Starts and Ends
---@field timed lutra.Table # the Starts that have an End, with the `ticks` until that
---@field unmatched lutra.Table # those that make no run, with a `kind`

---@param log lutra.Table
---@return lutra.Table # its Starts, of type 0, and its Ends, of type 1
local function edges_in(log)
  return log
    :where("type <= 1 and syscnt <= $most_ticks", clock.LIMIT)
    :ensure("task_type")
    :select("device", "stream", "task", "type", "syscnt", "losses", "task_type")
end

---@param trace lutra.Trace
---@param unmatched lutra.Table
---@param kind string
---@param message string
local function report(trace, unmatched, kind, message)
  local rows = unmatched:where("kind == $kind", { kind = kind })
  trace:report { kind = kind, severity = "info", message = message, rows = rows, example = false }
end

---A task id belongs to its stream. An End closes the Start just before it there, so a Start that
---another follows has no End. Ids wrap and are reused at each step, which does no harm unless
---records are lost between the two.
---@type fun(trace: lutra.Trace): lutra.AscendRuns
local paired_runs = lutra.cached(function(trace)
  local edges = edges_in(records.with_losses(trace.hwts))
  if #trace.stars > 0 then -- these records are not in order of time
    edges = edges:concat(edges_in(trace.stars:ensure "losses"):sort "syscnt")
  end
  edges = edges:over({ "device", "stream", "task" }, {
    "closed = type == 0 and next(type) == 1 and next(losses) == losses",
    "paired = closed or prev(closed)",
    "ticks = ticks(if closed then next(syscnt) - syscnt end)",
    "ticks = if ticks >= 0 then ticks end",
  })
  local unmatched = edges
    :where("not ticks and (type == 0 or not paired)")
    :with "kind = if type == 0 and not paired then 'unfinished' else 'untimed' end"
  report(trace, unmatched, "unfinished", "tasks that log a Start and no End")
  report(trace, unmatched, "untimed", "tasks that log an End and no Start before it")
  return { edges = edges, timed = edges:where "ticks", unmatched = unmatched }
end)

return paired_runs
