-- An Ascend job's time by operator, by type of operator or by task, with the counters of its AI cores.
local counters = require "lutra.formats.ascend.counters"
local lutra = require "lutra"
local op_types = require "lutra.formats.ascend.op_types"
local validate = require "lutra.analyses.common.validate"

local operators = {}

local KEYS = {
  type = { "device", "op_type" },
  op = { "device", "op", "op_type" },
  task = { "device", "stream", "task", "op" },
}

---@param runs lutra.Table
---@param keys string[]
---@return lutra.Table
local function mean_times(runs, keys)
  local rows = runs:group(
    keys,
    { "time = mean(dur)", "runs = count()", "min = min(dur)", "max = max(dur)", "total = sum(dur)" }
  )
  return rows:over("device", "share = percent(100 * (time / whole(sum(time))))")
end

---Adds the mean of each AI core counter. What they count depends on how the job was captured.
---@param rows lutra.Table
---@param records lutra.Table
---@param keys string[]
---@param ratios string[] # more columns, if the capture says what it counted
---@return lutra.Table
local function with_counters(rows, records, keys, ratios)
  local means = { "cycles = number(mean(ticks(cycles)))" }
  for index = 1, 8 do
    table.insert(means, ("counter%d = number(mean(ticks(counter%d)))"):format(index, index))
  end
  for _, ratio in ipairs(ratios) do
    table.insert(means, ratio)
  end
  -- A full outer join: a key may have only runs, or only counters, and may be null.
  local both, firsts = rows:concat(records:group(keys, means)), {}
  for _, column in ipairs(both:drop(table.unpack(keys)):columns()) do
    table.insert(firsts, ("%s = first(%s)"):format(column.name, column.name))
  end
  return both:group(keys, firsts)
end

---@param trace lutra.Trace
---@return string?
local function note_on_names(trace)
  local share = trace.runs:value "100 * (sum(if not op then dur end) / sum(dur))"
  if share and share > 0 then
    return ("%s of the run time has no operator's name, and is left out; --by task shows it."):format(
      lutra.show(share, "percent")
    )
  end
end

---The log of tasks may start late, stop early or lack some time. A pause of a tenth of the job or more is taken
---for such a time, and a shorter one for idle time.
---@param trace lutra.Trace
---@return string?
local function note_on_coverage(trace)
  local whole = trace:between():get "dur" or 0
  local covered = trace.runs
    :union()
    :over({}, { pause = "next(ts) - ts - dur" })
    :with({ idle = "if 10 * pause < $whole then pause else 0 end" }, { whole = whole })
    :value "sum(dur + idle)"
  if covered and covered < 0.9 * whole then
    local unit = trace.runs:unit "dur"
    return ("The records of tasks cover %s of the job's %s."):format(
      lutra.show(covered, unit),
      lutra.show(whole, unit)
    )
  end
end

local REMEDY = "capture with task_trace, and keep the Framework.*task_desc_info files"

---@param trace lutra.Trace
---@param options lutra.Options
---@return string # what a row is
local function row_kind(trace, options)
  local has_names = trace.runs:value "count(op)" + trace.aicore:value "count(op)" > 0
  local by = validate.choice("by", options.by, { "type", "op", "task" })
  if has_names then
    return by
  elseif options.by and by ~= "task" then
    trace:need(trace.runs:where "op", "named operators", REMEDY)
  elseif #trace.aicore == 0 then
    trace:need("runs", "task runs", REMEDY)
  end
  trace:report {
    kind = "no_names",
    message = "no task has an operator's name, so tasks are listed; " .. REMEDY,
  }
  return "task"
end

---An operator's time is the mean of its runs, and a type's is the sum of its operators' times.
---@param trace lutra.Trace
---@param options? lutra.Options # `by` is "type", "op" or "task". A window takes the runs that start in it
---@return lutra.Table
---@return boolean # whether it has the ratios that the counters stand for
function operators.times(trace, options)
  options = options or {}
  validate.has_table(trace, "runs", "task runs", "give the folder of an Ascend job")
  local by, runs, records = row_kind(trace, options), trace.runs, trace.aicore
  if by ~= "task" then
    runs, records = runs:where "op", records:where "op"
  end
  if options.from or options.to then
    -- The records of the AI cores have no times.
    runs, records = trace:starting_in(runs, trace:window(options)), records:head(0)
  end
  local rows
  if by == "type" then
    rows = op_types(runs)
  else
    rows = mean_times(runs, KEYS[by])
  end
  local ratios = {}
  if #records > 0 then
    ratios = counters.ratios(trace)
    rows = with_counters(rows, records, KEYS[by], ratios)
  end
  rows = rows:where(options.where or "true"):sort("device", "-time")
  if by ~= "task" then
    rows = rows:with_note(note_on_names(trace))
  end
  return rows:with_note(note_on_coverage(trace)), #ratios > 0
end

return operators
