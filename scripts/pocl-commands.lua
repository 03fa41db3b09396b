local lutra = require "lutra"
local phase_names = require "lutra.models.pocl.names"

local PHASES = { "queued", "submitted", "running" }

---A first launch often waits for a kernel to be compiled, so it is kept out of the percentiles.
---@return string[]
local function statistics()
  local columns = {}
  for _, form in ipairs {
    "%s_p50 = p50(later and %s_dur)",
    "%s_p99 = p99(later and %s_dur)",
    "first_%s = max(not later and %s_dur)",
  } do
    for _, phase in ipairs(PHASES) do
      columns[#columns + 1] = form:format(phase, phase)
    end
  end
  columns[#columns + 1] = "bytes = sum(bytes)"
  columns[#columns + 1] =
    "bytes_per_s = bytes(scale(sum(running_dur and bytes), 1s, sum(bytes and running_dur)))"
  return columns
end

---@param rows lutra.Table
---@param keys string[]
---@param names table<string, string> # of the phases
---@param forms string[][] # for each column of a phase, the form of its title and of its name
---@return lutra.Table
local function by_phase(rows, keys, names, forms)
  local shown = rows:select(keys)
  for _, phase in ipairs(PHASES) do
    for _, form in ipairs(forms) do
      local title = form[1]:format(names[phase] or phase)
      shown = shown:beside(rows:select { [title] = form[2]:format(phase) })
    end
  end
  return shown
end

---@param file file*
---@param rows lutra.Table
---@param keys string[]
---@param names table<string, string> # of the phases
local function for_people(file, rows, keys, names)
  file:write "Running time\n"
  local totals =
    rows:select(keys):beside(rows:select("count", "total", "share", "bytes", "bytes_per_s"))
  totals = rows:value "count(bytes)" > 0 and totals or totals:drop("bytes", "bytes_per_s")
  totals:write(file, "table", totals:has "bytes" and { bytes_per_s = "human|suffix /s" } or nil)
  file:write "\nFirst launches; where several processes have one, the slowest\n"
  by_phase(rows, keys, names, { { "%s", "first_%s" } }):write(file)
  file:write "\nLater launches\n"
  by_phase(rows:where "count > 1", keys, names, { { "%s_p50", "%s_p50" }, { "%s_p99", "%s_p99" } }):write(
    file
  )
end

return lutra.command {
  summary = "PoCL: queued, submitted and running time by kernel or command",
  group = "time",
  description = "A command counts, whole, if it is queued in the window. --where sees the columns of commands.",
  needs = {
    "commands",
    what = "PoCL commands",
    remedy = "run the program with POCL_TRACING=lttng or POCL_TRACING=text",
  },
  common = { "from", "to", "where", "process", "sort", by = "name", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "count", "total", "share", "queued_p50", "submitted_p50", "running_p50", "queued_p99", "submitted_p99",
    "running_p99", "first_queued", "first_submitted", "first_running", "bytes_per_s",
  },
  run = function(trace, options)
    local launches = trace.commands
      :sort("ts")
      :over({ "process", "name" }, { later = "count() > 1" })
    local chosen = trace:narrow(trace:owned_by(launches, options), options)
    local rows = chosen:rank(options.by, "running_dur", statistics())
    local keys = {}
    for index in ipairs(options.by) do
      keys[index] = rows:columns()[index].name
    end
    rows = rows
      :select(keys)
      :beside(rows:select("count", "total", "share"))
      :beside(rows)
      :arranged(options)
    local shown = rows:top(options.top)
    return shown,
      function(file)
        for_people(file, rows:head(options.top), keys, phase_names(trace))
        for _, note in ipairs(shown:notes()) do
          file:write("\n", note, "\n")
        end
      end
  end,
}
