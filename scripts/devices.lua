local lutra = require "lutra"
local usage = require "lutra.models.devices.usage"

---@param trace lutra.Trace
---@param options table
---@return lutra.Table # with the trace's name and `rank`
---@return integer # the time of work whose kind is not known
local function usage_of(trace, options)
  local work =
    trace:narrow(trace:need("device_work", usage.NEEDS.what, usage.NEEDS.remedy), options)
  if options.by == "step" then
    trace:need(
      trace.device_work:where "step",
      "steps that hold any work",
      "mark them, as with the profiler's step() in PyTorch"
    )
  end
  local keys = options.by == "device" and { "device" } or { "device", options.by }
  local values = { name = trace.name, rank = trace.device_work:value "first(rank)" or -1 }
  local other = work:where("kind == 'other'"):union("device"):value "sum(dur)" or 0
  return usage.by(work, keys):with({ "trace = $name", "rank = $rank >= 0 and $rank" }, values),
    other
end

---The others wait for the slowest rank inside each collective, so that rank spends the least time in them.
---Where some rank does not communicate, the busiest is taken.
---@param rows lutra.Table
---@param keys string[] # of the rows that are compared
---@return lutra.Table # with `straggler`
local function with_stragglers(rows, keys)
  return rows
    :over(keys, {
      "lateness = whole(min(communication)) > 0 and -communication or busy",
      "is_latest = lateness == whole(max(lateness))",
      "straggler = is_latest and whole(count(is_latest)) == 1 and whole(count()) > 1",
    })
    :drop("lateness", "is_latest")
end

---@param row table
---@return string
local function name_of(row)
  return row.rank and ("rank %d (%s)"):format(row.rank, row.trace) or row.trace
end

---@param rows lutra.Table # a row for each device of each trace
---@return string
local function straggler_note(rows)
  local late = rows:where("straggler"):records()[1]
  if not late then
    return "No rank is slower than all the others."
  end
  local measure = rows:value "min(communication)" > 0 and "communication" or "busy"
  local function shown(value)
    return lutra.show(value, rows:unit "busy")
  end
  local usual = shown(rows:where("not straggler"):value(("median(%s)"):format(measure)))
  local reason = measure == "busy"
      and "It is busy the longest: %s, against a median of %s for the others."
    or "It waits the least in communication: %s, against a median of %s for the others."
  return ("The straggler is %s. "):format(name_of(late))
    .. reason:format(shown(late[measure]), usual)
end

---@param rows lutra.Table # a row for each step of each device of each trace
---@return string?
local function steps_note(rows)
  local counts = rows:where("straggler and step"):group({ "rank", "trace" }, "steps = count()")
  local most = counts:sort("-steps"):records()[1]
  local total = #rows:where("step"):group "step"
  return most
    and ("The straggler is %s in %d of %d steps."):format(name_of(most), most.steps, total)
end

---@param rows lutra.Table
---@param options table
---@return lutra.Table
local function across_ranks(rows, options)
  if options.by == "device" then
    rows = with_stragglers(rows, {}):sort "rank"
    return rows:select("rank"):beside(rows):with_note(straggler_note(rows))
  end
  rows = with_stragglers(rows, { options.by }):sort(options.by, "rank")
  return rows
    :select("rank")
    :beside(rows)
    :with_note(options.by == "step" and steps_note(rows) or nil)
end

---@param rows lutra.Table
---@param options table
---@param other integer # the time of work whose kind is not known
---@return lutra.Table
local function with_notes(rows, options, other)
  if rows:value "sum(communication)" == 0 then
    rows = rows:with_note "There is no communication, so none can be hidden behind compute."
  end
  if options.by == "step" and rows:value "count(not step)" > 0 then
    rows = rows:with_note "A row with no step holds the work that was launched outside every step."
  end
  local unknown = "The trace does not tell the kind of %s of the work, which counts only as busy."
  return rows:with_note(other > 0 and unknown:format(lutra.show(other, rows:unit "busy")) or nil)
end

return lutra.command {
  summary = "How busy each accelerator was, and whether compute hides communication",
  description = "Give the traces of several ranks to get a row for each, and to have the straggler named.",
  needs = usage.NEEDS,
  common = { "from", "to", "where" },
  options = {
    { "others", many = true, value = "TRACE", help = "the traces of the other ranks" },
    {
      "--by",
      choices = { "device", "step", "stream" },
      default = "device",
      help = "what a row is",
    },
  },
  run = function(trace, options)
    local rows, other = usage_of(trace, options)
    for _, given in ipairs(options.others) do
      collectgarbage() -- each trace may take much of the memory
      local more, more_other =
        usage_of(type(given) == "string" and lutra.open(given, options) or given, options)
      if more:unit "busy" ~= rows:unit "busy" then
        lutra.fail "only some of the traces count ticks of unknown length, so they cannot be compared"
      elseif more:columns()[1].type ~= rows:columns()[1].type then
        rows, more = rows:with "device = device .. ''", more:with "device = device .. ''"
      end
      rows, other = rows:concat(more), other + more_other
    end
    rows = #options.others > 0 and across_ranks(rows, options) or rows:drop("trace", "rank")
    return with_notes(rows, options, other)
  end,
}
