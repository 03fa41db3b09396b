local counters = require "lutra.formats.ascend.counters"
local lutra = require "lutra"
local op_types = require "lutra.formats.ascend.op_types"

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
  return rows
    :join(rows:group("device", { all = "sum(time)" }), "device")
    :with("share = percent(100 * (time / all))")
    :drop "all"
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
    means[index + 1] = ("counter%d = number(mean(ticks(counter%d)))"):format(index, index)
  end
  table.move(ratios, 1, #ratios, #means + 1, means)
  local firsts = {}
  local both = rows:concat(records:group(keys, means))
  for _, column in ipairs(both:drop(table.unpack(keys)):columns()) do
    firsts[#firsts + 1] = ("%s = first(%s)"):format(column.name, column.name)
  end
  return both:group(keys, firsts)
end

---People get the ratios in the counters' place.
---@param rows lutra.Table
---@return lutra.Table
local function without_counters(rows)
  local shown = rows
  for index = 1, 8 do
    shown = shown:drop("counter" .. index)
  end
  return shown:with_note(rows:notes())
end

---@param trace lutra.Trace
---@return string?
local function unnamed_note(trace)
  local share = trace.runs:value "100 * (sum(not op and dur) / sum(dur))"
  if share and share > 0 then
    return ("%s of the run time has no operator's name, and is left out; --by task shows it."):format(
      lutra.show(share, "percent")
    )
  end
end

---The log of tasks may start late, stop early or lack a stretch. A pause of a tenth of the job is taken
---for such a stretch.
---@param trace lutra.Trace
---@return string?
local function coverage_note(trace)
  local whole = trace:span():value "max(last - first) or 0"
  local covered = trace.runs
    :union()
    :over({}, { pause = "next(ts) - ts - dur" })
    :value("sum(dur + (10 * pause < $whole and pause or 0))", { whole = whole })
  if covered and covered < 0.9 * whole then
    local unit = trace.runs:unit "dur"
    return ("The records of tasks cover %s of the job's %s."):format(
      lutra.show(covered, unit),
      lutra.show(whole, unit)
    )
  end
end

return lutra.command {
  summary = "Ascend: time by operator or operator type, with AI core counters",
  group = "time",
  description = "An operator's time is the mean of its runs, and a type's is the sum of its operators' times. "
    .. "A window takes the runs that start in it, and has no counters. --where sees the columns that are listed.",
  input = { name = "JOB_DIR", help = "the job's folder" },
  needs = { "runs", instead = "try lutra top --kernels", "aicore", "op_types", may_be_empty = true },
  common = { "from", "to", "where", "sort", top = 0 },
  answer_columns = {},
  options = {
    {
      "--by",
      choices = { "type", "op", "task" },
      help = "what a row is (default: type, or task if none is named)",
    },
  },
  run = function(trace, options)
    local named = trace.runs:value "count(op)" + trace.aicore:value "count(op)" > 0
    local by = options.by or named and "type" or "task"
    local wanted = by == "task" and "true" or "op"
    local runs, records = trace.runs:where(wanted), trace.aicore:where(wanted)
    local remedy = "capture with task_trace, and keep the Framework.*task_desc_info files"
    trace:need(
      runs:head(1):select("device"):concat(records),
      by == "task" and "task runs" or "named operators",
      remedy
    )
    if not named then
      trace:report {
        kind = "no_names",
        message = "no task has an operator's name, so tasks are listed; " .. remedy,
      }
    end
    local rows = by == "type" and trace.op_types or mean_times(runs, KEYS[by])
    if options.from or options.to then
      -- The records of the AI cores have no times.
      runs, records = trace:starting_in(runs, trace:window(options)), records:head(0)
      rows = by == "type" and op_types(runs) or mean_times(runs, KEYS[by])
    end
    local ratios = #records > 0 and counters.ratios(trace) or {}
    rows = #records > 0 and with_counters(rows, records, KEYS[by], ratios) or rows
    rows = rows:where(options.where or "true"):sort("device", "-time"):arranged(options)
    rows =
      rows:with_note(by ~= "task" and unnamed_note(trace) or nil):with_note(coverage_note(trace))
    rows = rows:top(options.top)
    return rows,
      function(file)
        local shown = #ratios > 0 and without_counters(rows) or rows
        shown:write(file, "table", { share = ".2|suffix %" })
      end
  end,
}
