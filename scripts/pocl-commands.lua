local lutra = require "lutra"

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

---@param file file*
---@param rows lutra.Table
local function for_people(file, rows)
  file:write "Running time\n"
  local totals = rows:select("name", "count", "total", "share", "bytes", "bytes_per_s")
  totals = rows:value "count(bytes)" > 0 and totals or totals:drop("bytes", "bytes_per_s")
  totals:write(file)
  file:write "\nFirst launches (the slowest, of several processes)\n"
  rows
    :select(
      "name",
      "queued = first_queued",
      "submitted = first_submitted",
      "running = first_running"
    )
    :write(file)
  file:write "\nLater launches\n"
  rows
    :where("count > 1")
    :select(
      "name",
      "queued_p50",
      "queued_p99",
      "submitted_p50",
      "submitted_p99",
      "running_p50",
      "running_p99"
    )
    :write(file)
end

return lutra.command {
  summary = "PoCL: queued, submitted and running time by kernel or command",
  needs = {
    "commands",
    what = "PoCL commands",
    remedy = "run the program with POCL_TRACING=lttng or POCL_TRACING=text",
  },
  options = {
    { "--top", type = "limit", default = 0, value = "N", help = "rows to show; 0 for all" },
  },
  run = function(trace, options)
    local rows = trace.commands
      :sort("ts")
      :over({ "process", "name" }, { later = "count() > 1" })
      :rank("name", "running_dur", statistics())
    local shown = rows:select("name", "count", "total", "share"):beside(rows):top(options.top)
    return shown,
      function(file)
        for_people(file, rows:head(options.top))
        for _, note in ipairs(shown:notes()) do
          file:write("\n", note, "\n")
        end
      end
  end,
}
